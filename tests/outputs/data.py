"""Small seeded data sets, and the models and limits that the cases share."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import Bunch

from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.datasets import make_biased_classification

RATE, TPR, FPR = "selection_rate", "true_positive_rate", "false_positive_rate"
POSITIONS = {"sex": 0, "race": 1}
TEXTS = "text", "polars", "messy"
KINDS = "three", "labels", "rare", "tied", "array", "sparse", "sorted", "text", "polars"
SEEDS = {"1": 1, "instance": np.random.RandomState(2), "none": None}


@cache
def rows(kind="plain", seed=0, n=None):
    """Return X and y of some kind, the same X as numbers, weights and row groups."""
    n = n or {"large": 3000, "rare": 900, "tiny": 40}.get(kind, 400)
    n_classes = {"three": 3, "many": 12}.get(kind, 2)
    X, y = make_biased_classification(
        n, n_features=2, n_classes=n_classes, direct_bias=2, random_state=seed
    )
    rng = np.random.RandomState(seed)
    X = X.assign(age=(X["age"] - 44) / 15, dept=rng.randint(3, size=n))
    weights = rng.choice([0, 0.5, 1, 1.7, 4], n, p=[0.03, 0.27, 0.4, 0.2, 0.1])
    if kind == "labels":
        y = y.map({0: "refused", 1: "hired"})
    elif kind == "rare":
        y = y * (X["x0"] + X["proxy"] / 2 + rng.normal(0, 0.5, n) > 2.1)
    elif kind == "tied":
        X = X.assign(age=0.0, proxy=X["proxy"].round(), x0=X["x0"].round(), x1=1.0)
    elif kind == "sorted":
        X, y = X.sort_values("sex", kind="stable"), y[X["sex"].argsort(kind="stable")]
    elif kind == "missing":
        X = X.assign(sex=X["sex"].mask(rng.rand(n) < 0.1))
    frame = X
    if kind in TEXTS:
        jobs = rng.choice(["cook", "nurse", "clerk"], n)
        X = X.assign(sex=np.array(["Female", "Male"])[X["sex"]], job=jobs)
    if kind == "messy":
        X = X.assign(
            job=X["job"].mask(rng.rand(n) < 0.1).astype("category"),
            city=rng.choice(["Rome", "Oslo", "Lima" if seed else "Bern"], n),
            x1=X["x1"].mask(rng.rand(n) < 0.1),
            proxy=1e9 + X["proxy"],
        )
    convert = {
        "array": pd.DataFrame.to_numpy,
        "sparse": lambda X: sparse.csr_matrix(X.to_numpy()),
        "polars": lambda X: pl.DataFrame(X.to_dict("list")),
    }
    X = convert.get(kind, lambda X: X)(X)
    return Bunch(X=X, y=y, frame=frame, sample_weight=weights, groups=np.arange(n) // 4)


def suited(model, kind):
    """Return a copy of a model that can read this kind of rows."""
    if kind not in TEXTS or isinstance(model, list):
        return clone(model)
    encoder = OneHotEncoder(sparse_output=False), ["sex", "job"]
    encode = make_column_transformer(encoder, remainder="passthrough")
    return make_pipeline(encode, clone(model))


def trained(model, kind="plain", seed=2):
    data, model = rows(kind, seed), suited(model, kind)
    if isinstance(model, list):
        return [member.fit(data.X, data.y) for member in model]
    return model.fit(data.X, data.y)


def limits():
    gap, risk = Difference(RATE, by="sex") <= 0.05, DiscriminativeRisk(by="sex")
    cost = Rate("cost", {"fp": 1, "fn": 5}, dict.fromkeys(["tp", "fp", "fn", "tn"], 1))
    return {
        "gap": [gap],
        "loose": [Difference(RATE, by="sex") <= 0.4],
        "exact": [Difference(RATE, by="race") <= 0],
        "ratio": [Ratio(RATE, by="race") >= 0.8],
        "odds": [Difference([TPR, FPR], by="sex") <= 0.08],
        "precision": [Ratio("precision", by="sex") >= 0.95],
        "cost": [Difference(cost, by="sex") <= 0.1],
        "reference": [Ratio(TPR, by="race", reference=0) >= 0.9],
        "given": [Difference(RATE, by="sex", given="dept") <= 0.06],
        "min_share": [Difference(RATE, by=["sex", "race"], min_share=0.1) <= 0.1],
        "quota": [Overall(RATE) <= 0.3],
        "window": [gap, Overall(RATE) >= 0.3, Overall(RATE) <= 0.35],
        "impossible": [gap, Overall("accuracy") >= 0.99],
        "risk": [risk <= 0.03],
        "hidden": [risk <= 0, Difference(TPR, by="race") <= 0.1],
        "several": [gap, Ratio(TPR, by="race") >= 0.8, DiscriminativeRisk() <= 0.1],
    }


def flip(X, random_state):
    """A perturbation that draws numbers, and returns several copies."""
    noise = random_state.normal(size=len(X))
    return [X.assign(sex=1 - X["sex"]), X.assign(proxy=X["proxy"] + noise)]


def public(value):
    """Return the attributes of a result whose class is private, and how it prints."""
    names = [name for name in dir(value) if not name.startswith("_")]
    found = {name: getattr(value, name) for name in names}
    if inner := found.get("per_attribute"):
        found["per_attribute"] = {key: public(part) for key, part in inner.items()}
    return found | {"repr": repr(value).replace(type(value).__name__, "")}
