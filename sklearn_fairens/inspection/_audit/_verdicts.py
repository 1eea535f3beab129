"""What an audit's data show of each limit, and what its comparisons leave out."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._measurement import GroupCriterion, Limit, Rate, RateCriterion, Simulator
from ..._sensitive import Attributes
from ..._utils import excess_over, in_words, warn
from ...criteria import Difference
from ...exceptions import SensitiveAttributeWarning
from ._by_group import labels_of, row_counts
from ._rows import AuditedRows, Grouping

# The attribute or limit, the rows in words, their number, and the reason.
LeftOut = tuple[Any, str, float, str]
LEFT_OUT_COLUMNS = ["comparison", "rows", "count", "reason"]


def check_limits(limits: Sequence[Limit], has_labels: bool) -> None:
    for limit in limits:
        if not isinstance(limit.criterion, RateCriterion):
            raise ValueError(
                f"{limit!r} needs the model, and an audit has only its decisions. "
                "Measure it with fairness_report."
            )
        if limit.criterion.reads_labels and not has_labels:
            raise ValueError(f"{limit!r} needs the true labels. Pass them as y_true.")


def judge(
    limits: Sequence[Limit], data: AuditedRows, tail: float
) -> tuple[pd.DataFrame, list[LeftOut]]:
    """Return the table of limits, and the rows that each leaves out."""
    rows, simulator = [], Simulator(0)
    left_out: list[LeftOut] = []
    for limit in limits:
        criterion = limit.criterion
        if isinstance(criterion, GroupCriterion):
            groupings = data.measure(criterion)
            measured = [grouping.measured for grouping in groupings]
            left_out += rows_left_out(repr(limit), groupings[0], criterion.rates)
        else:
            measured = [criterion.measure(data.rows, Attributes(None, None, n_rows=0))]
        for one in measured:
            one.warn()
        # Of two estimates from probabilities, the truth may be either or between them.
        ends = np.array([one.interval(tail, simulator) for one in measured])
        values, lower, upper = [one.value for one in measured], ends.min(), ends.max()
        verdict = _verdict(limit, lower, upper, bool(np.isnan(values).any()))
        second = values[1] if values[1:] else np.nan
        rows.append((limit.bound, values[0], second, lower, upper, verdict))
    table = pd.DataFrame(
        rows,
        pd.Index([repr(limit) for limit in limits], name="criterion"),
        ["limit", "estimate", "regression_estimate", "lower", "upper", "verdict"],
    )
    if data.probabilities is None:
        table = table.drop(columns="regression_estimate")
    return table, left_out


def _verdict(limit: Limit, lower: float, upper: float, undefined: bool) -> str:
    is_met = excess_over(np.array([lower, upper]), limit.bound, limit.at_least) == 0
    if undefined or is_met.any() != is_met.all():
        return "cannot tell"
    return "met" if is_met.all() else "broken"


def rows_left_out(
    comparison: Any, grouping: Grouping, rates: Sequence[Rate]
) -> Iterator[LeftOut]:
    """Yield the rows that a comparison of these rates does not read."""
    measured = grouping.measured.under(Difference(list(rates)))
    groups, gap = measured.groups, grouping.measured.criterion
    if n_unknown := int((~grouping.known).sum()):
        what = "group" if groups.strata is None else f"group or {groups.strata_name}"
        warn(
            f"For {in_words(groups.name)}, {n_unknown} row(s) have an unknown {what}. "
            "They are counted, but compared with no others. To compare them, fill in "
            "a value of their own.",
            SensitiveAttributeWarning,
        )
        yield comparison, "(unknown)", n_unknown, f"the {what} is unknown"
    if groups.kept.all() and groups.strata is None:
        return
    counts = groups.by_stratum(row_counts(grouping.measured)[0].sum(axis=(1, 2)))
    for label, count, kept in zip(
        labels_of(groups.levels), counts.sum(axis=0), groups.kept, strict=True
    ):
        if not kept:
            reason = f"the group has under {gap.min_share * 100:g}% of the rows"
            yield comparison, str(label), count, reason
    if groups.strata is None:
        return
    weights = measured.stratum_weights(
        measured.outcomes, measured.sums(measured.outcomes)[1]
    )
    for label, count, used in zip(
        labels_of(groups.strata),
        counts @ groups.kept,
        weights.any(axis=-1).all(axis=1).T,
        strict=True,
    ):
        if not used.all():
            words = [
                r.name.replace("_", " ")
                for r, u in zip(rates, used, strict=True)
                if not u
            ]
            reason = "a group is absent there"
            if used.any() or len(rates) == 1:
                reason = f"a group has no {' or '.join(words)} there"
            yield comparison, f"{groups.strata_name}: {label}", count, reason
