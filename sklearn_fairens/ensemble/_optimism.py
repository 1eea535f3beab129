"""Allow for the ways in which a vote is flattered by the rows that chose it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from .._measurement import Luck, Repeats
from .._members import fit_clone, member_outputs, take_apart, vote_labels
from .._selection import Forecast, Objective, Result, RowPlan, forecast
from .._utils import Array, Estimator
from ._candidates import Candidates, Choice

# The best of N unrelated votes leads by sqrt(2 log N) standard errors through chance
# alone. Votes share members, and most of the choice goes to the loss, so this share of
# that covers a gap, even among 100 fully grown trees.
_LUCK_SHARE = 0.4
# Held out of the second fit. More would make it overfit far more than the first does,
# and fewer would make the comparison noisier.
_UNSEEN_FRACTION = 0.3
_CHOSEN = (
    "The ensemble was also picked as the best of many on these rows, so part of its "
    "result is luck."
)
_TRAINED = (
    "The ensemble was also trained and pruned on these rows, so it looks better on "
    "them than it is. Fit it first, wrap it in FrozenEstimator, and give the pruner "
    "rows that are new to it."
)
# `Refit.without_some_rows`, with its arguments bound.
SecondFit: TypeAlias = Callable[[], tuple[Array, Array]]


class Refit(NamedTuple):
    """What it takes to fit again an ensemble that was pruned on its training rows."""

    estimator: Estimator
    plan: RowPlan
    rng: np.random.RandomState

    def without_some_rows(
        self, candidates: Candidates, choose: Callable[..., Choice]
    ) -> tuple[Array, Array]:
        """Fit and prune again; return that vote's classes, and the rows it never saw.

        The classes are positions (copies, rows), for all rows.
        """
        if candidates.verbose:
            print("Fitting and pruning again, for the intervals", flush=True)
        selection = candidates.selection
        counts = np.bincount(candidates.selection.rows.truth)
        # A rare class stays in proportion, if it has a row to spare.
        stratify = counts[counts > 0].min() * _UNSEEN_FRACTION >= 1
        plan = self.plan.hold_out(_UNSEEN_FRACTION, self.rng, stratify)
        whole = take_apart(fit_clone(self.estimator, plan.data, plan.fit))
        if not np.array_equal(whole.classes, selection.rows.classes):
            raise ValueError("A rare class is missing from the rows that are left.")
        seen = replace(
            candidates,
            ensemble=whole,
            selection=selection.subset(plan.fit),
            perturbed=candidates.perturbed.subset(plan.fit),
        )
        vote = choose(seen, self.rng).kept.vote
        outputs = member_outputs(vote, selection.perturbed)
        return vote_labels(outputs, vote.weights, len(whole.classes)), plan.choose


def luck_of_choice(baseline: Array, n_votes: int) -> Luck:
    """Return the luck of the best of so many votes, against one that was not chosen."""
    return Luck(baseline, _LUCK_SHARE * math.sqrt(2 * math.log(n_votes)))


def forecast_pruned(
    result: Result, luck: Luck, fit_again: SecondFit | None
) -> dict[Objective, Forecast]:
    """Return the intervals of a pruned vote.

    Give `fit_again` if the ensemble was trained on the selection rows.
    """
    constraints = result.selection.goal.constraints
    forecasts, remark = forecast(constraints, result, luck), _CHOSEN
    if fit_again is not None and forecasts:
        corrected, remark = _corrected(result, fit_again), _TRAINED
        # With fewer rows the second fit overfits more, so it may correct too much.
        forecasts = {o: found.joined(corrected[o]) for o, found in forecasts.items()}
    return {o: replace(found, remark=remark) for o, found in forecasts.items()}


def _corrected(result: Result, fit_again: SecondFit) -> dict[Objective, Forecast]:
    """Return the intervals once what the rows' own use adds to the counts is taken off.

    The second vote differs from the returned one on all rows, as it is another
    model. How much more it differs on the rows that it has not seen is the correction.
    """
    selection = result.selection
    try:
        second, unseen = fit_again()
    except ValueError:
        # The fit can't spare any rows, so nothing is known of new ones.
        return {
            o: Forecast(*o.criterion.value_range, measured)
            for o, measured in result.measurements.items()
        }
    own = next(iter(result.measurements.values())).rows.predicted
    # The two votes cancel on a row where they agree.
    differ = np.flatnonzero((second != own).any(axis=0))
    n_rows = own.shape[1]
    share = len(unseen) / n_rows
    contrast = np.where(np.isin(differ, unseen), 1 / share, -1 / (1 - share))
    rows = np.concatenate([np.arange(n_rows), differ, differ])
    factors = np.concatenate([np.ones(n_rows), contrast, -contrast])
    stacked = selection.subset(rows).repeated(
        Repeats(rows, np.zeros(len(rows))), factors
    )
    predicted = np.hstack([own, second[:, differ], own[:, differ]])
    return forecast(selection.goal.constraints, stacked.measure(predicted))


def count_votes(n_members: int, max_size: int) -> int:
    """Return the number of sets of at most so many members."""
    total, of_size = 0, 1
    for size in range(1, max_size + 1):
        of_size = of_size * (n_members - size + 1) // size
        total += of_size
    return total
