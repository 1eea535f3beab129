"""The audit's tests and shortfall, against SciPy, statsmodels and worked examples."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportions_ztest

from sklearn_fairens.inspection import audit

from .monitoring import DESIGNS, by_month, of_cells, table_of

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def two_by_two(table, group, reference):
    """Return the tables (group or reference, yes or no) of each month."""
    counts = table.set_index(["month", "group", "said"])["n"]
    return [
        np.array(
            [[counts[month, g, said] for said in (1, 0)] for g in (group, reference)]
        )
        for month in table["month"].unique()
    ]


def assert_plain_tests(row, counts):
    hits, sizes = counts[:, 0], counts.sum(axis=1)
    assert row["p_value"] == pytest.approx(stats.fisher_exact(counts).pvalue, rel=1e-8)
    varies = 0 < hits.sum() < sizes.sum()
    z_score = proportions_ztest(hits, sizes)[0] if varies else 0
    assert row["z_score"] == pytest.approx(z_score, abs=1e-7)
    assert row["shortfall"] == pytest.approx(sizes[0] * hits[1] / sizes[1] - hits[0])


@pytest.mark.parametrize("scale", [3, 40, 5000, 2_000_000])
@pytest.mark.parametrize("rate", [0.01, 0.5, 0.9])
def test_fisher_and_the_pooled_z(scale, rate):
    """Equal sizes give tables that are exactly as likely as the one seen."""
    rng = np.random.default_rng(scale)
    sizes = np.append([scale] * 5, rng.integers(1, 3 * scale, 7))[None]
    table = table_of(sizes, rate * rng.uniform(1 - scale**-0.5, 1, 12), rng)
    rows = by_month(table, given=None, reference="g0").by_group.loc["group"]
    for group, row in rows.iterrows():
        assert_plain_tests(row, *two_by_two(table, group, "g0"))


def test_too_many_people_for_fishers_test():
    hits, size = np.array([4 * 10**10, 4 * 10**10 + 400_000]), 10**11
    rows = of_cells({"a": (hits[0], size), "b": (hits[1], size)}).by_group
    expected = proportions_ztest(hits, [size, size])[1]
    assert rows["p_value"].iloc[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_with_strata(seed):
    rng = np.random.default_rng(seed)
    table = table_of(rng.integers(20, 200, (5, 3)), rng.uniform(0.2, 0.5, (5, 3)), rng)
    result = by_month(table, reference="g1")
    for group in "g0", "g2":
        tables, row = (
            two_by_two(table, group, "g1"),
            result.by_group.loc["group", group],
        )
        peer = StratifiedTable(tables)
        test = peer.test_null_odds(correction=False)
        sign = np.sign(peer.logodds_pooled)
        assert row["p_value"] == pytest.approx(test.pvalue, abs=1e-9)
        assert row["z_score"] == pytest.approx(sign * np.sqrt(test.statistic))
        assert row["homogeneity_p_value"] == pytest.approx(
            peer.test_equal_odds().pvalue
        )
        cells = result.by_stratum.xs(group, level="group")
        assert row["shortfall"] == pytest.approx(cells["shortfall"].sum())
        for (_, cell), counts in zip(cells.iterrows(), tables, strict=True):
            assert_plain_tests(cell, counts)


def test_a_stratum_without_the_group_adds_nothing():
    rng = np.random.default_rng(0)
    table = table_of(np.array([[90, 80], [70, 60], [50, 0]]), [0.5, 0.3], rng)
    whole, part = by_month(table), by_month(table[table.month < 3])
    names = ["p_value", "z_score", "shortfall", "homogeneity_p_value"]
    assert_allclose(whole.by_group[names], part.by_group[names])
    assert whole.by_stratum.loc[("group", 3, "g1"), names[:3]].isna().all()


def test_the_shortfall_of_a_harm_counts_those_who_would_be_spared():
    groups = ["a"] * 200 + ["b"] * 100
    flagged = [1] * 80 + [0] * 120 + [1] * 10 + [0] * 90
    rows = audit(None, flagged, sensitive_features=groups, favorable=False).by_group
    assert rows["reference"].tolist() == [False, True]
    assert_allclose(rows[["shortfall", "selection_rate_ratio"]], [[60, 4], [0, 1]])
    rows = audit(None, flagged, sensitive_features=groups).by_group
    assert_allclose(rows[["shortfall", "selection_rate_ratio"]], [[0, 1], [30, 0.25]])


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_weights_give_the_z_of_the_effective_size(unit):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"g": rng.integers(2, size=900), "w": rng.exponential(size=900)}
    )
    rows["said"] = rng.random(900) < 0.5 - 0.1 * rows.g
    parts = [part for _, part in rows.groupby("g")][::-1]
    sizes = np.array([part.w.sum() ** 2 / (part.w**2).sum() for part in parts])
    rates = np.array([np.average(part.said, weights=part.w) for part in parts])
    result = audit(
        None, rows.said, sensitive_features=rows.g, sample_weight=unit * rows.w
    )
    row = result.by_group.iloc[1]
    assert_allclose(
        row[["z_score", "p_value"]].tolist(), proportions_ztest(rates * sizes, sizes)
    )
    assert row["shortfall"] == pytest.approx(len(parts[0]) * (rates[1] - rates[0]))


def test_small_cells_with_weights_that_go_with_the_decision_make_no_gap():
    """On each cell's own effective size, the mean z of this fair design is -1.7."""
    (cells, finish), rng, z_scores = DESIGNS["weights"], np.random.default_rng(0), []
    for _ in range(20):
        table, options = finish(table_of(*cells(24, 2, rng), rng), rng)
        rows = by_month(table, reference="g0", **options).by_group
        z_scores.append(rows["z_score"].iloc[1])
    assert abs(np.mean(z_scores)) < 3 / np.sqrt(20)
    assert 0.5 < np.std(z_scores) < 1.5


@pytest.mark.parametrize("seed", range(4))
def test_the_findings_are_those_of_holms_method(seed):
    rng = np.random.default_rng(seed)
    table = table_of(np.full((1, 8), 500), np.linspace(0.5, 0.36, 8), rng)
    result = by_month(table, given=None, reference="g0")
    p_values = result.by_group.loc["group", "p_value"][1:]
    expected = p_values.index[multipletests(p_values, 0.05, "holm")[0]]
    found = [text[11:13] for text in result.findings if text.startswith("For group")]
    assert sorted(found) == expected.tolist()
    assert 0 < len(found) < 7
