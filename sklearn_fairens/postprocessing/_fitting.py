"""Fit the models behind a rule, and score rows that they have not seen."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._members import TrainingData, default_booster, is_frozen, seeded_clone
from .._selection import CrossFitting, RowPlan
from .._sensitive import Attribute, Attributes, blinded, missing_rows, take_rows
from .._utils import Array, Estimator, Table, draw_seed, representative_rows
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
from ._scores import ScoreModel, stand_ins
from ._search import Membership

# Past these, the model of the groups is too slow, or its output takes over 1.6 GB.
_MAX_ESTIMATED_GROUPS = 400
_MAX_PROBABILITIES = 200_000_000
# By how much, as a share, the squared error may be lower on a model's training rows
# than on others. The error rate then reads too low by about a sixth of this.
_MAX_OPTIMISM = 0.025
# Models with so few distinct scores, such as shallow trees, have other ones in each
# fold. Those say so little about their mean that more optimism is the lesser fault.
_FEW_SCORES, _MAX_OPTIMISM_OF_FEW = 16, 0.1
# Each row is compared with itself, so this many show an optimism of that size.
_COMPARED_ROWS = 5000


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

    def unseen(self) -> tuple[Array, Membership]:
        """Return the rows set aside, or else the check rows, with their scores."""
        if self.aside is not None:
            return self.aside_rows, self.aside
        first = len(self.folds.rows) - len(self.folds.check)
        return self.folds.check, self.selection.subset(slice(first, None))

    def resolver(self) -> Attributes:
        """Return the attributes, as a criterion looks them up."""
        by_name = {attribute.name: attribute for attribute in self.attributes}
        return Attributes.already_read(by_name, self.compared, len(self.truth))


@dataclass(frozen=True)
class ModelFitting:
    """The arguments of one `fit` of the `decider`. Without labels, `truth` is all 0.

    With `keeps_folds`, there are folds and check rows even where the rule needs none.
    Unless it `may_certify`, no rows are set aside, whatever the decider's `confidence`.
    """

    decider: Estimator
    data: TrainingData
    attributes: Attributes
    use: AttributeUse
    truth: Array
    labelled: bool
    rng: np.random.RandomState
    keeps_folds: bool = False
    may_certify: bool = True

    @property
    def classes(self) -> Array:
        return self.decider.classes_

    def run(self) -> tuple[JointModel, ScoredRows]:
        """Fit what is not frozen on each fold, and score the rows."""
        X, use, truth = self.data.X, self.use, self.truth
        known = KnownGroups.of(X, use.known)
        estimated = estimated_groups(use.estimated, len(truth))
        _check_size(int(estimated.max()) + 1, len(self.classes), len(truth))
        plan, folds = self._plan_rows(estimates_groups=bool(estimated.any()))

        scores = self._score_models(folds, plan.fit)
        groups = []
        if estimated.any():
            groups = self._group_models(folds, plan.fit, estimated)
        weights = self.data.sample_weight
        own_scores = is_frozen(self.decider.estimator) or _barely_overfit(
            scores, folds, X, truth, weights
        )
        if own_scores and not (groups or self.keeps_folds):
            folds = CrossFitting.unsplit(np.unique(folds.rows))
        model, selection = self._cross_predict(
            JointModel(scores, groups, known), folds, own_scores
        )
        aside = model.predict(take_rows(X, plan.certify)) if len(plan.certify) else None
        return model, ScoredRows(
            truth=truth,
            sample_weight=weights,
            attributes=use.named,
            compared=self.attributes.names,
            hidden=[attribute.name for attribute in use.hidden],
            estimated=estimated,
            folds=folds,
            selection=selection,
            aside_rows=plan.certify,
            aside=aside,
            seed=draw_seed(self.rng),
            own_scores=own_scores,
            labelled=self.labelled,
        )

    @cached_property
    def _with_classes(self) -> TrainingData:
        """The data, with the labels spelt as in `classes`."""
        return replace(self.data, y=self.classes[self.truth])

    def _plan_rows(self, estimates_groups: bool) -> tuple[RowPlan, CrossFitting]:
        decider, plan = self.decider, RowPlan.of(self._with_classes, self.attributes)
        if decider.confidence is not None and self.may_certify:
            plan = plan.set_aside(decider.certification_fraction, self.rng)
        if is_frozen(decider.estimator) and not (estimates_groups or self.keeps_folds):
            return plan, CrossFitting.unsplit(plan.choose)
        return plan, plan.cross_fit(decider.cv, self.truth, self.rng)

    def _blind(self, estimator: Estimator) -> Estimator:
        estimator, hidden = seeded_clone(estimator, self.rng), self.use.hidden
        return blinded(estimator, self.data.X, hidden) if hidden else estimator

    def _score_models(self, folds: CrossFitting, rows: Array) -> list[ScoreModel]:
        X, estimator, data = self.data.X, self.decider.estimator, self._with_classes
        if is_frozen(estimator):
            values = stand_ins(X, self.use.hidden, data.sample_weight)
            scores = [ScoreModel(estimator, self.classes, values)]
        else:
            if estimator is None:
                estimator, data = default_booster(X, rows), data.for_default_estimator()
            fitted = folds.fit(self._blind(estimator), data, self.decider.n_jobs)
            scores = [ScoreModel(estimator, self.classes) for estimator in fitted]
        scores[0].check_columns(X, self.truth)
        unit = scores[0].unit_on(X, self.labelled)
        scores = [replace(model, unit=unit) for model in scores]
        if not self.labelled and not scores[0].has_probabilities:
            raise ValueError(
                "With y=None the loss is estimated from the model's probabilities, but "
                "its scores are not probabilities. Pass y, or a model with "
                "predict_proba, or a FrozenScore whose values are probabilities from 0 "
                "to 1."
            )
        return scores

    def _group_models(
        self, folds: CrossFitting, rows: Array, groups: Array
    ) -> list[list[ScoreModel]]:
        estimator, fit = self.decider.group_estimator, fit_group_models
        data = TrainingData(self.data.X, groups, self.data.sample_weight)
        if estimator is None:
            data, fit = data.for_default_estimator(), fit_pooled_group_models
            estimator = default_group_estimator(self.data.X, rows, groups.max() + 1)
        trains = [train for train, _ in folds.splits]
        if (missing := missing_rows(self.use.estimated)) is not None:
            trains = [t if missing[t].all() else t[~missing[t]] for t in trains]
        estimator, n_classes = self._blind(estimator), len(self.classes)
        return Parallel(self.decider.n_jobs)(
            delayed(fit)(estimator, data, self.truth, n_classes, t) for t in trains
        )

    def _cross_predict(
        self, model: JointModel, folds: CrossFitting, own_scores: bool
    ) -> tuple[JointModel, Membership]:
        """Score the folds' rows, and calibrate the model on those out of fold."""
        X = self.data.X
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
            tested, weights = folds.rows[: folds.n_tested], self.data.sample_weight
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


