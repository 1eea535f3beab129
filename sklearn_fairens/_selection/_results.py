"""Tell the user what the chosen model reached."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._measurement import Luck
from .._utils import Array, excess_over, warn
from ..exceptions import UnmetLimitWarning, WeakModelWarning
from ._constant import RARE_SHARE, is_constant, warn_if_worse_than_constant
from ._goal import Constraint, Evaluations, Objective
from ._loss import MeanCost, counts_mistakes
from ._new_rows import Forecast, forecast, warn_of_wide_intervals, with_new_rows
from ._set import Result

# A vote that is picked from a front also fits the noise of its folds' correction. For
# trees of depth 8, new rows are worse by most of a standard error of that correction.
_LUCK_OF_A_FRONT = Luck(None, 0.7)
_TOO_FEW_FOR_THE_TEST = (
    " With confidence, the cause may be too few rows: only a poor model may then pass "
    "the test. Use more rows. Limits on both Overall('precision') and "
    "Overall('true_positive_rate') keep such a model from being certified."
)


class TradeOff(NamedTuple):
    """What a fitted estimator's method `__fairens_trade_off__` gives, to be plotted.

    `front`, `pick` and `ensemble` are each an unfairness and a loss. `label` names the
    unfairness, and `max_unfairness` is its limit, which may be infinite.
    """

    front: tuple[Array, Array]
    pick: tuple[float, float]
    label: str
    max_unfairness: float
    loss_is_error: bool
    ensemble: tuple[float, float] | None = None


def limits_table(
    constraints: Sequence[Constraint],
    result: Result,
    bounds: Mapping[Objective, float] | None = None,
) -> pd.DataFrame:
    """Return each limit as it was typed, beside its estimate.

    `bounds` on the unfairness, if given, must meet the limits too. An objective that
    the result lacks is a risk that is 0 by construction.
    """
    columns = ["limit", "estimate", "upper_bound", "lower_bound", "met"]
    rows = []
    for constraint in constraints:
        objective, limit = constraint.objective, constraint.limit
        estimate = bound = judged = 0.0
        if objective in result.measurements:
            value = result.measurements[objective].value
            estimate, bound = objective.oriented(value), np.nan
            if bounds is not None:
                judged = bound = bounds[objective]
            elif objective in result.selection.tolerances:
                judged = result.selection.unfairness(objective, value)
            else:
                judged = estimate
            if not result.measurements[objective].can_be_met:
                judged = np.inf
        met = excess_over(judged, constraint.max_unfairness) == 0
        if limit is not None and limit.at_least:
            rows.append((limit.bound, 1 - estimate, np.nan, 1 - bound, met))
        else:
            rows.append((constraint.max_unfairness, estimate, bound, np.nan, met))
    index = pd.Index([constraint.label for constraint in constraints], name="criterion")
    table = pd.DataFrame(rows, index, columns, dtype=float).astype({"met": bool})
    predictions = result.selection.rows
    positives = predictions.classes[predictions.positives].tolist()
    on_rates = any(m.cells is not None for m in result.measurements.values())
    if (
        on_rates
        and len(positives) == 1
        and (positives != [1] or len(predictions.classes) > 2)
    ):
        table.columns.name = f"positive class: {positives[0]!r}"
    if any(c.limit is not None and c.limit.at_least for c in constraints):
        return table
    return table.drop(columns="lower_bound")


def describe_unmet(
    constraints: Sequence[Constraint], table: pd.DataFrame, result: Result
) -> str:
    """Say in words what was reached, for the limits that are not met."""
    phrases = []
    for constraint, (_, row) in zip(constraints, table.iterrows(), strict=True):
        objective = constraint.objective
        name = objective.label
        if constraint.limit is not None:
            name = f"for {constraint.label} the value"
        phrase = f"{name} is {row['estimate']:.4g}"
        for column, words in ("upper_bound", "up to"), ("lower_bound", "as low as"):
            if pd.notna(row.get(column)):
                phrase += f" and, allowing for chance, may be {words} {row[column]:.4g}"
        if constraint.limit is None:
            phrase += f" (limit {row['limit']:g})"
        if not row["met"]:
            groups = result.measurements[objective].describe_widest_gap()
            phrases.append(phrase + groups)
    return "; ".join(phrases)


def report_limits(
    constraints: Sequence[Constraint],
    result: Result,
    front: Evaluations | None = None,
    kind: str = "vote",
    forecasts: Mapping[Objective, Forecast] | None = None,
    cure: str = "start from a different model or a more varied ensemble",
) -> pd.DataFrame:
    """Return the table of limits, and warn of those that are unmet or barely known.

    Give `forecasts` if the result's own rows flatter the model.
    """
    if forecasts is None:
        luck = None if front is None else _LUCK_OF_A_FRONT
        forecasts = forecast(constraints, result, luck)
    table = with_new_rows(limits_table(constraints, result), constraints, forecasts)
    if not table["met"].all():
        cause = f"No {kind} was found that meets the limits"
        goal = result.selection.goal
        if front is not None and (goal.excess(front[front.constant == 1]) == 0).any():
            cause = (
                "Only a constant predictor was found to meet the limits. It gives "
                "nearly everyone the same class and is of no use"
            )
        warn(
            f"{cause}, so the nearest model is kept: the one that breaks the limits "
            "least. On the rows used to choose it, "
            f"{describe_unmet(constraints, table, result)}. Loosen the limits, or "
            f"{cure}.",
            UnmetLimitWarning,
        )
    warn_of_wide_intervals(table, constraints, forecasts)
    return table


def estimates_only(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the columns of bounds, for an estimator that certifies nothing."""
    return table.drop(columns=["upper_bound", "lower_bound"], errors="ignore")


