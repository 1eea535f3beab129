"""A solver that fails is noticed. The real ones are run, and made to fail."""

from functools import partial

import numpy as np
import pytest
from scipy import optimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens._utils import _numerics
from sklearn_fairens.criteria import Difference
from sklearn_fairens.ensemble._search import _pairwise
from sklearn_fairens.postprocessing import _calibration
from sklearn_fairens.postprocessing._search import _smooth_problem


def one_step(*args, **kwargs):
    return optimize.minimize(*args, **kwargs | {"options": {"maxiter": 1}})


def fit_rule(X, y):
    skewed = LogisticRegression(class_weight={1: 20}, solver="newton-cholesky")
    return FairDecisionClassifier(
        FrozenEstimator(skewed.fit(X, y)),
        sensitive_columns="race",
        limits=[Difference("selection_rate") <= 0.1],
        use_attribute=True,
    ).fit(X, y)


def test_tandem_weights(monkeypatch):
    factors = np.random.default_rng(0).random((6, 6))
    monkeypatch.setattr(_pairwise, "minimize", one_step)
    with pytest.warns(ConvergenceWarning, match="tandem weights may not be the best"):
        weights = _pairwise.tandem_weights(factors @ factors.T)
    assert weights.sum() == pytest.approx(1)


def test_calibration(monkeypatch, data):
    monkeypatch.setattr(_calibration, "minimize", one_step)
    with pytest.warns(ConvergenceWarning, match="could not be calibrated"):
        assert fit_rule(*data)._model_.calibration is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_prices_that_stop_early_misreport_nothing(monkeypatch, data):
    X, y = data
    monkeypatch.setattr(_smooth_problem, "minimize", one_step)
    # No cut-offs are searched for precision, so the prices decide.
    precision = Difference("precision")
    rule = fit_rule(X, y).with_limits([precision <= 0.01])
    gap = precision(y, rule.predict(X), sensitive_features=X["race"])
    assert rule.limits_["met"].item() == (gap <= 0.01)
    assert rule.limits_["estimate"].item() == pytest.approx(gap)


def test_a_root(monkeypatch):
    monkeypatch.setattr(_numerics, "brentq", partial(optimize.brentq, maxiter=1))
    assert _numerics.find_root(lambda x: x**3 - 2, 0, 9) == pytest.approx(2 ** (1 / 3))
