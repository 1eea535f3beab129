"""What the default estimators make of text that differs from that in `fit`."""

import io
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from sklearn_fairens import EPAFPruner, FairDecisionClassifier
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import UnreliableEstimateWarning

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
    ],
    ids=["spaces", "one row", "one in many", "a new value", "codes"],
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
