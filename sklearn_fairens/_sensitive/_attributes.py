"""Turn sensitive columns or values into attributes with integer group codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from .._utils import Array, SensitiveColumns, Table
from ._columns import locate_columns
from ._tables import as_column, column_names, get_column
from ._warnings import (
    warn_of_blurred_dummy,
    warn_of_identifiers,
    warn_of_lone_dummy,
    warn_of_probabilities,
    warn_of_spellings,
)

# A numeric attribute with more distinct values than this is continuous.
MAX_DISCRETE_VALUES = 20


@dataclass(frozen=True)
class Attribute:
    """A sensitive attribute: row i has the value `levels[codes[i]]`.

    `levels` holds the values seen, sorted; they are tuples if several columns
    encode the attribute. `positions` is empty if the attribute is not in X.
    `numeric` is true for one column of numbers that is not of categorical dtype.
    Rows that are marked in `missing` have the commonest code, in place of none.
    `counts` is set where each row stands for several.
    """

    name: Any
    codes: Array
    levels: Array
    numeric: bool = False
    positions: tuple[int, ...] = ()
    # Whether reading it gave a warning that its values are not groups.
    suspect: bool = False
    missing: Array | None = None
    counts: Array | None = None

    @property
    def n_rows(self) -> int:
        return len(self.codes) if self.counts is None else int(self.counts.sum())

    @property
    def sizes(self) -> Array:
        """The number of rows that have each level."""
        return np.bincount(self.codes, self.counts).astype(np.int64)

    @property
    def n_levels(self) -> int:
        return len(self.levels)

    @property
    def continuous(self) -> bool:
        return self.numeric and self.n_levels > MAX_DISCRETE_VALUES

    def example_rows(self) -> Array:
        """Return, for each level, a row that has it."""
        rows = np.empty(self.n_levels + 1, dtype=np.intp)
        given = np.arange(len(self.codes))
        given = given if self.missing is None else given[~self.missing]
        rows[self.codes[given]] = given
        return rows[:-1]  # The last is for the code -1 of `weighted_levels`.


def missing_rows(attributes: Sequence[Attribute]) -> Array | None:
    """Mark the rows that lack one of the attributes, if there are any."""
    marks = [a.missing for a in attributes if a.missing is not None]
    return np.logical_or.reduce(marks) if marks else None


def _with_commonest(codes: Array, missing: Array | None, name: Any) -> Array:
    if missing is None:
        return codes
    if missing.all():
        raise ValueError(
            f"The sensitive attribute {name!r} is missing in every row, so there are "
            "no groups to compare. Fit on rows for which it is known."
        )
    values, counts = np.unique(codes[~missing], return_counts=True)
    return np.where(missing, values[counts.argmax()], codes)


def attributes_in(
    X: Table, sensitive_columns: SensitiveColumns | None, allow_missing: bool = False
) -> list[Attribute]:
    """Read the attributes that `sensitive_columns` locates in X (from `as_table`)."""
    located = locate_columns(X, sensitive_columns)
    named = {position for positions in located.values() for position in positions}
    attributes = []
    for name, positions in located.items():
        parts = [
            read_column(name, get_column(X, p), (p,), allow_missing) for p in positions
        ]
        attributes.append(require_groups(intersect(parts, name)))
        if parts[0].n_levels == 2:
            warn_of_lone_dummy(X, positions[0], named)
    return attributes


def intersect(attributes: Sequence[Attribute], name: Any = None) -> Attribute:
    """Combine attributes into one whose levels are the combinations seen."""
    if len(attributes) == 1:
        return attributes[0]
    name = " & ".join(str(a.name) for a in attributes) if name is None else name
    codes, missing = attributes[0].codes, missing_rows(attributes)
    for attribute in attributes[1:]:
        codes = _with_commonest(
            codes * attribute.n_levels + attribute.codes, missing, name
        )
        codes, _ = pd.factorize(codes, sort=True)
    joint = Attribute(
        name,
        codes,
        np.empty(codes.max() + 1, dtype=object),
        positions=tuple(p for a in attributes for p in a.positions),
        missing=missing,
        counts=attributes[0].counts,
    )
    rows = joint.example_rows()
    values = zip(*(a.levels[a.codes[rows]].tolist() for a in attributes), strict=True)
    joint.levels[:] = np.fromiter(values, dtype=object)
    return joint


def weighted_levels(attribute: Attribute, sample_weight: Array | None) -> Attribute:
    """Forget the levels seen only in rows of weight 0; those rows get the code -1."""
    if sample_weight is None:
        return attribute
    seen = np.bincount(attribute.codes, sample_weight) > 0
    codes = np.where(seen, np.cumsum(seen) - 1, -1)[attribute.codes]
    return require_groups(
        replace(attribute, codes=codes, levels=attribute.levels[seen])
    )


def refuse_missing(name: Any, values: Any) -> None:
    """Raise if a sensitive column has a missing or an infinite value."""
    if pd.isna(values).any() or (values.dtype.kind == "f" and np.isinf(values).any()):
        raise _missing_error(name)


def check_unread(name: Any, X: Table, position: int) -> None:
    """Check a column that a model ignores: an array has all of it, or none.

    Estimators in scikit-learn refuse a stray NaN or infinity in an array.
    """
    if isinstance(X, np.ndarray) and not pd.isna(X[:, position]).all():
        refuse_missing(name, X[:, position])


def _missing_error(name: Any) -> ValueError:
    return ValueError(
        f"The column {name!r} has missing values (None, NaN or pd.NA) or infinities, "
        "so some rows belong to no group. Drop those rows, or fill them with a value "
        "such as 'unknown', which then counts as a group like any other."
    )


def named_columns(features: Any, n_rows: int) -> dict[Any, Any]:
    """Split `sensitive_features` into its columns, by name or else by position."""
    if isinstance(features, list) and features and isinstance(features[0], Attribute):
        return {attribute.name: attribute for attribute in features}
    if isinstance(features, pd.MultiIndex):
        features = features.to_frame(index=False, allow_duplicates=True)
    if isinstance(features, Mapping):
        columns = {name: as_column(column) for name, column in features.items()}
    elif names := column_names(features):
        columns = {name: get_column(features, i) for i, name in enumerate(names)}
        if len(columns) < features.shape[1]:
            raise ValueError("sensitive_features repeats a column name. Rename it.")
    else:
        values = (
            features.toarray() if sparse.issparse(features) else as_column(features)
        )
        name = values.name if isinstance(values, pd.Series) else None
        columns = dict(enumerate(values.T)) if values.ndim == 2 else {name or 0: values}
    if not columns or any(len(column.shape) != 1 for column in columns.values()):
        raise ValueError(
            "sensitive_features must hold one value for each row: a column, a table "
            "or a dict of columns. To name a column of X, use sensitive_columns."
        )
    for column in columns.values():
        if len(column) != n_rows:
            raise ValueError(
                f"sensitive_features has {len(column)} rows, but the data has "
                f"{n_rows}: the lengths are inconsistent. Pass one value for each row. "
                "If a sampler such as SMOTE comes first in a pipeline, it resamples X "
                "and y but not sensitive_features: keep the attribute in X, and use "
                "sensitive_columns."
            )
    return columns


def factorize(name: Any, column: Any, sort: bool = True) -> tuple[Array, Any]:
    """Return a column's codes, with -1 for a missing value, and its distinct values."""
    try:
        return pd.factorize(column, sort=sort)
    except TypeError as error:
        raise TypeError(
            f"The sensitive attribute {name!r} can't be read: each value of the "
            f"argument must be a string or a number ({error})."
        ) from error


