"""Scorers and the refit rule, in real searches."""

import pickle

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import POAFPruner, metrics
from sklearn_fairens.criteria import Difference
from sklearn_fairens.metrics import discriminative_risk, make_fairness_scorer
from sklearn_fairens.model_selection import best_within_limits

from ..real_data import make_encoder
from ..simulation import GROUP_METRICS
from ..sizes import sized

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")
FOREST = RandomForestClassifier(8, max_depth=4, random_state=0)
PARITY = "demographic_parity_difference"


def by_sex(metric, **params):
    return make_fairness_scorer(metric, sensitive_columns="sex", **params)


def test_each_scorer_is_its_metric(data):
    X, y = data
    model, weights = sklearn.clone(FOREST).fit(X, y), np.arange(len(y)) % 3
    options = {"sensitive_columns": "sex", "sample_weight": weights}
    bounds = metrics.oracle_bounds(model, X, **options)
    expected = {
        "discriminative_risk": -discriminative_risk(model, X, **options),
        "first_order_bound": -bounds.first_order,
        "second_order_bound": -bounds.second_order,
        "c_tandem_bound": -bounds.c_tandem,
        "pac_bound": -metrics.pac_bound(bounds.risk, weights.sum() / 2),
    }
    for name in GROUP_METRICS:
        value = getattr(metrics, name)(
            y, model.predict(X), sensitive_features=X["sex"], sample_weight=weights
        )
        expected[name] = value if name.endswith(("ratio", "impact")) else -value
    for name, value in expected.items():
        scorer = pickle.loads(pickle.dumps(by_sex(name)))
        assert scorer(model, X, y, sample_weight=weights) == pytest.approx(value), name


def test_parameters_reach_the_metric(data):
    X, y = data
    model = sklearn.clone(FOREST).fit(X, y)
    risk = discriminative_risk(model, X, sensitive_columns="race", reduce="any")
    scorer = make_fairness_scorer(
        "pac_bound", sensitive_columns="race", reduce="any", delta=0.2
    )
    assert scorer(model, X) == -metrics.pac_bound(risk, len(X), delta=0.2)
    scorer = by_sex(
        metrics.weighted_demographic_parity, response_method="predict_proba"
    )
    assert -scorer(model, X, y) == metrics.weighted_demographic_parity(
        y, model.predict_proba(X), sensitive_features=X["sex"]
    )


def test_sign_and_ratio():
    X = np.column_stack([np.repeat([0, 1], 5), np.arange(10)])
    y = [1, 0, 0, 0, 0, 1, 1, 1, 0, 0]
    model = DecisionTreeClassifier().fit(X, y)
    difference, ratio = (
        make_fairness_scorer(name, sensitive_columns=0)(model, X, y)
        for name in (PARITY, "demographic_parity_ratio")
    )
    assert (difference, ratio) == pytest.approx((-0.4, 1 / 3))


@pytest.mark.parametrize("routing", sized([True], [False, True]))
def test_the_main_job(raw, routing):
    X, y = raw
    pruner = POAFPruner(
        make_pipeline(make_encoder(), FOREST),
        sensitive_columns=["sex"],
        max_estimators=3,
        random_state=0,
    )
    with config_context(enable_metadata_routing=routing):
        scoring = {
            "accuracy": "accuracy",
            "dr": by_sex("discriminative_risk"),
            "gap": by_sex(PARITY),
        }
        search = GridSearchCV(
            pruner,
            {"accuracy_weight": [1.0, 0.0]},
            scoring=scoring,
            refit=best_within_limits("accuracy", at_most={"dr": 0.03}),
            cv=KFold(2),
            n_jobs=2,
            error_score="raise",
        ).fit(X, y)
        folds = cross_validate(
            search.best_estimator_,
            X,
            y,
            scoring=scoring["dr"],
            cv=KFold(2),
            n_jobs=2,
            params={},  # scikit-learn 1.6.0 fails on None under routing.
            return_estimator=True,
        )
    search = pickle.loads(pickle.dumps(search))
    risks = -search.cv_results_["mean_test_dr"]
    assert risks[1] <= 0.03 < risks[0]
    assert search.best_params_ == {"accuracy_weight": 0.0}
    assert -folds["test_score"].mean() == pytest.approx(risks[1])
    assert -folds["test_score"][0] == discriminative_risk(
        folds["estimator"][0], X[:200], sensitive_columns="sex"
    )


