"""Turn the classifier's fairness parameters into the terms of its loss."""

from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._measurement import (
    Cells,
    Continuous,
    Criterion,
    GroupWeights,
    Measurement,
    Predictions,
    RateMeasurement,
    WeightedDifference,
    WeightedMeasurement,
    as_names,
    continuous_flags,
    make_cells,
    perturb_for,
)
from .._selection import Objective, SelectionProblem, SelectionSet
from .._sensitive import Attribute, Attributes, PerturbationOptions, intersect
from .._utils import Array, InvalidParameterError, Table
from ..metrics import as_criterion
from ._limits import Aim
from ._loss import AttributePenalty, Term
from ._network import Network, likeliest_class
from ._penalties import Penalty, RunningPenalty, WeightedPenalty
from ._rate_penalty import RatePenalty
from ._risk_penalty import RiskPenalty

Fairness: TypeAlias = str | Criterion | Penalty

# About how many recent rows a built-in penalty compares the groups on.
_REMEMBERED_ROWS = 5000


def is_penalised(fairness_weight: Any) -> bool:
    """Tell whether any attribute's weight differs from 0."""
    if isinstance(fairness_weight, Mapping):
        return not fairness_weight or any(map(is_penalised, fairness_weight.values()))
    return not (isinstance(fairness_weight, Real) and fairness_weight == 0)


def named_attributes(fairness: Any) -> list[Any]:
    """Return the attributes that the parameter `fairness` names."""
    if isinstance(fairness, Mapping):
        return [name for key in fairness for name in as_names(key)]
    return list(fairness.attribute_names) if isinstance(fairness, Criterion) else []


@dataclass
class Terms:
    """Collects the terms of the loss on one data set, whose numbers are `data`.

    `measurements` are those of the penalties that may have something to warn of.
    """

    data: Table
    random_state: np.random.RandomState
    terms: list[Term] = field(default_factory=list)
    measurements: list[Measurement] = field(default_factory=list)

    def add_penalties(
        self,
        attributes: Attributes,
        rows: Predictions,
        fairness: Fairness | Mapping[Any, Fairness],
        fairness_weight: float | Mapping[Any, float],
        group_weights: GroupWeights,
        continuous: Continuous,
    ) -> None:
        """Add a term for each penalty with a positive weight."""
        penalties = _by_attribute(fairness, fairness_weight, attributes)
        names = list(penalties)
        for (name, penalty), weight, weighting in zip(
            penalties.items(),
            _fairness_weights(fairness_weight, names),
            _group_weights(group_weights, names),
            strict=True,
        ):
            if weight == 0:
                continue
            if isinstance(penalty, WeightedDifference):
                cells = _cells(
                    attributes, name, weighting, continuous, rows.sample_weight
                )
                weighted = WeightedPenalty(penalty, cells, rows.positives)
                self.terms.append(AttributePenalty(name, weight, weighted, cells.codes))
                if rows.positive_is_a_guess:
                    self.measurements.append(WeightedMeasurement(penalty, rows, cells))
            elif isinstance(penalty, Criterion):
                objective = Objective.of(_applied_to(penalty, name))
                objective.criterion.check_trainable()
                aim = Aim(objective, objective.best)
                measured = objective.criterion.measure(rows, attributes)
                if isinstance(measured, RateMeasurement):
                    self.measurements.append(measured)
                self._add_criterion(measured, attributes, aim, weight)
            else:
                attribute = intersect(_compared(attributes, name))
                values = attribute.levels[attribute.codes]
                self.terms.append(AttributePenalty(name, weight, penalty, values))

    def add_limits(
        self,
        problem: SelectionProblem,
        selection: SelectionSet,
        aims: Mapping[Objective, Aim],
    ) -> list[int]:
        """Add a term for each aim; return the columns that a risk of 0 hides."""
        hidden = []
        for objective, aim in aims.items():
            changed = problem.risk_attributes(objective)
            if changed and aim.max_unfairness == 0:
                hidden += [position for a in changed for position in a.positions]
            else:
                measured = selection.measurements[objective]
                self._add_criterion(measured, problem.attributes, aim, None)
        return hidden

    def warn(self, network: Network) -> None:
        """Warn of what the penalties leave out or guess, for this network."""
        if self.measurements:
            predicted = likeliest_class(network.logits(self.data))[None]
            for measured in self.measurements:
                measured.of(predicted).warn()

    def _add_criterion(
        self,
        measured: Measurement,
        attributes: Attributes,
        aim: Aim,
        weight: float | None,
    ) -> None:
        if isinstance(measured, RateMeasurement):
            name, penalty = aim.objective.name, RatePenalty(measured, aim, weight)
            self.terms.append(
                AttributePenalty(name, weight or 1, penalty, measured.cells)
            )
            return
        # The attributes are found by X's names, and changed in its numbers.
        numeric = copy(attributes)
        numeric.in_X, numeric.X = attributes.in_X, self.data
        options = PerturbationOptions(random_state=self.random_state)
        weights = measured.rows.sample_weight
        perturbed, _ = perturb_for([measured.criterion], numeric, options, weights)
        self.terms.append(RiskPenalty(perturbed, aim, weight))


