"""Sensitive columns as users hold them, read through the discriminative risk."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.over_sampling import SMOTE
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import EPAFPruner
from sklearn_fairens.metrics import demographic_parity_difference, discriminative_risk

from ..real_data import make_encoder


def tree(X, y):
    return DecisionTreeClassifier(max_depth=6, random_state=0).fit(X, y)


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
