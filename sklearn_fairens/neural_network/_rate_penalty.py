"""Any criterion on rates, as a penalty or a limit, through prices on its rates."""

from dataclasses import dataclass, replace

import numpy as np

from .._measurement import Linearization, RateMeasurement, Window
from .._utils import Array, divide_or_zero
from ._limits import Aim
from ._penalties import FIRST_MOBILITY, LEAST_MOBILITY, multiplier_growth

# Many times the cross-entropy's push on a row. A limit that can't be met stops here.
_HIGHEST_PRICE = 30
# The prices are renewed when this share of the running counts is new.
_NEW_SHARE = 0.7
# The step of a numerical derivative, far below any limit and far above rounding.
_NUDGE = 1e-6
# At 1 the window would hold every rate, and the prices would vanish.
_MAX_SATURATION = 0.999


@dataclass
class RatePenalty:
    """An augmented Lagrangian on running counts, for rows whose `sensitive` is a cell.

    The criterion turns its aim into a window that all groups' rates must lie in. Each
    rate has a multiplier, which grows while the rate is outside and fades once it is
    inside. A rate's price is its multiplier plus a share of its present excess.

    With a `weight`, it is a penalty: the prices stop at the slope of the weighted
    criterion. As they near it, the window widens to the present value, so that only
    the groups that set the value keep a price. Without one, it adds nothing to the
    loss, and only pushes.
    """

    measurement: RateMeasurement
    aim: Aim
    weight: float | None = None
    decay: float = 0.0

    def __post_init__(self) -> None:
        rows, groups = self.measurement.rows, self.measurement.groups
        n_classes = len(rows.classes)
        # One row for each cell, label and decision stands for all such rows.
        cells, truth, predicted = np.indices((groups.n_cells, n_classes, n_classes))
        self._tally = replace(
            self.measurement,
            rows=replace(rows, truth=truth.ravel(), predicted=predicted.reshape(1, -1)),
            groups=replace(groups, codes=cells.ravel()),
        )
        self._slots = np.arange(cells.size).reshape(-1, n_classes)
        self._counts, self._costs = np.zeros(cells.size), np.zeros(self._slots.shape)
        self._period = max(1, round(_NEW_SHARE / (1 - self.decay)))
        self._growth = min(0.5, multiplier_growth(self.decay) * self._period)
        self._mobility = np.full(n_classes, FIRST_MOBILITY)
        self._multipliers = np.zeros(1)
        self._n_batches, self._value, self._saturation = 0, 0.0, 0.0

    def note_mobility(self, mobility: Array) -> None:
        """Note how fast each class's rate follows its logit, to pace the prices."""
        self._mobility += (1 - self.decay) * (mobility - self._mobility)

    def value_and_gradient(
        self, proba: Array, y: Array, sensitive: Array, sample_weight: Array
    ) -> tuple[float, Array]:
        slots, weights = sensitive * proba.shape[1] + y, sample_weight[:, None]
        self._counts = self.decay * self._counts + np.bincount(
            self._slots.take(slots, axis=0).ravel(),
            (proba * weights).ravel(),
            self._counts.size,
        )
        if self._n_batches % self._period == 0:
            self._renew_costs()
        self._n_batches += 1
        return self._value, self._costs.take(slots, axis=0) * (weights / len(y))

    def _renew_costs(self) -> None:
        rows = replace(self._tally.rows, sample_weight=self._counts)
        measured = replace(self._tally, rows=rows)
        linear, allowed = measured.linearize(), self.aim.max_unfairness
        if self.weight is not None:
            value = self.aim.objective.oriented(measured.value)
            self._value = allowed if np.isnan(value) else value
            allowed += self._saturation * (self._value - allowed)

        leverage = _leverage(measured, linear)
        mobility = max(self._mobility[rows.positives].mean(), LEAST_MOBILITY)
        # How far a price of 1 moves a rate. It gives all groups and rates one pace.
        response = mobility * leverage
        shares = linear.shares * np.isfinite(linear.rates)
        rates = np.where(shares > 0, linear.rates + response * self._multipliers, 0)
        window = self._window(measured, allowed)
        level = window.nearest_level(rates, shares)
        excess = window.excess(rates, level) * (shares > 0)
        highest = divide_or_zero(_HIGHEST_PRICE, np.sqrt(leverage))
        prices = np.minimum(
            np.maximum(divide_or_zero(excess, response), -highest), highest
        )

        if self.weight is not None:
            wider = self._window(measured, allowed + _NUDGE)
            relief = excess - wider.excess(rates, level)
            slope = (shares * prices * relief).sum() / _NUDGE / self.weight
            prices /= max(slope, 1)
            self._saturation += self._growth * (
                min(slope, _MAX_SATURATION) - self._saturation
            )
        self._multipliers = self._multipliers + self._growth * (
            prices - self._multipliers
        )
        costs = linear.costs(prices / (self.weight or 1), rows)
        self._costs = costs.reshape(self._slots.shape)

    def _window(self, measured: RateMeasurement, allowed: float) -> Window:
        objective = self.aim.objective
        return measured.window(objective.oriented(allowed), objective.higher_is_better)


def _leverage(measured: RateMeasurement, linear: Linearization) -> Array:
    """Return each rate's mean squared answer to a changed decision: 1 for a share."""
    by_label = measured.outcomes.sum(axis=-1) / measured.confusion.sum()
    changes = linear.slopes[..., 1] - linear.slopes[..., 0]
    squares = (by_label * changes * changes).sum(axis=(1, 2, 3))
    return divide_or_zero(squares, linear.shares.sum(axis=(1, 2)))[:, None, None]
