"""Hide the sensitive columns from a model."""

from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from .._utils import Array, Estimator, StoresPlainly, Table
from ._attributes import Attribute
from ._tables import as_table, column_names, native_columns, replace_columns, take_rows


class HideColumns(StoresPlainly, TransformerMixin, BaseEstimator):
    """Gives every row the same values in some columns.

    Dropping them would break a pipeline that finds its columns by name or position.
    An export needs the `sparse_width` of a sparse X; older pickles lack it.
    """

    sparse_width: int | None = None

    def __init__(self, values: dict[int, Any], sparse_width: int | None = None) -> None:
        self.values, self.sparse_width = values, sparse_width

    @classmethod
    def of(cls, X: Table, attributes: list[Attribute]) -> Self:
        """Return the step that puts everyone in each attribute's largest group."""
        values: dict[int, Any] = {}
        for attribute in attributes:
            row = attribute.example_rows()[np.bincount(attribute.codes).argmax()]
            values |= row_values(X, row, attribute.positions)
        return cls(values, X.shape[1] if sparse.issparse(X) else None)

    def fit(self, X: Table, y: Any = None) -> Self:
        return self

    def transform(self, X: Table) -> Table:
        return fill_columns(as_table(X), self.values)


def row_values(X: Table, row: int, positions: Iterable[int]) -> dict[int, Any]:
    """Return a row's values for `fill_columns`, but not its index: it may be an ID."""
    one = take_rows(X, np.array([row]))
    one = one.reset_index(drop=True) if isinstance(one, pd.DataFrame) else one
    # A column of an array would keep the rest of the row alive.
    return {p: copy(column) for p, column in native_columns(one, positions).items()}


def fill_columns(X: Table, values: Mapping[int, Any]) -> Table:
    """Give every row the one row of `values`, from `row_values`."""
    same = np.zeros(X.shape[0], dtype=np.intp)
    filled = {position: take_rows(value, same) for position, value in values.items()}
    return replace_columns(X, filled) if filled else X


def restore_columns(X: Table, names: Array | None, hidden: list[int]) -> Table:
    """Put placeholders where a frame lacks hidden columns that `fit` saw."""
    own = column_names(X)
    if names is None or own is None:
        return X
    absent = [names[position] for position in hidden if names[position] not in own]
    if not absent or own != [name for name in names if name not in absent]:
        return X
    frame = nw.from_native(X, eager_only=True)
    frame = frame.with_columns(nw.lit(0).alias(name) for name in absent)
    return frame.select(list(names)).to_native()


def blinded(estimator: Estimator, X: Table, attributes: list[Attribute]) -> Estimator:
    """Return a pipeline in which the estimator sees everyone in the largest group."""
    return Pipeline([("hide", HideColumns.of(X, attributes)), ("model", estimator)])
