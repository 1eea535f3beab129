"""Test limits on rows that were used for nothing else."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from .._measurement import Measurement, Simulator
from .._utils import Array, draw_seed, warn
from ..exceptions import UnmetLimitWarning
from ._aims import aim_inside
from ._goal import Constraint, Objective
from ._new_rows import forecast, with_new_rows
from ._results import describe_unmet, limits_table
from ._set import Result, SelectionSet

# The first candidate is this many of the test's margins inside the limits.
_MARGINS = 3
# Steps from there to the limits: each a quarter of a margin, which costs little loss.
_STEPS = 12
# No candidate aims at less than this share of the allowed unfairness, just under one
# step. The nearest model to no gap at all often selects nearly everybody, and passes.
_LEAST_SHARE = 0.08
Model = TypeVar("Model")


@dataclass(frozen=True)
class Certifier:
    """Tests, on the rows of `selection`, whether a model is within all limits.

    A model passes only if every limit does, and candidates are tested in an order
    that was fixed beforehand, until one fails. Neither costs any of the `confidence`.
    """

    selection: SelectionSet
    confidence: float
    seed: int

    @classmethod
    def of(
        cls, aside: SelectionSet, confidence: float, rng: np.random.RandomState
    ) -> "Certifier":
        for objective, measured in aside.measurements.items():
            if not measured.has_interval:
                raise ValueError(
                    f"{objective.label} has no confidence interval, so no limit on it "
                    "can be certified. Set confidence=None, or put the limit on "
                    "another criterion."
                )
        weights = aside.rows.sample_weight
        if weights is not None and not weights.min() == weights.max() > 0:
            # Rejection sampling: the rows kept are a plain sample of the weighted
            # population, which is what the exact bounds need.
            kept = rng.random_sample(len(weights)) * weights.max() < weights
            aside = aside.subset(np.flatnonzero(kept))
        if not aside.perturbed.n_rows:
            raise ValueError(
                "No rows are left to certify the limits on. Each row that is set aside "
                "for the test is kept with a chance in proportion to its "
                "sample_weight, and none was kept. Use more rows, a larger "
                "certification_fraction or less uneven sample_weight."
            )
        return cls(aside.weighted(None), confidence, draw_seed(rng))

    def _bound(self, objective: Objective, measured: Measurement) -> float:
        tail, at_least = 1 - self.confidence, objective.higher_is_better
        end = measured.worst_end(tail, at_least, Simulator(self.seed))
        return objective.oriented(end)

    def aims(self, result: Result) -> dict[Objective, float]:
        """Tighten the limits so that a model like this one would surely pass."""
        n_rows = result.selection.perturbed.n_rows
        order = np.random.default_rng(self.seed).permutation(n_rows)
        like_test = np.resize(order, self.selection.perturbed.n_rows)
        aims = {}
        for objective, allowed in self.selection.goal.max_unfairness.items():
            measured = result.measurements[objective].subset(like_test).unweighted()
            value = objective.oriented(measured.value)
            asked = allowed - _MARGINS * (self._bound(objective, measured) - value)
            aims[objective] = aim_inside(objective, allowed, None, asked)
        return aims

    def path(self, result: Result) -> list[dict[Objective, float]]:
        """Return what each candidate aims at, from `aims` up to the limits."""
        aims, limits = self.aims(result), self.selection.goal.max_unfairness

        def aim(objective: Objective, step: float) -> float:
            first, allowed = aims[objective], limits[objective]
            least = (1 - _LEAST_SHARE) * objective.best + _LEAST_SHARE * allowed
            return max(first + step * (allowed - first), least)

        return [
            {objective: aim(objective, step) for objective in limits}
            for step in np.linspace(0, 1, _STEPS + 1)
        ]

    def certify(
        self,
        constraints: Sequence[Constraint],
        candidates: Iterable[Model],
        predict: Callable[[Model], Array],
    ) -> tuple[Model, Result, pd.DataFrame]:
        """Return the last candidate before one fails, or else the first.

        They must not depend on these rows. `predict` gives one's class positions
        (copies, rows) on them.
        """
        passed = None
        for model in candidates:
            result = self.selection.measure(predict(model))
            bounds = {o: self._bound(o, m) for o, m in result.measurements.items()}
            # A stratum that drops out of the mean may hold any gap.
            lacking = {o: m.untested() for o, m in result.measurements.items()}
            bounds |= {o: o.worst for o, reason in lacking.items() if reason}
            table = limits_table(constraints, result, bounds)
            if not table["met"].all():
                break
            passed = model, result, table
        model, result, table = passed or (model, result, table)
        table = with_new_rows(table, constraints, forecast(constraints, result))
        if passed:
            return model, result, table
        why = (
            f"On those rows, {describe_unmet(constraints, table, result)}. A test is "
            "easier to pass with more rows, with small groups merged, or with looser "
            "limits."
        )
        if reason := next(filter(None, lacking.values()), None):
            why = (
                f"Those rows have {reason}, so the gap there can't be tested. Use more "
                "rows, or merge that value of the column with another."
            )
        warn(
            f"The limits could not be certified with confidence {self.confidence} on "
            f"the {self.selection.perturbed.n_rows} rows set aside for the test. The "
            "first model that was tested is kept, but it may break the limits, in "
            "either direction, so none is marked as met. "
            f"{why} Note that the guarantee holds for one attempt: if you refit or "
            "change the limits on the same data until they pass, you are choosing a "
            "lucky test, and the confidence no longer applies. After a change, fit on "
            "new rows.",
            UnmetLimitWarning,
        )
        # The promise is about all limits together.
        return model, result, table.assign(met=False)
