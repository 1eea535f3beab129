"""The harmonic fairness measure and the set distance under it."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Integral
from typing import Any

from ..._utils import (
    Interval,
    Seed,
    SensitiveColumns,
    StrOptions,
    user_facing,
    validate_params,
)
from ._distances import DistanceSearch, combine
from ._neighbors import METRIC_NAMES
from ._results import (
    HFMResult,
    SetDistanceResult,
    hfm_result,
    log_ratio,
    quotient,
    set_distance_result,
    warn_of_zero,
)

_validate_options = validate_params(
    {
        "method": [StrOptions({"auto", "exact", "sampled", "projection"})],
        "scale": [StrOptions({"minmax"}), None],
        "metric": [StrOptions(METRIC_NAMES), callable],
        "metric_params": [dict, None],
        "target_type": [StrOptions({"auto", "classes", "continuous"})],
        "sample_size": [Interval(Integral, 2, None, closed="left"), None],
        "projection": [StrOptions({"orthogonal", "single"})],
        "n_repeats": [Interval(Integral, 1, None, closed="left")],
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    },
    prefer_skip_nested_validation=True,
)


@user_facing
@_validate_options
def hfm(
    X: Any,
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_columns: SensitiveColumns | None = None,
    sensitive_features: Any = None,
    method: str = "auto",
    scale: str | None = "minmax",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    target_type: str = "auto",
    sample_size: int | None = None,
    projection: str = "orthogonal",
    n_repeats: int = 25,
    n_neighbors: int = 11,
    random_state: Seed = 0,
    verbose: int = 0,
) -> HFMResult:
    r"""Measure the bias that a model adds to that of the data.

    If groups are treated alike, each person has someone in another group with similar
    features and the same outcome. The harmonic fairness measure via manifolds (HFM)
    asks whether that someone is further away under the model's predictions than under
    the true labels. It is 0 if they are equally far, positive if the model moves the
    groups apart, and negative if it brings them closer. Use it to compare models on the
    same X, beside their accuracy and a group metric.

    Most calls need only `X`, `y_true`, `y_pred` and `sensitive_columns`. `scale`,
    `metric` and `target_type` say what a distance is. `method` and its options trade
    precision for time on large data.

    Each row is a point made of its non-sensitive columns and its label. Take each row's
    distance to the nearest row of another group, and then the maximum or the average
    over the rows. With the true labels that is the *data distance* :math:`D`, and with
    the predicted ones the *model distance* :math:`D_f`. Then

    .. math:: \operatorname{HFM} = \ln \frac{D_f}{D}.

    Read more in the :ref:`User Guide <hfm>`.

    Parameters
    ----------
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The data, with no missing or infinite value. Text and categorical columns
        count as one-hot encoded.
    y_true : array-like of shape (n_samples,)
        The true class labels, or a regressor's targets. Any two different classes count
        as 1 apart.
    y_pred : array-like of shape (n_samples,)
        The model's predictions.
    sensitive_columns : str, int, list or dict, default=None
        Where the attributes are in X: names, positions, or a dict from each attribute's
        name to the columns that encode it. None of these columns counts in any
        distance, so naming race too changes the result for sex.
    sensitive_features : array-like, DataFrame or dict, default=None
        The attributes' values. If given, these are the attributes, and
        `sensitive_columns` only names columns to leave out. A column of X that has
        an attribute's name is left out too.
    method : {"auto", "exact", "sampled", "projection"}, default="auto"
        How to find the distances.

        - "exact" finds every row's nearest neighbour.
        - "sampled" gives the exact maximum, and an unbiased estimate of each
          average distance with its standard error.
        - "projection" compares only rows that are close along random lines. Its
          distances are never below the exact ones, and can be far above. It needs the
          Euclidean metric.
        - "auto" is "exact" until that would take more than a few seconds, judging
          by the size of X, and then "sampled".
    scale : "minmax" or None, default="minmax"
        Whether to scale each numeric column to [0, 1] over the rows of X, or to
        take the numbers as they are. A regressor's targets and predictions are both
        scaled by the range of the targets.
    metric : str or callable, default="euclidean"
        The distance between two points: any metric of
        :class:`~sklearn.neighbors.NearestNeighbors` but "precomputed". Other metrics
        are much slower than the Euclidean one, and need a dense copy of X.
    metric_params : dict, default=None
        The metric's own parameters, such as ``{"p": 3}`` for "minkowski". One with an
        entry for each coordinate follows this order: the one-hot encoded text columns,
        the numeric columns, the label.
    target_type : {"auto", "classes", "continuous"}, default="auto"
        Whether the labels are classes or a regressor's amounts. "auto" takes them as
        amounts if `y_true` has fractions; for counts or whole prices, say "continuous".
    sample_size : int, default=None
        How many rows "sampled" draws for each attribute. None chooses between 2,048 and
        65,536, aiming at a standard error of 0.5% on the average distances. If X has no
        more rows than the sample would, the averages are exact.
    projection : {"orthogonal", "single"}, default="orthogonal"
        For ``method="projection"``: whether each repeat sorts the rows along two random
        lines at right angles, or along one.
    n_repeats : int, default=25
        For ``method="projection"``: how often new lines are drawn. More repeats take
        longer, and come closer to the exact distances.
    n_neighbors : int, default=11
        For ``method="projection"``: how many rows of other groups each row is compared
        with, on either side of it along a line.
    random_state : int, RandomState instance or None, default=0
        Seeds the sample and the random lines. Exact results don't depend on it.
    verbose : int, default=0
        If positive, print the progress.

    Returns
    -------
    result : HFMResult
        `avg` is HFM from the average distances, and `max` from the largest ones.
        `ratio` is :math:`D_f / D - 1` for the largest ones. Look at `avg` first, since
        one outlier can decide the other two. The result also has the distances
        themselves, their standard errors, the `method` that ran, and in `per_attribute`
        the same fields for each attribute on its own.

    Warns
    -----
    UndefinedRateWarning
        If one of the two distances is 0, which makes HFM infinite.

    See Also
    --------
    set_distance : The distance between groups, with no model.
    make_fairness_scorer : Score by "hfm_max", "hfm_avg" or "hfm_ratio".

    Examples
    --------
    The woman and the man with one year of experience both qualify, but the model
    selects only the men. That about doubles the average distance between the groups.

    >>> import pandas as pd
    >>> from sklearn_fairens.metrics import hfm
    >>> X = pd.DataFrame({"sex": ["f", "f", "m", "m"], "years": [0, 1, 1, 4]})
    >>> result = hfm(X, [0, 1, 1, 0], [0, 0, 1, 1], sensitive_columns="sex")
    >>> result.data_distance_avg, round(result.model_distance_avg, 2)
    (0.5, 1.07)
    >>> round(result.avg, 3), round(result.max, 3), result.ratio
    (0.761, 0.223, 0.25)
    """
    search = DistanceSearch(
        sensitive_columns=sensitive_columns,
        sensitive_features=sensitive_features,
        method=method,
        scale=scale,
        metric=metric,
        metric_params=metric_params,
        target_type=target_type,
        sample_size=sample_size,
        projection=projection,
        n_repeats=n_repeats,
        n_neighbors=n_neighbors,
        random_state=random_state,
        verbose=verbose,
    )
    method, distances = search.run(X, (y_true, y_pred), ("max", "avg"))
    per_attribute = {}
    for name, part in distances.items():
        warn_of_zero(part.max, f"the attribute {name!r}")
        per_attribute[name] = hfm_result(part, method, {})
    return hfm_result(combine(list(distances.values())), method, per_attribute)


@user_facing
@_validate_options
def set_distance(
    X: Any,
    y: Any = None,
    *,
    sensitive_columns: SensitiveColumns | None = None,
    sensitive_features: Any = None,
    method: str = "auto",
    scale: str | None = "minmax",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    target_type: str = "auto",
    sample_size: int | None = None,
    projection: str = "orthogonal",
    n_repeats: int = 25,
    n_neighbors: int = 11,
    random_state: Seed = 0,
    verbose: int = 0,
) -> SetDistanceResult:
    r"""Measure how far the groups of a data set lie from each other.

    It asks whether each person has someone similar in another group, and needs no
    model. A small distance means that the groups overlap, and a large one that some
    people have no counterpart to be compared with.

    Each row is a point :math:`p_i` made of its non-sensitive columns, and of its label
    if you give `y`. With :math:`a_i` its group, take the distance to the nearest point
    of another group, and then the maximum or the average:

    .. math::

        d_i = \min_{j : a_j \ne a_i} d(p_i, p_j), \qquad
        D_{\max} = \max_i d_i, \qquad
        D_{\text{avg}} = \frac{1}{n} \sum_i d_i.

    With two groups, the maximum is known as their Hausdorff distance.

    Read more in the :ref:`User Guide <hfm>`.

    Parameters
    ----------
    X : {DataFrame, array-like, sparse matrix} of shape (n_samples, n_features)
        The data, as in :func:`hfm`.
    y : array-like of shape (n_samples,), default=None
        Class labels, or a regressor's targets. Any two different classes count as 1
        apart. By default only X counts.
    sensitive_columns, sensitive_features : default=None
        The attributes, as in :func:`hfm`.
    method : {"auto", "exact", "sampled", "projection"}, default="auto"
        How to find the distances, as in :func:`hfm`.
    scale, metric, metric_params, target_type
        What a distance is, as in :func:`hfm`.
    sample_size, projection, n_repeats, n_neighbors
        The options of the two approximate methods, as in :func:`hfm`.
    random_state, verbose
        As in :func:`hfm`.

    Returns
    -------
    result : SetDistanceResult
        It has the distances `max` and `avg`, the standard error of `avg`, the `method`
        that ran, and in `per_attribute` the same fields for each attribute on its own.

    See Also
    --------
    hfm : Compare this distance under predicted and true labels.

    Examples
    --------
    These four people are 1, 0, 0 and 3 years from the nearest of the other sex.

    >>> import pandas as pd
    >>> from sklearn_fairens.metrics import set_distance
    >>> X = pd.DataFrame({"sex": ["f", "f", "m", "m"], "years": [0, 1, 1, 4]})
    >>> result = set_distance(X, sensitive_columns="sex", scale=None)
    >>> result.max, result.avg
    (3.0, 1.0)
    """
    search = DistanceSearch(
        sensitive_columns=sensitive_columns,
        sensitive_features=sensitive_features,
        method=method,
        scale=scale,
        metric=metric,
        metric_params=metric_params,
        target_type=target_type,
        sample_size=sample_size,
        projection=projection,
        n_repeats=n_repeats,
        n_neighbors=n_neighbors,
        random_state=random_state,
        verbose=verbose,
    )
    method, distances = search.run(X, () if y is None else (y,), ("max", "avg"))
    per_attribute = {
        name: set_distance_result(part, method, {}) for name, part in distances.items()
    }
    return set_distance_result(combine(list(distances.values())), method, per_attribute)


@user_facing
@_validate_options
def hfm_form(
    form: str,
    X: Any,
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_columns: SensitiveColumns | None = None,
    sensitive_features: Any = None,
    method: str = "auto",
    scale: str | None = "minmax",
    metric: str | Callable[..., float] = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    target_type: str = "auto",
    sample_size: int | None = None,
    projection: str = "orthogonal",
    n_repeats: int = 25,
    n_neighbors: int = 11,
    random_state: Seed = 0,
    verbose: int = 0,
) -> float:
    """Return the field `form` of what `hfm` returns for the same arguments."""
    needed = "avg" if form == "avg" else "max"
    search = DistanceSearch(
        sensitive_columns=sensitive_columns,
        sensitive_features=sensitive_features,
        method=method,
        scale=scale,
        metric=metric,
        metric_params=metric_params,
        target_type=target_type,
        sample_size=sample_size,
        projection=projection,
        n_repeats=n_repeats,
        n_neighbors=n_neighbors,
        random_state=random_state,
        verbose=verbose,
    )
    _, by_attribute = search.run(X, (y_true, y_pred), (needed,))
    distances = getattr(combine(list(by_attribute.values())), needed)
    # A model distance of 0 gives a ratio of -1, which is finite.
    if form != "ratio" or distances[0] == 0:
        warn_of_zero(distances, "these attributes")
    return quotient(distances) - 1 if form == "ratio" else log_ratio(distances)


hfm_max = partial(hfm_form, "max")
hfm_avg = partial(hfm_form, "avg")
hfm_ratio = partial(hfm_form, "ratio")
HFM_FORMS = {"hfm_max": hfm_max, "hfm_avg": hfm_avg, "hfm_ratio": hfm_ratio}
