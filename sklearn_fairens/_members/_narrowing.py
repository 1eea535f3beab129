"""Copies of fitted transformers that do without some of their input columns.

That is exact only for a step that is known to treat each column on its own.
"""

from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, NamedTuple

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
    """A model can't do without a column. The text says why, and then the cure."""


class Dropped(NamedTuple):
    """The `positions` of some columns in a step's input, and their `names` if known.

    A frozen step may find its columns by name, and have seen them in another order.
    """

    positions: Array
    names: Array | None = None

    @classmethod
    def of(cls, positions: Iterable[int], all_names: Any) -> "Dropped":
        own = np.array([*positions], dtype=np.intp)
        return cls(own, None if all_names is None else np.array(all_names, object)[own])

    def as_fitted(self, step: Estimator) -> Array:
        """Return the positions among the columns that a step saw in its `fit`."""
        if self.names is None or not hasattr(step, "feature_names_in_"):
            return self.positions
        return np.flatnonzero(np.isin(step.feature_names_in_, self.names))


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
    steps: Sequence[Estimator], dropped: Dropped
) -> tuple[list[Estimator], Dropped]:
    """Return steps that lack the `dropped` inputs, and the outputs that they lack."""
    narrowed = []
    for step in steps:
        step, dropped = _narrow(step, dropped)
        if not isinstance(step, HideColumns) or step.values:
            narrowed.append(step)
    return narrowed, dropped


def _narrow(step: Estimator, dropped: Dropped) -> tuple[Estimator, Dropped]:
    if not len(dropped.positions) or step in (None, "passthrough"):
        return step, dropped
    if isinstance(step, FrozenEstimator):
        return _narrow(step.estimator, dropped)
    if isinstance(step, Pipeline):
        steps, dropped = narrow_steps([inner for _, inner in step.steps], dropped)
        return Pipeline([*zip(step.named_steps, steps, strict=True)]), dropped
    if isinstance(step, HideColumns):
        width = step.sparse_width and step.sparse_width - len(dropped.positions)
        values = _by_new_position(step.values, dropped.positions)
        return HideColumns(values, width), dropped
    own = dropped.as_fitted(step)
    if _changes_no_value(step):
        return _narrow_reader(step, own), dropped
    if type(step) is ColumnTransformer:
        return _narrow_branches(step, own)
    if type(step) in _SAME_WIDTH:
        return _narrow_by_column(step, own), Dropped(own)
    if type(step) in _OTHER_WIDTH and not getattr(step, "add_indicator", False):
        return _narrow_by_column(step, own), Dropped(_outputs_of(step, own))
    raise ColumnInUseError(
        f"{short_repr(step)} may mix it with other columns. Keep it out of that step, "
        "as with a ColumnTransformer"
    )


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
) -> tuple[Estimator, Dropped]:
    """Narrow each branch. One that reads only dropped columns goes, whatever it is."""
    names = _expected_columns(step, dropped).get("feature_names_in_")
    labels = np.arange(step.n_features_in_ - len(dropped)) if names is None else names
    branches, widths, lacking = [], [], []
    for name, transformer, given in step.transformers_:
        inputs = np.array(step._transformer_to_input_indices[name], dtype=np.intp)
        outputs = np.r_[step.output_indices_[name]]
        is_dropped = np.isin(inputs, dropped)
        if is_dropped.all():
            lacking += outputs.tolist()
            continue
        gone = outputs[:0]
        if transformer != "drop":
            transformer, own = _narrow(transformer, Dropped(np.flatnonzero(is_dropped)))
            gone = outputs[own.positions]
        columns = labels[new_positions(inputs[~is_dropped], dropped)].tolist()
        # A step that takes one column, and not a table, is given a name and no list.
        columns = columns[0] if np.isscalar(given) else columns
        branches.append((name, transformer, columns))
        widths.append(len(outputs) - len(gone))
        lacking += gone.tolist()
    return _fitted_like(step, branches, widths, labels), Dropped.of(lacking, None)


def _fitted_like(
    step: ColumnTransformer, branches: list[Any], widths: list[int], labels: Array
) -> ColumnTransformer:
    """Fit a step that only picks the columns, and then put the branches in it."""

    def picker(transformer: Estimator) -> str:
        return "drop" if transformer == "drop" else "passthrough"

    listed = [branch for branch in branches if branch[0] != "remainder"]
    picking = ColumnTransformer(
        [(name, picker(t), np.atleast_1d(own).tolist()) for name, t, own in listed],
        remainder=picker(step.remainder),
    ).fit(pd.DataFrame(0, [0], labels))

    new, parameters = copy(step), step.get_params(deep=False)
    vars(new).update((k, v) for k, v in vars(picking).items() if k not in parameters)
    new.transformers, new.transformers_ = listed, branches
    new.sparse_output_ = step.sparse_output_
    ends = np.cumsum([0, *widths]).tolist()
    new.output_indices_ = {
        b[0]: slice(*ends[i : i + 2]) for i, b in enumerate(branches)
    }
    return new
