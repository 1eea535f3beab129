"""Lagrange multipliers that push a classifier toward a limit.

A limit on the groups' rates becomes a price on each decision that depends on the row's
group and label. The prices are found by dual ascent: after each member, they rise for
the groups whose rate was too high.
"""

import numpy as np

from ..._utils._roots import find_root
from ..._utils._typing import Array
from ...criteria._counts import divide
from ...criteria._on_rates import RateMeasurement, Window

_FIRST_STEP = 3.0
# Past this, a few rows would outweigh all the others.
_MAX_PRICE = 8.0


class Multipliers:
    """One criterion's prices, of shape (rates times classes, groups)."""

    def __init__(self) -> None:
        self.prices = self.moves = self.gradient = np.zeros(0)
        # For each group, how its rates (times their shares of the rows) answer prices.
        self.responses = np.zeros(0)

    def update(self, measured: RateMeasurement, bound: float, at_least: bool) -> Array:
        """Move the prices after a member, and return costs (cell, true, predicted)."""
        linear = measured.linearize()
        shape = linear.rates.shape
        rates = linear.rates.reshape(-1, shape[-1])
        shares = np.maximum(linear.shares.reshape(rates.shape), 1e-9)
        known = np.isfinite(rates)
        pooled = divide(np.nansum(shares * rates, axis=1), (shares * known).sum(axis=1))
        pooled = np.nan_to_num(pooled)[:, None]
        rates = np.where(known, rates, pooled)
        # A rate in other units, such as a cost, answers a price that much more.
        scale = max(
            np.abs(rate._factors[0]).max() / rate._factors[1].max()
            for rate in measured.criterion._rates
        )
        if not self.prices.size:
            self.prices = self.moves = self.gradient = np.zeros(rates.shape)
            self.responses = (
                np.eye(len(rates))[..., None] * shares * scale**2 / _FIRST_STEP
            )

        # A shift of all groups together is noise, unless there is only one.
        self._learn_responses(shares * (rates - pooled * (shape[-1] > 1)))
        window = (
            np.broadcast_to(part, shape).reshape(rates.shape)
            for part in measured.window(bound, at_least)
        )
        prices = self._best_prices(rates, shares, [*map(Window, *window)]) * known
        prices = np.clip(prices, -_MAX_PRICE / scale, _MAX_PRICE / scale)
        self.moves, self.prices = prices - self.prices, prices
        return linear.costs(prices.reshape(shape), measured.rows)

    def _learn_responses(self, gradient: Array) -> None:
        """Make a BFGS update in each group, damped because the rates are noisy."""
        expected = np.einsum("rsc,sc->rc", self.responses, self.moves)
        seen, self.gradient = self.gradient - gradient, gradient
        curvature = (expected * self.moves).sum(axis=0)
        ratio = np.nan_to_num(divide((seen * self.moves).sum(axis=0), curvature), nan=1)
        damped = np.clip(ratio, 1 / 2, 3)
        trust = np.nan_to_num(divide(damped - 1, ratio - 1), nan=1)
        seen = trust * seen + (1 - trust) * expected
        change = seen * seen[:, None] / damped - expected * expected[:, None]
        self.responses += np.where(curvature > 1e-12, divide(change, curvature), 0)

    def _best_prices(self, rates: Array, shares: Array, windows: list[Window]) -> Array:
        """Return the least prices expected to bring the rates within their windows."""
        steps, prices = shares / np.abs(self.responses).sum(axis=1), self.prices
        # A group's rates move together, so they take turns.
        for _ in range(1 if len(prices) == 1 else 40):
            change = np.einsum("rsc,sc->rc", self.responses, prices - self.prices)
            pushed = rates - change / shares + prices / steps
            prices = steps * [*map(_outside, pushed, windows, steps * shares)]
        return prices


def _outside(values: Array, window: Window, weights: Array) -> Array:
    """Return how far values stick out of the window that leaves them in balance."""

    def overhang(level: float) -> Array:
        low = window.low_slope * level + window.low
        return values - np.clip(values, low, window.high_slope * level + window.high)

    def pull(level: float) -> float:
        over = overhang(level)
        return weights @ (
            over * np.where(over > 0, window.high_slope, window.low_slope)
        )

    if not window.high_slope.any():
        return overhang(0)
    # A ratio's window turns inside out below 0.
    reach = 1 + 2 * np.abs(values).max() + np.abs(window.high).max()
    lowest = -reach if (window.low_slope == window.high_slope).all() else 0.0
    if pull(lowest) <= 0:
        return overhang(lowest)
    return overhang(reach if pull(reach) >= 0 else find_root(pull, lowest, reach))
