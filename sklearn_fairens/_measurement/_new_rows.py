"""An interval for a criterion on new rows, from the rows that a model was tuned on.

It differs from an audit's interval in four ways. Tuning leaves many comparisons at
the limit, so any of them may be the worst, and both ends pay for their number. Rows
may be repeated with signed weights. A search may have been lucky. And the new rows are
a sample too.
"""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import ndtr, ndtri

from .._utils import TOLERANCE, Array, divide_or_zero, find_root, in_words
from ._counts import Predictions, one_against_rest
from ._criterion import Measurement
from ._each import WorstStratumMeasurement
from ._gap_intervals import arc_lower_end, arc_upper_end, count_pairs, pair_gap
from ._gaps import GapMeasurement
from ._intervals import Proportions, mean_interval
from ._on_rates import RateMeasurement
from ._overall import OverallMeasurement
from ._rates import Rate
from ._risk import RiskMeasurement
from ._simulation import Simulator, term_interval
from ._weighted import WeightedMeasurement

# The chance that the interval misses, at either end.
_MISS = 0.05
# The interval is for a new sample with at least this many times the rows measured.
_NEW_ROWS = 3
_WIDENING = (1 + 1 / _NEW_ROWS) ** 0.5
# Two groups' errors share a quarter circle. These steps find an end to 0.1% of it.
_STEPS = np.sin((np.arange(32)[:, None] + 0.5) / 32 * np.pi / 2)
# Past this many comparisons, working out each one's end costs too much time.
_MAX_PAIRS = 10_000
# Under this selection rate, a group's size hides how few rows its ratio depends on.
_LOW_RATE = 0.1

# Lower and upper ends (step, group), as one group's error gives way to another's.
_Arc: TypeAlias = tuple[Array, Array]
_Ends: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Luck:
    """How much of a model's lead over another may come from picking it on these rows.

    `baseline` has the other's predictions (copies, rows), and `standard_errors` are
    those of the difference between the two. None stands for the models that predict
    the repeats of the rows.
    """

    baseline: Array | None
    standard_errors: float


class _Reach(NamedTuple):
    """The groups' rates, and how far `down` and `up` they may be on new rows."""

    rates: Array
    down: Array
    up: Array


def new_rows_interval(measured: Measurement, luck: Luck | None = None) -> _Ends:
    """Return a 95% interval, which is the whole range if the rows can't tell."""
    lowest, highest = measured.criterion.value_range
    value = measured.value
    if np.isnan(value):
        return lowest, highest
    ends = _unfairness_interval(measured, luck)
    if measured.criterion.is_ratio:
        ends = 1 - ends[1], 1 - ends[0]
    # Signed weights can put the estimate itself out of range.
    lower, upper = np.clip([min(ends[0], value), max(ends[1], value)], lowest, highest)
    return float(lower), float(upper)


@singledispatch
def _unfairness_interval(measured: Measurement, luck: Luck | None) -> _Ends:
    """Return ends for the value, or for 1 minus a ratio. The default claims nothing."""
    return -np.inf, np.inf


def _compared_groups(measured: RateMeasurement) -> Array:
    """Tell which groups the criterion will compare on new rows."""
    groups = measured.groups
    if isinstance(measured, WeightedMeasurement):
        return groups.weights > 0
    # A group whose rows all weigh 0 is not in the population. One with no rows here is.
    counts = np.bincount(measured.cells, minlength=groups.n_cells)
    present = groups.by_stratum(counts).any(axis=0)
    weighted = groups.by_stratum(measured.confusion.any(axis=(1, 2))).any(axis=0)
    kept = groups.kept & (weighted | ~present)
    if groups.reference is not None:
        kept[groups.reference] = True
    return kept


