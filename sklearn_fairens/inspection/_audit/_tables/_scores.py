"""An audit's columns that describe each group's scores, and how well they fit."""

import numpy as np
from scipy.special import stdtrit
from sklearn.metrics import log_loss, roc_auc_score

from ...._measurement import Predictions
from ...._utils import Array, divide
from .._input import Scores
from ._by_group import Columns

# The expected calibration error is usually given on ten bins of equal width.
_CALIBRATION_BINS = 10


def score_columns(
    scores: Scores, position: int, groups: list[Array], tail: float
) -> Columns:
    """Describe one class's scores in each group, which is given by its rows."""
    values, rows = scores.values[position], scores.above[position]
    weights = rows.weights
    described = [{"mean_score": _moments(values[g], weights[g])[0]} for g in groups]
    if scores.labels is not None:
        truth, calibrated = scores.truth(position), scores.are_probabilities
        for row, own in zip(described, groups, strict=True):
            row |= _fit(truth[own], values[own], weights[own], calibrated)
    elif scores.amounts is not None:
        errors = values - scores.amounts
        for row, own in zip(described, groups, strict=True):
            row |= _errors(errors[own], rows.subset(own), tail)
    return {name: [row[name] for row in described] for name in described[0]}


def distance_columns(
    values: Array, weights: Array, groups: list[Array], kept: Array, reference: int
) -> Columns:
    """Say how far each group's scores are from the reference's."""
    mean, variance = np.transpose([_moments(values[g], weights[g]) for g in groups])
    spread = np.sqrt((variance + variance[reference]) / 2)
    distributions = [_distribution(values[g], weights[g]) for g in groups]
    columns: Columns = {
        "standardized_mean_difference": divide(mean - mean[reference], spread),
        "ks_distance": [_ks(own, distributions[reference]) for own in distributions],
    }
    return {name: np.where(kept, column, np.nan) for name, column in columns.items()}


def _distribution(values: Array, weights: Array) -> tuple[Array, Array]:
    """Return the distinct values, and the share of weight below each and after all."""
    distinct, codes = np.unique(values, return_inverse=True)
    totals = np.append(0, np.bincount(codes, weights).cumsum())
    return distinct, divide(totals, totals[-1])


def _ks(own: tuple[Array, Array], other: tuple[Array, Array]) -> float:
    """Return Kolmogorov and Smirnov's distance, which is at one of a sample's steps."""
    (values, shares), (other_values, other_shares) = own, other
    before = shares[:-1] - other_shares[other_values.searchsorted(values, "left")]
    after = shares[1:] - other_shares[other_values.searchsorted(values, "right")]
    return np.abs([before, after]).max()


def _fit(
    truth: Array, scores: Array, weights: Array, are_probabilities: bool
) -> dict[str, float]:
    """Return how well one group's scores match its labels."""
    fit = {"base_rate": _moments(truth, weights)[0], "auc": np.nan}
    if weights[truth].any() and weights[~truth].any():
        fit["auc"] = roc_auc_score(truth, scores, sample_weight=weights)
    if not are_probabilities:
        return fit
    if not weights.any():
        return fit | {"log_loss": np.nan, "calibration_error": np.nan}
    bins = np.minimum(scores * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    errors = np.bincount(bins, weights * (scores - truth))
    return fit | {
        "log_loss": log_loss(truth, scores, sample_weight=weights, labels=[0, 1]),
        "calibration_error": np.abs(errors).sum() / weights.sum(),
    }


def _errors(errors: Array, rows: Predictions, tail: float) -> dict[str, float]:
    """Return a regressor's mean errors in one group, with Student's intervals."""
    weights, squares = rows.weights, rows.summed_weights(squared=True)
    squares = weights if squares is None else squares
    freedom = divide(weights.sum() ** 2, squares.sum()) - 1
    columns: dict[str, float] = {}
    for name, values in ("mean_error", errors), ("mean_absolute_error", np.abs(errors)):
        mean = _moments(values, weights)[0]
        radius = np.inf
        if freedom >= 1:
            variance = squares @ (values - mean) ** 2 / (squares.sum() * freedom)
            radius = stdtrit(freedom, 1 - tail) * np.sqrt(variance)
        lowest = -np.inf if values is errors else 0
        columns |= {
            name: mean,
            f"{name}_lower": np.maximum(mean - radius, lowest),
            f"{name}_upper": mean + radius,
        }
    return columns


def _moments(values: Array, weights: Array) -> tuple[float, float]:
    """Return the mean and the variance, which is exactly 0 for equal values."""
    if not weights.any():
        return np.nan, np.nan
    shifted = values.astype(np.float64) - values[0]
    mean = np.average(shifted, weights=weights)
    return values[0] + mean, np.average((shifted - mean) ** 2, weights=weights)
