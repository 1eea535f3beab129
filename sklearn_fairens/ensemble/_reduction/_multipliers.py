"""Lagrange multipliers that push a classifier toward a limit.

A limit on rates becomes a price on each decision that depends on the row's group and
label. The prices are found by dual ascent: after each member, they rise where its rate
was too high.

A price moves a classifier's cut-off in log-odds, by about its size over the cost of a
mistake. So a rate r answers in proportion to r (1 - r) over that cost, and steps that
are measured so suit a rate of 0.3% as well as one of 30%.
"""

from functools import partial

import numpy as np
from scipy.special import logit

from ..._measurement import Rate, RateMeasurement, Window
from ..._utils import TOLERANCE, Array, divide, find_root

# A rate's log-odds are expected to move by this much for a price of one mistake. It
# is about 2 for a model that sees the groups, and 1 or less for one that does not.
_FIRST_RESPONSE = 1.5
# The rates are noisy, so one member changes that expectation by at most these factors.
_DAMPING = 1 / 2, 3
# A rate that rests on about this many decisions moves its price only half as far.
_FEW_ROWS = 2
# In one round, a mistake keeps this much of its cost, unless it is nearly free.
LEAST_KEPT, _NEARLY_FREE = 0.25, 0.15
# In mistakes. Past this, a few rows would outweigh all the others.
_MAX_PRICE = 8.0
# Stands for the share of a group with no rows, as it is divided by.
_LEAST_SHARE = 1e-9
# Turns that several rates of one limit take, by which their prices have settled.
_SWEEPS = 40


def mistake_costs(costs: Array, positives: list[int]) -> Array:
    """Return what a false positive and a false negative cost, as (class, 2)."""
    regret = costs - costs.min(axis=1, keepdims=True)
    totals = np.column_stack([regret.sum(axis=0), regret.sum(axis=1)])
    return (totals - np.diag(regret)[:, None])[positives] / (len(costs) - 1)


class OverallPrice:
    """The price for a limit on a rate of all rows, such as a quota."""

    def __init__(self) -> None:
        self.price = self.move = self.miss = self.unit = 0.0
        self.response = _FIRST_RESPONSE

    def update(
        self, measured: RateMeasurement, bound: float, at_least: bool, mistakes: Array
    ) -> Array:
        """Move the price after a member, and return costs (true, predicted)."""
        (rate,), unit = measured.criterion.rates, _units(measured, mistakes).min()
        # An undefined rate gives no direction.
        value = np.nan_to_num(measured.value, nan=bound)
        # Half a row more on each side keeps the log-odds of 0 and 1 finite.
        margin = 0.5 / len(measured.cells)
        places = np.clip(_place(rate, np.array([value, bound])), margin, 1 - margin)
        miss = float(np.subtract(*logit(places)))
        if self.move:
            seen = (self.miss - miss) * (self.unit + unit) / 2 / self.move
            self.response *= np.clip(seen / self.response, *_DAMPING)
            self.response = max(self.response, _FIRST_RESPONSE / 2)
        price = self.price + unit * miss / self.response
        price = min(price, 0) if at_least else max(price, 0)
        self.price, self.move = price, price - self.price
        self.miss, self.unit = miss, unit
        linear = measured.linearize()
        return linear.costs(np.full(linear.rates.shape, price), measured.rows)[0]

    def shorten(self, part: float) -> None:
        """Record that only a part of the last move was made."""
        self.price -= (1 - part) * self.move
        self.move *= part


