"""FairDecisionClassifier as users meet it, and against a linear programme."""

import itertools
import pickle
import re
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_array_equal
from scipy.optimize import linprog
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import (
    SensitiveAttributeWarning,
    UnmetLimitWarning,
    UnreliableEstimateWarning,
)
from sklearn_fairens.inspection import ParetoFrontDisplay
from sklearn_fairens.metrics import discriminative_risk, make_fairness_scorer

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn_fairens.exceptions.FairnessWarning"
)
LINEAR = LogisticRegression(solver="newton-cholesky")
PARITY = Difference("selection_rate", by="sex")
each_mode = pytest.mark.parametrize("use_attribute", [False, True])


def simulate(n_rows, seed, **options):
    X, y = make_biased_classification(n_rows, random_state=seed, **options)
    return X.assign(dept=(X["x0"] + X["sex"] > 0.5).astype(int)), y


X, y = simulate(6000, 0)
X_new, y_new = simulate(30_000, 1)
FROZEN = FrozenEstimator(clone(LINEAR).fit(*simulate(3000, 2)))


def decider(*limits, estimator=FROZEN, **params):
    params = {"sensitive_columns": "sex", "group_estimator": LINEAR} | params
    return FairDecisionClassifier(estimator, limits=list(limits), **params)


def excess(limit, model, X=X_new, y=y_new):
    value = limit.criterion(
        y, model.predict(X), sensitive_features=X[["sex", "race", "age", "dept"]]
    )
    return limit.bound - value if limit.at_least else value - limit.bound


@each_mode
@pytest.mark.parametrize(
    "limits",
    [
        [PARITY <= 0.02],
        [Difference("selection_rate", by=["sex", "race"]) <= 0.08],
        [
            Ratio("selection_rate", by="race", reference=0) >= 0.9,
            Overall("selection_rate") <= 0.3,
        ],
        [Difference(["true_positive_rate", "false_positive_rate"], by="sex") <= 0.03],
        [Difference("precision", by="sex") <= 0.01],
        [Difference("selection_rate", by="sex", given="dept") <= 0.02],
        [Difference(Rate("misses", {"fn": 2}, {"tp": 1, "fn": 1}), by="sex") <= 0.03],
        [Overall("precision") >= 0.9, PARITY <= 0.1],
    ],
    ids=repr,
)
def test_limits_hold_on_new_rows(limits, use_attribute):
    model = decider(
        *limits, sensitive_columns=["sex", "race"], use_attribute=use_attribute
    ).fit(X, y)
    assert model.limits_.index.tolist() == list(map(repr, limits))
    assert model.limits_["met"].all()
    assert max(excess(limit, model) for limit in limits) < 0.06
    assert max(excess(limit, FROZEN) for limit in limits) > 0.04
    assert 0.7 < model.score(X_new, y_new) == pytest.approx(1 - model.error_, abs=0.02)
    risk = discriminative_risk(model, X_new[:300], sensitive_columns=["sex", "race"])
    assert (risk > 0) == use_attribute


