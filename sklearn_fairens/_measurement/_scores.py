"""From scores to the rows whose selection rate is the scoring rate."""

import numpy as np

from .._utils import Array, rounded
from ._counts import Predictions, Tally


def above_median(
    scores: Array, sample_weight: Array | None, tally: Tally | None = None
) -> tuple[Predictions, float]:
    """Return rows that are selected if their score is above the median, and that."""
    weights = tally.counts if tally and sample_weight is None else sample_weight
    low, high = _middle_scores(scores, weights)
    # No row that counts lies between the two, and their mean may round to either.
    above = (scores > low).astype(np.intp)
    rows = Predictions(
        above,
        above[None],
        np.arange(2),
        [1],
        sample_weight,
        tally=tally,
        are_scores=True,
    )
    return rows, float(low / 2 + high / 2)


def _middle_scores(scores: Array, weights: Array | None) -> Array:
    """Return the last score of the lower half, and the first of the upper half."""
    if weights is None:
        middle = [(len(scores) - 1) // 2, len(scores) // 2]
        return np.partition(scores, middle)[middle]
    order = np.argsort(scores)
    # Summed precisely and rounded, a share of exactly half is that at any scale.
    totals = np.cumsum(weights[order], dtype=np.longdouble)
    shares = rounded((totals / totals[-1]).astype(np.float64))
    return scores[order[[shares.searchsorted(0.5), shares.searchsorted(0.5, "right")]]]
