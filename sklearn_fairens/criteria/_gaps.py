"""Differences and ratios between the rates of groups."""

from dataclasses import dataclass

from .._measurement import StratifiedGap


@dataclass(frozen=True, repr=False)
class Difference(StratifiedGap):
    """The largest rate of a group minus the smallest: 0 is fair.

    Call it like a metric, give it to a scorer, the report or an estimator, or make a
    limit with ``<=``. Read more in :doc:`/criteria`.

    Parameters
    ----------
    rate : str, Rate or list of those
        The rate to compare; see :class:`Rate`. Of several, the worst counts.
    by : str or list of str, default=None
        The attribute, or several for their intersections. None takes all attributes.
    reference : group, default=None
        Compare each group with this one alone. The worst comparison counts, whether
        the group is above the reference or below it.
    given : str or list of str, default=None
        A column of X or of `sensitive_features`, such as the department. A group's
        rate is then the mean of its rates within the column's values, weighted by
        their shares of the rows. A value that lacks a group is left out, with a
        warning.
    min_share : float, default=None
        Leave out the groups, other than the reference, that have less than this share
        of the rows. A warning names them.
    each : str or list of str, default=None
        A column as for `given`, such as the month. The groups are compared within each
        of its values, and the worst value counts, where `given` would average them.

    Examples
    --------
    >>> from sklearn_fairens.criteria import Difference
    >>> gap = Difference("true_positive_rate", by="sex")
    >>> gap([1, 1, 1, 1], [0, 1, 1, 1], sensitive_features={"sex": list("ffmm")})
    0.5
    >>> gap <= 0.03
    Difference('true_positive_rate', by='sex') <= 0.03
    """


@dataclass(frozen=True, repr=False)
class Ratio(StratifiedGap):
    """The smallest rate of a group over the largest: 1 is fair.

    Call it like a metric, give it to a scorer, the report or an estimator, or make a
    limit with ``>=``. Read more in :doc:`/criteria`.

    Parameters
    ----------
    rate, by
        As in :class:`Difference`.
    reference : group, default=None
        Compare each group with this one alone, as the smaller rate over the larger.
    given, min_share, each
        As in :class:`Difference`.

    Examples
    --------
    >>> from sklearn_fairens.criteria import Ratio
    >>> hired = [1, 1, 1, 1, 1, 0, 0, 0]
    >>> Ratio("selection_rate")(hired, hired, sensitive_features=list("aaaabbbb"))
    0.25
    """

    is_ratio = True
