"""What an estimator says of its limits is true of the model that it returns."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import (
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    POAFPruner,
)
from sklearn_fairens._members import TrainingData
from sklearn_fairens._selection import RowPlan, SelectionProblem
from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import UnreliableEstimateWarning

from ..sizes import long_only

PARITY = Difference("selection_rate")
LINEAR = LogisticRegression(solver="newton-cholesky")
TREE = DecisionTreeClassifier(max_depth=8)
X_new, y_new = make_biased_classification(40_000, random_state=1000)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        FairEnsembleClassifier(TREE, limits=[PARITY <= 0.02], max_iter=5),
        pytest.param(
            FairEnsembleClassifier(LINEAR, limits=[PARITY <= 0.02], max_iter=5),
            marks=long_only,
        ),
        FairDecisionClassifier(TREE, limits=[PARITY <= 0.02], use_attribute=True),
        FairDecisionClassifier(TREE, limits=[PARITY <= 0.02], group_estimator=LINEAR),
        FairVotingClassifier(
            [("deep", DecisionTreeClassifier())], limits=[PARITY <= 0.5], cv=2
        ),
    ],
    ids=lambda model: repr(model)[:60],
)
def test_estimates_are_not_optimistic(model):
    shortfalls = []
    for seed in range(4):
        model.set_params(sensitive_columns="sex", random_state=seed)
        model.fit(*make_biased_classification(10_000, random_state=seed))
        said = model.predict(X_new)
        gap = PARITY(None, said, sensitive_features=X_new["sex"])
        shortfalls.append(
            [
                gap - model.limits_["estimate"].item(),
                np.mean(said != y_new) - model.error_,
            ]
        )
        assert model.limits_["met"].all()
    assert np.abs(np.mean(shortfalls, axis=0)).max() < 0.015


def test_groups_of_rows_stay_whole():
    groups, truth = np.arange(200) // 5, np.arange(200) % 2
    plan = RowPlan.of(TrainingData(np.zeros((200, 1)), truth, groups=groups), None)
    folds = plan.cross_fit(GroupKFold(3), truth, np.random.RandomState(0))
    for train, test in folds.splits:
        parts = [set(groups[rows]) for rows in (train, test, folds.check)]
        assert sum(map(len, parts)) == len(set.union(*parts)) == 40


@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.WeakModelWarning")
@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.UnmetLimitWarning")
def test_a_pruner_does_not_judge_limits_on_memorised_rows():
    X, y = make_biased_classification(6000, random_state=0)
    misses = Difference("true_positive_rate")
    pruner = POAFPruner(
        RandomForestClassifier(15),
        sensitive_columns="sex",
        limits=[misses <= 0.05],
        max_iter=2,
        random_state=0,
    ).fit(X, y)
    gap = misses(y_new, pruner.predict(X_new), sensitive_features=X_new["sex"])
    assert 0.1 < gap == pytest.approx(pruner.limits_["estimate"].item(), abs=0.08)
    assert not pruner.limits_["met"].item()
    with pytest.warns(UnreliableEstimateWarning, match="Set validation_fraction"):
        pruner.set_params(estimator__min_samples_leaf=5).fit(X, y)


def test_two_rates_corrected_to_below_zero_meet_no_ratio():
    selected, sex = np.array([0, 1, 1] * 2), np.repeat([0, 1], 3)
    limits = [Ratio("selection_rate") >= 0.8]
    model = FairEnsembleClassifier(sensitive_columns=0, limits=limits)
    selection = SelectionProblem.read(model, sex[:, None], None).selection_set(
        selected, np.arange(2), None, np.random.RandomState(0)
    )
    # The rates are -3 / 7 and -1 / 9, and the lower over the higher is 3.9.
    corrected = selection.weighted(np.array([10.0, 1, -4, 10, 1, -2]))
    assert corrected.measure(selected[None]).unfairness == 1
