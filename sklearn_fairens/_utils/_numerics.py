"""Ties, bounds, division and roots, each treated in one way throughout.

Values that are equal up to rounding are equal, and of equals the first wins. Sums in
another order, as on another machine, then lead to the same choice.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import bisect, brentq

from ._typing import Array

# A sum of a million shares is off by less than this, and one row changes it by more.
_DECIMALS = 12
TOLERANCE = 10.0**-_DECIMALS


def rounded(values: Any) -> Any:
    """Return the values without the digits that rounding errors reach."""
    return np.round(values, _DECIMALS)


def first_least(values: Any) -> int:
    """Return the position of the least value."""
    return int(rounded(values).argmin())


def excess_over(value: Any, bound: Any, at_least: bool = False) -> Any:
    """Return by how much values break a bound: 0 if they meet it, and NaN for NaN."""
    return np.maximum((bound - value if at_least else value - bound) - TOLERANCE, 0)


def find_root(
    function: Callable[..., float], low: float, high: float, **options: Any
) -> float:
    """Return a root between two points at which the function has opposite signs."""
    root, report = brentq(function, low, high, full_output=True, disp=False, **options)
    # Brent's steps can stall on a function with flat stretches. Halving can't.
    return root if report.converged else bisect(function, low, high, **options)


def divide(numerator: Any, denominator: Any) -> Array:
    """Divide, with NaN where the denominator is 0."""
    return numerator / np.where(denominator != 0, denominator, np.nan)


def divide_or_zero(numerator: Any, denominator: Any) -> Array:
    """Divide, with 0 where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.inf)
