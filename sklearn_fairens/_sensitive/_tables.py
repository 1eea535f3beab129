"""Read and rewrite columns of a data frame, an array or a sparse matrix.

pandas is read directly, as its column labels may repeat or be other than text. Every
other frame library is read through narwhals.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from .._utils import Array, Table, short_repr

_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "boolean")


def _wrapped(data: Any) -> Any:
    """Return narwhals' wrapper of a frame or a series other than pandas', or None."""
    if isinstance(data, pd.DataFrame | pd.Series | np.ndarray):
        return None
    wrapped = nw.from_native(data, allow_series=True, pass_through=True)
    if isinstance(wrapped, nw.LazyFrame):
        raise ValueError(
            f"The {type(data).__name__} is lazy: its rows have not been computed. "
            "Compute them first, as with .collect() in polars or .compute() in Dask."
        )
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def is_frame(X: Table) -> bool:
    """Tell whether X is a data frame of any library."""
    return isinstance(X, pd.DataFrame) or isinstance(_wrapped(X), nw.DataFrame)


def as_array(values: Any) -> Array:
    """Convert to an array without turning the numbers or NaN of a list into text."""
    wrapped = _wrapped(values)
    array = np.asarray(values) if wrapped is None else wrapped.to_numpy()
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        return np.asarray(values, dtype=object)
    return array


def as_column(values: Any) -> Any:
    """Return a pandas Series if the values have a name or a dtype, else an array."""
    if isinstance(values, pd.MultiIndex):
        values = values.to_flat_index()
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        values = pd.Series(values)
    if isinstance(values, pd.Series):
        is_arrow = isinstance(values.dtype, pd.ArrowDtype)
        if is_arrow and values.dtype.kind == "f":
            # pandas does not take an Arrow column's NaN for a missing value.
            return values.astype(values.dtype.numpy_dtype)
        if (
            is_arrow
            and nw.from_native(values, series_only=True).dtype == nw.Categorical
        ):
            return values.astype(object).astype("category")
        return values
    series = _wrapped(values)
    if not isinstance(series, nw.Series):
        return as_array(values)
    categorical = isinstance(series.dtype, nw.Categorical | nw.Enum)
    if categorical:
        return pd.Series(series.to_list(), dtype="category", name=series.name or None)
    return pd.Series(series.to_numpy(), name=series.name or None)


def as_table(X: Any) -> Table:
    """Return X in a form that has rows and columns, with its values untouched."""
    if not sparse.issparse(X) and not is_frame(X):
        given, X = X, as_array(X)
        if not X.shape:
            raise ValueError(
                f"X is {short_repr(given)}, where a table with rows and columns is "
                "needed. Pass a DataFrame or a 2-D array."
            )
    if len(X.shape) != 2:
        raise ValueError(
            f"X must have rows and columns, got shape {X.shape}. Reshape your data, "
            "or pass a DataFrame."
        )
    if 0 in X.shape:
        missing = "sample" if X.shape[0] == 0 else "feature"
        raise ValueError(
            f"X has 0 {missing}(s) (shape={X.shape}) while a minimum of 1 is required."
        )
    return X.tocsr() if sparse.issparse(X) else X


def column_names(X: Table) -> list[Any] | None:
    """Return the column labels of a data frame, and None for other tables."""
    if isinstance(X, pd.DataFrame):
        return list(X.columns)
    return _wrapped(X).columns if is_frame(X) else None


def column_labels(X: Table) -> list[Any]:
    """Return the columns' names, or their positions if X has no names."""
    return column_names(X) or list(range(X.shape[1]))


def native_columns(X: Table, positions: Iterable[int]) -> dict[int, Any]:
    """Return columns as X's own library holds them, for `replace_columns`."""
    if isinstance(X, pd.DataFrame):
        return {p: X.iloc[:, p] for p in positions}
    if is_frame(X):
        return {p: _wrapped(X)[:, p].to_native() for p in positions}
    if sparse.issparse(X):
        return {p: X[:, [p]].toarray().ravel() for p in positions}
    return {p: X[:, p] for p in positions}


