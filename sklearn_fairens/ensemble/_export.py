"""Express a fitted vote in scikit-learn's own classes."""

import inspect
import io
import pickle
from copy import deepcopy
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import (
    BaggingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder
from sklearn.utils import Bunch, _safe_indexing

from .._members import (
    Committee,
    EnsembleInput,
    Member,
    function_step,
    missing_as_nan,
    node_values,
    read_text,
    rebuilt,
    steps_of,
    tree_of,
)
from .._utils import TOLERANCE, Array, Estimator, copy_expected_columns

_PACKAGE = __name__.partition(".")[0]

# Each later class loses this much: just above rounding, which would else settle ties.
_HANDICAP = TOLERANCE / 10
# Weights count as whole numbers if a multiple up to this makes them so, nearly.
_MAX_MULTIPLE, _NEARLY_WHOLE = 1000, 1e-9


def export(committee: Committee) -> Estimator:
    """Return a scikit-learn model that predicts what the committee does."""
    committee = committee.subset(np.flatnonzero(committee.weights))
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
    model = _chain(steps, model)
    _refuse_our_classes(model)
    return deepcopy(model)


def _chain(steps: list[Estimator], final: Estimator) -> Estimator:
    """Return a pipeline, with pandas' methods in place of the default forest's."""
    plain: list[Estimator] = []
    for step, following in zip(steps, [*steps[1:], final], strict=False):
        if getattr(step, "func", None) not in (missing_as_nan, read_text):
            plain.append(step)
        elif hasattr(following, "feature_names_in_") and _has_nan_level(following):
            # Otherwise None is an unknown level, as NaN is, and needs no step.
            plain += [
                function_step(methodcaller("astype", "object")),
                function_step(methodcaller("fillna", np.nan)),
            ]
    return make_pipeline(*plain, final) if plain else final


def _has_nan_level(columns: ColumnTransformer) -> bool:
    encoders = columns.named_transformers_.values()
    levels = [own for e in encoders for own in getattr(e, "categories_", ())]
    return any(level != level for own in levels for level in own)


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
    bagging.estimators_ = [_chain(*steps_of(member)) for member in committee.members]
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
        estimators.append(_chain(steps, final))
    if committee.soft:
        every_class = list(range(len(committee.classes)))
        if any(member.positions.tolist() != every_class for member in members):
            raise ValueError(
                "No scikit-learn class can express a soft vote in which a member lacks "
                "a class. Fit all members on all classes, or use voting='hard'."
            )
        return _voting(estimators, committee, "soft")
    own = [np.asarray(estimator.classes_) for estimator in estimators]
    if all(
        labels.dtype.kind == "i" and np.array_equal(labels, member.positions)
        for labels, member in zip(own, members, strict=True)
    ):
        return _voting(estimators, committee, "hard")
    return _stacking(estimators, own, committee)


def _named(estimators: list[Estimator]) -> list[tuple[str, Estimator]]:
    return [(f"member_{i}", estimator) for i, estimator in enumerate(estimators)]


def _voting(estimators: list[Estimator], committee: Committee, rule: str) -> Estimator:
    vote = VotingClassifier(_named(estimators), voting=rule, flatten_transform=False)
    if rule == "hard":
        vote.weights = _whole_numbers(committee.weights)
    else:
        # ONNX's converter takes the weights as they are.
        vote.weights = committee.weights / committee.weights.sum()
    vote.estimators_ = estimators
    vote.named_estimators_ = Bunch(**dict(vote.estimators))
    vote.le_, vote.classes_ = LabelEncoder().fit(committee.classes), committee.classes
    if hasattr(estimators[0], "feature_names_in_"):
        vote.feature_names_in_ = estimators[0].feature_names_in_
    return vote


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
        _named(estimators), count, cv="prefit", stack_method="predict"
    )
    stack.estimators_, stack.final_estimator_ = estimators, count
    stack.named_estimators_ = Bunch(**dict(stack.estimators))
    stack.stack_method_ = ["predict"] * len(estimators)
    stack.classes_ = committee.classes
    stack._label_encoder = LabelEncoder().fit(committee.classes)
    return stack


class _OurClasses(pickle.Pickler):
    """Walks through an object as pickle does, and refuses what is of this package."""

    def persistent_id(self, value: Any) -> Any:
        is_code = isinstance(value, type) or inspect.isfunction(value)
        if is_code and str(value.__module__).partition(".")[0] == _PACKAGE:
            raise ValueError(
                f"No scikit-learn class can express {value.__name__}, which is a part "
                "of this vote. Build the vote from other members, or export such a "
                "member first and wrap the result in FrozenEstimator."
            )
        # Neither has parts to walk through, and pickle would refuse a lambda.
        is_numbers = isinstance(value, np.ndarray) and not value.dtype.hasobject
        return 0 if is_code or is_numbers else None


def _refuse_our_classes(model: Estimator) -> None:
    _OurClasses(io.BytesIO()).dump(model)
