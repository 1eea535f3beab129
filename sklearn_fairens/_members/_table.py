"""Each member's output for each row and copy: labels in bits, or probabilities."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn import get_config
from sklearn.utils import gen_batches

from .._utils import Array
from ._committee import member_labels, vote_labels, vote_shares

# The bits in a word, each of which stands for a row.
WORD = 64
# Words, or probabilities, of all members in one matrix product: a few MB unpacked.
_BLOCK_WORDS, _MIN_BLOCK_WORDS, _BLOCK_VALUES = 2**16, 16, 2**20


def pack(bits: Array) -> Array:
    """Pack the last axis into 64-bit words, padded with zeros."""
    packed = np.packbits(bits, axis=-1, bitorder="little")
    if spare := -packed.shape[-1] % 8:
        packed = np.pad(packed, [(0, 0)] * (packed.ndim - 1) + [(0, spare)])
    return np.ascontiguousarray(packed).view(np.uint64)


def unpack(words: Array, count: int | None = None) -> Array:
    """Return the first `count` bits of the last axis, one per byte."""
    return np.unpackbits(words.view(np.uint8), axis=-1, count=count, bitorder="little")


def n_planes(n_classes: int) -> int:
    return max(1, (n_classes - 1).bit_length())


def pack_labels(labels: Array, n_classes: int) -> Array:
    """Split class positions (..., n) into bit planes (planes, ..., words)."""
    # Bytes are packed many times faster than wider numbers.
    labels = labels.astype(np.min_scalar_type(n_classes - 1), copy=False)
    return np.array([pack(labels & (1 << b)) for b in range(n_planes(n_classes))])


def unpack_labels(planes: Array, count: int | None = None) -> Array:
    """Invert `pack_labels`."""
    dtype = np.min_scalar_type(2 ** len(planes) - 1)
    labels = unpack(planes[0], count).astype(dtype, copy=False)
    for bit in range(1, len(planes)):
        labels += unpack(planes[bit], count) * dtype.type(1 << bit)
    return labels


def check_tandem_fits(n_members: int) -> None:
    """Refuse a tandem matrix larger than scikit-learn's `working_memory`."""
    needed, allowed = 8 * n_members**2 / 2**20, get_config()["working_memory"]
    if needed > allowed:
        raise ValueError(
            f"The tandem matrix of {n_members} members, which has an entry for each "
            f"pair of them, needs {needed:,.0f} MiB of memory, more than "
            f"working_memory={allowed}. Use fewer members, prune with POAFPruner's "
            "default search or with more n_partitions, or allow more memory with "
            "sklearn.set_config(working_memory=...)."
        )


def check_probabilities_fit(shape: tuple[int, int, int, int]) -> None:
    """Refuse a `ProbabilityTable` larger than scikit-learn's `working_memory`."""
    needed, allowed = 8 * math.prod(shape) / 2**20, get_config()["working_memory"]
    if needed > allowed:
        n_members, n_copies, n_rows, n_classes = shape
        raise ValueError(
            f"The probabilities of {n_members} members on {n_copies} copies of "
            f"{n_rows} rows with {n_classes} classes need {needed:,.0f} MiB of memory, "
            f"more than working_memory={allowed}. (Discriminative risk adds a copy of "
            "the rows for each other value of the attributes, up to max_alternatives.) "
            "Choose on fewer rows, lower max_alternatives, use voting='refined' or "
            "'hard', or allow more memory with sklearn.set_config(working_memory=...)."
        )


