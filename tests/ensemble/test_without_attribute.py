"""A refined forest under a risk of 0, and its export without the column."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import EPAFPruner, POAFPruner
from sklearn_fairens._members import take_apart, with_hidden
from sklearn_fairens._sensitive import HideColumns, row_values
from sklearn_fairens.criteria import DiscriminativeRisk
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import discriminative_risk

from ..real_data import load, make_encoder, make_forest, needs_data, split
from ..serving import labels_without_the_package, onnx_outputs

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_fairens.exceptions.FairnessWarning"
)

FOREST = RandomForestClassifier(8, min_samples_leaf=3, random_state=0)
TREE = DecisionTreeClassifier(max_depth=5, random_state=0)
X, y = make_biased_classification(1500, n_features=2, direct_bias=3, random_state=0)
X = X[["age", "race", "sex", "proxy", "x0", "x1"]].astype("float32")
TEXT = X.assign(
    sex=np.array(["f", "m"])[X["sex"].astype(int)],
    race=np.array(["a", "b", "c"])[X["race"].astype(int)],
)
BLANKS = TEXT.assign(
    x0=X["x0"].mask(X.index % 9 == 0), job=TEXT["race"].mask(X["x1"] > 1)
)
BOTH = ["race", "sex"]


def behind(*branches, **options):
    return make_pipeline(make_column_transformer(*branches, **options), FOREST)


CASES = {
    "frame": (FOREST, X),
    "array": (FOREST, X.to_numpy()),
    "sparse": (FOREST, sparse.csr_array(X.to_numpy())),
    "default": (None, BLANKS),
    "one-hot": (make_pipeline(make_encoder(StandardScaler()), FOREST), TEXT),
    "frames inside": (
        make_pipeline(make_encoder().set_output(transform="pandas"), FOREST),
        TEXT,
    ),
    "first level dropped": (
        behind((OneHotEncoder(drop="first"), BOTH), ("passthrough", slice(3, 6))),
        TEXT,
    ),
    "rare levels, sparse": (
        behind(
            (OneHotEncoder(max_categories=2), [2, 1]),
            ("drop", ["age", "sex"]),
            remainder="passthrough",
            sparse_threshold=1,
        ),
        TEXT,
    ),
    "nested": (
        behind(
            (
                make_pipeline(OrdinalEncoder(), SimpleImputer(), MinMaxScaler()),
                ["sex", "job", "race"],
            ),
            remainder=SimpleImputer(),
        ),
        BLANKS,
    ),
    "a branch of its own": (
        behind((TargetEncoder(), ["sex"]), (PCA(2), ["x0", "x1", "proxy"])),
        TEXT,
    ),
    "in the remainder": (behind((PCA(2), ["x0", "x1"]), remainder=StandardScaler()), X),
    "bagging": (
        BaggingClassifier(TREE, 8, bootstrap_features=True, random_state=0),
        X,
    ),
    "boosting": (AdaBoostClassifier(TREE, n_estimators=5, random_state=0), X),
    "list": ([TREE, make_pipeline(StandardScaler(), TREE)], X),
}


def pruner(estimator, **options):
    settings = {"sensitive_columns": 2, "limits": [DiscriminativeRisk() <= 0]}
    settings |= {"voting": "refined", "max_estimators": 3, "max_iter": 2}
    return POAFPruner(estimator, random_state=0, **settings | options)


def without_sex(rows):
    if isinstance(rows, pd.DataFrame):
        return rows.drop(columns="sex")
    return rows[:, [0, 1, 3, 4, 5]]


@pytest.fixture(scope="module")
def fitted():
    return {
        name: (pruner(estimator).fit(rows[:500], y[:500]), rows[500:])
        for name, (estimator, rows) in CASES.items()
    }


@pytest.mark.parametrize("name", CASES)
def test_no_tree_reads_the_attribute(fitted, name):
    model, rows = fitted[name]
    assert model.limits_.iloc[0].tolist() == [0, 0, True, 0, 0]
    assert model.ensemble_unfairness_ > 0.05
    expected = model.predict_proba(rows)
    assert expected[:, 1].std() > 0.1
    # The full export has no step that hides the column.
    full, narrow = model.to_sklearn(), model.to_sklearn(drop_sensitive=True)
    assert discriminative_risk(full, rows, sensitive_columns=2) == 0
    assert "methodcaller('assign'" not in repr(full)
    assert_allclose(full.predict_proba(rows), expected, atol=1e-11)
    assert_allclose(narrow.predict_proba(without_sex(rows)), expected, atol=1e-11)


def test_in_a_process_without_the_package(fitted):
    served = labels_without_the_package(
        (model.to_sklearn(drop_sensitive=True), without_sex(rows))
        for model, rows in fitted.values()
    )
    for (model, rows), labels in zip(fitted.values(), served, strict=True):
        assert_array_equal(labels, model.predict(rows))


@pytest.mark.parametrize("row", [0, int((X["sex"] != X["sex"][0]).argmax())])
def test_a_cut_tree_is_the_tree_at_one_value(row):
    forest = RandomForestClassifier(4, random_state=0).fit(X[:500], y[:500])
    cut = with_hidden(take_apart(forest), HideColumns(row_values(X, row, [2])), X)
    fixed = X.assign(sex=X["sex"][row]).to_numpy()
    for member, old in zip(cut.members, forest.estimators_, strict=True):
        tree, nodes = member.estimator, member.estimator.tree_
        assert 2 in old.tree_.feature and 2 not in nodes.feature
        assert_array_equal(tree.predict_proba(X.to_numpy()), old.predict_proba(fixed))
        assert tree.get_depth() == nodes.compute_node_depths().max() - 1
        sizes, splits = nodes.weighted_n_node_samples, nodes.children_left >= 0
        children = sizes[nodes.children_left] + sizes[nodes.children_right]
        assert_allclose(children[splits], sizes[splits])


def test_the_narrow_model_is_an_ordinary_one(fitted):
    import shap

    model, rows = fitted["one-hot"]
    narrow, rows = model.to_sklearn(drop_sensitive=True), without_sex(rows)
    assert type(narrow[0]) is ColumnTransformer
    assert list(narrow.feature_names_in_) == list(rows)
    names = narrow[0].get_feature_names_out()
    assert len(names) == narrow[-1].n_features_in_ == 7
    assert not any("sex" in name for name in names)
    assert_array_equal(onnx_outputs(narrow, rows)[0], model.predict(rows))
    explainer = shap.TreeExplainer(narrow[-1])
    effects = explainer.shap_values(narrow[0].transform(rows[:50])).sum(axis=1)
    totals = effects + explainer.expected_value
    assert_allclose(totals, model.predict_proba(rows[:50]), atol=1e-9)


@pytest.mark.parametrize("as_list", [False, True])
def test_a_frozen_encoder_that_saw_the_columns_in_another_order(as_list):
    fit = TEXT[:500][TEXT.columns[::-1]], y[:500]
    frozen = FrozenEstimator(
        make_pipeline(make_encoder(), clone(TREE if as_list else FOREST)).fit(*fit)
    )
    model = pruner([frozen] if as_list else frozen).fit(TEXT[500:], y[500:])
    expected = model.predict_proba(TEXT)
    assert_allclose(model.to_sklearn().predict_proba(TEXT), expected, atol=1e-11)
    narrow = model.to_sklearn(drop_sensitive=True)
    assert_allclose(narrow.predict_proba(without_sex(TEXT)), expected, atol=1e-11)


def test_a_frozen_ensemble_is_not_changed():
    forest = make_pipeline(make_encoder(), clone(FOREST)).fit(
        TEXT[:500], y[:500] + (X["x0"][:500] > 1)
    )
    before = forest.predict_proba(TEXT)
    model = pruner(FrozenEstimator(forest), sensitive_columns=BOTH)
    narrow = model.fit(TEXT[500:], y[500:]).to_sklearn(drop_sensitive=True)
    assert_array_equal(narrow.predict(TEXT.drop(columns=BOTH)), model.predict(TEXT))
    assert_array_equal(forest.predict_proba(TEXT), before)


@pytest.mark.parametrize("step", [PCA(6), PolynomialFeatures()], ids=repr)
def test_a_step_that_mixes_columns(step):
    model = pruner(make_pipeline(step, FOREST)).fit(X[:500], y[:500])
    other = X.assign(sex=1 - X["sex"])
    assert_array_equal(model.predict_proba(other), model.predict_proba(X))
    assert_array_equal(model.to_sklearn().predict(other), model.predict(X))
    with pytest.raises(
        ValueError, match=f"without the attribute 'sex', as {type(step).__name__}.* mix"
    ):
        model.to_sklearn(drop_sensitive=True)


def test_a_column_that_is_read_is_not_dropped():
    only_sex = pruner(
        FOREST, sensitive_columns=BOTH, limits=[DiscriminativeRisk(by="sex") <= 0]
    )
    for model, name in (
        (only_sex, "race"),
        (EPAFPruner(FOREST, sensitive_columns="sex"), "sex"),
    ):
        with pytest.raises(
            ValueError,
            match=f"without the attribute '{name}', as the trees split on it",
        ):
            model.fit(X[:500], y[:500]).to_sklearn(drop_sensitive=True)
    assert discriminative_risk(only_sex, X, sensitive_columns="sex") == 0


@needs_data
def test_eleven_trees_on_adult():
    X, X_test, y, y_test = split(*load("adult"), 10)
    forest = (
        make_forest(0).set_params(randomforestclassifier__n_estimators=30).fit(X, y)
    )
    model = pruner(FrozenEstimator(forest), sensitive_columns="sex", max_estimators=11)
    narrow = model.fit(X, y).to_sklearn(drop_sensitive=True)
    accuracy = narrow.score(X_test.drop(columns="sex"), y_test)
    assert accuracy > forest.score(X_test, y_test) - 0.005
