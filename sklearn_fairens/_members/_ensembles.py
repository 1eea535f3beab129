"""Take any supported fitted ensemble apart."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from .._utils import Array, BaseSearchCV, Estimator, InvalidParameterError, short_repr
from ._committee import Committee, EnsembleInput, Member

_FORESTS = (RandomForestClassifier, ExtraTreesClassifier)
_ENSEMBLES = (*_FORESTS, BaggingClassifier, AdaBoostClassifier, VotingClassifier)


def unwrap(estimator: Estimator) -> tuple[list[Estimator], Estimator]:
    """Return the transformers before the final estimator, and that estimator."""
    steps: list[Estimator] = []
    while True:
        if isinstance(estimator, FrozenEstimator):
            estimator = estimator.estimator
        elif isinstance(estimator, Pipeline):
            # Samplers act in fit alone.
            steps += [
                step.estimator if isinstance(step, FrozenEstimator) else step
                for _, step in estimator.steps[:-1]
                if step not in (None, "passthrough")
                and not hasattr(step, "fit_resample")
            ]
            estimator = estimator.steps[-1][1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            return steps, estimator


def check_votable(estimator: Estimator) -> None:
    """Raise unless the estimator, fitted or not, is a vote of classifiers."""
    if isinstance(estimator, FrozenEstimator) and isinstance(
        estimator.estimator, list | tuple
    ):
        raise InvalidParameterError(
            "FrozenEstimator takes one estimator, not a list. Freeze each member: "
            "[FrozenEstimator(member) for member in members]."
        )
    final = unwrap(estimator)[1]
    if isinstance(final, BaseSearchCV):
        if final.refit:
            return  # Only its fit shows what it picks.
        raise InvalidParameterError(
            "The search has refit=False, so it keeps no fitted ensemble to work on. "
            "Set refit=True in the search."
        )
    if isinstance(final, list | tuple):
        if final and all(is_classifier_instance(member) for member in final):
            return
    elif isinstance(final, _ENSEMBLES) or hasattr(type(final), "__fairens_committee__"):
        return
    raise InvalidParameterError(
        f"{short_repr(final)} is not a vote of classifiers (an ensemble whose members "
        "each predict a class), so it has no members to take apart. To get a small, "
        "fair copy of a booster or a single model, use FairDistillationClassifier. To "
        "keep the model and change only its decisions, use FairDecisionClassifier. "
        "Supported are BaggingClassifier, RandomForestClassifier, "
        "ExtraTreesClassifier, AdaBoostClassifier, VotingClassifier, "
        "imbalanced-learn's ensembles, this package's ensembles, a list of classifiers "
        "(without names), or a pipeline or a search that ends in one of those."
    )


def is_classifier_instance(estimator: Any) -> bool:
    """Like `is_classifier`, but False for what is not an estimator at all."""
    is_estimator = hasattr(estimator, "__sklearn_tags__")
    return is_estimator and not isinstance(estimator, type) and is_classifier(estimator)


def splits_on_categories(model: Estimator) -> bool:
    """Tell whether a tree or a forest encodes X itself, as in scikit-learn 1.10."""
    is_tree = isinstance(model, (DecisionTreeClassifier, *_FORESTS))
    return is_tree and bool(np.any(getattr(model, "is_categorical_", None)))


def take_apart(estimator: Estimator) -> Committee:
    """Return the members of a fitted ensemble with the rule that combines them.

    An ensemble of this package gives them by its method `__fairens_committee__`.
    """
    check_votable(estimator)
    steps, final = unwrap(estimator)
    if isinstance(final, list | tuple):
        return committee_of(final)
    check_is_fitted(final)
    if hasattr(type(final), "__fairens_committee__"):
        committee = final.__fairens_committee__()
        return replace(committee, steps=(*steps, *committee.steps))

    classes = _classes_of(final)
    if isinstance(final, VotingClassifier):
        committee = _from_voting(final, classes)
    else:
        committee = _from_homogeneous(final, classes)
    parent = None if committee.parent is None else estimator
    return replace(committee, steps=(*steps, *committee.steps), parent=parent)


def committee_of(
    estimators: Sequence[Estimator], soft: bool = False, classes: Array | None = None
) -> Committee:
    """Return the equal vote of fitted classifiers that predict the user's labels."""
    own_classes = [_classes_of(estimator) for estimator in estimators]
    if len({isinstance(own.tolist()[0], str) for own in own_classes}) > 1:
        raise ValueError(
            "Some members predict text and others numbers. Fit all members on the "
            "same labels."
        )
    if classes is None:
        classes = np.unique(np.concatenate(own_classes))
    members = tuple(
        Member(_detached(estimator), _positions(own, classes))
        for estimator, own in zip(estimators, own_classes, strict=True)
    )
    return Committee(members, np.ones(len(members)), classes, soft)


