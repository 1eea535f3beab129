"""The page's tables: their headings, and each figure as text."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...._measurement import TINY_GROUP
from .._findings import (
    AuditMethod,
    amount,
    decimal,
    people,
    percent,
    plural,
    quoted,
    rate_in_words,
    ratio,
    whole,
)
from .._tables import as_text

Format = Callable[[float], str]
# For each column of an audit's table: its heading, and how to write a value.
Headings = dict[str, tuple[str, Format]]
_LEAST_P = 0.001
_TESTS = ["z_score", "p_value", "shortfall", "homogeneity_p_value"]
_OF_ERRORS = {
    "Decisions against true labels": ["tp", "fp", "fn", "tn"],
    "Errors": [
        "false_positive_rate",
        "false_negative_rate",
        "precision",
        "negative_predictive_value",
        "accuracy",
    ],
}
_OF_SCORES = ["mean_score", "standardized_mean_difference", "ks_distance"]
_OF_FIT = [
    "base_rate",
    "auc",
    "log_loss",
    "calibration_error",
    "mean_error",
    "mean_absolute_error",
]


class PageCell(NamedTuple):
    text: str
    note: str = ""


class PageTable(NamedTuple):
    """The first `n_labels` columns hold words, and the others numbers."""

    caption: PageCell
    header: list[str]
    rows: list[list[PageCell]]
    n_labels: int = 1


def _points(value: float) -> str:
    return f"{value * 100:+.1f}" if round(value * 100, 1) else "0.0"


def _score(value: float) -> str:
    return f"{value:+.2f}" if round(value, 2) else "0.00"


def _p_value(value: float) -> str:
    return f"under {_LEAST_P}" if value < _LEAST_P else decimal(value)


def headings(method: AuditMethod) -> Headings:
    favorable = method.favorable
    impact = "Impact ratio" if favorable else "Impact ratio (over 1 is worse)"
    known: Headings = {
        "count": ("People", whole),
        "share": ("Share of all", percent),
        "effective_count": ("Effective number", whole),
        "selected": ("Selected" if favorable else "Adverse decisions", whole),
        "selection_rate": (
            "Selection rate" if favorable else "Adverse decision rate",
            percent,
        ),
        "selection_rate_ratio": (impact, ratio),
        "selection_rate_difference": ("Difference, in points", _points),
        "above_median": ("Above the median", whole),
        "scoring_rate": ("Scoring rate", percent),
        "scoring_rate_ratio": (impact, ratio),
        "scoring_rate_difference": ("Difference, in points", _points),
        "z_score": ("Standard deviations", _score),
        "p_value": ("p-value", _p_value),
        "shortfall": ("Shortfall, in people", whole),
        "homogeneity_p_value": (
            f"p-value for the same gap in all {plural(method.given)}",
            _p_value,
        ),
        "tp": ("True positives", whole),
        "fp": ("False positives", whole),
        "fn": ("False negatives", whole),
        "tn": ("True negatives", whole),
        "false_positive_rate": ("False positive rate", percent),
        "false_negative_rate": ("False negative rate", percent),
        "precision": ("Precision", percent),
        "negative_predictive_value": ("Negative predictive value", percent),
        "accuracy": ("Accuracy", percent),
        "mean_score": ("Mean score", amount),
        "standardized_mean_difference": ("Standardized difference", decimal),
        "ks_distance": ("Distance between distributions", decimal),
        "base_rate": ("Base rate", percent),
        "auc": ("AUC", decimal),
        "log_loss": ("Log loss", decimal),
        "calibration_error": ("Calibration error", decimal),
        "mean_error": ("Mean error", amount),
        "mean_absolute_error": ("Mean absolute error", amount),
    }
    return {name: own for name, own in known.items() if name not in method.own_columns}


def present(rows: pd.DataFrame, names: Sequence[str], method: AuditMethod) -> Headings:
    """Return the headings of those columns that have any value."""
    known = headings(method)
    return {
        n: known[n] for n in names if n in known and n in rows and rows[n].notna().any()
    }


def cell(value: float, show: Format, ends: Any = (np.nan, np.nan)) -> PageCell:
    if np.isnan(value):
        return PageCell("n/a")
    lower, upper = ends
    if np.isnan(lower) or lower == upper:
        return PageCell(show(value))
    return PageCell(show(value), f"{show(lower)} to {show(upper)}")


def label(group: Any, row: dict[str, Any]) -> PageCell:
    if row.get("reference"):
        return PageCell(as_text(group), "reference")
    return PageCell(as_text(group), "" if row.get("compared", True) else "not compared")


def table(caption: PageCell, rows: pd.DataFrame, columns: Headings) -> PageTable:
    header = [str(name)[:1].upper() + str(name)[1:] for name in rows.index.names]
    body = []
    for key, row in zip(rows.index, rows.to_dict("records"), strict=True):
        *strata, group = key if rows.index.nlevels > 1 else [key]
        cells = [PageCell(as_text(s), row.get("note", "")) for s in strata]
        cells.append(label(group, row))
        for name, (_, show) in columns.items():
            ends = [row.get(f"{name}_{end}", np.nan) for end in ("lower", "upper")]
            cells.append(cell(row[name], show, ends))
        body.append(cells)
    titles = [title for title, _ in columns.values()]
    return PageTable(caption, header + titles, body, len(header))


def of_scoring(rows: pd.DataFrame, method: AuditMethod) -> pd.DataFrame:
    """Return the rows with the reference that the scoring rates are compared with."""
    if not method.has_decisions:
        return rows
    # A released audit has no such column, and a ratio of 1 shows its reference.
    is_one = rows["scoring_rate_ratio"] == 1
    first = is_one & (is_one.cumsum() == 1)
    return rows.assign(reference=rows.get("scoring_reference", first))


def against(rows: pd.DataFrame) -> str:
    """Name the group that is marked as the reference."""
    for group, size in rows.loc[rows["reference"], "count"].items():
        warning = f" With {people(size)}, it is too small for a comparison to say much."
        return f"The reference is {quoted(group)}.{warning * (size < TINY_GROUP)}"
    return ""


def group_tables(rows: pd.DataFrame, method: AuditMethod) -> Iterator[PageTable]:
    """Yield the tables of one attribute's groups. Each names its own reference."""
    lead = method.lead_rate
    yield _impact_table(rows, lead, method)
    tests = [f"{lead}_difference", *_TESTS]
    note = against(rows)
    if method.given:
        note += (
            f" A group's tests and shortfall use all {plural(method.given)} that have "
            "both it and the reference."
        )
    yield from _if_present(
        "Tests and shortfall", rows[rows["compared"]], tests, method, note
    )
    for caption, names in _OF_ERRORS.items():
        yield from _if_present(caption, rows, names, method)
    if (
        method.has_decisions
        and "mean_score" in rows
        and rows["mean_score"].notna().any()
    ):
        yield _impact_table(of_scoring(rows, method), "scoring_rate", method)
    yield from _if_present("Scores", rows, _OF_SCORES, method, against(rows))
    yield from _if_present("Scores against the truth", rows, _OF_FIT, method)
    if method.own_columns:
        own: Headings = {name: (name, amount) for name in method.own_columns}
        yield table(PageCell("Further measures"), rows, own)


def impact_columns(rate: str) -> list[str]:
    """Return the count behind a selection or scoring rate, that, and its ratio."""
    return [
        "selected" if rate == "selection_rate" else "above_median",
        rate,
        f"{rate}_ratio",
    ]


def _impact_table(rows: pd.DataFrame, rate: str, method: AuditMethod) -> PageTable:
    note = against(rows)
    if (rows.loc[rows["reference"], rate] == 0).any():
        note += " Its rate is 0, so there are no impact ratios."
    if method.given:
        strata = plural(method.given)
        note += f" Rates are averaged over the {strata} that have every group."
    caption = f"{rate_in_words(rate, method).capitalize()}s and impact ratios"
    names = ["count", "share", "effective_count", *impact_columns(rate)]
    return table(PageCell(caption, note), rows, present(rows, names, method))


def _if_present(
    caption: str,
    rows: pd.DataFrame,
    names: list[str],
    method: AuditMethod,
    note: str = "",
) -> Iterator[PageTable]:
    if columns := present(rows, names, method):
        yield table(PageCell(caption, note), rows, columns)
