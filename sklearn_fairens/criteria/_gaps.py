"""Differences and ratios between the rates of groups."""

from dataclasses import dataclass

from .._measurement import StratifiedGap


@dataclass(frozen=True, repr=False)
class Difference(StratifiedGap):
    """The largest rate of a group minus the smallest: 0 is fair.

    Use it to measure or to limit the gap between groups in any rate. If a model selects
    50% of men and 35% of women, ``Difference("selection_rate", by="sex")`` is 0.15.

    Call it like a metric, or pass it to a scorer, a report or an estimator. Comparing
    it with ``<=`` makes a :class:`Limit`. Read more in :doc:`/criteria`.

    Parameters
    ----------
    rate : str, Rate or list of those
        The rate to compare, such as "selection_rate" or "true_positive_rate";
        :class:`Rate` lists the names. With a list, the groups are compared in each
        rate, and the worst result counts.
    by : str or list of str, default=None
        The sensitive attribute whose values are the groups, such as "sex". With a
        list, each combination of values, such as ("female", "Asian"), is a group. None
        combines all the sensitive attributes, other than one that `given` or `each`
        names.
    reference : group, default=None
        A group, such as "White", to compare each other group with, in place of
        comparing the highest rate with the lowest. The worst comparison counts, whether
        the group is above the reference or below it: rates of 0.3 and 0.5 beside a
        reference's 0.45 give 0.15. For a combination of attributes, give a tuple.
    given : str or list of str, default=None
        A column, such as the department, within whose values the groups are compared;
        the comparisons are then averaged. Use it to set aside the part of a gap that
        comes from women and men applying to different departments. A group's rate
        becomes the mean of its rates in the departments, each weighted by the
        department's share of all rows, so gaps in opposite directions can cancel. A
        department in which some group has no rate is left out, with a warning. The
        column may be in X or in `sensitive_features`.
    min_share : float, default=None
        Leave out the groups that have less than this share of the rows, such as 0.02
        for 2%, since their rates are mostly chance. A warning names them. The
        reference is never left out.
    each : str or list of str, default=None
        A column, such as the month, within whose values the groups are compared; the
        worst month then counts, where `given` would average them. You can't set both.
        Metrics, scorers, reports, audits, ``POAFPruner`` and ``FairVotingClassifier``
        accept it; the estimators that train towards a limit do not. See
        :doc:`/monitoring`.

    Examples
    --------
    All four people are qualified. The model finds both men but only one of the two
    women, so the true positive rates are 1.0 and 0.5:

    >>> from sklearn_fairens.criteria import Difference
    >>> gap = Difference("true_positive_rate", by="sex")
    >>> gap([1, 1, 1, 1], [0, 1, 1, 1], sensitive_features={"sex": list("ffmm")})
    0.5

    A limit, for an estimator's `limits`:

    >>> gap <= 0.03
    Difference('true_positive_rate', by='sex') <= 0.03

    Only the man is hired in May, and only the woman in June. The gaps cancel on
    average, though each month has the largest gap possible:

    >>> hired = [0, 1, 1, 0]
    >>> people = {"sex": list("fmfm"), "month": ["May", "May", "June", "June"]}
    >>> on_average = Difference("selection_rate", by="sex", given="month")
    >>> on_average(None, hired, sensitive_features=people)
    0.0
    >>> at_worst = Difference("selection_rate", by="sex", each="month")
    >>> at_worst(None, hired, sensitive_features=people)
    1.0
    """


@dataclass(frozen=True, repr=False)
class Ratio(StratifiedGap):
    """The smallest rate of a group divided by the largest: 1 is fair.

    Use it where a gap should be judged against the size of the rates. If a model
    selects 10% of men and 5% of women, their :class:`Difference` is only 0.05, but
    ``Ratio("selection_rate", by="sex")`` is 0.5. The four-fifths rule asks for a ratio
    of selection rates of at least 0.8. If the rate is 0 in every group, the ratio is
    NaN, with a warning.

    Call it like a metric, or pass it to a scorer, a report or an estimator. Comparing
    it with ``>=`` makes a :class:`Limit`. Read more in :doc:`/criteria`.

    Parameters
    ----------
    rate, by
        The rate to compare, and the attribute whose values are the groups, as in
        :class:`Difference`.
    reference : group, default=None
        A group, such as "White", to compare each other group with. Each comparison
        divides the smaller rate by the larger, and the lowest result counts. So a group
        above the reference counts too: a rate of 0.5 beside a reference's 0.4 gives
        0.8.
    given, min_share, each
        As in :class:`Difference`.

    Examples
    --------
    All four people of group "a" are hired, and one of the four of group "b". A
    selection rate needs no true labels, so None stands in for them:

    >>> from sklearn_fairens.criteria import Ratio
    >>> hired = [1, 1, 1, 1, 1, 0, 0, 0]
    >>> Ratio("selection_rate")(None, hired, sensitive_features=list("aaaabbbb"))
    0.25

    The four-fifths rule, for an estimator's `limits`:

    >>> Ratio("selection_rate", by="race") >= 0.8
    Ratio('selection_rate', by='race') >= 0.8
    """

    is_ratio = True
