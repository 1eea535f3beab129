"""A score from anywhere, as a fitted classifier."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from .._sensitive import as_array, as_table, column_names, get_column
from .._utils import Array, MigratingEstimator, Table, nearest_names, short_repr


class FrozenScore(ClassifierMixin, MigratingEstimator):
    """Use an existing score, such as a vendor's, in place of a fitted classifier.

    Pass it as the `estimator` of :class:`~sklearn_fairens.FairDecisionClassifier` or
    :class:`~sklearn_fairens.FairDistillationClassifier` if your scores don't come from
    a scikit-learn classifier. They may be a column of X, or the output of a regressor
    or of LightGBM's or XGBoost's own `Booster`. The score may be in any unit, and must
    be for two classes. Like a `FrozenEstimator`, it stays as it is under `clone` and
    `fit`.

    Read more in :doc:`/decisions`.

    Parameters
    ----------
    source : str, int or callable
        The name or position of a column of X, or a function from X to one number for
        each row, such as ``booster.predict``. To be pickled, a function must be a
        method or be defined at the top of a module.
    classes : pair of labels, default=(0, 1)
        The two labels: first the one that a low score stands for, then the one that a
        high score stands for. For a risk of default, that is
        ``("repaid", "defaulted")``.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The labels, in the order of `classes`.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_fairens.postprocessing import FrozenScore
    >>> score = FrozenScore("points", classes=("defaulted", "repaid"))
    >>> score.decision_function(pd.DataFrame({"points": [580, 720]}))
    array([580., 720.])
    """

    __fairens_frozen__ = True

    def __init__(
        self,
        source: str | int | Callable[[Table], Any],
        *,
        classes: Sequence[Any] = (0, 1),
    ) -> None:
        self.source = source
        self.classes = classes

    @property
    def classes_(self) -> Array:
        """The two labels."""
        classes = as_array(self.classes)
        if classes.shape != (2,) or classes[0] == classes[1]:
            raise ValueError(
                f"classes must be two different labels, got {self.classes!r}. Give "
                "first the label that a low score stands for, and then the one that a "
                "high score stands for."
            )
        return classes

    def fit(self, X: Table, y: Any = None, **params: Any) -> Self:
        """Do nothing: the score is already fitted.

        Parameters
        ----------
        X, y, **params
            Ignored.

        Returns
        -------
        self : FrozenScore
            The score, unchanged.
        """
        return self

    def decision_function(self, X: Table) -> Array:
        """Return the scores.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows that have the column `source`, or that the function `source` accepts.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Finite numbers, in the source's own unit.
        """
        X = as_table(X)
        given = self.source(X) if callable(self.source) else self._column(X)
        values = as_array(given)
        if values.shape not in ((X.shape[0],), (X.shape[0], 1)):
            raise ValueError(
                f"The score has the shape {values.shape} for {X.shape[0]} rows. Give "
                "one number for each row. If you have a probability for each class, "
                "give only that of classes[1]."
            )
        try:
            scores = pd.to_numeric(pd.Series(values.ravel()))
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The score {short_repr(self.source)} is not a number ({error}). "
                "Convert grades to numbers, so that a higher number favours "
                "classes[1]."
            ) from error
        scores = scores.to_numpy(np.float64, na_value=np.nan)
        if n_missing := np.count_nonzero(~np.isfinite(scores)):
            raise ValueError(
                f"The score {short_repr(self.source)} is missing or infinite in "
                f"{n_missing} row(s). Drop those rows, or give them a score."
            )
        return scores

    def predict(self, X: Table) -> NoReturn:
        """Raise a `ValueError`, because a score has no cut-off to decide by.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Ignored.
        """
        raise ValueError(
            "A FrozenScore has no cut-off, so it can't decide. Pass it to "
            "FairDecisionClassifier, which finds one, or to FixedThresholdClassifier."
        )

    def _column(self, X: Table) -> Any:
        names = column_names(X) or []
        if self.source in names:
            return get_column(X, names.index(self.source))
        if isinstance(self.source, int | np.integer):
            if -X.shape[1] <= self.source < X.shape[1]:
                return get_column(X, int(self.source) % X.shape[1])
            cure = f"X has {X.shape[1]} columns."
        elif not isinstance(self.source, str):
            cure = "For a model, pass its method, as in FrozenScore(model.predict)."
        elif names:
            cure = f"The nearest names are {nearest_names(self.source, names)}."
        else:
            cure = "An array has no names: pass a DataFrame, or the column's position."
        raise ValueError(
            f"The score {short_repr(self.source)} is neither a column of X nor a "
            f"function. {cure}"
        )

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags
