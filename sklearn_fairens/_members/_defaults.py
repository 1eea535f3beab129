"""The estimators used when none is given. All take raw DataFrames."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from sklearn.utils import check_array

from .._sensitive import column_labels, get_column, is_frame, is_text
from .._utils import Array, Estimator, Table, UnreadableColumnError
from ._text import read_text, seen_values

# The most levels that histogram gradient boosting takes for one column.
_MAX_LEVELS = 255
# Trees read float32, and take values closer than this for equal.
_TREE_RESOLUTION = 1e-7
# A column is rescaled if a tree could tell fewer steps than this apart within it.
_MIN_STEPS = 10_000
# Smaller leaves would memorise the rows on which a pruner then chooses.
_MIN_LEAF_ROWS = 5
# Larger students were hardly more accurate, on real or on simulated data. The penalty
# keeps a leaf whose rows are all nearly certain from overshooting.
_STUDENT = {
    "max_iter": 40,
    "learning_rate": 0.25,
    "l2_regularization": 1.0,
    "early_stopping": False,
}
# So few trees have no splits to spare for rarer values, and each costs a column.
_MAX_STUDENT_LEVELS = 64
_READABLE = (
    "string",
    "bytes",
    "integer",
    "floating",
    "mixed-integer-float",
    "decimal",
    "boolean",
    "empty",
)


def default_forest(X: Table, **params: Any) -> Estimator:
    forest = RandomForestClassifier(**{"min_samples_leaf": _MIN_LEAF_ROWS} | params)
    encoder = OneHotEncoder(
        handle_unknown="ignore", sparse_output=False, max_categories=_MAX_LEVELS
    )
    text = _text_columns(X)
    numeric = [i for i in range(X.shape[1]) if i not in text]
    if not sparse.issparse(X) and any(_is_too_fine(_numbers(X, i)) for i in numeric):
        forest = make_pipeline(_with_arrays(StandardScaler()), forest)
    return _behind(encoder, X, text, forest)


def default_booster(X: Table, rows: Array, **params: Any) -> Estimator:
    """Return gradient boosting on columns that are binned here, once, by these rows.

    Each weighted fit would otherwise spend most of its time on weighted quantiles.
    """
    text = _text_columns(X)
    booster = HistGradientBoostingClassifier(
        categorical_features=list(range(len(text))) or None, **params
    )
    if sparse.issparse(X):
        return booster
    encoder = OrdinalEncoder(
        handle_unknown="use_encoded_value",
        unknown_value=np.nan,
        max_categories=_MAX_LEVELS,
    )
    edges = [
        _bin_edges(_numbers(X, i, rows)) for i in range(X.shape[1]) if i not in text
    ]
    binned = function_step(bin_columns, edges=edges)
    return _behind(encoder, X, text, make_pipeline(binned, booster))


def default_student(X: Table) -> Estimator:
    """Return a small booster that needs no step of ours to decide as it does.

    Text is one-hot encoded, as ONNX and SHAP don't read its splits on categories.
    """
    booster, text = HistGradientBoostingClassifier(**_STUDENT), _text_columns(X)
    if not text:
        return booster
    # A missing, a rare and a new value are then all alike: in no category.
    encoder = OneHotEncoder(
        categories=[_common_values(get_column(X, i)) for i in text],
        handle_unknown="ignore",
        sparse_output=False,
    )
    numeric = (get_column(X, i).dtype for i in range(X.shape[1]) if i not in text)
    rest: Any = "passthrough"
    if any(getattr(dtype, "na_value", None) is pd.NA for dtype in numeric):
        # It changes no number, but turns pd.NA into NaN.
        rest = StandardScaler(with_mean=False, with_std=False)
    return _behind(encoder, X, text, booster, rest)


def _common_values(column: Any) -> list[Any]:
    codes, values = pd.factorize(column, sort=True)
    counts = np.bincount(codes[codes >= 0])
    commonest = np.argsort(-counts, kind="stable")[:_MAX_STUDENT_LEVELS]
    kept = np.sort(commonest[counts[commonest] >= _MIN_LEAF_ROWS])
    # An encoder needs one category, even if no row has it.
    return values[kept].tolist() or [""]


def function_step(function: Any, **arguments: Any) -> Estimator:
    """Return a step of a pipeline that calls a function on X."""
    return _with_arrays(FunctionTransformer(function, kw_args=arguments))


def _with_arrays(step: Estimator) -> Estimator:
    """Keep a step of our own out of the reach of `set_config(transform_output=...)`."""
    return step.set_output(transform="default")


def _numbers(X: Table, position: int, rows: Array | slice = slice(None)) -> Array:
    """Return a numeric column's values, without the missing ones."""
    values = pd.Series(get_column(X, position)).to_numpy(np.float64, na_value=np.nan)
    return values[rows][~np.isnan(values[rows])]


def _is_too_fine(values: Array) -> bool:
    """Tell whether a column's unit or origin would hide its differences from a tree."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return False
    low, high = np.quantile(distinct, [0.25, 0.75])
    return high - low < _MIN_STEPS * _TREE_RESOLUTION * max(1, abs(low), abs(high))


def _bin_edges(values: Array) -> Array:
    """Return edges that lie between the values, so that no row's own is stored."""
    distinct = np.unique(values)
    between = distinct[:-1] / 2 + distinct[1:] / 2
    if len(distinct) < _MAX_LEVELS:
        return between
    quantiles = np.sort(values)[np.arange(1, _MAX_LEVELS) * len(values) // _MAX_LEVELS]
    return between[np.isin(distinct[:-1], quantiles)]


def bin_columns(X: Table, edges: list[Array]) -> Array:
    """Replace the last columns by the numbers of their bins."""
    X = check_array(X, dtype=np.float64, ensure_all_finite=False, copy=True)
    for column, own in zip(X.T[X.shape[1] - len(edges) :], edges, strict=True):
        # With no other value to tell it from, the booster can't take NaN.
        missing = np.nan if len(own) else 1
        column[:] = np.where(np.isnan(column), missing, own.searchsorted(column))
    return X


def _text_columns(X: Table) -> list[int]:
    if not is_frame(X) and X.dtype.kind not in "OUS":
        return []
    names = column_labels(X)
    return [i for i, name in enumerate(names) if _holds_text(name, get_column(X, i))]


def _holds_text(name: Any, column: Any) -> bool:
    values = pd.Series(column).dropna()
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.cat.categories
    kind = pd.api.types.infer_dtype(values)
    # The bins of pandas.cut are categories.
    if kind not in _READABLE and not (kind == "interval" and is_text(column)):
        raise UnreadableColumnError(
            f"The default estimator can't read column {name!r} of X ({kind}): each "
            "value of the argument must be a string, or each a number. Convert the "
            "column, as with .astype(str), drop it, or pass an estimator that takes it."
        )
    return is_text(column)


def _behind(
    encoder: Estimator,
    X: Table,
    text: list[int],
    model: Estimator,
    rest: Any = "passthrough",
) -> Estimator:
    if not text:
        return model
    columns = make_column_transformer((encoder, text), remainder=rest)
    seen, shortened = seen_values(X, text)
    reader = function_step(read_text, seen=seen, shortened=shortened)
    return make_pipeline(reader, _with_arrays(columns), model)
