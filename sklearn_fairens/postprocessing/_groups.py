"""What a rule can tell of a row's group: read from X, or estimated from the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline

from .._members import (
    TrainingData,
    default_booster,
    default_forest,
    fit_clone,
    function_step,
    unwrap,
)
from .._sensitive import (
    Attribute,
    as_array,
    get_column,
    intersect,
    missing_rows,
    refuse_missing,
    take_rows,
)
from .._utils import Array, Estimator, StoresPlainly, Table, in_words, match_types, warn
from ..exceptions import SensitiveAttributeWarning
from ._scores import ScoreModel

# Bins of a continuous attribute. Each estimated one is a class to learn, so those are
# fewer.
_KNOWN_BINS, _ESTIMATED_BINS = 32, 8
# Boosting grows a tree for each class, so many groups are left to a forest.
_MAX_BOOSTED_GROUPS = 12
# A poor model of the groups costs accuracy and never fairness, so both are small and
# quick. Neither the forest's size nor a tree's time grows with the rows.
_FOREST = {"n_estimators": 40, "min_samples_leaf": 20, "max_leaf_nodes": 128}
_MAX_TREE_ROWS = 50_000
# Heavily regularised, as its noise would move decisions at random.
_BOOSTER = {
    "max_iter": 50,
    "learning_rate": 0.15,
    "max_leaf_nodes": 8,
    "l2_regularization": 30.0,
    "max_features": 0.3,
    "early_stopping": False,
}


def _edges(attribute: Attribute, n_bins: int) -> Array:
    """Return the least value of each bin but the first, for bins of like size."""
    given = None if attribute.missing is None else ~attribute.missing
    counts = np.bincount(attribute.codes, given)
    shares = counts.cumsum() / counts.sum()
    firsts = np.unique(shares.searchsorted(np.arange(1, n_bins) / n_bins, side="right"))
    return attribute.levels[firsts[firsts > 0]].astype(np.float64)


def _binned(attribute: Attribute, edges: Array) -> Attribute:
    values = attribute.levels.astype(np.float64)
    codes = edges.searchsorted(values, side="right")[attribute.codes]
    return replace(attribute, codes=codes, levels=np.append(values[0], edges))


def estimated_groups(attributes: Sequence[Attribute], n_rows: int) -> Array:
    """Return each row's intersection, after binning what is continuous."""
    coarse = [
        _binned(a, _edges(a, _ESTIMATED_BINS)) if a.continuous else a
        for a in attributes
    ]
    return intersect(coarse).codes if coarse else np.zeros(n_rows, dtype=np.intp)


