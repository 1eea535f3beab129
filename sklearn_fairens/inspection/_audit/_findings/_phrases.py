"""The phrases about two groups that several kinds of finding share."""

from collections.abc import Iterator

import numpy as np

from ...._measurement import TINY_GROUP
from ...._utils import Array, excess_over
from ._comparison import Comparison
from ._method import FOUR_FIFTHS, AuditMethod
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
    averaged = test.steady(marked)
    swaying = marked & ~averaged
    own, other = test.rates(averaged)
    verb = "averages" if averaged.sum() > 1 else "is"
    text = f"{verb} {percent(own)}, against {percent(other)}"
    if swaying.any():
        text += f", leaving out {_few_people(test, swaying, method)}"
    if not other:
        return text
    ratio = own / other
    return f"{text}: {ratio_in_words(ratio, method)}{four_fifths(test, ratio, method)}"


def with_every_stratum(test: Comparison, method: AuditMethod) -> Iterator[str]:
    """Name the strata that a finding's average leaves out, and give it with them."""
    swaying = test.shared & ~test.averaged
    if swaying.any():
        own, other = map(percent, test.rates(test.shared))
        yield (
            f"That leaves out {_few_people(test, swaying, method)}. Those few would "
            f"sway the average to {own}, against {other}."
        )


def _few_people(test: Comparison, marked: Array, method: AuditMethod) -> str:
    names = named_strata(test, marked, method)
    return f"{names}, where a group has under {TINY_GROUP} people"
