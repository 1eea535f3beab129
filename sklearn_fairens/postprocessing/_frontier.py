"""Rules for stated limits, and for the whole trade-off, from rows already scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from .._selection import (
    Certifier,
    Constraint,
    Evaluations,
    Goal,
    Objective,
    Result,
    SelectionSet,
    pareto_indices,
    report_limits,
)
from .._utils import Array, warn
from ..criteria import Overall
from ..exceptions import WeakModelWarning
from ._fitting import ScoredRows
from ._search import CandidateRule, Membership, RuleSet, RuleSolver, cheapest_class
from ._warnings import warn_of_ties

# Each point is a search of its own, and so many draw a smooth curve.
_FRONTIER_POINTS = 12


@dataclass(frozen=True)
class RuleFinder:
    """Finds rules for the goal of `whole`, which is tied to all rows of `scored`."""

    whole: SelectionSet
    scored: ScoredRows
    n_known: int

    @cached_property
    def rules(self) -> RuleSet:
        """The rules as they are reported: with no labels, by their expected loss."""
        folds, objectives = self.scored.folds, self.whole.goal.objectives
        if self.scored.own_scores and all(
            isinstance(o.criterion, Overall) for o in objectives
        ):
            # Only the groups' models differ by fold, and these rules don't read them.
            rows, first = np.unique(folds.rows, return_index=True)
            return self.rules_on(self.whole.subset(rows), first)
        return self.rules_on(folds.selection(self.whole), slice(None))

    def rules_on(self, selection: SelectionSet, places: Array | slice) -> RuleSet:
        """Return the rules on a selection, whose rows are at `places` in the folds'."""
        scored = self.scored
        estimated = scored.estimated[scored.folds.rows[places]]
        membership = scored.selection.subset(places)
        rules = RuleSet(selection, membership, estimated, self.n_known)
        return rules if scored.labelled else rules.expected

    @cached_property
    def solver(self) -> RuleSolver:
        # Labels can judge a cut-off only on the scores that it will be applied to.
        return RuleSolver(self.rules if self.scored.own_scores else self.rules.expected)

    def _solve(
        self, aims: Mapping[Objective, float], allows_constant: bool
    ) -> CandidateRule:
        found = self.solver.solve(self.whole.goal.aiming_at(aims), allows_constant)
        return self.rules.evaluate(found.rule)

    def within(
        self, constraints: Sequence[Constraint], confidence: float | None
    ) -> tuple[Array, Result, pd.DataFrame]:
        """Return the best rule, what it reaches, and the table of limits."""
        aside, goal = self.scored.aside, self.whole.goal
        if confidence is not None and aside is not None and goal.constraints:
            return self._certified(constraints, confidence, aside)
        best = self._solve(goal.max_unfairness, allows_constant=True)
        warn_of_ties(self.rules, best, self.solver.unlimited)
        if best.meets(goal) and best.result.evaluations.constant:
            _warn_of_limits_met_by_a_constant(goal, self.solver.unlimited)
        return (
            best.rule,
            best.result,
            report_limits(constraints, best.result, kind="rule"),
        )

    def certifier(self, confidence: float) -> Certifier:
        """Return the test on the rows set aside."""
        rows, aside = self.whole.subset(self.scored.aside_rows), self.scored.aside
        if aside is not None and not self.scored.labelled:
            rows = replace(rows, label_shares=aside.label_probabilities)
        return Certifier.of(rows, confidence, np.random.RandomState(self.scored.seed))

    def _certified(
        self, constraints: Sequence[Constraint], confidence: float, aside: Membership
    ) -> tuple[Array, Result, pd.DataFrame]:
        certifier = self.certifier(confidence)
        kept = np.isin(self.scored.aside_rows, certifier.selection.perturbed.rows)
        path = certifier.path(self.solver.unlimited.result)
        return certifier.certify(
            constraints,
            # A constant would pass any test of a gap, and end up as the one certified.
            (self._solve(aims, allows_constant=False).rule for aims in path),
            lambda rule: cheapest_class(aside.costs(rule))[None, kept],
        )

    @cached_property
    def _gaps(self) -> list[Objective]:
        """What the frontier varies: the group limits, if there are any."""
        objectives = list(self.whole.goal.objectives)
        return [
            o for o in objectives if not isinstance(o.criterion, Overall)
        ] or objectives

    def first_axis(self, chosen: Array) -> tuple[str, float, float, float] | None:
        """Return the frontier's label and limit, and a rule's unfairness and loss."""
        if not self._gaps:
            return None
        first, result = self._gaps[0], self.rules.evaluate(chosen).result
        unfairness = float(first.unfairness(result.measurements[first].value))
        return (
            first.label,
            self.whole.goal.max_unfairness[first],
            unfairness,
            result.loss,
        )

    def frontier(self, chosen: Array) -> pd.DataFrame:
        """Tighten all group limits together from none to 0; quotas stay as they are."""
        goal = self.whole.goal
        ends = self.solver.unlimited.result.evaluations.unfairness
        loosest = dict(zip(goal.objectives, ends, strict=True))
        path = [
            goal.max_unfairness
            | {o: o.best + step * (loosest[o] - o.best) for o in self._gaps}
            for step in np.linspace(1, 0, _FRONTIER_POINTS if goal.objectives else 1)
        ]
        found = [self._solve(aims, allows_constant=True) for aims in path]
        found.append(self.rules.evaluate(chosen))
        reached = Evaluations.join(candidate.result.evaluations for candidate in found)
        front = pareto_indices(reached.array, -np.arange(len(found)))
        columns = {
            "error": [found[i].result.error for i in front],
            "loss": reached.loss[front],
        }
        for objective in sorted(goal.objectives, key=lambda o: o not in self._gaps):
            name = objective.label if "unfairness" in columns else "unfairness"
            columns[name] = reached.unfairness[front, goal.objectives.index(objective)]
        return pd.DataFrame(columns)


def _warn_of_limits_met_by_a_constant(goal: Goal, unlimited: CandidateRule) -> None:
    """Name what is in the way, unless the rule is constant without limits too."""
    reached = unlimited.result.evaluations
    for (objective, allowed), value in zip(
        goal.max_unfairness.items(), reached.unfairness, strict=True
    ):
        if value > allowed and not reached.constant:
            measured = unlimited.result.measurements[objective]
            warn(
                "The limits are met by giving nearly everybody one and the same "
                "decision, as no better rule was found within them. Without limits, "
                f"{objective.name} is "
                f"{measured.value:.3g}{measured.describe_widest_gap()}. Loosen the "
                "limits, merge small groups, or use a score with more distinct values.",
                WeakModelWarning,
            )
            return
