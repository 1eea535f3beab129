"""Figures from rows that a model knows come with a warning, and only those."""

import warnings
from functools import partial

import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import EPAFPruner, FairDecisionClassifier, POAFPruner
from sklearn_fairens.criteria import Difference
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import UnreliableEstimateWarning
from sklearn_fairens.inspection import fairness_report

X, y = make_biased_classification(1000, random_state=0)
X_new, y_new = make_biased_classification(4000, random_state=1)
OPTIONS = {"sensitive_columns": "sex", "random_state": 0}


def said(model, X=X, y=y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y)
    return [str(w.message) for w in caught if w.category is UnreliableEstimateWarning]


@pytest.mark.parametrize(
    "ensemble",
    [
        BaggingClassifier(),
        BaggingClassifier(KNeighborsClassifier(1)),
        RandomForestClassifier(4),
        ExtraTreesClassifier(4),
    ],
    ids=repr,
)
def test_a_memorising_ensemble_gets_a_warning_whose_cure_works(ensemble):
    pruner = POAFPruner(ensemble, max_iter=1, **OPTIONS)
    (message,) = said(pruner)
    assert "memorised" in message
    assert "validation_fraction" in message and "voting='refined'" in message
    assert said(pruner.set_params(validation_fraction=0.3)) == []
    assert pruner.error_ == pytest.approx(1 - pruner.score(X_new, y_new), abs=0.07)


def test_refined_leaves_do_not_make_the_error_true():
    (message,) = said(EPAFPruner(BaggingClassifier(), voting="refined", **OPTIONS))
    assert "error_ can be far lower" in message and "refined" not in message


def test_a_frozen_ensemble_is_told_apart_by_its_rows():
    frozen = FrozenEstimator(BaggingClassifier(random_state=0).fit(X, y))
    (message,) = said(EPAFPruner(frozen, **OPTIONS))
    assert "own training rows" in message
    assert said(EPAFPruner(frozen, **OPTIONS), X_new[:1000], y_new[:1000]) == []


@pytest.mark.parametrize(
    "ensemble",
    [
        RandomForestClassifier(10, min_samples_leaf=5),
        BaggingClassifier(DecisionTreeClassifier(max_depth=4)),
        AdaBoostClassifier(n_estimators=10),
    ],
    ids=repr,
)
def test_other_ensembles_get_none(ensemble):
    assert said(EPAFPruner(ensemble, **OPTIONS)) == []


def test_a_model_that_is_just_accurate_is_not_accused():
    def messages(learner):
        frozen = FrozenEstimator(learner.fit(X, X["x0"] > 0))
        limit = Difference("selection_rate") <= 0.5
        rule = FairDecisionClassifier(
            frozen, limits=limit, use_attribute=True, **OPTIONS
        )
        return said(rule, X_new, X_new["x0"] > 0)

    assert messages(LogisticRegression(C=1e3, solver="newton-cholesky")) == []
    assert messages(DecisionTreeClassifier()) == []
    (message,) = messages(HistGradientBoostingClassifier(max_iter=10))
    assert "If they are new to it, it is just that accurate" in message


@pytest.mark.parametrize("wrap", [clone, partial(CalibratedClassifierCV, cv=3)])
def test_a_report_on_memorised_rows(wrap):
    forest = wrap(RandomForestClassifier(3, random_state=0)).fit(X, y)
    options = {"sensitive_columns": "sex", "metrics": ["accuracy"]}
    with pytest.warns(UnreliableEstimateWarning, match="own training rows"):
        fairness_report(forest, X, y, **options)
    with warnings.catch_warnings(action="error"):
        fairness_report(forest, X_new[:1200], y_new[:1200], **options)
