"""An audit's columns that come from rows and not from counts."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score

from ..._measurement import RATES, GapMeasurement, Predictions, Rate
from ..._utils import Array, divide, rounded, warn
from ...exceptions import ArgumentWarning
from ._by_group import Columns, comparison_columns, find_references, rate_columns
from ._rows import as_floats

_SELECTION = RATES["selection_rate"]
_SCORING = Rate("scoring_rate", _SELECTION.numerator, _SELECTION.denominator)
# The expected calibration error is usually given on ten bins of equal width.
_CALIBRATION_BINS = 10
# A score runs against the decisions if their correlation is this far below 0.
_STANDARD_ERRORS = 4


class Scores:
    """Each row's score for each positive class."""

    def __init__(self, y_score: Any, rows: Predictions, has_labels: bool) -> None:
        names, values = as_floats("y_score", y_score, len(rows.truth))
        classes = rows.classes.tolist()
        if not np.isfinite(values).all():
            raise ValueError("y_score has missing or infinite values. Drop those rows.")
        if len(names) == len(classes) > 1:
            if set(names) == set(classes):
                values = values[:, [names.index(label) for label in classes]]
            values = values[:, rows.positives]
        elif len(names) > 1 or len(rows.positives) > 1:
            raise ValueError(
                f"y_score has {len(names)} column(s) for the classes {classes[:20]}. "
                "Pass one for each class, or one for the class that pos_label names."
            )
        self.values, self.has_labels = values.T, has_labels
        self.are_probabilities = values.min() >= 0 and values.max() <= 1
        self.medians = [_median(scores, rows.sample_weight) for scores in self.values]
        for scores, positive in zip(self.values, rows.positives, strict=True):
            _warn_of_direction(scores, rows.predicted[0] == positive, classes[positive])

    def columns(self, measured: GapMeasurement, known: Array, tail: float) -> Columns:
        """Return the columns for the groups of `measured`, on the `known` rows."""
        rows, members = measured.rows, _rows_by_group(measured)
        by_class, weights = [], rows.weights
        for scores, median, positive, reference in zip(
            self.values[:, known],
            self.medians,
            rows.positives,
            find_references(measured)[:, 0],
            strict=True,
        ):
            above = (scores > median).astype(np.intp)
            binary = Predictions(
                above, above[None], np.arange(2), [1], rows.sample_weight
            )
            scoring = replace(measured, rows=binary)
            columns = rate_columns(scoring, [_SCORING], tail)
            compared = measured.groups.kept.sum() > 1
            if compared:
                columns |= comparison_columns(scoring, [_SCORING], tail)
            columns = {name: values[0] for name, values in columns.items()}
            mean, variance = np.transpose(
                [_moments(scores[m], weights[m]) for m in members]
            )
            columns["mean_score"] = mean
            if compared:
                spread = np.sqrt((variance + variance[reference]) / 2)
                columns["standardized_mean_difference"] = np.where(
                    measured.groups.kept, divide(mean - mean[reference], spread), np.nan
                )
            if self.has_labels:
                truth = rows.truth == positive
                fits = [self._fit(truth[m], scores[m], weights[m]) for m in members]
                columns |= {name: [fit[name] for fit in fits] for name in fits[0]}
            by_class.append(columns)
        return {name: np.array([c[name] for c in by_class]) for name in by_class[0]}

    def _fit(self, truth: Array, scores: Array, weights: Array) -> dict[str, float]:
        """Return how well one group's scores match its labels."""
        fit = {"base_rate": _moments(truth, weights)[0], "auc": np.nan}
        if weights[truth].any() and weights[~truth].any():
            fit["auc"] = roc_auc_score(truth, scores, sample_weight=weights)
        if not self.are_probabilities:
            return fit
        if not weights.any():
            return fit | {"log_loss": np.nan, "calibration_error": np.nan}
        bins = np.minimum(scores * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        errors = np.bincount(bins, weights * (scores - truth))
        return fit | {
            "log_loss": log_loss(truth, scores, sample_weight=weights, labels=[0, 1]),
            "calibration_error": np.abs(errors).sum() / weights.sum(),
        }


def _median(scores: Array, weights: Array | None) -> float:
    """Return the lower of two middle scores, which has the same rows above it."""
    if weights is None:
        return np.quantile(scores, 0.5, method="inverted_cdf")
    order = np.argsort(scores)
    # Summed precisely and rounded, a share of exactly half is that at any scale.
    totals = np.cumsum(weights[order], dtype=np.longdouble)
    shares = rounded((totals / totals[-1]).astype(np.float64))
    return scores[order[shares.searchsorted(0.5)]]


def _warn_of_direction(scores: Array, selected: Array, label: Any) -> None:
    if not np.ptp(scores) or selected.all() or not selected.any():
        return
    correlation = np.corrcoef(scores, selected)[0, 1]
    if correlation < -_STANDARD_ERRORS / np.sqrt(len(scores)):
        warn(
            f"y_score is lower where the decision is {label!r}, but is read as higher "
            "for that, the positive class. Its columns then describe the other class. "
            "Pass -y_score, or 1 - y_score for a probability.",
            ArgumentWarning,
        )


def function_columns(
    functions: Mapping[str, Callable[..., float]],
    measured: GapMeasurement,
    has_labels: bool,
) -> Columns:
    """Call the user's functions on each group's labels and predictions."""
    rows, columns = measured.rows, {}
    groups = [rows.subset(members) for members in _rows_by_group(measured)]
    for name, function in functions.items():
        positives: list[Any] = rows.positives if _takes_class(function) else [None]
        columns[name] = [
            [_call(name, function, group, positive, has_labels) for group in groups]
            for positive in positives
        ]
    return columns


def _takes_class(function: Callable[..., float]) -> bool:
    """Tell whether a function is about one class, and leaves it open which."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False  # A compiled function may not show its parameters.
    if "average" in parameters and parameters["average"].default != "binary":
        return False
    return "pos_label" in set(parameters) - set(getattr(function, "keywords", ()))


def _call(
    name: str,
    function: Callable[..., float],
    rows: Predictions,
    positive: int | None,
    has_labels: bool,
) -> float:
    options: dict[str, Any] = {}
    if rows.sample_weight is not None:
        options["sample_weight"] = rows.sample_weight
    if not rows.weights.any():
        return np.nan
    labels = rows.classes
    if positive is not None:
        # As 1 and 0, which is also right where the decisions are read as scores.
        labels, options["pos_label"] = (np.arange(len(labels)) == positive) * 1, 1
    y_true = labels[rows.truth] if has_labels else None
    try:
        value = function(y_true, labels[rows.predicted[0]], **options)
    except (TypeError, ValueError) as error:
        cure = "Give one that takes these labels" if has_labels else "Pass y_true"
        raise ValueError(
            f"The function {name!r} in metrics failed on a group's rows. {cure}, or "
            f"leave it out. ({error})"
        ) from error
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
        raise ValueError(
            f"The function {name!r} in metrics must return one number for a group, got "
            f"{value!r}."
        )
    return float(value)


def check_takes_weights(name: str, function: Callable[..., float]) -> None:
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except TypeError as error:
        raise TypeError(
            f"The function {name!r} in metrics has no parameter sample_weight, so its "
            "column would ignore the weights. Give it one."
        ) from error


def _rows_by_group(measured: GapMeasurement) -> list[Array]:
    """Return each group's rows, of all strata together."""
    size = len(measured.groups.levels)
    codes = (measured.groups.codes % size).astype(np.min_scalar_type(size))
    ends = np.cumsum(np.bincount(codes, minlength=size))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def _moments(values: Array, weights: Array) -> tuple[float, float]:
    """Return the mean and the variance, which is exactly 0 for equal values."""
    if not weights.any():
        return np.nan, np.nan
    shifted = values.astype(np.float64) - values[0]
    mean = np.average(shifted, weights=weights)
    return values[0] + mean, np.average((shifted - mean) ** 2, weights=weights)
