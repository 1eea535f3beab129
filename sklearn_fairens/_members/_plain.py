"""The parts of a model that is stored with no class or function of this package."""

import inspect
import io
import pickle
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import update_wrapper
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Bunch

from .._utils import Array, Estimator, copy_expected_columns
from ._fitting import FittedOnCodes

_PACKAGE = __name__.partition(".")[0]
DISTIL_IT = (
    "To ship a model that keeps the limits and needs only scikit-learn, fit a "
    "FairDistillationClassifier with the same limits, and call its to_sklearn()."
)


class NoExportError(ValueError, AttributeError):
    """No export exists. As an `AttributeError`, it makes `hasattr` false."""


class OnlyIfExportable:
    """Decorates a `to_sklearn`, so that a fitted model lacks it if it would fail.

    Programs ask `hasattr` before they export, and some are older than the method.
    scikit-learn's `available_if` would put its own text in place of the cure.
    """

    def __init__(self, method: Callable[..., Estimator]) -> None:
        self.method = method
        update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, model: Estimator, owner: type) -> Callable[..., Estimator]:
        if model is not None:
            try:
                with suppress(NotFittedError):
                    self.method(model)
            # The last two come from a part that can't be copied.
            except (ValueError, TypeError, pickle.PicklingError) as error:
                raise NoExportError(str(error)) from error
        return self.method.__get__(model, owner)


def plain_copy(model: Estimator) -> Estimator:
    """Return an independent copy, or raise if a part of it is of this package."""
    _OurClasses(io.BytesIO()).dump(model)
    return deepcopy(model)


class _OurClasses(pickle.Pickler):
    """Walks through an object as pickle does, and refuses what is of this package."""

    def persistent_id(self, value: Any) -> Any:
        is_code = isinstance(value, type) or inspect.isfunction(value)
        if is_code and str(value.__module__).partition(".")[0] == _PACKAGE:
            raise ValueError(
                f"No scikit-learn class can express {value.__name__}, which is a part "
                "of this model. Build it from other parts, or export that part first "
                f"and wrap the result in FrozenEstimator. {DISTIL_IT}"
            )
        # Neither has parts to walk through, and pickle would refuse a lambda.
        is_numbers = isinstance(value, np.ndarray) and not value.dtype.hasobject
        return 0 if is_code or is_numbers else None


def with_cut_off(model: Estimator, cut_off: float | None, positive: int) -> Estimator:
    """Return a fitted model that gives the class at `positive` from a cut-off on."""
    if cut_off is None:
        return model
    label = np.asarray(model.classes_).tolist()[positive]
    # NumPy would round Python's own float to the precision of the scores.
    threshold = np.float64(cut_off)
    wrapper = FixedThresholdClassifier(model, threshold=threshold, pos_label=label)
    wrapper.estimator_ = model
    copy_expected_columns(model, wrapper)
    return wrapper


def with_plain_labels(model: Estimator) -> Estimator:
    """Let scikit-learn name the classes of a model that was fitted on their codes."""
    if not isinstance(model, FittedOnCodes):
        return model
    rule = "soft" if hasattr(model, "predict_proba") else "hard"
    return plain_vote([model.estimator], model.classes, rule)


def named_members(estimators: list[Estimator]) -> list[tuple[str, Estimator]]:
    return [(f"member_{i}", estimator) for i, estimator in enumerate(estimators)]


def plain_vote(
    estimators: list[Estimator], classes: Array, rule: str, weights: Array | None = None
) -> Estimator:
    """Return a fitted "hard" or "soft" vote; in a hard one, members must give codes."""
    vote = VotingClassifier(
        named_members(estimators), voting=rule, weights=weights, flatten_transform=False
    )
    vote.estimators_ = estimators
    vote.named_estimators_ = Bunch(**dict(vote.estimators))
    vote.le_, vote.classes_ = LabelEncoder().fit(classes), classes
    if hasattr(estimators[0], "feature_names_in_"):
        vote.feature_names_in_ = estimators[0].feature_names_in_
    return vote
