"""A rule's counts as a smooth function of its prices.

Counts move in jumps, so no gradient says how to change a price. Here each row is shared
among the classes instead, by a softmax of its costs at some temperature. Only the rows
near a tie are then split, and they say how the counts will answer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from ..._utils._ties import rounded
from ..._utils._typing import Array
from ._rules import Candidate, RuleSet

# The changes of the counts rest on at most this many rows, and this many rows times
# prices times classes. Within a few temperatures of a tie, rows are sampled alike.
_MAX_ROWS, _MAX_CELLS, _SAMPLED_ALIKE = 4000, 2**23, 3.0
# The weight of all rows far from a tie, beside those near one, in scaling the prices.
# It gives a scale to a group that has no near row.
_FAR_WEIGHT = 0.02
# A combination of prices with less than this share of the strongest's effect repeats
# the others, as all groups' prices together repeat that of the class.
_LEAST_EFFECT = 1e-9
# Temperatures come in steps of about a fifth, down to where costs count as tied.
_TEMPERATURES = np.geomspace(1e3, 1e-9, 150)
# With less than this left of the rule that it began from, a rule is not scaled back.
_LEAST_SCALE = 0.01


@dataclass(frozen=True)
class SoftCounts:
    """Counts that are `counts` where all prices are 0, as for the rule `start`.

    For a sample of rows, `leads` (row, class) say by how many temperatures each class
    is preferred to the first, and `slopes` (row, class, price) what each price adds to
    that. `adder` adds the sample up, by block and true class.

    A unit of a price moves near rows by about one temperature, and no two overlap.
    It adds its entry of `directions` to the rule, and `shrinks` the rest.
    """

    start: Candidate
    counts: Array
    leads: Array
    slopes: Array
    adder: sparse.csr_array
    directions: Array
    shrinks: Array
    temperature: float
    near_share: float

    @classmethod
    def of(
        cls,
        rules: RuleSet,
        start: Candidate,
        directions: Array,
        temperature: float,
        anchored: bool,
    ) -> "SoftCounts":
        """If `anchored`, only changes from the true counts at `start` are soft."""
        costs = rules.costs(start.rule)
        margins = _margins(costs) / temperature
        size = min(_MAX_ROWS, _MAX_CELLS // (len(directions) * rules.n_classes))
        rows, stands_for = _sample(rules, margins, size)
        near = _near_weights(margins[rows], stands_for)

        flat = np.moveaxis(directions, 0, -1).reshape(rules.matrix.shape[1], -1)
        added = (rules.matrix[rows] @ flat).reshape(len(rows), rules.n_classes, -1)
        leads, slopes = costs[rows, :1] - costs[rows, 1:], added[:, :1] - added[:, 1:]
        # Scaling a rule changes no decision, but it would lower the soft loss.
        weighted = near[:, None] * (leads - np.average(leads, axis=0, weights=near))
        shrinks = np.tensordot(weighted, slopes, 2) / max(
            np.vdot(weighted, leads), temperature**2
        )
        slopes = slopes - leads[..., None] * shrinks
        mixing = _whitening(slopes, near)
        return cls(
            start,
            rules.block_counts(start.decisions)
            if anchored
            else _soft_block_counts(rules, costs / temperature),
            leads / temperature,
            np.tensordot(slopes, mixing, 1),
            _adder(rules, rows, stands_for),
            temperature * np.tensordot(mixing.T, directions, 1),
            temperature * shrinks @ mixing,
            temperature,
            float(np.average(_nearness(margins[rows]), weights=stands_for)),
        )

    @property
    def n_prices(self) -> int:
        return len(self.directions)

    def rule(self, prices: Array) -> Array:
        """Return the rule for these prices, in the units of the one it began from."""
        scale = 1 - self.shrinks @ prices
        rule = scale * self.start.rule + np.tensordot(prices, self.directions, 1)
        return rule / max(scale, _LEAST_SCALE)

    def at(self, prices: Array) -> Array:
        """Return the counts as (block, 1, true, decision)."""
        moved = self._shares(prices) - self._shares_at_start
        return self.counts[:, None] + self._add_up(moved[..., None])

    def derivatives(self, prices: Array) -> Array:
        """Return theirs by each price, as (block, price, true, decision)."""
        shares = self._shares(prices)[..., None]
        weighted = shares * self.slopes
        return self._add_up(weighted - shares * weighted.sum(axis=1, keepdims=True))

    def _shares(self, prices: Array) -> Array:
        """Return each row's shares of all classes but the first."""
        added = self.slopes.reshape(-1, self.n_prices) @ prices
        leads = self.leads + added.reshape(self.leads.shape)
        highest = np.maximum(leads.max(axis=1, keepdims=True), 0)
        odds = np.exp(leads - highest)
        return odds / (np.exp(-highest) + odds.sum(axis=1, keepdims=True))

    @cached_property
    def _shares_at_start(self) -> Array:
        return self._shares(np.zeros(self.n_prices))

    def _add_up(self, moved: Array) -> Array:
        """Count shares (row, class, variant) that are taken from the first class."""
        sums = self.adder @ moved.reshape(len(moved), -1)
        sums = sums.reshape(*self.counts.shape[:2], *moved.shape[1:])
        sums = np.concatenate([-sums.sum(axis=2, keepdims=True), sums], axis=2)
        return sums.transpose(0, 3, 1, 2)


