"""What an audit's data show of each limit, and what its comparisons leave out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...._measurement import (
    GroupCriterion,
    Limit,
    Rate,
    RateCriterion,
    Simulator,
    StratifiedGap,
    WorstStratumMeasurement,
)
from ...._sensitive import Attributes
from ...._utils import excess_over, in_words, warn
from ....criteria import Difference
from ....exceptions import SensitiveAttributeWarning
from .._input import AuditedRows, Grouping
from ._by_group import UNKNOWN, labels_of, row_counts
from ._summary import as_text

# The attribute or limit, the rows in words, their number, and the reason.
LeftOut = tuple[Any, str, float, str]
LEFT_OUT_COLUMNS = ["comparison", "rows", "count", "reason"]
ALL_ROWS = "all"
# Two groups, each with its number of people, or none.
GroupPair = list[tuple[Any, int]]


class LimitStrata(NamedTuple):
    """How a limit fares in single strata.

    They have its `worst` value, are shown to be `broken`, or are `lacking` a
    comparison.
    """

    worst: Any
    broken: list[Any]
    lacking: list[Any]


class Verdicts(NamedTuple):
    """The table of limits.

    `strata` has an entry for each: None if it has none. So has `pairs`, with the groups
    that its estimate compares.
    """

    table: pd.DataFrame
    strata: list[LimitStrata | None]
    pairs: list[GroupPair]
    left_out: list[LeftOut]


def check_limits(
    limits: Sequence[Limit], has_labels: bool, has_decisions: bool, has_scores: bool
) -> None:
    for limit in limits:
        criterion = limit.criterion
        if not isinstance(criterion, RateCriterion):
            raise ValueError(
                f"{limit!r} needs the model, and an audit has only its decisions. "
                "Measure it with fairness_report."
            )
        if criterion.reads_scores and not has_scores:
            raise ValueError(f"{limit!r} needs the scores. Pass them as y_score.")
        if not (criterion.reads_scores or has_decisions):
            raise ValueError(
                f"{limit!r} needs decisions. Pass them as y_pred, or limit the "
                "'scoring_rate'."
            )
        if criterion.reads_labels and not has_labels:
            raise ValueError(f"{limit!r} needs the true labels. Pass them as y_true.")


def judge(limits: Sequence[Limit], data: AuditedRows, tail: float) -> Verdicts:
    """Test each limit on the rows that it can read."""
    rows, strata, pairs, simulator = [], [], [], Simulator(0)
    left_out: list[LeftOut] = []
    for limit in limits:
        criterion = limit.criterion
        own = data.of_scores() if criterion.reads_scores else data
        if isinstance(criterion, GroupCriterion):
            groupings = own.measure(criterion)
            measured = [grouping.measured for grouping in groupings]
            left_out += rows_left_out(repr(limit), groupings[0], criterion.rates, own)
        else:
            measured = [criterion.measure(own.rows, Attributes(None, None, n_rows=0))]
        for one in measured:
            one.warn()
        # Of two estimates from probabilities, the truth may be either or between them.
        ends = np.array([one.interval(tail, simulator) for one in measured])
        values, lower, upper = [one.value for one in measured], ends.min(), ends.max()
        within = _in_strata(limit, measured[0], own, tail)
        verdict = _verdict(limit, lower, upper, bool(np.isnan(values).any()))
        if verdict == "met" and _hides_a_gap(criterion, own, within):
            verdict = "cannot tell"
        second = values[1] if values[1:] else np.nan
        rows.append((limit.bound, values[0], second, lower, upper, verdict))
        strata.append(within)
        pairs.append(_worst_pair(measured[0]))
    table = pd.DataFrame(
        rows,
        pd.Index([repr(limit) for limit in limits], name="criterion"),
        ["limit", "estimate", "regression_estimate", "lower", "upper", "verdict"],
    )
    if data.probabilities is None:
        table = table.drop(columns="regression_estimate")
    return Verdicts(table, strata, pairs, left_out)


def _verdict(limit: Limit, lower: float, upper: float, undefined: bool) -> str:
    is_met = excess_over(np.array([lower, upper]), limit.bound, limit.at_least) == 0
    if undefined or is_met.any() != is_met.all():
        return "cannot tell"
    return "met" if is_met.all() else "broken"


def _hides_a_gap(criterion: Any, data: AuditedRows, strata: LimitStrata | None) -> bool:
    """Tell whether the rows could seem to meet a limit however unfair they are."""
    if data.rows.are_scores and not data.rows.predicted.any():
        return True
    return strata is not None and criterion.each is not None and bool(strata.lacking)


def _worst_pair(measured: Any) -> GroupPair:
    """Return the groups that give a gap its value, if there is a choice of groups."""
    gap = measured.criterion
    if not (isinstance(gap, StratifiedGap) and measured.groups_are_known):
        return []
    groups, value = measured.groups, measured.value
    if groups.kept.sum() <= 2 or np.isnan(value):
        return []
    rates = measured.rates(measured.outcomes)
    counts = groups.by_stratum(row_counts(measured)[0].sum(axis=(1, 2)))
    if gap.each is not None:
        worst = measured.worst_stratum()
        rates, counts = rates[..., worst, :], counts[[worst]]
    labels, reference = labels_of(groups.levels), groups.reference
    for own in rates.reshape(-1, len(labels)):
        by_rate = np.argsort(own)[: np.isfinite(own).sum()]
        ends = [by_rate[[0, -1]]] if len(by_rate) > 1 else []
        if ends and reference is not None:
            ends = [np.array([end, reference]) for end in ends[0] if end != reference]
        for pair in ends:
            if gap.of_rates(own[pair], None) == value:
                return [(labels[group], int(counts[:, group].sum())) for group in pair]
    return []


def _in_strata(
    limit: Limit, measured: Any, data: AuditedRows, tail: float
) -> LimitStrata | None:
    """Look at each stratum, also for a limit on their average, which can hide one."""
    gap = limit.criterion
    if not (isinstance(gap, StratifiedGap) and gap.stratum_names):
        return None
    if not measured.groups_are_known:
        return None
    groups, each = measured.groups, replace(gap, given=None, each=gap.stratum_names)
    within = measured.counted_as(WorstStratumMeasurement(each, measured.rows, groups))
    if np.isnan(within.value):
        return None
    labels = np.fromiter(labels_of(groups.strata), dtype=object)
    # An average counts a stratum in which all rates are 0.
    lacking = within.lacking_strata(ratios=gap.each is not None)
    compared = set(labels[~lacking])
    return LimitStrata(
        labels[within.worst_stratum()],
        labels[within.broken_strata(limit.bound, tail)].tolist(),
        [s for s in labels_of(data.strata(gap.stratum_names)) if s not in compared],
    )


def rows_left_out(
    comparison: Any, grouping: Grouping, rates: Sequence[Rate], data: AuditedRows
) -> Iterator[LeftOut]:
    """Yield the rows that a comparison of these rates does not read."""
    measured = grouping.measured.under(Difference(list(rates)))
    groups, gap = measured.groups, grouping.measured.criterion
    if n_unknown := data.rows.n_people - measured.rows.n_people:
        lacks_stratum = any(
            (data.columns[n].codes < 0).any() for n in gap.stratum_names
        )
        what = f"group or {groups.strata_name}" if lacks_stratum else "group"
        warn(
            f"For {in_words(groups.name)}, {n_unknown} row(s) have an unknown {what}. "
            "They are counted, but left out of each comparison that needs it. To "
            "compare them, fill in a value of their own.",
            SensitiveAttributeWarning,
        )
        yield comparison, UNKNOWN, n_unknown, f"the {what} is unknown"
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
    for label, count, used in zip(
        labels_of(groups.strata),
        counts @ groups.kept,
        measured.used_strata(measured.sums(measured.outcomes)[1]).all(axis=1).T,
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
            yield comparison, f"{groups.strata_name}: {as_text(label)}", count, reason
