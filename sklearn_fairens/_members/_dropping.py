"""Take columns of X out of a fitted vote of trees, and out of the steps before it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.pipeline import make_pipeline

from .._sensitive import HideColumns, column_names, take_rows
from .._utils import Table, short_repr
from ._committee import Committee, Member
from ._narrowing import ColumnInUseError, Dropped, narrow_steps, new_positions
from ._trees import node_values, rebuilt, steps_of, tree_of, with_tree, without_splits


def with_hidden(committee: Committee, hiding: HideColumns, X: Table) -> Committee:
    """Return a vote of trees behind a step that hides some columns of X.

    The trees lose their splits on those columns, unless a step mixes them with others.
    """
    blind = replace(committee, steps=(hiding, *committee.steps), parent=None)
    row = blind.prepare(take_rows(X, np.arange(1)))
    dropped = Dropped.of(hiding.values, column_names(X))
    try:
        return replace(blind, members=(*_cut(committee, dropped, row),))
    except ColumnInUseError:
        return blind


def _cut(committee: Committee, dropped: Dropped, row: Table) -> Iterator[Member]:
    _, dropped = narrow_steps(committee.steps, dropped)
    for member in committee.members:
        steps, own = steps_of(member)[0], member.select(row)
        _, columns = narrow_steps(steps, _among_features(member, dropped))
        for step in steps:
            own = step.transform(own)
        own = own.toarray() if sparse.issparse(own) else np.asarray(own)
        yield without_splits(member, columns.positions, own[0], len(committee.classes))


def without_columns(committee: Committee, dropped: Dropped) -> Committee:
    """Return the same vote for an X that lacks some columns, or `ColumnInUseError`."""
    steps, dropped = narrow_steps(committee.steps, dropped)
    members = (_narrow(m, dropped, len(committee.classes)) for m in committee.members)
    return replace(committee, members=tuple(members), steps=tuple(steps), parent=None)


def _among_features(member: Member, dropped: Dropped) -> Dropped:
    """Return where columns of the vote's input are in a member's."""
    if member.features is None:
        return dropped
    return Dropped(np.flatnonzero(np.isin(member.features, dropped.positions)))


def _narrow(member: Member, dropped: Dropped, n_classes: int) -> Member:
    if not len(positions := dropped.positions):
        return member
    steps, final = steps_of(member)
    steps, (columns, _) = narrow_steps(steps, _among_features(member, dropped))
    if member.features is not None:
        kept = member.features[~np.isin(member.features, positions)]
        member = replace(member, features=new_positions(kept, positions))
    if tree_of(member) is None:
        if len(columns):
            raise ColumnInUseError(
                f"the member {short_repr(final)} reads it. Fit the members without it"
            )
        return replace(
            member, estimator=make_pipeline(*steps, final) if steps else final
        )
    if np.isin(final.tree_.feature[final.tree_.children_left >= 0], columns).any():
        raise ColumnInUseError(
            "the trees split on it. To remove those splits, fit "
            "POAFPruner(voting='refined') with the limit DiscriminativeRisk() <= 0; if "
            "you give that a by=, include this attribute"
        )
    features = new_positions(np.arange(final.n_features_in_), columns)
    values = node_values(member, n_classes)
    tree = rebuilt(final, values, features, len(features) - len(columns))
    if hasattr(final, "feature_names_in_"):
        tree.feature_names_in_ = np.delete(final.feature_names_in_, columns)
    return with_tree(member, tree, steps)
