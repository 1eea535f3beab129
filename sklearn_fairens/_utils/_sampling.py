"""Seeds, and the one way to let some rows stand for all, whatever their order."""

import numpy as np

from ._typing import Array


def ranked_rows(*keys: Array) -> Array:
    """Return the rows sorted by the keys, the first foremost; ties in a fixed shuffle.

    Taken in their own order, every second row of labels 0, 1, 0, 1... has one class.
    """
    shuffle = np.random.default_rng(0).permutation(len(keys[0]))
    return shuffle[np.lexsort([key[shuffle] for key in reversed(keys)])]


def evenly_spaced(rows: Array, size: int) -> Array:
    """Return at most `size` of the rows, from the middles of equal stretches."""
    if len(rows) <= size:
        return rows
    return rows[(2 * np.arange(size) + 1) * len(rows) // (2 * size)]


def representative_rows(size: int, *keys: Array) -> Array:
    """Return at most `size` rows, in which the keys are distributed as in all."""
    if len(keys[0]) <= size:
        return np.arange(len(keys[0]))
    return evenly_spaced(ranked_rows(*keys), size)


def draw_seed(rng: np.random.RandomState) -> int:
    """Return the seed of a stream of its own."""
    return int(rng.randint(np.iinfo(np.int32).max))
