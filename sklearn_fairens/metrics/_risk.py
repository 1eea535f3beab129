"""Discriminative risk: how often a prediction changes with a sensitive attribute."""

from numbers import Real
from typing import Any, Literal

import numpy as np

from .._measurement import factorize_labels, make_groups, row_risks
from .._members import is_classifier_instance, is_regressor_instance
from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    Perturbation,
    PerturbationOptions,
    PerturbedData,
    as_table,
    attributes_in,
    perturb,
    perturb_columns,
    read_numbers,
)
from .._utils import (
    Array,
    Estimator,
    HasMethods,
    Interval,
    Seed,
    SensitiveColumns,
    StrOptions,
    Table,
    check_weights,
    user_facing,
    validate_params,
)

_CONSTRAINTS = {
    "estimator": [HasMethods("predict")],
    "reduce": [StrOptions({"mean", "any"})],
    "tolerance": [Interval(Real, 0, None, closed="left"), None],
    **PERTURBATION_CONSTRAINTS,
}


@user_facing
@validate_params(
    _CONSTRAINTS | {"reduce": [StrOptions({"mean", "any"}), None]},
    prefer_skip_nested_validation=False,
)
def discriminative_risk(
    estimator: Estimator,
    X: Table,
    *,
    sensitive_columns: SensitiveColumns | None,
    perturbation: Perturbation = "all",
    reduce: Literal["mean", "any"] | None = "mean",
    tolerance: float | None = None,
    sample_weight: Any = None,
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
) -> Any:
    r"""Measure how often a prediction changes when only sensitive attributes change.

    It asks whether the model would decide otherwise about the same person with, say,
    another sex. If swapping the sex in 1,000 rows changes 150 predictions, the
    discriminative risk is 0.15. It needs no true labels. Most calls need only
    `estimator`, `X` and `sensitive_columns`; a regressor also needs `tolerance`.

    A copy of a row with other sensitive values is called an *alternative*. With three
    races, each row has two. For a model :math:`f` and :math:`n` rows :math:`x_i` with
    the alternatives :math:`A_i`, the risk is

    .. math::

        \frac{1}{n} \sum_{i=1}^n \frac{1}{|A_i|}
        \sum_{\tilde{x} \in A_i} \mathbb{1}[f(\tilde{x}) \ne f(x_i)].

    The risk sees only direct use of the attribute. A model that ignores sex but reads a
    proxy, a column from which sex can be guessed, has a risk of 0 and may still treat
    the groups very differently. So report it beside a group metric, such as
    :func:`demographic_parity_difference`.

    Read more in the :ref:`User Guide <risk>`.

    Parameters
    ----------
    estimator : classifier or regressor
        Any fitted model or pipeline.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on, as `estimator.predict` takes them.
    sensitive_columns : str, int, list or dict
        Where the attributes are in X: a name, a position, a list of those, or a dict
        from an attribute's name to the columns that encode it. May be None if
        `perturbation` is a callable.
    perturbation : {"all", "random"} or callable, default="all"
        How the alternatives are made. "all" gives each row every other combination of
        sensitive values seen in X. "random" draws one alternative for each row. To
        change other columns too, pass a function ``f(X, random_state)`` that returns
        one changed copy of X or a list of them.
    reduce : {"mean", "any"} or None, default="mean"
        "mean" gives the risk as defined above. "any" gives the share of rows whose
        prediction changes under at least one alternative. None gives each row's own
        risk, to find the people who are affected.
    tolerance : float, default=None
        A regressor's prediction has changed if it moves by more than this, in the
        target's units. It is required for a regressor, and refused for a classifier.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows in the average. A row of weight 0 counts as absent.
    max_alternatives : int or None, default=16
        With "all", the most alternatives to try for each row. If there are more, each
        row gets a random sample of this size. "mean" is then still right on average,
        but "any" can be too low. None tries them all.
    change_probability : float, default=1.0
        With "random", the chance that each attribute takes another of its values.
    random_state : int, RandomState or None, default=0
        Seeds the draws, if there are any.

    Returns
    -------
    risk : float, or ndarray of shape (n_samples,) if `reduce` is None
        Between 0 (no prediction changes) and 1.

    Examples
    --------
    This tree predicts 1 only if both columns are 1. So the sensitive column 0 decides
    the second row and the fourth.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.metrics import discriminative_risk
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> tree = DecisionTreeClassifier().fit(X, [0, 0, 0, 1])
    >>> discriminative_risk(tree, X, sensitive_columns=0)
    0.5
    >>> discriminative_risk(tree, X, sensitive_columns=0, reduce=None)
    array([0., 1., 0., 1.])
    """
    X = as_table(X)
    weights = check_weights(sample_weight, X.shape[0])
    options = PerturbationOptions(
        perturbation, max_alternatives, change_probability, random_state
    )
    perturbed = perturb_columns(
        X, sensitive_columns, options, None if reduce is None else weights
    )
    risks = predict_risks(estimator, perturbed, tolerance, reduce)
    return risks if reduce is None else float(np.average(risks, weights=weights))


