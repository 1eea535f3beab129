"""What the criteria on rates share."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._sensitive import Attributes, read_numbers
from .._utils import (
    TOLERANCE,
    Array,
    check_weights,
    divide,
    divide_or_zero,
    in_words,
    user_facing,
)
from ._counts import BlockCounts, Predictions, class_costs, one_against_rest
from ._criterion import Criterion, Measurement, as_names
from ._labels import Labels, encode_decisions, encode_labels
from ._rates import SCORING_RATE, Rate, as_rate
from ._scores import above_median
from ._simulation import Simulator, fair_draws
from ._window import Window

# Past this, classes are simulated one at a time: they are then nearly independent.
_MAX_JOINT_CLASSES = 20
# A message suggests min_share for a group with less than this share of the rows.
_SMALL_SHARE = 0.05


@dataclass(frozen=True, repr=False)
class RateCriterion(Criterion):
    """A criterion on one rate, or on the worst of several."""

    rate: Any

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.rates:
            as_rate(self.rate)
        if self.reads_scores and len(self.rates) > 1:
            raise ValueError(
                f"{self!r} mixes scoring_rate, which is about scores, with a rate of "
                "decisions. Make a separate criterion for scoring_rate."
            )

    @property
    def reads_scores(self) -> bool:
        return SCORING_RATE.name in as_names(self.rate)

    @property
    def rates(self) -> list[Rate]:
        return [as_rate(rate) for rate in as_names(self.rate)]

    def __call__(
        self,
        y_true: Any,
        y_pred: Any,
        *,
        sensitive_features: Any = None,
        pos_label: Any = None,
        sample_weight: Any = None,
    ) -> float:
        """Measure the criterion on a model's predictions.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,) or None
            The true labels. "selection_rate" and "scoring_rate" don't read them, and
            accept None.
        y_pred : array-like of shape (n_samples,)
            The predicted labels or, for "scoring_rate", the scores.
        sensitive_features : array-like, DataFrame or dict of columns, default=None
            Each row's values of the sensitive attributes, and of any column that
            `given` or `each` names. :class:`Overall` needs none.
        pos_label : label, default=None
            The positive class: the one that counts as selected. None takes the second
            of two classes in sorted order, which is 1 of 0 and 1, but "denied" of
            "approved" and "denied". With more classes, None has the groups compared on
            each class against the rest, and the worst class counts.
        sample_weight : array-like of shape (n_samples,), default=None
            How much each row counts in the rates. None counts all rows equally.

        Returns
        -------
        value : float
            The criterion's value. A group whose rate is undefined, such as the true
            positive rate of a group with no positive labels, is left out with a
            warning. The value is NaN if that leaves nothing to compare.
        """
        return measure_predictions(
            self, y_true, y_pred, sensitive_features, pos_label, sample_weight
        )

    def read_predictions(
        self, y_true: Any, y_pred: Any, pos_label: Any
    ) -> tuple[Labels, Array | None]:
        """Return the encoded labels, and the probabilities if it takes such."""
        encode = encode_labels if self.reads_labels else encode_decisions
        return encode(y_true, y_pred, pos_label=pos_label), None


@user_facing
def measure_predictions(
    criterion: RateCriterion,
    y_true: Any,
    y_pred: Any,
    sensitive_features: Any,
    pos_label: Any,
    sample_weight: Any,
) -> float:
    """Check a user's columns, and return the criterion's value with its warnings."""
    rows = _read_rows(criterion, y_true, y_pred, pos_label, sample_weight)
    n_rows, attributes = len(rows.truth), sensitive_features
    if not isinstance(attributes, Attributes):
        attributes = Attributes(
            None, None, attributes, n_rows=n_rows, named=criterion.attribute_names
        )
    measured = criterion.measure(rows, attributes)
    measured.warn()
    return measured.value


def _read_rows(
    criterion: RateCriterion, y_true: Any, y_pred: Any, pos_label: Any, weights: Any
) -> Predictions:
    if criterion.reads_scores:
        scores = read_numbers(y_pred, "y_pred")
        return above_median(scores, check_weights(weights, len(scores)))[0]
    labels, probabilities = criterion.read_predictions(y_true, y_pred, pos_label)
    rows = Predictions.of(labels, pos_label, check_weights(weights, len(labels.true)))
    return replace(rows, probabilities=probabilities)


class Linearization(NamedTuple):
    """The groups' rates, and how they answer a change of one row's outcome.

    `rates` and `shares` (their denominators over the weight of all rows) have the shape
    (rate, class, group). Moving some share of all weight, in a cell, to an outcome
    moves the rate of `groups[cell]` by that share times `slopes[rate, class, cell]`
    (2 by 2), over the rate's own share. An undefined rate is NaN, with slopes of 0.
    """

    rates: Array
    shares: Array
    slopes: Array
    groups: Array

    def costs(self, prices: Array, rows: Predictions) -> Array:
        """Return what prices on the rates add to the costs (cell, true, predicted)."""
        priced = prices[..., self.groups, None, None] * self.slopes
        return class_costs(
            priced.sum(axis=0).swapaxes(0, 1), rows.positives, len(rows.classes)
        )


@dataclass(frozen=True)
class RateMeasurement(Measurement):
    """A criterion on rates, as a function of outcomes (..., class, cell, 2, 2)."""

    groups: Any

    # Whether `window` says just what the limit does, and is not only a guide to it.
    has_exact_window = False

    def __post_init__(self) -> None:
        if self.criterion.reads_scores and not self.rows.are_scores:
            self.criterion.refuse_scores()

    @abstractmethod
    def of_outcomes(self, outcomes: Array) -> Array:
        """Return the value for the worst class, or NaN."""

    def window(self, bound: float, at_least: bool) -> Window:
        """Return a limit on the criterion as constraints on the rates.

        The default narrows the spread of the rates as the unfairness must shrink.
        """
        allowed, now = (1 - bound, 1 - self.value) if at_least else (bound, self.value)
        rates = self.linearize().rates
        spread = np.nanmax(np.fmax.reduce(rates, -1) - np.fmin.reduce(rates, -1))
        now = max(np.nan_to_num(now, nan=1.0), TOLERANCE)
        return Window(1, 0, 1, allowed * spread / now)

    def subset(self, rows: Array) -> Self:
        groups = replace(self.groups, codes=self.groups.codes[rows])
        return replace(super().subset(rows), groups=groups)

    @property
    def cells(self) -> Array:
        return self.groups.codes

    @cached_property
    def confusion(self) -> Array:
        return self.rows.confusion(self.cells, self.groups.n_cells)

    @cached_property
    def outcomes(self) -> Array:
        return one_against_rest(self.confusion, self.rows.positives)

    @cached_property
    def squared_outcomes(self) -> Array:
        """The outcomes by squared weights, from which effective sizes follow."""
        if self.rows.sample_weight is None:
            return self.outcomes
        squares = self.rows.confusion(self.cells, self.groups.n_cells, squared=True)
        return one_against_rest(squares, self.rows.positives)

    @cached_property
    def largest_weights(self) -> Array:
        """The weight of the heaviest row among each of the outcomes."""
        if self.rows.sample_weight is None:
            return np.ones_like(self.outcomes)
        return self.rows.largest_weights(self.cells, self.groups.n_cells)

    @property
    def value(self) -> float:
        return float(self.of_outcomes(self.outcomes))

    def values(self, counts: BlockCounts) -> Array:
        outcomes = counts.outcomes(self.cells, self.groups.n_cells, self.rows)
        return self.of_outcomes(outcomes)

    def sums(self, outcomes: Array) -> tuple[Array, Array]:
        """Return numerators and denominators, of shape (rate, ..., class, cell)."""
        sums = np.array([rate.sums(outcomes) for rate in self.criterion.rates])
        return sums[:, 0], sums[:, 1]

    def slopes(self, rates: Array) -> Array:
        """Return the slopes of `Linearization` at rates (rate, class, cell or 1)."""
        factors = np.array([rate.factors for rate in self.criterion.rates])
        above, below = factors.swapaxes(0, 1)[:, :, None, None]
        return above - np.nan_to_num(rates)[..., None, None] * below

    def linearize(self) -> Linearization:
        """Return the rates that `window` constrains, with their slopes."""
        hits, trials = map(self.groups.smooth, self.sums(self.outcomes))
        pooled = divide(hits.sum(axis=-1), trials.sum(axis=-1))[..., None]
        return Linearization(
            divide(hits, trials),
            trials / self.groups.smooth(self.confusion.sum(axis=(1, 2))).sum(),
            self.slopes(pooled) * (trials > 0)[..., None, None],
            np.arange(self.groups.n_cells),
        )

    @cached_property
    def effective_confusion(self) -> Array:
        """The confusion counts, with each cell scaled to its effective sample size."""
        if self.rows.sample_weight is None:
            return self.confusion
        by_row = self.rows.summed_weights(squared=True)
        squares = np.bincount(self.cells, by_row, self.groups.n_cells)
        scale = divide_or_zero(self.confusion.sum(axis=(1, 2)), squares)
        return self.confusion * scale[:, None, None]

    def warn(self) -> None:
        if not self.rows.positive_is_a_guess:
            return
        other = self.of_outcomes(one_against_rest(self.confusion, [0]))
        if not np.isclose(other, self.value, equal_nan=True):
            self.rows.warn_of_guess()

    def group_sizes(self) -> Array:
        n_groups = len(self.groups.levels)
        groups = self.cells % n_groups
        return self.groups.smooth(np.bincount(groups, minlength=n_groups))[groups]

    def describe_widest_gap(self) -> str:
        linear, groups = self.linearize(), self.groups
        rates = linear.rates.reshape(-1, len(groups.levels))
        spreads = np.fmax.reduce(rates, axis=1) - np.fmin.reduce(rates, axis=1)
        if not (spreads > 0).any():
            return ""
        widest = rates[np.nanargmax(spreads)]
        shares = np.bincount(linear.groups, self.confusion.sum(axis=(1, 2)))
        # Of groups with equal rates, the smallest is named.
        order = np.argsort(shares, kind="stable")
        pair = [order[pick(widest[order])] for pick in (np.nanargmin, np.nanargmax)]
        if (reference := groups.reference) is not None:
            farthest = max(pair, key=lambda g: abs(widest[g] - widest[reference]))
            pair = [farthest, reference]
        shares = shares[pair] / shares.sum()
        kind = "groups" if groups.kernel is None else "values"
        first, second = groups.levels[pair].tolist()
        words = (
            f", and among the {kind} of {in_words(groups.name)} the gap is widest "
            f"between {first!r} (a rate of {widest[pair[0]]:.3g}) and {second!r} "
            f"({widest[pair[1]]:.3g}), which make up {shares[0]:.1%} and "
            f"{shares[1]:.1%} of those rows"
        )
        # min_share keeps the reference, and must leave two groups to compare.
        can_go = np.sum(groups.kept) > 2 and pair[shares.argmin()] != reference
        if can_go and shares.min() < _SMALL_SHARE:
            # No figure: min_share goes by all rows of fit, and these may be a part.
            words += (
                " (to leave a small group out, set the criterion's min_share above its "
                "share of all rows)"
            )
        return words

    def noise_floor(self, simulator: Simulator) -> float:
        rates, positives = self.criterion.rates, self.rows.positives
        given = "true" if self.criterion.reads_labels else None
        if all(rate.conditions_on_prediction for rate in rates):
            given = "predicted"
        elif any(rate.mixes_labels for rate in rates):
            given = "group"
        counts, strata = self.effective_confusion, self.groups.n_strata
        if len(self.rows.classes) == 2 and positives == [1]:
            # The counts are then the outcomes as they stand.
            draws = fair_draws(counts, strata, given, simulator)[:, None]
        elif len(self.rows.classes) > _MAX_JOINT_CLASSES:
            draws = fair_draws(
                one_against_rest(counts, positives), strata, given, simulator
            )
        else:
            draws = one_against_rest(
                fair_draws(counts, strata, given, simulator), positives
            )
        values = self.of_outcomes(draws)
        return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan
