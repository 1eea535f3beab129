"""The best rule on a line through another.

Along ``rule + step * direction`` each row's costs change linearly, so it changes its
decision at a step that can be computed. Between two such steps nothing changes. Sorting
them and adding up the rows that have changed measures every rule on the line.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..._selection import Goal
from ..._utils import TOLERANCE, Array, first_least
from ._rules import CandidateRule, RuleSet, best_of

# Rows whose costs are closer than this count as tied, as rounding might not part them.
TIE = 10 * TOLERANCE
# The counts that are held at once; so few stay in the processor's cache.
_BATCH_COUNTS = 2**15


@dataclass(frozen=True)
class Changes:
    """The `rows` that change their decision, in order, at `steps` and to `decisions`.

    `speeds` say how fast each one's two costs approach each other.
    """

    rows: Array
    steps: Array
    decisions: Array
    speeds: Array

    @classmethod
    def of(
        cls, costs: Array, slopes: Array, now: Array, max_rows: int | None
    ) -> "Changes":
        """Find each row's first change; with two classes there is no other."""
        each = np.arange(len(now))
        behind = np.maximum(costs.T - costs[each, now], 0)
        speeds = slopes[each, now] - slopes.T
        steps = np.full(behind.shape, np.inf)
        np.divide(behind, speeds, out=steps, where=speeds > TIE)
        first = steps.min(axis=0)
        rows = np.flatnonzero(np.isfinite(first))
        if max_rows is not None and len(rows) > max_rows:
            rows = rows[first[rows] <= np.partition(first[rows], max_rows)[max_rows]]
        rows = rows[np.argsort(first[rows])]
        decisions = steps[:, rows].argmin(axis=0)
        return cls(rows, first[rows], decisions, speeds[decisions, rows])

    def stops(self) -> tuple[Array, Array]:
        """Return the steps between the changes, and how many rows each has changed."""
        gaps = np.diff(self.steps)
        apart = gaps * np.minimum(self.speeds[1:], self.speeds[:-1]) > TIE
        return (self.steps[:-1] + gaps / 2)[apart], np.flatnonzero(apart) + 1


def best_on_line(
    rules: RuleSet,
    goal: Goal,
    start: CandidateRule,
    direction: Array,
    max_changes: int | None = None,
    incumbent: CandidateRule | None = None,
) -> CandidateRule:
    """Return the best rule on the line, either way, if it beats the `incumbent`.

    Of equally good rules, the nearest to `start` wins.
    """
    best = best_of(goal, incumbent, start) if incumbent else start
    costs, slopes = rules.costs(start.rule), rules.costs(direction)
    now = start.decisions
    for sign in 1, -1:
        changes = Changes.of(costs, sign * slopes, now, max_changes)
        if not len(changes.rows):
            continue
        steps, n_changed = changes.stops()
        if max_changes is None or len(changes.rows) <= max_changes:
            # One whole unit of cost past the last change, all have changed.
            steps = np.append(steps, changes.steps[-1] + 1 / changes.speeds[-1])
            n_changed = np.append(n_changed, len(changes.rows))
        stop = _best_stop(rules, goal, now, changes, n_changed, best.cost(goal))
        if stop is not None:
            found = rules.evaluate(start.rule + sign * steps[stop] * direction)
            best = best_of(goal, best, found)
    return best


def _best_stop(
    rules: RuleSet,
    goal: Goal,
    now: Array,
    changes: Changes,
    ends: Array,
    to_beat: float,
) -> int | None:
    """Return which of the `ends` has the least cost, if that is under `to_beat`.

    Each end is a number of rows that have changed.
    """
    counts, best = rules.block_counts(now), None
    moves = Moves(
        rules.weights[:, changes.rows],
        rules.blocks[changes.rows],
        now[changes.rows],
        changes.decisions,
    )
    size, stops = max(1, _BATCH_COUNTS // counts.size), np.arange(len(ends))
    if len(stops) > size:
        # A cost is at least the loss's, which is much quicker to count than the limits.
        own = slice(-rules.n_classes, None)
        pooled = replace(moves, weights=moves.weights[own], blocks=0 * moves.blocks)
        (confusions,) = pooled.apply(counts[:, own].sum(axis=0)[None], 0, ends)
        stops = stops[goal.loss_cost(rules.selection.loss(confusions)) < to_beat]
    done = 0
    for first in range(0, len(stops), size):
        batch = stops[first : first + size]
        reached = moves.apply(counts, done, ends[batch])
        costs = goal.cost(rules.evaluate_counts(reached))
        if costs[least := first_least(costs)] < to_beat - TOLERANCE:
            best, to_beat = int(batch[least]), costs[least]
        counts, done = reached[:, -1], ends[batch[-1]]
    return best


@dataclass(frozen=True)
class Moves:
    """Rows in order: their `weights` (true class, row), blocks and two decisions."""

    weights: Array
    blocks: Array
    before: Array
    after: Array

    def apply(self, counts: Array, done: int, ends: Array) -> Array:
        """Return counts (block, end, true, decision) with the moves up to each end.

        The first `done` are already in `counts`.
        """
        own, shape = slice(done, ends[-1]), (len(counts), len(ends), counts.shape[-1])
        first_end = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=done))
        slots = (self.blocks[own] * shape[1] + first_end) * shape[2]
        size = np.prod(shape)
        added = [
            np.bincount(slots + self.after[own], weights, size)
            - np.bincount(slots + self.before[own], weights, size)
            for weights in self.weights[:, own]
        ]
        by_end = np.stack([part.reshape(shape) for part in added], axis=2)
        return counts[:, None] + by_end.cumsum(axis=1)
