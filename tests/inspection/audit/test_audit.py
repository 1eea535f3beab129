"""The audit's tables, against published figures, peers and plain transcriptions."""

import pickle
import warnings
from functools import partial

import fairlearn.metrics as peer
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import metrics
from sklearn_fairens._measurement import _simulation
from sklearn_fairens._measurement._gap_intervals import gap_interval, worst_gap_interval
from sklearn_fairens._measurement._intervals import Proportions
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
    UnreliableEstimateWarning,
)
from sklearn_fairens.inspection import audit, fairness_report

from ...real_data import DATA, needs_data
from . import surveys

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(autouse=True)
def few_draws(monkeypatch):
    monkeypatch.setattr(_simulation, "_MAX_DRAWS", 100)


@pytest.fixture
def table():
    rng, n_rows = np.random.default_rng(0), 900
    table = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], n_rows),
            "race": rng.choice(["a", "b", "c"], n_rows, p=[0.5, 0.3, 0.2]),
            "y": rng.integers(2, size=n_rows),
            "weight": rng.exponential(size=n_rows),
        }
    )
    score = 0.25 * table.y + 0.15 * (table.race == "b") + 0.6 * rng.random(n_rows)
    return table.assign(score=score, said=(score > 0.5).astype(int))


def by_race(table, **options):
    return audit(table.y, table.said, sensitive_features=table.race, **options)


@needs_data
def test_propublica():
    table = pd.read_csv(DATA / "compas-scores.csv")
    with pytest.warns(SmallGroupWarning, match="Native American"):
        result = audit(
            table.two_year_recid,
            table.decile_score > 4,
            sensitive_features=table.race,
            reference="Caucasian",
        )
    rows = result.by_group.loc["race"].loc[["African-American", "Caucasian"]]
    counts = [[990, 805, 532, 1369], [1139, 349, 461, 505]]
    assert rows[["tn", "fp", "fn", "tp"]].to_numpy().tolist() == counts
    assert rows["false_positive_rate"].round(4).tolist() == [0.4485, 0.2345]
    assert rows["false_negative_rate"].round(4).tolist() == [0.2799, 0.4772]


def test_berkeley():
    # Men admitted and rejected, then women, in each of the six largest departments.
    counts = [512, 313, 89, 19, 353, 207, 17, 8, 120, 205, 202, 391]
    counts += [138, 279, 131, 244, 53, 138, 94, 299, 22, 351, 24, 317]
    cells = pd.MultiIndex.from_product([list("ABCDEF"), ["men", "women"], [1, 0]])
    table = cells.repeat(counts).to_frame(index=False, name=["dept", "sex", "admitted"])
    run = partial(audit, None, table.admitted, reference="men")
    pooled = run(sensitive_features=table.sex).by_group.loc["sex"]
    assert pooled["count"].tolist() == [2691, 1835]
    assert pooled["selection_rate"].round(2).tolist() == [0.45, 0.30]
    assert pooled.loc["women", "selection_rate_difference_upper"] < 0

    result = run(sensitive_features=table[["sex", "dept"]], given="dept")
    within = result.by_group.loc["sex"]
    assert within["selection_rate"].round(2).tolist() == [0.39, 0.43]
    assert within["selected"].tolist() == [1198, 557]
    assert within.loc["women", "selection_rate_difference"] > 0
    strata = result.by_stratum.loc["sex"]
    published = [62, 82, 63, 68, 37, 34, 33, 35, 28, 24, 6, 7]
    assert (100 * strata["selection_rate"]).round().tolist() == published
    ratio = strata.loc[("B", "women"), "selection_rate_ratio"]
    assert ratio == pytest.approx((17 / 25) / (353 / 560))
    by_values = run(sensitive_features=table.sex, given=table.dept)
    assert_frame_equal(by_values.by_group, result.by_group)


@pytest.mark.parametrize("weighted", [False, True])
def test_rates_equal_fairlearns(table, weighted):
    functions = {
        "selection_rate": peer.selection_rate,
        "true_positive_rate": peer.true_positive_rate,
        "false_positive_rate": peer.false_positive_rate,
        "true_negative_rate": peer.true_negative_rate,
        "false_negative_rate": peer.false_negative_rate,
        "precision": sk.precision_score,
        "negative_predictive_value": partial(sk.precision_score, pos_label=0),
        "accuracy": sk.accuracy_score,
        "error_rate": sk.zero_one_loss,
        "f1_score": sk.f1_score,
    }
    weights = table.weight if weighted else None
    result = audit(
        table.y,
        table.said,
        sensitive_features=table[["sex", "race"]],
        sample_weight=weights,
        metrics=sk.f1_score,
    )
    for columns in ["race"], ["sex", "race"]:
        expected = peer.MetricFrame(
            metrics=functions,
            y_true=table.y,
            y_pred=table.said,
            sensitive_features=table[columns],
            sample_params={name: {"sample_weight": weights} for name in functions},
        ).by_group
        rows = result.by_group.loc[" & ".join(columns)]
        assert_allclose(rows[list(functions)], expected)
        assert rows["count"].tolist() == table.groupby(columns).size().tolist()
    assert rows.index[0] == "f & a"


