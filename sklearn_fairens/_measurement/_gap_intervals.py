"""Confidence intervals for the widest gap between groups."""

from functools import cache
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtr

from .._utils import Array, divide, find_root
from ._intervals import Proportions, rate_interval

# Steps along a quarter circle. An end is at most one step too wide, and never too
# narrow.
_ARC_STEPS = 64
_STEPS = np.sin(np.linspace(0, np.pi / 2, _ARC_STEPS + 1)[1:])
# An end's log-odds are so smooth in the normal score that a polynomial through these
# Chebyshev points gives all the steps within 0.02%, for an eighth of the work.
_NODES = (1 - np.cos(np.linspace(0, np.pi, 8))) / 2
_NODES_TO_STEPS = np.vander(_STEPS, len(_NODES)) @ np.linalg.inv(np.vander(_NODES))
# With fewer rates and classes than this, ruling some out costs more than it saves.
_MIN_SAMPLES = 40
# The melded bound is integrated over two normal scores, out to so many standard
# deviations. Unequal numbers of steps keep the sums of the two grids from bunching.
_GRID_REACH, _GRID_STEPS = 6, (127, 163)
# No float is as small as the chance of passing this radius.
_MAX_RADIUS = 40


def worst_gap_interval(
    samples: list[Proportions], ratio: bool, reference: int | None, tail: float
) -> tuple[float, float]:
    """Return what `gap_interval` does, from only the samples that can decide it."""
    if len(samples) < _MIN_SAMPLES:
        return gap_interval(samples, ratio, reference, tail)

    def largest(end: int, own_tail: float, upper_ends: Array) -> float:
        found = 0.0
        for position in np.argsort(-upper_ends):
            if upper_ends[position] <= found:
                break
            ends = gap_interval([samples[position]], ratio, reference, own_tail)
            found = max(found, ends[end])
        return found

    def ends_at(radius: float) -> Array:
        return np.array([s.interval(ndtr(-radius)) for s in samples]).swapaxes(0, 1)

    # The lower end is at most the gap at the middle of the arc, for any pair of groups.
    share = tail / len(samples)
    low, high = ends_at(_radius(share) / np.sqrt(2))
    lower = largest(0, share, pair_gap(low.max(axis=1), high.min(axis=1), ratio))
    # The upper end is at most the gap with both groups at the full radius.
    low, high = ends_at(_radius(tail))
    return lower, largest(1, tail, pair_gap(high.max(axis=1), low.min(axis=1), ratio))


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
        shared, full = arc_ends(sample, tail / n_pairs), arc_ends(sample, tail)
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
    gaps = (
        pair_gap(low[:, top], high[:, bottom], ratio).min() for top, bottom in pairs
    )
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
            pair_gap(high[is_one], other_low, ratio).max(),
            pair_gap(other_high, low[is_one], ratio).max(),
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
    first, second = (np.linspace(-_GRID_REACH, _GRID_REACH, n) for n in _GRID_STEPS)
    mass = np.exp(-(first[:, None] ** 2 + second**2) / 2).ravel()
    upper = 0.0
    for sample in samples:
        low, high = sample.interval(tail / 2)
        # No pair's end is above this, which rules most pairs out.
        upper_ends = pair_gap(high[:, None], low, ratio)
        paired = ~np.eye(len(low), dtype=bool)
        if reference is not None:
            is_reference = np.arange(len(low)) == reference
            paired &= is_reference | is_reference[:, None]
        for top, bottom in np.argwhere(paired)[np.argsort(-upper_ends[paired])]:
            if upper_ends[top, bottom] <= upper:
                break
            above = sample.take(top).interval(ndtr(first))[1]
            below = sample.take(bottom).interval(ndtr(second))[0]
            gaps = pair_gap(above[:, None], below, ratio).ravel()
            end = np.quantile(gaps, 1 - tail, weights=mass, method="inverted_cdf")
            upper = max(upper, float(end))
    return upper


def pair_gap(above: Array, below: Array, ratio: bool) -> Array:
    return 1 - divide(below, above) if ratio else above - below


def arc_ends(sample: Proportions, tail: float) -> tuple[Array, Array]:
    """Return lower and upper ends (step, group) for comparing two groups.

    One rate's excess over its estimate and another's shortfall, as normal scores of
    their exact binomial tests, are independent and at most standard normal. So but
    for a chance of `tail` they lie in a quarter circle, and at some step of its arc
    the one rate is below its upper end and the other above its lower end.
    """
    tails = ndtr(-_radius(tail) * _NODES[:, None])
    ends = np.array(rate_interval(sample.hits, sample.trials, tails, sample.heaviest))
    log_odds = logit(ends)
    # An end that reaches 0 or 1 has no log-odds, and is its widest at every step.
    is_smooth = np.isfinite(log_odds).all(axis=1, keepdims=True)
    steps = expit(_NODES_TO_STEPS @ np.where(is_smooth, log_odds, 0))
    lower, upper = sample.as_rate(np.where(is_smooth, steps, ends[:, -1:]))
    return lower, upper[::-1]


@cache
def _radius(tail: float) -> float:
    """Return how far the positive parts of two standard normals reach together."""
    return find_root(
        lambda r: ndtr(-r) + np.exp(-(r**2) / 2) / 4 - tail, 0, _MAX_RADIUS
    )
