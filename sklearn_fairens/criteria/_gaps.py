"""Differences and ratios between the rates of groups."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from .._sensitive import Attributes
from .._utils._typing import Array
from .._utils._validation import in_words, warn
from ..exceptions import UndefinedRateWarning
from ._base import as_names
from ._counts import Predictions, divide, divide_or_zero
from ._groups import Groups, make_groups
from ._intervals import Proportions, _arc, gap_upper_end
from ._many_classes import worst_gap_interval
from ._on_rates import Linearization, RateCriterion, RateMeasurement, Window


@dataclass(frozen=True, repr=False)
class Gap(RateCriterion):
    """The worst comparison of two groups' rates."""

    _: KW_ONLY
    by: Any = None
    reference: Any = None
    given: Any = None
    min_share: float | None = None

    _is_ratio: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        share = self.min_share
        if share is not None and not (isinstance(share, Real) and 0 <= share < 1):
            raise ValueError(
                f"min_share must be a share of the rows, such as 0.02; got {share!r}."
            )
        if set(self._by) & set(self._given):
            raise ValueError(
                f"{self!r} has a column in both by and given, so no stratum holds two "
                "groups. Name it in only one."
            )
        if self._is_ratio and any(rate._range[0] < 0 for rate in self._rates):
            raise ValueError(
                f"{self!r} is on a rate that can be negative. Use Difference."
            )

    @property
    def _given(self) -> tuple[Any, ...]:
        return as_names(self.given)

    @property
    def _higher_is_better(self) -> bool:
        return self._is_ratio

    @property
    def _range(self) -> tuple[float, float]:
        widest = max(high - low for low, high in (r._range for r in self._rates))
        return 0.0, 1.0 if self._is_ratio else widest

    def _compare(self, low: Array, high: Array) -> Array:
        if not self._is_ratio:
            return high - low
        # Signed weights can correct a rate near 0 to below it.
        return divide(np.maximum(low, 0), np.maximum(high, 0))

    def _measure(self, rows: Predictions, attributes: Attributes) -> RateMeasurement:
        groups = make_groups(
            attributes.compared(self._by, self._given),
            attributes.strata(self._given) if self._given else None,
            self.reference,
            self.min_share,
            rows.sample_weight,
        )
        return GapMeasurement(self, rows, groups)

    def _center(self, measured: "GapMeasurement", outcomes: Array, rates: Array) -> Any:
        """Return the rate that each group's is compared with, if not every other."""
        reference = measured.groups.reference
        return None if reference is None else rates[..., reference]

    def _combine(self, gaps: Array) -> Array:
        """Return one gap from those of the rates, which are on the first axis."""
        return (np.fmin if self._is_ratio else np.fmax).reduce(gaps)


@dataclass(frozen=True, repr=False)
class Difference(Gap):
    """The largest rate of a group minus the smallest: 0 is fair.

    Call it like a metric, give it to a scorer, the report or an estimator, or make a
    limit with ``<=``. Read more in :doc:`/criteria`.

    Parameters
    ----------
    rate : str, Rate or list of those
        The rate to compare; see :class:`Rate`. Of several, the worst counts.
    by : str or list of str, default=None
        The attribute, or several for their intersections. None takes all attributes.
    reference : group, default=None
        Compare each group with this one alone. The worst comparison counts, whether
        the group is above the reference or below it.
    given : str or list of str, default=None
        A column of X or of `sensitive_features`, such as the department. A group's
        rate is then the mean of its rates within the column's values, weighted by
        their shares of the rows. A value that lacks a group is left out, with a
        warning.
    min_share : float, default=None
        Leave out the groups, other than the reference, that have less than this share
        of the rows. A warning names them.

    Examples
    --------
    >>> from sklearn_fairens.criteria import Difference
    >>> gap = Difference("true_positive_rate", by="sex")
    >>> gap([1, 1, 1, 1], [0, 1, 1, 1], sensitive_features={"sex": list("ffmm")})
    0.5
    >>> gap <= 0.03
    Difference('true_positive_rate', by='sex') <= 0.03
    """


@dataclass(frozen=True, repr=False)
class Ratio(Gap):
    """The smallest rate of a group over the largest: 1 is fair.

    Call it like a metric, give it to a scorer, the report or an estimator, or make a
    limit with ``>=``. Read more in :doc:`/criteria`.

    Parameters
    ----------
    rate, by, given, min_share
        As in :class:`Difference`.
    reference : group, default=None
        Compare each group with this one alone, as the smaller rate over the larger.

    Examples
    --------
    >>> from sklearn_fairens.criteria import Ratio
    >>> hired = [1, 1, 1, 1, 1, 0, 0, 0]
    >>> Ratio("selection_rate")(hired, hired, sensitive_features=list("aaaabbbb"))
    0.25
    """

    _is_ratio = True


