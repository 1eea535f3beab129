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


def measure_distances(
    X: Any,
    given: Sequence[Any],
    forms: Sequence[str],
    *,
    sensitive_columns: SensitiveColumns | None,
    sensitive_features: Any,
    method: str,
    scale: str | None,
    metric: str | Callable[..., float],
    metric_params: Mapping[str, Any] | None,
    target_type: str,
    sample_size: int | None,
    projection: str,
    n_repeats: int,
    n_neighbors: int,
    random_state: Seed,
    verbose: int,
) -> tuple[str, dict[Any, Distances]]:
    """Return the method that ran, and each attribute's distances.

    `given` is `()`, `(y,)` or `(y_true, y_pred)`; `forms` holds "max", "avg" or both.
    """
    targets = read_targets(given, target_type, scale) if given else None
    labelled = targets is not None and not targets.continuous
    other_metric = read_metric(metric, metric_params, labelled)
    if other_metric and method == "projection":
        raise ValueError(
            f"method='projection' approximates Euclidean distances, not {metric!r}. "
            "Use method='sampled' for a quick estimate under any metric."
        )
    X = as_table(X)
    attributes = read_attributes(X, sensitive_columns, sensitive_features)
    for attribute in attributes:
        _check_discrete(attribute)
    left_out = _left_out(X, sensitive_columns, attributes)
    read = read_dense_points if other_metric else read_points
    spaces, labels = _place_targets(read(X, left_out, scale), targets)
    if not other_metric:
        labels = _renumber(labels)
    for attribute in attributes:
        warn_of_copy(X, attribute, left_out)

    if method != "projection":
        point_numbers = [number_points(points) for points in spaces]
    if method == "auto":
        method = _choose_method(spaces[0], point_numbers[0], other_metric)
    distances = {}
    generators = _generators(random_state, len(attributes))
    for attribute, rng in zip(attributes, generators, strict=True):
        progress = Progress(verbose, f"[HFM] {attribute.name}, {method}: ")
        groups, parts = attribute.codes, []
        if method == "projection":
            length = label_coordinates(labels) + spaces[0].n_coordinates
            for points in spaces:
                # All labelings get the same vectors.
                vectors = draw_vectors(length, n_repeats, projection, deepcopy(rng))
                progress.start("vectors", n_repeats * (1 + (projection != "single")))
                found = projected_distances(
                    points, groups, labels, vectors, n_neighbors, progress
                )
                parts.append(Distances(*found, np.full((len(labels),) * 2, np.nan)))
        else:
            for points, numbers in zip(spaces, point_numbers, strict=True):
                distinct = distinct_rows(points, numbers, groups, labels, other_metric)
                parts.append(
                    _search(distinct, method, forms, sample_size, rng, progress)
                )
                del distinct
        distances[attribute.name] = _join_labelings(parts)
    return method, distances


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
            f"{attribute.n_levels} distinct numbers, but set distances compare groups. "
            "Bin it (pandas.qcut), or if each number is a group, give it the "
            "'category' dtype."
        )
    refuse_identifier(attribute)


def _generators(random_state: Seed, count: int) -> list[np.random.Generator]:
    if isinstance(random_state, np.random.RandomState):
        random_state = draw_seed(random_state)
    return np.random.default_rng(random_state).spawn(count)