class Given(ClassifierMixin, BaseEstimator):
    """Reads its probabilities from the columns after the first."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1] - 1)
        return self

    def predict_proba(self, X):
        return X[:, 1:]

    def predict(self, X):
        return X[:, 1:].argmax(axis=1)


@pytest.mark.parametrize("seed", range(12))
def test_the_loss_is_that_of_the_best_randomised_rule(seed):
    warnings.filterwarnings("ignore", ".*but that says little")
    rng = np.random.default_rng(seed)
    n_rows, n_groups, n_classes = 300, 2 + seed % 2, 2 + seed % 3 // 2
    groups = np.arange(n_rows) % n_groups
    scores = np.array(
        [rng.dirichlet(1 + 2 * np.eye(n_classes)[g % n_classes]) for g in groups]
    )
    labels = np.array([rng.choice(n_classes, p=p) for p in scores])
    costs = (1 - np.eye(n_classes)) * rng.uniform(1, 1 + seed % 4 / 2, (n_classes, 1))
    rows, ratio = np.column_stack([groups, scores]), seed >= 6
    limit = (
        Ratio("selection_rate") >= 0.8
        if ratio
        else Difference("selection_rate") <= 0.05
    )
    model = decider(
        limit,
        estimator=FrozenEstimator(Given().fit(rows, labels)),
        sensitive_columns=0,
        use_attribute=True,
        loss=costs,
    ).fit(rows, None)  # Like the programme, it then has only the probabilities.

    def rate(group, label):
        return (
            np.outer(groups == group, np.eye(n_classes)[label]).ravel()
            * n_groups
            / n_rows
        )

    pairs = itertools.permutations(range(n_groups), 2)
    compared = [1] if n_classes == 2 else range(n_classes)
    gaps = [
        (0.8 if ratio else 1) * rate(a, k) - rate(b, k)
        for a, b in pairs
        for k in compared
    ]
    expected = scores @ costs / n_rows
    one_each = np.kron(np.eye(n_rows), np.ones(n_classes))
    best = linprog(
        expected.ravel(),
        gaps,
        [0 if ratio else 0.05] * len(gaps),
        one_each,
        np.ones(n_rows),
    )
    assert model.limits_["met"].all()
    assert best.fun > expected.min(axis=1).sum() + 0.005
    # Rounding the programme's solution moves up to one row for each rate.
    rounding = n_groups * (n_classes - 1) * costs.max() / n_rows
    assert (
        -1e-9
        <= expected[np.arange(n_rows), model.predict(rows)].sum() - best.fun
        <= rounding
    )
    labelled = clone(model).fit(rows, labels)
    assert labelled.limits_["met"].all()
    counted = [costs[labels, m.predict(rows)].mean() for m in (labelled, model)]
    assert counted[0] <= counted[1]


def test_a_blind_rule_needs_no_attribute():
    model = decider(PARITY <= 0.02, DiscriminativeRisk() <= 0).fit(X, y)
    assert model.limits_["met"].all()
    expected, without = model.predict(X), X.drop(columns="sex")
    for rows in without, X.assign(sex=None), pl.from_pandas(without):
        assert_array_equal(model.predict(rows), expected)
    assert_array_equal(expected, model.decision_function(X) > 0)
    assert not hasattr(model, "predict_proba")
    assert model.estimators_[0].estimator is FROZEN.estimator


@pytest.mark.parametrize("in_X", [False, True])
def test_an_attribute_given_apart(in_X):
    columns = [name for name in X if in_X or name != "sex"]
    model = decider(PARITY <= 0.02, estimator=LINEAR, sensitive_columns=None)
    model.fit(X[columns], y, sensitive_features=X["sex"])
    said = model.predict(X_new[columns])
    assert PARITY(None, said, sensitive_features=X_new["sex"]) < 0.05
    assert_array_equal(model.predict(X_new.assign(sex=0)[columns]), said)


def test_a_rule_that_reads_an_attribute_given_apart_is_not_blind():
    model = decider(
        PARITY <= 0.02, estimator=LINEAR, sensitive_columns=None, use_attribute=True
    )
    model.fit(X, y, sensitive_features=X["sex"])
    with pytest.raises(ValueError, match="this one reads it"):
        model.with_limits([DiscriminativeRisk() <= 0])


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize(
    "learner", [LINEAR, RidgeClassifier(class_weight={0: 1, 1: 4})]
)
def test_cut_offs_can_be_read(learner, pos_label):
    fitted = clone(learner).fit(X_new, y_new)
    model = decider(
        PARITY <= 0.02,
        estimator=FrozenEstimator(fitted),
        use_attribute=True,
        pos_label=pos_label,
    ).fit(X, y)
    if learner is LINEAR:
        scores = fitted.predict_proba(X)[:, pos_label]
    else:
        scores = fitted.decision_function(X) * (2 * pos_label - 1)
    assert model.cut_offs_["above"].all()
    assert_array_equal(
        model.predict(X) == pos_label, scores > X["sex"].map(model.cut_offs_["cut_off"])
    )
    assert model.score(X_new, y_new) > 0.755
    with pytest.warns(SensitiveAttributeWarning, match="fit did not see"):
        model.predict(X.assign(sex=2))


def test_a_limit_on_risk_hides_its_attribute():
    limits = DiscriminativeRisk(by="race") <= 0.01, PARITY <= 0.02
    model = decider(*limits, sensitive_columns=["sex", "race"], use_attribute=True).fit(
        X, y
    )
    assert (
        DiscriminativeRisk(by="race")(model, X)
        == 0
        < DiscriminativeRisk(by="sex")(model, X)
    )
    with pytest.raises(ValueError, match="Fit again"):
        model.with_limits([DiscriminativeRisk() <= 0.01])


def test_a_poor_group_model_costs_accuracy_and_not_fairness():
    poor = DecisionTreeClassifier(max_depth=1)
    good, bad = (
        decider(PARITY <= 0.02, group_estimator=e).fit(X, y) for e in (LINEAR, poor)
    )
    assert excess(PARITY <= 0.02, bad) < 0.03
    assert bad.score(X_new, y_new) < good.score(X_new, y_new)
    with pytest.warns(UnmetLimitWarning):
        decider(
            PARITY <= 0.02,
            Overall("accuracy") >= 0.75,
            group_estimator=DummyClassifier(),
        ).fit(X, y)


@each_mode
def test_several_classes_and_a_continuous_attribute(use_attribute):
    rows, codes = simulate(12_000, 3, n_classes=3)
    labels = np.array(["low", "mid", "high"])[codes]
    model = decider(
        PARITY <= 0.03,
        Overall("accuracy") >= 0.5,
        estimator=LINEAR,
        use_attribute=use_attribute,
    )
    model.fit(rows[:6000], labels[:6000])
    assert excess(PARITY <= 0.03, model, rows[6000:], labels[6000:]) < 0.04
    assert_array_equal(
        model.predict(X), model.classes_[model.decision_function(X).argmax(axis=1)]
    )

    name = "weighted_demographic_parity"
    by_age = decider(
        sensitive_columns="age",
        max_unfairness={name: 0.02},
        use_attribute=use_attribute,
    ).fit(X, y)
    scorer = make_fairness_scorer(name, sensitive_columns="age")
    assert -scorer(by_age, X_new, y_new) < 0.035 < -scorer(FROZEN, X_new, y_new)


def test_losses_and_weights():
    scores = FROZEN.predict_proba(X)[:, 1]
    plain = {"sensitive_columns": None}
    costly = decider(loss=pd.DataFrame([[0, 5], [1, 0]], [1, 0], [1, 0]), **plain).fit(
        X, y
    )
    assert np.mean(costly.predict(X) == (scores > 1 / 6)) > 0.98
    rare = y * (np.arange(len(y)) % 3 == 0)
    best = max(f1_score(rare, scores > cut) for cut in np.linspace(0.1, 0.9, 17))
    model = decider(loss="f1", **plain).fit(X, rare)
    assert (
        best - 0.01 < f1_score(rare, model.predict(X)) == pytest.approx(1 - model.loss_)
    )

    weights = np.where(X["x1"] * (X["sex"] - 0.5) > 0, 4.0, 1.0)
    model = decider(PARITY <= 0.02, use_attribute=True).fit(X, y, weights)
    gap = PARITY(
        y, model.predict(X), sensitive_features=X["sex"], sample_weight=weights
    )
    assert 0.02 >= gap == pytest.approx(model.limits_["estimate"].item())


@each_mode
def test_other_limits_need_no_model(use_attribute, monkeypatch):
    options = {"sensitive_columns": ["sex", "race"], "use_attribute": use_attribute}
    model = pickle.loads(pickle.dumps(decider(PARITY <= 0.1, **options).fit(X, y)))
    before, limit = model.predict(X), Ratio("selection_rate", by="race") >= 0.9
    with monkeypatch.context() as patch:
        for method in "fit", "predict_proba":
            patch.delattr(LogisticRegression, method)
        other, frontier = model.with_limits([limit]), model.frontier_
    assert_array_equal(other.predict(X), decider(limit, **options).fit(X, y).predict(X))
    assert_array_equal(model.predict(X), before)
    assert (other.limits, model.limits) == ([limit], [PARITY <= 0.1])
    assert frontier["error"].is_monotonic_increasing
    assert frontier["unfairness"].is_monotonic_decreasing
    assert frontier["unfairness"].min() < 0.01 < 0.15 < frontier["unfairness"].max()
    display = ParetoFrontDisplay.from_estimator(model)
    assert display.pick == pytest.approx(
        (model.limits_["estimate"].item(), 1 - model.error_)
    )
    assert display.max_unfairness == 0.1
    pyplot.close("all")


def test_coarse_scores_are_searched_off_the_path():
    tree = DecisionTreeClassifier(max_depth=4, random_state=0).fit(X_new, y_new)
    model = decider(PARITY <= 0.02, estimator=FrozenEstimator(tree), use_attribute=True)
    assert excess(PARITY <= 0.02, model.fit(X, y), X, y) <= 0


def test_a_tiny_group_in_the_way_is_named():
    rows = X.assign(sex=np.where(np.arange(len(X)) == y.argmax(), 2, X["sex"]))
    limit = Difference("selection_rate") <= 0.002
    with pytest.warns(UserWarning) as caught:
        model = decider(limit, use_attribute=True).fit(rows, y)
    (unmet,) = (str(w.message) for w in caught if w.category is UnmetLimitWarning)
    assert repr(limit) in unmet and " 2" in unmet and "min_share" in unmet
    assert not model.limits_["met"].all()


@pytest.mark.parametrize(
    ("others", "reference"), [(0, None), (X["sex"], 2)], ids=["of two", "reference"]
)
def test_min_share_is_not_advised_for_a_group_that_must_stay(others, reference):
    rows = X.assign(sex=np.where(np.arange(len(X)) == y.argmax(), 2, others))
    limit = Difference("selection_rate", reference=reference) <= 0.002
    with pytest.warns(UserWarning) as caught:
        decider(limit, use_attribute=True).fit(rows, y)
    (unmet,) = (str(w.message) for w in caught if w.category is UnmetLimitWarning)
    assert "min_share" not in unmet
    # The lone row of group 2 is either selected or not.
    assert re.search(r" 2 \((a rate of )?[01]\)", unmet)


@pytest.mark.parametrize(
    "learner",
    [
        RandomForestClassifier(10, min_samples_leaf=5, random_state=0),
        DecisionTreeClassifier(random_state=0),
    ],
)
def test_training_rows_are_noticed(learner):
    frozen = FrozenEstimator(clone(learner).fit(X[:3000], y[:3000]))
    model = decider(PARITY <= 0.5, estimator=frozen, use_attribute=True)
    model.fit(X[3000:], y[3000:])
    with pytest.warns(UnreliableEstimateWarning, match="own training rows"):
        model.fit(X[:3000], y[:3000])


@each_mode
def test_a_certificate(use_attribute):
    limits = [PARITY <= 0.1, Overall("selection_rate") >= 0.55]
    model = decider(*limits, confidence=0.95, use_attribute=use_attribute).fit(X, y)
    table = model.limits_
    assert table["met"].all()
    assert table["estimate"].iloc[0] < table["upper_bound"].iloc[0] <= 0.1
    assert table["estimate"].iloc[1] > table["lower_bound"].iloc[1] >= 0.55
    assert -0.1 < max(excess(limit, model) for limit in limits) < 0


@pytest.mark.parametrize("seed", range(3))
def test_a_hard_test_is_not_passed_by_selecting_nearly_everybody(seed):
    rows = make_biased_classification(3000, random_state=seed)
    limit = Difference("true_positive_rate", by="sex") <= 0.03
    linear = LogisticRegression(solver="newton-cholesky")
    model = FairDecisionClassifier(linear, limits=[limit], confidence=0.95)
    with pytest.warns(UnmetLimitWarning):
        model.fit(*rows)
    assert model.score(X_new.drop(columns="dept"), y_new) > 0.7
    with pytest.warns(UnmetLimitWarning, match="could not be certified"):
        failed = model.with_limits([PARITY <= 0.01, Overall("selection_rate") <= 0.9])
    assert not failed.limits_["met"].any()


def test_in_a_pipeline_in_a_search():
    model = make_pipeline(
        StandardScaler().set_output(transform="pandas"), decider(estimator=LINEAR)
    )
    search = GridSearchCV(
        model,
        {"fairdecisionclassifier__limits": [[PARITY <= 0.3], [PARITY <= 0.02]]},
        scoring=make_fairness_scorer(PARITY),
        cv=2,
        error_score="raise",
    )
    assert search.fit(X, y).best_index_ == 1


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (
            {"estimator": FixedThresholdClassifier(LINEAR)},
            "replace the cut-off.*costs in loss",
        ),
        ({"estimator": StandardScaler()}, "predict_proba"),
        ({"group_estimator": FROZEN}, "can't be frozen"),
        (
            {"sensitive_columns": None, "limits": [Difference("precision") <= 0.1]},
            "No sensitive",
        ),
        (
            {"sensitive_columns": None, "limits": [DiscriminativeRisk() <= 0]},
            "is not set",
        ),
        (
            {"sensitive_columns": None, "limits": None, "use_attribute": True},
            "Put it in X",
        ),
    ],
)
def test_refusals(params, message):
    with pytest.raises(ValueError, match=message):
        decider(PARITY <= 0.1).set_params(**params).fit(X, y)
