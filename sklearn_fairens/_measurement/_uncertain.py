"""Gaps between groups that are known only as probabilities."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._sensitive import Attribute
from .._utils import Array, in_words, warn
from ..exceptions import UnreliableEstimateWarning
from ._counts import Predictions, one_against_rest
from ._gaps import Gap, GapMeasurement
from ._groups import make_groups
from ._simulation import Simulator

# Past this condition number, the regression would be mostly rounding error.
_MAX_CONDITION = 1e10
# A count this far below 0, as a share of its group, is only rounding.
_ROUNDING = 1e-9


def measure_uncertain(
    criterion: Gap,
    rows: Predictions,
    name: str,
    levels: Array,
    probabilities: Array,
    strata: Attribute | None,
) -> list["UncertainMeasurement"]:
    """Return the estimate by weighting and that by regression.

    `probabilities` has a row for each of `rows` and a column for each of `levels`.
    """
    mass = rows.weights @ probabilities
    # Each group stands as one row with the group's whole weight.
    attribute = Attribute(name, np.arange(len(levels)), levels, suspect=True)
    groups = make_groups(
        [attribute],
        None,
        criterion.reference,
        criterion.min_share,
        mass,
        rows.ungrouped_weight,
    )
    groups = replace(groups, codes=np.zeros(len(probabilities), dtype=np.intp))
    if strata is not None:
        groups = replace(
            groups, codes=strata.codes, strata_name=strata.name, strata=strata.levels
        )
    return [
        UncertainMeasurement(criterion, rows, groups, probabilities, regression)
        for regression in (False, True)
    ]


@dataclass(frozen=True)
class UncertainMeasurement(GapMeasurement):
    """Estimates each group's counts. `groups.codes` holds only the rows' strata."""

    probabilities: Array
    regression: bool

    groups_are_known = False

    @cached_property
    def memberships(self) -> Array:
        """The factor (row, group) with which each row counts in each group."""
        if not self.regression:
            return self.probabilities
        factors = self.probabilities.copy()
        weighted = factors * self.rows.weights[:, None]
        for stratum in range(self.groups.n_strata):
            rows = np.flatnonzero(self.groups.codes == stratum)
            mass = weighted[rows].sum(axis=0)
            cells = np.ix_(rows, np.flatnonzero(mass))
            # As a mean for each group, so that a rare group is no worse conditioned.
            moments = (weighted[cells] / mass[mass > 0]).T @ self.probabilities[cells]
            if not moments.size:
                continue
            if np.linalg.cond(moments) > _MAX_CONDITION:
                raise ValueError(
                    "group_probabilities vary too little from row to row to tell the "
                    "groups apart. Merge groups whose probabilities rise and fall "
                    "together. With given, also merge the values of that column within "
                    "which the probabilities are constant."
                )
            factors[cells] = factors[cells] @ np.linalg.inv(moments)
        return factors

    def _count(self, squared: bool = False) -> Array:
        tables = [
            self.rows.scaled(factors).confusion(
                self.groups.codes, self.groups.n_strata, squared
            )
            for factors in self.memberships.T
        ]
        return np.stack(tables, axis=1).reshape(-1, *tables[0].shape[1:])

    @cached_property
    def confusion(self) -> Array:
        return np.maximum(self._count(), 0)

    @cached_property
    def squared_outcomes(self) -> Array:
        # Regression errs in opposite directions for two groups. Whatever the
        # correlation, a difference varies at most twice as much as without any.
        squares = self._count(squared=True) * (2 if self.regression else 1)
        return one_against_rest(squares, self.rows.positives)

    @cached_property
    def largest_weights(self) -> Array:
        largest = [
            self.rows.scaled(np.abs(factors)).largest_weights(
                self.groups.codes, self.groups.n_strata
            )
            for factors in self.memberships.T
        ]
        return np.stack(largest, axis=2).reshape(self.outcomes.shape)

    def noise_floor(self, simulator: Simulator) -> float:
        return np.nan

    def warn(self) -> None:
        super().warn()
        counts = self.confusion.sum(axis=(1, 2), keepdims=True)
        if self.regression and (self._count() < -_ROUNDING * counts).any():
            warn(
                f"Regression on the probabilities of {in_words(self.groups.name)} "
                "estimates a negative count of rows for one outcome in a group. It is "
                "taken as 0, and the regression's figures are unreliable. Use more "
                "rows, or probabilities nearer to 0 and 1, or merge small groups.",
                UnreliableEstimateWarning,
            )
