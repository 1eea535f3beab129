"""An audit as one page. This file makes the text, and the template lays it out."""

import platform
from collections.abc import Callable, Iterator
from importlib import import_module, resources
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ._findings import (
    FOUR_FIFTHS,
    AuditMethod,
    decimal,
    findings,
    limit_in_words,
    parts,
    percent,
    words,
)
from ._summary import class_note

Format = Callable[[float], str]


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _points(value: float) -> str:
    return f"{value * 100:+.1f}" if value else "0.0"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 999 else f"{value:#.4g}"


_COLUMNS: dict[str, tuple[str, Format]] = {
    "count": ("Rows", _count),
    "selection_rate": ("Selection rate", percent),
    "selection_rate_ratio": ("Ratio", decimal),
    "selection_rate_difference": ("Difference, points", _points),
    "selected": ("Selected", _count),
    "share": ("Share of rows", percent),
    "effective_count": ("Effective rows", _count),
    "tp": ("True positives", _count),
    "fp": ("False positives", _count),
    "fn": ("False negatives", _count),
    "tn": ("True negatives", _count),
    "false_positive_rate": ("False positive rate", percent),
    "false_negative_rate": ("False negative rate", percent),
    "precision": ("Precision", percent),
    "negative_predictive_value": ("Negative predictive value", percent),
    "accuracy": ("Accuracy", percent),
    "scoring_rate": ("Above the median", percent),
    "scoring_rate_ratio": ("Ratio", decimal),
    "mean_score": ("Mean", _number),
    "standardized_mean_difference": ("Standardized difference", decimal),
    "base_rate": ("Base rate", percent),
    "auc": ("AUC", decimal),
    "log_loss": ("Log loss", decimal),
    "calibration_error": ("Calibration error", decimal),
}
_NAMES = list(_COLUMNS)
_TABLES = {
    "Selection": _NAMES[: _NAMES.index("tp")],
    "Decisions against true labels": ["tp", "fp", "fn", "tn"],
    "Errors": _NAMES[_NAMES.index("tn") + 1 : _NAMES.index("scoring_rate")],
    "Scores": _NAMES[_NAMES.index("scoring_rate") :],
}
_CHARTS = ["selection_rate", "false_positive_rate", "false_negative_rate"]
# A chart's axis ends at the first of these round numbers that holds all its marks.
_AXIS_ENDS = 0.002, 0.01, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8


class PageCell(NamedTuple):
    text: str
    note: str = ""


class PageTable(NamedTuple):
    """The first `n_labels` columns hold words, and the others numbers."""

    caption: str
    header: list[str]
    rows: list[list[PageCell]]
    n_labels: int = 1


class Chart(NamedTuple):
    """Marks are a label, a size, and an estimate with its ends in % of the width."""

    caption: str
    top: float
    marks: list[tuple[PageCell, str, list[float]]]
    lines: dict[str, float]


def render(audit: Any, method: AuditMethod, title: str, standalone: bool) -> str:
    try:
        import jinja2
    except ImportError as error:
        raise ImportError(
            "An audit's page needs Jinja2. Install it, or this package's 'html' extra."
        ) from error
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    source = resources.files(__package__).joinpath("page.html.jinja")
    packages = ["sklearn_fairens", "sklearn", "numpy", "scipy", "pandas"]
    versions = [f"{name} {import_module(name).__version__}" for name in packages]
    return environment.from_string(source.read_text(encoding="utf-8")).render(
        title=title,
        standalone=standalone,
        method=method,
        class_note=class_note(method.positive_class),
        findings=findings(audit, method),
        limits=_limits(audit, method),
        gaps=_gaps(audit.summary),
        sections=list(_sections(audit, method)),
        left_out=_left_out(audit.left_out),
        has_labels="tp" in audit.by_group,
        has_scores="mean_score" in audit.by_group,
        versions=[*versions, f"Python {platform.python_version()}"],
    )


def _cell(value: float, show: Format, ends: Any = (np.nan, np.nan)) -> PageCell:
    if np.isnan(value):
        return PageCell("n/a")
    lower, upper = ends
    if np.isnan(lower) or lower == upper:
        return PageCell(show(value))
    return PageCell(show(value), f"{show(lower)} to {show(upper)}")


def _label(group: Any, row: dict[str, Any]) -> PageCell:
    if row.get("reference"):
        return PageCell(str(group), "reference")
    return PageCell(str(group), "" if row.get("compared", True) else "not compared")


