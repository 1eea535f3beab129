"""Draw the rows that are held out and the folds, for a `RowPlan`."""

import math
from dataclasses import dataclass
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

from .._sensitive import Attributes, get_column, take_rows
from .._utils import Array, Table, in_words, representative_rows, warn
from ..exceptions import UnreliableEstimateWarning

# The positions of each fold's training rows and test rows.
Splits = list[tuple[Array, Array]]

# Enough to find an even split of a few groups of unlike size, if there is one.
_MAX_DRAWS = 50
# Fewer for folds, as each draw goes through the groups one by one.
_MAX_FOLD_DRAWS = 10
# Sorted rows show in this many stretches of a small sample, at a level that rows in no
# order reach once in 10,000 tables.
_STRETCHES, _MIN_STRETCH, _ORDER_SAMPLE, _ORDER_SIGNIFICANCE = 10, 5, 2000, 1e-4
# Each side of a split needs this much of its share of the rows, of each common class
# and of each common value of an attribute.
_LEAST_PART = 0.5
# Of many values rarer than this, some would fall short in every split by chance.
_COMMON = 0.1
# A side that is due fewer rows of a kind than this can miss them by chance too.
_MIN_EXPECTED = 5


@dataclass(frozen=True)
class RowGroups:
    """The `groups` given to `fit`, with the kinds of rows that a split must share out.

    `kinds` maps a description to a mask; the first is of all rows that have a weight.
    """

    values: Any
    codes: Array
    labels: Array
    kinds: dict[str, Array]

    @classmethod
    def of(
        cls,
        groups: Any,
        y: Array,
        sample_weight: Array | None,
        attributes: Attributes | None,
    ) -> "RowGroups | None":
        if groups is None:
            return None
        weighted = np.full(len(y), True) if sample_weight is None else sample_weight > 0
        kinds = {"rows" if weighted.all() else "rows with a weight": weighted}

        def add(name: str, codes: Array, values: Any, least: float = _COMMON) -> None:
            counts = np.bincount(codes[weighted], minlength=len(values))
            for code in np.flatnonzero(counts >= least * counts.sum()):
                value = values.tolist()[code]
                kinds[f"rows where {name} is {value!r}"] = weighted & (codes == code)

        labels, classes = pd.factorize(y)
        # Of two classes, the rare one is what the model is for.
        add("y", labels, classes, 0 if len(classes) == 2 else _COMMON)
        if attributes is not None:
            for attribute in attributes.in_X:
                add(in_words(attribute.name), attribute.codes, attribute.levels)
            for name, column in attributes.features.items():
                add(in_words(name), *pd.factorize(column, use_na_sentinel=False))
        return cls(groups, pd.factorize(groups)[0], labels, kinds)

    @property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    def too_few_to_judge(self, side: Array, rows: Array, share: float) -> str | None:
        """Return what one side of a split lacks, if it is due a `share` of `rows`."""
        for kind, mask in self.kinds.items():
            expected = share * np.count_nonzero(mask[rows])
            found = np.count_nonzero(mask[side])
            if expected >= _MIN_EXPECTED and found < _LEAST_PART * expected:
                return kind
        return None

    def too_few_to_learn(self, side: Array, rows: Array, share: float) -> str | None:
        """Like `too_few_to_judge`, for a side that also needs every class."""
        if kind := self.too_few_to_judge(side, rows, share):
            return kind
        weighted = next(iter(self.kinds.values()))
        found, needed = (np.unique(self.labels[r[weighted[r]]]) for r in (side, rows))
        return "rows of a rare class" if len(found) < len(needed) else None

    def warn_of_cutting(self, where: str, lacking: str) -> None:
        warn(
            f"The {self.n_groups} value(s) of groups can't be kept whole in {where}, "
            f"as one side of the split would have too few {lacking}. So fit splits by "
            "row, and rows with one value of groups (one person, say) can fall on both "
            "sides. Its figures then describe new rows of these groups, and may be too "
            "good for new groups. Use more groups that resemble each other, or don't "
            "pass groups to fit.",
            UnreliableEstimateWarning,
        )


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
            "to learn from. Use more rows, or hold out a smaller share."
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
            "cv puts rows with one value of groups (one person, say) on both sides of "
            "a fold. Models are then judged on rows like those they were trained on, "
            "so a limit can look met and be broken on new rows. Set cv to a number, or "
            "to a splitter like GroupKFold.",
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
            cure = (
                "cv has indices that don't fit them: give positions among these rows."
            )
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
