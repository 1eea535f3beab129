"""Count a student's decisions so that they describe it on new rows.

A student learns from the tested rows of the folds, so those flatter it. It may know
them by heart, and their labels and groups have reached it through the teacher. The
check rows can't flatter it, but they are few. So it is counted on all rows, and its
optimism is taken off:

    optimism = (student - teacher) on the tested rows
             - (student - teacher) on the check rows.

The teacher here is each fold's own, to which both kinds of rows are new. It cancels in
the mean, and takes most of the noise with it, as it mostly decides as the student does.

The optimism is measured once, on the first student of a search. Measured on each, its
noise would decide which of them meets a limit.
"""

from dataclasses import dataclass

import numpy as np

from .._measurement import Repeats
from .._selection import BIAS_MARGIN, CrossFitting, SelectionSet
from .._utils import Array
from ._frontier import RuleFinder
from ._search import RuleSet, cheapest_class

# Half of a group's measured optimism is trusted if its noise is as large as an optimism
# may be. That is this much for a small booster on a few thousand rows, and this many
# times the optimism in the error of all rows, which shows a student that memorises.
_USUAL_OPTIMISM, _TIMES_THAT_OF_ERROR = 0.02, 2


def judged_rows(folds: CrossFitting) -> Array:
    """Return the rows of X that a student must decide on: tested, then check rows."""
    return folds.rows[_own_places(folds)]


def _own_places(folds: CrossFitting) -> Array:
    n_rows = len(folds.rows)
    return np.r_[: folds.n_tested, n_rows - len(folds.check) : n_rows]


@dataclass(frozen=True)
class JudgedRows:
    """The teacher's `rules` on the `judged_rows`, and on more that undo the optimism.

    Those come in pairs of opposite weight, whose decisions are `fixed`.
    """

    rules: RuleSet
    fixed: Array

    @classmethod
    def as_they_are(cls, finder: RuleFinder) -> "JudgedRows":
        """Judge a student that can't be flattered, or that a certificate will test."""
        folds = finder.scored.folds
        selection = CrossFitting.unsplit(judged_rows(folds)).selection(finder.whole)
        return cls(finder.rules_on(selection, _own_places(folds)), np.zeros(0, np.intp))

    @classmethod
    def corrected(cls, finder: RuleFinder, rule: Array, student: Array) -> "JudgedRows":
        """Take off the optimism of a student of the `rule`, given its decisions."""
        folds, whole = finder.scored.folds, finder.whole
        n_tested, n_check = folds.n_tested, len(folds.check)
        # The folds' rows are the tested ones, and then the check rows for each fold.
        teacher = cheapest_class(finder.scored.selection.costs(rule))[:-n_check]
        own = np.append(student[:n_tested], [student[n_tested:]] * len(folds.splits))
        shares = np.repeat([len(test) / n_check for _, test in folds.splits], n_check)

        differs = own != teacher
        on_check = differs[n_tested:].reshape(-1, n_check).mean(axis=0)
        places = np.flatnonzero(differs)
        rows = folds.rows[places]
        weights = np.append(-np.ones(n_tested), shares)[places]
        truth = whole.rows.truth[rows]
        of_error = weights @ (1.0 * (own[places] == truth) - (teacher[places] == truth))
        usual = np.hypot(_USUAL_OPTIMISM, _TIMES_THAT_OF_ERROR * of_error / n_tested)
        noise = _variances(whole, folds.check, on_check)[rows] / usual**2
        weights /= 1 + noise
        # As in `CrossFitting`, the interval allows for what is not taken off.
        doubt = BIAS_MARGIN * np.sqrt(noise) * (places >= n_tested)

        plain = np.ones(n_tested + n_check)
        every = np.concatenate([_own_places(folds), places, places])
        selection = whole.subset(folds.rows[every]).repeated(
            Repeats(folds.rows[every], np.concatenate([0 * plain, doubt, doubt])),
            np.concatenate([plain, weights, -weights]),
        )
        fixed = np.append(own[places], teacher[places])
        return cls(finder.rules_on(selection, every), fixed)

    def decisions(self, own: Array) -> Array:
        """Return the decisions on all these rows, from a student's own."""
        return np.append(own, self.fixed)

    def scores(self, own: Array) -> Array:
        """Return scores for all these rows, so that no cut-off turns a `fixed` one."""
        ends = np.where(self.fixed == self.rules.positive, np.inf, -np.inf)
        return np.append(own, ends)


def _variances(whole: SelectionSet, check: Array, differences: Array) -> Array:
    """Return, for each row, the variance of its group's measured optimism.

    A rate that reads the labels rests on the group's rows of one label.
    """
    truth = whole.rows.truth
    by_label = any(o.criterion.reads_labels for o in whole.goal.objectives)
    kinds, noise = truth * by_label, np.empty(len(truth))
    for kind in np.unique(kinds):
        rows, own = np.flatnonzero(kinds == kind), differences[kinds[check] == kind]
        sizes = whole.subset(rows).group_sizes() * len(check) / len(truth)
        noise[rows] = (own @ own + 1) / (len(own) + 1) / sizes
    return noise
