"""FaUCIClassifier among scikit-learn's checks and meta-estimators."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_fairens import (
    EPAFPruner,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.metrics import weighted_demographic_parity

from ..real_data import load, make_encoder, needs_data, split
from ..sizes import long_only
from .data import make_data, small

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, y = make_data()


def parity(y_pred, attribute):
    return weighted_demographic_parity(y, y_pred, sensitive_features=X[attribute])


def test_bagging_by_position():
    member = small(sensitive_columns=[0], fairness_weight=3)
    bag = BaggingClassifier(member, n_estimators=3, random_state=0).fit(X, y)
    assert parity(bag.predict(X), "sex") < 0.03
    assert bag.score(X, y) > 0.8


def test_bagging_drops_names_and_the_error_says_to_use_positions():
    with pytest.raises(ValueError, match="no column names.*use positions"):
        BaggingClassifier(small()).fit(X, y)


def test_bagging_on_some_features_takes_routed_values():
    with config_context(enable_metadata_routing=True):
        member = small(sensitive_columns=None, fairness_weight=3).set_fit_request(
            sensitive_features=True, sample_weight=True
        )
        bag = BaggingClassifier(member, n_estimators=3, max_features=3, random_state=0)
        bag.fit(X, y, sensitive_features=X["sex"])
    assert any(features[0] != 0 for features in bag.estimators_features_)
    for model, features in zip(bag.estimators_, bag.estimators_features_, strict=True):
        assert parity(model.predict(X.to_numpy()[:, features]), "sex") < 0.05


def test_one_hot_groups_behind_a_column_transformer():
    raw = X.assign(region=X["region"].map({-1: "east", 0: "north", 1: "south"}))
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first", sparse_output=False), ["region"]),
        remainder=StandardScaler(),
        verbose_feature_names_out=False,
    ).set_output(transform="pandas")
    model = small(
        sensitive_columns={"region": ["region_north", "region_south"]},
        fairness_weight={"region": 3},
    )
    assert (
        parity(make_pipeline(encoder, model).fit(raw, y).predict(raw), "region") < 0.02
    )


def test_an_attribute_outside_x_is_routed_through_folds():
    proxy = X.drop(columns="sex").assign(proxy=np.sin(X.index) / 4 + X["sex"])
    with config_context(enable_metadata_routing=True):
        model = small(sensitive_columns=None, fairness_weight=3)
        y_pred = cross_val_predict(
            make_pipeline(
                StandardScaler(), model.set_fit_request(sensitive_features=True)
            ),
            proxy,
            y,
            cv=2,
            params={"sensitive_features": X["sex"]},
        )
    assert parity(y_pred, "sex") < 0.03


@long_only
@needs_data
def test_defaults_close_the_gap_between_the_sexes_on_adult():
    train, test, y_train, y_test = split(*load("adult"), 0)
    model = make_pipeline(
        make_encoder(), StandardScaler(), FaUCIClassifier(random_state=0)
    ).fit(train, y_train, fauciclassifier__sensitive_features=train["sex"])
    y_pred = model.predict(test)
    gap = weighted_demographic_parity(y_test, y_pred, sensitive_features=test["sex"])
    assert gap <= 0.015
    assert np.mean(y_pred == y_test) >= 0.83


@pytest.mark.filterwarnings("ignore:The pruned vote is no better")
@pytest.mark.parametrize("Pruner", [POAFPruner, EPAFPruner])
def test_bagged_under_a_pruner(Pruner):
    position = X.columns.get_loc("sex")
    bagging = BaggingClassifier(small(sensitive_columns=[position]), 4)
    pruner = Pruner(bagging, sensitive_columns="sex", max_estimators=3, random_state=0)
    plain = small(fairness_weight=0).fit(X, y)
    assert (
        parity(pruner.fit(X, y).predict(X), "sex") < parity(plain.predict(X), "sex") / 2
    )
    assert pruner.error_ == pytest.approx(1 - pruner.score(X, y))


def test_as_a_member_of_a_fair_vote():
    members = [
        ("plain", small(fairness_weight=0)),
        ("fair", small(sensitive_columns=["sex"])),
    ]
    limit = parity(members[0][1].fit(X, y).predict(X), "sex") / 2
    vote = FairVotingClassifier(
        members,
        sensitive_columns="sex",
        voting="soft",
        fairness="weighted_demographic_parity",
        max_unfairness=limit,
        cv=2,
        random_state=0,
    ).fit(X, y)
    assert vote.limits_["met"].all()
    assert vote.weights_.min() > 0
    assert parity(vote.predict(X), "sex") < 1.3 * limit
