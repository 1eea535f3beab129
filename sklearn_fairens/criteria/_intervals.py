"""Confidence intervals and noise floors, from counts alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtr, rel_entr

from .._utils._roots import find_root
from .._utils._ties import rounded
from .._utils._typing import Array
from ._counts import divide, divide_or_zero
from ._rates import Rate

_ARC_STEPS = 64
_MAX_DRAWS = 2000
_MAX_SIMULATED_COUNTS = 5_000_000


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
    for _ in range(60):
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
        (above, below), (lowest, highest) = rate._factors, rate._range
        hits, trials = rate._sums(outcomes)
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


def gap_interval(
    samples: list[Proportions], ratio: bool, reference: int | None, tail: float
) -> tuple[float, float]:
    """Return ends for a difference, or 1 minus a ratio, valid for any group sizes.

    A gap is the largest of many comparisons. The upper end needs only the truly
    largest to be covered, so it pays nothing for their number. The lower end needs
    all of them, and shares `tail` out. A group with no rows may have any rate.
    """
    n_pairs = len(samples) * count_pairs(len(samples[0].hits), reference)
    lower = upper = 0.0
    for sample in samples:
        shared, full = _arc(sample, tail / n_pairs), _arc(sample, tail)
        lower = max(lower, arc_lower_end(*shared, ratio, reference))
        upper = max(upper, arc_upper_end(*full, ratio, reference))
    return lower, upper


def count_pairs(n_groups: int, reference: int | None) -> int:
    """Return the number of ordered pairs of groups that a gap compares."""
    return (n_groups - 1) * (n_groups if reference is None else 2)


def arc_lower_end(low: Array, high: Array, ratio: bool, reference: int | None) -> float:
    """Return the gap that one pair has at every step of the ends (step, group)."""
    middle = len(low) // 2
    highest, lowest = low[middle].argmax(), high[middle].argmin()
    pairs: list[tuple[Any, Any]] = [(highest, lowest)]
    if reference is not None:
        pairs = [(highest, reference), (reference, lowest)]
    gaps = (_excess(low[:, top], high[:, bottom], ratio).min() for top, bottom in pairs)
    return float(max(0.0, *gaps))


def arc_upper_end(low: Array, high: Array, ratio: bool, reference: int | None) -> float:
    """Return the widest gap of any pair at any step of the ends (step, group)."""
    groups, upper = np.arange(low.shape[1]), 0.0
    # Of two different groups, one is the reference or else holds an extreme end.
    extremes = high.argmax(axis=1, keepdims=True), low.argmin(axis=1, keepdims=True)
    for one in extremes if reference is None else [reference]:
        is_one = np.broadcast_to(groups == one, low.shape)
        other_low = np.where(is_one, np.inf, low).min(axis=1)
        other_high = np.where(is_one, -np.inf, high).max(axis=1)
        upper = max(
            upper,
            _excess(high[is_one], other_low, ratio).max(),
            _excess(other_high, low[is_one], ratio).max(),
        )
    return float(upper)


def gap_upper_end(
    samples: list[Proportions], ratio: bool, reference: int | None, tail: float
) -> float:
    """Return the upper end alone, as tight as an exact test of two rates makes it.

    It is Fay, Proschan and Brittain's melded bound: each rate is drawn from the beta
    distribution behind its Clopper-Pearson end. All pairs must pass, so each is tested
    at the full level.
    """
    # Unequal numbers of steps keep the sums of the two grids from bunching.
    first, second = (np.linspace(-6, 6, steps) for steps in (127, 163))
    mass = np.exp(-(first[:, None] ** 2 + second**2) / 2).ravel()
    upper = 0.0
    for sample in samples:
        low, high = sample.interval(tail / 2)
        # No pair's end is above this, which rules most pairs out.
        ceilings = _excess(high[:, None], low, ratio)
        paired = ~np.eye(len(low), dtype=bool)
        if reference is not None:
            is_reference = np.arange(len(low)) == reference
            paired &= is_reference | is_reference[:, None]
        for top, bottom in np.argwhere(paired)[np.argsort(-ceilings[paired])]:
            if ceilings[top, bottom] <= upper:
                break
            above = sample.take(top).interval(ndtr(first))[1]
            below = sample.take(bottom).interval(ndtr(second))[0]
            gaps = _excess(above[:, None], below, ratio).ravel()
            end = np.quantile(gaps, 1 - tail, weights=mass, method="inverted_cdf")
            upper = max(upper, float(end))
    return upper


def _excess(above: Array, below: Array, ratio: bool) -> Array:
    return 1 - divide(below, above) if ratio else above - below


def _arc(sample: Proportions, tail: float) -> tuple[Array, Array]:
    """Return lower and upper ends (step, group) for comparing two groups.

    One rate's excess over its estimate and another's shortfall, as normal scores of
    their exact binomial tests, are independent and at most standard normal. So but
    for a chance of `tail` they lie in a quarter circle, and at some step of its arc
    the one rate is below its upper end and the other above its lower end.
    """
    angles = np.linspace(0, np.pi / 2, _ARC_STEPS + 1)[:, None]
    lower, upper = sample.interval(ndtr(-_radius(tail) * np.sin(angles[1:])))
    return lower, upper[::-1]


def _radius(tail: float) -> float:
    """Return how far the positive parts of two standard normals reach together."""
    return find_root(lambda r: ndtr(-r) + np.exp(-(r**2) / 2) / 4 - tail, 0, 40)


def term_interval(
    terms: Callable[[Array], Array],
    counts: Array,
    sizes: Array,
    smoothed: Array,
    tail: float,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Return ends for a sum of absolute terms of `counts`, for the worst class.

    By the triangle inequality, the sum is off by at most the sum of its terms' errors.
    Those are simulated on effective `sizes` (cell, true) from the `smoothed` rates,
    with a row added to each outcome so that a small group's 0 does not look certain.
    """
    expected = sizes[..., None] * (smoothed + 1) / (smoothed + 1).sum(-1, keepdims=True)
    draws = _redraw(sizes.sum(), expected.ravel() / expected.sum(), rng)
    errors = terms(draws.reshape(-1, *counts.shape)) - terms(expected)
    radius = np.quantile(
        np.abs(errors).sum(axis=-1).max(axis=-1), 1 - tail, method="higher"
    )
    estimate = np.abs(terms(counts)).sum(axis=-1).max()
    return float(max(0, estimate - radius)), float(estimate + radius)


