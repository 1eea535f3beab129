"""Members that want weights, labels or columns in a form of their own."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier

from sklearn_fairens import (
    EPAFPruner,
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Difference
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import WeakModelWarning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LINEAR = LogisticRegression(solver="newton-cholesky")
SEX = {"sensitive_columns": "sex", "random_state": 0}
LIMITS = {"limits": [Difference("selection_rate") <= 0.3], **SEX}
AROUND = {
    "vote": lambda e: FairVotingClassifier([("only", e)], cv=2, **SEX),
    "pruner": lambda e: EPAFPruner([e], **SEX),
    "ensemble": lambda e: FairEnsembleClassifier(e, max_iter=2, cv=2, **LIMITS),
    "decision": lambda e: FairDecisionClassifier(e, use_attribute=True, cv=2, **LIMITS),
}


@pytest.mark.parametrize("around", AROUND)
def test_xgboost_with_any_labels(data, around):
    X, y = data
    model = AROUND[around](XGBClassifier(n_estimators=3, n_jobs=1))
    codes = clone(model).fit(X, y).predict(X)
    for labels in map(np.array, [[False, True], [1, 2], ["no", "yes"]]):
        said = clone(model).fit(X, labels[y]).predict(X)
        assert_array_equal(said, labels[codes], strict=True)


@pytest.mark.parametrize(
    "wrap",
    [
        FixedThresholdClassifier,
        lambda e: TunedThresholdClassifierCV(e, cv=0.5, thresholds=5, random_state=0),
        OneVsRestClassifier,
        lambda e: GridSearchCV(make_pipeline(e), {}, cv=2),
    ],
    ids=["fixed", "tuned", "one against the rest", "search"],
)
def test_a_learner_that_takes_any_params_works_or_names_the_request(data, wrap):
    # From scikit-learn 1.10, a learner asks for the weights unless it is told not to.
    asks = get_config().get("enable_metadata_auto_requests")
    for routing in [False] if asks else [False, True]:
        with (
            config_context(enable_metadata_routing=routing),
            pytest.raises(ValueError, match=r"set_fit_request\(sample_weight=True\)"),
        ):
            AROUND["ensemble"](wrap(LINEAR)).fit(*data)
    with config_context(enable_metadata_routing=True):
        linear = clone(LINEAR).set_fit_request(sample_weight=True)
        learner = wrap(linear.set_score_request(sample_weight=True))
        if "scoring" in learner.get_params():
            learner.set_params(
                scoring=get_scorer("accuracy").set_score_request(sample_weight=False)
            )
        assert AROUND["ensemble"](learner).fit(*data).score(*data) > 0.7


@pytest.mark.parametrize(
    "kind", [FairEnsembleClassifier, FairDecisionClassifier, POAFPruner]
)
def test_default_estimators_take_odd_columns_or_name_them(data, kind):
    X, y = data[0][:120], data[1][:120]
    quick = {k: v for k, v in [("max_iter", 1), ("cv", 2)] if k in kind().get_params()}
    model, jobs = kind(**SEX, **quick), np.where(X["x0"] > 0, "clerk", "nurse")
    expected = model.fit(rows := X.assign(job=jobs, empty=np.nan), y).predict(rows)
    coded = pd.arrays.ArrowExtensionArray(pa.array(jobs).dictionary_encode())
    for table in (
        rows.assign(job=coded),
        pa.Table.from_pandas(rows.astype({"job": "category"})),
    ):
        assert_array_equal(model.fit(table, y).predict(table), expected)
    for odd in pd.date_range("2020", periods=120), [1, "a"] * 60:
        with pytest.raises(ValueError, match="column 'odd' of X"):
            model.fit(X.assign(odd=odd), y)


def test_a_rare_class_points_to_the_balanced_error():
    X, _ = make_biased_classification(4000, random_state=0)
    score = X["x0"] + np.random.default_rng(0).normal(size=4000)
    y = score > score.quantile(0.995)
    forest = RandomForestClassifier(10, min_samples_leaf=5, random_state=0)
    with pytest.warns(
        WeakModelWarning, match="0.5% of the rows.*loss='balanced_error'"
    ):
        POAFPruner(forest, max_iter=2, **SEX).fit(X, y)
    # Refining ignores the loss, so the cure lies in the ensemble.
    refined = POAFPruner(forest, voting="refined", max_iter=2, **SEX)
    with pytest.warns(WeakModelWarning, match="class_weight='balanced'"):
        refined.fit(X, y)
    forest.set_params(class_weight="balanced", min_samples_leaf=20)
    refined.set_params(loss="balanced_error")
    assert refined.fit(X, y).predict(X)[y].mean() > 0.5
