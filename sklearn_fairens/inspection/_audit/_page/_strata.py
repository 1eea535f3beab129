"""The page's charts and table of a gap over the strata, kept to a size that reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...._utils import Array
from .._findings import AuditMethod, Findings, plural, quoted
from .._tables import ENDS, as_text
from ._cells import PageCell, PageTable, against, impact_columns, present, table

# All sections share these, which keeps the page under 1 MB: a row takes about 500
# bytes, and a mark 20.
_PAGE_ROWS, _PAGE_MARKS = 600, 20_000
# A table of more rows is cut to the second number: about five printed pages, or two.
_MAX_ROWS, _CUT_ROWS = 200, 50
_MAX_CHARTS = 6
# The plot's size in the template's view box, and how many labels fit under it.
_WIDTH, _HEIGHT, _MAX_TICKS, _TICK_LETTERS = 1000, 150, 12, 100
# The axis ends at the first of these that holds nearly all estimates.
_AXIS_ENDS, _SHOWN_SHARE = (1.5, 2, 3, 5, 10), 0.98


class StrataChart(NamedTuple):
    """`paths` are SVG paths by their class; `lines` and `ticks` place their labels."""

    caption: PageCell
    paths: dict[str, str]
    lines: list[tuple[str, str, int]]
    ticks: list[tuple[str, int]]
    is_dense: bool


@dataclass(frozen=True)
class StrataSection:
    """One attribute's `cells` of `by_stratum`, and its `groups` of `by_group`."""

    findings: Findings
    key: tuple[Any, Any]
    groups: pd.DataFrame
    cells: pd.DataFrame

    @property
    def method(self) -> AuditMethod:
        return self.findings.method

    @property
    def strata(self) -> list[Any]:
        return self.cells.index.unique("stratum").tolist()

    def _column(self, name: str) -> Array:
        """Return a column as (stratum, group). A released audit may lack it."""
        values = self.cells.get(name, np.full(len(self.cells), np.nan))
        return np.asarray(values, float).reshape(len(self.strata), -1)

    def _standing_out(self) -> Array:
        marked = np.zeros(self._column("count").shape, dtype=bool)
        for change in self.findings.changes:
            if change.comparison.key[:2] == self.key:
                marked[:, change.comparison.group] = change.steps != 0
        return marked

    def table(self) -> PageTable:
        method, marked = self.method, self._standing_out()
        n_strata, n_groups = marked.shape
        room = min(_MAX_ROWS, _PAGE_ROWS // len(self.findings.tables))
        order, note = method.in_order(self.strata), against(self.groups)
        if marked.size > room:
            surprise = np.nan_to_num(np.abs(self._column("z_score"))).max(axis=1)
            ranked = np.lexsort([-surprise, ~marked.any(axis=1)])
            shown = ranked[: max(min(room, _CUT_ROWS) // n_groups, 1)].tolist()
            order = [s for s in order if s in shown] if method.is_ordered else shown
            note += (
                f" Of {n_strata:,} {plural(method.given)}, it shows the {len(order)} "
                "that stand out or have the clearest gaps. The findings rest on all."
            )
        rows = self.cells.assign(note=np.where(marked.ravel(), "stands out", ""))
        rows = rows.iloc[np.arange(marked.size).reshape(marked.shape)[order].ravel()]
        names = [
            "count",
            *impact_columns(method.lead_rate),
            "z_score",
            "p_value",
            "shortfall",
        ]
        return table(
            PageCell(f"By {method.given}", note),
            rows.rename_axis([method.given, "group"]),
            present(rows, names, method),
        )

    def charts(self) -> list[StrataChart]:
        """Chart the groups whose gap changes, and then the largest."""
        marked = self._standing_out()
        n_strata, n_groups = marked.shape
        groups = self.groups.iloc[:n_groups]
        ratios = self._column(f"{self.method.lead_rate}_ratio")
        drawn = ~groups["reference"].to_numpy() & np.isfinite(ratios).any(axis=0)
        ranked = np.lexsort([-groups["count"].to_numpy(), ~marked.any(axis=0)])
        room = min(_MAX_CHARTS, _PAGE_MARKS // len(self.findings.tables) // n_strata)
        return [self._chart(g, marked[:, g]) for g in ranked[drawn[ranked]][:room]]

    def _chart(self, group: int, marked: Array) -> StrataChart:
        method, strata = self.method, self.strata
        ratio = f"{method.lead_rate}_ratio"
        values = np.array([self._column(ratio + end)[:, group] for end in ENDS])
        order = np.array(method.in_order(strata))
        is_ranked = not method.is_ordered and len(strata) > _MAX_TICKS
        if is_ranked:
            order = np.argsort(values[0], kind="stable")
        highest = np.nanquantile(values[0], _SHOWN_SHARE, method="higher")
        top = next((end for end in _AXIS_ENDS if highest <= end), _AXIS_ENDS[-1])

        def height(value: Any) -> Any:
            return np.round(
                _HEIGHT * (1 - np.minimum(np.nan_to_num(value), top) / top)
            ).astype(int)

        places = np.round((np.arange(len(order)) + 0.5) * _WIDTH / len(order)).astype(
            int
        )
        paths = {"bars": "", "dots": "", "marked": ""}
        for x, stratum in zip(places, order, strict=True):
            dot, lower, upper = height(values[:, stratum])
            if np.isfinite(values[0, stratum]):
                paths["bars"] += f"M{x} {lower}V{upper}" if lower > upper else ""
                paths["marked" if marked[stratum] else "dots"] += f"M{x} {dot}h0"
        levels = {
            "grid": 0,
            "fifths": method.four_fifths,
            "reference": 1,
            "grid top": top,
        }
        lines = [(kind, f"{level:g}", height(level)) for kind, level in levels.items()]
        ticks = [] if is_ranked else _ticks([strata[i] for i in order], places)
        note = (
            f"{against(self.groups)} Dots are estimates and bars {method.level} "
            f"intervals, cut off at {top:g}."
        )
        note += " Red dots stand out." * bool(marked.any())
        note += f" The {plural(method.given)} are sorted by their ratio." * is_ranked
        caption = (
            f"Impact ratio of {quoted(self.groups.index[group])}, by {method.given}"
        )
        return StrataChart(
            PageCell(caption, note), paths, lines, ticks, len(order) > _WIDTH / 10
        )


def _ticks(strata: list[Any], places: Array) -> list[tuple[str, int]]:
    """Label evenly spaced strata, as many as fit."""
    texts = [as_text(stratum) for stratum in strata]
    n_ticks = min(len(texts), _MAX_TICKS)
    step = -(-len(texts) // n_ticks)
    letters = _TICK_LETTERS * step // len(texts) + 2
    return [
        (text if len(text) <= letters else f"{text[: letters - 1]}…", x)
        for text, x in zip(
            texts[step // 2 :: step], places[step // 2 :: step].tolist(), strict=True
        )
    ]
