"""The rows on which models are compared, and what a model reaches on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._measurement import (
    BlockCounts,
    Measurement,
    Predictions,
    Repeats,
    one_against_rest,
)
from .._sensitive import PerturbedData
from .._utils import TOLERANCE, Array, divide_or_zero
from ..criteria import Overall
from ._constant import is_constant, minority_share
from ._goal import Evaluations, Goal, Objective
from ._loss import Loss, MeanCost

# A limit that allows less than this share of one decision asks for a near constant.
_QUOTA = 0.05


@dataclass(frozen=True)
class SelectionSet:
    """Labelled rows with their perturbed copies, and a goal to measure on them.

    An objective in `counted` reads only the rows marked there, whose attributes are
    known. Where there are no labels, the loss reads `label_shares` (row, class).
    """

    rows: Predictions
    perturbed: PerturbedData
    goal: Goal
    loss: Loss
    measurements: Mapping[Objective, Measurement]
    counted: Mapping[Objective, Array] = field(default_factory=dict)
    label_shares: Array | None = None

    def subset(self, rows: Array) -> Self:
        return replace(
            self,
            rows=self.rows.subset(rows),
            perturbed=self.perturbed.subset(rows),
            measurements={o: m.subset(rows) for o, m in self.measurements.items()},
            counted={o: mask[rows] for o, mask in self.counted.items()},
            label_shares=None if self.label_shares is None else self.label_shares[rows],
        )

    def weighted(self, sample_weight: Array | None) -> Self:
        """Return the same rows with other weights."""
        rows = replace(self.rows, sample_weight=sample_weight)
        measurements = {
            objective: replace(measured, rows=only(rows, self.counted.get(objective)))
            for objective, measured in self.measurements.items()
        }
        return replace(self, rows=rows, measurements=measurements)

    def repeated(self, repeats: Repeats, factors: Array | None = None) -> Self:
        """Say which rows are one row of the data; `factors` multiply their weights."""
        scaled = self if factors is None else self.weighted(factors * self.rows.weights)
        measurements = {
            objective: replace(measured, rows=replace(measured.rows, repeats=repeats))
            for objective, measured in scaled.measurements.items()
        }
        return replace(scaled, measurements=measurements)

    @cached_property
    def label_weights(self) -> Array:
        """Each row's weight, under its true class or shared out (class, row)."""
        truth, weights = self.rows.truth, self.rows.sample_weight
        if self.label_shares is None:
            shares = truth == np.arange(len(self.rows.classes))[:, None]
        else:
            shares = self.label_shares.T
        return shares * (1.0 if weights is None else weights)

    def group_sizes(self) -> Array:
        """Return, for each row, the size of the smallest group that counts it."""
        sizes = np.full(self.perturbed.n_rows, float(self.perturbed.n_rows))
        for measured in self.measurements.values():
            sizes = np.minimum(sizes, measured.group_sizes())
        return sizes

    def confusion(self, predicted: Array) -> Array:
        """Return the weights by true and predicted class, for one model."""
        if self.label_shares is None:
            return replace(self.rows, predicted=predicted).confusion()[0]
        n_classes = len(self.rows.classes)
        return np.array(
            [np.bincount(predicted[0], own, n_classes) for own in self.label_weights]
        )

    def measure(self, predicted: Array) -> "Result":
        """Measure one model's class positions, of shape (copies, rows)."""
        measurements = {o: m.of(predicted) for o, m in self.measurements.items()}
        return Result(self, self.confusion(predicted), measurements)

    def evaluate(self, counts: BlockCounts) -> Evaluations:
        """Measure many models at once."""
        confusion = counts.by(self.rows.truth[counts.rows], len(self.rows.classes))
        values = (m.values(counts) for m in self.measurements.values())
        return self.evaluations(confusion, *values)

    def evaluations(self, confusion: Array, *values: Array | float) -> Evaluations:
        loss = self.loss(confusion)
        unfairness = map(self.unfairness, self.measurements, values)
        constant = 0 * loss
        if self.goal.constraints and not self.has_quota:
            constant = is_constant(confusion.sum(axis=-2), self.minority_share)
        return Evaluations.of(loss, unfairness, constant)

    def unfairness(self, objective: Objective, value: Any) -> Any:
        """Orient a value, and count one that is within `tolerances` as at its limit."""
        unfairness = objective.unfairness(value)
        if objective not in self.tolerances:
            return unfairness
        allowed = self.goal.max_unfairness[objective]
        near = (allowed < unfairness) & (
            unfairness < allowed + self.tolerances[objective]
        )
        return np.where(near, allowed, unfairness)

    @cached_property
    def tolerances(self) -> dict[Objective, float]:
        """One row's worth, for limits from both sides with no room for a row between.

        No number of rows makes exactly 30% of 1,001.
        """
        limits, found = self.goal.max_unfairness, {}
        for objective, allowed in limits.items():
            other = replace(objective, higher_is_better=not objective.higher_is_better)
            if other not in limits:
                continue
            weights = np.abs(self.label_weights).sum(axis=0)
            # Check rows weigh several rows, and half of the largest step always serves.
            row = max(weights[weights > 0].mean(), weights.max() / 2)
            right = np.diag(self.label_weights.sum(axis=1))[None]
            outcomes = one_against_rest(right, self.rows.positives)
            trials = objective.criterion.rates[0].sums(outcomes)[1].max()
            step = float(divide_or_zero(row, trials))
            if -TOLERANCE <= allowed + limits[other] - 1 < step:
                found[objective] = step - TOLERANCE
        return found

    @cached_property
    def minority_share(self) -> float:
        """The share of the rows outside the most frequent class."""
        return minority_share(self.confusion(self.rows.truth[None]).sum(axis=1))

    @cached_property
    def has_quota(self) -> bool:
        """Whether a limit itself asks for few decisions of one kind."""
        criteria = (
            c.objective.criterion
            for c in self.goal.constraints
            if c.max_unfairness < _QUOTA
        )
        return any(isinstance(c, Overall) and not c.reads_labels for c in criteria)


def only(rows: Predictions, counted: Array | None) -> Predictions:
    """Give the rows that are not `counted` no weight."""
    if counted is None:
        return rows
    weights = 1.0 if rows.sample_weight is None else rows.sample_weight
    return replace(rows, sample_weight=counted * weights)


@dataclass(frozen=True)
class Result:
    """What one model reaches on a selection set."""

    selection: SelectionSet
    confusion: Array
    measurements: Mapping[Objective, Measurement]

    @property
    def error(self) -> float:
        return float(MeanCost(1 - np.eye(len(self.confusion)))(self.confusion))

    @property
    def loss(self) -> float:
        return float(self.evaluations.loss)

    @property
    def unfairness(self) -> float:
        """That of the goal's first objective."""
        return float(self.evaluations.unfairness[0])

    @cached_property
    def evaluations(self) -> Evaluations:
        values = (measured.search_value for measured in self.measurements.values())
        return self.selection.evaluations(self.confusion, *values)
