"""Express a rule in scikit-learn's own classes, in the one case that they allow."""

import pandas as pd
from sklearn.frozen import FrozenEstimator

from .._members import DISTIL_IT, plain_copy, unwrap, with_cut_off
from .._utils import TOLERANCE, Estimator
from ._frozen_score import FrozenScore
from ._model import JointModel


def export_rule(
    model: JointModel, cut_offs: pd.DataFrame | None, hides: bool, positive: int
) -> Estimator:
    """Return the model behind one cut-off, or say what else the rule needs."""
    if reason := _why_not(model, cut_offs, hides):
        raise ValueError(f"No scikit-learn class can express {reason}. {DISTIL_IT}")
    assert cut_offs is not None
    estimator = model.scores[0].estimator
    if isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    position = list(estimator.classes_).index(model.scores[0].classes[positive])
    cut_off = float(cut_offs["cut_off"].iloc[0])
    # A score at the cut-off gets the first class here, and the positive one there.
    cut_off += TOLERANCE if positive else -TOLERANCE
    return plain_copy(with_cut_off(estimator, cut_off, position))


def _why_not(
    model: JointModel, cut_offs: pd.DataFrame | None, hides: bool
) -> str | None:
    if hides or model.groups:
        return (
            "a blind rule, which hides the sensitive attribute from the model or "
            "estimates it from the other columns"
        )
    if cut_offs is None:
        return "a rule for more than two classes"
    if len(model.scores) > 1:
        return "a rule that averages the folds' models (estimator was not frozen)"
    if isinstance(unwrap(model.scores[0].estimator)[1], FrozenScore):
        return "a rule on a FrozenScore (its cut_offs_ are all that it takes to decide)"
    if len(cut_offs.drop_duplicates()) > 1 or not cut_offs["above"].all():
        return "a cut-off for each group"
    return None