def describe_fewest_rows(measured: Measurement) -> str:
    """Name the rate that has the fewest rows behind it."""
    rows = measured.rows
    weights, origins = rows.weights, _origins(rows)
    totals = np.bincount(origins, weights)[origins]
    # Each row of the data counts once, whatever it weighs and however often it is here.
    counted = divide_or_zero(weights, totals)
    if not isinstance(measured, RateMeasurement):
        return f"The estimate rests on {counted.sum():,.0f} rows."
    once = replace(measured, rows=replace(rows, sample_weight=counted))
    rates, groups = measured.criterion.rates, measured.groups
    outcomes = once.outcomes
    if isinstance(once, OverallMeasurement):
        outcomes = once.merged(outcomes)[None, None]
    behind = np.array(
        [(outcomes * (rate.factors[1] > 0)).sum(axis=(-2, -1)) for rate in rates]
    )
    behind = behind.reshape(len(rates), -1, groups.n_strata, len(groups.levels))
    in_one = isinstance(measured, WorstStratumMeasurement)
    behind = behind.min(axis=2) if in_one else behind.sum(axis=2)
    behind = np.maximum(groups.smooth(behind).min(axis=1).round(), 0)
    if isinstance(once, OverallMeasurement):
        return f"The estimate rests on {behind.item():,.0f} rows."
    compared = _compared_groups(measured)
    behind = np.where(compared, behind, np.inf)
    rate, group = np.unravel_index(behind.argmin(), behind.shape)
    where = "of the group" if groups.kernel is None else "around"
    place = f" for one value of {groups.strata_name!r}" if in_one else ""
    return (
        f"The {rates[rate].name.replace('_', ' ')} {where} "
        f"{groups.levels.tolist()[group]!r} of {in_words(groups.name)} rests on "
        f"{behind[rate, group]:,.0f} rows{place}."
        f"{_few_selected(once, rates[rate].name, int(group))}"
    )


def _few_selected(once: RateMeasurement, rate: str, group: int) -> str:
    """Explain why a ratio of low selection rates is noisy on many rows."""
    groups, positives = once.groups, once.rows.positives
    is_plain = groups.kernel is None and groups.n_strata == len(positives) == 1
    if not (is_plain and once.criterion.is_ratio and rate == "selection_rate"):
        return ""
    in_group = once.confusion[group]
    selected = in_group[:, positives[0]].sum()
    if selected >= _LOW_RATE * in_group.sum():
        return ""
    return f" Only {selected:,.0f} of them are selected, and a ratio depends on those."


def _score(n_ends: int) -> float:
    """Return the standard errors to allow, if any of so many ends may fail."""
    return -_WIDENING * ndtri(_MISS / n_ends)


@_unfairness_interval.register
def _gap_interval(measured: GapMeasurement, luck: Luck | None) -> _Ends:
    groups, ratio = measured.groups, measured.criterion.is_ratio
    kept, reference = _compared_groups(measured), groups.reference
    if reference is not None:
        reference = int(kept[:reference].sum())
    n_pairs = measured.n_samples * count_pairs(int(kept.sum()), reference)
    counts = _Counts.of(measured, luck)

    # With the error shared evenly among the pairs, all their ends hold at once.
    shared = _arcs(measured, counts, kept, _score(n_pairs))
    lower = max(arc_lower_end(*arc, ratio, reference) for arc in shared)
    upper = max(arc_upper_end(*arc, ratio, reference) for arc in shared)
    if not (2 < n_pairs <= _MAX_PAIRS and np.isfinite(upper)):
        return lower, upper
    unshared = _arcs(measured, counts, kept, _score(2))
    near, far = (_pair_ends(arcs, ratio, reference) for arcs in (unshared, shared))
    return lower, _least_upper_end(near, far)


@singledispatch
def _arcs(
    measured: GapMeasurement, counts: "_Counts", kept: Array, score: float
) -> list[_Arc]:
    """Return the ends for each rate and class."""
    groups, outcomes = measured.groups, measured.outcomes
    shape = (-1, groups.n_strata, len(groups.levels), 2, 2)
    by_class = zip(*(table.reshape(shape) for table in counts), strict=True)
    of_classes = [_Counts(*tables) for tables in by_class]
    sizes = of_classes[0].outcomes.sum(axis=(-2, -1)) @ kept
    weights = measured.stratum_weights(outcomes, measured.sums(outcomes)[1])
    arcs = []
    for rate, of_rate in zip(measured.criterion.rates, weights, strict=True):
        for own, of_class in zip(of_classes, of_rate, strict=True):
            reach = _Reach(*(part[kept] for part in own.reach(rate, of_class, score)))
            # A stratum that lacks a group here may hold any gap.
            untested = sizes @ ~of_class.any(axis=1) / sizes.sum()
            arcs.append(_arc(reach, rate, untested))
    return arcs


@_arcs.register(WorstStratumMeasurement)
def _arcs_by_stratum(
    measured: WorstStratumMeasurement, counts: "_Counts", kept: Array, score: float
) -> list[_Arc]:
    """Return the ends for each rate, class and stratum."""
    cells = measured.cell_by_cell()
    arcs = _arcs(cells, counts, cells.groups.kept, score)
    strata = measured.groups.by_stratum(np.arange(measured.groups.n_cells))[:, kept]
    return [(low[:, own], high[:, own]) for low, high in arcs for own in strata]


