"""Taking an ensemble apart."""

import numpy as np
import pytest
from imblearn import ensemble as balanced
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import EPAFPruner, FairVotingClassifier, POAFPruner
from sklearn_fairens._members import decisions, predict_members, take_apart
from sklearn_fairens._sensitive import unperturbed
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import discriminative_risk, oracle_bounds

from ..real_data import make_encoder
from ..sizes import sized

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")

TREE = DecisionTreeClassifier(max_depth=4, random_state=0)
NAMED = [
    ("tree", TREE),
    ("gone", "drop"),
    ("bayes", GaussianNB()),
    ("near", KNeighborsClassifier()),
]
SEED = {"random_state": 0}
ENSEMBLES = {
    "forest": RandomForestClassifier(6, **SEED),
    "extra trees": ExtraTreesClassifier(6, min_samples_leaf=3, **SEED),
    "half the features": BaggingClassifier(TREE, 6, max_features=0.5, **SEED),
    "drawn features": BaggingClassifier(TREE, 6, bootstrap_features=True, **SEED),
    "bagged neighbours": BaggingClassifier(KNeighborsClassifier(), 6, **SEED),
    "bagged without probabilities": BaggingClassifier(
        RidgeClassifier(), 6, max_samples=40, **SEED
    ),
    "boosted": AdaBoostClassifier(n_estimators=6, **SEED),
    "hard voting": VotingClassifier(NAMED, weights=[0.1, 5, 0.2, 0.3]),
    "soft voting": VotingClassifier(NAMED, weights=[2, 5, 0, 1], voting="soft"),
    "balanced bagging": balanced.BalancedBaggingClassifier(n_estimators=4, **SEED),
    "balanced forest": balanced.BalancedRandomForestClassifier(
        6, sampling_strategy="all", replacement=True, bootstrap=False, **SEED
    ),
    "easy": balanced.EasyEnsembleClassifier(
        3, AdaBoostClassifier(n_estimators=3), **SEED
    ),
    "undersampled boosting": balanced.RUSBoostClassifier(TREE, n_estimators=6, **SEED),
    "pipeline": make_pipeline(
        StandardScaler(), "passthrough", RandomForestClassifier(6, **SEED)
    ),
    "sampling pipeline": make_sampling_pipeline(
        StandardScaler(), SMOTE(**SEED), RandomForestClassifier(6, **SEED)
    ),
    "fair voting": FairVotingClassifier(
        NAMED, sensitive_columns="sex", voting="soft", cv=2, **SEED
    ),
    "pruner": EPAFPruner(
        RandomForestClassifier(8), sensitive_columns="sex", max_estimators=4, **SEED
    ),
}


