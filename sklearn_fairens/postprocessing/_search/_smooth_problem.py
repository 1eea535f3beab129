"""The problem of the least loss within limits, on soft counts.

    minimise    loss(counts(prices)) - temperature * entropy(prices)
    subject to  low(level) <= rate(counts(prices)) <= high(level)  for each group's rate
                value(counts(prices)) <= bound                     for any other limit

A limit on a gap puts all groups' rates in a window, and the free `level` says where
that lies. The entropy is that of the rows' shares of the classes. With it, a softmax is
the best way to share a row, so nothing is gained by scaling a rule, which would change
no decision. SciPy's SLSQP solves this for the prices and the levels.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from ..._measurement import GapMeasurement
from ..._selection import Objective, unit_costs
from ..._utils import Array
from ._rules import RuleSet
from ._soft_counts import SoftCounts

# The most that a price may move, in temperatures. Further on, other rows are near a tie
# than those that the soft counts rest on.
_REACH = 5.0
# The soft counts are only a guide, so a rough solution will do.
_MAX_ITERATIONS, _TOLERANCE = 15, 3e-3
# What breaking an inequality costs, in ranking the points that were tried.
_PENALTY = 100
# An inequality that barely answers the prices is scaled as if it had this share of the
# usual answer.
_LEAST_ANSWER = 0.01
# For derivatives of the loss and the rates, which are smooth functions of the counts.
_STEP = 1e-5
# The solver stops short of a bound, so this share of the reach counts as at it.
_NEAR_REACH = 0.9

_Result = TypeVar("_Result")


def is_at_reach(prices: Array) -> bool:
    """Tell whether a solution may have been cut short by how far prices can move."""
    return bool((np.abs(prices) > _NEAR_REACH * _REACH).any())


class LeastShare(NamedTuple):
    """At least this `share` of the rows must get the `decision`."""

    decision: int
    share: float


class Inequalities(NamedTuple):
    """``constant + on_figures @ figures + on_levels @ levels >= 0``."""

    constant: Array
    on_figures: Array
    on_levels: Array


@dataclass
class SmoothProblem:
    """`aims` are the most unfairness for each objective that is limited."""

    rules: RuleSet
    soft: SoftCounts
    aims: Mapping[Objective, float]
    least: LeastShare | None

    def solve(self) -> Array:
        """Return the best prices that were tried."""
        prices = np.zeros(self.soft.n_prices)
        if not len(prices):
            return prices
        (constant, on_figures, on_levels), levels = self._scaled(prices)
        tried: list[tuple[float, int, Array]] = []

        def values(point: Array) -> Array:
            own, levels = np.split(point, [len(prices)])
            figures = np.nan_to_num(self._values(own))
            found = constant + on_figures @ figures + on_levels @ levels
            found = np.concatenate([found, _REACH - own, _REACH + own])
            broken = np.maximum(-found[1:] - _TOLERANCE, 0).sum()
            tried.append((found[0] + _PENALTY * broken, len(tried), own.copy()))
            return found

        def slopes(point: Array) -> Array:
            by_price = on_figures @ np.nan_to_num(self._slopes(point[: len(prices)]))
            reach = np.eye(len(prices), len(point))
            return np.vstack([np.hstack([by_price, on_levels]), -reach, reach])

        value, slope = _Last(values), _Last(slopes)
        # Its status is not read: wherever it stops, the rule is measured on the rows.
        minimize(
            lambda point: value(point)[0],
            np.append(prices, levels),
            jac=lambda point: slope(point)[0].copy(),
            constraints={
                "type": "ineq",
                "fun": lambda point: value(point)[1:],
                "jac": lambda point: slope(point)[1:],
            },
            method="SLSQP",
            options={"maxiter": _MAX_ITERATIONS, "ftol": _TOLERANCE},
        )
        return min(tried)[-1]

    def _figures(self, counts: Array) -> Array:
        """Return the loss and all that is limited, as (figure, variant of counts)."""
        confusion, outcomes = self.rules.outcomes(counts)
        figures = [self.rules.selection.loss(confusion)]
        if self.least is not None:
            given = confusion[..., self.least.decision].sum(axis=-1)
            figures.append(given / confusion[0].sum())
        for objective in self.aims:
            measured, own = self.rules.measurements[objective], outcomes[objective]
            if isinstance(measured, GapMeasurement):
                rates = np.moveaxis(measured.rates(own), 1, -1)
                figures.append(rates.reshape(-1, len(confusion)))
            else:
                figures.append(objective.oriented(measured.of_outcomes(own)))
        return np.vstack(figures)

    @cached_property
    def _counts(self) -> "_Last[tuple[Array, float]]":
        return _Last(self.soft.at)

    @cached_property
    def _values(self) -> "_Last[Array]":
        return _Last(self._find_values)

    @cached_property
    def _slopes(self) -> "_Last[Array]":
        return _Last(self._find_slopes)

    def _find_values(self, prices: Array) -> Array:
        counts, entropy = self._counts(prices)
        figures = self._figures(counts)[:, 0]
        figures[0] -= self._entropy_weight * entropy
        return figures

    def _find_slopes(self, prices: Array) -> Array:
        counts, _ = self._counts(prices)
        changes, of_entropy = self.soft.derivatives(prices)
        figures = self._figures(
            np.concatenate([counts, counts + _STEP * changes], axis=1)
        )
        slopes = (figures[:, 1:] - figures[:, :1]) / _STEP
        slopes[0] -= self._entropy_weight * of_entropy
        return slopes

    @cached_property
    def _entropy_weight(self) -> float:
        """The temperature in the loss's units, as a rule's costs are in mistakes."""
        loss, confusion = self.rules.selection.loss, self.soft.start.result.confusion
        mistake = np.ptp(loss.costs(confusion)) / np.ptp(unit_costs(loss, confusion))
        return mistake * self.soft.temperature

    def _inequalities(self) -> Inequalities:
        """Return the limits on `_figures`, after a first row that is the loss."""

        def plain(constant: float, sign: int) -> Inequalities:
            return Inequalities(
                np.full(1, constant), sign * np.eye(1), np.empty((1, 0))
            )

        parts = [plain(0, 1)] + ([plain(-self.least.share, 1)] if self.least else [])
        for objective, allowed in self.aims.items():
            measured = self.rules.measurements[objective]
            if not isinstance(measured, GapMeasurement):
                parts.append(plain(allowed, -1))
                continue
            each = np.eye(len(measured.groups.levels))
            window = measured.window(
                objective.oriented(allowed), objective.higher_is_better
            )
            low_slope, low, high_slope, high = (
                part * each.diagonal() for part in window
            )
            parts += [
                Inequalities(
                    np.append(high, -low),
                    np.vstack([-each, each]),
                    np.append(high_slope, -low_slope)[:, None],
                )
            ] * (len(measured.criterion.rates) * len(measured.rows.positives))
        constants, on_figures, on_levels = zip(*parts, strict=True)
        return Inequalities(
            np.concatenate(constants), block_diag(*on_figures), block_diag(*on_levels)
        )

    def _scaled(self, prices: Array) -> tuple[Inequalities, Array]:
        """Return inequalities that a unit of any variable changes by about 1.

        Those on undefined rates are dropped. Levels to start from come second.
        """
        constant, on_figures, on_levels = self._inequalities()
        figures = self._values(prices)
        defined = np.abs(on_figures) @ np.isnan(figures) == 0
        constant, on_figures, on_levels = (
            part[defined] for part in (constant, on_figures, on_levels)
        )
        values = constant + on_figures @ np.nan_to_num(figures)
        constant[0] -= values[0]
        answers = np.linalg.norm(
            on_figures @ np.nan_to_num(self._slopes(prices)), axis=1
        )
        scales = np.maximum(answers, _LEAST_ANSWER * (np.median(answers[1:]) or 1))
        # The loss's curvature; the softmax's slope at a tie is a quarter.
        scales[0] = max(answers[0], self._entropy_weight * self.soft.near_share / 4)
        on_levels = on_levels[:, on_levels.any(axis=0)] / scales[:, None]
        on_levels /= np.abs(on_levels).max(axis=0)
        # Each level starts where its window is as far from the rates on either side.
        levels = np.linalg.lstsq(on_levels, -values / scales)[0]
        return Inequalities(
            constant / scales, on_figures / scales[:, None], on_levels
        ), levels


class _Last(Generic[_Result]):
    """Keeps a function's last result, as SLSQP asks about each point several times."""

    def __init__(self, function: Callable[[Array], _Result]) -> None:
        self.function = function
        self.results: dict[bytes, _Result] = {}

    def __call__(self, point: Array) -> _Result:
        if (key := point.tobytes()) not in self.results:
            self.results = {key: self.function(point)}
        return self.results[key]
