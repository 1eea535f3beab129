"""A rate of all rows together."""

from dataclasses import dataclass

import numpy as np

from .._measurement import (
    RATES,
    Groups,
    Limit,
    OverallMeasurement,
    Predictions,
    RateCriterion,
    RateMeasurement,
    as_rate,
)
from .._sensitive import Attributes

# With several classes, these count every mistake, not those about one class.
_OF_ALL_CLASSES = (RATES["accuracy"], RATES["error_rate"])
# A bound on a rate, such as .3, is several times one on a gap, such as .05, though the
# two are about as noisy. So only a fifth of it counts as room for a margin.
_MARGIN_DIVISOR = 5


@dataclass(frozen=True, repr=False)
class Overall(RateCriterion):
    """A rate of all rows together, as for a quota. Limits may go either way.

    With more than two classes, it is the rate of `pos_label`. Without one, accuracy
    and the error rate are over all classes, and any other rate is refused. As a score,
    it is negated unless right decisions raise it.

    Parameters
    ----------
    rate : str or Rate
        The rate; see :class:`Rate`.

    Examples
    --------
    >>> from sklearn_fairens.criteria import Overall
    >>> Overall("selection_rate")([0, 1, 1, 0], [0, 1, 0, 0])
    0.25
    >>> Overall("selection_rate") <= 300 / 1000
    Overall('selection_rate') <= 0.3
    """

    def __post_init__(self) -> None:
        as_rate(self.rate)

    @property
    def higher_is_better(self) -> bool:
        return as_rate(self.rate).rises_when_right

    @property
    def value_range(self) -> tuple[float, float]:
        return as_rate(self.rate).value_range

    def max_margin(self, allowed: float) -> float:
        lowest, highest = self.value_range
        return min(abs(allowed), abs(1 - allowed), highest - lowest) / _MARGIN_DIVISOR

    def check_direction(self, limit: Limit) -> None:
        pass

    def measure(self, rows: Predictions, attributes: Attributes) -> RateMeasurement:
        if len(rows.positives) > 1 and as_rate(self.rate) not in _OF_ALL_CLASSES:
            raise ValueError(
                f"{self!r} is about one class, and there are {len(rows.classes)}. Set "
                f"pos_label to one of {rows.classes.tolist()[:20]}."
            )
        codes = np.zeros(len(rows.truth), dtype=np.intp)
        everyone = Groups("overall", codes, np.array(["all"]), np.ones(1, dtype=bool))
        return OverallMeasurement(self, rows, everyone)
