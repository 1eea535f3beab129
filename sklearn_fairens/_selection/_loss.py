"""Losses, as functions of confusion counts (..., true, predicted)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._measurement import RATES, Rate, class_costs, one_against_rest
from .._utils import Array, InvalidParameterError, divide, divide_or_zero, nearest_names


@dataclass(frozen=True)
class MeanCost:
    """The mean over the rows of a cost by true and predicted class."""

    matrix: Array

    @property
    def value_range(self) -> tuple[float, float]:
        return self.matrix.min(), self.matrix.max()

    def __call__(self, confusion: Array) -> Array:
        total = np.einsum("...ij,ij->...", confusion, self.matrix)
        return total / np.einsum("...ij->...", confusion)

    def costs(self, confusion: Array) -> Array:
        """Return the costs whose mean changes as the loss does, near these counts."""
        return self.matrix


@dataclass(frozen=True)
class MeanRate:
    """The mean over some classes of a rate, where it is defined."""

    rate: Rate
    classes: list[int]

    @property
    def value_range(self) -> tuple[float, float]:
        return self.rate.value_range

    def _sums(self, confusion: Array) -> Array:
        outcomes = one_against_rest(confusion[..., None, :, :], self.classes)
        return self.rate.sums(outcomes)[..., 0]

    def __call__(self, confusion: Array) -> Array:
        hits, trials = self._sums(confusion)
        return divide_or_zero(
            divide_or_zero(hits, trials).sum(-1), (trials > 0).sum(-1)
        )

    def costs(self, confusion: Array) -> Array:
        """Return the costs whose mean changes as the loss does, near these counts."""
        (hits, trials), (above, below) = self._sums(confusion), self.rate.factors
        slopes = above - np.nan_to_num(divide(hits, trials))[:, None, None] * below
        scale = divide_or_zero(confusion.sum(), trials * np.count_nonzero(trials))
        return class_costs(slopes * scale[:, None, None], self.classes, len(confusion))


Loss: TypeAlias = MeanCost | MeanRate

_F1_SHORTFALL = Rate("1 - f1", {"fp": 1, "fn": 1}, {"tp": 2, "fp": 1, "fn": 1})
# Each is made from the number of classes and the positive ones.
LOSSES: dict[str, Callable[[int, list[int]], Loss]] = {
    "error": lambda n, positives: MeanCost(1 - np.eye(n)),
    "balanced_error": lambda n, _: MeanRate(RATES["false_negative_rate"], [*range(n)]),
    "f1": lambda n, positives: MeanRate(_F1_SHORTFALL, positives),
}


def unit_costs(loss: Loss, confusion: Array) -> Array:
    """Return the costs near some counts, scaled so that a mistake costs about 1."""
    costs = loss.costs(confusion)
    return costs / (
        np.average(np.ptp(costs, axis=1), weights=confusion.sum(axis=1)) or 1
    )


def counts_mistakes(loss: Loss) -> bool:
    """Tell whether a loss is the error, however it was given."""
    return isinstance(loss, MeanCost) and np.array_equal(
        loss.matrix, 1 - np.eye(len(loss.matrix))
    )


def is_default_loss(loss: Any) -> bool:
    """Tell whether the parameter `loss` has its default."""
    return isinstance(loss, str) and loss == "error"


def read_loss(loss: Any, classes: Array, positives: list[int]) -> Loss:
    """Return the loss that the parameter `loss` names or gives the costs of."""
    labels = classes.tolist()
    if isinstance(loss, str):
        if loss not in LOSSES:
            raise InvalidParameterError(
                f"loss={loss!r} is unknown. The nearest names are "
                f"{nearest_names(loss, LOSSES)}. Use one of those, or give a matrix of "
                "costs."
            )
        return LOSSES[loss](len(labels), positives)
    if isinstance(loss, pd.DataFrame) and {*loss.index} == {*loss} == {*labels}:
        loss = loss.iloc[
            [*map(list(loss.index).index, labels)], [*map(list(loss).index, labels)]
        ]
    elif isinstance(loss, pd.DataFrame) and not isinstance(loss.columns, pd.RangeIndex):
        raise InvalidParameterError(
            "loss is a DataFrame whose index and columns are not the classes of y. "
            f"Label both with {labels}: the rows for the true class, and the columns "
            "for the predicted one."
        )
    matrix = np.asarray(loss, dtype=object)
    if (
        matrix.shape != (len(labels),) * 2
        or not np.isfinite(matrix.astype(float)).all()
    ):
        raise InvalidParameterError(
            f"loss must be a matrix of finite costs of shape {(len(labels),) * 2}, "
            "with a row for each true class and a column for each predicted one, in "
            f"the order {labels[:20]}; got shape {matrix.shape}."
        )
    matrix = matrix.astype(float)
    if not np.ptp(matrix, axis=1).any():
        raise InvalidParameterError(
            "loss gives every decision the same cost. Make mistakes cost more."
        )
    return MeanCost(matrix)
