"""What the criteria share that compare the rates of groups."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np

from .._sensitive import Attributes
from .._utils import TOLERANCE, Array, divide, divide_or_zero, in_words, warn
from ..exceptions import UndefinedRateWarning
from ._counts import Predictions
from ._criterion import as_names
from ._groups import Groups, make_groups
from ._on_rates import Linearization, RateCriterion, RateMeasurement

Other = TypeVar("Other", bound="GroupMeasurement")
_SHARED = (
    "confusion",
    "outcomes",
    "squared_outcomes",
    "largest_weights",
    "known_proportions",
)


@dataclass(frozen=True, repr=False)
class GroupCriterion(RateCriterion):
    """A criterion on each group's rate. A subclass need define only `of_rates`."""

    _: KW_ONLY
    by: Any = None
    reference: Any = None
    given: Any = None
    min_share: float | None = None

    compares_groups = True

    def __post_init__(self) -> None:
        super().__post_init__()
        share = self.min_share
        if share is not None and not (isinstance(share, Real) and 0 <= share < 1):
            raise ValueError(
                f"min_share must be a share of the rows, such as 0.02; got {share!r}."
            )
        if set(self.attribute_names) & set(self.stratum_names):
            raise ValueError(
                f"{self!r} names the same column in by and in given or each. Rows that "
                "share a value of that column are all in one group, so there is "
                "nothing to compare. Name it in only one of them."
            )
        if self.is_ratio and any(rate.value_range[0] < 0 for rate in self.rates):
            raise ValueError(
                f"{self!r} is on a rate that can be negative, and a ratio of such "
                "rates has no meaning. Use Difference."
            )

    @property
    def attribute_names(self) -> tuple[Any, ...]:
        return as_names(self.by)

    @property
    def stratum_names(self) -> tuple[Any, ...]:
        return as_names(self.given)

    @property
    def value_range(self) -> tuple[float, float]:
        widest = max(high - low for low, high in (r.value_range for r in self.rates))
        return 0.0, 1.0 if self.is_ratio else widest

    def of_rates(self, by_group: Array, of_reference: Array | None) -> Array:
        """Return the values (...) for the groups' rates (group, ...).

        A group that is not compared has NaN. `of_reference` has the rates (...) of the
        reference group, if one is named. A value must lie in `value_range`, or be NaN
        where the groups' rates are all equal.
        """
        raise NotImplementedError(f"{type(self).__name__} must define of_rates.")

    def measure(self, rows: Predictions, attributes: Attributes) -> RateMeasurement:
        return GroupMeasurement(self, rows, self.groups_of(rows, attributes))

    def groups_of(self, rows: Predictions, attributes: Attributes) -> Groups:
        """Split the rows into the groups that it compares."""
        strata = self.stratum_names
        return make_groups(
            attributes.compared(self.attribute_names, strata),
            attributes.strata(strata) if strata else None,
            self.reference,
            self.min_share,
            rows.summed_weights(),
            rows.ungrouped_weight,
        )


