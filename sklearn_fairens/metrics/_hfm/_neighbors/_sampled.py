"""Estimate the average distance from the exact neighbours of sampled rows."""

import numpy as np

from ...._utils import Array, Progress
from ._distinct_rows import DistinctRows
from ._exact import exact_averages, settle
from ._nearby import search_nearby

# A small sample shows the spread, and so how large the real one must be.
_PILOT_SIZE = 256
# That one has enough rows for its standard error to hold, and few enough to be quick.
_MIN_SIZE, _MAX_SIZE = 2048, 65_536
# This moves HFM, a logarithm, by about as much: its third decimal.
_TARGET_RELATIVE_ERROR = 0.005
# Bounds that keep this share of their size are not worth another search.
_NO_TIGHTER = 0.95


def sampled_averages(
    distinct: DistinctRows,
    sample_size: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Array, Array]:
    """Return unbiased averages, one for each labeling, and their covariance.

    `search_nearby` must have run, so that each row has an upper bound. The sample
    only has to tell by how much those are too high. All labelings share it, so that
    much of its noise cancels in their ratio.
    """
    n_unmatched = np.count_nonzero(distinct.unmatched())
    size = sample_size or _MIN_SIZE
    if sample_size is None and n_unmatched > size:
        size = _plan_size(distinct, rng, progress)
    if n_unmatched <= size:
        return exact_averages(distinct, progress), np.zeros((len(distinct.labels),) * 2)
    averages, covariance, _ = _estimate(distinct, size, rng, progress, "sample")
    return averages, covariance


def _plan_size(
    distinct: DistinctRows, rng: np.random.Generator, progress: Progress
) -> int:
    """Return the sample size needed, and tighten the bounds while that is cheaper.

    The pilot's draws are not reused: a sample that set its own size would be biased.
    """
    before = np.full(len(distinct.labels), np.inf)
    while True:
        averages, covariance, bounds = _estimate(
            distinct, _PILOT_SIZE, rng, progress, "pilot sample"
        )
        positive = averages > 0
        errors = np.sqrt(covariance.diagonal()[positive]) / averages[positive]
        needed = _PILOT_SIZE * (errors.max(initial=0) / _TARGET_RELATIVE_ERROR) ** 2
        if needed <= 2 * _MIN_SIZE or (bounds >= _NO_TIGHTER * before).all():
            return int(np.clip(needed, _MIN_SIZE, _MAX_SIZE))
        before = bounds
        search_nearby(distinct, rng, progress)


def _estimate(
    distinct: DistinctRows,
    size: int,
    rng: np.random.Generator,
    progress: Progress,
    stage: str,
) -> tuple[Array, Array, Array]:
    """Draw a sample; return the averages, their covariance and their upper bounds."""
    shares = np.bincount(distinct.of_row) / len(distinct.of_row)
    parts = np.sqrt(distinct.nearest)
    parts *= shares
    bounds = parts.sum(axis=1)
    # Chances follow the bounds, so that a few far rows can't be missed.
    chances = np.mean([row / row.sum() for row in parts if row.any()], axis=0)
    drawn = rng.choice(len(distinct), size, p=chances)
    upper, weights = parts[:, drawn], 1 / chances[drawn]
    del parts, chances

    wanted = np.zeros(len(distinct), dtype=bool)
    wanted[drawn] = True
    settle(distinct, wanted, progress, f"{stage} of {size} rows")
    exact = np.sqrt(distinct.nearest[:, drawn]) * shares[drawn]
    estimates = bounds[:, None] - (upper - exact) * weights
    # With loose bounds and a tiny sample, the correction can overshoot.
    overshot = estimates.mean(axis=1) <= 0
    estimates[overshot] = exact[overshot] * weights
    # Allow for one loose bound that was not drawn, or a lucky sample would pass for
    # exact.
    unseen = np.diag(bounds / size) ** 2
    return estimates.mean(axis=1), np.cov(estimates) / size + unseen, bounds