def test_intervals_equal_scipys(table):
    for row in by_race(table, confidence=0.9).by_group.itertuples():
        for rate, hits, trials in [
            ("selection_rate", row.selected, row.count),
            ("false_positive_rate", row.fp, row.fp + row.tn),
            ("precision", row.tp, row.selected),
        ]:
            ends = [getattr(row, f"{rate}_{end}") for end in ("lower", "upper")]
            assert_allclose(ends, stats.binomtest(hits, trials).proportion_ci(0.9))


def test_comparisons_are_signed_and_a_little_wider_than_scipys(table):
    rows = by_race(table, reference="a").by_group.loc["race"]
    rates = table.groupby("race").said.mean()
    assert_allclose(rows["selection_rate_difference"], rates - rates["a"])
    assert_allclose(rows["selection_rate_ratio"], rates / rates["a"])
    assert rows["reference"].tolist() == [True, False, False]
    b, a = (rows.loc[group, ["selected", "count"]].tolist() for group in "ba")
    normal = stats.contingency.relative_risk(*b, *a).confidence_interval()
    lower, upper = rows.loc[
        "b", [f"selection_rate_ratio_{e}" for e in ("lower", "upper")]
    ]
    assert 0.95 * normal.low < lower < normal.low
    assert normal.high < upper < 1.05 * normal.high

    # A reference that the data chose gets a wider interval than a named one.
    chosen, named = (by_race(table, reference=r).by_group for r in (None, "b"))
    assert chosen["reference"].tolist() == [False, True, False]
    assert_allclose(chosen["selection_rate_ratio"], named["selection_rate_ratio"])
    column = "selection_rate_ratio_lower"
    assert chosen[column].iloc[0] < named[column].iloc[0]


