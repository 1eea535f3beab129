"""Weighted sums over groups, or along a continuous attribute, of gaps in rates."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._sensitive import Attributes
from .._utils import Array, divide_or_zero, in_words, warn
from ..exceptions import UndefinedRateWarning
from ._by_group import GroupCriterion
from ._cells import Cells, Continuous, GroupWeights, make_cells
from ._counts import Predictions, one_against_rest
from ._labels import Labels
from ._on_rates import RateMeasurement
from ._probabilities import read_labels_or_probabilities
from ._simulation import Simulator, term_interval


@dataclass(frozen=True, repr=False)
class WeightedDifference(GroupCriterion):
    """Adds up each cell's distance from the overall rate, times its group weight."""

    _: KW_ONLY
    group_weights: GroupWeights = None
    continuous: Continuous = "auto"

    @property
    def value_range(self) -> tuple[float, float]:
        return 0.0, float(len(self.rates))

    def read_predictions(
        self, y_true: Any, y_pred: Any, pos_label: Any
    ) -> tuple[Labels, Array | None]:
        return read_labels_or_probabilities(
            y_true, y_pred, pos_label, self.reads_labels
        )

    def measure(self, rows: Predictions, attributes: Attributes) -> RateMeasurement:
        cells = make_cells(
            attributes.compared(self.attribute_names),
            group_weights=self.group_weights,
            continuous=self.continuous,
            sample_weight=rows.sample_weight,
        )
        return WeightedMeasurement(self, rows, cells)

    def reference_sums(self, sums: Array) -> Array:
        """Sum over the cells that each cell is compared with."""
        return sums.sum(axis=-1, keepdims=True)

    def term_weights(self, cells: Cells) -> Array:
        """Return how much each cell's gap counts."""
        return cells.weights

    def compared_rates(
        self, cells: Cells, hits: Array, trials: Array
    ) -> tuple[Array, Array, Array]:
        """Return each cell's rate, the one to compare with, and where both exist."""
        near_trials = cells.smooth(trials)
        reference_trials = self.reference_sums(trials)
        return (
            divide_or_zero(cells.smooth(hits), near_trials),
            divide_or_zero(self.reference_sums(hits), reference_trials),
            (near_trials > 0) & (reference_trials > 0),
        )


@dataclass(frozen=True, repr=False)
class WeightedRatio(WeightedDifference):
    """Averages the ratio of each cell's rate to that of all other rows."""

    is_ratio = True

    def reference_sums(self, sums: Array) -> Array:
        return super().reference_sums(sums) - sums

    def term_weights(self, cells: Cells) -> Array:
        return cells.weights / cells.weights.sum()


@dataclass(frozen=True)
class WeightedMeasurement(RateMeasurement):
    """A weighted sum of gaps, with an interval from simulation."""

    groups: Cells

    def terms(self, outcomes: Array) -> Array:
        """Return weighted gaps (..., class, term), whose sizes sum to the unfairness.

        There is a term for each rate and cell. It is positive if the cell's rate is
        the higher, and 0 if it has no rows within the kernel's reach.
        """
        criterion, cells = self.criterion, self.groups
        rates, others, defined = criterion.compared_rates(cells, *self.sums(outcomes))
        gaps = (rates - others) * defined
        if criterion.is_ratio:
            gaps = divide_or_zero(gaps, np.maximum(rates, others))
        return np.concatenate(gaps * criterion.term_weights(cells), axis=-1)

    def of_outcomes(self, outcomes: Array) -> Array:
        total = np.abs(self.terms(outcomes)).sum(axis=-1).max(axis=-1)
        comparable = ((self.sums(outcomes)[1] > 0).sum(axis=-1) > 1).any(axis=(0, -1))
        value = np.maximum(1 - total, 0) if self.criterion.is_ratio else total
        return np.where(comparable, value, np.nan)

    def interval(self, tail: float, simulator: Simulator) -> tuple[float, float]:
        counts, positives = self.effective_confusion, self.rows.positives
        smoothed = np.moveaxis(self.groups.smooth(np.moveaxis(counts, 0, -1)), -1, 0)
        lower, upper = term_interval(
            lambda table: self.terms(one_against_rest(table, positives)),
            self.confusion,
            counts.sum(axis=-1),
            smoothed,
            tail,
            simulator,
        )
        upper = min(upper, self.criterion.value_range[1])
        return (1 - upper, 1 - lower) if self.criterion.is_ratio else (lower, upper)

    def warn(self) -> None:
        super().warn()
        cells, (hits, trials) = self.groups, self.sums(self.outcomes)
        empty = (cells.smooth(trials) == 0).any(axis=(0, 1)) & (cells.weights > 0)
        if empty.any():
            where = (
                "for the group(s)" if cells.kernel is None else "around the value(s)"
            )
            warn(
                f"A rate is undefined {where} {cells.levels[empty][:10].tolist()} of "
                f"{in_words(cells.name)}, and is left out there. It needs rows with a "
                "certain true label, and there are none. Use more rows, or merge small "
                "groups.",
                UndefinedRateWarning,
            )
        if self.criterion.is_ratio and not hits.any():
            warn(
                "The selection rate is 0 in every group, so the ratios are undefined "
                "and count as 1. Check pos_label, and that the predictions are not "
                "constant.",
                UndefinedRateWarning,
            )
