"""Turn the loss and the limits into costs, and correct them after each member."""

from collections.abc import Mapping

from ..._measurement import RateMeasurement
from ..._selection import (
    MEMBER_SHARE,
    Objective,
    Result,
    SelectionSet,
    aim_inside,
    unit_costs,
)
from ..._utils import Array
from ...criteria import Overall
from ._multipliers import LEAST_KEPT, GroupPrices, OverallPrice, mistake_costs

# A step that is too long is shortened by this factor, again and again.
_BACK_OFF = 0.9


class MemberCosts:
    """The `costs` (row, predicted class) for which the next member is fitted."""

    def __init__(self, selection: SelectionSet) -> None:
        self.selection = selection
        self.overall: dict[Objective, OverallPrice] = {}
        self.by_group: dict[Objective, GroupPrices] = {}
        for objective, measured in selection.measurements.items():
            if isinstance(objective.criterion, Overall):
                self.overall[objective] = OverallPrice()
            elif isinstance(measured, RateMeasurement):
                self.by_group[objective] = GroupPrices()
        (confusion,) = selection.rows.confusion()
        # With no member yet, the loss is read as if a quarter of the rows were guessed.
        confusion = 3 * confusion + confusion.sum(1, keepdims=True) / len(confusion)
        # The part (true, predicted) of the costs that is the same in all groups.
        self.common = unit_costs(selection.loss, confusion)
        self.costs = self.common[selection.rows.truth]

    def update(self, result: Result, aims: Mapping[Objective, float]) -> None:
        """Correct the costs by what the last member reached on unseen rows."""

        def costs_of(objective: Objective, prices: OverallPrice | GroupPrices) -> Array:
            measured, allowed = result.measurements[objective], aims[objective]
            assert isinstance(measured, RateMeasurement)
            aim = objective.oriented(aim_inside(objective, allowed, MEMBER_SHARE))
            mistakes = self._mistakes(self.common)
            return prices.update(measured, aim, objective.higher_is_better, mistakes)

        wanted = unit_costs(self.selection.loss, result.confusion)
        self._move_toward(wanted + sum(costs_of(*o) for o in self.overall.items()))
        truth = self.selection.rows.truth
        self.costs = self.common[truth]
        for objective, prices in self.by_group.items():
            cells = self.selection.measurements[objective].cells
            self.costs += costs_of(objective, prices)[cells, truth]

    def _move_toward(self, wanted: Array) -> None:
        """Stop short of a free mistake, which would give everybody one class."""
        step, part = wanted - self.common, 1.0
        least = LEAST_KEPT * self._mistakes(self.common)
        while (self._mistakes(self.common + part * step) < least).any():
            part *= _BACK_OFF
        self.common = self.common + part * step
        for price in self.overall.values():
            price.shorten(part)

    def _mistakes(self, costs: Array) -> Array:
        return mistake_costs(costs, self.selection.rows.positives)
