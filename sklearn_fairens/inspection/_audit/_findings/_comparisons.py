"""The phrases about two groups that several kinds of finding share."""

from collections.abc import Iterator

import numpy as np

from ...._measurement import TINY_GROUP
from ...._utils import Array, excess_over
from ._evidence import Comparison
from ._method import FOUR_FIFTHS, IMPACT_RATIO_RATES, AuditMethod
from ._words import percent, plural, quoted, rate_in_words, ratio_in_words, some_strata


def group_name(test: Comparison) -> str:
    _, label, group = test.key
    return quoted(group) + ("" if label is None else f" (class {quoted(label)})")


def in_brief(test: Comparison, method: AuditMethod) -> str:
    """Return a group and its two rates, for a list of many."""
    own, other = map(percent, test.rates())
    sample = test.sample
    return (
        f"{sample.attribute} {group_name(test)} ({rate_in_words(sample.rate, method)} "
        f"{own}, against {other} for {quoted(sample.groups[test.other])}"
        f"{both_ways(test, method)})"
    )


def both_ways(test: Comparison, method: AuditMethod) -> str:
    """Return a clause for a gap whose test and average disagree, or nothing."""
    if not test.runs_both_ways:
        return ""
    way = "higher" if test.z_score > 0 else "lower"
    return (
        f"; but the gap runs both ways, and in the {plural(method.given)} that have "
        f"many of both groups, this rate is {way} by more than chance explains"
    )


def four_fifths(test: Comparison, ratio: float, method: AuditMethod) -> str:
    """Return a clause if either group has under four fifths of the other's rate."""
    if method.favorable and excess_over(ratio, FOUR_FIFTHS, at_least=True) > 0:
        return ", which is under four fifths"
    if method.favorable and excess_over(ratio, 1 / FOUR_FIFTHS) > 0:
        name = quoted(test.sample.groups[test.other])
        return f", which puts {name} under four fifths"
    return ""


def named_strata(test: Comparison, marked: Array, method: AuditMethod) -> str:
    strata = test.sample.strata or []
    return some_strata([strata[i] for i in np.flatnonzero(marked)], method)


def rates_in(test: Comparison, marked: Array, method: AuditMethod) -> str:
    """Return "is 20.0%, against 40.0%" for one stratum, or "averages" for several."""
    own, other = test.rates(marked)
    verb = "averages" if marked.sum() > 1 else "is"
    text = f"{verb} {percent(own)}, against {percent(other)}"
    if not other or test.sample.rate not in IMPACT_RATIO_RATES:
        return text
    ratio = own / other
    return f"{text}: {ratio_in_words(ratio, method)}{four_fifths(test, ratio, method)}"


def without_thin_strata(test: Comparison, method: AuditMethod) -> Iterator[str]:
    """Give the rates again, if a few people sway their average."""
    thin = test.thin_strata()
    if thin.any():
        rest = test.shared & ~thin
        yield (
            f"The average leans on a few people in {named_strata(test, thin, method)}, "
            f"where a group has under {TINY_GROUP}. Elsewhere, the "
            f"{rate_in_words(test.sample.rate, method)} {rates_in(test, rest, method)}."
        )
