"""Students of the booster: what they reach, their certificates, size and speed."""

import pickle
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

from sklearn_fairens import FairDecisionClassifier, FairDistillationClassifier
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification

from ..real_data import SEEDS, make_booster, make_encoder, prepared
from ..serving import labels_without_the_package
from .measure import median_times, peak_bytes, show

PARITY = Difference("selection_rate")
ODDS = Difference(["true_positive_rate", "false_positive_rate"])
FOUR_FIFTHS = [Ratio("selection_rate") >= 0.8, Overall("selection_rate") <= 0.3]
CASES = {
    "Adult": ("adult", "sex", []),
    "Adult, parity 0.02": ("adult", "sex", [PARITY <= 0.02]),
    "Adult, odds 0.04": ("adult", "sex", [ODDS <= 0.04]),
    "COMPAS, parity 0.04": ("compas", "race", [PARITY <= 0.04]),
}
TWENTY = LGBMClassifier(n_estimators=20, learning_rate=0.35, n_jobs=1, verbose=-1)
LINEAR = LogisticRegression(solver="newton-cholesky")
STUDENTS = {
    "LightGBM, 20 trees": make_pipeline(make_encoder(), TWENTY),
    "LightGBM, 40 trees": make_pipeline(
        make_encoder(), clone(TWENTY).set_params(n_estimators=40, learning_rate=0.25)
    ),
    "the default": None,
    "XGBoost, 20 trees": make_pipeline(
        make_encoder(), XGBClassifier(n_estimators=20, learning_rate=0.35, n_jobs=1)
    ),
    "logistic": make_pipeline(make_encoder(StandardScaler()), LINEAR),
}
SMALL = STUDENTS["LightGBM, 20 trees"]


def compare(cases, students, seeds):
    """Return the figures on the test rows, and check every export's labels there."""
    rows, exports, expected = [], [], []
    for case in cases:
        name, attribute, limits = CASES[case]
        criterion = limits[0].criterion if limits else PARITY
        for seed in seeds:
            X, X_test, y, y_test = prepared(name, seed)
            blind = X_test.drop(columns=attribute)
            options = {
                "sensitive_columns": attribute,
                "limits": limits,
                "random_state": seed,
            }
            rule = FairDecisionClassifier(make_booster(seed), **options).fit(X, y)
            retrained = clone(SMALL).fit(X.drop(columns=attribute), y)
            said = {
                "blind rule": rule.predict(blind),
                "retrained": retrained.predict(blind),
            }
            for label in students:
                model = FairDistillationClassifier(
                    make_booster(seed), STUDENTS[label], **options
                )
                said[label] = model.fit(X, y).predict(X_test)
                exports.append((model.to_sklearn(), blind))
                expected.append(said[label])
            groups = X_test[attribute]
            rows += [
                {"case": case, "model": label, "accuracy": np.mean(own == y_test)}
                | {"gap": criterion(y_test, own, sensitive_features=groups)}
                for label, own in said.items()
            ]
    differ = np.concatenate(labels_without_the_package(exports)) != np.concatenate(
        expected
    )
    print(f"{len(exports)} exports: {differ.sum()} of {len(differ)} labels differ")
    return rows


def students():
    show("Students, test rows", compare(CASES, STUDENTS, SEEDS), ["case", "model"])


def splits():
    """Three splits say little about a gap, so here are others."""
    rows = compare(
        ["Adult", "Adult, parity 0.02"], ["LightGBM, 20 trees"], range(40, 55)
    )
    rows += compare(["Adult, odds 0.04"], ["LightGBM, 40 trees"], range(40, 55))
    rows += compare(["COMPAS, parity 0.04"], ["LightGBM, 20 trees"], range(40, 70))
    table = pd.DataFrame(rows).groupby(["case", "model"], sort=False)
    show("Other splits", table.agg(["mean", "std"]).reset_index())


def simulate(student, n_rows, n_runs, confidence):
    """Yield each model, and its limits' values and error on 200,000 new rows."""
    X_new, y_new = make_biased_classification(200_000, random_state=10**6)
    teacher = make_booster(0).fit(
        *make_biased_classification(10_000, random_state=10**5)
    )
    for seed in range(n_runs):
        model = FairDistillationClassifier(
            FrozenEstimator(teacher),
            student,
            sensitive_columns="sex",
            limits=FOUR_FIFTHS,
            confidence=confidence,
            random_state=seed,
        ).fit(*make_biased_classification(n_rows, random_state=seed))
        said, groups = model.predict(X_new), X_new["sex"]
        true = [
            c.criterion(y_new, said, sensitive_features=groups) for c in FOUR_FIFTHS
        ]
        yield model, np.array(true), np.mean(said != y_new)


