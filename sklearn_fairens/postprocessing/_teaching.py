"""Search for the targets and the cut-off with which a student meets the limits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .._members import with_cut_off
from .._selection import (
    STUDENT_SHARE,
    Goal,
    Objective,
    Result,
    aim_inside,
    counts_mistakes,
)
from .._utils import Array, Estimator, Progress, rounded
from ..criteria import Overall
from ._frontier import RuleFinder
from ._judging import JudgedRows
from ._search import (
    CandidateRule,
    Membership,
    best_cut_off,
    further_inside,
    repriced,
    target_temperature,
    without_group_limits,
)
from ._student import StudentFitting, StudentOutput, has_scores, output_of

# A cut-off of ours needs a wrapper, which ONNX and SHAP don't take. So it must lower
# the loss by this share, or by the second where a quota or the loss calls for it.
_CUT_OFF_GAIN, _GAIN_IF_CALLED_FOR = 0.05, 0.005
# The search stops once another fit promises to lower the loss by less than this share.
_WORTH_A_FIT = 0.003
# After this many fits that all miss the limits, each miss moves the aims further in.
_PATIENCE = 3
# A cut-off may change at most this many times the rows that get the rarer decision. Far
# enough out, any ratio is met by selecting nearly everybody.
_CUT_OFF_REACH = 3
# A certificate's aims lie far inside the limits. They are not worth a distant cut-off,
# which would meet them by luck and then fail the test.
_REACH_FOR_AIMS = 0.15
# A blurred decision has targets near 0. Those under this share of a class's mean are
# left out: at most so much of its weight, and on Adult a third of the student's rows.
_NEGLIGIBLE = 0.01
# Each candidate for a certificate starts from the last, and so needs few fits.
_FITS_AFTER_FIRST = 2


@dataclass(frozen=True)
class Student:
    """A fitted `learner`, with its `output` on the `rows` by which it is judged.

    It was taught by the `rule`. With no `cut_off`, its own decisions count.
    """

    learner: Estimator
    rule: Array
    rows: JudgedRows
    output: StudentOutput
    cut_off: float | None = None

    @cached_property
    def own_decisions(self) -> Array:
        if self.cut_off is None or self.output.scores is None:
            return self.output.decisions
        positive = self.rows.rules.positive
        return np.where(self.output.scores >= self.cut_off, positive, 1 - positive)

    @property
    def decisions(self) -> Array:
        return self.rows.decisions(self.own_decisions)

    @cached_property
    def expected(self) -> Result:
        """What it reaches, with the steadier loss that the teacher expects."""
        return self.rows.rules.expected.selection.measure(self.decisions[None])

    @property
    def result(self) -> Result:
        """What it reaches by the labels, if there are any."""
        return self.rows.rules.selection.measure(self.decisions[None])

    def meets(self, goal: Goal) -> bool:
        return not goal.excess(self.expected.evaluations)

    def at_best_cut_off(self, goal: Goal, max_changes: int | None) -> "Student":
        scores, own = self.output.scores, self.output.own_cut_off
        if scores is None or own is None:
            return self
        selection = self.rows.rules.expected.selection
        cut_off = best_cut_off(
            selection, goal, self.rows.scores(scores), own, max_changes
        )
        return replace(self, cut_off=cut_off)

    def next_rule(self, aims: Mapping[Objective, float]) -> tuple[Array, float]:
        """Return the rule to copy for these aims, and the loss that it promises."""
        rules = self.rows.rules.expected
        before = rules.evaluate(self.rule)
        own = CandidateRule(self.rule, self.decisions, self.expected)
        after = repriced(rules, before, own, aims)
        return after.rule, self.expected.loss + after.result.loss - before.result.loss


class StudentChoice(NamedTuple):
    """The best `student` for some limits, and the `teacher`'s best rule for them."""

    student: Student
    teacher: Array


