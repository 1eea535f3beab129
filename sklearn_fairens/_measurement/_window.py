"""A limit as a window that the rates of all groups must lie in."""

from typing import Any, NamedTuple

import numpy as np

from .._utils import Array, divide_or_zero


class Window(NamedTuple):
    """A limit as linear constraints on the rates of one class.

    It holds if for some level t each group's rate is from ``low_slope * t + low`` to
    ``high_slope * t + high``. The fields broadcast to (rate, class, group).
    """

    low_slope: Any
    low: Any
    high_slope: Any
    high: Any

    def excess(self, rates: Array, level: Any) -> Array:
        """Return how far the rates are above the window, or below it if negative."""
        low = self.low_slope * level + self.low
        high = self.high_slope * level + self.high
        return rates - np.minimum(np.maximum(rates, low), high)

    def nearest_level(self, rates: Array, shares: Array) -> Array:
        """Return the level with the least sum of `shares` times squared `excess`."""
        levels = np.zeros((*rates.shape[:-1], 1))
        if not np.any(self.high_slope):
            return levels
        # Each group has a level above which it is too low, and one below which it is
        # too high. Between such knots the derivative of the sum is linear.
        lows, highs = shares * self.low_slope**2, shares * self.high_slope**2
        too_low = divide_or_zero(rates - self.low, self.low_slope)
        too_high = divide_or_zero(rates - self.high, self.high_slope)
        knots = np.concatenate([too_low, too_high], axis=-1)
        changes = np.concatenate([lows, -highs], axis=-1)
        for i in np.ndindex(rates.shape[:-1]):
            order = knots[i].argsort()
            at, change = knots[i][order], changes[i][order]
            derivative = (
                at * (highs[i].sum() + change.cumsum()) - (change * at).cumsum()
            )
            levels[i] = np.interp(highs[i] @ too_high[i], derivative, at)
        return levels
