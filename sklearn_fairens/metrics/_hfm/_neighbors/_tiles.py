"""Find nearest neighbours tile by tile: a screen proposes, exact distances decide."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...._utils import Array
from ._distinct_rows import DistinctRows
from ._points import Points, pairs_per_tile, rows_per_block, slices, squared_norms

# Not a power of two, or the columns of a tile would all share a few cache lines.
_MAX_QUERIES = 1000
# A recheck costs about as much as screening this many pairs.
_RECHECK_COST = 100
# Squared distances this close count as tied, or each tie would need a recheck.
_TIE = 1e-11
# The screen is made anew, for fewer queries, once less than this share is left.
_MOSTLY_LEFT = 0.75
# Past these, float32 could overflow, or its rounding would let every pair through.
_MAX_FLOAT32_EXTENT = 1e15
_MAX_FLOAT32_TERMS = 10_000
# The median of so few rows is already amid the rest.
_CENTRE_ROWS = 15


def cheapest_dtype(points: Points) -> Any:
    """Return the smallest float type in which the points can be screened."""
    fits = points.extent < _MAX_FLOAT32_EXTENT and points.row_size < _MAX_FLOAT32_TERMS
    return np.float32 if fits else np.float64


class Screen:
    """Bounds from below the squared distances from some rows to any others.

    The squared distance is |a|² + |b|² - 2 a·b. With k terms and machine epsilon
    eps, rounding moves it by at most (1.5 k + 8) eps (|a|² + |b|²): k + 2 for the
    product in any order of summation, k / 2 for the norms, and the rest for the
    coordinates. The norms are shrunk by more than that, so what is left is the
    rounding of the few sums after the product: a bound never exceeds the squared
    distance times `1 + slack`.
    """

    def __init__(self, points: Points, rows: Array, dtype: Any) -> None:
        self.points, self.dtype = points, dtype
        precision = np.finfo(dtype)
        self.slack = 4 * float(precision.eps)
        self._shrink = 1 - (2 * points.row_size + 16) * float(precision.eps)
        self._underflow = (points.row_size + 2) * float(precision.tiny)

        # The error grows with the norms, so measure from amid the rows.
        some = rows[:: len(rows) // _CENTRE_ROWS + 1]
        middle = np.sort(self._numbers(some, self._stored(some)), axis=0)
        self._centre = middle[len(some) // 2].astype(np.float64)
        self._spans = points.spans if points.sparse is None else 1.0
        levels = points.n_levels[points.few_levels]
        self._first_dummies = len(self._centre) + np.cumsum(levels) - levels

        self._dense, norms, self._rare, self._codes = self._block(rows)
        self._dense *= -2
        self._dense[:, -2], self._dense[:, -1] = norms, 1

    def lower_bounds(self, rows: Array) -> Array:
        """Return the bounds from each of the screen's rows to each of `rows`."""
        dense, norms, rare, codes = self._block(rows)
        dense[:, -2], dense[:, -1] = 1, norms
        bounds = self._dense @ dense.T
        if rare is not None:
            shared = (self._rare @ rare.T).tocoo()
            bounds[shared.row, shared.col] -= 2 * shared.data
        if len(codes):
            n_differ = np.zeros(bounds.shape, np.min_scalar_type(2 * len(codes)))
            for own, other in zip(self._codes, codes, strict=True):
                n_differ += (own[:, None] != other).view(np.uint8)
            n_differ += n_differ
            bounds += n_differ
        return bounds

    def _stored(self, rows: Array) -> Any:
        return None if self.points.sparse is None else self.points.sparse[rows]

    def _numbers(self, rows: Array, stored: Any) -> Array:
        if stored is None:
            return self.points.numbers.take(rows, axis=0)
        return stored[:, self.points.often_filled].toarray()

    def _block(self, rows: Array) -> tuple[Array, Array, Any, Array]:
        """Return dense coordinates, shrunk norms, rare columns and long codes."""
        points, stored = self.points, self._stored(rows)
        dense = np.zeros((len(rows), points.dense_width + 2), dtype=self.dtype)
        centred = self._numbers(rows, stored).astype(np.float64, copy=False)
        centred -= self._centre
        centred /= self._spans
        dense[:, : len(self._centre)] = centred
        norms = np.einsum("ij,ij->i", centred, centred) + len(self._first_dummies)

        codes = points.codes.take(rows, axis=0)
        if len(self._first_dummies):
            columns = codes[:, points.few_levels] + self._first_dummies
            dense[np.arange(len(rows))[:, None], columns] = 1
        rare = None
        if not points.often_filled.all():
            rare = stored[:, ~points.often_filled]
            norms += squared_norms(rare)
        long_codes = np.ascontiguousarray(codes.T[~points.few_levels])
        return dense, norms * self._shrink - self._underflow, rare, long_codes


