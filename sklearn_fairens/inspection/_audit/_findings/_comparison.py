"""Two groups' rates, and the strata that their average rests on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...._measurement import TINY_GROUP
from ...._utils import Array, divide, divide_or_zero
from .._tables import Pair, RateSample
from ._method import AuditMethod

# So many times the people halve a standard error.
MUCH_LARGER = 4
# Strata that move a test by more standard deviations are evidence, however small.
_TELLING_SHIFT = 0.5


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

    @property
    def pair(self) -> Pair:
        """The two groups' tables, one for each stratum."""
        return self.sample.against(self.other, cautious=True)[:, self.group]

    def in_order(self, method: AuditMethod) -> Pair:
        return self.pair[method.in_order(self.sample.strata or ())]

    @cached_property
    def shared(self) -> Array:
        """Marks the strata that have both groups."""
        return self.sample.sizes[:, [self.group, self.other]].min(axis=1) > 0

    @cached_property
    def small(self) -> Array:
        """Marks the strata in which either group is tiny."""
        return self.sample.people[:, [self.group, self.other]].min(axis=1) < TINY_GROUP

    @cached_property
    def averaged(self) -> Array:
        """Marks the strata that a finding's rates and shortfall are of."""
        return self.steady(self.shared)

    def steady(self, strata: Array) -> Array:
        """Return these strata, less the small ones if those add noise and no evidence.

        A stratum counts by its share of everyone, so one person can sway an average.
        """
        sample, rest = self.sample, strata & ~self.small
        if 0 < rest.sum() < strata.sum():
            sizes = sample.sizes[:, [self.group, self.other]]
            shares = sample.shares * np.array([strata, rest])
            variances = shares**2 @ divide_or_zero(1, sizes).sum(axis=1)
            of_all, of_rest = divide(variances, shares.sum(axis=1) ** 2)
            if of_all >= MUCH_LARGER * of_rest:
                scores = [self.pair[s].mantel_haenszel_z() for s in (strata, rest)]
                if np.ptp(scores) <= _TELLING_SHIFT:
                    return rest
        return strata

    def rates(self, strata: Array | None = None) -> Array:
        """Return the two groups' rates, averaged over the marked strata."""
        shares = self.sample.shares * (self.averaged if strata is None else strata)
        within = self.sample.rates[:, [self.group, self.other]]
        return divide(shares @ within, shares.sum())

    @property
    def ratio(self) -> float:
        return float(divide(*self.rates()))

    @cached_property
    def missed(self) -> float:
        """How many more of the group the rate would count, were it the other's."""
        return float(self.sample.missed(self.other, [self.group])[self.averaged].sum())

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
