"""What weighted rows are worth to a test, where Kish's effective size misleads.

Kish's size is right if a row's weight says nothing of its outcome. In a sample that was
drawn by the decision, it does. The sums here have the shape (hits or trials, stratum,
group).
"""

import numpy as np

from ...._utils import Array, divide, divide_or_zero

# Weights go with the outcome if they move a group's hits by so many standard errors.
_STANDARD_ERRORS = 3


def efficiency(weights: Array, squares: Array) -> Array:
    """Return each group's variance by Kish's size over its true one, at most 1."""
    rates, (of_hits, of_all) = divide_or_zero(*weights), squares
    implied = (of_all * rates * (1 - rates)).sum(axis=0)
    actual = (of_hits * (1 - rates) ** 2 + (of_all - of_hits) * rates**2).sum(axis=0)
    # A group whose outcomes are all equal can't tell, and takes the others' value.
    pooled = divide(implied.sum(), actual.sum())
    return np.fmin(np.where(implied > 0, divide(implied, actual), pooled), 1)


def go_with_outcome(weights: Array, squares: Array, people: Array) -> bool:
    """Tell whether, within cells, hits weigh more or less than chance explains."""
    hits, trials = people
    moved = trials * divide_or_zero(*weights) - hits
    spread = np.maximum(divide_or_zero(trials * squares[1], weights[1] ** 2) - 1, 0)
    variance = spread * divide_or_zero(hits * (trials - hits), trials - 1)
    scores = divide_or_zero(moved.sum(axis=0), np.sqrt(variance.sum(axis=0)))
    return bool(np.abs(scores).max() > _STANDARD_ERRORS)


def proportional_sizes(weights: Array, squares: Array) -> Array:
    """Return sizes (stratum, group) that are in proportion to the cells' weights.

    A small cell's weighted rate is biased, and its own Kish size goes with that error.
    Over many strata, the two add up to a gap that is not there. Sums of weights have no
    such bias, so these sizes take their scale from whole strata and whole groups.
    """
    scale = divide_or_zero(weights[1].sum(axis=1), squares[1].sum(axis=1))[:, None]
    (hits, trials), (squared_hits, squared) = weights * scale, squares * scale**2
    rate = divide_or_zero(hits.sum(axis=1), trials.sum(axis=1))[:, None]

    def typical_weight(of_squares: Array, of_weights: Array) -> Array:
        return divide_or_zero(of_squares.sum(axis=0), of_weights.sum(axis=0))

    of_hits = typical_weight(squared_hits, hits)
    of_misses = typical_weight(squared - squared_hits, trials - hits)
    # A rate's precision rests mostly on the weights of the rarer outcome.
    of_rarer = (1 - rate) * of_hits + rate * of_misses
    return divide_or_zero(trials, np.maximum(of_rarer, typical_weight(squared, trials)))
