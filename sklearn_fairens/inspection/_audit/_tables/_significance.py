"""Tests of whether two groups' rates differ, and whether strata differ in that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special, stats

from ...._utils import Array, divide, divide_or_zero, rounded

# Two tables are equally likely if the logarithms differ only by rounding: by the first
# of these, or by the second of their size.
_TIE, _RELATIVE_TIE = 1e-10, 1e-15
# SciPy's hypergeometric tails can take minutes for more people than this.
_MAX_EXACT = 1e10


@dataclass(frozen=True)
class Pair:
    """Binomial samples of a group and of the `other`, with the strata on axis 0.

    A cell that can't be compared has 0 trials in both. With weights, the counts are
    effective ones, and need not be whole.
    """

    hits: Array
    trials: Array
    other_hits: Array
    other_trials: Array

    def __getitem__(self, index: Any) -> "Pair":
        return Pair(*(counts[index] for counts in vars(self).values()))

    @property
    def total(self) -> Array:
        return self.trials + self.other_trials

    @property
    def pooled_rate(self) -> Array:
        return rounded(divide_or_zero(self.hits + self.other_hits, self.total))

    @property
    def is_informative(self) -> Array:
        """Whether each table has both groups and both outcomes."""
        return (self.pooled_rate > 0) & (self.pooled_rate < 1)

    def excess(self) -> tuple[Array, Array]:
        """Return the group's hits above its share, and their binomial variance."""
        rate = self.pooled_rate
        size = divide_or_zero(self.trials * self.other_trials, self.total)
        own = divide_or_zero(self.hits, self.trials)
        other = divide_or_zero(self.other_hits, self.other_trials)
        return size * rounded(own - other), size * rate * (1 - rate)

    def given_margins(self, variance: Array) -> Array:
        """Turn each table's binomial variance into the hypergeometric one."""
        return variance * self.total / np.maximum(self.total - 1, 1)

    def pooled_z(self) -> Array:
        """Return each table's two-sample z, which is 0 where all outcomes are equal."""
        excess, variance = self.excess()
        return divide_or_zero(excess, np.sqrt(variance))

    def fisher_p(self) -> Array:
        """Return each table's two-sided p-value by Fisher's exact test."""
        counts = self.hits, self.trials, self.hits + self.other_hits, self.total
        is_exact = self.total <= _MAX_EXACT
        exact = _fisher_p(*np.round(counts) * is_exact)
        return np.where(is_exact, exact, normal_p(self.pooled_z()))

    def summed_excess(self) -> tuple[Array, Array]:
        """Return the excess of all strata together, and its variance."""
        excess, variance = self.excess()
        return excess.sum(axis=0), self.given_margins(variance).sum(axis=0)

    def mantel_haenszel_z(self) -> Array:
        """Return the signed root of Cochran, Mantel and Haenszel's statistic."""
        excess, variance = self.summed_excess()
        return divide_or_zero(excess, np.sqrt(variance))

    def odds_ratio(self) -> Array:
        """Return Mantel and Haenszel's common odds ratio, or NaN if it is infinite."""
        above = self.hits * (self.other_trials - self.other_hits)
        below = self.other_hits * (self.trials - self.hits)
        return divide(
            *(divide_or_zero(p, self.total).sum(axis=0) for p in (above, below))
        )

    def expected_counts(self) -> Array:
        """Return each table's four counts, were the odds ratio the same in all."""
        odds, hits = self.odds_ratio(), self.hits + self.other_hits
        # The group's hits solve a quadratic. This form of the root also holds at 1.
        linear = odds * (self.trials + hits) + self.other_trials - hits
        constant = odds * self.trials * hits
        root = np.sqrt(np.maximum(linear**2 - 4 * (odds - 1) * constant, 0))
        own = divide_or_zero(2 * constant, linear + root)
        # An odds ratio of 0 or of infinity is that of every table.
        own = np.where(odds > 0, own, self.hits)
        return np.array(
            [own, self.trials - own, hits - own, self.other_trials - hits + own]
        )

    def departures(self) -> tuple[Array, Array]:
        """Return the group's hits above `expected_counts`, and their variance."""
        expected = self.expected_counts()
        varies = (
            self.is_informative & (self.odds_ratio() > 0) & (expected > 0).all(axis=0)
        )
        variance = 1 / (1 / np.where(varies, expected, 1)).sum(axis=0)
        return (self.hits - expected[0]) * varies, variance * varies

    def breslow_day_p(self) -> Array:
        """Return the p-value of Breslow and Day's test of equal odds ratios."""
        departure, variance = self.departures()
        statistic = divide_or_zero(departure**2, variance).sum(axis=0)
        n_tables = (variance > 0).sum(axis=0)
        return np.where(n_tables > 1, special.chdtrc(n_tables - 1, statistic), 1)


def normal_p(z: Array) -> Array:
    """Return the two-sided p-value of a standard normal score."""
    return 2 * special.ndtr(-np.abs(z))


def _fisher_p(own: Array, trials: Array, hits: Array, total: Array) -> Array:
    """Add up the hypergeometric chances of all tables no likelier than the one seen.

    That is `scipy.stats.fisher_exact`, which takes one table and a millisecond at a
    time: a third of a whole audit, and 20 seconds with a thousand strata.
    """
    # Counting misses in place of hits puts the table seen in the lower tail.
    is_high = own * total > trials * hits
    own, hits = np.where(is_high, [trials - own, total - hits], [own, hits])

    def surprise(count: Array) -> Array:
        cells = [count, trials - count, hits - count, total - trials - hits + count]
        return special.gammaln(np.maximum(cells, 0) + 1).sum(axis=0)

    seen = surprise(own) * (1 - _RELATIVE_TIE) - _TIE
    mode = (trials + 1) * (hits + 1) // (total + 2)
    # Bisect for the start of the upper tail, which may lie past the last table.
    low, high = np.maximum(mode, own + 1), np.minimum(trials, hits) + 1
    while (is_open := low < high).any():
        middle = (low + high) // 2
        in_tail = surprise(middle) >= seen
        high = np.where(in_tail, middle, high)
        low = np.where(is_open & ~in_tail, middle + 1, low)
    shape = np.maximum(total, 1), hits, trials
    tails = stats.hypergeom.cdf(own, *shape) + stats.hypergeom.sf(low - 1, *shape)
    return np.where(low == own + 1, 1, np.minimum(tails, 1))
