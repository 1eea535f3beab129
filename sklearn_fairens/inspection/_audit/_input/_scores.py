"""Read an audit's scores, and what they are to be held against."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import Predictions, above_median
from ...._sensitive import read_numbers
from ...._utils import Array, warn
from ....exceptions import ArgumentWarning
from ._arguments import Columns, Numbers

# A score runs against the decisions if their correlation is this far below 0.
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class Scores:
    """Each row's score, as `values` (class, row) for each positive class.

    `above` and `medians` split the rows at each class's median. `labels` has the true
    classes, if there are any, and `amounts` a regressor's true values.
    """

    values: Array
    above: list[Predictions]
    medians: list[float]
    labels: Predictions | None
    amounts: Array | None

    @classmethod
    def read(
        cls, columns: Columns, decisions: Predictions | None, pos_label: Any
    ) -> "Scores | None":
        if (scores := columns.scores) is None:
            return None
        if not np.isfinite(scores.values).all():
            raise ValueError("y_score has missing or infinite values. Drop those rows.")
        y_true, amounts = columns.y_true, None
        if decisions is not None:
            labels = None if y_true is None else decisions
            values = _by_class(scores, decisions.classes.tolist(), decisions.positives)
            _warn_of_direction(values, decisions)
        elif y_true is None or _are_amounts(y_true, scores, pos_label):
            labels, values = None, _only_score(scores, pos_label)
            amounts = None if y_true is None else read_numbers(y_true, "y_true")
        else:
            labels = _read_labels(y_true, pos_label)
            values = _by_class(scores, labels.classes.tolist(), labels.positives)
        split = [
            above_median(own, columns.sample_weight, columns.tally) for own in values
        ]
        above, medians = map(list, zip(*split, strict=True))
        return cls(values, above, medians, labels, amounts)

    def truth(self, position: int) -> Array:
        """Mark the rows whose true label is the positive class at this position."""
        assert self.labels is not None
        return self.labels.truth == self.labels.positives[position]

    @property
    def share_above(self) -> float:
        """The share above the first median, which ties bring under a half."""
        rows = self.above[0]
        return float(np.average(rows.predicted[0], weights=rows.weights))

    @property
    def are_probabilities(self) -> bool:
        return self.values.min() >= 0 and self.values.max() <= 1


def _are_amounts(y_true: Any, scores: Numbers, pos_label: Any) -> bool:
    """Tell a regressor's targets from class labels, which are two or are named."""
    values = pd.unique(y_true)
    kind = pd.api.types.infer_dtype(np.asarray(values))
    if kind not in ("integer", "floating", "mixed-integer-float", "decimal"):
        return False
    if pos_label is not None or len(scores.names) > 1:
        return False
    return len(values) > 2 or any(pd.notna(value) and value % 1 for value in values)


def _read_labels(y_true: Any, pos_label: Any) -> Predictions:
    labels = Predictions.read(y_true, y_true, pos_label, None, labelled=True)
    if labels.positives[1:]:
        raise ValueError(
            f"y_true has the classes {labels.classes.tolist()[:20]}, but without "
            "y_pred the audit looks at the score of one class only. Set pos_label to "
            "the class that a high score stands for."
        )
    labels.warn_of_guess()
    return labels


def _only_score(scores: Numbers, pos_label: Any) -> Array:
    """Return the scores where there are no classes but the columns' names."""
    names = scores.names
    if len(names) > 1 and pos_label in names:
        return scores.values.T[[names.index(pos_label)]]
    if len(names) > 1 and (names != [0, 1] or pos_label is not None):
        raise ValueError(
            f"y_score has the columns {names[:20]}, but without y_pred the audit looks "
            "at one score only. Pass only that column, or name it in pos_label."
        )
    return scores.values.T[-1:]


def _by_class(scores: Numbers, classes: list[Any], positives: list[int]) -> Array:
    names, values = scores.names, scores.values.T
    if len(names) == len(classes) > 1:
        if set(names) == set(classes):
            values = values[[names.index(label) for label in classes]]
        return values[positives]
    if len(names) > 1 or len(positives) > 1:
        raise ValueError(
            f"y_score has {len(names)} column(s) for the classes {classes[:20]}. "
            "Pass one for each class, or one for the class that pos_label names."
        )
    return values


def _warn_of_direction(values: Array, decisions: Predictions) -> None:
    people = None if decisions.tally is None else decisions.tally.counts
    for scores, positive in zip(values, decisions.positives, strict=True):
        selected = decisions.predicted[0] == positive
        if not np.ptp(scores) or selected.all() or not selected.any():
            continue
        (own, shared), (_, other) = np.cov(scores, selected, aweights=people, ddof=0)
        if shared < -_STANDARD_ERRORS * np.sqrt(own * other / decisions.n_people):
            label = decisions.classes.tolist()[positive]
            warn(
                f"y_score is lower where the decision is {label!r}, the positive "
                "class, but the audit expects it to be higher there. The results "
                "about scores therefore describe the other class. Pass -y_score, or 1 "
                "- y_score for a probability.",
                ArgumentWarning,
            )
