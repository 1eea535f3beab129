"""What the findings say, and in which order."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.exceptions import SensitiveAttributeWarning
from sklearn_fairens.inspection import audit

from ...real_data import DATA, needs_data
from .monitoring import of_cells

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def gaps(result):
    return [text for text in result.findings if text.startswith("For ")]


@needs_data
@pytest.mark.parametrize("reference", [None, "Caucasian"])
def test_compas_leads_with_propublicas_finding(reference):
    table = pd.read_csv(DATA / "compas-scores.csv")
    result = audit(
        table.two_year_recid,
        (table.decile_score > 4).astype(int),
        sensitive_features=table[["race", "sex"]],
        reference=reference,
        favorable=False,
    )
    scope, first = result.findings[:2]
    assert "adverse decision, which is a harm" in scope
    assert first.startswith("For race “African-American”, the adverse decision rate")
    assert "“Native American” (18 people) is too small to tell" in repr(result)
    if reference:
        assert "false positive rate is 44.8%, against 23.5% for “Caucasian”" in first


def test_the_gap_that_touches_most_people_comes_first():
    cells = {"best": (500, 1000), "widest": (5, 100), "most": (1800, 4000)}
    found = gaps(of_cells(cells | {"luck": (17, 40)}))
    assert [text.split("“")[1].split("”")[0] for text in found] == ["most", "widest"]
    assert "about 200 more of these 4,000 people would have been selected" in found[0]
    assert ["under four fifths" in text for text in found] == [False, True]


def test_a_harm_turns_the_words_round():
    cells, limit = {"a": (300, 500), "b": (100, 500)}, Ratio("selection_rate") >= 0.8
    result = of_cells(cells, favorable=False, limits=limit)
    (found,) = gaps(result)
    assert "selection rate" not in repr(result)
    assert "“a”, the adverse decision rate is 60.0%, against 20.0% for “b”" in found
    assert "about 200 fewer of these 500 people would have had the adverse" in found


@pytest.mark.parametrize("lucky", [(1, 3), (3, 40)])
def test_a_lucky_small_group_hides_no_gap(lucky):
    result = of_cells({"a": (100, 5000), "b": (200, 5000), "lucky": lucky})
    assert "“a”, the selection rate is 2.0%, against 4.0% for “b”" in gaps(result)[0]
    assert "about 100 more of these 5,000" in gaps(result)[0]
    ratio = 0.02 / np.divide(*lucky)
    assert f"is “lucky”, and the impact ratio is {ratio:.3f}." in gaps(result)[0]


def test_a_group_surely_best_but_small_hides_no_gap_between_large_ones():
    cells = {"small": (21, 35), "b": (7400, 20_000), "w": (20_000, 50_000)}
    result = of_cells(cells | dict.fromkeys("cdefg", (20, 50)))
    (found,) = gaps(result)
    assert "“b”, the selection rate is 37.0%, against 40.0% for “w”" in found
    assert "cannot tell" not in repr(result)


@pytest.mark.parametrize("sizes", [(1000, 5000), (5000, 1000)])
def test_a_gap_from_a_small_group_is_followed_by_that_from_a_large_one(sizes):
    b, w = sizes
    found = gaps(
        of_cells({"a": (22, 31), "b": (b * 3 // 10, b), "w": (w * 4 // 10, w)})
    )
    (of_b,) = (text for text in found if text.startswith("For group “b”"))
    assert "30.0%, against 71.0% for “a”" in of_b
    assert "30.0%, against 40.0% for “w”: an impact ratio of 0.750" in of_b


def test_the_best_large_group_is_compared_though_another_is_larger():
    cells = {"small": (30, 40), "big": (50_000, 100_000), "e": (6000, 10_000)}
    first = gaps(of_cells(cells | {"d": (21_000, 50_000)}))[0]
    assert "42.0%, against 60.0% for “e”: an impact ratio of 0.700" in first


def test_a_reference_that_fares_worse_is_said_to_be_under_four_fifths():
    (found,) = gaps(of_cells({"f": (88, 400), "m": (400, 1000)}, reference="f"))
    assert "ratio of 1.818" in found and "puts “f” under four fifths" in found


@pytest.mark.parametrize(
    ("labels", "pos_label", "is_guess"),
    [
        (["hired", "rejected"], None, True),
        ([1, 2], None, True),
        ([1, 2], 2, False),
        (["no", "yes"], None, False),
        ([-1, 1], None, False),
        ([False, True], None, False),
        ([0, 1, 2], None, False),
    ],
)
def test_a_guessed_positive_class_is_called_that(labels, pos_label, is_guess):
    groups = np.repeat(["a", "b"], 20 * len(labels))
    result = audit(None, labels * 40, sensitive_features=groups, pos_label=pos_label)
    assert ("only because it sorts last" in result.findings[0]) == is_guess


def test_no_shortfall_rests_on_a_handful_of_people():
    (found,) = gaps(of_cells({"a": (300, 1000), "b": (300, 1000), "few": (9, 9)}))
    assert found.startswith("For group “few”") and "too small to tell" in found
    assert "standard deviations" not in found


def test_a_named_reference_says_what_was_not_tested():
    result = of_cells(
        {"a": (16, 40), "b": (300, 1000), "c": (500, 1000)}, reference="a"
    )
    assert not gaps(result)
    assert "differ from “a” by more than chance. Other pairs" in repr(result)


def test_a_gap_that_passes_only_a_single_test_is_told_apart():
    cells = {f"g{i}": (500, 1000) for i in range(9)} | {"low": (450, 1000)}
    result = of_cells(cells, reference="g0")
    assert result.by_group.loc[("group", "low"), "p_value"] < 0.05 and not gaps(result)
    words = "would be significant in a single test, but this audit makes 9"
    assert f"“low”, the gap {words}" in " ".join(result.findings)


def test_rounding_keeps_a_ratio_on_its_side_of_four_fifths():
    cells = {"a": (39_990, 100_000), "b": (40_000, 100_000), "c": (50_000, 100_000)}
    under, on = gaps(of_cells(cells))
    assert "ratio of 0.7998" in under and "under four fifths" in under
    assert "ratio of 0.800" in on and "under four fifths" not in on


@pytest.mark.parametrize(
    ("selected", "limit", "shown"),
    [
        (39_980, Ratio("selection_rate") >= 0.8, "0.7996"),
        (44_999, Ratio("selection_rate") >= 0.9, "0.89998"),
        (48_750, Difference("selection_rate") <= 0.0125, "0.0125"),
        (47_996, Difference("selection_rate") <= 0.02, "0.02004"),
    ],
)
def test_rounding_keeps_an_estimate_on_its_side_of_the_limit(selected, limit, shown):
    result = of_cells({"a": (selected, 100_000), "b": (50_000, 100_000)}, limits=limit)
    assert f"It is {shown} (" in repr(result) and f">{shown} <" in result.to_html()


def test_nearly_everybody_is_not_rounded_to_everybody():
    (found,) = gaps(of_cells({"a": (99_940, 100_000), "b": (99_990, 100_000)}))
    assert "99.94%, against 99.99%" in found


def test_an_intersection_that_repeats_its_parts_gets_no_paragraph():
    rows = pd.DataFrame(
        {"sex": ["f", "m"] * 2000, "age": np.repeat(["old", "young"], 2000)}
    )
    said = np.arange(4000) // 2 % 10 < np.where(rows.sex == "f", 2, 5)
    result = audit(None, said, sensitive_features=rows)
    assert [text[:11] for text in gaps(result)] == ["For sex “f”"]
    assert "Nor does chance explain the gaps of sex & age “f & old”" in repr(result)


def test_a_share_is_of_all_rows_with_the_unknown_ones():
    cells = {"small": (10, 19), "a": (200, 500), "b": (100, 381), "Unknown": (9, 100)}
    result = of_cells(cells, min_share=0.02, unknown="Unknown")
    rows = result.by_group.loc["group"]
    assert rows.loc["small", "share"] == pytest.approx(0.019)
    assert rows.index[rows["compared"]].tolist() == ["a", "b"]
    assert rows.loc["(unknown)", "count"] == 100
    assert "100 because the group is unknown and 19 because" in repr(result)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_group_named_unknown_gets_a_hint():
    cells = {"a": (200, 500), "b": (100, 400), "UNKNOWN": (9, 100)}
    with pytest.warns(SensitiveAttributeWarning, match=r"unknown=\['UNKNOWN'\]"):
        result = of_cells(cells)
    assert "“UNKNOWN” is compared as a group" in repr(result)
    assert "is compared as a group" not in repr(of_cells(cells, unknown=[]))


def test_a_code_for_unknown_spares_the_month_of_that_number():
    cells = {(month, g): (40, 100) for month in (8, 9) for g in (1, 2, 9)}
    rows = of_cells(cells, unknown=9).by_group.loc["group"]
    assert rows["count"].to_dict() == {1: 200, 2: 200, "(unknown)": 200}


def test_a_limit_says_which_of_the_audits_settings_it_ignores():
    cells = {(m, g): (40, 100) for m in (1, 2) for g in "abc"}
    tiny = {(m, "d"): (2, 5) for m in (1, 2)}
    options = {"reference": "a", "min_share": 0.02}
    limits = [
        Ratio("selection_rate", by="group") >= 0.5,
        Difference("selection_rate", by="group", given="month", **options) <= 0.2,
    ]
    two = {key: counts for key, counts in cells.items() if key[1] != "c"}
    assert "every two" not in " ".join(of_cells(two, limits=limits, **options).findings)
    without_tiny = of_cells(cells, limits=limits, **options)
    assert "groups of under 2%" not in " ".join(without_tiny.findings)
    result = of_cells(cells | tiny, limits=limits, **options)
    plain, alike = (text for text in result.findings if "this limit is met" in text)
    for words in "every two groups", "all months together", "groups of under 2%":
        assert words in plain
    assert "Unlike" not in alike
    assert "against “a”, among groups of 2% or more, averaged over months" in alike


def test_a_limit_says_whom_it_leaves_out():
    cells = {(m, g): (600, 2000) for m in (1, 2, None) for g in "fm"}
    limit = Ratio("selection_rate", by="group", each="month") >= 0.8
    result = of_cells(
        cells | {(None, "f"): (100, 2000)}, given=None, limits=[limit] * 2
    )
    for text in result.findings[2:4]:
        assert text.startswith("The data show that this limit is met")
        assert text.endswith("out: 4,000 because the group or month is unknown.")


def test_nan_in_an_arrow_column_is_an_unknown_group():
    groups = pa.array([0.0, 1.0, np.nan, None] * 50)
    column = pd.Series(pd.arrays.ArrowExtensionArray(groups), name="group")
    rows = audit(None, [0] * 100 + [1] * 100, sensitive_features=column).by_group
    assert rows.loc["group", "count"].to_dict() == {0: 50, 1: 50, "(unknown)": 100}


def test_weights_too_large_to_square_are_refused():
    with pytest.raises(ValueError, match="Divide it by its mean"):
        audit(
            None,
            [0, 1] * 2,
            sensitive_features=list("aabb"),
            sample_weight=[1e-200] * 4,
        )


def test_the_month_is_not_blamed_for_an_unknown_group():
    cells = {(m, g): (600, 2000) for m in (1, 2) for g in ("f", "m", "Unknown")}
    assert "4,000 because the group is unknown" in " ".join(
        of_cells(cells, unknown="Unknown").findings
    )


def test_an_undecided_limit_on_each_month_says_why_its_interval_is_wider():
    cells = {(m, g): (60, 200) for m in range(12) for g in "fm"} | {(0, "f"): (28, 200)}
    limit = Ratio("selection_rate", by="group", each="month") >= 0.8
    result = of_cells(cells, limits=[limit])
    assert "wider than one month's own" in " ".join(result.findings)
    own = result.by_stratum.xs("f", level="group")["selection_rate_ratio_upper"].iloc[0]
    assert own < result.limits["upper"].item()
