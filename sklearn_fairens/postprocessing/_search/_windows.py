"""What a limit rules out of a box of cut-offs; see `_cut_offs`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._measurement import RateMeasurement, Window
from ..._selection import Goal
from ..._utils import Array, divide_or_zero
from ._rules import RuleSet

# Rates and levels this close count as equal. The rules themselves are judged exactly.
SLACK = 1e-9
# Stands for no end of a level; a ratio can put one far outside the rates' own range.
FAR = 1e6


@dataclass(frozen=True)
class RateWindow:
    """One limited rate, which rises as more are selected, and its limit's window.

    A group's rate is its entry of `offsets`, plus the `terms` of its blocks' cut-offs.
    `members` (block, group) marks those blocks, and `blocks` gives each cut-off's. A
    rate that falls is negated, with its window and its level.
    """

    terms: Array
    blocks: Array
    members: Array
    offsets: Array
    window: Window

    def rates(self, points: Array) -> Array:
        """Return the rates (point, group) for cut-offs (point, block)."""
        return self.terms[points] @ self.members + self.offsets

    def levels(self, low: Array, high: Array) -> tuple[Array, Array]:
        """Return the least and most level at which each group can be in the window.

        The groups' rates can be anything from `low` to `high`.
        """
        window = self.window
        if not window.high_slope.any():
            return np.zeros(len(low)), np.zeros(len(low))
        least = (low - window.high) / window.high_slope
        most = (high - window.low) / np.maximum(window.low_slope, 1 / FAR)
        return least.max(axis=1), most.min(axis=1)

    def trim(self, first: Array, last: Array, levels: Array) -> None:
        """Narrow, in place, the cut-offs (box, block) and the levels (box, end)."""
        low, high, window = self.rates(first), self.rates(last), self.window
        least, most = self.levels(low, high)
        levels[:, 0] = np.maximum(levels[:, 0], least)
        levels[:, 1] = np.minimum(levels[:, 1], most)
        # A block may use up all the room that its group has.
        rise = self._by_block(window.high_slope * levels[:, 1:] + window.high - low)
        fall = self._by_block(high - window.low_slope * levels[:, :1] - window.low)
        ordered, lifts = self._ordered
        highest, lowest = self.terms[first] + rise, self.terms[last] - fall
        np.maximum(first, ordered.searchsorted(lowest + lifts), out=first)
        np.minimum(last, ordered.searchsorted(highest + lifts, "right") - 1, out=last)

    def _by_block(self, by_group: Array) -> Array:
        by_block = np.clip(by_group, -FAR, FAR) @ self.members.T + SLACK
        return np.where(self.members.any(axis=1), by_block, FAR)

    @cached_property
    def _ordered(self) -> tuple[Array, Array]:
        """The terms, with each block's lifted above the last one's, and those lifts."""
        lifts = np.arange(len(self.members)) * (np.ptp(self.terms) + 1)
        # The negative weights of check rows make terms dip.
        return np.maximum.accumulate(self.terms + lifts[self.blocks]), lifts


def rate_windows(
    rules: RuleSet, goal: Goal, selected: Array, blocks: Array
) -> list[RateWindow] | None:
    """Return the limited rates, or None unless each moves one way with the cut-offs.

    `selected` (cut-off, true class) is the weight above each cut-off of `blocks`.
    """
    positive, found = rules.positive, []
    nobody = np.full((1, len(rules.blocks)), 1 - positive)
    for objective, allowed in goal.max_unfairness.items():
        measured = rules.measurements[objective].of(nobody)
        if not _has_fixed_denominators(measured):
            return None
        allowed += rules.selection.tolerances.get(objective, 0)
        window = measured.window(
            objective.oriented(allowed), objective.higher_is_better
        )
        linear, cells = measured.linearize(), rules.block_cells[objective]
        counted, cells = cells < len(linear.groups), cells % len(linear.groups)
        for i, (rates,) in enumerate(linear.rates):
            compared = np.flatnonzero(np.isfinite(rates))
            # Under these prices, a row's cost is what it adds to its group's rate.
            prices = np.zeros(linear.rates.shape)
            prices[i] = divide_or_zero(1, linear.shares[i] * measured.confusion.sum())
            costs = linear.costs(prices, measured.rows)[cells]
            slopes = costs[..., positive] - costs[..., 1 - positive]
            falls = (slopes < 0).any()
            if not len(compared) or (falls and (slopes > 0).any()):
                return None
            own = Window(*((part * np.ones(len(rates)))[compared] for part in window))
            if falls:
                own = Window(own.high_slope, -own.high, own.low_slope, -own.low)
            members = (linear.groups[cells, None] == compared) & counted[:, None]
            terms = (selected * np.abs(slopes)[blocks]).sum(axis=1)
            offsets = rates[compared] * (-1 if falls else 1)
            found.append(RateWindow(terms, blocks, members * 1.0, offsets, own))
    return found


def _has_fixed_denominators(measured: RateMeasurement) -> bool:
    """Tell whether the limit is a window on rates that are linear in the decisions."""
    denominators = (rate.factors[1] for rate in measured.criterion.rates)
    return measured.has_exact_window and not any(
        np.diff(factors).any() for factors in denominators
    )
