"""Inputs, errors, seeds and the functions for one form."""

import copy
import dataclasses
import inspect
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import sparse
from sklearn import config_context

from sklearn_fairens.metrics import hfm, set_distance
from sklearn_fairens.metrics._hfm import _distances
from sklearn_fairens.metrics._hfm._functions import hfm_avg, hfm_max, hfm_ratio
from sklearn_fairens.metrics._hfm._neighbors._tiles import Screen
from tests.metrics.hfm.oracles import distances_of, random_labels

METHODS = {
    "exact": {"method": "exact"},
    "sampled": {"method": "sampled", "sample_size": 30},
    "projection": {"method": "projection", "n_repeats": 1, "n_neighbors": 2},
}
each_method = pytest.mark.parametrize("options", METHODS.values(), ids=METHODS)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    y_true, y_pred, _ = random_labels(rng, 800, n_classes=3)
    X = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], 800),
            "hours": rng.normal(40, 9, 800),
            "pay": rng.lognormal(size=800),
            "age": rng.integers(18, 80, 800),
            "job": rng.choice(["a", "b", "c"], 800),
        }
    )
    return X, y_true, y_pred


@each_method
def test_one_form_equals_the_field(problem, options):
    options = options | {"sensitive_columns": ["sex", "job"]}
    X, y_true, _ = problem
    problem = X, y_true, (X["sex"] == "f").astype(int)
    result = hfm(*problem, **options)
    assert result.max != 0
    assert hfm_max(*problem, **options) == result.max
    assert hfm_avg(*problem, **options) == result.avg
    assert hfm_ratio(*problem, **options) == result.ratio


def test_one_form_skips_the_other_search(problem, monkeypatch):
    options = {"sensitive_columns": "sex", "sample_size": 30}
    with monkeypatch.context() as patch:
        patch.delattr(_distances, "largest_distances")
        hfm_avg(*problem, method="sampled", **options)
    monkeypatch.delattr(_distances, "exact_averages")
    monkeypatch.delattr(_distances, "sampled_averages")
    for method in "exact", "sampled":
        hfm_max(*problem, method=method, **options)
        hfm_ratio(*problem, method=method, **options)


@pytest.mark.parametrize("function", [hfm_max, hfm_avg, hfm_ratio, set_distance])
def test_all_functions_take_the_same_options(function):
    def options(function):
        parameters = inspect.signature(function).parameters.values()
        return [p for p in parameters if p.kind is p.KEYWORD_ONLY]

    assert options(function) == options(hfm)


@each_method
def test_names_and_order_of_classes_do_not_matter(problem, options):
    X, y_true, y_pred = problem
    names = np.array(["z", "a", "m"])
    options = options | {"sensitive_columns": "sex"}
    renamed = hfm(X, names[y_true], names[y_pred], **options)
    assert distances_of(renamed) == distances_of(hfm(*problem, **options))


@each_method
def test_a_perfect_model_adds_nothing(problem, options):
    X, y, _ = problem
    result = hfm(X, y, y, sensitive_columns="sex", **options)
    assert (result.max, result.avg, result.ratio) == (0, 0, 0)


@pytest.mark.parametrize("method", ["sampled", "projection"])
def test_seeds(problem, method):
    def run(seed):
        options = METHODS[method] | {"sensitive_columns": "sex", "random_state": seed}
        return hfm(*problem, **options).avg

    global_state = np.random.get_state()  # noqa: NPY002
    assert run(1) == run(1) != run(2)
    assert run(np.random.RandomState(1)) == run(np.random.RandomState(1))
    run(None)
    assert_equal(np.random.get_state(), global_state)  # noqa: NPY002
    with config_context(working_memory=0.5):
        in_small_blocks = run(1)
    assert in_small_blocks == run(1)


