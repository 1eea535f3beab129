"""Rules for stated limits, and for the whole trade-off, from rows already scored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .._selection._certificate import Certifier
from .._selection._goal import Constraint, Evaluations, Objective, pareto_indices
from .._selection._results import report_limits
from .._selection._set import Result, SelectionSet
from .._utils._roots import find_root
from .._utils._typing import Array
from ..criteria._overall import Overall
from ._fitting import ScoredRows
from ._model import JointModel, Membership
from ._rule import Candidate, RuleSearch, decide

_FRONTIER_POINTS = 12


@dataclass(frozen=True)
class Rules:
    """Finds rules for the goal of `whole`, which is tied to all rows of `scored`."""

    whole: SelectionSet
    scored: ScoredRows
    n_known: int

    @cached_property
    def search(self) -> RuleSearch:
        folds, estimated = self.scored.folds, self.scored.estimated
        selection = folds.selection(self.whole)
        return RuleSearch(
            selection, self.scored.selection, estimated[folds.rows], self.n_known
        )

    def within(
        self, constraints: Sequence[Constraint], confidence: float | None
    ) -> tuple[Array, Result, pd.DataFrame]:
        """Return the best rule, what it reaches, and the table of limits."""
        aside, rng = self.scored.aside, np.random.RandomState(self.scored.seed)
        if confidence is None or aside is None or not self.whole.goal.constraints:
            best = self.search.solve(self.whole.goal)
            return (
                best.rule,
                best.result,
                report_limits(constraints, best.result, kind="rule"),
            )

        rows = self.whole.subset(self.scored.aside_rows)
        certifier = Certifier.of(rows, confidence, rng)
        kept = np.isin(rows.perturbed.rows, certifier.selection.perturbed.rows)
        path = certifier.path(self.search.unconstrained.result)
        return certifier.certify(
            constraints,
            (candidate.rule for candidate in self._along(path)),
            lambda rule: decide(aside.costs(rule))[None, kept],
        )

    def _along(self, path: list[dict[Objective, float]]) -> Iterator[Candidate]:
        candidate = None
        for ceilings in path:
            candidate = self.search.solve(
                self.whole.goal.aiming_at(ceilings), candidate
            )
            yield candidate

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
        first, result = self._gaps[0], self.search.evaluate(chosen, np.zeros(0)).result
        unfairness = float(first.unfairness(result.measurements[first].value))
        return first.label, self.whole.goal.ceilings[first], unfairness, result.loss

    def frontier(self, chosen: Array) -> pd.DataFrame:
        """Tighten all group limits together from none to 0; quotas stay as they are."""
        goal = self.whole.goal
        ends = self.search.unconstrained.result.evaluations.unfairness
        loosest = dict(zip(goal.objectives, ends, strict=True))
        path = [
            goal.ceilings
            | {o: o.best + step * (loosest[o] - o.best) for o in self._gaps}
            for step in np.linspace(1, 0, _FRONTIER_POINTS if goal.objectives else 1)
        ]
        found = [*self._along(path), self.search.evaluate(chosen, np.zeros(0))]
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


def cut_offs(model: JointModel, rule: Array, positive: int) -> pd.DataFrame:
    """Return, for two classes, the scores that are positive in each known group."""

    def lead(score: float, group: int) -> float:
        known, labels = np.array([group]), np.array([[score, 1 - score]])
        joint = model.joint(
            labels[:, ::-1] if positive else labels, np.ones((1, 1, 2)), known
        )
        (costs,) = Membership(known, joint).costs(rule)
        return costs[1 - positive] - costs[positive]

    rows = []
    for group in range(len(model.known.table)):
        at_zero, at_one = lead(0, group), lead(1, group)
        if at_zero * at_one < 0:
            cut_off = find_root(lead, 0, 1, args=(group,), xtol=1e-14)
            rows.append((model.scores[0].in_own_scale(cut_off), at_one > 0))
        else:
            rows.append((-np.inf if at_zero + at_one > 0 else np.inf, True))
    index = None
    if model.known.positions:
        index = pd.MultiIndex.from_frame(model.known.table, names=model.known.names)
        index = index.get_level_values(0) if index.nlevels == 1 else index
    return pd.DataFrame(rows, index, ["cut_off", "above"])
