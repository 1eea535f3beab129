"""The pruners as users meet them."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_fairens import EPAFPruner, POAFPruner
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import demographic_parity_difference, discriminative_risk

from .. import real_data
from ..real_data import make_encoder, needs_data
from ..sizes import long_only

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")
PARITY = "demographic_parity_difference"


def forest(n_trees=15, random_state=0):
    trees = RandomForestClassifier(
        n_trees, min_samples_leaf=5, random_state=random_state
    )
    return make_pipeline(make_encoder(), trees)


@pytest.fixture(
    params=[POAFPruner(max_iter=6), EPAFPruner(), EPAFPruner(n_partitions=3)], ids=repr
)
def pruner(request):
    return clone(request.param).set_params(
        estimator=forest(), sensitive_columns="sex", max_estimators=5, random_state=0
    )


def test_the_vote_is_that_of_the_kept_trees(pruner, raw):
    X, y = raw
    encoder, trees = whole = forest().fit(X, y)
    pruner.set_params(estimator=FrozenEstimator(whole)).fit(X, y)
    assert pruner.estimators_ == [
        trees.estimators_[i] for i in np.flatnonzero(pruner.support_)
    ]
    yes = np.mean(
        [tree.predict(encoder.transform(X)) for tree in pruner.estimators_], axis=0
    )
    assert_allclose(pruner.predict_proba(X), np.column_stack([1 - yes, yes]))
    assert_array_equal(pruner.predict(X), np.where(yes > 0.5, "yes", "no"))


def test_pruned_estimator_is_free_of_the_ensemble(pruner, raw):
    X, y = raw
    whole = forest(60).fit(X, y)
    pruner.set_params(estimator=FrozenEstimator(whole)).fit(X, y)
    stored = pickle.dumps(pruner.pruned_estimator_)
    assert b"RandomForestClassifier" not in stored
    assert len(stored) < 0.15 * len(pickle.dumps(whole))
    small = clone(pickle.loads(stored)).fit(X[:5], y[:5])
    assert_array_equal(small.predict_proba(X), pruner.predict_proba(X))
    for model in (pruner, small):
        assert_array_equal(model.predict(X[X.columns[::-1]]), pruner.predict(X))
        with pytest.raises(ValueError, match="'sex' has missing values"):
            model.predict(X.assign(sex=None))


def test_the_default_takes_raw_frames(raw):
    X, y = raw
    pruner = EPAFPruner(sensitive_columns="sex", random_state=0)
    expected = pruner.fit(X, y).predict(X)
    assert len(pruner.support_) == 100
    frame = pl.DataFrame({name: X[name].tolist() for name in X})
    assert_array_equal(pruner.fit(frame, y).predict(frame), expected)


@pytest.mark.parametrize("routing", [False, True])
def test_as_a_last_step(raw, routing):
    X, y = raw
    columns = {"sex": ["onehotencoder__sex_Female", "onehotencoder__sex_Male"]}
    outer = POAFPruner(forest(), sensitive_columns="sex", random_state=0)
    inner = POAFPruner(forest()[-1], sensitive_columns=columns, random_state=0)
    with config_context(enable_metadata_routing=routing):
        pipeline = make_pipeline(make_encoder().set_output(transform="pandas"), inner)
        assert_array_equal(pipeline.fit(X, y).predict(X), outer.fit(X, y).predict(X))
    assert inner.unfairness_ == outer.unfairness_


def test_a_frozen_ensemble_is_not_refitted_by_a_search(pruner, raw):
    X, y = raw
    whole = forest().fit(X[:200], y[:200])
    before = joblib.hash(whole)
    pruner.set_params(estimator=FrozenEstimator(whole))
    search = GridSearchCV(pruner, {"max_estimators": [1, 3]}, cv=2, error_score="raise")
    kept = search.fit(X[200:], y[200:]).best_estimator_.estimators_
    assert set(kept) <= set(whole[-1].estimators_)
    assert joblib.hash(whole) == before


def test_weights_act_like_repeated_rows_in_the_choice(pruner, raw):
    X, y = raw
    pruner.set_params(estimator=FrozenEstimator(forest().fit(X, y)))
    repeats = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), repeats)
    repeated = clone(pruner).fit(X.iloc[rows], y.iloc[rows])
    pruner.fit(X, y, sample_weight=repeats)
    assert_array_equal(pruner.support_, repeated.support_)
    assert pruner.unfairness_ == pytest.approx(repeated.unfairness_)


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_the_ensemble(pruner, raw, routing):
    X, y = raw
    weights = np.where(y == "yes", 5, 1)
    whole = forest().fit(X, y, randomforestclassifier__sample_weight=weights)
    with config_context(enable_metadata_routing=routing):
        pruner.fit(X, y, sample_weight=weights)
    assert pruner.ensemble_error_ == pytest.approx(
        np.average(whole.predict(X) != y, weights=weights)
    )


def test_weights_that_cannot_be_passed_on(data):
    sampling = make_sampling_pipeline(RandomUnderSampler(), RandomForestClassifier(3))
    for estimator, message in [
        (sampling, "sampler"),
        ([KNeighborsClassifier()], "not support"),
    ]:
        with pytest.raises(ValueError, match=message):
            EPAFPruner(estimator, sensitive_columns="sex").fit(*data, np.ones(400))


def test_validation_rows_are_unseen(pruner, data):
    X = data[0]
    noise = np.random.default_rng(0).integers(2, size=len(X))
    pruner.set_params(estimator=RandomForestClassifier(9, bootstrap=False))
    assert pruner.fit(X, noise).ensemble_error_ == 0
    pruner.set_params(validation_fraction=0.25).fit(X, noise)
    assert pruner.ensemble_error_ > 0.35
    assert pruner.estimators_[0].tree_.n_node_samples[0] == 300


@pytest.mark.parametrize(
    ("asked", "kept"), [(0.29, 29), (0.001, 1), (1.0, 100), (1, 1), (500, 100)]
)
def test_size(data, asked, kept):
    pruner = EPAFPruner(sensitive_columns="sex", max_estimators=asked)
    assert pruner.fit(data[0][:50], data[1][:50]).support_.sum() == kept


def test_one_seed_gives_one_result(pruner):
    X, y = make_biased_classification(9000, random_state=0)
    trees = RandomForestClassifier(12, max_depth=4, max_samples=300)
    pruner.set_params(estimator=trees, sensitive_columns="age", max_alternatives=2)
    serial = clone(pruner).fit(X, y)
    for backend in ("threading", "loky"):
        with joblib.parallel_config(backend=backend):
            pruner.set_params(n_jobs=2).fit(X, y)
        assert_array_equal(pruner.support_, serial.support_)
        assert pruner.ensemble_unfairness_ == serial.ensemble_unfairness_
    assert serial.unfairness_ > 0
    assert serial.error_ == pytest.approx(1 - serial.score(X, y))


def test_every_backend_and_hint_gives_the_sequential_result(pruner, data):
    # Fully grown trees tie, and the forest itself is then asked.
    pruner.set_params(estimator=RandomForestClassifier(6), max_estimators=3)
    serial = clone(pruner).fit(*data)
    for config in [
        {"backend": "multiprocessing"},
        {"backend": "sequential"},
        {"prefer": "processes"},
        {"prefer": "threads"},
        {"require": "sharedmem"},
    ]:
        with joblib.parallel_config(**config):
            pruner.set_params(n_jobs=2).fit(*data)
        assert_array_equal(pruner.support_, serial.support_, err_msg=str(config))
        assert pruner.ensemble_unfairness_ == serial.ensemble_unfairness_, config


def test_a_search_as_the_estimator(pruner, raw):
    grid = {"randomforestclassifier__max_depth": [1, 4]}
    search = GridSearchCV(forest(6), grid, cv=2)
    unfitted = clone(pruner).set_params(estimator=search).fit(*raw)
    pruner.set_params(estimator=FrozenEstimator(search.fit(*raw))).fit(*raw)
    cloned = clone(clone(pruner).set_params(estimator=search)).fit(*raw)
    for other in unfitted, cloned:
        assert_array_equal(other.predict_proba(raw[0]), pruner.predict_proba(raw[0]))
    with pytest.raises(ValueError, match="refit=False"):
        pruner.set_params(estimator=clone(search).set_params(refit=False)).fit(*raw)


def test_a_search_over_too_many_groups_is_refused():
    X, y = make_biased_classification(6000, random_state=0)
    X = X.assign(branch=(np.arange(6000) % 600).astype(str))
    pruner = POAFPruner(
        forest(3), sensitive_columns="branch", fairness=PARITY, max_estimators=2
    )
    with warnings.catch_warnings(action="ignore"):
        with pytest.raises(ValueError, match="600 groups on 2 classes.*set max_iter"):
            pruner.fit(X, y)
        assert pruner.set_params(max_iter=1).fit(X, y).n_iter_ == 1


def test_inputs_are_unchanged_and_a_failed_fit_is_forgotten(pruner, raw):
    X, y = raw
    pruner.set_params(estimator=forest(random_state=None))
    before = joblib.hash(pruner.estimator), X.copy()
    pruner.fit(X, y)
    assert joblib.hash(pruner.estimator) == before[0]
    pd.testing.assert_frame_equal(X, before[1])
    with pytest.raises(ValueError, match="only one value"):
        pruner.fit(X.assign(sex="Male"), y)
    with pytest.raises(NotFittedError):
        check_is_fitted(pruner)


def test_progress(pruner, raw, capsys):
    pruner.fit(*raw)
    assert capsys.readouterr().out == ""
    pruner.set_params(verbose=1).fit(*raw)
    assert len(capsys.readouterr().out.splitlines()) >= 3


def test_warns_only_if_the_pick_is_no_better(raw):
    X, y = raw
    pruner = POAFPruner(forest(), sensitive_columns="sex", random_state=0)
    with warnings.catch_warnings(action="error"):
        pruner.fit(X, y)
    # On fresh rows a large forest is nearly fair, and three of its trees are not.
    X, y = make_biased_classification(4000, direct_bias=0, proxy_bias=0, random_state=0)
    whole = RandomForestClassifier(150, max_features=1, random_state=0)
    frozen = FrozenEstimator(whole.fit(X[:500], y[:500]))
    pruner = EPAFPruner(
        frozen, sensitive_columns="sex", max_estimators=3, accuracy_weight=1
    )
    with pytest.warns(UserWarning, match="no better than the whole ensemble"):
        pruner.fit(X[500:], y[500:])
    assert pruner.error_ > pruner.ensemble_error_
    assert pruner.unfairness_ > pruner.ensemble_unfairness_


def test_groups_from_outside_X(data):
    X, y = data
    sex = X.pop("sex")
    pruner = POAFPruner(forest(), max_unfairness={PARITY: 0.4}, random_state=0)
    pruner.fit(X, y, sensitive_features=sex)
    gap = demographic_parity_difference(y, pruner.predict(X), sensitive_features=sex)
    assert pruner.unfairness_ == pytest.approx(gap)
    assert gap <= 0.4 < pruner.ensemble_unfairness_
    with pytest.raises(ValueError, match="sampler"):
        pruner.fit(X, y, sensitive_features=sex[:-1])
    with pytest.raises(ValueError, match="No sensitive attribute"):
        pruner.fit(X, y)
    with pytest.raises(ValueError, match="nothing to change"):
        POAFPruner(forest()).fit(X, y, sensitive_features=sex)


def test_unreachable_limits_give_the_nearest_vote(raw):
    pruner = POAFPruner(
        forest(), sensitive_columns="sex", fairness=PARITY, max_unfairness=0.01
    )
    with pytest.warns(
        UserWarning, match=rf"nearest model.*{PARITY} is 0.\d+ \(limit 0.01\)"
    ):
        pruner.fit(*raw)
    assert pruner.unfairness_ == pruner.pareto_front_["unfairness"].min()
    assert not pruner.limits_.loc[PARITY, "met"]


def test_a_constant_does_not_count_as_meeting_a_limit(data):
    X, y = data
    members = [DummyClassifier(), LogisticRegression(max_iter=1000)]
    pruner = POAFPruner(members, sensitive_columns="sex", max_unfairness={PARITY: 0.01})
    with pytest.warns(UserWarning, match="Only a constant predictor"):
        pruner.fit(X, y)
    assert len(set(pruner.predict(X))) == 2
    with pytest.warns(UserWarning, match="constant predictor, or nearly"):
        pruner.set_params(max_unfairness=None, accuracy_weight=0).fit(X, y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_estimators": 0}, "max_estimators"),
        ({"max_estimators": 1.5}, "max_estimators"),
        ({"accuracy_weight": 2}, "accuracy_weight"),
        ({"fairness": "parity"}, PARITY),
        ({"max_unfairness": {"parity": 0.1}}, "not a criterion"),
        ({"max_unfairness": {PARITY: -0.1}}, "from 0 to 1"),
        ({"max_unfairness": 0.1, "search": "published"}, "Use search='exchange'"),
        ({"sensitive_columns": None}, "sensitive_columns is not set"),
    ],
)
def test_bad_parameters(data, params, message):
    with pytest.raises(ValueError, match=message):
        POAFPruner(sensitive_columns="sex").set_params(**params).fit(*data)


@needs_data
@pytest.mark.parametrize(
    ("name", "most_risk", "least_accuracy"),
    [pytest.param("adult", 0.004, 0.857, marks=long_only), ("compas", 0.075, 0.664)],
)
def test_quality_on_real_data(name, most_risk, least_accuracy):
    results = []
    for seed in real_data.SEEDS:
        X, X_test, y, y_test = real_data.split(*real_data.load(name), seed)
        pruner = POAFPruner(
            real_data.make_forest(seed), sensitive_columns="sex", random_state=seed
        )
        risk = discriminative_risk(pruner.fit(X, y), X_test, sensitive_columns="sex")
        results.append((risk, pruner.score(X_test, y_test)))
    risk, accuracy = np.mean(results, axis=0)
    assert risk <= most_risk
    assert accuracy >= least_accuracy
