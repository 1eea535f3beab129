"""Refitted leaves: the optimisation, and the pruners that use it."""

import joblib
import numpy as np
import pytest
from imblearn import ensemble as balanced
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.optimize import approx_fprime, minimize
from sklearn.base import clone
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import EPAFPruner, POAFPruner
from sklearn_fairens.criteria import Difference, DiscriminativeRisk
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.ensemble._refinement import LeafProblem
from sklearn_fairens.exceptions import UnmetLimitWarning
from sklearn_fairens.metrics import discriminative_risk, oracle_bounds

from .. import real_data
from ..real_data import needs_data
from ..sizes import long_only

TREE = DecisionTreeClassifier(min_samples_leaf=5)
LEAFY = {"n_estimators": 8, "min_samples_leaf": 5}
FOREST = RandomForestClassifier(**LEAFY, random_state=0)
ENSEMBLES = {
    "forest": FOREST,
    "extra trees": ExtraTreesClassifier(**LEAFY, max_features=0.7),
    "drawn features": BaggingClassifier(TREE, 8, bootstrap_features=True),
    "balanced forest": balanced.BalancedRandomForestClassifier(
        **LEAFY, sampling_strategy="all", replacement=True, bootstrap=False
    ),
    "balanced bagging": balanced.BalancedBaggingClassifier(TREE, 8, max_features=0.9),
    "boosted": balanced.RUSBoostClassifier(TREE, n_estimators=8),
    "pipeline": make_pipeline(StandardScaler(), FOREST),
    "list": [make_pipeline(StandardScaler(), TREE), TREE],
}


def refined(estimator, Pruner=EPAFPruner, **params):
    defaults = {"sensitive_columns": "sex", "max_estimators": 5, "random_state": 0}
    return Pruner(estimator, voting="refined", **defaults | params)


def leaf_problem(n_classes):
    """Return a small problem, and its loss written out."""
    rng = np.random.default_rng(n_classes)
    leaves = rng.integers(4, size=(3, 3, 40)) + 4 * np.arange(3)[:, None, None]
    leaves[:, 1, :20] = leaves[:, 0, :20]
    start = rng.dirichlet(np.ones(n_classes), 12)
    target = np.eye(n_classes)[np.minimum(leaves[0, 0], n_classes - 1)]
    weights = rng.exponential(size=40)
    problem = LeafProblem.of(leaves, start, target, weights, 0.5)

    def loss(flat):
        values = flat.reshape(start.shape)
        own, *others = values[leaves].mean(axis=0)
        squares = (own - target) ** 2 + 0.5 * np.mean((own - others) ** 2, axis=0)
        change = ((values - start) ** 2).sum(axis=1).mean()
        return np.average(squares.sum(axis=1), weights=weights) + 0.003 * change

    return problem, loss


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_gradient_agrees_with_finite_differences(n_classes):
    problem, loss = leaf_problem(n_classes)
    values = np.random.default_rng(0).random(problem.start.shape)
    expected = approx_fprime(values.ravel(), loss, 1e-7)
    assert_allclose(problem.gradient(values).ravel(), expected, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_solver_reaches_the_constrained_minimum(n_classes):
    problem, loss = leaf_problem(n_classes)
    peer = minimize(
        loss,
        problem.start.ravel(),
        method="SLSQP",
        bounds=[(0, 1)] * problem.start.size,
        constraints={"type": "eq", "fun": lambda v: v.reshape(12, -1).sum(axis=1) - 1},
        options={"ftol": 1e-11, "maxiter": 300},
    )
    values = problem.solve(300)
    assert values.min() == 0
    assert_allclose(values.sum(axis=1), 1)
    assert loss(values) == pytest.approx(peer.fun, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "n_classes"), [*zip(ENSEMBLES, [2, 3] * 4, strict=True)]
)
def test_each_kind_of_tree_ensemble(name, n_classes):
    X, y = make_biased_classification(
        800, n_classes=n_classes, direct_bias=2, random_state=0
    )
    y = np.array(["c", "a", "b"])[y]
    weights = None if "balanced" in name else np.where(X["x0"] > 0, 1, 2.5)
    pruner = refined(ENSEMBLES[name], sensitive_columns=["sex", "race"])
    pruner.fit(X, y, weights)
    options = {"sensitive_columns": ["sex", "race"], "sample_weight": weights}
    risk = discriminative_risk(pruner, X, **options)
    assert pruner.unfairness_ == pytest.approx(risk)
    assert risk < pruner.ensemble_unfairness_ / 3
    assert pruner.error_ == pytest.approx(1 - pruner.score(X, y, weights))
    assert pruner.error_ < 0.8 * (1 - 1 / n_classes)
    bounds = oracle_bounds(pruner, X, **options)
    assert risk == pytest.approx(bounds.risk)
    assert risk <= bounds.second_order


@pytest.mark.parametrize("n_classes", [2, 5, 30])
def test_every_node_holds_probabilities(n_classes):
    X, _ = make_biased_classification(600, random_state=0)
    y = (X["x0"] + X["sex"]).rank().to_numpy() * n_classes // 601
    bagging = BaggingClassifier(
        make_pipeline(DecisionTreeClassifier()), 5, max_samples=40
    )
    for tree in refined(bagging).fit(X, y).estimators_:
        nodes, values = tree.tree_, tree.tree_.value[:, 0]
        assert values.shape[1] == n_classes
        assert values.min() >= 0
        assert_allclose(values.sum(axis=1), 1)
        leaves = nodes.children_left < 0
        sizes = nodes.weighted_n_node_samples[leaves]
        assert_allclose(values[0], np.average(values[leaves], 0, sizes))


