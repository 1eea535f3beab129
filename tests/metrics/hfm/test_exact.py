"""Exact results against reference values and brute force."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context

from sklearn_fairens.metrics import hfm, set_distance
from sklearn_fairens.metrics._hfm._functions import hfm_max, hfm_ratio
from sklearn_fairens.metrics._hfm._neighbors import _distinct_rows, _exact
from sklearn_fairens.metrics._hfm._neighbors._tiles import Screen
from sklearn_fairens.metrics._hfm._reading import read_points
from tests.metrics.hfm.oracles import (
    DISTANCES,
    brute_force,
    distances_of,
    encode,
    nearest_distances,
    random_frame,
    random_labels,
)
from tests.real_data import needs_data, reference_case

from ...sizes import sized

HARD_NUMBERS = {
    "offset": lambda X, rng: X + 1e6,
    "far offset": lambda X, rng: X + 1e13,
    "scales": lambda X, rng: X * np.logspace(-6, 6, X.shape[1]),
    "far clusters": lambda X, rng: X + 1e6 * rng.integers(2, size=(len(X), 1)),
    "past float64": lambda X, rng: X + 1e10 * rng.integers(3, size=(len(X), 1)),
    "outlier": lambda X, rng: X * np.where(np.arange(len(X)) == 0, 1e9, 1)[:, None],
    "huge": lambda X, rng: X * 1e30,
    "tiny": lambda X, rng: X * 1e-22,
    "near copies": lambda X, rng: X[rng.integers(9, size=len(X))] + 1e-7 * X,
    "ties": lambda X, rng: (X > 0).astype(float),
    "float32": lambda X, rng: (X + 1e3).astype(np.float32),
}


def check(X, points, y_true, y_pred, groups, rtol=1e-9, **options):
    """Compare the full search and the search for the maximum with brute force."""
    expected = brute_force(points, y_true, y_pred, groups)
    options["sensitive_features"] = groups
    result = hfm(X, y_true, y_pred, method="exact", **options)
    assert_allclose(distances_of(result), expected, rtol=rtol)
    ratio = hfm_ratio(X, y_true, y_pred, **options)
    assert ratio == pytest.approx(expected[2] / expected[0] - 1, rel=rtol, abs=rtol)
    # The ratio is often 0, so look at a largest distance itself too.
    alone = set_distance(X, y_pred, method="sampled", sample_size=2, **options)
    assert_allclose(alone.max, expected[2], rtol=rtol)


@needs_data
@pytest.mark.parametrize("name", ["german", "compas", *sized([], ["adult"])])
def test_reference_values(name):
    X, y_true, y_pred, case = reference_case(name)
    options = {"sensitive_columns": case["sensitive_columns"]}
    result = hfm(X, y_true, y_pred, **options)
    assert result.method == "exact"
    for attribute, expected in case["per_attribute"].items():
        assert_allclose(
            distances_of(result.per_attribute[attribute]),
            [expected[field] for field in DISTANCES],
            rtol=1e-6,
        )
    assert hfm_max(X, y_true, y_pred, **options) == result.max


@pytest.mark.parametrize("seed", range(30))
def test_random_frames(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(12, 900)
    X = random_frame(rng, n_rows)
    labels = random_labels(rng, n_rows, rng.integers(2, 6), rng.integers(2, 7))
    scale = rng.choice(["minmax", None])
    with config_context(working_memory=rng.choice([0.5, 1024])):
        check(X, encode(X, scale), *labels, scale=scale)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", HARD_NUMBERS)
def test_numbers_that_defeat_the_matrix_product(kind, container):
    rng = np.random.default_rng(0)
    X = HARD_NUMBERS[kind](rng.normal(size=(400, 10)), rng)
    labels = random_labels(rng, len(X))
    check(container(X), encode(X, None), *labels, scale=None)
    # The oracle scales before it subtracts, which costs it some digits here.
    check(container(X), encode(X), *labels, rtol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", [kind for kind in HARD_NUMBERS if kind != "huge"])
def test_the_screen_never_exceeds_a_distance(kind, dtype):
    rng = np.random.default_rng(1)
    X = HARD_NUMBERS[kind](rng.normal(size=(200, 40)), rng)
    rows = np.arange(len(X))
    screen = Screen(read_points(X, [], None), rows, dtype)
    squares = cdist(X, X, "sqeuclidean")
    assert (screen.lower_bounds(rows) <= squares * (1 + screen.slack)).all()


@pytest.mark.parametrize("scale", ["minmax", None])
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_columns_of_all_densities(container, scale):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(700, 60)) * (rng.random((700, 60)) < np.logspace(-4, 0, 60))
    X[:, -1] += 1e6
    check(container(X), encode(X, scale), *random_labels(rng, 700, 3, 3), scale=scale)


@pytest.mark.parametrize("kind", ["uniform", "twins", "apart", "unequal", "lattice"])
def test_data_that_resist_the_early_exit(kind):
    rng = np.random.default_rng(3)
    X = rng.random((3000, 12))
    y_true, y_pred, _ = random_labels(rng, len(X))
    groups = np.arange(len(X)) % (100 if kind == "unequal" else 2) == 1
    if kind == "twins":
        X[1::2] = X[::2] + rng.normal(scale=1e-3, size=X[::2].shape)
        y_true[1::2], y_pred[1::2] = y_true[::2], y_pred[::2]
    elif kind == "apart":
        X[groups] += 1e3
    elif kind == "lattice":
        X = X.round()
    check(X, X, y_true, y_pred, groups, scale=None)


@pytest.mark.parametrize("scale", ["minmax", None])
def test_few_coordinates_use_a_tree(monkeypatch, scale):
    calls, search_tree = [], _exact.search_tree
    monkeypatch.setattr(_exact, "search_tree", lambda *a: calls.append(search_tree(*a)))
    rng = np.random.default_rng(4)
    X = 1e6 + rng.normal(size=(7200, 2)) * [30, 2]
    groups = np.arange(len(X)) < 2100
    y_true, y_pred, _ = random_labels(rng, len(X), n_classes=3)
    y_pred[:5] = 3  # A class that the other group lacks.
    check(X, encode(X, scale), y_true, y_pred, groups, scale=scale)
    assert calls


def test_several_attributes_share_the_points_and_combine():
    rng = np.random.default_rng(5)
    X = random_frame(rng, 300)
    y_true, y_pred, race = random_labels(rng, 300, n_groups=4)
    sex = rng.choice(["f", "m"], 300)
    result = hfm(
        X.assign(sex=sex, race=race), y_true, y_pred, sensitive_columns=["race", "sex"]
    )
    parts = np.array([brute_force(encode(X), y_true, y_pred, g) for g in (race, sex)])
    assert list(result.per_attribute) == ["race", "sex"]
    assert_allclose([distances_of(r) for r in result.per_attribute.values()], parts)
    data_max, _, model_max, _ = parts.max(axis=0)
    _, data_avg, _, model_avg = parts.mean(axis=0)
    assert_allclose(distances_of(result), [data_max, data_avg, model_max, model_avg])
    assert result.max == pytest.approx(math.log(model_max / data_max))
    assert result.avg == pytest.approx(math.log(model_avg / data_avg))
    assert result.ratio == pytest.approx(model_max / data_max - 1)
    assert result.avg_standard_error == result.data_distance_avg_standard_error == 0


def test_set_distance_without_labels():
    rng = np.random.default_rng(6)
    X, groups = random_frame(rng, 200), rng.integers(3, size=200)
    result = set_distance(X, sensitive_features=groups)
    expected = nearest_distances(encode(X), np.zeros(200), groups)
    assert_allclose([result.max, result.avg], [expected.max(), expected.mean()])


@pytest.mark.parametrize("method", ["exact", "sampled", "projection"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_are_at_exactly_zero(method, container):
    X = np.tile(np.random.default_rng(7).normal(1e6, size=(50, 20)), (2, 1))
    y = np.tile(np.arange(50) % 3, 2)
    groups = np.arange(100) < 50
    result = hfm(container(X), y, y % 2, sensitive_features=groups, method=method)
    assert distances_of(result) == [0, 0, 0, 0]
    assert (result.max, result.avg, result.ratio) == (0, 0, 0)


def test_equal_hashes_do_not_merge_different_rows(monkeypatch):
    monkeypatch.setattr(_distinct_rows, "_hash_rows", lambda p: np.arange(len(p)) % 3)
    rng = np.random.default_rng(8)
    X = random_frame(rng, 200)
    check(X, encode(X), *random_labels(rng, 200))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, object])
def test_integers_too_large_for_floats_keep_their_differences(dtype):
    X = (2**62 + np.array([[0], [1], [4]])).astype(dtype)
    result = set_distance(X, sensitive_features=[0, 1, 1], scale=None)
    assert (result.max, result.avg) == (4, 2)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int64, np.float16])
@pytest.mark.filterwarnings("ignore:Column 0 of X only repeats")
def test_differences_do_not_wrap_around(dtype):
    limits = np.finfo(dtype) if dtype == np.float16 else np.iinfo(dtype)
    X = np.array([[limits.min], [limits.max]], dtype=dtype)
    result = set_distance(X, sensitive_features=[0, 1], scale=None)
    assert result.max == float(limits.max) - float(limits.min)
