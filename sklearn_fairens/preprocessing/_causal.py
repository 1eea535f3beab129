"""Residuals and counterfactuals under a causal model with additive noise."""

from collections.abc import Mapping
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._members import is_classifier_instance
from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    PerturbationOptions,
    as_table,
    attributes_in,
    perturb_columns,
    take_columns,
    with_floats,
)
from .._utils import (
    Array,
    Estimator,
    HasMethods,
    MigratingEstimator,
    Seed,
    SensitiveColumns,
    Table,
    atomic_fit,
    short_repr,
    validate_params,
)
from ._equation import Equation
from ._graph import descendants, label_of


class CausalResiduals(OneToOneFeatureMixin, TransformerMixin, MigratingEstimator):
    r"""Replace the effects of sensitive attributes by what they leave unexplained.

    Each column :math:`x_j` that descends from an attribute in the graph is regressed
    on its parents :math:`\operatorname{pa}_j`:

    .. math:: x_j = g_j(\operatorname{pa}_j) + u_j.

    `transform` puts the residual :math:`u_j` in its place, and drops the attributes.
    If the graph is right and the noise additive, any model on that output is
    counterfactually fair. `counterfactuals` measures how far another model is from it.

    Read more in the :ref:`User Guide <causal>`.

    Parameters
    ----------
    parents : dict
        The causal graph: from a column of X to the columns that cause it directly, as
        in ``{"score": ["race", "sex"]}``. Columns are names or positions; the name of
        an attribute stands for all its columns. A column that the graph leaves out is
        taken to be unaffected by the attributes.
    sensitive_columns : str, int, list or dict
        Where the sensitive attributes are in X.
    estimator : regressor, default=None
        Cloned for each descendant; None is least squares, in any units. It gets the
        parents as an array, in X's order and units. Text, categories and attributes
        with up to 20 values are one-hot encoded.

    Attributes
    ----------
    estimators_ : dict
        The fitted regressor of each descendant, by column, causes before effects.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if X had any.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_fairens.preprocessing import CausalResiduals
    >>> X = pd.DataFrame({"sex": ["f", "f", "m", "m"], "score": [1, 3, 6, 8]})
    >>> causal = CausalResiduals({"score": ["sex"]}, sensitive_columns="sex").fit(X)
    >>> causal.transform(X)["score"].tolist()
    [-1.0, 1.0, -1.0, 1.0]
    >>> causal.counterfactuals(X)[0]
      sex  score
    0   m    6.0
    1   m    8.0
    2   f    1.0
    3   f    3.0
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "parents": [Mapping],
        "sensitive_columns": "no_validation",
        "estimator": [HasMethods(["fit", "predict"]), None],
    }

    def __init__(
        self,
        parents: Mapping[Any, Any],
        *,
        sensitive_columns: SensitiveColumns,
        estimator: Estimator = None,
    ) -> None:
        self.parents = parents
        self.sensitive_columns = sensitive_columns
        self.estimator = estimator

    @atomic_fit
    def fit(self, X: Table, y: Any = None) -> Self:
        """Regress each descendant of the attributes on its parents.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            The rows, with no missing value in the attributes, the descendants or
            their parents. Descendants must be numeric.
        y : None
            Ignored.

        Returns
        -------
        self : CausalResiduals
            The fitted transformer.
        """
        estimator = self.estimator
        if is_classifier_instance(estimator):
            raise ValueError(
                f"estimator must be a regressor, got {short_repr(estimator)}. It "
                "predicts the columns of X; put your own model after this step in a "
                "pipeline."
            )
        X = self._read(X, reset=True)
        attributes = attributes_in(X, self.sensitive_columns)
        self._attributes_ = {a.name: list(a.positions) for a in attributes}
        sensitive = {p for attribute in attributes for p in attribute.positions}
        self._kept_ = [p for p in range(X.shape[1]) if p not in sensitive]
        self._equations_ = [
            Equation.fit(X, child, parents, sensitive, estimator)
            for child, parents in descendants(
                X, self.parents, self._attributes_
            ).items()
        ]
        if estimator is not None:
            for equation, attribute in product(self._equations_, attributes):
                equation.warn_of_gap(X, attribute)
        self.estimators_ = {label_of(X, e.child): e.estimator for e in self._equations_}
        return self

    def transform(self, X: Table) -> Table:
        """Put residuals in place of the descendants, and drop the attributes.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`.

        Returns
        -------
        residuals : DataFrame or array
            Of the same kind as X. Its other columns and their order are unchanged.
        """
        check_is_fitted(self)
        X = self._read(X, reset=False)
        residuals = {e.child: e.residuals(X) for e in self._equations_}
        return take_columns(with_floats(X, residuals), self._kept_)

    @validate_params(PERTURBATION_CONSTRAINTS, prefer_skip_nested_validation=True)
    def counterfactuals(
        self, X: Table, random_state: Seed = 0, *, max_alternatives: int | None = 16
    ) -> list[Table]:
        """Return the rows as they would be with other sensitive values.

        Each row keeps its residuals, the attributes change, and their descendants are
        computed again. Pass this method as `perturbation` to
        :func:`~sklearn_fairens.metrics.discriminative_risk`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`.
        random_state : int, RandomState or None, default=0
            Seeds the sample of alternatives, if there is one.
        max_alternatives : int or None, default=16
            With more alternatives than this, each row gets a sample of this size.

        Returns
        -------
        copies : list of DataFrames or arrays
            Together they give each row every other combination of sensitive values
            seen in X. Descendants are floats, and may leave the range seen in X.
        """
        check_is_fitted(self)
        X = self._read(X, reset=False)
        residuals = [equation.residuals(X) for equation in self._equations_]
        options = PerturbationOptions(
            "all", max_alternatives, random_state=random_state
        )
        perturbed = perturb_columns(X, self._attributes_, options)
        copies = []
        for alternative in range(1, perturbed.n_copies):
            copy = perturbed.table(alternative, slice(None))
            for equation, residual in zip(self._equations_, residuals, strict=True):
                values = equation.explained(copy) + residual
                copy = with_floats(copy, {equation.child: values})
            copies.append(copy)
        return copies

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the columns that `transform` keeps.

        Parameters
        ----------
        input_features : array-like of str, default=None
            The names of X's columns, if `fit` saw none.

        Returns
        -------
        names : ndarray of str
            Those of X, without the sensitive columns.
        """
        return super().get_feature_names_out(input_features)[self._kept_]

    def _read(self, X: Table, reset: bool) -> Table:
        if sparse.issparse(X):
            raise TypeError(
                "Sparse X is not supported, as residuals are dense. Use X.toarray()."
            )
        X = as_table(X)
        if isinstance(X, np.ndarray) and X.dtype.kind == "c":
            raise ValueError("Complex data not supported. Convert X to real numbers.")
        return validate_data(self, X, reset=reset, skip_check_array=True)
