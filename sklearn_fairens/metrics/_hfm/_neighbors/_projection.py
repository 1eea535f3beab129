"""The published approximation: compare rows that are close on a random line."""

from collections.abc import Iterable, Iterator

import numpy as np

from ...._utils import Array, Progress
from ._points import Points


def label_coordinates(labels: Array) -> int:
    """Return how many entries at the start of a vector belong to the label."""
    n_classes = int(labels.max()) + 1
    return n_classes if n_classes > 2 else 1


def draw_vectors(
    length: int, n_repeats: int, projection: str, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield the vectors to project on: one or two orthogonal ones for each repeat."""
    for _ in range(n_repeats):
        first = rng.uniform(-1, 1, length)
        if projection == "single":
            yield first / np.abs(first).sum()
        else:
            second = rng.uniform(-1, 1, length)
            second -= first * (first @ second) / (first @ first)
            yield first
            yield second / np.abs(second).max()


def projected_distances(
    points: Points,
    groups: Array,
    labels: Array,
    vectors: Iterable[Array],
    n_neighbors: int,
    progress: Progress,
) -> tuple[Array, Array]:
    """ApproxDist: return the least maximum and average found in each labeling."""
    n_label = label_coordinates(labels)
    maxima, averages = np.full((2, len(labels)), np.inf)
    for vector in vectors:
        (heights,) = points.project(np.arange(len(points)), vector[None, n_label:])
        # Dummies of this length put any two classes 1 apart, as 0 and 1 are.
        of_class = vector[:n_label] / np.sqrt(2) if n_label > 1 else [0, vector[0]]
        for labeling, own in enumerate(labels):
            order = np.argsort(heights + np.take(of_class, own), kind="stable")
            distances = _distances_along(points, groups, own, order, n_neighbors)
            maxima[labeling] = min(maxima[labeling], distances.max())
            averages[labeling] = min(averages[labeling], distances.mean())
        progress.advance(1)
    return maxima, averages


def _distances_along(
    points: Points, groups: Array, labels: Array, order: Array, n_neighbors: int
) -> Array:
    """AcceleDist: compare each row with the next rows of other groups, both ways."""
    nearest = np.full(len(order), np.inf)
    for line in order, order[::-1].copy():
        line_labels, found = labels[line], nearest[line]
        for anchors, others in _next_of_other_groups(groups[line], n_neighbors):
            squares = points.squared_distances(line[anchors], line[others])
            squares += line_labels[anchors] != line_labels[others]
            np.minimum.at(found, anchors, squares)
        nearest[line] = found
    return np.sqrt(nearest)


def _next_of_other_groups(groups: Array, count: int) -> Iterator[tuple[Array, Array]]:
    """Yield positions with the first later one of another group, the second, etc."""
    end = len(groups)
    run_ends = np.append(np.flatnonzero(groups[1:] != groups[:-1]) + 1, end)
    past_run = np.append(np.repeat(run_ends, np.diff(run_ends, prepend=0)), end)
    groups = np.append(groups, -1)
    anchors = others = np.arange(end)
    for _ in range(count):
        others = others + 1
        others = np.where(groups[others] == groups[anchors], past_run[others], others)
        inside = others < end
        anchors, others = anchors[inside], others[inside]
        if not len(anchors):
            return
        yield anchors, others
