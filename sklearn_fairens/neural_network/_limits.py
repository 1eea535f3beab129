"""Hold a network to limits, and report only what holds beyond its training rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from .._measurement import Measurement, Simulator
from .._selection import (
    NETWORK_SHARE,
    Constraint,
    Objective,
    Result,
    RowPlan,
    SelectionSet,
    aim_inside,
    describe_unmet,
    estimates_only,
    forecast,
    is_part_of_the_loss,
    limits_table,
    warn_of_wide_intervals,
    with_new_rows,
)
from .._utils import Array, Table, warn
from ..exceptions import UnmetLimitWarning
from ._network import Network, cross_entropy, likeliest_class

# A sharp push piles training rows up just past the boundary, which new rows don't do.
# So limits multiply the temperature by this. Chosen on validation rows.
SOFTENING = 4
# The chance that held-out rows contradict the training rows for no reason.
_TAIL = 0.02
# A network has memorised if its held-out loss is higher by both of these.
_STANDARD_ERRORS = 2
_LOSS_SHARE = 0.15
# A network can fit some noise and pass that test. Its training rows then miss a gap on
# new ones by up to this many times what sampling alone would.
_UNNOTICED_FIT = 1.25
_ONLY_HELD_OUT = (
    "Only the rows that validation_fraction holds out can be trusted here, because the "
    "network may look better on its training rows than it is."
)


@dataclass
class Aim:
    """The unfairness up to which training does not push. A limit's may be lowered."""

    objective: Objective
    max_unfairness: float


@dataclass(frozen=True)
class Reached:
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
        is_risk = objective.criterion.perturbs
        return is_risk or is_part_of_the_loss(objective)


class LimitCheck:
    """Measures a network that was trained on `rows` and has never seen `held_out`.

    A tenth of the rows can't resolve a usual limit, so a figure comes from all rows.
    The held-out rows replace it, if they are worse, whenever there is a reason to
    think that the training rows flatter the network.
    """

    def __init__(
        self, selection: SelectionSet, X: Table, plan: RowPlan, seed: int
    ) -> None:
        self.selection, self.X, self.seed = selection, X, seed
        self.rows, self.held_out = plan.fit, plan.choose
        self.aims: dict[Objective, Aim] = {}
        for objective, allowed in selection.goal.max_unfairness.items():
            aim = aim_inside(objective, allowed, NETWORK_SHARE, objective.best)
            self.aims[objective] = Aim(objective, aim)

    def tighten(self, reached: Reached) -> bool:
        """Lower the aims of broken limits, and tell whether more training may help."""
        hopeful = False
        for objective, allowed in self.selection.goal.max_unfairness.items():
            value = reached.reported.measurements[objective].value
            if (excess := objective.oriented(value) - allowed) > 0:
                aim, before = self.aims[objective], self.aims[objective].max_unfairness
                step = excess + NETWORK_SHARE * objective.criterion.max_margin(allowed)
                aim.max_unfairness = aim_inside(objective, allowed, None, before - step)
                # Multipliers go on growing while the training rows miss the aim.
                hopeful |= (
                    aim.max_unfairness < before or objective not in reached.doubted
                )
        return hopeful

    def measure(self, network: Network) -> Reached:
        logits = network.logits(self.X)
        predicted = np.array([likeliest_class(logits), *self._alternatives(network)])
        result = self.selection.measure(predicted)
        held = self.selection.subset(self.held_out).measure(predicted[:, self.held_out])
        memorised = self._has_memorised(logits)
        reported, doubted = dict(result.measurements), []
        for objective, measured in result.measurements.items():
            unseen = held.measurements[objective]
            if memorised or self._is_flattered(objective, measured, unseen):
                doubted.append(objective)
                unfairness = objective.unfairness
                if unfairness(unseen.value) > unfairness(measured.value):
                    reported[objective] = unseen
        return Reached(
            replace(result, measurements=reported), held, doubted, result, memorised
        )

    def report(
        self, reached: Reached, uncertain: Sequence[Constraint]
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the tables of both kinds of figure, and warn of unmet limits.

        The limits that are not `uncertain` are on risks that are 0 by construction.
        """
        constraints = self.selection.goal.constraints
        of_held_out = forecast(uncertain, reached.held_out)
        forecasts = forecast(uncertain, reached.all_rows)
        for objective, found in forecasts.items():
            if reached.needs_held_out_rows(objective):
                joined = of_held_out[objective].joined(found)
                forecasts[objective] = replace(joined, remark=_ONLY_HELD_OUT)
            else:
                forecasts[objective] = found.widened(_UNNOTICED_FIT)
        table = limits_table(constraints, reached.reported)
        table = with_new_rows(table, constraints, forecasts)
        if not table["met"].all():
            cure = "Loosen the limits, or raise max_iter."
            unmet = zip(constraints, ~table["met"], strict=True)
            if any(broken and c.objective in reached.doubted for c, broken in unmet):
                cure = (
                    "The network may fit its training rows, or the small groups among "
                    "them, too closely for those rows to be trusted, so the "
                    f"{len(self.held_out)} held-out rows must meet the limits too. "
                    "Raise alpha or validation_fraction, use more rows, leave small "
                    "groups out with the criterion's min_share, or loosen the limits."
                )
            warn(
                "The network does not meet the limits: "
                f"{describe_unmet(constraints, table, reached.reported)}. {cure}",
                UnmetLimitWarning,
            )
        warn_of_wide_intervals(table, constraints, forecasts)
        for measurement in reached.reported.measurements.values():
            measurement.warn()
        unseen = limits_table(constraints, reached.held_out)
        unseen = with_new_rows(unseen, constraints, of_held_out)
        return estimates_only(table), estimates_only(unseen)

    def _alternatives(self, network: Network) -> Iterable[Array]:
        """Return the decisions on each perturbed copy of the rows."""

        def predict(X: Table) -> Array:
            X = check_array(X, "csr", dtype=self.X.dtype)
            return likeliest_class(network.logits(X))

        chunks = [*self.selection.perturbed.predict(predict, first_copy=1)]
        return np.hstack(chunks) if chunks else []

    def _has_memorised(self, logits: Array) -> bool:
        rows = self.selection.rows
        losses, _ = cross_entropy(logits, rows.truth)
        seen, unseen = rows.weights[self.rows], rows.weights[self.held_out]
        mean = np.average(losses[self.rows], weights=seen)
        variance = np.average((losses[self.rows] - mean) ** 2, weights=seen)
        error = np.sqrt(variance * (unseen @ unseen)) / unseen.sum()
        rise = np.average(losses[self.held_out], weights=unseen) - mean
        return bool(rise > max(_STANDARD_ERRORS * error, _LOSS_SHARE * mean))

    def _is_flattered(
        self, objective: Objective, measured: Measurement, unseen: Measurement
    ) -> bool:
        """Tell whether training could fit chance, or the held-out rows disagree."""
        simulator = Simulator(self.seed)
        allowed = self.selection.goal.max_unfairness[objective]
        floor = objective.oriented(measured.noise_floor(simulator))
        if floor > objective.criterion.max_margin(allowed) / 2:
            return True
        least = min(map(objective.oriented, unseen.interval(_TAIL, simulator)))
        return bool(least > objective.oriented(measured.value))


def no_limits() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the empty tables of a network without limits."""
    columns = {"limit": np.empty(0), "estimate": np.empty(0), "met": np.empty(0, bool)}
    table = with_new_rows(pd.DataFrame(columns, pd.Index([], name="criterion")), (), {})
    return table, table.copy()
