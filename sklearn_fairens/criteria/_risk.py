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

    Use it to ask whether a model decides by a sensitive attribute itself. Each row is
    predicted as it is, and again with another value of the attribute and all else the
    same. If 30 of 1,000 people would get another decision as the other sex, the risk is
    0.03. Where there are several other values, a row counts by the share of them that
    change its decision.

    It needs the fitted model, and attributes that are columns of X, but no true labels.
    A risk of 0 does not mean equal rates, since other columns can stand in for the
    attribute, so look at a :class:`Difference` or a :class:`Ratio` too. Comparing it
    with ``<=`` makes a :class:`Limit`. Read more in :doc:`/risk`.

    Parameters
    ----------
    by : str or list of str, default=None
        The attributes to change. None changes all those in `sensitive_columns`.

    Examples
    --------
    This tree says yes only where both columns are 1. Changing the first column, the
    attribute, changes the decision for the two rows whose second column is 1:

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.criteria import DiscriminativeRisk
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> tree = DecisionTreeClassifier().fit(X, [0, 0, 0, 1])
    >>> DiscriminativeRisk()(tree, X, sensitive_columns=0)
    0.5

    A limit, for an estimator's `limits`:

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
        """Measure the share of a fitted model's decisions that the attributes change.

        Parameters
        ----------
        estimator : fitted classifier
            The model to measure. Only its `predict` is called.
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            The rows to predict, with the sensitive columns among them.
        sensitive_columns : str, int, list or dict, default=None
            Where the attributes are in X: a column's name or position, a list of those,
            or a dict from an attribute to the columns that encode it. None takes the
            columns that `by` names.
        sensitive_features : None
            Anything but None raises an error. An attribute that is not in X can't be
            changed in the model's input.
        perturbation, sample_weight, max_alternatives, change_probability, random_state
            How the attributes are changed and the rows weighted, as in
            :func:`~sklearn_fairens.metrics.discriminative_risk`.

        Returns
        -------
        risk : float
            The share of the decisions that change, from 0 to 1.
        """
        if sensitive_features is not None or not hasattr(estimator, "predict"):
            raise ValueError(
                "Discriminative risk can't be measured on predictions or on "
                "sensitive_features, as it changes the attribute in X and has the "
                "model predict again. Pass a fitted model, X and sensitive_columns."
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
