"""The risk's difference between groups, its average, and the risk of a regressor."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import SensitiveAttributeWarning, SmallGroupWarning
from sklearn_fairens.metrics import (
    average_discriminative_risk,
    discriminative_risk,
    discriminative_risk_difference,
    make_fairness_scorer,
)

pytestmark = pytest.mark.filterwarnings("error")
ALL = [discriminative_risk, discriminative_risk_difference, average_discriminative_risk]


@pytest.fixture(scope="module", params=["classifier", "regressor"])
def case(request):
    """A model, its rows as an array with sex and race first, and its tolerance."""
    X, y = make_biased_classification(80, n_classes=3, direct_bias=4, random_state=1)
    X = X.to_numpy(float)
    if request.param == "classifier":
        return LogisticRegression(max_iter=2000).fit(X, y), X, None
    amounts = X[:, 0] * X[:, 4] + X[:, 1] * X[:, 5]
    return DecisionTreeRegressor(random_state=0).fit(X, amounts), X, 0.4


def by_definition(model, X, columns, tolerance, reduce):
    seen, risks = {tuple(values) for values in X[:, columns]}, []
    for row in X:
        others = sorted(seen - {tuple(row[columns])})
        copies = np.tile(row, (1 + len(others), 1))
        copies[1:, columns] = others
        own, *changed = model.predict(copies)
        flips = [
            other != own if tolerance is None else abs(other - own) > tolerance
            for other in changed
        ]
        risks.append(any(flips) if reduce == "any" else np.mean(flips))
    return np.array(risks, dtype=float)


@pytest.mark.parametrize("reduce", ["mean", "any"])
@pytest.mark.parametrize("weights", [None, 1 + np.arange(80) % 5], ids=["equal", "w"])
@pytest.mark.parametrize("columns", [[0], [1], [0, 1]], ids=str)
def test_all_three_equal_their_definitions(case, columns, weights, reduce):
    model, X, tolerance = case
    risks = by_definition(model, X, columns, tolerance, reduce)
    mass = np.ones(len(X)) if weights is None else weights
    groups = [(X[:, columns] == values).all(axis=1) for values in X[:, columns]]
    by_group = [np.average(risks[rows], weights=mass[rows]) for rows in groups]
    own = [by_definition(model, X, [c], tolerance, reduce) for c in columns]
    expected = [
        np.average(risks, weights=mass),
        max(by_group) - min(by_group),
        np.mean([np.average(each, weights=mass) for each in own]),
    ]
    assert min(expected) > 0
    options = {"tolerance": tolerance, "reduce": reduce, "sample_weight": weights}
    found = [f(model, X, sensitive_columns=columns, **options) for f in ALL]
    assert_allclose(found, expected)


@pytest.mark.parametrize("function", ALL)
def test_a_group_of_weight_zero_is_absent(case, function):
    model, X, tolerance = case
    options = {"sensitive_columns": [0, 1], "tolerance": tolerance}
    kept = X[:, 1] != 1
    weighted = function(model, X, sample_weight=kept, **options)
    assert weighted == pytest.approx(function(model, X[kept], **options))


def test_the_average_makes_the_draws_of_each_attribute_alone(case):
    model, X, tolerance = case
    options = {"perturbation": "random", "random_state": 3, "tolerance": tolerance}
    own = [
        discriminative_risk(model, X, sensitive_columns=c, **options) for c in (1, 0)
    ]
    found = average_discriminative_risk(model, X, sensitive_columns=[1, 0], **options)
    assert found == pytest.approx(np.mean(own))


def test_the_difference_takes_a_callable_and_the_average_refuses_one(case):
    model, X, tolerance = case

    def flip(X, random_state):
        X[:, 0] = 1 - X[:, 0]
        return X

    options = {"sensitive_columns": 0, "tolerance": tolerance}
    assert discriminative_risk_difference(
        model, X, perturbation=flip, **options
    ) == discriminative_risk_difference(model, X, **options)
    with pytest.raises(ValueError, match="one callable for each attribute"):
        average_discriminative_risk(model, X, perturbation=flip, **options)


def test_the_difference_names_a_stray_group_and_can_leave_it_out():
    X = np.column_stack([np.append(np.arange(400) % 2, 2), np.zeros(401)])
    model = DecisionTreeRegressor().fit(X, X[:, 0] == 2)
    options = {"sensitive_columns": 0, "tolerance": 0}
    with pytest.warns(SmallGroupWarning, match="tiny group"):
        assert discriminative_risk_difference(model, X, **options) == 0.5
    with pytest.warns(SmallGroupWarning, match="leaves out 1 group"):
        assert discriminative_risk_difference(model, X, min_share=0.01, **options) == 0
    options |= {"perturbation": lambda X, _: X[::-1], "sample_weight": X[:400, 0]}
    with pytest.raises(ValueError, match="single group"):
        discriminative_risk_difference(model, X[:400], **options)


@pytest.mark.parametrize("function", ALL)
def test_each_is_a_scorer_by_its_name(case, function):
    model, X, tolerance = case
    options, weights = {"sensitive_columns": [0, 1], "tolerance": tolerance}, X[:, 2]
    scorer = pickle.loads(
        pickle.dumps(make_fairness_scorer(function.__name__, **options))
    )
    expected = function(model, X, sample_weight=weights, **options)
    assert scorer(model, X, sample_weight=weights) == -expected < 0


@pytest.mark.parametrize("function", ALL[1:])
def test_a_scorer_by_attribute_needs_the_columns(function):
    with pytest.raises(ValueError, match="Set sensitive_columns"):
        make_fairness_scorer(function, perturbation=lambda X, _: X)


def test_a_continuous_attribute_is_not_groups(case):
    model, X, tolerance = case
    with pytest.warns(SensitiveAttributeWarning, match="looks continuous"):
        discriminative_risk_difference(
            model, X, sensitive_columns=2, tolerance=tolerance
        )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_move_of_exactly_the_tolerance_is_no_change(frame):
    X = frame({"sex": [0, 1, 0, 1], "years": [1, 1, 2, 2]})
    model = DecisionTreeRegressor().fit(X, [10, 10.5, 20, 22])
    options = {"sensitive_columns": "sex"}
    risks = [discriminative_risk(model, X, tolerance=t, **options) for t in (0, 0.5, 2)]
    assert risks == [1, 0.5, 0]


@pytest.mark.parametrize("function", ALL)
def test_tolerance_is_for_regressors_and_required(data, function):
    X, y = data
    regressor = make_pipeline(StandardScaler(), LinearRegression()).fit(X, y)
    for model in regressor, FrozenEstimator(regressor):
        with pytest.raises(ValueError, match="needs a tolerance"):
            function(model, X, sensitive_columns="sex")
    classifier = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y)
    with pytest.raises(ValueError, match="tolerance is for regressors"):
        function(classifier, X, sensitive_columns="sex", tolerance=0.1)
    for tolerance in -1, np.nan, np.inf:
        with pytest.raises(ValueError, match="'tolerance' parameter"):
            function(regressor, X, sensitive_columns="sex", tolerance=tolerance)


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda X: np.full(len(X), np.nan), "missing values"),
        (lambda X: np.full(len(X), np.inf), "infinities"),
        (lambda X: np.zeros((len(X), 2)), "several outputs"),
        (lambda X: np.full(len(X), "yes"), "must hold real numbers"),
    ],
)
def test_predictions_that_are_not_amounts(data, predict, message):
    model = type("Rule", (), {"predict": staticmethod(predict)})()
    with pytest.raises(ValueError, match=message):
        discriminative_risk(model, data[0], sensitive_columns="sex", tolerance=1)