@dataclass(frozen=True)
class VoteTable:
    """Votes as `planes[bit of the class position, member, copy, word of rows]`."""

    planes: Array
    n_rows: int
    n_classes: int

    @classmethod
    def from_outputs(cls, outputs: Array, n_classes: int) -> "VoteTable":
        """Pack the result of `member_outputs`."""
        labels = member_labels(outputs)
        return cls(pack_labels(labels, n_classes), labels.shape[-1], n_classes)

    @classmethod
    def join(cls, tables: Sequence["VoteTable"]) -> "VoteTable":
        """Return one table of the members of several."""
        return replace(tables[0], planes=np.concatenate([t.planes for t in tables], 1))

    @property
    def n_members(self) -> int:
        return self.planes.shape[1]

    @property
    def n_copies(self) -> int:
        return self.planes.shape[2]

    def subset(self, members: Sequence[int] | Array) -> "VoteTable":
        return replace(self, planes=self.planes.take(members, axis=1))

    def labels(self, members: Sequence[int] | Array, copy: int) -> Array:
        """Return the class positions (members, rows) in one copy."""
        return unpack_labels(self.planes[:, :, copy].take(members, axis=1), self.n_rows)

    def predict(self, weights: Array) -> Array:
        """Return the class positions (copies, rows) that the members' vote predicts."""
        shape, members = (self.n_copies, self.n_rows), np.arange(self.n_members)
        winners = np.empty(shape, np.min_scalar_type(self.n_classes))
        for copy in range(self.n_copies):
            shares = vote_shares(self.labels(members, copy), weights, self.n_classes)
            winners[copy] = shares.argmax(axis=1)
        return winners

    def errors(self, truth: Array, sample_weight: Array | None) -> Array:
        """Return each member's error on the rows as they are."""
        wrong = (self.labels([j], 0)[0] != truth for j in range(self.n_members))
        return np.array([np.average(row, weights=sample_weight) for row in wrong])

    def tandem(self, sample_weight: Array | None) -> Array:
        """Return how often each two members both flip."""
        total = np.zeros((self.n_members, self.n_members))
        for rows, flips in self._flips():
            if sample_weight is None:
                # Exact, as a block's counts are small.
                flips = flips.astype(np.float32)
            else:
                flips = flips * np.sqrt(sample_weight[rows])
            total += flips @ flips.T
        weight = self.n_rows if sample_weight is None else sample_weight.sum()
        return total / (weight * (self.n_copies - 1))

    def _flips(self) -> Iterator[tuple[slice, Array]]:
        step = max(_MIN_BLOCK_WORDS, _BLOCK_WORDS // self.n_members)
        for start in range(0, self.planes.shape[-1], step):
            block = self.planes[..., start : start + step]
            rows = slice(start * WORD, min((start + step) * WORD, self.n_rows))
            for copy in range(1, self.n_copies):
                changed = np.bitwise_or.reduce(block[:, :, copy] ^ block[:, :, 0])
                yield rows, unpack(changed, rows.stop - rows.start)


@dataclass(frozen=True)
class ProbabilityTable:
    """Probabilities as `values[member, copy, row, class]`."""

    values: Array

    @classmethod
    def join(cls, tables: Sequence["ProbabilityTable"]) -> "ProbabilityTable":
        """Return one table of the members of several."""
        return cls(np.concatenate([table.values for table in tables]))

    def subset(self, members: Sequence[int] | Array) -> "ProbabilityTable":
        return ProbabilityTable(self.values.take(members, axis=0))

    def predict(self, weights: Array) -> Array:
        """Return the class positions (copies, rows) that the members' vote predicts."""
        return vote_labels(self.values, weights, self.values.shape[-1])

    def products(
        self, truth: Array, sample_weight: Array | None
    ) -> tuple[Array, Array]:
        """Return half the mean products of each two members' errors, and of changes.

        As quadratic forms in a vote's weights, they give half the squared error of its
        probabilities, and half their squared change under an alternative.
        """
        n_members, n_copies, n_rows, n_classes = self.values.shape
        weights = np.ones(n_rows) if sample_weight is None else sample_weight
        scale = np.sqrt(weights / (2 * weights.sum()))[:, None]
        errors, changes = np.zeros((2, n_members, n_members))
        for rows in gen_batches(
            n_rows, max(1, _BLOCK_VALUES // (n_members * n_classes))
        ):
            original, *copies = self.values[:, :, rows].swapaxes(0, 1)
            true = truth[rows, None] == np.arange(n_classes)
            for total, other in [(errors, true), *((changes, c) for c in copies)]:
                gaps = ((original - other) * scale[rows]).reshape(n_members, -1)
                total += gaps @ gaps.T
        return errors, changes / (n_copies - 1)
