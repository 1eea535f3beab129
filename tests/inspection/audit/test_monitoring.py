"""A gap that differs between strata: where, since when, and not by chance."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.exceptions import ArgumentWarning
from sklearn_fairens.inspection import GroupRatesDisplay

from ...sizes import long_only
from .monitoring import (
    DESIGNS,
    FOUR_FIFTHS_IN_EACH,
    bad_months,
    by_month,
    false_findings,
    of_cells,
    table_of,
    two_bad_months,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AVERAGED = Ratio("selection_rate", given="month") >= 0.8


@pytest.fixture
def year():
    return bad_months([11, 12], 0.3, np.random.default_rng(0))


def change(result):
    (found,) = (text for text in result.findings if "differs between" in text)
    return found


def test_two_bad_months_are_named_and_break_the_limit_on_each():
    assert min(two_bad_months(0.3, 10).values()) == 1


def test_an_average_is_called_that(year):
    result = by_month(year, "sex", limits=[AVERAGED, FOUR_FIFTHS_IN_EACH])
    assert result.limits["verdict"].tolist() == ["met", "broken"]
    met, broken = (text for text in result.findings if "this limit is" in text)
    assert "averaged over months" in met and "each month" not in met
    assert "months 11 and 12 taken alone would break the limit" in met
    assert "in each month" in broken and "broken in months 11 and 12" in broken


@pytest.mark.parametrize(
    ("months", "where", "when"),
    [
        ([7], "month 7,", "began in month 7, and lasted through month 7"),
        (
            [4, 5, 6, 7],
            "months 4 to 7,",
            "began in month 4, and lasted through month 7",
        ),
        ([1, 2], "months 1 and 2,", "from the start of the data"),
        (range(4, 13), "months 4 to 12,", "began in month 4, and lasts to the end"),
        (
            range(4, 11),
            "months 4 to 10,",
            "began in month 4, and lasted through month 10",
        ),
        ([2, 9], "months 2 and 9,", "first stands out in month 2, and last in month 9"),
    ],
)
def test_when_a_change_began(months, where, when):
    found = change(by_month(bad_months(months, 0.3, np.random.default_rng(1)), "sex"))
    assert f"It stands out in {where}" in found and when in found


FAIR, HALF, THIN, ABSENT = (600, 2000), (300, 2000), (1, 3), (0, 0)


def of_women(cells, men=FAIR):
    """Audit months 1, 2, ... from the women's (selected, size), and alike men."""
    men = men if isinstance(men, list) else [men] * len(cells)
    return of_cells(
        {
            (month, sex): cell
            for month, both in enumerate(zip(cells, men, strict=True), 1)
            for sex, cell in zip("fm", both, strict=True)
        }
    )


@pytest.mark.parametrize(
    ("women", "when"),
    [
        (
            [FAIR] * 4 + [HALF] * 2 + [unclear] * 3,
            "began in month 5, and lasts at least until month 6. The data cannot tell "
            "whether it ended.",
        )
        for unclear in (ABSENT, THIN, (0, 1))
    ]
    + [
        (
            [unclear] * 2 + [HALF] * 2 + [FAIR] * 5,
            "already held in month 3, and lasted through month 4. The data cannot tell "
            "when it began.",
        )
        for unclear in (ABSENT, (0, 1))
    ]
    + [
        (
            [FAIR] * 3 + [THIN, ABSENT] + [HALF] * 2 + [ABSENT] + [FAIR] * 3,
            "began after month 3 and by month 6, and was over by month 9.",
        ),
    ],
)
def test_a_change_is_dated_no_closer_than_the_data_allow(women, when):
    assert when in change(of_women(women))


def test_months_in_which_nobody_is_selected_end_no_gap():
    closed = [(0, 2000)] * 6
    found = change(of_women([FAIR] * 4 + [HALF] * 2 + closed, [FAIR] * 6 + closed))
    assert "cannot tell whether it ended" in found


@pytest.mark.parametrize("lengths", [(4, 5, 3), (5, 4, 3), (3, 4, 5), (4, 4, 4)])
def test_a_gap_that_widens_twice_has_two_steps_and_began_with_the_first(lengths):
    cells = np.repeat([FAIR, (400, 2000), (150, 2000)], lengths, axis=0)
    found = change(of_women(cells.tolist()))
    assert found.index("averages 20.0%") < found.index("averages 7.5%")
    assert f"began in month {lengths[0] + 1}, and lasts to the end" in found


def test_a_small_stratum_that_is_clear_enough_stands_out():
    cells = [FAIR] * 3 + [(26, 29)] + [FAIR] * 3 + [(1800, 2000)] + [FAIR] * 4
    assert "stands out in months 4 and 8," in change(of_women(cells))


