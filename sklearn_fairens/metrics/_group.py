"""Group metrics on predicted labels, with fairlearn's names and signatures."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, cast

import numpy as np

from .._measurement import (
    Gap,
    GapMeasurement,
    Predictions,
    RateCriterion,
    measure_predictions,
)
from .._sensitive import Attributes
from .._utils import Array, divide
from ..criteria import Overall
from ._names import CRITERIA

Method: TypeAlias = Literal["between_groups", "to_overall"]


def demographic_parity_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the largest selection rate of a group minus the smallest.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels.
    sensitive_features : array-like, DataFrame or dict of columns
        Each row's group. Several columns give their intersections.
    method : {"between_groups", "to_overall"}, default="between_groups"
        Compare the groups with each other, or each with all rows together.
    pos_label : label, default=None
        The positive class. None takes the last of two, or the worst of more.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    difference : float
        Between 0 (fair) and 1.
        A rate with no denominator is left out with a warning, and the result is NaN
        if that leaves nothing to compare.

    Examples
    --------
    >>> from sklearn_fairens.metrics import demographic_parity_difference
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> demographic_parity_difference(y_true, y_pred, sensitive_features=sex)
    0.75
    """
    gap = _criterion("demographic_parity_difference", method)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def demographic_parity_ratio(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the smallest selection rate of a group over the largest.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`.

    Returns
    -------
    ratio : float
        Between 0 and 1 (fair); NaN, with a warning, if nobody is selected.

    Examples
    --------
    >>> from sklearn_fairens.metrics import demographic_parity_ratio
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> demographic_parity_ratio(y_true, y_pred, sensitive_features=sex)
    0.25
    """
    gap = _criterion("demographic_parity_ratio", method)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def equal_opportunity_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the largest true positive rate of a group minus the smallest.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`.

    Returns
    -------
    difference : float
        Between 0 (fair) and 1.

    Examples
    --------
    >>> from sklearn_fairens.metrics import equal_opportunity_difference
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> equal_opportunity_difference(y_true, y_pred, sensitive_features=sex)
    0.5
    """
    gap = _criterion("equal_opportunity_difference", method)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def equal_opportunity_ratio(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the smallest true positive rate of a group over the largest.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`.

    Returns
    -------
    ratio : float
        Between 0 and 1 (fair). A rate that is 0 in every group has no ratio, and is
        left out with a warning.

    Examples
    --------
    >>> from sklearn_fairens.metrics import equal_opportunity_ratio
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> equal_opportunity_ratio(y_true, y_pred, sensitive_features=sex)
    0.5
    """
    gap = _criterion("equal_opportunity_ratio", method)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def equalized_odds_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
    agg: Literal["worst_case", "mean"] = "worst_case",
) -> float:
    """Return the larger of the gaps in true and in false positive rates.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`.
    agg : {"worst_case", "mean"}, default="worst_case"
        Take the larger of the two gaps, or their mean.

    Returns
    -------
    difference : float
        Between 0 (fair) and 1.

    Examples
    --------
    >>> from sklearn_fairens.metrics import equalized_odds_difference
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> equalized_odds_difference(y_true, y_pred, sensitive_features=sex)
    1.0
    """
    gap = _criterion("equalized_odds_difference", method, agg)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def equalized_odds_ratio(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
    agg: Literal["worst_case", "mean"] = "worst_case",
) -> float:
    """Return the smaller of the ratios of true and of false positive rates.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`.
    agg : {"worst_case", "mean"}, default="worst_case"
        Take the smaller of the two ratios, or their mean.

    Returns
    -------
    ratio : float
        Between 0 and 1 (fair). A rate that is 0 in every group has no ratio, and is
        left out with a warning.

    Examples
    --------
    >>> from sklearn_fairens.metrics import equalized_odds_ratio
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> equalized_odds_ratio(y_true, y_pred, sensitive_features=sex)
    0.0
    """
    gap = _criterion("equalized_odds_ratio", method, agg)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def predictive_parity_difference(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any,
    method: Method = "between_groups",
    pos_label: Any = None,
    sample_weight: Any = None,
) -> float:
    """Return the largest precision of a group minus the smallest.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`.

    Returns
    -------
    difference : float
        Between 0 (fair) and 1.

    Examples
    --------
    >>> from sklearn_fairens.metrics import predictive_parity_difference
    >>> y_true = ["no", "no", "yes", "yes", "no", "no", "yes", "yes"]
    >>> y_pred = ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]
    >>> sex = ["f", "f", "f", "f", "m", "m", "m", "m"]
    >>> predictive_parity_difference(y_true, y_pred, sensitive_features=sex)
    0.5
    """
    gap = _criterion("predictive_parity_difference", method)
    return measure_predictions(
        gap, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def selection_rate(
    y_true: Any,
    y_pred: Any,
    *,
    pos_label: Any = None,
    sample_weight: Any = None,
    sensitive_features: Any = None,
) -> float:
    """Return the share of all rows that are predicted as the positive class.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or None
        The true labels, which only help to name the classes.
    y_pred : array-like of shape (n_samples,)
        The predicted labels.
    pos_label : label, default=None
        The positive class: the last of two by default, and required for more.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.
    sensitive_features : array-like, DataFrame or dict of columns, default=None
        Changes nothing; it lets this be called like the other metrics. For each
        group's rate, use :func:`~sklearn_fairens.inspection.audit`.

    Returns
    -------
    rate : float
        Between 0 and 1.

    Examples
    --------
    >>> from sklearn_fairens.metrics import selection_rate
    >>> selection_rate(None, ["no", "no", "no", "yes"])
    0.25
    """
    rate = Overall("selection_rate")
    return measure_predictions(
        rate, y_true, y_pred, sensitive_features, pos_label, sample_weight
    )


def _criterion(name: str, method: str, agg: str = "worst_case") -> RateCriterion:
    if method not in ("between_groups", "to_overall"):
        raise ValueError(
            f"method must be 'between_groups' or 'to_overall', got {method!r}."
        )
    if agg not in ("worst_case", "mean"):
        raise ValueError(f"agg must be 'worst_case' or 'mean', got {agg!r}.")
    gap = cast(Gap, CRITERIA[name])
    if (method, agg) == ("between_groups", "worst_case"):
        return gap
    return _FairlearnGap(gap.rate, gap.is_ratio, method == "to_overall", agg == "mean")


@dataclass(frozen=True, repr=False)
class _FairlearnGap(Gap):
    """A gap with fairlearn's further options."""

    is_ratio: bool = False
    to_overall: bool = False
    mean: bool = False

    def measure(self, rows: Predictions, attributes: Attributes) -> GapMeasurement:
        return _FairlearnMeasurement(self, rows, self.groups_of(rows, attributes))


class _FairlearnMeasurement(GapMeasurement):
    def reference_rates(self, outcomes: Array, by_group: Array) -> Array | None:
        hits, trials = self.sums(outcomes)
        overall = divide(hits.sum(axis=-1), trials.sum(axis=-1))
        return overall if self.criterion.to_overall else None

    def over_rates(self, values: Array) -> Array:
        mean = divide(np.nansum(values, axis=0), np.isfinite(values).sum(axis=0))
        return mean if self.criterion.mean else super().over_rates(values)
