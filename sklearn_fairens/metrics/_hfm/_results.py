"""The results, and the arithmetic from distances to HFM."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..._utils import Array, warn
from ...exceptions import UndefinedRateWarning
from ._distances import Distances


@dataclass(frozen=True)
class SetDistanceResult:
    """The distances between groups, as returned by :func:`set_distance`.

    Attributes
    ----------
    max : float
        The largest distance from a row to its nearest row of another group.
    avg : float
        The mean of those distances over the rows, and then over the attributes.
    avg_standard_error : float
        The error that the method's sampling adds to `avg`: 0 if `avg` is exact,
        and NaN for `method="projection"`.
    method : {"exact", "sampled", "projection"}
        The method that ran.
    per_attribute : dict
        From each attribute's name to a result like this one for that attribute alone,
        whose own `per_attribute` is empty.

    Examples
    --------
    >>> from sklearn_fairens.metrics import set_distance
    >>> X = [["f", 0], ["f", 1], ["m", 1], ["m", 4]]
    >>> set_distance(X, sensitive_columns={"sex": 0}).per_attribute["sex"]
    SetDistanceResult(max=0.75, avg=0.25, avg_standard_error=0.0, method='exact')
    """

    max: float
    avg: float
    avg_standard_error: float
    method: str
    per_attribute: Mapping[Any, "SetDistanceResult"] = field(repr=False, hash=False)


@dataclass(frozen=True)
class HFMResult:
    """The harmonic fairness measure and its distances, as returned by :func:`hfm`.

    `max`, `avg` and `ratio` are three forms of the measure. Each is 0 if the groups lie
    as far apart under the predictions as under the true labels, and positive if the
    model moves them apart.

    Attributes
    ----------
    max : float
        ``log(model_distance_max / data_distance_max)``.
    avg : float
        ``log(model_distance_avg / data_distance_avg)``.
    ratio : float
        ``model_distance_max / data_distance_max - 1``.
    data_distance_max, data_distance_avg : float
        The largest and the average distance from a row to the nearest row of another
        group, with the true labels.
    model_distance_max, model_distance_avg : float
        The same with the predicted labels.
    avg_standard_error : float
        The error that the method's sampling adds to `avg`: 0 if `avg` is exact, and
        NaN for `method="projection"`. It says nothing of how `avg` would vary on
        other data.
    data_distance_avg_standard_error, model_distance_avg_standard_error : float
        The same for the two average distances.
    method : {"exact", "sampled", "projection"}
        The method that ran.
    per_attribute : dict
        From each attribute's name to a result like this one for that attribute alone,
        whose own `per_attribute` is empty.

    Examples
    --------
    >>> from sklearn_fairens.metrics import hfm
    >>> X = [["f", 0], ["f", 1], ["m", 1], ["m", 4]]
    >>> result = hfm(X, [0, 1, 1, 0], [0, 0, 1, 1], sensitive_columns={"sex": 0})
    >>> result.data_distance_max, result.per_attribute["sex"].model_distance_max
    (1.0, 1.25)
    """

    max: float
    avg: float
    ratio: float
    data_distance_max: float
    data_distance_avg: float
    model_distance_max: float
    model_distance_avg: float
    avg_standard_error: float
    data_distance_avg_standard_error: float
    model_distance_avg_standard_error: float
    method: str
    per_attribute: Mapping[Any, "HFMResult"] = field(repr=False, hash=False)


def set_distance_result(
    distances: Distances, method: str, per_attribute: dict[Any, SetDistanceResult]
) -> SetDistanceResult:
    error = math.sqrt(distances.covariance.item())
    return SetDistanceResult(
        distances.max.item(), distances.avg.item(), error, method, per_attribute
    )


def hfm_result(
    distances: Distances, method: str, per_attribute: dict[Any, HFMResult]
) -> HFMResult:
    data_error, model_error = np.sqrt(distances.covariance.diagonal()).tolist()
    return HFMResult(
        max=log_ratio(distances.max),
        avg=log_ratio(distances.avg),
        ratio=quotient(distances.max) - 1,
        data_distance_max=float(distances.max[0]),
        data_distance_avg=float(distances.avg[0]),
        model_distance_max=float(distances.max[1]),
        model_distance_avg=float(distances.avg[1]),
        avg_standard_error=_error_of_log_ratio(distances),
        data_distance_avg_standard_error=data_error,
        model_distance_avg_standard_error=model_error,
        method=method,
        per_attribute=per_attribute,
    )


def quotient(distances: Array) -> float:
    """Return the model's distance over the data's; two zeros count as equal."""
    data, model = distances.tolist()
    if data == 0:
        return math.inf if model else 1.0
    return model / data


def log_ratio(distances: Array) -> float:
    ratio = quotient(distances)
    return math.log(ratio) if ratio else -math.inf


def warn_of_zero(distances: Array, subject: str) -> None:
    """Explain the infinity that one zero distance gives."""
    data, model = distances.tolist()
    if (data == 0) != (model == 0):
        kind, label = ("data", "true") if data == 0 else ("model", "predicted")
        warn(
            f"HFM is infinite for {subject}, because the {kind} distance is 0: every "
            f"row has a twin in another group, with the same features and {label} "
            "label. Compare the fields data_distance_avg and model_distance_avg of "
            "the result of hfm instead.",
            UndefinedRateWarning,
        )


def _error_of_log_ratio(distances: Distances) -> float:
    """Apply the delta method, which keeps the covariance of the two averages."""
    if not distances.covariance.any():
        return 0.0
    if not distances.avg.all():
        return math.nan
    gradient = np.array([-1, 1]) / distances.avg
    return float(np.sqrt(np.maximum(gradient @ distances.covariance @ gradient, 0)))
