"""Prepare the text columns of X for the encoder of a default estimator."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from .._sensitive import (
    MAX_DISCRETE_VALUES,
    as_array,
    column_labels,
    column_names,
    get_column,
    is_frame,
    replace_columns,
)
from .._utils import Array, Table, match_types, plain_spelling, warn
from ..exceptions import ArgumentWarning, UnreliableEstimateWarning

# New rows bring a few new values. There is a warning if those are in more than this
# share of the rows, and also too many for chance at this level.
_NOTICEABLE_SHARE, _SIGNIFICANCE = 0.01, 0.01
# A column counts as lost if it is missing in this many rows, and in half of them.
_MIN_MISSING = 10
# A column with less than this share of words is a column of numbers with stray text.
_STRAY_SHARE = 0.2
# No default tree splits off fewer rows than this. A column with more than so many rarer
# values may hold names, so those values are not stored, and are read as missing.
_MIN_LEVEL_ROWS, _MAX_RARE_LEVELS = 5, 20
# By a text column's position: its values, and the chance that a row has another.
SeenValues = dict[int, tuple[Array, float]]


def seen_values(X: Table, text: list[int]) -> tuple[SeenValues, list[int]]:
    """Return the arguments of `read_text` for the rows of `fit`."""
    seen: SeenValues = {}
    shortened = []
    names = column_labels(X)
    for position in text:
        column = get_column(X, position)
        codes, values = _factorize(column)
        if not isinstance(column.dtype, pd.CategoricalDtype):
            _warn_of_numbers(names[position], values, codes)
        # Good and Turing's estimate: new values are as common as those seen once.
        levels, counts = np.array(values, dtype=object), np.bincount(codes)
        n_other = np.count_nonzero(counts == 1)
        if np.count_nonzero(rare := counts < _MIN_LEVEL_ROWS) > _MAX_RARE_LEVELS:
            shortened.append(position)
            levels, n_other = levels[~rare], n_other + counts[rare].sum()
        seen[position] = levels, min((n_other + 1) / (len(codes) + 1), 1)
    return seen, shortened


def _warn_of_numbers(name: Any, values: list[Any], codes: Array) -> None:
    """Warn of a column of amounts that is text, as one stray "?" in a file makes it."""
    texts = pd.Series(values, dtype=object)
    numbers = pd.to_numeric(texts, errors="coerce")
    strays = texts[numbers.isna() & texts.notna()]
    # Whole numbers alone are as likely to be codes.
    are_amounts = len(strays) or (numbers % 1 > 0).any()
    n_stray = np.count_nonzero(np.isin(codes, strays.index))
    if (
        are_amounts
        and numbers.count() > MAX_DISCRETE_VALUES
        and n_stray < _STRAY_SHARE * len(codes)
    ):
        example = f", such as {strays.iloc[0]!r}" if len(strays) else ""
        warn(
            f"Column {name!r} of X is nearly all numbers but holds text{example}, so "
            "each value is taken as a category and their order is lost. Convert it "
            "with pandas.to_numeric(errors='coerce'), or, if they are codes, with "
            ".astype('category').",
            ArgumentWarning,
        )


def read_text(X: Table, seen: SeenValues, shortened: Collection[int] = ()) -> Table:
    """Give the text columns the types that they had in `fit`; warn of new values.

    In the `shortened` columns, `seen` lacks the rare values, and those become missing.
    """
    X = missing_as_nan(X) if is_frame(X) else as_array(X).astype(object)
    names = column_labels(X)
    columns, surprises = {}, {}
    for position, (stored, chance) in seen.items():
        # NaN is found in a set only by identity, which a pickle does not keep.
        levels = [np.nan if level != level else level for level in stored.tolist()]
        column = get_column(X, position)
        if set(levels).issuperset(pd.unique(column).tolist()):
            continue
        codes, values = _factorize(column)
        values = match_types(values, levels)
        found = _too_many_new(values, codes, levels, chance)
        if position in shortened:
            known = set(levels)
            values = [value if value in known else np.nan for value in values]
        else:
            found = found or _misspelt(values, levels)
        columns[position] = pd.Series(np.array(values, object)[codes], dtype=object)
        if found:
            surprises[names[position]] = min(found, key=str)
    if surprises:
        or_rare = ""
        if any(names[position] in surprises for position in shortened):
            or_rare = f" or were in fewer than {_MIN_LEVEL_ROWS} of its rows,"
        warn(
            f"The column(s) {list(surprises)} of X have values that were never seen in "
            f"fit,{or_rare} such as {list(surprises.values())[:3]}. The model takes "
            "them as unknown, which can change its decisions. Spell them as in fit, "
            "or fit again on rows that have them.",
            UnreliableEstimateWarning,
        )
    return replace_columns(X, columns) if columns else X


def _factorize(column: Any) -> tuple[Array, list[Any]]:
    """Return codes and values, with the one object `np.nan` for all that is missing."""
    codes, uniques = pd.factorize(column)
    values = uniques.tolist() + [np.nan] * bool((codes < 0).any())
    return codes % len(values), values


def _too_many_new(
    values: list[Any], codes: Array, levels: list[Any], chance: float
) -> list[Any]:
    """Return the new values if they are in too many rows for chance."""
    known = set(levels)
    is_new = np.array([value not in known for value in values])
    n_missing = np.count_nonzero(pd.isna(np.array(values, dtype=object))[codes])
    if n_missing < max(_MIN_MISSING, len(codes) / 2):
        is_new &= [not pd.isna(value) for value in values]
    n_new = np.count_nonzero(is_new[codes])
    if (
        n_new > _NOTICEABLE_SHARE * len(codes)
        and binom.sf(n_new - 1, len(codes), chance) < _SIGNIFICANCE
    ):
        return [value for value, own in zip(values, is_new, strict=True) if own]
    return []


def _misspelt(values: list[Any], levels: list[Any]) -> list[Any]:
    known, spellings = set(levels), set(map(plain_spelling, levels))
    new = (value for value in values if value not in known and not pd.isna(value))
    return [value for value in new if plain_spelling(value) in spellings]


def missing_as_nan(X: Table) -> Table:
    """Replace pd.NA, which encoders refuse, and None, which they take for a level."""
    if not is_frame(X):
        return X
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(
            {name: get_column(X, i) for i, name in enumerate(column_names(X) or [])}
        )
    plain = {}
    for position, dtype in enumerate(X.dtypes):
        if dtype == np.object_ or getattr(dtype, "na_value", None) is pd.NA:
            column = X.iloc[:, position]
            kind = np.float64 if pd.api.types.is_numeric_dtype(dtype) else object
            plain[position] = pd.Series(
                column.to_numpy(kind, na_value=np.nan), dtype=kind
            )
        elif dtype == np.float64 and X.iloc[:, position].isna().all():
            # It may be a text column whose fields are all blank in these rows.
            plain[position] = X.iloc[:, position].astype(object)
    return replace_columns(X, plain)
