"""The rule on scores, orders and strata that are easy to misread."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_fairens import FairEnsembleClassifier
from sklearn_fairens.criteria import Difference
from sklearn_fairens.exceptions import UnmetLimitWarning

from .test_decision import LINEAR, PARITY, X_new, decider, simulate, y_new

pytestmark = pytest.mark.filterwarnings(
    "error::sklearn_fairens.exceptions.FairnessWarning"
)


def test_alternating_labels_give_the_rule_of_shuffled_ones():
    pairs = [np.flatnonzero(y_new == label)[:14_000] for label in (0, 1)]
    periodic = np.column_stack(pairs).ravel()
    one, other = (
        decider(PARITY <= 0.05, use_attribute=True).fit(X_new.iloc[rows], y_new[rows])
        for rows in (periodic, np.random.default_rng(0).permutation(periodic))
    )
    assert one.error_ < 0.25
    assert np.array_equal(one.predict(X_new), other.predict(X_new))


class Wrapper(ClassifierMixin, BaseEstimator):
    def __init__(self, model):
        self.model = model

    def fit(self, X, y):
        self.model_ = clone(self.model).fit(X, y)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def decision_function(self, X):
        return self.model_.decision_function(X)


@pytest.mark.parametrize("wrap", [clone, Wrapper])
@pytest.mark.parametrize("frozen", [False, True])
def test_three_pairs_are_not_three_classes(wrap, frozen):
    X, y = simulate(600, 0, n_classes=3)

    def fit(shape):
        model = wrap(
            make_pipeline(StandardScaler(), SVC(decision_function_shape=shape))
        )
        model = FrozenEstimator(model.fit(X[:300], y[:300])) if frozen else model
        return decider(estimator=model, use_attribute=True).fit(X[300:], y[300:])

    assert fit("ovr").error_ < 0.45
    with pytest.raises(ValueError, match="set decision_function_shape='ovr'"):
        fit("ovo")


@pytest.mark.parametrize("kind", ["rule", "ensemble"])
def test_a_stratum_that_lacks_a_group_is_not_certified(kind):
    X, y = simulate(3000, 0)
    limit = Difference("selection_rate", by="sex", given="dept") <= 0.5
    model = decider(limit, use_attribute=True, confidence=0.95)
    if kind == "ensemble":
        model = FairEnsembleClassifier(
            LINEAR, limits=[limit], confidence=0.95, max_iter=1, random_state=0
        )
    assert model.fit(X, y).limits_["met"].all()
    X.loc[X.index[X["sex"] == 1][:100], "dept"] = 2
    with pytest.warns(UserWarning) as caught:
        model.fit(X, y)
    (unmet,) = (str(w.message) for w in caught if w.category is UnmetLimitWarning)
    assert "no selection rate for the group 0 of the attribute 'sex' where" in unmet
    assert model.limits_[["upper_bound", "met"]].to_numpy().tolist() == [[1, False]]
