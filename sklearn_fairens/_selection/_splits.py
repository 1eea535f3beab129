"""Judge fitted models on rows that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import (
    check_cv,
)
from sklearn.utils.parallel import Parallel, delayed

from .._members import Metadata, fit_clone
from .._sensitive import take_rows
from .._utils._typing import Array, Estimator, Table
from .._utils._validation import warn
from ..exceptions import UnreliableEstimateWarning
from ._set import SelectionSet
from ._splitters import hold_out

# The returned model is compared with the folds' models on this share of the rows, and
# on a falling one past 10,000, as training then has more use for them.
_CHECK_FRACTION, _CHECK_SCALE = 0.2, 20
# Where the correction's noise matches the bias of a mean of deep trees, about 0.02.
_HALF_TRUST_ROWS = 100


@dataclass(frozen=True)
class CrossFitting:
    """Folds whose predictions stand for those of a model that is made from them.

    A mean of the folds' models, or one fitted again, is not any of them: it is less
    noisy, and so has wider gaps. The `check` rows are seen by none. They count once
    for the returned model, and they correct the out-of-fold counts by its difference
    from each fold's model, as a control variate. The sum then describes the returned
    model, nearly as precisely as if all rows were new to it.
    """

    splits: list[tuple[Array, Array]]
    train: Array
    check: Array

    @classmethod
    def of(
        cls,
        cv: Any,
        X: Table,
        truth: Array,
        groups: Any,
        rng: np.random.RandomState,
        rows: Array | None = None,
        checked: bool = True,
    ) -> "CrossFitting":
        """Split `rows`, or all. A splitter sees all, as its indices may be fixed."""
        rows = np.arange(len(truth)) if rows is None else rows
        # Numbered as they appear, so that the labels' spelling can't change a split.
        labels = pd.factorize(truth)[0]
        check = rows[:0]
        if checked:
            fraction = min(_CHECK_FRACTION, _CHECK_SCALE / len(rows) ** 0.5)
            plenty = np.bincount(labels[rows]).min() >= 10
            rows, check = hold_out(
                rows, fraction, rng, labels if plenty else None, groups
            )
        kept = np.isin(np.arange(len(truth)), rows)
        splits = [(a[kept[a]], b[kept[b]]) for a, b in _split(cv, X, truth, groups)]
        if groups is not None:
            _warn_of_cut_groups(splits, pd.factorize(groups)[0])
        return cls([(a, b) for a, b in splits if len(a) and len(b)], rows, check)

    @property
    def n_tested(self) -> int:
        """The number of out-of-fold rows, which `rows` begins with."""
        return sum(len(test) for _, test in self.splits)

    @property
    def rows(self) -> Array:
        """The row of X behind each row of `stack` and of `selection`."""
        tests = [test for _, test in self.splits]
        return np.concatenate([*tests, *[self.check] * (len(tests) + 1)])

    def selection(self, whole: SelectionSet) -> SelectionSet:
        """Return the rows to judge on, with the signed weights of the correction."""
        selection, n_check = whole.subset(self.rows), len(self.check)
        if not n_check:
            return selection
        shares = np.array([len(test) for _, test in self.splits]) / n_check
        sizes = np.full(n_check, float(n_check))
        for measured in whole.subset(self.check).measurements.values():
            sizes = np.minimum(sizes, measured.group_sizes())
        # In a small group, the correction is mostly noise.
        trust = sizes / (sizes + _HALF_TRUST_ROWS)
        factors = np.outer([*-shares, shares.sum()], trust)
        factors[-1] += 1
        factors = np.concatenate([np.ones(self.n_tested), factors.ravel()])
        given = selection.rows.sample_weight
        return selection.weighted(factors if given is None else factors * given)

    def stack(
        self,
        of_fold: Callable[[int, Array], Array],
        returned: Callable[[Array], Array] | None = None,
        axis: int = 0,
    ) -> Array:
        """Join the outputs for `rows`, along their axis of rows.

        `of_fold(i, rows)` gives those of one fold's model, and `returned(rows)` those
        of the returned model, if it is not their mean.
        """
        parts = [of_fold(i, test) for i, (_, test) in enumerate(self.splits)]
        if len(self.check):
            checks = [of_fold(i, self.check) for i in range(len(self.splits))]
            last = np.mean(checks, axis=0) if returned is None else returned(self.check)
            parts += [*checks, last]
        return np.concatenate(parts, axis=axis)

    def fit(
        self,
        estimator: Estimator,
        X: Table,
        y: Array,
        sample_weight: Array | None,
        metadata: Metadata,
        n_jobs: int | None,
        costs: Array | None = None,
    ) -> list[Estimator]:
        """Return a fitted copy of an estimator, or of a list of them, for each fold."""
        return Parallel(n_jobs)(
            delayed(fit_on_rows)(estimator, X, y, sample_weight, metadata, train, costs)
            for train, _ in self.splits
        )


def fit_on_rows(
    estimator: Estimator,
    X: Table,
    y: Array,
    sample_weight: Array | None,
    metadata: Metadata,
    rows: Array,
    costs: Array | None = None,
) -> Estimator:
    """Return a copy that is fitted on some of the rows."""
    weights, costs = (None if w is None else w[rows] for w in (sample_weight, costs))
    metadata = metadata.take(rows, len(y))
    return fit_clone(estimator, take_rows(X, rows), y[rows], weights, metadata, costs)


def _warn_of_cut_groups(splits: list[tuple[Array, Array]], groups: Array) -> None:
    if any(np.isin(groups[test], groups[train]).any() for train, test in splits):
        warn(
            "cv puts rows with one value of groups on both sides of a fold, so models "
            "are judged on rows like those they have seen, and a limit can look met "
            "and be broken. Set cv to a number, or to a splitter like GroupKFold.",
            UnreliableEstimateWarning,
        )


def _split(cv: Any, X: Table, truth: Array, groups: Any) -> list[tuple[Array, Array]]:
    """Return the positions of each fold's training and test rows."""
    splitter, rows = check_cv(cv, truth, classifier=True), np.arange(len(truth))
    try:
        # Indexing takes masks as well as positions.
        return [(rows[a], rows[b]) for a, b in splitter.split(X, truth, groups)]
    except (IndexError, ValueError) as error:
        cure = "Use more rows or fewer folds."
        if groups is None and "groups" in str(error):
            cure = "Pass groups to fit."
        elif isinstance(error, IndexError):
            cure = "Give splits of these rows, by position."
        raise ValueError(
            f"The {len(rows)} rows can't be split into the folds of cv. {cure} "
            f"({error})"
        ) from error
