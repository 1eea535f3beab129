"""Copies of fitted transformers that do without some of their input columns.

That is exact only for a step that is known to treat each column on its own.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

from .._sensitive import HideColumns
from .._utils import Array, Estimator, short_repr
from ._committee import EnsembleInput
from ._text import missing_as_nan, read_text

# Each list or array that these hold has an entry for each column.
_SAME_WIDTH = StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, OrdinalEncoder
_OTHER_WIDTH = OneHotEncoder, SimpleImputer


class ColumnInUseError(ValueError):
    """A model can't do without a column. The text is a clause that says why."""


def new_positions(positions: Array, dropped: Array) -> Array:
    """Return where columns are, once the `dropped` ones are gone."""
    return positions - np.sort(dropped).searchsorted(positions)


def _expected_columns(fitted: Estimator, dropped: Array) -> dict[str, Any]:
    """Return the attributes by which a step checks its input, less some columns."""
    found = {}
    if hasattr(fitted, "n_features_in_"):
        found["n_features_in_"] = fitted.n_features_in_ - len(dropped)
    if hasattr(fitted, "feature_names_in_"):
        found["feature_names_in_"] = np.delete(fitted.feature_names_in_, dropped)
    return found


def narrow_steps(
    steps: Sequence[Estimator], dropped: Array
) -> tuple[list[Estimator], Array]:
    """Return steps that lack the `dropped` inputs, and the outputs that they lack."""
    narrowed = []
    for step in steps:
        step, dropped = _narrow(step, dropped)
        if not isinstance(step, HideColumns) or step.values:
            narrowed.append(step)
    return narrowed, dropped


def _narrow(step: Estimator, dropped: Array) -> tuple[Estimator, Array]:
    if not len(dropped) or step in (None, "passthrough", "drop"):
        return step, dropped
    if isinstance(step, FrozenEstimator):
        return _narrow(step.estimator, dropped)
    if isinstance(step, Pipeline):
        steps, dropped = narrow_steps([inner for _, inner in step.steps], dropped)
        return Pipeline([*zip(step.named_steps, steps, strict=True)]), dropped
    if isinstance(step, HideColumns):
        return HideColumns(_by_new_position(step.values, dropped)), dropped
    if type(step) is ColumnTransformer:
        return _narrow_branches(step, dropped)
    if _changes_no_value(step):
        return _narrow_reader(step, dropped), dropped
    if type(step) in _SAME_WIDTH:
        return _narrow_by_column(step, dropped), dropped
    if type(step) in _OTHER_WIDTH and not getattr(step, "add_indicator", False):
        return _narrow_by_column(step, dropped), _outputs_of(step, dropped)
    raise ColumnInUseError(f"{short_repr(step)} may mix it with other columns")


def _by_new_position(by_position: dict[int, Any], dropped: Array) -> dict[int, Any]:
    kept = (position for position in by_position if position not in dropped)
    return {int(new_positions(np.array(p), dropped)): by_position[p] for p in kept}


def _changes_no_value(step: Estimator) -> bool:
    if isinstance(step, FunctionTransformer):
        return step.func in (None, missing_as_nan, read_text)
    return isinstance(step, EnsembleInput)


def _narrow_reader(step: Estimator, dropped: Array) -> Estimator:
    new = copy(step)
    vars(new).update(_expected_columns(step, dropped))
    if getattr(step, "func", None) is read_text:
        shortened = dict.fromkeys(step.kw_args.get("shortened", ()))
        new.kw_args = {
            "seen": _by_new_position(step.kw_args["seen"], dropped),
            "shortened": [*_by_new_position(shortened, dropped)],
        }
    return new


def _narrow_by_column(step: Estimator, dropped: Array) -> Estimator:
    new, kept = copy(step), np.delete(np.arange(step.n_features_in_), dropped)
    for name, value in vars(step).items():
        if isinstance(value, np.ndarray) and value.shape == (step.n_features_in_,):
            setattr(new, name, value[kept])
        elif isinstance(value, list) and len(value) == step.n_features_in_:
            setattr(new, name, [value[position] for position in kept])
        elif name == "_missing_indices":
            setattr(new, name, _by_new_position(value, dropped))
    new.n_features_in_ = len(kept)
    return new


def _outputs_of(step: Estimator, columns: Array) -> Array:
    """Return the outputs that some columns give, if each gives its own in turn."""
    every = np.arange(step.n_features_in_)
    alone = (_narrow_by_column(step, np.delete(every, column)) for column in every)
    widths = [len(one.get_feature_names_out()) for one in alone]
    return np.flatnonzero(np.isin(np.repeat(every, widths), columns))


def _narrow_branches(
    step: ColumnTransformer, dropped: Array
) -> tuple[Estimator, Array]:
    """Narrow each branch. One that reads only dropped columns goes, whatever it is."""
    names = _expected_columns(step, dropped).get("feature_names_in_")
    labels = np.arange(step.n_features_in_ - len(dropped)) if names is None else names
    branches, widths, lacking = [], {}, []
    for name, transformer, given in step.transformers_:
        inputs = np.array(step._transformer_to_input_indices[name], dtype=np.intp)
        outputs = np.arange(step.output_indices_[name].stop)[step.output_indices_[name]]
        is_dropped = np.isin(inputs, dropped)
        if is_dropped.all():
            lacking += outputs.tolist()
            continue
        transformer, own = _narrow(transformer, np.flatnonzero(is_dropped))
        own = own[: len(outputs)]  # A branch that drops its columns has no output.
        columns = labels[new_positions(inputs[~is_dropped], dropped)].tolist()
        branches.append(
            (name, transformer, columns[0] if np.isscalar(given) else columns)
        )
        widths[name] = len(outputs) - len(own)
        lacking += outputs[own].tolist()
    return _fitted_like(step, branches, widths, labels), np.array(
        lacking, dtype=np.intp
    )


def _fitted_like(
    step: ColumnTransformer, branches: list[Any], widths: dict[str, int], labels: Array
) -> ColumnTransformer:
    """Fit a step that only picks the columns, and then put the branches in it."""
    picking = ColumnTransformer(
        [
            (
                name,
                "drop" if own == "drop" else "passthrough",
                np.atleast_1d(columns).tolist(),
            )
            for name, own, columns in branches
            if name != "remainder"
        ],
        remainder="drop" if step.remainder == "drop" else "passthrough",
    )
    fitted = picking.fit(pd.DataFrame(0, [0], labels))
    new = copy(step)
    vars(new).update(
        (k, v) for k, v in vars(fitted).items() if k not in step.get_params(False)
    )
    new.transformers = [branch for branch in branches if branch[0] != "remainder"]
    new.transformers_ = branches
    new.sparse_output_ = step.sparse_output_
    ends = np.cumsum([0, *widths.values()]).tolist()
    new.output_indices_ = {
        n: slice(*ends[i : i + 2]) for i, (n, _, _) in enumerate(branches)
    }
    return new
