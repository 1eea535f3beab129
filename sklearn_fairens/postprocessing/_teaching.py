"""Search for the targets and the cut-off with which a student meets the limits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._members import with_cut_off
from .._selection import (
    STUDENT_SHARE,
    Goal,
    Objective,
    Result,
    aim_inside,
    counts_mistakes,
    has_few_parameters,
)
from .._utils import Array, Estimator, Progress, rounded
from ..criteria import Overall
from ._frontier import RuleFinder
from ._judging import JudgedRows
from ._search import (
    CandidateRule,
    best_cut_off,
    further_inside,
    repriced,
    target_temperature,
    without_group_limits,
)
from ._student import StudentFitting, StudentOutput, has_scores, output_of
from ._targets import Targets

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
    def decisions(self) -> Array:
        if self.cut_off is None or self.output.scores is None:
            return self.output.decisions
        positive = self.rows.rules.positive
        return np.where(self.output.scores >= self.cut_off, positive, 1 - positive)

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
        cut_off = best_cut_off(selection, goal, scores, own, max_changes)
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
    """Fits students to the rules that `finder` gives, and counts the fits."""

    finder: RuleFinder
    targets: Targets
    fitting: StudentFitting
    progress: Progress
    n_fits: int = field(default=0, init=False)
    # The last student of a rule's decisions, from which the next search goes on.
    _last: Student | None = field(default=None, init=False)

    def candidates(
        self, path: list[dict[Objective, float]], max_fits: int
    ) -> Iterator[StudentChoice]:
        """Yield the best student for each set of limits, as it is asked for."""
        for limits in path:
            yield self.best(limits, max_fits)
            max_fits = min(max_fits, _FITS_AFTER_FIRST)

    def best(self, limits: Mapping[Objective, float], max_fits: int) -> StudentChoice:
        """Return the student with the least loss within limits, or else the nearest."""
        goal = self.finder.whole.goal.aiming_at(limits)
        teacher = self.finder.solver.solve(goal, allows_constant=False)
        found, n_before = [], self.n_fits
        if self._follows_probabilities(teacher.rule):
            own = self._of_probabilities
            cut = own.at_best_cut_off(without_group_limits(goal), None)
            found.append(self._best_of(without_group_limits(goal), own, cut))
            if found[0].meets(goal):
                return StudentChoice(found[0], teacher.rule)
        found += self._of_decisions(goal, teacher, max_fits - (self.n_fits - n_before))
        return StudentChoice(self._best_of(goal, *found), teacher.rule)

    def decider(self, choice: StudentChoice) -> Estimator:
        """Return the model that makes a student's decisions from the user's rows."""
        model, cut_off = (
            self.fitting.whole(choice.student.learner),
            choice.student.cut_off,
        )
        return with_cut_off(model, cut_off, self.finder.rules.positive)

    def _follows_probabilities(self, rule: Array) -> bool:
        """Tell whether a student of the probabilities could decide as the rule does."""
        if np.ptp(rule, axis=(0, 1)).any():
            return False
        if len(rule.T) == 2 and has_scores(self.fitting.learner):
            return True
        is_unlimited = np.array_equal(rule, self.finder.solver.unlimited.rule)
        return is_unlimited and counts_mistakes(self.finder.whole.loss)

    @cached_property
    def _of_probabilities(self) -> Student:
        unlimited = self.finder.solver.unlimited.rule
        return self._fit(unlimited, *self.targets.probabilities())

    def _of_decisions(
        self, goal: Goal, teacher: CandidateRule, max_fits: int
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
        for n_fits in range(1, max_fits + 1):
            self._last = own = self._fit(
                rule, *self.targets.decisions(rule, temperature)
            )
            found += [own, own.at_best_cut_off(goal, _CUT_OFF_REACH * n_rarer + 1)]
            if not goal.constraints:
                break
            if n_fits >= _PATIENCE and not any(s.meets(goal) for s in found[::2]):
                aims = further_inside(aims, goal, own.expected)
            rule, promised = own.next_rule(aims)
            enough = (1 + _WORTH_A_FIT) * goal.loss_cost(promised)
            if min(self._cost(goal, student) for student in found) <= enough:
                break
        return found

    def _fit(self, rule: Array, targets: Array, of_folds: Array) -> Student:
        """Fit a student to `targets`, and judge it beside those `of_folds`."""
        self.n_fits += 1
        self.progress.start(f"Fitting the student, round {self.n_fits}")
        learner, fitting = self.fitting.fit(targets), self.fitting
        positive = self.finder.rules.positive
        output = output_of(learner, fitting.judged, fitting.classes, positive)
        is_small = has_few_parameters(learner, len(targets))
        rows = self._own_rows if is_small else self._corrected_rows
        cut_off = None if output.cuts_its_scores else output.own_cut_off
        return Student(learner, rule, rows, rows.spread(output, of_folds), cut_off)

    @cached_property
    def _own_rows(self) -> JudgedRows:
        return JudgedRows.of(self.finder, corrected=False)

    @cached_property
    def _corrected_rows(self) -> JudgedRows:
        if not len(self.finder.scored.folds.check):
            return self._own_rows  # A certificate will judge the student.
        return JudgedRows.of(self.finder, corrected=True)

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
