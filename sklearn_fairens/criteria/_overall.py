"""A rate of all rows together."""

from dataclasses import dataclass

import numpy as np

from .._sensitive import Attributes
from .._utils._typing import Array
from .._utils._validation import warn
from ..exceptions import UndefinedRateWarning
from ._base import Limit
from ._counts import Predictions, divide
from ._groups import Groups
from ._intervals import Proportions
from ._on_rates import Linearization, RateCriterion, RateMeasurement, Window
from ._rates import RATES, as_rate

# With several classes, these count every mistake, not those about one class.
_OF_ALL_CLASSES = (RATES["accuracy"], RATES["error_rate"])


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
    def _higher_is_better(self) -> bool:
        return as_rate(self.rate)._rises_when_right

    @property
    def _range(self) -> tuple[float, float]:
        return as_rate(self.rate)._range

    def _check_direction(self, limit: Limit) -> None:
        pass

    def _measure(self, rows: Predictions, attributes: Attributes) -> RateMeasurement:
        if len(rows.positives) > 1 and as_rate(self.rate) not in _OF_ALL_CLASSES:
            raise ValueError(
                f"{self!r} is about one class, and there are {len(rows.classes)}. Set "
                f"pos_label to one of {rows.classes.tolist()[:20]}."
            )
        codes = np.zeros(len(rows.truth), dtype=np.intp)
        everyone = Groups("overall", codes, np.array(["all"]), np.ones(1, dtype=bool))
        return OverallMeasurement(self, rows, everyone)


@dataclass(frozen=True)
class OverallMeasurement(RateMeasurement):
    def merged(self, outcomes: Array) -> Array:
        """Return the outcomes (..., 2, 2); those of many classes as right or wrong."""
        total = outcomes[..., 0, :, :].sum(axis=-3)
        return total if len(self.rows.positives) == 1 else total * [[0, 0], [1, 1]]

    def of_outcomes(self, outcomes: Array) -> Array:
        return divide(*as_rate(self.criterion.rate)._sums(self.merged(outcomes)))

    def interval(self, tail: float, rng: np.random.Generator) -> tuple[float, float]:
        outcomes = self.merged(self.outcomes)[None, None]
        squares = self.merged(self.squared_outcomes)[None, None]
        rate = as_rate(self.criterion.rate)
        largest = self.largest_weights.max(axis=0)[None]
        sample = Proportions.of(rate, outcomes, squares, np.ones((1, 1)), largest)
        lower, upper = sample.interval(tail)
        return lower.item(), upper.item()

    def noise_floor(self, rng: np.random.Generator) -> float:
        return np.nan

    def room(self, most: float) -> float:
        lowest, highest = self.criterion._range
        return min(abs(most), abs(1 - most), highest - lowest) / 5

    def window(self, bound: float, at_least: bool) -> Window:
        return Window(0, bound, 0, np.inf) if at_least else Window(0, -np.inf, 0, bound)

    def linearize(self) -> Linearization:
        if len(self.rows.positives) == 1:
            return super().linearize()
        # All classes share one rate, and each answers for the rows of its own label.
        rates = np.full((1, 1, 1), self.value)
        slopes = self.slopes(rates) * [[0, 0], [1, 1]]
        slopes = np.repeat(slopes, len(self.rows.positives), axis=1)
        return Linearization(rates, np.ones_like(rates), slopes, np.zeros(1, np.intp))

    def warn(self) -> None:
        super().warn()
        if np.isnan(self.value):
            warn(
                f"{self.criterion!r} is undefined, with no rows to compute it on. "
                "Check pos_label, and that the predictions are not constant.",
                UndefinedRateWarning,
            )
