"""Findings about a gap that differs between strata: where, and since when."""

from collections.abc import Iterator

import numpy as np

from ...._utils import Array
from ._comparison import Comparison
from ._method import AuditMethod
from ._phrases import group_name, named_strata, rates_in
from ._strata import Change
from ._words import plural, quoted, rate_in_words, strata_in_words

# If two rates move so many times as much as their ratio, they move together.
_TOGETHER = 10


def change_in_words(change: Change, method: AuditMethod) -> str:
    test, steps = change.comparison, change.steps
    sample = test.sample
    sentences = [
        f"For {sample.attribute} {group_name(test)}, the gap from "
        f"{quoted(sample.groups[test.other])} differs between {plural(method.given)} "
        "by more than chance explains."
    ]
    if not steps.any():
        return f"{sentences[0]} No single {method.given} stands out."
    rate, worse = rate_in_words(sample.rate, method), -sample.favor(method.favorable)
    for way in (worse, -worse):
        this_way = way * steps > 0
        for step in np.unique(steps[this_way])[::way]:
            marked = steps == step
            sentences.append(
                f"It stands out in {named_strata(test, marked, method)}, where the "
                f"{rate} {rates_in(test, marked, method)}."
            )
        if method.is_ordered and this_way.any():
            sentences.append(_when(change, this_way, method))
    return " ".join([*sentences, *_the_rest(test, steps != 0, method)])


def _the_rest(test: Comparison, marked: Array, method: AuditMethod) -> Iterator[str]:
    """Describe the usual strata, and name them if theirs is the wider gap."""
    rest = test.shared & ~marked
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.log([test.rates(test.steady(s)) for s in (marked, rest)])
        (gap, usual_gap), moves = logs[:, 0] - logs[:, 1], np.abs(logs[0] - logs[1])
        move_together = _TOGETHER * abs(gap - usual_gap) < moves.min()
    where = f"the other {rest.sum():,} {plural(method.given)}"
    if rest.sum() == 1 or (abs(usual_gap) > abs(gap) and not move_together):
        where = named_strata(test, rest, method)
    elif not test.shared.all():
        where += " that have both groups"
    yield f"In {where}, it {rates_in(test, rest, method)}."
    if move_together:
        yield (
            "So it is the rates themselves that differ, far more than their ratio. The "
            "test compares odds, which that alone can change."
        )


def _when(change: Change, marked: Array, method: AuditMethod) -> str:
    """Date the marked strata's change, as closely as the strata around them allow."""
    test = change.comparison
    strata = test.sample.strata or []
    order = method.in_order(strata)
    start, stop = np.flatnonzero(marked[order])[[0, -1]] + [0, 1]

    def name(stratum: int) -> str:
        return strata_in_words(method.given, [strata[stratum]])

    first, last = name(order[start]), name(order[stop - 1])
    if (change.telling & ~marked)[order[start:stop]].any():
        return f"It first stands out in {first}, and last in {last}."
    earlier, later = order[:start][::-1], order[stop:]
    before, after = (change.first_unlike(marked, side) for side in (earlier, later))
    unknown = []
    if not earlier:
        began = "That holds from the start of the data"
    elif before is None:
        began = f"That already held in {first}"
        unknown.append("when it began")
    elif before == earlier[0]:
        began = f"The change began in {first}"
    else:
        began = f"The change began after {name(before)} and by {first}"
    if not later:
        ended = "lasts to the end of the data"
    elif after is None:
        ended = f"lasts at least until {last}"
        unknown.append("whether it ended")
    elif after == later[0]:
        ended = f"lasted through {last}"
    else:
        ended = f"was over by {name(after)}"
    doubt = f" The data cannot tell {', or '.join(unknown)}." if unknown else ""
    return f"{began}, and {ended}.{doubt}"
