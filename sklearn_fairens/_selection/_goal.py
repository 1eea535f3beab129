"""What a search aims at: a weighted sum, or the least loss within limits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from .._measurement import Criterion, Limit, as_limits
from .._utils import Array, InvalidParameterError, excess_over, rounded, warn
from ..exceptions import ArgumentWarning
from ..metrics import as_criterion

# Stands for a criterion that has no highest value, where it can't be measured.
_WORST = 1e6
# `Goal.cost` puts the key (constant, excess, loss) in one number, as searches compare
# thousands of models at once. A scaled loss is at most 1, so with `_BROKEN` any excess
# outranks it. `_TIE_BREAK` of the loss is less than one row adds to an excess, and
# `_CONSTANT` is more than the logarithm of any excess.
_BROKEN, _TIE_BREAK, _CONSTANT = 2, 1e-7, 100


@dataclass(frozen=True)
class Objective:
    """A criterion as something to lower: 1 minus it, where higher is better."""

    criterion: Criterion
    higher_is_better: bool
    name: str = field(compare=False)

    @classmethod
    def of(cls, given: str | Criterion) -> "Objective":
        criterion = as_criterion(given)
        return cls(criterion, criterion.higher_is_better, str(given))

    @property
    def label(self) -> str:
        return f"1 - {self.name}" if self.higher_is_better else self.name

    def oriented(self, value: Any) -> Any:
        """Turn a value of the criterion into unfairness, or back."""
        return 1 - value if self.higher_is_better else value

    @property
    def best(self) -> float:
        return min(map(self.oriented, self.criterion.value_range))

    @cached_property
    def worst(self) -> float:
        return min(max(map(self.oriented, self.criterion.value_range)), _WORST)

    def unfairness(self, value: Any) -> Any:
        """Orient a value. NaN counts as the worst, so that no search is drawn to it."""
        return np.where(np.isnan(value), self.worst, self.oriented(value))


@dataclass(frozen=True)
class Constraint:
    """A limit as the most unfairness allowed, with the way that it was typed.

    `limit` is None for an entry of `max_unfairness`, which is shown as unfairness.
    """

    objective: Objective
    max_unfairness: float
    limit: Limit | None = None

    @property
    def label(self) -> str:
        return self.objective.name if self.limit is None else repr(self.limit)

    def as_limit(self) -> Limit:
        objective = self.objective
        bound = objective.oriented(min(self.max_unfairness, objective.worst))
        return Limit(objective.criterion, bound, objective.higher_is_better)


def read_constraints(
    limits: Any, max_unfairness: Any, fairness: Any = None
) -> tuple[Constraint, ...]:
    """Return the limits of both parameters; a lone number is one on `fairness`."""
    if isinstance(max_unfairness, Real):
        max_unfairness = {fairness: max_unfairness}
    found = [_shorthand(*entry) for entry in (max_unfairness or {}).items()]
    for limit in as_limits(limits):
        objective = Objective(limit.criterion, limit.at_least, repr(limit.criterion))
        found.append(Constraint(objective, objective.oriented(limit.bound), limit))
    return tuple(dict.fromkeys(found))


def _shorthand(given: str | Criterion, allowed: Any) -> Constraint:
    objective = Objective.of(given)
    if not isinstance(allowed, Real) or not 0 <= float(allowed) <= max(
        1, objective.worst
    ):
        raise InvalidParameterError(
            f"max_unfairness[{given!r}] must be a number from 0 to "
            f"{max(1, objective.worst):g}, got {allowed!r}."
        )
    allowed = float(allowed)
    if objective.higher_is_better and 0.5 < allowed < 1:
        warn(
            f"The limit is on {objective.label}, because max_unfairness limits how far "
            f"a value may fall below 1. So {allowed:g} lets it fall to "
            f"{1 - allowed:g}. For a ratio of at least {allowed:g}, use "
            f"{1 - allowed:g}.",
            ArgumentWarning,
        )
    return Constraint(objective, allowed)


@dataclass(frozen=True)
class Evaluations:
    """What some models reach. Indexing picks among the models."""

    array: Array

    @classmethod
    def of(cls, loss: Any, unfairness: Iterable[Any], constant: Any) -> "Evaluations":
        return cls(np.array([loss, *unfairness, constant], dtype=np.float64).T)

    @classmethod
    def join(cls, parts: Iterable["Evaluations"]) -> "Evaluations":
        return cls(np.vstack([part.array for part in parts]))

    def __getitem__(self, models: Any) -> "Evaluations":
        return Evaluations(self.array[models])

    @property
    def loss(self) -> Array:
        return self.array[..., 0]

    @property
    def unfairness(self) -> Array:
        """One value for each of the goal's objectives, on the last axis."""
        return self.array[..., 1:-1]

    @property
    def constant(self) -> Array:
        """1 for a model that meets limits by deciding nothing, else 0."""
        return self.array[..., -1]