@user_facing
@validate_params(
    _CONSTRAINTS | {"min_share": [Interval(Real, 0, 1, closed="left"), None]},
    prefer_skip_nested_validation=False,
)
def discriminative_risk_difference(
    estimator: Estimator,
    X: Table,
    *,
    sensitive_columns: SensitiveColumns,
    min_share: float | None = None,
    perturbation: Perturbation = "all",
    reduce: Literal["mean", "any"] = "mean",
    tolerance: float | None = None,
    sample_weight: Any = None,
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
) -> float:
    r"""Measure how unevenly the discriminative risk falls on the groups.

    The :func:`discriminative_risk` is the share of predictions that change when only
    the sensitive attributes do. If that happens to 50% of one group and 75% of the
    other, the difference is 0.25. With :math:`r_g` the risk among the rows of group
    :math:`g`, it is

    .. math:: \max_g r_g - \min_g r_g.

    It is also 0 if every group's risk is equally high, so report the risk itself beside
    it.

    Read more in the :ref:`User Guide <risk>`.

    Parameters
    ----------
    estimator : classifier or regressor
        Any fitted model or pipeline.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on, as `estimator.predict` takes them.
    sensitive_columns : str, int, list or dict
        Where the attributes are in X. With several, each combination of their values is
        a group.
    min_share : float, default=None
        Leave out the groups with less than this share of the rows, and warn of them.
    perturbation : {"all", "random"} or callable, default="all"
        As in :func:`discriminative_risk`.
    reduce : {"mean", "any"}, default="mean"
        Whether a row's risk is the share of the other sensitive values that change its
        prediction ("mean"), or 1 if any of them does ("any").
    tolerance : float, default=None
        For a regressor, how far a prediction may move and count as unchanged.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows within their groups. A row of weight 0 counts as absent.
    max_alternatives, change_probability, random_state
        As in :func:`discriminative_risk`.

    Returns
    -------
    difference : float
        Between 0 and 1.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.metrics import discriminative_risk_difference
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1], [1, 1], [1, 1]]
    >>> tree = DecisionTreeClassifier().fit(X, [0, 0, 0, 1, 1, 1])
    >>> discriminative_risk_difference(tree, X, sensitive_columns=0)
    0.25
    """
    X = as_table(X)
    weights = check_weights(sample_weight, X.shape[0])
    attributes = attributes_in(X, sensitive_columns)
    groups = make_groups(attributes, min_share=min_share, sample_weight=weights)
    options = PerturbationOptions(
        perturbation, max_alternatives, change_probability, random_state
    )
    perturbed = perturb(X, attributes, options, weights)
    risks = predict_risks(estimator, perturbed, tolerance, reduce)
    totals = np.bincount(groups.codes, risks if weights is None else weights * risks)
    sizes = np.bincount(groups.codes, weights)
    kept = groups.kept & (sizes > 0)
    # A callable perturbation does not check that two groups have weight.
    if kept.sum() < 2:
        raise ValueError(
            "sample_weight leaves a single group, so there is nothing to compare. Give "
            "weight to rows of at least two groups."
        )
    return float(np.ptp(totals[kept] / sizes[kept]))


