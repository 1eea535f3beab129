"""Check the non-sensitive columns of X and turn them into points."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config

from ..._sensitive import Attribute, column_labels, get_column, is_text, take_rows
from ..._utils import Array, Table, warn
from ...exceptions import SensitiveAttributeWarning
from ._neighbors import Points, rows_per_block, slices

# The squares of larger differences could overflow.
MAX_RANGE = 1e150
# A float holds every integer up to this.
_MAX_EXACT_INTEGER = 2**53
# Rows copied at once, at least: each column of a block costs a call.
_MIN_COPIED_ROWS = 1024
# Nearly every column is ruled out by its first rows, at no cost on a large X.
_HEAD = slice(1000)


def read_points(X: Table, left_out: Collection[int], scale: str | None) -> Points:
    """Return the points made of the columns of X that are not `left_out`."""
    if len(left_out) == X.shape[1]:
        raise ValueError(
            "X has only sensitive columns, but distances are measured on the other "
            "ones. Pass X with all its features."
        )
    if sparse.issparse(X):
        return _read_sparse(X, left_out, scale)

    labels = column_labels(X)
    names, numeric, text = [], [], []
    for position, name in enumerate(labels):
        if position in left_out:
            continue
        column = get_column(X, position)
        if is_text(column):
            text.append(_read_text(name, column))
        else:
            names.append(name)
            numeric.append(_numeric_column(name, column))

    numbers = _stack(numeric, X.shape[0])
    ranges = _check_ranges(names, numbers.min(axis=0), numbers.max(axis=0))
    n_levels = np.array([int(codes.max()) + 1 for codes in text], dtype=np.intp)
    spans = _spans(ranges, scale)
    extent = (ranges / spans).max(initial=1)
    return Points(numbers, spans, _stack(text, X.shape[0]), n_levels, extent=extent)


def read_dense_points(X: Table, left_out: Collection[int], scale: str | None) -> Points:
    """Return points whose `numbers` are all their coordinates, dummies first.

    A metric that is not a norm also depends on the origin and on constant columns.
    """
    if sparse.issparse(X):
        _check_dense_fits(*X.shape)
        X = X.toarray()
    points = read_points(X, left_out, scale)
    _check_dense_fits(len(points), points.n_coordinates)
    numbers = np.hstack([*points.dummies(slice(None)), points.numbers], dtype=float)
    if scale is not None:
        numbers -= numbers.min(axis=0)
        numbers /= _spans(numbers.max(axis=0), scale)
    spans, none = np.ones(numbers.shape[1]), slice(0)
    return Points(
        numbers,
        spans,
        points.codes[:, none],
        points.n_levels[none],
        None,
        points.extent,
    )


def _check_dense_fits(n_rows: int, n_coordinates: int) -> None:
    needed, allowed = 8 * n_rows * n_coordinates / 2**20, get_config()["working_memory"]
    if needed > allowed:
        raise ValueError(
            f"A metric other than 'euclidean' needs X as a dense array of {n_rows} by "
            f"{n_coordinates}, which takes {needed:,.0f} MiB: more than working_memory="
            f"{allowed}. Use fewer rows or columns, or raise the limit with "
            "sklearn.set_config(working_memory=...)."
        )


def _read_text(name: Any, column: Any) -> Array:
    try:
        codes, levels = pd.factorize(column)
    except TypeError as error:
        raise _unreadable_error(name, column) from error
    if codes.min() < 0:
        raise _missing_error(name)
    return codes.astype(np.min_scalar_type(len(levels)))


def _numeric_column(name: Any, column: Any) -> Array:
    values = np.asarray(column)
    if values.dtype.kind == "O":
        if pd.isna(values).any():
            raise _missing_error(name)
        kind = pd.api.types.infer_dtype(values)
        if kind in ("floating", "mixed-integer-float", "decimal", "boolean"):
            values = values.astype(np.float64)
        elif kind == "integer":
            low = values.min() if np.abs(values).max() > _MAX_EXACT_INTEGER else 0
            values = (values - low).astype(np.float64)
    if values.dtype.kind not in "biuf":
        raise _unreadable_error(name, column)
    if values.dtype.kind in "iu" and values.itemsize == 8:
        low, high = values.min(), values.max()
        if max(-int(low), int(high)) > _MAX_EXACT_INTEGER:
            # As floats, neighbouring integers of this size would be equal.
            return (values - low).astype(np.uint64)
    return values.astype(np.float64) if values.itemsize > 8 else values


def _stack(columns: list[Array], n_rows: int) -> Array:
    """Copy columns into rows of the smallest dtype that holds them all."""
    dtype = np.result_type(np.uint8, *{column.dtype for column in columns})
    table = np.empty((n_rows, len(columns)), dtype=dtype)
    for block in slices(n_rows, max(rows_per_block(len(columns)), _MIN_COPIED_ROWS)):
        for position, column in enumerate(columns):
            table[block, position] = column[block]
    return table


def _read_sparse(X: Table, left_out: Collection[int], scale: str | None) -> Points:
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X has dtype {X.dtype}. Convert it to real numbers.")
    kept = np.setdiff1d(X.indices, list(left_out))
    matrix = sparse.csr_array(X[:, kept], dtype=np.float64)
    matrix.sum_duplicates()
    lows, highs = np.zeros((2, len(kept)))
    if len(kept):
        lows = matrix.min(axis=0).toarray().ravel()
        highs = matrix.max(axis=0).toarray().ravel()
    ranges = _check_ranges(kept.tolist(), lows, highs)
    spans = _spans(ranges, scale)
    if scale is not None:
        # Only a column with no zero can lie far from 0, and shifting it fills nothing.
        matrix.data -= np.clip(0, lows, highs)[matrix.indices]
        matrix.data /= spans[matrix.indices]
    matrix.eliminate_zeros()
    none = np.empty((X.shape[0], 0), dtype=np.uint8)
    extent = (ranges / spans).max(initial=1)
    return Points(none, np.ones(0), none, np.zeros(0, dtype=np.intp), matrix, extent)


def _check_ranges(names: list[Any], lows: Array, highs: Array) -> Array:
    """Return each column's range; NaN and infinities show in its extremes."""
    for position in np.flatnonzero(np.isnan(lows) | np.isnan(highs)):
        raise _missing_error(names[position])
    for position in np.flatnonzero(np.isinf(lows) | np.isinf(highs)):
        raise ValueError(
            f"Column {names[position]!r} of X has infinities, which have no distance "
            "to other values. Clip them, or drop those rows."
        )
    with np.errstate(over="ignore"):
        ranges = highs.astype(np.float64) - lows
    for position in np.flatnonzero(ranges > MAX_RANGE):
        raise ValueError(
            f"Column {names[position]!r} of X has values more than {MAX_RANGE:g} "
            "apart, too far to square when computing distances. Clip or rescale it."
        )
    return ranges


