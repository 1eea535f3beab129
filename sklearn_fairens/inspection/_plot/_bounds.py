"""Plot the oracle bounds against the risk that they bound."""

from typing import Any, Self

import numpy as np

from ..._utils import Estimator, SensitiveColumns, Table
from ...metrics import BOUNDS, OracleBounds, both_bounds
from ._axes import axes_or_new


class BoundsDisplay:
    """Plot an ensemble's discriminative risk as a line, and its bounds as bars.

    The risk is the share of predictions that change when only the sensitive attributes
    do. The bars are the three upper bounds on it from
    :func:`~sklearn_fairens.metrics.oracle_bounds`. The closer a bar ends above the
    line, the tighter that bound is. Make a display with :meth:`from_estimator`.

    Parameters
    ----------
    bounds : result of `oracle_bounds`
        The bounds to draw. They are labelled "margin-aware", as they allow for the
        margin by which each vote is won.
    printed : result of `oracle_bounds`, default=None
        The published forms, from ``margin_aware=False``, to draw beside them with the
        label "as printed". They can end below the line; see :doc:`/claims`.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.inspection import BoundsDisplay
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> biased = DecisionTreeClassifier().fit(X, [0, 0, 0, 1])
    >>> fair = DecisionTreeClassifier().fit(X, [0, 1, 0, 1])
    >>> display = BoundsDisplay.from_estimator(
    ...     [biased] + [fair] * 4, X, sensitive_columns=0, show_printed=False
    ... )
    >>> display.bounds.risk, round(display.bounds.c_tandem, 2)
    (0.0, 0.13)
    """

    def __init__(
        self, *, bounds: OracleBounds, printed: OracleBounds | None = None
    ) -> None:
        self.bounds = bounds
        self.printed = printed

    @classmethod
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table,
        *,
        sensitive_columns: SensitiveColumns | None,
        show_printed: bool = True,
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Measure and plot the bounds of a fitted ensemble.

        Parameters
        ----------
        estimator : ensemble, pipeline or list of classifiers
            Anything that :func:`~sklearn_fairens.metrics.oracle_bounds` takes.
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The rows to measure on.
        sensitive_columns : str, int, list or dict
            Where the sensitive attributes are in X.
        show_printed : bool, default=True
            Whether to draw the published forms too, which are not guarantees; see
            :doc:`/claims`.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.
        **options
            Passed to :func:`~sklearn_fairens.metrics.oracle_bounds`: any of its options
            except `margin_aware`. A `confidence` does not apply to the published forms.

        Returns
        -------
        display : BoundsDisplay
            The display, with the plot drawn.
        """
        bounds, printed = both_bounds(
            estimator, X, sensitive_columns=sensitive_columns, **options
        )
        return cls(bounds=bounds, printed=printed if show_printed else None).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.

        Returns
        -------
        display : BoundsDisplay
            This display, with `ax_` and `figure_` set.
        """
        ax = axes_or_new(ax)
        shown = [result for result in (self.bounds, self.printed) if result is not None]
        places, width = np.arange(len(BOUNDS)), 0.8 / len(shown)
        for i, result in enumerate(shown):
            label = "margin-aware" if result.margin_aware else "as printed"
            if result.confidence is not None:
                label += f", {100 * result.confidence:g}% confidence"
            bars = ax.bar(
                places + width * (i + 0.5) - 0.4,
                [getattr(result, name) for name in BOUNDS],
                width,
                label=label,
            )
            ax.bar_label(bars, fmt="%.3f", padding=2)
        risk = self.bounds.risk
        ax.axhline(risk, color="black", linestyle="--", label=f"risk {risk:.3f}")
        ax.set_xticks(places, ["first order", "second order", "C-tandem"])
        ax.set_ylabel("discriminative risk")
        ax.margins(y=0.1)
        ax.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=3, frameon=False
        )
        self.ax_, self.figure_ = ax, ax.figure
        return self
