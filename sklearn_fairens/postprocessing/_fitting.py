"""Fit the models behind a rule, and score rows that they have not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._members import (
    Metadata,
    default_booster,
    is_frozen,
    relative_weights,
    seeded_clone,
)
from .._selection import CrossFitting, RowGroups, SelectionProblem, hold_out
from .._sensitive import Attribute, Attributes, blinded, missing_rows, take_rows
from .._utils import Array, Estimator, Table, draw_seed
from ._attribute_use import AttributeUse
from ._calibration import Calibration, labelled_sample, warn_of_reversed_score
from ._groups import (
    KnownGroups,
    default_group_estimator,
    estimated_groups,
    fit_group_models,
    fit_pooled_group_models,
)
from ._model import JointModel
from ._overfitting import barely_overfit
from ._scores import ScoreModel, stand_ins
from ._search import Membership

_MAX_ESTIMATED_GROUPS = 400
_MAX_PROBABILITIES = 200_000_000


@dataclass(frozen=True)
class ScoredRows:
    """All that finding a rule needs of the data, so that X itself is not kept.

    `selection` scores the rows of `folds`, and `aside` those set aside to certify. With
    `own_scores`, the labels' probabilities there are the returned model's own, and not
    its folds'. Unless the rows are `labelled`, `truth` is all 0.
    """

    truth: Array
    sample_weight: Array | None
    attributes: list[Attribute]
    compared: list[Any]
    hidden: list[Any]
    estimated: Array
    folds: CrossFitting
    selection: Membership
    aside_rows: Array
    aside: Membership | None
    seed: int
    own_scores: bool = False
    labelled: bool = True

    def hidden_columns(self) -> list[tuple[Any, tuple[int, ...], bool]]:
        """Return each hidden attribute's name and columns, and if any was missing."""
        hidden = (a for a in self.attributes if a.name in self.hidden)
        return [(a.name, a.positions, a.missing is not None) for a in hidden]

    def resolver(self) -> Attributes:
        """Return the attributes, as a criterion looks them up."""
        by_name = {attribute.name: attribute for attribute in self.attributes}
        return Attributes.already_read(by_name, self.compared, len(self.truth))


