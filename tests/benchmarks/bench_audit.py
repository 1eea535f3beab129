"""The audit and the report: speed, memory, coverage and false findings."""

import statistics
import sys
import time
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from sklearn_fairens.inspection import audit, fairness_report

from .. import real_data
from ..inspection.audit import monitoring, surveys
from .measure import peak_bytes, show


def cpu_seconds(job):
    with threadpool_limits(1):
        start = time.process_time()
        job()
        return time.process_time() - start


def speed(n_rows=1_000_000):
    rng = np.random.default_rng(0)
    y, decided = rng.integers(2, size=(2, n_rows))
    codes = pd.DataFrame(rng.integers([2, 5], size=(n_rows, 2)), None, ["sex", "race"])
    text = ("group " + codes.astype(str)).astype(str)
    tables = {"integers": codes, "text": text, "categories": text.astype("category")}
    rows = []
    for kind, table in tables.items():
        jobs = {
            "groupby": lambda t=table: t.groupby(list(t), observed=True).size(),
            "decisions": partial(audit, None, decided, sensitive_features=table),
            "with labels": partial(audit, y, decided, sensitive_features=table),
        }
        runs = [[cpu_seconds(job) for job in jobs.values()] for _ in range(21)]
        seconds = dict(
            zip(jobs, map(statistics.median, zip(*runs, strict=True)), strict=True)
        )
        ratios = {
            f"{name}, times": seconds[name] / seconds["groupby"]
            for name in list(jobs)[1:]
        }
        rows.append({"columns": kind, **seconds, **ratios})
    show("A million rows, two attributes, CPU seconds", rows)


class Timed:
    """A model that adds up the CPU time of its predictions."""

    def __init__(self, model):
        self.model, self.classes_, self.seconds = model, model.classes_, 0

    def predict(self, X):
        start = time.process_time()
        predicted = self.model.predict(X)
        self.seconds += time.process_time() - start
        return predicted


def _adult():
    X, X_test, y, y_test = real_data.split(*real_data.load("adult"), 0)
    columns = ["sex", "race", "age", "marital-status", "native-country"]
    return real_data.make_forest(0).fit(X, y), X_test, y_test, columns


def _classes(n_classes=522, n_rows=10_000):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=2 * n_rows)
    features = rng.normal(size=(n_classes, 6))[y] + rng.normal(size=(len(y), 6)) / 3
    X = np.column_stack([rng.integers(2, size=len(y)), features])
    forest = RandomForestClassifier(100, min_samples_leaf=20, random_state=0)
    forest.set_params(max_samples=0.5).fit(X[:n_rows], y[:n_rows])
    return forest, X[n_rows:], y[n_rows:], [0]


def report():
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for name, case in {
        "Adult, five attributes": _adult,
        "522 classes": _classes,
    }.items():
        model, X, y, columns = case()
        timed = Timed(model)
        job = partial(fairness_report, X=X, y=y, sensitive_columns=columns)
        seconds = cpu_seconds(partial(job, timed))
        rows.append(
            {
                "case": name,
                "report": seconds,
                "predictions": timed.seconds,
                "times": seconds / timed.seconds,
                "own MB": peak_bytes(partial(job, Fixed(model, X))) / 1e6,
            }
        )
    show("The default report, CPU seconds", rows)


class Fixed:
    """Repeats a model's predictions, so that only the report's own memory counts."""

    def __init__(self, model, X):
        self.classes_, self.predicted = model.classes_, model.predict(X)

    def predict(self, X):
        return self.predicted[: len(X)]


def coverage(n_runs=500):
    warnings.simplefilter("ignore", UserWarning)
    rows = [
        {"design": name, **surveys.coverage(design, n_runs)}
        for name, design in surveys.DESIGNS.items()
    ]
    show(f"Coverage at 95%, {n_runs} samples of {surveys.N_ROWS} rows", rows)


def _false_findings(design, n_groups, n_strata, n_runs):
    warnings.simplefilter("ignore", UserWarning)
    share = monitoring.false_findings(design, n_groups, n_strata, n_runs)
    return {"design": design, "groups": n_groups, "strata": n_strata, "share": share}


def findings(n_runs=400):
    cases = product(monitoring.DESIGNS, [2, 5, 30], [1, 4, 24], [n_runs])
    rows = Parallel(2)(delayed(_false_findings)(*case) for case in cases)
    table = pd.DataFrame(rows).pivot(index="design", columns=["groups", "strata"])
    print(f"\nFair audits with a gap or a change, of {n_runs}\n{table.to_string()}")


def months(n_runs=1000):
    rows = [
        {"men's rate": rate, **monitoring.two_bad_months(rate, n_runs)}
        for rate in (0.1, 0.3, 0.6)
    ]
    show(f"Two bad months of twelve, {n_runs} runs", rows)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["speed", "report", "coverage", "findings", "months"]:
        globals()[part]()
