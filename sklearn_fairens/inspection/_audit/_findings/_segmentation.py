"""Find the strata in which a gap between two groups stands out.

All functions take one `Pair` of groups, with a table for each stratum. The search is
circular binary segmentation (Olshen et al. 2004) on Breslow and Day's departures: it
splits off the stratum, or run of strata, that departs most, and goes on in both parts.
"""

import numpy as np
from scipy.special import gammainc

from ...._utils import Array, divide_or_zero
from .._tables import Pair

# Cochran's rule: with a smaller expected count, a table's chi-square runs too high.
_LEAST_EXPECTED = 5
# All runs of this many strata are half a million. Of more, runs go to the end.
_MAX_STRATA_FOR_RUNS = 1000
# A later split is tested at this share of the level, so that the two parts of a true
# change together rarely add a stratum by chance.
_LATER_SHARE = 0.2
# No reader takes in more parts, and each costs a search.
_MAX_PARTS = 100
# Nor more steps, on either side, than these.
_MAX_STEPS = 3


def tail_p(excess: Array, variance: Array) -> Array:
    """Return a two-sided p-value for a count that is so far from its expectation.

    It takes a Poisson count of the same variance. No sum of yes-or-no trials is more
    skewed, so this holds for a few rare decisions, where a normal score's does not.
    """
    tail = gammainc(variance + np.abs(excess), variance)
    return np.where(variance > 0, np.minimum(2 * tail, 1), 1)


def change_p(pair: Pair, ordered: bool) -> float:
    """Test whether the gap differs: in one stratum or run, or a little in many."""
    is_large = (pair.expected_counts() >= _LEAST_EXPECTED).all(axis=0)
    spread = float(pair[is_large].breslow_day_p())
    return min(1.0, 2 * _best_split(pair, ordered)[0], 2 * spread)


def standing_out(pair: Pair, ordered: bool, level: float) -> Array:
    """Number the steps by which the group's odds in each stratum are higher or lower.

    That is against the largest set of strata that agree, which have 0.
    """
    parts: list[Array] = []
    todo = [np.flatnonzero(pair.is_informative)]
    while todo:
        part = todo.pop()
        p_value, inside = _best_split(pair[part], ordered)
        n_parts = len(parts) + len(todo)
        if p_value <= level * (_LATER_SHARE if n_parts else 1) and n_parts < _MAX_PARTS:
            todo += [part[~inside], part[inside]]
        else:
            parts.append(part)
    *others, usual = sorted(parts, key=len)
    level /= max(pair.is_informative.sum() - 1, 1)
    tests = [(*difference_p(pair, part, usual), part) for part in others]
    steps = np.zeros(len(pair.hits), dtype=np.intp)
    for p_value, shift, part in sorted(tests, key=lambda test: abs(test[1])):
        if p_value <= level:
            way = int(np.sign(shift))
            step = (way * steps).max()
            last = np.flatnonzero(way * steps == step)
            is_new = not step or difference_p(pair, part, last)[0] <= level
            steps[part] = way * min(step + is_new, _MAX_STEPS)
    return steps


def difference_p(pair: Pair, part: Array, others: Array) -> tuple[float, float]:
    """Test whether strata share the others' odds ratio, and estimate the log shift."""
    departures, variances = _departures(pair[np.append(part, others)])
    excess = departures[: len(part)].sum()
    variance = _of_part(variances[: len(part)].sum(), variances.sum())
    return float(tail_p(excess, variance)), float(divide_or_zero(excess, variance))


def _departures(pair: Pair) -> tuple[Array, Array]:
    """Return departures from the common odds ratio that add up to 0, as Tarone's do."""
    departures, variances = pair.departures()
    variances = pair.given_margins(variances)
    shares = divide_or_zero(variances, variances.sum())
    return departures - shares * departures.sum(), variances


def _of_part(variance: Array, total: float) -> Array:
    """Return the variance of some departures' sum, given that all add up to 0."""
    return np.maximum(variance * (1 - divide_or_zero(variance, total)), 0)


def _best_split(pair: Pair, ordered: bool) -> tuple[float, Array]:
    """Mark the strata that depart most; the p-value allows for all that were tried."""
    departures, variances = _departures(pair)
    inside, used = np.zeros(len(variances), dtype=bool), np.flatnonzero(variances)
    if len(used) < 2:
        return 1.0, inside
    starts, stops = _runs(len(used), ordered)
    sums = np.cumsum([np.append(0, v[used]) for v in (departures, variances)], axis=1)
    excess, variance = np.abs(sums[:, stops] - sums[:, starts])
    variance = _of_part(variance, sums[1, -1])
    # Bennett's exponent ranks as `tail_p` does, but is quick and never rounds to 0.
    best = np.argmax(
        (variance + excess) * np.log1p(divide_or_zero(excess, variance)) - excess
    )
    inside[used[starts[best] : stops[best]]] = True
    return len(starts) * float(tail_p(excess[best], variance[best])), inside


def _runs(n_strata: int, ordered: bool) -> tuple[Array, Array]:
    """Return where each run starts and stops. One from the first is the rest's twin."""
    each = np.arange(n_strata)
    if not ordered:
        return each, each + 1
    if n_strata > _MAX_STRATA_FOR_RUNS:
        return np.tile(each[1:], 2), np.append(
            each[1:] + 1, np.full(n_strata - 1, n_strata)
        )
    starts, stops = np.triu_indices(n_strata, 1)
    return starts + 1, stops + 1
