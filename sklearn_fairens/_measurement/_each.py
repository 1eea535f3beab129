"""A gap within each stratum, of which the worst counts."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .._sensitive import Attributes
from .._utils import Array, divide, excess_over, in_words, warn
from ..exceptions import UndefinedRateWarning
from ._counts import BlockCounts, Predictions
from ._criterion import as_names
from ._gap_intervals import arc_ends, arc_lower_end, count_pairs
from ._gaps import Gap, GapMeasurement
from ._intervals import Proportions


@dataclass(frozen=True, repr=False)
class StratifiedGap(Gap):
    """A gap that takes `each` in place of `given`."""

    _: KW_ONLY
    each: Any = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.each is not None and self.given is not None:
            raise ValueError(
                f"{self!r} has both given, which averages the comparisons over a "
                "column's values, and each, which takes the worst of them. Make two "
                "criteria, or list both columns under one of the two arguments."
            )

    @property
    def stratum_names(self) -> tuple[Any, ...]:
        return as_names(self.given) + as_names(self.each)

    def check_trainable(self) -> None:
        if self.each is not None:
            raise ValueError(
                f"{self!r} takes the worst stratum, that is, the value of "
                f"{self.each!r} at which the groups differ most. This estimator can't "
                "be trained on that, as it adjusts only one rate for each group. Train "
                f"on the average with given={self.each!r}, and then test the limit "
                "with inspection.audit. Or choose among finished models with a scorer, "
                "POAFPruner or FairVotingClassifier, which accept each=."
            )

    def measure(self, rows: Predictions, attributes: Attributes) -> GapMeasurement:
        if self.each is None:
            return super().measure(rows, attributes)
        return WorstStratumMeasurement(self, rows, self.groups_of(rows, attributes))


@dataclass(frozen=True)
class WorstStratumMeasurement(GapMeasurement):
    """Each stratum is compared on its own, as each class is.

    So the interval's unfair end, which says "met", shares no error among the strata,
    and its fair end, which says "broken", does.
    """

    has_exact_window = False

    @property
    def n_samples(self) -> int:
        return super().n_samples * self.groups.n_strata

    def rates(self, outcomes: Array) -> Array:
        """Return the rates (rate, ..., class, stratum, group)."""
        hits, trials = map(self.groups.by_stratum, self.sums(outcomes))
        return divide(hits, trials * self.groups.kept)

    def of_outcomes(self, outcomes: Array) -> Array:
        return self._worst(super().of_outcomes(outcomes), axis=-1)

    def by_stratum(self) -> Array:
        """Return the value within each stratum, or NaN."""
        return self._worst(self.by_class(self.outcomes), axis=0)

    def worst_stratum(self) -> int:
        """Return the position of the first stratum that has the criterion's value."""
        return int(np.argmax(self.by_stratum() == self.value))

    def used_strata(self, trials: Array) -> Array:
        return ((self.groups.by_stratum(trials) > 0) & self.groups.kept).sum(-1) > 1

    def lacking_strata(self, ratios: bool = True) -> Array:
        """Mark the strata that lack a group's rate or, with `ratios`, have only 0s."""
        rates = self.rates(self.outcomes)
        lacking = (np.isnan(rates) & self.groups.kept).any(axis=-1)
        return np.asarray(
            (lacking | (self._lacks_ratio(rates) & ratios)).any(axis=(0, 1))
        )

    def _lacks_ratio(self, rates: Array) -> Array:
        return (np.fmax.reduce(rates, axis=-1) == 0) & self.criterion.is_ratio

    @property
    def can_be_met(self) -> bool:
        return not self.lacking_strata().any()

    @property
    def search_value(self) -> float:
        return float(self._unless_evaded(self.outcomes))

    def values(self, counts: BlockCounts) -> Array:
        outcomes = counts.outcomes(self.cells, self.groups.n_cells, self.rows)
        return self._unless_evaded(outcomes)

    def _unless_evaded(self, outcomes: Array) -> Array:
        """Return the values, or NaN where the decisions leave a stratum uncompared.

        A search would otherwise learn to select nobody in its worst stratum.
        """
        rates, groups = self.rates(outcomes), self.groups
        has_rows = (groups.by_stratum(outcomes.sum(axis=(-2, -1))) > 0) & groups.kept
        evaded = self._lacks_ratio(rates) & (np.isfinite(rates).sum(axis=-1) > 1)
        for i, rate in enumerate(self.criterion.rates):
            if rate.conditions_on_prediction:
                evaded[i] |= (np.isnan(rates[i]) & has_rows).any(axis=-1)
        return np.where(
            evaded.any(axis=(0, -2, -1)), np.nan, self.of_outcomes(outcomes)
        )

    def proportions(self) -> list[Proportions]:
        """Return a sample for each rate, class and stratum."""
        cells = self.groups.by_stratum(np.arange(self.groups.n_cells))
        return [s.take(own) for s in self.cell_by_cell().proportions() for own in cells]

    def broken_strata(self, bound: float, tail: float) -> Array:
        """Mark the strata whose own interval lies past a bound, all at one level."""
        samples, ratio, reference = self._comparison()
        share = tail / len(samples) / count_pairs(self.groups.kept.sum(), reference)
        allowed, n_strata = 1 - bound if ratio else bound, self.groups.n_strata
        past = excess_over(self.by_stratum(), bound, ratio) > 0
        for stratum in np.flatnonzero(past):
            least = max(
                arc_lower_end(*arc_ends(sample, share), ratio, reference)
                for sample in samples[stratum::n_strata]
            )
            past[stratum] = excess_over(least, allowed) > 0
        return past

    def group_sizes(self) -> Array:
        return np.bincount(self.cells)[self.cells]

    def describe_widest_gap(self) -> str:
        if np.isnan(self.value):
            return ""
        worst = self.groups.stratum_labels.tolist()[self.worst_stratum()]
        words = f" where {self.groups.strata_name!r} is {worst!r}"
        if lacking := self.groups.stratum_labels[self.lacking_strata()].tolist():
            words += f", and the groups can't be compared where it is {lacking[:20]}"
        return words

    def warn_of_strata(self, rate: str, trials: Array) -> None:
        groups = self.groups
        lacking = ((groups.by_stratum(trials) <= 0) & groups.kept).any(axis=(0, 2))
        if strata := groups.stratum_labels[lacking].tolist():
            warn(
                f"Where {groups.strata_name!r} is {strata[:20]}, a group of "
                f"{in_words(groups.name)} has no {rate}, as it has no rows there to "
                f"compute it on. So that group is left out of these {len(strata)} "
                "value(s), and a limit on the criterion can't count as met. Merge them "
                "with other values, or leave rare groups out with min_share.",
                UndefinedRateWarning,
            )

    def warn(self) -> None:
        super().warn()
        groups, rates = self.groups, self.rates(self.outcomes)
        all_zero = self._lacks_ratio(rates).any(axis=(0, 1))
        if all_zero.any() and not all_zero.all():
            warn(
                f"Where {groups.strata_name!r} is "
                f"{groups.stratum_labels[all_zero].tolist()[:20]}, every group's rate "
                f"is 0, so there is no ratio. {self.criterion!r} leaves those rows "
                "out, and a limit on it can't count as met. Merge these values with "
                "others.",
                UndefinedRateWarning,
            )
