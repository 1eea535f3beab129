"""From the user's data to each attribute's distances, by the method asked for."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from ..._measurement import refuse_identifier
from ..._sensitive import (
    Attribute,
    as_table,
    column_names,
    columns_named_like,
    locate_columns,
    read_attributes,
)
from ..._utils import Array, Progress, Seed, SensitiveColumns, Table, draw_seed
from ._neighbors import (
    DistinctRows,
    OtherMetric,
    Points,
    distinct_rows,
    draw_vectors,
    exact_averages,
    label_coordinates,
    largest_distances,
    number_points,
    projected_distances,
    read_metric,
    sampled_averages,
    search_nearby,
)
from ._reading import read_dense_points, read_points, warn_of_copy
from ._targets import Targets, read_targets

# "auto" is exact up to this many pairs times their cost: a few seconds on one core.
_MAX_EXACT_WORK = 1e12
# What a pair costs beside its product, in coordinates.
_PAIR_OVERHEAD = 32
# How much more a pair costs without the shared matrix product.
_OTHER_METRIC_COST = 100


@dataclass(frozen=True)
class Distances:
    """Set distances, one for each labeling; those not asked for are NaN.

    `covariance` is that of the averages: 0 if they are exact, NaN if it is unknown.
    """

    max: Array
    avg: Array
    covariance: Array


def combine(parts: Sequence[Distances]) -> Distances:
    """Return the distances over several attributes, whose samples are independent."""
    return Distances(
        np.max([part.max for part in parts], axis=0),
        np.mean([part.avg for part in parts], axis=0),
        np.sum([part.covariance for part in parts], axis=0) / len(parts) ** 2,
    )


@dataclass(frozen=True)
class DistanceSearch:
    """The arguments of the same names in `hfm`, and the search that they ask for."""

    sensitive_columns: SensitiveColumns | None
    sensitive_features: Any
    method: str
    scale: str | None
    metric: str | Callable[..., float]
    metric_params: Mapping[str, Any] | None
    target_type: str
    sample_size: int | None
    projection: str
    n_repeats: int
    n_neighbors: int
    random_state: Seed
    verbose: int

    def run(
        self, X: Any, given: Sequence[Any], forms: Sequence[str]
    ) -> tuple[str, dict[Any, Distances]]:
        """Return the method that ran, and each attribute's distances.

        `given` is `()`, `(y,)` or `(y_true, y_pred)`. `forms` has "max", "avg" or both.
        """
        targets = read_targets(given, self.target_type, self.scale) if given else None
        metric = self._read_metric(
            labelled=targets is not None and not targets.continuous
        )
        attributes, spaces, labels = self._read_points(as_table(X), targets, metric)
        method, numbers = self.method, []
        if method != "projection":
            numbers = [number_points(points) for points in spaces]
        if method == "auto":
            method = _choose_method(spaces[0], numbers[0], metric)

        distances = {}
        generators = _generators(self.random_state, len(attributes))
        for attribute, rng in zip(attributes, generators, strict=True):
            progress = Progress(self.verbose, f"[HFM] {attribute.name}, {method}: ")
            groups, parts = attribute.codes, []
            for i, points in enumerate(spaces):
                if method == "projection":
                    parts.append(self._project(points, groups, labels, rng, progress))
                    continue
                distinct = distinct_rows(points, numbers[i], groups, labels, metric)
                parts.append(
                    _search(distinct, method, forms, self.sample_size, rng, progress)
                )
                del distinct
            distances[attribute.name] = _join_labelings(parts)
        return method, distances

    def _read_metric(self, labelled: bool) -> OtherMetric | None:
        metric = read_metric(self.metric, self.metric_params, labelled)
        if metric and self.method == "projection":
            raise ValueError(
                "method='projection' approximates Euclidean distances, not "
                f"{self.metric!r}. Use method='sampled' for a quick estimate under any "
                "metric."
            )
        return metric

    def _read_points(
        self, X: Table, targets: Targets | None, metric: OtherMetric | None
    ) -> tuple[list[Attribute], list[Points], Array]:
        """Return the attributes, and what `_place_targets` does."""
        attributes = read_attributes(X, self.sensitive_columns, self.sensitive_features)
        for attribute in attributes:
            _check_discrete(attribute)
        left_out = _left_out(X, self.sensitive_columns, attributes)
        read = read_dense_points if metric else read_points
        spaces, labels = _place_targets(read(X, left_out, self.scale), targets)
        for attribute in attributes:
            warn_of_copy(X, attribute, left_out)
        return attributes, spaces, labels if metric else _renumber(labels)

    def _project(
        self,
        points: Points,
        groups: Array,
        labels: Array,
        rng: np.random.Generator,
        progress: Progress,
    ) -> Distances:
        length = label_coordinates(labels) + points.n_coordinates
        # All labelings get the same vectors.
        vectors = draw_vectors(length, self.n_repeats, self.projection, deepcopy(rng))
        progress.start("vectors", self.n_repeats * (1 + (self.projection != "single")))
        found = projected_distances(
            points, groups, labels, vectors, self.n_neighbors, progress
        )
        return Distances(*found, np.full((len(labels),) * 2, np.nan))


def _left_out(
    X: Table, sensitive_columns: SensitiveColumns | None, attributes: list[Attribute]
) -> set[int]:
    located = {} if sensitive_columns is None else locate_columns(X, sensitive_columns)
    twins = columns_named_like(X, attributes)
    return {position for positions in located.values() for position in positions} | {
        position for position, name in enumerate(column_names(X) or []) if name in twins
    }


def _place_targets(
    points: Points, targets: Targets | None
) -> tuple[list[Points], Array]:
    """Return the sets of points to search, and the class labels in each of them.

    Labelings with classes share one set of points, and so one search. An amount is a
    coordinate, so each labeling has its own points.
    """
    no_labels = np.zeros((1, len(points)), dtype=np.uint8)
    if targets is None:
        return [points], no_labels
    if targets.values.shape[1] != len(points):
        raise ValueError(
            f"X has {len(points)} rows and the labels have {targets.values.shape[1]}: "
            "the lengths are inconsistent. Pass one label for each row."
        )
    if targets.continuous:
        return [points.with_column(amounts) for amounts in targets.values], no_labels
    return [points], targets.values


def _join_labelings(parts: Sequence[Distances]) -> Distances:
    """Join the results of searches whose samples are independent."""
    return Distances(
        np.concatenate([part.max for part in parts]),
        np.concatenate([part.avg for part in parts]),
        block_diag(*(part.covariance for part in parts)),
    )


def _search(
    distinct: DistinctRows,
    method: str,
    forms: Sequence[str],
    sample_size: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Distances:
    n_labelings = len(distinct.labels)
    maxima, averages = np.full((2, n_labelings), np.nan)
    covariance = np.zeros((n_labelings, n_labelings))
    if method == "exact" and "avg" in forms:
        averages = exact_averages(distinct, progress)
        return Distances(np.sqrt(distinct.nearest.max(axis=1)), averages, covariance)
    search_nearby(distinct, rng, progress)
    # The average comes first, so that its draws don't depend on the maximum's.
    if "avg" in forms:
        averages, covariance = sampled_averages(distinct, sample_size, rng, progress)
    if "max" in forms:
        maxima = largest_distances(distinct, rng, progress)
    return Distances(maxima, averages, covariance)


def _choose_method(
    points: Points, point_numbers: Array, metric: OtherMetric | None
) -> str:
    # Predictions and groups play no part, so all models on one X get the same method.
    n_distinct = int(np.count_nonzero(point_numbers == np.arange(len(points))))
    work = n_distinct**2 * (points.row_size + _PAIR_OVERHEAD)
    work *= _OTHER_METRIC_COST if metric else 1
    return "exact" if work <= _MAX_EXACT_WORK else "sampled"


def _renumber(labels: Array) -> Array:
    """Number the classes as they appear, so that their names can't matter."""
    codes, classes = pd.factorize(labels.ravel())
    return codes.astype(np.min_scalar_type(len(classes))).reshape(labels.shape)


def _check_discrete(attribute: Attribute) -> None:
    if attribute.continuous:
        raise ValueError(
            f"The sensitive attribute {attribute.name!r} looks continuous, with "
            f"{attribute.n_levels} distinct numbers, but hfm and set_distance compare "
            "groups. Bin it (pandas.qcut), or if each number is a group, give it the "
            "'category' dtype."
        )
    refuse_identifier(attribute)


def _generators(random_state: Seed, count: int) -> list[np.random.Generator]:
    if isinstance(random_state, np.random.RandomState):
        random_state = draw_seed(random_state)
    return np.random.default_rng(random_state).spawn(count)
