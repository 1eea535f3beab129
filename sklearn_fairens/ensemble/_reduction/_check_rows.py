"""Give check rows back to training, if the learner is steady enough to need fewer.

The check rows measure how the mean of the folds' models differs from each of them. If
the two differ on half as many rows, half as many measure that just as precisely.
"""

import numpy as np

from ..._selection import CrossFitting, SelectionSet
from ..._utils import Array

# A little below the unsteadiness of deep trees, 0.2, so that they keep every check row.
_NEEDS_ALL = 0.16
# With fewer check rows, a group would lose over a quarter of its correction.
_FEWEST_IN_GROUP = 300


def with_needed_checks(
    folds: CrossFitting,
    selection: SelectionSet,
    outputs: Array,
    rng: np.random.RandomState,
) -> CrossFitting:
    """Deal spare check rows out to the folds, at random.

    `outputs` (fold, row, class) are those of one member on the check rows. None of its
    models has seen these rows, so the new folds are still valid for it.
    """
    measurements = selection.subset(folds.check).measurements.values()
    smallest = min(measured.group_sizes().min() for measured in measurements)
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
