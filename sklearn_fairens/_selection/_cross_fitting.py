"""Judge fitted models on rows that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.parallel import Parallel, delayed

from .._measurement import Repeats
from .._members import Metadata, fit_clone
from .._sensitive import take_rows
from .._utils import Array, Estimator, Table, draw_seed
from ._row_groups import RowGroups
from ._set import SelectionSet
from ._splitters import Splits, given_folds, hold_out, shuffled_folds

# The returned model is compared with the folds' models on this share of the rows, and
# on a falling one past 10,000, as training then has more use for them.
_CHECK_FRACTION, _CHECK_SCALE = 0.2, 20
# Where the correction's noise matches the bias of a mean of deep trees, about 0.02.
_HALF_TRUST_ROWS = 100
# An interval allows for this many times that bias, which a deep tree reaches in a small
# group that has a cut-off of its own.
_BIAS_MARGIN = 1.5


@dataclass(frozen=True)
class CrossFitting:
    """Folds whose predictions stand for those of a model that is made from them.

    A mean of the folds' models, or one fitted again, is not any of them: it is less
    noisy, and so has wider gaps. The `check` rows are seen by none. They count once
    for the returned model, and they correct the out-of-fold counts by its difference
    from each fold's model, as a control variate. The sum then describes the returned
    model, nearly as precisely as if all rows were new to it.
    """

    splits: Splits
    train: Array
    check: Array

    @classmethod
    def of(
        cls,
        cv: Any,
        X: Table,
        truth: Array,
        groups: RowGroups | None,
        rng: np.random.RandomState,
        rows: Array | None = None,
        checked: bool = True,
    ) -> "CrossFitting":
        """Split `rows`, or all. A number as `cv` means that many shuffled folds."""
        rows = np.arange(len(truth)) if rows is None else rows
        seed = draw_seed(rng) if isinstance(cv, Integral) else None
        # Numbered as they appear, so that the labels' spelling can't change a split.
        labels = pd.factorize(truth)[0]
        check = rows[:0]
        if checked:
            fraction = min(_CHECK_FRACTION, _CHECK_SCALE / len(rows) ** 0.5)
            plenty = np.bincount(labels[rows]).min() >= 10
            rows, check = hold_out(rows, fraction, rng, labels, groups, stratify=plenty)
        if seed is None:
            return cls(given_folds(cv, X, truth, groups, rows), rows, check)
        return cls(shuffled_folds(int(cv), X, truth, groups, rows, seed), rows, check)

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
            # The test rows of some splitters overlap.
            return with_repeats(selection, Repeats(self.rows, np.zeros(self.n_tested)))
        shares = np.array([len(test) for _, test in self.splits]) / n_check
        sizes = np.full(n_check, float(n_check))
        for measured in whole.subset(self.check).measurements.values():
            sizes = np.minimum(sizes, measured.group_sizes())
        # In a small group, the correction is mostly noise.
        trust = sizes / (sizes + _HALF_TRUST_ROWS)
        correction = np.outer([*-shares, shares.sum()], trust)
        factors = correction.copy()
        factors[-1] += 1
        # If `trust` is the best shrinkage, the squared bias that it leaves is
        # (1 - trust) / trust times the variance of the shrunken correction.
        doubt = _BIAS_MARGIN * correction / factors * np.sqrt(_HALF_TRUST_ROWS / sizes)
        doubt = np.concatenate([np.zeros(self.n_tested), doubt.ravel()])
        factors = np.concatenate([np.ones(self.n_tested), factors.ravel()])
        given = selection.rows.sample_weight
        selection = selection.weighted(factors if given is None else factors * given)
        return with_repeats(selection, Repeats(self.rows, doubt))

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


def with_repeats(selection: SelectionSet, repeats: Repeats) -> SelectionSet:
    """Tell each measurement which of its rows are one row of the data."""
    measurements = {
        objective: replace(measured, rows=replace(measured.rows, repeats=repeats))
        for objective, measured in selection.measurements.items()
    }
    return replace(selection, measurements=measurements)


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
