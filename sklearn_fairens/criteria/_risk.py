"""Discriminative risk, from predictions on rows as they are and perturbed."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from .._measurement import (
    Criterion,
    Measurement,
    Predictions,
    RiskMeasurement,
    as_names,
    encode_labels,
    measure_model,
)
from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    Attributes,
    Perturbation,
    PerturbationOptions,
    as_table,
)
from .._utils import (
    Estimator,
    Seed,
    SensitiveColumns,
    Table,
    check_weights,
    user_facing,
    validate_params,
)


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

    perturbs = True

    @property
    def attribute_names(self) -> tuple[Any, ...]:
        return as_names(self.by)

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
        """Measure the criterion on a fitted model.

        Parameters
        ----------
        estimator, X, sensitive_columns
            As in :func:`~sklearn_fairens.metrics.discriminative_risk`.
        sensitive_features : None
            Refused, as only what is in X can be changed.
        perturbation, sample_weight, max_alternatives, change_probability, random_state
            As in :func:`~sklearn_fairens.metrics.discriminative_risk`.

        Returns
        -------
        risk : float
            The share of the decisions that change.
        """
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
        attributes = Attributes(X, sensitive_columns, named=self.attribute_names)
        options = PerturbationOptions(
            perturbation, max_alternatives, change_probability, random_state
        )
        return measure_model(self, estimator, rows, attributes, options).value

    def measure(self, rows: Predictions, attributes: Attributes) -> Measurement:
        return RiskMeasurement(self, rows)
