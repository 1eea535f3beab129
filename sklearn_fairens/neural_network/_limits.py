"""Hold a network to limits, and report only what holds beyond its training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .._selection._goal import Constraint, Objective
from .._selection._new_rows import (
    forecast,
    is_part_of_the_loss,
    warn_of_wide_intervals,
    with_new_rows,
)
from .._selection._results import describe_unmet, estimates_only, limits_table
from .._selection._set import Result, SelectionSet
from .._utils._typing import Array, Table
from .._utils._validation import warn
from ..criteria._base import Measurement
from ..criteria._risk import DiscriminativeRisk
from ..exceptions import UnmetLimitWarning
from ._aim import Aim
from ._network import Network, cross_entropy, decide

# A sharp push piles training rows up just past the boundary, which new rows don't do.
# So limits multiply the temperature by this. Chosen on validation rows.
SOFTENING = 4
# Training aims inside a limit by this share of its room.
_MARGIN = 0.1
# The chance that held-out rows contradict the training rows for no reason.
_TAIL = 0.02
# A network has memorised if its held-out loss is higher by both of these.
_STANDARD_ERRORS = 2
_LOSS_SHARE = 0.15
# A network can fit some noise and pass that test. Its training rows then miss a gap on
# new ones by up to this many times what sampling alone would.
_UNNOTICED_FIT = 1.25
_ONLY_HELD_OUT = (
    "Only the rows that validation_fraction holds out count, as the others may flatter "
    "the network."
)


@dataclass(frozen=True)
class Findings:
    """What a network reaches: the figures to report, and those of the held-out rows."""

    reported: Result
    held_out: Result
    doubted: list[Objective]
    all_rows: Result
    memorised: bool

    def needs_held_out_rows(self, objective: Objective) -> bool:
        """Tell whether an interval from all rows could miss what new rows give."""
        measured = self.all_rows.measurements[objective]
        if self.memorised or self.reported.measurements[objective] is not measured:
            return True
        # Any network is a little more right, and steadier, on its training rows. That
        # cancels in a gap between groups, but not in these.
        is_risk = isinstance(objective.criterion, DiscriminativeRisk)
        return is_risk or is_part_of_the_loss(objective)


class LimitCheck:
    """Measures a network that was trained on `rows` and has never seen `held_out`.

    A tenth of the rows can't resolve a usual limit, so a figure comes from all rows.
    The held-out rows replace it, if they are worse, whenever there is a reason to
    think that the training rows flatter the network.
    """

    def __init__(
        self,
        selection: SelectionSet,
        X: Table,
        rows: Array,
        held_out: Array,
        seed: int,
    ) -> None:
        self.selection, self.X, self.seed = selection, X, seed
        self.rows, self.held_out = rows, held_out
        self.aims: dict[Objective, Aim] = {}
        for objective, most in selection.goal.ceilings.items():
            self.aims[objective] = Aim(objective, most)
            self.aims[objective].lower(self._margin(objective))

    def tighten(self, findings: Findings) -> bool:
        """Lower the aims of broken limits, and tell whether more training may help."""
        hopeful = False
        for objective, most in self.selection.goal.ceilings.items():
            value = findings.reported.measurements[objective].value
            if (excess := objective.oriented(value) - most) > 0:
                lowered = self.aims[objective].lower(excess + self._margin(objective))
                # Multipliers go on growing while the training rows miss the aim.
                hopeful |= lowered or objective not in findings.doubted
        return hopeful

    def measure(self, network: Network) -> Findings:
        logits = network.logits(self.X)
        predicted = np.array([decide(logits), *self._alternatives(network)])
        result = self.selection.measure(predicted)
        held = self.selection.subset(self.held_out).measure(predicted[:, self.held_out])
        memorised = self._has_memorised(logits)
        reported, doubted = dict(result.measurements), []
        for objective, measured in result.measurements.items():
            unseen = held.measurements[objective]
            if memorised or self._is_flattered(objective, measured, unseen):
                doubted.append(objective)
                if objective.unfairness(unseen.value) > objective.unfairness(
                    measured.value
                ):
                    reported[objective] = unseen
        return Findings(
            replace(result, measurements=reported), held, doubted, result, memorised
        )

    def report(
        self, findings: Findings, uncertain: Sequence[Constraint]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the tables of both kinds of figure, and warn of unmet limits.

        The limits that are not `uncertain` are on risks that are 0 by construction.
        """
        constraints = self.selection.goal.constraints
        of_held_out = forecast(uncertain, findings.held_out)
        forecasts = forecast(uncertain, findings.all_rows)
        for objective, found in forecasts.items():
            if findings.needs_held_out_rows(objective):
                joined = of_held_out[objective].joined(found)
                forecasts[objective] = replace(joined, remark=_ONLY_HELD_OUT)
            else:
                forecasts[objective] = found.widened(_UNNOTICED_FIT)
        table = limits_table(constraints, findings.reported)
        table = with_new_rows(table, constraints, forecasts)
        if not table["met"].all():
            cure = "Loosen the limits, or raise max_iter."
            unmet = zip(constraints, ~table["met"], strict=True)
            if any(broken and c.objective in findings.doubted for c, broken in unmet):
                cure = (
                    "The network fits its training rows, or their small groups, too "
                    f"closely for them to count, so the {len(self.held_out)} held-out "
                    "rows must meet the limits too. Raise alpha or "
                    "validation_fraction, use more rows, set min_share or loosen the "
                    "limits."
                )
            warn(
                "The network does not meet the limits: "
                f"{describe_unmet(constraints, table, findings.reported)}. {cure}",
                UnmetLimitWarning,
            )
        warn_of_wide_intervals(table, constraints, forecasts)
        for measurement in findings.reported.measurements.values():
            measurement.warn()
        unseen = limits_table(constraints, findings.held_out)
        unseen = with_new_rows(unseen, constraints, of_held_out)
        return estimates_only(table), estimates_only(unseen)

    def _margin(self, objective: Objective) -> float:
        most = self.selection.goal.ceilings[objective]
        return _MARGIN * self.selection.measurements[objective].room(most)

    def _alternatives(self, network: Network) -> list[Array]:
        perturbed = self.selection.perturbed

        def predict(copy: int, chunk: slice) -> Array:
            table = perturbed.table(copy, chunk)
            return decide(network.logits(check_array(table, "csr", dtype=self.X.dtype)))

        return [
            np.concatenate([predict(copy, chunk) for chunk in perturbed.chunks()])
            for copy in range(1, perturbed.n_copies)
        ]

    def _has_memorised(self, logits: Array) -> bool:
        rows = self.selection.rows
        losses, _ = cross_entropy(logits, rows.truth)
        weights = (
            np.ones(len(losses)) if rows.sample_weight is None else rows.sample_weight
        )
        seen, unseen = weights[self.rows], weights[self.held_out]
        mean = np.average(losses[self.rows], weights=seen)
        variance = np.average((losses[self.rows] - mean) ** 2, weights=seen)
        error = np.sqrt(variance * (unseen @ unseen)) / unseen.sum()
        rise = np.average(losses[self.held_out], weights=unseen) - mean
        return bool(rise > max(_STANDARD_ERRORS * error, _LOSS_SHARE * mean))

    def _is_flattered(
        self, objective: Objective, measured: Measurement, unseen: Measurement
    ) -> bool:
        """Tell whether training could fit chance, or the held-out rows disagree."""
        rng = np.random.default_rng(self.seed)
        room = measured.room(self.selection.goal.ceilings[objective])
        if objective.oriented(measured.noise_floor(rng)) > room / 2:
            return True
        least = min(map(objective.oriented, unseen.interval(_TAIL, rng)))
        return bool(least > objective.oriented(measured.value))


def no_limits() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the empty tables of a network without limits."""
    columns = {"limit": np.empty(0), "estimate": np.empty(0), "met": np.empty(0, bool)}
    table = with_new_rows(pd.DataFrame(columns, pd.Index([], name="criterion")), (), {})
    return table, table.copy()
