"""Decide which gaps, and which changes between strata, chance does not explain.

All tests of an audit are one family under Holm's method, so fair decisions give any
finding at all with a chance of at most 1 minus the confidence. Each attribute gets an
equal share of that. Otherwise the hundreds of tests in an intersection would bury the
one between men and women.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...._measurement import TINY_GROUP
from ...._utils import Array
from .._tables import RateSample
from ._comparison import MUCH_LARGER, Comparison
from ._method import AuditMethod
from ._segmentation import change_p, tail_p

# The worse end of a rate's interval, in standard errors.
_SURE = 2
# An intersection's gap is news only if it touches this many times as many people as
# that of a group which it is part of.
_NEWS = 2
# Under this p-value, a still smaller one is no reason to prefer another comparison.
_STRONG_P = 0.001


@dataclass(frozen=True)
class Evidence:
    """The tests of an audit, by whether chance explains them.

    Each entry of `gaps` has one group's tests that it does not: one for each rate, and
    a second for the lead rate if that is against a much larger group. Those that touch
    most people come first. `changed` are of gaps that differ between strata. The
    `undecided` have one test for each other group and rate.
    """

    n_tests: int
    gaps: list[list[Comparison]]
    changed: list[Comparison]
    undecided: list[Comparison]

    @classmethod
    def of(cls, samples: Sequence[RateSample], method: AuditMethod) -> "Evidence":
        gaps = [test for sample in samples for test in _gap_tests(sample, method)]
        changes = [
            replace(test, p_value=change_p(test.in_order(method), method.is_ordered))
            for test in gaps
            if test.sample.rate == method.lead_rate and test.shared.sum() > 1
        ]
        n_tests = Counter(test.sample.attribute for test in changes)
        for sample in samples:
            n_tests[sample.attribute] += _count_pairs(sample, method)
        rejected = _holm(gaps + changes, +n_tests, 1 - method.confidence)
        # A group's first test is against the reference, and serves unless it is weak.
        by_strength = sorted(gaps, key=lambda test: max(test.p_value, _STRONG_P))
        strongest = _first_of_each([test for test in by_strength if test in rejected])
        chosen = set(strongest.values())
        shown = _first_of_each([test for test in gaps if test in chosen])
        changed = _first_of_each([test for test in changes if test in rejected])
        leading = [test for test in gaps if test.sample.rate == method.lead_rate]
        by_group = _by_group(shown, [test for test in leading if test in rejected])
        return cls(
            n_tests.total(),
            sorted(by_group, key=lambda tests: -round(abs(tests[0].missed))),
            sorted(changed.values(), key=lambda test: test.p_value),
            [test for key, test in _first_of_each(gaps).items() if key not in shown],
        )


def repeat_a_parent(tests: Sequence[Comparison]) -> list[bool]:
    """Mark the intersections that mostly repeat another of these tests."""
    missed = {test.key: abs(test.missed) for test in tests}
    return [
        any(_NEWS * missed.get(key, -1) >= missed[test.key] for key in test.parent_keys)
        for test in tests
    ]


def _by_group(
    shown: dict[Any, Comparison], others: list[Comparison]
) -> list[list[Comparison]]:
    """List each group's shown tests, and another if it is against far more people."""
    by_group: dict[Any, list[Comparison]] = {}
    for test in shown.values():
        by_group.setdefault(test.key, []).append(test)
    surer = [
        test
        for test in others
        if test.other_size >= MUCH_LARGER * shown[test.key, test.sample.rate].other_size
    ]
    for test in _first_of_each(surer).values():
        by_group[test.key].insert(1, test)
    return list(by_group.values())


def _first_of_each(tests: list[Comparison]) -> dict[Any, Comparison]:
    """Keep the first test for each group and rate."""
    first: dict[Any, Comparison] = {}
    for test in tests:
        first.setdefault((test.key, test.sample.rate), test)
    return first


def _count_pairs(sample: RateSample, method: AuditMethod) -> int:
    """Count the pairs of groups that are tested, or that the data might have chosen."""
    n_groups = int(sample.is_compared.sum())
    if sample.attribute in method.named_reference:
        return max(n_groups - 1, 0)
    return n_groups * (n_groups - 1) // 2


def _gap_tests(sample: RateSample, method: AuditMethod) -> Iterator[Comparison]:
    """Test each group against a named reference, or else the best of each size."""
    is_named = sample.attribute in method.named_reference
    best = [sample.reference] if is_named else _best_groups(sample, method.favorable)
    larger = [] if is_named else list(_larger_groups(sample, method.favorable, best))
    tested: list[int] = []
    for other in dict.fromkeys(best + larger):
        tested.append(other)
        pair = sample.summed_against(other, cautious=True)
        if sample.is_exact and sample.strata is None:
            p_values = pair.fisher_p()[0]
        else:
            p_values = tail_p(*pair.summed_excess())
        # The best group keeps its place in its error rates, as it does in the tables.
        may_turn = sample.rate == method.lead_rate or other in larger
        for group in np.flatnonzero(pair.trials.any(axis=0)).tolist():
            if group not in tested:
                test = Comparison(sample, group, other, float(p_values[group]))
                yield _worse_first(test, method) if may_turn and not is_named else test


def _best_groups(sample: RateSample, favorable: bool) -> list[int]:
    """Return the reference, unless it is tiny, and the group surest to fare well."""
    is_large = sample.is_compared & (sample.people.sum(axis=0) >= TINY_GROUP)
    candidates = is_large if is_large.any() else sample.is_compared
    surest = _surest_best(sample, favorable, candidates)
    return [sample.reference, surest] if candidates[sample.reference] else [surest]


def _larger_groups(
    sample: RateSample, favorable: bool, best: list[int]
) -> Iterator[int]:
    """Yield the best of the groups that are much larger than these, and so on up.

    Even the surest may be so small that it hides a gap between two large groups.
    """
    sizes = sample.sizes.sum(axis=0)
    size = sizes[best[-1]]
    while size and (is_larger := sizes >= MUCH_LARGER * size).any():
        group = _surest_best(sample, favorable, is_larger)
        yield group
        size = sizes[group]


def _worse_first(test: Comparison, method: AuditMethod) -> Comparison:
    """Make a test about the group that fares worse.

    Even the reference may: it is the best in the strata that have all groups, and in
    those that have just these two, it may not be.
    """
    own, other = test.sample.favor(method.favorable) * test.rates()
    if own > other and not test.is_tiny:
        return replace(test, group=test.other, other=test.group)
    return test


def _surest_best(sample: RateSample, favorable: bool, candidates: Array) -> int:
    """Return the candidate whose treatment is best at the worse end of its interval."""
    sizes = sample.sizes.sum(axis=0)
    # Agresti and Coull's two hits and two misses keep a small group from looking sure.
    rates = ((sample.rates * sample.sizes).sum(axis=0) + 2) / (sizes + 4)
    errors = np.sqrt(rates * (1 - rates) / (sizes + 4))
    ends = sample.favor(favorable) * rates - _SURE * errors
    return int(np.where(candidates, ends, -np.inf).argmax())


def _holm(
    tests: list[Comparison], n_tests: Counter[Any], level: float
) -> set[Comparison]:
    """Return the rejected tests. Each attribute's `n_tests` share a weight of 1."""

    def weight(test: Comparison) -> float:
        return 1 / n_tests[test.sample.attribute]

    rejected, remaining = set(), float(len(n_tests))
    for test in sorted(tests, key=lambda test: test.p_value / weight(test)):
        if test.p_value * remaining > level * weight(test):
            break
        rejected.add(test)
        remaining -= weight(test)
    return rejected
