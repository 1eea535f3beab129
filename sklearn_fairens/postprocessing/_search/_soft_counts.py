"""A rule's counts as a smooth function of its prices.

Counts move in jumps, so no gradient says how to change a price. Here each row is shared
among the classes instead, by a softmax of its costs at some temperature. Only the rows
near a tie are then split, and they say how the counts will answer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..._utils import Array, rounded
from ._rules import CandidateRule, RuleSet

# The changes of the counts rest on at most this many rows. Their derivatives need only
# point the way, and rest on at most this many rows, or rows times prices times classes.
_MAX_ROWS, _MAX_SLOPE_ROWS, _MAX_SLOPES = 24_000, 12_000, 2**23
# Within this many temperatures of a tie, rows are sampled alike.
_SAMPLED_ALIKE = 3.0
# In scaling the prices, each class gets at least about this share of a row that is
# near a tie. It gives a scale to a group or a class that has no such row.
_LEAST_SHARE = 0.005
# A combination of prices with less than this share of the strongest's effect repeats
# the others, as all groups' prices together repeat that of the class.
_LEAST_EFFECT = 1e-9
# Stretches of the sorted rows, finest near a tie, that stand for them all.
_STRETCHES = 100
# Temperatures come in steps of about a fifth, down to where costs count as tied.
_TEMPERATURES = np.geomspace(1e3, 1e-9, 150)


@dataclass(frozen=True)
class Sample:
    """Some `rows`, each of which `stands_for` several, and their part of the `matrix`.

    `leads` (class, row) say by how many temperatures each class is preferred. `adder`
    adds the rows up by block and true class, and `weights` are shares of all rows.
    """

    rows: Array
    stands_for: Array
    matrix: sparse.csr_array
    leads: Array
    adder: sparse.csr_array
    weights: Array

    @classmethod
    def of(cls, rules: RuleSet, leads: Array, margins: Array, size: int) -> "Sample":
        rows, stands_for = _draw(rules, margins, size)
        weights = rules.selection.label_weights.sum(axis=0)
        return cls(
            rows,
            stands_for,
            rules.matrix if len(rows) == len(margins) else rules.matrix[rows],
            leads.take(rows, axis=1),
            _adder(rules, rows, stands_for),
            weights[rows] * stands_for / weights.sum(),
        )

    @cached_property
    def shares(self) -> Array:
        return _softmax(self.leads)


@dataclass(frozen=True)
class SoftCounts:
    """Counts that are `counts` where all prices are 0, as for the rule `start`.

    Their changes are counted on `sample`. Derivatives come from `slope_sample`, for
    which `slopes` (class, row, price) say what each price adds to the leads.

    A unit of a price adds its entry of `directions` to the rule. It moves near rows by
    about one temperature, and no two prices overlap. `near_share` of the rows are near.
    """

    start: CandidateRule
    counts: Array
    sample: Sample
    slope_sample: Sample
    slopes: Array
    directions: Array
    temperature: float
    near_share: float

    @classmethod
    def of(
        cls,
        rules: RuleSet,
        start: CandidateRule,
        directions: Array,
        temperature: float,
        anchored: bool,
    ) -> "SoftCounts":
        """If `anchored`, only changes from the true counts at `start` are soft."""
        costs = rules.costs(start.rule)
        leads, margins = -costs.T / temperature, _margins(costs) / temperature
        sample = few = Sample.of(rules, leads, margins, _MAX_ROWS)
        size = min(_MAX_SLOPE_ROWS, _MAX_SLOPES // (len(directions) * rules.n_classes))
        if size < len(margins):
            few = Sample.of(rules, leads, margins, size)
        flat = np.moveaxis(directions, 0, -1).reshape(rules.matrix.shape[1], -1)
        added = (few.matrix @ flat).reshape(len(few.rows), rules.n_classes, -1)
        slopes = np.ascontiguousarray(-added.swapaxes(0, 1))
        nearness = _nearness(margins[few.rows])
        mixing = _whitening(slopes, few, margins[few.rows], nearness)
        return cls(
            start,
            rules.block_counts(start.decisions)
            if anchored
            else _soft_block_counts(rules, _softmax(leads)),
            sample,
            few,
            np.tensordot(slopes, mixing, 1),
            temperature * np.tensordot(mixing.T, directions, 1),
            temperature,
            float(np.average(nearness, weights=few.stands_for)),
        )

    @property
    def n_prices(self) -> int:
        return len(self.directions)

    def rule(self, prices: Array) -> Array:
        return self.start.rule + np.tensordot(prices, self.directions, 1)

    def at(self, prices: Array) -> tuple[Array, float]:
        """Return the counts, as (block, 1, true, decision), and the mean entropy."""
        sample = self.sample
        shares = self._shares(sample, prices)
        moved = self._add_up(sample, (shares - sample.shares)[..., None])
        entropy = -(shares * _log(shares)).sum(axis=0) @ sample.weights
        return self.counts[:, None] + moved, entropy

    def derivatives(self, prices: Array) -> tuple[Array, Array]:
        """Return those of `at`, the counts' as (block, price, true, decision)."""
        sample = self.slope_sample
        shares = self._shares(sample, prices)
        moved = self.slopes - np.einsum("kn,knp->np", shares, self.slopes)
        moved *= shares[..., None]
        of_entropy = -np.tensordot(_log(shares) * sample.weights, moved, 2)
        return self._add_up(sample, moved), of_entropy

    def _shares(self, sample: Sample, prices: Array) -> Array:
        change = np.tensordot(prices / self.temperature, self.directions, 1)
        costs = sample.matrix @ change.reshape(-1, change.shape[-1])
        return _softmax(sample.leads - costs.T)

    def _add_up(self, sample: Sample, moved: Array) -> Array:
        """Count changes of the shares (class, row, variant), that sum to 0 in a row."""
        others = [sample.adder @ own for own in moved[1:]]
        sums = np.stack([-sum(others), *others], axis=-1)
        return sums.reshape(*self.counts.shape[:2], *sums.shape[1:]).swapaxes(1, 2)


