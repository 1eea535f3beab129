"""Findings about a gap that differs between strata: where, and since when."""

from typing import Any

import numpy as np

from ...._utils import Array, excess_over
from ._evidence import Change, Comparison
from ._gaps import group_name
from ._method import FOUR_FIFTHS, AuditMethod
from ._words import (
    percent,
    plural,
    quoted,
    rate_in_words,
    ratio_in_words,
    strata_in_words,
)


def change_in_words(change: Change, method: AuditMethod) -> str:
    test, sides = change.comparison, change.sides
    sample, strata = test.sample, plural(method.given)
    sentences = [
        f"For {sample.attribute} {group_name(test)}, the gap from "
        f"{quoted(sample.groups[test.other])} differs between {strata} by more than "
        "chance explains."
    ]
    if not sides.any():
        return f"{sentences[0]} No single {method.given} stands out."
    rate, worse = rate_in_words(sample.rate, method), -sample.favor(method.favorable)
    for marked in (sides == worse, sides == -worse):
        if marked.any():
            sentences.append(
                f"It stands out in {_named(test, marked, method)}, where the {rate} is "
                f"{_rates(test, marked, method)}."
            )
    if method.is_ordered:
        sentences.append(_onset(test, sides != 0, method))
    rest = test.shared & (sides == 0)
    where = f"the other {rest.sum():,} {strata}"
    if rest.sum() == 1:
        where = _named(test, rest, method)
    sentences.append(f"In {where}, it is {_rates(test, rest, method)}.")
    return " ".join(sentences)


def _rates(test: Comparison, marked: Array, method: AuditMethod) -> str:
    own, other = test.rates(marked)
    text = f"{percent(own)}, against {percent(other)}"
    if not other:
        return text
    text += f": {ratio_in_words(own / other, method)}"
    if method.favorable and own and excess_over(other / own, FOUR_FIFTHS, True) > 0:
        name = quoted(test.sample.groups[test.other])
        text += f", which puts {name} under four fifths"
    return text


def _in_order(
    test: Comparison, marked: Array, method: AuditMethod
) -> tuple[list[Any], Array]:
    """Return the strata that have both groups, and the places of the marked ones."""
    strata = test.sample.strata or []
    order = [i for i in method.in_order(strata) if test.shared[i]]
    return [strata[i] for i in order], np.flatnonzero(marked[order])


def _named(test: Comparison, marked: Array, method: AuditMethod) -> str:
    strata, places = _in_order(test, marked, method)
    is_run = method.is_ordered and np.ptp(places) < len(places)
    return strata_in_words(method.given, [strata[i] for i in places], is_run)


def _onset(test: Comparison, marked: Array, method: AuditMethod) -> str:
    strata, places = _in_order(test, marked, method)
    first, last = (strata_in_words(method.given, [strata[i]]) for i in places[[0, -1]])
    if np.ptp(places) >= len(places):
        return f"It first stands out in {first}, and last in {last}."
    if places[0] == 0:
        return f"That holds from the start of the data, and changed after {last}."
    if places[-1] == len(strata) - 1:
        return f"The change began in {first}, and lasts to the end of the data."
    return f"The change began in {first}, and ended after {last}."
