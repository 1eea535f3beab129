"""Measure all the votes that are one member larger than a given vote."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs, parallel_config

from ..._measurement import BlockCounts
from ..._members import WORD, ProbabilityTable, VoteTable, pack_labels, unpack_labels
from ..._selection import Evaluations, Objective, SelectionSet, counts_mistakes
from ..._utils import Array
from ._additions import (
    ALL,
    LEADS_PER_WORD,
    HardAdditions,
    ManyClassAdditions,
    SoftAdditions,
)
from ._layout import Layout

# Words of all members in one step: enough to hide Python's cost, few enough to cache.
_BLOCK_WORDS = 2**18
# From here on, scoring only the classes that got a ballot is quicker than scoring all.
_MANY_CLASSES = 10
# Past this, probabilities are added in single precision, in half the time.
_MANY_MEMBERS = 64
# A block has at least so many words. Unequal weights make each so many times as dear.
_MIN_BLOCK_WORDS, _UNEQUAL_COST = 8, 4


class Evaluator:
    """Gives the values that a `Goal` ranks, from a table of votes or probabilities.

    The rows' weights may be negative, if the totals that the goal divides by are not.
    `mapper` runs the blocks of rows, and may be a thread pool's `map`. Blocks are added
    up in one order, so the result does not depend on it.
    """

    def __init__(
        self,
        votes: VoteTable | ProbabilityTable | Array,
        weights: Array,
        selection: SelectionSet,
        mapper: Callable[..., Iterable] = map,
    ) -> None:
        self.selection, self.mapper, self.n_members = selection, mapper, len(weights)
        rows = selection.rows
        self.by_cell = _needs_confusion(selection)
        cells = rows.truth if self.by_cell else np.zeros_like(rows.truth)
        for measurement in selection.measurements.values():
            if (codes := measurement.cells) is not None:
                cells = pd.factorize(cells * (codes.max() + 1) + codes)[0]
        _, self.cell_rows, cells = np.unique(
            cells, return_index=True, return_inverse=True
        )
        row_weights = rows.weights
        self.cell_weights = np.bincount(cells, row_weights)
        self.total = self.cell_weights.sum()

        if isinstance(votes, ProbabilityTable):
            votes = votes.values
        lay_out = partial(Layout.of, cells, row_weights)
        if isinstance(votes, VoteTable):
            self.exact, self.n_copies = (weights == weights[0]).all(), votes.n_copies
            blocks = _hard_blocks(votes, weights, rows.truth, lay_out)
        else:
            self.exact, self.n_copies = len(weights) <= _MANY_MEMBERS, votes.shape[1]
            blocks = _soft_blocks(votes, weights, rows.truth, lay_out, self.exact)
        self.blocks = [
            _Block(additions, layout, rows.truth, len(rows.classes), self.by_cell)
            for additions, layout in blocks
        ]

    def __call__(self, vote: Sequence[int]) -> Evaluations:
        """Measure the vote plus each member, and last the vote alone."""
        selection, n_models = self.selection, self.n_members + 1
        n_classes = len(selection.rows.classes) if self.by_cell else 0
        counts = np.zeros((n_models, len(self.cell_weights), n_classes))
        changes = np.zeros((n_models, self.n_copies - self.by_cell))
        mapper = self.mapper if len(self.blocks) > 1 else map
        for parts in mapper(lambda block: block.count(vote), self.blocks):
            for changed, cells, predicted in parts:
                changes += changed
                if self.by_cell:
                    counts[:, cells, 1:] += predicted
        changes /= self.total
        counted = BlockCounts(self.cell_rows, counts, changes[:, : self.n_copies - 1])
        if self.by_cell:
            counts[..., 0] = self.cell_weights - np.einsum("mbk->mb", counts)
            return selection.evaluate(counted)
        values = (m.values(counted) for m in selection.measurements.values())
        unfairness = map(Objective.unfairness, selection.measurements, values)
        return Evaluations.of(changes[:, -1], unfairness, np.zeros(n_models))


def _needs_confusion(selection: SelectionSet) -> bool:
    """Tell whether the goal reads more than which rows are wrong and which flip."""
    return (
        not counts_mistakes(selection.loss)
        or bool(selection.goal.constraints)
        or any(m.cells is not None for m in selection.measurements.values())
    )


def _hard_blocks(
    table: VoteTable, weights: Array, truth: Array, lay_out: Callable[[Array], Layout]
) -> Iterator[tuple[Any, Layout]]:
    members, n_classes = range(table.n_members), table.n_classes
    # Rows that as many members get right share words, so few words are contested.
    n_right = np.zeros(len(truth), np.min_scalar_type(len(members)))
    labels = truth.astype(np.min_scalar_type(n_classes))
    for member in members:
        n_right += table.labels([member], 0)[0] == labels
    layout, equal = lay_out(n_right), (weights == weights[0]).all()
    cost = len(members) * table.n_copies * (1 if equal else _UNEQUAL_COST)
    step, blocks = max(_MIN_BLOCK_WORDS, _BLOCK_WORDS // cost), []
    for block in layout.blocks(step):
        shape = (*table.planes.shape[:3], len(block.word_cells))
        blocks.append((np.empty(shape, "u8"), block))
    for member in members:
        labels = unpack_labels(table.planes[:, member])
        packed = pack_labels(layout.arrange(labels), n_classes)
        for i, (planes, _) in enumerate(blocks):
            planes[:, member] = packed[..., i * step : (i + 1) * step]
    for planes, block in blocks:
        if equal and n_classes >= _MANY_CLASSES:
            yield ManyClassAdditions(planes, n_classes), block
        else:
            yield HardAdditions(planes, n_classes, weights), block


def _soft_blocks(
    values: Array,
    weights: Array,
    truth: Array,
    lay_out: Callable[[Array], Layout],
    exact: bool,
) -> Iterator[tuple[Any, Layout]]:
    n_members, n_copies, n_rows, n_classes = values.shape
    layout = lay_out(values[:, 0].sum(axis=0)[np.arange(n_rows), truth])
    cost = n_members * n_copies * (n_classes - 1) * WORD // LEADS_PER_WORD
    for block in layout.blocks(max(_MIN_BLOCK_WORDS, _BLOCK_WORDS // cost)):
        yield SoftAdditions(values, weights, block, exact), block


class _Block:
    """Counts the outcomes on some rows, and by `cells` their predicted classes."""

    def __init__(
        self, additions: Any, layout: Layout, truth: Array, n_classes: int, cells: bool
    ) -> None:
        self.additions, self.layout, self.n_classes = additions, layout, n_classes
        self.truth = pack_labels(layout.arrange(truth), n_classes)[:, None]
        self.by_cell, self.all_runs = cells, _runs(layout.word_cells)

    def count(self, vote: Sequence[int]) -> list[tuple[Array, Any, Any]]:
        added, contested, alone = self.additions.outcomes(vote)
        if contested is ALL:
            return [self._count(added, ALL)]
        is_settled = np.ones(alone.shape[-1], dtype=bool)
        is_settled[contested] = False
        (settled,) = is_settled.nonzero()
        parts = [self._count(alone.take(settled, axis=-1)[:, None], settled)]
        return [*parts, self._count(added, contested)] if len(contested) else parts

    def _count(self, outcomes: Array, words: Array | slice) -> tuple[Array, Any, Any]:
        """Weigh the outcomes (planes, models, copies, words).

        Return the weights (models, ...) of each alternative's flips, followed if there
        are no cells by the wrong rows'; some cells; and the weights (models, cells,
        classes from the second on).
        """
        original, weigh = outcomes[:, :, 0], self.layout.weigh
        n_copies = outcomes.shape[2]
        # Each copy's flips, then the wrong rows or else the classes' matches.
        n_more = self.n_classes - 1 if self.by_cell else 1
        bits = np.empty(
            (len(original[0]), n_copies - 1 + n_more, original.shape[-1]), "u8"
        )
        flips, more = bits[:, : n_copies - 1], bits[:, n_copies - 1 :]
        _differ(outcomes[:, :, 1:], outcomes[:, :, :1], flips)
        if not self.by_cell:
            _differ(original, self.truth[..., words], more[:, 0])
            return np.einsum("mcw->mc", weigh(bits, words)), None, None

        more[:] = _matches(original, self.n_classes)
        cells, starts = (
            self.all_runs if words is ALL else _runs(self.layout.word_cells[words])
        )
        weights = np.add.reduceat(weigh(bits, words), starts, axis=-1)
        changes = np.einsum("mcb->mc", weights[:, : n_copies - 1])
        return changes, cells, weights[:, n_copies - 1 :].swapaxes(1, 2)


def _differ(planes: Array, others: Array, out: Array) -> None:
    np.bitwise_xor(planes[0], others[0], out=out)
    for plane, other in zip(planes[1:], others[1:], strict=True):
        out |= plane ^ other


def _matches(planes: Array, n_classes: int) -> Array:
    """Return where planes (planes, models, words) spell each class from the second."""
    if n_classes == 2:
        return planes[0][:, None]
    matches = np.stack([~planes[0], planes[0]], axis=1)
    for plane in planes[1:, :, None]:
        high = matches[:, : n_classes - matches.shape[1]] & plane
        matches = np.concatenate([matches & ~plane, high], axis=1)
    return matches[:, 1:]


def _runs(cells: Array) -> tuple[Array | slice, Array]:
    """Return the distinct values of sorted cells, and where each begins."""
    starts = np.flatnonzero(np.concatenate([[True], cells[1:] != cells[:-1]]))
    if cells[-1] - cells[0] == len(starts) - 1:
        return slice(cells[0], cells[-1] + 1), starts
    return cells[starts], starts


@contextmanager
def thread_mapper(n_jobs: int | None) -> Iterator[Callable[..., Iterable]]:
    """Yield a `map` on `n_jobs` threads; joblib's dispatch is too slow for a search."""
    with parallel_config(backend="threading"):
        n_threads = effective_n_jobs(n_jobs)
    with ThreadPoolExecutor(n_threads) as pool:
        yield pool.map if n_threads > 1 else map
