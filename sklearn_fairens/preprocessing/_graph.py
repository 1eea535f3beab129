"""Read a causal graph over the columns of X."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from numbers import Integral
from typing import Any

import numpy as np

from .._sensitive import column_labels, column_names
from .._utils import Table, nearest_names


def descendants(
    X: Table, parents: Mapping[Any, Any], attributes: Mapping[Any, list[int]]
) -> dict[int, list[int]]:
    """Map each column that an attribute affects to its parents, causes first.

    All are positions in X. `attributes` is the result of `locate_columns`.
    """
    graph: dict[int, list[int]] = {}
    for child, causes in parents.items():
        if isinstance(causes, str) or not np.iterable(causes):
            causes = [causes]
        found = {p for cause in causes for p in _positions(X, cause, attributes)}
        for position in _positions(X, child, attributes):
            graph[position] = sorted(found.union(graph.get(position, ())))
    try:
        order = list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        cycle = " -> ".join(repr(label_of(X, p)) for p in error.args[1])
        raise ValueError(
            f"parents has a cycle: {cycle}. No column can be among its own causes, so "
            "remove one of these arrows."
        ) from None

    # An attribute is set from outside, so the arrows into it are cut.
    sensitive = {p for positions in attributes.values() for p in positions}
    affected: dict[int, list[int]] = {}
    for child in order:
        causes = [] if child in sensitive else graph.get(child, [])
        if any(cause in sensitive or cause in affected for cause in causes):
            affected[child] = causes
    if not affected:
        raise ValueError(
            f"In parents, no column descends from the attributes {list(attributes)}, "
            "so there is no effect to remove. Map each affected column to its causes, "
            "as in {'score': ['sex']}."
        )
    return affected


def label_of(X: Table, position: int) -> Any:
    """Return a column's name, or its position if X has no names."""
    return column_labels(X)[position]


def _positions(X: Table, node: Any, attributes: Mapping[Any, list[int]]) -> list[int]:
    names, n_columns = column_names(X) or [], X.shape[1]
    if isinstance(node, str):
        if names.count(node) > 1:
            raise ValueError(f"X has several columns named {node!r}. Rename them.")
        if node in names or node in attributes:
            return [names.index(node)] if node in names else attributes[node]
        nearest = nearest_names(node, names)
        cure = (
            f"The nearest names are {nearest}. The target has no place in the graph, "
            "so leave y out of parents."
        )
        raise ValueError(
            f"parents names {node!r}, which is not a column of X. "
            + (cure if names else "X has no names: pass a DataFrame, or use positions.")
        )
    if isinstance(node, bool) or not isinstance(node, Integral):
        raise ValueError(f"parents takes column names or positions, got {node!r}.")
    position = int(node)
    if not -n_columns <= position < n_columns:
        raise ValueError(
            f"parents has position {position}, which is not a column of X: it has "
            f"{n_columns} feature(s). Positions count from 0."
        )
    if position in names and names.index(position) != position:
        raise ValueError(
            f"parents has {position}, which is the position of one column and the "
            "label of another. Give X text labels, with X.rename(columns=str)."
        )
    return [position % n_columns]
