"""An error begins with its cause, in the user's terms, and then gives a cure."""

import re
from copy import deepcopy
from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import recall_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.fixes import parse_version
from xgboost import XGBClassifier

from sklearn_fairens import (
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Difference, Overall
from sklearn_fairens.inspection import audit
from sklearn_fairens.metrics import discriminative_risk, make_fairness_scorer

from .test_inputs import (
    CLASSIFIERS,
    FUNCTIONS,
    KINDS,
    LINEAR,
    X,
    arguments,
    each,
    make,
    parameters,
    y,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GROUPS, GAP = {"sensitive_features": X["sex"]}, Difference("selection_rate", by="sex")


def rule(estimator=LINEAR, **params):
    return FairDecisionClassifier(estimator, sensitive_columns="sex", **params)


def encoded():
    encoder = make_column_transformer(
        (OneHotEncoder(), ["job"]), remainder="passthrough"
    )
    return make_pipeline(encoder, LogisticRegression()).fit(X.assign(job="cook"), y)


CASES = {
    "limits has a plain False, as == .* list both": lambda: rule(
        limits=[Overall("selection_rate") == 0.3]
    ).fit(X, y),
    "y_pred holds continuous .* regressor's .* threshold": lambda: make_fairness_scorer(
        GAP
    )(LinearRegression().fit(X, y), X, y),
    "y_pred holds continuous values": lambda: audit(None, X["x0"], **GROUPS),
    "y_pred is 'hired', where a column": lambda: audit(None, "hired", **GROUPS),
    r"The labels in y_pred mix text and numbers: \[1, '1'\]": lambda: audit(
        None, [0, 1, "1", 0] * 100, **GROUPS
    ),
    "XGBClassifier is not a vote .* FairDecisionClassifier": lambda: POAFPruner(
        XGBClassifier()
    ).fit(X, y),
    r"LGBMClassifier\(\) is not a vote": lambda: POAFPruner(LGBMClassifier()).fit(X, y),
    "Column 'job' of X has text.* OneHotEncoder": lambda: rule(LGBMClassifier()).fit(
        X.assign(job="cook"), y
    ),
    "Column 'city' of X has text": lambda: rule(XGBClassifier()).fit(
        X.assign(city="a"), y
    ),
    "Column 'x0' of X has text": lambda: discriminative_risk(
        encoded(), FAULTS["text"].assign(job="cook"), sensitive_columns="sex"
    ),
    "Column 'job' of X has values that the model's encoder did not see": lambda: (
        discriminative_risk(encoded(), X.assign(job="pilot"), sensitive_columns="sex")
    ),
    r"The ensemble's members are LinearRegression\(\)": lambda: POAFPruner(
        BaggingClassifier(LinearRegression()), sensitive_columns="sex"
    ).fit(X, y),
    "The member 'a' is not a classifier": lambda: FairVotingClassifier(
        [("a", LogisticRegression)]
    ).fit(X, y),
    "The class 1 has only 1 row": lambda: rule(cv=2).fit(X, 1 * (X.index == 0)),
    "The class 2 has only one row in y": lambda: (
        make(POAFPruner)
        .set_params(validation_fraction=0.3)
        .fit(X, y.mask(X.index == 0, 2))
    ),
    "The 4 rows can't be split .* fewer folds": lambda: FairEnsembleClassifier(
        LINEAR, n_folds=5
    ).fit(X[:4], [0, 1, 0, 1]),
    "The function 'recall_score' in metrics failed .* Pass y_true": lambda: audit(
        None, y, metrics=recall_score, **GROUPS
    ),
}


@pytest.mark.parametrize("message", CASES)
def test_the_cause_comes_first(message):
    with pytest.raises(ValueError, match=f"^{message}"):
        CASES[message]()


FAULTS = {
    "text": X.assign(x0=X["x0"].astype(object).mask(X.index == 3, "?")),
    "bins": X.assign(x0=pd.qcut(X["x0"], 3)),
    "dates": X.assign(x0=pd.Timestamp("2020-01-01")),
    "missing": X.assign(x0=X["x0"].mask(X.index == 3)),
    "nullable": X.assign(x0=X["x0"].convert_dtypes().mask(X.index == 3)),
    "infinite": X.assign(x0=X["x0"].mask(X.index == 3, np.inf)),
}


@cache
def with_strict_learners(kind):
    model = make(kind)
    if "max_estimators" in parameters(kind):
        model.set_params(estimator=[LINEAR] * 2)
    return model.fit(X, y)


@each("kind", CLASSIFIERS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_column_that_a_learner_refuses_is_named(kind, fault):
    model = with_strict_learners(kind)
    for call in model.predict, lambda rows: deepcopy(model).fit(rows, y):
        with pytest.raises(ValueError, match="^Column 'x0' of X"):
            call(FAULTS[fault])


@pytest.mark.skipif(
    parse_version(sklearn.__version__) < parse_version("1.7"),
    reason="the warning is scikit-learn's, from 1.7",
)
def test_amounts_as_labels_get_a_warning():
    network = FaUCIClassifier(fairness_weight=0, max_iter=1)
    with pytest.warns(UserWarning, match="number of unique classes"):
        network.fit(X, 100 * np.arange(len(y)))


@each("function", [*FUNCTIONS, *(make(kind).fit for kind in KINDS)])
def test_bad_arguments_are_named(function):
    given = arguments(function)
    if hasattr(function, "__self__") and hasattr(function.__self__, "fit"):
        given.pop("sensitive_features", None)
    faults = [
        ("X", pl.LazyFrame(X.to_dict("list")), "The LazyFrame is lazy.*collect"),
        ("X", "table.csv", "X is 'table.csv', where a table"),
        ("sensitive_features", pl.LazyFrame({"a": [1]}), "The LazyFrame is lazy"),
        ("sample_weight", np.ones(3), r"sample_weight has the shape \(3,\)"),
        (
            "sample_weight",
            pd.Series([None] * 400, dtype="Int64"),
            "sample_weight contains",
        ),
        ("sample_weight", ["1,5"] * 400, "sample_weight holds values that are not num"),
    ]
    tried = [fault for fault in faults if given.get(fault[0]) is not None]
    assert tried
    for name, value, message in tried:
        with pytest.raises(ValueError) as caught:
            function(**given | {name: value})
        assert re.match(message, str(caught.value))
