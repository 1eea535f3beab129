"""The weighted metrics against worked examples and plain transcriptions."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import UndefinedMetricWarning

from sklearn_fairens._measurement import (
    Predictions,
    WeightedMeasurement,
    encode_labels,
    make_cells,
    one_against_rest,
)
from sklearn_fairens._sensitive import Attributes
from sklearn_fairens.metrics import WEIGHTED
from sklearn_fairens.metrics import weighted_demographic_parity as parity
from sklearn_fairens.metrics import weighted_disparate_impact as impact
from sklearn_fairens.metrics import weighted_equalized_odds as odds

pytestmark = pytest.mark.filterwarnings("error")
each_metric = pytest.mark.parametrize("metric", [parity, impact, odds])
WEIGHTINGS = ["uniform", "frequency", "inverse_frequency", "ones"]

# Selection rates: a 1/2, b 1/4, c 1, overall 1/2.
GROUP = list("aabbbbcc")
TRUE = [0, 1, 0, 0, 1, 1, 0, 1]
PREDICTED = [0, 1, 0, 0, 0, 1, 1, 1]


def transcribe(metric, actual, selected, values, weights, near, row_weights):
    """Add up the published formula, one value of the attribute at a time."""
    total = 0
    for value, weight in weights.items():
        inside = near(value) * row_weights
        if metric is impact:
            own = np.average(selected, weights=inside)
            rest = np.average(selected, weights=(values != value) * row_weights)
            total += weight / sum(weights.values()) * min(own / rest, rest / own)
            continue
        for stratum in [actual, ~actual] if metric is odds else [True]:
            own = np.average(selected, weights=inside * stratum)
            overall = np.average(selected, weights=row_weights * stratum)
            total += weight * abs(own - overall)
    return total


@pytest.mark.parametrize(
    ("metric", "group_weights", "expected"),
    [
        (parity, "ones", 0 + 1 / 4 + 1 / 2),
        (parity, None, (0 + 1 / 4 + 1 / 2) / 3),
        (parity, "frequency", 1 / 4 * 4 / 8 + 1 / 2 * 2 / 8),
        (parity, "inverse_frequency", 1 / 4 * 0.2 + 1 / 2 * 0.4),
        (parity, {"a": 9, "b": 2, "c": 0, "absent": 1}, 1 / 2),
        # The other rows' rates: 1/2, 3/4 and 1/3.
        (impact, None, (1 + 1 / 3 + 1 / 3) / 3),
        (impact, "ones", (1 + 1 / 3 + 1 / 3) / 3),
        (impact, {"a": 3, "b": 1, "c": 0}, (3 + 1 / 3) / 4),
        # False positive rates 0, 0, 1 against 1/4; true ones 1, 1/2, 1 against 3/4.
        (odds, "ones", 5 / 4 + 3 / 4),
        (odds, None, 2 / 3),
    ],
)
def test_worked_examples(metric, group_weights, expected):
    result = metric(
        TRUE, PREDICTED, sensitive_features=GROUP, group_weights=group_weights
    )
    assert result == pytest.approx(expected)


@each_metric
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("continuous", [False, True])
def test_agrees_with_a_transcription(metric, n_classes, soft, continuous):
    rng = np.random.default_rng(n_classes)
    values = rng.integers(60 if continuous else 4, size=900) ** 2
    y, row_weights = rng.integers(n_classes, size=900), rng.random(900)
    shares = rng.dirichlet(np.ones(n_classes), size=900)
    y_pred = shares if soft else shares.argmax(axis=1)
    shares = shares if soft else np.eye(n_classes)[y_pred]

    def rank(value):
        below = (values < value) + (values == value) / 2
        return np.average(below, weights=row_weights)

    ranks = np.array([rank(value) for value in values])

    def near(value):
        if not continuous:
            return values == value
        return np.maximum(0, 1 - ((ranks - rank(value)) / 0.07) ** 2)

    weights = {
        value: np.average(values == value, weights=row_weights) if continuous else 1 / 4
        for value in set(values)
    }
    by_class = [
        transcribe(metric, y == c, shares[:, c], values, weights, near, row_weights)
        for c in range(n_classes)
    ]
    worst = min(by_class) if metric is impact else max(by_class)
    options = {"sensitive_features": values, "sample_weight": row_weights}
    expected = by_class[1] if n_classes == 2 else worst
    assert metric(y, y_pred, **options) == pytest.approx(expected)
    assert metric(y, y_pred, pos_label=0, **options) == pytest.approx(by_class[0])


@pytest.mark.parametrize(
    ("metric", "group_weights", "expected"),
    [
        # The rate is a, whose density is (1 + 2a) / 2 on [0, 1] and whose mean is 7/12.
        (parity, "frequency", 0.2363),
        (parity, "uniform", 0.2569),
        (parity, "ones", 0.2569),
        (parity, "inverse_frequency", 0.2898),
        (odds, "frequency", 2 * 0.2363),
        (impact, "frequency", 0.6595),
    ],
)
def test_continuous_metrics_approach_their_integrals(metric, group_weights, expected):
    a = (np.sqrt(1 + 8 * np.linspace(0, 1, 20_000)) - 1) / 2
    y = np.arange(len(a)) % 2
    result = metric(y, a, sensitive_features=a, group_weights=group_weights)
    assert result == pytest.approx(expected, rel=0.03)


def test_an_outlier_or_a_skewed_scale_hides_nothing():
    a = np.random.default_rng(0).normal(size=4000)
    y = (a > np.median(a)).astype(int)
    skewed = np.exp(5 * a)
    result = parity(y, y, sensitive_features=a)
    assert 0.47 < result <= 0.5
    assert parity(y, y, sensitive_features=skewed) == pytest.approx(result)
    assert parity(y, y, sensitive_features=-a) == pytest.approx(result)


@each_metric
@pytest.mark.parametrize("group_weights", WEIGHTINGS)
@pytest.mark.parametrize("n_values", [5, 21, 100, 10_000])
def test_weights_act_like_repeated_rows(metric, group_weights, n_values):
    rng = np.random.default_rng(0)
    a, repeats = rng.integers(n_values, size=900), rng.integers(4, size=900)
    repeats[a == a.max()] = 0
    y, y_pred = rng.integers(2, size=(2, 900))
    rows = np.repeat(np.arange(900), repeats)
    options = {"group_weights": group_weights}
    assert metric(
        y, y_pred, sensitive_features=a, sample_weight=repeats / 7, **options
    ) == pytest.approx(
        metric(y[rows], y_pred[rows], sensitive_features=a[rows], **options)
    )


def test_several_attributes_give_their_intersections():
    rng = np.random.default_rng(0)
    sex, age = rng.integers(2, size=8000), rng.random(8000)
    y = sex ^ (age > 0.5)
    assert parity(y, y, sensitive_features=sex) < 0.02
    assert parity(y, y, sensitive_features=age) < 0.02
    assert parity(y, y, sensitive_features={"sex": sex, "age": age}) > 0.46
    table = pd.DataFrame({"sex": sex, "old": age > 0.5})
    assert parity(y, y, sensitive_features=table) == pytest.approx(0.5)


def test_continuous_can_be_forced_either_way():
    a = np.repeat(np.arange(100), 4)
    y = a % 2
    assert parity(y, y, sensitive_features=a) < 0.02
    assert parity(y, y, sensitive_features=a, continuous=False) == pytest.approx(0.5)
    assert parity(y, y, sensitive_features=pd.Categorical(a)) == pytest.approx(0.5)
    few, y = a // 5, a // 5 % 2
    assert parity(y, y, sensitive_features=few) == pytest.approx(0.5)
    assert parity(y, y, sensitive_features={"few": few}, continuous=["few"]) < 0.05


@each_metric
@pytest.mark.parametrize("names", [["no", "yes"], [1, 2], [-1, 1], [False, True]])
def test_any_labels_and_hard_probabilities_give_one_result(metric, names):
    expected = metric(TRUE, PREDICTED, sensitive_features=GROUP)
    names = np.array(names)
    for y_pred in names[PREDICTED], np.array(PREDICTED, float), np.eye(2)[PREDICTED]:
        assert metric(names[TRUE], y_pred, sensitive_features=GROUP) == expected


def test_one_column_is_the_probability_of_pos_label():
    p = np.linspace(0.1, 0.6, 8)
    options = {"sensitive_features": GROUP, "pos_label": 0}
    both = impact(TRUE, np.column_stack([p, 1 - p]), **options)
    assert impact(TRUE, p, **options) == both
    assert impact(TRUE, p, sensitive_features=GROUP) == pytest.approx(both)


def test_undefined_rates_are_left_out_with_a_warning():
    y = [0, 0, 0, 1]
    with pytest.warns(UndefinedMetricWarning, match=r"\['a'\]"):
        assert odds(y, y, sensitive_features=list("aabb")) == 0
    with pytest.warns(UndefinedMetricWarning, match="0 in every group"):
        assert impact(y, [0] * 4, sensitive_features=list("aabb")) == 1
    assert impact(y, y, sensitive_features=list("aabb")) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_pred": np.linspace(-2, 2, 8)}, "neither class labels nor probabilities"),
        ({"y_pred": [0.5] * 7 + [np.nan]}, "missing values"),
        ({"y_pred": [0.5] * 7}, "lengths are inconsistent"),
        ({"y_pred": np.full((8, 2), 0.2)}, "don't sum to 1"),
        ({"y_pred": np.full((8, 4), 0.25)}, "one column for each class"),
        ({"y_true": [*TRUE[1:], 2], "y_pred": [0.5] * 8}, "one column for each class"),
        ({"y_pred": np.array(PREDICTED, float), "pos_label": 0}, "could be labels"),
        ({"group_weights": {"a": 1}}, "no weight for the group"),
        ({"group_weights": {"a": 1, "b": -1, "c": 1}}, "non-negative"),
        ({"group_weights": dict.fromkeys("abc", 0)}, "not all zero"),
        ({"group_weights": "equal"}, "group_weights"),
        ({"continuous": True}, "not one column of numbers"),
        ({"continuous": ["age"]}, "not one of the sensitive attributes"),
        ({"sample_weight": [1, 1, 0, 0, 0, 0, 0, 0]}, "Only one group"),
        (
            {"sensitive_features": TRUE, "continuous": True, "group_weights": {0: 1}},
            "can't be a mapping",
        ),
    ],
)
def test_bad_input_is_refused(options, message):
    valid = {"y_true": TRUE, "y_pred": PREDICTED, "sensitive_features": GROUP}
    with pytest.raises(ValueError, match=message):
        parity(**valid | options)


def count_outcomes(codes, n_cells, labels):
    return Predictions.of(labels, None).confusion(codes, n_cells)


def signed_terms(name, cells, counts, positives):
    measured = WeightedMeasurement(WEIGHTED[name], None, cells)
    return measured.terms(one_against_rest(counts, positives))


@each_metric
@pytest.mark.parametrize("n_values", [3, 10_000])
def test_signed_terms_of_a_stack_of_tables(metric, n_values):
    rng = np.random.default_rng(0)
    a, y = rng.integers(n_values, size=2000), rng.integers(3, size=2000)
    predictions = rng.integers(3, size=(5, 2000))
    cells = make_cells(Attributes(None, None, a, n_rows=2000).compared())
    assert cells.n_cells <= 128
    tables = [
        count_outcomes(cells.codes, cells.n_cells, encode_labels(y, y_pred))
        for y_pred in predictions
    ]
    counts = np.reshape([*tables, 0 * tables[0]], (2, 3, cells.n_cells, 3, 3))
    terms = signed_terms(metric.__name__, cells, counts, [0, 1, 2])
    results = np.array([metric(y, p, sensitive_features=a) for p in predictions])
    expected = [*(1 - results if metric is impact else results), 0]
    assert abs(terms).sum(axis=-1).max(axis=-1).ravel() == pytest.approx(expected)


def test_terms_are_positive_for_favoured_groups_and_zero_for_empty_ones():
    cells = make_cells(
        Attributes(None, None, GROUP, n_rows=8).compared(), group_weights="ones"
    )
    counts = count_outcomes(cells.codes, 3, encode_labels(TRUE, PREDICTED))
    (terms,) = signed_terms(odds.__name__, cells, counts, [1])
    assert terms * 4 == pytest.approx([-1, -1, 3, 1, -1, 1])
    counts[0] = 0
    (terms,) = signed_terms(impact.__name__, cells, counts, [1])
    assert terms == pytest.approx([0, -1 / 4, 1 / 4])


def test_named_probability_columns_are_read_by_name():
    proba = pd.DataFrame({"yes": [0.9, 0.9, 0.8, 0.8], "no": [0.1, 0.1, 0.2, 0.2]})
    ratio = impact(["no", "yes"] * 2, proba, sensitive_features=list("aabb"))
    assert ratio == pytest.approx(0.8 / 0.9)


def test_odds_are_nan_if_no_two_groups_share_a_rate():
    with pytest.warns(UndefinedMetricWarning):
        value = odds([0, 0, 1, 1], [0, 1, 1, 1], sensitive_features=list("aabb"))
    assert np.isnan(value)
