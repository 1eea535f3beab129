"""Merge equal rows, and keep the nearest neighbours that are found for them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...._utils import Array
from ._metric import OtherMetric
from ._points import Points


@dataclass(frozen=True)
class DistinctRows:
    """The distinct combinations of point, group and labels, sorted by labels.

    Entry j stands for row `rows[j]` of the points and its copies, and point i is
    entry `of_row[i]`. `labels` and `nearest` have the shape (labeling, entry).

    `nearest` is the squared distance to the nearest entry of another group that was
    found so far. Searches lower it in place. It is always the exact distance to
    some such entry, or infinite, so it is never too low. `metric` is None for the
    Euclidean one.
    """

    points: Points
    rows: Array
    of_row: Array
    groups: Array
    labels: Array
    nearest: Array
    metric: OtherMetric | None

    def __len__(self) -> int:
        return len(self.rows)

    def farther_than(self, enough: Array) -> Array:
        """Return the mask of rows with no neighbour within `enough` in a labeling."""
        return np.logical_or.reduce(self.nearest > enough[:, None])

    def unmatched(self) -> Array:
        """Return the mask of rows whose distance is not known to be 0."""
        return self.farther_than(np.zeros(len(self.labels)))

    def measure(self, labeling: int, queries: Array, candidates: Array) -> None:
        """Record the distance from each `queries[i]` to `candidates[i]`."""
        squares = self.points.squared_distances(
            self.rows[queries], self.rows[candidates]
        )
        labels = self.labels[labeling]
        squares += labels[queries] != labels[candidates]
        np.minimum.at(self.nearest[labeling], queries, squares)

    def opposing_sides(self) -> Iterator[tuple[Array, Array]]:
        """Yield pairs of sets in which any two rows of different groups meet once."""
        pending = [(np.arange(len(self)), 0, int(self.groups.max()) + 1)]
        while pending:
            members, low, high = pending.pop()
            if high - low > 1:
                middle = (low + high) // 2
                below = self.groups[members] < middle
                first, second = members[below], members[~below]
                del members, below
                pending += [(first, low, middle), (second, middle, high)]
                yield first, second


def distinct_rows(
    points: Points,
    point_numbers: Array,
    groups: Array,
    labels: Array,
    metric: OtherMetric | None = None,
) -> DistinctRows:
    """Merge equal rows, and settle at 0 those with a twin in another group."""
    groups = groups.astype(np.min_scalar_type(groups.max()))
    of_row = np.arange(len(points))
    has_copies = (point_numbers != of_row).any()
    if has_copies:
        of_row = _combine(point_numbers, groups, *labels)
    rows = np.empty(of_row.max() + 1, dtype=np.intp)
    rows[of_row] = np.arange(len(points))

    order = np.lexsort(labels[:, rows])
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    rows = rows[order]
    groups, labels = groups[rows], labels.take(rows, axis=1)

    nearest = np.full(labels.shape, np.inf)
    for labeling in range(len(labels) if has_copies else 0):
        places = _combine(point_numbers[rows], labels[labeling])
        one_group = np.empty(places.max() + 1, dtype=groups.dtype)
        one_group[places] = groups
        shared = np.zeros(len(one_group), dtype=bool)
        shared[places[groups != one_group[places]]] = True
        nearest[labeling, shared[places]] = 0
    return DistinctRows(points, rows, rank[of_row], groups, labels, nearest, metric)


def _combine(codes: Array, *others: Array) -> Array:
    for other in others:
        codes, _ = pd.factorize(codes * (int(other.max()) + 1) + other)
    return codes


def number_points(points: Points) -> Array:
    """Return a number below `len(points)` for each row, shared only by equal rows."""
    numbers, hashes = pd.factorize(_hash_rows(points))
    rows = np.arange(len(points))
    example = np.empty(len(hashes), dtype=np.intp)
    example[numbers] = rows
    numbers = example[numbers]
    # Equal hashes prove nothing, so each match is checked.
    copies = np.flatnonzero(numbers != rows)
    unequal = copies[points.squared_distances(copies, numbers[copies]) > 0]
    numbers[unequal] = unequal
    return numbers


def _hash_rows(points: Points) -> Array:
    n_numbers, n_text = len(points.spans), len(points.n_levels)
    n_sparse = len(points.often_filled)
    factors = pd.util.hash_array(np.arange(1, 1 + n_numbers + n_text + n_sparse)) | 1
    of_numbers, of_text, of_sparse = np.split(factors, [n_numbers, n_numbers + n_text])
    hashes = np.empty(len(points), dtype=np.uint64)
    for block in points.blocks(len(points)):
        hashes[block] = _bits(points.numbers[block]) @ of_numbers
        hashes[block] += points.codes[block].astype(np.uint64) @ of_text
        if points.sparse is not None:
            stored = points.sparse[block]
            sums = np.zeros(stored.nnz + 1, dtype=np.uint64)
            np.cumsum(_bits(stored.data) * of_sparse[stored.indices], out=sums[1:])
            hashes[block] += np.diff(sums[stored.indptr])
    return hashes


def _bits(values: Array) -> Array:
    # Adding 0 turns -0.0 into 0.0.
    bits = np.add(values, 0.0, dtype=np.float64).view(np.uint64)
    # Round numbers differ only in their high bits, which a product would drop.
    bits ^= bits >> np.uint64(32)
    return bits
