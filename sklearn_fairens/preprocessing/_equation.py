"""One column as a function of its parents, plus a residual."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import StandardScaler

from .._members import unwrap
from .._sensitive import (
    MAX_DISCRETE_VALUES,
    Attribute,
    get_column,
    is_text,
    read_numbers,
)
from .._utils import Array, Estimator, StoresPlainly, Table, match_types, warn
from ..exceptions import WeakModelWarning
from ._graph import label_of

# Values are rounded to this many bits of the column's largest. Sums of such values are
# exact, so a counterfactual row has the very same residual as the row itself.
_BITS = 40
# A parent with more categories is an identifier, and its dummies would fill the memory.
_MAX_DUMMIES = 1000
# A group's mean residual is a gap if it passes this share of the residuals' spread by
# this many standard errors.
_NOTICEABLE, _STANDARD_ERRORS = 0.05, 3


@dataclass(frozen=True)
class Equation(StoresPlainly):
    """`levels` maps each parent to its categories, or to None if it is a number."""

    child: int
    levels: dict[int, pd.Index | None]
    estimator: Estimator
    step: float

    @classmethod
    def fit(
        cls,
        X: Table,
        child: int,
        parents: list[int],
        sensitive: Collection[int],
        estimator: Estimator,
    ) -> "Equation":
        """Regress the child on its parents; with no `estimator`, by least squares."""
        values = _read_child(X, child)
        levels = {p: _levels(X, p, p in sensitive) for p in parents}
        if estimator is None:
            widths = [1 if known is None else len(known) for known in levels.values()]
            is_number = np.repeat([known is None for known in levels.values()], widths)
            fitted = _least_squares(_encode(X, levels), values, is_number)
        else:
            fitted = clone(estimator).fit(_encode(X, levels), values)
        _, exponent = np.frexp(np.abs(values).max())
        return cls(child, levels, fitted, float(np.ldexp(1.0, exponent - _BITS)))

    def explained(self, X: Table) -> Array:
        """Return what the parents' values predict."""
        predicted = self.estimator.predict(_encode(X, self.levels))
        return self._rounded(read_numbers(predicted, "The estimator's prediction"))

    def residuals(self, X: Table) -> Array:
        """Return what the parents leave unexplained."""
        return self._rounded(_read_child(X, self.child)) - self.explained(X)

    def warn_of_gap(self, X: Table, attribute: Attribute) -> None:
        """Warn if least squares leaves a parent's groups with unequal residuals."""
        is_least_squares = isinstance(unwrap(self.estimator)[1], LinearRegression)
        if not is_least_squares or self.levels.get(attribute.positions[0]) is None:
            return
        residuals, sizes = self.residuals(X), np.bincount(attribute.codes)
        means = np.bincount(attribute.codes, residuals - residuals.mean()) / sizes
        noise = residuals.std() * (_NOTICEABLE + _STANDARD_ERRORS / np.sqrt(sizes))
        if (np.abs(means) > noise + self.step).any():
            warn(
                f"The residuals of column {label_of(X, self.child)!r} still differ by "
                f"{np.ptp(means):.3g} between the groups of {attribute.name!r}, so a "
                "model can still tell the groups apart. LinearRegression overlooks "
                "the groups when another parent has very large values, such as an "
                "income in cents. Leave estimator as None, or put a StandardScaler "
                "before it.",
                WeakModelWarning,
            )

    def _rounded(self, values: Array) -> Array:
        raised = values + self.step / 2
        return raised - raised % self.step


def _least_squares(parents: Array, child: Array, is_number: Array) -> Estimator:
    """Fit on standardised numbers, and return the regression in their own units.

    `LinearRegression` ignores what varies far less than its widest column does, as
    the dummies of the groups do beside an income in cents.
    """
    scaler = StandardScaler().fit(parents)
    centers = np.where(is_number, scaler.mean_, 0)
    scales = np.where(is_number, scaler.scale_, 1)
    regression = LinearRegression().fit((parents - centers) / scales, child)
    regression.coef_ = regression.coef_ / scales
    regression.intercept_ -= centers @ regression.coef_
    return regression


def _read_child(X: Table, position: int) -> Array:
    if is_text(get_column(X, position)):
        raise ValueError(
            f"Column {label_of(X, position)!r} descends from a sensitive attribute but "
            "holds categories, which have no residual. Encode it as numbers, or drop "
            "it from X and from parents."
        )
    return _numeric_column(X, position)


def _numeric_column(X: Table, position: int) -> Array:
    return read_numbers(get_column(X, position), f"Column {label_of(X, position)!r}")


def _read_categories(X: Table, position: int) -> Array:
    values = np.asarray(get_column(X, position), dtype=object)
    if pd.isna(values).any():
        raise ValueError(
            f"Column {label_of(X, position)!r} has missing values (NaN). Drop those "
            "rows, or fill them with a value of their own, such as 'unknown'."
        )
    return values


def _levels(X: Table, position: int, sensitive: bool) -> pd.Index | None:
    """Return the categories of text, and of an attribute that numbers its groups."""
    if is_text(get_column(X, position)):
        levels: Any = sorted(set(_read_categories(X, position)), key=str)
    else:
        levels = np.unique(_numeric_column(X, position))
        # Codes that a scaler has turned into fractions still repeat.
        are_codes = (levels == np.round(levels)).all() or 2 * len(levels) <= X.shape[0]
        if not (sensitive and are_codes and len(levels) <= MAX_DISCRETE_VALUES):
            return None
    if len(levels) > _MAX_DUMMIES:
        raise ValueError(
            f"The parent {label_of(X, position)!r} has {len(levels)} categories, more "
            f"than {_MAX_DUMMIES}. Merge some, or remove it from parents."
        )
    return pd.Index(levels, dtype=object)


def _encode(X: Table, levels: dict[int, pd.Index | None]) -> Array:
    """Return the parents as numbers, with a dummy for each category."""
    columns = []
    for position, known in levels.items():
        if known is None:
            columns.append(_numeric_column(X, position))
            continue
        values = _read_categories(X, position)
        own, uniques = pd.factorize(values)
        matched = match_types(uniques.tolist(), known.tolist())
        codes = known.get_indexer(pd.Index(matched, dtype=object))[own]
        if (codes < 0).any():
            raise ValueError(
                f"Column {label_of(X, position)!r} has the value "
                f"{values[codes < 0][0]!r}, which fit did not see, so its effect is "
                "unknown. Fit on rows with every category, or merge the rare ones."
            )
        columns.append(codes[:, None] == np.arange(len(known)))
    return np.column_stack(columns).astype(np.float64)
