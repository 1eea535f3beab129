"""Scores from anywhere, rows with no labels or attribute, and what a rule can tell."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score

from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.exceptions import ArgumentWarning, SensitiveAttributeWarning
from sklearn_fairens.postprocessing import FrozenScore

from .test_decision import FROZEN, LINEAR, PARITY, decider, each_mode, simulate

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn_fairens.exceptions.FairnessWarning"
)
X, y = simulate(3000, 0)
CHANCES = FROZEN.predict_proba(X.assign(sex=0))[:, 1]
QUOTA = Overall("selection_rate") <= 0.3


def on_column(*limits, classes=(0, 1), **params):
    score = FrozenScore("score", classes=classes)
    return decider(*limits, estimator=score, **{"use_attribute": True} | params)


@pytest.fixture(scope="module")
def errors_on_chances():
    model = on_column(QUOTA).fit(X.assign(score=CHANCES), y)
    return model.error_, model.with_limits([PARITY <= 0.02, QUOTA]).error_


@pytest.mark.parametrize(
    "unit",
    [
        lambda p: 600 + 40 * logit(p),
        lambda p: 1e9 + logit(p),
        lambda p: 1e-9 * logit(p),
        lambda p: np.exp(3 * logit(p)),
        lambda p: p**4,
        lambda p: 1e-4 * p,
        lambda p: 1e-12 * p,
        lambda p: 0.5 + 1e-6 * p,
    ],
)
def test_a_score_serves_in_any_unit(unit, errors_on_chances):
    with_quota, with_parity_too = errors_on_chances
    rows = X.assign(score=unit(CHANCES))
    model = on_column(QUOTA).fit(rows, y)
    assert model.error_ == pytest.approx(with_quota)
    model = model.with_limits([PARITY <= 0.02, QUOTA])
    assert model.error_ == pytest.approx(with_parity_too)
    cut_offs = X["sex"].map(model.cut_offs_["cut_off"])
    assert_array_equal(model.predict(rows), rows["score"] > cut_offs)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "regressor"])
def test_a_function_serves_with_no_wrapper(library):
    train = simulate(2000, 5)
    if library == "regressor":
        function = LinearRegression().fit(*train).predict
    elif library == "lightgbm":
        lightgbm = pytest.importorskip("lightgbm")
        options = {"objective": "binary", "verbose": -1, "num_threads": 1}
        function = lightgbm.train(options, lightgbm.Dataset(*train), 20).predict
    else:
        xgboost = pytest.importorskip("xgboost")
        options = {"objective": "binary:logistic", "nthread": 1}
        function = xgboost.train(options, xgboost.DMatrix(*train)).inplace_predict
    model = decider(PARITY <= 0.03, estimator=FrozenScore(function)).fit(X, y)
    said = pickle.loads(pickle.dumps(model)).predict(X.drop(columns="sex"))
    assert PARITY(y, said, sensitive_features=X["sex"]) < 0.04
    assert np.mean(said == y) > 0.72


def test_it_is_a_frozen_classifier():
    score, rows = FrozenScore("score"), X.assign(score=CHANCES)
    assert is_classifier(score) and clone(score) is score.fit(rows, y) is score
    assert_array_equal(score.decision_function(pl.from_pandas(rows)), CHANCES)
    assert_array_equal(FrozenScore(-1).decision_function(rows.to_numpy()), CHANCES)
    folds = [(np.arange(10), np.arange(len(y)))]
    auc = cross_val_score(score, rows, y, scoring="roc_auc", cv=folds)
    assert auc == pytest.approx(roc_auc_score(y, CHANCES))


def test_a_risk_score_keeps_its_own_direction():
    labels = np.array(["defaulted", "repaid"])[y]
    rows, options = X.assign(score=100 * (1 - CHANCES)), {"pos_label": "repaid"}
    model = on_column(QUOTA, classes=("repaid", "defaulted"), **options)
    approved = model.fit(rows, labels).predict(rows) == "repaid"
    assert not model.cut_offs_["above"].any()
    assert_array_equal(approved, rows["score"] < model.cut_offs_["cut_off"][0])
    assert approved.mean() == pytest.approx(0.3, abs=0.01)
    table = model.explain(rows)
    assert_allclose(table["score"], rows["score"])
    assert_array_equal(approved, table["adjusted_score"] < table["cut_off"])


@pytest.mark.parametrize("estimator", [FROZEN, FrozenScore("x0")])
def test_a_score_that_runs_the_wrong_way(estimator):
    with pytest.warns(UserWarning) as caught:
        model = decider(estimator=estimator, use_attribute=True).fit(X, 1 - y)
    (message,) = (str(w.message) for w in caught if w.category is ArgumentWarning)
    assert "runs the wrong way" in message
    assert model.error_ <= min(y.mean(), 1 - y.mean())


@pytest.mark.parametrize(
    ("score", "message"),
    [
        (FrozenScore("scor"), r"nearest names are \['score'\]"),
        (FrozenScore(99), "X has 11 columns"),
        (FrozenScore(LINEAR), r"FrozenScore\(model.predict\)"),
        (FrozenScore("grade"), "not a number"),
        (FrozenScore("score"), r"missing or infinite in 1 row"),
        (FrozenScore(lambda rows: np.ones((len(rows), 2))), "one number for each row"),
        (FrozenScore("x0", classes=(1, 1)), "two different labels"),
        (FrozenScore("x0", classes=("no", "yes")), r"y has the labels \[., .\]"),
        (LinearRegression(), r"pass FrozenScore\(model.predict\)"),
    ],
)
def test_scores_that_are_refused(score, message):
    rows = X.assign(score=np.append(np.nan, CHANCES[1:]), grade="A")
    with pytest.raises(ValueError, match=message):
        decider(estimator=score, use_attribute=True).fit(rows, y)


@each_mode
@pytest.mark.parametrize("confidence", [None, 0.9])
def test_no_labels(use_attribute, confidence):
    limits = Ratio("selection_rate") >= 0.8, QUOTA
    options = {"use_attribute": use_attribute, "confidence": confidence}
    rows, labels = simulate(8000, 0)
    model, labelled = (decider(*limits, **options).fit(rows, t) for t in (None, labels))
    said = model.predict(rows)
    assert model.limits_["met"].all()
    assert limits[0].criterion(None, said, sensitive_features=rows["sex"]) > 0.79
    assert np.mean(said != labels) == pytest.approx(model.error_, abs=0.02)
    assert model.error_ == pytest.approx(labelled.error_, abs=0.025)
    with pytest.raises(ValueError, match="reads the true labels, and y is None"):
        model.with_limits([Difference("precision") <= 0.1])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (decider(estimator=LINEAR), "requires y.*Only a frozen model"),
        (decider(Overall("accuracy") >= 0.5), "reads the true labels"),
        (decider(estimator=FrozenScore("x0")), "are not probabilities"),
        (
            decider(estimator=FrozenEstimator(RidgeClassifier().fit(X, y))),
            "are not probabilities",
        ),
    ],
)
def test_what_needs_labels(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, None)


@each_mode
@pytest.mark.parametrize("dtype", ["float", "text", "Int64", "category"])
def test_rows_with_no_attribute_count_for_the_quota_alone(dtype, use_attribute):
    # The best rows lack it, so that counting them in a group would show.
    known = (CHANCES < 0.8) | (np.arange(len(y)) % 2 == 0)
    sex = X["sex"].map({0: "f", 1: "m"}) if dtype == "text" else X["sex"].astype(dtype)
    rows = X.assign(sex=sex.where(known), score=CHANCES)
    model = on_column(
        PARITY <= 0.02, QUOTA, use_attribute=use_attribute, group_estimator=None
    )
    with pytest.warns(SensitiveAttributeWarning, match=f"{(~known).sum()} row"):
        said = model.fit(rows, y).predict(rows)
    gap = PARITY(None, said[known], sensitive_features=X["sex"][known])
    assert model.limits_["met"].all()
    assert [*model.limits_["estimate"], model.error_] == pytest.approx(
        [gap, said.mean(), np.mean(said != y)], abs=1e-9 if use_attribute else 0.02
    )
    assert said.mean() > 0.27 and said[~known].mean() > 0.8
    if use_attribute:
        assert model.cut_offs_.index.isna().tolist() == [False, False, True]
        own = model.cut_offs_["cut_off"].iloc[-1]
        lacking = rows.assign(sex=rows["sex"].where(rows.index < 0))
        assert_array_equal(model.predict(lacking), own < CHANCES)


@each_mode
@pytest.mark.parametrize("unit", [expit, lambda odds: expit(3 * odds), np.sinh])
def test_explain(unit, use_attribute):
    rows = X.assign(score=unit(logit(CHANCES))).set_axis(X.index[::-1])
    model = on_column(PARITY <= 0.02, use_attribute=use_attribute, group_estimator=None)
    table = model.fit(rows, y.to_numpy()).explain(rows)
    assert table.index.equals(rows.index)
    assert_allclose(table["score"], rows["score"])
    assert_allclose(table["adjusted_score"], table["score"] + table["adjustment"])
    assert_array_equal(table["adjusted_score"] > table["cut_off"], model.predict(rows))
    assert_array_equal(table["decision"], model.predict(rows))
    women, men = table["adjustment"].groupby(rows["sex"]).median()
    assert women > men
    if use_attribute:
        own = rows["sex"].map(model.cut_offs_["cut_off"])
        assert_allclose(table["adjustment"], table["cut_off"] - own)
    free = model.with_limits([]).explain(rows)
    assert not free["adjustment"].any()
    assert_array_equal(free["decision"], rows["score"] > table["cut_off"])


def test_explain_with_three_classes():
    rows, codes = simulate(2000, 0, n_classes=3)
    frozen = FrozenEstimator(clone(LINEAR).fit(*simulate(5000, 1, n_classes=3)))
    model = decider(PARITY <= 0.05, estimator=frozen, use_attribute=True)
    table = model.fit(rows, codes).explain(rows)
    assert_allclose(table["score"], frozen.predict_proba(rows))
    assert_allclose(table["adjusted_score"], table["score"] + table["adjustment"])
    assert_array_equal(table["adjusted_score"].idxmax(axis=1), model.predict(rows))
    assert_array_equal(table["decision"], model.predict(rows))


@each_mode
def test_without_the_rows(use_attribute):
    def fit(n_rows, keep_rows):
        rows, labels = simulate(n_rows, 0)
        rows.index = labels.index = [f"person {i}" for i in range(n_rows)]
        options = {"use_attribute": use_attribute, "keep_rows": keep_rows}
        return pickle.dumps(decider(PARITY <= 0.05, **options).fit(rows, labels))

    small, large, whole = fit(2000, False), fit(8000, False), fit(2000, True)
    assert len(large) < len(small) + 300 < len(whole) / 5
    assert b"person" not in small
    model, expected = pickle.loads(small), pickle.loads(whole)
    blind = X if use_attribute else X.drop(columns="sex")
    pd.testing.assert_frame_equal(model.explain(blind), expected.explain(blind))
    pd.testing.assert_frame_equal(model.frontier_, expected.frontier_)
    with pytest.raises(ValueError, match="keep_rows=False stored none"):
        model.with_limits([])


@pytest.mark.parametrize("frozen", [True, False])
def test_the_default_models_store_no_name_and_no_amount(frozen):
    def fit(n_rows):
        rows, labels = simulate(n_rows, 0)
        rows["name"] = [f"person {i}" for i in range(n_rows)]
        rows["town"] = rows["name"].where(rows.index % 2 == 0, "capital")
        model = decider(PARITY <= 0.05, group_estimator=None, keep_rows=False)
        model.set_params(estimator=FrozenScore("proxy") if frozen else None)
        return rows, pickle.dumps(model.fit(rows, labels))

    rows, stored = fit(1000)
    assert b"person" not in stored and b"capital" in stored
    # The unit of a score is read off its quartiles, so that column is left out.
    assert not any(value.tobytes() in stored for value in rows["x0"].to_numpy())
    renamed = rows.assign(name="somebody else")
    model = pickle.loads(stored)
    assert_array_equal(model.predict(renamed), model.predict(rows))


def test_costs_whose_order_is_in_doubt():
    rows, labels = X.assign(score=CHANCES), ["repaid", "defaulted"]
    outcomes, costs = np.array(labels)[y], [[0, 1], [5, 0]]
    with pytest.raises(ValueError, match="Set its classes to two labels"):
        on_column().fit(rows, outcomes)
    with pytest.warns(ArgumentWarning, match=r"sorted order \['defaulted', 'repaid'"):
        on_column(classes=labels, loss=costs).fit(rows, outcomes)
    named = on_column(classes=labels, loss=pd.DataFrame(costs, labels, labels))
    expected = on_column(loss=costs).fit(rows, y)
    assert named.fit(rows, outcomes).loss_ == pytest.approx(expected.loss_)
    on_column(classes=labels, loss=[[0, 2], [2, 0]]).fit(rows, outcomes)


def test_a_blind_rule_with_nothing_but_the_score():
    rows = X[["sex"]].assign(score=CHANCES)
    model = on_column(QUOTA, use_attribute=False, group_estimator=None).fit(rows, y)
    with pytest.warns(ArgumentWarning, match="no column but the score"):
        said = model.set_params(limits=[PARITY <= 0.03]).fit(rows, y).predict(rows)
    assert CHANCES[said == 1].min() < CHANCES[said == 0].max()


def test_a_probability_that_leaves_its_range():
    model = on_column(QUOTA).fit(X.assign(score=CHANCES), y)
    with pytest.warns(ArgumentWarning, match="from 0 to 1 in fit.* such as 650"):
        assert model.predict(X[:2].assign(score=[650, -1])).tolist() == [1, 0]
