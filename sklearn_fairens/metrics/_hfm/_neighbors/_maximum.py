"""The exact largest distance, without finding most nearest neighbours."""

import numpy as np

from ...._utils import Array, Progress
from ._distinct_rows import DistinctRows
from ._exact import settle
from ._nearby import search_nearby

_FIRST_BATCH = 32
# One search of nearby rows costs about as much as settling this many cases.
_NEARBY_COST = 1024


def largest_distances(
    distinct: DistinctRows, rng: np.random.Generator, progress: Progress
) -> Array:
    """Return the largest distance to the other groups in each labeling.

    A case with a neighbour within the largest distance proven so far can't be the
    farthest. So the cases that seem farthest are settled first, which rules out
    most others if `search_nearby` has run. Chance affects only the time.
    """
    proven = np.zeros(len(distinct.labels))
    batch, nearby_helps = _FIRST_BATCH, True
    while n_left := np.count_nonzero(distinct.farther_than(proven)):
        chosen = _seemingly_farthest(distinct, proven, batch)
        settle(distinct, chosen, progress, f"maximum, {n_left} rows left", proven)
        proven = np.maximum(proven, distinct.nearest[:, chosen].max(axis=1))

        n_left = np.count_nonzero(distinct.farther_than(proven))
        if nearby_helps and n_left > _NEARBY_COST:
            search_nearby(distinct, rng, progress, proven)
            nearby_helps = bool(distinct.farther_than(proven).sum() < 0.8 * n_left)
        else:
            batch *= 8
    return np.sqrt(proven)


def _seemingly_farthest(distinct: DistinctRows, proven: Array, count: int) -> Array:
    chosen = np.zeros(len(distinct), dtype=bool)
    for nearest, enough in zip(distinct.nearest, proven, strict=True):
        left = np.flatnonzero(nearest > enough)
        if len(left) > count:
            left = left[np.argpartition(nearest[left], -count)[-count:]]
        chosen[left] = True
    return chosen