def _spans(ranges: Array, scale: str | None) -> Array:
    return np.ones_like(ranges) if scale is None else np.where(ranges > 0, ranges, 1)


def _missing_error(name: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} of X has missing values (None, NaN or pd.NA), which have no "
        "distance to other values. Impute them, as with SimpleImputer, or drop those "
        "rows or that column."
    )


def _unreadable_error(name: Any, column: Any) -> ValueError:
    return ValueError(
        f"Column {name!r} of X (dtype {column.dtype}) holds neither real numbers "
        "alone nor text alone. Convert it to one of those, or drop it."
    )


def warn_of_copy(X: Table, attribute: Attribute, left_out: set[int]) -> None:
    """Warn of a column of a dense X that differs between the groups and not within."""
    if attribute.positions or sparse.issparse(X):
        return
    for position, name in enumerate(column_labels(X)):
        column = get_column(X, position)
        if (
            position not in left_out
            and _count_values(take_rows(column, _HEAD), attribute.codes[_HEAD])
            and _count_values(column, attribute.codes) > 1
        ):
            warn(
                f"Column {name!r} of X only repeats the sensitive attribute "
                f"{attribute.name!r}. It adds to every distance between the groups, "
                "which hides the model's effect and shrinks HFM towards 0. Name it in "
                "sensitive_columns, to leave it out of the distances.",
                SensitiveAttributeWarning,
            )
            return


def _count_values(column: Any, groups: Array) -> int:
    """Return the number of distinct values, or 0 if a group has more than one."""
    codes, values = pd.factorize(np.asarray(column))
    of_group = np.empty(groups.max() + 1, dtype=codes.dtype)
    of_group[groups] = codes
    return len(values) if (of_group[groups] == codes).all() else 0
