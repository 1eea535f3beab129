"""POAF as published."""

from collections.abc import Callable

import numpy as np

from ..._selection import Evaluations
from ..._utils import rounded, tracked
from ._exchange import Vote


def published_search(
    evaluate: Callable[[Vote], Evaluations],
    loss: Callable[[Vote], float],
    n_members: int,
    max_size: int,
    n_rounds: int,
    rng: np.random.RandomState,
    verbose: int = 0,
) -> tuple[list[Vote], Evaluations]:
    """Return the candidate set and its values; `loss` is the tandem objective.

    The algorithm is silent on a mutation that is empty or too large: it loses its
    round.
    """
    archive: dict[Vote, tuple[float, ...]] = {}

    def offer(vote: Vote, values: Evaluations) -> bool:
        new = tuple(rounded(values.array).tolist())
        if any(old != new and _no_worse(old, new) for old in archive.values()):
            return False
        for beaten in [v for v, old in archive.items() if _no_worse(new, old)]:
            del archive[beaten]
        archive[vote] = new
        return True

    def flip(vote: Vote, members: list[int]) -> Vote:
        return tuple(sorted(set(vote).symmetric_difference(members)))

    start = flip((), rng.choice(n_members, max_size, replace=False).tolist())
    offer(start, evaluate(start)[-1])
    for _ in tracked(range(n_rounds), n_rounds, "Searching", verbose):
        parent = list(archive)[rng.randint(len(archive))]
        mutated = rng.random_sample(n_members) < 1 / n_members
        child = flip(parent, np.flatnonzero(mutated).tolist())
        if not 1 <= len(child) <= max_size:
            continue
        larger = evaluate(child)
        if not offer(child, larger[-1]):
            continue
        neighbours = {flip(child, [j]): j for j in range(n_members)}
        allowed = [vote for vote in neighbours if 1 <= len(vote) <= max_size]
        for vote in sorted(allowed, key=loss):
            smaller = len(vote) < len(child)
            offer(vote, evaluate(vote)[-1] if smaller else larger[neighbours[vote]])
    return list(archive), Evaluations(np.array(list(archive.values())))


def _no_worse(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return all(a <= b for a, b in zip(first, second, strict=True))
