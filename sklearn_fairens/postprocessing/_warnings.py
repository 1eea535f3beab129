"""Catch mistakes with a given score, ties that spoil a quota, and a poor student."""

from typing import Any

import numpy as np
import pandas as pd

from .._measurement import RATES, as_rate
from .._members import encode, unwrap
from .._sensitive import Attribute
from .._utils import Array, Estimator, Table, warn
from ..criteria import Overall
from ..exceptions import ArgumentWarning, WeakModelWarning
from ._frozen_score import FrozenScore
from ._model import JointModel
from ._search import TIE, CandidateRule, RuleSet, cheapest_class

# A quota counts as filled within this share of itself, or within this many rows.
_CLOSE_SHARE, _CLOSE_ROWS = 0.02, 3
# A student is a poor copy if it follows its teacher on less than this share of the rows
# that get some decision. With fewer such rows, that could be chance.
_POOR_SHARE, _MIN_TAUGHT = 0.4, 20


def check_score_classes(estimator: Estimator, y: Array) -> None:
    """Raise if y has labels that a `FrozenScore` was not told of."""
    score = unwrap(estimator)[1]
    if not isinstance(score, FrozenScore):
        return
    labels, own = np.unique(y).tolist(), score.classes_.tolist()
    if not {*labels} <= {*own}:
        raise ValueError(
            f"y has the labels {labels[:5]}, but the FrozenScore's classes are {own}. "
            "Set its classes to two labels of y: first the one that a low score stands "
            "for, and then the one that a high score stands for."
        )


def warn_of_cost_order(loss: Any, frozen: Estimator, classes: Array) -> None:
    """Warn if unlabelled costs would differ in the order of the model's own classes."""
    is_labelled = isinstance(loss, pd.DataFrame) and {*loss} == {*classes.tolist()}
    if isinstance(loss, str) or is_labelled:
        return
    costs, order = np.asarray(loss), encode(np.asarray(frozen.classes_), classes)
    if len(order) == len(costs) and (costs[np.ix_(order, order)] != costs).any():
        warn(
            f"The costs in loss are read in the sorted order {classes.tolist()}, and "
            f"not in the estimator's order {classes[order].tolist()}. To leave no "
            "doubt, give them as a DataFrame whose index and columns are the labels.",
            ArgumentWarning,
        )


def warn_of_score_as_proxy(
    model: JointModel, rule: Array, X: Table, hidden: list[Attribute]
) -> None:
    """Warn if a blind rule has only a score to go by, and does not follow its order."""
    n_read = X.shape[1] - sum(len(attribute.positions) for attribute in hidden)
    score = unwrap(model.scores[0].estimator)[1]
    if n_read > 1 or not model.groups or not isinstance(score, FrozenScore):
        return
    labels = model.label_probabilities(X)
    decisions = cheapest_class(model.predict(X, labels).costs(rule))
    if np.count_nonzero(np.diff(decisions[labels[:, 1].argsort()])) > 1:
        warn(
            "X has no column but the score from which to estimate the groups, as the "
            "rule must when it does not read the sensitive attribute. So it meets the "
            "limits by rejecting some scores while accepting worse ones, which is hard "
            "to defend. Add other columns to X, or set use_attribute=True.",
            ArgumentWarning,
        )


def warn_of_ties(
    rules: RuleSet, chosen: CandidateRule, unlimited: CandidateRule
) -> None:
    """Warn if a quota binds, and the rows that would fill it can't be told apart."""
    selection = rules.selection
    if len(selection.rows.positives) > 1:
        return
    (positive,), weights = selection.rows.positives, selection.label_weights.sum(axis=0)
    costs = rules.costs(chosen.rule)
    leads = np.delete(costs, positive, axis=1).min(axis=1) - costs[:, positive]
    selected = chosen.decisions == positive
    for objective, allowed in selection.goal.max_unfairness.items():
        quota = objective.criterion
        if (
            not isinstance(quota, Overall)
            or as_rate(quota.rate) != RATES["selection_rate"]
        ):
            continue
        wanted = objective.oriented(unlimited.result.measurements[objective].value)
        bound = objective.oriented(allowed)
        share = chosen.result.measurements[objective].value
        close = max(_CLOSE_SHARE * bound, _CLOSE_ROWS / len(leads))
        if wanted <= allowed or abs(bound - share) <= close:
            continue
        nearest = leads[~selected].max() if share < bound else leads[selected].min()
        tied = weights @ (np.abs(leads - nearest) <= TIE) / weights.sum()
        if tied > abs(bound - share):
            warn(
                f"Ties keep the quota of {bound:.4g} from being filled exactly: "
                f"{share:.1%} are selected, because the {tied:.1%} of the rows next to "
                "the cut-off all have the same score, and equal scores get equal "
                "decisions. Use a score with more distinct values, or break the ties "
                "by a column of your choice.",
                WeakModelWarning,
            )


def warn_of_poor_copy(
    student: Array, asked: Array, taught: Array, classes: Array
) -> None:
    """Warn if a student mostly misses one of its teacher's decisions on unseen rows.

    Those are `asked` under the user's limits, and `taught` under a certificate's
    stricter ones. A student that follows either is not at fault.
    """
    missed = _mostly_missed(student, asked, classes)
    if missed and _mostly_missed(student, taught, classes):
        label, share = missed
        warn(
            "The student is a poor copy of the teacher: where the teacher gives "
            f"{label!r}, the student agrees on only {share:.0%} of the unseen rows. "
            "Use a larger student. If it is a gradient boosting model, its training "
            "may have diverged: lower its learning rate, or give it an L2 penalty.",
            WeakModelWarning,
        )


def _mostly_missed(
    student: Array, teacher: Array, classes: Array
) -> tuple[Any, float] | None:
    """Return the first such decision, and the share of it that the student follows."""
    for position, label in enumerate(classes.tolist()):
        follows = student[teacher == position] == position
        if len(follows) >= _MIN_TAUGHT and follows.mean() < _POOR_SHARE:
            return label, float(follows.mean())
    return None
