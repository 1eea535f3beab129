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

    It asks whether the groups are selected equally often. A group's selection rate is
    the share of its rows that are predicted as the positive class. If 25% of women are
    hired and 100% of men, the difference is 0.75.

    Read more in :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        True and predicted labels. A selection rate needs no true labels, so `y_true`
        may be None here.
    sensitive_features : array-like, DataFrame or dict of columns
        Each row's group. With several columns, each combination of their values is a
        group.
    method : {"between_groups", "to_overall"}, default="between_groups"
        Whether to compare the groups' rates with each other, or each group's rate with
        that of all rows together. Either way, the widest gap counts.
    pos_label : label, default=None
        The class that counts as selected. With None and two classes, it is the last in
        sorted order. With None and more classes, each is taken against the rest, and
        the least fair result is returned.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.

    Returns
    -------
    difference : float
        Between 0 (fair) and 1. A group that has no rows to compute its rate on is left
        out with a warning, and the result is NaN if that leaves nothing to compare.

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

    A group's selection rate is the share of its rows that are predicted as the positive
    class. If 25% of women are hired and 100% of men, the ratio is 0.25. The four-fifths
    rule of US employment practice asks for at least 0.8.

    Read more in :doc:`/criteria`.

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

    It asks whether those who qualify are found equally often in every group. The true
    positive rate, or recall, is the share of the truly positive rows that are predicted
    as positive. If half of the qualified women are hired and all of the qualified men,
    the difference is 0.5.

    Read more in :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`, except that `y_true` is required.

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

    The true positive rate, or recall, is the share of the truly positive rows that are
    predicted as positive. If half of the qualified women are hired and all of the
    qualified men, the ratio is 0.5.

    Read more in :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`, except that `y_true` is required.

    Returns
    -------
    ratio : float
        Between 0 and 1 (fair); NaN, with a warning, if the rate is 0 in every group.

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

    It asks whether both kinds of mistake are equally common in every group. The true
    positive rate is the share of the truly positive rows that are predicted as
    positive, and the false positive rate is that share of the truly negative rows. Each
    rate's gap is its largest value in a group minus its smallest.

    In the example, the true positive rates are 0.5 and 1, and the false positive rates
    are 0 and 1. The gaps are 0.5 and 1, so the result is 1.

    Read more in :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`, except that `y_true` is required.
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

    This is :func:`equalized_odds_difference` with ratios: each rate's smallest value in
    a group is divided by its largest. In the example, the true positive rates are 0.5
    and 1, and the false positive rates are 0 and 1. The ratios are 0.5 and 0, so the
    result is 0.

    Read more in :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`, except that `y_true` is required.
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

    It asks whether a positive prediction is equally trustworthy in every group.
    Precision is the share of the rows predicted as positive that truly are. If all of
    the hired women are qualified and half of the hired men, the difference is 0.5.

    Read more in :doc:`/criteria`.

    Parameters
    ----------
    y_true, y_pred, sensitive_features, method, pos_label, sample_weight
        As in :func:`demographic_parity_difference`, except that `y_true` is required.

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
