"""Encode true and predicted labels."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._sensitive import as_column
from .._utils import Array, look_alikes, short_repr, warn, warn_of_labels
from ..exceptions import LabelWarning

_AFFIRMATIVE = ("yes", "y", "true", "t", "positive", "pos", "1")


@dataclass(frozen=True)
class Labels:
    """True and predicted labels as positions in the sorted `classes`."""

    true: Array
    predicted: Array
    classes: Array


def encode_labels(
    y_true: Any, y_pred: Any, classes: Any = None, pos_label: Any = None
) -> Labels:
    """Encode two columns of labels.

    `classes` adds labels that neither may show, as does `pos_label` if they show one.
    """
    if y_true is None:
        raise ValueError(
            "y_true is None, but this measure needs the true labels. Pass them, or use "
            "a measure of the selection rate, such as demographic parity, which needs "
            "none."
        )
    true_codes, true_values = factorize_labels(y_true, "y_true")
    pred_codes, pred_values = factorize_labels(y_pred, "y_pred")
    check_lengths(len(true_codes), len(pred_codes))
    actual, offered = set(true_values), set(pred_values)
    offered.update([] if classes is None else np.asarray(classes).tolist())
    seen = actual | offered
    if len({isinstance(label, str) for label in seen}) > 1:
        raise ValueError(
            f"The labels mix text and numbers: y_true has {true_values[:5]} and y_pred "
            f"has {pred_values[:5]}. Use the same labels in both."
        )
    if len(seen) > max(2, len(actual), len(offered)):
        warn(
            f"Only y_true has the labels {sorted(actual - offered)[:5]}, and only the "
            f"predictions have {sorted(offered - actual)[:5]}, so they count as "
            f"{len(seen)} classes. If they are coded differently, recode one of them.",
            LabelWarning,
        )
    if seen in ({0}, {1}):
        seen |= {0, 1}  # A lone 0 must not become the positive class.
    elif len(seen) == 1 and pos_label is not None:
        same_kind = isinstance(pos_label, str) == isinstance(true_values[0], str)
        seen |= {pos_label} if same_kind else set()
    warn_of_labels(sorted(seen))
    position = {label: i for i, label in enumerate(sorted(seen))}
    return Labels(
        np.array([position[label] for label in true_values])[true_codes],
        np.array([position[label] for label in pred_values])[pred_codes],
        np.array(list(position)),
    )


def encode_decisions(
    y_true: Any, y_pred: Any, classes: Any = None, pos_label: Any = None
) -> Labels:
    """Encode predictions for a rate that needs no labels; they stand in for both.

    `y_true` may be None or a placeholder. It only names classes that the predictions
    lack, where that leaves it open which is positive.
    """
    codes, values = factorize_labels(y_pred, "y_pred")
    if np.ndim(y_true):
        check_lengths(len(y_true), len(codes))
    if (
        classes is None
        and pos_label not in values
        and (len(values) < 3 or pos_label is not None)
    ):
        with suppress(ValueError):
            actual = factorize_labels(y_true, "y_true")[1]
            are_classes = len(actual) <= max(3, len(codes) / 2)
            classes = actual if are_classes and set(values) < set(actual) else None
    few = encode_labels(values, values, classes, pos_label)
    return Labels(few.predicted[codes], few.predicted[codes], few.classes)


def check_lengths(n_true: int, n_predicted: int) -> None:
    if n_true != n_predicted:
        raise ValueError(
            f"y_true has {n_true} rows and y_pred has {n_predicted}: the lengths are "
            "inconsistent. Pass both for the same rows."
        )


def label_column(y: Any, name: str) -> Any:
    """Return what should be class labels as one column, whatever its values."""
    values = as_column(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim > 1:
        raise ValueError(
            f"{name} has the shape {values.shape}, where one column of class labels is "
            "needed. Pass labels, not probabilities or one-hot columns."
        )
    if values.ndim == 0 or len(values) == 0:
        what = "empty" if values.ndim else short_repr(y)
        raise ValueError(
            f"{name} is {what}, where a column of class labels is needed. Pass the "
            "labels themselves, one for each row."
        )
    return values


def factorize_labels(y: Any, name: str) -> tuple[Array, list[Any]]:
    """Return the codes and the distinct values of one column of class labels."""
    codes, uniques = pd.factorize(label_column(y, name))
    if (codes < 0).any():
        raise ValueError(f"{name} has missing values (NaN). Drop those rows.")
    labels = np.asarray(uniques).tolist()
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise ValueError(
            f"{name} holds continuous values, such as probabilities or a regressor's "
            "output, where class labels are needed. Turn them into decisions with a "
            "threshold, as in scores > cut_off, or compare the scores themselves with "
            "inspection.audit(y_true, None, y_score=scores, ...)."
        )
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(
            f"The labels in {name} mix text and numbers: "
            f"{look_alikes(labels) or labels[:10]}. Give them one type, as with "
            ".astype(str)."
        )
    return codes, labels


def positive_classes(classes: Array, pos_label: Any) -> list[int]:
    """Return the classes to compare: `pos_label`, else the last of two, else all."""
    labels = classes.tolist()
    if pos_label is None:
        if len(labels) == 1:
            warn(
                f"These rows have only the label {labels[0]!r}, so it counts as the "
                "positive class. Set pos_label to say which class is the positive one.",
                LabelWarning,
            )
        return [1] if len(labels) == 2 else list(range(len(labels)))
    if pos_label not in labels:
        raise ValueError(
            f"pos_label={pos_label!r} is not one of the labels {labels[:20]}. Name one "
            "of them, in the same spelling and type."
        )
    return [labels.index(pos_label)]


def positive_is_a_guess(classes: Array, pos_label: Any) -> bool:
    """Tell whether the positive class is one of two words only by the alphabet."""
    last = classes.tolist()[-1]
    in_doubt = pos_label is None and len(classes) == 2 and isinstance(last, str)
    return in_doubt and last.strip().lower() not in _AFFIRMATIVE