def temperature_for(costs: Array, n_near: float) -> float:
    """Return the temperature at which the rows' nearness adds up to about `n_near`.

    A fixed one would blur a rare class's few high scores into the mass of low ones.
    """
    ends = np.unique(np.geomspace(1, len(costs), _STRETCHES).astype(int))
    sizes = np.diff(ends, prepend=0)
    # Each stretch of the sorted rows counts as its middle one.
    middles = np.sort(_margins(costs))[ends - 1 - sizes // 2]
    totals = _nearness(middles / _TEMPERATURES[:, None]) @ sizes
    # Rows that are exactly tied are near at any temperature.
    return float(_TEMPERATURES[np.abs(totals - totals[-1] - n_near).argmin()])


def _softmax(leads: Array) -> Array:
    # SciPy's checks would take longer than this, for so few rows.
    odds = np.array(leads, order="C")
    odds -= odds.max(axis=0)
    np.exp(odds, out=odds)
    odds /= odds.sum(axis=0)
    return odds


def _log(shares: Array) -> Array:
    return np.log(np.maximum(shares, np.finfo(float).tiny))


def _soft_block_counts(rules: RuleSet, shares: Array) -> Array:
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


def _draw(rules: RuleSet, margins: Array, size: int) -> tuple[Array, Array]:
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


def _whitening(slopes: Array, sample: Sample, margins: Array, nearness: Array) -> Array:
    """Return combinations of the prices whose effects are uncorrelated, of size 1.

    An effect is the spread of a row's slopes under its shares of the classes.
    """
    stands_for = sample.stands_for
    near, far = stands_for @ nearness, 1 / (1 + margins) ** 4
    shares = sample.shares + _LEAST_SHARE * far * (near or 1) / (stands_for @ far)
    shares /= shares.sum(axis=0)
    centred = slopes - np.einsum("kn,knp->np", shares, slopes)
    weighted = centred * np.sqrt(4 * shares * stands_for / (near or 1))[..., None]
    weighted = weighted.reshape(-1, slopes.shape[-1])
    variances, axes = np.linalg.eigh(weighted.T @ weighted)
    kept = variances > _LEAST_EFFECT * max(variances[-1], _LEAST_EFFECT)
    return axes[:, kept] / np.sqrt(variances[kept])


def _adder(rules: RuleSet, rows: Array, stands_for: Array) -> sparse.csr_array:
    weights = rules.weights[:, rows] * stands_for
    true, row = np.nonzero(weights)
    slots = rules.blocks[rows[row]] * len(weights) + true
    shape = rules.n_blocks * len(weights), len(rows)
    return sparse.csr_array((weights[true, row], (slots, row)), shape)
