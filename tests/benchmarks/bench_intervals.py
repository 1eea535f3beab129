"""How often the intervals in `limits_` cover what fresh rows give, and their widths.

The parts are rule, ensemble, voting, pruner, network, criteria and adult. A number
among them sets the fits for each case.
"""

import sys
import warnings
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from sklearn_fairens import (
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Difference, DiscriminativeRisk, Overall, Ratio
from sklearn_fairens.exceptions import UnreliableEstimateWarning
from sklearn_fairens.metrics import WEIGHTED

from ..real_data import load, make_encoder
from .measure import show

ROWS, FRESH_ROWS = 4000, 60_000
SHARES = {2: [0.6, 0.4], 5: [0.5, 0.25, 0.13, 0.08, 0.04]}
# Columns of X.
GROUP, STRATUM = 0, 1
LINEAR = LogisticRegression(solver="newton-cholesky")
LEARNERS = {
    "depth 2": DecisionTreeClassifier(max_depth=2),
    "depth 8": DecisionTreeClassifier(max_depth=8),
    "linear": LINEAR,
}
LIMITS = {
    "parity": Difference("selection_rate") <= 0.05,
    "four fifths": Ratio("selection_rate") >= 0.8,
    "opportunity": Difference("true_positive_rate") <= 0.05,
}
# Choosing members can't close a gap, so a vote gets limits that are just within reach.
LOOSE_LIMITS = {
    "parity": Difference("selection_rate") <= 0.2,
    "four fifths": Ratio("selection_rate") >= 0.65,
    "opportunity": Difference("true_positive_rate") <= 0.1,
}


@dataclass(frozen=True)
class Population:
    """Groups that differ in the outcome, directly and through a proxy."""

    n_groups: int
    n_classes: int = 2
    weighted: bool = False
    n_noise: int = 0

    def draw(self, n_rows, seed):
        rng = np.random.default_rng(seed)
        group = rng.choice(self.n_groups, n_rows, p=SHARES[self.n_groups])
        advantage = 0.5 - group / (self.n_groups - 1)
        stratum = rng.binomial(2, 0.4 + 0.3 * advantage)
        proxy = advantage + rng.normal(scale=0.5, size=n_rows)
        merit = rng.normal(size=(3 + self.n_noise, n_rows))
        score = [1.5, 0.8, 0.5] @ merit[:3] + 0.5 * advantage + proxy + 0.2 * stratum
        cuts = {2: [0.7], 3: [-0.7, 1.5]}[self.n_classes]
        y = np.searchsorted(cuts, score + rng.logistic(size=n_rows))
        weights = rng.lognormal(0.3 * merit[0], 0.6) if self.weighted else None
        return np.column_stack([group, stratum, proxy, *merit]), y, weights


@cache
def fresh(population):
    return population.draw(FRESH_ROWS, 10**6)


def on_fresh_rows(model, criterion, population):
    """Return the criterion on all fresh rows, and on three times the rows fitted."""
    X, y, weights = fresh(population)
    few = np.random.default_rng(model.random_state).permutation(len(y))[: 3 * ROWS]
    predicted, values = model.predict(X), []
    for rows in slice(None), few:
        options = {"sample_weight": None if weights is None else weights[rows]}
        if isinstance(criterion, DiscriminativeRisk):
            value = criterion(model, X[rows], sensitive_columns=GROUP, **options)
        else:
            columns = {GROUP: X[rows, GROUP]}
            if getattr(criterion, "given", None):
                columns[STRATUM] = X[rows, STRATUM]
            value = criterion(
                y[rows], predicted[rows], sensitive_features=columns, **options
            )
        values.append(value)
    return values


def fit_and_listen(model, X, y, weights=None):
    """Fit, and tell whether there was a warning of a wide interval."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UnreliableEstimateWarning)
        model.fit(X, y, sample_weight=weights)
    return any("that says little" in str(warning.message) for warning in caught)


def trial(model, limit, population, seed):
    model.set_params(sensitive_columns=GROUP, limits=[limit], random_state=seed)
    warned = fit_and_listen(model, *population.draw(ROWS, seed))
    value, sampled = on_fresh_rows(model, limit.criterion, population)
    row = model.limits_.iloc[0]
    lower, upper = row["new_rows_lower"], row["new_rows_upper"]
    return {
        "covered": lower <= value <= upper,
        "covered, 3x": lower <= sampled <= upper,
        "width": upper - lower,
        "fresh is worse by": (value - row["estimate"]) * (-1 if limit.at_least else 1),
        "met": bool(row["met"]),
        "warned": warned,
    }


def fitted(estimator, population, seed):
    X, y, weights = population.draw(ROWS, 10**5 + seed)
    estimator = clone(estimator).set_params(random_state=seed)
    return FrozenEstimator(estimator.fit(X, y, sample_weight=weights))


def grid(title, make, variants, limits, n_fits, learners=LEARNERS, n_noise=0):
    """Cross the variants, learners and numbers of groups; the limits take turns."""
    rows, cases = [], product(variants, learners, SHARES)
    for case, (variant, learner, n_groups) in enumerate(cases):
        population = Population(n_groups, n_noise=n_noise)
        for fit in range(n_fits):
            seed, name = 1000 * case + fit, list(limits)[fit % len(limits)]
            model = make(variant, learners[learner], population, seed)
            rows.append(
                {"variant": variant, "model": learner, "groups": n_groups}
                | {"limit": name}
                | trial(model, limits[name], population, seed)
            )
    table = pd.DataFrame(rows)
    for keys in ["variant", "model", "groups"], ["limit", "groups"]:
        others = list({"variant", "model", "limit"} - set(keys))
        show(f"{title}, {n_fits} fits a case", table.drop(columns=others), keys)
    show(f"{title}, all {len(table)} fits", [table.iloc[:, 4:].mean()])


def make_rule(variant, learner, population, seed):
    if "frozen" in variant:
        learner = fitted(learner, population, seed)
    return FairDecisionClassifier(
        learner,
        use_attribute="attribute" in variant,
        group_estimator=LINEAR,
        confidence=0.95 if "certified" in variant else None,
    )


def make_ensemble(variant, learner, population, seed):
    confidence = 0.95 if variant == "certified" else None
    return FairEnsembleClassifier(learner, max_iter=5, confidence=confidence)


def make_vote(variant, learner, population, seed):
    # One model on some of the columns, so that the members differ.
    member = BaggingClassifier(learner, 1, max_features=0.7)
    members = [
        fitted(member, population, 50 * seed + i) if "frozen" in variant else member
        for i in range(4)
    ]
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    return FairVotingClassifier(named, voting="soft", cv=3)


def make_pruner(variant, learner, population, seed):
    ensemble = BaggingClassifier(learner, 50, max_features=0.7)
    if "frozen" in variant:
        ensemble = fitted(ensemble, population, seed)
    return POAFPruner(
        ensemble,
        voting="refined" if "refined" in variant else "hard",
    )


def make_network(variant, options, population, seed):
    return FaUCIClassifier(**options)


def rule(n_fits=60):
    variants = "blind", "attribute", "frozen, blind", "frozen, attribute"
    grid("The rule", make_rule, variants, LIMITS, n_fits)


def ensemble(n_fits=30):
    grid("The ensemble", make_ensemble, ["fitted"], LIMITS, n_fits)


def voting(n_fits=15):
    grid("The vote", make_vote, ["fitted", "frozen"], LOOSE_LIMITS, n_fits)


def pruner(n_fits=15):
    grid("The pruner", make_pruner, ["fitted", "frozen"], LOOSE_LIMITS, n_fits)


NETWORKS = {
    "linear": {"hidden_layer_sizes": ()},
    "default": {},
    "memorising": {"alpha": 0, "learning_rate_init": 0.01, "max_iter": 60},
}


def network(n_fits=45):
    grid("The network", make_network, ["fitted"], LIMITS, n_fits, NETWORKS, n_noise=10)


def criteria(n_fits=3):
    """Try the other kinds of limit and of data; all learners but FaUCI are trees."""
    odds = Difference(["true_positive_rate", "false_positive_rate"])
    parity, two, five = LIMITS["parity"], Population(2), Population(5)
    cases = {
        "quota": (Overall("selection_rate") <= 0.2, two),
        "accuracy": (Overall("accuracy") >= 0.75, two),
        "odds": (odds <= 0.05, two),
        "precision": (Difference("precision") <= 0.03, two),
        "reference": (Ratio("selection_rate", reference=0) >= 0.8, five),
        "given": (Difference("selection_rate", given=STRATUM) <= 0.05, two),
        "weighted parity": (WEIGHTED["weighted_demographic_parity"] <= 0.02, five),
        "weighted impact": (WEIGHTED["weighted_disparate_impact"] >= 0.9, two),
        "sample weights": (parity, Population(2, weighted=True)),
        "three classes": (parity, Population(2, n_classes=3)),
        "risk": (DiscriminativeRisk() <= 0.01, two),
    }
    tree = LEARNERS["depth 8"]
    models = {
        "rule": (make_rule, "attribute", tree),
        "certified rule": (make_rule, "attribute, certified", tree),
        "ensemble": (make_ensemble, "fitted", tree),
        "certified ensemble": (make_ensemble, "certified", tree),
        "pruner": (make_pruner, "fitted", tree),
        "refined pruner": (make_pruner, "frozen, refined", tree),
        "network": (make_network, "fitted", {"hidden_layer_sizes": (32,)}),
    }
    rows = []
    for (number, case), name in product(enumerate(cases), models):
        (limit, population), (make, variant, learner) = cases[case], models[name]
        for seed in range(1000 * number, 1000 * number + n_fits):
            model = make(variant, learner, population, seed)
            found = trial(model, limit, population, seed)
            rows.append({"case": case, "model": name} | found)
    table = pd.DataFrame(rows)
    title = f"Other limits, {n_fits} fits for each case and model"
    show(title, table.drop(columns="model"), "case")
    show(title, table.drop(columns="case"), "model")
    show("The intervals that missed", table[~table["covered"]])


def adult(n_fits=15):
    """Fit on 14,000 rows, and compare with the rest, less a frozen model's own."""
    X, y = load("adult")
    limit, rows = Ratio("selection_rate") >= 0.8, []
    linear = make_pipeline(make_encoder(StandardScaler()), LINEAR)
    for variant, seed in product(["attribute", "frozen, blind"], range(n_fits)):
        order = np.random.default_rng(seed).permutation(len(y))
        own, rest, estimator = order[:14_000], order[14_000:], linear
        if "frozen" in variant:
            earlier, rest = rest[:6000], rest[6000:]
            estimator = FrozenEstimator(
                clone(linear).fit(X.iloc[earlier], y.iloc[earlier])
            )
        model = FairDecisionClassifier(
            estimator,
            sensitive_columns="race",
            limits=[limit],
            use_attribute=variant == "attribute",
            random_state=seed,
        )
        warned = fit_and_listen(model, X.iloc[own], y.iloc[own])
        value = limit.criterion(
            None, model.predict(X.iloc[rest]), sensitive_features=X["race"].iloc[rest]
        )
        row = model.limits_.iloc[0]
        lower, upper = row["new_rows_lower"], row["new_rows_upper"]
        rows.append(
            {"variant": variant, "covered": lower <= value <= upper}
            | {"estimate": row["estimate"], "lower": lower, "upper": upper}
            | {"rest": value, "met": bool(row["met"]), "warned": warned}
        )
    show(f"Adult by race, four fifths, {n_fits} fits a case", rows, "variant")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    parts = [word for word in sys.argv[1:] if not word.isdigit()]
    with threadpool_limits(1):
        for part in parts or [
            "rule",
            "ensemble",
            "voting",
            "pruner",
            "network",
            "criteria",
            "adult",
        ]:
            globals()[part](*sizes)