def get_column(X: Table, position: int) -> Any:
    """Return one column to read: a pandas Series or a dense 1-D array."""
    return as_column(native_columns(X, [position])[position])


def is_text(column: Any) -> bool:
    """Tell whether a column holds categories or text, as opposed to numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return pd.api.types.infer_dtype(column) in ("string", "bytes", "mixed")


def take_rows(X: Any, rows: Array | slice) -> Any:
    """Select rows of a table, or entries of a column, by position."""
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[rows]
    wrapped = _wrapped(X)
    return X[rows] if wrapped is None else wrapped[rows].to_native()


def copy_table(X: Table) -> Table:
    """Return a copy that can be written to without changing X."""
    wrapped = _wrapped(X)
    return X.copy() if wrapped is None else wrapped.clone().to_native()


def replace_columns(X: Table, columns: Mapping[int, Any]) -> Table:
    """Return a new table in which `columns`, from `native_columns`, replace X's."""
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        for position, column in columns.items():
            own = (
                column
                if isinstance(column, pd.Series)
                else pd.Series(as_column(column))
            )
            X.isetitem(position, own.set_axis(X.index))
        return X
    if is_frame(X):
        frame = _wrapped(X)
        named = [_series_for(frame, p, column) for p, column in columns.items()]
        return frame.with_columns(named).to_native()
    if sparse.issparse(X):
        return _replace_sparse_columns(X, columns)
    X = X.copy()
    for position, column in columns.items():
        X[:, position] = column
    return X


def _series_for(frame: Any, position: int, column: Any) -> Any:
    """Return the column as a series of the frame's own library."""
    name, series = frame.columns[position], _wrapped(column)
    if series is not None and series.implementation is frame.implementation:
        return series.alias(name)
    return nw.new_series(name, as_column(column).tolist(), backend=frame.implementation)


def _replace_sparse_columns(X: Table, columns: Mapping[int, Array]) -> Table:
    positions = np.array(list(columns), dtype=X.indices.dtype)
    old = X.tocoo()
    kept = ~np.isin(old.col, positions)
    new = sparse.coo_array(np.column_stack(list(columns.values())))
    data = np.concatenate([old.data[kept], new.data])
    rows = np.concatenate([old.row[kept], new.row])
    cols = np.concatenate([old.col[kept], positions[new.col]])
    return type(X)((data, (rows, cols)), shape=X.shape)


def read_numbers(y: Any, name: str) -> Array:
    """Return one column of finite real numbers, as floats."""
    values = as_array(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim != 1 or len(values) == 0:
        raise ValueError(
            f"{name} must be one non-empty column of numbers, got shape "
            f"{values.shape}. With several outputs, measure one at a time."
        )
    if pd.isna(values).any():
        raise ValueError(f"{name} has missing values (NaN). Drop those rows.")
    if pd.api.types.infer_dtype(values) not in _NUMBERS:
        raise ValueError(
            f"{name} must hold real numbers, got {values[:3].tolist()}. Convert it, or "
            "treat it as classes."
        )
    amounts = values.astype(np.float64)
    if np.isinf(amounts).any():
        raise ValueError(f"{name} has infinities. Clip them, or drop those rows.")
    return amounts


def with_floats(X: Table, columns: Mapping[int, Array]) -> Table:
    """Return a new table in which float64 columns replace X's, whatever their dtype."""
    if isinstance(X, pd.DataFrame):
        return replace_columns(X, {p: pd.Series(v) for p, v in columns.items()})
    if is_frame(X):
        backend = nw.from_native(X).implementation
        series = {p: nw.new_series("", v, backend=backend) for p, v in columns.items()}
        return replace_columns(X, {p: s.to_native() for p, s in series.items()})
    dtype = np.float64 if X.dtype.kind in "biuf" else object
    return replace_columns(X.astype(dtype, copy=False), columns)


def take_columns(X: Table, positions: Sequence[int]) -> Table:
    """Select columns by position."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, list(positions)]
    if is_frame(X):
        return nw.from_native(X)[:, list(positions)].to_native()
    return X[:, positions]
