"""Class probabilities from any classifier, blind to some attributes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, softmax

from .._members import encode, unwrap
from .._sensitive import Attribute, fill_columns, intersect, row_values, take_rows
from .._utils import (
    Array,
    Estimator,
    StoresPlainly,
    Table,
    representative_rows,
    rounded,
    warn,
)
from ..exceptions import ArgumentWarning
from ._frozen_score import FrozenScore

# Each costs one call of the model in every prediction. More values are thinned evenly.
_MAX_STAND_INS = 16
# Within this many spreads of its centre, a raw score is read as nearly linear in the
# log-odds. Further out it is compressed, so that no two scores round to a tie.
_LINEAR_SPREADS = 3.0
# A given score from 0 to 1 that varies by less is taken to be in a small unit.
_MIN_PROBABILITY_RANGE = 0.05
# Enough to compare a model's scores with its own decisions in each class.
_CHECKED_ROWS = 500
# In fewer predictions of a class, ties could make most of them differ from its score.
_MIN_PREDICTIONS = 10
_NOT_BY_CLASS = (
    "The estimator's decision_function must have a column for each class, but its "
    "columns seem to stand for something else, such as pairs of classes. For an SVC, "
    "set decision_function_shape='ovr'."
)


@dataclass(frozen=True)
class RawUnit:
    """Maps a score in any unit to between 0 and 1, in order; calibration follows."""

    centre: float = 0.0
    spread: float = 1.0
    stretch: float = 1.0

    @classmethod
    def of(cls, scores: Array) -> "RawUnit":
        distinct = np.unique(scores)
        # Of the distinct values, so that a score that is mostly 0 has a spread too.
        low, centre, high = np.quantile(distinct, [0.25, 0.5, 0.75])
        return cls(centre, _LINEAR_SPREADS * ((high - low) or 1), _LINEAR_SPREADS)

    def to_probability(self, scores: Array) -> Array:
        return expit(self.stretch * np.arcsinh((scores - self.centre) / self.spread))

    def to_score(self, probabilities: Any) -> Any:
        return self.centre + self.spread * np.sinh(logit(probabilities) / self.stretch)


@dataclass(frozen=True)
class ScoreModel(StoresPlainly):
    """A fitted classifier whose scores are averaged over `stand_ins`.

    Each stand-in is a weight, and one row of values for the hidden columns. They are
    the same for every row, so the result can't depend on the row's own values. `unit`
    is that of a decision function for two classes, or None if it gives probabilities.
    """

    estimator: Estimator
    classes: Array
    stand_ins: tuple[tuple[float, dict[int, Any]], ...] = ((1.0, {}),)
    unit: RawUnit | None = RawUnit()

    @property
    def has_probabilities(self) -> bool:
        return hasattr(self.estimator, "predict_proba") or self.unit is None

    def unit_on(self, X: Table, labelled: bool) -> RawUnit | None:
        """Read the unit of a decision function for two classes off some rows."""
        if self.has_probabilities or len(self.estimator.classes_) != 2:
            return self.unit
        X = fill_columns(X, self.stand_ins[0][1])
        scores = np.asarray(self.estimator.decision_function(X), dtype=np.float64)
        is_given = isinstance(unwrap(self.estimator)[1], FrozenScore)
        # Without labels, nothing could calibrate another unit.
        is_wide = not labelled or np.ptp(scores) >= _MIN_PROBABILITY_RANGE
        if is_given and is_wide and scores.min() >= 0 and scores.max() <= 1:
            return None
        return RawUnit.of(scores)

    def probabilities(self, X: Table) -> Array:
        total = np.zeros((X.shape[0], len(self.classes)))
        columns = encode(np.asarray(self.estimator.classes_), self.classes)
        for weight, values in self.stand_ins:
            total[:, columns] += weight * self._own(fill_columns(X, values))
        return total

    def shown_class(self, positive: int) -> int:
        """Return the class whose score is shown: a given score is shown as it is."""
        if isinstance(unwrap(self.estimator)[1], FrozenScore):
            return int(encode(self.estimator.classes_, self.classes)[1])
        return positive

    def in_own_scale(self, probabilities: Any, position: int) -> Any:
        """Return probabilities of one of two classes as the estimator's score for it.

        The score for the class that a decision function speaks against is its negative.
        """
        if self.unit is None or self.has_probabilities:
            return probabilities
        if self.classes[position] == self.estimator.classes_[1]:
            return self.unit.to_score(probabilities)
        return -self.unit.to_score(1 - probabilities)

    def _own(self, X: Table) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        scores = np.asarray(self.estimator.decision_function(X), dtype=np.float64)
        if scores.ndim == 1:
            unit = self.unit
            own = _clipped(scores) if unit is None else unit.to_probability(scores)
            return np.column_stack([1 - own, own])
        # Three classes have three pairs, so the shape alone does not show them.
        shape = getattr(unwrap(self.estimator)[1], "decision_function_shape", None)
        if shape == "ovo" or scores.shape[1] != len(self.estimator.classes_):
            raise ValueError(_NOT_BY_CLASS)
        return softmax(np.arcsinh(scores), axis=1)

    def check_columns(self, X: Table, truth: Array) -> None:
        """Raise if a class's score is seldom the highest where it is predicted.

        That shows scores for pairs of classes, whatever they are wrapped in.
        """
        own = np.asarray(self.estimator.classes_)
        if len(own) < 3 or hasattr(self.estimator, "predict_proba"):
            return
        X = take_rows(X, representative_rows(_CHECKED_ROWS, truth))
        X = fill_columns(X, self.stand_ins[0][1])
        said = encode(self.estimator.predict(X), own)
        n_said = np.bincount(said)
        n_highest = np.bincount(said, self._own(X).argmax(axis=1) == said)
        if (n_highest < n_said / 2)[n_said >= _MIN_PREDICTIONS].any():
            raise ValueError(_NOT_BY_CLASS)


def _clipped(scores: Array) -> Array:
    """Return scores as probabilities, which they were in `fit`."""
    if len(outside := scores[(scores < 0) | (scores > 1)]):
        warn(
            f"The score was from 0 to 1 in fit, and now has values such as "
            f"{outside[0]:g}. They count as 0 or 1. Check that the unit is still the "
            "same, and that they are not codes for a missing score.",
            ArgumentWarning,
        )
    return np.clip(scores, 0, 1)


def stand_ins(
    X: Table, hidden: list[Attribute], sample_weight: Array | None
) -> tuple[tuple[float, dict[int, Any]], ...]:
    """Return the hidden attributes' values with their shares, or a spread of them."""
    if not hidden:
        return ((1.0, {}),)
    joint = intersect(hidden)
    if joint.missing is not None:
        sample_weight = ~joint.missing * (1 if sample_weight is None else sample_weight)
    shares: Array = np.bincount(joint.codes, sample_weight)
    shares = shares / shares.sum()
    if np.count_nonzero(shares) > _MAX_STAND_INS:
        quantiles = (np.arange(_MAX_STAND_INS) + 0.5) / _MAX_STAND_INS
        shares = (
            np.bincount(rounded(shares.cumsum()).searchsorted(quantiles))
            / _MAX_STAND_INS
        )
    rows = joint.example_rows()
    return tuple(
        (shares[level], row_values(X, rows[level], joint.positions))
        for level in np.flatnonzero(shares)
    )
