"""Fit any classifier that takes weights to probabilities, and read its decisions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._members import TrainingData, encode, fit_clone, with_plain_labels
from .._selection import has_few_parameters
from .._sensitive import as_table, get_column, is_text, take_rows, with_floats
from .._utils import Array, Estimator, Table, evenly_spaced

# The least target, so that the student knows even a class that nobody is to get.
_LEAST_TARGET = 1e-6

# Rows that speak for a rarer class weigh more, until it has about this share. From a
# rare start, a booster's first steps overshoot, and with soft targets it then diverges.
_LEAST_SHARE = 0.15


class StudentOutput(NamedTuple):
    """A student's class positions and, for two classes, what a cut-off would read.

    The `scores` speak for the positive class, which it gives above `own_cut_off` if
    it `cuts_its_scores`.
    """

    decisions: Array
    scores: Array | None = None
    own_cut_off: float | None = None
    cuts_its_scores: bool = True


def has_scores(model: Estimator) -> bool:
    return hasattr(model, "predict_proba") or hasattr(model, "decision_function")


def output_of(
    model: Estimator, X: Table, classes: Array, positive: int
) -> StudentOutput:
    """Return a fitted model's output, with the scores that a wrapper would read."""
    decisions = encode(np.ravel(model.predict(X)), classes)
    if len(classes) > 2 or not has_scores(model):
        return StudentOutput(decisions)
    if hasattr(model, "predict_proba"):
        scores, own = np.asarray(model.predict_proba(X))[:, positive], 0.5
    else:
        scores, own = np.ravel(model.decision_function(X)) * (2 * positive - 1), 0.0
    # The wrapper compares in double precision too.
    scores = scores.astype(np.float64)
    # An SVC's probabilities, say, do not quite give its decisions.
    differ = ((scores > own) != (decisions == positive)) & ~np.isclose(scores, own)
    return StudentOutput(decisions, scores, own, cuts_its_scores=not differ.any())


@dataclass(frozen=True)
class StudentFitting:
    """A student whose `transformers` are fitted once, and its `learner` many times.

    They have turned the rows to learn from into `train`, and those to be judged on into
    `judged`. `name` is the learner's step, or None if the student is not a pipeline.
    """

    transformers: list[tuple[str | None, Estimator]]
    name: str | None
    learner: Estimator
    train: TrainingData
    judged: Table
    classes: Array

    @classmethod
    def of(
        cls, student: Estimator, train: TrainingData, judged: Table, classes: Array
    ) -> "StudentFitting":
        """Fit the transformers on rows labelled with the teacher's decisions.

        The learner gets each row under every label. A transformer sees no weights, so
        one that reads labels would learn nothing from those rows.
        """
        *transformers, (name, learner) = _flat_steps(student)
        X = train.X
        if transformers:
            before = Pipeline(transformers)
            X = as_table(before.fit_transform(X, train.y))
            transformers, judged = before.steps, before.transform(judged)
        if isinstance(learner, HistGradientBoostingClassifier):
            X = _coarsened(X, learner.max_bins)
        # The scale of the weights is ours, so it must not act on a learner's penalties.
        train = TrainingData(X, train.y, train.sample_weight).for_default_estimator()
        return cls(transformers, name, learner, train, judged, classes)

    def fit(self, targets: Array, negligible: float) -> Estimator:
        """Fit the learner on each row under each class, with the target as weight.

        A row is left out of a class if its target is under `negligible` times the mean.
        """
        targets, weights = np.maximum(targets, _LEAST_TARGET), self.train.sample_weight
        weights = np.ones(len(targets)) if weights is None else weights
        means = np.average(targets, axis=0, weights=weights)
        kept = (targets >= negligible * means) & (weights > 0)[:, None]
        rows, labels = np.nonzero(kept)
        # Both of a row's copies weigh more, so the probability to learn stays the same.
        emphasis = targets @ np.maximum(1, _LEAST_SHARE / means)
        weights = weights * emphasis / np.average(emphasis, weights=weights)
        repeated = TrainingData(take_rows(self.train.X, rows), self.classes[labels])
        weights = targets[rows, labels] * weights[rows]
        return with_plain_labels(fit_clone(self.learner, repeated, costs=weights))

    def may_memorise(self, learner: Estimator) -> bool:
        """Tell whether its training rows may flatter a fitted learner."""
        parts = (
            Pipeline(self.transformers).get_params().values()
            if self.transformers
            else ()
        )
        # A target encoder, say, holds what the learner's own size does not show.
        reads_labels = any(
            isinstance(part, BaseEstimator) and get_tags(part).target_tags.required
            for part in parts
        )
        # A tree picks its splits from many, so even a shallow one is flattered.
        is_small = hasattr(learner, "coef_") and has_few_parameters(
            learner, len(self.train.y)
        )
        return reads_labels or not is_small

    def whole(self, learner: Estimator) -> Estimator:
        """Return a fitted learner behind the transformers, to take the user's rows."""
        if self.name is None:
            return learner
        return Pipeline([*self.transformers, (self.name, learner)])


def _coarsened(X: Table, n_values: int) -> Table:
    """Round each numeric column to the nearest of at most so many of its own values.

    Histogram gradient boosting would bin it much the same, but with weights that takes
    longer than all its trees. It still reads the columns unrounded afterwards.
    """
    columns = {}
    for position in range(0 if sparse.issparse(X) else X.shape[1]):
        if is_text(column := get_column(X, position)):
            continue
        values = pd.Series(column).to_numpy(np.float64, na_value=np.nan)
        finite = np.sort(values[np.isfinite(values)])
        if np.isnan(values).all():
            # With no other value to tell it from, the booster can't take NaN.
            columns[position] = np.zeros(len(values))
        elif np.count_nonzero(np.diff(finite)) >= n_values:
            kept = np.unique(evenly_spaced(finite, n_values))
            nearest = kept[(kept[:-1] / 2 + kept[1:] / 2).searchsorted(values)]
            columns[position] = np.where(np.isnan(values), np.nan, nearest)
    return with_floats(X, columns) if columns else X


def _flat_steps(student: Estimator) -> list[tuple[str | None, Estimator]]:
    """Return the steps, with those of a pipeline that is the last step in its place."""
    if not isinstance(student, Pipeline):
        return [(None, student)]
    *steps, (outer, last) = student.steps
    inner = _flat_steps(last)
    return steps + [(outer if n is None else f"{outer}_{n}", s) for n, s in inner]
