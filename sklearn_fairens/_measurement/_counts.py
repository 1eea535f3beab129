"""From predictions to the counts that every criterion and every loss reads."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .._utils import TOLERANCE, Array, check_weights, warn
from ..exceptions import LabelWarning
from ._labels import (
    Labels,
    encode_decisions,
    encode_labels,
    positive_classes,
    positive_is_a_guess,
)

# A table of counts with more entries would take over 400 MB.
_MAX_COUNTS = 50_000_000


@dataclass(frozen=True)
class Repeats:
    """Says which rows are one row of the data, predicted by several models.

    Rows with the same `origins` are, and their signed weights add up to its own. Their
    weights times `doubt` add up to 0, and give a contrast of the models whose square
    stands for the bias that the estimate may still have.
    """

    origins: Array
    doubt: Array

    def subset(self, rows: Array) -> "Repeats":
        return Repeats(self.origins[rows], self.doubt[rows])


@dataclass(frozen=True)
class Tally:
    """Says how many people each row stands for, in a table of counts.

    A row's weight is then the sum of theirs. `squares` is the sum of their squared
    weights, and `largest` the heaviest one's; with no weights, each person's is 1.
    """

    counts: Array
    squares: Array
    largest: Array

    def subset(self, rows: Array) -> "Tally":
        return Tally(self.counts[rows], self.squares[rows], self.largest[rows])


@dataclass(frozen=True)
class Predictions:
    """Rows with their true and predicted classes, as positions in `classes`.

    `predicted` has the shape (copies, rows). Copy 0 is the rows as they are, and
    `alternatives` says which of the further copies each criterion reads.
    `probabilities`, if given, split each row among the classes in place of copy 0.
    `repeats` is set where one row of the data may stand here several times, and
    `tally` where a row here stands for several people. With `are_scores`, the
    predicted class says whether a score is above the median. `ungrouped_weight` is that
    of further rows which lack a group: a group's share is of those too.
    """

    truth: Array
    predicted: Array
    classes: Array
    positives: list[int]
    sample_weight: Array | None = None
    alternatives: Mapping[Any, slice] = field(default_factory=dict)
    probabilities: Array | None = None
    positive_is_a_guess: bool = False
    repeats: Repeats | None = None
    tally: Tally | None = None
    are_scores: bool = False
    ungrouped_weight: float = 0.0

    @classmethod
    def of(
        cls, labels: Labels, pos_label: Any, sample_weight: Array | None = None
    ) -> "Predictions":
        positives = positive_classes(labels.classes, pos_label)
        guess = positive_is_a_guess(labels.classes, pos_label)
        fields = labels.true, labels.predicted[None], labels.classes, positives
        return cls(*fields, sample_weight, positive_is_a_guess=guess)

    @classmethod
    def read(
        cls,
        y_true: Any,
        y_pred: Any,
        pos_label: Any,
        sample_weight: Any,
        labelled: bool,
        classes: Any = None,
    ) -> "Predictions":
        """Check and encode a user's columns; `y_true` is needed only if `labelled`."""
        encode = encode_labels if labelled else encode_decisions
        labels = encode(y_true, y_pred, classes, pos_label)
        return cls.of(labels, pos_label, check_weights(sample_weight, len(labels.true)))

    @property
    def positive_class(self) -> Any:
        """The positive class, or None if each class is taken in turn."""
        return None if self.positives[1:] else self.classes.tolist()[self.positives[0]]

    @property
    def weights(self) -> Array:
        """The rows' weights; each person weighs 1 if none were given."""
        weights = self.summed_weights()
        return np.ones(len(self.truth)) if weights is None else weights

    @property
    def n_people(self) -> int:
        return len(self.truth) if self.tally is None else int(self.tally.counts.sum())

    def summed_weights(self, squared: bool = False) -> Array | None:
        """Return each row's sum of weights, or of their squares; None if all are 1."""
        weights, tally = self.sample_weight, self.tally
        if weights is None:
            return None if tally is None else tally.counts
        if not squared:
            return weights
        return weights**2 if tally is None else tally.squares

    def scaled(self, factors: Array) -> "Predictions":
        """Multiply the weight of each row's people by a factor."""
        tally = self.tally
        if tally is not None:
            squares = tally.squares * factors**2
            tally = Tally(tally.counts, squares, tally.largest * np.abs(factors))
        return replace(self, sample_weight=self.weights * factors, tally=tally)

    def subset(self, rows: Array) -> "Predictions":
        weights = None if self.sample_weight is None else self.sample_weight[rows]
        return replace(
            self,
            truth=self.truth[rows],
            predicted=self.predicted[:, rows],
            sample_weight=weights,
            repeats=None if self.repeats is None else self.repeats.subset(rows),
            tally=None if self.tally is None else self.tally.subset(rows),
        )

    def warn_of_guess(self) -> None:
        """Name the positive class, if only the alphabet has made it that."""
        if self.positive_is_a_guess:
            first, last = self.classes.tolist()
            warn(
                f"{last!r} is taken as the positive class, the one that counts as "
                "selected, only because it sorts last. The result would differ for "
                f"{first!r}. Set pos_label={first!r} or pos_label={last!r} to say "
                "which is meant. Each model, scorer and report needs its own: none "
                "takes it from another.",
                LabelWarning,
            )

    def confusion(
        self, cells: Any = 0, n_cells: int = 1, squared: bool = False
    ) -> Array:
        """Return the weights, or their squares, by cell, true and predicted class."""
        n_classes, weights = len(self.classes), self.summed_weights(squared)
        if n_cells * n_classes**2 > _MAX_COUNTS:
            raise ValueError(
                f"{n_cells} groups and {n_classes} classes are too many to compare. "
                "Check that the labels are classes, not IDs or amounts, or merge some."
            )
        slots, size = cells * n_classes + self.truth, n_cells * n_classes
        if self.probabilities is None:
            slots = slots * n_classes + self.predicted[0]
            table = np.bincount(slots, weights, size * n_classes).astype(np.float64)
        else:
            shares = self.probabilities.T * (1 if weights is None else weights)
            table = np.column_stack([np.bincount(slots, s, size) for s in shares])
        return table.reshape(n_cells, n_classes, n_classes)

    def largest_weights(self, cells: Array, n_cells: int) -> Array:
        """Return the largest weight of a row, laid out as by `one_against_rest`."""
        weights = self.weights if self.tally is None else self.tally.largest
        largest = np.zeros((len(self.positives), n_cells * 4))
        for own, positive in zip(largest, self.positives, strict=True):
            actual, said = self.truth == positive, self.predicted[0] == positive
            np.maximum.at(own, 4 * cells + 2 * actual + said, weights)
        return largest.reshape(-1, n_cells, 2, 2)