class GroupPrices:
    """The prices for a limit on a gap, of shape (rates times classes, groups).

    They are kept in mistakes, so that they follow when a quota moves the cut-off.
    """

    def __init__(self) -> None:
        self.prices = self.moves = self.gradient = self.spreads = np.zeros(0)
        # For each group, how its rates (times their shares of the rows) answer prices.
        self.responses = np.zeros(0)

    def update(
        self, measured: RateMeasurement, bound: float, at_least: bool, mistakes: Array
    ) -> Array:
        """Move the prices after a member, and return costs (cell, true, predicted)."""
        linear, named = measured.linearize(), measured.criterion.rates
        shape = linear.rates.shape
        rates = linear.rates.reshape(-1, shape[-1])
        shares = np.maximum(linear.shares.reshape(rates.shape), _LEAST_SHARE)
        known = np.isfinite(rates)
        pooled = divide(np.nansum(shares * rates, axis=1), (shares * known).sum(axis=1))
        pooled = np.nan_to_num(pooled)[:, None]
        rates = np.where(known, rates, pooled)

        spreads = _spreads(named, rates.reshape(shape), pooled.reshape(*shape[:2], 1))
        spreads = shares * spreads + _FEW_ROWS / len(measured.cells)
        if not self.prices.size:
            self.prices = self.moves = self.gradient = np.zeros(rates.shape)
            self.spreads = np.ones(rates.shape)
            scales = np.repeat([*map(_scale, named)], shape[1])
            self.responses = _FIRST_RESPONSE * np.diag(scales)[..., None]
        self._follow(spreads)
        # A shift of all groups together is noise, or a quota's doing.
        self._learn_responses(shares * (rates - pooled))
        window = (
            np.broadcast_to(part, shape).reshape(rates.shape)
            for part in measured.window(bound, at_least)
        )
        prices = self._best_prices(rates, shares, [*map(Window, *window)]) * known
        prices = np.clip(prices, -_reach(-self.prices), _reach(self.prices))
        self.moves, self.prices = prices - self.prices, prices
        units = _units(measured, mistakes)[..., None]
        return linear.costs(prices.reshape(shape) * units, measured.rows)

    def _follow(self, spreads: Array) -> None:
        """Carry what was learned over to rates that are at another level."""
        growth, self.spreads = spreads / self.spreads, spreads
        self.gradient = self.gradient * growth
        self.responses = self.responses * np.sqrt(growth * growth[:, None])

    def _learn_responses(self, gradient: Array) -> None:
        """Make a damped BFGS update in each group."""
        expected = np.einsum("rsc,sc->rc", self.responses, self.moves)
        seen, self.gradient = self.gradient - gradient, gradient
        curvature = (expected * self.moves).sum(axis=0)
        ratio = np.nan_to_num(divide((seen * self.moves).sum(axis=0), curvature), nan=1)
        damped = np.clip(ratio, *_DAMPING)
        trust = np.nan_to_num(divide(damped - 1, ratio - 1), nan=1)
        seen = trust * seen + (1 - trust) * expected
        change = seen * seen[:, None] / damped - expected * expected[:, None]
        self.responses += np.where(curvature > TOLERANCE, divide(change, curvature), 0)

    def _best_prices(self, rates: Array, shares: Array, windows: list[Window]) -> Array:
        """Return the least prices expected to bring the rates within their windows.

        If R is `responses`, new prices p are expected to give the rates
        ``rates - R (p - prices) / shares``. Wanted is the p for which those lie in the
        window, with a price only on a group at its edge. That is the dual of projecting
        the rates onto the window, and is solved by projected gradient steps.
        """
        steps, prices = shares / np.abs(self.responses).sum(axis=1), self.prices
        # A group's rates move together, so they take turns.
        for _ in range(1 if len(prices) == 1 else _SWEEPS):
            change = np.einsum("rsc,sc->rc", self.responses, prices - self.prices)
            pushed = rates - change / shares + prices / steps
            prices = steps * [*map(_outside, pushed, windows, steps * shares)]
        return prices


def _scale(rate: Rate) -> float:
    """Return the rate's unit: 1 for a share, and for a cost that of its worst case."""
    above, below = rate.factors
    return np.abs(above).max() / below.max()


def _place(rate: Rate, values: Array) -> Array:
    """Return where values lie in the rate's range, from 0 to 1."""
    lowest, highest = rate.value_range
    above = values - lowest
    if np.isinf(highest):
        return above / (above + _scale(rate))
    return above / (highest - lowest or 1)


def _spreads(named: list[Rate], rates: Array, pooled: Array) -> Array:
    """Return r (1 - r) on the way from each group's rate to the pooled one.

    Of two estimates the larger counts, which gives the shorter step.
    """
    points = np.stack(np.broadcast_arrays(pooled, (rates + pooled) / 2), axis=-1)
    places = np.concatenate([*map(_place, named, points)]).clip(0, 1)
    return (places * (1 - places)).max(axis=-1)


def _reach(prices: Array) -> Array:
    """Return how high prices may rise in one step.

    At 1 a mistake is free, and a model that sees the group gives all of it one class.
    So 1 is passed only from close by, where such a model would have answered already.
    """
    left = np.minimum(1 - prices, 1)
    return np.where(left > _NEARLY_FREE, 1 - LEAST_KEPT * left, _MAX_PRICE)


def _units(measured: RateMeasurement, mistakes: Array) -> Array:
    """Return the prices (rate, class) that match the cheapest mistake they act on."""
    units = []
    for rate in measured.criterion.rates:
        cheapest = mistakes[:, rate.factors.any(axis=(0, 2))].min(axis=1)
        units.append(np.where(cheapest > 0, cheapest, 1) / _scale(rate))
    return np.array(units)


def _outside(values: Array, window: Window, weights: Array) -> Array:
    """Return how far values stick out of the window that leaves them in balance.

    `Window.nearest_level` finds the same level but for its last bits. Trees that are
    fitted at these prices turn such bits into other splits, so it would change what a
    seed gives.
    """
    overhang = partial(window.excess, values)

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
