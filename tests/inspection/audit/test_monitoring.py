"""A gap that differs between strata: where, since when, and not by chance."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from sklearn_fairens.criteria import Ratio
from sklearn_fairens.inspection import GroupRatesDisplay

from ...sizes import long_only
from .monitoring import (
    DESIGNS,
    FOUR_FIFTHS_IN_EACH,
    bad_months,
    by_month,
    false_findings,
    of_cells,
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
        ([7], "month 7,", "began in month 7, and was over in month 8"),
        ([4, 5, 6, 7], "months 4 to 7,", "began in month 4, and was over in month 8"),
        ([1, 2], "months 1 and 2,", "from the start of the data"),
        (range(4, 13), "months 4 to 12,", "began in month 4, and lasts to the end"),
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
        for unclear in (ABSENT, THIN)
    ]
    + [
        (
            [ABSENT] * 2 + [HALF] * 2 + [FAIR] * 5,
            "already held in month 3, and was over in month 5. The data cannot tell "
            "when it began.",
        ),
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


def test_a_gap_that_widens_twice_began_with_the_first_step():
    found = change(of_women([FAIR] * 4 + [(400, 2000)] * 5 + [(150, 2000)] * 3))
    assert "in months 5 to 9, where the selection rate averages 20.0%" in found
    assert "in months 10, 11 and 12, where the selection rate averages 7.5%" in found
    assert "began in month 5, and lasts to the end" in found


def test_where_a_fair_stratum_stands_out_the_unfair_ones_are_named():
    cells = {(s, "f"): FAIR if s == "a" else HALF for s in "abcd"}
    found = change(of_cells(cells | {(s, "m"): FAIR for s in "abcd"}))
    assert "In months b, c and d, it averages 15.0%, against 30.0%" in found


def test_rates_that_move_together_are_told_from_a_change_of_ratio(year):
    men = [(2000, 10_000)] * 9 + [(9000, 10_000)] * 3
    women = [(selected * 7 // 10, size) for selected, size in men]
    assert "the rates themselves that differ" in change(of_women(women, men))
    assert "the rates themselves" not in change(by_month(year, "sex"))


def test_one_person_in_a_stratum_hides_no_breach_of_four_fifths():
    first = of_women([(1, 1)] + [(180, 1000)] * 4, (300, 1000)).findings[1]
    assert "ratio of 0.904" in first and "leans on a few people in month 1," in first
    assert "18.0%, against 30.0%: an impact ratio of 0.600, which is under" in first
    # A stratum that is small for everyone carries little of the average.
    alike = of_women([(1, 1)] + [(180, 1000)] * 4, [(1, 3)] + [(300, 1000)] * 4)
    assert "leans" not in repr(alike)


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
    assert "it is broken in month 2." in text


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
