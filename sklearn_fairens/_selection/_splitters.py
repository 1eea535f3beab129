"""Decide which rows are held out, and which fall in each fold."""

import math
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import kruskal
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    train_test_split,
)

from .._sensitive import get_column, take_rows
from .._utils._sampling import representative_rows
from .._utils._typing import Array, Table

# What scikit-learn makes of cv=None.
_DEFAULT_FOLDS = 5
# Sorted rows show in this many stretches of a small sample, at a level that rows in no
# order reach once in 10,000 tables.
_STRETCHES, _MIN_STRETCH, _ORDER_SAMPLE, _ORDER_SIGNIFICANCE = 10, 5, 2000, 1e-4


def hold_out(
    rows: Array,
    fraction: float,
    rng: np.random.RandomState,
    y: Array | None = None,
    groups: Any = None,
) -> tuple[Array, Array]:
    """Return the rows kept and those held out.

    `groups` of rows stay whole; else, with `y`, the classes are in proportion.
    """
    if groups is not None:
        codes = pd.factorize(take_rows(groups, rows))[0]
        _check_share(fraction, codes.max() + 1, "group(s) in groups")
        splitter = GroupShuffleSplit(1, test_size=fraction, random_state=rng)
        ((kept, held),) = splitter.split(rows, groups=codes)
        return rows[kept], rows[held]
    stratify = None if y is None else y[rows]
    _check_share(fraction, len(rows), "row(s)")
    if stratify is not None:
        _check_classes(stratify, fraction)
    kept, held = train_test_split(
        rows, test_size=fraction, stratify=stratify, random_state=rng
    )
    return np.sort(kept), np.sort(held)


def _check_share(fraction: float, count: int, what: str) -> None:
    if math.ceil(fraction * count) >= count:
        raise ValueError(
            f"With {count} {what}, fit can't hold out {fraction:.0%} and keep some to "
            "learn from. Use more, or hold out a smaller share."
        )


def _check_classes(labels: Array, fraction: float) -> None:
    classes, counts = np.unique(labels, return_counts=True)
    if counts.min() < 2:
        raise ValueError(
            f"The class {classes.tolist()[counts.argmin()]!r} has only one row in y, "
            "so fit can't hold out rows of each class. Drop that row, or merge the "
            "class with another."
        )
    n_held = math.ceil(fraction * len(labels))
    if min(n_held, len(labels) - n_held) < len(classes):
        raise ValueError(
            f"With {n_held} of {len(labels)} rows set aside, fit can't hold out and "
            f"keep rows of each of the {len(classes)} classes. Use more rows, or a "
            "validation_fraction nearer to 0.5."
        )


def shuffled(cv: Any, rng: np.random.RandomState, groups: Any = None) -> Any:
    """Turn a number of folds into stratified folds of shuffled rows, or groups."""
    if not isinstance(cv, Integral):
        return cv
    kind = StratifiedKFold if groups is None else StratifiedGroupKFold
    if groups is not None and (n_groups := len(pd.unique(groups))) < int(cv):
        raise ValueError(
            f"groups has {n_groups} value(s), too few for {cv} folds that keep each "
            "whole. Use fewer folds or more groups, or leave groups out."
        )
    return kind(int(cv), shuffle=True, random_state=rng.randint(2**31 - 1))


def shuffled_if_sorted(
    cv: Any, X: Table, columns: list[Array], groups: Any, rng: np.random.RandomState
) -> Any:
    """Like `shuffled`, but keep scikit-learn's own folds for rows in no order.

    Those are stretches of the rows. If X is sorted by one of its columns, or by one of
    `columns`, each fold is tested on rows unlike any that it was fitted on.
    """
    cv = _DEFAULT_FOLDS if cv is None else cv
    if groups is not None:
        return shuffled(cv, rng, groups)
    if not isinstance(cv, Integral) or X.shape[0] < _STRETCHES * _MIN_STRETCH:
        return cv
    rows = np.sort(representative_rows(_ORDER_SAMPLE, np.zeros(X.shape[0])))
    some = take_rows(X, rows)
    own = () if sparse.issparse(X) else range(X.shape[1])
    columns = [c[rows] for c in columns] + [
        np.asarray(get_column(some, i)) for i in own
    ]
    level = _ORDER_SIGNIFICANCE / max(1, len(columns))
    return shuffled(cv, rng) if any(_drifts(c, level) for c in columns) else cv


def _drifts(column: Array, level: float) -> bool:
    """Tell whether stretches of a column differ by more than chance."""
    values = column if column.dtype.kind in "biufmM" else column.astype(str)
    ranks = pd.factorize(values, sort=True)[0]
    if not np.ptp(ranks):
        return False
    return kruskal(*np.array_split(ranks, _STRETCHES)).pvalue < level
