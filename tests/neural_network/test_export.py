"""The network as scikit-learn's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.neural_network import MLPClassifier

from sklearn_fairens import FaUCIClassifier
from sklearn_fairens.datasets import make_biased_classification

from ..serving import labels_without_the_package

CASES = [
    ((), "relu", [False, True]),
    (5, "logistic", [3, 11]),
    ((6, 4), "tanh", ["a", "b", "c"]),
    (4, "identity", [1, 2, 3]),
]


@pytest.mark.filterwarnings("ignore")
def test_the_export_is_the_same_network():
    fitted = []
    for sizes, activation, labels in CASES:
        X, y = make_biased_classification(400, n_classes=len(labels), random_state=0)
        X = X.assign(x0=1e4 * X["x0"] + 1e6)
        network = FaUCIClassifier(
            sizes, sensitive_columns="sex", activation=activation, random_state=0
        )
        network.set_params(max_iter=20, learning_rate_init=0.05)
        fitted.append((network.fit(X, np.array(labels)[y]), X))
    served = labels_without_the_package((n.to_sklearn(), X) for n, X in fitted)
    for (network, X), labels in zip(fitted, served, strict=True):
        model = network.to_sklearn()
        assert type(model) is MLPClassifier and len(set(labels)) > 1
        assert_array_equal(labels, network.predict(X), strict=True)
        assert_allclose(model.predict_proba(X), network.predict_proba(X))
        assert not np.shares_memory(model.coefs_[0], network.coefs_[0])
        with pytest.raises(ValueError, match="same order"):
            model.predict(X[X.columns[::-1]])