@pytest.mark.parametrize("routing", [False, True])
def test_a_dict_of_scorers_is_weighted(data, routing):
    if not routing and not hasattr(GridSearchCV, "_check_scorers_accept_sample_weight"):
        pytest.skip("this scikit-learn passes weights to scorers by routing only")
    X, y = data
    weights, forest = np.where(X["x0"] > 0, 9.0, 1.0), sklearn.clone(FOREST)
    scoring = {"dr": by_sex("discriminative_risk"), "gap": by_sex(PARITY)}
    with config_context(enable_metadata_routing=routing):
        if routing:
            forest.set_fit_request(sample_weight=True)
            for scorer in scoring.values():
                scorer.set_score_request(sample_weight=True)
        split = [(np.arange(200), np.arange(200, 400))]
        search = GridSearchCV(forest, {}, scoring=scoring, refit=False, cv=split)
        search.fit(X, y, sample_weight=weights)
    forest.fit(X[:200], y[:200], sample_weight=weights[:200])
    for name, scorer in scoring.items():
        weighted = scorer(forest, X[200:], y[200:], sample_weight=weights[200:])
        assert search.cv_results_[f"mean_test_{name}"] == [weighted]
        assert weighted != scorer(forest, X[200:], y[200:])


def test_sensitive_features_are_routed(data):
    X, y = data
    scoring = {
        "routed": make_fairness_scorer(PARITY),
        "read": by_sex(PARITY),
        "accuracy": "accuracy",
    }
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(
            FOREST,
            X,
            y,
            scoring=scoring,
            params={"sensitive_features": X["sex"]},
            n_jobs=2,
        )
    assert_allclose(scores["test_routed"], scores["test_read"], equal_nan=False)
    with pytest.raises(ValueError, match="metadata routing"):
        cross_validate(FOREST, X, y, scoring=scoring["routed"], error_score="raise")


@pytest.mark.parametrize(
    ("metric", "params", "message"),
    [
        ("demographic_parity", {}, "nearest names"),
        (Difference("selection_rate") <= 0.1, {}, "takes its criterion alone"),
        ("discriminative_risk", {}, "Set sensitive_columns"),
        ("discriminative_risk", {"reduce": None}, "one number"),
        (PARITY, {"poslabel": 1}, r"no parameter \['poslabel'\]"),
        (PARITY, {"sample_weight": [1]}, "no parameter"),
    ],
)
def test_bad_scorers_fail_at_once(metric, params, message):
    with pytest.raises(ValueError, match=message):
        make_fairness_scorer(metric, **params)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_scorer_that_always_fails(data):
    search = GridSearchCV(
        FOREST,
        {"max_depth": [1, 2]},
        scoring={
            "accuracy": "accuracy",
            "dr": make_fairness_scorer(
                "discriminative_risk", sensitive_columns="gender"
            ),
        },
        refit=best_within_limits("accuracy", at_most={"dr": 0.1}),
        cv=2,
    )
    with pytest.raises(ValueError, match="Every candidate has a NaN"):
        search.fit(*data)


@pytest.mark.parametrize("form", ["max", "avg", "ratio"])
def test_hfm_scorers_in_a_search(raw, form):
    X, y = raw
    model = make_pipeline(make_encoder(), sklearn.clone(FOREST))
    scorer = pickle.loads(pickle.dumps(by_sex(f"hfm_{form}", scale=None)))
    split = [(np.arange(200), np.arange(200, 400))]
    search = GridSearchCV(model, {}, scoring=scorer, cv=split, error_score="raise").fit(
        X, y
    )
    predicted = model.fit(X[:200], y[:200]).predict(X[200:])
    result = metrics.hfm(
        X[200:], y[200:], predicted, sensitive_columns="sex", scale=None
    )
    assert search.best_score_ == pytest.approx(-getattr(result, form))
    with pytest.raises(ValueError, match="does not support sample_weight"):
        scorer(model, X, y, sample_weight=np.ones(len(y)))


def test_tuning_a_threshold_points_to_fair_decisions(data):
    tuner = TunedThresholdClassifierCV(FOREST, scoring=by_sex(PARITY))
    with pytest.raises(ValueError, match="FairDecisionClassifier"):
        tuner.fit(*data)


@pytest.mark.parametrize("routed", [False, True])
def test_a_criterions_by_names_the_column(data, routed):
    X, y = data
    model, gap = DecisionTreeClassifier(max_depth=3), Difference("precision", by="race")

    def scores(scorer, **params):
        return cross_validate(model, X, y, scoring=scorer, params=params)["test_score"]

    model.set_params(random_state=0)
    expected = scores(make_fairness_scorer(gap, sensitive_columns="race"))
    # Another scorer of the same search may need an attribute that is given apart.
    params = {"sensitive_features": X[["sex"]]} if routed else {}
    with config_context(enable_metadata_routing=routed):
        assert_allclose(scores(make_fairness_scorer(gap), **params), expected)
