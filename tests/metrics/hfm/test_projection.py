"""The published approximation against a plain transcription."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_fairens.metrics import hfm, set_distance
from sklearn_fairens.metrics._hfm import _distances
from sklearn_fairens.metrics._hfm._neighbors import draw_vectors
from tests.metrics.hfm.oracles import (
    distances_of,
    encode,
    extend_dist,
    random_frame,
    random_labels,
)


@pytest.mark.parametrize("projection", ["orthogonal", "single"])
@pytest.mark.parametrize("seed", range(6))
def test_equals_the_transcription_given_the_same_vectors(monkeypatch, seed, projection):
    drawn = []

    def record(*args):
        drawn.append(list(draw_vectors(*args)))
        return drawn[-1]

    monkeypatch.setattr(_distances, "draw_vectors", record)
    rng = np.random.default_rng(seed)
    n_classes, n_neighbors = 2 + seed % 2, 1 + seed % 3
    X = random_frame(rng, 60)
    y_true, y_pred, race = random_labels(rng, 60, n_classes, n_groups=4)
    y_true[:n_classes] = range(n_classes)  # Classes are numbered as they appear.
    sex = rng.integers(2, size=60)
    result = hfm(
        X,
        y_true,
        y_pred,
        sensitive_features={"race": race, "sex": sex},
        method="projection",
        projection=projection,
        n_repeats=2,
        n_neighbors=n_neighbors,
    )
    expected = []
    for y in y_true, y_pred:
        label = y if n_classes == 2 else np.eye(n_classes)[y] / np.sqrt(2)
        points = np.column_stack([label, encode(X)])
        expected += extend_dist(points, [race, sex], drawn, n_neighbors)
    assert_allclose(distances_of(result), expected, rtol=1e-12)
    assert np.isnan(result.avg_standard_error)


def test_vectors_are_as_published():
    rng = np.random.default_rng(0)
    single = np.array(list(draw_vectors(6, 5, "single", rng)))
    assert_allclose(np.abs(single).sum(axis=1), np.ones(5))
    pairs = np.array(list(draw_vectors(6, 5, "orthogonal", rng))).reshape(5, 2, 6)
    assert_allclose((pairs[:, 0] * pairs[:, 1]).sum(axis=1), 0, atol=1e-12)
    assert -1 <= pairs.min() < 0 < pairs.max() <= 1


@pytest.mark.parametrize("seed", range(8))
def test_never_below_exact_and_equal_with_all_neighbours(seed):
    rng = np.random.default_rng(seed)
    X = random_frame(rng, 80)
    y_true, y_pred, groups = random_labels(rng, 80, 3, 3)

    def run(**options):
        result = hfm(X, y_true, y_pred, sensitive_features=groups, **options)
        return np.array(distances_of(result))

    exact = run(method="exact")
    rough = run(method="projection", n_repeats=1, n_neighbors=1)
    assert (rough >= exact).all() and (rough > exact).any()
    assert (run(method="projection", n_repeats=1, n_neighbors=80) == exact).all()


def test_sparse_equals_dense():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 8)) * (rng.random((90, 8)) < 0.5)
    options = {"method": "projection", "n_repeats": 1, "n_neighbors": 2}
    options["sensitive_features"] = pd.Series(rng.integers(2, size=90))
    dense, stored = (set_distance(X, **options) for X in (X, sparse.csr_array(X)))
    assert_allclose([stored.max, stored.avg], [dense.max, dense.avg])