def test_all_forms_of_x_agree(problem):
    X, *labels = problem
    dummies = pd.get_dummies(X, dtype=float)
    sex = {"sex": [3, 4]}
    expected = distances_of(hfm(*problem, sensitive_columns="sex"))
    unused_level = pd.CategoricalDtype(["d", "c", "b", "a"])
    for table, options in [
        (X.convert_dtypes(), {"sensitive_columns": "sex"}),
        (X.astype({"job": unused_level}), {"sensitive_columns": 0}),
        (X.to_numpy().tolist(), {"sensitive_columns": 0}),
        (dummies, {"sensitive_columns": sex}),
        (np.asfortranarray(dummies), {"sensitive_columns": sex}),
        (sparse.csc_matrix(dummies), {"sensitive_columns": sex}),
        (X.drop(columns="sex"), {"sensitive_features": X["sex"]}),
        (X, {"sensitive_features": X["sex"], "sensitive_columns": "sex"}),
    ]:
        assert_allclose(distances_of(hfm(table, *labels, **options)), expected)


def test_polars(problem):
    polars = pytest.importorskip("polars")
    X, *labels = problem
    frame = polars.DataFrame(X.to_dict("list"))
    frame = frame.with_columns(polars.col("job").cast(polars.Categorical))
    options = {"sensitive_columns": "sex"}
    assert hfm(frame, *labels, **options) == hfm(*problem, **options)


@each_method
def test_the_data_is_not_changed(problem, options):
    X, y_true, y_pred = problem
    groups = X["sex"].to_numpy()
    array = X[["hours", "pay"]].to_numpy(copy=True)
    for values in array, y_true, y_pred:
        values.flags.writeable = False
    hfm(array, y_true, y_pred, sensitive_features=groups, **options)

    # Unsorted, with a repeated entry in each row.
    data = np.column_stack([array, array[:, 0]]).ravel()
    matrix = sparse.csr_array((data, [1, 0, 1] * 800, np.arange(801) * 3))
    before = copy.deepcopy(matrix)
    stored = hfm(matrix, y_true, y_pred, sensitive_features=groups, **options)
    assert_equal((matrix.data, matrix.indices), (before.data, before.indices))
    dense = hfm(before.toarray(), y_true, y_pred, sensitive_features=groups, **options)
    assert stored.data_distance_max == pytest.approx(dense.data_distance_max)


def test_sparse_x_too_large_to_densify():
    n_rows = 2000
    rows = np.arange(n_rows)
    X = sparse.csr_array((np.ones(n_rows), (rows, rows * 5000)), (n_rows, 10**7))
    result = set_distance(X, sensitive_features=rows % 2)
    assert_allclose([result.max, result.avg], math.sqrt(2))


def test_a_level_for_each_row():
    X = pd.DataFrame({"id": np.arange(3000).astype(str), "sex": np.arange(3000) % 2})
    result = set_distance(X, sensitive_columns="sex")
    assert_allclose([result.max, result.avg], math.sqrt(2))


def test_tiles_follow_the_working_memory(problem, monkeypatch):
    sizes, lower_bounds = [], Screen.lower_bounds

    def record(screen, rows):
        sizes.append((bounds := lower_bounds(screen, rows)).nbytes)
        return bounds

    monkeypatch.setattr(Screen, "lower_bounds", record)
    with config_context(working_memory=0.25):
        hfm(*problem, sensitive_columns="sex")
    assert max(sizes) < 2**18 / 8


def test_results_are_frozen_and_pickle(problem):
    result = hfm(*problem, sensitive_columns="sex")
    assert pickle.loads(pickle.dumps(result)) == result
    assert {type(value) for value in distances_of(result)} == {float}
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.max = 0


@each_method
def test_progress_is_shown_only_on_request(problem, options, capsys):
    hfm(*problem, sensitive_columns="sex", **options)
    assert not capsys.readouterr().out
    hfm(*problem, sensitive_columns="sex", verbose=1, **options)
    printed = capsys.readouterr().out
    assert f"sex, {options['method']}" in printed and "100%" in printed