def _table(caption: str, rows: pd.DataFrame, columns: dict[str, Any]) -> PageTable:
    header = [str(name).capitalize() for name in rows.index.names]
    body = []
    for key, row in zip(rows.index, rows.to_dict("records"), strict=True):
        *strata, group = key if rows.index.nlevels > 1 else [key]
        cells = [PageCell(str(stratum)) for stratum in strata] + [_label(group, row)]
        for name, (_, show) in columns.items():
            ends = [row.get(f"{name}_{end}", np.nan) for end in ("lower", "upper")]
            cells.append(_cell(row[name], show, ends))
        body.append(cells)
    titles = [title for title, _ in columns.values()]
    return PageTable(caption, header + titles, body, len(header))


def _present(rows: pd.DataFrame, names: list[str]) -> dict[str, tuple[str, Format]]:
    return {n: _COLUMNS[n] for n in names if n in rows and rows[n].notna().any()}


def _chart(rows: pd.DataFrame, rate: str) -> Chart:
    values = rows[[rate, f"{rate}_lower", f"{rate}_upper"]].to_numpy()
    highest = np.nanmax(values)
    top = next((end for end in _AXIS_ENDS if highest <= end), 1)
    places = (100 * values / top).round(2)
    marks = [
        (
            _label(group, row),
            _count(row["count"]),
            [] if np.isnan(at[0]) else at.tolist(),
        )
        for group, row, at in zip(
            rows.index, rows.to_dict("records"), places, strict=True
        )
    ]
    center, lines = places[rows["reference"].to_numpy().argmax(), 0], {}
    if not np.isnan(center):
        lines["reference"] = center
        if rate == "selection_rate":
            lines["fifths"] = round(FOUR_FIFTHS * center, 2)
    return Chart(_COLUMNS[rate][0], top, marks, lines)


def _sections(
    audit: Any, method: AuditMethod
) -> Iterator[tuple[str, list[PageTable], list[Chart]]]:
    strata = {}
    if audit.by_stratum is not None:
        strata = {(a, c): rows for a, c, rows in parts(audit.by_stratum)}
    for attribute, label, rows in parts(audit.by_group):
        tables = [
            _table(caption, rows, columns)
            for caption, names in _TABLES.items()
            if (columns := _present(rows, names))
        ]
        if own := {name: (name, _number) for name in method.own_columns}:
            tables.append(_table("Further measures", rows, own))
        if strata:
            cells = strata[attribute, label]
            names = [n for n in _TABLES["Selection"] if n != "share"] + _CHARTS[1:]
            tables.append(
                _table(f"Within each {method.given}", cells, _present(cells, names))
            )
        positive = method.positive_class if label is None else label
        charts = [_chart(rows, rate) for rate in _present(rows, _CHARTS)]
        yield f"By {attribute} (positive class: {positive})", tables, charts


def _limits(audit: Any, method: AuditMethod) -> PageTable:
    header = ["Limit", "Verdict", "Estimate"]
    both = "regression_estimate" in audit.limits
    rows = []
    for limit, row in zip(method.limits, audit.limits.itertuples(), strict=True):
        text = limit_in_words(limit)
        rows.append(
            [
                PageCell(text[0].upper() + text[1:]),
                PageCell(row.verdict),
                _cell(row.estimate, decimal, (row.lower, row.upper)),
                *([_cell(row.regression_estimate, decimal)] if both else []),
            ]
        )
    return PageTable("", header + ["By regression"] * both, rows, 2)


def _gaps(summary: pd.DataFrame) -> PageTable:
    rows = [
        [
            PageCell(str(row.attribute)),
            PageCell(words(row.metric)),
            _cell(row.estimate, decimal, (row.lower, row.upper)),
            _cell(row.noise_floor, decimal),
        ]
        for row in summary.itertuples()
    ]
    return PageTable("", ["Attribute", "Measure", "Estimate", "Noise floor"], rows, 2)


def _left_out(table: pd.DataFrame) -> PageTable:
    rows = [
        [
            PageCell(str(comparison)),
            PageCell(which),
            PageCell(reason),
            PageCell(_count(count)),
        ]
        for comparison, which, count, reason in table.itertuples(index=False)
    ]
    return PageTable("", ["Comparison", "Which rows", "Reason", "Rows"], rows, 3)