def search_tiles(
    distinct: DistinctRows,
    queries: Array,
    candidates: Array,
    enough: Array,
    both_ways: bool,
    advance: Callable[[int], None],
) -> None:
    """Lower `distinct.nearest`; see `search` for the arguments."""
    max_rows = rows_per_block(distinct.points.row_size)
    n_queries = min(len(queries), max_rows, _MAX_QUERIES, pairs_per_tile())
    n_candidates = min(max_rows, pairs_per_tile() // n_queries)
    blocks = [candidates[block] for block in slices(len(candidates), n_candidates)]
    if len(blocks) > 2:
        # In sorted data, each block would otherwise be nearer than the one before.
        np.random.default_rng(0).shuffle(blocks)
    for block in slices(len(queries), n_queries):
        _scan(distinct, queries[block], blocks, enough, both_ways)
        advance(len(queries[block]) * len(candidates))


def _scan(
    distinct: DistinctRows,
    queries: Array,
    blocks: list[Array],
    enough: Array,
    both_ways: bool,
) -> None:
    points = distinct.points
    screen = Screen(points, distinct.rows[queries], cheapest_dtype(points))
    for block in blocks:
        if not both_ways:
            left = np.any(distinct.nearest[:, queries] > enough[:, None], axis=0)
            if not left.any():
                return
            if left.mean() < _MOSTLY_LEFT:
                queries = queries[left]
                screen = Screen(points, distinct.rows[queries], screen.dtype)
        if not _settle_tile(distinct, screen, queries, block, enough, both_ways):
            screen = Screen(points, distinct.rows[queries], np.float64)
            _settle_tile(distinct, screen, queries, block, enough, both_ways)


def _settle_tile(
    distinct: DistinctRows,
    screen: Screen,
    queries: Array,
    candidates: Array,
    enough: Array,
    both_ways: bool,
) -> bool:
    """Settle a tile in all labelings, or return False if the screen is too coarse."""
    tile = screen.lower_bounds(distinct.rows[candidates])
    sides = [(queries, candidates), (candidates, queries)][: 1 + both_ways]
    plain_minima: dict[int, Array] = {}
    for labeling, labels in enumerate(distinct.labels):
        labelled = None
        for axis, side in zip((1, 0), sides, strict=False):
            own, other = labels[side[0]], labels[side[1]]
            if (other == other[0]).all():
                # The labels add a constant to each query's bounds, so one pass over
                # the tile serves all such labelings.
                if axis not in plain_minima:
                    plain_minima[axis] = tile.min(axis=axis)
                bounds, lowest, extra = tile, plain_minima[axis], own != other[0]
            else:
                if labelled is None:
                    differ = labels[queries, None] != labels[candidates]
                    labelled = differ.astype(tile.dtype)
                    labelled += tile
                bounds, lowest = labelled, labelled.min(axis=axis)
                extra = np.zeros(len(own), dtype=bool)
            view = bounds if axis else bounds.T
            if not _recheck(
                distinct, labeling, enough[labeling], screen, side, view, lowest, extra
            ):
                return False
    return True


def _recheck(
    distinct: DistinctRows,
    labeling: int,
    enough: float,
    screen: Screen,
    side: tuple[Array, Array],
    bounds: Array,
    lowest: Array,
    extra: Array,
) -> bool:
    """Measure each pair whose bound, plus its query's `extra`, might be the nearest."""
    queries, candidates = side

    def to_beat(queries: Array, extra: Array) -> Array:
        nearest = distinct.nearest[labeling][queries]
        limit = nearest * (1 + screen.slack - _TIE) - extra
        return np.where(nearest > enough, limit, -np.inf)

    hopeful = np.flatnonzero(lowest < to_beat(queries, extra))
    if not len(hopeful):
        return True
    allowed = bounds.size // _RECHECK_COST + 2 * len(hopeful)
    queries, bounds = queries[hopeful], bounds[hopeful]
    # The lowest bound is nearly always the nearest, and then rules out the rest.
    best = bounds.argmin(axis=1)
    distinct.measure(labeling, queries, candidates[best])
    bounds[np.arange(len(best)), best] = np.inf
    limits = to_beat(queries, extra[hopeful])
    unsure = np.flatnonzero(bounds.min(axis=1) < limits)
    if len(unsure):
        passed = np.flatnonzero(bounds[unsure] < limits[unsure, None])
        if len(passed) > allowed and screen.dtype == np.float32:
            return False
        rows, columns = np.divmod(passed, len(candidates))
        distinct.measure(labeling, queries[unsure][rows], candidates[columns])
    return True
