"""Decide which rows are held out, and which fall in each fold."""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import kruskal
from sklearn.model_selection import (
    GroupShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
    train_test_split,
)

from .._sensitive import get_column, take_rows
from .._utils import Array, Table, representative_rows, warn
from ..exceptions import UnreliableEstimateWarning
from ._row_groups import RowGroups

# The positions of each fold's training rows and test rows.
Splits = list[tuple[Array, Array]]

# Enough to find an even split of a few groups of unlike size, if there is one.
_MAX_DRAWS = 50
# Fewer for folds, as each draw goes through the groups one by one.
_MAX_FOLD_DRAWS = 10
# Sorted rows show in this many stretches of a small sample, at a level that rows in no
# order reach once in 10,000 tables.
_STRETCHES, _MIN_STRETCH, _ORDER_SAMPLE, _ORDER_SIGNIFICANCE = 10, 5, 2000, 1e-4


def hold_out(
    rows: Array,
    fraction: float,
    rng: np.random.RandomState,
    y: Array,
    groups: RowGroups | None = None,
    stratify: bool = True,
) -> tuple[Array, Array]:
    """Return the rows kept and those held out.

    `groups` of rows stay whole if they can; else `stratify` keeps the classes of `y`
    in proportion.
    """
    if not _can_hold_out(fraction, len(rows)):
        raise ValueError(
            f"With {len(rows)} row(s), fit can't hold out {fraction:.0%} and keep some "
            "to learn from. Use more, or hold out a smaller share."
        )
    if groups is not None and (split := _hold_out_whole(rows, fraction, rng, groups)):
        return split
    if stratify:
        _check_classes(y[rows], fraction)
    kept, held = train_test_split(
        rows,
        test_size=fraction,
        stratify=y[rows] if stratify else None,
        random_state=rng,
    )
    return np.sort(kept), np.sort(held)


def _can_hold_out(fraction: float, count: int) -> bool:
    return math.ceil(fraction * count) < count


def _hold_out_whole(
    rows: Array, fraction: float, rng: np.random.RandomState, groups: RowGroups
) -> tuple[Array, Array] | None:
    """Return the first draw of whole groups in which neither side lacks anything."""
    codes, lacking = pd.factorize(groups.codes[rows])[0], None
    if _can_hold_out(fraction, codes.max() + 1):
        splitter = GroupShuffleSplit(_MAX_DRAWS, test_size=fraction, random_state=rng)
        for train, test in splitter.split(rows, groups=codes):
            kept, held = rows[train], rows[test]
            lacking = groups.too_few_to_learn(kept, rows, 1 - fraction)
            lacking = lacking or groups.too_few_to_judge(held, rows, fraction)
            if not lacking:
                return kept, held
    groups.warn_of_cutting("the rows held out", lacking or "rows")
    return None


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


def shuffled_folds(
    n_folds: int, X: Table, y: Array, groups: RowGroups | None, rows: Array, seed: int
) -> Splits:
    """Return stratified folds of the shuffled `rows`, `groups` whole if they can."""
    if groups is not None and (
        whole := _whole_folds(n_folds, X, y, groups, rows, seed)
    ):
        return whole
    by_row = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    return _split(by_row, X, y, None, rows)


def _whole_folds(
    n_folds: int, X: Table, y: Array, groups: RowGroups, rows: Array, seed: int
) -> Splits | None:
    """Return the first draw of whole groups in which no training rows lack anything."""
    share, lacking = 1 - 1 / n_folds, None
    if groups.n_groups >= n_folds:
        # With a generator, each call of split draws anew.
        rng = np.random.RandomState(seed)
        splitter = StratifiedGroupKFold(n_folds, shuffle=True, random_state=rng)
        for _ in range(_MAX_FOLD_DRAWS):
            splits = _split(splitter, X, y, groups.values, rows)
            lacks = (groups.too_few_to_learn(train, rows, share) for train, _ in splits)
            lacking = next(filter(None, lacks), None)
            if splits and not lacking:
                return splits
    groups.warn_of_cutting(f"{n_folds} folds", lacking or "rows")
    return None


def given_folds(
    cv: Any, X: Table, y: Array, groups: RowGroups | None, rows: Array
) -> Splits:
    """Return what a splitter, or a list of splits, makes of `rows`."""
    if groups is None:
        return _split(cv, X, y, None, rows)
    splits, codes = _split(cv, X, y, groups.values, rows), groups.codes
    if any(np.isin(codes[test], codes[train]).any() for train, test in splits):
        warn(
            "cv puts rows with one value of groups on both sides of a fold, so models "
            "are judged on rows like those they have seen, and a limit can look met "
            "and be broken. Set cv to a number, or to a splitter like GroupKFold.",
            UnreliableEstimateWarning,
        )
    return splits


def _split(cv: Any, X: Table, y: Array, groups: Any, rows: Array) -> Splits:
    """Split all rows, as a splitter's indices may be fixed, and then keep `rows`."""
    splitter, every = check_cv(cv, y, classifier=True), np.arange(len(y))
    try:
        # Indexing takes masks as well as positions.
        splits = [(every[a], every[b]) for a, b in splitter.split(X, y, groups)]
    except (IndexError, ValueError) as error:
        cure = "Use more rows or fewer folds."
        if "groups" in str(error):
            cure = "Pass groups to fit." if groups is None else "Use fewer folds."
        elif isinstance(error, IndexError):
            cure = "Give splits of these rows, by position."
        raise ValueError(
            f"The {len(every)} rows can't be split into the folds of cv. {cure} "
            f"({error})"
        ) from error
    kept = np.isin(every, rows)
    splits = [(train[kept[train]], test[kept[test]]) for train, test in splits]
    return [(train, test) for train, test in splits if len(train) and len(test)]


def is_sorted(X: Table, columns: list[Array]) -> bool:
    """Tell whether the rows are in the order of a column of X, or of `columns`."""
    if X.shape[0] < _STRETCHES * _MIN_STRETCH:
        return False
    rows = np.sort(representative_rows(_ORDER_SAMPLE, np.zeros(X.shape[0])))
    some = take_rows(X, rows)
    own = () if sparse.issparse(X) else range(X.shape[1])
    columns = [c[rows] for c in columns] + [
        np.asarray(get_column(some, i)) for i in own
    ]
    level = _ORDER_SIGNIFICANCE / max(1, len(columns))
    return any(_drifts(column, level) for column in columns)


def _drifts(column: Array, level: float) -> bool:
    """Tell whether stretches of a column differ by more than chance."""
    values = column if column.dtype.kind in "biufmM" else column.astype(str)
    ranks = pd.factorize(values, sort=True)[0]
    if not np.ptp(ranks):
        return False
    return kruskal(*np.array_split(ranks, _STRETCHES)).pvalue < level