@dataclass(frozen=True)
class KnownGroups(StoresPlainly):
    """Numbers the intersections of columns that the rule reads from X.

    `table` has a row for each, and a column for each of `positions`; `edges` bin the
    continuous ones. One further number is for values that `fit` did not see, and for
    missing ones where it `takes_missing`, as it did see some.
    """

    names: list[Any]
    positions: list[int]
    edges: dict[int, Array]
    table: pd.DataFrame
    takes_missing: bool = False

    @classmethod
    def of(cls, X: Table, attributes: Sequence[Attribute]) -> "KnownGroups":
        names = [a.name for a in attributes for _ in a.positions]
        positions = [p for a in attributes for p in a.positions]
        edges = {
            a.positions[0]: _edges(a, _KNOWN_BINS) for a in attributes if a.continuous
        }
        groups = cls(names, positions, edges, pd.DataFrame(index=[0]))
        if not positions:
            return groups
        if (missing := missing_rows(attributes)) is not None:
            X = take_rows(X, np.flatnonzero(~missing))
            groups = replace(groups, takes_missing=True)
        table = groups.values_in(X).drop_duplicates()
        return replace(
            groups, table=table.sort_values(positions, key=_in_order, ignore_index=True)
        )

    @property
    def n_groups(self) -> int:
        return len(self.table) + 1

    def values_in(self, X: Table) -> pd.DataFrame:
        columns = {}
        for name, position in zip(self.names, self.positions, strict=True):
            refuse_missing(name, column := get_column(X, position))
            columns[position] = values = np.asarray(column)
            if position in self.edges:
                starts = np.append(-np.inf, self.edges[position])
                columns[position] = starts[
                    starts.searchsorted(values, side="right") - 1
                ]
        return pd.DataFrame(columns)

    def codes(self, X: Table) -> Array:
        if not self.positions:
            return np.zeros(X.shape[0], dtype=np.intp)
        if not self.takes_missing:
            return self._look_up(X)
        missing = np.any([pd.isna(get_column(X, p)) for p in self.positions], axis=0)
        codes = np.full(X.shape[0], self.n_groups - 1)
        if not missing.all():
            codes[~missing] = self._look_up(take_rows(X, np.flatnonzero(~missing)))
        return codes

    def _look_up(self, X: Table) -> Array:
        values = self.values_in(X)
        for position, levels in self.table.items():
            if position not in self.edges:
                own, uniques = pd.factorize(values[position])
                matched = match_types(uniques.tolist(), levels.unique().tolist())
                values[position] = pd.Series(matched).array.take(own)
        seen, rows = map(pd.MultiIndex.from_frame, (self.table, values))
        codes = seen.get_indexer(rows)
        if (codes < 0).any():
            warn(
                f"{(codes < 0).sum()} row(s) have values of "
                f"{' and '.join(map(in_words, dict.fromkeys(self.names)))} that fit "
                f"did not see, such as {values[codes < 0].iloc[0].tolist()}. They are "
                "decided by the average of the known groups' rules, and the limits say "
                "nothing about them. Check their spelling, or fit on rows of every "
                "group.",
                SensitiveAttributeWarning,
            )
        return codes % self.n_groups


def _in_order(column: pd.Series) -> Array:
    return pd.factorize(column, sort=True)[0]


def default_group_estimator(X: Table, rows: Array, n_groups: int) -> Estimator:
    if n_groups > _MAX_BOOSTED_GROUPS or sparse.issparse(X):
        return default_forest(
            X, max_samples=min(1.0, _MAX_TREE_ROWS / len(rows)), **_FOREST
        )
    return default_booster(X, rows, **_BOOSTER)


def fit_pooled_group_models(
    estimator: Estimator, data: TrainingData, truth: Array, n_classes: int, rows: Array
) -> list[ScoreModel]:
    """Like `fit_group_models`, with one model that has the label as a last column.

    That learns more from few rows, but only the default is known to take the column.
    """
    if not np.ptp(data.y[rows]) or sparse.issparse(data.X):
        return fit_group_models(estimator, data, truth, n_classes, rows)
    (steps, model), own = unwrap(clone(estimator)), data.take(rows)
    features = own.X
    for step in steps:
        features = step.fit_transform(features)
    model.fit(with_label(features, truth[rows]), own.y, sample_weight=own.sample_weight)
    labelled = (function_step(with_label, label=k) for k in range(n_classes))
    classes = np.arange(data.y.max() + 1)
    return [
        ScoreModel(make_pipeline(*steps, step, model), classes) for step in labelled
    ]


def with_label(X: Table, label: Any) -> Array:
    return np.column_stack([as_array(X), np.broadcast_to(label, X.shape[0])])


def fit_group_models(
    estimator: Estimator, data: TrainingData, truth: Array, n_classes: int, rows: Array
) -> list[ScoreModel]:
    """Return, for each label, a model of the group among the `rows` with that label.

    The `y` of `data` holds the groups, and `truth` the labels.
    """
    models, groups, sample_weight = [], data.y, data.sample_weight
    for label in range(n_classes):
        own = rows[truth[rows] == label]
        if sample_weight is not None:
            own = own[sample_weight[own] > 0]
        own = own if len(own) else rows
        learner = estimator if np.ptp(groups[own]) else DummyClassifier()
        fitted = fit_clone(learner, data, own)
        models.append(ScoreModel(fitted, np.arange(groups.max() + 1)))
    return models
