"""A fitted ensemble reduced to its members, their weights and their input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._utils import Array, Estimator, Table, copy_expected_columns, rounded, short_repr


class EnsembleInput(BaseEstimator):
    """Checks and converts X as an ensemble does before its members see it."""

    def __init__(self, conversion: dict[str, Any]) -> None:
        self.conversion = conversion

    @classmethod
    def of(cls, ensemble: Estimator, **conversion: Any) -> "EnsembleInput":
        """Remember the columns that a fitted ensemble expects, but not the ensemble."""
        step = cls(conversion)
        copy_expected_columns(ensemble, step)
        return step

    def transform(self, X: Table) -> Table:
        return validate_data(self, X, reset=False, **self.conversion)


@dataclass(frozen=True)
class Member:
    """One voter, whose output is given in positions of the ensemble's classes.

    `positions[i]` is the position of `estimator.classes_[i]`. `features` are the
    columns it was trained on. `node_votes` is set for a tree whose input is already
    checked and float32: looking up its leaves is much faster than `predict`.
    """

    estimator: Estimator
    positions: Array
    features: Array | None = None
    node_votes: Array | None = None

    def vote(self, X: Table) -> Array:
        if self.node_votes is not None:
            return self.node_votes.take(self.leaves(X))
        own_classes = np.asarray(self.estimator.classes_)
        labels = np.asarray(self.estimator.predict(self.select(X))).ravel()
        order = np.argsort(own_classes)
        found = order.take(np.searchsorted(own_classes[order], labels), mode="clip")
        if (own_classes[found] != labels).any():
            raise ValueError(
                f"The member {short_repr(self.estimator)} predicts labels that are not "
                "in its classes_. Use classifiers that follow scikit-learn's "
                "conventions."
            )
        return self.positions[found]

    def probabilities(self, X: Table, n_classes: int) -> Array:
        return self.outputs(X, n_classes, vote=False)[1]

    def outputs(self, X: Table, n_classes: int, vote: bool = True) -> tuple[Any, Array]:
        """Return the vote, if it is asked for, and the probabilities."""
        if self.node_votes is None:
            labels = self.vote(X) if vote else None
            shares = self.estimator.predict_proba(self.select(X))
        else:
            leaves = self.leaves(X)
            labels = self.node_votes.take(leaves) if vote else None
            shares = self.estimator.tree_.value[:, 0].take(leaves, axis=0)
        return labels, self.align(shares, n_classes)

    def leaves(self, X: Table) -> Array:
        """Return each row's leaf, for a member with `node_votes`."""
        return self.estimator.tree_.apply(self.select(X))

    def select(self, X: Table) -> Table:
        return X if self.features is None else X[:, self.features]

    def align(self, probabilities: Array, n_classes: int) -> Array:
        """Turn columns of the member's classes into those of the ensemble's."""
        if self.positions.tolist() == list(range(n_classes)):
            return probabilities
        aligned = np.zeros((len(probabilities), n_classes))
        aligned[:, self.positions] = probabilities
        return aligned


@dataclass(frozen=True)
class Committee:
    """Members that vote with `weights`, by probabilities if `soft`, else by labels.

    `steps` turn the user's X into the members' input. `parent` is the estimator
    that was taken apart, if it has its own way to settle ties.
    """

    members: tuple[Member, ...]
    weights: Array
    classes: Array
    soft: bool = False
    steps: tuple[Estimator, ...] = ()
    parent: Estimator = None

    def subset(self, indices: Sequence[int] | Array) -> "Committee":
        """Keep some members with the weights they have, and let go of the parent."""
        members = tuple(self.members[i] for i in indices)
        return replace(
            self, members=members, weights=self.weights[list(indices)], parent=None
        )

    def prepare(self, X: Table) -> Table:
        for step in self.steps:
            X = step.transform(X)
        return X

    def outputs(self, X: Table) -> Array:
        """Return what counts in the vote: labels (m, n) or probabilities (m, n, K)."""
        X = self.prepare(X)
        if self.soft:
            n_classes = len(self.classes)
            return np.array([m.probabilities(X, n_classes) for m in self.members])
        return np.array([member.vote(X) for member in self.members])

    def shares(self, X: Table) -> Array:
        """Return each class's share of the vote."""
        voting = self if self.weights.all() else self.subset(self.weights.nonzero()[0])
        return vote_shares(voting.outputs(X), voting.weights, len(self.classes))

    def encode(self, labels: Array) -> Array:
        """Return the positions of labels among the classes."""
        return encode(labels, self.classes)


def encode(labels: Array, classes: Array) -> Array:
    """Return the positions of labels among the classes of a fitted model."""
    inverse, values = pd.factorize(np.asarray(labels), use_na_sentinel=False)
    position = {label: i for i, label in enumerate(classes.tolist())}
    unknown = [label for label in values.tolist() if label not in position]
    if unknown:
        raise ValueError(
            f"y has the labels {unknown[:5]}, but the model was fitted on "
            f"{list(position)}. Use the labels it was fitted on, or refit it."
        )
    return np.array([position[label] for label in values.tolist()])[inverse]


def vote_totals(outputs: Array, weights: Array, n_classes: int) -> Array:
    """Return the weight (n, K) that each class gets from labels or probabilities."""
    if outputs.ndim == 3:
        return np.einsum("m,mnk->nk", weights, outputs)
    totals = [np.einsum("m,mn->n", weights, outputs == c) for c in range(n_classes)]
    return np.column_stack(totals)


def vote_shares(outputs: Array, weights: Array, n_classes: int) -> Array:
    """Return the classes' shares (n, K), whose argmax is the vote's prediction."""
    totals = vote_totals(outputs, weights, n_classes)
    return rounded(totals / weights.sum())


def member_labels(outputs: Array) -> Array:
    """Return labels (members, copies, rows); a soft member's is its likeliest class."""
    return outputs.argmax(axis=-1) if outputs.ndim == 4 else outputs


def vote_labels(outputs: Array, weights: Array, n_classes: int) -> Array:
    """Return the class positions (copies, rows) that a weighted vote predicts."""
    shares = (vote_shares(copy, weights, n_classes) for copy in outputs.swapaxes(0, 1))
    return np.array([share.argmax(axis=1) for share in shares])
