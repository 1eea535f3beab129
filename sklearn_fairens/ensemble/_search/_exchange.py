"""The default search: a Pareto archive, and swaps of one member for another."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np

from ..._selection import Evaluations, Goal, pareto_indices
from ..._utils import TOLERANCE, Array, tracked

Vote: TypeAlias = tuple[int, ...]
Cost: TypeAlias = Callable[[Evaluations], Array]

# Weights on the loss for the rounds that cover the front: its ends, then between.
_COVER = (1.0, 0.0, 0.75, 0.25, 0.9, 0.1, 0.6, 0.4)
# The price of breaking a limit, in units of the loss's range.
_PRICES = (1.0, 0.25, 4.0)
# A round takes time in proportion to the members, so by default their product is fixed,
# within these numbers of rounds.
_MEMBER_ROUNDS, _MIN_ROUNDS, _MAX_ROUNDS = 1600, 16, 120


def default_rounds(n_members: int) -> int:
    """Return more rounds for small ensembles, where a round is cheap."""
    return int(np.clip(_MEMBER_ROUNDS // n_members, _MIN_ROUNDS, _MAX_ROUNDS))


def exchange_search(
    evaluate: Callable[[Vote], Evaluations],
    n_members: int,
    max_size: int,
    goal: Goal,
    n_rounds: int,
    rng: np.random.RandomState,
    *,
    repeat: bool = False,
    starts: Iterable[Vote] = (),
    verbose: int = 0,
) -> tuple[list[Vote], Evaluations]:
    """Return the undominated votes found, by rising loss, and their values.

    `evaluate(vote)` gives the values of the vote plus each member, then of the vote
    itself. With `repeat`, a member may hold several seats, which makes the search
    one for weights. Each round descends until no swap, addition or removal helps.
    The rounds take turns: from the best vote shaken up, along the front, and from a
    random vote.
    """
    search = _Search(evaluate, n_members, max_size, repeat, rng)
    for start in (*starts, search.grow(goal.cost)):
        search.descend(start, goal.cost)
    for i in tracked(range(1, n_rounds), n_rounds - 1, "Searching", verbose):
        turn, kind = divmod(i - 1, 3)
        cost: Cost = goal.cost
        if goal.constraints:
            cost = partial(goal.relaxed_cost, price=_PRICES[turn % len(_PRICES)])
        if kind == 0:
            start = search.shake(search.best(goal.cost))
        elif kind == 1 and turn < len(_COVER):
            cost = partial(goal.blended_cost, accuracy_weight=_COVER[turn])
            start = search.best(cost)
        else:
            start = search.resize((), rng.randint((max_size + 1) // 2, max_size + 1))
        end = search.descend(start, cost)
        if goal.constraints and kind != 1:
            search.descend(end, goal.cost)

    settled = None
    while (best := search.best(goal.cost)) != settled:
        search.descend(best, goal.cost)
        settled = best
    return search.votes, search.values


def _with(vote: Vote, member: int) -> Vote:
    return tuple(sorted((*vote, int(member))))


class _Search:
    """Every vote measured so far, and the archive of the undominated ones.

    Its moves compare costs unrounded. They come from counts, and so are the same on any
    machine, and a seed then picks the members that it picked in earlier releases.
    """

    def __init__(
        self,
        evaluate: Callable[[Vote], Evaluations],
        n_members: int,
        max_size: int,
        repeat: bool,
        rng: np.random.RandomState,
    ) -> None:
        self.evaluate, self.n_members, self.max_size = evaluate, n_members, max_size
        self.repeat, self.rng = repeat, rng
        self.seen: dict[Vote, tuple[Array, Evaluations]] = {}
        self.unarchived: list[Vote] = []
        self.votes: list[Vote] = []
        self.values = Evaluations(np.empty((0, 0)))

    def options(self, base: Vote) -> tuple[Array, Evaluations]:
        """Return the members that may join `base` (m for none), and the values."""
        if base not in self.seen:
            allowed = np.ones(self.n_members + 1, dtype=bool)
            allowed[list(base)] = self.repeat
            allowed[-1] = bool(base)
            self.seen[base] = np.flatnonzero(allowed), self.evaluate(base)[allowed]
            self.unarchived.append(base)
        return self.seen[base]

    def join(self, base: Vote, member: int) -> Vote:
        return base if member == self.n_members else _with(base, member)

    def grow(self, cost: Cost) -> Vote:
        """Add the best member until the vote is full."""
        vote: Vote = ()
        while len(vote) < self.max_size:
            members, values = self.options(vote)
            real = members < self.n_members
            vote = _with(vote, members[real][cost(values[real]).argmin()])
        return vote

    def descend(self, vote: Vote, cost: Cost) -> Vote:
        """Take the first helpful move until there is none."""
        members, values = self.options(vote[:-1])
        lowest = cost(values[members == vote[-1]])[0]
        bases = self._bases(vote)
        while bases:
            base = bases.pop()
            members, values = self.options(base)
            costs = cost(values)
            best = costs.argmin()
            if costs[best] < lowest - TOLERANCE:
                vote, lowest = self.join(base, members[best]), costs[best]
                bases = self._bases(vote)
        return vote

    def _bases(self, vote: Vote) -> list[Vote]:
        """Return, shuffled, the vote less each member, and itself if it may grow."""
        bases = list(dict.fromkeys(vote[:i] + vote[i + 1 :] for i in range(len(vote))))
        if len(vote) < self.max_size:
            bases.append(vote)
        return [bases[i] for i in self.rng.permutation(len(bases))]

    def shake(self, vote: Vote) -> Vote:
        """Replace a third of the members, and perhaps change the size by up to two."""
        size = np.clip(len(vote) + self.rng.randint(-2, 3), 1, self.max_size)
        n_kept = max(0, min(size, len(vote)) - max(2, len(vote) // 3))
        return self.resize(self.rng.permutation(vote)[:n_kept].tolist(), size)

    def resize(self, kept: Sequence[int], size: int) -> Vote:
        """Fill the vote up with random members."""
        if self.repeat:
            odds = self.rng.dirichlet(np.full(self.n_members, 0.5))
            new = self.rng.choice(self.n_members, size - len(kept), p=odds)
        else:
            free = np.setdiff1d(np.arange(self.n_members), kept)
            new = self.rng.choice(free, size - len(kept), replace=False)
        return tuple(sorted([*kept, *new.tolist()]))

    def best(self, cost: Cost) -> Vote:
        """Bring the archive up to date, and return its best vote."""
        if self.unarchived:
            self._archive()
        return self.votes[cost(self.values).argmin()]

    def _archive(self) -> None:
        bases = [*self.votes, *self.unarchived]
        members = [np.array([self.n_members])] * len(self.votes)
        members += [self.seen[base][0] for base in self.unarchived]
        origin = np.repeat(np.arange(len(bases)), [len(m) for m in members])
        added = np.concatenate(members)
        archived = [self.values] if self.votes else []
        values = Evaluations.join(archived + [self.seen[b][1] for b in self.unarchived])
        sizes = np.array([len(base) for base in bases])[origin] + (
            added < self.n_members
        )
        front = pareto_indices(values.array, sizes)
        self.votes = [self.join(bases[origin[i]], added[i]) for i in front]
        self.values, self.unarchived = values[front], []
