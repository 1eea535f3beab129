"""Free the network of the units in which columns and weights are given."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from .._utils import Array, Table

# The first weights and the step size suit columns within these bounds, such as dummies,
# shares and standardised ones. Those are left as they are.
_LEAST_RANGE, _MOST_SPREAD, _MOST_MEAN = 0.5, 3.0, 3.0
# Weights that were scaled, or stored as float32, miss a whole multiple by this much.
_NEARLY_WHOLE = 1e-6


@dataclass(frozen=True)
class Standardisation:
    """What to subtract from each column, and what to divide it by."""

    centers: Array
    scales: Array

    @classmethod
    def of(cls, X: Table, weights: Array) -> "Standardisation | None":
        """Standardise the columns that are far from unit scale, if there are any."""
        is_sparse = sparse.issparse(X)
        if not weights.all():
            X, weights = X[weights > 0], weights[weights > 0]
        widths = X.max(axis=0) - X.min(axis=0)
        widths = widths.toarray().ravel() if is_sparse else widths
        is_narrow = (widths > 0) & (widths < _LEAST_RANGE)
        with np.errstate(over="ignore", invalid="ignore"):
            # The scaler costs several epochs, so it gets only the columns in doubt.
            is_small = _root_mean_squares(X, weights) <= min(_MOST_SPREAD, _MOST_MEAN)
            columns = np.flatnonzero(is_narrow | ~is_small)
            if not len(columns):
                return None
            scaler = StandardScaler(with_mean=not is_sparse).fit(
                X[:, columns], sample_weight=weights
            )
        is_off = np.isfinite(scaler.var_) & (
            is_narrow[columns]
            | (scaler.scale_ > _MOST_SPREAD)
            | (np.abs(scaler.mean_) > _MOST_MEAN)
        )
        if not is_off.any():
            return None
        centers, scales = np.zeros(X.shape[1], X.dtype), np.ones(X.shape[1], X.dtype)
        off, means = columns[is_off], scaler.mean_[is_off]
        if is_sparse:  # Subtracting from a sparse matrix would make it dense.
            variances = scaler.var_[is_off].clip(min=0)  # Rounding can go below 0.
            scales[off] = np.hypot(np.sqrt(variances), means)
        else:
            centers[off], scales[off] = means, scaler.scale_[is_off]
        return cls(centers, scales)

    def apply(self, X: Table) -> Table:
        if sparse.issparse(X):
            return X @ sparse.diags_array(1 / self.scales)
        return (X - self.centers) / self.scales

    def undo(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """Return a first layer that gives the same output on the columns as given."""
        coef = coef / self.scales[:, None]
        return coef, intercept - self.centers @ coef


def _root_mean_squares(X: Table, weights: Array) -> Array:
    """Return a bound on both the mean and the spread of each column."""
    shares = (weights / weights.sum()).astype(X.dtype)
    if sparse.issparse(X):
        return np.sqrt(shares @ X.multiply(X))
    return np.sqrt(np.einsum("i,ij,ij->j", shares, X, X))


def count_rows(weights: Array) -> float:
    """Return how many rows the weights stand for, whatever their scale.

    Whole multiples of the least weight are repeats. With any others, a row is a row.
    """
    multiples = weights / weights[weights > 0].min()
    are_repeats = np.allclose(multiples, multiples.round(), rtol=0, atol=_NEARLY_WHOLE)
    return max(float(multiples.round().sum()) if are_repeats else 0.0, len(weights))
