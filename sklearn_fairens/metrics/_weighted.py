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
    r"""Average how far each group's selection rate is from the overall one.

    Choose it over :func:`demographic_parity_difference` if the attribute is continuous,
    such as age, or if every group should count and not only the two extremes. Being an
    average, it can hide the harm to one group among many.

    A selection rate is the share of rows that are predicted as the positive class. If
    it is 0.25 for women, 0.75 for men and 0.5 overall, each group is 0.25 away, and
    that is the result. For groups :math:`g` with rates :math:`r_g` and weights
    :math:`w_g`, and the overall rate :math:`r`, it is

    .. math:: \sum_g w_g \, |r_g - r|.

    Magnini et al. (2024) call it WDP, or GDP for a continuous attribute. Read more in
    :doc:`/criteria`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        True labels.
    y_pred : array-like of shape (n_samples,) or (n_samples, n_classes)
        Predicted labels, the probability of the positive class, or one probability
        for each class: in sorted order, or in a DataFrame with the classes as columns.
    sensitive_features : array-like, DataFrame or dict of columns
        The attribute's value in each row. With several columns, each combination of
        their values is a group.
    group_weights : str or mapping, default=None
        How much each group counts.

        - "uniform": all count the same, and the weights sum to 1.
        - "frequency": each counts by its share of the rows.
        - "inverse_frequency": each counts by one over its share, scaled to sum to 1, so
          small groups count most.
        - "ones": each has the weight 1, which gives a sum and not an average.
        - A mapping from each group to its weight, which is used as it is.

        None means "uniform" for groups and "frequency" for a continuous attribute.
    continuous : "auto", bool or list of names, default="auto"
        Which attributes are continuous. These have no groups, so the rate at each
        value, such as an age of 40, comes from the rows with nearby values. "auto"
        takes the numeric, non-categorical columns with more than 20 distinct values.
    pos_label : label, default=None
        The class that counts as selected. With None and two classes, it is the last in
        sorted order. With None and more classes, each is taken against the rest, and
        the least fair result is returned.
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
    r"""Average the ratio of each group's selection rate to that of all other rows.

    Choose it over :func:`demographic_parity_ratio` if the attribute is continuous, such
    as age, or if every group should count and not only the two extremes.

    Each ratio is the smaller rate over the larger. If 25% of women are selected and 75%
    of men, both groups have the ratio 1/3, and that is the result. With :math:`q_g` the
    selection rate of group :math:`g` over that of all other rows, and group weights
    :math:`w_g` that are scaled to sum to 1, it is

    .. math:: \sum_g w_g \min(q_g, 1 / q_g).

    Magnini et al. (2024) call it WDI, or GDI for a continuous attribute. Read more in
    :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, group_weights, continuous
        As in :func:`weighted_demographic_parity`.
    pos_label, sample_weight
        As in :func:`weighted_demographic_parity`.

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
    r"""Average how far each group's error rates are from the overall ones.

    Choose it over :func:`equalized_odds_difference` if the attribute is continuous,
    such as age, or if every group should count and not only the two extremes.

    It compares each group's true positive rate (TPR) and false positive rate (FPR) with
    those of all rows, and adds the two gaps. In the example, the groups' TPRs are 0.5
    and 1, and their FPRs are 0 and 0.5. Each is 0.25 from the overall rate, so each
    group's two gaps add up to 0.5. With group weights :math:`w_g`, it is

    .. math::

        \sum_g w_g \, \big(|\mathrm{TPR}_g - \mathrm{TPR}|
        + |\mathrm{FPR}_g - \mathrm{FPR}|\big).

    A group with no truly positive rows has no TPR, and one with no truly negative rows
    has no FPR. Such a rate is left out, with a warning.

    Magnini et al. (2024) call it WEO, or GEO for a continuous attribute. Read more in
    :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, group_weights, continuous
        As in :func:`weighted_demographic_parity`.
    pos_label, sample_weight
        As in :func:`weighted_demographic_parity`.

    Returns
    -------
    float
        The weighted gaps; 0 is fair. It is NaN if neither rate can be computed for two
        groups.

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
