"""Say what the limits may come to on new rows, and when "met" therefore says little."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._measurement import (
    GapMeasurement,
    Luck,
    Measurement,
    WorstStratumMeasurement,
    describe_fewest_rows,
    new_rows_interval,
)
from .._utils import warn
from ..criteria import Overall
from ..exceptions import UnreliableEstimateWarning
from ._goal import Constraint, Objective
from ._set import Result

# "Met" says little if new rows may pass the limit by this share of the rate's range.
# Two like groups stay within it from about 1,000 rows on. A ratio is the noisier.
_WIDE, _WIDE_RATIO = 0.10, 0.15
# A search aims at the loss, so it is this much luckier in the accuracy than in a gap.
_LUCK_OF_THE_LOSS = 1.7


@dataclass(frozen=True)
class Forecast:
    """An interval for a criterion on new rows, and what it was `measured` on.

    `remark` is a sentence on what makes it wide, other than few rows.
    """

    lower: float
    upper: float
    measured: Measurement
    remark: str = ""

    def joined(self, other: "Forecast") -> "Forecast":
        """Return the interval that holds both."""
        lower, upper = min(self.lower, other.lower), max(self.upper, other.upper)
        return replace(self, lower=lower, upper=upper)

    def widened(self, factor: float) -> "Forecast":
        """Return the interval with each end so many times as far from the estimate."""
        value = self.measured.value
        if np.isnan(value):
            return self
        ends = value + factor * (np.array([self.lower, self.upper]) - value)
        lower, upper = np.clip(ends, *self.measured.criterion.value_range).tolist()
        return replace(self, lower=lower, upper=upper)


def forecast(
    constraints: Sequence[Constraint], result: Result, luck: Luck | None = None
) -> dict[Objective, Forecast]:
    """Return the interval of each measured objective that has a limit."""
    limited = {constraint.objective for constraint in constraints}
    forecasts = {}
    for objective, measured in result.measurements.items():
        if objective not in limited:
            continue
        own = luck
        if luck is not None and is_part_of_the_loss(objective):
            own = replace(
                luck, standard_errors=_LUCK_OF_THE_LOSS * luck.standard_errors
            )
        forecasts[objective] = Forecast(*new_rows_interval(measured, own), measured)
    return forecasts


def is_part_of_the_loss(objective: Objective) -> bool:
    """Tell whether it is a rate of right or wrong decisions, which fitting flatters."""
    criterion = objective.criterion
    return isinstance(criterion, Overall) and criterion.reads_labels


def with_new_rows(
    table: pd.DataFrame,
    constraints: Sequence[Constraint],
    forecasts: Mapping[Objective, Forecast],
) -> pd.DataFrame:
    """Append the intervals to a table of limits, in the scale of its estimates.

    An objective with no forecast is a risk that is 0 by construction.
    """
    ends = np.zeros((len(constraints), 2))
    for row, constraint in zip(ends, constraints, strict=True):
        if found := forecasts.get(constraint.objective):
            row[:] = found.lower, found.upper
            if constraint.limit is None:
                row[:] = sorted(constraint.objective.oriented(row))
    return table.assign(new_rows_lower=ends[:, 0], new_rows_upper=ends[:, 1])


def warn_of_wide_intervals(
    table: pd.DataFrame,
    constraints: Sequence[Constraint],
    forecasts: Mapping[Objective, Forecast],
) -> None:
    """Warn of each limit that is met, but that new rows may break by far."""
    columns = ["limit", "met", "new_rows_lower", "new_rows_upper"]
    for constraint, bound, met, lower, upper in zip(
        constraints, *(table[column] for column in columns), strict=True
    ):
        at_least = constraint.limit is not None and constraint.limit.at_least
        found = forecasts.get(constraint.objective)
        excess = bound - lower if at_least else upper - bound
        if not (met and found and excess > _tolerated(found.measured, bound)):
            continue
        name = constraint.label
        if constraint.limit is None:
            name = f"{constraint.objective.label} <= {bound:g}"
        warn(
            f"The limit {name} is met in the estimate, but that says little: on new "
            f"rows the value may be anywhere from {lower:.3g} to {upper:.3g} (95% "
            f"interval). {_cause_and_cure(found)}",
            UnreliableEstimateWarning,
        )


def _cause_and_cure(found: Forecast) -> str:
    if not found.measured.has_interval:
        return (
            "That is the criterion's whole range, as it defines no confidence "
            "interval. Measure it on fresh rows."
        )
    cause = f"{describe_fewest_rows(found.measured)} {found.remark}".strip()
    if isinstance(found.measured, WorstStratumMeasurement):
        return (
            f"{cause} Use more rows, or merge values of the column that each= names, "
            "and check the model on fresh rows with inspection.audit."
        )
    cure = "Use more rows."
    if isinstance(found.measured, GapMeasurement):
        cure += (
            " With more than two groups, merge the small ones, or leave them out with "
            "the criterion's min_share."
        )
    return (
        f"{cause} {cure} For a guarantee in place of an estimate, set confidence (such "
        "as 0.95) in FairDecisionClassifier, FairDistillationClassifier or "
        "FairEnsembleClassifier."
    )


def _tolerated(measured: Measurement, bound: float) -> float:
    """Return by how much an interval may pass a limit with no warning."""
    criterion = measured.criterion
    if criterion.is_ratio:
        return _WIDE_RATIO
    lowest, highest = criterion.value_range
    return _WIDE * (highest - lowest if np.isfinite(highest) else max(1, abs(bound)))
