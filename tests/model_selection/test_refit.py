"""The refit rule."""

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens.criteria import DiscriminativeRisk, Ratio
from sklearn_fairens.metrics import make_fairness_scorer
from sklearn_fairens.model_selection import best_within_limits

RESULTS = {
    "mean_test_accuracy": [0.9, np.nan, 0.8, 0.85, 0.7],
    "mean_test_dr": [-0.2, 0.0, -0.01, -0.05, np.nan],
    "mean_test_ratio": [0.5, 1.0, 0.7, 0.9, 1.0],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("limits", "best"),
    [
        ({}, 0),
        ({"at_most": {"dr": 0.01}}, 2),
        ({"at_most": {"dr": 0.1}}, 3),
        ({"at_least": {"ratio": 0.95}}, 4),
        ({"at_most": {"dr": 0.3}, "at_least": {"ratio": 0.6}}, 3),
    ],
)
def test_best_within_limits(limits, best):
    assert best_within_limits("accuracy", **limits)(RESULTS) == best


def test_the_nearest_wins_with_a_warning():
    with pytest.warns(UserWarning, match="nearest wins, with {'dr': 0.01}"):
        assert best_within_limits("accuracy", at_most={"dr": 0.001})(RESULTS) == 2


def test_limits_on_the_wrong_score():
    with pytest.warns(UserWarning, match="excludes nothing"):
        best_within_limits("accuracy", at_most={"ratio": 0.6})(RESULTS)
    with pytest.raises(ValueError, match="'risk' is not a key"):
        best_within_limits("accuracy", at_most={"risk": 0.1})(RESULTS)


@pytest.mark.filterwarnings("error")
def test_an_hfm_score_under_any_key(data):
    hfm = make_fairness_scorer("hfm_avg", sensitive_columns="sex")
    search = GridSearchCV(
        DecisionTreeClassifier(random_state=0),
        {"max_depth": [2]},
        scoring={"accuracy": "accuracy", "distance": hfm},
        refit=best_within_limits("accuracy", at_most={"distance": 0.1}),
        cv=2,
    ).fit(*data)
    assert (search.cv_results_["mean_test_distance"] > 0).all()


@pytest.mark.filterwarnings("error")
def test_limits_on_criteria():
    ratio, risk = Ratio("selection_rate"), DiscriminativeRisk()
    assert (
        best_within_limits(
            "accuracy", limits={"ratio": ratio >= 0.6, "dr": risk <= 0.02}
        )(RESULTS)
        == 2
    )
    results = RESULTS | {"mean_test_discriminative_risk": RESULTS["mean_test_dr"]}
    assert best_within_limits("accuracy", at_most={risk: 0.1})(results) == 3
    with pytest.raises(ValueError, match="say which key it has"):
        best_within_limits("accuracy", limits=[ratio >= 0.6])(RESULTS)