@pytest.mark.parametrize("reference", [{"sex": "m", "race": "c"}, ("m", "c")])
def test_a_reference_for_each_attribute(table, reference):
    features = table[["sex", "race"]]
    result = audit(None, table.said, sensitive_features=features, reference=reference)
    marked = result.by_group.query("reference").index.tolist()
    assert marked == [("sex", "m"), ("race", "c"), ("sex & race", "m & c")]
    gap = Difference("selection_rate", reference=("m", "c"))
    assert result.summary["estimate"].iloc[-2] == gap(
        None, table.said, sensitive_features=features
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_the_summary_is_the_reports(table, weighted):
    X = table[["score"]]
    model = DecisionTreeClassifier(max_depth=2).fit(X, table.y)
    options = {"sensitive_features": table[["sex", "race"]]}
    options["sample_weight"] = table.weight if weighted else None
    report = fairness_report(model, X, table.y, **options)
    assert_frame_equal(
        audit(table.y, model.predict(X), **options).summary,
        report[~report["metric"].str.startswith("hfm")],
        check_names=False,
    )


def test_the_scale_of_the_weights_changes_nothing(table):
    one, other = (
        by_race(
            table,
            sample_weight=table.weight * factor,
            y_score=table.score,
            given=table.sex,
            limits=Ratio("precision") >= 0.5,
        )
        for factor in (1, 1000)
    )
    for name in "by_group", "by_stratum", "summary", "limits":
        assert_frame_equal(getattr(one, name), getattr(other, name))
    weights = table.groupby("race").weight
    kish = weights.sum() ** 2 / weights.agg(lambda w: w @ w)
    assert_allclose(one.by_group["effective_count"], kish)
    assert_allclose(one.by_group["share"], weights.sum() / table.weight.sum())


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("design", surveys.DESIGNS)
def test_intervals_cover_with_weights_and_within_strata(design):
    assert min(surveys.coverage(surveys.DESIGNS[design], 50).values()) >= 0.92


def test_verdicts(table):
    gap = Difference("selection_rate", by="race")
    limits = [gap <= bound for bound in (0.05, 0.2, 0.5)]
    limits += [Ratio("selection_rate") >= bound for bound in (0.9, 0.65, 0.3)]
    limits += [Overall("accuracy") >= 0.99, Overall("selection_rate") <= 0.9]
    result = by_race(table, limits=limits)
    verdicts = ["broken", "cannot tell", "met"] * 2 + ["broken", "met"]
    assert result.limits["verdict"].tolist() == verdicts
    columns = ["estimate", "lower", "upper"]
    assert_allclose(result.limits[columns].iloc[[0, 3]], result.summary[columns][1:3])
    assert "cannot tell whether this limit is met: the difference in" in repr(result)
    with pytest.warns(UndefinedRateWarning):
        nobody = by_race(table.assign(said=0), limits=Ratio("selection_rate") >= 0)
    assert nobody.limits["verdict"].tolist() == ["cannot tell"]
    assert "no ratio" in nobody.to_html()


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_unknown_groups_are_counted(table, dtype):
    known = table.index >= 50
    features = table[["sex", "race"]].astype(dtype)
    features.loc[~known, "race"] = None
    with pytest.warns(SensitiveAttributeWarning, match="50 row.* unknown group"):
        result = audit(
            table.y, table.said, sensitive_features=features, y_score=table.score
        )
    assert result.by_group.groupby(level=0)["count"].sum().tolist() == [900] * 3
    assert_allclose(result.by_group.groupby(level=0)["share"].sum(), 1)
    row = result.by_group.loc[("race", "(unknown)")]
    assert (row["count"], row["selected"]) == (50, table.said[:50].sum())
    assert row["mean_score"] == pytest.approx(table.score[:50].mean())
    assert not row["compared"]
    assert result.left_out["comparison"].tolist() == ["race", "sex & race"]
    assert "50 because the group is unknown" in repr(result)
    assert_allclose(
        result.summary.query("attribute == 'race'")["upper"],
        by_race(table[known]).summary["upper"][1:],
    )


def test_small_groups_and_incomplete_strata_are_shown(table):
    with pytest.warns(SmallGroupWarning, match="leaves out 1 group"):
        result = by_race(table, min_share=0.25)
    row, rest = result.by_group.loc[("race", "c")], table[table.race == "c"]
    assert row["selection_rate"] == pytest.approx(rest.said.mean())
    assert np.isnan(row["selection_rate_ratio"]) and not row["compared"]
    assert result.left_out[["rows", "count"]].to_numpy().tolist() == [["c", len(rest)]]

    alone = (table.race == "a") & (table.sex == "f")
    with pytest.warns(UndefinedRateWarning, match="'x'"):
        result = by_race(table, given=table.sex.mask(alone & (table.index < 200), "x"))
    assert result.left_out.iloc[0].tolist()[1:3] == ["sex: x", alone[:200].sum()]


def test_an_intersection_that_is_too_fine_does_not_stop_the_audit(table):
    with pytest.warns(SmallGroupWarning) as caught:
        result = audit(
            None, table.said, sensitive_features=table[["sex", "race"]], min_share=0.28
        )
    assert any("intersection is left out" in str(w.message) for w in caught)
    assert set(result.summary["attribute"]) == {"sex", "race"}
    assert "sex & race could not be compared" in repr(result)


def test_scores(table):
    result = by_race(table, y_score=table.score, reference="a").by_group.loc["race"]
    first = table.score[table.race == "a"]
    for group, rows in table.groupby("race"):
        bins = rows.groupby((rows.score * 10).astype(int))
        errors = (bins.score.mean() - bins.y.mean()).abs()
        spread = np.sqrt((rows.score.var(ddof=0) + first.var(ddof=0)) / 2)
        above = (rows.score > table.score.median()).mean()
        expected = {
            "mean_score": rows.score.mean(),
            "standardized_mean_difference": (rows.score.mean() - first.mean()) / spread,
            "scoring_rate": above,
            "scoring_rate_ratio": above / (first > table.score.median()).mean(),
            "base_rate": rows.y.mean(),
            "auc": sk.roc_auc_score(rows.y, rows.score),
            "log_loss": sk.log_loss(rows.y, rows.score),
            "calibration_error": np.average(errors, weights=bins.size()),
        }
        assert result.loc[group, list(expected)].to_dict() == pytest.approx(expected)
    both = by_race(table, y_score=np.c_[1 - table.score, table.score], reference="a")
    assert_frame_equal(both.by_group.loc["race"], result)
    assert "log_loss" not in by_race(table, y_score=10 * table.score).by_group


def test_several_classes(table):
    said = np.array(["x", "y", "z"])[(table.score * 3).astype(int)]
    run = partial(audit, said[::-1], said, sensitive_features=table.race)
    result = run()
    shares = pd.crosstab(table.race, said, normalize="index")
    assert_allclose(result.by_group.loc["race", "selection_rate"].unstack(), shares)
    assert result.summary["estimate"][1] == pytest.approx(np.ptp(shares, axis=0).max())
    assert_frame_equal(
        result.by_group.xs("y", level="class"),
        run(pos_label="y").by_group,
        check_names=False,
    )
    assert "By race, for the class “z”" in result.to_html()


@pytest.mark.parametrize("reference", [None, 1])
@pytest.mark.parametrize("ratio", [False, True])
def test_ruling_out_classes_leaves_the_interval_as_it_is(ratio, reference):
    rng = np.random.default_rng(0)
    for size in 8, 400:
        trials = rng.integers(size // 8 - 1, size, (40, 3)).astype(float)
        hits = rng.binomial(trials.astype(int), rng.uniform(0.2, 0.6, (40, 3)))
        samples = list(map(Proportions, hits.astype(float), trials))
        assert_allclose(
            worst_gap_interval(samples, ratio, reference, 0.025),
            gap_interval(samples, ratio, reference, 0.025),
        )


def test_a_rate_of_ones_own(table):
    cost = Rate("cost", {"fp": 1, "fn": 5}, {"tp": 1, "fp": 1, "fn": 1, "tn": 1})
    rows = by_race(table, metrics={"loss": cost}).by_group
    assert_allclose(rows["loss"], (rows["fp"] + 5 * rows["fn"]) / rows["count"])
    assert (rows["loss_lower"] < rows["loss"]).all()


def test_every_table_names_the_positive_class(table):
    said = np.where(table.said, "advance", "reject")
    run = partial(audit, None, said, sensitive_features=table.race, given=table.sex)
    with pytest.warns(LabelWarning, match="'reject' is taken"):
        run()
    result = pickle.loads(pickle.dumps(run(pos_label="advance")))
    for name in "by_group", "by_stratum", "summary", "limits":
        assert "positive class: advance" in getattr(result, name).to_html()
        assert getattr(result, name).attrs["positive_class"] == "advance"
    assert "tp" not in result.by_group


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, lambda t: t.to_dict("list")]
)
def test_other_tables(table, convert):
    features = table[["sex", "race"]].mask(table.weight < 0.05).astype(object)
    features = features.where(features.notna(), None)
    other = convert(table[["y", "said", "score"]])
    with pytest.warns(SensitiveAttributeWarning):
        first, second = (
            audit(t["y"], t["said"], sensitive_features=f, y_score=t["score"]).by_group
            for t, f in [(table, features), (other, convert(features))]
        )
    assert_frame_equal(first, second)


