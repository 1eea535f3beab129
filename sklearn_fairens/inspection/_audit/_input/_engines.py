"""Have a frame's own engine count its rows, and bring the counts into pandas."""

from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from ...._measurement import Tally
from ...._sensitive import as_column
from ...._utils import Array, check_weights
from ._arguments import MAX_PEOPLE, Arguments, Columns, counts_error

# More combinations than this come from IDs or amounts, and would fill the caller.
_MAX_COMBINATIONS = 1_000_000
# Keeps the columns that are renamed or computed apart from the user's own.
_OWN = "__fairens_"


def in_pandas(series: Any, dtype: Any = None) -> pd.Series:
    """Return a column with its values as they are, and any order of its categories."""
    if isinstance(series, pd.Series):
        return as_column(series)
    dtype = dtype or series.dtype
    if series.implementation.is_pandas():
        return as_column(series.to_native())
    if isinstance(dtype, nw.Enum):
        return pd.Series(
            series.to_list(), dtype=pd.CategoricalDtype(dtype.categories, True)
        )
    if series.implementation.is_pyarrow() and dtype in (nw.Categorical, nw.Unknown):
        # Narwhals' own conversion turns a missing value into the last category.
        return series.to_native().to_pandas()
    # In NumPy, whole numbers with a gap would be floats, and dates would gain a time.
    if series.null_count() or dtype.is_temporal() or dtype == nw.Categorical:
        return pd.Series(
            series.to_list(), dtype="Int64" if dtype.is_integer() else None
        )
    return pd.Series(series.to_numpy())


def count_in_engine(frame: Any, names: Arguments, others: list[Any]) -> Columns:
    """Have the engine group the rows, and bring back one row for each combination."""
    features = [*dict.fromkeys(names.sensitive_features + names.given + others)]
    keys = [*dict.fromkeys(features + names.y_true + names.y_pred)]
    schema = frame.collect_schema()
    used = dict.fromkeys(keys + names.counts + names.sample_weight)
    plain = {name: f"{_OWN}{i}" for i, name in enumerate(used)}
    by_row, sums = _aggregates(names, schema, plain)
    plain_keys = [plain[name] for name in keys]
    rows = _renamed(frame, plain).select(*plain_keys, **by_row)
    if rows.implementation.is_pyarrow():
        # It can't group chunks that list their categories differently, as files do.
        rows = nw.from_native(rows.to_native().unify_dictionaries())
    table = rows.group_by(plain_keys).agg(**sums).head(_MAX_COMBINATIONS + 1)
    table = table.collect() if isinstance(table, nw.LazyFrame) else table
    if not 0 < len(table) <= _MAX_COMBINATIONS:
        raise ValueError(
            f"The columns {keys} have over {_MAX_COMBINATIONS:,} combinations of "
            "values, too many to count. Check that each holds a few categories, such "
            "as groups, months or class labels, and not IDs, times or scores."
            if len(table)
            else "data has no rows. Check its filters."
        )
    values = {name: in_pandas(table[plain[name]], schema[name]) for name in keys}
    totals = {
        name.removeprefix(_OWN): table[name].to_numpy().astype(np.float64)
        for name in sums
    }
    columns = Columns(
        y_true=values[names.y_true[0]] if names.y_true else None,
        y_pred=values[names.y_pred[0]],
        features={name: values[name] for name in features},
        audited=[name for name in names.sensitive_features if name not in names.given],
        given=tuple(names.given),
    )
    return _with_totals(columns, totals)


def _renamed(frame: Any, plain: dict[Any, str]) -> Any:
    """Give columns names that no engine reads as a table's column or as a pattern."""
    if not frame.implementation.is_duckdb():
        return frame.rename(plain)
    quoted = {name: name.replace('"', '""') for name in plain}
    columns = ", ".join(f'"{quoted[name]}" AS {new}' for name, new in plain.items())
    return nw.from_native(frame.to_native().project(columns))


def _aggregates(
    names: Arguments, schema: Any, plain: dict[Any, str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return what to compute for each row, and how to merge that over a cell.

    The two are apart, as Dask and PyArrow aggregate only plain columns.
    """
    steps: dict[str, tuple[Any, str]] = {}
    people: Any = 1
    if names.counts:
        people = _as_floats("counts", names.counts[0], schema, plain)
        steps["people"] = people, "sum"
        steps["least_count"] = people, "min"
        steps["fraction"] = (people - people.round()).abs(), "max"
    if names.sample_weight:
        own = _as_floats("sample_weight", names.sample_weight[0], schema, plain)
        steps["weight"] = own * people, "sum"
        steps["squares"] = own * own * people, "sum"
        steps["least_weight"] = own, "min"
        steps["largest"] = own * people.clip(0, 1) if names.counts else own, "max"
    by_row = {_OWN + name: value for name, (value, _) in steps.items()}
    sums = {_OWN + n: getattr(nw.col(_OWN + n), how)() for n, (_, how) in steps.items()}
    return by_row, sums if names.counts else sums | {_OWN + "people": nw.len()}


def _as_floats(argument: str, name: str, schema: Any, plain: dict[Any, str]) -> Any:
    """Return a column of numbers with -1 for a missing one, which a sum would skip."""
    if not (schema[name].is_numeric() or schema[name] == nw.Boolean):
        raise ValueError(
            f"{argument} names {name!r}, which holds {schema[name]} and not numbers. "
            "Cast it to a number."
        )
    return nw.col(plain[name]).cast(nw.Float64).fill_null(-1)


def _with_totals(columns: Columns, totals: dict[str, Array]) -> Columns:
    """Check what the engine added up, as the rows themselves would be checked."""
    people, weights = totals["people"], totals.get("weight")
    if "least_count" in totals and not (
        0 < people.sum() <= MAX_PEOPLE
        and totals["least_count"].min() >= 0
        and not totals["fraction"].any()
    ):
        raise counts_error()
    tally = Tally(people, people, np.ones_like(people))
    if weights is not None:
        if not (np.isfinite(weights).all() and totals["least_weight"].min() >= 0):
            raise ValueError(
                "sample_weight has missing, negative or infinite values. Correct them, "
                "or drop those rows; 0 leaves a row out."
            )
        check_weights(weights, len(weights))
        tally = Tally(people, totals["squares"], totals["largest"])
    columns = replace(columns, sample_weight=weights, tally=tally)
    return columns.take(np.flatnonzero(people))
