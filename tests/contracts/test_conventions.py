"""Contracts that hold for every public name."""

import inspect
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from numpydoc.validate import validate
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._testing import set_random_state
from sklearn.utils.estimator_checks import parametrize_with_checks

import sklearn_fairens
from sklearn_fairens import (
    EPAFPruner,
    FairDecisionClassifier,
    FairDistillationClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Overall
from sklearn_fairens.postprocessing import FrozenScore
from sklearn_fairens.preprocessing import CausalResiduals

from ..neural_network.data import small
from ..sizes import sized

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
    FairDistillationClassifier(
        LogisticRegression(),
        LogisticRegression(),
        sensitive_columns=[0],
        limits=[Overall("accuracy") >= 0.2],
        cv=2,
    ),
    FairDistillationClassifier(sensitive_columns=[0], cv=2),
    FaUCIClassifier(sensitive_columns=[0], max_iter=sized(10, 500)),
    small(sensitive_columns=[0], fairness="weighted_equalized_odds", max_iter=20),
    # Without a penalty the checks also demand a good accuracy.
    small(sensitive_columns=None, fairness_weight=0, max_iter=50),
]
# Some checks leave the seed unset, and a draw from their 12 rows can lack a class.
for unseeded in ESTIMATORS:
    set_random_state(unseeded)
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


# The package's style has no need of an extended summary or of "See Also". It names what
# is returned, and lets parameters that are "as in" another function go without a type.
NOT_OUR_STYLE = {"ES01", "SA01", "RT02", "PR04"}


def public_methods(value):
    """Yield those that the package defines. A criterion offers only its call."""
    is_criterion = value.__name__ in sklearn_fairens.criteria.__all__
    for name, method in inspect.getmembers(value, inspect.isroutine):
        is_public = name == "__call__" or not (name.startswith("_") or is_criterion)
        if is_public and "sklearn_fairens" in str(getattr(method, "__module__", "")):
            yield name


def faults(path, ignored=()):
    errors = validate(path)["errors"]
    return [(path, *e) for e in errors if e[0] not in {*NOT_OUR_STYLE, *ignored}]


@pytest.mark.parametrize(
    "value", [*public_objects(), FrozenScore], ids=lambda value: value.__name__
)
def test_docstrings_pass_numpydoc(value):
    path = f"{value.__module__}.{value.__name__}"
    found = faults(path)
    for name in public_methods(value) if inspect.isclass(value) else ():
        found += faults(
            f"{path}.{name}", ignored=["EX01"]
        )  # The class has the example.
    assert found == []
    assert ">>>" in value.__doc__


def test_a_parameter_that_is_not_described_is_a_fault(monkeypatch):
    hfm = sklearn_fairens.metrics.hfm
    without = re.sub(
        r"\n *metric : .*?\n(?= *metric_params)", "\n", hfm.__doc__, flags=re.S
    )
    monkeypatch.setattr(hfm, "__doc__", without)
    assert [code for _, code, _ in faults("sklearn_fairens.metrics.hfm")] == ["PR01"]


def test_a_class_name_stands_for_one_thing():
    files = Path(sklearn_fairens.__file__).parent.rglob("*.py")
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    counts = Counter(re.findall(r"^class (\w+)", source, re.MULTILINE))
    assert [name for name, count in counts.items() if count > 1] == []


def test_optional_packages_are_not_imported():
    optional = {"matplotlib", "imblearn", "dask", "distributed"}
    code = f"import sys, sklearn_fairens; print({optional} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
