"""Weights for rare classes, and warnings for a network that is of no use."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._measurement import Predictions
from .._selection import (
    LOSSES,
    RARE_SHARE,
    is_constant,
    minority_share,
    warn_if_worse_than_constant,
)
from .._utils import Array, InvalidParameterError, Table, divide_or_zero, warn
from ..exceptions import WeakModelWarning
from ._network import Network, likeliest_class

# Rows predicted at a time, so that the layers' outputs stay small.
_CHUNK_ROWS = 1000


def class_weights(
    class_weight: Mapping[Any, float] | str | None,
    classes: Array,
    y: Array,
    sample_weight: Array,
) -> Array:
    """Return the weight of each class; `y` holds positions in `classes`."""
    if isinstance(class_weight, str):
        totals = np.bincount(y, sample_weight)
        return divide_or_zero(totals.sum(), np.count_nonzero(totals) * totals)
    labels, given = classes.tolist(), class_weight or {}
    # As in scikit-learn, a label that a fold lacks is fine if all others are named.
    if set(given) - set(labels) and set(labels) - set(given):
        raise InvalidParameterError(
            f"class_weight has the keys {list(given)}, but the labels are "
            f"{labels[:20]}. Use the labels as keys."
        )
    if not all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in given.values()):
        raise InvalidParameterError(
            f"class_weight must hold finite, non-negative numbers, got {given!r}."
        )
    return np.array([given.get(label, 1) for label in labels], dtype=np.float64)


def warn_if_weak(
    network: Network,
    X: Table,
    y: Array,
    weights: Array,
    classes: Array,
    has_quota: bool,
) -> None:
    """Warn if the network loses to a constant, or is nearly one without a quota.

    `weights` are those of the rows times those of their classes.
    """
    chunks = gen_batches(len(y), _CHUNK_ROWS)
    predicted = np.concatenate(
        [likeliest_class(network.logits(X[rows])) for rows in chunks]
    )
    (confusion,) = Predictions(y, predicted[None], classes, [], weights).confusion()
    if not has_quota:
        _warn_if_constant(confusion / confusion.sum(), classes)
    warn_if_worse_than_constant(
        confusion,
        classes,
        {"error (with any class weights)": LOSSES["error"](len(classes), [])},
        "the rows given",
        "A penalty, a limit or a quota may force this: lower fairness_weight, or "
        "loosen the limits. Or the network has not learned enough: raise max_iter, or "
        "change learning_rate_init.",
    )


def _warn_if_constant(shares: Array, classes: Array) -> None:
    minority, said = minority_share(shares.sum(axis=1)), shares.sum(axis=0)
    is_rare = minority < RARE_SHARE
    if not is_constant(said, minority, is_rare):
        return
    cure = (
        f"Only {minority:.2%} of the labels are of other classes: set "
        "class_weight='balanced', or give them class weights of your own."
        if is_rare
        else "Lower fairness_weight, alpha or learning_rate_init, loosen the limits, "
        "scale X, or give a rare class more weight with class_weight."
    )
    warn(
        "The network collapsed to one class, or nearly: it predicts "
        f"{classes.tolist()[said.argmax()]!r} for {said.max():.2%} of the training "
        f"rows, which looks fair and is useless. {cure}",
        WeakModelWarning,
    )