def _check_size(n_groups: int, n_classes: int, n_rows: int) -> None:
    if (
        n_groups > _MAX_ESTIMATED_GROUPS
        or n_groups * n_classes * n_rows > _MAX_PROBABILITIES
    ):
        raise ValueError(
            f"Estimating {n_groups} groups and {n_classes} classes for {n_rows} rows "
            "is too much. To decide without reading the attribute, fit estimates a "
            "probability for every row, group and class. It can do so for at most "
            f"{_MAX_ESTIMATED_GROUPS} groups, and {_MAX_PROBABILITIES:,} probabilities "
            "in all. Merge groups, fit on fewer rows, or use FairDecisionClassifier "
            "with use_attribute=True."
        )


def _barely_overfit(
    scores: list[ScoreModel],
    folds: CrossFitting,
    X: Table,
    truth: Array,
    sample_weight: Array | None,
) -> bool:
    """Tell whether the folds' models fit their own rows hardly better than others.

    Their mean can then be measured on their training rows.
    """
    if not scores[0].has_probabilities:
        return False
    rows = np.unique(folds.rows[: folds.n_tested])
    rows = rows[representative_rows(_COMPARED_ROWS, truth[rows])]
    seen = np.array([np.isin(rows, train) for train, _ in folds.splits])
    # Each row is compared with itself, so it must be new to some and not to others.
    compared = seen.any(axis=0) & ~seen.all(axis=0)
    weights = compared * (1 if sample_weight is None else sample_weight[rows])
    if not weights.any():
        return False
    given = np.array([model.probabilities(take_rows(X, rows)) for model in scores])
    errors = ((given - np.eye(given.shape[-1])[truth[rows]]) ** 2).sum(axis=-1)
    on_own, on_others = (
        weights @ ((errors * kind).sum(axis=0) / np.maximum(kind.sum(axis=0), 1))
        for kind in (seen, ~seen)
    )
    is_coarse = len(np.unique(given[0, :, -1])) <= _FEW_SCORES
    allowed = _MAX_OPTIMISM_OF_FEW if is_coarse else _MAX_OPTIMISM
    return bool(on_others - on_own <= allowed * on_others)
