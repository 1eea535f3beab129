"""Oracle bounds on a vote's discriminative risk, and the tandem risk."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .._measurement import row_risks
from .._members import (
    Committee,
    check_tandem_fits,
    decisions,
    predict_members,
    take_apart,
    vote_totals,
)
from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    Perturbation,
    PerturbationOptions,
    PerturbedData,
    as_table,
    perturb_columns,
)
from .._utils import (
    TOLERANCE,
    Array,
    Estimator,
    Interval,
    Seed,
    SensitiveColumns,
    Table,
    check_weights,
    user_facing,
    validate_params,
    warn,
)
from ..exceptions import UnreliableEstimateWarning
from ._pac import effective_rows, pac_bound

BOUNDS = ("first_order", "second_order", "c_tandem")
_CONSTRAINTS = {
    "confidence": [Interval(Real, 0, 1, closed="neither"), None],
    **PERTURBATION_CONSTRAINTS,
}
# The members' outputs for one batch of rows: 64 MiB, of which three exist at once.
_MAX_OUTPUTS = 2**23


@dataclass(frozen=True)
class OracleBounds:
    """An ensemble's discriminative risk and three upper bounds on it.

    :func:`oracle_bounds` returns it, and describes the fields.
    """

    risk: float
    first_order: float
    second_order: float
    c_tandem: float
    margin_aware: bool
    confidence: float | None = None


@user_facing
@validate_params(
    {"margin_aware": ["boolean"], **_CONSTRAINTS},
    prefer_skip_nested_validation=False,
)
def oracle_bounds(
    estimator: Estimator,
    X: Table,
    *,
    sensitive_columns: SensitiveColumns | None,
    margin_aware: bool = True,
    confidence: float | None = None,
    perturbation: Perturbation = "all",
    sample_weight: Any = None,
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
) -> OracleBounds:
    r"""Bound an ensemble's discriminative risk by how much its members change.

    The :func:`discriminative_risk` is the share of predictions that change when only
    the sensitive attributes do. An ensemble can have a lower risk than its members,
    because those that change are often outvoted. If 80 of 100 trees say yes, at least
    30 must change sides before the answer does. These bounds turn that into three
    numbers that the risk can't exceed. Use them to see how firmly a vote holds; to
    bound the risk alone on new rows, :func:`pac_bound` is tighter. They are called
    *oracle* bounds because they are stated for the whole population, which only an
    oracle would know. Here the rows of X stand in for it.

    Take a row, and a copy of it with other sensitive values. Let :math:`\gamma` be the
    *margin*, the winning class's lead over the runner-up: 0.8 - 0.2 = 0.6 above. Let
    :math:`\varphi` be the share of the vote that changes in the copy. Where members
    vote with probabilities, as in a forest, each adds the probability that it moves
    between classes. The prediction can change only if
    :math:`Z = \min(\varphi / \gamma, 1/2)` reaches 1/2. With means over all rows and
    copies, the risk is therefore at most each of

    .. math::

        2\,\mathbb{E}[Z], \qquad 4\,\mathbb{E}[Z^2], \qquad
        \frac{\mathbb{E}[Z^2] - \mathbb{E}[Z]^2}{\mathbb{E}[Z^2] - \mathbb{E}[Z] + 1/4}.

    These are named the first-order, second-order and C-tandem bounds. All three hold,
    so you may quote the smallest.

    Read more in the :ref:`User Guide <bounds>`.

    Parameters
    ----------
    estimator : ensemble, pipeline or list of classifiers
        A fitted ensemble that votes: a forest, a bagging, AdaBoost or voting
        classifier, one of this package's ensembles, or a pipeline that ends in one. A
        list of fitted classifiers is taken as a vote too.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on.
    sensitive_columns : str, int, list or dict
        Where the sensitive attributes are in X.
    margin_aware : bool, default=True
        False gives the published forms, which ignore the margin and are not guarantees;
        see :doc:`/claims`. A warning says when one is below the risk.
    confidence : float, default=None
        By default the bounds describe the rows given. With a confidence, such as 0.95,
        they all hold with that probability for the population that the rows came
        from. The rows must be independent, and unused in fitting or choosing the vote.
    perturbation, sample_weight, max_alternatives, change_probability, random_state
        As in :func:`discriminative_risk`.

    Returns
    -------
    bounds : object
        Its field `risk` is the discriminative risk of the estimator's own `predict` on
        X. `first_order`, `second_order` and `c_tandem` are the three bounds.
        `margin_aware` and `confidence` repeat the arguments.

    Examples
    --------
    One member of five reads the sensitive column 0, and the other four outvote it.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.metrics import oracle_bounds
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> biased = DecisionTreeClassifier().fit(X, [0, 0, 0, 1])
    >>> fair = DecisionTreeClassifier().fit(X, [0, 1, 0, 1])
    >>> bounds = oracle_bounds([biased] + [fair] * 4, X, sensitive_columns=0)
    >>> bounds.risk
    0.0
    >>> round(bounds.first_order, 2), round(bounds.second_order, 2)
    (0.27, 0.15)
    >>> round(bounds.c_tandem, 2)
    0.13
    """
    if confidence is not None and not margin_aware:
        raise ValueError(
            "confidence needs margin_aware=True, because the published forms that "
            "margin_aware=False gives are not guarantees at any confidence. Leave out "
            "one of the two arguments."
        )
    aware, printed = both_bounds(
        estimator,
        X,
        sensitive_columns=sensitive_columns,
        confidence=confidence,
        perturbation=perturbation,
        sample_weight=sample_weight,
        max_alternatives=max_alternatives,
        change_probability=change_probability,
        random_state=random_state,
    )
    if margin_aware:
        return aware
    values = {name: getattr(printed, name) for name in BOUNDS}
    if broken := {name: round(v, 6) for name, v in values.items() if v < printed.risk}:
        warn(
            f"The printed bounds {broken} are below the measured risk of "
            f"{printed.risk:.6g}. With margin_aware=False you get the forms as "
            "published, which ignore how close each vote is and are not guarantees. "
            "For bounds that hold, use margin_aware=True.",
            UnreliableEstimateWarning,
        )
    return printed


@user_facing
@validate_params(_CONSTRAINTS, prefer_skip_nested_validation=False)
def both_bounds(
    estimator: Estimator,
    X: Table,
    *,
    sensitive_columns: SensitiveColumns | None,
    confidence: float | None = None,
    sample_weight: Any = None,
    perturbation: Perturbation = "all",
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
) -> tuple[OracleBounds, OracleBounds]:
    """Return the margin-aware and the printed bounds, from one round of predictions."""
    committee, X = take_apart(estimator), as_table(X)
    weights = check_weights(sample_weight, X.shape[0])
    options = PerturbationOptions(
        perturbation, max_alternatives, change_probability, random_state
    )
    perturbed = perturb_columns(X, sensitive_columns, options, weights)
    chunks = [
        _row_statistics(committee, perturbed.subset(np.arange(rows.start, rows.stop)))
        for rows in perturbed.chunks()
    ]
    means = np.average(np.hstack(chunks), axis=1, weights=weights).tolist()
    risk, aware, printed = means[0], _Moments(*means[1:5]), _Moments(*means[5:])
    if confidence is not None:
        aware = aware.at_worst(effective_rows(X.shape[0], weights), 1 - confidence)
    return (
        OracleBounds(
            risk, **aware.bounds(risk), margin_aware=True, confidence=confidence
        ),
        OracleBounds(risk, **printed.bounds(risk), margin_aware=False),
    )


class _Moments(NamedTuple):
    """The means of 2Z, of the slack 1 - 2Z, and of their squares.

    The slack has its own moments, so that nearly equal ones are never subtracted.
    """

    mean: float
    square: float
    slack: float
    slack_square: float

    def bounds(self, risk: float) -> dict[str, float]:
        """Return Markov's two bounds and Cantelli's, none below `risk` by rounding."""
        has_slack = self.slack > 2 * TOLERANCE
        c_tandem = 1 - self.slack**2 / self.slack_square if has_slack else 1.0
        values = zip(BOUNDS, (self.mean, self.square, c_tandem), strict=True)
        return {name: risk if abs(v - risk) < TOLERANCE else v for name, v in values}

    def at_worst(self, n_rows: float, delta: float) -> "_Moments":
        """Move each mean to the end of its interval that raises the bounds."""

        def upper(mean: float, delta: float) -> float:
            return pac_bound(min(mean, 1.0), n_rows, delta=delta)

        # Cantelli's bound rests on two means, which share the chance of failure.
        return _Moments(
            upper(self.mean, delta),
            upper(self.square, delta),
            1 - upper(self.mean, delta / 2),
            upper(self.slack_square, delta / 2),
        )


def _row_statistics(committee: Committee, perturbed: PerturbedData) -> Array:
    """Return each row's risk, then its `_Moments` with the margin and without."""
    n_classes, weights = len(committee.classes), committee.weights
    moments = np.zeros((8, perturbed.n_rows))
    totals = np.empty((perturbed.n_copies, perturbed.n_rows, n_classes), np.float32)
    outputs_per_row = len(weights) * (n_classes if committee.soft else 1)
    for rows in gen_batches(perturbed.n_rows, max(1, _MAX_OUTPUTS // outputs_per_row)):
        original = committee.outputs(perturbed.table(0, rows))
        totals[0, rows] = total = vote_totals(original, weights, n_classes)
        lead = np.ptp(np.sort(total, axis=1)[:, -2:], axis=1) / weights.sum()
        for copy in range(1, perturbed.n_copies):
            totals[copy, rows], moved = _compare(
                committee, original, perturbed.table(copy, rows)
            )
            moments[:, rows] += [
                power
                for z in (_against_lead(moved, lead), moved)
                for power in (2 * z, 4 * z**2, 1 - 2 * z, (1 - 2 * z) ** 2)
            ]
    risks = row_risks(decisions(committee, perturbed, totals))
    return np.vstack([risks, moments / (perturbed.n_copies - 1)])


def _compare(committee: Committee, original: Array, X: Table) -> tuple[Array, Array]:
    """Return the vote's totals on perturbed rows, and the share of it that moved."""
    outputs, weights = committee.outputs(X), committee.weights
    totals = vote_totals(outputs, weights, len(committee.classes))
    if committee.soft:
        outputs = outputs - original
        change = np.abs(outputs, out=outputs).sum(axis=-1) / 2
    else:
        change = outputs != original
    return totals, np.einsum("m,mn->n", weights, change) / weights.sum()


def _against_lead(moved: Array, lead: Array) -> Array:
    # Within rounding of a tie the vote may flip, so that counts as enough.
    enough = 2 * moved >= lead - 10 * TOLERANCE
    return np.divide(moved, lead, out=0.5 * (moved > 0), where=~enough)


@user_facing
@validate_params(PERTURBATION_CONSTRAINTS, prefer_skip_nested_validation=False)
def tandem_risk_matrix(
    estimator: Estimator,
    X: Table,
    *,
    sensitive_columns: SensitiveColumns | None,
    perturbation: Perturbation = "all",
    sample_weight: Any = None,
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
) -> Array:
    r"""Measure how often two members of an ensemble change their prediction together.

    The *tandem risk* of two members is the share of rows on which both change their
    label when only the sensitive attributes change. It shows whether the members'
    biases add up or get outvoted. Two trees that each change on 10% of the rows have a
    tandem risk of 0.1 if those are the same rows, and of 0 if they never are.

    For members :math:`f_j` and :math:`f_k`, rows :math:`x`, and their copies
    :math:`\tilde{x}` with other sensitive values, it is

    .. math::

        T_{jk} = P\big(f_j(x) \ne f_j(\tilde{x}) \text{ and }
        f_k(x) \ne f_k(\tilde{x})\big).

    Read more in the :ref:`User Guide <bounds>`.

    Parameters
    ----------
    estimator : ensemble, pipeline or list of classifiers
        A fitted ensemble that votes: a forest, a bagging, AdaBoost or voting
        classifier, one of this package's ensembles, or a pipeline that ends in one. A
        list of fitted classifiers is taken as a vote too.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on.
    sensitive_columns : str, int, list or dict
        Where the sensitive attributes are in X.
    perturbation, sample_weight, max_alternatives, change_probability, random_state
        As in :func:`discriminative_risk`.

    Returns
    -------
    matrix : ndarray of shape (n_members, n_members)
        Symmetric, with each member's own discriminative risk on the diagonal. If it
        would not fit in scikit-learn's `working_memory`, an error is raised.

    Examples
    --------
    The first tree changes on half of the rows, and the second on all of them.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.metrics import tandem_risk_matrix
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> both = DecisionTreeClassifier().fit(X, [0, 0, 0, 1])
    >>> first = DecisionTreeClassifier().fit(X, [0, 0, 1, 1])
    >>> tandem_risk_matrix([both, first], X, sensitive_columns=0)
    array([[0.5, 0.5],
           [0.5, 1. ]])
    """
    committee, X = take_apart(estimator), as_table(X)
    check_tandem_fits(len(committee.members))
    weights = check_weights(sample_weight, X.shape[0])
    options = PerturbationOptions(
        perturbation, max_alternatives, change_probability, random_state
    )
    perturbed = perturb_columns(X, sensitive_columns, options, weights)
    return predict_members(committee, perturbed).table.tandem(weights)
