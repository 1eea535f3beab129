"""Restate an inner estimator's complaint about X in terms of the user's columns.

What a learner takes shows only when it is tried, so X is examined after it has failed.
"""

import re
from collections.abc import Callable
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype
from scipy import sparse

# Columns, and characters of the inner error, that a message shows and stays readable.
_MAX_NAMED = 5
_MAX_QUOTED = 150


class UnreadableColumnError(TypeError, ValueError):
    """Both kinds, as scikit-learn's own conversions raise either."""


def _has_text(column: pd.Series, complaint: str) -> bool:
    texts = pd.Series([v for v in column.unique() if isinstance(v, str)], dtype=object)
    # An encoder may take care of some columns, so go by the text that is quoted.
    if quoted := re.search(r"to float: (?:np\.str_\()?(['\"].*['\"])", complaint):
        return any(repr(str(text)) == quoted[1] for text in texts)
    return len(texts) > 0


def _has_stray_text(column: pd.Series, complaint: str) -> bool:
    is_number = pd.to_numeric(column.astype(object), errors="coerce").notna()
    return _has_text(column, complaint) and bool(is_number.any())


def _has_bins(column: pd.Series, complaint: str) -> bool:
    return any(isinstance(value, pd.Interval) for value in column.head())


def _has_dates(column: pd.Series, complaint: str) -> bool:
    return infer_dtype(column).startswith(("date", "time", "period"))


def _has_missing(column: pd.Series, complaint: str) -> bool:
    return bool(column.isna().any())


def _has_huge(column: pd.Series, complaint: str) -> bool:
    numbers = pd.to_numeric(column, errors="coerce").astype("Float64").abs()
    return not _has_dates(column, "") and (numbers > np.finfo(np.float32).max).any()


def _has_unknown(column: pd.Series, complaint: str) -> bool:
    listed = re.search(r"unknown categories \[(.*)\]", complaint)
    quoted = re.findall(r"'[^']*'|[-\d.]+|nan", listed[1]) if listed else []
    return bool(quoted) and set(quoted) <= set(map(repr, column.unique().tolist()))


# The words of scikit-learn, NumPy, pandas, XGBoost and LightGBM; the columns to blame;
# what those have; and the cure.
_CAUSES: list[tuple[str, Callable[[pd.Series, str], bool], str, str]] = [
    (
        r"convert string to float",
        _has_stray_text,
        "text among its numbers",
        "Convert it with pandas.to_numeric(errors='coerce').",
    ),
    (
        r"Interval'|not supported for the input types",
        _has_bins,
        "bins, where the model needs numbers",
        "Use their numbers, from .cat.codes, or put a OneHotEncoder before the model.",
    ),
    (
        r"convert string to float|dtypes (for data )?must be int|bytes/strings",
        _has_text,
        "text, where the model needs numbers",
        "Correct any such column that should hold numbers, or put a OneHotEncoder "
        "before the model in a pipeline.",
    ),
    (
        r"Timestamp|Timedelta|datetime|DateTime64|dtypes (for data )?must be int",
        _has_dates,
        "dates or times, where the model needs numbers",
        "Convert them to numbers, such as days since a fixed date.",
    ),
    (
        r"Input (X )?contains NaN|NAType|NoneType'$|NA is ambiguous|ufunc 'isnan'",
        _has_missing,
        "missing values (NaN), which the model does not take",
        "Drop those rows, or put a SimpleImputer before the model in a pipeline.",
    ),
    (
        r"contains infinity|contains `inf`",
        _has_huge,
        "infinite or huge values, which the model does not take",
        "Clip them, or drop those rows.",
    ),
    (
        r"Found unknown categories",
        _has_unknown,
        "values that the model's encoder did not see in fit",
        "Correct them, or set the encoder's handle_unknown.",
    ),
]


def restated(error: Exception, X: Any, y: Any) -> str | None:
    """Return the cause and the cure, or None if the data do not explain the error."""
    complaint = str(error).strip()
    original = complaint.partition("\n")[0][:_MAX_QUOTED]
    if re.search(r"needs samples of at least 2 classes|got 1 class", complaint):
        counts = pd.Series(np.ravel(y)).value_counts()
        if len(counts) > 1:
            return (
                f"The class {counts.index.tolist()[-1]!r} has only {counts.iloc[-1]} "
                "row(s) in y, so after the rows were split, a model was left with one "
                "class to learn from. Use more rows of that class, or hold out fewer "
                f"rows. ({original})"
            )
    if complaint.startswith("The 'groups' parameter should not be None"):
        return (
            "A splitter inside the learner needs groups, and got none. Use "
            "sklearn.set_config(enable_metadata_routing=True), and pass groups to fit."
        )
    for pattern, is_at_fault, what, cure in _CAUSES:
        if X is None or sparse.issparse(X) or not re.search(pattern, complaint):
            continue
        names = [name for name, c in _frame(X).items() if is_at_fault(c, complaint)]
        if names:
            subject = f"Column {names[0]!r} of X has"
            if names[1:]:
                subject = (
                    f"{len(names)} columns of X, such as {names[:_MAX_NAMED]}, have"
                )
            return f"{subject} {what}. {cure} ({original})"
    return None


def _frame(X: Any) -> pd.DataFrame:
    wrapped = nw.from_native(X, pass_through=True)
    if isinstance(X, pd.DataFrame) or not isinstance(wrapped, nw.DataFrame):
        return pd.DataFrame(X)
    return pd.DataFrame(wrapped.to_dict(as_series=False))
