"""Notice a model that loses to the best constant."""

from collections.abc import Mapping

import numpy as np

from .._utils import TOLERANCE, Array, first_least, warn
from ..exceptions import WeakModelWarning
from ._loss import Loss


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
        f"The model is worse than a constant: on {rows}, {', and '.join(figures)}. "
        + advice,
        WeakModelWarning,
    )


def _digits_that_differ(first: float, second: float) -> int:
    return next(n for n in range(4, 18) if f"{first:.{n}g}" != f"{second:.{n}g}")
