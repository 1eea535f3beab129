"""Read an audit's columns by name from a frame, whose engine counts them if it can."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ...._measurement import Limit
from ...._utils import nearest_names, short_repr
from ._arguments import Arguments, Columns, from_values
from ._counting import counted
from ._engines import count_in_engine, in_pandas

_TAKE_SEVERAL = ("sensitive_features", "given", "y_score", "group_probabilities")
_NEEDS_ROWS = {
    "y_score": "or let the engine count them by rounded score, and pass that as counts",
    "group_probabilities": "or pass the groups themselves as sensitive_features",
    "metrics": "or use a Rate in place of a function",
}


def read_columns(
    arguments: Arguments, data: Any, limits: Sequence[Limit], has_functions: bool
) -> Columns:
    """Return the columns in memory: as counts, unless something needs the rows."""
    given = arguments._asdict() | {"metrics": has_functions or None}
    needs_rows = [name for name in _NEEDS_ROWS if given[name] is not None]
    by = [name for limit in limits for name in limit.criterion.attribute_names]
    if data is None:
        columns = from_values(arguments, by, {})
        return columns if needs_rows else counted(columns)

    frame = _as_frame(data)
    known = list(frame.columns if frame is data else frame.collect_schema())
    names = _checked_names(arguments, known)
    strata = [name for limit in limits for name in limit.criterion.stratum_names]
    # Of a limit's names, one that is no column may be that of the probabilities.
    others = [name for name in dict.fromkeys(by + strata) if name in known]
    if needs_rows and isinstance(frame, nw.LazyFrame):
        raise ValueError(
            f"{needs_rows[0]} needs the rows themselves, and only counts come back "
            "from a lazy frame. Load the columns first, as with .collect() in polars, "
            f".compute() in Dask or .df() in DuckDB, {_NEEDS_ROWS[needs_rows[0]]}."
        )
    used = list(dict.fromkeys(chain(*names, others)))
    if needs_rows or frame is data or _has_pandas_types(frame, used):
        columns = _take_columns(frame, names, by, others)
        return columns if needs_rows else counted(columns)
    return count_in_engine(frame, names, others)


def _as_frame(data: Any) -> Any:
    """Return pandas' frame as it is, and any other as narwhals wraps it."""
    if isinstance(data, pd.DataFrame):
        return data
    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        raise TypeError(
            f"data is {short_repr(data)}, where a frame of pandas, polars, PyArrow, "
            "DuckDB or Dask is needed. Make it one, or pass the columns themselves."
        )
    return frame


def _has_pandas_types(frame: Any, used: list[Any]) -> bool:
    """Tell whether PyArrow holds periods or intervals, which it can't group by."""
    schema = frame.collect_schema()
    odd = [name for name in used if schema[name] in (nw.Unknown, nw.Struct, nw.List)]
    if frame.implementation.is_pyarrow():
        return bool(odd)
    if nested := [name for name in odd if schema[name].is_nested()]:
        raise ValueError(
            f"The column {nested[0]!r} holds {schema[nested[0]]}, where single values "
            "are needed. Cast it to text, or take one of its fields."
        )
    return False


def _checked_names(arguments: Arguments, known: list[Any]) -> Arguments:
    """Return each argument as a list of columns that the frame has."""
    lists = []
    for argument, value in arguments._asdict().items():
        is_list = isinstance(value, list | tuple) and argument in _TAKE_SEVERAL
        names = list(value) if is_list else [] if value is None else [value]
        if len(names) > len(known) or not all(np.isscalar(name) for name in names):
            raise ValueError(
                f"{argument} is {short_repr(value)}, but with data it takes the name "
                "of a column. Add the values to data, and name them."
            )
        for name in names:
            if name not in known:
                raise ValueError(
                    f"{argument} names {name!r}, which is not a column of data. The "
                    f"nearest names are {nearest_names(name, known)}."
                )
            if known.count(name) > 1:
                raise ValueError(f"data has several columns {name!r}. Rename them.")
        lists.append(list(dict.fromkeys(names)))
    return Arguments(*lists)


def _take_columns(
    frame: Any, names: Arguments, by: list[Any], others: list[Any]
) -> Columns:
    def table(own: list[Any]) -> dict[Any, Any] | None:
        return {name: in_pandas(frame[name]) for name in own} or None

    def column(own: list[Any]) -> Any:
        return in_pandas(frame[own[0]]) if own else None

    arguments = Arguments(
        y_true=column(names.y_true),
        y_pred=column(names.y_pred),
        sensitive_features=table(names.sensitive_features),
        given=table(names.given),
        y_score=table(names.y_score),
        group_probabilities=table(names.group_probabilities),
        sample_weight=column(names.sample_weight),
        counts=column(names.counts),
    )
    return from_values(arguments, by, table(others) or {})
