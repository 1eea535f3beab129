"""Find nearest neighbours with a k-d tree, for many points with few coordinates."""

import numpy as np
from scipy.spatial import KDTree

from ...._utils import Array
from ._distinct_rows import DistinctRows
from ._points import Points

# A k-d tree prunes little in more dimensions, and is not worth building for fewer rows.
_MAX_COORDINATES = 8
_MIN_ROWS = 2048
# Large leaves are quick to build, and a tree here serves one batch of queries.
_LEAF_SIZE = 32


def suits_tree(points: Points, n_queries: int, n_candidates: int) -> bool:
    """Tell whether a tree is likely to beat the matrix product."""
    return (
        points.sparse is None
        and points.n_coordinates <= _MAX_COORDINATES
        and n_queries >= _MIN_ROWS
        and n_candidates >= _MIN_ROWS * 2 ** (points.n_coordinates / 2)
    )


def search_tree(
    distinct: DistinctRows, queries: Array, candidates: Array, enough: Array
) -> None:
    """Lower `distinct.nearest` of the queries; see `search` for the arguments."""
    for labeling, labels in enumerate(distinct.labels):
        nearest = distinct.nearest[labeling]
        left = queries[nearest[queries] > enough[labeling]]
        own, other = labels[left], labels[candidates]
        for label in np.unique(own):
            _query(distinct, labeling, left[own == label], candidates[other == label])
        # Another label is at least 1 away. Where the nearest point of all has the
        # same label, it is also the answer.
        left = left[nearest[left] > max(1, enough[labeling])]
        _query(distinct, labeling, left, candidates)


def _query(
    distinct: DistinctRows, labeling: int, queries: Array, candidates: Array
) -> None:
    if len(queries) and len(candidates):
        tree = KDTree(
            _coordinates(distinct, candidates), leafsize=_LEAF_SIZE, balanced_tree=False
        )
        for block in distinct.points.blocks(len(queries)):
            _, found = tree.query(_coordinates(distinct, queries[block]))
            distinct.measure(labeling, queries[block], candidates[found])


def _coordinates(distinct: DistinctRows, members: Array) -> Array:
    points, rows = distinct.points, distinct.rows[members]
    numbers = points.numbers[rows].astype(np.float64, copy=False)
    # A tree only subtracts, so unscaled columns keep all their digits unshifted.
    numbers -= np.where(points.spans == 1, 0, points.numbers[0])
    numbers /= points.spans
    return np.hstack([numbers, *points.dummies(rows)])