@dataclass
class Teaching:
    """Fits students to the rules that `finder` gives, on their training `scores`."""

    finder: RuleFinder
    scores: Membership
    fitting: StudentFitting
    progress: Progress
    n_fits: int = field(default=0, init=False)
    # The last student of a rule's decisions, from which the next search goes on.
    _last: Student | None = field(default=None, init=False)

    @cached_property
    def within_limits(self) -> CandidateRule:
        """The teacher's best rule for the user's limits, and not a certificate's."""
        return self.finder.solver.solve(self.finder.whole.goal, allows_constant=False)

    def candidates(
        self, path: list[dict[Objective, float]], max_fits: int
    ) -> Iterator[StudentChoice]:
        """Yield the best student for each set of limits, as it is asked for."""
        for limits in path:
            yield self.best(limits, max_fits, _REACH_FOR_AIMS)
            max_fits = min(max_fits, _FITS_AFTER_FIRST)

    def best(
        self,
        limits: Mapping[Objective, float],
        max_fits: int,
        reach: float = _CUT_OFF_REACH,
    ) -> StudentChoice:
        """Return the student with the least loss within limits, or else the nearest."""
        goal = self.finder.whole.goal.aiming_at(limits)
        teacher = self.finder.solver.solve(goal, allows_constant=False)
        found, n_before = [], self.n_fits
        if self._follows_probabilities(teacher.rule):
            found.append(self._of_probabilities(goal, teacher.rule))
            if found[0].meets(goal):
                return StudentChoice(found[0], teacher.rule)
        max_fits -= self.n_fits - n_before
        found += self._of_decisions(goal, teacher, max_fits, reach)
        return StudentChoice(self._best_of(goal, *found), teacher.rule)

    def decider(self, choice: StudentChoice) -> Estimator:
        """Return the model that makes a student's decisions from the user's rows."""
        model = self.fitting.whole(choice.student.learner)
        return with_cut_off(model, choice.student.cut_off, self.finder.rules.positive)

    def _follows_probabilities(self, rule: Array) -> bool:
        """Tell whether a student of the probabilities could decide as the rule does."""
        if np.ptp(rule, axis=(0, 1)).any():
            return False
        if len(rule.T) == 2 and has_scores(self.fitting.learner):
            return True
        is_unlimited = np.array_equal(rule, self.finder.solver.unlimited.rule)
        return is_unlimited and counts_mistakes(self.finder.whole.loss)

    def _of_probabilities(self, goal: Goal, rule: Array) -> Student:
        """Copy the probabilities, and cut them as the loss and any quota ask."""
        quotas, own = without_group_limits(goal), replace(self._probable, rule=rule)
        first = self._best_of(quotas, own, own.at_best_cut_off(quotas, None))
        if (rows := self._rows_for(first)) is first.rows:
            return first
        own = replace(own, rows=rows)
        return self._best_of(quotas, own, own.at_best_cut_off(quotas, None))

    @cached_property
    def _probable(self) -> Student:
        unlimited = self.finder.solver.unlimited.rule
        return self._fit(unlimited, self.scores.label_probabilities, negligible=0)

    def _of_decisions(
        self, goal: Goal, teacher: CandidateRule, max_fits: int, reach: float
    ) -> list[Student]:
        """Copy a rule, correct its prices by what the copy reaches, and so on."""
        # Limits from both sides may leave no inside to aim at.
        pinned = self.finder.rules.selection.tolerances
        aims = {
            o: aim_inside(o, allowed, 0 if o in pinned else STUDENT_SHARE)
            for o, allowed in goal.max_unfairness.items()
        }
        rule = teacher.rule if self._last is None else self._last.next_rule(aims)[0]
        temperature = target_temperature(self.finder.solver.rules, teacher)
        n_rarer = np.bincount(teacher.decisions, minlength=2).min()
        found: list[Student] = []
        promises, has_met = [], False
        for n_fits in range(1, max_fits + 1):
            targets = softmax(-self.scores.costs(rule) / temperature, axis=1)
            own = self._fit(rule, targets)
            rows = found[0].rows if found else self._rows_for(own)
            self._last = own = replace(own, rows=rows)
            found += [own, own.at_best_cut_off(goal, int(reach * n_rarer) + 1)]
            if not goal.constraints:
                break
            has_met |= own.meets(goal)
            if n_fits >= _PATIENCE and not has_met:
                aims = further_inside(aims, goal, own.expected)
            rule, promised = own.next_rule(aims)
            # Each promise has one student's noise in it, so they are averaged.
            promises.append(promised)
            enough = (1 + _WORTH_A_FIT) * goal.loss_cost(sum(promises) / n_fits)
            if min(self._cost(goal, student) for student in found) <= enough:
                break
        return found

    def _fit(
        self, rule: Array, targets: Array, negligible: float = _NEGLIGIBLE
    ) -> Student:
        self.n_fits += 1
        self.progress.start(f"Fitting the student, round {self.n_fits}")
        learner, fitting = self.fitting.fit(targets, negligible), self.fitting
        positive = self.finder.rules.positive
        output = output_of(learner, fitting.judged, fitting.classes, positive)
        cut_off = None if output.cuts_its_scores else output.own_cut_off
        return Student(learner, rule, self._plain_rows, output, cut_off)

    @cached_property
    def _plain_rows(self) -> JudgedRows:
        return JudgedRows.as_they_are(self.finder)

    def _rows_for(self, student: Student) -> JudgedRows:
        """Return the rows on which students like this one are not flattered."""
        has_checks = len(self.finder.scored.folds.check)
        if not (has_checks and self.fitting.may_memorise(student.learner)):
            return self._plain_rows
        return JudgedRows.corrected(self.finder, student.rule, student.own_decisions)

    def _best_of(self, goal: Goal, *students: Student) -> Student:
        return min(students, key=lambda student: self._cost(goal, student))

    def _cost(self, goal: Goal, student: Student) -> float:
        cost = float(rounded(goal.cost(student.expected.evaluations)))
        if student.cut_off is None or (goal.constraints and not goal.is_within(cost)):
            return cost
        is_called_for = not counts_mistakes(self.finder.whole.loss) or any(
            isinstance(o.criterion, Overall) for o in goal.objectives
        )
        gain = _GAIN_IF_CALLED_FOR if is_called_for else _CUT_OFF_GAIN
        return cost + gain * abs(cost)
