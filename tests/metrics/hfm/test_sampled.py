"""The sampled average, its standard error, and the choice that "auto" makes."""

import numpy as np
import pytest

from sklearn_fairens.metrics import hfm, set_distance
from sklearn_fairens.metrics._hfm import _distances
from sklearn_fairens.metrics._hfm._neighbors import _nearby
from tests.metrics.hfm.oracles import brute_force, distances_of, random_labels


@pytest.fixture
def loose_bounds(monkeypatch):
    """Leave the sample as much to correct as it has on large data."""
    monkeypatch.setattr(_nearby, "_LEAF_SIZE", 40)


@pytest.mark.parametrize("kind", ["plain", "copies", "outliers"])
def test_unbiased_with_honest_standard_errors(loose_bounds, kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 6))
    if kind == "copies":
        X = X[np.minimum(rng.integers(1000, size=1000), rng.integers(1000, size=1000))]
    elif kind == "outliers":
        X[:3] *= 100
    y_true, y_pred, _ = random_labels(rng, 1000)
    options = {"sensitive_features": np.arange(1000) % 2, "scale": None}
    exact = hfm(X, y_true, y_pred, **options)
    options |= {"method": "sampled", "sample_size": 600}
    runs = [hfm(X, y_true, y_pred, random_state=s, **options) for s in range(50)]
    assert {(run.max, run.method) for run in runs} == {(exact.max, "sampled")}
    for field in "data_distance_avg", "model_distance_avg", "avg":
        errors = np.array([getattr(run, field) for run in runs]) - getattr(exact, field)
        claimed = np.array([getattr(run, f"{field}_standard_error") for run in runs])
        assert abs(errors.mean()) < 3.5 * errors.std() / np.sqrt(len(runs))
        assert 0.6 < errors.std() / np.sqrt(np.mean(claimed**2)) < 1.3


def test_errors_of_attributes_combine(loose_bounds):
    rng = np.random.default_rng(1)
    result = set_distance(
        rng.normal(size=(300, 5)),
        sensitive_features=rng.integers(2, size=(300, 2)),
        method="sampled",
        sample_size=50,
    )
    first, second = (r.avg_standard_error for r in result.per_attribute.values())
    assert first > 0
    assert result.avg_standard_error == pytest.approx(np.hypot(first, second) / 2)


def test_the_default_size_copes_with_near_twins():
    rng = np.random.default_rng(2)
    X = np.repeat(rng.normal(size=(3000, 10)), 2, axis=0)
    noise = rng.normal(scale=0.01, size=(3000, 10))
    X[1::2] += noise
    result = set_distance(
        X, sensitive_features=np.arange(6000) % 2, method="sampled", scale=None
    )
    expected = np.linalg.norm(noise, axis=1)
    assert result.max == pytest.approx(expected.max())
    assert 0 < result.avg_standard_error < 0.01 * result.avg
    assert abs(result.avg - expected.mean()) < 4 * result.avg_standard_error


def test_a_tiny_sample_never_gives_a_negative_distance(monkeypatch):
    monkeypatch.setattr(_nearby, "_LEAF_SIZE", 20)
    rng = np.random.default_rng(3)
    X = np.repeat(rng.normal(size=(100, 30)), 2, axis=0)
    X[1::2] += rng.normal(scale=0.05, size=(100, 30))
    y = np.arange(200) // 2 % 2
    options = {"sensitive_features": np.arange(200) % 2, "method": "sampled"}
    for seed in range(15):
        result = hfm(X, y, np.zeros(200), sample_size=2, random_state=seed, **options)
        assert min(distances_of(result)) > 0


def test_few_rows_are_all_searched():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(700, 4))
    y_true, y_pred, groups = random_labels(rng, 700)
    result = hfm(
        X, y_true, y_pred, sensitive_features=groups, method="sampled", scale=None
    )
    assert distances_of(result) == pytest.approx(brute_force(X, y_true, y_pred, groups))
    assert result.avg_standard_error == 0


def test_auto_samples_once_the_distinct_rows_are_many(monkeypatch):
    monkeypatch.setattr(_distances, "_MAX_EXACT_WORK", 1e6)
    X = np.random.default_rng(5).normal(size=(600, 4))

    def method_for(X):
        return set_distance(X, sensitive_features=np.arange(len(X)) % 2).method

    assert method_for(X[:100]) == "exact"
    assert method_for(X) == "sampled"
    assert method_for(np.tile(X[:100], (6, 1))) == "exact"
