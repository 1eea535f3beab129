"""Find where a function of one number crosses zero."""

from collections.abc import Callable
from typing import Any

from scipy.optimize import bisect, brentq


def find_root(
    function: Callable[..., float], low: float, high: float, **options: Any
) -> float:
    """Return a root between two points at which the function has opposite signs."""
    root, report = brentq(function, low, high, full_output=True, disp=False, **options)
    # Brent's steps can stall on a function with flat stretches. Halving can't.
    return root if report.converged else bisect(function, low, high, **options)