def _arc(reach: _Reach, rate: Rate, untested: float) -> _Arc:
    """Return the groups' ends, if nothing is known of the `untested` share of rows."""
    lowest, highest = rate.value_range
    low = np.maximum(reach.rates - reach.down * _STEPS, lowest)
    high = np.minimum(reach.rates + reach.up * _STEPS[::-1], highest)
    if untested:
        low = low + untested * (lowest - low)
        # A rate with no highest value may already have an infinite end.
        high = (1 - untested) * np.nan_to_num(high) + untested * highest
    return low, high


def _pair_ends(arcs: list[_Arc], ratio: bool, reference: int | None) -> Array:
    """Return the upper end of every comparison of two groups."""
    groups = np.arange(arcs[0][0].shape[1])
    paired = groups[:, None] != groups
    if reference is not None:
        paired &= (groups[:, None] == reference) | (groups == reference)
    top, bottom = np.nonzero(paired)
    return np.concatenate(
        [
            pair_gap(high[:, top], low[:, bottom], ratio).max(axis=0)
            for low, high in arcs
        ]
    )


def _least_upper_end(near: Array, far: Array) -> float:
    """Return the end at which the pairs' chances of passing it add up to its share.

    Pairs of large groups, or far from the widest, then cost nothing. `near` has each
    pair's end if it were alone, and `far` if all shared the error evenly.
    """
    scores = _score(2), _score(len(far))
    slopes = (scores[1] - scores[0]) / np.maximum(far - near, TOLERANCE)

    def surplus(end: float) -> float:
        reached = scores[0] + (end - near) * slopes
        return ndtr(-reached / _WIDENING).sum() - _MISS / 2

    least, most = float(near.max()), float(far.max())
    if surplus(most) >= 0:
        return most
    return least if surplus(least) <= 0 else find_root(surplus, least, most)


@_unfairness_interval.register
def _overall_interval(measured: OverallMeasurement, luck: Luck | None) -> _Ends:
    counts = _Counts.of(measured, luck)
    merged = _Counts(*(measured.merged(table)[None, None] for table in counts))
    merged = merged._replace(largest=counts.largest.max(axis=0)[None])
    (rate,) = measured.criterion.rates
    value, down, up = (
        part.item() for part in merged.reach(rate, np.ones((1, 1)), _score(2))
    )
    return value - down, value + up


@_unfairness_interval.register
def _weighted_interval(measured: WeightedMeasurement, luck: Luck | None) -> _Ends:
    """Simulate a plain sample's error, and scale it by what repeats and luck add."""
    rows, cells, counts = measured.rows, measured.groups, _Counts.of(measured, luck)
    confusion = np.maximum(measured.confusion, 0)
    totals, squares = (
        table[0].sum(axis=(1, 2)) for table in (counts.outcomes, counts.squares)
    )
    effective = confusion * divide_or_zero(totals, squares)[:, None, None]
    estimate = np.abs(measured.terms(counts.outcomes)).sum(axis=-1).max()
    _, upper = term_interval(
        lambda table: measured.terms(one_against_rest(table, rows.positives)),
        confusion,
        effective.sum(axis=-1),
        np.moveaxis(cells.smooth(np.moveaxis(effective, 0, -1)), -1, 0),
        _MISS,
        # Its own stream, so that the interval repeats and changes nothing else.
        Simulator(0),
    )
    pooled = counts.squares.sum(axis=1)
    if not measured.criterion.reads_labels:
        pooled = pooled.sum(axis=1)
    binomial = divide_or_zero(pooled.prod(axis=-1), pooled.sum(axis=-1)).sum()
    repeated, lucky = (
        divide_or_zero(table[..., 0].sum(), binomial)
        for table in (counts.repeated, counts.lucky)
    )
    error = (upper - estimate) / -ndtri(_MISS / 2)
    radius = error * (_score(2) * np.sqrt(1 + repeated) + np.sqrt(lucky))
    return estimate - radius, estimate + radius


