"""Differences and ratios between the rates of groups."""

from dataclasses import dataclass

import numpy as np

from .._sensitive import Attributes
from .._utils import Array, divide
from ._by_group import GroupCriterion, GroupMeasurement
from ._counts import Predictions
from ._gap_intervals import arc_ends, gap_upper_end, worst_gap_interval
from ._groups import groups_apart
from ._intervals import Proportions
from ._rates import Rate
from ._simulation import Simulator
from ._window import Window

# Stands for a ratio of 0, whose inverse would be the top of the window.
_LEAST_RATIO = 1e-6


@dataclass(frozen=True, repr=False)
class Gap(GroupCriterion):
    """The worst comparison of two groups' rates."""

    def of_rates(self, by_group: Array, of_reference: Array | None) -> Array:
        low, high = np.fmin.reduce(by_group), np.fmax.reduce(by_group)
        if of_reference is None:
            return self._of_pair(low, high)
        worst = np.fmin if self.is_ratio else np.fmax
        return worst(
            self._of_pair(low, of_reference), self._of_pair(of_reference, high)
        )

    def _of_pair(self, low: Array, high: Array) -> Array:
        if not self.is_ratio:
            return high - low
        # Signed weights can correct a rate near 0 to below it.
        return divide(np.maximum(low, 0), np.maximum(high, 0))

    def measure(self, rows: Predictions, attributes: Attributes) -> "GapMeasurement":
        return GapMeasurement(self, rows, self.groups_of(rows, attributes))


@dataclass(frozen=True)
class GapMeasurement(GroupMeasurement):
    """A gap, with exact intervals for it and for each group."""

    has_exact_window = True

    @property
    def n_samples(self) -> int:
        """How many times the groups are compared: the length of `proportions`."""
        return len(self.criterion.rates) * len(self.rows.positives)

    def cell_by_cell(self) -> "GapMeasurement":
        """Return the same counts with each cell as a group, in one stratum."""
        cells = groups_apart(self.cells, self.groups.n_cells)
        return self.counted_as(GapMeasurement(self.criterion, self.rows, cells))

    def compare(self, outcomes: Array, by_group: Array) -> Array:
        """Take the rates as they are: clipping them would narrow a difference."""
        reference = self.reference_rates(outcomes, by_group)
        return self.criterion.of_rates(by_group, reference)

    def proportions(self) -> list[Proportions]:
        """Return, for each rate and class, the compared groups as binomial samples."""
        return [s for rate in self.criterion.rates for s in self._proportions_of(rate)]

    def _proportions_of(self, rate: Rate) -> list[Proportions]:
        key = rate, self.groups.n_strata, self.groups.kept.tobytes()
        if key not in self.known_proportions:
            weights = self.stratum_weights(self.outcomes, rate.sums(self.outcomes)[1])
            outcomes, squares, largest = (
                table.reshape(*weights.shape, 2, 2)
                for table in (
                    self.outcomes,
                    self.squared_outcomes,
                    self.largest_weights,
                )
            )
            self.known_proportions[key] = [
                Proportions.of(rate, *arrays)
                for arrays in zip(outcomes, squares, weights, largest, strict=True)
            ]
        return self.known_proportions[key]

    def group_rates(self, tail: float) -> Array:
        """Return estimates, lower and upper ends, each as (rate, class, group)."""
        rates = self.rates(self.outcomes)
        ends = np.array([sample.interval(tail) for sample in self.proportions()])
        return np.array([rates, *ends.swapaxes(0, 1).reshape(2, *rates.shape)])

    def comparisons(self, references: Array, tail: float) -> Array:
        """Compare each group with the one at `references` (class, group).

        Return the signed differences and the plain ratios, each as `group_rates` does.
        """
        rates = self.rates(self.outcomes)
        others = np.broadcast_to(references, rates.shape)
        centers = np.take_along_axis(rates, others, axis=-1)
        ends = []
        for sample, other in zip(
            self.proportions(), others.reshape(-1, rates.shape[-1]), strict=True
        ):
            low, high = arc_ends(sample, tail)
            with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                ends += [
                    [
                        compare(low, high[:, other]).min(axis=0),
                        compare(high, low[:, other]).max(axis=0),
                    ]
                    for compare in (np.subtract, np.divide)
                ]
        both = np.moveaxis(
            np.reshape(ends, (*rates.shape[:2], 2, 2, -1)), (2, 3), (0, 1)
        )
        estimates = np.array([rates - centers, divide(rates, centers)])[:, None]
        own = others == np.arange(rates.shape[-1])
        return np.concatenate([estimates, np.where(own, estimates, both)], axis=1)

    def _comparison(self) -> tuple[list[Proportions], bool, int | None]:
        kept, reference = self.groups.kept, self.groups.reference
        samples = [sample.take(kept) for sample in self.proportions()]
        if reference is not None:
            reference = int(kept[:reference].sum())
        return samples, self.criterion.is_ratio, reference

    def interval(self, tail: float, simulator: Simulator) -> tuple[float, float]:
        lower, upper = worst_gap_interval(*self._comparison(), tail)
        return (1 - upper, 1 - lower) if self.criterion.is_ratio else (lower, upper)

    def worst_end(self, tail: float, at_least: bool, simulator: Simulator) -> float:
        upper = gap_upper_end(*self._comparison(), tail)
        return 1 - upper if at_least else upper

    def window(self, bound: float, at_least: bool) -> Window:
        ratio, reference = self.criterion.is_ratio, self.groups.reference
        if reference is None:
            return Window(bound, 0, 1, 0) if ratio else Window(1, 0, 1, bound)
        others = np.arange(len(self.groups.levels)) != reference
        if ratio:
            least = np.where(others, max(bound, _LEAST_RATIO), 1)
            return Window(least, 0, 1 / least, 0)
        return Window(1, -bound * others, 1, bound * others)
