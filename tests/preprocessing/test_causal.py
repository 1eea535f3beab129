"""Residuals and counterfactuals from a causal graph."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures

from sklearn_fairens.exceptions import WeakModelWarning
from sklearn_fairens.metrics import discriminative_risk
from sklearn_fairens.preprocessing import CausalResiduals

from ..real_data import DATA, needs_data

pytestmark = pytest.mark.filterwarnings("error")
# Effects before causes, so that the order must be worked out.
GRAPH = {"pay": ["grade", "race", "age"], "grade": ["race", "age"], "tenure": "age"}
SHIFT = {"a": 0.0, "b": 3.0, "c": 1.0}


def simulate(n_rows, race=None):
    """Return the same people for any `race`, and the noise in grade and pay."""
    rng = np.random.default_rng(0)
    own = rng.choice(list(SHIFT), n_rows)
    race = pd.Series(own if race is None else race)
    age, noise = rng.integers(20, 60, n_rows), rng.normal(size=(3, n_rows))
    grade = race.map(SHIFT) + age / 10 + noise[0]
    columns = {
        "pay": 2 * grade - race.map(SHIFT) / 2 + age / 5 + noise[1],
        "race": race,
        "age": age,
        "grade": grade,
        "tenure": age / 2 + noise[2],
        "town": rng.choice(["x", "y"], n_rows),
    }
    return pd.DataFrame(columns), noise


def causal(parents=GRAPH, **options):
    return CausalResiduals(parents, **{"sensitive_columns": "race"} | options)


def test_residuals_equal_least_squares_and_the_rest_is_untouched():
    X, _ = simulate(200)
    X.index = X.index[::-1] * 2
    before, model = X.copy(), causal().fit(X)
    found = model.transform(X)
    for child in "grade", "pay":
        design = pd.get_dummies(X[GRAPH[child]]).to_numpy(float)
        explained = design @ np.linalg.lstsq(design, X[child])[0]
        assert_allclose(found[child], X[child] - explained, atol=1e-8)
    others = ["age", "tenure", "town"]
    pd.testing.assert_frame_equal(found[others], X[others])
    assert (
        list(found)
        == list(model.get_feature_names_out())
        == list(X.columns.drop("race"))
    )
    assert list(model.estimators_) == ["grade", "pay"]
    model.counterfactuals(X)
    pd.testing.assert_frame_equal(X, before)


def test_counterfactuals_recover_those_of_the_true_model():
    X, noise = simulate(20_000)
    model = causal().fit(X)
    assert_allclose(model.transform(X)[["grade", "pay"]].T, noise[:2], atol=0.1)
    copies = model.counterfactuals(X)
    races = np.array([table["race"] for table in (X, *copies)])
    assert (np.sort(races, axis=0).T == ["a", "b", "c"]).all()
    for copy in copies:
        expected, _ = simulate(len(X), copy["race"])
        pd.testing.assert_frame_equal(copy, expected, atol=0.1, rtol=0)


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        make_pipeline(PolynomialFeatures(), LinearRegression()),
        HistGradientBoostingRegressor(max_iter=5),
    ],
)
def test_a_counterfactual_has_exactly_the_same_residuals(estimator):
    X, _ = simulate(300)
    model = pickle.loads(pickle.dumps(causal(estimator=estimator).fit(X[:200])))
    for copy in model.counterfactuals(X[200:]):
        assert (copy["pay"] != X["pay"][200:]).any()
        assert model.transform(copy).equals(model.transform(X[200:]))


def test_every_form_of_x_gives_the_same_numbers():
    X = simulate(100)[0].drop(columns="town").round({"grade": 0})
    model = causal().fit(X)
    expected, (first, _) = model.transform(X), model.counterfactuals(X)
    coded = X.assign(race=X["race"].map({"a": 1, "b": 2, "c": 7}))
    by_position = {"parents": {0: [3, 1, 2], -2: [1, 2]}, "sensitive_columns": 1}
    for table, options in [
        (X.astype({"race": "category", "grade": int}), {}),
        (X.convert_dtypes(), {}),
        (coded, {}),
        (pl.DataFrame(X.to_dict("list")).cast({"race": pl.Categorical}), {}),
        (pa.table(X.to_dict("list")), {}),
        (coded.to_numpy(), by_position),
        (X.to_numpy().tolist(), by_position),
    ]:
        model = causal(**options).fit(table)
        found, (copy, _) = model.transform(table), model.counterfactuals(table)
        assert isinstance(found, np.ndarray if options else type(table))
        assert_allclose(np.asarray(found, dtype=float), expected, atol=1e-8)
        pay = copy[:, 0] if options else copy["pay"]
        assert_allclose(np.asarray(pay, dtype=float), first["pay"], atol=1e-8)

    dummies = pd.get_dummies(X)
    model = causal(sensitive_columns={"race": ["race_a", "race_b", "race_c"]})
    assert_allclose(model.fit_transform(dummies), expected, atol=1e-8)


def test_an_array_of_integers_gets_fractional_residuals():
    X = np.array([[0, 1], [0, 2], [1, 5], [1, 8]])
    model = CausalResiduals({1: [0]}, sensitive_columns=0).set_output(
        transform="pandas"
    )
    assert model.fit_transform(X).to_dict("list") == {"x1": [-0.5, 0.5, -1.5, 1.5]}


def test_arrows_into_an_attribute_are_cut():
    X, _ = simulate(100)
    model = causal(GRAPH | {"race": ["town"]}).fit(X)
    assert model.transform(X).equals(causal().fit_transform(X))


def test_many_alternatives_are_sampled_by_the_seed():
    X, _ = simulate(200)
    model = causal(sensitive_columns="age").fit(X)
    first, again, other = (model.counterfactuals(X, seed) for seed in (0, 0, 1))
    assert len(first) == 16
    assert first[0].equals(again[0]) and not first[0].equals(other[0])
    assert (
        len(model.counterfactuals(X, max_alternatives=None)) == X["age"].nunique() - 1
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parents": GRAPH | {"age": ["pay"]}}, "cycle: '\\w+' -> .*'pay'"),
        ({"parents": {"pay": ["race", "pay"]}}, "cycle: 'pay' -> 'pay'"),
        ({"parents": {"pay": ["race"], "race": ["pay"]}}, "cycle"),
        ({"parents": {"pai": ["race"]}}, "'pai', which is not a column.*'pay'"),
        ({"parents": {"pay": ["Race"]}}, "'Race', which is not a column.*'race'"),
        ({"parents": {9: ["race"]}}, "position 9"),
        ({"parents": {"pay": [None]}}, "names or positions"),
        ({"parents": {"race": ["pay"]}}, "no column descends"),
        ({"parents": {}}, "no column descends"),
        ({"parents": [("race", "pay")]}, "'parents' parameter"),
        ({"parents": {"town": ["race"]}}, "'town' .* holds categories"),
        ({"estimator": LogisticRegression()}, "must be a regressor"),
        ({"sensitive_columns": "rase"}, "sensitive_columns names 'rase'"),
    ],
)
def test_a_bad_graph_is_named_and_nothing_stays_fitted(options, message):
    X, _ = simulate(30)
    model = causal().fit(X).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(X)
    with pytest.raises(NotFittedError):
        model.transform(X)


def test_bad_rows():
    X, _ = simulate(30)
    model = causal().fit(X)
    for column in "pay", "age", "race":
        spoilt = X.assign(**{column: X[column].where(X.index > 0)})
        for method in causal().fit, model.transform, model.counterfactuals:
            with pytest.raises(ValueError, match=f"'{column}' has missing"):
                method(spoilt)
    with pytest.raises(ValueError, match="'race' has the value 'd', which fit did not"):
        model.transform(X.assign(race="d"))
    with pytest.raises(ValueError, match="same order"):
        model.transform(X[X.columns[::-1]])
    with pytest.raises(ValueError, match="X has no names"):
        causal(sensitive_columns=1).fit(X.to_numpy())
    with pytest.raises(TypeError, match="toarray"):
        causal().fit(sparse.eye(3))
    many = simulate(1100)[0].assign(town=np.arange(1100).astype(str))
    with pytest.raises(ValueError, match="'town' has 1100 categories"):
        causal({"pay": ["race", "town"]}).fit(many)


def test_parameters_change_nothing_before_the_next_fit():
    X, _ = simulate(30)
    model = causal().fit(X)
    residuals, (copy, _) = model.transform(X), model.counterfactuals(X)
    model.set_params(parents={"tenure": ["town"]}, sensitive_columns="town")
    assert model.transform(X).equals(residuals)
    assert model.counterfactuals(X)[0].equals(copy)
    assert_array_equal(model.transform(X[:1]), residuals[:1])


@needs_data
def test_law_school():
    X = pd.read_csv(DATA / "law.csv")
    X, X_test, y, _ = train_test_split(X, X.pop("ZFYA"), test_size=0.3, random_state=0)
    attributes, scores = ["race", "sex"], ["LSAT", "UGPA"]
    graph = dict.fromkeys(scores, attributes)
    residuals = CausalResiduals(graph, sensitive_columns=attributes)
    fair = make_pipeline(residuals, LinearRegression()).fit(X, y)
    omit = FunctionTransformer(lambda X: X[scores])
    unaware = make_pipeline(omit, LinearRegression()).fit(X, y)

    def risk(model, **options):
        return discriminative_risk(
            model, X_test, sensitive_columns=attributes, **options
        )

    causally = {"perturbation": residuals.counterfactuals}
    assert risk(unaware, tolerance=0) == 0
    assert risk(unaware, tolerance=0.1, **causally) > 0.5
    assert risk(fair, tolerance=0, **causally) == 0


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("codes", [["a", "b", "c"], [-0.6, 0.9, 2.4]], ids=str)
def test_each_groups_mean_residual_is_zero_in_any_unit(unit, codes):
    rng = np.random.default_rng(0)
    group, income = rng.choice(3, 2000, p=[0.9, 0.09, 0.01]), rng.lognormal(size=2000)
    score = np.array([0, 8, 3])[group] + income + rng.normal(size=2000)
    X = pd.DataFrame(
        {"race": np.array(codes)[group], "income": unit * income, "score": score}
    )
    causal = CausalResiduals({"score": ["race", "income"]}, sensitive_columns="race")
    residuals = causal.fit_transform(X)["score"]
    assert_allclose(residuals.groupby(group).mean(), 0, atol=1e-8)
    assert causal.estimators_["score"].coef_[-1] * unit == pytest.approx(1, abs=0.05)


def test_a_regression_that_leaves_the_gap_in_is_noticed():
    sex, income = np.arange(200) % 2, np.random.default_rng(0).normal(0, 1e18, 200)
    X = pd.DataFrame({"sex": sex, "income": income, "score": 5.0 * sex})
    causal = CausalResiduals({"score": ["sex", "income"]}, sensitive_columns="sex")
    with pytest.warns(WeakModelWarning, match="'score' still differ by (4.9|5)"):
        causal.set_params(estimator=LinearRegression()).fit(X)
