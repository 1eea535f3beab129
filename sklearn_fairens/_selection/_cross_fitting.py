"""Judge fitted models on rows that they have not seen."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from .._measurement import Repeats
from .._members import TrainingData, fit_clone
from .._utils import Array, Estimator
from ._set import SelectionSet
from ._splitters import Splits

# Where the correction's noise matches the bias of a mean of deep trees, about 0.02.
_HALF_TRUST_ROWS = 100
# An interval allows for this many times that bias, which a deep tree reaches in a small
# group that has a cut-off of its own.
BIAS_MARGIN = 1.5
# A little below the unsteadiness of deep trees, 0.2, so that they keep every check row.
_NEEDS_ALL = 0.16
# With fewer check rows, a group would lose over a quarter of its correction.
_FEWEST_IN_GROUP = 300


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
    def unsplit(cls, rows: Array) -> "CrossFitting":
        """Return one fold that tests all its rows, for a model not fitted to them."""
        return cls([(rows, rows)], rows, rows[:0])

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
            return selection.repeated(Repeats(self.rows, np.zeros(self.n_tested)))
        shares = np.array([len(test) for _, test in self.splits]) / n_check
        sizes = whole.subset(self.check).group_sizes()
        # In a small group, the correction is mostly noise.
        trust = sizes / (sizes + _HALF_TRUST_ROWS)
        correction = np.outer([*-shares, shares.sum()], trust)
        factors = correction.copy()
        factors[-1] += 1
        # If `trust` is the best shrinkage, the squared bias that it leaves is
        # (1 - trust) / trust times the variance of the shrunken correction.
        doubt = BIAS_MARGIN * correction / factors * np.sqrt(_HALF_TRUST_ROWS / sizes)
        doubt = np.concatenate([np.zeros(self.n_tested), doubt.ravel()])
        factors = np.concatenate([np.ones(self.n_tested), factors.ravel()])
        return selection.repeated(Repeats(self.rows, doubt), factors)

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
        data: TrainingData,
        n_jobs: int | None,
        costs: Array | None = None,
    ) -> list[Estimator]:
        """Return a fitted copy of an estimator, or of a list of them, for each fold."""
        return Parallel(n_jobs)(
            delayed(fit_clone)(estimator, data, train, costs)
            for train, _ in self.splits
        )


def with_needed_checks(
    folds: CrossFitting,
    selection: SelectionSet,
    outputs: Array,
    rng: np.random.RandomState,
) -> CrossFitting:
    """Deal spare check rows out to the folds at random, if a learner is steady.

    The check rows measure how the mean of the folds' models differs from each of them.
    If the two differ on half as many rows, half as many measure that as precisely.

    `outputs` (fold, row, class) are those of one member on the check rows. None of its
    models has seen these rows, so the new folds are still valid for it.
    """
    smallest = selection.subset(folds.check).group_sizes().min()
    share = max(_unsteadiness(outputs) / _NEEDS_ALL, _FEWEST_IN_GROUP / smallest)
    if share >= 1:
        return folds
    n_needed = round(share * len(folds.check))
    check, spare = np.split(rng.permutation(folds.check), [n_needed])
    parts = np.array_split(spare, len(folds.splits))
    splits = [
        (np.union1d(train, np.setdiff1d(spare, part)), np.union1d(test, part))
        for (train, test), part in zip(folds.splits, parts, strict=True)
    ]
    return CrossFitting(splits, np.union1d(folds.train, spare), np.sort(check))


def _unsteadiness(outputs: Array) -> float:
    """Return the correction's variance in a row, over that of the decision itself."""
    as_shares = np.eye(outputs.shape[-1])
    together = as_shares[outputs.mean(axis=0).argmax(axis=-1)]
    apart = as_shares[outputs.argmax(axis=-1)].mean(axis=0)
    variance = together.var(axis=0).sum()
    # A member that decides nothing says nothing of those that will.
    return np.mean((together - apart) ** 2, axis=0).sum() / variance if variance else 1