@dataclass(frozen=True)
class GroupMeasurement(RateMeasurement):
    """The groups' rates, averaged over any strata, and the criterion's value."""

    groups: Groups

    # Otherwise the groups' counts are estimated from probabilities.
    groups_are_known = True

    @cached_property
    def known_proportions(self) -> dict[Any, Any]:
        """The binomial samples that were made from these counts so far."""
        return {}

    def under(self, criterion: GroupCriterion, groups: Groups | None = None) -> Self:
        """Measure another criterion, or other groups, without counting again."""
        return self.counted_as(
            replace(self, criterion=criterion, groups=groups or self.groups)
        )

    def counted_as(self, other: Other) -> Other:
        """Give these counts to another measurement of the same cells."""
        for counts in _SHARED:
            vars(other)[counts] = getattr(self, counts)
        return other

    def stratum_weights(self, outcomes: Array, trials: Array) -> Array:
        """Return each cell's weight in its group's rate, as (..., stratum, group).

        It is the stratum's share of the rows, among the strata in which every group
        that has the rate at all has it.
        """
        groups = self.groups
        defined = (groups.by_stratum(trials) > 0) & groups.kept
        if groups.strata is None:
            return defined
        compared = defined.any(axis=-2, keepdims=True)
        sizes = groups.by_stratum(np.einsum("...ab->...", outcomes)) @ groups.kept
        sizes = sizes * (defined == compared).all(axis=-1)
        shares = divide_or_zero(sizes, sizes.sum(axis=-1, keepdims=True))
        return shares[..., None] * compared

    def rates(self, outcomes: Array) -> Array:
        """Return the rates (rate, ..., class, group); NaN for those not compared."""
        hits, trials = self.sums(outcomes)
        if self.groups.strata is None:
            return divide(hits, trials * self.groups.kept)
        weights = self.stratum_weights(outcomes, trials)
        within = self.groups.by_stratum(divide_or_zero(hits, trials))
        return np.where(weights.any(axis=-2), (weights * within).sum(axis=-2), np.nan)

    def of_outcomes(self, outcomes: Array) -> Array:
        return self._worst(self.by_class(outcomes), axis=-1)

    def by_class(self, outcomes: Array) -> Array:
        """Return the values with the axes of `rates`, but for the first and last."""
        rates = self.rates(outcomes)
        # Reducing a short last axis is several times slower.
        by_group = rates.transpose(-1, *range(rates.ndim - 1)).copy()
        values = self.compare(outcomes, by_group)
        values = np.where(np.isfinite(by_group).sum(axis=0) > 1, values, np.nan)
        return self.over_rates(values)

    def compare(self, outcomes: Array, by_group: Array) -> Array:
        """Return the values (rate, ...) of `of_rates`, held to what it promises.

        A NaN would drop out of the worst case, and a value out of range would pass
        its own interval. Either could make a broken limit "met".
        """
        criterion = self.criterion
        # Signed weights, as cross-fitting makes, can put a rate out of its range.
        for rate, own in zip(criterion.rates, by_group.swapaxes(0, 1), strict=True):
            np.clip(own, *rate.value_range, out=own)
        reference = self.reference_rates(outcomes, by_group)
        values = criterion.of_rates(by_group, reference)

        lowest, highest = criterion.value_range
        needs_value = np.fmax.reduce(by_group) - np.fmin.reduce(by_group) > TOLERANCE
        if reference is not None:
            needs_value &= ~np.isnan(reference)
        is_wrong = (values < lowest - TOLERANCE) | (values > highest + TOLERANCE)
        is_wrong |= np.isnan(values) & needs_value
        if is_wrong.any():
            raise ValueError(
                f"{criterion!r} gives {values[is_wrong][0]:g} for the rates "
                f"{by_group[:, is_wrong][:, 0].round(4).tolist()}, but its value_range "
                f"is {lowest:g} to {highest:g}. Correct the of_rates method of its "
                "class, or its value_range."
            )
        return values

    def reference_rates(self, outcomes: Array, by_group: Array) -> Array | None:
        """Return the rates that each group is compared with, if not every other's."""
        reference = self.groups.reference
        return None if reference is None else by_group[reference]

    def over_rates(self, values: Array) -> Array:
        """Join the values (rate, ...) of a criterion that has several rates."""
        return self._worst(values, axis=0)

    def _worst(self, values: Array, axis: int) -> Array:
        return (np.fmin if self.criterion.is_ratio else np.fmax).reduce(values, axis)

    def untested(self) -> str:
        groups = self.groups
        if groups.strata is None:
            return ""
        trials = groups.by_stratum(self.sums(self.outcomes)[1])
        lacking = np.argwhere((trials <= 0) & groups.kept)
        if not len(lacking):
            return ""
        rate, _, stratum, group = lacking[0]
        return (
            f"no {self.criterion.rates[rate].name.replace('_', ' ')} for the group "
            f"{groups.levels.tolist()[group]!r} of {in_words(groups.name)} where "
            f"{groups.strata_name!r} is {groups.strata.tolist()[stratum]!r}"
        )

    def linearize(self) -> Linearization:
        groups, (hits, trials) = self.groups, self.sums(self.outcomes)
        weights = self.stratum_weights(self.outcomes, trials)
        hits, trials = (groups.by_stratum(s) * (weights > 0) for s in (hits, trials))
        totals = trials.sum(axis=-2, keepdims=True)
        # The pooled rate is steadier than a group's own, and near it within a limit.
        pooled = divide(hits.sum(axis=-1), trials.sum(axis=-1))
        slopes = self.slopes(np.repeat(pooled, len(groups.levels), axis=-1))
        scale = divide_or_zero(weights * totals, trials).reshape(slopes.shape[:3])
        return Linearization(
            self.rates(self.outcomes),
            totals[..., 0, :] / self.confusion.sum(),
            slopes * scale[..., None, None],
            np.arange(groups.n_cells) % len(groups.levels),
        )

    def used_strata(self, trials: Array) -> Array:
        """Mark the strata (..., stratum) that count, given a rate's denominators."""
        return np.asarray(self.stratum_weights(self.outcomes, trials).any(axis=-1))

    def warn_of_strata(self, rate: str, trials: Array) -> None:
        """Name the strata that a rate with these denominators leaves out."""
        groups = self.groups
        used = self.used_strata(trials)
        if unused := groups.stratum_labels[~used.all(axis=0)].tolist():
            warn(
                f"Where {groups.strata_name!r} is {unused[:20]}, a group of "
                f"{in_words(groups.name)} has no {rate}, as it has no rows there to "
                f"compute it on. So these {len(unused)} value(s) are left out for all "
                "groups. Merge them with other values, or leave rare groups out with "
                "min_share.",
                UndefinedRateWarning,
            )

    def warn(self) -> None:
        super().warn()
        groups = self.groups
        for rate, hits, trials in zip(
            self.criterion.rates, *self.sums(self.outcomes), strict=True
        ):
            words = rate.name.replace("_", " ")
            absent = (groups.by_stratum(trials).sum(axis=-2) == 0).any(axis=0)
            if empty := groups.levels[absent & groups.kept].tolist():
                warn(
                    f"The {words} is undefined for the group(s) {empty[:10]} of "
                    f"{in_words(groups.name)}, which have no rows to compute it on "
                    "(its denominator is 0). They are left out of the comparison. Use "
                    "more rows, or merge small groups.",
                    UndefinedRateWarning,
                )
            if groups.strata is not None:
                self.warn_of_strata(words, trials)
            if (groups.by_stratum(hits) * groups.kept).any():
                continue
            if self.rows.are_scores:
                warn(
                    f"The {words} is 0 in every group, as no score is above the "
                    "median. Compare the decisions at a lower cut-off instead.",
                    UndefinedRateWarning,
                )
            elif self.criterion.is_ratio:
                warn(
                    f"The {words} is 0 in every group, so the ratio is undefined. "
                    "Check pos_label, and that the predictions are not constant.",
                    UndefinedRateWarning,
                )
