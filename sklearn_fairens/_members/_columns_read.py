"""Which columns of X a fitted vote reads, and whether it finds them by name."""

from collections.abc import Iterator

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import FunctionTransformer

from .._sensitive import HideColumns
from .._utils import Array, Estimator
from ._committee import Committee, EnsembleInput, Member
from ._narrowing import Dropped
from ._trees import steps_of, tree_of


def may_read(committee: Committee, position: int, names: Array | None) -> bool:
    """Tell whether a column may matter: not if hidden, dropped or never split on.

    `names` are those of all columns, if they have any.
    """
    column = Dropped.of([position], names)
    for member, steps in _paths(committee):
        for step in steps:
            if isinstance(step, HideColumns) and position in step.values:
                break
            if not isinstance(step, EnsembleInput | HideColumns):
                if any(_step_reads(step, member, p) for p in column.as_fitted(step)):
                    return True
                break
    return False


def takes_any_order(committee: Committee) -> bool:
    """Tell whether all members begin with a step that can find columns by name."""
    for _, steps in _paths(committee):
        first = next(step for step in steps if not _passes_frames_on(step))
        if not isinstance(first, ColumnTransformer | FunctionTransformer):
            return False
    return True


def _passes_frames_on(step: Estimator) -> bool:
    return isinstance(step, HideColumns) or (
        isinstance(step, EnsembleInput) and "skip_check_array" in step.conversion
    )


def _paths(committee: Committee) -> Iterator[tuple[Member, list[Estimator]]]:
    """Yield each member that has a say, with all the steps that its rows go through."""
    for member, weight in zip(committee.members, committee.weights, strict=True):
        if weight:
            steps, final = steps_of(member)
            if member.features is not None and steps:
                steps = [None]  # Its steps number the columns in their own way.
            yield member, [*committee.steps, *steps, final]


def _step_reads(step: Estimator, member: Member, position: int) -> bool:
    if step is tree_of(member):
        columns = step.tree_.feature[step.tree_.children_left >= 0]
        return position in (
            columns if member.features is None else member.features[columns]
        )
    if not isinstance(step, ColumnTransformer):
        return True
    names = list(getattr(step, "feature_names_in_", ()))
    for _, transformer, columns in step.transformers_:
        if transformer == "drop":
            continue
        if isinstance(columns, slice) or callable(columns):
            return True
        columns = np.atleast_1d(columns)
        if columns.dtype.kind in "OU":
            columns = np.array([names.index(name) for name in columns], dtype=np.intp)
        if len(columns) and position in np.arange(step.n_features_in_)[columns]:
            return True
    return False