def assert_members_reproduce(parent, X):
    committee = take_apart(parent)
    perturbed = unperturbed(X)
    totals = predict_members(committee, perturbed).totals
    expected = parent.predict(X)
    assert_array_equal(
        committee.classes[decisions(committee, perturbed, totals)[0]], expected
    )
    # Without the parent to settle ties, its prediction must still be among the leaders.
    shares = committee.shares(X)
    assert_allclose(
        shares[np.arange(len(shares)), committee.encode(expected)], shares.max(axis=1)
    )
    if committee.soft:
        assert_allclose(shares, parent.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize(
    "labels", [*sized([], [[3, 11]]), ["high", "low", "mid"]], ids=str
)
@pytest.mark.parametrize("name", ENSEMBLES)
def test_members_reproduce_the_parent(name, labels):
    X, y = make_biased_classification(500, n_classes=len(labels), random_state=1)
    y = np.array(labels)[y]
    parent = clone(ENSEMBLES[name]).fit(X[:250], y[:250])
    X, y = X[250:], y[250:]
    assert_members_reproduce(parent, X)

    risk = discriminative_risk(parent, X, sensitive_columns="race")
    bounds = oracle_bounds(parent, X, sensitive_columns="race")
    assert bounds.risk == pytest.approx(risk)
    assert min(bounds.first_order, bounds.second_order, bounds.c_tandem) >= bounds.risk
    for Pruner in (POAFPruner, EPAFPruner):
        pruner = Pruner(
            FrozenEstimator(parent), sensitive_columns="race", max_estimators=2
        ).fit(X, y)
        assert pruner.ensemble_error_ == pytest.approx(1 - parent.score(X, y))
        assert pruner.ensemble_unfairness_ == pytest.approx(risk)
        assert pruner.error_ == pytest.approx(1 - pruner.score(X, y))
        assert pruner.unfairness_ == pytest.approx(
            discriminative_risk(pruner, X, sensitive_columns="race")
        )


@pytest.mark.parametrize(
    "name", ["forest", "half the features", "boosted", "hard voting"]
)
def test_labels_do_not_change_the_selection(data, name):
    X, y = data
    pruner = POAFPruner(
        ENSEMBLES[name], sensitive_columns="sex", max_estimators=3, max_iter=3, **SEED
    )
    coded = clone(pruner).fit(X, y)
    for labels in map(np.array, [[3, 11], [1, 2], ["a", "b"], [False, True]]):
        named = clone(pruner).fit(X, labels[y])
        assert_array_equal(named.support_, coded.support_, err_msg=str(labels))
        assert_array_equal(named.predict(X), labels[coded.predict(X)], strict=True)


@pytest.mark.parametrize("wrap", ["list", "voting", "fair voting"])
def test_frozen_members_keep_their_labels(wrap):
    X, y = make_biased_classification(200, n_classes=3, random_state=0)
    y = y + 1
    members = [
        FrozenEstimator(DecisionTreeClassifier(random_state=s).fit(X, y))
        for s in range(3)
    ]
    named = list(zip("abc", members, strict=True))
    ensemble = {
        "list": members,
        "voting": VotingClassifier(named),
        "fair voting": FairVotingClassifier(named, weights="uniform"),
    }[wrap]
    pruner = EPAFPruner(ensemble, sensitive_columns="sex").fit(X, y)
    assert_array_equal(pruner.predict(X), y)
    assert pruner.ensemble_error_ == 0


def test_a_member_that_lacks_a_class(data):
    X, y = data
    y = (y + 1).where(y.index > 2, 0)
    bagging = BaggingClassifier(KNeighborsClassifier(1), 8, max_samples=80, **SEED).fit(
        X, y
    )
    assert {len(member.classes_) for member in bagging.estimators_} == {2, 3}
    assert_members_reproduce(bagging, X)


def test_large_values_are_not_cast(data):
    X, y = data
    near = KNeighborsClassifier(1, algorithm="kd_tree")
    bagging = BaggingClassifier(near, 5, **SEED).fit(X + 1e10, y)
    assert (
        bagging.predict((X + 1e10).astype("float32")) != bagging.predict(X + 1e10)
    ).any()
    assert_members_reproduce(bagging, X + 1e10)


def test_boosting_that_stopped_early(data):
    X = data[0]
    y = (X["x0"] > 0) & (X["x1"] > -1) | (X["x2"] > 1.5)
    boosted = AdaBoostClassifier(
        DecisionTreeClassifier(max_leaf_nodes=4), n_estimators=50, **SEED
    ).fit(X, y)
    n_members = len(boosted.estimators_)
    assert 1 < n_members < 50
    assert_members_reproduce(boosted, X)
    pruner = EPAFPruner(FrozenEstimator(boosted), sensitive_columns="sex").fit(X, y)
    kept = boosted.estimator_weights_[:n_members][pruner.support_]
    assert_allclose(pruner.weights_, kept / kept.sum())


def test_dropped_and_weightless_members(data):
    pruner = EPAFPruner(ENSEMBLES["soft voting"], sensitive_columns="sex").fit(*data)
    assert pruner.support_.tolist() == [True, False, True]
    assert_allclose(pruner.weights_, [2 / 3, 1 / 3])


@pytest.mark.parametrize("kind", ["text", "nan", "nan in a forest", "csc", "coo"])
def test_what_the_members_accept_is_passed_on(data, raw, kind):
    X, y = raw if kind == "text" else data
    members = [DecisionTreeClassifier(max_depth=depth, **SEED) for depth in (2, 3, 5)]
    if kind == "text":
        members = [make_pipeline(make_encoder(), member) for member in members]
    elif kind.startswith("nan"):
        X = X.assign(x0=X["x0"].where(X["x1"] > 0))
        members[0] = HistGradientBoostingClassifier(max_iter=3)
    else:
        X = sparse.coo_array(X.to_numpy()).asformat(kind)
    if kind == "nan in a forest":
        ensemble = RandomForestClassifier(3, **SEED).fit(X, y)
    else:
        ensemble = VotingClassifier(list(zip("abc", members, strict=True))).fit(X, y)
    pruner = EPAFPruner(FrozenEstimator(ensemble), sensitive_columns=0).fit(X, y)
    assert_array_equal(pruner.predict(X), ensemble.predict(X))


def test_a_tie_goes_to_the_argmax(data):
    X, y = data
    pruner = EPAFPruner(
        ENSEMBLES["forest"], sensitive_columns="sex", max_estimators=2
    ).fit(X, y)
    shares = pruner.predict_proba(X)
    assert (shares == 0.5).any()
    assert_array_equal(pruner.predict(X), pruner.classes_[shares.argmax(axis=1)])


@pytest.mark.parametrize(
    "estimator",
    [
        GradientBoostingClassifier(),
        TREE,
        RandomForestRegressor(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        [TREE, RandomForestRegressor()],
        [("tree", TREE)],
        [],
        RandomForestClassifier,
        "forest",
    ],
    ids=repr,
)
def test_what_is_not_a_vote_is_refused(data, estimator):
    with pytest.raises(ValueError, match="Supported are BaggingClassifier"):
        POAFPruner(estimator, sensitive_columns="sex").fit(*data)


def test_multi_output_is_refused(data):
    X, y = data
    both = np.column_stack([y, 1 - y])
    with pytest.raises(ValueError, match="Multi-output"):
        POAFPruner(sensitive_columns="sex").fit(X, both)
    frozen = FrozenEstimator(RandomForestClassifier(2).fit(X, both))
    with pytest.raises(ValueError, match="multi-output"):
        POAFPruner(frozen, sensitive_columns="sex").fit(X, y)


def test_a_frozen_ensemble_checks_labels_and_columns(data):
    X, y = data
    pruner = EPAFPruner(
        FrozenEstimator(RandomForestClassifier(3).fit(X, y)), sensitive_columns="sex"
    )
    with pytest.raises(ValueError, match=r"labels \[2\], but the model was fitted on"):
        pruner.fit(X, y + 1)
    with pytest.raises(ValueError, match="same order"):
        pruner.fit(X[X.columns[::-1]], y)