def read_column(
    name: Any,
    column: Any,
    positions: tuple[int, ...] = (),
    allow_missing: bool = False,
    *,
    counts: Array | None = None,
    are_strata: bool = False,
) -> Attribute:
    """Return a column's values as group codes, unless they already are.

    Strata may well be dates, or a thousand shops, which would be suspect as groups.
    """
    if isinstance(column, Attribute):
        return column
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    codes, uniques = factorize(name, column)
    levels = np.asarray(uniques)
    if levels.dtype.kind in "mM":
        # In a list, NumPy's times in nanoseconds would turn into integers.
        levels = pd.Index(levels).to_numpy(object)
    kind = pd.api.types.infer_dtype(levels)
    numeric = not categorical and kind in ("integer", "floating", "mixed-integer-float")
    missing = codes < 0 if allow_missing and (codes < 0).any() else None
    codes = _with_commonest(codes, missing, name)
    if (codes < 0).any() or (numeric and not np.isfinite(levels.astype(float)).all()):
        raise _missing_error(name)
    if not numeric:
        warn_of_spellings(name, levels)
    attribute = Attribute(
        name, codes, levels, numeric, positions, False, missing, counts
    )
    return replace(attribute, suspect=not are_strata and _is_suspect(attribute, kind))


def _is_suspect(attribute: Attribute, kind: str) -> bool:
    """Warn of values that are probably not groups."""
    name, levels = attribute.name, attribute.levels
    if not attribute.numeric:
        return warn_of_identifiers(name, levels, attribute.n_rows, kind)
    sizes = attribute.sizes
    if warn_of_blurred_dummy(name, levels.astype(float), sizes):
        return True
    # In X, such numbers are more often a column that a pipeline has scaled.
    return not attribute.positions and warn_of_probabilities(name, levels, sizes)


def require_groups(attribute: Attribute) -> Attribute:
    """Raise unless the attribute has two values."""
    if attribute.n_levels < 2:
        raise ValueError(
            f"The sensitive attribute {attribute.name!r} has only one value, "
            f"{attribute.levels.tolist()}, in these {attribute.n_rows} sample(s), "
            "so there is a single group and nothing to compare. Use rows with at "
            "least two groups; in cross-validation, use fewer folds or stratify by "
            "the attribute."
        )
    return attribute
