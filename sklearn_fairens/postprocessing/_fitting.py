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
from .._selection._groups import RowGroups
from .._selection._problem import SelectionProblem
from .._selection._splits import CrossFitting
from .._selection._splitters import hold_out
from .._sensitive import (
    Attribute,
    Attributes,
    attributes_in,
    blinded,
    column_names,
    take_rows,
)
from .._utils._sklearn import InvalidParameterError
from .._utils._typing import Array, Estimator, Table
from ._groups import (
    KnownGroups,
    default_group_estimator,
    estimated_groups,
    fit_group_models,
    fit_pooled_group_models,
)
from ._model import JointModel, Membership
from ._scores import Calibration, ScoreModel, stand_ins

# Up to this many groups, all attributes are estimated, so that any can be limited
# later.
_FEW_GROUPS = 16
_MAX_ESTIMATED_GROUPS = 400
_MAX_PROBABILITIES = 200_000_000


@dataclass(frozen=True)
class Roles:
    """What the rule does with each attribute, and with each column of strata.

    `hidden` ones are in X, but never read. `known` ones are read from X. `estimated`
    ones are inferred from the other columns.
    """

    hidden: list[Attribute]
    known: list[Attribute]
    estimated: list[Attribute]
    # All that a limit may name.
    named: list[Attribute]

    @classmethod
    def of(cls, problem: SelectionProblem, use_attribute: bool) -> "Roles":
        attributes, X = problem.attributes, problem.attributes.X
        criteria = [objective.criterion for objective in problem.goal.objectives]
        given = [*dict.fromkeys(n for c in criteria for n in getattr(c, "_given", ()))]
        in_X = {a.name: a for a in attributes.in_X}
        # A column of X that is also given apart must not slip past the blinding.
        for name in set(attributes.features) & set(column_names(X) or []) - set(in_X):
            if isinstance(name, str) and name not in given:
                in_X[name] = attributes_in(X, name)[0]
        in_X = dict(sorted(in_X.items(), key=lambda entry: entry[1].positions))
        if use_attribute and not in_X:
            raise InvalidParameterError(
                "use_attribute=True reads the attribute from X at predict, and "
                "sensitive_features is for fit alone. Put it in X and set "
                "sensitive_columns."
            )
        changed = {
            a.name for o in problem.goal.objectives for a in problem.risk_attributes(o)
        }
        hidden = [a for a in in_X.values() if a.name in changed or not use_attribute]
        used = {
            a.name: a for a in in_X.values() if use_attribute and a.name not in changed
        }
        groups = attributes.compared(given=given) if in_X or attributes.features else []
        named = (
            in_X
            | {a.name: a for a in groups}
            | {n: attributes.strata([n]) for n in given}
        )
        # Given apart or as strata, a column is still in X.
        for name, attribute in in_X.items():
            named[name] = replace(named[name], positions=attribute.positions)
        columns = column_names(X) or list(range(X.shape[1]))
        for name in given:
            if name in columns and name not in in_X:
                used[name] = replace(named[name], positions=(columns.index(name),))

        limited = {
            a.name
            for c in criteria
            if hasattr(c, "_given")
            for a in attributes.compared(c._by, c._given)
        }
        estimated = [
            a
            for a in named.values()
            if a.name not in used
            and a.name in {*limited, *given, *(g.name for g in groups)}
        ]
        if estimated_groups(estimated, X.shape[0]).max() >= _FEW_GROUPS:
            estimated = [a for a in estimated if a.name in {*limited, *given}]
        return cls(hidden, list(used.values()), estimated, list(named.values()))


