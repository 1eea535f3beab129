"""What a vote predicts on a block of rows once each member in turn is added to it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..._members import WORD, pack, pack_labels, unpack, unpack_labels
from ..._utils import Array
from ._layout import Layout

# Weights are scaled to integers that add up to this, with room to spare in 32 bits.
_WEIGHT_UNITS = 2**30
# Under this many words of all members, picking some out costs more than it saves.
_FEW_WORDS = 2**13
# Counting ballots in bits takes the square of the size, so larger votes are unpacked.
_SMALL_VOTE = 32
# Adding this many probabilities costs about as much as one word's bit operations.
LEADS_PER_WORD = 16
# Nor does it pay if more than this share of the words is contested.
_MOST_CONTESTED = 0.6
# Ballots that are kept, twice a usual vote's, and scores that fit in the cache.
_CACHED_BALLOTS, _CACHED_SCORES = 24, 2**17
# Each later class loses this much: just above rounding, so ties go to the earlier.
_HANDICAPS = {np.float64: 1e-11, np.float32: 1e-5}
# One member moves the gap between two classes by at most 1, and some rounding.
_MEMBER_REACH = 1.001
ALL = slice(None)


class Outcomes(NamedTuple):
    """Predicted classes as bit planes.

    `contested` are the words with a row that one member can turn, or `ALL`. `added`
    holds them as (planes, members + 1, copies, words), where the last entry is the vote
    with no member added. `alone` is that vote (planes, copies, words) on all words.
    """

    added: Array
    contested: Array | slice
    alone: Array


class HardAdditions:
    """A vote on labels, for all members at once in a few bit operations."""

    def __init__(self, planes: Array, n_classes: int, weights: Array) -> None:
        self.planes, self.n_classes, self.weights = planes, n_classes, weights
        self.equal = bool((weights == weights[0]).all())
        self.classes_with_bit = [
            np.flatnonzero(np.arange(self.n_classes) >> bit & 1)
            for bit in range(len(self.planes))
        ]

    def outcomes(self, vote: Sequence[int]) -> Outcomes:
        if self.n_classes == 2 and self.equal and len(vote) <= _SMALL_VOTE:
            return self._majority(vote)
        labels = unpack_labels(self.planes[:, list(vote)])
        scores, steps = self._scores(labels, vote)
        gaps = scores.max(axis=0) - scores
        leads, near = pack(gaps == 0), pack(gaps < steps.max())
        alone = np.array(
            [np.bitwise_or.reduce(leads.take(c, 0)) for c in self.classes_with_bit]
        )
        words: Array | slice = ALL
        if self.planes[0].size * (1 if self.equal else WORD) >= _FEW_WORDS:
            words = _contested((near != leads).any(axis=(0, 1)))
        # Whether a ballot for class c makes c win: (class, member or 1, copy, word).
        if self.equal:
            wins = _take_words(near, words)[:, None]
        else:
            wins = pack(_take_slots(gaps, words)[:, None] < steps[:, None, None])
        planes, leader = _take_words(self.planes, words), _take_words(alone, words)
        won = _choose(planes, wins)
        return Outcomes(_with_winners(leader, planes, won), words, alone)

    def _majority(self, vote: Sequence[int]) -> Outcomes:
        """Find the outcomes for two classes without unpacking a bit."""
        (ballots,), needed = self.planes, (len(vote) + 1) // 2 + 1
        # Where the second class has at least 0, 1, ... ballots.
        at_least = np.zeros((needed + 1, *ballots.shape[1:]), "u8")
        at_least[0] = ~at_least[0]
        fewer, more = at_least[:-1], at_least[1:]
        for member in vote:
            more |= fewer & ballots[member]
        alone, decisive = at_least[len(vote) // 2 + 1], at_least[-2:]
        words: Array | slice = ALL
        if ballots.size >= _FEW_WORDS:
            words = _contested((decisive[0] != decisive[1]).any(axis=0))
        almost, sure = _take_words(decisive, words)
        added = np.empty((len(ballots) + 1, *sure.shape), "u8")
        np.bitwise_and(_take_words(ballots, words), almost, out=added[:-1])
        added[-1] = _take_words(alone, words)
        added |= sure
        return Outcomes(added[None], words, alone[None])

    def _scores(self, labels: Array, vote: Sequence[int]) -> tuple[Array, Array]:
        """Return the classes' integer scores, and what each member would add.

        Earlier classes get a head start of less than one ballot. That settles ties
        as argmax does, and leaves exactly one class in the lead.
        """
        classes = range(self.n_classes)
        if self.equal:
            dtype = np.min_scalar_type(self.n_classes * (len(vote) + 1))
            steps, head_start = np.array([self.n_classes], dtype), 1
            scores = np.empty((self.n_classes, *labels.shape[1:]), dtype)
            scores[0] = len(vote)
            for c in classes[1:]:
                (labels == c).view(np.uint8).sum(axis=0, dtype=dtype, out=scores[c])
                scores[0] -= scores[c]
            scores *= steps
        else:
            heaviest = self.weights[list(vote)].sum() + self.weights.max()
            steps = np.round(self.weights / heaviest * _WEIGHT_UNITS).astype(np.int32)
            # More than the rounding of the steps, so that true ties stay ties.
            head_start = len(vote) + 1
            steps = np.maximum(steps, head_start * self.n_classes)
            scores = np.zeros((self.n_classes, *labels.shape[1:]), np.int32)
            for label, step in zip(labels, steps[list(vote)], strict=True):
                for c in classes:
                    scores[c] += (label == c) * step
        for c in classes[:-1]:
            scores[c] += head_start * (self.n_classes - 1 - c)
        return scores, steps


class ManyClassAdditions:
    """An equal vote on labels, in a time that grows with its size, not the classes."""

    def __init__(self, planes: Array, n_classes: int) -> None:
        self.planes, self.n_classes = planes, n_classes

        # Votes that follow one another in a search share most of their members.
        @lru_cache(_CACHED_BALLOTS)
        def ballot(member: int) -> tuple[Array, Array]:
            """Return a member's labels, and where each member agrees with them."""
            differs = np.bitwise_or.reduce(planes ^ planes[:, member, None])
            return unpack_labels(planes[:, member]), ~differs

        self.ballot = ballot

    def outcomes(self, vote: Sequence[int]) -> Outcomes:
        n_classes, planes = self.n_classes, self.planes
        if not vote:
            alone = np.zeros_like(planes[:, 0])
            return Outcomes(np.concatenate([planes, alone[:, None]], 1), ALL, alone)
        ballots = [self.ballot(member) for member in vote]
        # The scores of `HardAdditions`, but only of each ballot's class.
        dtype = np.min_scalar_type(n_classes * (len(vote) + 2))
        scores = np.empty((len(vote), *ballots[0][0].shape), dtype)
        for score, (labels, agrees) in zip(scores, ballots, strict=True):
            votes = unpack(agrees.take(vote, axis=0))
            score[:] = votes.sum(axis=0, dtype=np.min_scalar_type(len(vote)))
            score *= n_classes
            score += n_classes - 1 - labels
        top = scores.max(axis=0)
        alone = pack_labels((top // n_classes + 1) * n_classes - 1 - top, n_classes)

        # A class with no ballot yet can only tie with a leader that has one.
        won = _is_less(planes, alone)
        won &= pack(top < 2 * n_classes)
        for wins, (_, agrees) in zip(
            pack(scores + n_classes > top), ballots, strict=True
        ):
            won |= agrees & wins
        return Outcomes(_with_winners(alone, planes, won), ALL, alone)


class SoftAdditions:
    """A vote on probabilities of shape (members, copies, rows, classes)."""

    def __init__(
        self, probabilities: Array, weights: Array, layout: Layout, exact: bool
    ) -> None:
        n_members, n_copies, _, self.n_classes = probabilities.shape
        dtype: Any = np.float64 if exact else np.float32
        # Only each class's lead over the first matters. The last member abstains.
        shape = (self.n_classes - 1, n_members + 1, n_copies, len(layout.rows))
        self.leads = np.zeros(shape, dtype)
        for member, weight in enumerate(weights / weights.max()):
            own = probabilities[member].take(layout.rows, axis=1).transpose(2, 0, 1)
            self.leads[:, member] = (own[1:] - own[0]) * (weight * layout.filled)
        classes: Array = np.arange(1, self.n_classes, dtype=dtype)
        self.handicaps: Array = -_HANDICAPS[dtype] * classes[:, None, None]

    def outcomes(self, vote: Sequence[int]) -> Outcomes:
        totals = self.handicaps + self.leads[:, -1]
        for member in set(vote):
            seats, leads = vote.count(member), self.leads[:, member]
            totals += leads if seats == 1 else seats * leads
        words: Array | slice = ALL
        if self.leads[0].size >= LEADS_PER_WORD * _FEW_WORDS:
            words = _contested(np.bitwise_or.reduce(pack(self._is_close(totals))))
        added = self._winners(totals, self.leads, words)
        if words is ALL:
            return Outcomes(added, words, added[:, -1])
        alone = self._winners(totals, self.leads[:, -1:], ALL)[:, 0]
        return Outcomes(added, words, alone)

    def _is_close(self, totals: Array) -> Array:
        if self.n_classes == 2:
            return abs(totals[0]) < _MEMBER_REACH
        least = np.maximum(totals.max(axis=0), 0) - _MEMBER_REACH
        return (totals > least).sum(axis=0, dtype=np.uint16) + (least < 0) > 1

    def _winners(self, totals: Array, leads: Array, words: Array | slice) -> Array:
        deficits, parts = -_take_slots(totals, words), []
        # A few members at a time, so that their scores stay in the cache.
        step = max(1, _CACHED_SCORES // max(1, deficits.size))
        for first in range(0, leads.shape[1], step):
            some = [_take_slots(lead[first : first + step], words) for lead in leads]
            if self.n_classes == 2:
                parts.append(pack(some[0] > deficits[0])[None])
                continue
            winners = np.zeros(some[0].shape, np.min_scalar_type(self.n_classes))
            best = np.zeros_like(some[0])
            for c, (deficit, lead) in enumerate(zip(deficits, some, strict=True), 1):
                scores = lead - deficit
                ahead = (scores > best).view(np.uint8) * winners.dtype.type(c)
                np.maximum(winners, ahead, out=winners)
                np.maximum(best, scores, out=best)
            parts.append(pack_labels(winners, self.n_classes))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def _contested(marked: Array) -> Array | slice:
    words = np.flatnonzero(marked)
    return words if len(words) < _MOST_CONTESTED * len(marked) else ALL


def _take_words(bits: Array, words: Array | slice) -> Array:
    return bits if isinstance(words, slice) else bits.take(words, axis=-1)


def _take_slots(values: Array, words: Array | slice) -> Array:
    if isinstance(words, slice):
        return values
    taken = values.reshape(*values.shape[:-1], -1, WORD).take(words, axis=-2)
    return taken.reshape(*values.shape[:-1], len(words) * WORD)


def _choose(planes: Array, options: Array) -> Array:
    """Take each bit from `options[c]`, where c is the number that `planes` spell."""
    if len(options) == 1:
        return options[0]
    top = (len(options) - 1).bit_length() - 1
    low = _choose(planes, options[: 1 << top])
    chosen = planes[top] & (low ^ _choose(planes, options[1 << top :]))
    chosen ^= low
    return chosen


def _is_less(planes: Array, other: Array) -> Array:
    """Tell where `planes` spell a smaller number than `other` does."""
    less = ~planes[0] & other[0]
    for own, theirs in zip(planes[1:], other[1:], strict=True):
        # A higher bit decides, unless the two agree on it.
        change = less ^ theirs
        change &= own ^ theirs
        less ^= change
    return less


def _with_winners(leader: Array, ballots: Array, won: Array) -> Array:
    """Return each member's ballot where it `won`, else the leader; last, the leader."""
    added = np.empty((len(leader), ballots.shape[1] + 1, *leader.shape[1:]), "u8")
    for outcome, lead, ballot in zip(added, leader, ballots, strict=True):
        outcome[-1], changed = lead, outcome[:-1]
        np.bitwise_xor(ballot, lead, out=changed)
        changed &= won
        changed ^= lead
    return added
