"""Allow for the ways in which a vote is flattered by the rows that chose it."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from .._measurement import Luck, Repeats
from .._selection import Forecast, Objective, Result, forecast, with_repeats
from .._utils import Array

# The best of N unrelated votes leads by sqrt(2 log N) standard errors through chance
# alone. Votes share members, and most of the choice goes to the loss, so this share of
# that covers a gap, even among 100 fully grown trees.
_LUCK_SHARE = 0.4
_CHOSEN = "The vote is also the best of many on these rows, and so partly the luckiest."
_TRAINED = (
    "The members were also trained and chosen on these rows, which flatters them: "
    "freeze the ensemble, and give rows that are new to it."
)

# Fits and prunes again without some rows. Returns what that vote predicts for all rows,
# as class positions (copies, rows), and the rows that it has not seen.
Rehearsal: TypeAlias = Callable[[], tuple[Array, Array]]


def luck_of_choice(baseline: Array, n_votes: int) -> Luck:
    """Return the luck of the best of so many votes, against one that was not chosen."""
    return Luck(baseline, _LUCK_SHARE * math.sqrt(2 * math.log(n_votes)))


def forecast_pruned(
    result: Result, luck: Luck, rehearse: Rehearsal | None
) -> dict[Objective, Forecast]:
    """Return the intervals of a pruned vote.

    Give `rehearse` if the ensemble was trained on the selection rows.
    """
    constraints = result.selection.goal.constraints
    forecasts, remark = forecast(constraints, result, luck), _CHOSEN
    if rehearse is not None and forecasts:
        corrected, remark = _corrected(result, rehearse), _TRAINED
        # With fewer rows the rehearsal overfits more, so it may correct too much.
        forecasts = {o: found.joined(corrected[o]) for o, found in forecasts.items()}
    return {o: replace(found, remark=remark) for o, found in forecasts.items()}


def _corrected(result: Result, rehearse: Rehearsal) -> dict[Objective, Forecast]:
    """Return the intervals once what the rows' own use adds to the counts is taken off.

    The rehearsed vote differs from the returned one on all rows, as it is another
    model. How much more it differs on the rows that it has not seen is the correction.
    """
    selection = result.selection
    try:
        rehearsed, unseen = rehearse()
    except ValueError:
        # The fit can't spare any rows, so nothing is known of new ones.
        return {
            o: Forecast(
                o.criterion.value_range[0], o.criterion.value_range[1], measured
            )
            for o, measured in result.measurements.items()
        }
    own = next(iter(result.measurements.values())).rows.predicted
    # The two votes cancel on a row where they agree.
    differ = np.flatnonzero((rehearsed != own).any(axis=0))
    n_rows = own.shape[1]
    share = len(unseen) / n_rows
    contrast = np.where(np.isin(differ, unseen), 1 / share, -1 / (1 - share))
    rows = np.concatenate([np.arange(n_rows), differ, differ])
    factors = np.concatenate([np.ones(n_rows), contrast, -contrast])
    stacked = selection.subset(rows)
    given = stacked.rows.sample_weight
    stacked = stacked.weighted(factors if given is None else factors * given)
    stacked = with_repeats(stacked, Repeats(rows, np.zeros(len(rows))))
    predicted = np.hstack([own, rehearsed[:, differ], own[:, differ]])
    return forecast(selection.goal.constraints, stacked.measure(predicted))
