"""Prediction, which is the same for every estimator that ends as a vote."""

from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._members import (
    Committee,
    EnsembleInput,
    RoutingMixin,
    TrainingData,
    is_classifier_instance,
    may_read,
    takes_any_order,
)
from .._sensitive import (
    Attribute,
    as_table,
    check_unread,
    column_names,
    get_column,
    refuse_missing,
    restore_columns,
    unperturbed,
)
from .._utils import (
    Array,
    Estimator,
    MigratingEstimator,
    Table,
    atomic_fit,
    copy_expected_columns,
    user_facing,
)
from ._export import export


class BaseVote(RoutingMixin, ClassifierMixin, MigratingEstimator):
    """A classifier that predicts by the vote of a committee."""

    @atomic_fit
    def fit(
        self,
        X: Table,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        **params: Any,
    ) -> Self:
        """Fit the ensemble's models, and choose which of them count and how much.

        The estimators that you passed are cloned, and never changed. A
        `FrozenEstimator` is used as it is, without fitting.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The training rows, in any form that the ensemble's models accept.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, both in fitting the models and in choosing among them.
        sensitive_features : array-like of shape (n_samples, ...), default=None
            Each row's value of the sensitive attributes, for attributes that are not in
            X. `predict` never needs them. Criteria that compare groups use them in
            place of `sensitive_columns`. The discriminative risk can't use them,
            because it changes the attribute in X.
        **params
            Pass `groups` to say which rows belong together, such as one person's, so
            that no split of the rows separates them. Anything else goes to the
            ensemble's models through scikit-learn's metadata routing.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        data = self._check_fit_input(X, y, sample_weight, sensitive_features, params)
        self._fit(data, sensitive_features, check_random_state(self.random_state))
        return self

    def _fit(
        self, data: TrainingData, sensitive_features: Any, rng: np.random.RandomState
    ) -> None:
        """Choose a committee, and `_adopt` it."""
        raise NotImplementedError

    @user_facing
    def predict_proba(self, X: Table) -> Array:
        """Return each class's share of the votes of the ensemble's models.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        shares : ndarray of shape (n_samples, n_classes)
            A column for each class, in the order of `classes_`. It is the weighted mean
            of the models' probabilities. If the models vote by their labels, as with
            ``voting="hard"``, it is the total weight of those that predict the class.
        """
        check_is_fitted(self)
        perturbed = unperturbed(self._check_rows(X))
        chunks = (perturbed.table(0, rows) for rows in perturbed.chunks())
        return np.concatenate([self._committee_.shares(chunk) for chunk in chunks])

    def predict(self, X: Table) -> Array:
        """Return the class with the largest share in `predict_proba`.

        A tie goes to the class that comes first in `classes_`.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the columns seen in `fit`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def to_sklearn(self) -> Estimator:
        """Return the fitted ensemble as a model that works without this package.

        Trees with equal weights become a `RandomForestClassifier`, and most other
        ensembles a `VotingClassifier`; see :ref:`exporting`. If no class of
        scikit-learn can make the same predictions, a `ValueError` says why.

        Returns
        -------
        model : classifier or Pipeline
            An independent copy with the same predictions, preprocessing included.
        """
        check_is_fitted(self)
        return export(self._committee_, self._columns)

    @property
    def _columns(self) -> Array | None:
        return getattr(self, "feature_names_in_", None)

    def _check_rows(self, X: Table) -> Table:
        X = self._with_expected_columns(as_table(X))
        validate_data(self, X, reset=False, skip_check_array=True)
        # No figure from fit covers a row whose attribute is missing, if it is read.
        for position, name in self._sensitive_names_.items():
            try:
                refuse_missing(name, get_column(X, position))
            except ValueError:
                if may_read(self._committee_, position, self._columns):
                    raise
                check_unread(name, X, position)
        return X

    def _with_expected_columns(self, X: Table) -> Table:
        """Order the columns as in `fit`, if the members would find them by name.

        A column that no member reads may be absent.
        """
        names, committee = column_names(X), self._committee_
        expected = list(getattr(self, "feature_names_in_", ()))
        if not names or not expected or names == expected:
            return X
        absent = [i for i, name in enumerate(expected) if name not in names]
        if any(may_read(committee, position, self._columns) for position in absent):
            return X
        if takes_any_order(committee):
            present = [name for name in expected if name in names]
            X = nw.from_native(X).select(present).to_native()
        return restore_columns(X, self.feature_names_in_, absent)

    def _adopt(self, committee: Committee, attributes: list[Attribute]) -> None:
        self._committee_ = committee
        self._sensitive_names_ = {p: a.name for a in attributes for p in a.positions}
        self.classes_ = committee.classes
        self.estimators_ = [member.estimator for member in committee.members]
        self.weights_ = committee.weights / committee.weights.sum()

    def __fairens_committee__(self) -> Committee:
        steps = (EnsembleInput.of(self, skip_check_array=True), *self._committee_.steps)
        return replace(self._committee_, steps=steps)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = filter(is_classifier_instance, self._inner_estimators())
        tags.input_tags.sparse = all(get_tags(e).input_tags.sparse for e in inner)
        return tags


class PrunedVote(BaseVote):
    """The fitted vote of the members that a pruner kept.

    Like a `FrozenEstimator`, it stays as it is under `clone` and `fit`.
    """

    @classmethod
    def of(
        cls, pruner: Estimator, vote: Committee, attributes: list[Attribute]
    ) -> Self:
        """Return the vote alone, expecting the columns that the pruner does."""
        pruned = cls()
        pruned._adopt(vote, attributes)
        copy_expected_columns(pruner, pruned)
        return pruned

    def fit(self, X: Table, y: Any = None, *args: Any, **params: Any) -> Self:
        """Do nothing: the vote is already fitted."""
        return self

    def __sklearn_clone__(self) -> Self:
        return self
