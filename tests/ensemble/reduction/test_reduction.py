"""FairEnsembleClassifier with rare positives, and the rows that its members see."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import FairEnsembleClassifier
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification

from ...sizes import long_only
from .rare_positives import RareProblem

LINEAR = LogisticRegression(solver="newton-cholesky")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "options",
    [
        {"base_rate": 0.003},
        {"base_rate": 0.002, "least": 0.01},
        {"base_rate": 0.02, "most": 0.04, "blind": True},
        pytest.param({"base_rate": 0.005, "n_groups": 3}, marks=long_only),
    ],
    ids=str,
)
def test_four_fifths_costs_little_error_with_rare_positives(options):
    problem = RareProblem(**options)
    model = problem.fit(LINEAR)
    selected = model.predict(problem.X_new)
    assert model.limits_["met"].all()
    assert problem.true_loss(selected) < problem.loss_of_equal_shares() + 0.01
    # Without the limit it is about 0.15, and 50 rows in a group leave an error of 0.2.
    assert problem.true_ratio(selected) > 0.55
    assert selected.mean() > 0.7 * problem.least


@pytest.mark.parametrize(
    "loss",
    ["balanced_error", *(pytest.param(x, marks=long_only) for x in ("f1", "costs"))],
)
def test_a_tight_quota_with_each_loss(loss):
    problem = RareProblem(0.02, loss=loss, most=0.01)
    model = problem.fit(LINEAR)
    selected = model.predict(problem.X_new)
    assert model.limits_["met"].all()
    assert selected.mean() < 0.013
    assert problem.true_loss(selected) < 1.05 * problem.loss_of_equal_shares()


def test_the_floor_yields_to_a_quota_and_is_not_reported():
    problem = RareProblem(0.02, most=0.002)
    model = problem.fit(LINEAR)
    limits = [Ratio("selection_rate") >= 0.8, Overall("selection_rate") <= 0.002]
    assert model.limits_.index.tolist() == [*map(repr, limits)]
    assert model.limits_["met"].all()
    assert 0 < model.predict(problem.X_new).mean() < 0.004


def test_no_member_selects_most_of_a_group():
    problem = RareProblem(0.002, n_groups=5, least=0.004, seed=4)
    sizes = np.bincount(problem.groups_new)
    for member in problem.fit(LINEAR).estimators_:
        selected = np.bincount(problem.groups_new, member.predict(problem.X_new))
        assert (selected / sizes).max() < 0.5


def rows_seen(learner, **options):
    """Return the share of the rows that the last round's models were fitted on."""
    X, y = make_biased_classification(10_000, random_state=0)
    fitted_on = []

    class Recording(type(learner)):
        def fit(self, X, y, sample_weight=None):
            fitted_on.append(set(X.index))
            return super().fit(X, y, sample_weight=sample_weight)

    options = {"sensitive_columns": "sex", "max_iter": 2, "random_state": 0} | options
    limits = [Difference("selection_rate") <= 0.02]
    recording = Recording(**learner.get_params())
    FairEnsembleClassifier(recording, limits=limits, **options).fit(X, y)
    first, last = fitted_on[:3], fitted_on[-3:]
    for before, after in zip(first, last, strict=True):
        assert before <= after
    # Every row that is learned from is new to exactly one of the three.
    assert sum(map(len, last)) == 2 * len(set.union(*last))
    return len(set.union(*last)) / len(y)


def test_only_a_steady_learner_gets_check_rows_back():
    assert 0.9 < rows_seen(LINEAR) < 0.95
    assert rows_seen(DecisionTreeClassifier(max_depth=8)) == 0.8


def test_small_groups_and_given_folds_keep_their_check_rows():
    assert rows_seen(LINEAR, sensitive_columns="race") == 0.8
    assert rows_seen(LINEAR, cv=KFold(3)) == 0.8
