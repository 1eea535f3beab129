"""Check the labels and the weights of the rows."""

from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from ..exceptions import LabelWarning
from ._messages import warn
from ._spelling import blanks, look_alikes
from ._typing import Array

_LABEL_KINDS = ("string", "boolean", "integer", "floating", "mixed-integer-float")


def check_target(y: Any, n_rows: int) -> Array:
    """Return the class labels of `n_rows` rows as a 1-D array."""
    if y is None:
        raise ValueError(
            "This estimator requires y to be passed, but the target y is None."
        )
    shape = y.shape if hasattr(y, "shape") else np.asarray(y).shape
    if len(shape) not in (1, 2):
        raise ValueError(
            f"y should be a 1d array of class labels, got a {type(y).__name__} of "
            f"shape {shape}. Pass the labels themselves, one for each row of X."
        )
    if shape[1:] > (1,):
        raise ValueError(
            f"y should be a 1d array of class labels, got shape {shape}. Multi-output "
            "targets are not supported: use one model for each output."
        )
    # As objects, or NumPy would turn the numbers among a list's texts into text.
    given = np.asarray(y, dtype=object if isinstance(y, list) else None).ravel()
    if pd.isna(given).any():
        raise ValueError("Input y contains NaN or missing labels. Drop those rows.")
    y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_rows}, y has {len(y)}. "
            "Pass one label for each row."
        )
    labels, kind = pd.unique(given).tolist(), pd.api.types.infer_dtype(given)
    if kind not in _LABEL_KINDS and given.dtype.kind not in "mM":
        raise ValueError(
            f"Unknown label type: y holds {kind} values, such as {labels[:5]}. Make "
            "the labels all text or all whole numbers, as with y.astype(str)."
        )
    if y.dtype == object and kind != "string":
        y = np.array(y.tolist())
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("Input y contains infinity. Drop those rows.")
    if y.dtype.kind == "f" and (y != np.round(y)).any():
        raise ValueError(
            "Unknown label type: y holds continuous values, and a classifier needs "
            "classes. Turn them into classes first, as with y > cut_off."
        )
    # All that is left to it is its warning of labels that are mostly distinct.
    check_classification_targets(y)
    warn_of_labels(labels)
    return y


def warn_of_labels(labels: list[Any]) -> None:
    """Warn of distinct labels that are probably not distinct classes."""
    if alike := look_alikes(labels):
        warn(
            f"The labels {alike} look like one class but count as separate classes, "
            "which changes every rate. If they are one, give them one spelling, as "
            "with .str.strip().str.lower() or .replace().",
            LabelWarning,
        )
    if blank := blanks(labels):
        warn(
            f"The label {blank[0]!r} looks like a missing value but counts as a class, "
            "which changes every rate. Drop those rows, or fill in their labels.",
            LabelWarning,
        )


def check_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Return finite, non-negative float weights that are not all zero, or None."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Number):
        sample_weight = np.full(n_rows, sample_weight)
    given = np.asarray(sample_weight)
    if given.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has the shape {given.shape}, but there are {n_rows} rows. "
            "Pass one column with a weight for each row."
        )
    if pd.isna(given).any():
        raise ValueError(
            "sample_weight contains NaN or missing values. Drop those rows, or give "
            "them a weight; 0 leaves a row out."
        )
    try:
        weights = given.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"sample_weight holds values that are not numbers ({error}). Convert it, "
            "as with pandas.to_numeric."
        ) from error
    if np.isinf(weights).any():
        raise ValueError(
            "sample_weight contains infinity. Clip it, or drop those rows."
        )
    if (weights < 0).any():
        raise ValueError(
            f"Negative values in sample_weight, down to {weights.min():g}, have no "
            "meaning as weights. Correct them; 0 leaves a row out."
        )
    if not weights.any():
        raise ValueError(
            "sample_weight is zero for all rows. Give at least one row a positive "
            "weight."
        )
    return weights
