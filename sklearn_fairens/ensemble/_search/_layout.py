"""Order rows by group and label, so that counting bits gives every criterion."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._members import WORD, unpack
from ..._utils import Array

_BITS_OF_BYTES = unpack(np.arange(256, dtype=np.uint8)[:, None]).T.astype(float)

# Extra runs of rows, each with a partly empty word, that equal weights are worth.
_SPARE_RUNS = 16
# Words of all models that are weighed at once, so that their table stays in the cache.
_CACHED_LOOK_UPS = 2**12


@dataclass(frozen=True)
class Layout:
    """Slots for the rows, in which no 64-bit word holds rows of two cells.

    Slot s holds row `rows[s]`, or nothing if `filled[s]` is false. If the rows of each
    word weigh the same, `weights` has one entry for each word. Otherwise
    `weights[word, byte, value]` is the weight of the rows that a byte's value marks.
    Weights may be negative.
    """

    rows: Array
    filled: Array
    word_cells: Array
    weights: Array

    @classmethod
    def of(cls, cells: Array, row_weights: Array, order: Array) -> "Layout":
        """Lay out rows, by rising `order` within cells that are numbered from 0."""
        kinds, distinct = pd.factorize(row_weights)
        runs = np.unique(cells * len(distinct) + kinds, return_inverse=True)[1]
        # Words of one weight are quicker to count, unless they stay mostly empty.
        by_word = runs.max() <= cells.max() + _SPARE_RUNS + len(cells) // WORD
        runs = runs if by_word else cells

        sizes = np.bincount(runs)
        word_runs = np.repeat(np.arange(len(sizes)), -(-sizes // WORD))
        rank = np.arange(len(word_runs)) - np.searchsorted(word_runs, word_runs)
        filled = (np.arange(WORD) < (sizes[word_runs] - WORD * rank)[:, None]).ravel()
        rows = np.zeros(len(filled), dtype=np.intp)
        rows[filled] = np.lexsort((order, runs))
        weights = row_weights[rows[::WORD]]
        if not by_word:
            weights = row_weights[rows].reshape(-1, 8) @ _BITS_OF_BYTES
            weights = weights.reshape(-1, 8, 256)
        return cls(rows, filled, cells[rows[::WORD]], weights)

    def blocks(self, n_words: int) -> list["Layout"]:
        """Split into layouts of at most so many words."""
        blocks = []
        for start in range(0, len(self.word_cells), n_words):
            words = slice(start, start + n_words)
            slots = slice(start * WORD, (start + n_words) * WORD)
            parts = self.word_cells[words], self.weights[words]
            blocks.append(Layout(self.rows[slots], self.filled[slots], *parts))
        return blocks

    def arrange(self, values: Array) -> Array:
        """Put values (..., rows) in their slots, with 0 in the empty ones."""
        arranged = values.take(self.rows, axis=-1)
        arranged *= self.filled
        return arranged

    def weigh(self, bits: Array, words: Array | slice) -> Array:
        """Return the weight of the set bits in each of some words (..., words).

        Empty slots must have no bit set.
        """
        if self.weights.ndim == 1:
            return np.bitwise_count(bits) * self.weights[words]
        starts = np.arange(0, self.weights.size, 256).reshape(-1, 8)[words]
        weights, lines = np.empty(bits.shape), bits.size // len(starts)
        step = max(1, _CACHED_LOOK_UPS // lines)
        for first in range(0, len(starts), step):
            some = slice(first, first + step)
            places = bits[..., some].copy().view(np.uint8) + starts[some].ravel()
            by_byte = self.weights.take(places, mode="clip").reshape(-1, 8)
            weights[..., some] = (by_byte @ np.ones(8)).reshape(*bits.shape[:-1], -1)
        return weights
