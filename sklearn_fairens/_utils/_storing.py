"""Store pandas objects as arrays and dicts, which skops takes as well as pickle."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

# The key that marks a dict as a pandas object, and says which.
_KIND = "__pandas__"


class StoresPlainly:
    """Stores its attributes with no pandas object among them."""

    def __getstate__(self) -> dict[str, Any]:
        return to_plain(dict(vars(self)))

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(from_plain(state))


def to_plain(value: Any) -> Any:
    """Replace the pandas objects in nested lists, tuples and dicts."""
    if isinstance(value, pd.DataFrame):
        data = [_plain_values(column) for _, column in value.items()]
        axes = to_plain({"index": value.index, "columns": value.columns})
        return {_KIND: "frame", "data": data, "attrs": value.attrs} | axes
    if isinstance(value, pd.Series):
        data, index = _plain_values(value), to_plain(value.index)
        return {_KIND: "series", "data": data, "index": index, "name": value.name}
    if isinstance(value, pd.MultiIndex):
        levels = [value.get_level_values(i) for i in range(value.nlevels)]
        return {_KIND: "levels", "arrays": to_plain(levels)}
    if isinstance(value, pd.RangeIndex):
        steps = {"start": value.start, "stop": value.stop, "step": value.step}
        return {_KIND: "range", "name": value.name} | steps
    if isinstance(value, pd.Index):
        return {_KIND: "index", "data": _plain_values(value), "name": value.name}
    return _map(to_plain, value)


def _plain_values(column: pd.Series | pd.Index) -> Any:
    dtype, values = column.dtype, column.array
    if isinstance(dtype, np.dtype):
        return column.to_numpy(copy=True)
    if isinstance(dtype, pd.CategoricalDtype):
        parts = {"codes": np.array(values.codes), "ordered": dtype.ordered}
        return {_KIND: "categorical", "categories": to_plain(dtype.categories)} | parts
    if isinstance(dtype, pd.IntervalDtype):
        ends = to_plain({"left": values.left, "right": values.right})
        return {_KIND: "intervals", "closed": values.closed} | ends
    with suppress(TypeError, ValueError, NotImplementedError):
        if pd.api.types.pandas_dtype(str(dtype)) == dtype:
            data = values.to_numpy(object, na_value=None)
            return {_KIND: "array", "data": data, "dtype": str(dtype)}
    # Its name does not give the dtype back, and pickle takes it as it is.
    return values


def from_plain(value: Any) -> Any:
    """Undo `to_plain`."""
    value = _map(from_plain, value)
    if type(value) is dict and _KIND in value:
        return _BUILDERS[value.pop(_KIND)](**value)
    return value


def _map(function: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: function(part) for key, part in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(function, value))
    return value


def _frame(data: list[Any], index: Any, columns: Any, attrs: Any) -> pd.DataFrame:
    parts = {i: pd.Series(values, dtype=values.dtype) for i, values in enumerate(data)}
    frame = pd.DataFrame(parts, index=range(len(index)))
    frame.index, frame.columns, frame.attrs = index, columns, attrs
    return frame


_BUILDERS: dict[str, Callable[..., Any]] = {
    "frame": _frame,
    "series": lambda data, index, name: pd.Series(data, index, data.dtype, name),
    "levels": pd.MultiIndex.from_arrays,
    "range": pd.RangeIndex,
    "index": lambda data, name: pd.Index(
        data, data.dtype, name=name, tupleize_cols=False
    ),
    "categorical": pd.Categorical.from_codes,
    "intervals": pd.arrays.IntervalArray.from_arrays,
    "array": pd.array,
}
