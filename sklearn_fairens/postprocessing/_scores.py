"""Class probabilities from any classifier, blind to some attributes and calibrated."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax
from scipy.stats import chi2
from sklearn.exceptions import ConvergenceWarning

from .._members import encode, unwrap
from .._sensitive import (
    Attribute,
    fill_columns,
    intersect,
    native_columns,
    take_rows,
)
from .._utils._sampling import representative_rows
from .._utils._storing import StoresPlainly
from .._utils._ties import rounded
from .._utils._typing import Array, Estimator, Table
from .._utils._validation import warn

_MAX_STAND_INS = 16
_MAX_CALIBRATION_ROWS = 20_000
_LEAST_PROBABILITY = 1e-4
# Probabilities are taken as they are unless the labels reject them at this level.
_SIGNIFICANCE = 0.001
# A line search can fail at the optimum itself, where the slope is as small as this.
_FLAT_SLOPE = 1e-3
# Enough to compare a model's scores with its own decisions in each class.
_CHECKED_ROWS = 500
# In fewer predictions of a class, ties could make most of them differ from its score.
_MIN_PREDICTIONS = 10
_NOT_BY_CLASS = (
    "The estimator's decision_function must have a column for each class, and this "
    "one's are not its classes. For an SVC, set decision_function_shape='ovr'."
)


@dataclass(frozen=True)
class ScoreModel(StoresPlainly):
    """A fitted classifier whose scores are averaged over `stand_ins`.

    Each stand-in is a weight, and one row of values for the hidden columns. They are
    the same for every row, so the result can't depend on the row's own values.
    """

    estimator: Estimator
    classes: Array
    stand_ins: tuple[tuple[float, dict[int, Any]], ...] = ((1.0, {}),)

    def probabilities(self, X: Table) -> Array:
        total = np.zeros((X.shape[0], len(self.classes)))
        columns = encode(np.asarray(self.estimator.classes_), self.classes)
        for weight, values in self.stand_ins:
            total[:, columns] += weight * self._own(fill_columns(X, values))
        return total

    def in_own_scale(self, probability: float) -> float:
        """Return the probability of one of two classes as the estimator's score."""
        if hasattr(self.estimator, "predict_proba"):
            return probability
        return float(np.sinh(logit(probability)))

    def _own(self, X: Table) -> Array:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(X)
        scores = np.asarray(self.estimator.decision_function(X), dtype=np.float64)
        # Any order-keeping scale will do, as calibration follows; this one never
        # rounds large scores to a tie.
        scores = np.arcsinh(scores)
        if scores.ndim == 1:
            return expit(np.column_stack([-scores, scores]))
        # Three classes have three pairs, so the shape alone does not show them.
        shape = getattr(unwrap(self.estimator)[1], "decision_function_shape", None)
        if shape == "ovo" or scores.shape[1] != len(self.estimator.classes_):
            raise ValueError(_NOT_BY_CLASS)
        return softmax(scores, axis=1)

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


def stand_ins(
    X: Table, hidden: list[Attribute], sample_weight: Array | None
) -> tuple[tuple[float, dict[int, Any]], ...]:
    """Return the hidden attributes' values with their shares, or a spread of them."""
    if not hidden:
        return ((1.0, {}),)
    joint = intersect(hidden)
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
        (shares[level], native_columns(take_rows(X, rows[[level]]), joint.positions))
        for level in np.flatnonzero(shares)
    )


@dataclass(frozen=True)
class Calibration:
    """Scales log-probabilities, and shifts them by class and by known group."""

    scale: float
    shifts: Array

    @classmethod
    def fit(
        cls,
        probabilities: Array,
        known: Array,
        n_known: int,
        truth: Array,
        sample_weight: Array | None,
    ) -> "Calibration | None":
        """Return the likeliest calibration, or None if none is called for."""
        rows = representative_rows(
            _MAX_CALIBRATION_ROWS, truth, known, probabilities[:, -1]
        )
        weights = np.ones(len(rows)) if sample_weight is None else sample_weight[rows]
        weights = weights * weights.sum() / ((weights @ weights) or 1)
        # Classes come first: sums along a short last axis are slow.
        logs, n_classes = _logs(probabilities[rows]).T.copy(), probabilities.shape[1]
        labels = (truth[rows] == np.arange(n_classes)[:, None]) * weights
        design = sparse.csr_array(
            (np.ones(len(rows)), (known[rows], np.arange(len(rows)))),
            (n_known, len(rows)),
        )

        def unpack(point: Array) -> tuple[float, Array, Array]:
            return np.exp(point[0]), point[1 : 1 + n_classes], point[1 + n_classes :]

        def objective(point: Array) -> tuple[float, Array]:
            scale, common, own = unpack(point)
            shifts = common[:, None] + own.reshape(n_classes, n_known)
            fitted = log_softmax(
                scale * logs + shifts.take(known[rows], axis=1), axis=0
            )
            residuals = np.exp(fitted) * weights - labels
            by_group = (design @ residuals.T).T
            slopes = (
                [scale * np.vdot(residuals, logs)],
                by_group.sum(axis=1),
                by_group.ravel(),
            )
            # The ridge keeps a small group's shift near the common one.
            value = point @ point / 2 - np.vdot(labels, fitted)
            return value / len(rows), (np.concatenate(slopes) + point) / len(rows)

        start = np.zeros(1 + n_classes * (1 + n_known))
        best = minimize(objective, start, jac=True, method="L-BFGS-B", tol=1e-6)
        if not best.success and not np.abs(best.jac).max() < _FLAT_SLOPE:
            warn(
                "The model's scores could not be calibrated, as the solver stopped "
                f"early ({best.message}). They are used as they are, which may cost "
                "accuracy. Calibrate the model first, with CalibratedClassifierCV.",
                ConvergenceWarning,
            )
            return None
        gain = 2 * len(rows) * (objective(start)[0] - best.fun)
        if gain < chi2.isf(_SIGNIFICANCE, 1 + (n_classes - 1) * max(n_known - 1, 1)):
            return None
        scale, common, own = unpack(best.x)
        return cls(float(scale), common + own.reshape(n_classes, n_known).T)

    def apply(self, probabilities: Array, known: Array) -> Array:
        return softmax(self.scale * _logs(probabilities) + self.shifts[known], axis=1)


def _logs(probabilities: Array) -> Array:
    # Adding, where clipping would make ties, keeps the order of the scores.
    return np.log(probabilities + _LEAST_PROBABILITY)
