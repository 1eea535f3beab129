"""Find the columns that `sensitive_columns` refers to."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from .._utils import SensitiveColumns, Table, nearest_names
from ._tables import column_names


def locate_columns(
    X: Table, sensitive_columns: SensitiveColumns | None
) -> dict[Any, list[int]]:
    """Map each attribute's name to the positions of the columns that encode it.

    An attribute is named by its dict key, else by its column's name, else by its
    column's position.
    """
    if sensitive_columns is None:
        raise ValueError(
            "sensitive_columns is not set. Say where the sensitive attributes are in "
            "X, as in sensitive_columns=['sex'] or sensitive_columns=[0]."
        )
    names = column_names(X)
    if (
        getattr(sensitive_columns, "shape", None) == X.shape[:1]
        and X.shape[0] > X.shape[1]
    ):
        raise ValueError(
            "sensitive_columns has an entry for each row, but takes column names or "
            "positions. To pass the attribute's values, use sensitive_features."
        )
    located: list[tuple[Any, list[int]]] = []
    if isinstance(sensitive_columns, Mapping):
        for name, columns in sensitive_columns.items():
            located.append((name, [_position(X, c) for c in _as_list(columns)]))
    else:
        for column in _as_list(sensitive_columns):
            position = _position(X, column)
            named = names is not None and isinstance(names[position], str)
            located.append(
                (names[position] if names and named else position, [position])
            )

    if not located or not all(positions for _, positions in located):
        raise ValueError("sensitive_columns is empty. Name at least one column of X.")
    used = [position for _, positions in located for position in positions]
    if len(set(used)) < len(used) or len(dict(located)) < len(located):
        raise ValueError(
            f"sensitive_columns={sensitive_columns!r} names a column twice. Give "
            "each column once."
        )
    return dict(located)


def _as_list(columns: Any) -> list[Any]:
    if isinstance(columns, set | frozenset):
        return sorted(columns, key=str)
    return (
        list(columns)
        if np.iterable(columns) and not isinstance(columns, str)
        else [columns]
    )


def _position(X: Table, column: Any) -> int:
    names, n_columns = column_names(X), X.shape[1]
    if isinstance(column, str):
        return _position_of_name(names, str(column))
    if isinstance(column, bool) or not isinstance(column, Integral):
        raise ValueError(
            f"sensitive_columns takes column names or positions, got {column!r}. To "
            "pass the attribute's values, use sensitive_features."
        )
    position = int(column)
    if not -n_columns <= position < n_columns:
        raise ValueError(
            f"sensitive_columns has position {position}, which is out of range: X has "
            f"{n_columns} feature(s). Positions count from 0."
        )
    if names and position in names and names.index(position) != position:
        raise ValueError(
            f"sensitive_columns has {position}, which is the position of one column "
            "and the label of another. Give X text labels, with "
            "X.rename(columns=str), and use those."
        )
    return position % n_columns


def _position_of_name(names: list[Any] | None, name: str) -> int:
    if names is None:
        raise ValueError(
            f"sensitive_columns names {name!r}, but X has no column names. Pass a "
            "DataFrame or use positions; in a pipeline, call "
            "set_output(transform='pandas') so that the names reach this step."
        )
    if names.count(name) > 1:
        raise ValueError(f"X has several columns named {name!r}. Rename them.")
    if name not in names:
        raise ValueError(
            f"sensitive_columns names {name!r}, which is not a column of X. The "
            f"nearest names are {nearest_names(name, names)}."
        )
    return names.index(name)
