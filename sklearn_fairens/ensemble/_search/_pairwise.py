"""The tandem objective, which scores members and pairs, not their vote."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from ..._measurement import as_limits
from ..._members import ProbabilityTable, VoteTable
from ..._selection import SelectionSet, is_default_loss
from ..._utils import Array, Estimator, InvalidParameterError, rounded, warn
from ...metrics import as_criterion

# As a share of the largest loss: less than one row in a million.
_CLOSE_ENOUGH = 1e-6
# The problem is small, so it is solved to the last digits.
_SOLVER_OPTIONS = {"ftol": 1e-14, "maxiter": 1000}
# What is beyond these is the solver's noise, and would settle ties.
_LEAST_WEIGHT, _WEIGHT_DECIMALS = 1e-9, 10


def pair_losses(table: VoteTable | ProbabilityTable, selection: SelectionSet) -> Array:
    """Weigh each two members' errors against their shared flips, or changes."""
    truth, sample_weight = selection.rows.truth, selection.rows.sample_weight
    accuracy_weight = selection.goal.accuracy_weight
    if isinstance(table, ProbabilityTable):
        errors, changes = table.products(truth, sample_weight)
        return accuracy_weight * errors + (1 - accuracy_weight) * changes
    errors = table.errors(truth, sample_weight)
    losses = table.tandem(sample_weight)
    losses *= 1 - accuracy_weight
    losses += accuracy_weight / 2 * errors
    losses += accuracy_weight / 2 * errors[:, None]
    return losses


def vote_loss(losses: Array, weights: Array, members: Sequence[int]) -> float:
    """Return the mean loss of a vote's pairs, rounded so that equal losses tie."""
    shares = weights[list(members)] / weights[list(members)].sum()
    return float(rounded(shares @ losses[np.ix_(members, members)] @ shares))


def tandem_weights(losses: Array) -> Array:
    """Minimise ``w @ losses @ w`` over weights that sum to 1, where it is convex."""
    n_members = len(losses)
    losses = losses / (losses.max() or 1)
    start = np.full(n_members, 1 / n_members)
    result = minimize(
        lambda weights: (weights @ losses @ weights, 2 * losses @ weights),
        start,
        jac=True,
        method="SLSQP",
        bounds=[(0, 1)] * n_members,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1, "jac": np.ones_like},
        options=_SOLVER_OPTIONS,
    )
    weights = np.where(
        result.x > _LEAST_WEIGHT, np.round(result.x, _WEIGHT_DECIMALS), 0
    )
    weights = weights / weights.sum() if weights.any() else start
    # SLSQP also reports failure at an optimum that it can't refine. By convexity, the
    # loss is above the least by at most this much.
    gap = 2 * (weights @ losses @ weights - (losses @ weights).min())
    if not result.success and gap > _CLOSE_ENOUGH:
        warn(
            f"The tandem weights may not be the best, as the solver stopped early "
            f"({result.message}). Drop members that repeat others, or use "
            "weights='optimal'.",
            ConvergenceWarning,
        )
    return weights


def check_pairwise(estimator: Estimator, setting: str, cure: str) -> None:
    """Refuse the parameters that the pairwise objective has no place for."""
    if (
        as_limits(estimator.limits)
        or estimator.max_unfairness not in (None, {})
        or not is_default_loss(estimator.loss)
        or not as_criterion(estimator.fairness).perturbs
    ):
        raise InvalidParameterError(
            f"{setting} looks only at the models' errors and at how often their "
            "predictions change with the attribute, so it takes no group criteria, no "
            f"limits and no loss but 'error'. Use {cure}."
        )