@dataclass(frozen=True)
class Goal:
    """Ranks models. With no constraints, it weighs the loss and the first objective.

    Within limits, all losses below `enough` are equally good. A model that decides
    nothing ranks behind all others, unless it meets the limits and `allows_constant`.
    """

    objectives: tuple[Objective, ...]
    constraints: tuple[Constraint, ...]
    accuracy_weight: float = 1.0
    loss_range: tuple[float, float] = (0.0, 1.0)
    enough: float = -np.inf
    allows_constant: bool = False

    @cached_property
    def max_unfairness(self) -> dict[Objective, float]:
        """The most unfairness allowed for each objective; infinite with no limit."""
        allowed = dict.fromkeys(self.objectives, np.inf)
        for constraint in self.constraints:
            objective = constraint.objective
            allowed[objective] = min(allowed[objective], constraint.max_unfairness)
        return allowed

    def aiming_at(self, aims: Mapping[Objective, float]) -> "Goal":
        return replace(self, constraints=tuple(Constraint(*c) for c in aims.items()))

    def excess(self, reached: Evaluations) -> Array:
        """Return by how much the models break the limits, in total."""
        allowed = list(self.max_unfairness.values())
        return excess_over(reached.unfairness, allowed).sum(axis=-1)

    def scaled_loss(self, reached: Evaluations) -> Array:
        lowest, highest = self.loss_range
        return (reached.loss - lowest) / (highest - lowest)

    def loss_cost(self, loss: Array | float) -> Array:
        """Return the cost of a model with this loss, if it is within the limits."""
        if not self.constraints:
            return self.accuracy_weight * np.asarray(loss)
        lowest, highest = self.loss_range
        return (np.maximum(loss, self.enough) - lowest) / (highest - lowest)

    def cost(self, reached: Evaluations) -> Array:
        """Return a number for each model, of which the least is the best."""
        if not self.constraints:
            weight = self.accuracy_weight
            first = reached.unfairness[..., :1].sum(axis=-1)
            return weight * reached.loss + (1 - weight) * first
        # Within the limits comes first, then nearest to them, and constant last.
        loss, excess = self.loss_cost(reached.loss), self.excess(reached)
        broken = _BROKEN + np.log1p(excess) + _TIE_BREAK * loss
        is_last = reached.constant * ((excess > 0) | (not self.allows_constant))
        return np.where(excess > 0, broken, loss) + _CONSTANT * is_last

    def is_within(self, cost: Any) -> Any:
        """Tell whether a `cost` is that of a model that may be returned as met."""
        return cost < _BROKEN

    def relaxed_cost(self, reached: Evaluations, price: float) -> Array:
        """Price the excess over the limits, so that a descent can slide along them."""
        return (
            self.scaled_loss(reached) + price * self.excess(reached) + reached.constant
        )

    def blended_cost(self, reached: Evaluations, accuracy_weight: float) -> Array:
        """Weigh the loss against all the objectives, whatever the limits."""
        unfairness = (1 - accuracy_weight) * reached.unfairness.mean(axis=-1)
        return (
            accuracy_weight * self.scaled_loss(reached) + unfairness + reached.constant
        )


def pareto_indices(values: Array, sizes: Array) -> Array:
    """Return the undominated rows by rising loss; of equal rows, the smallest vote."""
    columns = rounded(values.T)
    remaining = np.lexsort((sizes, *columns[::-1]))
    columns = columns[:, remaining]
    front = []
    while len(remaining):
        front.append(remaining[0])
        better_somewhere = (columns < columns[:, :1]).any(axis=0)
        remaining = remaining[better_somewhere]
        columns = columns.compress(better_somewhere, axis=1)
    return np.array(front)
