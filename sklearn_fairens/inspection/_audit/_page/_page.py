"""Gather what the page shows, and fill in its template."""

import platform
from collections.abc import Iterator, Mapping
from functools import partial
from importlib import import_module, resources
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._findings import (
    IMPACT_RATIO_RATES,
    AuditMethod,
    Findings,
    beside,
    decimal,
    limit_in_words,
    plural,
    quoted,
    rate_in_words,
    whole,
    words,
)
from .._tables import ALL_ROWS, UNKNOWN, as_text, listing, parts
from ._cells import PageCell, PageTable, cell, group_tables, label, present
from ._strata import StrataChart, StrataSection

# A chart's axis ends at the first of these round numbers that holds all its marks.
_AXIS_ENDS = 0.002, 0.01, 0.04, 0.1, 0.2, 0.4, 0.6, 0.8
# More groups or strata than this, left out for one reason, share a row.
_MAX_LEFT_OUT = 12
_PACKAGES = {
    "sklearn_fairens": "sklearn-fairens",
    "sklearn": "scikit-learn",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "pandas": "pandas",
}


class Chart(NamedTuple):
    """Marks are a label, a size, and an estimate with its ends in % of the width."""

    caption: str
    top: float
    marks: list[tuple[PageCell, str, list[float]]]
    lines: dict[str, float]


class Section(NamedTuple):
    heading: str
    tables: list[PageTable]
    charts: list[Chart]
    strata_charts: list[StrataChart]
    strata_table: PageTable | None


def render(
    findings: Findings, title: str, about: Mapping[Any, Any], standalone: bool
) -> str:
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
    versions = [
        f"{name} {import_module(p).__version__}" for p, name in _PACKAGES.items()
    ]
    audit, method = findings.audit, findings.method
    return environment.from_string(source.read_text(encoding="utf-8")).render(
        title=title,
        about=[(str(name), _in_words(value)) for name, value in about.items()],
        standalone=standalone,
        method=method,
        strata=plural(method.given),
        findings=findings.sentences(),
        limits=_limits(audit.limits, method),
        people=_people(findings),
        sections=list(_sections(findings)),
        gaps=_gaps(audit.summary),
        left_out=_left_out(audit.left_out, method),
        columns=set(audit.by_group) - set(method.own_columns),
        versions=[*versions, f"Python {platform.python_version()}"],
    )


def _in_words(value: Any) -> str:
    """Return a value of `about` as text, with a line for each of several items."""
    if isinstance(value, Mapping):
        return "\n".join(f"{name}: {_in_words(own)}" for name, own in value.items())
    if pd.api.types.is_list_like(value):
        return "\n".join(map(_in_words, value))
    return "" if pd.isna(value) else as_text(value)


def _chart(rows: pd.DataFrame, rate: str, method: AuditMethod) -> Chart:
    values = rows[[rate, f"{rate}_lower", f"{rate}_upper"]].to_numpy()
    highest = np.nanmax(values)
    top = next((end for end in _AXIS_ENDS if highest <= end), 1)
    places = (100 * values / top).round(2)
    marks = [
        (
            label(group, row),
            whole(row["count"]),
            [] if np.isnan(at[0]) else at.tolist(),
        )
        for group, row, at in zip(
            rows.index, rows.to_dict("records"), places, strict=True
        )
    ]
    center, lines = places[rows["reference"].to_numpy().argmax(), 0], {}
    if not np.isnan(center):
        lines["reference"] = center
        if rate in IMPACT_RATIO_RATES:
            lines["fifths"] = round(method.four_fifths * center, 2)
    return Chart(
        rate_in_words(rate, method).capitalize(),
        top,
        marks,
        {k: x for k, x in lines.items() if x <= 100},
    )


def _sections(findings: Findings) -> Iterator[Section]:
    method, by_stratum = findings.method, findings.audit.by_stratum
    cells = (
        {} if by_stratum is None else {(a, c): rows for a, c, rows in parts(by_stratum)}
    )
    for key, rows in findings.tables.items():
        attribute, positive = key
        rates = [method.lead_rate, "false_positive_rate", "false_negative_rate"]
        strata = StrataSection(findings, key, rows, cells[key]) if cells else None
        yield Section(
            f"By {attribute}"
            + ("" if positive is None else f", for the class {quoted(positive)}"),
            list(group_tables(rows, method)),
            [_chart(rows, rate, method) for rate in present(rows, rates, method)],
            strata.charts() if strata else [],
            strata.table() if strata else None,
        )


def _limits(limits: pd.DataFrame, method: AuditMethod) -> PageTable:
    header = ["Limit", "Verdict", "Estimate"]
    both = "regression_estimate" in limits
    rows = []
    for limit, row in zip(method.limits, limits.itertuples(), strict=True):
        text, figure = (
            limit_in_words(limit, method),
            partial(beside, bounds=limit.bound),
        )
        rows.append(
            [
                PageCell(text[0].upper() + text[1:]),
                PageCell(row.verdict),
                cell(row.estimate, figure, (row.lower, row.upper)),
                *([cell(row.regression_estimate, figure)] if both else []),
            ]
        )
    return PageTable(PageCell(""), header + ["By regression"] * both, rows, 2)


def _people(findings: Findings) -> PageTable:
    """Count, for each attribute, who is in a compared group and who is not."""
    rows = []
    for attribute, groups in {
        a: rows for (a, _), rows in findings.tables.items()
    }.items():
        counts, compared = groups["count"], groups["compared"]
        is_unknown = ~compared & (groups.index == UNKNOWN)
        small = counts[~compared & ~is_unknown]
        n_small = f"{len(small)} group{'s' * (len(small) > 1)}" if len(small) else ""
        rows.append(
            [
                PageCell(str(attribute)),
                PageCell(whole(counts.sum())),
                PageCell(whole(counts[compared].sum())),
                PageCell(whole(counts[is_unknown].sum())),
                PageCell(whole(small.sum()), n_small),
            ]
        )
    header = [
        "Attribute",
        "People",
        "In compared groups",
        "Unknown",
        "In groups left out as small",
    ]
    return PageTable(PageCell(""), header, rows)


def _gaps(summary: pd.DataFrame) -> PageTable:
    rows = [
        [
            PageCell(str(row.attribute)),
            PageCell(words(row.metric)),
            cell(row.estimate, decimal, (row.lower, row.upper)),
            cell(row.noise_floor, decimal),
        ]
        for row in summary.itertuples()
        if row.metric != "median_score"
    ]
    return PageTable(
        PageCell(""), ["Attribute", "Measure", "Estimate", "Noise floor"], rows, 2
    )


def _left_out(table: pd.DataFrame, method: AuditMethod) -> PageTable:
    limits = {
        repr(limit): f"The limit that {limit_in_words(limit, method)}"
        for limit in method.limits
    }
    rows = []
    for (comparison, reason), own in table.groupby(
        ["comparison", "reason"], sort=False
    ):
        if comparison not in limits and own["rows"].tolist() == [ALL_ROWS]:
            # The table's own reason is the error, with advice for the programmer.
            reason = "it has too many groups, too few large ones, or not its reference"
        entries = list(zip(own["rows"], own["count"], strict=True))
        if len(entries) > _MAX_LEFT_OUT:
            entries = [(listing(own["rows"]), own["count"].sum())]
        name = limits.get(comparison, f"By {comparison}")
        rows += [
            [*map(PageCell, (name, which, reason, whole(n)))] for which, n in entries
        ]
    return PageTable(PageCell(""), ["Comparison", "Who", "Reason", "People"], rows, 3)
