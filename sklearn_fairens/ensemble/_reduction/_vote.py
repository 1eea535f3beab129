"""Weigh the members that the reduction fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..._measurement import Simulator
from ..._members import Committee, committee_of, member_outputs, vote_labels
from ..._selection import (
    VOTE_SHARE,
    Certifier,
    Constraint,
    Evaluations,
    Goal,
    Objective,
    Result,
    aim_inside,
)
from ..._utils import Array, draw_seed
from .._search import best_weights, weight_front
from ._reduction import CostSensitiveReduction, FoldModels


@dataclass(frozen=True)
class MemberVote:
    """Votes of the rounds' members, each given as its shares of the weight."""

    members: list[FoldModels]
    reduction: CostSensitiveReduction

    @cached_property
    def outputs(self) -> Array:
        return np.array([member.outputs for member in self.members])

    def committee(self, shares: Array) -> Committee:
        kept, classes = np.flatnonzero(shares), self.reduction.selection.rows.classes
        models = [model for i in kept for model in self.members[i].models]
        committee = committee_of(models, bool(self.reduction.soft), classes)
        return replace(
            committee, weights=np.repeat(shares[kept], len(models) // len(kept))
        )

    def _front(
        self, goal: Goal, rng: np.random.RandomState
    ) -> tuple[Array, Evaluations]:
        if len(self.members) == 1:
            return np.ones((1, 1)), self.members[0].result.evaluations[None]
        selection, n_jobs = self.reduction.held_out, self.reduction.n_jobs
        return weight_front(self.outputs, selection, goal, rng, n_jobs)

    def best(
        self, stated: Goal, rng: np.random.RandomState
    ) -> tuple[Array, Result, Evaluations]:
        """Return the best vote within the limits, its result, and the front.

        What the reduction adds to the `stated` goal yields if it is out of reach.
        """
        selection = self.reduction.held_out
        aims = _aims(self.members[-1].result, Simulator(draw_seed(rng)))
        inner = selection.goal.aiming_at(aims)
        weights, front = self._front(inner, rng)
        fallback = selection.goal.aiming_at(stated.max_unfairness)
        shares = best_weights(weights, front, inner, selection.goal, fallback)
        predicted = vote_labels(self.outputs, shares, len(selection.rows.classes))
        return shares, selection.measure(predicted), front

    def certified(
        self,
        constraints: Sequence[Constraint],
        certifier: Certifier,
        rng: np.random.RandomState,
    ) -> tuple[Array, Result, pd.DataFrame]:
        """Return the most accurate vote that passes the test, or else the fairest."""
        goal = self.reduction.held_out.goal
        goals = [goal.aiming_at(c) for c in certifier.path(self.members[-1].result)]
        weights, front = self._front(goals[len(goals) // 2], rng)
        candidates = dict.fromkeys(
            tuple(best_weights(weights, front, g)) for g in goals
        )
        everyone = self.committee(np.ones(len(self.members)))
        outputs = member_outputs(everyone, certifier.selection.perturbed)

        def predict(shares: Array) -> Array:
            by_model = np.repeat(shares, len(outputs) // len(shares))
            return vote_labels(outputs, by_model, len(everyone.classes))

        return certifier.certify(constraints, map(np.array, candidates), predict)


def _aims(result: Result, simulator: Simulator) -> dict[Objective, float]:
    """Aim inside each limit by half of what chance alone gives a fair model."""
    aims = {}
    for objective, allowed in result.selection.goal.max_unfairness.items():
        floor = result.measurements[objective].unweighted().noise_floor(simulator)
        asked = allowed - np.nan_to_num(objective.oriented(floor)) / 2
        aims[objective] = aim_inside(objective, allowed, VOTE_SHARE, asked)
    return aims
