"""The rows of X as points, the exact distance between two, and blocks of them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn import get_config

from ...._utils import Array

# Up to this many levels, a product of dummies is faster than comparing codes.
_MAX_DUMMIES = 32
# A sparse column that is fuller than this is multiplied faster as a dense one.
_MIN_DENSITY = 0.02
# At most so many are, or a block of rows would get too wide.
_MAX_DENSIFIED = 512
# Larger blocks are no faster, because they leave the processor's cache.
_MAX_BYTES = 2**26
# A block of rows exists in several float64 copies at once, beside a tile.
_BYTES_PER_VALUE = 128
# A pair costs the most when it passes the screen and is listed for a recheck.
_BYTES_PER_PAIR = 128
# Longer blocks are no faster, even of narrow rows.
_MAX_ROWS = 4096


@dataclass(frozen=True)
class Points:
    """Points in a compact form: no dummy and no scaled copy is stored.

    A point's coordinates are `numbers / spans`, then its row of the CSR array
    `sparse` if there is one, then one dummy for each level of each text column.
    """

    numbers: Array
    spans: Array
    codes: Array
    n_levels: Array
    sparse: Any = None
    # No coordinate varies by more than this.
    extent: float = 1.0

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def n_coordinates(self) -> int:
        n_sparse = 0 if self.sparse is None else self.sparse.shape[1]
        return len(self.spans) + n_sparse + int(self.n_levels.sum())

    @cached_property
    def few_levels(self) -> Array:
        """The mask of the text columns that blocks hold as dummies."""
        return self.n_levels <= _MAX_DUMMIES

    @cached_property
    def often_filled(self) -> Array:
        """The mask of the sparse columns that blocks hold as dense ones."""
        if self.sparse is None:
            return np.zeros(0, dtype=bool)
        counts = np.bincount(self.sparse.indices, minlength=self.sparse.shape[1])
        mask = counts > _MIN_DENSITY * len(self)
        mask[np.argsort(-counts, kind="stable")[_MAX_DENSIFIED:]] = False
        return mask

    @cached_property
    def dense_width(self) -> int:
        """The number of coordinates that blocks hold densely."""
        n_dummies = self.n_levels[self.few_levels].sum()
        return int(len(self.spans) + self.often_filled.sum() + n_dummies)

    @cached_property
    def row_size(self) -> int:
        """The most values that a block holds for one row."""
        stored = 0 if self.sparse is None else np.diff(self.sparse.indptr).max()
        return int(self.dense_width + (~self.few_levels).sum() + stored)

    def with_column(self, values: Array) -> "Points":
        """Return the points with one more coordinate, which is already scaled."""
        extent = max(self.extent, float(np.ptp(values)))
        if self.sparse is not None:
            wider = hstack([self.sparse, csr_array(values[:, None])], format="csr")
            return replace(self, sparse=wider, extent=extent)
        numbers = np.column_stack([self.numbers, values])
        return replace(
            self, numbers=numbers, spans=np.append(self.spans, 1), extent=extent
        )

    def dummies(self, rows: Array | slice) -> list[Array]:
        """Return the dummies of each text column."""
        columns = zip(self.codes[rows].T, self.n_levels, strict=True)
        return [codes[:, None] == np.arange(n_levels) for codes, n_levels in columns]

    def blocks(self, n_rows: int) -> list[slice]:
        """Cut `n_rows` rows into blocks that fit in the working memory."""
        return list(slices(n_rows, rows_per_block(self.row_size)))

    def squared_distances(self, first: Array, second: Array) -> Array:
        """Return the squared distance from row `first[i]` to row `second[i]`.

        Every Euclidean distance that is reported comes from here. Subtracting before
        scaling and squaring loses no digits, and gives 0 for equal rows.
        """
        squares = np.empty(len(first))
        for block in self.blocks(len(first)):
            left, right = first[block], second[block]
            gaps = self.numbers.take(left, axis=0).astype(np.float64, copy=False)
            gaps -= self.numbers.take(right, axis=0)
            gaps /= self.spans
            squares[block] = np.einsum("ij,ij->i", gaps, gaps)
            if self.sparse is not None:
                squares[block] += squared_norms(self.sparse[left] - self.sparse[right])
            if self.n_levels.size:
                differ = self.codes.take(left, axis=0) != self.codes.take(right, axis=0)
                squares[block] += 2 * np.einsum("ij->i", differ, dtype=np.intp)
        return squares

    def project(self, rows: Array, vectors: Array, dtype: Any = np.float64) -> Array:
        """Return the dot products of `vectors` (one a row) with points, less a shift.

        The shift is the same for all points. It saves the digits of columns that
        lie far from 0.
        """
        origin = self.numbers[0].astype(np.float64)
        n_numeric = self.n_coordinates - self.n_levels.sum()
        dense, sparse, dummies = np.split(vectors.T, [len(origin), n_numeric])
        sparse = np.ascontiguousarray(sparse)
        starts = np.cumsum(self.n_levels) - self.n_levels
        projected = np.empty((len(vectors), len(rows)), dtype=dtype)
        for block in self.blocks(len(rows)):
            taken = rows[block]
            total = ((self.numbers.take(taken, axis=0) - origin) / self.spans) @ dense
            if self.sparse is not None:
                total += self.sparse[taken] @ sparse
            for codes in (self.codes.take(taken, axis=0) + starts).T:
                total += dummies[codes]
            projected[:, block] = total.T
        return projected


def squared_norms(matrix: Any) -> Array:
    """Return the squared length of each row of a CSR array."""
    n_rows = matrix.shape[0]
    rows = np.repeat(np.arange(n_rows), np.diff(matrix.indptr))
    return np.bincount(rows, matrix.data**2, minlength=n_rows)


def _budget() -> int:
    return min(_MAX_BYTES, int(get_config()["working_memory"] * 2**20))


def rows_per_block(values_per_row: int) -> int:
    """Return how many rows to handle at once."""
    rows = _budget() // (_BYTES_PER_VALUE * (values_per_row + 2))
    return min(max(rows, 1), _MAX_ROWS)


def pairs_per_tile() -> int:
    """Return how many pairs of rows to compare at once."""
    return max(_budget() // _BYTES_PER_PAIR, 1)


def slices(length: int, size: int) -> Iterator[slice]:
    """Cover `range(length)` with slices of at most `size`."""
    return (slice(start, start + size) for start in range(0, length, size))
