"""Rare classes, guessed labels, other containers, and parameters set after fit."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from sklearn_fairens import FaUCIClassifier
from sklearn_fairens.criteria import Difference, DiscriminativeRisk, Overall, Ratio
from sklearn_fairens.exceptions import (
    LabelWarning,
    UnreliableEstimateWarning,
    WeakModelWarning,
)

from .data import IMPACT, PARITY, make_data, small

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::sklearn.exceptions.ConvergenceWarning"
)
X, y = make_data()


def test_no_parameter_changes_a_prediction_in_a_released_pickle():
    model = small(max_iter=8, activation="tanh").fit(X, y)
    expected = model.predict_proba(X)
    added = "_activation_", "class_weight", "held_out_limits_", "limits", "limits_"
    for name in added:
        delattr(model, name)
    opened = pickle.loads(pickle.dumps(model)).set_params(activation="relu")
    assert_array_equal(opened.predict_proba(X), expected)
    again = pickle.loads(pickle.dumps(opened))
    assert_array_equal(again.predict_proba(X), expected)


def test_rare_positives_point_to_class_weights_which_cure_it():
    rows, _ = make_data(6000)
    score = 1.5 * rows["skill"] + np.random.default_rng(1).logistic(size=6000)
    rare = (score > score.quantile(0.995)).to_numpy()
    with pytest.warns(WeakModelWarning, match="0.50% .* class_weight='balanced'"):
        small(max_iter=20).fit(rows, rare)
    predicted = (
        small(class_weight="balanced", max_iter=20).fit(rows, rare).predict(rows)
    )
    assert predicted[rare].mean() > 0.7
    assert predicted[~rare].mean() < 0.3


def test_class_weights_are_row_weights_of_the_cross_entropy():
    def proba(sample_weight=None, **params):
        model = small(max_iter=8, fairness_weight=0, **params)
        return model.fit(X, labels, sample_weight).predict_proba(X)

    labels = np.where(X["skill"] + y > 1.5, "yes", "no")
    assert_allclose(proba(class_weight={"yes": 4}), proba(1 + 3 * (labels == "yes")))
    weights = 1 + X["sex"]
    totals = weights.groupby(labels).transform("sum")
    balanced = weights * weights.sum() / (2 * totals)
    assert_allclose(proba(weights, class_weight="balanced"), proba(balanced))


def test_class_weights_leave_a_quota_about_people():
    quota = Overall("selection_rate") <= 0.5
    # With these weights, saying yes to everyone would cost less than the quota allows.
    with pytest.warns(WeakModelWarning, match="worse than a constant.*a quota"):
        model = small(class_weight={1: 9}, limits=[quota]).fit(X, y)
    assert 0.45 < model.predict(X).mean() <= 0.5


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [
        ({"1": 2}, r"labels are \[0, 1\]"),
        ({1: -1}, "non-negative"),
        ({1: 0}, "one class"),
    ],
)
def test_wrong_class_weights(class_weight, message):
    with pytest.raises(ValueError, match=message):
        small(class_weight=class_weight).fit(X, y)


def test_small_groups_strengthen_the_automatic_weight_decay():
    def alpha(groups, **params):
        model = small(max_iter=1, sensitive_columns=None, **params)
        return model.fit(X, y, sensitive_features=groups).alpha_

    few, usual = np.arange(len(y)) < 75, alpha(None, fairness_weight=0)
    assert alpha(X["sex"]) == alpha(few, group_weights="frequency") == usual
    assert alpha(few) == pytest.approx(usual * np.sqrt((0.25 / 0.05 + 0.25 / 0.95) / 2))


@pytest.mark.parametrize(
    "params",
    [
        {"fairness": IMPACT, "fairness_weight": 0.01},
        {"fairness": Ratio("selection_rate"), "fairness_weight": 0.01},
        {"limits": [Overall("selection_rate") <= 0.9]},
    ],
)
def test_a_guessed_positive_class_is_named_where_it_matters(params):
    words = np.where(y * (X["skill"] > 0), "advance", "reject")
    with pytest.warns(LabelWarning, match="'reject' is taken as the pos") as caught:
        small(max_iter=20, **params).fit(X, words)
    assert [w.filename for w in caught if w.category is LabelWarning] == [__file__]
    small(max_iter=20, pos_label="advance", **params).fit(X, words)
    small(max_iter=20, fairness=PARITY).fit(X, words)


@pytest.mark.parametrize(
    ("table", "column"), [(pl.DataFrame, pl.Series), (pa.table, pa.array)]
)
def test_polars_and_pyarrow_give_the_result_of_pandas(table, column):
    def fit(rows, labels, weights, groups):
        limits = [
            DiscriminativeRisk() <= 0.3,
            Difference("precision", by="team") <= 0.5,
        ]
        model = small(max_iter=8, fairness={"team": PARITY}, limits=limits)
        with pytest.warns(UnreliableEstimateWarning, match="'team' rests on"):
            return model.fit(rows, labels, weights, groups)

    words = np.array(["no", "yes"])[y].tolist()
    weights, teams = (1.0 + X["sex"]).tolist(), X["region"].astype(str).tolist()
    expected = fit(X, words, weights, {"team": teams})
    rows = table(X.to_dict("list"))
    model = fit(rows, column(words), column(weights), table({"team": teams}))
    assert_allclose(model.predict_proba(rows), expected.predict_proba(X))
    assert_array_equal(model.predict(rows), expected.predict(X))
    assert_array_equal(model.feature_names_in_, X.columns)
    assert_frame_equal(model.limits_, expected.limits_)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(table(X[X.columns[::-1]].to_dict("list")))
    with pytest.raises(ValueError, match="'team' of X holds text"):
        FaUCIClassifier().fit(table({"team": teams}), words)
