"""The simulated data."""

from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from sklearn_fairens.datasets import make_biased_classification


def test_the_simulated_biases_are_the_stated_ones():
    X, y = make_biased_classification(
        60_000, direct_bias=2, proxy_bias=0.5, random_state=0
    )
    X["age"] = (X["age"] - 44) / 52
    fitted = LogisticRegression(C=1e6, max_iter=500).fit(X, y).coef_[0]
    assert_allclose(fitted, [2, -1, 2, 0.5, 1, 1, 1, 1], atol=0.1)