@_unfairness_interval.register
def _risk_interval(measured: RiskMeasurement, luck: Luck | None) -> _Ends:
    rows, risks, value = measured.rows, measured.risks, measured.value
    weights, origins = rows.weights, _origins(rows)
    totals = np.bincount(origins, weights)
    own = divide_or_zero(np.bincount(origins, weights * risks), totals)
    # Repeats can take a row's risk out of range. What is cut off adds to the variance.
    inside, score = np.clip(own, 0, 1), _score(2)
    center = np.average(inside, weights=totals)
    n_trials = measured.alternatives.stop - measured.alternatives.start
    lower, upper = mean_interval(inside, n_trials, ndtr(-score), totals)
    added = totals**2 @ ((own - value) ** 2 - (inside - center) ** 2)
    if rows.repeats is not None:
        doubted = np.bincount(origins, rows.repeats.doubt * weights * risks)
        added += doubted @ doubted
    deviation = np.sqrt(max(added, 0)) / totals.sum()
    extra, lucky = score * deviation, 0.0
    if luck is not None:
        if luck.baseline is not None:
            moved = weights * (risks - measured.of(luck.baseline).risks)
            deviation = np.sqrt(moved @ moved) / totals.sum()
        lucky = luck.standard_errors * deviation
    return (
        value - np.hypot(center - lower, extra) - lucky,
        value + np.hypot(upper - center, extra) + lucky,
    )


class _Counts(NamedTuple):
    """Tables (class, cell, true, predicted) of one class against the rest.

    The first three are what `Proportions` reads, as if no row were repeated. `repeated`
    and `lucky` are variances of the weight that moves between the two decisions, from
    the repeats and from the search; both columns hold the same.
    """

    outcomes: Array
    squares: Array
    largest: Array
    repeated: Array
    lucky: Array

    @classmethod
    def of(cls, measured: RateMeasurement, luck: Luck | None) -> "_Counts":
        rows, cells, n_cells = measured.rows, measured.cells, measured.groups.n_cells
        weights, origins = rows.weights, _origins(rows)
        totals = np.bincount(origins, weights)[origins]
        squares = replace(rows, sample_weight=weights * totals).confusion(
            cells, n_cells
        )
        largest = replace(rows, sample_weight=totals).largest_weights(cells, n_cells)

        def table(positive: int, some: Array, values: Array) -> Array:
            slots = 2 * cells[some] + (rows.truth[some] == positive)
            sums = np.maximum(np.bincount(slots, values, 2 * n_cells), 0)
            return sums.reshape(n_cells, 2, 1)

        repeated, lucky = np.zeros((2, *measured.outcomes.shape))
        if rows.repeats is not None:
            several = np.flatnonzero(np.bincount(origins)[origins] > 1)
            _, first, codes = np.unique(
                origins[several], return_index=True, return_inverse=True
            )
            for of_class, positive in zip(repeated, rows.positives, strict=True):
                said = weights[several] * (rows.predicted[0, several] == positive)
                summed = np.bincount(codes, said)
                doubted = np.bincount(codes, said * rows.repeats.doubt[several])
                # The first term is 0 for a row whose repeats all agree.
                added = summed * (summed - totals[several[first]]) + doubted**2
                of_class[:] = table(positive, several[first], added)
        if luck is not None and luck.baseline is None:
            lucky = luck.standard_errors**2 * repeated
        elif luck is not None and luck.baseline is not None:
            for of_class, positive in zip(lucky, rows.positives, strict=True):
                moved = np.flatnonzero(
                    (rows.predicted[0] == positive) != (luck.baseline[0] == positive)
                )
                gains = luck.standard_errors * weights[moved]
                of_class[:] = table(positive, moved, gains**2)
        return cls(
            np.maximum(measured.outcomes, 0),
            np.maximum(one_against_rest(squares, rows.positives), 0),
            largest,
            repeated,
            lucky,
        )

    def reach(self, rate: Rate, weights: Array, score: float) -> _Reach:
        """Average tables (stratum, group, 2, 2) with weights (stratum, group)."""
        sample = Proportions.of(
            rate, self.outcomes, self.squares, weights, self.largest
        )
        hits, trials = rate.sums(self.outcomes)
        shares = divide_or_zero(weights, trials)
        lower, upper = sample.interval(ndtr(-score))
        rates = np.clip((shares * hits).sum(axis=0), lower, upper)
        above, below = rate.factors
        steps = np.diff(above - rates[:, None, None] * below)[..., 0]

        def deviation(variances: Array) -> Array:
            by_cell = (variances[..., 0] * steps**2).sum(axis=-1)
            return np.sqrt((shares**2 * by_cell).sum(axis=0))

        extra = score * deviation(self.repeated)
        down, up = np.hypot(rates - lower, extra), np.hypot(upper - rates, extra)
        # Luck is a bias, so it adds to the noise in full.
        luck = deviation(self.lucky)
        return _Reach(rates, down + luck, up + luck)


def _origins(rows: Predictions) -> Array:
    return np.arange(len(rows.truth)) if rows.repeats is None else rows.repeats.origins
