"""FairEnsembleClassifier: limits, hiding and certificates."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_fairens import FairEnsembleClassifier, metrics
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import discriminative_risk

from .. import real_data
from ..real_data import needs_data
from ..sizes import long_only, sized

PARITY, RISK = "demographic_parity_difference", "discriminative_risk"
LINEAR = LogisticRegression(solver="newton-cholesky")


def model(limits, /, estimator=LINEAR, **params):
    params = {"sensitive_columns": "sex", "random_state": 0} | params
    return FairEnsembleClassifier(estimator, max_unfairness=limits, **params)


@pytest.fixture(scope="module")
def train():
    return make_biased_classification(8000, random_state=0)


@pytest.fixture(scope="module")
def population():
    return make_biased_classification(100_000, random_state=1)


def unfairness(criterion, fitted, X, y, columns="sex"):
    value = getattr(metrics, criterion)(
        y, fitted.predict(X), sensitive_features=X[columns]
    )
    return 1 - value if criterion.endswith(("ratio", "impact")) else value


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("criterion", "limit", "columns"),
    [
        (PARITY, 0.03, "sex"),
        pytest.param(PARITY, 0.05, "race", marks=long_only),
        pytest.param(PARITY, 0.12, ["sex", "race"], marks=long_only),
        ("demographic_parity_ratio", 0.2, "sex"),
        pytest.param("equal_opportunity_difference", 0.03, "sex", marks=long_only),
        ("equalized_odds_difference", 0.05, "sex"),
        ("predictive_parity_difference", 0.02, "sex"),
        ("weighted_demographic_parity", 0.03, "age"),
        pytest.param("weighted_disparate_impact", 0.1, "sex", marks=long_only),
        pytest.param("weighted_equalized_odds", 0.05, "sex", marks=long_only),
    ],
    ids=str,
)
def test_limits_are_met_with_no_risk(train, population, criterion, limit, columns):
    fair = model({criterion: limit, RISK: 0}, sensitive_columns=columns).fit(*train)
    assert fair.limits_.index.tolist() == [criterion, RISK]
    assert fair.limits_["met"].all()
    plain = clone(LINEAR).fit(*train)
    assert unfairness(criterion, plain, *population, columns) > limit + 0.04
    some = [part[: sized(20_000, None)] for part in population]
    assert unfairness(criterion, fair, *some, columns) < limit + 0.04
    assert fair.score(*some) > 0.72
    assert discriminative_risk(fair, train[0][:500], sensitive_columns=columns) == 0


def test_accuracy_is_near_the_best_possible(train, population):
    """With the attribute in view, the best rule for parity is a threshold by group."""
    X, y = population
    scores = pd.Series(clone(LINEAR).fit(X, y).decision_function(X))
    ranks = scores.groupby(X["sex"]).rank(pct=True)
    fair = model({PARITY: 0.02}).fit(*train)
    gap = unfairness(PARITY, fair, X, y)
    best = max(
        np.mean((ranks > cut - gap * X["sex"]) == y)
        for cut in np.linspace(0.4, 0.6, 21)
    )
    assert fair.score(X, y) > best - 0.004


def test_a_positive_risk_limit_is_used_but_kept(train, population):
    population = [part[: sized(20_000, None)] for part in population]
    limits = {PARITY: 0.03, RISK: 0.05}
    fair = model(limits).fit(*train)
    assert fair.limits_["met"].all()
    assert 0 < discriminative_risk(fair, population[0], sensitive_columns="sex") < 0.06
    assert fair.score(*population) > model(limits | {RISK: 0}).fit(*train).score(
        *population
    )


@pytest.mark.filterwarnings("ignore:No vote was found")
@pytest.mark.parametrize(
    "kind", ["default", "polars", "pipeline by name", "hard", "sparse"]
)
def test_any_classifier_on_any_table(data, raw, kind):
    X, y = raw
    estimator = None
    if kind == "polars":
        X = pl.DataFrame({name: X[name].tolist() for name in X})
    elif kind == "pipeline by name":
        encoder = make_column_transformer(
            (OneHotEncoder(), ["sex", "race"]), remainder="passthrough"
        )
        estimator = make_pipeline(encoder, LINEAR)
    elif kind != "default":
        X, estimator = data[0].to_numpy(), RidgeClassifier()
        X = sparse.csr_array(X) if kind == "sparse" else X
    sizes = {"max_iter": sized(2, 3), "n_folds": sized(2, 3)}
    fair = model({PARITY: 0.2, RISK: 0}, estimator, sensitive_columns=0, **sizes)
    fair.fit(X, y)
    predicted = fair.predict(X)
    assert set(predicted) == {"no", "yes"}
    assert_array_equal(fair.predict(X), predicted)
    assert discriminative_risk(fair, X, sensitive_columns=0) == 0
    assert metrics.oracle_bounds(fair, X, sensitive_columns=0).first_order == 0


def test_jobs_do_not_change_the_result(data):
    fair = model({PARITY: 0.1, RISK: 0})
    serial = fair.fit(*data).predict_proba(data[0])
    assert_array_equal(
        fair.set_params(n_jobs=2).fit(*data).predict_proba(data[0]), serial
    )


def test_routed_groups_and_weights(train):
    X, y = train
    weights = np.where(X["x0"] * (X["sex"] - 0.5) > 0, 4.0, 1.0)
    with config_context(enable_metadata_routing=True):
        fair = model({PARITY: 0.03}, sensitive_columns=None)
        fair.set_fit_request(sensitive_features=True, sample_weight=True)
        scorer = metrics.make_fairness_scorer(PARITY).set_score_request(
            sample_weight=True
        )
        params = {"sensitive_features": X["sex"], "sample_weight": weights}
        scores = cross_validate(
            fair, X.drop(columns="sex"), y, scoring=scorer, params=params, cv=2
        )
    assert -scores["test_score"].mean() < 0.07


def test_a_certificate(train, population):
    fair = model({PARITY: 0.1, RISK: 0}, confidence=0.95)
    with warnings.catch_warnings(action="error"):
        limit, estimate, upper, met, *_ = fair.fit(*train).limits_.loc[PARITY]
    assert met
    assert estimate < upper <= limit
    assert unfairness(PARITY, fair, *population) < upper
    assert fair.limits_.loc[RISK].tolist() == [0, 0, 0, True, 0, 0]


def test_the_certifying_rows_are_used_for_nothing_else(train):
    X, y = train
    fair = model({"equalized_odds_difference": 0.2, RISK: 0.1}, confidence=0.9).fit(
        X, y
    )
    aside = np.random.RandomState(0)
    aside = aside.permutation(len(y))[:2400]
    gap = unfairness("equalized_odds_difference", fair, X.iloc[aside], y[aside])
    risk = discriminative_risk(fair, X.iloc[aside], sensitive_columns="sex")
    assert fair.limits_["estimate"].tolist() == pytest.approx([gap, risk])
    exact = stats.binomtest(round(risk * 2400), 2400, alternative="less")
    assert fair.limits_.loc[RISK, "upper_bound"] == pytest.approx(
        exact.proportion_ci(0.9).high
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_certified_limits_are_rarely_broken(population):
    X, y = population[0].to_numpy(), population[1]
    outcomes = []
    for seed in range(sized(4, 30)):
        rows = make_biased_classification(2500, random_state=100 + seed)
        fair = model(
            {PARITY: 0.15, RISK: 0},
            sensitive_columns=0,
            confidence=0.95,
            random_state=seed,
        )
        met = fair.fit(rows[0].to_numpy(), rows[1]).limits_["met"].all()
        gap = metrics.demographic_parity_difference(
            y, fair.predict(X), sensitive_features=X[:, 0]
        )
        outcomes.append((met, met and gap > 0.15))
    certified, broken = np.sum(outcomes, axis=0)
    assert certified >= len(outcomes) / 2
    assert broken <= len(outcomes) / 10


def test_too_few_rows_to_certify(data):
    fair = model({PARITY: 0.05}, confidence=0.95)
    with pytest.warns(
        UserWarning, match="could not be certified.*120 rows.*may be up to"
    ):
        fair.fit(*data)
    assert not fair.limits_.loc[PARITY, "met"]


def test_a_limit_that_only_a_constant_meets(data):
    X = data[0][["sex"]].assign(copy=data[0]["sex"])
    with pytest.warns(UserWarning, match="nearest model|constant predictor"):
        model({PARITY: 0.01, RISK: 0}).fit(X, X["sex"])


def test_no_limits(data):
    with pytest.warns(UserWarning, match="max_unfairness is not set"):
        fair = model(None).fit(*data)
    assert fair.n_iter_ == 1
    assert fair.limits_.empty


def test_refusals(data):
    X, y = data
    for params, message in [
        ({"estimator": KNeighborsClassifier()}, "does not support sample_weight"),
        ({"estimator": FrozenEstimator(clone(LINEAR).fit(X, y))}, "fitted anew"),
        ({"max_unfairness": 0.1}, "max_unfairness"),
        ({"sensitive_columns": None}, "No sensitive attribute"),
    ]:
        with pytest.raises(ValueError, match=message):
            model({PARITY: 0.1}).set_params(**params).fit(X, y)


@long_only
@needs_data
def test_the_default_on_raw_adult():
    X, X_test, y, y_test = real_data.split(*real_data.load("adult"), 0)
    fair = model({PARITY: 0.02, RISK: 0}, estimator=None).fit(X, y)
    assert fair.limits_["met"].all()
    assert unfairness(PARITY, fair, X_test, y_test) < 0.04
    assert fair.score(X_test, y_test) > 0.845


@pytest.mark.filterwarnings("error")
def test_several_classes():
    X, codes = make_biased_classification(24_000, n_classes=3, random_state=0)
    y = np.array(["low", "mid", "high"])[codes]
    fair = model({PARITY: 0.04}).fit(X[:6000], y[:6000])
    plain = clone(LINEAR).fit(X[:6000], y[:6000])
    assert unfairness(PARITY, fair, X[6000:], y[6000:]) < 0.07
    assert unfairness(PARITY, plain, X[6000:], y[6000:]) > 0.25
    assert fair.score(X[6000:], y[6000:]) > plain.score(X[6000:], y[6000:]) - 0.07


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "limits",
    [
        [Ratio("selection_rate", reference=1) >= 0.8, Overall("selection_rate") <= 0.3],
        [Difference("selection_rate", given="race") <= 0.03],
        [Overall("true_positive_rate") >= 0.9],
    ],
    ids=repr,
)
def test_limits_in_the_language(train, population, limits):
    fair = model(None).set_params(limits=limits).fit(*train)
    X, y = population
    said = fair.predict(X)
    for limit, estimate in zip(limits, fair.limits_["estimate"], strict=True):
        value = limit.criterion(
            y,
            said,
            sensitive_features=X[["sex", "race"][: 1 + ("race" in repr(limit))]],
        )
        assert value == pytest.approx(estimate, abs=0.04)
    assert fair.limits_["met"].all()
    assert np.mean(said == y) > 0.72


@pytest.mark.filterwarnings("ignore:max_unfairness is not set")
def test_costs_move_the_decisions(train, population):
    X, y = population
    costs = np.array([[0, 1], [5, 0]])
    fair = model(None, loss=costs).fit(*train)
    best = clone(LINEAR).fit(X, y).predict_proba(X)[:, 1] > 1 / 6
    reached = costs[y, fair.predict(X)].mean()
    assert reached < 1.02 * costs[y, best.astype(int)].mean()
    assert fair.loss_ == pytest.approx(reached, abs=0.03)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_learners_own_cut_off_is_kept(train):
    X, y = train
    with config_context(enable_metadata_routing=True):
        linear = clone(LINEAR).set_fit_request(sample_weight=True)
        learner = FixedThresholdClassifier(linear, threshold=0.8)
        fair = model({PARITY: 0.9}, learner, max_iter=1).fit(X, y)
        expected = learner.fit(X, y).predict(X).mean()
    assert fair.predict(X).mean() == pytest.approx(expected, abs=0.02)
