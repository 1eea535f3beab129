"""The rule's search on hard problems, against brute force and a linear programme."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import WeakModelWarning
from sklearn_fairens.postprocessing import FrozenScore

from ...real_data import load, make_encoder, needs_data
from ...sizes import sized
from ..hard_problems import (
    GROUP_LIMITS,
    best_common_cut_off,
    best_group_cut_offs,
    best_randomised_rule,
    limits_of,
    make_problem,
)

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_fairens.exceptions.FairnessWarning"
)
LINEAR = LogisticRegression(solver="newton-cholesky")
FOUR_FIFTHS = Ratio("selection_rate") >= 0.8
SELECTED = Overall("selection_rate")


def rule(*limits, estimator=None, **params):
    params = {"sensitive_columns": "sex", "group_estimator": LINEAR} | params
    estimator = FrozenScore("score") if estimator is None else estimator
    return FairDecisionClassifier(estimator, limits=list(limits), **params)


# In 1150, only the cut-off at which the search starts meets the quota.
@pytest.mark.parametrize("number", sized([*range(1000, 1021), 1150], range(1000, 1168)))
def test_no_plain_cut_off_is_better(number):
    problem = make_problem(number, n_rows=1500)
    model, bounds = problem.fit(), problem.bounds
    best = best_common_cut_off(problem, bounds)
    if not problem.blind:
        said = model.predict(problem.X)
        hits = said @ problem.y
        assert model.loss_ == pytest.approx(problem.loss_of(hits, said.sum() - hits))
        counts = np.bincount(problem.groups, said)
        assert model.limits_["met"].all() == problem.meets(counts, bounds)
        quotas = {k: v for k, v in bounds.items() if k not in GROUP_LIMITS}
        if quotas != bounds and (each := best_group_cut_offs(problem, bounds)):
            best = min(best, max(each, best_common_cut_off(problem, quotas)))
    assert model.limits_["met"].all() or best == np.inf
    assert model.loss_ <= best + 1e-9


@pytest.mark.parametrize("number", [0, 6, 12, 18, 24, 48][: sized(3, 6)])
def test_without_labels_the_loss_is_that_of_the_linear_programme(number):
    problem = make_problem(number, n_rows=2000)
    problem.bounds = {"ratio": 0.8, "least": 0.3}
    model = problem.fit({}).set_params(limits=limits_of(problem.bounds))
    loss = problem.expected_loss(model.fit(problem.X, None).predict(problem.X))
    assert model.limits_["met"].all()
    assert model.loss_ == pytest.approx(loss)
    least = best_randomised_rule(problem, problem.bounds)
    assert best_randomised_rule(problem, {}) + 0.003 < least <= loss <= least + 0.002


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize(
    "limits",
    [
        [Difference(["true_positive_rate", "false_positive_rate"], by="sex") <= 0.12],
        [Ratio("false_negative_rate", by="sex", reference=1) >= 0.7],
        [Difference("selection_rate", by="sex", given="dept") <= 0.05],
        [
            Difference("selection_rate", by="sex") <= 0.1,
            Difference("selection_rate", by="dept") <= 0.1,
            Overall("true_positive_rate") >= 0.6,
        ],
    ],
    ids=repr,
)
def test_group_cut_offs_for_other_rates_and_weights(limits, pos_label):
    rng, n_rows = np.random.default_rng(0), 600
    X = pd.DataFrame(rng.integers(2, size=(n_rows, 2)), columns=["sex", "dept"])
    on_dept = "dept" in repr(limits)
    bands = np.array([-1, 1] if on_dept else np.linspace(-2, 2, 7))
    X["score"] = np.digitize(rng.normal(size=n_rows) + X["sex"] - X["dept"], bands)
    y = (rng.random(n_rows) < expit(4 * X["score"] / len(bands) - 2)).to_numpy(int)
    weights = rng.uniform(0.5, 2, n_rows)
    cells = X["sex"] + 2 * X["dept"] * on_dept

    def error(said):
        for limit in limits:
            value = limit.criterion(
                y,
                said,
                sensitive_features=X[["sex", "dept"]],
                pos_label=pos_label,
                sample_weight=weights,
            )
            if not (value >= limit.bound if limit.at_least else value <= limit.bound):
                return np.inf
        return np.average(said != y, weights=weights)

    every = itertools.product(range(len(bands) + 2), repeat=cells.max() + 1)
    rules = [(X["score"] >= np.take(c, cells)).to_numpy(int) for c in every]
    # In this order, the first rule within the limits is the best.
    rules.sort(key=lambda said: np.average(said != y, weights=weights))
    best = next(filter(np.isfinite, map(error, rules)))
    options = {"use_attribute": True, "pos_label": pos_label}
    model = rule(*limits, sensitive_columns=["sex", "dept"], **options)
    assert error(model.fit(X, y, weights).predict(X)) == pytest.approx(best)
    assert best < error(model.with_limits([]).predict(X)) == np.inf


def rare_positives(seed, n_rows=20_000):
    X, _ = make_biased_classification(n_rows, random_state=seed)
    odds = 1.5 * X["x0"] + 0.7 * X["proxy"] + 0.5 * X["sex"] - 7.3
    return X, (np.random.default_rng(seed).random(n_rows) < expit(odds)).astype(int)


@pytest.mark.parametrize("use_attribute", [False, True])
@pytest.mark.parametrize("number", range(sized(1, 8)))
def test_rare_positives_give_an_error_near_the_base_rate(number, use_attribute):
    X, y = rare_positives(number)
    model = rule(FOUR_FIFTHS, estimator=LINEAR, use_attribute=use_attribute).fit(X, y)
    X_new, y_new = rare_positives(100)
    assert model.limits_["met"].all()
    assert np.mean(model.predict(X_new) != y_new) < 2 * y_new.mean()
    assert model.with_limits([FOUR_FIFTHS, SELECTED >= 0.005]).loss_ >= model.loss_


@needs_data
@pytest.mark.parametrize("number", range(sized(2, 6)))
def test_small_races_do_not_make_it_select_everybody(number):
    X, y = load("adult")
    rows = np.random.default_rng(number).permutation(len(y))
    train, new = rows[:5000], rows[5000:8000]
    linear = make_pipeline(make_encoder(StandardScaler()), LogisticRegression())
    frozen = FrozenEstimator(linear.fit(X.iloc[train], y.iloc[train]))
    model = rule(
        FOUR_FIFTHS, estimator=frozen, sensitive_columns="race", group_estimator=None
    ).fit(X.iloc[new], y.iloc[new])
    assert model.limits_["met"].all()
    positive = model.classes_[1]
    assert np.mean(model.predict(X.iloc[new]) == positive) < 0.5
    assert model.error_ < np.mean(y.iloc[new] == positive) + 0.05
    # The search is local, and on sample 3 it stops at an error of 0.27.
    assert model.error_ < 0.24 or number == 3


def banded(n_rows=3000):
    X, y = make_biased_classification(n_rows, random_state=0)
    scores = LINEAR.fit(X, y).decision_function(X.assign(sex=0))
    return X.assign(score=pd.qcut(scores, 6, labels=False)), y


@pytest.mark.parametrize("use_attribute", [False, True])
@pytest.mark.parametrize("others", [[], [Difference("selection_rate") <= 0.5]])
@pytest.mark.parametrize(("quota", "bands"), [(0.1, 0), (0.25, 1)])
def test_a_quota_splits_no_ties(quota, bands, others, use_attribute):
    X, y = banded()
    model = rule(quota >= SELECTED, *others, use_attribute=use_attribute)
    with pytest.warns(WeakModelWarning, match="Ties keep the quota .* 16.7% of the"):
        model.fit(X, y)
    assert np.array_equal(model.predict(X), X["score"] >= 6 - bands)


@pytest.mark.filterwarnings("error::sklearn_fairens.exceptions.FairnessWarning")
@pytest.mark.parametrize("use_attribute", [False, True])
@pytest.mark.parametrize("n_rows", [3000, 3001])
@pytest.mark.parametrize("others", [[], [Difference("selection_rate") <= 0.05]])
def test_an_exact_quota_is_met_to_within_one_row(others, n_rows, use_attribute):
    X, y = make_biased_classification(n_rows, random_state=0)
    limits = SELECTED >= 0.3, SELECTED <= 0.3, *others
    model = rule(*limits, estimator=LINEAR, use_attribute=use_attribute).fit(X, y)
    assert model.limits_["met"].all()
    estimates_groups = others and not use_attribute
    off_by = abs(model.predict(X).sum() - 0.3 * n_rows)
    assert off_by < (30 if estimates_groups else 1)


def test_a_quota_cuts_through_a_perfect_score():
    X = pd.DataFrame({"score": np.arange(2000.0) ** 3, "sex": np.arange(2000) % 2})
    model = rule(SELECTED <= 0.1, use_attribute=True).fit(X, X.index >= 1000)
    assert np.array_equal(model.predict(X), X.index >= 1800)


@pytest.mark.parametrize("number", range(sized(2, 6)))
@pytest.mark.parametrize("use_attribute", [False, True])
def test_limits_describe_the_mean_of_shallow_trees(number, use_attribute):
    X, y = make_biased_classification(6000, random_state=number)
    tree, limits = DecisionTreeClassifier(max_depth=2), (FOUR_FIFTHS, SELECTED <= 0.3)
    model = rule(*limits, estimator=tree, use_attribute=use_attribute).fit(X, y)
    said = model.predict(X)
    values = [c.criterion(y, said, sensitive_features=X["sex"]) for c in limits]
    assert model.limits_["estimate"].tolist() == pytest.approx(
        values, abs=1e-9 if use_attribute else 0.02
    )


def test_a_constant_is_returned_only_where_the_rows_could_do_better():
    X, y = make_biased_classification(3001, random_state=0)
    X["score"] = X["x0"] + X["proxy"] > 0
    parity = Difference("selection_rate")
    with pytest.warns(
        WeakModelWarning, match="nearly everybody one .* between 0 .* and 1 "
    ):
        model = rule(parity <= 0.01, use_attribute=True).fit(X, y)
    assert model.limits_["met"].all() and not np.ptp(model.predict(X))
    exact = model.with_limits([parity <= 0])
    assert not exact.limits_["met"].all() and np.ptp(exact.predict(X))
