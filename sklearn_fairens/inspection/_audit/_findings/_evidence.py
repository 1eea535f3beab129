"""Decide which gaps, and which changes between strata, chance does not explain.

All tests of an audit are one family under Holm's method, so fair decisions give any
finding at all with a chance of at most 1 minus the confidence. Each attribute gets an
equal share of that. Otherwise the hundreds of tests in an intersection would bury the
one between men and women.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...._measurement import TINY_GROUP
from ...._utils import Array, divide
from .._tables import Pair, RateSample
from ._method import AuditMethod
from ._segmentation import change_p, standing_out, tail_p

# The worse end of a rate's interval, in standard errors.
_SURE = 2
# An intersection's gap is news only if it touches this many times as many people as
# that of a group which it is part of.
_NEWS = 2
# Under this p-value, a still smaller one is no reason to prefer another comparison.
_STRONG_P = 0.001


@dataclass(frozen=True, eq=False)
class Comparison:
    """A test of the groups at two positions of a sample, before any correction."""

    sample: RateSample
    group: int
    other: int
    p_value: float

    @property
    def key(self) -> tuple[Any, Any, Any]:
        """The attribute, the class and the group."""
        return self.sample.attribute, self.sample.label, self.sample.groups[self.group]

    @property
    def parent_keys(self) -> list[tuple[Any, Any, Any]]:
        """The keys of the groups that this one is the intersection of."""
        parents = self.sample.parents[self.group]
        return [(name, self.sample.label, group) for name, group in parents.items()]

    @cached_property
    def shared(self) -> Array:
        """Marks the strata that have both groups."""
        return self.sample.sizes[:, [self.group, self.other]].min(axis=1) > 0

    def rates(self, strata: Any = True) -> Array:
        """Return the two groups' rates, averaged over the marked strata."""
        shares = self.sample.shares * (self.shared & strata)
        within = self.sample.rates[:, [self.group, self.other]]
        return divide(shares @ within, shares.sum())

    @property
    def ratio(self) -> float:
        return float(divide(*self.rates()))

    @cached_property
    def missed(self) -> float:
        """How many more of the group the rate would count, were it the other's."""
        return float(self.sample.missed(self.other, [self.group]).sum())

    @cached_property
    def z_score(self) -> float:
        return float(self.sample.z_scores(self.other)[self.group])

    @property
    def runs_both_ways(self) -> bool:
        """Whether the test, which weighs strata its own way, opposes their mean."""
        own, other = self.rates()
        return self.sample.strata is not None and self.z_score * (own - other) <= 0

    @property
    def is_tiny(self) -> bool:
        """Whether either group's rate rests on too few people to be reliable."""
        people = self.sample.people[:, [self.group, self.other]].sum(axis=0)
        return bool(people.min() < TINY_GROUP)


@dataclass(frozen=True, eq=False)
class Change:
    """A gap that differs between strata. `sides` is not 0 where it stands out."""

    comparison: Comparison
    sides: Array


