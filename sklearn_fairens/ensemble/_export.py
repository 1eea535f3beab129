"""Express a fitted vote in scikit-learn's own classes."""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    StackingClassifier,
)
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Bunch, _safe_indexing

from .._members import (
    DISTIL_IT,
    ColumnInUseError,
    Committee,
    Dropped,
    EnsembleInput,
    Member,
    function_step,
    named_members,
    node_values,
    plain_copy,
    plain_pipeline,
    plain_vote,
    rebuilt,
    steps_of,
    tree_of,
    without_columns,
)
from .._sensitive import HideColumns
from .._utils import TOLERANCE, Array, Estimator, copy_expected_columns, in_words

# Each later class loses this much: just above rounding, which would else settle ties.
_HANDICAP = TOLERANCE / 10
# Weights count as whole numbers if a multiple up to this makes them so, nearly.
_MAX_MULTIPLE, _NEARLY_WHOLE = 1000, 1e-9


def export(committee: Committee, columns: Array | None) -> Estimator:
    """Return a scikit-learn model that predicts what the committee does.

    `columns` are the names of X's columns, if it has any.
    """
    committee = _without_needless_hiding(
        committee.subset(np.flatnonzero(committee.weights)), columns
    )
    steps = [step for step in committee.steps if not isinstance(step, EnsembleInput)]
    # What the ensemble expected of X before it handed its members an array.
    expected: Any = next(
        (s for s in committee.steps if "dtype" in getattr(s, "conversion", ())), None
    )
    equal = (committee.weights == committee.weights[0]).all()
    if all(tree_of(m) and not steps_of(m)[0] for m in committee.members):
        trees = [_tree(member, committee, expected) for member in committee.members]
        model = (
            _forest(trees, committee) if equal else _voting(trees, committee, "soft")
        )
    elif committee.soft and equal and committee.members[0].features is not None:
        model = _bagging(committee, expected)
    else:
        model = _vote_of_any_members(committee)
        if hasattr(expected, "feature_names_in_"):
            steps.append(_as_array(expected.feature_names_in_))
    return plain_copy(plain_pipeline(steps, model))


def without_attributes(
    committee: Committee, names: dict[int, Any], columns: Array | None
) -> Committee:
    """Return the vote for an X without the attributes; `names` are by position."""
    if not names:
        raise ValueError(
            "No column of X was named as sensitive in fit, so there is none to drop. "
            "Set sensitive_columns, or leave drop_sensitive out."
        )
    for name in dict.fromkeys(names.values()):
        try:
            without_columns(
                committee, Dropped.of((p for p in names if names[p] == name), columns)
            )
        except ColumnInUseError as reason:
            raise ValueError(
                f"The model can't do without {in_words(name)}, as {reason}. Or use "
                "FairDistillationClassifier, which trains a model that never sees the "
                "attribute."
            ) from None
    return without_columns(committee, Dropped.of(names, columns))


def _without_needless_hiding(committee: Committee, columns: Array | None) -> Committee:
    """Leave out a first step that hides columns which nothing reads anyway."""
    if not committee.steps or not isinstance(committee.steps[0], HideColumns):
        return committee
    try:
        without_columns(committee, Dropped.of(committee.steps[0].values, columns))
    except ColumnInUseError:
        return committee
    return replace(committee, steps=committee.steps[1:])


def _as_array(names: Array) -> ColumnTransformer:
    """Return a step that turns a data frame's columns into an array, by name."""
    step = ColumnTransformer([("columns", "passthrough", list(names))])
    return step.set_output(transform="default").fit(pd.DataFrame(0, [0], names))


def _tree(member: Member, committee: Committee, expected: Estimator) -> Estimator:
    """Return a tree on all columns whose probabilities are the member's ballot."""
    n_classes = len(committee.classes)
    values = node_values(member, n_classes)
    if not committee.soft:
        values = np.eye(n_classes)[values.argmax(axis=1)]
    if committee.soft or (committee.weights != committee.weights[0]).any():
        values = values * (1 - _HANDICAP * np.arange(n_classes))
    if expected is None:
        return rebuilt(tree_of(member), values)
    tree = rebuilt(tree_of(member), values, member.features, expected.n_features_in_)
    copy_expected_columns(expected, tree)
    return tree


def _forest(trees: list[Estimator], committee: Committee) -> Estimator:
    forest = RandomForestClassifier(len(trees))
    copy_expected_columns(trees[0], forest)
    for tree in trees:
        if hasattr(tree, "feature_names_in_"):
            del tree.feature_names_in_
    forest.estimator_ = forest.estimator
    forest.estimators_ = trees
    forest.n_outputs_ = 1
    forest.classes_, forest.n_classes_ = committee.classes, len(committee.classes)
    return forest


