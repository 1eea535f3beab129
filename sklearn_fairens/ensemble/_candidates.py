"""The votes that some of an ensemble's members can be kept as."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._members import Committee, with_hidden
from .._selection import Constraint, Evaluations, Result, SelectionSet
from .._sensitive import HideColumns, PerturbedData
from .._utils import Array, InvalidParameterError, short_repr, tracked
from ._refinement import check_refinable, refine_each


class CandidateVote(NamedTuple):
    """Some members, the vote that they would be kept as, and what that reaches."""

    members: Sequence[int]
    vote: Committee
    result: Result


class Choice(NamedTuple):
    """What to keep, the totals of all the members, and what other votes reach."""

    kept: CandidateVote
    totals: Array
    front: Evaluations | None = None


@dataclass(frozen=True)
class Candidates:
    """The members of an `ensemble` that have a say, to be judged on `selection`.

    `voting` and `strength` are the pruner's. Refining the leaves reads `perturbed`.
    A step for `hiding` attributes comes before the members. That makes some risks 0,
    and leaves only the `uncertain` limits to be estimated.
    """

    ensemble: Committee
    selection: SelectionSet
    perturbed: PerturbedData
    voting: str
    strength: float
    verbose: int
    hiding: HideColumns | None
    uncertain: tuple[Constraint, ...]

    def __post_init__(self) -> None:
        if self.voting == "refined":
            check_refinable(self.ensemble.subset(self.places))
        elif self.voting == "soft":
            _check_probabilities(self.committee)

    @cached_property
    def places(self) -> Array:
        """Where the members of `committee` are in the ensemble."""
        return np.flatnonzero(self.ensemble.weights)

    @cached_property
    def committee(self) -> Committee:
        committee = self.ensemble.subset(self.places)
        if self.hiding is None:
            return committee
        return with_hidden(committee, self.hiding, self.perturbed.X)

    def votes(
        self,
        picks: Sequence[Sequence[int]],
        table_of: Callable[[Any], Any],
        totals: Array,
    ) -> Iterator[CandidateVote]:
        """Yield the vote of each pick of members.

        `table_of` gives a pick's table of outputs. `totals` are those of all members.
        """
        if self.voting == "refined":
            yield from self._refined(picks, totals)
            return
        for members in picks:
            vote = replace(self.committee.subset(members), soft=self.voting == "soft")
            predicted = table_of(members).predict(vote.weights)
            yield CandidateVote(members, vote, self.selection.measure(predicted))

    def _refined(
        self, picks: Sequence[Sequence[int]], totals: Array
    ) -> Iterator[CandidateVote]:
        selection, weights = self.selection, self.selection.rows.sample_weight
        target = totals[0] / totals[0].sum(axis=1, keepdims=True, dtype=np.float64)
        forests = refine_each(
            self.committee, picks, self.perturbed, target, weights, self.strength
        )
        forests = tracked(forests, len(picks), "Refining the leaves", self.verbose)
        for members, (vote, predicted) in zip(picks, forests, strict=True):
            result = selection.measure(predicted[: selection.perturbed.n_copies])
            yield CandidateVote(members, vote, result)


def _check_probabilities(committee: Committee) -> None:
    for member in committee.members:
        if not hasattr(member.estimator, "predict_proba"):
            raise InvalidParameterError(
                f"The member {short_repr(member.estimator)} has no predict_proba. Use "
                "voting='hard', or wrap it in CalibratedClassifierCV."
            )