@pytest.mark.filterwarnings("ignore:The pruned vote is no better")
def test_the_parent_is_unchanged_and_the_strength_counts(data):
    X, y = data
    forest = clone(FOREST).fit(X, y)
    before, changes = joblib.hash(forest), []
    for strength in 0, 3, 100, 10_000:
        pruner = refined(FrozenEstimator(forest), refinement_strength=strength)
        own = pruner.fit(X, y).predict_proba(X)
        changes.append(abs(own - pruner.predict_proba(X.assign(sex=1 - X.sex))).mean())
    assert (np.diff(changes) < 0).all()
    assert changes[-1] < 1e-3 < 0.05 < changes[0]
    assert joblib.hash(forest) == before


def test_weights_act_like_repeated_rows(data):
    X, y = data
    pruner = refined(FrozenEstimator(clone(FOREST).fit(X, y)))
    repeats = np.random.default_rng(0).integers(4, size=len(y))
    rows = np.repeat(np.arange(len(y)), repeats)
    expected = clone(pruner).fit(X.iloc[rows], y.iloc[rows]).predict_proba(X)
    assert_allclose(pruner.fit(X, y, repeats).predict_proba(X), expected, atol=1e-9)


def linked(X, rng):
    return X.assign(sex=1 - X["sex"], proxy=X["proxy"] + 1 - 2 * X["sex"])


@pytest.mark.filterwarnings("ignore:The pruned vote is no better")
@pytest.mark.parametrize("perturbation", ["random", linked])
def test_any_perturbation(data, perturbation):
    X, y = data
    options = {"sensitive_columns": "sex", "perturbation": perturbation}
    pruner = refined(FOREST, **options).fit(X, y)
    assert pruner.unfairness_ == pytest.approx(
        discriminative_risk(pruner, X, **options)
    )
    soft = clone(pruner).set_params(voting="soft").fit(X, y)
    assert pruner.unfairness_ < soft.unfairness_ / 3


def test_sparse_rows(data):
    X, y = data[0].to_numpy(), data[1]
    pruner = refined(FrozenEstimator(clone(FOREST).fit(X, y)), sensitive_columns=0)
    expected = pruner.fit(X, y).predict_proba(X)
    assert_array_equal(pruner.fit(sparse.csr_array(X), y).predict_proba(X), expected)


def test_the_front_and_the_limits_describe_refined_models(data):
    X, y = data
    frozen, gap = FrozenEstimator(clone(FOREST).fit(X, y)), Difference("selection_rate")
    pruner = refined(frozen, POAFPruner, limits=[DiscriminativeRisk() <= 0.03])
    front = pruner.fit(X, y).pareto_front_
    risk = discriminative_risk(pruner, X, sensitive_columns="sex")
    assert pruner.limits_["estimate"].item() == pytest.approx(risk)
    assert pruner.limits_["met"].all()
    (own,) = front[front["members"] == tuple(np.flatnonzero(pruner.support_))].index
    assert_allclose(
        front.loc[own, ["error", "unfairness"]].tolist(), [1 - pruner.score(X, y), risk]
    )
    assert front["unfairness"].max() < pruner.ensemble_unfairness_ / 5

    # With a group criterion alone, the leaves still stop reading the attribute.
    with pytest.warns(UnmetLimitWarning):
        pruner.set_params(fairness=gap, limits=[gap <= 0.001]).fit(X, y)
    assert pruner.unfairness_ == pytest.approx(
        gap(y, pruner.predict(X), sensitive_features=X["sex"])
    )
    assert discriminative_risk(pruner, X, sensitive_columns="sex") < 0.03


def test_refusals(data):
    X, y = data
    with pytest.raises(
        ValueError, match=r"GaussianNB\(\) is not one. Use voting='soft'"
    ):
        refined([TREE, GaussianNB()]).fit(X, y)
    with pytest.raises(ValueError, match="monotonic_cst"):
        refined(RandomForestClassifier(2, monotonic_cst=[1] * 8)).fit(X, y)
    outside = refined(
        FOREST, POAFPruner, sensitive_columns=None, fairness=Difference("accuracy")
    )
    with pytest.raises(ValueError, match="sensitive_columns is not set"):
        outside.fit(X, y, sensitive_features=X["sex"])


@long_only
@needs_data
def test_quality_on_compas():
    results = []
    for seed in real_data.SEEDS:
        X, X_test, y, y_test = real_data.split(*real_data.load("compas"), seed)
        forest = real_data.make_forest(seed)
        pruner = refined(forest, POAFPruner, max_estimators=11, random_state=seed)
        risk = discriminative_risk(pruner.fit(X, y), X_test, sensitive_columns="sex")
        auc = roc_auc_score(y_test, pruner.predict_proba(X_test)[:, 1])
        results.append((pruner.score(X_test, y_test), risk, auc))
    accuracy, risk, auc = np.mean(results, axis=0)
    assert accuracy >= 0.670
    assert risk <= 0.005
    assert auc >= 0.714