def test_one_zero_distance():
    X, fair, unfair = [["f", 1], ["m", 1]], [0, 0], [0, 1]
    with pytest.warns(UserWarning, match="attribute 0, because the data distance is 0"):
        result = hfm(X, fair, unfair, sensitive_columns=0)
    assert result.max == result.avg == result.ratio == math.inf
    with pytest.warns(UserWarning, match="model distance is 0"):
        result = hfm(X, unfair, fair, sensitive_columns=0)
    assert (result.max, result.avg, result.ratio) == (-math.inf, -math.inf, -1)
    for function in hfm_max, hfm_avg, hfm_ratio:
        with pytest.warns(UserWarning, match="data distance is 0"):
            assert function(X, fair, unfair, sensitive_columns=0) == math.inf


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("pay", [1.0, np.nan], "'pay' of X has missing.*Impute"),
        ("pay", pd.array([1, None], dtype="Int64"), "'pay' of X has missing"),
        ("pay", pd.array([True, None], dtype="boolean"), "'pay' of X has missing"),
        ("pay", [None, None], "'pay' of X has missing"),
        ("job", ["a", None], "'job' of X has missing"),
        ("pay", [1.0, -np.inf], "'pay' of X has infinities.*Clip"),
        ("pay", [1e308, -1e308], "'pay' of X has values more than"),
        ("pay", [1, "2"], "'pay' of X .* neither"),
        ("pay", [1j, 2], "'pay' of X .* neither"),
        ("pay", [[1], [2]], "'pay' of X .* neither"),
        ("pay", pd.to_datetime(["2020", "2021"]), "'pay' of X .* neither"),
        ("sex", ["f", None], "'sex' has missing.*Drop"),
        ("sex", ["f", "f"], "'sex' has only one value.*two groups"),
    ],
)
def test_bad_columns(column, values, message):
    X = pd.DataFrame({"sex": ["f", "m"], "job": ["a", "b"], "pay": [1, 2]})
    with pytest.raises(ValueError, match=message):
        hfm(X.assign(**{column: values}), [0, 1], [0, 1], sensitive_columns="sex")


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "missing"), (np.inf, "infin")])
def test_bad_values_are_named_by_position(container, value, cause):
    X = container(np.array([[0, 0, 1, value], [1, 0, 2, 0]]))
    with pytest.raises(ValueError, match=f"Column 3 of X has {cause}"):
        set_distance(X, sensitive_columns=0)


def test_bad_arguments(problem):
    X, y_true, y_pred = problem
    with pytest.raises(ValueError, match="'age' looks continuous.*qcut"):
        hfm(*problem, sensitive_columns="age")
    assert hfm(X.astype({"age": "category"}), y_true, y_pred, sensitive_columns="age")
    with pytest.raises(ValueError, match="No sensitive attribute"):
        hfm(*problem)
    with pytest.raises(ValueError, match="only sensitive columns"):
        hfm(X[["sex"]], y_true, y_pred, sensitive_columns="sex")
    with pytest.raises(ValueError, match="800 rows and the labels have 799"):
        hfm(X, y_true[1:], y_pred[1:], sensitive_columns="sex")
    with pytest.raises(ValueError, match="probabilities"):
        hfm(X, y_true, y_pred / 3, sensitive_columns="sex")
    with pytest.raises(ValueError, match="'method' parameter of hfm_form"):
        hfm_max(*problem, sensitive_columns="sex", method="fast")


@pytest.mark.filterwarnings("error")
def test_a_column_that_repeats_sensitive_features():
    rng = np.random.default_rng(0)
    sex, y_true, y_pred = rng.integers(2, size=(3, 1200))
    # Constant in the first rows, and in all of them: neither is a copy.
    late, constant = np.arange(1200) > 1100, np.ones(1200)
    X = pd.DataFrame({"x": rng.random(1200), "late": late, "one": constant, "sex": sex})
    expected = hfm_avg(X, y_true, y_pred, sensitive_columns="sex")
    assert hfm_avg(X, y_true, y_pred, sensitive_features=X["sex"]) == expected
    with pytest.warns(UserWarning, match="Column 3 of X only repeats"):
        hfm_avg(X.to_numpy(float), y_true, y_pred, sensitive_features=sex)
