"""An audit's counts, rates and comparisons, for each group and each stratum."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._measurement import GapMeasurement, Groups, Predictions, Rate
from ..._utils import Array, divide, rounded
from ...criteria import Difference
from ._summary import joined

UNKNOWN = "(unknown)"
ENDS = ("", "_lower", "_upper")
# Each column is an array that broadcasts to (class, group).
Columns = dict[str, Any]
# Some rows of a table: the keys of their groups, and their columns.
Part = tuple[list[tuple], Columns]


def group_columns(
    measured: GapMeasurement, rates: Sequence[Rate], tail: float
) -> Columns:
    """Return each group's counts, its rates, and how they compare."""
    groups = measured.groups
    references = find_references(measured)
    is_reference = references == np.arange(len(groups.levels))
    return (
        _counts(measured, rates)
        | rate_columns(measured, rates, tail)
        | comparison_columns(measured, rates, tail)
        | {"compared": groups.kept, "reference": is_reference}
    )


def as_one_group(rows: Predictions) -> GapMeasurement:
    """Count rows that are compared with no others."""
    groups = _apart(np.zeros(len(rows.truth), dtype=np.intp), 1)
    return GapMeasurement(Difference("selection_rate"), rows, groups)


def unknown_columns(
    measured: GapMeasurement, rates: Sequence[Rate], tail: float
) -> Columns:
    """Return the counts and rates of the rows from `as_one_group`."""
    return (
        _counts(measured, rates)
        | rate_columns(measured, rates, tail)
        | {"compared": False, "reference": False}
    )


def stratum_columns(
    measured: GapMeasurement, rates: Sequence[Rate], tail: float
) -> Columns:
    """Return counts and rates for each cell, compared within its stratum."""
    groups, size = measured.groups, len(measured.groups.levels)
    cells = measured.under(
        Difference(list(rates)), _apart(groups.codes, groups.n_cells)
    )
    columns = _counts(measured, rates, by_cell=True) | rate_columns(cells, rates, tail)
    centers = find_references(measured) + np.arange(groups.n_cells) // size * size
    for rate in rates:
        own = columns[rate.name]
        center = np.take_along_axis(own, centers, axis=-1)
        center = np.where(np.tile(groups.kept, groups.n_strata), center, np.nan)
        columns[f"{rate.name}_difference"] = own - center
        columns[f"{rate.name}_ratio"] = divide(own, center)
    return columns


def find_references(measured: GapMeasurement) -> Array:
    """Return the named reference, or else the most selected group, as (class, 1)."""
    selected = measured.under(Difference("selection_rate")).rates(measured.outcomes)[0]
    if measured.groups.reference is not None:
        return np.full((len(selected), 1), measured.groups.reference)
    return rounded(np.nan_to_num(selected, nan=-1)).argmax(axis=-1, keepdims=True)


def rate_columns(
    measured: GapMeasurement, rates: Sequence[Rate], tail: float
) -> Columns:
    groups = measured.groups
    if groups.strata is None:
        # A group that is too small to compare still has rates of its own.
        groups = replace(groups, kept=np.ones_like(groups.kept))
    values = measured.under(Difference(list(rates)), groups).group_rates(tail)
    return _with_ends([rate.name for rate in rates], values)


def comparison_columns(
    measured: GapMeasurement, rates: Sequence[Rate], tail: float
) -> Columns:
    if measured.groups.reference is None:
        # The data chose the reference, so an interval must hold for any choice.
        tail /= measured.groups.kept.sum() - 1
    both = measured.under(Difference(list(rates))).comparisons(
        find_references(measured), tail
    )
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


def _apart(codes: Array, size: int) -> Groups:
    return Groups(None, codes, np.arange(size), np.ones(size, dtype=bool))


def row_counts(measured: GapMeasurement) -> Array:
    """Return the outcomes (class, cell, 2, 2) in rows, whatever their weights."""
    if measured.rows.sample_weight is not None:
        measured = measured.unweighted()
    exact = measured.groups_are_known
    return measured.outcomes.round().astype(np.int64) if exact else measured.outcomes


def _counts(
    measured: GapMeasurement, rates: Sequence[Rate], by_cell: bool = False
) -> Columns:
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
    columns["selected"] = tp + fp
    if any(rate.reads_labels for rate in rates):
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
    values = {
        name: np.concatenate(
            [
                np.broadcast_to(
                    columns.get(name, np.nan), (len(classes), len(some))
                ).T.ravel()
                for some, columns in parts
            ]
        )
        for name in dict.fromkeys(name for _, columns in parts for name in columns)
    }
    weights = rows.sample_weight
    values["share"] /= len(rows.truth) if weights is None else weights.sum()
    levels, codes = zip(*map(_encode, zip(*keys, strict=True)), strict=True)
    return pd.DataFrame(values, pd.MultiIndex(levels, codes, names=names))


def _encode(labels: Sequence[Any]) -> tuple[pd.Index, list[int]]:
    """Number labels as they appear, which keeps partial look-ups free of warnings."""
    # True equals 1. Where both occur, the number is the better name for both.
    spelling = {v: v for v in labels} | {v: v for v in labels if type(v) is not bool}
    position = {label: code for code, label in enumerate(spelling)}
    return pd.Index(list(spelling.values()), object), [position[v] for v in labels]
