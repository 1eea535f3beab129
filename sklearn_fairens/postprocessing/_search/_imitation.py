"""Correct a rule's prices, or a cut-off, by what a student of the rule has reached.

A student blurs the rule that it copies, so it misses the limits on one side or the
other. But its counts answer a change of the prices much as the rule's own do. So the
smooth problem is anchored at the student's counts, which gives a step of Newton's
method for all prices at once.
"""

from collections.abc import Mapping

import numpy as np

from ..._selection import Goal, Objective, SelectionSet
from ..._utils import Array
from ._line import best_on_line
from ._prices import near_rows, price_directions
from ._rules import CandidateRule, Membership, RuleSet
from ._smooth_problem import LeastShare, SmoothProblem
from ._soft_counts import SoftCounts, temperature_for

# A ratio draws the prices toward selecting nobody, so a step keeps this much of the
# rarer decision.
_KEPT_SHARE = 0.8


def target_temperature(rules: RuleSet, rule: CandidateRule) -> float:
    """Return the temperature at which a rule's costs give a student's targets.

    It blurs about as many rows as get an unusual decision, whatever the costs' scale.
    """
    return temperature_for(rules.costs(rule.rule), near_rows(rules, rule)[0])


def repriced(
    rules: RuleSet,
    teacher: CandidateRule,
    student: CandidateRule,
    aims: Mapping[Objective, float],
) -> CandidateRule:
    """Return the rule whose student should reach the `aims` at the least loss."""
    temperature = temperature_for(
        rules.costs(teacher.rule), near_rows(rules, teacher)[1]
    )
    directions = price_directions(rules, student)
    soft = SoftCounts.of(rules, student, directions, temperature, anchored=True)
    least = None
    if rules.n_classes == 2 and any(o.criterion.is_ratio for o in aims):
        shares = teacher.result.confusion.sum(axis=0) / teacher.result.confusion.sum()
        least = LeastShare(int(shares.argmin()), _KEPT_SHARE * shares.min())
    return rules.evaluate(soft.rule(SmoothProblem(rules, soft, aims, least).solve()))


def best_cut_off(
    selection: SelectionSet,
    goal: Goal,
    scores: Array,
    start: float,
    max_changes: int | None,
) -> float:
    """Return the best cut-off on scores for the positive class, of two classes.

    It gives at most about `max_changes` rows another decision than `start` does.
    """
    values, ranks = np.unique(scores, return_inverse=True)
    # As shares of the ranks, scores are in one unit, and no two are nearly tied.
    shares = (ranks + 0.5) / len(values)
    positive, nobody = selection.rows.positives[-1], np.zeros(len(scores), np.intp)
    by_class = np.column_stack([1 - shares, shares])[:, None, :: 1 if positive else -1]
    rules = RuleSet(selection, Membership(nobody, by_class), nobody, 1)

    at_start = values.searchsorted(start) / len(values)
    mistakes = np.broadcast_to(1 - np.eye(2), rules.shape)
    against = rules.against(positive)
    rule = rules.evaluate(mistakes + (2 * at_start - 1) * against)
    best = best_on_line(rules, goal, rule, against, max_changes)

    selected, finite = best.decisions == positive, np.isfinite(scores)
    below = scores[finite & ~selected].max(initial=-np.inf)
    above = scores[finite & selected].min(initial=np.inf)
    if np.isinf(below) or np.isinf(above):
        # Past all scores, or at the lowest.
        return float(above if np.isinf(below) else np.nextafter(below, np.inf))
    # There may be no number between the two.
    middle = below / 2 + above / 2
    return float(middle if middle > below else above)
