"""Contracts for every public name. A name that is added later is held to them too."""

import inspect
import warnings
from dataclasses import is_dataclass
from functools import cache
from numbers import Real

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import criteria
from sklearn_fairens._measurement import Criterion
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import FairnessWarning

from ..sizes import sized
from .test_conventions import public_objects

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn_fairens.exceptions.FairnessWarning",
    "ignore:The pruned vote is no better",
    "ignore:The model is worse than a constant",
    "ignore:The limit .* but that says little",
    "ignore:The network does not meet the limits",
    "ignore:X does not have valid feature names",
    "ignore:X has feature names",
)
X, y = make_biased_classification(400, n_features=2, random_state=0)
X["age"] = (X["age"] - 44) / 15
LINEAR = LogisticRegression(solver="newton-cholesky")
FOREST = RandomForestClassifier(6, max_depth=3, random_state=0)
MODEL = clone(FOREST).fit(X.to_numpy(), y)
LIMIT = criteria.Difference("selection_rate") <= 0.3


def parameters(function):
    return inspect.signature(function).parameters


def make(kind):
    """Return a quick estimator of any class, set up by the names of its parameters."""
    takes_ensemble = "max_estimators" in parameters(kind)
    settings = {
        "estimator": FOREST if takes_ensemble else LINEAR,
        "estimators": [("linear", LINEAR), ("bayes", GaussianNB())],
        "group_estimator": LINEAR,
        "student": LINEAR,
        "parents": {3: [0]},
        "sensitive_columns": [0],
        "max_estimators": 3,
        "n_partitions": 2,
        "max_iter": 30 if "hidden_layer_sizes" in parameters(kind) else 3,
        "hidden_layer_sizes": (4,),
        "learning_rate_init": 0.05,
        "cv": 2,
        "random_state": 0,
    }
    if "accuracy_weight" not in parameters(kind):
        settings["limits"] = [LIMIT]
    if not hasattr(kind, "predict"):
        del settings["estimator"]
    return clone(kind(**{k: v for k, v in settings.items() if k in parameters(kind)}))


KINDS = [
    v for v in public_objects() if inspect.isclass(v) and issubclass(v, BaseEstimator)
]
CLASSIFIERS = [kind for kind in KINDS if is_classifier(make(kind))]
META = [k for k in CLASSIFIERS if {"estimator", "estimators"} & set(parameters(k))]
FUNCTIONS = [v for v in public_objects() if inspect.isfunction(v)]
FUNCTIONS += [
    getattr(v, name)
    for v in public_objects()
    for name in ("from_estimator", "from_predictions")
    if hasattr(v, name)
]
FUNCTIONS += [
    v("precision" if v.is_ratio else "accuracy") if "rate" in parameters(v) else v()
    for v in public_objects()
    if inspect.isclass(v) and issubclass(v, Criterion)
]
FUNCTIONS = [f for f in FUNCTIONS if {"X", "y_pred"} & set(parameters(f))]


def name_of(value):
    return getattr(value, "__qualname__", type(value).__name__)


def each(name, values):
    return pytest.mark.parametrize(name, values, ids=name_of)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def arguments(function, weighted=True):
    """Return pandas arguments for any function on rows, by their names."""
    given = {
        "estimator": MODEL,
        "X": X,
        "y": y,
        "y_true": y,
        "y_pred": pd.Series(MODEL.predict(X.to_numpy())),
        "sample_weight": pd.Series(1.0 + np.arange(len(y)) % 3) if weighted else None,
    }
    if "sensitive_columns" in parameters(function):
        given["sensitive_columns"] = [0]
    else:
        given["sensitive_features"] = X["sex"]
    return {
        name: value for name, value in given.items() if name in parameters(function)
    }


def convert(value, container):
    if isinstance(value, pd.DataFrame):
        return {
            "array": value.to_numpy,
            "list": value.to_numpy().tolist,
            "polars": lambda: pl.DataFrame(value.to_dict("list")),
            "pyarrow": lambda: pa.table(value.to_dict("list")),
            "nullable": lambda: value.convert_dtypes().set_axis(
                value.index[::-1] + 1000
            ),
        }[container]()
    if isinstance(value, pd.Series):
        return {
            "array": value.to_numpy,
            "list": value.tolist,
            "polars": lambda: pl.Series(value.tolist()),
            "pyarrow": lambda: pa.array(value.tolist()),
            "nullable": lambda: pd.Index(value.convert_dtypes()),
        }[container]()
    return value


CONTAINERS = ["array", "list", "polars", "pyarrow", "nullable"]


def numbers(result, names=True):
    """Return the numbers in any result, in a fixed order.

    Without `names`, those that are only a label or a group are left out.
    """
    left_out = ["attribute"] + (
        [] if names else ["group", "positive_class", "reference"]
    )
    if isinstance(result, pd.DataFrame):
        # An attribute is called by its name or else by its position.
        result = result.drop(columns=left_out, errors="ignore")
        return result.select_dtypes("number").to_numpy(float).ravel().tolist()
    if isinstance(result, Real | np.ndarray | pd.Series):
        return np.ravel(result).astype(float).tolist()
    if is_dataclass(result) or type(result).__module__.startswith("sklearn_fairens"):
        result = vars(result)
    parts = result.items() if isinstance(result, dict) else ()
    return [n for key, v in parts if key not in left_out for n in numbers(v, names)]


@each("function", FUNCTIONS)
def test_a_function_gives_one_result_for_every_container(function):
    given = arguments(function)
    expected = numbers(function(**given))
    assert expected
    for container in CONTAINERS:
        converted = {name: convert(value, container) for name, value in given.items()}
        assert_allclose(numbers(function(**converted)), expected, err_msg=container)


