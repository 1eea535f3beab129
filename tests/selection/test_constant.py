"""Every estimator says so if a constant would have done better."""

import warnings

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score

from sklearn_fairens import (
    EPAFPruner,
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Overall
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import WeakModelWarning

X, y = make_biased_classification(800, n_classes=8, random_state=0)
y = np.where(y == 7, "yes", "no")
SHARE = np.mean(y == "yes")
OPTIONS = {"sensitive_columns": "sex", "random_state": 0}
# Far more than deserve it, so the quota forces the error above the constant's.
QUOTA = [Overall("selection_rate") >= 0.4]


def linear(**options):
    return LogisticRegression(solver="newton-cholesky", **options)


RIGHT = FrozenEstimator(linear().fit(X, y))
FLIPPED = FrozenEstimator(linear().fit(X, np.where(y == "yes", "no", "yes")))


def messages(model, *args):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y, *args)
    found = [w for w in caught if "worse than a constant" in str(w.message)]
    assert all(w.category is WeakModelWarning for w in found)
    return [str(w.message) for w in found]


@pytest.mark.parametrize(
    "make",
    [
        lambda member: POAFPruner([member], **OPTIONS),
        lambda member: EPAFPruner([member], **OPTIONS),
        lambda member: FairVotingClassifier([("a", member)], **OPTIONS),
        lambda member: FairVotingClassifier([("a", member)], weights="uniform"),
    ],
)
def test_a_vote_of_members_that_run_the_wrong_way(make):
    weights = 1 + np.arange(len(y)) % 3
    (message,) = messages(make(FLIPPED), weights)
    own = np.average(FLIPPED.predict(X) != y, weights=weights)
    constant = np.average(y == "yes", weights=weights)
    assert (
        f"error is {own:.4g}, against {constant:.4g} for always predicting 'no'"
        in message
    )
    assert not messages(make(RIGHT), weights)


@pytest.mark.parametrize(
    "model",
    [
        FairDecisionClassifier(RIGHT, use_attribute=True, **OPTIONS),
        FaUCIClassifier((), max_iter=60, learning_rate_init=0.1, **OPTIONS),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_quota_that_forces_it(model):
    assert not messages(model.set_params(limits=None))
    (message,) = messages(model.set_params(limits=QUOTA))
    assert f"against {SHARE:.4g} for always predicting 'no'" in message
    assert "quota" in message


def test_a_learner_that_aims_at_another_loss():
    learner = linear(class_weight={"no": 1, "yes": 60})
    model = FairEnsembleClassifier(learner, max_iter=1, **OPTIONS)
    (message,) = messages(model)
    assert f"against {SHARE:.4g} for always predicting 'no'" in message
    assert "class weights" in message
    assert not messages(model.set_params(estimator=linear()))


def test_the_estimators_own_loss_decides():
    eager = FrozenEstimator(linear(class_weight={"no": 1, "yes": 60}).fit(X, y))
    vote = FairVotingClassifier([("a", eager)], **OPTIONS)
    assert messages(vote)
    assert not messages(vote.set_params(loss="balanced_error"))
    # With fixed weights no loss is declared, and this one may be meant.
    assert balanced_accuracy_score(y, eager.predict(X)) > 0.6
    assert not messages(vote.set_params(loss="error", weights="uniform"))

    vote = FairVotingClassifier([("a", FLIPPED)], loss="f1", **OPTIONS)
    (message,) = messages(vote)
    constant = 1 - f1_score(y == "yes", np.ones(len(y)))
    assert f"against {constant:.4g} for always predicting 'yes'" in message


def test_a_network_is_judged_with_its_class_weights():
    model = FaUCIClassifier(
        (),
        fairness_weight=0,
        class_weight={"yes": 20},
        learning_rate_init=0.1,
        random_state=0,
    )
    assert not messages(model)
    assert np.mean(model.predict(X) != y) > SHARE


def test_a_constant_is_not_worse_than_itself():
    never = FrozenEstimator(linear(C=1e-9).fit(X, y))
    vote = FairVotingClassifier([("a", never)], **OPTIONS)
    assert not messages(vote, np.random.default_rng(0).random(len(y)))
    assert set(vote.predict(X)) == {"no"}


@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.UnmetLimitWarning")
@pytest.mark.parametrize("confidence", [None, 0.95])
def test_the_test_is_named_as_a_cause_only_where_there_is_one(confidence):
    model = FairDecisionClassifier(linear(), limits=QUOTA, confidence=confidence)
    (message,) = messages(model.set_params(**OPTIONS))
    assert ("pass the test" in message) == (confidence is not None)
