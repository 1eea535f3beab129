"""Learn the weights of a vote from its members' outputs on unseen rows."""

import numpy as np

from ..._members import VoteTable
from ..._selection import Evaluations, Goal, SelectionSet
from ..._utils import Array, first_least
from ._evaluator import Evaluator, thread_mapper
from ._exchange import exchange_search

# Weights are seats in a vote of about this size, shared out by the exchange search.
_SEATS = 24
# Enough for the exchange search to take each of its weights on the loss once.
_ROUNDS = 24


def weight_front(
    outputs: Array,
    selection: SelectionSet,
    goal: Goal,
    rng: np.random.RandomState,
    n_jobs: int | None,
) -> tuple[Array, Evaluations]:
    """Return the weights (vote, member) on the Pareto front, and what they reach.

    `outputs` are labels (members, copies, rows) or probabilities (..., class).
    """
    n_members, n_classes = len(outputs), len(selection.rows.classes)
    uniform = tuple(sorted([*range(n_members)] * -(-_SEATS // n_members)))
    votes = outputs if outputs.ndim == 4 else VoteTable.from_outputs(outputs, n_classes)
    with thread_mapper(n_jobs) as mapper:
        evaluate = Evaluator(votes, np.ones(n_members), selection, mapper)
        front, reached = exchange_search(
            evaluate,
            n_members,
            len(uniform),
            goal,
            _ROUNDS,
            rng,
            repeat=True,
            starts=[uniform],
        )
    seats = np.array([np.bincount(vote, minlength=n_members) for vote in front])
    return seats / seats.sum(axis=1, keepdims=True), reached


def best_weights(weights: Array, reached: Evaluations, *goals: Goal) -> Array:
    """Pick from a front by the first goal that is within reach, or else by the last."""
    for goal in goals:
        best = first_least(goal.cost(reached))
        if goal.excess(reached[best]) == 0:
            break
    return weights[best]
