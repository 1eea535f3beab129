"""FairEnsembleClassifier against ExponentiatedGradient, and its certificates."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from sklearn_fairens import FairDecisionClassifier, FairEnsembleClassifier, metrics
from sklearn_fairens.criteria import Difference
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import fairness_report

from ..ensemble.reduction.rare_positives import RareProblem
from ..real_data import SEEDS, load, make_encoder, split
from .measure import median_times, show

PARITY, ODDS = "demographic_parity_difference", "equalized_odds_difference"
RISK = "discriminative_risk"


def learner():
    return LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)


class Split:
    """One split of the standard protocol, encoded once for both libraries."""

    def __init__(self, name, attributes, seed):
        X, y = load(name)
        if name == "compas":
            X["race"] = X["race"].where(X["race"] == "Caucasian", "other")
        X, X_test, self.y, self.y_test = split(X, (y == y.max()).astype(int), seed)
        encoder = make_encoder()
        self.X, self.X_test = encoder.fit_transform(X), encoder.transform(X_test)
        self.groups, self.groups_test = X[attributes], X_test[attributes]
        names = encoder.get_feature_names_out()
        self.columns = {
            a: [i for i, n in enumerate(names) if f"__{a}_" in n] for a in attributes
        }
        self.seed = seed

    def score(self, criterion, predicted):
        gap = getattr(metrics, criterion)(
            self.y_test, predicted, sensitive_features=self.groups_test
        )
        return {"accuracy": np.mean(predicted == self.y_test), "gap": gap}

    def ours(self, criterion, limit):
        model = FairEnsembleClassifier(
            learner(),
            sensitive_columns=self.columns,
            max_unfairness={criterion: limit, RISK: 0},
            random_state=self.seed,
        )
        start = time.perf_counter()
        model.fit(self.X, self.y)
        seconds = time.perf_counter() - start
        report = fairness_report(
            model,
            self.X_test,
            self.y_test,
            sensitive_columns=self.columns,
            metrics=[criterion],
        )
        return self.score(criterion, model.predict(self.X_test)) | {
            "seconds": seconds,
            "rounds": model.n_iter_,
            "DR": metrics.discriminative_risk(
                model, self.X_test, sensitive_columns=self.columns
            ),
            "out-of-fold gap": model.limits_.loc[criterion, "estimate"],
            "noise floor": report["noise_floor"].iloc[-1],
        }

    def peer(self, criterion):
        hidden = [i for columns in self.columns.values() for i in columns]
        X, X_test = (np.delete(X, hidden, axis=1) for X in (self.X, self.X_test))
        constraint = DemographicParity() if criterion == PARITY else EqualizedOdds()
        model = ExponentiatedGradient(learner(), constraint)
        start = time.perf_counter()
        model.fit(X, self.y, sensitive_features=self.groups)
        seconds = time.perf_counter() - start
        return self.score(criterion, model.predict(X_test, random_state=0)) | {
            "seconds": seconds
        }


def compare(name, attributes, criterion, limits, peer=False):
    rows = []
    for seed in SEEDS:
        data = Split(name, attributes, seed)
        rows += [{"model": f"limit {x}"} | data.ours(criterion, x) for x in limits]
        if peer:
            rows.append(
                {"model": "ExponentiatedGradient, blind"} | data.peer(criterion)
            )
    show(f"{name}, {' and '.join(attributes)}, {criterion}", rows, mean_by="model")


def adult():
    compare("adult", ["sex"], PARITY, [0.02], peer=True)
    compare("adult", ["sex"], ODDS, [0.03, 0.04, 0.05], peer=True)


def splits(seeds=range(10, 30)):
    """Adult on more splits than three, whose gaps are mostly chance."""
    rows = [
        {"criterion": criterion} | Split("adult", ["sex"], seed).ours(criterion, limit)
        for criterion, limit in [(PARITY, 0.02), (ODDS, 0.03)]
        for seed in seeds
    ]
    table = pd.DataFrame(rows).groupby("criterion")[["accuracy", "gap"]]
    show("Adult by sex on other splits", table.agg(["mean", "std"]).reset_index())


def compas():
    compare(
        "compas", ["race"], PARITY, [0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12], peer=True
    )


def many_groups():
    compare("adult", ["race"], PARITY, [0.05, 0.1, 0.15, 1])
    compare("adult", ["sex", "race"], PARITY, [0.1, 0.15, 0.2, 1])


def simulated(title, estimator, n_rows, confidence, limit, n_runs, **options):
    """Fit on simulated rows, and measure the true gap on 100,000 fresh ones."""
    X_true, y_true = make_biased_classification(100_000, random_state=10**6)
    X_true, rows = X_true.to_numpy(), []
    common = {"sensitive_columns": 0, "confidence": confidence}
    parity = Difference("selection_rate")
    for seed in range(n_runs):
        X, y = make_biased_classification(n_rows, random_state=seed)
        common |= {"limits": [parity <= limit], "random_state": seed}
        for name, model in {
            "ensemble": FairEnsembleClassifier(estimator, **common),
            "decision, blind": FairDecisionClassifier(estimator, **common, **options),
            "decision, attribute": FairDecisionClassifier(
                estimator, use_attribute=True, **common
            ),
        }.items():
            predicted = model.fit(X.to_numpy(), y).predict(X_true)
            gap = parity(None, predicted, sensitive_features=X_true[:, 0])
            met = model.limits_["met"].all()
            rows.append(
                {
                    "model": name,
                    "met": met,
                    "met but broken": met and gap > limit,
                    "estimate": model.limits_["estimate"].item(),
                    "true gap": gap,
                    "true gap if met": gap if met else np.nan,
                    "accuracy": np.mean(predicted == y_true),
                }
            )
    show(f"{title}, {n_rows} rows, limit {limit}, {n_runs} runs", rows, mean_by="model")


def deep_trees(n_runs=20):
    simulated(
        "Trees of depth 8",
        DecisionTreeClassifier(max_depth=8),
        10_000,
        None,
        0.02,
        n_runs,
    )


def certificates(n_runs=60):
    linear = LogisticRegression(solver="newton-cholesky")
    for n_rows in 3000, 10_000:
        simulated(
            "Logistic regression at 95%",
            linear,
            n_rows,
            0.95,
            0.1,
            n_runs,
            group_estimator=linear,
        )


def rare_positives(n_problems=60):
    """Try each base rate with each loss and each kind of quota, under four fifths."""
    losses, rows = ["error", "balanced_error", "f1", "costs", "error"], []
    for i in range(n_problems):
        rng, rate = np.random.default_rng(i), [0.002, 0.005, 0.02, 0.05][i % 4]
        problem = RareProblem(
            rate,
            n_groups=int(rng.choice([2, 2, 3, 5, 12])),
            loss=losses[i % 5],
            blind=bool(rng.random() < 0.4),
            seed=1000 + i,
            **[{}, {"least": 2 * rate}, {"most": 2 * rate}][i % 3],
        )
        model = problem.fit(LogisticRegression(solver="newton-cholesky"))
        selected, met = model.predict(problem.X_new), model.limits_["met"].all()
        rows.append(
            {
                "groups": problem.n_groups,
                "met": met,
                "estimate if met": model.limits_["estimate"].iloc[0] if met else np.nan,
                "true ratio if met": problem.true_ratio(selected) if met else np.nan,
                "extra loss": problem.true_loss(selected)
                - problem.loss_of_equal_shares(),
                "selects most": selected.mean() > 0.5,
                "rounds": model.n_iter_,
            }
        )
    rows.sort(key=lambda row: row["groups"])
    show(f"Rare positives, {n_problems} problems", rows, mean_by="groups")
    show("All of them", [row | {"groups": "all"} for row in rows], mean_by="groups")


def default_booster():
    X, y = make_biased_classification(50_000, n_features=3, random_state=0)
    model = FairEnsembleClassifier(
        sensitive_columns="sex",
        max_unfairness={PARITY: 0.02},
        max_iter=2,
        random_state=0,
    )
    seconds = median_times({"seconds": lambda: model.fit(X, y)}, repeats=1)
    show("The default estimator on 50,000 rows of 7 columns, two rounds", [seconds])


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    with threadpool_limits(1):
        for part in sys.argv[1:] or [
            "adult",
            "splits",
            "compas",
            "many_groups",
            "deep_trees",
            "certificates",
            "rare_positives",
            "default_booster",
        ]:
            globals()[part]()
