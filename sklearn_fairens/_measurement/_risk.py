"""Discriminative risk, from predictions on rows as they are and perturbed."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._sensitive import Attributes, PerturbationOptions, PerturbedData, perturb
from .._utils import Array, Estimator, Table
from ._counts import BlockCounts, Predictions
from ._criterion import Criterion, Measurement
from ._intervals import mean_interval
from ._labels import factorize_labels
from ._simulation import Simulator


def row_risks(predicted: Array) -> Array:
    """Return the share of each row's alternatives that change its prediction.

    `predicted` has the shape (copies, rows), and copy 0 is the rows as they are.
    """
    return (predicted[1:] != predicted[0]).mean(axis=0)


@dataclass(frozen=True)
class RiskMeasurement(Measurement):
    """The share of the predictions that the criterion's alternatives change."""

    @property
    def alternatives(self) -> slice:
        return self.rows.alternatives[self.criterion]

    @property
    def risks(self) -> Array:
        predicted = self.rows.predicted
        return row_risks(np.vstack([predicted[:1], predicted[1:][self.alternatives]]))

    @property
    def value(self) -> float:
        # Cross-fitting gives some rows negative weights.
        return max(0.0, float(np.average(self.risks, weights=self.rows.sample_weight)))

    def values(self, counts: BlockCounts) -> Array:
        return counts.flips[:, self.alternatives].mean(axis=1)

    def interval(self, tail: float, simulator: Simulator) -> tuple[float, float]:
        n_trials = self.alternatives.stop - self.alternatives.start
        return mean_interval(self.risks, n_trials, tail, self.rows.sample_weight)

    def noise_floor(self, simulator: Simulator) -> float:
        return 0.0


def perturb_for(
    criteria: Iterable[Criterion],
    attributes: Attributes,
    options: PerturbationOptions,
    sample_weight: Array | None,
) -> tuple[PerturbedData, dict[Criterion, slice]]:
    """Return X with all alternatives that the criteria read, and which are whose."""
    alternatives: list[Any] = []
    places: dict[Criterion, slice] = {}
    is_callable = callable(options.perturbation)
    for criterion in dict.fromkeys(c for c in criteria if c.perturbs):
        names = criterion.attribute_names
        changed = attributes.changed(names) if names or not is_callable else []
        if is_callable and 0 < len(changed) < len(attributes.in_X):
            raise ValueError(
                f"{criterion!r} changes only some attributes, but perturbation is a "
                "function, which decides by itself what to change. Remove by= from the "
                "criterion, or set perturbation to 'all' or 'random'."
            )
        own = perturb(attributes.X, changed, options, sample_weight).alternatives
        places[criterion] = slice(len(alternatives), len(alternatives) + len(own))
        alternatives += own
    rows = np.arange(attributes.n_rows)
    return PerturbedData(attributes.X, rows, alternatives), places


def measure_model(
    criterion: Criterion,
    estimator: Estimator,
    rows: Predictions,
    attributes: Attributes,
    options: PerturbationOptions,
) -> Measurement:
    """Measure the model that predicted `rows`, on perturbed rows too if needed."""
    if not criterion.perturbs:
        return criterion.measure(rows, attributes)
    perturbed, places = perturb_for(
        [criterion], attributes, options, rows.sample_weight
    )
    classes = pd.Index(rows.classes.tolist(), dtype=object)
    # Signed, as a label that only a perturbed row gets has the position -1.
    dtype = np.min_scalar_type(-len(classes))

    def predict(X: Table) -> Array:
        codes, labels = factorize_labels(estimator.predict(X), "The prediction")
        return classes.get_indexer(pd.Index(labels, object)).astype(dtype)[codes]

    others = np.hstack([*perturbed.predict(predict, first_copy=1)])
    predicted = np.vstack([rows.predicted[0].astype(dtype), others])
    rows = replace(rows, predicted=predicted, alternatives=places)
    return criterion.measure(rows, attributes)
