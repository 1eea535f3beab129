"""Search for the exact nearest neighbour in another group."""

from collections.abc import Callable

import numpy as np

from ...._utils import Array, Progress
from ._distinct_rows import DistinctRows
from ._tiles import search_tiles
from ._tree import search_tree, suits_tree


def search(
    distinct: DistinctRows,
    queries: Array,
    candidates: Array,
    *,
    enough: Array | None = None,
    both_ways: bool = False,
    advance: Callable[[int], None] = lambda n_pairs: None,
) -> None:
    """Lower each query's `distinct.nearest` to its distance from the candidates.

    A query may be left as soon as it has a neighbour within `enough`, a squared
    distance for each labeling. `both_ways` serves the candidates too. `advance` is
    told of the pairs that were dealt with.
    """
    if not len(queries):
        return
    enough = np.zeros(len(distinct.labels)) if enough is None else enough
    if both_ways:
        queries, candidates = sorted((queries, candidates), key=len)
    if distinct.metric is not None:
        one_way = search_any_metric
    elif suits_tree(distinct.points, len(queries), len(candidates)):
        one_way = search_tree
    else:
        search_tiles(distinct, queries, candidates, enough, both_ways, advance)
        return
    one_way(distinct, queries, candidates, enough)
    if both_ways:
        one_way(distinct, candidates, queries, enough)
    advance(len(queries) * len(candidates))


def settle(
    distinct: DistinctRows,
    wanted: Array,
    progress: Progress,
    stage: str,
    enough: Array | None = None,
) -> None:
    """Search all other groups for the rows in the mask `wanted`."""
    jobs = []
    for first, second in distinct.opposing_sides():
        of_first, of_second = first[wanted[first]], second[wanted[second]]
        one_way_pairs = len(of_first) * len(second) + len(of_second) * len(first)
        if one_way_pairs > len(first) * len(second):
            jobs.append((first, second, True))
        else:
            jobs += [(of_first, second, False), (of_second, first, False)]
    progress.start(stage, sum(len(job[0]) * len(job[1]) for job in jobs))
    for queries, candidates, both_ways in jobs:
        search(
            distinct,
            queries,
            candidates,
            enough=enough,
            both_ways=both_ways,
            advance=progress.advance,
        )


def exact_averages(distinct: DistinctRows, progress: Progress) -> Array:
    """Settle every row, and return the average distance in each labeling."""
    settle(distinct, distinct.unmatched(), progress, "all neighbours")
    return np.array([np.sqrt(row)[distinct.of_row].mean() for row in distinct.nearest])


def search_any_metric(
    distinct: DistinctRows, queries: Array, candidates: Array, enough: Array
) -> None:
    """Lower `distinct.nearest` of the queries; see `search` for the arguments."""
    assert distinct.metric is not None
    binary = distinct.labels.max() <= 1
    for labeling, labels in enumerate(distinct.labels):
        nearest = distinct.nearest[labeling]
        left = queries[nearest[queries] > enough[labeling]]
        for label in np.unique(labels[left]) if len(candidates) else ():
            own = left[labels[left] == label]
            # More than two classes have no order: the query's is 0 and all others 1.
            coordinate = labels if binary else labels != label
            distances = distinct.metric.nearest(
                _with_label(distinct, own, coordinate),
                _with_label(distinct, candidates, coordinate),
            )
            nearest[own] = np.minimum(nearest[own], distances**2)


def _with_label(distinct: DistinctRows, members: Array, of_label: Array) -> Array:
    assert distinct.metric is not None
    numbers = distinct.points.numbers[distinct.rows[members]]
    if not distinct.metric.labelled:
        return numbers
    return np.column_stack([numbers, of_label[members]])