def _detached(estimator: Estimator) -> Estimator:
    """Copy a frozen wrapper, in which `set_params` could put another estimator."""
    return copy(estimator) if isinstance(estimator, FrozenEstimator) else estimator


def _classes_of(estimator: Estimator) -> Array:
    check_is_fitted(estimator)
    if isinstance(estimator.classes_, list):
        raise ValueError(
            f"{short_repr(estimator)} was fitted on a multi-output y, which is not "
            "supported. Use one model for each output."
        )
    return np.asarray(estimator.classes_)


def _positions(own_classes: Array, classes: Array) -> Array:
    positions = np.searchsorted(classes, own_classes)
    return positions.astype(np.min_scalar_type(len(classes)))


def _from_voting(voting: VotingClassifier, classes: Array) -> Committee:
    given = (
        np.ones(len(voting.estimators)) if voting.weights is None else voting.weights
    )
    kept = [estimator != "drop" for _, estimator in voting.estimators]
    codes = np.arange(len(classes))
    members, decodes_rightly = [], True
    for estimator in voting.estimators_:
        own = _classes_of(estimator)
        # The parent fits its members on codes, but frozen ones keep their labels.
        if set(own.tolist()) <= set(classes.tolist()):
            positions = _positions(own, classes)
        elif own.tolist() == codes.tolist():
            positions = _positions(own, codes)
        else:
            raise ValueError(
                f"A member of the VotingClassifier has the classes {own.tolist()}, "
                f"not {classes.tolist()}. Fit all members on the same labels."
            )
        decodes_rightly &= own.tolist() == codes.tolist()
        members.append(Member(_detached(estimator), positions))
    weights = np.asarray(given, dtype=float)[kept]
    if (weights < 0).any() or not weights.any():
        raise ValueError(
            f"The VotingClassifier has weights {weights.tolist()}. A vote needs "
            "weights that are non-negative and not all zero."
        )
    return Committee(
        tuple(members),
        weights,
        classes,
        soft=voting.voting == "soft",
        parent=voting if decodes_rightly else None,
    )


def _from_homogeneous(ensemble: Estimator, classes: Array) -> Committee:
    """Unpack a forest, a bagging or a boosting ensemble."""
    estimators = ensemble.estimators_
    if not hasattr(estimators[0], "classes_"):
        raise InvalidParameterError(
            f"The ensemble's members are {short_repr(estimators[0])}, which is not a "
            "classifier. Build the ensemble from classifiers."
        )
    if splits_on_categories(ensemble) or splits_on_categories(estimators[0]):
        raise InvalidParameterError(
            "The ensemble's trees have categorical_features, which are not supported. "
            "Put a OneHotEncoder before the ensemble in a pipeline."
        )
    boosted = isinstance(ensemble, AdaBoostClassifier)
    # Boosted members predict labels, the others positions among the classes.
    known = classes if boosted else np.arange(len(classes))
    features = getattr(ensemble, "estimators_features_", [None] * len(estimators))
    trees = all(
        type(tree) in (DecisionTreeClassifier, ExtraTreeClassifier)
        for tree in estimators
    )
    members = []
    for estimator, columns in zip(estimators, features, strict=True):
        positions = _positions(estimator.classes_, known)
        node_votes = None
        if trees:
            node_votes = positions[estimator.tree_.value[:, 0].argmax(axis=1)]
        members.append(Member(estimator, positions, columns, node_votes))

    weights = np.ones(len(members))
    if boosted:
        weights = np.array(ensemble.estimator_weights_[: len(members)], dtype=float)
    soft = not boosted and hasattr(estimators[0], "predict_proba")
    steps = (_input_of(ensemble, trees),)
    return Committee(tuple(members), weights, classes, soft, steps, ensemble)


def _input_of(ensemble: Estimator, trees: bool) -> EnsembleInput:
    conversion: dict[str, Any] = {
        "accept_sparse": "csr",
        "dtype": None,
        "ensure_all_finite": False,
    }
    if trees:
        # Each tree would make this cast and these checks itself.
        allow_nan = get_tags(ensemble.estimators_[0]).input_tags.allow_nan
        conversion |= {
            "dtype": np.float32,
            "ensure_all_finite": "allow-nan" if allow_nan else True,
            "accept_large_sparse": False,
        }
    return EnsembleInput.of(ensemble, **conversion)


def is_regressor_instance(estimator: Estimator) -> bool:
    """Like `is_regressor`, but False for a model that has only `predict`."""
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
