"""HFM against its peers on Adult, and its growth up to a million rows."""

import sys
from functools import partial

import faiss
import numpy as np
import pandas as pd
from scipy.spatial.distance import directed_hausdorff
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

from sklearn_fairens.metrics import hfm
from sklearn_fairens.metrics._hfm._functions import hfm_max
from tests.benchmarks.claims import timed as cpu_timed
from tests.benchmarks.measure import median_times, peak_bytes, show
from tests.real_data import load

N_FEATURES = 30
KINDS = (
    "normal",
    "uniform",
    "binary",
    "heavy duplicates",
    "near twins",
    "separated groups",
    "1% minority",
)


def sklearn_neighbours(queries, candidates):
    search = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(candidates)
    return search.kneighbors(queries)[0].ravel()


def faiss_neighbours(queries, candidates):
    index = faiss.IndexFlatL2(candidates.shape[1])
    index.add(candidates)
    return np.sqrt(np.maximum(index.search(queries, 1)[0].ravel(), 0), dtype=float)


def by_neighbours(neighbours, sides):
    """Return the data and model maxima, then the data and model averages."""
    found = [np.concatenate([neighbours(a, b), neighbours(b, a)]) for a, b in sides]
    return [*np.max(found, axis=1), *np.mean(found, axis=1)]


def by_hausdorff(sides):
    data, model = (
        max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]) for a, b in sides
    )
    return np.log(model / data)


def distances_of(result):
    return [
        result.data_distance_max,
        result.model_distance_max,
        result.data_distance_avg,
        result.model_distance_avg,
    ]


def timed(jobs, repeats):
    """Return each job's median seconds and its result."""
    results = {}

    def keep(name):
        results[name] = jobs[name]()

    return median_times({name: partial(keep, name) for name in jobs}, repeats), results


def adult():
    X, y = load("adult")
    predicted = np.where(X["education-num"] >= 13, ">50K", "<=50K")
    # The peers get encoded points for free; hfm reads the raw frame on the clock.
    points = minmax_scale(pd.get_dummies(X.drop(columns="sex"), dtype=float))
    male = (X["sex"] == "Male").to_numpy()
    labelled = [
        np.column_stack([points, labels == ">50K"]) for labels in (y, predicted)
    ]
    sides = [(rows[male], rows[~male]) for rows in labelled]
    sides32 = [(a.astype(np.float32), b.astype(np.float32)) for a, b in sides]

    def ours(**options):
        return distances_of(hfm(X, y, predicted, sensitive_columns="sex", **options))

    seconds, results = timed(
        {
            "exact": partial(ours, method="exact"),
            "sampled": partial(ours, method="sampled"),
            "NearestNeighbors": partial(by_neighbours, sklearn_neighbours, sides),
            "faiss": partial(by_neighbours, faiss_neighbours, sides32),
        },
        repeats=3,
    )
    slow_seconds, slow_results = timed(
        {
            f"projection, {kind}": partial(ours, method="projection", projection=kind)
            for kind in ("orthogonal", "single")
        },
        repeats=1,
    )
    seconds |= slow_seconds
    rows = []
    for name, found in (results | slow_results).items():
        errors = np.abs(np.divide(found, results["NearestNeighbors"]) - 1)
        rows.append(
            {
                "method": name,
                "seconds": seconds[name],
                "time / exact": seconds[name] / seconds["exact"],
                "error of max": errors[:2].max(),
                "error of avg": errors[2:].max(),
                "HFM max": np.log(found[1] / found[0]),
                "HFM avg": np.log(found[3] / found[2]),
            }
        )
    show("Adult by sex; relative errors of distances, against NearestNeighbors", rows)

    seconds, results = timed(
        {
            "hfm_max": partial(hfm_max, X, y, predicted, sensitive_columns="sex"),
            "directed_hausdorff": partial(by_hausdorff, sides),
        },
        repeats=7,
    )
    rows = [
        {
            "method": name,
            "seconds": seconds[name],
            "time / hfm_max": seconds[name] / seconds["hfm_max"],
            "HFM max": value,
        }
        for name, value in results.items()
    ]
    show("Adult by sex, the maximum alone", rows)