def _bagging(committee: Committee, expected: Estimator) -> Estimator:
    bagging = BaggingClassifier(n_estimators=len(committee.members))
    copy_expected_columns(expected, bagging)
    bagging.estimators_ = [
        plain_pipeline(*steps_of(member)) for member in committee.members
    ]
    bagging.estimator_ = bagging.estimators_[0]
    bagging.estimators_features_ = [member.features for member in committee.members]
    bagging.classes_, bagging.n_classes_ = committee.classes, len(committee.classes)
    return bagging


def _vote_of_any_members(committee: Committee) -> Estimator:
    members, estimators = committee.members, []
    for member in members:
        steps, final = steps_of(member)
        if member.features is not None:
            steps = [
                function_step(_safe_indexing, indices=member.features, axis=1),
                *steps,
            ]
        final = _settling_ties(final) if committee.soft else final
        estimators.append(plain_pipeline(steps, final))
    if committee.soft:
        every_class = list(range(len(committee.classes)))
        if any(member.positions.tolist() != every_class for member in members):
            raise ValueError(
                "No scikit-learn class can express this ensemble, because one of the "
                "models whose probabilities it averages lacks a class, as when its "
                "training rows had none of that class. Fit all the models on all "
                "classes, or use voting='hard'. " + DISTIL_IT
            )
        return _voting(estimators, committee, "soft")
    own = [np.asarray(estimator.classes_) for estimator in estimators]
    if all(
        labels.dtype.kind == "i" and np.array_equal(labels, member.positions)
        for labels, member in zip(own, members, strict=True)
    ):
        return _voting(estimators, committee, "hard")
    return _stacking(estimators, own, committee)


def _settling_ties(model: Estimator) -> Estimator:
    """Handicap the later classes in a tree or a forest, whose shares often tie."""
    if isinstance(model, RandomForestClassifier | ExtraTreesClassifier):
        model = copy(model)
        model.estimators_ = [_settling_ties(tree) for tree in model.estimators_]
    elif isinstance(model, DecisionTreeClassifier):
        model = deepcopy(model)
        model.tree_.value[:] *= 1 - _HANDICAP * np.arange(model.n_classes_)
    return model


def _voting(estimators: list[Estimator], committee: Committee, rule: str) -> Estimator:
    # ONNX's converter takes a soft vote's weights as they are.
    weights = committee.weights / committee.weights.sum()
    if rule == "hard":
        weights = _whole_numbers(committee.weights)
    return plain_vote(estimators, committee.classes, rule, weights)


def _whole_numbers(weights: Array) -> Array:
    """Scale weights to whole numbers where possible, so that ties are exact."""
    multiples = np.outer(np.arange(1, _MAX_MULTIPLE + 1), weights / weights.min())
    whole = (abs(multiples - multiples.round()) < _NEARLY_WHOLE).all(axis=1)
    return multiples[whole.argmax()].round() if whole.any() else weights


def _stacking(
    estimators: list[Estimator], labels: list[Array], committee: Committee
) -> Estimator:
    """Count the ballots in a linear model: `VotingClassifier` reads only 0, 1, ..."""
    n_classes, members = len(committee.classes), committee.members
    # As the stack will join the members' predictions.
    examples = np.hstack([np.resize(own, (n_classes, 1)) for own in labels])
    encoder = OneHotEncoder(sparse_output=False).set_output(transform="default")
    count = make_pipeline(encoder, RidgeClassifier())
    count.fit(np.tile(examples, (2, 1)), np.tile(np.arange(n_classes), 2))
    shares, ballots = committee.weights / committee.weights.sum(), []
    for member, share, own, levels in zip(
        members, shares, examples.T, encoder.categories_, strict=True
    ):
        position = dict(zip(own, member.positions, strict=False))
        ballots += [share * np.eye(n_classes)[position[level]] for level in levels]
    scores = np.transpose(ballots)
    handicaps = -_HANDICAP * np.arange(n_classes)
    if n_classes == 2:
        scores, handicaps = np.diff(scores, axis=0), np.diff(handicaps)
    count[-1].coef_, count[-1].intercept_ = scores, handicaps

    stack = StackingClassifier(
        named_members(estimators), count, cv="prefit", stack_method="predict"
    )
    stack.estimators_, stack.final_estimator_ = estimators, count
    stack.named_estimators_ = Bunch(**dict(stack.estimators))
    stack.stack_method_ = ["predict"] * len(estimators)
    stack.classes_ = committee.classes
    stack._label_encoder = LabelEncoder().fit(committee.classes)
    return stack
