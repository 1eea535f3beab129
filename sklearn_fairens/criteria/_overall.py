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
    """A rate of all rows together, whatever their group.

    Use it for a limit that is not about groups. With 300 places for 1,000 applicants,
    ``Overall("selection_rate") <= 0.3`` is the quota, and
    ``Overall("precision") >= 0.9`` asks that nine in ten of those selected be true
    positives. A limit on it may use ``<=`` or ``>=``; for a range, list one of each.
    Read more in :doc:`/criteria`.

    With more than two classes, set `pos_label` to say which class the rate is about.
    Without it, "accuracy" and "error_rate" count the mistakes in all classes, and any
    other rate raises an error.

    A scorer must be higher for a better model. So a scorer made from it keeps the sign
    of a rate that right decisions raise, such as accuracy or precision, and negates any
    other, such as the error rate or the selection rate.

    Parameters
    ----------
    rate : str or Rate
        The rate, such as "selection_rate"; :class:`Rate` lists the names.

    Examples
    --------
    The model selects one row of four:

    >>> from sklearn_fairens.criteria import Overall
    >>> Overall("selection_rate")([0, 1, 1, 0], [0, 1, 0, 0])
    0.25

    A quota, for an estimator's `limits`:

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
