"""Fit copies of the user's estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from .._utils import Array, Estimator, InvalidParameterError, Table, draw_seed
from ._ensembles import committee_of
from ._routing import TrainingData, requested, routing_enabled, weight_requests


def is_frozen(estimator: Estimator) -> bool:
    """Tell whether fitting would leave the estimator as it is.

    A class of this package says so by having the attribute `__fairens_frozen__`.
    """
    if isinstance(estimator, list | tuple):
        return all(is_frozen(member) for member in estimator)
    if isinstance(estimator, Pipeline):
        steps = [s for _, s in estimator.steps if s not in (None, "passthrough")]
        return is_frozen(steps)
    return isinstance(estimator, FrozenEstimator) or hasattr(
        estimator, "__fairens_frozen__"
    )


def seeded_clone(estimator: Estimator, rng: np.random.RandomState) -> Estimator:
    """Clone, and draw from `rng` each `random_state` that the user left unset."""
    if isinstance(estimator, list | tuple):
        return [seeded_clone(member, rng) for member in estimator]
    estimator = clone(estimator)
    seeds = {
        name: draw_seed(rng)
        for name, value in sorted(estimator.get_params().items())
        if name.split("__")[-1] == "random_state" and value is None
    }
    estimator.set_params(**seeds)
    return estimator


def fit_clone(
    estimator: Estimator,
    data: TrainingData,
    rows: Array | None = None,
    costs: Array | None = None,
) -> Estimator:
    """Return a copy fitted on some `rows` or all, or the estimator if it is frozen.

    With routing on, it gets what it requests, and `sample_weight` unless it has said
    otherwise. `costs` are weights of our own, which multiply any others.
    """
    if rows is not None:
        data, costs = data.take(rows), None if costs is None else costs[rows]
    if isinstance(estimator, list | tuple):
        return [fit_clone(member, data, costs=costs) for member in estimator]
    if is_frozen(estimator):
        return estimator
    try:
        return _fit(clone(estimator), data, costs)
    except ValueError as error:
        # Some classifiers, such as XGBoost's, take only the labels 0, 1, 2...
        classes, codes = np.unique(data.y, return_inverse=True)
        if classes.tolist() == list(range(len(classes))):
            raise
        try:
            fitted = _fit(clone(estimator), replace(data, y=codes), costs)
        except ValueError:
            raise error from error.__cause__
        return FittedOnCodes(fitted, classes)


class FittedOnCodes(ClassifierMixin, BaseEstimator):
    """A classifier fitted on the positions of `classes`, which answers in labels."""

    def __init__(self, estimator: Estimator, classes: Array) -> None:
        self.estimator = estimator
        self.classes = classes

    @property
    def classes_(self) -> Array:
        return self.classes

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        return self

    def fit(self, X: Table, y: Any = None) -> Self:
        return self

    def predict(self, X: Table) -> Array:
        return self.classes[np.asarray(self.estimator.predict(X), dtype=np.intp)]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Table) -> Array:
        return self.estimator.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Table) -> Array:
        return self.estimator.decision_function(X)


def _fit(estimator: Estimator, data: TrainingData, costs: Array | None) -> Estimator:
    X, y, weights, params = data.X, data.y, data.sample_weight, dict(data.metadata)
    final, alias = estimator, None
    while isinstance(final, Pipeline):
        final = final.steps[-1][1]
    if routing_enabled():
        said = weight_requests(final)
        alias = next((request for request in said if isinstance(request, str)), None)
        if True in said:
            alias = "sample_weight"
        elif said:
            weights = None if alias not in params else np.asarray(params[alias])
    if costs is not None:
        weights = costs if weights is None else costs * weights
    if weights is None:
        estimator.fit(X, y, **requested(estimator, params))
    elif alias is not None:
        estimator.fit(X, y, **requested(estimator, params | {alias: weights}))
    else:
        _fit_unrouted(estimator, final, data, weights)
    return estimator


def _fit_unrouted(
    estimator: Estimator, final: Estimator, data: TrainingData, weights: Array
) -> None:
    """Fit with weights that the estimator has not asked for."""
    arguments = _weight_arguments(estimator, weights)
    others = requested(estimator, data.metadata)
    cure = (
        "Use sklearn.set_config(enable_metadata_routing=True), and call "
        "set_fit_request(sample_weight=True) on the innermost classifier."
    )
    if others and final is not estimator:
        raise InvalidParameterError(
            f"The pipeline requests {sorted(others)} through metadata routing, but not "
            f"sample_weight, which it must be fitted with too. {cure}"
        )
    try:
        with config_context(enable_metadata_routing=False):
            estimator.fit(data.X, data.y, **arguments, **others)
    except (TypeError, ValueError) as error:
        takes_weights = has_fit_parameter(final, "sample_weight")
        if takes_weights or "sample_weight" not in str(error):
            raise
        raise InvalidParameterError(
            f"{type(final).__name__} did not pass sample_weight on to the classifier "
            f"inside it. {cure}"
        ) from error


def check_takes_weights(estimator: Estimator) -> None:
    """Raise at once if weights could not reach the classifier."""
    _weight_arguments(estimator, np.ones(0))


def _weight_arguments(estimator: Estimator, weights: Array) -> dict[str, Any]:
    """Address the weights to the estimator, or to the last step of a pipeline."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        if any(hasattr(step, "fit_resample") for _, step in estimator.steps):
            raise InvalidParameterError(
                "sample_weight can't pass a sampler in a pipeline, such as SMOTE, "
                "which changes the rows but not their weights. Remove the sampler, or "
                "fit the pipeline first and wrap it in FrozenEstimator."
            )
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    if isinstance(estimator, FrozenEstimator):
        return {}
    # Meta-estimators take the weights among their **params.
    names = ("sample_weight", "fit_params", "params")
    if not any(has_fit_parameter(estimator, name) for name in names):
        raise InvalidParameterError(
            f"{type(estimator).__name__} does not support sample_weight. Use a "
            "classifier whose fit takes it."
        )
    return {f"{prefix}sample_weight": weights}


def classes_with(fitted: list[Estimator], y: Array) -> Array:
    """Return the classes of fitted members, spelt as in y where they are equal.

    A member may turn booleans into integers, and one fitted on a fold may lack a class.
    """
    own, given = committee_of(fitted).classes, np.unique(y)
    if is_frozen(fitted) and set(own.tolist()) != set(given.tolist()):
        return own
    return given if set(own.tolist()) <= set(given.tolist()) else own
