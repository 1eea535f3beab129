"""The best cut-off for each group, by branch and bound.

With two classes and groups that the rule reads, a rule is a cut-off for each block. A
*box* is a range of cut-offs for each block, with a range for the level of each limit's
window. No rule in a box beats its *best point*, at which each block takes the cut-off
with its own least loss. If that point meets the limits, the box is done. Otherwise the
box is halved, and what the limits rule out is trimmed from each half.

That needs rates which move one way as more are selected, unlike precision or accuracy.
The result is exact unless too many boxes stay open, as with many groups and a quota.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._selection import Goal
from ..._utils import TOLERANCE, Array, rounded
from ._line import TIE
from ._rules import CandidateRule, RuleSet, best_of
from ._windows import FAR, SLACK, RateWindow, rate_windows

# These cap the search at about the time of one fit of a booster.
_MAX_BOXES, _MAX_ROUNDS = 256, 60
# Past this, a block's cut-offs are thinned evenly; neighbours then barely differ.
_MAX_CUT_OFFS = 2**15
# A box is left closed if it can save less than this much of a row's cost.
_LEAST_SAVING = 0.01
# Losses that agree to so many decimals of a row are tied, whatever the rows' order.
_DECIMALS = 6


@dataclass(frozen=True)
class CutOffs:
    """Every block's cut-offs on a margin, end to end, from selecting none to all.

    Those of block b begin at `starts[b]`. `selected` (cut-off, true class) has the
    weights of the rows above each, which get the class `positive`.
    """

    values: Array
    selected: Array
    starts: Array
    positive: int

    @classmethod
    def of(cls, rules: RuleSet) -> "CutOffs":
        costs, positive = rules.costs(rules.unpriced.rule), rules.positive
        margins = costs[:, 1 - positive] - costs[:, positive]
        values, selected = [], []
        # The outermost cut-offs lie a whole mistake's cost beyond all rows.
        top, bottom = margins.max() + 2, margins.min() - 2
        for block in range(rules.n_blocks):
            rows = np.flatnonzero(rules.blocks == block)
            rows = rows[np.argsort(-margins[rows])]
            own = np.concatenate([[top], margins[rows], [bottom]])
            n_above = np.flatnonzero(own[:-1] - own[1:] > TIE)
            kept = np.linspace(0, len(n_above) - 1, min(len(n_above), _MAX_CUT_OFFS))
            n_above = n_above[kept.round().astype(int)]
            values.append((own[n_above] + own[n_above + 1]) / 2)
            sums = np.pad(rules.weights[:, rows].cumsum(axis=1), [(0, 0), (1, 0)])
            selected.append(sums[:, n_above].T)
        starts = np.cumsum([0, *map(len, values)])
        return cls(np.concatenate(values), np.concatenate(selected), starts, positive)

    @property
    def blocks(self) -> Array:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def counts(self, points: Array) -> Array:
        """Return counts (block, point, true, decision) for cut-offs (point, block)."""
        selected, all_rows = self.selected[points.T], self.selected[self.starts[1:] - 1]
        sides = [all_rows[:, None] - selected, selected]
        return np.stack(sides if self.positive else sides[::-1], axis=-1)


class RangeMinimum:
    """Finds the least of some values in any ranges at once, from a sparse table."""

    def __init__(self, values: Array, longest: int) -> None:
        self.values = values
        table = [np.arange(len(values), dtype=np.int32)]
        for span in 2 ** np.arange(int(np.log2(longest))):
            table.append(self._lesser(table[-1], np.roll(table[-1], -span)))
        self.table = np.array(table)

    def _lesser(self, one: Array, other: Array) -> Array:
        return np.where(self.values[other] < self.values[one], other, one)

    def __call__(self, first: Array, last: Array) -> Array:
        """Return its position in each range from `first` to `last`, inclusive."""
        power = np.log2(last - first + 1).astype(int)
        halves = self.table[power, first], self.table[power, last + 1 - 2**power]
        return self._lesser(*halves)


class Boxes(NamedTuple):
    """Cut-offs from `first` to `last` (box, block), and `levels` (box, window, end)."""

    first: Array
    last: Array
    levels: Array

    @classmethod
    def whole(cls, starts: Array, n_windows: int) -> "Boxes":
        """Return the one box that holds every rule."""
        levels = np.tile([-FAR, FAR], (1, n_windows, 1))
        return cls(starts[None, :-1].copy(), starts[None, 1:] - 1, levels)

    def take(self, boxes: Array) -> "Boxes":
        return Boxes(*(part[boxes] for part in self))

    def trimmed(self, windows: list[RateWindow]) -> "Boxes":
        """Narrow the boxes to what the limits allow, and drop those left empty."""
        boxes = self
        for i, window in enumerate(windows):
            window.trim(boxes.first, boxes.last, boxes.levels[:, i])
            least, most = boxes.levels[:, i].T
            boxes = boxes.take(
                (boxes.first <= boxes.last).all(1) & (least <= most + SLACK)
            )
        return boxes

    def halves(self, windows: list[RateWindow], points: Array) -> "Boxes":
        """Split at a level that the best point's groups disagree on, or at a range."""
        lower, upper = (Boxes(*map(np.copy, self)) for _ in range(2))
        whole = np.full(len(points), True)
        for i, window in enumerate(windows):
            least, most = window.levels(*[window.rates(points)] * 2)
            middle, (start, end) = (least + most) / 2, self.levels[:, i].T
            distance = np.minimum.reduce([least - middle, middle - start, end - middle])
            split = whole & (distance > 2 * SLACK)
            lower.levels[split, i, 1] = upper.levels[split, i, 0] = middle[split]
            whole &= ~split
        at = np.flatnonzero(whole), (self.last - self.first)[whole].argmax(axis=1)
        lower.last[at] = (self.first[at] + self.last[at]) // 2
        upper.first[at] = lower.last[at] + 1
        return Boxes(*map(np.concatenate, zip(lower, upper, strict=True)))