@dataclass(frozen=True)
class Fitting:
    """The arguments of one `fit` of the `decider`. Without labels, `truth` is all 0."""

    decider: Estimator
    problem: SelectionProblem
    use: AttributeUse
    classes: Array
    truth: Array
    labelled: bool
    sample_weight: Array | None
    metadata: Metadata
    rng: np.random.RandomState

    @property
    def X(self) -> Table:
        return self.problem.attributes.X

    def run(self) -> tuple[JointModel, ScoredRows]:
        """Fit what is not frozen on each fold, and score the rows."""
        X, use, attributes = self.X, self.use, self.problem.attributes
        known = KnownGroups.of(X, use.known)
        estimated = estimated_groups(use.estimated, len(self.truth))
        _check_size(int(estimated.max()) + 1, len(self.classes), len(self.truth))
        folds, aside = self._split(estimates_groups=bool(estimated.any()))
        rows = np.delete(np.arange(len(self.truth)), aside)
        scores = self._score_models(folds, rows)
        groups = self._group_models(folds, rows, estimated) if estimated.any() else []

        own_scores = is_frozen(self.decider.estimator) or barely_overfit(
            scores, folds, X, self.truth, self.sample_weight
        )
        if own_scores and not groups:
            folds = _unsplit(np.unique(folds.rows))
        model = JointModel(scores, groups, known)
        model, selection = self._cross_predict(model, folds, own_scores)
        return model, ScoredRows(
            self.truth,
            self.sample_weight,
            use.named,
            list(attributes.features) or [a.name for a in attributes.in_X],
            [attribute.name for attribute in use.hidden],
            estimated,
            folds,
            selection,
            aside,
            model.predict(take_rows(X, aside)) if len(aside) else None,
            draw_seed(self.rng),
            own_scores,
            self.labelled,
        )

    def _split(self, estimates_groups: bool) -> tuple[CrossFitting, Array]:
        """Return the folds, and the rows that are set aside to certify."""
        decider, truth, rng = self.decider, self.truth, self.rng
        together = RowGroups.of(
            self.metadata.groups,
            self.classes[truth],
            self.sample_weight,
            self.problem.attributes,
        )
        rows, aside = np.arange(len(truth)), np.zeros(0, dtype=np.intp)
        if decider.confidence is not None:
            fraction = decider.certification_fraction
            rows, aside = hold_out(rows, fraction, rng, truth, together, stratify=False)
        if is_frozen(decider.estimator) and not estimates_groups:
            return _unsplit(rows), aside
        # A certificate judges the returned model itself, so it needs no check rows.
        cv, checked = decider.cv, not len(aside)
        return CrossFitting.of(cv, self.X, truth, together, rng, rows, checked), aside

    def _blind(self, estimator: Estimator) -> Estimator:
        estimator, hidden = seeded_clone(estimator, self.rng), self.use.hidden
        return blinded(estimator, self.X, hidden) if hidden else estimator

    def _score_models(self, folds: CrossFitting, rows: Array) -> list[ScoreModel]:
        X, estimator, weights = self.X, self.decider.estimator, self.sample_weight
        if is_frozen(estimator):
            values = stand_ins(X, self.use.hidden, weights)
            scores = [ScoreModel(estimator, self.classes, values)]
        else:
            if estimator is None:
                estimator, weights = default_booster(X, rows), relative_weights(weights)
            y, n_jobs = self.classes[self.truth], self.decider.n_jobs
            estimator = self._blind(estimator)
            fitted = folds.fit(estimator, X, y, weights, self.metadata, n_jobs)
            scores = [ScoreModel(estimator, self.classes) for estimator in fitted]
        scores[0].check_columns(X, self.truth)
        unit = scores[0].unit_on(X, self.labelled)
        scores = [replace(model, unit=unit) for model in scores]
        if not self.labelled and not scores[0].has_probabilities:
            raise ValueError(
                "With y=None the loss is read from the model's probabilities, and its "
                "scores are not probabilities. Pass y, or a model with predict_proba, "
                "or a FrozenScore whose values are chances from 0 to 1."
            )
        return scores

    def _group_models(
        self, folds: CrossFitting, rows: Array, groups: Array
    ) -> list[list[ScoreModel]]:
        estimator, weights = self.decider.group_estimator, self.sample_weight
        fit = fit_group_models
        if estimator is None:
            weights, fit = relative_weights(weights), fit_pooled_group_models
            estimator = default_group_estimator(self.X, rows, groups.max() + 1)
        trains = [train for train, _ in folds.splits]
        if (missing := missing_rows(self.use.estimated)) is not None:
            trains = [t if missing[t].all() else t[~missing[t]] for t in trains]
        estimator, n_classes = self._blind(estimator), len(self.classes)
        return Parallel(self.decider.n_jobs)(
            delayed(fit)(estimator, self.X, groups, self.truth, n_classes, weights, t)
            for t in trains
        )

    def _cross_predict(
        self, model: JointModel, folds: CrossFitting, own_scores: bool
    ) -> tuple[JointModel, Membership]:
        """Score the folds' rows, and calibrate the model on those out of fold."""
        X = self.X
        if own_scores:
            labels = model.label_probabilities(X)[folds.rows]
        else:
            labels = folds.stack(
                lambda i, rows: model.scores[i].probabilities(take_rows(X, rows))
            )
        groups = folds.stack(
            lambda i, rows: model.group_probabilities(i, take_rows(X, rows))
        )
        if self.labelled:
            tested, weights = folds.rows[: folds.n_tested], self.sample_weight
            sample = labelled_sample(
                labels[: len(tested)],
                self.truth[tested],
                None if weights is None else weights[tested],
            )
            if is_frozen(self.decider.estimator):
                warn_of_reversed_score(*sample, self.classes.tolist())
            model = replace(model, calibration=Calibration.fit(*sample))
        known = model.known.codes(X)[folds.rows]
        return model, Membership(known, model.joint(labels, groups, known))


def _unsplit(rows: Array) -> CrossFitting:
    return CrossFitting([(rows, rows)], rows, rows[:0])


def _check_size(n_groups: int, n_classes: int, n_rows: int) -> None:
    if (
        n_groups > _MAX_ESTIMATED_GROUPS
        or n_groups * n_classes * n_rows > _MAX_PROBABILITIES
    ):
        raise ValueError(
            f"Estimating {n_groups} groups and {n_classes} classes for {n_rows} rows "
            f"is too much: the most is {_MAX_ESTIMATED_GROUPS} groups, and "
            f"{_MAX_PROBABILITIES:,} probabilities in all. Merge groups, fit on fewer "
            "rows, or set use_attribute=True."
        )