@user_facing
@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=False)
def average_discriminative_risk(
    estimator: Estimator,
    X: Table,
    *,
    sensitive_columns: SensitiveColumns,
    perturbation: Literal["all", "random"] = "all",
    reduce: Literal["mean", "any"] = "mean",
    tolerance: float | None = None,
    sample_weight: Any = None,
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
) -> float:
    r"""Average the discriminative risk of each sensitive attribute on its own.

    The :func:`discriminative_risk` is the share of predictions that change when only
    the sensitive attributes do. It changes all the attributes together, so one with
    many values counts for more. This function changes one attribute at a time, and each
    counts the same. If sex alone changes every prediction and race alone changes none,
    the result is 0.5.

    With :math:`r_k` the risk when only attribute :math:`k` of :math:`K` changes, it is

    .. math:: \frac{1}{K} \sum_{k=1}^K r_k.

    Read more in the :ref:`User Guide <risk>`.

    Parameters
    ----------
    estimator : classifier or regressor
        Any fitted model or pipeline.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on, as `estimator.predict` takes them.
    sensitive_columns : str, int, list or dict
        Where the attributes are in X.
    perturbation : {"all", "random"}, default="all"
        Whether to try each other value of an attribute, or to draw one for each row.
    reduce : {"mean", "any"}, default="mean"
        Whether a row's risk is the share of the attribute's other values that change
        its prediction ("mean"), or 1 if any of them does ("any").
    tolerance, sample_weight, max_alternatives, change_probability, random_state
        As in :func:`discriminative_risk`.

    Returns
    -------
    risk : float
        Between 0 and 1.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.metrics import average_discriminative_risk
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> reads_first = DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    >>> average_discriminative_risk(reads_first, X, sensitive_columns=[0, 1])
    0.5
    """
    if callable(perturbation):
        raise ValueError(
            "A callable perturbation can't be told which attribute to change. Call "
            "discriminative_risk with one callable for each attribute, and average."
        )
    X = as_table(X)
    weights = check_weights(sample_weight, X.shape[0])
    options = PerturbationOptions(
        perturbation, max_alternatives, change_probability, random_state
    )
    risks = []
    for attribute in attributes_in(X, sensitive_columns):
        perturbed = perturb(X, [attribute], options, weights)
        by_row = predict_risks(estimator, perturbed, tolerance, reduce)
        risks.append(np.average(by_row, weights=weights))
    return float(np.mean(risks))


def predict_risks(
    estimator: Estimator,
    perturbed: PerturbedData,
    tolerance: float | None = None,
    reduce: str | None = "mean",
) -> Array:
    """Return each row's risk under the estimator's own `predict`."""
    _check_tolerance(estimator, tolerance)

    def predict(X: Table) -> Array:
        predicted = estimator.predict(X)
        if tolerance is not None:
            return read_numbers(predicted, "The estimator's prediction")
        codes, labels = factorize_labels(predicted, "The estimator's prediction")
        return np.array(labels)[codes]

    chunks = []
    for predicted in perturbed.predict(predict):
        if tolerance is not None:
            # Two classes, "moved" and "not", and the row as it is has not.
            predicted = np.abs(predicted - predicted[0]) > tolerance
        chunks.append(row_risks(predicted))
    risks = np.concatenate(chunks)
    return np.ceil(risks) if reduce == "any" else risks


def _check_tolerance(estimator: Estimator, tolerance: float | None) -> None:
    if tolerance is None and is_regressor_instance(estimator):
        raise ValueError(
            "A regressor's discriminative risk needs a tolerance: how far a prediction "
            "may move, in the target's units, and still count as unchanged. Pass it "
            "to discriminative_risk or its scorer, as in tolerance=0.1."
        )
    if tolerance is not None and is_classifier_instance(estimator):
        raise ValueError(
            "tolerance is for regressors. A classifier's label is the same or it is "
            "not, so leave tolerance out."
        )