def proxied(n_rows, slope, seed=0):
    """Calibrated probabilities; the group harms, and by `slope` so do they."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.7, 1, n_rows)
    member = rng.random(n_rows) < chance
    said = rng.random(n_rows) < 0.6 - 0.15 * member - slope * chance
    return pd.Series(chance, name="Black"), member, said


def test_the_two_estimates_lie_on_either_side_of_the_truth():
    chance, member, said = proxied(100_000, 0.1)
    truth = said[member].mean() - said[~member].mean()
    gap = Difference("selection_rate", by="race")
    limits = [gap <= bound for bound in (0.03, -truth, 0.35)]
    result = audit(None, said, group_probabilities=chance, limits=limits)
    rows = result.by_group.xs("Black", level="group")
    assert rows.index.tolist() == ["race (weighting)", "race (regression)"]
    assert rows["selection_rate_difference_lower"].iloc[0] > truth
    assert rows["selection_rate_difference_upper"].iloc[1] < truth
    assert result.limits["verdict"].tolist() == ["broken", "cannot tell", "met"]
    assert "calibrated" in result.to_html()


def test_probabilities_against_least_squares(table):
    chances = np.random.default_rng(0).dirichlet([0.6, 0.3, 0.2], len(table))
    result = audit(
        None,
        table.said,
        group_probabilities=chances,
        sample_weight=table.weight,
        given=table.sex,
    )
    for sex, rows in table.groupby("sex"):
        own, root = chances[rows.index], np.sqrt(rows.weight.to_numpy())
        fitted = np.linalg.lstsq(own * root[:, None], rows.said * root)[0]
        means = [np.average(rows.said, weights=rows.weight * p) for p in own.T]
        rates = result.by_stratum.xs(sex, level="stratum")["selection_rate"]
        assert_allclose(rates, [*means, *fitted])


def test_certain_probabilities_give_the_plain_audit(table):
    dummies = pd.get_dummies(table.race)
    result = by_race(table, group_probabilities=dummies).by_group
    # Fisher's test needs counts, which probabilities do not give.
    same = result.drop(columns="p_value").astype(float)
    assert_allclose(same.loc["group (weighting)"], same.loc["race"])
    assert_allclose(
        result.loc["group (regression)", "precision"], result.loc["race", "precision"]
    )


def test_the_regressions_interval_covers():
    covered = []
    for seed in range(40):
        chance, _, said = proxied(1500, 0, seed)
        row = audit(None, said, group_probabilities=chance, reference="not Black")
        row = row.by_group.loc["group (regression)"].loc["Black"]
        ends = row[[f"selection_rate_difference_{e}" for e in ("lower", "upper")]]
        covered.append(ends.iloc[0] <= -0.15 <= ends.iloc[1])
    assert np.mean(covered) >= 0.95


def test_missing_and_impossible_probabilities():
    chance = proxied(1000, 0)[0]
    with pytest.warns(UnreliableEstimateWarning, match="negative count"):
        audit(None, chance > 0.5, group_probabilities=chance)
    with pytest.warns(SensitiveAttributeWarning, match="10 row"):
        result = audit(
            None, chance.index % 2, group_probabilities=chance.mask(chance.index < 10)
        )
    assert result.by_group.xs("(unknown)", level="group")["count"].tolist() == [10, 10]


@pytest.mark.parametrize("digits", [1, 2, 9])
def test_probabilities_as_the_attribute_get_a_pointer(digits):
    chance, _, said = proxied(1000, 0)
    X = chance.round(digits).to_frame()
    model = DecisionTreeClassifier(max_depth=2).fit(X, said)
    apart = {"sensitive_features": X}
    report = partial(fairness_report, model, X, said, metrics=["accuracy"])
    calls = [
        partial(metrics.demographic_parity_ratio, None, said, **apart),
        partial(metrics.weighted_disparate_impact, None, said, **apart),
        partial(audit, None, said, **apart),
        partial(report, **apart),
        partial(report, sensitive_columns="Black"),
    ]
    if digits == 1:
        calls.pop()  # In X, a few fractions are more likely an encoded column.
    for call in calls:
        with pytest.raises(SensitiveAttributeWarning, match="group_probabilities"):
            call()
    if digits == 9:
        with (
            warnings.catch_warnings(action="ignore"),
            pytest.raises(ValueError, match="group_probabilities"),
        ):
            calls[0]()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sensitive_features": None}, "no groups to compare"),
        ({"sensitive_features": [None] * 900}, "known group"),
        ({"sensitive_features": ["a"] * 900}, "only one value"),
        ({"y_pred": None}, "needs decisions"),
        ({"reference": "A"}, r"nearest groups are \['a'"),
        ({"reference": {"rac": "a"}}, "attributes are"),
        ({"reference": {"race": "z"}}, "absent"),
        ({"given": "dept"}, "not a column"),
        ({"given": np.zeros(3)}, "one row for each"),
        ({"min_share": 2}, "share of the rows"),
        ({"confidence": 95}, "confidence"),
        ({"limits": [0.8]}, "not one"),
        ({"limits": DiscriminativeRisk() <= 0.1}, "needs the model"),
        ({"limits": Ratio("precision") >= 0.8}, "true labels"),
        ({"limits": Ratio("selection_rate", by="rase") >= 0.8}, r"\['race'\]"),
        ({"y_score": ["high"] * 900}, "must hold numbers"),
        ({"y_score": [np.nan] * 900}, "missing"),
        ({"y_score": np.zeros((900, 3))}, "one for each class"),
        ({"group_probabilities": np.full(900, 40)}, "percentages"),
        ({"group_probabilities": np.full(900, 0.4)}, "vary too little"),
        (
            {
                "sensitive_features": {"group": [0, 1] * 450},
                "group_probabilities": np.linspace(0, 1, 900),
            },
            "names both",
        ),
        ({"metrics": ["f1"]}, "takes functions"),
        ({"metrics": peer.selection_rate}, "already has a column"),
        ({"metrics": lambda y, said: said}, "one number"),
        ({"metrics": lambda y, said: 0, "sample_weight": [2] * 900}, "ignore the"),
    ],
)
def test_bad_input(table, options, message):
    arguments = {"y_true": None, "y_pred": table.said, "sensitive_features": table.race}
    with pytest.raises((ValueError, TypeError), match=message):
        audit(**arguments | options)


def test_reordered_rows_are_refused(table):
    with pytest.raises(ValueError, match="different order"):
        by_race(table, y_score=table.score[::-1])
