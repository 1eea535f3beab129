"""Refit the leaves of some trees, to follow a target and to ignore the attribute."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .._members import (
    Committee,
    leaves_of,
    node_values,
    tree_of,
    vote_labels,
    with_leaves,
)
from .._sensitive import PerturbedData
from .._utils import Array, InvalidParameterError, Table, short_repr

# The price of the mean squared change of the leaves. It holds those with few rows.
_RIDGE = 0.003
# The steps needed grow with the root of the condition number, and so of the strength.
# More than these mostly fit the target's noise.
_STEPS_PER_ROOT, _MIN_STEPS, _MAX_STEPS = 10, 100, 2000
# Rows whose leaves' values are held at once.
_CHUNK_ROWS = 4096


@dataclass(frozen=True)
class LeafProblem:
    """Least squares in leaf values (leaves, classes), the rows of which sum to 1.

    The loss is ``|design @ values - target|^2 + ridge * |values - start|^2``, where the
    target is 0 for the rows of `design` that it lacks.
    """

    design: sparse.csr_array
    target: Array
    start: Array
    ridge: float

    @classmethod
    def of(
        cls,
        leaves: Array,
        start: Array,
        target: Array,
        sample_weight: Array | None,
        strength: float,
    ) -> "LeafProblem":
        """State the problem for `leaves[tree, copy, row]`, which index `start`."""
        n_trees, n_copies, n_rows = leaves.shape
        weights = np.ones(n_rows) if sample_weight is None else sample_weight
        scale = np.sqrt(weights / weights.sum())
        entries = np.repeat(scale / n_trees, n_trees)
        starts = np.arange(0, len(entries) + 1, n_trees)

        def mean_of_leaves(copy: int) -> sparse.csr_array:
            columns = leaves[:, copy].T.ravel()
            return sparse.csr_array((entries, columns, starts), (n_rows, len(start)))

        original = mean_of_leaves(0)
        parts = [original]
        for copy in range(1, n_copies):
            change = original - mean_of_leaves(copy)
            change = change[np.flatnonzero(np.diff(change.indptr))]
            parts.append(change * np.sqrt(strength / (n_copies - 1)))
        design = sparse.vstack(parts, format="csr")
        return cls(design, scale[:, None] * target, start, _RIDGE / len(start))

    def gradient(self, values: Array) -> Array:
        """Return the gradient for the first classes: as many as `values` has."""
        n_rows, n_classes = len(self.target), values.shape[1]
        residuals = self.design @ values
        residuals[:n_rows] -= self.target[:, :n_classes]
        change = values - self.start[:, :n_classes]
        return 2 * (self.design.T @ residuals + self.ridge * change)

    def solve(self, n_steps: int) -> Array:
        """Take projected gradient steps with momentum, each leaf at its own pace.

        SciPy's solvers for this many unknowns know bounds, but not a simplex.
        """
        # By Gershgorin's theorem, this diagonal is above the Hessian.
        sizes = abs(self.design)
        curvature = 2 * (sizes.T @ sizes.sum(axis=1) + self.ridge)[:, None]
        values = ahead = self.start
        for step in range(n_steps):
            # The gradient of a leaf sums to 0, which gives that of the last class.
            move = self.gradient(ahead[:, :-1]) / curvature
            moved = ahead - np.column_stack([move, -move.sum(axis=1)])
            previous, values = values, onto_simplex(moved)
            ahead = values + step / (step + 3) * (values - previous)
        return values


def onto_simplex(points: Array) -> Array:
    """Return the nearest probability vectors to points whose entries sum to 1."""
    if points.shape[1] == 2:
        first = points[:, 0].clip(0, 1)
        return np.column_stack([first, 1 - first])
    excess = np.sort(points, axis=1)[:, ::-1].cumsum(axis=1) - 1
    shift = (excess / np.arange(1, points.shape[1] + 1)).max(axis=1, keepdims=True)
    return (points - shift).clip(0, 1)


def check_refinable(committee: Committee) -> None:
    """Refuse members whose leaves can't be refitted."""
    for member in committee.members:
        tree = tree_of(member)
        if tree is None:
            raise InvalidParameterError(
                "voting='refined' refits the leaves of decision trees, and the member "
                f"{short_repr(member.estimator)} is not one. Use voting='soft'."
            )
        if tree.monotonic_cst is not None:
            raise InvalidParameterError(
                "voting='refined' refits the trees' leaves, which would break their "
                "monotonic_cst. Use voting='soft', which keeps it."
            )


def refine_each(
    committee: Committee,
    votes: Sequence[Sequence[int]],
    perturbed: PerturbedData,
    target: Array,
    sample_weight: Array | None,
    strength: float,
) -> Iterator[tuple[Committee, Array]]:
    """Yield each vote's refined forest, and the classes (copies, rows) it predicts."""
    n_classes = len(committee.classes)
    n_steps = int(np.clip(_STEPS_PER_ROOT * np.sqrt(strength), _MIN_STEPS, _MAX_STEPS))
    reached = _leaves(committee, sorted(set().union(*votes)), perturbed)
    for vote in votes:
        kept = committee.subset(vote)
        nodes = [node_values(member, n_classes) for member in kept.members]
        ends = np.cumsum([0, *map(len, nodes)], dtype=np.int32)
        values = np.concatenate(nodes)
        is_leaf = np.concatenate(
            [tree_of(member).tree_.children_left < 0 for member in kept.members]
        )
        numbers = is_leaf.cumsum(dtype=np.int32) - 1
        leaves = np.array([numbers[ends[i] + reached[m]] for i, m in enumerate(vote)])

        problem = LeafProblem.of(
            leaves, values[is_leaf], target, sample_weight, strength
        )
        values[is_leaf] = refitted = problem.solve(n_steps)
        members = tuple(map(with_leaves, kept.members, np.split(values, ends[1:-1])))
        forest = replace(kept, members=members, weights=np.ones(len(vote)), soft=True)
        yield forest, _predict(refitted, leaves)


def _leaves(
    committee: Committee, members: list[int], perturbed: PerturbedData
) -> dict[int, Array]:
    """Return the leaf (copies, rows) of each of some members."""

    def leaves(X: Table) -> Array:
        X = committee.prepare(X)
        return np.array([leaves_of(committee.members[i], X) for i in members], np.int32)

    by_copy = np.concatenate([*perturbed.predict(leaves)], axis=2)
    return dict(zip(members, by_copy.swapaxes(0, 1), strict=True))


def _predict(values: Array, leaves: Array) -> Array:
    n_trees, n_copies, n_rows = leaves.shape
    predicted = np.empty((n_copies, n_rows), np.min_scalar_type(values.shape[1]))
    for rows in gen_batches(n_rows, _CHUNK_ROWS):
        outputs = values.take(leaves[:, :, rows], axis=0)
        predicted[:, rows] = vote_labels(outputs, np.ones(n_trees), values.shape[1])
    return predicted
