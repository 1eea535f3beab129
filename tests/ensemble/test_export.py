"""`to_sklearn`, and the tools that its models are for."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from sklearn_fairens import (
    EPAFPruner,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens._members import function_step, plain_pipeline
from sklearn_fairens._members._defaults import bin_columns
from sklearn_fairens.criteria import Difference, DiscriminativeRisk
from sklearn_fairens.datasets import make_biased_classification

from ..real_data import make_encoder
from ..serving import labels_without_the_package, onnx_outputs

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")

TREE = DecisionTreeClassifier(max_depth=4)
FOREST = RandomForestClassifier(8, min_samples_leaf=3)
MIXED = [TREE, GaussianNB(), make_pipeline(StandardScaler(), LogisticRegression())]
NAMED = [*zip("abc", MIXED, strict=True)]
DRAWN = {"n_estimators": 6, "max_features": 0.8, "bootstrap_features": True}


def pruner(estimator, voting="hard", Pruner=EPAFPruner):
    # An even number of members, so that votes tie.
    options = {"sensitive_columns": "sex", "max_estimators": 4, "random_state": 0}
    return Pruner(estimator, voting=voting, **options)


VOTES = [
    *((pruner(FOREST, v), "RandomForest") for v in ("hard", "soft", "refined")),
    (pruner(ExtraTreesClassifier(6), "soft", POAFPruner), "RandomForest"),
    (pruner(BaggingClassifier(TREE, **DRAWN), "refined"), "RandomForest"),
    (pruner(BalancedBaggingClassifier(TREE, **DRAWN)), "RandomForest"),
    (pruner(AdaBoostClassifier(n_estimators=6)), "Voting"),
    (pruner(BaggingClassifier(GaussianNB(), **DRAWN)), "Voting"),
    (pruner(BaggingClassifier(GaussianNB(), **DRAWN), "soft"), "Bagging"),
    (pruner([make_pipeline(StandardScaler(), TREE), TREE], "refined"), "Voting"),
    (pruner(MIXED[:2]), "Stacking"),
    (FairVotingClassifier(NAMED, weights=[0.1, 0.2, 0.3], voting="soft"), "Voting"),
    (FairVotingClassifier(NAMED, weights=[0.1, 0.2, 0.3]), "Stacking"),
]


@pytest.fixture(scope="module")
def fitted():
    """Each vote, with its rows, for two classes and for three."""
    cases = []
    for labels in [3, 11], ["low", "high", "mid"]:
        X, y = make_biased_classification(500, n_classes=len(labels), random_state=0)
        y = np.array(labels)[y]
        cases += [(clone(vote).fit(X[:250], y[:250]), X) for vote, _ in VOTES]
    return cases


@pytest.mark.parametrize("case", range(2 * len(VOTES)))
def test_the_same_predictions(fitted, case):
    vote, X = fitted[case]
    model = vote.to_sklearn()
    final = model[-1] if hasattr(model, "steps") else model
    assert type(final).__name__ == f"{VOTES[case % len(VOTES)][1]}Classifier"
    assert_array_equal(model.predict(X), vote.predict(X), strict=True)
    assert_array_equal(model.classes_, vote.classes_)
    if vote.voting != "hard" or hasattr(model, "predict_proba"):
        assert_allclose(model.predict_proba(X), vote.predict_proba(X), atol=1e-11)


def awkward_text(n_rows=500):
    """Rows with blanks, a column of mostly rare names, and one that is never given."""
    X, y = make_biased_classification(n_rows, n_features=2, random_state=0)
    rng = np.random.default_rng(0)
    names = np.where(X["x0"] > 0.5, "smith", rng.integers(300, size=n_rows).astype(str))
    X = X.assign(
        sex=np.array(["f", "m"])[X["sex"]],
        name=pd.Series(names, dtype=object)
        .radd("n")
        .mask((y == 1) & (X["x1"] > 0), None),
        x1=X["x1"].mask(X.index % 7 == 0),
        blank=np.nan,
    )
    return X, np.array(["no", "yes"])[y]


def ensembles():
    """Yield fitted fair ensembles, seeing and blind, each with some rows."""
    X, y = make_biased_classification(500, n_features=2, random_state=0)
    text, labels = awkward_text()
    text = text.drop(columns="blank")
    categories = X.astype({"sex": "category", "race": "category"})
    linear = LogisticRegression(solver="newton-cholesky")
    grown = make_pipeline(StandardScaler(), DecisionTreeClassifier())
    for estimator, rows, truth in [
        (None, text.assign(blank=np.nan), labels),
        (None, X.to_numpy(), y),
        (None, X, y + (X["x0"] > 1)),
        (linear, X, labels),
        (linear, X.to_numpy(), y),
        (linear, sparse.csr_array(X.to_numpy()), y),
        (linear, pl.from_pandas(X), y),
        (grown, X, y),
        (RandomForestClassifier(2), X, y),
        (LinearSVC(), X, labels),
        (XGBClassifier(n_estimators=3, n_jobs=1), X, labels),
        (LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1), categories, y),
    ]:
        for risk in [], [DiscriminativeRisk() <= 0]:
            model = FairEnsembleClassifier(
                estimator,
                sensitive_columns="sex" if hasattr(rows, "columns") else [1, 0],
                limits=[Difference("selection_rate") <= 0.2, *risk],
                max_iter=1 if estimator is None else 2,
                n_folds=2,
                random_state=0,
            )
            if risk or estimator is not None:
                yield model.fit(rows[:300], truth[:300]), rows


@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.FairnessWarning")
def test_in_a_process_without_the_package(fitted):
    X, y = awkward_text()
    cases = [*fitted, *ensembles(), (pruner(None, "soft").fit(X[:300], y[:300]), X)]
    by_position = pruner(None, "soft").set_params(sensitive_columns=0)
    cases.append((by_position.fit(X.to_numpy()[:300], y[:300]), X.to_numpy()))
    served = labels_without_the_package((vote.to_sklearn(), X) for vote, X in cases)
    for (vote, X), labels in zip(cases, served, strict=True):
        assert_array_equal(labels, vote.predict(X), err_msg=repr(vote))


@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.FairnessWarning")
def test_a_rare_name_is_missing_to_the_default_forests_copy_too():
    from skops import io

    X, y = awkward_text()
    vote = pruner(None, "soft").fit(X[:300], y[:300])
    stored = io.dumps(vote.to_sklearn())
    model = io.loads(stored, trusted=io.get_untrusted_types(data=stored))
    assert_allclose(model.predict_proba(X), vote.predict_proba(X), atol=1e-11)


def test_exported_bins_end_where_the_default_boosters_do():
    edges = [np.array([-1.5, 0.0, 2.0]), np.array([])]
    values = [-np.inf, -1.5, np.nextafter(-1.5, 0), 0, 1e-300, 2, 1e300, np.inf, np.nan]
    X = np.column_stack([np.arange(9), values, values])
    step = function_step(bin_columns, edges=edges).fit(X)
    plain = plain_pipeline([step], "passthrough").transform(X)
    assert_array_equal(plain[:, 1], [0, 0, 1, 1, 2, 2, 3, 3, np.nan])
    assert_array_equal(plain, step.transform(X))


def test_an_ensemble_that_cannot_be_exported_lacks_the_method(data):
    """So a program that asks first, and is older than the method, still runs."""
    network = FaUCIClassifier(fairness_weight=0, max_iter=2)
    ensemble = FairEnsembleClassifier(network, sensitive_columns="sex").fit(*data)
    assert not hasattr(ensemble, "to_sklearn")
    with pytest.raises(ValueError, match="express FaUCI.*FairDistillationClassifier"):
        ensemble.to_sklearn()


def test_a_booster_is_sent_to_distillation(data):
    with pytest.raises(ValueError, match="not a vote.*FairDistillationClassifier"):
        pruner(XGBClassifier()).fit(*data)


def test_the_default_forest_reads_missing_text_alike(raw):
    X, y = raw
    X = X.assign(job=np.where(y == "yes", None, "clerk")).astype({"job": object})
    vote = pruner(None, "soft").fit(X, y)
    for rows in X, X.convert_dtypes():
        assert_allclose(vote.to_sklearn().predict_proba(rows), vote.predict_proba(X))


def test_ties_between_weights_are_kept(data):
    X, y = data
    vote = FairVotingClassifier(NAMED, weights=[0.1, 0.2, 0.3]).fit(X, y)
    assert (vote.predict_proba(X) == 0.5).any()
    assert vote.to_sklearn().voting == "hard"
    assert_array_equal(vote.to_sklearn().predict(X), vote.predict(X))


def test_the_copy_is_independent_and_checks_its_columns(data):
    X, y = data
    vote = pruner(FOREST, "refined").fit(X, y)
    expected, model = vote.predict_proba(X), vote.pruned_estimator_.to_sklearn()
    with pytest.raises(ValueError, match="same order"):
        model.predict(X[X.columns[::-1]])
    model.estimators_[0].tree_.value[:] = 0
    assert_array_equal(vote.predict_proba(X), expected)


def test_what_cannot_be_expressed(data):
    X, y = data
    with pytest.raises(NotFittedError):
        pruner(FOREST).to_sklearn()
    ours = FairVotingClassifier([("ours", pruner(FOREST))], weights="uniform")
    with pytest.raises(ValueError, match="No scikit-learn class can express EPAF"):
        ours.fit(X, y).to_sklearn()
    more = y.where(X["x0"] < 1, 2)
    members = [FrozenEstimator(KNeighborsClassifier().fit(X, t)) for t in (y, more)]
    with pytest.raises(ValueError, match="No scikit-learn class.*lacks a class"):
        pruner(members, "soft").fit(X, more).to_sklearn()


@pytest.fixture(scope="module", params=["hard", "soft", "refined"])
def shipped(request):
    """An exported pipeline on raw rows, its pruner, and the rows."""
    X, y = make_biased_classification(400, n_classes=3, random_state=0)
    X = X.astype("float32").assign(sex=np.array(["f", "m"])[X["sex"]])
    vote = pruner(make_pipeline(make_encoder(), FOREST), request.param)
    vote.set_params(max_estimators=5).fit(X, np.array(["a", "b", "c"])[y])
    return vote.to_sklearn(), vote, X


def test_onnx(shipped):
    model, vote, X = shipped
    labels, shares = onnx_outputs(model, X)
    assert_array_equal(labels, vote.predict(X))
    assert_allclose(shares, vote.predict_proba(X), atol=1e-6)


def test_shap(shipped):
    import shap

    model, vote, X = shipped
    explainer = shap.TreeExplainer(model[-1])
    effects = explainer.shap_values(model[:-1].transform(X))
    totals = effects.sum(axis=1) + explainer.expected_value
    assert_allclose(totals, vote.predict_proba(X), atol=1e-9)


def test_skops(shipped):
    from skops import io

    model, vote, X = shipped
    stored = io.dumps(model)
    unknown = io.get_untrusted_types(data=stored)
    assert all(name.startswith(("sklearn.", "numpy.")) for name in unknown)
    assert_array_equal(io.loads(stored, trusted=unknown).predict(X), vote.predict(X))
