"""Every estimator on the rule's hard problems, judged on rows that it has not seen."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import (
    EPAFPruner,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)

from ..postprocessing.hard_problems import COSTS, limits_of, make_problem

N_ROWS = 3000
# A smaller excess over a constant's loss is within the noise of that many rows.
CLEARLY_WORSE = 0.01
LINEAR = LogisticRegression(solver="newton-cholesky")


def _forest():
    return RandomForestClassifier(30, min_samples_leaf=20, random_state=0)


def _members():
    return [
        ("linear", LINEAR),
        (
            "eager",
            LogisticRegression(solver="newton-cholesky", class_weight="balanced"),
        ),
        ("tree", DecisionTreeClassifier(max_depth=4, random_state=0)),
        ("bagged", BaggingClassifier(LINEAR, 3, max_features=0.5, random_state=0)),
    ]


ESTIMATORS = {
    "FairEnsembleClassifier": lambda: FairEnsembleClassifier(LINEAR),
    "FairVotingClassifier": lambda: FairVotingClassifier(
        _members(), voting="soft", cv=3
    ),
    "POAFPruner": lambda: POAFPruner(_forest()),
    "EPAFPruner": lambda: EPAFPruner(_forest()),
    "FaUCIClassifier": lambda: FaUCIClassifier((16,), continuous=False),
}


def seen_and_unseen(seed):
    """Return a problem's rows to fit on, and three times as many to judge on."""
    problem = make_problem(seed, 4 * N_ROWS)
    # The linear members and the network expect columns of like scale.
    score = problem.X["score"]
    X = problem.X.assign(score=(score - score.mean()) / score.std())
    # Every fourth row of each label and group, so that rare ones are in both parts.
    seen = np.full(len(X), False)
    seen[np.lexsort((problem.groups, problem.y))[::4]] = True
    return [
        replace(problem, X=X[rows], y=problem.y[rows], chances=problem.chances[rows])
        for rows in (seen, ~seen)
    ]


def trial(name, seed):
    """Fit an estimator, and return what it says beside what its decisions show."""
    seen, unseen = seen_and_unseen(seed)
    model = ESTIMATORS[name]().set_params(sensitive_columns="group", random_state=0)
    takes = model.get_params(deep=False)
    if "limits" in takes:
        model.set_params(limits=limits_of(seen.bounds))
    if "loss" in takes:
        model.set_params(loss=COSTS if seen.loss == "costs" else seen.loss)
    else:
        unseen = replace(unseen, loss="error")
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(seen.X, seen.y)
    selected = model.predict(unseen.X)
    constants = np.zeros_like(selected), np.ones_like(selected)
    constant = min(map(unseen.expected_loss, constants))
    found = {
        "over a constant": unseen.expected_loss(selected) - constant,
        "warned": any("worse than a constant" in str(w.message) for w in caught),
        "selected": selected.mean(),
        "positives": unseen.y.mean(),
    }
    if "limits" not in takes:
        return found
    table, values = model.limits_, _values(unseen, selected)
    outside = (values < table["new_rows_lower"]) | (values > table["new_rows_upper"])
    return found | {"met": table["met"].all(), "covered": 1 - outside.mean()}


def _values(problem, selected):
    """Return the value of each limit's criterion for these decisions."""
    rates = np.bincount(problem.groups, selected) / np.bincount(problem.groups)
    values = {
        "ratio": rates.min() / rates.max() if rates.any() else np.nan,
        "difference": np.ptp(rates),
    }
    return np.array([values.get(name, selected.mean()) for name in problem.bounds])
