"""EPAF, the greedy pruner: on the losses of pairs of members, and in partitions."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from ..._members import Committee, MemberVotes, predict_members
from ..._selection import SelectionSet
from ..._utils import Array, as_results_come, first_least, sent_once, tracked
from ._pairwise import pair_losses, vote_loss


def epaf_centralized(losses: Array, max_size: int, soft: bool = False) -> list[int]:
    """From the best member, add the one with the least summed loss.

    Losses of `soft` members are signed, so a member's own counts too: each step then
    lowers the loss of the vote's mean probabilities the most.
    """
    chosen = [first_least(losses.diagonal())]
    totals = losses.diagonal() / 2 if soft else np.zeros(len(losses))
    while len(chosen) < min(max_size, len(losses)):
        totals += losses[chosen[-1]]
        totals[chosen[-1]] = np.inf
        chosen.append(first_least(totals))
    return sorted(chosen)


def epaf_distributed(
    prune_each: Callable[[list[Array]], Iterable[Array]],
    losses_among: Callable[[Array], Array],
    weights: Array,
    max_size: int,
    n_parts: int,
    rng: np.random.RandomState,
    soft: bool = False,
) -> list[int]:
    """Merge the picks from random parts. `prune_each` may run wherever it likes."""
    parts = np.array_split(rng.permutation(len(weights)), n_parts)
    picks = list(prune_each([np.sort(part) for part in parts]))
    pooled = np.sort(np.concatenate(picks))
    losses = losses_among(pooled)
    options = [np.searchsorted(pooled, pick).tolist() for pick in picks]
    options.append(epaf_centralized(losses, max_size, soft))
    return pooled[
        min(options, key=partial(vote_loss, losses, weights[pooled]))
    ].tolist()


def prune_part(
    selection: SelectionSet,
    part: tuple[Committee],
    max_size: int,
    soft: bool,
    n_jobs: int | None = 1,
    verbose: int = 0,
) -> tuple[list[int], MemberVotes]:
    """Return the members kept, with their votes and the whole part's totals.

    In a tuple, the members travel with their task and outlive any worker.
    """
    votes = predict_members(part[0], selection.perturbed, n_jobs, verbose, soft)
    members = epaf_centralized(pair_losses(votes.table, selection), max_size, soft)
    return members, votes.subset(members)


@dataclass
class Partitions:
    """Runs the tasks, and keeps the votes that they send back."""

    committee: Committee
    selection: SelectionSet
    max_size: int
    soft: bool
    n_jobs: int | None
    verbose: int
    tables: dict[int, Any] = field(default_factory=dict)
    totals: Array = field(default_factory=lambda: np.zeros((), np.float32))

    def prune_each(self, parts: list[Array]) -> Iterator[Array]:
        with sent_once(self.selection, self.n_jobs) as shared:
            results = Parallel(
                self.n_jobs, prefer="threads", batch_size=1, return_as=as_results_come()
            )(
                delayed(prune_part)(
                    shared, (self.committee.subset(part),), self.max_size, self.soft
                )
                for part in parts
            )
            results = tracked(
                results, len(parts), "Pruning the partitions", self.verbose
            )
            for part, (members, votes) in zip(parts, results, strict=True):
                for i, member in enumerate(part[members]):
                    self.tables[member] = votes.table.subset([i])
                self.totals = self.totals + votes.totals
                yield part[members]

    def votes(self, members: list[int] | Array) -> MemberVotes:
        tables = [self.tables[member] for member in members]
        return MemberVotes(tables[0].join(tables), self.totals)

    def losses_among(self, members: Array) -> Array:
        return pair_losses(self.votes(members).table, self.selection)
