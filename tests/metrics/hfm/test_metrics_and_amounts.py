"""HFM under other metrics, and for regressors."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_fairens.metrics import hfm, make_fairness_scorer, set_distance
from sklearn_fairens.metrics._hfm import _distances
from sklearn_fairens.metrics._hfm._functions import hfm_max
from tests.metrics.hfm.oracles import (
    brute_force,
    distances_of,
    encode,
    random_frame,
    random_labels,
)

pytestmark = pytest.mark.filterwarnings("error")
# Our name and parameters, and the same for SciPy.
METRICS = [
    ("manhattan", {}, "cityblock"),
    ("chebyshev", {}, "chebyshev"),
    ("minkowski", {"p": 3}, "minkowski"),
    ("p", {"p": 1.5}, "minkowski"),
    ("sqeuclidean", {}, "sqeuclidean"),
    ("cosine", {}, "cosine"),
    ("correlation", {}, "correlation"),
    ("canberra", {}, "canberra"),
    # SciPy's differs from scikit-learn's on negative numbers.
    ("braycurtis", {}, lambda a, b: abs(a - b).sum() / (abs(a) + abs(b)).sum()),
    ("hamming", {}, "hamming"),
]


def by_definition(points, labelings, groups, metric="euclidean", **params):
    """The maximum and the average for each labeling, the label being a coordinate."""
    found = []
    for labels in labelings:
        between = cdist(*[np.column_stack([points, labels])] * 2, metric, **params)
        nearest = np.where(groups[:, None] != groups, between, np.inf).min(axis=1)
        found += [nearest.max(), nearest.mean()]
    return found


def problem(seed, n_rows=90, n_classes=2):
    rng = np.random.default_rng(seed)
    X = random_frame(rng, n_rows).assign(far=rng.uniform(-9, -5, n_rows).round(1))
    return X, *random_labels(rng, n_rows, n_classes, n_groups=2 + seed % 2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("metric", "params", "known_as"), METRICS)
def test_a_metric_equals_the_definition(metric, params, known_as, seed):
    X, y_true, y_pred, groups = problem(seed)
    scale = ("minmax", None)[seed // 2]
    options = {"metric": metric, "metric_params": params, "scale": scale}
    points, options["sensitive_features"] = encode(X, scale), groups
    expected = by_definition(points, [y_true, y_pred], groups, known_as, **params)
    assert_allclose(distances_of(hfm(X, y_true, y_pred, **options)), expected, 1e-7)

    words = set_distance(X, np.array(["no", "yes"])[y_true], **options)
    assert_allclose([words.max, words.avg], expected[:2], 1e-7)
    alone, none = set_distance(X, **options), np.empty((len(X), 0))
    expected = by_definition(points, [none], groups, known_as, **params)
    assert_allclose([alone.max, alone.avg], expected, 1e-7)


def test_metrics_with_a_parameter_for_each_coordinate():
    rng = np.random.default_rng(0)
    X, (y_true, y_pred, groups) = rng.normal(size=(60, 3)), random_labels(rng, 60)
    scales = np.array([1.0, 2, 5, 9])
    for metric, params in [
        ("seuclidean", {"V": scales}),
        ("mahalanobis", {"VI": np.diag(scales) + 0.5}),
        ("minkowski", {"p": 2, "w": scales}),
        (lambda a, b, p: np.abs(a - b) @ scales**p, {"p": 2}),
    ]:
        options = {"metric": metric, "metric_params": params, "scale": None}
        found = hfm(X, y_true, y_pred, sensitive_features=groups, **options)
        expected = by_definition(X, [y_true, y_pred], groups, metric, **params)
        assert_allclose(distances_of(found), expected)


@pytest.mark.parametrize("metric", ["jaccard", "dice"])
def test_metrics_on_categories(metric):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(["a", "b", "c"], size=(120, 6)))
    y_true, y_pred, groups = random_labels(rng, 120)
    found = hfm(X, y_true, y_pred, sensitive_features=groups, metric=metric)
    expected = by_definition(encode(X), [y_true, y_pred], groups, metric)
    assert_allclose(distances_of(found), expected)


def test_any_two_of_many_classes_are_one_apart():
    X, y_true, y_pred, groups = problem(1, n_classes=4)
    dummies = [np.eye(4)[labels] / 2 for labels in (y_true, y_pred)]
    found = hfm(X, y_true, y_pred, sensitive_features=groups, metric="manhattan")
    expected = by_definition(encode(X), dummies, groups, "cityblock")
    assert_allclose(distances_of(found), expected)

    def straight(a, b):
        return np.linalg.norm(a - b)

    found = hfm(X, y_true, y_pred, sensitive_features=groups, metric=straight)
    assert_allclose(distances_of(found), brute_force(encode(X), y_true, y_pred, groups))


@pytest.mark.parametrize("scale", ["minmax", None])
def test_all_forms_of_x_share_one_origin(scale):
    rng = np.random.default_rng(0)
    X = rng.integers([-3, 0, 4, 0], [4, 1, 9, 3], size=(50, 4))
    y, _, groups = random_labels(rng, 50)
    y[X[:, 0] == -3] = 1  # SciPy gives a point at the origin no cosine.
    options = {"sensitive_features": groups, "metric": "cosine", "scale": scale}
    expected = by_definition(encode(X, scale), [y], groups, "cosine")
    for table in X, X.astype(object), sparse.csr_array(X), pl.DataFrame(X):
        found = set_distance(table, y, **options)
        assert_allclose([found.max, found.avg], expected)


def test_other_names_of_the_euclidean_metric_take_its_path(monkeypatch):
    X, y_true, y_pred, groups = problem(0)
    monkeypatch.delattr(_distances, "read_dense_points")
    expected = hfm(X, y_true, y_pred, sensitive_features=groups)
    for metric, params in ("l2", None), ("minkowski", None), ("minkowski", {"p": 2}):
        options = {"metric": metric, "metric_params": params}
        assert hfm(X, y_true, y_pred, sensitive_features=groups, **options) == expected


def regression(seed, n_rows):
    rng = np.random.default_rng(seed)
    X, groups = rng.normal(size=(n_rows, 4)), rng.integers(2, size=n_rows)
    y_pred = 50 + 10 * X[:, 0] + 4 * groups
    return X, y_pred + rng.normal(scale=8, size=n_rows), y_pred, groups


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("continuous", [False, True])
def test_sampled_is_exact_at_the_maximum_and_near_on_average(metric, continuous):
    X, y_true, y_pred, groups = regression(0, 2500)
    targets = (y_true, y_pred) if continuous else (y_true > 50, y_pred > 50)
    options = {"sensitive_features": groups, "metric": metric}
    exact = hfm(X, *targets, method="exact", **options)
    sampled = hfm(X, *targets, method="sampled", sample_size=300, **options)
    assert sampled.max == pytest.approx(exact.max)
    assert hfm_max(X, *targets, **options) == pytest.approx(exact.max)
    assert 0 < abs(sampled.avg - exact.avg) < 3 * sampled.avg_standard_error
    assert sampled.data_distance_avg == pytest.approx(exact.data_distance_avg, 0.03)


@pytest.mark.parametrize("scale", ["minmax", None])
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("seed", range(3))
def test_a_regressor_equals_the_definition(seed, metric, scale):
    X, _, _, groups = problem(seed)
    _, y_true, y_pred, _ = regression(seed, len(X))
    low, span = (y_true.min(), np.ptp(y_true)) if scale else (0, 1)
    amounts = [(y - low) / span for y in (y_true, y_pred)]
    expected = by_definition(encode(X, scale), amounts, groups, metric)
    options = {"sensitive_features": groups, "metric": metric, "scale": scale}
    for table in X, sparse.csr_array(encode(X, None)):
        found = hfm(table, pd.Series(y_true), y_pred[:, None], **options)
        assert_allclose(distances_of(found), expected, 1e-7)
    data = set_distance(X, y_true.tolist(), **options)
    assert_allclose([data.max, data.avg], expected[:2], 1e-7)


def test_projections_of_a_regressor_share_their_vectors():
    X, y_true, y_pred, groups = regression(0, 300)
    options = {"sensitive_features": groups, "n_repeats": 2, "n_neighbors": 2}
    exact = distances_of(hfm(X, y_true, y_pred, **options))
    found = hfm(X, y_true, y_pred, method="projection", **options)
    assert (np.array(distances_of(found)) >= exact).all()
    assert np.isnan(found.avg_standard_error)
    assert hfm(X, y_true, y_true, method="projection", **options).avg == 0


@pytest.mark.parametrize(
    ("kind", "target_type"),
    [(DecisionTreeClassifier, "classes"), (DecisionTreeRegressor, "continuous")],
)
def test_scorers_take_a_metric_and_know_a_regressor(kind, target_type):
    X, y, _, groups = regression(0, 80)
    X, y = np.column_stack([groups, X]), (y // 20).astype(int)
    model = kind(random_state=0).fit(X[:40], y[:40])
    options = {"sensitive_columns": 0, "metric": "manhattan"}
    expected = hfm(X, y, model.predict(X), target_type=target_type, **options)
    assert make_fairness_scorer("hfm_avg", **options)(model, X, y) == -expected.avg
    by_keyword = make_fairness_scorer(metric="hfm_avg", sensitive_columns=0)
    assert by_keyword(model, X, y) != -expected.avg


def test_whole_targets_are_classes_unless_told():
    X, y_true, y_pred, groups = regression(0, 60)
    whole, options = y_true.round(), {"sensitive_features": groups}
    with pytest.raises(ValueError, match="target_type='continuous'"):
        hfm(X, whole, y_pred, **options)
    found = hfm(X, whole, y_pred, target_type="continuous", **options)
    assert found.avg == pytest.approx(hfm(X, whole + 0.5, y_pred + 0.5, **options).avg)
    with pytest.raises(ValueError, match="classes are expected"):
        hfm(X, y_true, y_pred, target_type="classes", **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"metric": "manhatan"}, "'metric' parameter"),
        ({"metric": "precomputed"}, "'metric' parameter"),
        ({"metric": "seuclidean"}, "takes ..V.. in metric_params, got \\[\\]"),
        ({"metric": "manhattan", "metric_params": {"p": 3}}, "takes nothing in"),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(2)}}, "shape .3, 3"),
        ({"metric": "jaccard"}, "coordinates of 0 and 1"),
        ({"metric_params": {"p": 1}}, "takes nothing in"),
        ({"metric": "cosine", "method": "projection"}, "approximates Euclidean"),
        ({"metric": lambda a, b: np.nan}, "no finite, non-negative"),
        ({"metric": "correlation", "y_true": [0, 1, 1]}, "no finite, non-negative"),
        ({"y_pred": [0.5, np.nan, 1]}, "y_pred has missing"),
        ({"y_true": [0.5, None, 1]}, "y_true has missing"),
        ({"y_pred": [0.5, np.inf, 1]}, "y_pred has infinities"),
        ({"y_pred": [0.5, 1e200, 1]}, "too far to square"),
        ({"y_pred": ["a", "b", "a"]}, "must hold real numbers"),
        ({"y_pred": [0.5, 1]}, "y_true has 3 rows and y_pred has 2"),
        ({"y_true": [0.5, 1], "y_pred": [0.5, 1]}, "X has 3 rows"),
    ],
)
def test_bad_arguments(change, message):
    arguments = {"y_true": [0.5, 1, 2], "y_pred": [0, 1, 1]} | change
    with pytest.raises(ValueError, match=message):
        hfm([[0, 0], [1, 2], [2, 1]], sensitive_features=[0, 0, 1], **arguments)


@pytest.mark.parametrize("container", [sparse.csr_array, np.asarray])
def test_a_dense_copy_too_large_for_memory_is_refused(container):
    X, groups = container(np.eye(400)), np.arange(400) % 2
    with config_context(working_memory=1), pytest.raises(ValueError, match="dense"):
        set_distance(X, sensitive_features=groups, metric="manhattan")
