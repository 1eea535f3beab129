"""The probability of each group and label, from which a rule's costs follow."""

from dataclasses import dataclass

import numpy as np

from .._utils import Array, Table
from ._calibration import Calibration
from ._groups import KnownGroups
from ._scores import ScoreModel
from ._search import Membership


@dataclass(frozen=True)
class JointModel:
    """Gives P(group, label | x), as the mean of the folds' models.

    `groups` has, for each fold and label, a model of the groups that are not `known`.
    """

    scores: list[ScoreModel]
    groups: list[list[ScoreModel]]
    known: KnownGroups
    calibration: Calibration | None = None

    def group_probabilities(self, fold: int, X: Table) -> Array:
        """Return P(estimated group | x, label), of shape (rows, group, label)."""
        if not self.groups:
            return np.ones((X.shape[0], 1, len(self.scores[0].classes)))
        return np.stack(
            [model.probabilities(X) for model in self.groups[fold]], axis=-1
        )

    def label_probabilities(self, X: Table) -> Array:
        """Return P(label | x) as the estimator gives it."""
        return np.mean([model.probabilities(X) for model in self.scores], axis=0)

    def calibrated(self, labels: Array, known: Array) -> Array:
        if self.calibration is None:
            return labels
        return self.calibration.apply(labels, known)

    def joint(self, labels: Array, groups: Array, known: Array) -> Array:
        """Return P(estimated group, label | x) from its two factors."""
        return groups * self.calibrated(labels, known)[:, None]

    def predict(self, X: Table, labels: Array | None = None) -> "Membership":
        """Score the rows; `labels` are their `label_probabilities`, if known."""
        folds, known = range(max(1, len(self.groups))), self.known.codes(X)
        labels = self.label_probabilities(X) if labels is None else labels
        groups = np.mean([self.group_probabilities(fold, X) for fold in folds], axis=0)
        return Membership(known, self.joint(labels, groups, known))
