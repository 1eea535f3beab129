"""Contracts that hold for every public name."""

import inspect
import subprocess
import sys

import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklearn_fairens
from sklearn_fairens import (
    EPAFPruner,
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Overall
from sklearn_fairens.preprocessing import CausalResiduals

from .neural_network.data import small
from .sizes import sized

FOREST = RandomForestClassifier(6)
MEMBERS = [
    ("linear", LogisticRegression()),
    ("tree", DecisionTreeClassifier(max_depth=4)),
]
FIRST = {"sensitive_columns": [0], "max_alternatives": 2}
ESTIMATORS = [
    CausalResiduals({1: [0]}, sensitive_columns=[0]),
    POAFPruner(FOREST, max_estimators=3, max_iter=2, **FIRST),
    POAFPruner(FOREST, max_estimators=3, search="published", **FIRST),
    EPAFPruner(FOREST, max_estimators=3, **FIRST),
    EPAFPruner(FOREST, max_estimators=3, voting="refined", **FIRST),
    EPAFPruner(FOREST, max_estimators=3, n_partitions=2, **FIRST),
    FairVotingClassifier(MEMBERS, cv=2, sensitive_columns=[0]),
    FairVotingClassifier(
        MEMBERS, cv=2, weights="tandem", voting="soft", sensitive_columns=[0]
    ),
    FairVotingClassifier(MEMBERS, weights="uniform", voting="soft"),
    FairEnsembleClassifier(
        LogisticRegression(),
        sensitive_columns=[0],
        max_unfairness={"demographic_parity_difference": 0.5},
        max_iter=sized(1, 2),
        n_folds=sized(2, 3),
    ),
    FairEnsembleClassifier(
        sensitive_columns=[0], max_unfairness={"discriminative_risk": 0}, cv=2
    ),
    FairDecisionClassifier(
        LogisticRegression(),
        sensitive_columns=[0],
        limits=[Overall("accuracy") >= 0.2],
        group_estimator=GaussianNB(),
        cv=2,
    ),
    FairDecisionClassifier(
        LogisticRegression(),
        sensitive_columns=[0],
        max_unfairness={"weighted_demographic_parity": 0.3},
        use_attribute=True,
        cv=2,
    ),
    FaUCIClassifier(sensitive_columns=[0], max_iter=sized(10, 500)),
    small(sensitive_columns=[0], fairness="weighted_equalized_odds", max_iter=20),
    # Without a penalty the checks also demand a good accuracy.
    small(sensitive_columns=None, fairness_weight=0, max_iter=50),
]
# A quick run has the first of each class.
QUICK = {type(estimator): estimator for estimator in reversed(ESTIMATORS)}


def expected_failures(estimator):
    if isinstance(estimator, FairVotingClassifier | FaUCIClassifier):
        return {}
    reason = (
        "Random draws of rows differ between weighted and repeated rows, as in "
        "scikit-learn's forests and bagging."
    )
    return {
        "check_sample_weight_equivalence_on_dense_data": reason,
        "check_sample_weight_equivalence_on_sparse_data": reason,
    }


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    sized([*QUICK.values()], ESTIMATORS), expected_failed_checks=expected_failures
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def public_objects():
    modules = [sklearn_fairens]
    for module in modules:
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.ismodule(value):
                modules.append(value)
            elif module is not sklearn_fairens.exceptions:
                yield value


def test_every_estimator_is_checked():
    public = {
        value
        for value in public_objects()
        if inspect.isclass(value) and issubclass(value, BaseEstimator)
    }
    assert public == {type(estimator) for estimator in ESTIMATORS}


@pytest.mark.parametrize("value", [*public_objects()], ids=lambda value: value.__name__)
def test_docstring_has_an_example_and_each_parameter(value):
    assert ">>>" in value.__doc__
    described = value.__doc__.split("Parameters\n")[1].split("Examples\n")[0]
    assert [
        name for name in inspect.signature(value).parameters if name not in described
    ] == []


def test_optional_packages_are_not_imported():
    optional = {"matplotlib", "imblearn", "dask", "distributed"}
    code = f"import sys, sklearn_fairens; print({optional} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
