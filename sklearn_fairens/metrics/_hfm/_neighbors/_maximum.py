"""The exact largest distance, without finding most nearest neighbours."""

import numpy as np

from ...._utils import Array, Progress
from ._distinct_rows import DistinctRows
from ._exact import settle
from ._nearby import search_nearby

# Rows that are settled at first. A few far ones usually rule out most of the others.
_FIRST_BATCH = 32
# One search of nearby rows costs about as much as settling this many rows.
_NEARBY_COST = 1024
# Such searches go on while each leaves less than this share. After that the batches
# grow, by this factor, so that there are few rounds.
_HELPFUL, _BATCH_GROWTH = 0.8, 8


def largest_distances(
    distinct: DistinctRows, rng: np.random.Generator, progress: Progress
) -> Array:
    """Return the largest distance to the other groups in each labeling.

    A row with a neighbour within the largest distance proven so far can't be the
    farthest. So the rows that seem farthest are settled first, which rules out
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
            nearby_helps = bool(distinct.farther_than(proven).sum() < _HELPFUL * n_left)
        else:
            batch *= _BATCH_GROWTH
    return np.sqrt(proven)


def _seemingly_farthest(distinct: DistinctRows, proven: Array, count: int) -> Array:
    chosen = np.zeros(len(distinct), dtype=bool)
    for nearest, enough in zip(distinct.nearest, proven, strict=True):
        left = np.flatnonzero(nearest > enough)
        if len(left) > count:
            left = left[np.argpartition(nearest[left], -count)[-count:]]
        chosen[left] = True
    return chosen
