"""Tell when the mean of the folds' models can be measured on their training rows."""

import numpy as np

from .._selection import CrossFitting
from .._sensitive import take_rows
from .._utils import Array, Table, representative_rows
from ._scores import ScoreModel

# By how much, as a share, the squared error may be lower on a model's training rows
# than on others. The error rate then reads too low by about a sixth of this.
_MAX_OPTIMISM = 0.025
# Models with so few distinct scores, such as shallow trees, have other ones in each
# fold. Those say so little about their mean that more optimism is the lesser fault.
_FEW_SCORES, _MAX_OPTIMISM_OF_FEW = 16, 0.1
_COMPARED_ROWS = 5000


def barely_overfit(
    scores: list[ScoreModel],
    folds: CrossFitting,
    X: Table,
    truth: Array,
    sample_weight: Array | None,
) -> bool:
    """Tell whether the folds' models fit their own rows hardly better than others."""
    if not scores[0].has_probabilities:
        return False
    rows = np.unique(folds.rows[: folds.n_tested])
    rows = rows[representative_rows(_COMPARED_ROWS, truth[rows])]
    seen = np.array([np.isin(rows, train) for train, _ in folds.splits])
    # Each row is compared with itself, so it must be new to some and not to others.
    compared = seen.any(axis=0) & ~seen.all(axis=0)
    weights = compared * (1 if sample_weight is None else sample_weight[rows])
    if not weights.any():
        return False
    given = np.array([model.probabilities(take_rows(X, rows)) for model in scores])
    errors = ((given - np.eye(given.shape[-1])[truth[rows]]) ** 2).sum(axis=-1)
    on_own, on_others = (
        weights @ ((errors * kind).sum(axis=0) / np.maximum(kind.sum(axis=0), 1))
        for kind in (seen, ~seen)
    )
    is_coarse = len(np.unique(given[0, :, -1])) <= _FEW_SCORES
    most = _MAX_OPTIMISM_OF_FEW if is_coarse else _MAX_OPTIMISM
    return bool(on_others - on_own <= most * on_others)
