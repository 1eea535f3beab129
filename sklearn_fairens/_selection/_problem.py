"""Read what an estimator is asked for, and check it before anything is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from .._measurement import Criterion, Labels, Predictions, perturb_for
from .._sensitive import Attribute, Attributes, PerturbationOptions, missing_rows
from .._utils import Array, Estimator, Interval, StrOptions, Table, warn
from ..exceptions import ArgumentWarning
from ..metrics import CRITERIA, RISK
from ._goal import Goal, Objective, read_constraints
from ._loss import read_loss
from ._set import SelectionSet, only

LIMIT_CONSTRAINTS: dict[str, Any] = {
    "limits": "no_validation",
    "max_unfairness": [Mapping, None],
    "loss": [str, "array-like"],
    "pos_label": "no_validation",
}
FAIRNESS_CONSTRAINTS: dict[str, Any] = {
    **LIMIT_CONSTRAINTS,
    "fairness": [StrOptions(set(CRITERIA)), Criterion],
    "max_unfairness": [Interval(Real, 0, None, closed="left"), Mapping, None],
}


@dataclass(frozen=True)
class SelectionProblem:
    """An estimator's goal, with the attributes and the options that it rests on."""

    goal: Goal
    attributes: Attributes
    loss: Any
    pos_label: Any
    perturbation: PerturbationOptions

    @classmethod
    def read(
        cls,
        estimator: Estimator,
        X: Table,
        sensitive_features: Any,
        fairness: str | Criterion | None = None,
        hides: bool = False,
    ) -> "SelectionProblem":
        """Read the parameters that the estimator has; `fairness` leads the criteria.

        An estimator that `hides` the sensitive columns has a use for them in any case,
        and takes rows that lack their values.
        """
        params = estimator.get_params(deep=False)
        constraints = read_constraints(
            params.get("limits"), params.get("max_unfairness"), fairness
        )
        objectives = [Objective.of(fairness)] if fairness else []
        objectives += [constraint.objective for constraint in constraints]
        for objective in objectives:
            objective.criterion.refuse_scores()
        attributes = Attributes(
            X,
            estimator.sensitive_columns,
            sensitive_features,
            named=[name for o in objectives for name in o.criterion.attribute_names],
            allow_missing=hides,
        )
        can_perturb = attributes.in_X or callable(params.get("perturbation"))
        if fairness == RISK and constraints and not can_perturb:
            del objectives[0]  # The default yields where it can't be measured.
        if not hides:
            _check_both_are_used(attributes, [o.criterion for o in objectives])
        goal = Goal(
            tuple(dict.fromkeys(objectives)),
            constraints,
            params.get("accuracy_weight", 1),
        )
        given = set(params) & set(PerturbationOptions._fields)
        options = PerturbationOptions(**{name: params[name] for name in given})
        loss, pos_label = params.get("loss", "error"), params.get("pos_label")
        return cls(goal, attributes, loss, pos_label, options)

    def for_training(self) -> "SelectionProblem":
        """Refuse the criteria that only serve to compare finished models."""
        for objective in self.goal.objectives:
            objective.criterion.check_trainable()
        return self

    def risk_attributes(self, objective: Objective) -> list[Attribute]:
        """Return the attributes that an objective changes: none but for a risk."""
        criterion = objective.criterion
        return (
            self.attributes.changed(criterion.attribute_names)
            if criterion.perturbs
            else []
        )

    def to_hide(self) -> list[Attribute]:
        """Return the attributes on which no risk at all is allowed."""
        zero = (c.objective for c in self.goal.constraints if c.max_unfairness == 0)
        return [a for objective in zero for a in self.risk_attributes(objective)]

    def blind_to(self, hidden: list[Attribute]) -> "SelectionProblem":
        """Drop the risks that are 0 for a model that can't see these attributes."""
        names = {attribute.name for attribute in hidden}
        changed = {
            o: {a.name for a in self.risk_attributes(o)} for o in self.goal.objectives
        }
        kept = tuple(o for o, own in changed.items() if not (own and own <= names))
        constraints = tuple(c for c in self.goal.constraints if c.objective in kept)
        return replace(
            self, goal=replace(self.goal, objectives=kept, constraints=constraints)
        )

    def selection_set(
        self,
        truth: Array,
        classes: Array,
        sample_weight: Array | None,
        rng: np.random.RandomState,
    ) -> SelectionSet:
        """Tie the goal to all rows of X."""
        if len(classes) < 2:
            raise ValueError(
                "y has only one class, so every model is the same. Use rows of at "
                "least two classes."
            )
        rows = Predictions.of(
            Labels(truth, truth, classes), self.pos_label, sample_weight
        )
        loss = read_loss(self.loss, classes, rows.positives)
        perturbed, alternatives = perturb_for(
            [objective.criterion for objective in self.goal.objectives],
            self.attributes,
            self.perturbation._replace(random_state=rng),
            sample_weight,
        )
        rows = replace(rows, alternatives=alternatives)
        counted = self._counted_rows()
        measurements = {
            o: o.criterion.measure(only(rows, counted.get(o)), self.attributes)
            for o in self.goal.objectives
        }
        goal = replace(self.goal, loss_range=loss.value_range)
        return SelectionSet(rows, perturbed, goal, loss, measurements, counted)

    def _counted_rows(self) -> dict[Objective, Array]:
        """Mark the rows that have a group, for each gap in which some have none."""
        counted = {}
        for objective in self.goal.objectives:
            if (gap := objective.criterion).compares_groups:
                compared = self.attributes.compared(
                    gap.attribute_names, gap.stratum_names
                )
                if gap.stratum_names:
                    compared.append(self.attributes.strata(gap.stratum_names))
                if (missing := missing_rows(compared)) is not None:
                    counted[objective] = ~missing
        return counted


def _check_both_are_used(attributes: Attributes, criteria: list[Criterion]) -> None:
    if not attributes.features:
        return
    risks = [criterion.perturbs for criterion in criteria]
    if risks and all(risks):
        raise ValueError(
            "Discriminative risk changes the attribute in X and predicts again, so it "
            "has nothing to change in sensitive_features, which the model does not "
            "read. Name the attribute's column of X in sensitive_columns, or use a "
            "criterion that compares groups, such as 'demographic_parity_difference'."
        )
    named = {name for criterion in criteria for name in criterion.attribute_names}
    if attributes.in_X and not any(risks) and named <= set(attributes.features):
        warn(
            "The groups are taken from sensitive_features when it is given, so "
            f"sensitive_columns={attributes.sensitive_columns!r} plays no part. Give "
            "only one of the two, with all the attributes in it.",
            ArgumentWarning,
        )
