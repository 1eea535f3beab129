"""An audit of scores alone, and of a regressor's output."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_absolute_error, r2_score

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.inspection import audit, fairness_report
from sklearn_fairens.metrics import demographic_parity_difference, make_fairness_scorer

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCORING = Ratio("scoring_rate", by="group")


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"group": rng.choice(["a", "b", "c"], 900)})
    table["truth"] = rng.normal(50_000, 9000, 900)
    score = table.truth + rng.normal(0, 3000, 900) - 6000 * (table.group == "b")
    return table.assign(score=score.round(-3))


def of_scores(table, y_true=None, **options):
    return audit(
        y_true, None, y_score="score", data=table, sensitive_features="group", **options
    )


def test_the_median_and_those_above_it(table):
    result = of_scores(table, limits=SCORING >= 0.8)
    median = table.score.median()
    above = (table.score > median).groupby(table.group)
    rows, rates = result.by_group.loc["group"], above.mean()
    assert result.by_group.attrs["median_score"] == median
    assert f"The median score is {median:.0f}" in result.findings[0]
    assert_allclose(rows["above_median"], above.sum())
    assert_allclose(rows["scoring_rate_ratio"], rates / rates.max())
    counts = pd.crosstab(table.group, table.score > median).loc[["b", rates.idxmax()]]
    assert rows.loc["b", "p_value"] == pytest.approx(stats.fisher_exact(counts).pvalue)
    assert result.limits["estimate"].item() == pytest.approx(rates.min() / rates.max())
    assert result.limits["verdict"].item() == "broken"
    assert result.findings[1].startswith("For group “b”, the scoring rate is")
    assert "selection_rate" not in rows


def test_a_regressors_errors(table):
    result = of_scores(table, "truth", reference="a", metrics={"r2": r2_score})
    for name, own in table.groupby("group"):
        row, errors = result.by_group.loc["group", name], own.score - own.truth
        distance = stats.ks_2samp(own.score, table.score[table.group == "a"]).statistic
        assert_allclose(
            row[["mean_error", "mean_absolute_error", "ks_distance", "r2"]].tolist(),
            [
                errors.mean(),
                mean_absolute_error(own.truth, own.score),
                distance,
                r2_score(own.truth, own.score),
            ],
        )
        ends = stats.ttest_1samp(errors, 0).confidence_interval()
        assert_allclose(
            row[["mean_error_lower", "mean_error_upper"]].tolist(), ends, 1e-2
        )
    assert "the mean error (the score minus the true value) runs from -" in repr(result)


def test_counted_scores_give_the_tables_of_the_rows(table):
    table["truth"] = table.truth.round(-4)
    counted = table.value_counts().reset_index(name="n")
    assert_frame_equal(
        of_scores(counted, "truth", counts="n").by_group,
        of_scores(table, "truth").by_group,
    )


def test_ties_at_the_median_hide_no_gap():
    counts = {"a": [100, 850, 50], "b": [100, 300, 600]}
    rows = [
        (g, s, n) for g in counts for s, n in zip([5, 4, 1], counts[g], strict=True)
    ]
    text = repr(
        of_scores(pd.DataFrame(rows, columns=["group", "score", "n"]), counts="n")
    )
    assert "only 10.0% of all are above it" in text
    assert "their shares above it differ by 55 points" in text


def test_beside_decisions_the_scores_have_their_own_reference(table):
    table["said"] = (table.score > 50_000 - 15_000 * (table.group == "b")).astype(int)
    result = audit(
        None,
        "said",
        y_score="score",
        data=table,
        sensitive_features="group",
        limits=SCORING >= 0.8,
    )
    rows, alone = result.by_group.loc["group"], of_scores(table).by_group.loc["group"]
    assert rows["reference"].idxmax() == "b"
    assert rows["scoring_reference"].tolist() == alone["reference"].tolist()
    assert result.limits["estimate"].item() == alone["scoring_rate_ratio"].min()
    for reference in "b", alone["reference"].idxmax():
        assert f"The reference is “{reference}”." in result.to_html()


def test_the_scoring_rate_as_a_metric_and_a_scorer(table):
    X = table[["score"]].assign(group=table.group.factorize()[0])
    model = LinearRegression().fit(X, table.truth)
    scores = model.predict(X)
    rates = pd.Series(scores > np.median(scores)).groupby(X.group).mean()
    expected = pytest.approx(rates.min() / rates.max())
    assert SCORING(None, scores, sensitive_features=X) == expected
    assert make_fairness_scorer(SCORING)(model, X, table.truth) == expected


def test_the_scoring_rate_is_never_taken_of_decisions(table):
    X = table[["score"]].assign(group=table.group.factorize()[0]) / [1e4, 1]
    y = (table.truth > 50_000).astype(int)
    model = LogisticRegression().fit(X, y)
    for job in (
        lambda: audit(None, y, sensitive_features=X[["group"]], limits=SCORING >= 0.8),
        lambda: make_fairness_scorer(SCORING)(model, X, y),
        lambda: fairness_report(model, X, y, metrics=[SCORING]),
        lambda: FairDecisionClassifier(model, limits=SCORING >= 0.8).fit(X, y),
    ):
        with pytest.raises(ValueError, match="y_score"):
            job()


def test_what_cannot_be_audited(table):
    with pytest.raises(ValueError, match="needs decisions or scores"):
        audit(None, None, sensitive_features=table.group)
    with pytest.raises(ValueError, match="needs decisions. Pass them as y_pred"):
        of_scores(table, limits=Ratio("selection_rate") >= 0.8)


def test_a_metric_points_a_regressor_to_the_audit(table):
    with pytest.raises(ValueError, match="audit.*y_score"):
        demographic_parity_difference(
            table.truth, table.truth + 0.5, sensitive_features=table.group
        )


def test_with_nobody_above_the_median_no_limit_is_met():
    scores, groups = (
        np.repeat([5, 1, 5, 1], [200, 800, 900, 100]),
        np.repeat([0, 1], 1000),
    )
    gap = Difference("scoring_rate")
    with pytest.warns(UserWarning, match="median"):
        gap(None, scores, sensitive_features=groups)
    with pytest.warns(UserWarning, match="median"):
        result = audit(
            None, None, y_score=scores, sensitive_features=groups, limits=gap <= 0.05
        )
    assert result.limits["verdict"].item() == "cannot tell"
