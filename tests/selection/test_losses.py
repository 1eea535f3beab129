"""Losses and limits on the searches, against scikit-learn's metrics and enumeration."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, f1_score

from sklearn_fairens import FairVotingClassifier, POAFPruner
from sklearn_fairens._selection._loss import read_loss
from sklearn_fairens.criteria import Difference, DiscriminativeRisk, Overall, Ratio

from .. import reference
from ..sizes import sized
from ..toy_members import random_problem

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")


def loss_of(loss, y, said, weights):
    n_classes = y.max() + 1
    if isinstance(loss, np.ndarray):
        return np.average(loss[y, said], weights=weights)
    if loss == "f1":
        average = "binary" if n_classes == 2 else "macro"
        return 1 - f1_score(y, said, average=average, sample_weight=weights)
    return 1 - balanced_accuracy_score(y, said, sample_weight=weights)


@pytest.mark.parametrize("seed", range(sized(2, 3)))
@pytest.mark.parametrize("loss", ["balanced_error", "f1", "costs"])
def test_the_least_loss_within_the_limits(loss, seed):
    ensemble, X, y, problem = random_problem(seed, 7, n_rows=500)
    n_classes, weights = y.max() + 1, problem.sample_weight
    if loss == "costs":
        loss = (
            1000
            * np.random.default_rng(seed).random((n_classes,) * 2)
            * (1 - np.eye(n_classes))
        )
    criteria = Ratio("precision", reference=1), Overall("selection_rate")
    options = {
        "sensitive_features": X[:, 0],
        "sample_weight": weights,
        "pos_label": None if n_classes == 2 else 1,
    }
    if n_classes > 2:
        criteria = Difference("accuracy", reference=1), Overall("accuracy")
        options["pos_label"] = None
    rows = []
    for members in map(list, problem.subsets(3)):
        said = reference.vote(problem.labels[members, 0], problem.weights[members])
        rows.append(
            [
                loss_of(loss, y, said, weights),
                *(c(y, said, **options) for c in criteria),
            ]
        )
    losses, gaps, overall = np.transpose(rows)
    middle = np.median(gaps)
    fair = gaps >= middle if n_classes == 2 else gaps <= middle
    most = np.quantile(overall[fair], 0.6)
    limits = [
        criteria[0] >= middle if n_classes == 2 else criteria[0] <= middle,
        criteria[1] <= most,
    ]

    pruner = POAFPruner(
        ensemble,
        sensitive_columns=0,
        max_estimators=3,
        limits=limits,
        loss=loss,
        random_state=0,
    )
    said = pruner.fit(X, y, sample_weight=weights).predict(X)
    assert pruner.loss_ == pytest.approx(losses[fair & (overall <= most)].min())
    assert pruner.loss_ == pytest.approx(loss_of(loss, y, said, weights))
    assert pruner.error_ == pytest.approx(np.average(said != y, weights=weights))
    assert pruner.limits_.index.tolist() == list(map(repr, limits))
    assert pruner.limits_["estimate"].tolist() == pytest.approx(
        [c(y, said, **options) for c in criteria]
    )
    assert pruner.pareto_front_["loss"].is_monotonic_increasing


def test_both_kinds_of_limit_hold_in_a_vote():
    ensemble, X, y, _ = random_problem(0, 5, n_rows=400)
    vote = FairVotingClassifier(
        ensemble.estimators,
        sensitive_columns=0,
        limits=[DiscriminativeRisk() <= 0.08],
        max_unfairness={"demographic_parity_ratio": 0.1},
        loss=[[0, 1], [4, 0]],
        random_state=0,
    ).fit(X, y)
    said = vote.predict(X)
    expected = [
        1 - Ratio("selection_rate")(y, said, sensitive_features=X[:, 0]),
        DiscriminativeRisk()(vote, X, sensitive_columns=0),
    ]
    assert vote.limits_["estimate"].tolist() == pytest.approx(expected)
    assert vote.limits_["met"].all()
    assert vote.loss_ == pytest.approx(loss_of(np.array(vote.loss), y, said, None))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ["error", "balanced_error", "f1"])
def test_costs_are_the_slopes_of_the_loss(name, n_classes):
    rng = np.random.default_rng(0)
    loss = read_loss(name, np.arange(n_classes), [1] if n_classes == 2 else [0, 1, 2])
    confusion, moved = (
        rng.uniform(10, 50, (n_classes,) * 2),
        rng.normal(size=(n_classes,) * 2),
    )
    moved = 1e-5 * (moved - moved.mean(axis=1, keepdims=True))
    expected = (loss(confusion + moved) - loss(confusion - moved)) / 2
    assert np.vdot(loss.costs(confusion), moved) / confusion.sum() == pytest.approx(
        expected, rel=1e-5
    )
