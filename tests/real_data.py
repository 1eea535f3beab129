"""The real data sets and the standard protocol, for tests and benchmarks."""

import json
import os
from pathlib import Path

import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

DATA = Path(
    os.environ.get("FAIRENS_DATA", Path(__file__).parents[2] / "shared" / "data")
)
TARGETS = {"adult": "income", "compas": "two_year_recid", "german": "credit"}
SEEDS = (0, 1, 2)

needs_data = pytest.mark.skipif(
    not (DATA / "reference-values.json").exists(),
    reason="the real data sets are absent; set FAIRENS_DATA to their folder",
)


def load(name):
    if name == "law":
        table = pd.read_csv(DATA / "law.csv")
        white = (table["race"] == "White").astype(int)
        X = table[["LSAT", "UGPA", "sex"]].assign(white=white)
        return X, (table["ZFYA"] > 0).astype(int)
    X = pd.read_csv(DATA / f"{name}.csv")
    y = X.pop(TARGETS[name])
    return X, y


def reference_case(name):
    """Return X, y, a fixed rule's predictions, and the values computed elsewhere."""
    cases = json.loads((DATA / "reference-values.json").read_text())
    (case,) = (case for case in cases if case["file"] == f"{name}.csv")
    X, y = load(name)
    (negative,) = set(y) - {case["positive_label"]}
    labels = {True: case["positive_label"], False: negative}
    return X, y, X.eval(case["predict_positive_where"]).map(labels), case


def split(X, y, seed):
    return train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)


def make_encoder(remainder="passthrough"):
    return make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
        remainder=remainder,
    )


def make_forest(seed):
    return make_pipeline(
        make_encoder(),
        RandomForestClassifier(100, min_samples_leaf=5, random_state=seed),
    )


def make_booster(seed):
    return make_pipeline(
        make_encoder(), LGBMClassifier(n_jobs=1, verbose=-1, random_state=seed)
    )


def prepared(name, seed):
    """Return a split with the labels 0 and 1; COMPAS has Caucasians and the rest."""
    X, y = load(name)
    if name == "compas":
        X["race"] = X["race"].where(X["race"] == "Caucasian", "other")
    return split(X, (y == y.max()).astype(int), seed)