@dataclass(frozen=True)
class Evidence:
    """The tests of an audit, by whether chance explains them.

    Each entry of `gaps` has one group's tests that it does not, and those that touch
    most people come first. `changed` are of gaps that differ between strata. The
    `undecided` have one test for each other group and rate.
    """

    method: AuditMethod
    n_tests: int
    gaps: list[list[Comparison]]
    changed: list[Comparison]
    undecided: list[Comparison]

    @classmethod
    def of(cls, samples: Sequence[RateSample], method: AuditMethod) -> "Evidence":
        gaps = [test for sample in samples for test in _gap_tests(sample, method)]
        changes = [
            replace(test, p_value=change_p(_pair(test, method), method.is_ordered))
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
        shown = _first_of_each([test for test in gaps if test in strongest.values()])
        changed = _first_of_each([test for test in changes if test in rejected])
        by_group: dict[Any, list[Comparison]] = {}
        for test in shown.values():
            by_group.setdefault(test.key, []).append(test)
        return cls(
            method,
            n_tests.total(),
            sorted(by_group.values(), key=lambda tests: -round(abs(tests[0].missed))),
            sorted(changed.values(), key=lambda test: test.p_value),
            [test for key, test in _first_of_each(gaps).items() if key not in shown],
        )

    def change(self, test: Comparison) -> Change:
        """Find the strata that stand out, for one of `changed`."""
        method = self.method
        order = method.in_order(test.sample.strata or ())
        sides = np.zeros(len(order), dtype=np.intp)
        level = 1 - method.confidence
        sides[order] = standing_out(_pair(test, method), method.is_ordered, level)
        marks = sides[order][test.shared[order]]
        is_step = method.is_ordered and np.count_nonzero(np.diff(marks)) == 1
        if np.ptp(marks) == 1 and (is_step or (marks != 0).mean() >= 0.5):
            # Either side might be called the usual one. The wider gap is the news.
            own, rest = (test.rates(marked) for marked in (sides != 0, sides == 0))
            if np.ptp(own) * rest.max() < np.ptp(rest) * own.max():
                sides = -np.sign(marks.sum()) * (test.shared & (sides == 0))
        return Change(test, sides)


def repeat_a_parent(tests: Sequence[Comparison]) -> list[bool]:
    """Mark the intersections that mostly repeat another of these tests."""
    missed = {test.key: abs(test.missed) for test in tests}
    return [
        any(_NEWS * missed.get(key, -1) >= missed[test.key] for key in test.parent_keys)
        for test in tests
    ]


def _first_of_each(tests: list[Comparison]) -> dict[Any, Comparison]:
    """Keep the first test for each group and rate."""
    first: dict[Any, Comparison] = {}
    for test in tests:
        first.setdefault((test.key, test.sample.rate), test)
    return first


def _pair(test: Comparison, method: AuditMethod) -> Pair:
    """Return the two groups' tables, with the strata in their order."""
    order = method.in_order(test.sample.strata or ())
    return test.sample.against(test.other, cautious=True)[order, test.group]


def _count_pairs(sample: RateSample, method: AuditMethod) -> int:
    """Count the pairs of groups that are tested, or that the data might have chosen."""
    n_groups = int(sample.is_compared.sum())
    if sample.attribute in method.named_reference:
        return max(n_groups - 1, 0)
    return n_groups * (n_groups - 1) // 2


def _gap_tests(sample: RateSample, method: AuditMethod) -> Iterator[Comparison]:
    """Test each group against the reference, and against the one surest to fare well.

    A reference that the data chose may be small, and would hide a gap between others.
    """
    others = [sample.reference]
    if sample.attribute not in method.named_reference:
        is_large = sample.is_compared & (sample.people.sum(axis=0) >= TINY_GROUP)
        candidates = is_large if is_large.any() else sample.is_compared
        others = others if candidates[sample.reference] else []
        others.append(_surest_best(sample, method.favorable, candidates))
    tested: list[int] = []
    for other in dict.fromkeys(others):
        tested.append(other)
        pair = sample.summed_against(other, cautious=True)
        if sample.is_exact and sample.strata is None:
            p_values = pair.fisher_p()[0]
        else:
            p_values = tail_p(*pair.summed_excess())
        for group in np.flatnonzero(pair.trials.any(axis=0)).tolist():
            if group not in tested:
                test = Comparison(sample, group, other, float(p_values[group]))
                yield _worse_first(test, method)


def _worse_first(test: Comparison, method: AuditMethod) -> Comparison:
    """Make a test about the group that fares worse, if no reference was named.

    The reference is the best in the strata that have all groups. In those that have
    just these two, it may not be.
    """
    sample = test.sample
    if sample.attribute in method.named_reference or sample.rate != method.lead_rate:
        return test
    own, other = sample.favor(method.favorable) * test.rates()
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
