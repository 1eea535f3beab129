"""Make a model's probabilities match how often the outcome occurs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from scipy.stats import chi2
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score

from .._utils import Array, representative_rows, warn
from ..exceptions import ArgumentWarning

# Enough to fit one scale and a shift for each class.
_MAX_ROWS = 20_000
# Added before a logarithm, as a tree's probabilities can be exactly 0.
_LEAST_PROBABILITY = 1e-4
# Probabilities are taken as they are unless the labels reject them at this level.
_SIGNIFICANCE = 0.001
# Just enough to keep the scale finite where the score parts the classes perfectly.
_RIDGE = 0.1
# A line search can fail at the optimum itself, where the slope is as small as this.
_FLAT_SLOPE = 1e-3
# Rescaled probabilities can round to 0 or 1. This much of the old keeps their order.
_OWN_SHARE = 1e-3
# A useless score is this many standard errors below an AUC of 0.5 once in 750 times.
_STANDARD_ERRORS = 3
# Tight, as the test multiplies the gain in likelihood by the number of rows.
_SOLVER_TOLERANCE = 1e-8


@dataclass(frozen=True)
class Calibration:
    """Scales log-probabilities, and shifts them by class.

    `shifts` has one row, so that equal scores stay equal. In older pickles it has one
    for each known group.
    """

    scale: float
    shifts: Array
    own_share: float = 0.0

    @classmethod
    def fit(
        cls, probabilities: Array, truth: Array, weights: Array
    ) -> "Calibration | None":
        """Return the likeliest calibration, or None if none is called for.

        It maximises the weighted likelihood of ``softmax(scale * log(p) + shifts)``. A
        likelihood-ratio test then says if that beats the probabilities as they are.
        """
        # Classes come first: sums along a short last axis are slow.
        logs, (n_rows, n_classes) = _logs(probabilities).T.copy(), probabilities.shape
        labels = (truth == np.arange(n_classes)[:, None]) * weights

        def objective(point: Array) -> tuple[float, Array]:
            scale, shifts = np.exp(point[0]), point[1:, None]
            fitted = log_softmax(scale * logs + shifts, axis=0)
            residuals = np.exp(fitted) * weights - labels
            slopes = np.append(scale * np.vdot(residuals, logs), residuals.sum(axis=1))
            value = _RIDGE * point @ point / 2 - np.vdot(labels, fitted)
            return value / n_rows, (slopes + _RIDGE * point) / n_rows

        start = np.zeros(1 + n_classes)
        best = minimize(
            objective, start, jac=True, method="L-BFGS-B", tol=_SOLVER_TOLERANCE
        )
        if not best.success and not np.abs(best.jac).max() < _FLAT_SLOPE:
            warn(
                "The model's scores could not be calibrated, as the solver stopped "
                f"early ({best.message}). They are used as they are, which may cost "
                "accuracy. Calibrate the model first, with CalibratedClassifierCV.",
                ConvergenceWarning,
            )
            return None
        gain = 2 * n_rows * (objective(start)[0] - best.fun)
        if gain < chi2.isf(_SIGNIFICANCE, n_classes):
            return None
        return cls(float(np.exp(best.x[0])), best.x[None, 1:], _OWN_SHARE)

    def apply(self, probabilities: Array, known: Array) -> Array:
        shifts = self.shifts[known] if len(self.shifts) > 1 else self.shifts
        rescaled = softmax(self.scale * _logs(probabilities) + shifts, axis=1)
        return rescaled + self.own_share * (probabilities - rescaled)


def _logs(probabilities: Array) -> Array:
    # Adding, where clipping would make ties, keeps the order of the scores.
    return np.log(probabilities + _LEAST_PROBABILITY)


def labelled_sample(
    probabilities: Array, truth: Array, sample_weight: Array | None
) -> tuple[Array, Array, Array]:
    """Return enough rows to judge a model by; their weights sum to their worth."""
    rows = representative_rows(_MAX_ROWS, truth, probabilities[:, -1])
    weights = np.ones(len(rows)) if sample_weight is None else sample_weight[rows]
    weights = weights * weights.sum() / ((weights @ weights) or 1)
    return probabilities[rows], truth[rows], weights


def warn_of_reversed_score(
    probabilities: Array, truth: Array, weights: Array, classes: list[Any]
) -> None:
    """Warn if the rows of a class clearly get a lower score for it than the others."""
    for position in range(len(classes))[::-1] if len(classes) > 2 else [1]:
        own = truth == position
        n_own, n_others = weights @ own, weights @ ~own
        if not n_own * n_others:
            continue
        auc = roc_auc_score(own, probabilities[:, position], sample_weight=weights)
        # Mann and Whitney's standard error of a useless score's AUC.
        error = np.sqrt((1 / n_own + 1 / n_others) / 12)
        if auc < 0.5 - _STANDARD_ERRORS * error:
            warn(
                "The score runs the wrong way: rows whose label is "
                f"{classes[position]!r} get lower scores for that class than other "
                f"rows do (AUC {auc:.2f}), so it is of no use for deciding. Check that "
                "the labels in y mean the same as those that the model was trained on. "
                "For a FrozenScore, swap the two labels in classes.",
                ArgumentWarning,
            )
            return
