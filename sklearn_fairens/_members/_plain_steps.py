"""Put steps of NumPy, pandas and scikit-learn in place of this package's own."""

from collections.abc import Sequence
from operator import methodcaller
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, add_dummy_feature
from sklearn.utils import _safe_indexing, check_array

from .._sensitive import HideColumns
from .._utils import Array, Estimator
from ._defaults import bin_columns, function_step
from ._ensembles import unwrap
from ._text import missing_as_nan, read_text


def plain_pipeline(steps: Sequence[Estimator], final: Estimator) -> Estimator:
    """Return the fitted steps and the final model as one. What has no equal stays."""
    plain: list[Estimator] = []
    for step, following in zip(steps, [*steps[1:], final], strict=False):
        function = getattr(step, "func", None)
        if isinstance(step, HideColumns):
            plain += _constant_columns(step)
        elif function is bin_columns:
            plain.append(_binning(step))
        elif function in (missing_as_nan, read_text):
            plain += _text_reading(following, **(step.kw_args or {}))
        else:
            plain.append(step)
    return make_pipeline(*plain, final) if plain else final


def with_plain_steps(model: Estimator) -> Estimator:
    """Like `plain_pipeline`, but a model with no step of ours keeps its form."""
    steps, final = unwrap(model)
    plain = plain_pipeline(steps, final)
    return model if unwrap(plain)[0] == steps else plain


def _method_step(name: str, *args: Any, **kwargs: Any) -> Estimator:
    return function_step(methodcaller(name, *args, **kwargs))


def _constant_columns(step: HideColumns) -> list[Estimator]:
    """Return steps that overwrite the hidden columns, in X's own container."""
    positions = np.array(sorted(step.values))
    columns = [step.values[position] for position in positions]
    if step.sparse_width is not None:
        # Each constant is put in front, and then picked in place of its column.
        order = len(positions) + np.arange(step.sparse_width)
        order[positions[::-1]] = np.arange(len(positions))
        adding = [function_step(add_dummy_feature, value=float(c[0])) for c in columns]
        return [*adding, function_step(_safe_indexing, indices=order, axis=1)]
    if all(isinstance(column, np.ndarray) for column in columns):
        places = positions - np.arange(len(positions))
        return [
            function_step(np.delete, obj=positions, axis=1),
            function_step(np.insert, obj=places, values=np.hstack(columns), axis=1),
        ]
    if all(isinstance(c, pd.Series) and isinstance(c.name, str) for c in columns):
        steps = [_method_step("assign", **{c.name: c.iloc[0] for c in columns})]
        # A booster would refuse a categorical column that had become plain text.
        dtypes = {c.name: c.dtype for c in columns if c.dtype == "category"}
        return [*steps, _method_step("astype", dtypes)] if dtypes else steps
    if nw.dependencies.is_polars_series(columns[0]):
        constant = nw.dependencies.get_polars().lit
        values = {c.name: constant(c.item(), c.dtype) for c in columns}
        return [_method_step("with_columns", **values)]
    return [step]


def _binning(step: Estimator) -> Estimator:
    """Return a step that gives the numbers that `bin_columns` does."""
    edges = step.kw_args["edges"]
    names = getattr(step, "feature_names_in_", range(step.n_features_in_))
    # The first columns are categories, and already numbered.
    functions = [None] * (len(names) - len(edges)) + [*map(_bins, edges)]
    as_floats = function_step(check_array, dtype="float64", ensure_all_finite=False)
    columns = ColumnTransformer(
        [
            (f"column_{i}", make_pipeline(as_floats, own), [name])
            for i, (name, own) in enumerate(zip(names, functions, strict=True))
        ]
    )
    return columns.set_output(transform="default").fit(pd.DataFrame(0, [0], names))


def _bins(edges: Array) -> Estimator:
    if not len(edges):
        return function_step(np.isnan)
    # A line that rises by 1 just past each edge. Unlike a search, it keeps NaN.
    corners = np.column_stack([edges, np.nextafter(edges, np.inf)]).ravel()
    return function_step(np.interp, xp=corners, fp=np.arange(1, len(corners) + 1) // 2)


def _text_reading(
    columns: ColumnTransformer, seen: Any = None, shortened: Sequence[int] = ()
) -> list[Estimator]:
    """Return steps that give NaN where `read_text` does, if NaN is a category."""
    encoders = columns.named_transformers_.values()
    one_hot = (encoder for encoder in encoders if isinstance(encoder, OneHotEncoder))
    if not any(pd.isna(own).any() for e in one_hot for own in e.categories_):
        return []
    steps = [_method_step("astype", "object"), _method_step("fillna", np.nan)]
    names = getattr(columns, "feature_names_in_", None)
    if names is None:
        names, steps = (
            range(columns.n_features_in_),
            [function_step(pd.DataFrame), *steps],
        )
    if shortened:
        # What is not among a column's common values comes from a frame that lacks it.
        common = {names[p]: seen[p][0].tolist() for p in shortened}
        others = methodcaller("filter", [name for name in names if name not in common])
        steps.append(_method_step("where", methodcaller("isin", common), others))
    return steps
