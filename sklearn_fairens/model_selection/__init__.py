"""Choose among the candidates of a search."""

from ._refit import BestWithinLimits, best_within_limits, mean_scores, score_key

__all__ = ["best_within_limits"]