def fair_draws(
    counts: Array, n_strata: int, given: str | None, rng: np.random.Generator
) -> Array:
    """Simulate counts (draw, ..., cell, true, predicted) of a fair classifier.

    Every group of a stratum has its pooled rates: those of the predictions, or those
    of the predictions `given` the "true" label, of the label given the "predicted"
    one, or of both given only the "group".
    """
    if given == "predicted":
        return fair_draws(counts.swapaxes(-1, -2), n_strata, "true", rng).swapaxes(
            -1, -2
        )
    last = (1, counts.shape[-1] ** 2) if given == "group" else counts.shape[-2:]
    table = counts.reshape(*counts.shape[:-3], n_strata, -1, *last)
    pooled = table.sum(axis=(-3, -2) if given is None else -3, keepdims=True)
    shares = divide_or_zero(pooled, pooled.sum(axis=-1, keepdims=True))
    return _redraw(table.sum(axis=-1), shares, rng).reshape(-1, *counts.shape)


def _redraw(sizes: Array, shares: Array, rng: np.random.Generator) -> Array:
    """Share out `sizes` at random many times, along a new last axis."""
    n_counts = sizes.size * shares.shape[-1]
    n_draws = int(np.clip(_MAX_SIMULATED_COUNTS // n_counts, 100, _MAX_DRAWS))
    draws = rng.multinomial(
        np.round(sizes).astype(np.int64), shares, (n_draws, *sizes.shape)
    )
    return draws.astype(np.float64)
