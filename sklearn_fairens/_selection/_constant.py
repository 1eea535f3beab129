"""Notice a model that is a constant, or nearly, or that loses to the best constant."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils import TOLERANCE, Array, first_least, warn
from ..exceptions import WeakModelWarning
from ._loss import Loss

# A model that leaves its usual class a fiftieth as often as the labels leave theirs
# meets almost any limit, and is as useless as a constant.
_NEARLY_CONSTANT = 0.02
# With under this share of the rows outside the largest class, a model that minimises
# the error is apt to ignore them. So it is suspect at a quarter as often.
RARE_SHARE, _NEARLY_CONSTANT_IF_RARE = 0.05, 0.25


def minority_share(totals: Array) -> Any:
    """Return the share of the totals (..., class) that is outside the largest class."""
    return 1 - totals.max(axis=-1) / totals.sum(axis=-1)


def is_constant(said: Array, of_labels: float, is_rare: bool = False) -> Any:
    """Tell which models barely decide, from their totals (..., predicted class).

    `of_labels` is the labels' `minority_share`. With 0, only a true constant counts.
    """
    tolerance = _NEARLY_CONSTANT_IF_RARE if is_rare else _NEARLY_CONSTANT
    return minority_share(said) <= tolerance * of_labels


def warn_if_worse_than_constant(
    confusion: Array, classes: Array, losses: Mapping[str, Loss], rows: str, advice: str
) -> None:
    """Warn if, in each of the named `losses`, saying one class to all does better.

    `confusion` has the model's counts (true, predicted), and `rows` says where they
    are from. `advice` has the likely causes and their cures.
    """
    actual, figures = confusion.sum(axis=1), []
    for name, loss in losses.items():
        own = float(loss(confusion))
        constants = [float(loss(np.outer(actual, one))) for one in np.eye(len(actual))]
        best = first_least(constants)
        if own <= constants[best] + TOLERANCE * max(1, abs(own)):
            return
        digits = _digits_that_differ(own, constants[best])
        figures.append(
            f"its {name} is {own:.{digits}g}, against {constants[best]:.{digits}g} for "
            f"always predicting {classes.tolist()[best]!r}"
        )
    warn(
        f"The model is worse than a constant prediction: on {rows}, "
        f"{', and '.join(figures)}. " + advice,
        WeakModelWarning,
    )


def _digits_that_differ(first: float, second: float) -> int:
    return next(n for n in range(4, 18) if f"{first:.{n}g}" != f"{second:.{n}g}")
