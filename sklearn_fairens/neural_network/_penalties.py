"""Penalties: a value and a gradient for a batch's predicted probabilities."""

from typing import Protocol

import numpy as np

from .._measurement import Cells, WeightedDifference
from .._utils import Array, divide_or_zero

# Smaller rates would overflow the gradient of a ratio.
_LEAST_RATE = 1e-12
# How much of a gap a multiplier keeps for good, and how much it answers at once.
# Chosen on validation rows. Less leaves gaps open; much more makes them swing.
_GROWTH = 0.015
_RESPONSE = 1.0
# Steps are divided by the mobility, so that of a very sure network counts as this.
LEAST_MOBILITY = 0.01
# A sum that fades further would overflow what is divided by it.
_FORGOTTEN = 1e-100
# Before any batch: the slope of a sigmoid at its middle.
FIRST_MOBILITY = 0.25
# The growth was chosen for sums of about this many batches. With fewer it rises in
# proportion, up to this many times.
_USUAL_BATCHES, _MAX_HASTE = 10, 2


class Penalty(Protocol):
    """What `FaUCIClassifier` asks of the object given as `fairness`."""

    def value_and_gradient(
        self, proba: Array, y: Array, sensitive: Array, sample_weight: Array
    ) -> tuple[float, Array]:
        """Return a batch's unfairness and its gradient for `proba`."""


class WeightedPenalty:
    """A weighted metric's unfairness, for rows whose `sensitive` is their cell.

    The classes' values are added. That bounds the metric, which takes the worst
    class, and spares the training a jump whenever another class becomes the worst.
    """

    def __init__(
        self, criterion: WeightedDifference, cells: Cells, positives: list[int]
    ) -> None:
        self.criterion = criterion
        self.cells = cells
        self._by_label = len(criterion.rates) > 1
        self.positives = positives
        self._weights = criterion.term_weights(cells)

    def value_and_gradient(
        self, proba: Array, y: Array, sensitive: Array, sample_weight: Array
    ) -> tuple[float, Array]:
        n_cells, by_label = self.cells.n_cells, self._by_label
        size = 2 * n_cells if by_label else n_cells
        hits, trials = np.empty((2, len(self.positives), size))
        slots = []
        for i, c in enumerate(self.positives):
            slots.append(sensitive + n_cells * (y == c) if by_label else sensitive)
            hits[i] = np.bincount(slots[i], proba[:, c] * sample_weight, size)
            trials[i] = np.bincount(slots[i], sample_weight, size)
        shape = (len(self.positives), -1, n_cells)
        value, slopes = self._of_sums(hits.reshape(shape), trials.reshape(shape))
        gradient = np.zeros(proba.shape)
        for i, c in enumerate(self.positives):
            gradient[:, c] = slopes[i].take(slots[i]) * sample_weight
        return value, gradient

    def _of_sums(self, hits: Array, trials: Array) -> tuple[float, Array]:
        """Return the unfairness and its slopes for the selected weight, `hits`."""
        criterion, cells = self.criterion, self.cells
        rates, references, defined = criterion.compared_rates(cells, hits, trials)
        gaps, weights = (rates - references) * defined, self._weights
        if criterion.is_ratio:
            larger = np.maximum(np.maximum(rates, references), _LEAST_RATE)
            weights = weights / larger
        by_rate = by_reference = self._gap_slopes(gaps, weights, trials) * defined
        if criterion.is_ratio:
            by_reference = by_rate * rates / larger
            by_rate = by_rate * references / larger
        # Both kinds of sum are symmetric, so each is also its own backward pass.
        slopes = cells.smooth(divide_or_zero(by_rate, cells.smooth(trials)))
        slopes -= criterion.reference_sums(
            divide_or_zero(by_reference, criterion.reference_sums(trials))
        )
        return float((np.abs(gaps) * weights).sum()), slopes

    def _gap_slopes(self, gaps: Array, weights: Array, trials: Array) -> Array:
        return np.sign(gaps) * weights


class RunningPenalty(WeightedPenalty):
    """The same penalty, made steady enough for a stream of batches.

    One batch has too few rows of a small group to tell which way its gap points, so
    the gaps are taken on running sums, in which older batches fade by `decay`.

    The slope of |gap| flips between -1 and 1 as a gap closes. Under a large weight
    those flips shake the network into a constant. So the slope is a multiplier, as
    in an augmented Lagrangian: it grows while its gap lasts, up to the true slope,
    and rests at whatever holds the gap at 0. The minimum is the same.
    """

    def __init__(
        self, penalty: WeightedPenalty, fairness_weight: float, decay: float
    ) -> None:
        super().__init__(penalty.criterion, penalty.cells, penalty.positives)
        self.fairness_weight = fairness_weight
        self.decay = decay
        self._growth = multiplier_growth(decay)
        self._reach = self.cells.smooth(np.ones(self.cells.n_cells))
        self._mobility = np.full((len(self.positives), 1, 1), FIRST_MOBILITY)
        self._n_batches = 0.0
        self._hits = self._trials = self._multipliers = np.zeros(1)

    def note_mobility(self, mobility: Array) -> None:
        """Note how fast each class's rate follows its logit, to pace the multipliers.

        A sure network barely moves and needs a hard push; an unsure one overshoots.
        """
        for i, c in enumerate(self.positives):
            change = max(mobility[c], LEAST_MOBILITY) - self._mobility[i, 0, 0]
            self._mobility[i, 0, 0] += (1 - self.decay) * change

    def _of_sums(self, hits: Array, trials: Array) -> tuple[float, Array]:
        decay = self.decay * (self._trials > _FORGOTTEN)
        self._hits = decay * self._hits + hits
        self._trials = decay * self._trials + trials
        self._n_batches = self.decay * self._n_batches + 1
        value, slopes = super()._of_sums(self._hits, self._trials)
        # One batch stands for all those in the sums, as it does in the cross-entropy.
        return value, self._n_batches * slopes

    def _gap_slopes(self, gaps: Array, weights: Array, trials: Array) -> Array:
        shares = self.cells.smooth(trials) / (self._reach * trials[0].sum())
        if self.criterion.is_ratio:
            # A gap to the other rows is this much wider than one to all rows.
            shares *= 1 - shares
        # Scaled so that small and large groups close their gaps at about one pace.
        steps = gaps * shares / (self.fairness_weight * self._mobility)
        grown = self._multipliers + self._growth * steps
        self._multipliers = _within(grown, weights)
        return _within(self._multipliers + _RESPONSE * steps, weights)


def multiplier_growth(decay: float) -> float:
    """Return how much of a gap a multiplier keeps from one batch."""
    # A long memory reports late, and must be followed slowly.
    return _GROWTH * min(_MAX_HASTE, _USUAL_BATCHES * (1 - decay))


def _within(values: Array, limits: Array) -> Array:
    return np.minimum(np.maximum(values, -limits), limits)
