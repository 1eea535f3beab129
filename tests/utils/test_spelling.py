"""Labels and groups as people type them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens._utils import look_alikes, match_types
from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.exceptions import LabelWarning, SensitiveAttributeWarning
from sklearn_fairens.inspection import audit
from sklearn_fairens.metrics import demographic_parity_difference

ALIKE = [
    ("Yes", "yes "),
    ("Yes", "Yes\u00a0"),
    ("Yes", "\ufeffYes"),
    ("Yes", "Y"),
    ("Yes", "Yse"),
    (">50K", ">50K."),
    ("approved", "aproved"),
    ("African-American", "african  american"),
    ("Québec", "Quebec"),
    ("1", "1.0"),
    (1, "1"),
    (True, "TRUE"),
    (b"m", "m"),
]
UNLIKE = [
    ["male", "female"],
    ["A", "A-", "A+", "B"],
    ["Stage I", "Stage II", "Stage III", "Stage VII", "Stage VIII"],
    ["typical", "atypical"],
    ["<=50K", ">50K"],
    ["class 1", "class 10", "class 11"],
    ["1.5", "15", "-1.5", "1-5"],
    ["Iran", "Iraq", "Niger", "Nigeria", "Austria", "Australia"],
    ["12345678901234567890", "12345678901234567891"],
    ["CA", "AC", "ABC", "ACB"],
    [1, 2, 3.5],
]


@pytest.mark.parametrize("pair", ALIKE, ids=ascii)
def test_groups_that_look_alike_are_named(pair):
    groups = pd.Series([*pair, "other"] * 40, dtype=object)
    with pytest.warns(SensitiveAttributeWarning, match="look like one") as caught:
        demographic_parity_difference(None, [0, 1] * 60, sensitive_features=groups)
    assert all(repr(value) in str(caught[0].message) for value in pair)


@pytest.mark.parametrize("values", UNLIKE, ids=str)
def test_values_that_differ_are_left_alone(values):
    assert look_alikes(values) == []


def test_a_mistyped_decision_does_not_pass_in_silence():
    sex = ["f"] * 500 + ["m"] * 500
    said = ["Yes"] * 150 + ["No"] * 350 + ["Yes"] * 150 + ["yes "] * 100 + ["No"] * 250
    options = {"sensitive_features": sex, "pos_label": "Yes"}
    with pytest.warns(LabelWarning, match=r"\['Yes', 'yes '\] look like one class"):
        result = audit(None, said, limits=Ratio("selection_rate") >= 0.8, **options)
    assert "The classes are “No”, “Yes” and “yes ”." in repr(result)


@pytest.mark.parametrize("stray", ["yes ", "", " ", "nan"], ids=repr)
@pytest.mark.parametrize("where", ["y_true", "y_pred", "y"])
def test_stray_labels_are_named_wherever_they_are(data, stray, where):
    X, y = data
    clean = np.array(["No", "Yes"], dtype=object)[y]
    typed = np.where(np.arange(len(y)) % 9 == 0, stray, clean)
    with pytest.warns(LabelWarning, match=repr(stray)):
        if where == "y":
            learner = LogisticRegression(solver="newton-cholesky")
            FairDecisionClassifier(learner, pos_label="Yes").fit(X, typed)
        else:
            labels = {"y_true": clean, "y_pred": clean, where: typed}
            gap = Difference("precision")
            gap(**labels, sensitive_features=X["sex"], pos_label="Yes")


def test_a_blank_group_is_named():
    with pytest.warns(SensitiveAttributeWarning, match="'' of .* a missing value"):
        audit(None, [0, 1] * 60, sensitive_features=["a", "b", ""] * 40)


@pytest.mark.parametrize(
    ("values", "known", "matched"),
    [
        ([7, 12.0, 5], ["007", "12", "x"], ["007", "12", 5]),
        ([True], ["TRUE", "FALSE"], ["TRUE"]),
        (["1", "x"], [1, 2], [1, "x"]),
        ([np.nan], ["", "a"], [""]),
        ([7], ["007", "7"], [7]),
        (["07"], ["7"], ["07"]),
    ],
    ids=str,
)
def test_only_a_type_is_put_right_and_only_if_that_is_unambiguous(
    values, known, matched
):
    assert match_types(values, known) == matched


def test_a_multi_index_is_the_frame_of_its_levels(raw):
    X, _ = raw
    frame, said = X[["sex", "race"]], (X["x0"] > 0).to_numpy()
    by_index, by_frame = (
        audit(None, said, sensitive_features=given, min_share=0.01).by_group
        for given in (pd.MultiIndex.from_frame(frame), frame)
    )
    pd.testing.assert_frame_equal(by_index, by_frame)