@dataclass(frozen=True)
class BlockCounts:
    """The predictions of many models at once, counted by block of rows.

    The rows of block b share their label and groups with row `rows[b]`.
    `predicted[model, b, k]` is the weight of those predicted as class k, and
    `flips[model, a]` the share of all weight whose prediction alternative a changes.
    """

    rows: Array
    predicted: Array
    flips: Array

    def by(self, codes: Array, size: int, values: Array | None = None) -> Array:
        """Add up `predicted`, or other `values`, over blocks with the same code."""
        values = self.predicted if values is None else values
        shape = (len(values), size, *values.shape[2:])
        slots = np.arange(math.prod(shape)).reshape(shape).take(codes, axis=1)
        return np.bincount(slots.ravel(), values.ravel(), math.prod(shape)).reshape(
            shape
        )

    def outcomes(self, cells: Array, n_cells: int, rows: Predictions) -> Array:
        """Return what `one_against_rest` would, in time linear in the classes."""
        cells, truth = cells[self.rows], rows.truth[self.rows]
        shape = (-1, n_cells, len(rows.classes))
        slots, size = cells * shape[2] + truth, n_cells * shape[2]
        right = self.predicted[:, np.arange(len(truth)), truth]
        return _outcomes(
            self.by(slots, size, right).reshape(shape),
            np.bincount(slots, self.predicted[0].sum(axis=-1), size).reshape(shape),
            self.by(cells, n_cells),
            rows.positives,
        )


def one_against_rest(confusion: Array, positives: list[int]) -> Array:
    """Turn counts (..., cell, true, predicted) into each positive class's outcomes.

    They have the shape (..., class, cell, 2, 2), with ``[[tn, fp], [fn, tp]]`` last.
    """
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    return _outcomes(
        right, _sum(confusion), _sum(confusion.swapaxes(-1, -2)), positives
    )


def class_costs(costs: Array, positives: list[int], n_classes: int) -> Array:
    """Turn costs of outcomes (..., class, 2, 2) into costs (..., true, predicted)."""
    own = np.eye(n_classes)[positives]
    sides = np.stack([1 - own, own], axis=1)
    by_predicted = (costs @ sides).reshape(*costs.shape[:-3], -1, n_classes)
    return sides.reshape(-1, n_classes).T @ by_predicted


def _sum(values: Array) -> Array:
    # Several times faster than sum() along a short last axis.
    return np.einsum("...k->...", values)


def _outcomes(right: Array, actual: Array, said: Array, positives: list[int]) -> Array:
    total = _sum(actual)[..., None, :]
    tp, actual, said = (
        c[..., positives].swapaxes(-1, -2) for c in (right, actual, said)
    )
    outcomes = np.empty((*tp.shape, 4))
    outcomes[..., 1], outcomes[..., 2], outcomes[..., 3] = said - tp, actual - tp, tp
    outcomes[..., 0] = total - actual - outcomes[..., 1]
    # What subtraction leaves of an empty denominator must be exactly 0.
    outcomes *= abs(outcomes) > TOLERANCE * total[..., None]
    return outcomes.reshape(*tp.shape, 2, 2)