def variants():
    X, y = load("adult")
    X, y = X[:10_000], y[:10_000]
    labels = y, np.where(X["education-num"] >= 13, ">50K", "<=50K")
    hours = X.pop("hours-per-week")
    amounts = hours, hours.groupby([X["occupation"], X["sex"]]).transform("mean")
    cases = {
        "euclidean": (labels, {}),
        "euclidean, regressor": (amounts, {"target_type": "continuous"}),
        "manhattan": (labels, {"metric": "manhattan"}),
        "cosine": (labels, {"metric": "cosine"}),
    }
    rows = []
    for name, (targets, options) in cases.items():
        row = {"case": name}
        for method in "exact", "sampled":
            result, row[f"{method}, CPU s"] = cpu_timed(
                hfm, X, *targets, sensitive_columns="sex", method=method, **options
            )
            row[f"{method}, HFM avg"] = result.avg
        rows.append(row | {"standard error": result.avg_standard_error})
    show("10,000 rows of Adult by sex", rows)


def make_data(kind, n_rows):
    """Return 30 features, true labels, predictions and groups."""
    rng = np.random.default_rng(0)
    shape = (n_rows, N_FEATURES)
    groups = rng.random(n_rows) < (0.01 if kind == "1% minority" else 0.4)
    X = rng.random(shape) if kind in ("uniform", "binary") else rng.normal(size=shape)
    noise = rng.normal(size=n_rows)
    if kind == "binary":
        X = X.round()
    elif kind == "heavy duplicates":
        X = X[rng.integers(n_rows // 5, size=n_rows)]
    elif kind == "near twins":
        groups = np.arange(n_rows) % 2 == 1
        X[1::2] = X[::2] + rng.normal(scale=0.01, size=X[::2].shape)
        noise[1::2] = noise[::2]
    score = X[:, :5].sum(axis=1)
    score = (score - score.mean()) / score.std()
    if kind == "separated groups":
        X[groups] += 10
    return X, score + noise / 2 > 0, score > 0, groups


def growth(kinds):
    rows = []
    for kind in kinds:
        jobs = {}
        for n_rows in (100_000, 1_000_000):
            X, y, predicted, groups = make_data(kind, n_rows)
            jobs[n_rows] = partial(hfm, X, y, predicted, sensitive_features=groups)
        jobs["sampled"] = partial(jobs[100_000], method="sampled")
        seconds, results = timed(jobs, repeats=1)
        small, large, estimated = results.values()
        with threadpool_limits(1):
            peak = peak_bytes(jobs[1_000_000])
        error = max(
            large.data_distance_avg_standard_error / large.data_distance_avg,
            large.model_distance_avg_standard_error / large.model_distance_avg,
        )
        rows.append(
            {
                "data": kind,
                "methods": f"{small.method}, {large.method}",
                "100k s": seconds[100_000],
                "1M s": seconds[1_000_000],
                "growth": seconds[1_000_000] / seconds[100_000],
                "100k sampled s": seconds["sampled"],
                "its error / SE": (estimated.avg - small.avg)
                / estimated.avg_standard_error,
                "peak / X": peak / X.nbytes,
                "standard error %": 100 * error,
            }
        )
    show('method="auto" on 30 features; memory and error at a million rows', rows)


if __name__ == "__main__":
    # Name parts to run only those: "adult", "variants", or kinds of data.
    parts = sys.argv[1:] or ["adult", "variants", *KINDS]
    if "adult" in parts:
        adult()
    if "variants" in parts:
        variants()
    if kinds := [part for part in parts if part in KINDS]:
        growth(kinds)
