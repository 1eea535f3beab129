"""Read predictions that may be labels or probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from .._sensitive import as_array, column_names
from .._utils import Array
from ._labels import (
    Labels,
    check_lengths,
    encode_decisions,
    encode_labels,
    positive_classes,
)

# A mean of probabilities can pass 1 by the first, and a row of rounded ones can miss a
# sum of 1 by the second.
_ROUNDING, _ROUNDED_SUM = 1e-6, 1e-3


def read_labels_or_probabilities(
    y_true: Any, y_pred: Any, pos_label: Any, reads_labels: bool
) -> tuple[Labels, Array | None]:
    """Return the labels and, if `y_pred` has them, one probability for each class.

    With probabilities, the predicted labels are only a copy of the true ones.
    """
    values = as_array(y_pred)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if not _are_probabilities(y_true, values, pos_label):
        encode = encode_labels if reads_labels else encode_decisions
        return encode(y_true, y_pred, pos_label=pos_label), None
    if y_true is None and not reads_labels:
        # Only the classes are needed, and the columns give them.
        names = column_names(y_pred) or range(
            2 if values.ndim == 1 else values.shape[1]
        )
        y_true = np.resize(names, len(values))

    labels = encode_labels(y_true, y_true)
    n_rows, n_classes = len(labels.true), len(labels.classes)
    check_lengths(n_rows, len(values))
    if pd.isna(values).any():
        raise ValueError("y_pred has missing values (NaN). Drop those rows.")
    values = values.astype(np.float64)
    if values.min() < -_ROUNDING or values.max() > 1 + _ROUNDING:
        raise ValueError(
            f"y_pred has values from {values.min():g} to {values.max():g}, which are "
            "neither class labels nor probabilities. Pass a classifier's labels or "
            "probabilities, apply a threshold, as in scores > cut_off, or compare the "
            "scores with inspection.audit(y_true, None, y_score=scores, ...)."
        )
    values = values.clip(0, 1)
    if n_classes != (2 if values.ndim == 1 else values.shape[1]):
        raise ValueError(
            f"y_pred has probabilities of shape {values.shape}, but y_true has the "
            f"classes {labels.classes.tolist()}. Pass one column for each class, in "
            "sorted order, on rows in which every class occurs."
        )
    if values.ndim == 1:
        (positive,) = positive_classes(labels.classes, pos_label)
        columns = [1 - values, values] if positive == 1 else [values, 1 - values]
        return labels, np.column_stack(columns)
    names, classes = column_names(y_pred) or [], labels.classes.tolist()
    if set(names) == set(classes):
        values = values[:, [names.index(label) for label in classes]]
    if not np.allclose(values.sum(axis=1), 1, atol=_ROUNDED_SUM):
        raise ValueError(
            "The rows of y_pred don't sum to 1, so they are not class probabilities. "
            "Pass the output of predict_proba; multi-output is not supported."
        )
    return labels, values


def _are_floats(values: Array) -> bool:
    kind = pd.api.types.infer_dtype(values.ravel())
    return kind in ("floating", "mixed-integer-float")


def _are_probabilities(y_true: Any, values: Array, pos_label: Any) -> bool:
    if values.ndim != 1:
        return values.ndim == 2 and (values.dtype.kind in "biu" or _are_floats(values))
    if len(values) == 0 or not _are_floats(values) or pd.isna(values).any():
        return False
    numbers = values.astype(np.float64)
    if (numbers != np.round(numbers)).any() or np.isinf(numbers).any():
        return True
    # A tree's probabilities can all be 0.0 or 1.0, which also look like labels.
    if (
        y_true is None
        or not np.isin(numbers, (0, 1)).all()
        or _are_floats(as_array(y_true))
    ):
        return False
    classes = encode_labels(y_true, y_true).classes.tolist()
    if classes == [0, 1] and pos_label == 0:
        raise ValueError(
            "y_pred holds only 0.0 and 1.0, which could be labels or the probabilities "
            "of pos_label=0. Pass labels as integers, or both columns of predict_proba."
        )
    return len(classes) == 2 and not set(np.unique(numbers).tolist()) <= set(classes)
