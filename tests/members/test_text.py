"""What the default estimators make of text that differs from that in `fit`."""

import io
import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from sklearn_fairens import EPAFPruner, FairDecisionClassifier
from sklearn_fairens._members import default_forest
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import ArgumentWarning, UnreliableEstimateWarning

from ..utils.test_storing import through_skops

X, y = make_biased_classification(600, n_features=1, random_state=0)
X = X.assign(
    job=np.array(["clerk", "cook", "nurse"])[pd.qcut(X.pop("x0"), 3, labels=False)],
    town=[f"town {i}" for i in np.random.default_rng(0).zipf(1.5, len(X))],
)


@pytest.fixture(scope="module", params=[EPAFPruner, FairDecisionClassifier])
def model(request):
    with warnings.catch_warnings(action="error", category=UnreliableEstimateWarning):
        return request.param(sensitive_columns="sex", random_state=0).fit(
            X[:400], y[:400]
        )


@pytest.mark.parametrize(
    "rows",
    [
        X.assign(job=" " + X["job"]),
        X[:1].assign(job="Cook"),
        X.assign(job=X["job"].mask(X.index == 0, "NURSE")),
        X.assign(job=X["job"].mask(X.index < 60, "pilot")),
        X.assign(job=X["job"].factorize()[0]),
        X.assign(job=None),
    ],
    ids=["spaces", "one row", "one in many", "a new value", "codes", "lost"],
)
def test_values_that_were_never_seen_are_named(model, rows):
    with pytest.warns(UnreliableEstimateWarning, match=r"\['job'\] .* never") as caught:
        model.predict(rows)
    assert [w.filename for w in caught] == [__file__]


@pytest.mark.filterwarnings("error")
def test_the_new_values_that_new_rows_always_bring_are_not(model):
    assert len(set(X["town"][400:]) - set(X["town"][:400])) > 10
    model.predict(X[400:])
    model.predict(X.assign(job=X["job"].mask(X.index == 0, "pilot")))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("read", [pd.read_csv, pl.read_csv], ids=["pandas", "polars"])
def test_a_blank_field_in_a_lone_row(model, read):
    rows = X[:4].assign(job=[None, "cook", None, "nurse"], age=[30, np.nan, 40, 50])
    files = (io.StringIO(rows[i : i + 1].to_csv(index=False)) for i in range(4))
    alone = [model.predict(read(file)).item() for file in files]
    assert_array_equal(alone, model.predict(rows))


@pytest.mark.filterwarnings(
    "error::sklearn_fairens.exceptions.UnreliableEstimateWarning"
)
def test_bins_and_categories_that_a_file_reads_as_missing():
    rows = X[:200].assign(
        age=pd.qcut(X["age"], 3), job=X["job"].replace("cook", "None")
    )
    rows["town"] = rows["town"].where(rows["town"] == "town 1")
    model = EPAFPruner(sensitive_columns="age", random_state=0).fit(rows, y[:200])
    read = pd.read_csv(io.StringIO(rows.to_csv(index=False)))
    opened = pickle.loads(pickle.dumps(model))
    assert_array_equal(opened.predict_proba(read), model.predict_proba(rows))
    exported = through_skops(model.to_sklearn())
    assert_array_equal(exported.predict(rows), model.predict(rows))


def test_a_stray_text_among_numbers_is_named():
    typed = X["age"].round(1).astype(str).mask(X.index == 0, "?")
    with pytest.warns(ArgumentWarning, match=r"'age' of X is nearly all numbers.*'\?'"):
        default_forest(X.assign(age=typed))


def test_a_rare_value_that_was_not_stored_is_not_only_called_unseen(model):
    counts = X["town"][:400].value_counts()
    rare = X[:400][X["town"][:400].map(counts) < 5]
    with pytest.warns(UnreliableEstimateWarning, match="or were in fewer than 5"):
        model.predict(rare)
