"""FairDecisionClassifier against other post-processors, and at scale."""

import pickle
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from error_parity import RelaxedThresholdOptimizer
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import discriminative_risk

from ..real_data import SEEDS, load, make_booster, prepared, split
from .measure import median_times, peak_bytes, show

PARITY = Difference("selection_rate")
ODDS = Difference(["true_positive_rate", "false_positive_rate"])
CASES = {
    "Adult, parity 0.02": ("adult", "sex", PARITY <= 0.02),
    "Adult, odds 0.04": ("adult", "sex", ODDS <= 0.04),
    "COMPAS, parity 0.04": ("compas", "race", PARITY <= 0.04),
    "Adult, five races, parity 0.05": ("adult", "race", PARITY <= 0.05),
}


class Peer:
    """A peer's rule, which reads the attribute from X; its draws are seeded."""

    def __init__(self, kind, model, attribute, limit, X, y):
        self.kind, self.attribute = kind, attribute
        self.levels = np.unique(X[attribute])
        name = "demographic_parity" if limit.criterion == PARITY else "equalized_odds"
        if kind == "ThresholdOptimizer":
            self.rule = ThresholdOptimizer(
                estimator=model,
                constraints=name,
                prefit=True,
                predict_method="predict_proba",
            )
            self.rule.fit(X, y, sensitive_features=X[attribute])
        else:
            self.rule = RelaxedThresholdOptimizer(
                predictor=lambda rows: model.predict_proba(rows)[:, 1],
                constraint=name,
                tolerance=limit.bound,
            )
            self.rule.fit(
                X=X, y=y.to_numpy(), group=self.levels.searchsorted(X[attribute])
            )

    def predict(self, X):
        if self.kind == "ThresholdOptimizer":
            return self.rule.predict(
                X, sensitive_features=X[self.attribute], random_state=0
            )
        return self.rule(X, group=self.levels.searchsorted(X[self.attribute]))


def reached(model, attribute, criterion, X, y):
    predicted = model.predict(X)
    return {
        "accuracy": np.mean(predicted == y),
        "gap": criterion(y, predicted, sensitive_features=X[attribute]),
        "DR": discriminative_risk(model, X, sensitive_columns=attribute),
    }


def peers():
    rows, fitted = [], {}
    for case, (name, attribute, limit) in CASES.items():
        for seed in SEEDS:
            X, X_test, y, y_test = prepared(name, seed)
            if (name, seed) not in fitted:
                fitted[name, seed] = make_booster(seed).fit(X, y)
            models = {}
            for label, use in ("blind", False), ("with the attribute", True):
                if (key := (name, attribute, use, seed)) not in fitted:
                    fitted[key] = FairDecisionClassifier(
                        make_booster(seed),
                        sensitive_columns=attribute,
                        use_attribute=use,
                        random_state=seed,
                    ).fit(X, y)
                models[label] = fitted[key].with_limits([limit])
            for kind in "error-parity", "ThresholdOptimizer":
                models[kind] = Peer(kind, fitted[name, seed], attribute, limit, X, y)
            rows += [
                {"case": case, "model": label}
                | reached(model, attribute, limit.criterion, X_test, y_test)
                for label, model in models.items()
            ]
    show("Post-processors of the booster, test rows", rows, mean_by=["case", "model"])


def splits(seeds=range(10, 40)):
    """Blind rules on more splits than three, whose gaps are mostly chance."""
    small = {"lgbmclassifier__n_estimators": 30, "lgbmclassifier__num_leaves": 8}
    rows = []
    for case, name, bound, params, own_seeds in [
        ("COMPAS", "compas", 0.04, {}, seeds),
        ("COMPAS, a small booster", "compas", 0.04, small, seeds),
        ("Adult, five races", "adult", 0.05, {}, seeds[:15]),
    ]:
        for seed in own_seeds:
            X, X_test, y, y_test = prepared(name, seed)
            model = FairDecisionClassifier(
                make_booster(seed).set_params(**params),
                sensitive_columns="race",
                limits=[Difference("selection_rate") <= bound],
                random_state=seed,
            ).fit(X, y)
            rows.append({"case": case} | reached(model, "race", PARITY, X_test, y_test))
    table = pd.DataFrame(rows).groupby("case", sort=False)[["accuracy", "gap"]]
    show("Blind rules on other splits", table.agg(["mean", "std"]).reset_index())


def classes():
    rows = []
    for seed in SEEDS:
        X, _ = load("adult")
        y = X.pop("occupation")
        kept = y.isin(y.value_counts().index[:4])
        X, X_test, y, y_test = split(X[kept], y[kept], seed)
        for label, use in ("blind", False), ("with the attribute", True):
            model = FairDecisionClassifier(
                make_booster(seed),
                sensitive_columns="sex",
                use_attribute=use,
                random_state=seed,
            ).fit(X, y)
            rows += [
                {"model": label, "limit": str(bound)}
                | reached(
                    model.with_limits([Difference("selection_rate") <= bound]),
                    "sex",
                    PARITY,
                    X_test,
                    y_test,
                )
                for bound in (1, 0.1, 0.02)
            ]
    show(
        "Adult's four largest occupations",
        rows,
        mean_by=["model", "limit"],
    )


def speed():
    rows = []
    cases = {case: (name, by, [limit]) for case, (name, by, limit) in CASES.items()}
    for name, by in ("adult", "sex"), ("compas", "race"):
        limits = [Ratio("selection_rate") >= 0.8, Overall("selection_rate") <= 0.15]
        cases[f"{name}, four fifths and a quota"] = name, by, limits
    for case, (name, attribute, limits) in cases.items():
        X, _, y, _ = prepared(name, 0)
        jobs = {"booster": lambda X=X, y=y: make_booster(0).fit(X, y)}
        for label, use in ("blind", False), ("with the attribute", True):
            model = FairDecisionClassifier(
                make_booster(0), sensitive_columns=attribute, use_attribute=use
            )
            model.fit(X, y)
            jobs[label] = partial(model.with_limits, limits)
        seconds = median_times(jobs, repeats=7)
        base = seconds.pop("booster")
        rows.append(
            {"case": case, "booster, s": base}
            | {k: v / base for k, v in seconds.items()}
        )
    show("Finding the rule, over one fit of the booster", rows)


def scale():
    linear = LogisticRegression(solver="newton-cholesky")
    frozen = FrozenEstimator(
        linear.fit(*make_biased_classification(5000, random_state=1))
    )
    rows = []
    for use in False, True:
        for n_rows in 100_000, 1_000_000:
            X, y = make_biased_classification(n_rows, random_state=0)
            model = FairDecisionClassifier(
                frozen,
                sensitive_columns="sex",
                limits=[PARITY <= 0.02],
                use_attribute=use,
            )
            start = time.process_time()
            peak = peak_bytes(lambda model=model, X=X, y=y: model.fit(X, y))
            seconds = time.process_time() - start
            stored = len(pickle.dumps(model))
            model.set_params(keep_rows=False).fit(X, y)
            rows.append(
                {
                    "use_attribute": use,
                    "rows": n_rows,
                    "seconds": seconds,
                    "peak MB": peak / 1e6,
                    "pickle kB": stored / 1e3,
                    "without rows, kB": len(pickle.dumps(model)) / 1e3,
                }
            )
    show("One fit on a frozen model, while memory is traced", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in sys.argv[1:] or ["peers", "splits", "classes", "speed", "scale"]:
            globals()[part]()