def warn_of_empty_figures(
    result: Result, tested: bool = False, own_cure: str = ""
) -> None:
    """Warn if the figures are a constant predictor's or worse, or leave rates out.

    `tested` says that the model had to pass a certificate's test. `own_cure` replaces
    the advice for a constant model.
    """
    selection = result.selection
    rare = selection.minority_share < RARE_SHARE and not selection.has_quota
    cure = "Start from a stronger model, or loosen the limits."
    if not selection.goal.constraints and selection.goal.accuracy_weight < 1:
        cure = "Start from a stronger model, or raise accuracy_weight."
    if rare and isinstance(selection.loss, MeanCost):
        cure = (
            f"Only {selection.minority_share:.1%} of the rows are outside the largest "
            "class, so ignoring them costs little. Make them count for more: use "
            "loss='balanced_error', or a matrix as loss in which they cost more."
        )
    hint = _TOO_FEW_FOR_THE_TEST if tested else ""
    if is_constant(result.confusion.sum(axis=0), selection.minority_share, rare):
        warn(
            "The chosen model is a constant predictor, or nearly so: it gives almost "
            "all the rows used to choose it the same class. Such a model looks fair "
            f"because it hardly decides anything. {own_cure or cure}{hint}",
            WeakModelWarning,
        )
    _warn_if_worse_than_constant(result, hint)
    for measurement in result.measurements.values():
        measurement.warn()


def _warn_if_worse_than_constant(result: Result, hint: str) -> None:
    selection, loss = result.selection, result.selection.loss
    advice = (
        "Check the model that it starts from on its own: it may be weak, score the "
        "classes the wrong way round, or be trained for another loss, as with class "
        "weights."
    )
    if selection.goal.constraints:
        advice += (
            " Or the limits force this, as a quota on the selection rate can: loosen "
            "them or, if they are meant, state what each mistake costs in loss. A "
            "limit on a tiny group can too: merge it, or set the criterion's min_share."
        )
    elif selection.goal.objectives and selection.goal.accuracy_weight < 1:
        advice += " Or fairness has been given too much weight: raise accuracy_weight."
    warn_if_worse_than_constant(
        result.confusion,
        selection.rows.classes,
        {"error" if counts_mistakes(loss) else "loss": loss},
        "the rows used to choose it",
        advice + hint,
    )
