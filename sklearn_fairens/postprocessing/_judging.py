"""Count a student's decisions so that they describe it on new rows.

A student learns from the tested rows of the folds, so those can flatter it. It may know
them by heart, and their labels and groups have reached it through the other folds'
teachers. The check rows can't flatter it, but they are few. So the folds' teachers,
which decide much as the student does, are counted on all rows that are new to them, and
the check rows add only the student's difference from them. See `CrossFitting`.
"""

from dataclasses import dataclass

import numpy as np

from .._selection import CrossFitting
from .._utils import Array
from ._frontier import RuleFinder
from ._search import RuleSet
from ._student import StudentOutput


def judged_rows(folds: CrossFitting) -> Array:
    """Return the rows of X that a student must decide on: tested, then check rows."""
    return np.concatenate([folds.rows[: folds.n_tested], folds.check])


@dataclass(frozen=True)
class JudgedRows:
    """The teacher's `rules` on the rows by which a student is judged.

    The first `n_by_teacher` are decided by the folds' teachers. The others are the
    student's, and `order` finds them among its `judged_rows`.
    """

    rules: RuleSet
    n_tested: int
    n_by_teacher: int
    order: Array

    @classmethod
    def of(cls, finder: RuleFinder, corrected: bool) -> "JudgedRows":
        """Unless `corrected`, the student's own decisions count on all rows."""
        folds = finder.scored.folds
        n_rows, n_tested, n_check = len(folds.rows), folds.n_tested, len(folds.check)
        tested, check = np.arange(n_tested), np.arange(n_check)
        if corrected:
            selection = folds.selection_with_own(finder.whole)
            rules = finder.rules_on(selection, np.append(np.arange(n_rows), tested))
            order = np.append(n_tested + check, tested)
            return cls(rules, n_tested, n_rows - n_check, order)
        selection = CrossFitting.unsplit(judged_rows(folds)).selection(finder.whole)
        rules = finder.rules_on(selection, np.append(tested, n_rows - n_check + check))
        return cls(rules, n_tested, 0, np.arange(n_tested + n_check))

    def spread(self, output: StudentOutput, targets: Array) -> StudentOutput:
        """Extend a student's output to these rows, by the folds' `targets`."""
        decisions, scores = output.decisions, output.scores
        if scores is None:
            by_teacher = targets[: self.n_by_teacher].argmax(axis=1)
            return StudentOutput(np.append(by_teacher, decisions[self.order]))
        # A teacher takes the student's score of the same rank, so that the two still
        # decide alike at another cut-off.
        wanted = targets[:, self.rules.positive]
        ranks = np.sort(wanted[: self.n_tested]).searchsorted(
            wanted[: self.n_by_teacher]
        )
        ranked = np.argsort(scores[: self.n_tested], kind="stable")
        rows = np.append(ranked.take(ranks, mode="clip"), self.order)
        return output._replace(decisions=decisions[rows], scores=scores[rows])