def certificates():
    rows = []
    for label, student, n_rows, n_runs in [
        ("LightGBM, 20 trees", TWENTY, 10_000, 200),
        ("LightGBM, 20 trees", TWENTY, 3000, 100),
        ("a tree of depth 12", DecisionTreeClassifier(max_depth=12), 10_000, 100),
        ("logistic", LINEAR, 10_000, 100),
    ]:
        for model, (ratio, selected), error in simulate(student, n_rows, n_runs, 0.95):
            met = model.limits_["met"].all()
            rows.append(
                {"student": label, "rows": n_rows, "certified": met}
                | {"false": met and (ratio < 0.8 or selected > 0.3)}
                | {"ratio": ratio, "selected": selected, "accuracy": 1 - error}
            )
    show("Four fifths and a quota, at 95%", rows, ["student", "rows"])


def estimates():
    rows = []
    for label, student in {
        "LightGBM, 20 trees": TWENTY,
        "a tree of depth 3": DecisionTreeClassifier(max_depth=3),
        "a tree of depth 12": DecisionTreeClassifier(max_depth=12),
        "logistic": LINEAR,
    }.items():
        for model, true, error in simulate(student, 5000, 50, None):
            table = model.limits_
            covered = table["new_rows_lower"].le(true) & table["new_rows_upper"].ge(
                true
            )
            rows.append(
                {"student": label, "ratio": table["estimate"].iloc[0], "true": true[0]}
                | {"covered": covered.mean(), "error_": model.error_, "error": error}
            )
    show("Without a certificate", rows, ["student"])


def speed():
    X, X_test, y, _ = prepared("adult", 0)
    booster, rows = make_booster(0).fit(X, y), []
    for case, (name, attribute, limits) in CASES.items():
        own, others, truth, other_truth = prepared(name, 0)
        frozen = FrozenEstimator(make_booster(0).fit(others, other_truth))
        for label, teacher in ("fitted", make_booster(0)), ("frozen", frozen):
            options = {"sensitive_columns": attribute, "limits": limits}
            rule = FairDecisionClassifier(teacher, **options)
            model = FairDistillationClassifier(teacher, SMALL, **options)
            jobs = {
                "rule": partial(rule.fit, own, truth),
                "student": partial(model.fit, own, truth),
            }
            seconds = median_times(jobs, repeats=3)
            ratio = seconds["student"] / seconds["rule"]
            rows.append(
                {"case": case, "teacher": label, "fits": model.n_iter_}
                | seconds
                | {"ratio": ratio}
            )
    show("Seconds to fit", rows)

    options = {"sensitive_columns": "sex", "limits": [PARITY <= 0.02]}
    student = FairDistillationClassifier(make_booster(0), SMALL, **options).fit(X, y)
    rule = FairDecisionClassifier(make_booster(0), keep_rows=False, **options).fit(X, y)
    models = {"booster": booster, "export": student.to_sklearn(), "blind rule": rule}
    many = X_test.sample(100_000, replace=True, random_state=0)
    table = {"kB": {name: len(pickle.dumps(m)) / 1e3 for name, m in models.items()}}
    for label, batch, repeats in ("one row, s", many[:1], 201), ("100,000, s", many, 7):
        given = dict.fromkeys(models, batch) | {"export": batch.drop(columns="sex")}
        jobs = {name: partial(m.predict, given[name]) for name, m in models.items()}
        table[label] = median_times(jobs, repeats)
    show("Serving on Adult", pd.DataFrame(table).reset_index())


def scale():
    teacher = make_booster(0).fit(*make_biased_classification(10_000, random_state=1))
    options = {"sensitive_columns": "sex", "limits": [PARITY <= 0.02]}
    frozen, rows = FrozenEstimator(teacher), []
    for n_rows in 100_000, 1_000_000:
        X, y = make_biased_classification(n_rows, random_state=0)
        for label, model in {
            "blind rule": FairDecisionClassifier(frozen, **options),
            "LightGBM, 20 trees": FairDistillationClassifier(frozen, TWENTY, **options),
            "the default": FairDistillationClassifier(frozen, **options),
        }.items():
            start = time.process_time()
            peak = peak_bytes(partial(model.fit, X, y))
            seconds = time.process_time() - start
            rows.append(
                {
                    "model": label,
                    "rows": n_rows,
                    "seconds": seconds,
                    "peak MB": peak / 1e6,
                }
            )
    show("One fit on a frozen booster, while memory is traced", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = ["students", "splits", "certificates", "estimates", "speed", "scale"]
    with threadpool_limits(1):
        for part in sys.argv[1:] or parts:
            globals()[part]()
