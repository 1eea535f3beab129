"""Discriminative risk, from predictions on rows as they are and perturbed."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    Attributes,
    Perturbation,
    PerturbedData,
    as_table,
    perturb,
)
from .._utils._sklearn import validate_params
from .._utils._targets import check_weights
from .._utils._typing import Array, Estimator, Seed, SensitiveColumns, Table
from .._utils._validation import user_facing
from ._base import Criterion, Measurement
from ._counts import BlockCounts, Predictions
from ._intervals import mean_interval
from ._labels import encode_labels, factorize_labels


@dataclass(frozen=True, repr=False)
class DiscriminativeRisk(Criterion):
    """The share of decisions that change when only the attributes do: 0 is fair.

    It needs the model, and attributes that are in X. Make a limit with ``<=``.

    Parameters
    ----------
    by : str or list of str, default=None
        The attributes to change. None takes all of `sensitive_columns`.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.criteria import DiscriminativeRisk
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> tree = DecisionTreeClassifier().fit(X, [0, 0, 0, 1])
    >>> DiscriminativeRisk()(tree, X, sensitive_columns=0)
    0.5
    >>> DiscriminativeRisk(by="sex") <= 0.01
    DiscriminativeRisk(by='sex') <= 0.01
    """

    _: KW_ONLY
    by: Any = None

    @user_facing
    @validate_params(PERTURBATION_CONSTRAINTS, prefer_skip_nested_validation=False)
    def __call__(
        self,
        estimator: Estimator,
        X: Table,
        *,
        sensitive_columns: SensitiveColumns | None = None,
        sensitive_features: Any = None,
        perturbation: Perturbation = "all",
        sample_weight: Any = None,
        max_alternatives: int | None = 16,
        change_probability: float = 1.0,
        random_state: Seed = 0,
    ) -> float:
        """Measure a model, as :func:`~sklearn_fairens.metrics.discriminative_risk`."""
        if sensitive_features is not None or not hasattr(estimator, "predict"):
            raise ValueError(
                "Discriminative risk can't be measured on predictions or on "
                "sensitive_features. Pass a fitted model, X and sensitive_columns."
            )
        X = as_table(X)
        predicted = estimator.predict(X)
        labels = encode_labels(predicted, predicted)
        weights = check_weights(sample_weight, X.shape[0])
        rows = Predictions(
            labels.true, labels.predicted[None], labels.classes, [], weights
        )
        attributes = Attributes(X, sensitive_columns, named=self._by)
        rows = with_alternatives(
            rows,
            estimator,
            [self],
            attributes,
            perturbation=perturbation,
            max_alternatives=max_alternatives,
            change_probability=change_probability,
            random_state=random_state,
        )
        return self._measure(rows, attributes).value

    def _measure(self, rows: Predictions, attributes: Attributes) -> Measurement:
        return RiskMeasurement(self, rows)


def row_risks(predicted: Array) -> Array:
    """Return the share of each row's alternatives that change its prediction.

    `predicted` has the shape (copies, rows), and copy 0 is the rows as they are.
    """
    return (predicted[1:] != predicted[0]).mean(axis=0)


@dataclass(frozen=True)
class RiskMeasurement(Measurement):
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

    def interval(self, tail: float, rng: np.random.Generator) -> tuple[float, float]:
        n_trials = self.alternatives.stop - self.alternatives.start
        return mean_interval(self.risks, n_trials, tail, self.rows.sample_weight)

    def noise_floor(self, rng: np.random.Generator) -> float:
        return 0.0


def perturb_for(
    criteria: Iterable[Criterion], attributes: Attributes, **options: Any
) -> tuple[PerturbedData, dict[Criterion, slice]]:
    """Return X with all the alternatives that the criteria read, and which are whose.

    `options` are for `perturb`.
    """
    alternatives: list[Any] = []
    places: dict[Criterion, slice] = {}
    for criterion in dict.fromkeys(criteria):
        if not isinstance(criterion, DiscriminativeRisk):
            continue
        changed = []
        if criterion._by or not callable(options.get("perturbation")):
            changed = attributes.changed(criterion._by)
        if callable(options.get("perturbation")) and 0 < len(changed) < len(
            attributes.in_X
        ):
            raise ValueError(
                f"{criterion!r} changes only some attributes, but a callable "
                "perturbation decides that itself. Leave out by."
            )
        own = perturb(attributes.X, None, attributes=changed, **options).alternatives
        places[criterion] = slice(len(alternatives), len(alternatives) + len(own))
        alternatives += own
    rows = np.arange(attributes.n_rows)
    return PerturbedData(attributes.X, rows, alternatives), places


def with_alternatives(
    rows: Predictions,
    estimator: Estimator,
    criteria: Iterable[Criterion],
    attributes: Attributes,
    **options: Any,
) -> Predictions:
    """Add the estimator's predictions on the copies that the criteria read."""
    perturbed, places = perturb_for(
        criteria, attributes, sample_weight=rows.sample_weight, **options
    )
    classes = pd.Index(rows.classes.tolist(), dtype=object)
    # Signed, as a label that only a perturbed row gets has the position -1.
    dtype = np.min_scalar_type(-len(classes))
    predicted = np.empty((perturbed.n_copies, perturbed.n_rows), dtype)
    predicted[0] = rows.predicted[0]
    for chunk in perturbed.chunks():
        for copy in range(1, perturbed.n_copies):
            codes, labels = factorize_labels(
                estimator.predict(perturbed.table(copy, chunk)), "The prediction"
            )
            predicted[copy, chunk] = classes.get_indexer(pd.Index(labels, object))[
                codes
            ]
    return replace(rows, predicted=predicted, alternatives=places)