def start_terms(terms: list[Term], batch_size: int, n_rows: int) -> list[Term]:
    """Return copies with a state of their own, for passes over `n_rows` in batches."""
    # Remembering more than one pass would only add stale predictions of the same rows.
    decay = max(0.0, 1 - batch_size / min(n_rows, _REMEMBERED_ROWS))

    def start(term: Term) -> Term:
        if isinstance(term, RiskPenalty):
            return replace(term, decay=decay)
        if isinstance(term.penalty, RatePenalty):
            return replace(term, penalty=replace(term.penalty, decay=decay))
        if isinstance(term.penalty, WeightedPenalty):
            return replace(
                term, penalty=RunningPenalty(term.penalty, term.weight, decay)
            )
        return replace(term, penalty=deepcopy(term.penalty))

    return [start(term) for term in terms]


def _by_attribute(
    fairness: Any, fairness_weight: Any, attributes: Attributes
) -> dict[Any, Any]:
    """Map an attribute's name, a tuple of names or None for all, to its penalty."""
    if isinstance(fairness, Mapping):
        if not fairness:
            raise InvalidParameterError(
                "fairness is empty. Map an attribute to its penalty, or set "
                "fairness_weight=0."
            )
        return {name: _as_penalty(penalty) for name, penalty in fairness.items()}
    penalty, given = _as_penalty(fairness), ()
    if isinstance(penalty, Criterion) and not isinstance(penalty, WeightedDifference):
        if penalty.attribute_names or not isinstance(fairness_weight, Mapping):
            return {vars(penalty).get("by"): penalty}
        given = penalty.stratum_names
    return {attribute.name: penalty for attribute in attributes.compared((), given)}


def _compared(attributes: Attributes, name: Any) -> list[Attribute]:
    """Return the attribute of this name, or else those of a tuple of names."""
    found = [attribute for attribute in attributes.compared() if attribute.name == name]
    return found or attributes.compared(as_names(name))


def _cells(
    attributes: Attributes,
    name: Any,
    group_weights: GroupWeights,
    continuous: Continuous,
    sample_weight: Array | None,
) -> Cells:
    everyone, compared = attributes.compared(), _compared(attributes, name)
    # The parameter continuous speaks of all attributes, not only of this penalty's.
    flags = continuous_flags(everyone, continuous, sample_weight)
    smoothed = [a.name for a, flag in zip(everyone, flags, strict=True) if flag]
    return make_cells(
        compared,
        group_weights=group_weights,
        continuous=[a.name for a in compared if a.name in smoothed],
        sample_weight=sample_weight,
    )


def _as_penalty(fairness: Any) -> Criterion | Penalty:
    return (
        fairness if hasattr(fairness, "value_and_gradient") else as_criterion(fairness)
    )


def _applied_to(criterion: Any, name: Any) -> Criterion:
    """Return the criterion on the attribute that it was given for."""
    if name is None or (
        criterion.attribute_names and criterion.attribute_names == as_names(name)
    ):
        return criterion
    if criterion.attribute_names or not (
        criterion.compares_groups or criterion.perturbs
    ):
        raise InvalidParameterError(
            f"{criterion!r} can't be the penalty of the attribute {name!r}. When "
            "fairness or fairness_weight is a dict, each criterion applies to the "
            "attribute that is its key, so leave out the criterion's by. Overall "
            "applies to no attribute: pass it alone as fairness, with one number as "
            "fairness_weight, or put it in limits."
        )
    return replace(criterion, by=name)


def _fairness_weights(fairness_weight: Any, names: list[Any]) -> list[float]:
    if not isinstance(fairness_weight, Mapping):
        return [float(fairness_weight)] * len(names)
    if set(fairness_weight) != set(names):
        raise ValueError(
            f"fairness_weight has the keys {list(fairness_weight)}, but the penalised "
            f"attributes are {names}. Give each one a weight; 0 leaves it out."
        )
    weights = [fairness_weight[name] for name in names]
    if not all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in weights):
        raise ValueError(
            "fairness_weight must hold finite, non-negative numbers, got "
            f"{fairness_weight!r}."
        )
    return [float(weight) for weight in weights]


def _group_weights(group_weights: GroupWeights, names: list[Any]) -> list[Any]:
    if not isinstance(group_weights, Mapping) or not any(
        value is None or isinstance(value, str | Mapping)
        for value in group_weights.values()
    ):
        return [group_weights] * len(names)
    if not set(group_weights) <= set(names):
        raise ValueError(
            f"group_weights has the keys {list(group_weights)}, but the sensitive "
            f"attributes are {names}. Give either a dict from each group to a number, "
            "or a dict from an attribute's name to the group_weights for that "
            "attribute."
        )
    return [group_weights.get(name) for name in names]