@dataclass(frozen=True)
class ScoredRows:
    """All that finding a rule needs of the data, so that X itself is not kept.

    `selection` scores the rows of `folds`, and `aside` those set aside to certify.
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

    def resolver(self) -> Attributes:
        """Return the attributes, as a criterion looks them up."""
        by_name = {attribute.name: attribute for attribute in self.attributes}
        return Attributes.already_read(by_name, self.compared, len(self.truth))


def fit_joint_model(
    decider: Estimator,
    problem: SelectionProblem,
    classes: Array,
    truth: Array,
    sample_weight: Array | None,
    metadata: Metadata,
    rng: np.random.RandomState,
) -> tuple[JointModel, ScoredRows]:
    """Fit what is not frozen on each fold, with the parameters of the `decider`."""
    X, roles = problem.attributes.X, Roles.of(problem, decider.use_attribute)
    known = KnownGroups.of(X, roles.known)
    estimated = estimated_groups(roles.estimated, len(truth))
    _check_size(int(estimated.max()) + 1, len(classes), len(truth))
    together = RowGroups.of(
        metadata.groups, classes[truth], sample_weight, problem.attributes
    )
    rows, aside = np.arange(len(truth)), np.zeros(0, dtype=np.intp)
    if decider.confidence is not None:
        fraction = decider.certification_fraction
        rows, aside = hold_out(rows, fraction, rng, truth, together, stratify=False)
    frozen = is_frozen(decider.estimator)
    folds = CrossFitting([(rows, rows)], rows, rows[:0])
    if estimated.any() or not frozen:
        # A certificate judges the returned model itself.
        cv, checked = decider.cv, not len(aside)
        folds = CrossFitting.of(cv, X, truth, together, rng, rows, checked)

    def blind(estimator: Estimator) -> Estimator:
        estimator = seeded_clone(estimator, rng)
        return blinded(estimator, X, roles.hidden) if roles.hidden else estimator

    if frozen:
        values = stand_ins(X, roles.hidden, sample_weight)
        scores = [ScoreModel(decider.estimator, classes, values)]
    else:
        estimator, weights = decider.estimator, sample_weight
        if estimator is None:
            estimator, weights = default_booster(X, rows), relative_weights(weights)
        fitted = folds.fit(
            blind(estimator), X, classes[truth], weights, metadata, decider.n_jobs
        )
        scores = [ScoreModel(estimator, classes) for estimator in fitted]
    scores[0].check_columns(X, truth)
    groups = []
    if estimated.any():
        estimator = decider.group_estimator
        weights, fit = sample_weight, fit_group_models
        if estimator is None:
            weights, fit = relative_weights(weights), fit_pooled_group_models
            estimator = default_group_estimator(X, rows, estimated.max() + 1)
        arguments = (blind(estimator), X, estimated, truth, len(classes), weights)
        groups = Parallel(decider.n_jobs)(
            delayed(fit)(*arguments, train) for train, _ in folds.splits
        )

    model, selection = _cross_predict(
        JointModel(scores, groups, known), folds, X, truth, sample_weight
    )
    attributes = problem.attributes
    return model, ScoredRows(
        truth,
        sample_weight,
        roles.named,
        list(attributes.features) or [a.name for a in attributes.in_X],
        [attribute.name for attribute in roles.hidden],
        estimated,
        folds,
        selection,
        aside,
        model.predict(take_rows(X, aside)) if len(aside) else None,
        rng.randint(2**31 - 1),
    )


def _cross_predict(
    model: JointModel,
    folds: CrossFitting,
    X: Table,
    truth: Array,
    sample_weight: Array | None,
) -> tuple[JointModel, Membership]:
    """Score the folds' rows, and calibrate the model on those out of fold."""
    if len(model.scores) < len(folds.splits):
        labels = model.scores[0].probabilities(X)[folds.rows]
    else:
        labels = folds.stack(
            lambda i, rows: model.scores[i].probabilities(take_rows(X, rows))
        )
    groups = folds.stack(
        lambda i, rows: model.group_probabilities(i, take_rows(X, rows))
    )
    known, tested = model.known.codes(X)[folds.rows], folds.rows[: folds.n_tested]
    calibration = Calibration.fit(
        labels[: len(tested)],
        known[: len(tested)],
        model.known.n_groups,
        truth[tested],
        None if sample_weight is None else sample_weight[tested],
    )
    model = replace(model, calibration=calibration)
    return model, Membership(known, model.joint(labels, groups, known))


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
