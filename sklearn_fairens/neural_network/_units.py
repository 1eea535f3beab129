"""Free the network of the units in which columns and weights are given."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from .._utils._typing import Array, Table

# The first weights and the step size suit columns within these bounds, such as dummies,
# shares and standardised ones. Those are left as they are.
_LEAST_RANGE, _MOST_SPREAD, _MOST_MEAN = 0.5, 3.0, 3.0


@dataclass(frozen=True)
class Standardisation:
    """What to subtract from each column, and what to divide it by."""

    centers: Array
    scales: Array

    @classmethod
    def of(cls, X: Table, weights: Array) -> "Standardisation | None":
        """Standardise the columns that are far from unit scale, if there are any."""
        is_sparse = sparse.issparse(X)
        with np.errstate(over="ignore", invalid="ignore"):
            scaler = StandardScaler(with_mean=not is_sparse).fit(
                X, sample_weight=weights
            )
        widths = X.max(axis=0) - X.min(axis=0)
        widths = widths.toarray().ravel() if is_sparse else widths
        is_off = np.isfinite(scaler.var_) & (
            ((widths > 0) & (widths < _LEAST_RANGE))
            | (scaler.scale_ > _MOST_SPREAD)
            | (np.abs(scaler.mean_) > _MOST_MEAN)
        )
        if not is_off.any():
            return None
        # Subtracting from a sparse matrix would make it dense.
        centers = np.where(is_off & (not is_sparse), scaler.mean_, 0)
        scales = np.where(is_off, scaler.scale_, 1)
        if is_sparse:
            scales = np.where(is_off, np.hypot(np.sqrt(scaler.var_), scaler.mean_), 1)
        return cls(centers.astype(X.dtype), scales.astype(X.dtype))

    def apply(self, X: Table) -> Table:
        if sparse.issparse(X):
            return X @ sparse.diags_array(1 / self.scales)
        return (X - self.centers) / self.scales

    def undo(self, coef: Array, intercept: Array) -> tuple[Array, Array]:
        """Return a first layer that gives the same output on the columns as given."""
        coef = coef / self.scales[:, None]
        return coef, intercept - self.centers @ coef


def count_rows(weights: Array) -> float:
    """Return how many rows the weights stand for, whatever their scale.

    Whole multiples of the least weight are repeats. With any others, a row is a row.
    """
    multiples = weights / weights[weights > 0].min()
    are_repeats = np.allclose(multiples, multiples.round(), rtol=0, atol=1e-6)
    return max(float(multiples.round().sum()) if are_repeats else 0.0, len(weights))
