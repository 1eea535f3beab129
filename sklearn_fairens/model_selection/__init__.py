"""Choose among the candidates of a search.

Only `best_within_limits` is public. The other imports are for the plot of a search.
"""

from ._refit import BestWithinLimits, best_within_limits, mean_scores, score_key

__all__ = ["best_within_limits"]


def __dir__() -> list[str]:
    return __all__
