"""Plot the trade-off between accuracy and fairness."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..._measurement import Criterion
from ..._members import unwrap
from ..._selection import TradeOff, pareto_indices
from ..._utils import Array, Estimator
from ...metrics import FairnessScorer
from ...model_selection import BestWithinLimits, mean_scores, score_key
from ._axes import LITERAL, axes_or_new


class ParetoFrontDisplay:
    """Plot how much accuracy each gain in fairness costs.

    Each candidate model is a point, with its unfairness to the right and its score
    upward, so the top left is best. A line joins the *Pareto front*: the candidates
    that no other beats on both. A star marks the one that was chosen. Where the front
    is flat, fairness costs little.

    Make a display with :meth:`from_estimator` or :meth:`from_search`.

    Parameters
    ----------
    unfairness, score : array-like of shape (n_candidates,)
        Each candidate's two values. Lower unfairness and a higher score are better.
    pick, ensemble : (unfairness, score), default=None
        The points of the chosen candidate, and of the whole ensemble before pruning.
    max_unfairness, min_score : float, default=None
        Limits to draw as lines.
    unfairness_name, score_name : str
        The axes' labels.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.
    line_ : matplotlib Line2D
        The front.

    Examples
    --------
    >>> from sklearn_fairens import POAFPruner
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.inspection import ParetoFrontDisplay
    >>> X, y = make_biased_classification(random_state=0)
    >>> pruner = POAFPruner(sensitive_columns="sex", random_state=0).fit(X, y)
    >>> ParetoFrontDisplay.from_estimator(pruner).ax_.get_xlabel()
    'discriminative_risk'
    """

    def __init__(
        self,
        *,
        unfairness: Any,
        score: Any,
        pick: tuple[float, float] | None = None,
        ensemble: tuple[float, float] | None = None,
        max_unfairness: float | None = None,
        min_score: float | None = None,
        unfairness_name: str = "unfairness",
        score_name: str = "accuracy",
    ) -> None:
        self.unfairness = unfairness
        self.score = score
        self.pick = pick
        self.ensemble = ensemble
        self.max_unfairness = max_unfairness
        self.min_score = min_score
        self.unfairness_name = unfairness_name
        self.score_name = score_name

    @classmethod
    def from_estimator(cls, estimator: Estimator, *, ax: Any = None) -> Self:
        """Plot the trade-off that a fitted estimator chose from.

        The values are those on the rows that it used to choose, so new rows may give
        somewhat worse ones. A ratio is drawn as 1 minus the ratio: a limit of at least
        0.8 is a line at 0.2.

        Parameters
        ----------
        estimator : POAFPruner, FairDecisionClassifier, or a pipeline that ends in one
            Already fitted. A search is passed on to :meth:`from_search`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.

        Returns
        -------
        display : ParetoFrontDisplay
            The display, with the plot drawn.
        """
        check_is_fitted(estimator)
        if hasattr(estimator, "cv_results_"):
            return cls.from_search(estimator, ax=ax)
        final = unwrap(estimator)[1]
        if not hasattr(final, "__fairens_trade_off__"):
            raise ValueError(
                f"{type(final).__name__} has no pareto_front_, so there is no "
                "trade-off to draw. Pass a fitted POAFPruner, FairDecisionClassifier "
                "or search."
            )
        found: TradeOff = final.__fairens_trade_off__()

        def scored(unfairness: Any, loss: Any) -> tuple[Any, Any]:
            # Accuracy for the error; any other loss is negated, as a scorer would.
            return unfairness, int(found.loss_is_error) - loss

        (unfairness, score), allowed = scored(*found.front), found.max_unfairness
        display = cls(
            unfairness=unfairness,
            score=score,
            pick=scored(*found.pick),
            ensemble=scored(*found.ensemble) if found.ensemble else None,
            max_unfairness=allowed if np.isfinite(allowed) else None,
            unfairness_name=found.label,
            score_name="accuracy" if found.loss_is_error else "negated loss",
        ).plot(ax)
        # Name the positive class, where the table of limits does.
        display.ax_.set_title(final.limits_.columns.name or "", loc="right", **LITERAL)
        return display

    @classmethod
    def from_search(
        cls,
        search: Estimator,
        *,
        score: str | None = None,
        fairness: str | Criterion | None = None,
        ax: Any = None,
    ) -> Self:
        """Plot the mean test scores of a search's candidates.

        Parameters
        ----------
        search : GridSearchCV or RandomizedSearchCV
            Already fitted, with a dict of scorers.
        score : str, default=None
            The key of `scoring` to plot upward. None takes it from `refit`.
        fairness : str or criterion, default=None
            The key of `scoring` to plot to the right, or its scorer's criterion. None
            takes the only other key or, if there are several, the first on which
            :func:`~sklearn_fairens.model_selection.best_within_limits` puts a limit.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.

        Returns
        -------
        display : ParetoFrontDisplay
            The display, with the plot drawn.
        """
        check_is_fitted(search, "cv_results_")
        rule = search.refit
        if not isinstance(rule, BestWithinLimits):
            rule = BestWithinLimits(rule if isinstance(rule, str) else "", {}, {})
        scorers = search.scorer_ if isinstance(search.scorer_, Mapping) else {}
        score = score or rule.score
        others = [name for name in scorers if name != score]
        at_most, at_least = rule.bounds(scorers)
        limited = [name for name in (*at_most, *at_least) if name != score]
        if isinstance(fairness, Criterion):
            own = (k for k, s in scorers.items() if _criterion_of(s) == fairness)
            fairness = next(own, None) or score_key(fairness, scorers)
        fairness = fairness or next(iter(others if len(others) == 1 else limited), None)
        if not score or not fairness:
            raise ValueError(
                "It is not clear which scores to plot. Give score and fairness, two "
                f"keys of the search's dict of scorers, which has {list(scorers)}."
            )
        scores = mean_scores(search.cv_results_, score)
        unfairness = -mean_scores(search.cv_results_, fairness)
        name, limit = fairness, at_most.get(fairness)
        criterion = _criterion_of(scorers[fairness])
        if fairness in at_least or (criterion and criterion.higher_is_better):
            unfairness, name = 1 + unfairness, f"1 - {fairness}"
            limit = 1 - at_least[fairness] if fairness in at_least else None
        best = getattr(search, "best_index_", None)
        return cls(
            unfairness=unfairness,
            score=scores,
            pick=None if best is None else (unfairness[best], scores[best]),
            max_unfairness=limit,
            min_score=at_least.get(score),
            unfairness_name=name,
            score_name=score,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.

        Returns
        -------
        display : ParetoFrontDisplay
            This display, with `ax_` and `figure_` set.
        """
        ax = axes_or_new(ax)
        points = np.column_stack([self.unfairness, self.score]).astype(float)
        points = points[np.isfinite(points).all(axis=1)]
        front = pareto_indices(points * [1, -1], np.zeros(len(points)))
        if len(front) < len(points):
            rest: Array = np.delete(points, front, axis=0)
            ax.plot(*rest.T, "o", color="0.7", markersize=4, label="other candidates")
        (self.line_,) = ax.plot(
            *points[front].T,
            "o-",
            drawstyle="steps-post",
            markersize=4,
            label="Pareto front",
        )
        if self.ensemble is not None:
            ax.plot(*self.ensemble, "s", color="black", label="whole ensemble")
        if self.pick is not None:
            ax.plot(*self.pick, "*", color="C3", markersize=15, label="pick")
        if self.max_unfairness is not None:
            ax.axvline(self.max_unfairness, color="C3", linestyle="--", label="limit")
        if self.min_score is not None:
            ax.axhline(self.min_score, color="C3", linestyle=":", label="least score")
        ax.set_xlabel(self.unfairness_name, **LITERAL)
        ax.set_ylabel(self.score_name, **LITERAL)
        ax.legend()
        self.ax_, self.figure_ = ax, ax.figure
        return self


def _criterion_of(scorer: Any) -> Criterion | None:
    return scorer.criterion if isinstance(scorer, FairnessScorer) else None
