"""Which columns are standardised, and by how much."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_fairens.neural_network._units import Standardisation

from .data import make_data, small

pytestmark = [
    pytest.mark.filterwarnings(
        "error", "ignore::sklearn.exceptions.ConvergenceWarning"
    ),
    pytest.mark.parametrize("container", [np.asarray, sparse.csr_array]),
]


def plain_center_and_scale(column, weights, is_sparse):
    column, weights = column[weights > 0], weights[weights > 0]
    width, mean = np.ptp(column), np.average(column, weights=weights)
    spread = np.sqrt(np.average((column - mean) ** 2, weights=weights))
    if not (0 < width < 0.5 or spread > 3 or abs(mean) > 3):
        return 0, 1
    if is_sparse:
        return 0, np.sqrt(np.average(column**2, weights=weights))
    return mean, spread if width else 1


def test_only_columns_far_from_unit_scale_are_standardised(container):
    rng = np.random.default_rng(0)
    for _ in range(60):
        X = rng.normal(size=(40, 3)) * rng.choice([0, 1e-6, 1, 1, 2.5, 4, 1e6], 3)
        X += rng.choice([0, 0, 2.5, 2024.1], 3)
        weights = rng.random(40) * (rng.random(40) < 0.8)
        X[weights == 0] += 0.1
        expected = [
            plain_center_and_scale(column, weights, container is sparse.csr_array)
            for column in X.T
        ]
        found = Standardisation.of(container(X), weights)
        pairs = np.c_[found.centers, found.scales] if found else [(0, 1)] * 3
        assert_allclose(pairs, expected, rtol=1e-5)


def test_a_column_that_varies_only_in_rows_without_weight_gives_a_model(container):
    X, y = make_data(300)
    X["left out"] = 0.1 * (X.index < 5)
    table = container(X.to_numpy())
    model = small(max_iter=15, sensitive_columns=None).fit(
        table, y, X.index >= 5, sensitive_features=X["sex"]
    )
    assert np.isfinite(model.predict_proba(table)).all()
    assert model.score(table, y) > 0.7
