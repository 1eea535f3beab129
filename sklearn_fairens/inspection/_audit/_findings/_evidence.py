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
from ...._utils import Array, divide, divide_or_zero
from .._tables import Pair, RateSample
from ._method import AuditMethod
from ._segmentation import change_p, difference_p, standing_out, tail_p

# The worse end of a rate's interval, in standard errors.
_SURE = 2
# An intersection's gap is news only if it touches this many times as many people as
# that of a group which it is part of.
_NEWS = 2
# Under this p-value, a still smaller one is no reason to prefer another comparison.
_STRONG_P = 0.001
# So many times the people halve a standard error.
_MUCH_LARGER = 4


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

    @property
    def pair(self) -> Pair:
        """The two groups' tables, one for each stratum."""
        return self.sample.against(self.other, cautious=True)[:, self.group]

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

    @property
    def other_size(self) -> float:
        return float(self.sample.sizes[:, self.other].sum())

    def thin_strata(self) -> Array:
        """Mark the strata with a tiny group, if they make most of the average's noise.

        A stratum counts by its share of everyone, so one person can carry much of that.
        """
        sample, both = self.sample, [self.group, self.other]
        thin = self.shared & (sample.people[:, both].min(axis=1) < TINY_GROUP)
        variances = divide_or_zero(1, sample.sizes[:, both]).sum(axis=1)
        shares = sample.shares * np.array([self.shared, self.shared & ~thin])
        of_all, of_rest = divide(shares**2 @ variances, shares.sum(axis=1) ** 2)
        return np.asarray(thin & (of_all >= _MUCH_LARGER * of_rest))


@dataclass(frozen=True, eq=False)
class Change:
    """A gap that differs between strata.

    `sides` is 0 in the usual strata. It is positive where the group's odds stand out
    as higher and negative where as lower, and 2 or -2 for a second step that way.
    """

    comparison: Comparison
    sides: Array
    level: float

    def first_unlike(self, marked: Array, beyond: Sequence[int]) -> int | None:
        """Go along the strata `beyond` until they are shown to differ from the marked.

        Return the stratum at which they are, or None if they never are.
        """
        pair, inside = self.comparison.pair, np.flatnonzero(marked)
        telling = np.array(beyond, dtype=np.intp)[pair.is_informative[list(beyond)]]
        for step in range(len(telling).bit_length() + bool(len(telling))):
            outside = telling[: 2**step]
            if difference_p(pair, outside, inside)[0] <= self.level:
                return int(outside[-1])
        return None


@dataclass(frozen=True)
class Evidence:
    """The tests of an audit, by whether chance explains them.

    Each entry of `gaps` has one group's tests that it does not: one for each rate, and
    a second for the lead rate if that is against a much larger group. Those that touch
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
        leading = [test for test in gaps if test.sample.rate == method.lead_rate]
        by_group = _by_group(shown, [test for test in leading if test in rejected])
        return cls(
            method,
            n_tests.total(),
            sorted(by_group, key=lambda tests: -round(abs(tests[0].missed))),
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
        telling = test.pair.is_informative
        marks = sides[order][telling[order]]
        found = np.unique(marks)
        are_steps = method.is_ordered and np.count_nonzero(np.diff(marks)) < len(found)
        if are_steps or (marks != 0).mean() >= 0.5:
            # Any part might be called the usual one. The wider gaps are the news.
            rates = np.array([test.rates(telling & (sides == side)) for side in found])
            usual = found[np.argmax(rates.min(axis=1) / rates.max(axis=1))]
            sides = (sides - usual) * telling
        return Change(test, sides, level)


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
    by_size = sorted(others, key=lambda test: -test.other_size)
    for key, test in _first_of_each(by_size).items():
        if test.other_size >= _MUCH_LARGER * shown[key].other_size:
            by_group[test.key].insert(1, test)
    return list(by_group.values())


def _first_of_each(tests: list[Comparison]) -> dict[Any, Comparison]:
    """Keep the first test for each group and rate."""
    first: dict[Any, Comparison] = {}
    for test in tests:
        first.setdefault((test.key, test.sample.rate), test)
    return first


def _pair(test: Comparison, method: AuditMethod) -> Pair:
    """Return the two groups' tables, with the strata in their order."""
    return test.pair[method.in_order(test.sample.strata or ())]


def _count_pairs(sample: RateSample, method: AuditMethod) -> int:
    """Count the pairs of groups that are tested, or that the data might have chosen."""
    n_groups = int(sample.is_compared.sum())
    if sample.attribute in method.named_reference:
        return max(n_groups - 1, 0)
    return n_groups * (n_groups - 1) // 2


def _gap_tests(sample: RateSample, method: AuditMethod) -> Iterator[Comparison]:
    """Test each group against the reference, and against what else could show a gap."""
    is_named = sample.attribute in method.named_reference
    others = [sample.reference] if is_named else _best_groups(sample, method.favorable)
    sizes = sample.sizes.sum(axis=0)
    # Even the surest may be so small that it hides a gap between two large groups.
    needs_largest = not is_named and sizes.max() >= _MUCH_LARGER * sizes[others].max()
    tested: list[int] = []
    for other in dict.fromkeys(others + [int(sizes.argmax())] * int(needs_largest)):
        tested.append(other)
        pair = sample.summed_against(other, cautious=True)
        if sample.is_exact and sample.strata is None:
            p_values = pair.fisher_p()[0]
        else:
            p_values = tail_p(*pair.summed_excess())
        # The best group keeps its place in its error rates, as it does in the tables.
        may_turn = sample.rate == method.lead_rate or other not in others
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
