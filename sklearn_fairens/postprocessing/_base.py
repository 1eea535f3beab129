"""What the estimators that start from a model's scores check in their input."""

from collections.abc import Iterator, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, MetaEstimatorMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils import Tags, check_random_state, gen_batches, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._members import (
    RoutingMixin,
    TrainingData,
    classes_with,
    encode,
    is_classifier_instance,
    is_frozen,
    unwrap,
)
from .._selection import (
    LIMIT_CONSTRAINTS,
    Constraint,
    SelectionProblem,
    SelectionSet,
    warn_of_training_rows,
)
from .._sensitive import (
    as_table,
    check_unread,
    restore_columns,
    take_rows,
)
from .._utils import (
    Array,
    Estimator,
    HasMethods,
    Interval,
    InvalidParameterError,
    MigratingEstimator,
    RealNotInt,
    Table,
    in_words,
    short_repr,
)
from ._attribute_use import AttributeUse
from ._fitting import ModelFitting
from ._frozen_score import FrozenScore
from ._warnings import check_score_classes, warn_of_cost_order

# Rows decided at a time, as each has a probability for every group and class.
_CHUNK_ROWS = 2**15


class BasePostprocessor(
    RoutingMixin, MetaEstimatorMixin, ClassifierMixin, MigratingEstimator
):
    """Decides within limits from the scores of its `estimator`.

    `fit` must set `_hidden_`, as `ScoredRows.hidden_columns` gives it.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **LIMIT_CONSTRAINTS,
        "estimator": [
            HasMethods("predict_proba"),
            HasMethods("decision_function"),
            None,
        ],
        "sensitive_columns": "no_validation",
        "group_estimator": [HasMethods(["fit", "predict_proba"]), None],
        "confidence": [Interval(Real, 0.5, 1, closed="left"), None],
        "certification_fraction": [Interval(RealNotInt, 0, 1, closed="neither")],
        "cv": ["cv_object"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def _validate_params(self) -> None:
        final = unwrap(self.estimator)[1]
        if final is not None and not any(
            hasattr(self.estimator, name)
            for name in ("predict_proba", "decision_function")
        ):
            raise InvalidParameterError(
                "estimator has neither predict_proba nor decision_function: "
                f"{short_repr(final)}. For a fitted regressor or a native booster, "
                "pass FrozenScore(model.predict), and for a column FrozenScore(name)."
            )
        super()._validate_params()
        if isinstance(final, FixedThresholdClassifier | TunedThresholdClassifierCV):
            raise InvalidParameterError(
                "fit chooses its own cut-off, which would replace the cut-off of "
                f"{type(final).__name__}. Pass the classifier inside it as estimator. "
                "To steer the cut-off, give costs in loss, or a limit on "
                "Overall('selection_rate')."
            )
        if is_frozen(self.group_estimator):
            raise InvalidParameterError(
                "group_estimator can't be frozen, because fit has to train copies of "
                "it to estimate the groups. Pass an unfitted classifier."
            )

    def _read_input(
        self,
        X: Table,
        y: Any,
        sample_weight: Any,
        sensitive_features: Any,
        params: dict[str, Any],
        use_attribute: bool,
    ) -> tuple[SelectionProblem, SelectionSet, ModelFitting]:
        """Check the arguments of `fit`, and set `classes_`.

        The selection set ties a blind model's goal to all rows.
        """
        labelled = y is not None
        y = y if labelled else self._placeholder_labels(X)
        data = self._check_fit_input(X, y, sample_weight, sensitive_features, params)
        rng = check_random_state(self.random_state)
        self.classes_ = self._classes_in(data.y)
        truth = encode(data.y, self.classes_)

        problem = SelectionProblem.read(self, data.X, sensitive_features, hides=True)
        # Mistakes in the limits should show before anything is fitted.
        problem = problem.for_training()
        check_labels_for(problem.goal.constraints, labelled)
        blind = problem.blind_to(problem.attributes.in_X)
        whole = blind.selection_set(truth, self.classes_, data.sample_weight, rng)
        use = AttributeUse.of(problem, use_attribute)
        self._check_estimator_on(data, use, labelled)

        fitting = ModelFitting(
            self, data, problem.attributes, use, truth, labelled, rng
        )
        return problem, whole, fitting

    def _placeholder_labels(self, X: Table) -> Array:
        if not is_frozen(self.estimator):
            raise ValueError(
                "This estimator requires y to be passed, but the target y is None. "
                "Only a frozen model with probabilities can do without labels. Pass y, "
                "or wrap a fitted model in FrozenEstimator."
            )
        return np.repeat(np.unique(self.estimator.classes_)[:1], as_table(X).shape[0])

    def _classes_in(self, y: Array) -> Array:
        check_score_classes(self.estimator, y)
        frozen = is_frozen(self.estimator)
        return classes_with([self.estimator], y) if frozen else np.unique(y)

    def _check_estimator_on(
        self, data: TrainingData, use: AttributeUse, labelled: bool
    ) -> None:
        frozen = is_frozen(self.estimator)
        if isinstance(data.X, np.ndarray) and not frozen:
            _refuse_nan_in_array(use)
        use.warn_of_missing()
        if frozen:
            warn_of_cost_order(self.loss, self.estimator, self.classes_)
            decides = labelled and not isinstance(
                unwrap(self.estimator)[1], FrozenScore
            )
            warn_of_training_rows([self.estimator], data.X, data.y if decides else None)

    def _chunks(self, X: Table) -> Iterator[Table]:
        """Check the rows to decide on, and return them a few at a time."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        positions = [p for _, own, _ in self._hidden_ for p in own]
        X = restore_columns(as_table(X), names, positions)
        validate_data(self, X, reset=False, skip_check_array=True)
        for name, own, takes_missing in self._hidden_:
            if not takes_missing:
                check_unread(name, X, own[0])
        return (take_rows(X, rows) for rows in gen_batches(X.shape[0], _CHUNK_ROWS))

    def _inner_estimators(self) -> list[Estimator]:
        default = self.estimator is None
        return [HistGradientBoostingClassifier() if default else self.estimator]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = [*self._inner_estimators(), self.group_estimator]
        inner = list(filter(is_classifier_instance, inner))
        tags.input_tags.sparse = all(get_tags(e).input_tags.sparse for e in inner)
        # Where the attribute predicts the class, hiding it is meant to cost accuracy.
        tags.classifier_tags.poor_score = True
        return tags


def _refuse_nan_in_array(use: AttributeUse) -> None:
    """Keep to scikit-learn's contract, that a stray NaN in an array is an error."""
    for attribute in use.named:
        if attribute.positions and attribute.missing is not None:
            raise ValueError(
                f"X is an array with NaN for {in_words(attribute.name)}. If these are "
                "missing values of the attribute, pass X as a DataFrame, or take the "
                "attribute out of X and pass it to fit as sensitive_features."
            )


def check_labels_for(constraints: Sequence[Constraint], labelled: bool) -> None:
    for constraint in constraints:
        if not labelled and constraint.objective.criterion.reads_labels:
            raise ValueError(
                f"{constraint.label} reads the true labels, and y is None. Pass y, or "
                "limit only the selection rate."
            )
