"""Give every row a close neighbour in linear time, by searching only near it."""

from collections.abc import Iterator

import numpy as np

from ...._utils import Array, Progress
from ._distinct_rows import DistinctRows
from ._exact import search

# Rows of a group in a leaf: enough for a matrix product to be worth its call.
_LEAF_SIZE = 256
# Normal draws to this odd power have a few entries that outweigh the rest.
_LEANING = 5
# A cut that leaves less than this share of the other set on one side is lopsided.
_LEAST_PART = 0.25


def search_nearby(
    distinct: DistinctRows,
    rng: np.random.Generator,
    progress: Progress,
    enough: Array | None = None,
) -> None:
    """Search within the leaves of a random tree, for the rows beyond `enough`."""
    enough = np.zeros(len(distinct.labels)) if enough is None else enough
    sides = list(distinct.opposing_sides())
    progress.start("nearby rows", sum(len(a) + len(b) for a, b in sides))
    wanted = distinct.farther_than(enough)
    # Each leaf has a fixed cost, so with fewer rows to serve, make leaves larger.
    leaf_size = max(
        _LEAF_SIZE, _LEAF_SIZE * len(distinct) // (4 * int(wanted.sum()) + 1)
    )
    depth = (max(min(map(len, pair)) for pair in sides) // leaf_size).bit_length()
    vectors = _draw_vectors(depth, distinct.points.n_coordinates, rng)
    heights = distinct.points.project(
        distinct.rows, vectors / distinct.points.extent, np.float32
    )
    for pair in sides:
        for first, second in _leaves(heights, leaf_size, *sorted(pair, key=len)):
            of_first, of_second = first[wanted[first]], second[wanted[second]]
            if len(of_first) + len(of_second) > (len(first) + len(second)) / 4:
                search(distinct, first, second, enough=enough, both_ways=True)
            else:
                search(distinct, of_first, second, enough=enough)
                search(distinct, of_second, first, enough=enough)
            progress.advance(len(first) + len(second))


def _draw_vectors(count: int, length: int, rng: np.random.Generator) -> Array:
    """Return vectors that lean on few coordinates, to cut between discrete values."""
    vectors = rng.standard_normal((count, length)) ** _LEANING
    return vectors / np.abs(vectors).max(axis=1, keepdims=True, initial=1)


def _leaves(
    heights: Array, leaf_size: int, smaller: Array, larger: Array
) -> Iterator[tuple[Array, Array]]:
    """Halve two sets along one projection after another, and pair the parts."""
    if min(len(smaller), len(larger)) <= leaf_size or not len(heights):
        yield smaller, larger
        return
    own, other = heights[0].take(smaller), heights[0].take(larger)
    low_own = _lower_half(own)
    low_other = other <= own.compress(low_own).max()
    if not _LEAST_PART < np.count_nonzero(low_other) / len(other) < 1 - _LEAST_PART:
        # The groups lie apart here, so pair their corresponding halves.
        low_other = _lower_half(other)
    for own, other in (low_own, low_other), (~low_own, ~low_other):
        yield from _leaves(
            heights[1:], leaf_size, smaller.compress(own), larger.compress(other)
        )


def _lower_half(values: Array) -> Array:
    """Return a mask of the lower half, with ties going to the first values."""
    half = len(values) // 2
    median = np.partition(values, half)[half]
    mask = values < median
    mask[np.flatnonzero(values == median)[: half - np.count_nonzero(mask)]] = True
    return mask
