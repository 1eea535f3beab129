"""The report, its intervals and its noise floors."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import metrics
from sklearn_fairens._measurement import RATES, _simulation
from sklearn_fairens._measurement._gap_intervals import gap_interval
from sklearn_fairens._measurement._intervals import Proportions
from sklearn_fairens.criteria import Difference, Overall
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import _report, fairness_report

from .. import simulation
from ..simulation import GROUP_METRICS, SCENARIOS, ThresholdByGroup
from ..sizes import long_only, sized


def fitted(n_classes=2):
    X, y = make_biased_classification(1500, n_classes=n_classes, random_state=0)
    return LogisticRegression(max_iter=2000).fit(X, y), X, y


@pytest.mark.parametrize("n_classes", sized([3], [2, 3]))
def test_estimates_are_the_metrics(n_classes):
    model, X, y = fitted(n_classes)
    report = fairness_report(model, X, y, sensitive_columns=["sex", "race", "age"])
    assert list(report) == [
        "attribute",
        "metric",
        "estimate",
        "lower",
        "upper",
        "noise_floor",
    ]
    report = report[~report["metric"].str.startswith("hfm")]
    assert report.groupby("attribute", sort=False).size().to_dict() == {
        "overall": 1,
        "sex": 6,
        "race": 6,
        "age": 4,
        "sex & race": 6,
        "sex & race & age": 4,
    }
    for row in report.itertuples():
        columns = row.attribute.split(" & ")
        if row.metric == "accuracy":
            expected = model.score(X, y)
        elif row.metric == "discriminative_risk":
            expected = metrics.discriminative_risk(model, X, sensitive_columns=columns)
        else:
            expected = getattr(metrics, row.metric)(
                y, model.predict(X), sensitive_features=X[columns]
            )
        assert row.estimate == pytest.approx(expected)
        assert row.lower <= row.estimate <= row.upper


def test_options():
    model, X, y = fitted()
    whole = fairness_report(model, X, y, sensitive_columns="sex").set_index("metric")
    name = "demographic_parity_ratio"
    part = fairness_report(model, X, y, sensitive_features=X["sex"], metrics=[name])
    pd.testing.assert_frame_equal(part.set_index("metric"), whole.loc[[name]])
    narrow = fairness_report(
        model, X, y, sensitive_columns="sex", metrics=[name], confidence=0.5
    )
    assert part["lower"][0] < narrow["lower"][0] < narrow["upper"][0] < part["upper"][0]
    with pytest.raises(ValueError, match="unknown names"):
        fairness_report(model, X, y, sensitive_columns="sex", metrics=["parity"])
    with pytest.raises(ValueError, match="nothing to change"):
        fairness_report(
            model, X, y, sensitive_features=X["sex"], metrics=["discriminative_risk"]
        )


def test_warnings():
    model, X, y = fitted()
    with pytest.warns(UserWarning, match=r"'race' has 1 tiny group.*\{2: \d+\}"):
        fairness_report(model, X[:200], y[:200], sensitive_columns="race")
    with pytest.warns(UserWarning) as caught:
        fairness_report(DummyClassifier().fit(X, y), X, y, sensitive_columns="sex")
    assert "constant predictor" in str(caught[0].message)


@pytest.mark.filterwarnings("ignore::UserWarning")
@long_only
@pytest.mark.parametrize("name", ["fair, five groups", "unfair, a group of 30"])
def test_intervals_cover_and_the_floor_is_the_fair_mean(name, monkeypatch):
    monkeypatch.setattr(_simulation, "_MAX_DRAWS", 200)
    scenario, rng = SCENARIOS[name], np.random.default_rng(0)
    truth = simulation.truth(scenario)
    reports = pd.concat(
        fairness_report(
            ThresholdByGroup(scenario),
            *simulation.sample(scenario, rng),
            sensitive_columns=0,
            metrics=list(truth.index),
        )
        for _ in range(250)
    ).set_index("metric")
    true = truth[reports.index]
    covered = (reports["lower"] <= true + 1e-12) & (true - 1e-12 <= reports["upper"])
    assert covered.groupby("metric").mean().min() >= 0.94
    if name.startswith("fair"):
        means = (
            reports.groupby("metric")[["estimate", "noise_floor"]]
            .mean()
            .loc[GROUP_METRICS]
        )
        np.testing.assert_allclose(means["noise_floor"], means["estimate"], rtol=0.1)


@pytest.mark.parametrize("sizes", [(3, 40), *sized([], [(30, 30), (10, 90)])], ids=str)
@pytest.mark.parametrize(
    "name", ["demographic_parity_difference", "demographic_parity_ratio"]
)
def test_each_limit_covers_at_every_pair_of_rates(name, sizes):
    """Sum over all outcomes; the upper limit is the test behind `confidence`."""
    limits = np.empty((2, sizes[0] + 1, sizes[1] + 1))
    for hits in np.ndindex(limits.shape[1:]):
        counts = np.zeros((1, 2, 2, 2))
        counts[0, :, 0] = np.column_stack([np.subtract(sizes, hits), hits])
        sample = Proportions.of(
            RATES["selection_rate"], counts, counts, np.ones((1, 2))
        )
        limits[:, *hits] = gap_interval([sample], "ratio" in name, None, 0.05)
    rates = np.linspace(0.01, 0.99, 40)
    chances = [stats.binom.pmf(np.arange(n + 1), n, rates[:, None]) for n in sizes]
    for i, j in np.ndindex(40, 40):
        low, high = sorted(rates[[i, j]])
        true = 1 - low / high if "ratio" in name else high - low
        assert chances[0][i] @ (limits[1] >= true) @ chances[1][j] >= 0.95
        assert chances[0][i] @ (limits[0] <= true) @ chances[1][j] >= 0.95


@pytest.mark.filterwarnings("ignore::UserWarning")
@long_only
def test_intervals_cover_for_a_continuous_attribute(monkeypatch):
    monkeypatch.setattr(_simulation, "_MAX_DRAWS", 100)
    X, y = make_biased_classification(200_000, random_state=0)
    names = [name for name in GROUP_METRICS if "weighted" in name]
    for columns in (["x0", "x1"], ["x0", "x1", "proxy", "age"]):
        model = LogisticRegression().fit(X[columns][:2000], y[:2000])
        truth = np.array(
            [
                getattr(metrics, name)(
                    y, model.predict(X[columns]), sensitive_features=X["age"]
                )
                for name in names
            ]
        )
        covered = []
        for rows in np.arange(30_000).reshape(30, -1):
            report = fairness_report(
                model,
                X[columns].iloc[rows],
                y[rows],
                sensitive_features=X["age"][rows],
                metrics=names,
            )
            covered.append((report["lower"] <= truth) & (truth <= report["upper"]))
        assert np.mean(covered) >= 0.94


def test_hfm_rows():
    model, X, y = fitted()
    columns = ["sex", "race", "age"]
    report = fairness_report(model, X, y, sensitive_columns=columns).set_index(
        ["attribute", "metric"]
    )
    result = metrics.hfm(
        X.drop(columns="age"), y, model.predict(X), sensitive_columns=columns[:2]
    )
    for name, part in result.per_attribute.items():
        for form in ("max", "avg", "ratio"):
            assert report.loc[(name, f"hfm_{form}"), "estimate"] == pytest.approx(
                getattr(part, form)
            )

    X = X.assign(x0=X["x0"].where(X["x1"] > 0))
    model = DecisionTreeClassifier(max_depth=3).fit(X, y)
    assert "hfm_avg" not in set(
        fairness_report(model, X, y, sensitive_columns="sex")["metric"]
    )
    with pytest.raises(ValueError, match="'x0' of X has missing values"):
        fairness_report(model, X, y, sensitive_columns="sex", metrics=["hfm_avg"])


def test_hfm_leaves_out_a_column_that_is_also_given_apart():
    model, X, y = fitted()
    names = ["sex", "age"]
    reports = [
        fairness_report(model, X, y, **options).query("metric == 'hfm_avg'")
        for options in ({"sensitive_columns": names}, {"sensitive_features": X[names]})
    ]
    assert reports[0]["estimate"].item() == reports[1]["estimate"].item()


def test_the_absence_of_hfm_is_shown_with_its_reason(monkeypatch):
    model, X, y = fitted()
    X, y = X[:400], y[:400]

    def check(heading, cure, model=model, X=X, columns="sex", **options):
        report = fairness_report(model, X, y, sensitive_columns=columns, **options)
        assert not report["metric"].str.startswith("hfm").any()
        assert heading in report.to_string()
        assert cure in report.attrs["left_out"][0]

    whole = fairness_report(model, X, y, sensitive_columns="sex")
    assert whole.columns.name is None and not whole.attrs["left_out"]
    check("no HFM for continuous age", "Bin them", columns="age")
    check("no HFM with weights", "Omit the weights", sample_weight=np.ones(400))
    holed = X.assign(x0=X["x0"].where(X["x1"] > 0))
    tree = DecisionTreeClassifier(max_depth=3).fit(holed, y)
    check("HFM left out", "'x0' of X has missing", tree, holed)
    monkeypatch.setattr(_report, "_MAX_DEFAULT_HFM_ROWS", 399)
    check("no HFM past 399 rows", "in metrics")
    asked = fairness_report(model, X, y, sensitive_columns="sex", metrics=["hfm_avg"])
    assert asked["estimate"].item() in whole["estimate"].tolist()


@pytest.mark.filterwarnings("error::sklearn_fairens.exceptions.LabelWarning")
def test_hfm_sees_no_mismatch_in_classes_that_the_model_knows():
    X = np.column_stack([np.arange(90) % 2, np.arange(90)])
    model = DecisionTreeClassifier().fit(X, np.repeat(["a", "b", "c"], 30))
    y = np.repeat(["b", "c"], 30)
    options = {"sensitive_columns": 0}
    report = fairness_report(model, X[:60], y, metrics=["hfm_avg"], **options)
    with pytest.warns(UserWarning, match="Only y_true"):
        expected = metrics.hfm(X[:60], y, model.predict(X[:60]), **options).avg
    assert report["estimate"].item() == pytest.approx(expected)
    assert report.columns.name == "each class in turn"


def test_weights_act_like_repeats_in_the_estimates():
    model, X, y = fitted()
    repeats = np.random.default_rng(0).integers(1, 4, len(y))
    names = ["accuracy", "selection_rate", "discriminative_risk"]
    names += ["equalized_odds_ratio", "weighted_disparate_impact"]
    run = partial(fairness_report, model, sensitive_columns="sex", metrics=names)
    weighted = run(X, y, sample_weight=repeats)
    repeated = run(X.loc[X.index.repeat(repeats)], np.repeat(y, repeats))
    assert weighted["metric"].tolist() == names
    np.testing.assert_allclose(weighted["estimate"], repeated["estimate"])
    assert (weighted["lower"] < repeated["lower"]).all()
    pd.testing.assert_frame_equal(run(X, y, sample_weight=1000 * repeats), weighted)


def test_criteria_and_an_overall_rate_with_no_attribute():
    model, X, y = fitted()
    words = np.array(["no", "yes"])[y]
    model, quota = model.fit(X, words), Overall("selection_rate")
    report = fairness_report(model, X, words, metrics=[quota, "accuracy"])
    share = (model.predict(X) == "yes").mean()
    assert report["estimate"].tolist() == [model.score(X, words), share]
    assert "positive class: yes" in report.to_string()
    gaps = [Difference("accuracy"), Difference("precision", by="race", given="sex")]
    report = fairness_report(model, X, words, sensitive_columns="race", metrics=gaps)
    expected = [
        gap(words, model.predict(X), sensitive_features=X[columns])
        for gap, columns in zip(gaps, (["race"], ["race", "sex"]), strict=True)
    ]
    assert report["estimate"].tolist() == expected
    with pytest.raises(ValueError, match="No sensitive attribute"):
        fairness_report(model, X, words, metrics=[quota, gaps[0]])


def test_a_row_is_the_same_alone_as_among_others(monkeypatch):
    monkeypatch.setattr(_simulation, "_MAX_DRAWS", 100)
    model, X, y = fitted()
    run = partial(fairness_report, model, X, y, sensitive_columns="race")
    together = run(metrics=GROUP_METRICS).set_index("metric")
    for name in GROUP_METRICS:
        alone = run(metrics=[name]).set_index("metric")
        pd.testing.assert_frame_equal(alone, together.loc[[name]], check_exact=True)
