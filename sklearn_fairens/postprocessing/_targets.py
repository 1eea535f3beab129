"""What a student is to learn of each row: the teacher's scores, but not its memory."""

import numpy as np

from .._sensitive import take_rows
from .._utils import Array, Table, divide_or_zero
from ._fitting import ScoredRows
from ._model import JointModel
from ._search import Membership

# How far a training row's scores may lean toward its own label or group. A booster's
# lean 0.08 of the way. A deep tree's lean most of it, and no price then turns a row.
_MAX_LEAN = 0.15


def training_scores(model: JointModel, scored: ScoredRows, X: Table) -> Membership:
    """Score the folds' tested rows by the mean of their models, if that is safe.

    The mean teaches better than a single fold's model. But most of it was fitted on the
    row, so it counts only as far as it does not know the row by heart.
    """
    rows = scored.folds.rows[: scored.folds.n_tested]
    unseen = scored.selection.subset(slice(len(rows)))
    out_of_fold = unseen.probabilities
    change = model.predict(take_rows(X, rows)).probabilities - out_of_fold
    lean = max(
        _lean(out_of_fold.sum(axis=1), change.sum(axis=1), scored.truth[rows]),
        _lean(out_of_fold.sum(axis=2), change.sum(axis=2), scored.estimated[rows]),
    )
    share = _MAX_LEAN / max(lean, _MAX_LEAN)
    return Membership(unseen.known, out_of_fold + share * change)


def _lean(probabilities: Array, change: Array, truth: Array) -> float:
    """Return the share of the way to the true classes that a change covers."""
    way = (truth[:, None] == np.arange(probabilities.shape[1])) - probabilities
    return float(divide_or_zero(np.vdot(change, way), np.vdot(way, way)))
