"""Weighted group metrics for binary, categorical and continuous attributes."""

from dataclasses import replace
from typing import Any

from .._measurement import (
    CELL_CONSTRAINTS,
    Continuous,
    GroupWeights,
    RateCriterion,
    measure_predictions,
)
from .._utils import validate_params
from ._names import WEIGHTED

_CONSTRAINTS = {**CELL_CONSTRAINTS, "sample_weight": ["array-like", None]}


@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=True)
def weighted_demographic_parity(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    group_weights: GroupWeights = None,
    continuous: Continuous = "auto",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Weighted sum of the gaps between each group's selection rate and the overall one.

    This is WDP in Magnini et al. (2024), and GDP for a continuous attribute.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        Predicted labels, the probability of the positive class, or one probability
        for each class: in sorted order, or in a DataFrame with the classes as columns.
    sensitive_features : array-like, DataFrame or dict of columns
        The attribute's value in each row. Several columns give their intersections.
    group_weights : str or mapping, default=None
        `"uniform"`, `"frequency"` or `"inverse_frequency"`, which sum to 1;
        `"ones"`; or a mapping from each group to its weight. None means
        `"uniform"` for groups and `"frequency"` for a continuous attribute.
    continuous : "auto", bool or list of names, default="auto"
        Which attributes are continuous, so that rates are smoothed over their
        neighbouring values. `"auto"` takes numeric, non-categorical columns with
        more than 20 distinct values.
    pos_label : label, default=None
        The positive class. None means the last of two classes, and the worst
        one-against-the-rest result of more.
    sample_weight : array-like of shape (n_samples,), default=None
        Row weights.

    Returns
    -------
    float
        The weighted gap; 0 is fair.

    Examples
    --------
    >>> from sklearn_fairens.metrics import weighted_demographic_parity
    >>> y_true = [0, 0, 1, 1, 0, 0, 1, 1]
    >>> y_pred = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> weighted_demographic_parity(y_true, y_pred, sensitive_features=sex)
    0.25
    """
    gaps = _criterion("weighted_demographic_parity", group_weights, continuous)
    return measure_predictions(
        gaps, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=True)
def weighted_disparate_impact(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    group_weights: GroupWeights = None,
    continuous: Continuous = "auto",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Weighted mean ratio of each group's selection rate to that of all other rows.

    Each ratio is the smaller rate over the larger, and the group weights are scaled
    to sum to 1. This is WDI in Magnini et al. (2024), and GDI for a continuous
    attribute.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, group_weights, continuous
        As in :func:`weighted_demographic_parity`.
    pos_label, sample_weight
        Likewise.

    Returns
    -------
    float
        The mean ratio, from 0 to 1; 1 is fair. If no row is selected, it is 1, with
        a warning.

    Examples
    --------
    >>> from sklearn_fairens.metrics import weighted_disparate_impact
    >>> y_true = [0, 0, 1, 1, 0, 0, 1, 1]
    >>> y_pred = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> weighted_disparate_impact(y_true, y_pred, sensitive_features=sex)
    0.333...
    """
    gaps = _criterion("weighted_disparate_impact", group_weights, continuous)
    return measure_predictions(
        gaps, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=True)
def weighted_equalized_odds(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    group_weights: GroupWeights = None,
    continuous: Continuous = "auto",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Weighted sum of the groups' gaps in true and in false positive rate.

    Each gap is to the overall rate, and a group's two gaps are added. A rate with no
    rows is left out, with a warning. This is WEO in Magnini et al. (2024), and GEO
    for a continuous attribute.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, group_weights, continuous
        As in :func:`weighted_demographic_parity`.
    pos_label, sample_weight
        Likewise.

    Returns
    -------
    float
        The weighted gaps; 0 is fair. It is NaN if no two groups share a rate.

    Examples
    --------
    >>> from sklearn_fairens.metrics import weighted_equalized_odds
    >>> y_true = [0, 0, 1, 1, 0, 0, 1, 1]
    >>> y_pred = [0, 0, 0, 1, 0, 1, 1, 1]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> weighted_equalized_odds(y_true, y_pred, sensitive_features=sex)
    0.5
    """
    gaps = _criterion("weighted_equalized_odds", group_weights, continuous)
    return measure_predictions(
        gaps, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def _criterion(
    name: str, group_weights: GroupWeights, continuous: Continuous
) -> RateCriterion:
    return replace(WEIGHTED[name], group_weights=group_weights, continuous=continuous)
