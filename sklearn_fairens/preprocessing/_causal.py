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
    r"""Remove from the features what the sensitive attributes have caused in them.

    A model that never reads sex can still depend on it, through a test score that sex
    has shifted. Choose this transformer if you can say which columns the attributes
    affect. You list those in `parents`, name the attributes in `sensitive_columns`, and
    put it before your model in a pipeline. It needs the attributes at prediction time
    too. If you only want to limit a gap between groups,
    :class:`~sklearn_fairens.FairDecisionClassifier` does that with no assumption about
    causes.

    Say women score 2 on average and men 7. A woman with 3 and a man with 8 are then
    both 1 above what their sex predicts. That 1 is their *residual*. `transform` puts
    it in place of the score and drops the column of sex, so a model sees the two as
    equal. `counterfactuals` gives the rows as they would have been with another sex:
    she would have scored 8. Use those to measure any model's dependence on sex.

    The direct causes of a column are its *parents*. A column that an attribute affects,
    directly or through other columns, is a *descendant*. Each descendant :math:`x_j` is
    regressed on its parents :math:`\operatorname{pa}_j`, which leaves the residual
    :math:`u_j`:

    .. math:: x_j = g_j(\operatorname{pa}_j) + u_j.

    Any model on the output is then *counterfactually fair*: it would predict the same
    for a person had their attributes been different. That holds only if `parents` is
    right, and if the causes shift a column without changing its spread. The data can't
    confirm this, so check a group metric too.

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
        The regressor that predicts each descendant from its parents; it is cloned for
        each. None is linear regression, which works whatever the columns' units. Your
        own gets the parents as an unscaled array, in the order of X's columns. Parents
        that are text or categorical, and attributes with up to 20 values, are one-hot
        encoded first.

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
        """Learn how each column that the attributes affect depends on its causes.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            The rows. The affected columns must be numeric. They, their direct causes
            and the attributes may have no missing value.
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
        """Replace each affected column by its residual, and drop the attributes.

        The residual is the column's value minus what its causes predict.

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

        The attributes change, and the columns that they affect are computed again. Each
        row keeps its residuals, so someone who is 1 above the prediction for their own
        group is 1 above that for the other. Pass this method as `perturbation` to
        :func:`~sklearn_fairens.metrics.discriminative_risk`, to measure how often a
        model's prediction would have been different.

        Parameters
        ----------
        X : DataFrame or array of shape (n_samples, n_features)
            The rows, with the columns seen in `fit`.
        random_state : int, RandomState or None, default=0
            Seeds the sample that `max_alternatives` may call for.
        max_alternatives : int or None, default=16
            The most copies to return. If there are more other combinations of sensitive
            values, each row gets a random sample of this size. None returns them all.

        Returns
        -------
        copies : list of DataFrames or arrays
            Changed copies of X: one for two sexes, two for three races, and so on.
            Together they give each row every other combination of sensitive values seen
            in X. The affected columns are floats, and may leave the range seen in X.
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
