"""Fit members for costs that push toward the limits, and predict out of fold."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np

from ..._measurement import RateMeasurement
from ..._members import (
    TrainingData,
    committee_of,
    encode,
    member_labels,
    member_outputs,
)
from ..._selection import (
    CrossFitting,
    Objective,
    Result,
    SelectionSet,
    with_needed_checks,
)
from ..._utils import Array, Estimator, Table, representative_rows
from ._costs import MemberCosts

# Costs that change by less than this share of their mean give the same member again.
_SETTLED = 0.001
# Enough to show a model whose cut-off is not at the likeliest class.
_CHECKED_ROWS = 2000
# Gives the unfairness to aim at, from the latest member's result.
AimsAfter: TypeAlias = Callable[[Result], dict[Objective, float]]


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
    data: TrainingData
    n_jobs: int | None
    # Set if the folds are drawn row by row, so that any row may join any of them.
    shuffler: np.random.RandomState | None
    # Whether the members vote by probabilities; the first to be fitted shows it.
    soft: bool | None = None

    @cached_property
    def held_out(self) -> SelectionSet:
        return self.folds.selection(self.selection)

    def members(
        self, estimator: Estimator, max_iter: int, aims_after: AimsAfter
    ) -> Iterator[FoldModels]:
        """Yield the plain estimator, then others, until enough meet the limits."""
        member_costs, reached = MemberCosts(self.selection), False
        on_rates = {
            objective: measured
            for objective, measured in self.selection.measurements.items()
            if isinstance(measured, RateMeasurement)
        }
        # More groups need more members for the vote to balance them.
        enough = 2 + max((len(m.groups.levels) for m in on_rates.values()), default=0)
        for n_fitted in range(1, max_iter + 1):
            costs = member_costs.costs
            yield (member := self._fit(estimator, costs))
            result = member.result
            aims = self.selection.goal.max_unfairness | aims_after(result)
            reached |= all(
                o.oriented(result.measurements[o].value) <= aims[o] for o in on_rates
            )
            member_costs.update(result, aims)
            change = np.ptp(member_costs.costs - costs, axis=1).max()
            settled = change < _SETTLED * np.ptp(costs, axis=1).mean()
            best = member_costs.costs.argmin(axis=1)
            one_class = any(np.ptp(best[train]) == 0 for train, _ in self.folds.splits)
            if (reached and n_fitted >= enough) or settled or one_class:
                return

    def _fit(self, estimator: Estimator, costs: Array) -> FoldModels:
        """Label each row with its cheapest class, weighted by what the others cost."""
        rows = self.selection.rows
        regret = costs.mean(axis=1) - costs.min(axis=1)
        regret /= regret[self.folds.train].mean()
        relabelled = replace(self.data, y=rows.classes[costs.argmin(axis=1)])
        models = self.folds.fit(estimator, relabelled, self.n_jobs, regret)
        if self.soft is None:
            self._learn_from_first(models)
        outputs = self.folds.stack(
            lambda i, some: self._outputs(models[i], some), axis=2
        )
        result = self.held_out.measure(member_labels(outputs)[0])
        return FoldModels(models, outputs[0], result)

    def _learn_from_first(self, models: list[Estimator]) -> None:
        """Settle how the members vote, and how many check rows they need."""
        some = representative_rows(_CHECKED_ROWS, self.selection.rows.truth)
        table = self.selection.perturbed.table(0, some)
        self.soft = _predicts_likeliest(models[0], table)
        if self.shuffler is not None and len(check := self.folds.check):
            outputs = np.array([self._outputs(m, check)[0, 0] for m in models])
            self.folds = with_needed_checks(
                self.folds, self.selection, outputs, self.shuffler
            )

    def _outputs(self, model: Estimator, rows: Array) -> Array:
        """Return one model's shares of the classes (1, copies, rows, class)."""
        classes = self.selection.rows.classes
        committee = committee_of([model], bool(self.soft), classes)
        outputs = member_outputs(committee, self.selection.perturbed.subset(rows))
        # As shares, the labels of several folds' models can be averaged too.
        return outputs if self.soft else np.eye(len(classes))[outputs]


def _predicts_likeliest(model: Estimator, X: Table) -> bool:
    """Tell whether a vote on probabilities keeps the model's own cut-off."""
    if not hasattr(model, "predict_proba"):
        return False
    probabilities = model.predict_proba(X)
    said = encode(np.asarray(model.predict(X)), np.asarray(model.classes_))
    return np.allclose(
        probabilities[np.arange(len(said)), said], probabilities.max(axis=1)
    )
