"""Discriminative risk, and the reading of sensitive columns."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import EPAFPruner
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import demographic_parity_difference, discriminative_risk

from .. import reference
from ..real_data import make_encoder
from ..sizes import sized


def tree(X, y):
    return DecisionTreeClassifier(max_depth=6, random_state=0).fit(X, y)


@pytest.mark.parametrize("n_classes", sized([4], [2, 4]))
@pytest.mark.parametrize(
    "columns", [["sex"], ["race"], ["race", "sex"], ["age"]], ids=str
)
def test_all_equals_the_definition(columns, n_classes):
    X, y = make_biased_classification(
        60, n_classes=n_classes, direct_bias=4, random_state=0
    )
    model = LogisticRegression(max_iter=2000).fit(X, y)
    expected = reference.risk(model, X, columns)
    assert expected.any()
    weights = 1 + np.arange(60) % 5

    def risk(**options):
        return discriminative_risk(
            model, X, sensitive_columns=columns, max_alternatives=None, **options
        )

    assert_allclose(risk(reduce=None), expected)
    assert risk() == pytest.approx(expected.mean())
    assert risk(sample_weight=weights) == pytest.approx(
        np.average(expected, weights=weights)
    )
    assert risk(reduce="any") == pytest.approx(
        reference.risk(model, X, columns, np.any).mean()
    )


def test_a_row_of_weight_zero_is_absent(data):
    X, y = data
    model, kept = tree(X, y), X["race"] != 1
    assert discriminative_risk(
        model, X, sensitive_columns=["sex", "race"], sample_weight=kept
    ) == pytest.approx(
        discriminative_risk(model, X[kept], sensitive_columns=["sex", "race"])
    )
    with pytest.raises(ValueError, match="only one value"):
        discriminative_risk(model, X, sensitive_columns="sex", sample_weight=X["sex"])


def test_sampled_alternatives_are_repeatable_and_unbiased(data):
    X, y = data
    X = X.assign(age=X["age"].round()).to_numpy()
    model = LogisticRegression(max_iter=2000).fit(X, y)

    def risk(**options):
        return discriminative_risk(model, X, sensitive_columns=2, **options)

    assert risk() == risk() != risk(random_state=1)
    exact = risk(max_alternatives=None)
    for options in ({"max_alternatives": 3}, {"perturbation": "random"}):
        draws = [risk(random_state=seed, **options) for seed in range(100)]
        assert abs(np.mean(draws) - exact) < 3 * np.std(draws) / 10


@pytest.mark.parametrize("probability", [0.3, 1.0])
def test_random_changes_each_attribute_with_the_given_probability(probability):
    X = np.random.default_rng(0).integers([2, 3], size=(20_000, 2))
    model = tree(X, X[:, 0] * 3 + X[:, 1])
    risk = discriminative_risk(
        model,
        X,
        sensitive_columns=[0, 1],
        perturbation="random",
        change_probability=probability,
    )
    assert risk == pytest.approx(1 - (1 - probability) ** 2, abs=0.01)


def test_a_callable_may_write_to_its_argument(data):
    X, y = data
    model, before = tree(X, y), X.copy()

    def flip(X, random_state):
        X["sex"] = 1 - X["sex"]
        return X

    def flip_and_back(X, random_state):
        yield flip(X, random_state)
        yield flip(X, random_state)

    def risk(perturbation):
        return discriminative_risk(
            model, X, sensitive_columns=None, perturbation=perturbation
        )

    expected = discriminative_risk(model, X, sensitive_columns="sex")
    assert risk(flip) == expected > 0
    assert (
        risk(flip_and_back)
        == risk(lambda X, rng: [X.copy(), flip(X, rng)])
        == expected / 2
    )
    pd.testing.assert_frame_equal(X, before)
    for wrong in (lambda X, rng: None, lambda X, rng: X[:5], lambda X, rng: []):
        with pytest.raises(ValueError, match="perturbation must return"):
            risk(wrong)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert",
    [
        read_only,
        np.asfortranarray,
        np.ndarray.tolist,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_array,
        pd.DataFrame,
    ],
)
def test_containers_agree(data, convert):
    X, y = data
    expected = discriminative_risk(tree(X, y), X, sensitive_columns=["sex", "race"])
    model, converted = tree(X.to_numpy(), y), convert(X.to_numpy())
    assert discriminative_risk(model, converted, sensitive_columns=[0, -7]) == expected
    assert_array_equal(
        converted.toarray() if sparse.issparse(converted) else converted, X
    )


@pytest.mark.parametrize(
    "dtype",
    ["str", object, "string", "categorical", bool, "boolean", "Int64", "polars"],
)
def test_dtypes_are_kept_and_X_is_unchanged(data, dtype):
    X, y = data
    numeric = tree(X, y)
    if dtype == "polars":
        typed = pl.DataFrame({name: X[name].to_numpy() for name in X})
        typed = typed.with_columns(pl.col("sex").cast(pl.String).cast(pl.Categorical))
    elif dtype == "categorical":
        typed = X.assign(sex=pd.Categorical(X["sex"], categories=[7, 1, 0]))
    else:
        typed = X.astype({"sex": dtype})
    before = typed.clone() if dtype == "polars" else typed.copy()

    def decode(rows):
        assert list(rows.dtypes) == list(typed.dtypes)
        return pd.DataFrame({name: np.asarray(rows[name]).astype(float) for name in X})

    model = make_pipeline(FunctionTransformer(decode), numeric)
    assert discriminative_risk(model, typed, sensitive_columns="sex") == (
        discriminative_risk(numeric, X, sensitive_columns="sex")
    )
    assert typed.equals(before)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("drop", [None, "first"])
def test_encodings_give_the_risk_of_the_raw_column(raw, drop):
    X, y = raw
    encoder = make_pipeline(
        make_column_transformer(
            (OneHotEncoder(drop=drop, sparse_output=False), ["sex", "race"]),
            remainder="passthrough",
        ),
        StandardScaler(),
    ).set_output(transform="pandas")
    encoded = encoder.fit_transform(X)
    model = tree(encoded, y)
    columns = {
        name: [c for c in encoded if f"__{name}_" in c] for name in ("sex", "race")
    }
    assert discriminative_risk(
        model, encoded, sensitive_columns=columns
    ) == pytest.approx(
        discriminative_risk(
            make_pipeline(encoder, model), X, sensitive_columns=["sex", "race"]
        )
    )


def test_a_lone_dummy_names_its_siblings(raw):
    X, y = pd.get_dummies(raw[0]), raw[1]
    with pytest.warns(UserWarning, match=r"one-hot group with \['race_a', 'race_c'\]"):
        discriminative_risk(tree(X, y), X, sensitive_columns="race_b")
    X = X.assign(is_old=X["age"] > 40, is_able=X["x0"] > 0)
    with warnings.catch_warnings(action="error"):
        discriminative_risk(tree(X, y), X, sensitive_columns="is_old")


def test_dummies_blurred_by_smote(data):
    X = data[0].astype(float)
    X, y = SMOTE(random_state=0).fit_resample(X, X["x0"] > 0.8)
    with pytest.warns(UserWarning, match="SMOTE.*Wrap the whole pipeline"):
        discriminative_risk(tree(X, y), X, sensitive_columns="sex")


def test_spellings_of_one_group(raw):
    X, y = raw
    X.iloc[:2, 0] = ["male", "Male "]
    model = make_pipeline(make_encoder(), DecisionTreeClassifier()).fit(X, y)
    with pytest.warns(UserWarning, match=r"\['Male', 'Male ', 'male'\].*look like one"):
        discriminative_risk(model, X, sensitive_columns="sex")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("Sex", r"nearest names are \['sex'\]"),
        (["rase"], r"nearest names are \['race'"),
        (8, "out of range"),
        ([], "empty"),
        (["sex", 0], "twice"),
        ([True, False], "names or positions"),
        (None, "not set"),
    ],
)
def test_bad_columns(data, columns, message):
    with pytest.raises(ValueError, match=message):
        discriminative_risk(tree(*data), data[0], sensitive_columns=columns)


def test_names_on_an_array(data):
    X, y = data
    pipeline = make_pipeline(StandardScaler(), EPAFPruner(sensitive_columns="sex"))
    with pytest.raises(ValueError, match="set_output"):
        pipeline.fit(X, y)


def test_one_value_is_an_error(data):
    X, y = data
    with pytest.raises(ValueError, match="'sex' has only one value"):
        discriminative_risk(
            tree(X, y), X[X["sex"] == 1], sensitive_columns=["race", "sex"]
        )


@pytest.mark.parametrize(
    "container", [list, lambda v: np.array(v, dtype=object), pd.Series]
)
@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
@pytest.mark.parametrize("values", [["a", "b"], [0, 1]])
def test_missing_values_give_one_error(container, missing, values):
    features = container([*values, missing])
    with pytest.raises(ValueError, match="has missing values"):
        demographic_parity_difference([0, 1, 1], [0, 1, 1], sensitive_features=features)
    with pytest.raises(ValueError, match="has missing values"):
        discriminative_risk(
            tree([[0], [1]], [0, 1]),
            pd.DataFrame({"a": features}),
            sensitive_columns="a",
        )


def test_the_simulated_biases_are_the_stated_ones():
    X, y = make_biased_classification(
        60_000, direct_bias=2, proxy_bias=0.5, random_state=0
    )
    X["age"] = (X["age"] - 44) / 52
    fitted = LogisticRegression(C=1e6, max_iter=500).fit(X, y).coef_[0]
    assert_allclose(fitted, [2, -1, 2, 0.5, 1, 1, 1, 1], atol=0.1)


def test_a_column_named_clone(data):
    X, y = data[0].assign(clone=1.0), data[1]
    tree = DecisionTreeClassifier(random_state=0).fit(X, y)
    flipped = discriminative_risk(
        tree,
        X,
        sensitive_columns=None,
        perturbation=lambda X, _: X.assign(sex=1 - X["sex"]),
    )
    assert 0 < flipped == discriminative_risk(tree, X, sensitive_columns="sex")
