"""Notice when a model is being judged on the rows that it was trained on."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.tree import DecisionTreeClassifier

from .._members import Committee, tree_of, unwrap
from .._sensitive import is_frame, take_rows
from .._utils import Array, Estimator, Table, evenly_spaced, representative_rows, warn
from ..exceptions import UnreliableEstimateWarning

_BAGGED = RandomForestClassifier, ExtraTreesClassifier, BaggingClassifier
# Enough rows and members to see memorising, at little cost to `fit`.
_SAMPLE_ROWS, _SAMPLE_MEMBERS = 2000, 10
# With fewer rows outside the largest class, making no mistake shows nothing.
_MIN_MINORITY = 25
# Mistakes, as shares of those that a constant predictor makes.
_FLAWLESS, _NEARLY_FLAWLESS = 0.02, 0.1
# A bagged member errs on the 37% of its training set that it did not draw, and the
# others outvote it there. On new rows, a vote seldom does this much better than one.
_OUTVOTED = 1 / 3
# With this many rows for each coefficient or leaf, a model fits new rows about as well.
_ROWS_PER_PARAMETER = 50
# With this many leaves, and this few rows in each, new rows never fill them all.
_MIN_LEAVES, _MAX_LEAF_SIZE = 30, 25
# Trees memorise if this share of their rows is in leaves of at most this many. Fully
# grown ones have 10% or more there on noisy labels.
_MEMORISED_SHARE, _TINY_LEAF = 0.05, 2


def _sample(X: Table, y: Array) -> tuple[Table, Array, int]:
    """Return some rows, their labels, and how many are outside the largest class."""
    _, codes = np.unique(y, return_inverse=True)
    rows = representative_rows(_SAMPLE_ROWS, codes)
    return take_rows(X, rows), y[rows], len(rows) - np.bincount(codes[rows]).max()


def has_few_parameters(model: Estimator, n_rows: int) -> bool:
    """Tell whether a model has too few parameters to learn its rows by heart."""
    final = unwrap(model)[1]
    if isinstance(final, _BAGGED):
        return has_few_parameters(final.estimators_[0], n_rows)
    if isinstance(final, DecisionTreeClassifier):
        n_rows, n_parameters = final.tree_.n_node_samples[0], final.get_n_leaves()
    else:
        n_parameters = final.coef_.size if hasattr(final, "coef_") else n_rows
    return _ROWS_PER_PARAMETER * n_parameters < n_rows


def _is_flawless(model: Estimator, X: Table, y: Array) -> bool:
    """Tell whether a model that could memorise rows makes next to no mistakes."""
    if has_few_parameters(model, len(y)):
        return False
    X, y, minority = _sample(X, y)
    mistakes = np.count_nonzero(model.predict(X) != y)
    return bool(minority >= _MIN_MINORITY and mistakes <= _FLAWLESS * minority)


def _fills_its_leaves(model: Estimator, X: Table, only_memorised: bool) -> bool:
    """Tell whether each small leaf of a tree gets as many rows as it was grown on."""
    (steps, tree), columns = unwrap(model), None
    if isinstance(tree, CalibratedClassifierCV):
        inner_steps, tree = unwrap(tree.calibrated_classifiers_[0].estimator)
        steps += inner_steps
    if isinstance(tree, BaggingClassifier):
        columns = tree.estimators_features_[0]
    if isinstance(tree, _BAGGED):
        tree = tree.estimators_[0]
    if not isinstance(tree, DecisionTreeClassifier):
        return False
    leaves = tree.tree_.children_left < 0
    if not _MIN_LEAVES <= leaves.sum() >= X.shape[0] / _MAX_LEAF_SIZE:
        return False
    if only_memorised and _tiny_share(tree) < _MEMORISED_SHARE:
        return False
    # Enough new rows would fill any leaves, but those of one row are the last to fill.
    sizes = tree.tree_.n_node_samples
    max_multiple = 3 if np.count_nonzero(sizes == 1) >= _MIN_LEAVES else 2
    if X.shape[0] > max_multiple * sizes[0]:
        return False
    for step in steps:
        X = step.transform(X)
    X = X if hasattr(tree, "feature_names_in_") or not is_frame(X) else np.asarray(X)
    reached = tree.apply(X if columns is None else X[:, columns])
    counts = np.bincount(reached, minlength=len(leaves))
    return bool((counts >= sizes)[leaves].all())


def memorises(committee: Committee, X: Table, y: Array) -> bool:
    """Tell whether a vote knows these rows, its training rows, by heart."""
    places = evenly_spaced(np.flatnonzero(committee.weights), _SAMPLE_MEMBERS)
    some = committee.subset(places)
    trees = [tree_of(member) for member in some.members]
    if all(trees) and np.mean([_tiny_share(t) for t in trees]) >= _MEMORISED_SHARE:
        return True
    is_boosted, n_rows = bool(np.ptp(committee.weights)), len(y)
    is_small = np.array([has_few_parameters(m.estimator, n_rows) for m in some.members])
    X, y, minority = _sample(X, y)
    if minority < _MIN_MINORITY or (is_small.all() and not is_boosted):
        return False
    truth = committee.encode(y)
    together = np.count_nonzero(committee.shares(X).argmax(axis=1) != truth)
    alone = (replace(some, soft=False).outputs(X) != truth).sum(axis=1)
    if min(together, *alone[~is_small], minority) <= _FLAWLESS * minority:
        return True
    # Boosted members are weak, and meant to be outvoted.
    outvoted = not is_boosted and together < _OUTVOTED * alone.mean()
    return bool(outvoted and together <= _NEARLY_FLAWLESS * minority)


def _tiny_share(tree: Estimator) -> float:
    sizes = tree.tree_.n_node_samples[tree.tree_.children_left < 0]
    return sizes[sizes <= _TINY_LEAF].sum() / sizes.sum()


def warn_of_training_rows(
    models: Iterable[Estimator],
    X: Table,
    y: Array | None,
    cure: str = "Pass rows that the model was not trained on.",
    only_memorised: bool = False,
) -> None:
    """Warn if there are signs that one of the fitted models knows these rows.

    With `only_memorised`, trees whose leaves average over several rows are let pass.
    Without `y`, a model is not suspected for being accurate.
    """
    models = list(models)
    harm = (
        "it is more accurate there than on new rows, and the gaps between groups can "
        "differ too. So its figures are too good, and a limit that is reported as met "
        f"may be broken on new rows. {cure}"
    )
    if any(_fills_its_leaves(model, X, only_memorised) for model in models):
        warn(
            f"The model seems to be judged on its own training rows. If so, {harm}",
            UnreliableEstimateWarning,
        )
    elif y is not None and any(_is_flawless(model, X, y) for model in models):
        warn(
            "The model makes almost no mistakes on these rows. If they are new to it, "
            "it is just that accurate, and you can ignore this. If they are its own "
            f"training rows, {harm}",
            UnreliableEstimateWarning,
        )