@dataclass(frozen=True)
class GapMeasurement(RateMeasurement):
    groups: Groups

    def under(self, criterion: Gap, groups: Groups | None = None) -> Self:
        """Measure another gap, or other groups of the same cells, without counting."""
        other = replace(self, criterion=criterion, groups=groups or self.groups)
        for counts in "confusion", "outcomes", "squared_outcomes", "largest_weights":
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
        criterion, rates = self.criterion, self.rates(outcomes)
        worst = np.fmin if criterion._is_ratio else np.fmax
        # Reducing a short last axis is several times slower.
        by_group = rates.transpose(-1, *range(rates.ndim - 1)).copy()
        low, high = np.fmin.reduce(by_group), np.fmax.reduce(by_group)
        center = criterion._center(self, outcomes, rates)
        if center is None:
            gaps = criterion._compare(low, high)
        else:
            gaps = worst(
                criterion._compare(low, center), criterion._compare(center, high)
            )
        gaps = np.where(np.isfinite(by_group).sum(axis=0) > 1, gaps, np.nan)
        return worst.reduce(criterion._combine(gaps), axis=-1)

    def proportions(self) -> list[Proportions]:
        """Return, for each rate and class, the compared groups as binomial samples."""
        weights = self.stratum_weights(self.outcomes, self.sums(self.outcomes)[1])
        shape = (*weights.shape[1:], 2, 2)
        outcomes = self.outcomes.reshape(shape)
        squares = self.squared_outcomes.reshape(shape)
        largest = self.largest_weights.reshape(shape)
        return [
            Proportions.of(rate, *arrays)
            for rate, of_rate in zip(self.criterion._rates, weights, strict=True)
            for arrays in zip(outcomes, squares, of_rate, largest, strict=True)
        ]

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
            low, high = _arc(sample, tail)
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
        return samples, self.criterion._is_ratio, reference

    def interval(self, tail: float, rng: np.random.Generator) -> tuple[float, float]:
        lower, upper = worst_gap_interval(*self._comparison(), tail)
        return (1 - upper, 1 - lower) if self.criterion._is_ratio else (lower, upper)

    def worst_end(self, tail: float, at_least: bool, rng: np.random.Generator) -> float:
        upper = gap_upper_end(*self._comparison(), tail)
        return 1 - upper if at_least else upper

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
            f"no {self.criterion._rates[rate].name.replace('_', ' ')} for the group "
            f"{groups.levels.tolist()[group]!r} of {in_words(groups.name)} where "
            f"{groups.strata_name!r} is {groups.strata.tolist()[stratum]!r}"
        )

    def window(self, bound: float, at_least: bool) -> Window:
        ratio, reference = self.criterion._is_ratio, self.groups.reference
        if reference is None:
            return Window(bound, 0, 1, 0) if ratio else Window(1, 0, 1, bound)
        others = np.arange(len(self.groups.levels)) != reference
        if ratio:
            least = np.where(others, max(bound, 1e-6), 1)
            return Window(least, 0, 1 / least, 0)
        return Window(1, -bound * others, 1, bound * others)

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

    def warn(self) -> None:
        super().warn()
        groups = self.groups
        for rate, hits, trials in zip(
            self.criterion._rates, *self.sums(self.outcomes), strict=True
        ):
            words = rate.name.replace("_", " ")
            absent = (groups.by_stratum(trials).sum(axis=-2) == 0).any(axis=0)
            if empty := groups.levels[absent & groups.kept].tolist():
                warn(
                    f"The {words} is undefined for the group(s) {empty[:10]} of "
                    f"{in_words(groups.name)}, which have no rows to compute it on, "
                    "and is left out. Use more rows, or merge small groups.",
                    UndefinedRateWarning,
                )
            if groups.strata is not None:
                used = self.stratum_weights(self.outcomes, trials).any(axis=-1)
                if unused := groups.strata[~used.all(axis=0)].tolist():
                    warn(
                        f"Where {groups.strata_name!r} is {unused[:20]}, a group of "
                        f"{in_words(groups.name)} has no {words}, so these "
                        f"{len(unused)} value(s) are left out. Merge them, or set "
                        "min_share.",
                        UndefinedRateWarning,
                    )
            if (
                self.criterion._is_ratio
                and not (groups.by_stratum(hits) * groups.kept).any()
            ):
                warn(
                    f"The {words} is 0 in every group, so the ratio is undefined. "
                    "Check pos_label, and that the predictions are not constant.",
                    UndefinedRateWarning,
                )
