"""An audit's own functions and scores, and the reasons for its NaN."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import brier_score_loss, f1_score, precision_score, recall_score

from sklearn_fairens.exceptions import ArgumentWarning, UndefinedRateWarning
from sklearn_fairens.inspection import audit

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
SEX = {"sex": np.repeat(["f", "m"], 100)}
TRUE, SAID = RNG.integers(2, size=(2, 200))


@pytest.mark.parametrize(
    ("labels", "pos_label"),
    [([0, 1], 0), (["no", "yes"], None), (["a", "b", "c"], "a"), ([0, 1, 2], None)],
)
def test_a_function_is_about_the_audits_positive_class(labels, pos_label):
    y_true, y_pred = np.random.default_rng(0).choice(labels, (2, 200))
    table = audit(
        y_true,
        y_pred,
        sensitive_features=SEX,
        pos_label=pos_label,
        metrics=[recall_score, precision_score, brier_score_loss],
    ).by_group
    assert_allclose(table["recall_score"], table["true_positive_rate"])
    assert_allclose(table["precision_score"], table["precision"])
    assert_allclose(table["brier_score_loss"], table["error_rate"])


def test_a_function_that_has_chosen_its_classes_keeps_them():
    own = {
        "of_ones": partial(recall_score, pos_label=1),
        "macro": partial(f1_score, average="macro"),
    }
    table = audit(TRUE, SAID, sensitive_features=SEX, pos_label=0, metrics=own).by_group
    assert_allclose(table["of_ones"], table["true_negative_rate"])
    assert table["macro"].iloc[0] == f1_score(TRUE[:100], SAID[:100], average="macro")


@pytest.mark.parametrize(
    ("changes", "column", "reason"),
    [
        (
            {"y_score": np.minimum(RNG.integers(9, size=200), 3)},
            "scoring_rate_ratio",
            "at least half of all rows share the top score",
        ),
        (
            {"y_score": np.repeat([1, 0], 100)},
            "standardized_mean_difference",
            "the scores vary neither",
        ),
        (
            {"y_pred": np.maximum(SAID, np.arange(200) >= 100)},
            "negative_predictive_value",
            "because every row is selected",
        ),
        ({"y_pred": TRUE * SAID}, "false_positive_rate_ratio", "group's rate is 0"),
        ({"metrics": {"own": lambda y, said: np.nan}}, "own", "it has no value"),
    ],
)
def test_a_nan_comes_with_its_reason(changes, column, reason):
    given = {"y_true": TRUE, "y_pred": SAID, "sensitive_features": SEX} | changes
    with pytest.warns(UndefinedRateWarning, match=f"{column}.*{reason}"):
        result = audit(**given)
    assert result.by_group[column].isna().any()
    assert reason in repr(result) and reason in result.to_html().replace("&#39;", "'")


@pytest.mark.parametrize("weight", [1e-6, 0.01, 0.3, 7])
def test_a_median_that_halves_the_weight_exactly(weight):
    scores = np.repeat([1, 2, 3, 1, 2, 3], [60, 20, 20, 40, 40, 20])
    options = {"y_score": scores, "sample_weight": np.full(200, weight)}
    table = audit(None, SAID, sensitive_features=SEX, **options).by_group
    assert_allclose(table["scoring_rate"], [0.4, 0.6])


def test_a_score_for_the_other_class_is_noticed():
    scores = SAID + RNG.random(200)
    with pytest.warns(ArgumentWarning, match="lower where the decision is 0"):
        audit(None, SAID, sensitive_features=SEX, y_score=scores, pos_label=0)
    audit(None, SAID, sensitive_features=SEX, y_score=-scores, pos_label=0)
