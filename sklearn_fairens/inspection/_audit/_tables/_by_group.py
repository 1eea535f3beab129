"""An audit's counts, rates and comparisons, for each group and each stratum."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import GapMeasurement, Predictions, Rate, groups_apart
from ...._utils import Array, divide, rounded
from ....criteria import Difference
from ._summary import joined

UNKNOWN = "(unknown)"
ENDS = ("", "_lower", "_upper")
# Each column is an array that broadcasts to (class, group).
Columns = dict[str, Any]
# Some rows of a table: the keys of their groups, and their columns.
Part = tuple[list[tuple], Columns]


def as_one_group(rows: Predictions) -> GapMeasurement:
    """Count rows that are compared with no others."""
    groups = groups_apart(np.zeros(len(rows.truth), dtype=np.intp), 1)
    return GapMeasurement(Difference("selection_rate"), rows, groups)


def find_references(measured: GapMeasurement, favorable: bool = True) -> Array:
    """Return the named reference, or else the most favored group, as (class, 1)."""
    groups, selection = measured.groups, measured.under(Difference("selection_rate"))
    rates = selection.rates(measured.outcomes)[0]
    if groups.reference is not None:
        return np.full((len(rates), 1), groups.reference)
    if np.isnan(rates).all():
        # No stratum has every group, so there is no average to go by.
        sums = groups.by_stratum(np.array(selection.sums(measured.outcomes))[:, 0])
        hits, trials = sums.sum(axis=-2)
        rates = divide(hits, trials * groups.kept)
    favor = np.nan_to_num(rates if favorable else 1 - rates, nan=-1)
    return rounded(favor).argmax(axis=-1, keepdims=True)


def rate_columns(
    measured: GapMeasurement, rates: Sequence[Rate], tail: float, by_cell: bool = False
) -> Columns:
    """Return each group's own rates, or each cell's."""
    measured = measured.under(Difference(list(rates)))
    if by_cell or measured.groups.strata is None:
        # A group that is too small to compare still has rates of its own.
        measured = measured.cell_by_cell()
    return _with_ends([rate.name for rate in rates], measured.group_rates(tail))


def comparison_columns(
    measured: GapMeasurement,
    rates: Sequence[Rate],
    references: Array,
    tail: float,
    by_cell: bool = False,
) -> Columns:
    """Compare each group with the reference, or each cell with that of its stratum."""
    groups, gap = measured.groups, Difference(list(rates))
    if groups.reference is None:
        # The data chose the reference, so an interval must hold for any choice.
        tail /= groups.kept.sum() - 1
    if by_cell:
        kept, size = np.tile(groups.kept, groups.n_strata), len(groups.levels)
        references = references + np.arange(groups.n_cells) // size * size
        groups = replace(groups_apart(groups.codes, groups.n_cells), kept=kept)
    both = measured.under(gap, groups).comparisons(references, tail)
    columns: Columns = {}
    for kind, values in zip(("difference", "ratio"), both, strict=True):
        columns |= _with_ends([f"{rate.name}_{kind}" for rate in rates], values)
    return columns


def _with_ends(names: list[str], values: Array) -> Columns:
    """Name the values (end, rate, class, group), with the estimates first."""
    values = np.where(np.isnan(values[0]), np.nan, values)
    estimates = dict(zip(names, values[0], strict=True))
    return estimates | {
        name + ENDS[end]: values[end, position]
        for position, name in enumerate(names)
        for end in (1, 2)
    }


def row_counts(measured: GapMeasurement) -> Array:
    """Return the outcomes (class, cell, 2, 2) in rows, whatever their weights."""
    if measured.rows.sample_weight is not None:
        measured = measured.unweighted()
    exact = measured.groups_are_known
    return measured.outcomes.round().astype(np.int64) if exact else measured.outcomes


def count_columns(
    measured: GapMeasurement, has_labels: bool, by_cell: bool = False
) -> Columns:
    """Return the numbers of people, whatever their weights, and their share."""

    def add_up(outcomes: Array) -> Array:
        last = np.moveaxis(outcomes, (2, 3), (0, 1))
        return last if by_cell else measured.groups.by_stratum(last).sum(axis=-2)

    (tn, fp), (fn, tp) = add_up(row_counts(measured))
    weight = add_up(measured.outcomes).sum(axis=(0, 1))
    # The caller divides the weight by that of all rows, known or not.
    columns = {"count": tn + fp + fn + tp, "share": weight}
    if measured.rows.sample_weight is not None:
        squares = add_up(measured.squared_outcomes).sum(axis=(0, 1))
        columns["effective_count"] = divide(weight**2, squares)
    columns["above_median" if measured.rows.are_scores else "selected"] = tp + fp
    if has_labels:
        columns |= {"tp": tp, "fp": fp, "fn": fn, "tn": tn}
    return columns


def labels_of(levels: Array) -> list[Any]:
    """Return what a table calls each group or stratum."""
    return [joined(v) if isinstance(v, tuple) else v for v in levels.tolist()]


def stack(parts: list[Part], names: list[str], rows: Predictions) -> pd.DataFrame:
    """Make one table of parts, each with its groups' keys and their columns."""
    classes = rows.classes[rows.positives].tolist()
    keys = [key for some, _ in parts for key in some]
    if len(classes) > 1:
        keys, names = [(*k, c) for k in keys for c in classes], [*names, "class"]

    def column(name: str) -> Array:
        absent = False if name == "scoring_reference" else np.nan
        pieces = (
            np.full((len(classes), len(k)), c.get(name, absent)) for k, c in parts
        )
        return np.hstack(list(pieces)).T.ravel()

    names_in_order = dict.fromkeys(name for _, columns in parts for name in columns)
    values = {name: column(name) for name in names_in_order}
    values["share"] /= rows.weights.sum()
    levels, codes = zip(*map(_encode, zip(*keys, strict=True)), strict=True)
    return pd.DataFrame(values, pd.MultiIndex(levels, codes, names=names))


def _encode(labels: Sequence[Any]) -> tuple[pd.Index, list[int]]:
    """Number labels as they appear, which keeps partial look-ups free of warnings."""
    # True equals 1. Where both occur, the number is the better name for both.
    spelling = {v: v for v in labels} | {v: v for v in labels if type(v) is not bool}
    position = {label: code for code, label in enumerate(spelling)}
    return pd.Index(list(spelling.values()), object), [position[v] for v in labels]


def parts(table: pd.DataFrame) -> Iterator[tuple[Any, Any, pd.DataFrame]]:
    """Yield each attribute and class, or None for the only one, with its rows."""
    for attribute, rows in table.groupby(level="attribute", sort=False):
        rows = rows.droplevel("attribute")
        if "class" not in rows.index.names:
            yield attribute, None, rows
            continue
        for label, of_class in rows.groupby(level="class", sort=False):
            yield attribute, label, of_class.droplevel("class")