@dataclass(frozen=True)
class CutOffSearch:
    """`block_of` is each known group's block, or -1 for a group with no rows."""

    rules: RuleSet
    goal: Goal
    cut_offs: CutOffs
    windows: list[RateWindow]
    block_of: Array

    @classmethod
    def of(cls, rules: RuleSet, goal: Goal) -> "CutOffSearch | None":
        """Return None if the rules or the limits are of another kind."""
        known, block_of = rules.membership.known, np.full(rules.n_known, -1)
        block_of[known] = rules.blocks
        if rules.shape[1:3] != (1, 2) or (block_of[known] != rules.blocks).any():
            return None
        cut_offs = CutOffs.of(rules)
        windows = rate_windows(rules, goal, cut_offs.selected[:, :2], cut_offs.blocks)
        return (
            None if windows is None else cls(rules, goal, cut_offs, windows, block_of)
        )

    def improve(
        self, best: CandidateRule, enough: float = -np.inf
    ) -> tuple[CandidateRule, bool]:
        """Return a better rule if one is found, and if it is surely the best to a row.

        The search stops at a loss of `enough`.
        """
        goal, loss = replace(self.goal, enough=enough), self.rules.selection.loss
        positive = self.rules.positive
        # F1 is not linear, so it is made so around the best rule until that stays.
        while True:
            costs = loss.costs(best.result.confusion)
            selecting = costs[:, positive] - costs[:, 1 - positive]
            point, is_close = self._search(goal, selecting, best)
            if point is not None:
                best = best_of(goal, best, self.rules.evaluate(self._rule(point)))
            if np.allclose(loss.costs(best.result.confusion), costs, 0, TOLERANCE):
                return best, is_close

    def _rule(self, point: Array) -> Array:
        shifts = self.cut_offs.values[point]
        mean = np.average(shifts, weights=np.bincount(self.rules.blocks))
        by_group = np.append(shifts, mean)[self.block_of, None, None, None]
        return self.rules.unpriced.rule + by_group * self.rules.against(
            self.rules.positive
        )

    def _search(
        self, goal: Goal, costs: Array, best: CandidateRule
    ) -> tuple[Array | None, bool]:
        """Do as `improve`, for the `costs` of selecting a row of each true class."""
        rules, cut_offs = self.rules, self.cut_offs
        # Losses are counted in the cheaper mistake on one row.
        mistake = np.abs(costs[costs != 0]).min(initial=FAR)
        costs = costs / (mistake * rules.weights[-2:].sum() / len(rules.blocks))
        values = (cut_offs.selected[:, -2:] @ costs).round(_DECIMALS)
        least = RangeMinimum(values, np.diff(cut_offs.starts).max())
        found, to_beat = None, best.cost(goal)
        # The least loss within the limits, and the least bound of a box left out.
        least_within = left_out = np.inf
        if goal.is_within(to_beat):
            least_within = best.result.confusion[:, rules.positive] @ costs
        boxes = Boxes.whole(cut_offs.starts, len(self.windows))
        for _ in range(_MAX_ROUNDS):
            boxes = boxes.trimmed(self.windows)
            points = least(boxes.first, boxes.last)
            bounds = values[points].sum(axis=1).round(_DECIMALS)
            order = np.argsort(bounds, kind="stable")
            order = order[bounds[order] < least_within - _LEAST_SAVING]
            if not len(order) or to_beat <= rounded(goal.loss_cost(-np.inf)):
                return found, bool(least_within <= left_out + 1)
            left_out = bounds[order[_MAX_BOXES:]].min(initial=left_out)
            # Highest bound first: of rules that are all good enough, that one owes
            # least to luck.
            kept = order[:_MAX_BOXES][::-1]
            boxes, points, bounds = boxes.take(kept), points[kept], bounds[kept]
            reached = rounded(goal.cost(rules.evaluate_counts(cut_offs.counts(points))))
            if reached.min() < to_beat:
                found, to_beat = points[reached.argmin()], reached.min()
            done = goal.is_within(reached)
            least_within = bounds[done].min(initial=least_within)
            left = ~done & (boxes.first < boxes.last).any(axis=1)
            boxes = boxes.take(left).halves(self.windows, points[left])
        return found, False
