"""Copies of a member's tree with other values in its leaves, or with fewer splits."""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .._utils import Array, Estimator, Table
from ._committee import Member
from ._ensembles import splits_on_categories, unwrap
from ._fitting import FittedOnCodes


def steps_of(member: Member) -> tuple[list[Estimator], Estimator]:
    """Return a member's own transformers and final classifier, without wrappers."""
    estimator = member.estimator
    on_codes = isinstance(estimator, FittedOnCodes)
    return unwrap(estimator.estimator if on_codes else estimator)


def tree_of(member: Member) -> Estimator:
    """Return the tree that a member is or ends in, or None."""
    final = steps_of(member)[1]
    is_tree = type(final) in (DecisionTreeClassifier, ExtraTreeClassifier)
    return final if is_tree and not splits_on_categories(final) else None


def leaves_of(member: Member, X: Table) -> Array:
    """Return each row's leaf in the member's tree."""
    if member.node_votes is not None:
        return member.leaves(X)
    (steps, tree), X = steps_of(member), member.select(X)
    for step in steps:
        X = step.transform(X)
    return tree.apply(X)


def node_values(member: Member, n_classes: int) -> Array:
    """Return the probabilities (nodes, classes) in the member's tree."""
    return member.align(tree_of(member).tree_.value[:, 0], n_classes)


def with_leaves(member: Member, values: Array) -> Member:
    """Return a member whose tree has the values (nodes, classes) in its leaves."""
    tree = tree_of(member)
    return with_tree(member, rebuilt(tree, _averaged_upward(tree.tree_, values)))


def with_tree(
    member: Member, tree: Estimator, steps: list[Estimator] | None = None
) -> Member:
    """Return a member with a `rebuilt` tree, behind its own steps or others."""
    steps = steps_of(member)[0] if steps is None else steps
    positions = tree.classes_.astype(member.positions.dtype)
    node_votes = tree.tree_.value[:, 0].argmax(axis=1).astype(positions.dtype)
    return replace(
        member,
        estimator=make_pipeline(*steps, tree) if steps else tree,
        positions=positions,
        node_votes=None if member.node_votes is None else node_votes,
    )


def without_splits(
    member: Member, columns: Array, row: Array, n_classes: int
) -> Member:
    """Let each split on the `columns` give way to the branch that a `row` takes."""
    tree = tree_of(member)
    old = tree.tree_.__getstate__()["nodes"]
    left, right, sizes = (
        old["left_child"],
        old["right_child"],
        old["weighted_n_node_samples"],
    )
    is_cut = (left >= 0) & np.isin(old["feature"], columns)
    values = row.astype(np.float32)[np.where(is_cut, old["feature"], 0)]
    taken = np.where(values <= old["threshold"], left, right)
    # Each node stands for itself, or for the first below it that is not cut.
    successor = np.where(is_cut, taken, np.arange(len(old)))
    while is_cut[successor].any():
        successor = successor[successor]

    # A branch takes over all the rows of the split that it replaces. SHAP reads these
    # sizes, and needs those of two children to add up.
    levels, weights = [successor[:1]], [sizes[:1]]
    while (is_split := left[levels[-1]] >= 0).any():
        parents = levels[-1][is_split]
        children = np.column_stack([left[parents], right[parents]])
        scale = weights[-1][is_split] / sizes[parents]
        levels.append(successor[children].ravel())
        weights.append((sizes[children] * scale[:, None]).ravel())
    kept = np.concatenate(levels)
    nodes, is_split = old[kept], left[kept] >= 0
    nodes["weighted_n_node_samples"] = np.concatenate(weights)
    nodes["left_child"][is_split] = first = 1 + 2 * np.arange(is_split.sum())
    nodes["right_child"][is_split] = first + 1
    shape = {"nodes": nodes, "node_count": len(nodes), "max_depth": len(levels) - 1}
    return with_tree(
        member, rebuilt(tree, node_values(member, n_classes)[kept], shape=shape)
    )


def rebuilt(
    tree: Estimator,
    values: Array,
    features: Array | None = None,
    n_features: int = 0,
    shape: dict[str, Any] | None = None,
) -> Estimator:
    """Return a copy of a tree with the classes 0, 1, ... and the given node values.

    With `features`, the copy finds the tree's columns among all `n_features` itself.
    `shape` has other nodes for it, as they are pickled.
    """
    new, n_classes = copy(tree), values.shape[1]
    # A tree's public fields are read-only, so it is made as pickle makes it.
    state = deepcopy(tree.tree_.__getstate__() | (shape or {}))
    state["values"] = np.ascontiguousarray(values[:, None], dtype=np.float64)
    # From scikit-learn 1.10 on, a tree also has a number of categories for each column.
    by_column = tree.tree_.__reduce__()[1][3:]
    if features is not None:
        by_column = [np.full(n_features, own[0]) for own in by_column]
        columns, splits = state["nodes"]["feature"], tree.tree_.children_left >= 0
        columns[splits] = features[columns[splits]]
        new.n_features_in_ = n_features
    new.tree_ = type(tree.tree_)(
        new.n_features_in_, np.array([n_classes], np.intp), 1, *by_column
    )
    new.tree_.__setstate__(state)
    new.classes_, new.n_classes_ = np.arange(n_classes), n_classes
    return new


def _averaged_upward(nodes: Estimator, values: Array) -> Array:
    """Give each inner node the mean of its children, as in a tree that was grown."""
    left, right = nodes.children_left, nodes.children_right
    sizes, values = nodes.weighted_n_node_samples[:, None], values.copy()
    levels, level = [], np.zeros(1, np.intp)
    while len(level := level[left[level] >= 0]):
        levels.append(level)
        level = np.concatenate([left[level], right[level]])
    for level in reversed(levels):
        one, other = left[level], right[level]
        share = sizes[one] / (sizes[one] + sizes[other])
        values[level] = share * values[one] + (1 - share) * values[other]
    return values
