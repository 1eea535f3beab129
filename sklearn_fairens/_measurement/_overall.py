"""A rate of all rows together."""

from dataclasses import dataclass

import numpy as np

from .._utils import Array, divide, warn
from ..exceptions import UndefinedRateWarning
from ._intervals import Proportions
from ._on_rates import Linearization, RateMeasurement
from ._simulation import Simulator
from ._window import Window


@dataclass(frozen=True)
class OverallMeasurement(RateMeasurement):
    """One rate, with all rows in one group."""

    has_exact_window = True

    def merged(self, outcomes: Array) -> Array:
        """Return the outcomes (..., 2, 2); those of many classes as right or wrong."""
        total = outcomes[..., 0, :, :].sum(axis=-3)
        return total if len(self.rows.positives) == 1 else total * [[0, 0], [1, 1]]

    def of_outcomes(self, outcomes: Array) -> Array:
        return divide(*self.criterion.rates[0].sums(self.merged(outcomes)))

    def interval(self, tail: float, simulator: Simulator) -> tuple[float, float]:
        outcomes = self.merged(self.outcomes)[None, None]
        squares = self.merged(self.squared_outcomes)[None, None]
        (rate,) = self.criterion.rates
        largest = self.largest_weights.max(axis=0)[None]
        sample = Proportions.of(rate, outcomes, squares, np.ones((1, 1)), largest)
        lower, upper = sample.interval(tail)
        return lower.item(), upper.item()

    def noise_floor(self, simulator: Simulator) -> float:
        return np.nan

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
                f"{self.criterion!r} is undefined, with no rows to compute it on (its "
                "denominator is 0), so the result is NaN. Check pos_label, and that "
                "the labels and the predictions are not constant.",
                UndefinedRateWarning,
            )
