"""What every vote accepts at `predict`, and what may not change its answer."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import (
    EPAFPruner,
    FairEnsembleClassifier,
    FairVotingClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Difference, DiscriminativeRisk

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")
FOREST = RandomForestClassifier(4, min_samples_leaf=5, random_state=0)
SEX = {"sensitive_columns": "sex", "random_state": 0}


def votes(model):
    return [
        POAFPruner(model, max_iter=1, **SEX),
        EPAFPruner(model, voting="refined", **SEX),
        FairVotingClassifier([("only", model)], weights="uniform", **SEX),
    ]


def selecting(*text):
    # scikit-learn 1.6 fails to join a sparse block to the columns of a polars frame.
    columns = (
        (OneHotEncoder(sparse_output=False), list(text)),
        ("passthrough", ["x0", "x1", "proxy"]),
    )
    return make_pipeline(make_column_transformer(*columns), FOREST)


LIMITS = [DiscriminativeRisk() <= 0, Difference("selection_rate") <= 0.9]
BLIND = FairEnsembleClassifier(
    selecting("sex", "race"), limits=LIMITS, max_iter=1, **SEX
)


@pytest.mark.parametrize("vote", [*votes(selecting("sex", "race")), BLIND])
def test_columns_are_found_by_name_where_the_members_do_so(raw, vote):
    X, y = raw
    expected = vote.fit(X, y).predict_proba(X)
    turned = X[X.columns[::-1]]
    for rows in turned, turned.assign(id=1), X.drop(columns="x3"):
        assert_array_equal(vote.predict_proba(rows), expected)
    with pytest.raises(ValueError, match="now missing:\n- x0"):
        vote.predict(turned.drop(columns="x0"))


def test_polars_columns_are_found_by_name(raw):
    X, y = pl.DataFrame(raw[0].to_dict("list")), raw[1]
    vote = EPAFPruner(selecting("sex"), **SEX).fit(X, y)
    assert_array_equal(vote.predict(X.select(X.columns[::-1])), vote.predict(X))


@pytest.mark.parametrize("vote", votes(FOREST))
def test_members_that_go_by_position_and_read_the_attribute(data, vote):
    X, y = data
    vote.fit(X, y)
    with pytest.raises(ValueError, match="same order"):
        vote.predict(X[X.columns[::-1]])
    with pytest.raises(ValueError, match="'sex' has missing values"):
        vote.predict(X.assign(sex=np.nan))
    with pytest.raises(ValueError, match="now missing:\n- sex"):
        vote.predict(X.drop(columns="sex"))


@pytest.mark.parametrize("vote", [*votes(selecting("race")), BLIND])
def test_an_attribute_that_is_never_read_may_be_missing(raw, vote):
    X, y = raw
    expected = vote.fit(X, y).predict_proba(X)
    for rows in X.assign(sex=None), X.assign(sex=np.nan), X.drop(columns="sex"):
        assert_array_equal(vote.predict_proba(rows), expected)


def test_trees_that_never_split_on_the_attribute(data):
    X, y = data
    tree = DecisionTreeClassifier(max_depth=3).fit(X.assign(sex=0), y)
    vote = EPAFPruner([FrozenEstimator(tree)], **SEX).fit(X, y)
    assert_array_equal(vote.predict(X.assign(sex=np.nan)), tree.predict(X))


@pytest.mark.parametrize("vote", votes(FOREST))
def test_no_parameter_changes_a_prediction_before_the_next_fit(data, vote):
    X, y = data
    vote = clone(vote).fit(X, y)
    expected, exported = vote.predict_proba(X), vote.to_sklearn().predict(X)
    for name in sorted(vote.get_params(), key=lambda name: "__" not in name):
        if name != "estimators":
            vote.set_params(**{name: "changed"})
        assert_array_equal(vote.predict_proba(X), expected)
    assert_array_equal(vote.to_sklearn().predict(X), exported)


def test_nor_does_another_model_in_a_frozen_member(data):
    X, y = data
    right, wrong = (LogisticRegression(max_iter=500).fit(X, t) for t in (y, 1 - y))
    vote = FairVotingClassifier([("only", FrozenEstimator(right))], weights="uniform")
    vote.fit(X, y).named_estimators["only"].set_params(estimator=wrong)
    assert_array_equal(vote.predict(X), right.predict(X))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_frozen_step_that_saw_the_columns_in_another_order(data):
    X, y = data
    picker = make_column_transformer(("passthrough", ["x3", "sex"]))
    forest = make_pipeline(picker, RandomForestClassifier(4, random_state=0))
    frozen = FrozenEstimator(forest.fit(X[np.roll(X.columns, 3)], y))
    vote = EPAFPruner(frozen, sensitive_columns="sex").fit(X, y)
    assert_array_equal(vote.predict(X[["sex", "x3"]]), vote.predict(X))
    with pytest.raises(ValueError, match="x3"):
        vote.predict(X.drop(columns="x3"))
