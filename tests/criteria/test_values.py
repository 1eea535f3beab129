"""Every criterion, with every option, against a plain transcription."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import metrics
from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.exceptions import (
    LabelWarning,
    SensitiveAttributeWarning,
    SmallGroupWarning,
    UndefinedRateWarning,
)

from .. import reference
from ..sizes import sized
from . import transcription
from .transcription import RATES


def as_rate(name):
    own = name in ("cost", "false_alarms_per_hit")
    return Rate(name, *RATES[name]) if own else name


def random_table(rng, n_classes):
    n_rows = rng.choice([60, 400])
    y = rng.permutation(np.arange(n_rows) % n_classes)
    return pd.DataFrame(
        {
            "y": y,
            "said": np.where(rng.random(n_rows) < 0.5, y, rng.permutation(y)),
            "sex": rng.choice(["f", "m"], n_rows),
            "race": rng.choice(list("abcd"), n_rows, p=[0.5, 0.3, 0.14, 0.06]),
            "dept": rng.choice(list("xyz"), n_rows, p=[0.6, 0.35, 0.05]),
            "w": rng.exponential(size=n_rows) if rng.random() < 0.6 else 1.0,
        }
    )


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", [Difference, Ratio])
@pytest.mark.parametrize("rate", RATES)
def test_gaps(kind, rate):
    rng = np.random.default_rng([kind is Ratio, *rate.encode()])
    for mask in sized([0, 3, 7], range(8)):
        n_classes = rng.integers(2, 5)
        table = random_table(rng, n_classes)
        by = ["race", ["sex", "race"], None][rng.integers(3)]
        options = {
            "reference": ("b" if by == "race" else ("f", "a")) if mask & 1 else None,
            "given": "dept" if mask & 2 else None,
            "min_share": 0.1 if mask & 4 else None,
        }
        pos_label = [None, 0][rng.integers(2)]
        positives = (
            [0] if pos_label == 0 else [1] if n_classes == 2 else range(n_classes)
        )
        columns = ["sex", "race"] + ["dept"] * bool(mask & 2)
        value = kind(as_rate(rate), by=by, **options)(
            table["y"],
            table["said"],
            sensitive_features=table[columns],
            pos_label=pos_label,
            sample_weight=table["w"],
        )
        expected = transcription.gap(
            table,
            rate,
            positives,
            kind is Ratio,
            ["race"] if by == "race" else ["sex", "race"],
            **options,
        )
        assert value == pytest.approx(expected, nan_ok=True), (by, options)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("rate", RATES)
def test_overall(rate, n_classes):
    table = random_table(np.random.default_rng(n_classes), n_classes)
    value = Overall(as_rate(rate))(
        table["y"], table["said"], pos_label=1, sample_weight=table["w"]
    )
    assert value == pytest.approx(transcription.overall(table, rate, 1))


def test_overall_with_several_classes_and_no_positive_one():
    y, said = [0, 1, 2, 2], [0, 2, 1, 2]
    assert Overall("accuracy")(y, said) == 0.5
    assert Overall("error_rate")(y, [0, 1, 2, 0]) == 0.25
    with pytest.raises(ValueError, match="Set pos_label"):
        Overall("selection_rate")(y, said)


@pytest.mark.parametrize("by", ["sex", "race", ["sex", "race"], None])
def test_discriminative_risk(data, by):
    X, y = data
    tree = DecisionTreeClassifier(max_features=1, random_state=0).fit(X, y)
    X, weights = X[:80], np.arange(1, 81)
    columns = ["sex", "race"] if by is None else list(np.atleast_1d(by))
    value = DiscriminativeRisk(by=by)(
        tree, X, sensitive_columns=["sex", "race"], sample_weight=weights
    )
    assert (
        0
        < value
        == pytest.approx(np.average(reference.risk(tree, X, columns), weights=weights))
    )


def test_strata_can_reverse_a_gap():
    counts = [
        ("easy", "m", 80, 60),
        ("easy", "f", 20, 16),
        ("hard", "m", 20, 4),
        ("hard", "f", 80, 20),
    ]
    rows = [(dept, sex, i < taken) for dept, sex, n, taken in counts for i in range(n)]
    table = pd.DataFrame(rows, columns=["dept", "sex", "taken"])

    def measure(criterion):
        return criterion(
            None, table["taken"], sensitive_features=table[["sex", "dept"]]
        )

    assert measure(Difference("selection_rate", by="sex")) == pytest.approx(0.64 - 0.36)
    assert measure(Ratio("selection_rate", given="dept")) == pytest.approx(
        0.475 / 0.525
    )


def test_what_is_left_out_is_named():
    said = [1, 0, 1, 1, 0, 0, 1, 0, 1, 1]
    groups = {"sex": list("ffffmmmmmx"), "dept": list("aabbaabbca")}
    with pytest.warns(
        SmallGroupWarning, match=r"leaves out 1 group.*'sex'.*\{'x': 0.1\}"
    ):
        value = Difference("selection_rate", by="sex", min_share=0.2)(
            None, said, sensitive_features=groups
        )
    assert value == pytest.approx(0.75 - 0.4)
    with pytest.warns(UndefinedRateWarning, match=r"'dept' is \['b', 'c'\]"):
        Difference("selection_rate", given="dept")(
            None, said, sensitive_features=groups
        )


PARITY = [
    metrics.demographic_parity_ratio,
    Ratio("selection_rate"),
    metrics.weighted_disparate_impact,
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", PARITY)
@pytest.mark.parametrize(
    "y_true", [None, [-1] * 10, [np.nan] * 10, ["?"] * 10, range(10)], ids=str
)
def test_a_selection_rate_never_reads_the_labels(metric, y_true):
    said, groups = [1] * 9 + [0], list("aaaaabbbbb")
    assert metric(y_true, said, sensitive_features=groups) == pytest.approx(0.8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("metric", PARITY)
def test_a_guess_between_two_words_is_named_where_it_matters(metric):
    said = np.where(np.isin(np.arange(20), [0, 1, 10]), "advance", "reject")
    groups = {"sensitive_features": np.repeat(["a", "b"], 10)}
    with pytest.warns(LabelWarning, match="'reject' is taken as the positive class"):
        assert metric(said, said, **groups) == pytest.approx(8 / 9)
    assert metric(said, said, pos_label="advance", **groups) == pytest.approx(0.5)
    assert Difference("selection_rate")(said, said, **groups) == pytest.approx(0.1)


@pytest.mark.parametrize(
    "metric", [Difference("accuracy"), metrics.weighted_demographic_parity]
)
def test_a_stray_group_is_named_with_its_size(metric):
    said, groups = np.arange(2000) % 2, np.repeat(["f", "m"], 1000)
    groups[0] = "x"
    with pytest.warns(
        SmallGroupWarning, match=r"in column 0.*\{'x': 1\}.*min_share"
    ) as caught:
        metric(said, said, sensitive_features=groups)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "values",
    [
        np.arange(300).astype(str),
        pd.date_range("2020", periods=300),
        pd.Categorical(range(300)),
    ],
    ids=["text", "dates", "categories"],
)
@pytest.mark.parametrize("repeats", [1, 40])
def test_ids_and_dates_get_one_warning(values, repeats):
    groups = pd.Series(values).repeat(repeats)
    said = np.arange(len(groups)) % 2
    with pytest.warns(SensitiveAttributeWarning, match="not groups") as caught:
        Difference("selection_rate")(said, said, sensitive_features=groups)
    assert len(caught) == 1


def test_a_class_that_is_never_predicted_still_counts_as_one():
    y, said = [0, 1, 2, 1] * 2, [0, 1, 1, 1, 0, 0, 1, 1]
    groups = {"sensitive_features": list("aaaabbbb")}
    assert Ratio("selection_rate")(y, said, **groups) == pytest.approx(1 / 2)
    assert Ratio("selection_rate")(None, said, **groups) == pytest.approx(2 / 3)


def test_the_advised_min_share_leaves_two_groups():
    decisions, groups = [0, 1] * 300, ["a"] * 500 + ["b"] * 100
    with pytest.raises(ValueError, match=r"Use at most 0\.166\.$"):
        Difference("selection_rate", min_share=0.2)(
            None, decisions, sensitive_features=groups
        )
    gap = Difference("selection_rate", min_share=0.166)
    assert gap(None, decisions, sensitive_features=groups) == 0
