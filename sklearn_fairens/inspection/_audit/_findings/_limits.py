"""Findings about limits, each of which is put in words."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import Gap, GroupCriterion, Limit, as_names
from ....criteria import Overall
from .._tables import GroupPair, LimitStrata, joined, listing
from ._left_out import n_in_strata, not_compared, with_small_groups
from ._method import AuditMethod
from ._words import (
    beside,
    interval,
    people,
    plural,
    quoted,
    rate_in_words,
    some_strata,
    strata_in_words,
)

_VERDICTS = {
    "met": "The data show that this limit is met",
    "broken": "The data show that this limit is broken",
    "cannot tell": "The data cannot tell whether this limit is met",
}


def limit_in_words(limit: Limit, method: AuditMethod) -> str:
    criterion = limit.criterion
    rates = listing([rate_in_words(rate.name, method) for rate in criterion.rates])
    if isinstance(criterion, Gap):
        text = f"the {'ratio of' if criterion.is_ratio else 'difference in'} {rates}"
    elif isinstance(criterion, Overall):
        text = f"the overall {rates}"
    else:
        kind = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", type(criterion).__name__).lower()
        text = f"the {kind} of {rates}"
    if isinstance(criterion, GroupCriterion):
        names, strata = criterion.attribute_names, criterion.stratum_names
        clauses = []
        text += f" by {joined(names)}" if names else " between groups"
        if criterion.reference is not None:
            clauses.append(f"against {quoted(joined(as_names(criterion.reference)))}")
        if criterion.min_share:
            clauses.append(f"among groups of {criterion.min_share * 100:g}% or more")
        if criterion.given is not None:
            clauses.append(f"averaged over {plural(joined(strata))}")
        elif strata:
            clauses.append(f"in each {joined(strata)}")
        text += "".join(f", {clause}" for clause in clauses) + "," * bool(clauses)
    return f"{text} must be at {'least' if limit.at_least else 'most'} {limit.bound:g}"


def verdicts(
    table: pd.DataFrame, left_out: pd.DataFrame, method: AuditMethod
) -> Iterator[str]:
    for limit, row, strata, pair in zip_longest(
        method.limits, table.itertuples(), method.limit_strata, method.limit_pairs
    ):
        own = left_out[left_out["comparison"] == row.Index].drop_duplicates()
        sentences = [
            f"{_VERDICTS[row.verdict]}: {limit_in_words(limit, method)}.",
            _estimate(limit, row, method),
            *([_pair_in_words(pair)] if pair else []),
            *(
                _in_strata(limit.criterion, row.verdict, strata, own, method)
                if strata
                else ()
            ),
            *_ignored(limit.criterion, left_out, method),
        ]
        if reasons := not_compared(own):
            sentences.append(f"People whom the limit leaves out: {reasons}.")
        yield " ".join(sentences)


def _estimate(limit: Limit, row: Any, method: AuditMethod) -> str:
    second = getattr(row, "regression_estimate", np.nan)
    if np.isnan(row.estimate) and np.isnan(second):
        return "It is undefined for these data."
    value = beside(row.estimate, limit.bound)
    if not np.isnan(second):
        value += f" by weighting and {beside(second, limit.bound)} by regression"
    of = " for the worst comparison" if limit.criterion.compares_groups else ""
    lower, upper = (beside(end, limit.bound) for end in (row.lower, row.upper))
    return f"It is {value} {interval(lower, upper, method, of)}."


def _pair_in_words(pair: GroupPair) -> str:
    first, second = (f"{quoted(group)} ({people(count)})" for group, count in pair)
    return f"That comparison is of {first} with {second}."


def _in_strata(
    criterion: Any,
    verdict: str,
    strata: LimitStrata,
    left_out: pd.DataFrame,
    method: AuditMethod,
) -> Iterator[str]:
    name = joined(criterion.stratum_names)

    def named(some: list[Any]) -> str:
        is_given = name == method.given
        return some_strata(some, method) if is_given else strata_in_words(name, some)

    if criterion.given is not None:
        lacking = set(strata.lacking)
        if averaged := [s for s in strata.broken if s not in lacking]:
            yield (
                f"It is an average, and the data show that {named(averaged)} taken "
                "alone would break the limit."
            )
        if lacking:
            n_people = n_in_strata(left_out)
            size = f", with {people(n_people)}" if n_people else ""
            yield (
                f"The limit leaves out {named(strata.lacking)}{size}, where a group "
                "has no such rate."
            )
        if omitted := [s for s in strata.broken if s in lacking]:
            yield f"The other groups would break the limit in {named(omitted)}."
        return
    luck = strata.broken and strata.worst not in strata.broken
    yield (
        f"That is in {named([strata.worst])}, the worst"
        f"{', though chance could explain its figure' if luck else ''}."
    )
    if strata.broken:
        yield f"The data show that it is broken in {named(strata.broken)}."
        yield (
            f"That allows for testing many {plural(name)} at once, so it may be "
            "broken in others too."
        )
    elif verdict == "cannot tell":
        yield (
            f"The interval allows for testing many {plural(name)} at once, so it can "
            f"be wider than one {name}'s own."
        )
    if strata.lacking:
        yield (
            f"Not all groups can be compared in {named(strata.lacking)}, as one has no "
            "such rate or all are 0, so the limit cannot be shown to be met there."
        )


def _ignored(
    criterion: Any, left_out: pd.DataFrame, method: AuditMethod
) -> Iterator[str]:
    """Say which of the audit's settings a limit does not share."""
    if not isinstance(criterion, GroupCriterion):
        return
    names, ways = criterion.attribute_names, []
    own = [joined(names), f"{joined(names)} (weighting)"] if names else None
    # With two groups there is one comparison, whichever is the reference.
    pairs = [sample.attribute for sample in method.samples if not sample.groups[2:]]
    referenced = [name for name in method.named_reference if name not in pairs]
    has_reference = any(own is None or name in own for name in referenced)
    if has_reference and criterion.reference is None:
        ways.append("compares every two groups, and not each with the reference")
    if method.given and not criterion.stratum_names:
        ways.append(f"takes all {plural(method.given)} together")
    has_small = any(own is None or name in own for name in with_small_groups(left_out))
    if has_small and method.min_share and not criterion.min_share:
        ways.append(f"includes the groups of under {method.min_share * 100:g}%")
    if ways:
        yield f"Unlike the tables of groups, this limit {'; it '.join(ways)}."
