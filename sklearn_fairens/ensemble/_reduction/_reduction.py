"""Fit members for costs that push toward the limits, and predict out of fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._members import (
    Metadata,
    committee_of,
    encode,
    member_labels,
    member_outputs,
)
from ..._selection._goal import Objective
from ..._selection._loss import unit_costs
from ..._selection._set import Result, SelectionSet
from ..._selection._splits import CrossFitting
from ..._utils._sampling import representative_rows
from ..._utils._typing import Array, Estimator, Table
from ...criteria._on_rates import RateMeasurement
from ._multipliers import Multipliers

# Aiming inside a limit puts members on both sides of it, for the vote to blend.
_INSIDE = 0.25
# Enough to show a model whose cut-off is not at the likeliest class.
_CHECKED_ROWS = 2000


@dataclass(frozen=True)
class FoldModels:
    """One model for each fold, their outputs (copies, rows, ...) and their result."""

    models: list[Estimator]
    outputs: Array
    result: Result


@dataclass
class CostSensitiveReduction:
    """The rows and folds on which members are fitted. `selection` is all of X."""

    selection: SelectionSet
    folds: CrossFitting
    metadata: Metadata
    n_jobs: int | None
    # Whether the members vote by probabilities; the first to be fitted shows it.
    soft: bool | None = None

    @cached_property
    def held_out(self) -> SelectionSet:
        return self.folds.selection(self.selection)

    def members(
        self,
        estimator: Estimator,
        max_iter: int,
        aims: Callable[[Result], dict[Objective, float]],
    ) -> Iterator[FoldModels]:
        """Yield the plain estimator, then others, until enough meet the limits.

        `aims` gives the ceilings to steer for, from the latest member's result.
        """
        rows, loss = self.selection.rows, self.selection.loss
        on_rates = {
            objective: measured
            for objective, measured in self.selection.measurements.items()
            if isinstance(measured, RateMeasurement)
        }
        multipliers = {objective: Multipliers() for objective in on_rates}
        # More groups need more members for the vote to balance them.
        enough = 2 + max((len(m.groups.levels) for m in on_rates.values()), default=0)
        (confusion,), reached = rows.confusion(), False
        # With no member yet, the loss is read as if a quarter of the rows were guessed.
        confusion = 3 * confusion + confusion.sum(1, keepdims=True) / len(confusion)
        costs = unit_costs(loss, confusion)[rows.truth]
        for n_fitted in range(1, max_iter + 1):
            yield (member := self._fit(estimator, costs))
            result, previous, within = member.result, costs, True
            costs = unit_costs(loss, result.confusion)[rows.truth]
            for objective, most in aims(result).items():
                measured = result.measurements[objective]
                if not isinstance(measured, RateMeasurement):
                    continue
                within &= bool(objective.oriented(measured.value) <= most)
                aim = objective.oriented(most - _INSIDE * measured.room(most))
                prices = multipliers[objective].update(
                    measured, aim, objective.higher_is_better
                )
                costs = costs + prices[on_rates[objective].cells, rows.truth]
            reached |= within
            settled = np.ptp(costs - previous, axis=1).max() < 0.001
            best = costs.argmin(axis=1)
            one_class = any(np.ptp(best[train]) == 0 for train, _ in self.folds.splits)
            if (reached and n_fitted >= enough) or settled or one_class:
                return

    def _fit(self, estimator: Estimator, costs: Array) -> FoldModels:
        """Label each row with its cheapest class, weighted by what the others cost."""
        rows = self.selection.rows
        regret = costs.mean(axis=1) - costs.min(axis=1)
        perturbed, labels = self.selection.perturbed, rows.classes[costs.argmin(axis=1)]
        models = self.folds.fit(
            estimator,
            perturbed.X,
            labels,
            rows.sample_weight,
            self.metadata,
            self.n_jobs,
            regret / regret[self.folds.train].mean(),
        )
        if self.soft is None:
            some = representative_rows(_CHECKED_ROWS, rows.truth)
            self.soft = _predicts_likeliest(models[0], perturbed.table(0, some))

        def of_fold(fold: int, some: Array) -> Array:
            committee = committee_of([models[fold]], bool(self.soft), rows.classes)
            outputs = member_outputs(committee, perturbed.subset(some))
            # As shares, the labels of several folds' models can be averaged too.
            return outputs if self.soft else np.eye(len(rows.classes))[outputs]

        outputs = self.folds.stack(of_fold, axis=2)
        result = self.held_out.measure(member_labels(outputs)[0])
        return FoldModels(models, outputs[0], result)


def _predicts_likeliest(model: Estimator, X: Table) -> bool:
    """Tell whether a vote on probabilities keeps the model's own cut-off."""
    if not hasattr(model, "predict_proba"):
        return False
    probabilities = model.predict_proba(X)
    said = encode(np.asarray(model.predict(X)), np.asarray(model.classes_))
    return np.allclose(
        probabilities[np.arange(len(said)), said], probabilities.max(axis=1)
    )
