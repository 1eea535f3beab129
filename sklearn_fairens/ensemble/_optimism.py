"""Allow for the ways in which a vote is flattered by the rows that chose it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .._members import Metadata, decisions, encode, predict_members, take_apart
from .._selection._goal import Objective
from .._selection._groups import RowGroups
from .._selection._new_rows import Forecast, forecast
from .._selection._set import Result, SelectionSet
from .._selection._splits import fit_on_rows, with_repeats
from .._selection._splitters import hold_out
from .._utils._typing import Array, Estimator
from ..criteria._counts import Repeats
from ..criteria._new_rows import Luck

# The best of N unrelated votes leads by sqrt(2 log N) standard errors through chance
# alone. Votes share members, and the search also spends its choice on the loss, so
# this share of that is enough; see the benchmark of the intervals.
_LUCK_SHARE = 0.4
# More rows held from the twin would make it overfit more than the ensemble does, and
# fewer would make the comparison noisier.
_HELD_FROM_TWIN = 0.3


def luck_of_choice(baseline: Array, n_votes: int) -> Luck:
    """Return the luck of the best of so many votes, against one that was not chosen."""
    return Luck(baseline, _LUCK_SHARE * math.sqrt(2 * math.log(n_votes)))


@dataclass(frozen=True)
class Twin:
    """Fits an ensemble again without some of its rows, to see how they flatter it.

    On the rows held out, the two differ because they are two models, and because only
    one has seen the rows. On the others, they differ only for the first reason.
    """

    estimator: Estimator
    y: Array
    metadata: Metadata
    groups: RowGroups | None
    rng: np.random.RandomState
    n_jobs: int | None

    def predict(self, selection: SelectionSet) -> tuple[Array, Array]:
        """Return the twin's class positions (copies, rows), and the rows held out."""
        rows, perturbed = selection.rows, selection.perturbed
        counts = np.bincount(rows.truth)
        train, held = hold_out(
            np.arange(len(self.y)),
            _HELD_FROM_TWIN,
            self.rng,
            self.y,
            self.groups,
            stratify=counts[counts > 0].min() * _HELD_FROM_TWIN >= 1,
        )
        X, weights = perturbed.X, rows.sample_weight
        fitted = fit_on_rows(self.estimator, X, self.y, weights, self.metadata, train)
        twin = take_apart(fitted)
        totals = predict_members(twin, perturbed, self.n_jobs).totals
        positions = encode(twin.classes, rows.classes)
        return positions[decisions(twin, perturbed, totals)], held


def forecast_pruned(
    result: Result, luck: Luck, twin: Twin | None
) -> dict[Objective, Forecast]:
    """Return the intervals of a pruned vote; the baseline is the whole ensemble.

    Give a `twin` if the ensemble was trained on the selection rows.
    """
    selection = result.selection
    constraints = selection.goal.constraints
    forecasts = forecast(constraints, result, luck)
    if twin is None or not forecasts:
        return forecasts
    try:
        of_twin, held = twin.predict(selection)
    except ValueError:
        # Too few rows to fit it on, so nothing is known of new ones.
        return {
            o: Forecast(*o.criterion._range, found.measured)
            for o, found in forecasts.items()
        }
    own = next(iter(result.measurements.values())).rows.predicted
    # The twin and the ensemble cancel on a row where they agree.
    differ = np.flatnonzero((of_twin != luck.baseline).any(axis=0))
    n_rows = own.shape[1]
    share = len(held) / n_rows
    contrast = np.where(np.isin(differ, held), 1 / share, -1 / (1 - share))
    rows = np.concatenate([np.arange(n_rows), differ, differ])
    factors = np.concatenate([np.ones(n_rows), contrast, -contrast])
    stacked = selection.subset(rows)
    given = stacked.rows.sample_weight
    stacked = stacked.weighted(factors if given is None else factors * given)
    stacked = with_repeats(stacked, Repeats(rows, np.zeros(len(rows))))
    added = of_twin[:, differ], luck.baseline[:, differ]
    corrected = forecast(
        constraints,
        stacked.measure(np.hstack([own, *added])),
        replace(luck, baseline=np.hstack([luck.baseline, *added])),
    )
    # With fewer rows the twin overfits more, so the truth is between the two.
    return {o: found.joined(corrected[o]) for o, found in forecasts.items()}
