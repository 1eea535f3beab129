"""Merge the rows in memory that an audit can't tell apart into one row with a count."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import Tally
from ...._sensitive import factorize
from ...._utils import Array
from ._arguments import Columns

# These usually hold every combination, which saves a pass over the rest.
_FIRST_ROWS = 20_000


def counted(columns: Columns) -> Columns:
    """Return one row for each combination of groups, strata, label and decision."""
    named = {"y_true": columns.y_true, "y_pred": columns.y_pred}
    keys = [*columns.features.items(), *(k for k in named.items() if k[1] is not None)]
    cells, n_cells = _combinations(keys)
    tally, weights = columns.tally, columns.sample_weight
    people = np.bincount(cells, None if tally is None else tally.counts, n_cells)
    seen = np.flatnonzero(people)
    merged = columns.take(_examples(cells, seen))
    people = people[seen].astype(np.float64)
    if weights is None:
        return replace(merged, tally=Tally(people, people, np.ones_like(people)))
    squares = np.bincount(cells, weights**2 if tally is None else tally.squares)
    largest = np.zeros(n_cells)
    np.maximum.at(largest, cells, weights if tally is None else tally.largest)
    return replace(
        merged,
        sample_weight=np.bincount(cells, weights)[seen],
        tally=Tally(people, squares[seen], largest[seen]),
    )


def _examples(cells: Array, seen: Array) -> Array:
    """Return a row for each of the cells that are seen."""
    examples = np.full(seen[-1] + 1, -1)
    for rows in cells[:_FIRST_ROWS], cells:
        examples[rows] = np.arange(len(rows))
        if (examples[seen] >= 0).all():
            break
    return examples[seen]


def _combinations(columns: list[tuple[Any, Any]]) -> tuple[Array, int]:
    """Return a number for each row's combination of values, and a bound on those."""
    cells, n_cells = np.zeros(len(columns[0][1]), dtype=np.uint8), 1
    for name, column in columns:
        codes, first, last = _codes(name, column)
        n_cells *= last - first + 1
        # The narrowest type is several times faster. A step may wrap round, but the
        # result fits.
        cells = cells.astype(np.min_scalar_type(n_cells), copy=False)
        cells *= last - first + 1
        cells += codes.astype(cells.dtype)
        cells -= np.array(first).astype(cells.dtype)
        if n_cells > len(cells):
            cells, seen = pd.factorize(cells)
            n_cells = len(seen)
    return cells.astype(np.intp), n_cells


def _codes(name: Any, column: Any) -> tuple[Array, int, int]:
    """Return whole numbers that stand for the values, with the least and the most."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes, -1, len(column.dtype.categories)
    # Small whole numbers are their own codes, which saves hashing them.
    if isinstance(column.dtype, np.dtype) and np.can_cast(column.dtype, np.intp):
        values = np.asarray(column)
        first, last = int(values.min()), int(values.max())
        if max(-first, last) < len(values):
            return values, first, last
    codes, uniques = factorize(name, column, sort=False)
    return codes, -1, len(uniques)