@pytest.mark.parametrize(
    ("n_strata", "words"),
    [(4, "stands out in months b, c and d,"), (12, "In months b, c, d, e, f, g, h")],
)
def test_the_unfair_strata_are_named_even_if_they_are_most(n_strata, words):
    cells = {(s, "f"): FAIR if s == "a" else HALF for s in "abcdefghijkl"[:n_strata]}
    assert words in change(of_cells(cells | {(s, "m"): FAIR for s, _ in cells}))


def test_rates_that_move_together_are_told_from_a_change_of_ratio(year):
    men = [(2000, 10_000)] * 9 + [(9000, 10_000)] * 3
    women = [(selected * 7 // 10, size) for selected, size in men]
    assert "the rates themselves that differ" in change(of_women(women, men))
    assert "the rates themselves" not in change(by_month(year, "sex"))


@pytest.mark.parametrize(("n_men", "swayed"), [(1000, "27.1%"), (10_000, "63.6%")])
def test_one_person_in_a_stratum_hides_no_breach_of_four_fifths(n_men, swayed):
    men = [(n_men * 3 // 10, n_men)] + [(300, 1000)] * 4
    result = of_women([(1, 1)] + [(180, 1000)] * 4, men)
    first = result.findings[1]
    assert first.startswith("For group “f”") and "both ways" not in first
    assert "18.0%, against 30.0% for “m”: an impact ratio of 0.600, which is" in first
    assert "about 480 more of these 4,000 people" in first
    assert "leaves out month 1," in first and f"average to {swayed}," in first
    assert f"{result.by_group.loc[('group', 'f'), 'selection_rate']:.1%}" == swayed


def test_one_person_in_a_stratum_makes_no_breach_of_four_fifths():
    women = [FAIR, FAIR, (3000, 10_000)] + [FAIR] * 3 + [HALF] * 6
    result = of_women(women, [FAIR, FAIR, (1, 1)] + [FAIR] * 9)
    assert "about 1,800 more" in result.findings[1]
    assert "30.0%, against 30.0%, leaving out month 3," in change(result)


@pytest.mark.parametrize(
    ("women", "men"),
    [
        # A stratum that is small for everyone carries little of the average.
        ([(1, 1)] + [(180, 1000)] * 4, [(1, 3)] + [(300, 1000)] * 4),
        # Here the small strata are the evidence.
        ([(0, 2)] * 60 + [(1000, 2000)], [(500, 1000)] * 60 + [(1000, 2000)]),
    ],
)
def test_small_strata_that_belong_in_the_average_stay(women, men):
    first = of_women(women, men).findings[1]
    assert first.startswith("For group “f”, the selection rate, averaged over months,")
    assert "leaves out" not in first


def test_a_limit_on_the_average_says_what_the_strata_it_leaves_out_show():
    cells = {(m, "f"): HALF if m > 9 else FAIR for m in range(1, 13)}
    cells |= {(m, "m"): FAIR for m in range(1, 13)}
    cells |= {(m, "x"): (30, 100) for m in range(1, 10)}
    (text,) = (t for t in of_cells(cells, limits=AVERAGED).findings if "is met" in t)
    assert "leaves out months 10, 11 and 12, with 12,000 people" in text
    assert "other groups would break the limit in months 10, 11 and 12" in text
    assert "It is an average" not in text


MONTHS = pd.date_range("2025-07-01", periods=12, freq="MS")


@pytest.mark.parametrize(
    "labels",
    [
        MONTHS.to_period(),
        MONTHS.date,
        MONTHS.strftime("%Y-%m"),
        MONTHS.strftime("%b %Y"),
        MONTHS.sort_values(key=lambda days: days.month).strftime("%B"),
        [f"week {n}" for n in range(1, 13)],
        [f"Q{q} {year}" for year in (2024, 2025, 2026) for q in (1, 2, 3, 4)],
    ],
)
def test_the_order_of_strata_as_people_write_them(year, labels):
    year["month"] = pd.Index(labels)[year.month - 1]
    found = change(by_month(year.sample(frac=1, random_state=0), "sex"))
    assert f"{labels[10]}, and lasts to the end" in found


def test_strata_with_no_order_have_no_beginning(year):
    stores = year.assign(store="store " + year.month.astype(str))
    found = change(by_month(stores, "sex", given="store"))
    assert "It stands out in store 11 and store 12," in found and "began" not in found


def test_dates_that_may_start_with_the_day_get_a_warning(year):
    typed = year.assign(month=year["month"].map("{:02}/01/2026".format))
    with pytest.warns(ArgumentWarning, match="'01/01/2026'.*not put in order"):
        result = by_month(typed, "sex")
    assert "taken in order" not in result.findings[0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [Difference, Ratio])
@pytest.mark.parametrize("reference", [None, "g1"])
@pytest.mark.parametrize("strata", ["", "given", "each"])
def test_a_verdict_names_the_groups_behind_its_figure(strata, reference, kind, seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(200, 900, (3, 5)) // [1, 1, 1, 1, 20]
    table = table_of(sizes, rng.uniform(0.1, 0.9, sizes.shape), rng)
    options = {"reference": reference, "min_share": 0.05} | (
        {strata: "month"} if strata else {}
    )
    criterion = kind("selection_rate", by="group", **options)
    limit = criterion >= 0.8 if kind is Ratio else criterion <= 0.1

    # The last group is under min_share.
    sizes = sizes[:, :4]
    selected = table.query("said == 1")["n"].to_numpy().reshape(3, 5)[:, :4]
    rates, totals = selected / sizes, sizes.sum(axis=0)
    cases = {
        "": [(selected.sum(axis=0) / totals, totals)],
        "given": [(np.average(rates, 0, sizes.sum(axis=1)), totals)],
        "each": zip(rates, sizes, strict=True),
    }
    gaps = {
        tuple(f"“g{g}” ({n[g]:,} people)" for g in pair): np.ptp(
            (np.log(r) if kind is Ratio else r)[list(pair)]
        )
        for r, n in cases[strata]
        for pair in combinations(range(4), 2)
        if reference is None or 1 in pair
    }
    findings = by_month(table, limits=[limit]).findings
    (verdict,) = (text for text in findings if "this limit is" in text)
    assert all(group in verdict for group in max(gaps, key=gaps.get))


def test_a_stratum_is_compared_as_an_audit_of_it_alone_would(year):
    cells = by_month(year, "sex", reference="male").by_stratum.xs(11, level="stratum")
    alone = by_month(year[year.month == 11], "sex", given=None, reference="male")
    names = cells.columns.drop("share")
    assert {"selection_rate_ratio_lower", "p_value"} < set(names)
    assert_frame_equal(cells[names], alone.by_group[names])


def test_a_test_that_opposes_the_average_does_not_vouch_for_it():
    cells = {("a", "f"): (12, 40), ("a", "m"): (1000, 5000)}
    result = of_cells(cells | {("b", "f"): (100, 1000), ("b", "m"): (200, 1000)})
    first = result.findings[1]
    assert (
        "“m”" in first and "runs both ways" in first and "this rate is higher" in first
    )
    assert "more of these" not in first


def test_a_group_that_is_gone_hides_no_later_gap():
    cells = {(m, "f"): (600 if m > 3 else 1500, 5000) for m in range(1, 13)}
    cells |= {(m, "m"): (1500, 5000) for m in range(1, 13)}
    result = of_cells(
        cells | {(m, "x"): (120, 400) for m in (1, 2, 3)}, limits=AVERAGED
    )
    first = result.findings[1]
    assert first.startswith("For group “f”") and "under four fifths" in first
    assert "have every group, which are 3 of 12" in first
    assert "The limit leaves out months 4 to 12" in repr(result)


def test_the_worst_stratum_may_be_luck_while_another_breaks_the_limit():
    cells = {
        (1, "f"): (0, 3),
        (1, "m"): (2, 3),
        (2, "f"): (50, 500),
        (2, "m"): (200, 500),
    }
    text = repr(of_cells(cells, limits=Ratio("selection_rate", each="month") >= 0.8))
    assert "month 1, the worst, though chance could explain" in text
    assert "it is broken in month 2." in text and "may be broken in others" in text


@long_only
@pytest.mark.parametrize("design", DESIGNS)
def test_fair_decisions_rarely_give_a_finding(design):
    # With 100 runs, a true share of 3% is often seen as over 5%.
    assert false_findings(design, 5, 24, 400) <= 0.05


def test_the_display_draws_the_ratios_in_order(year):
    year["month"] = MONTHS.strftime("%b %Y")[year.month - 1]
    result = by_month(year, "sex")
    ax = GroupRatesDisplay.from_audit(result, by_stratum=True).ax_
    months = [label.get_text() for label in ax.get_xticklabels()]
    assert months == MONTHS.strftime("%b %Y").tolist()
    ratios = result.by_stratum.xs("female", level="group").loc["sex"]
    drawn = ax.containers[0].lines[0].get_ydata()
    assert drawn.tolist() == ratios.loc[months, "selection_rate_ratio"].tolist()
    with pytest.raises(ValueError, match="Run it with given"):
        GroupRatesDisplay.from_audit(by_month(year, "sex", given=None), by_stratum=True)