def _soft_block_counts(rules: RuleSet, costs: Array) -> Array:
    shares = softmax(-costs.T.copy(), axis=0)
    by_true = [
        [np.bincount(rules.blocks, weights * own, rules.n_blocks) for own in shares]
        for weights in rules.weights
    ]
    return np.transpose(by_true, (2, 0, 1))


def _margins(costs: Array) -> Array:
    """Return by how much each row's decision beats the next best."""
    if costs.shape[1] == 2:
        return np.abs(costs[:, 0] - costs[:, 1])
    least = np.partition(costs, 1, axis=1)
    return least[:, 1] - least[:, 0]


def _nearness(margins: Array) -> Array:
    """Return the softmax's slope at margins in temperatures, as 1 at a tie."""
    odds = np.exp(-margins)
    return 4 * odds / (1 + odds) ** 2


def temperature_for(costs: Array, n_near: float) -> float:
    """Return the temperature at which the rows' nearness adds up to about `n_near`.

    A fixed one would blur a rare class's few high scores into the mass of low ones.
    """
    margins = _margins(costs)
    ends = np.unique(np.geomspace(1, len(margins), 100).astype(int))
    sizes = np.diff(ends, prepend=0)
    # Each stretch of the sorted rows counts as its middle one.
    middles = np.sort(margins)[ends - 1 - sizes // 2]
    totals = _nearness(middles / _TEMPERATURES[:, None]) @ sizes
    # Rows that are exactly tied are near at any temperature.
    return float(_TEMPERATURES[np.abs(totals - totals[-1] - n_near).argmin()])


def _sample(rules: RuleSet, margins: Array, size: int) -> tuple[Array, Array]:
    """Return about `size` rows, and how many each stands for.

    Rows near a tie and rows of small blocks are the likeliest to be taken.
    """
    if len(margins) <= size:
        return np.arange(len(margins)), np.ones(len(margins))
    block_sizes = np.bincount(rules.blocks)[rules.blocks]
    chances = 1 / (_SAMPLED_ALIKE**2 + margins**2) / np.sqrt(block_sizes)
    # Each round hands on what the cap of 1 cut off.
    for _ in range(4):
        chances = np.minimum(chances * size / chances.sum(), 1)
    taken = np.floor(rounded(chances[rules.ranked].cumsum()) + 0.5)
    rows = rules.ranked[np.diff(taken, prepend=0) > 0]
    return rows, 1 / chances[rows]


def _near_weights(margins: Array, stands_for: Array) -> Array:
    near, far = stands_for * _nearness(margins), stands_for / (1 + margins) ** 4
    return near / (near.sum() or 1) + _FAR_WEIGHT * far / far.sum()


def _whitening(slopes: Array, weights: Array) -> Array:
    """Return combinations of the prices whose effects are uncorrelated, of size 1."""
    weighted = (slopes * np.sqrt(weights)[:, None, None]).reshape(-1, slopes.shape[-1])
    variances, axes = np.linalg.eigh(weighted.T @ weighted)
    kept = variances > _LEAST_EFFECT * max(variances[-1], _LEAST_EFFECT)
    return axes[:, kept] / np.sqrt(variances[kept])


def _adder(rules: RuleSet, rows: Array, stands_for: Array) -> sparse.csr_array:
    weights = rules.weights[:, rows] * stands_for
    true, row = np.nonzero(weights)
    slots = rules.blocks[rows[row]] * len(weights) + true
    shape = rules.n_blocks * len(weights), len(rows)
    return sparse.csr_array((weights[true, row], (slots, row)), shape)
