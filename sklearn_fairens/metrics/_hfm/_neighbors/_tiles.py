"""Find nearest neighbours tile by tile: a screen proposes, exact distances decide."""

from collections.abc import Callable

import numpy as np

from ...._utils import Array
from ._distinct_rows import DistinctRows
from ._points import pairs_per_tile, rows_per_block, slices
from ._screen import Screen, cheapest_dtype

# Not a power of two, or the columns of a tile would all share a few cache lines.
_MAX_QUERIES = 1000
# A recheck costs about as much as screening this many pairs.
_RECHECK_COST = 100
# Squared distances this close count as tied, or each tie would need a recheck.
_TIE = 1e-11


def search_tiles(
    distinct: DistinctRows,
    queries: Array,
    candidates: Array,
    enough: Array,
    both_ways: bool,
    advance: Callable[[int], None],
) -> None:
    """Lower `cases.nearest`; see `search` for the arguments."""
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
            if left.mean() < 0.75:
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