@each("function", [*FUNCTIONS, *(make(kind).fit for kind in KINDS)])
def test_an_index_in_another_order_is_refused(function):
    given = arguments(function)
    if inspect.ismethod(function) and isinstance(function.__self__, BaseEstimator):
        given.pop("sensitive_features", None)
    by_row = [name for name, value in given.items() if hasattr(value, "iloc")]
    if len(by_row) < 2:
        pytest.skip("it takes one argument with rows")
    for name in by_row:
        with pytest.raises(ValueError, match="same index in a different order"):
            function(**given | {name: given[name][::-1]})


def output(model, rows=X):
    names = "predict_proba", "decision_function", "transform"
    return np.asarray(
        next(getattr(model, n) for n in names if hasattr(model, n))(rows), dtype=float
    )


@cache
def fitted(kind):
    """Return the plain fit that others are compared with. No test may change it."""
    return make(kind).fit(X, y)


@each("kind", KINDS)
def test_an_estimator_gives_one_result_for_every_container(kind):
    expected = output(fitted(kind))
    for container in CONTAINERS:
        rows = convert(X, container)
        model = make(kind).fit(rows, convert(y, container))
        assert_allclose(output(model, rows), expected, atol=1e-8, err_msg=container)


@each("kind", KINDS)
def test_no_parameter_changes_a_prediction_before_the_next_fit(kind):
    model = make(kind).fit(X, y)
    expected = output(model)
    for name in model.get_params(deep=False):
        setattr(model, name, [] if name == "estimators" else None)
        assert_array_equal(output(model), expected, err_msg=name)


@each("kind", CLASSIFIERS)
@pytest.mark.parametrize(
    "labels", [[False, True], *sized([], [[3, 11]]), ["no", "yes"]], ids=str
)
def test_the_users_labels_come_back(kind, labels):
    labels = np.array(labels)
    expected = labels[fitted(kind).predict(X)]
    assert_array_equal(make(kind).fit(X, labels[y]).predict(X), expected, strict=True)


def with_requests(kind, request):
    model = make(kind)
    for member in model._inner_estimators():
        member.set_fit_request(sample_weight=request)
    return model


def weight_seen(model):
    """Return how often the members say 1, which weights on that class raise."""
    members = model.estimators_
    return np.mean([np.mean(np.asarray(m.predict(X.to_numpy())) == 1) for m in members])


# Distillation keeps no teacher to look at, so it has a test of its own.
@each("kind", [kind for kind in META if "student" not in parameters(kind)])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_routing_requests_are_honoured(kind):
    heavy, flat = np.where(y == 1, 9.0, 1.0), np.ones(len(y))
    with config_context(enable_metadata_routing=True):
        asked = with_requests(kind, True).fit(X, y, sample_weight=heavy)
        declined = with_requests(kind, False).fit(X, y, sample_weight=heavy)
        aliased = with_requests(kind, "own").fit(X, y, sample_weight=flat, own=heavy)
        with pytest.raises(TypeError, match="other"):
            with_requests(kind, "own").fit(X, y, other=heavy)
    assert min(weight_seen(asked), weight_seen(aliased)) > weight_seen(declined) + 0.1


class Recording(GroupKFold):
    def split(self, X, y=None, groups=None):
        self.seen = groups
        return super().split(X, y, groups)


@each("kind", [kind for kind in KINDS if "cv" in parameters(kind)])
@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_the_splitter(kind, routing):
    splitter, groups = Recording(2), np.arange(len(y)) // 10
    with config_context(enable_metadata_routing=routing):
        make(kind).set_params(cv=splitter).fit(X, y, groups=groups)
    assert_array_equal(splitter.seen, groups)


@each("kind", [kind for kind in KINDS if "n_jobs" in parameters(kind)])
def test_every_backend_gives_the_sequential_result(kind):
    model = make(kind)
    if "student" in parameters(kind):
        # In scikit-learn 1.6, a logistic regression refuses require="sharedmem".
        model.set_params(student=DecisionTreeClassifier(max_depth=3))
    expected = output(clone(model).fit(X, y))
    backends = [{"backend": name} for name in ("threading", "loky", "multiprocessing")]
    for config in *backends, {"prefer": "processes"}, {"require": "sharedmem"}:
        with joblib.parallel_config(**config):
            parallel = clone(model).set_params(n_jobs=2).fit(X, y)
        assert_array_equal(output(parallel), expected, err_msg=str(config))


@each("function", [*FUNCTIONS, *(make(kind).fit for kind in CLASSIFIERS)])
def test_one_cause_gives_one_warning_at_the_users_line(function):
    given = arguments(function, weighted=False)
    groups = pd.Series(np.where(X["sex"] == 0, "f", np.where(X["x0"] > 0, "m", "M ")))
    if "sensitive_features" not in parameters(function) or "estimator" in given:
        pytest.skip("it reads the attribute from the numbers in X")
    if name_of(function) in ("selection_rate", "Overall"):
        pytest.skip("it compares no groups")
    if inspect.ismethod(function) and isinstance(function.__self__, BaseEstimator):
        model = function.__self__.set_params(sensitive_columns=None)
        if "limits" not in parameters(type(model)):
            pytest.skip("it measures discriminative risk alone")
        model.set_params(limits=[criteria.Difference("selection_rate") <= 0.9])
    given = given | {"sensitive_features": groups}
    with warnings.catch_warnings(record=True, action="always") as caught:
        function(**given)
    (warning,) = (w for w in caught if "look like one group" in str(w.message))
    assert issubclass(warning.category, FairnessWarning)
    assert warning.filename == __file__
