"""Confidence intervals for a rate or a mean, from counts alone."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, rel_entr

from .._utils import Array, divide, divide_or_zero, rounded
from ._rates import Rate

# Halving [0, 1] this often passes the last digit.
_BISECTIONS = 60


def rate_interval(
    hits: Array, trials: Array, tail: Any, heaviest: Any = 1
) -> tuple[Array, Array]:
    """Return Clopper and Pearson's ends, each of which fails with chance `tail`.

    Their upper end adds a hit to the sample, and their lower end a miss. Where rows
    differ in weight, the added row counts as many trials as the `heaviest` does, as in
    Fay and Feuer's interval for standardised rates. Otherwise a few heavy rows that
    happen to agree would look certain.
    """
    misses = trials - hits
    lower = betaincinv(*_with_heavy_row(misses, hits, heaviest)[::-1], tail)
    upper = betaincinv(*_with_heavy_row(hits, misses, heaviest), 1 - tail)
    return np.where(hits > 0, lower, 0), np.where(misses > 0, upper, 1)


def _with_heavy_row(own: Array, other: Array, weight: Any) -> tuple[Array, Array]:
    """Return the beta distribution's parameters once a row has joined the `own` side.

    They match the mean and the variance of the weighted share of that side.
    """
    total, raised = own + other + weight, own + weight
    excess_variance = weight * (weight - 1) * other / (raised * total)
    return raised / (1 + excess_variance), other / (1 + excess_variance)


def kl_upper_end(mean: float, budget: float) -> float:
    """Return the largest mean within a binary KL divergence of `budget`."""
    low, high = mean, min(1.0, mean + math.sqrt(budget / 2))
    # Bisection keeps `high` on the safe side of the root.
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        if rel_entr(mean, middle) + rel_entr(1 - mean, 1 - middle) > budget:
            high = middle
        else:
            low = middle
    return high


def mean_interval(
    shares: Array, n_trials: int, tail: float, sample_weight: Array | None = None
) -> tuple[float, float]:
    """Return an interval for the mean of rows' shares of dependent trials."""
    weights = np.ones(len(shares)) if sample_weight is None else sample_weight
    mean = min(float(np.average(shares, weights=weights)), 1.0)
    variance = np.sum((weights * (shares - mean)) ** 2) / weights.sum() ** 2
    size = _effective_size(weights.sum() ** 2 / (weights @ weights), mean, variance)
    if n_trials > 1:
        budget = -math.log(tail) / float(size)
        return 1 - kl_upper_end(1 - mean, budget), kl_upper_end(mean, budget)
    heaviest = _in_trials(weights.max() / weights.sum(), size)
    lower, upper = rate_interval(mean * size, size, tail, heaviest)
    return float(lower), float(upper)


def _effective_size(kish: Any, share: Any, variance: Any) -> Array:
    """Return Kish's size, or less if a binomial that large would vary too little."""
    return np.fmin(
        kish, divide(share * (1 - share), variance * (share * (1 - share) > 0))
    )


def _in_trials(share: Any, size: Any) -> Array:
    """Return how many effective trials a row with this share of the weight is."""
    return np.maximum(rounded(share * size), 1)


@dataclass(frozen=True)
class Proportions:
    """The groups' rates as binomial samples, scaled from `lowest` to `highest`.

    For unweighted rows in one stratum and a rate that is a share, these are the
    counts themselves. Otherwise `trials` is an effective size, and the `heaviest` row
    counts as several of them. A rate with no highest value is read as odds.
    """

    hits: Array
    trials: Array
    lowest: float = 0.0
    highest: float = 1.0
    heaviest: Any = 1.0

    @classmethod
    def of(
        cls,
        rate: Rate,
        outcomes: Array,
        squares: Array,
        weights: Array,
        largest: Any = 1,
    ) -> "Proportions":
        """Average outcomes (stratum, group, 2, 2) with weights (stratum, group).

        `squares` are the same outcomes, counted with squared row weights, and `largest`
        the weight of each one's heaviest row.
        """
        (above, below), (lowest, highest) = rate.factors, rate.value_range
        hits, trials = rate.sums(outcomes)
        within = divide_or_zero(hits, trials)
        mean = (weights * within).sum(axis=0)
        # Around the group's rate, not the cell's: a small cell's rows may all agree.
        residuals = above - mean[:, None, None] * below
        variance = divide_or_zero((squares * residuals**2).sum(axis=(2, 3)), trials**2)
        variance = (weights**2 * variance).sum(axis=0)
        excess = np.maximum(mean - lowest, 0)
        if np.isinf(highest):
            counted = below + above - lowest * below
            share, slope = excess / (1 + excess), 1 / (1 + excess) ** 2
        else:
            counted, slope = below, 1 / ((highest - lowest) or 1)
            share = np.minimum(excess * slope, 1)
        totals = (outcomes * counted).sum(axis=(2, 3))
        inverse = divide_or_zero((squares * counted**2).sum(axis=(2, 3)), totals**2)
        kish = divide_or_zero(1, (weights**2 * inverse).sum(axis=0))
        size = _effective_size(kish, share, variance * slope**2)
        heaviest = weights * divide_or_zero(
            (largest * counted).max(axis=(-2, -1)), totals
        )
        heaviest = _in_trials(heaviest.max(axis=0), size)
        return cls(rounded(share) * size, size, lowest, highest, heaviest)

    def take(self, groups: Array) -> "Proportions":
        heaviest = np.broadcast_to(self.heaviest, self.hits.shape)[groups]
        hits, trials = self.hits[groups], self.trials[groups]
        return replace(self, hits=hits, trials=trials, heaviest=heaviest)

    def as_rate(self, shares: Array) -> Array:
        if np.isinf(self.highest):
            with np.errstate(divide="ignore"):
                return self.lowest + shares / (1 - shares)
        return self.lowest + shares * (self.highest - self.lowest)

    def interval(self, tail: Any) -> tuple[Array, Array]:
        """Return ends for each group's rate, each of which fails with chance `tail`."""
        lower, upper = rate_interval(self.hits, self.trials, tail, self.heaviest)
        return self.as_rate(lower), self.as_rate(upper)
