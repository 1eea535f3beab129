"""Let the members predict, a chunk of rows and a copy at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed

from .._sensitive import PerturbedData
from .._utils import Array, Table, on_threads, tracked
from ._committee import Committee, vote_totals
from ._table import (
    WORD,
    ProbabilityTable,
    VoteTable,
    check_probabilities_fit,
    n_planes,
    pack_labels,
)

# Well above the rounding of float32 totals, which halve what a worker sends back.
_NEAR_TIE = 1e-5
# Copies and chunks of rows that one task joins; more would leave the cache.
_COPIES_TOGETHER = _CHUNKS_TOGETHER = 3
# Up to this width, so many rows take little memory.
_FEW_COLUMNS = 128


@dataclass(frozen=True)
class MemberVotes:
    """The members' outputs, and the weight (copies, rows, K) their own rule gives."""

    table: Any
    totals: Array

    def subset(self, members: list[int]) -> "MemberVotes":
        """Keep the outputs of some members, and the totals of all."""
        return MemberVotes(self.table.subset(members), self.totals)


def predict_members(
    committee: Committee,
    perturbed: PerturbedData,
    n_jobs: int | None = None,
    verbose: int = 0,
    soft: bool = False,
) -> MemberVotes:
    """Have each member predict each copy once.

    The table is a `ProbabilityTable` if `soft`, else a `VoteTable`.
    """
    n_classes, n_members = len(committee.classes), len(committee.members)
    n_copies, n_rows = perturbed.n_copies, perturbed.n_rows
    totals = np.empty((n_copies, n_rows, n_classes), np.float32)
    table: Any
    if soft:
        check_probabilities_fit((n_members, n_copies, n_rows, n_classes))
        table = ProbabilityTable(np.empty((n_members, *totals.shape)))
    else:
        shape = (n_planes(n_classes), n_members, n_copies, -(-n_rows // WORD))
        table = VoteTable(np.empty(shape, "u8"), n_rows, n_classes)

    def fill(copies: slice, rows: slice) -> None:
        tables = [
            committee.prepare(perturbed.table(copy, rows))
            for copy in range(n_copies)[copies]
        ]
        X, places = _side_by_side(committee, tables, rows.stop - rows.start)
        words, labels = slice(rows.start // WORD, -(-rows.stop // WORD)), []
        total = np.zeros((places.size, n_classes))
        for i, member in enumerate(committee.members):
            if not (soft or committee.soft):
                labels.append(member.vote(X))
                continue
            label, shares = member.outputs(X, n_classes, not (soft and committee.soft))
            labels.append(label)
            if soft:
                table.values[i, copies, rows] = shares.take(places, axis=0)
            weight = committee.weights[i]
            total += shares if weight == 1 else weight * shares
        if not committee.soft:
            total = vote_totals(np.array(labels), committee.weights, n_classes)
        totals[copies, rows] = total.take(places, axis=0)
        if not soft:
            votes = np.array(labels).take(places, axis=1)
            table.planes[:, :, copies, words] = pack_labels(votes, n_classes)

    tasks = _tasks(committee, perturbed, n_jobs)
    with on_threads():
        done = Parallel(n_jobs, require="sharedmem", return_as="generator")(
            delayed(fill)(*task) for task in tasks
        )
        for _ in tracked(done, len(tasks), "Predicting with the members", verbose):
            pass
    return MemberVotes(table, totals)


def _tasks(
    committee: Committee, perturbed: PerturbedData, n_jobs: int | None
) -> list[tuple[slice, slice]]:
    """Return the copies and the rows that each task predicts."""
    chunks, together = list(perturbed.chunks()), 1
    trees = committee.members[0].node_votes is not None
    if (
        trees
        and committee.steps[-1].n_features_in_ + len(committee.classes) <= _FEW_COLUMNS
    ):
        together = _COPIES_TOGETHER
        # Each call of an encoder has a fixed cost, so chunks are joined if work allows.
        joined = _CHUNKS_TOGETHER if effective_n_jobs(n_jobs) == 1 else 1
        chunks = [
            slice(chunks[some][0].start, chunks[some][-1].stop)
            for some in gen_batches(len(chunks), joined)
        ]
    return [
        (c, rows) for rows in chunks for c in gen_batches(perturbed.n_copies, together)
    ]


def _side_by_side(
    committee: Committee, tables: list[Table], n_rows: int
) -> tuple[Table, Array]:
    """Return one table of some copies, and where their rows (copies, rows) are in it.

    Most of a tree's time goes to branches that the processor guesses wrongly. With
    rows that share a leaf side by side, each followed by its copies, it is halved.
    """
    n_copies = len(tables)
    places = np.arange(n_copies * n_rows).reshape(n_copies, n_rows)
    if committee.members[0].node_votes is None:
        return tables[0], places
    if sparse.issparse(tables[0]):
        return sparse.vstack(tables, format="csr"), places
    order = np.lexsort([member.leaves(tables[0]) for member in committee.members[:2]])
    places[:, order] = np.arange(places.size).reshape(n_rows, n_copies).T
    X = np.empty((places.size, tables[0].shape[1]), tables[0].dtype)
    for own, copy in zip(places, tables, strict=True):
        X[own] = copy
    return X, places


def decisions(committee: Committee, perturbed: PerturbedData, totals: Array) -> Array:
    """Return the class position (copies, rows) that the whole ensemble predicts.

    Rounding decides a tied vote, so the ensemble itself is asked about those rows.
    """
    winners = np.empty(totals.shape[:2], np.min_scalar_type(len(committee.classes)))
    for copy, total in enumerate(totals):
        winners[copy] = total.argmax(axis=1)
        near = total.max(axis=1, keepdims=True) - _NEAR_TIE * committee.weights.sum()
        rows = np.flatnonzero((total >= near).sum(axis=1) > 1)
        tied = perturbed.subset(rows)
        for chunk in tied.chunks():
            X = tied.table(copy, chunk)
            with on_threads():
                winners[copy, rows[chunk]] = (
                    committee.shares(X).argmax(axis=1)
                    if committee.parent is None
                    else committee.encode(committee.parent.predict(X))
                )
    return winners


def member_outputs(committee: Committee, perturbed: PerturbedData) -> Array:
    """Return the labels or probabilities of shape (members, copies, rows, ...)."""
    chunks = [chunk.swapaxes(0, 1) for chunk in perturbed.predict(committee.outputs)]
    return np.ascontiguousarray(np.concatenate(chunks, axis=2))
