"""An audit from a table of decisions or scores."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import pandas as pd

from ..._measurement import Limit, Predictions, as_limits
from ..._utils import Interval, user_facing, validate_params
from ._findings import AuditMethod
from ._input import Arguments, AuditedRows, decided_classes, read_columns
from ._result import Audit
from ._tables import check_limits, class_note, headed, joined, read_metrics, tabulate


@validate_params(
    {"confidence": [Interval(Real, 0, 1, closed="neither")], "favorable": ["boolean"]},
    prefer_skip_nested_validation=False,
)
@user_facing
def audit(
    y_true: Any,
    y_pred: Any,
    *,
    sensitive_features: Any = None,
    group_probabilities: Any = None,
    y_score: Any = None,
    sample_weight: Any = None,
    pos_label: Any = None,
    reference: Any = None,
    given: Any = None,
    min_share: float | None = None,
    limits: Limit | Sequence[Limit] | None = None,
    confidence: float = 0.95,
    metrics: Any = None,
    data: Any = None,
    counts: Any = None,
    unknown: Any = None,
    favorable: bool = True,
) -> Audit:
    """Compare decisions or scores by group, and say which gaps chance does not explain.

    Choose it if you have a record of decisions, made by a model, a vendor or people. It
    needs no model, and true labels are optional. It gives findings in plain words, such
    as that 25% of women were hired against 50% of men, with the tables behind them and
    a page to hand over.

    Most audits need only the decisions `y_pred`, the groups `sensitive_features` and,
    unless the decisions are 0 and 1, `pos_label`. Then add what applies:

    - `y_true`, to compare error rates too, or `y_score`, to compare scores;
    - `reference`, to name the group that the others are compared with;
    - `given`, to compare people within the same month or department;
    - `limits`, to get a verdict on a rule such as the four-fifths rule;
    - ``favorable=False``, if being selected is a harm;
    - `data` or `counts`, for a table that is large or already counted.

    Read more in :doc:`/audit`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or None
        The true labels: the decision that would have been right, in the same words as
        `y_pred`. If `y_score` is a regressor's output and there are no decisions, these
        are its true values. With None, no errors are compared. If only some are known,
        see :ref:`late_outcomes`.
    y_pred : array-like of shape (n_samples,) or None
        The decisions. With None, `y_score` is audited alone.
    sensitive_features : array-like, DataFrame or dict of columns, default=None
        Each row's groups. Each column is audited on its own, and so are the
        combinations of their values, such as sex and race together. Rows with a missing
        value are shown as the group "(unknown)", and not compared.
    group_probabilities : array-like, DataFrame or dict of columns, default=None
        For an attribute that was not recorded but inferred, as race can be from names:
        each row's probability of being in each group, with a column for each. A single
        column means that group against everyone else. Each rate is then estimated in
        two ways, by weighting the rows with their probabilities and by regressing on
        them, and both are shown.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
        Scores, higher for the positive class, or a regressor's output.
    sample_weight : array-like of shape (n_samples,), default=None
        Survey weights, whose scale does not matter. For numbers of people, use
        `counts`.
    pos_label : label, default=None
        The decision that counts as selected. With None and two classes, it is the last
        in sorted order, which is "rejected" and not "hired". With None and more
        classes, each is taken in turn.
    reference : group or dict, default=None
        The group that the others are compared with, or a dict from attribute to group.
        For an attribute without one, the table `by_group` compares each group with the
        one that fares best, and the table `summary` compares all pairs.
    given : str, list of str or array-like, default=None
        A column to hold fixed, such as the month: its name in `sensitive_features`, or
        its values. Groups are compared within months, and the comparisons are averaged,
        with the same mix of months for every group. The findings also name the months
        in which a gap stands out. See :doc:`/monitoring`.
    min_share : float, default=None
        Show the groups with less than this share of all rows, but do not compare them.
    limits : Limit or list of Limit, default=None
        Limits to test, such as ``Ratio("selection_rate", by="race") >= 0.8``. A limit
        does not inherit the audit's `reference`, `given` or `min_share`, so write those
        into the limit if you want them there.
    confidence : float, default=0.95
        The confidence level of each interval on its own. The findings allow for the
        number of comparisons: at 0.95, if all groups are treated alike, at most 5% of
        audits report any gap.
    metrics : function, Rate, or a list or dict of those, default=None
        Columns of your own to add to `by_group`, such as ``{"f1": f1_score}``. A
        function is called as ``f(y_true, y_pred)`` on each group's rows, or as
        ``f(y_true, y_score)`` if there are no decisions, and returns a number. It also
        gets `sample_weight` if there is one. If it has a parameter `pos_label`, the
        labels that it gets are 1 for the positive class and 0 for the rest.
    data : frame, default=None
        A table of pandas, polars, PyArrow, DuckDB or Dask. `y_true`, `y_pred`,
        `sensitive_features`, `group_probabilities`, `y_score`, `sample_weight`, `given`
        and `counts` are then names of its columns. The table's own library counts the
        rows, so a lazy table, such as a DuckDB query, is never loaded. For that reason
        a lazy table can't be used with `y_score`, `group_probabilities` or a function
        in `metrics`, which need every row. See :doc:`/scaling`.
    counts : array-like of shape (n_samples,), default=None
        How many people each row stands for, in a table that is already aggregated.
        `sample_weight` is then the weight of one such person, and not of the whole row.
    unknown : value, list or dict, default=None
        Values of an attribute that mean "not known", such as ``"Declined"``, or a dict
        from attribute to those. They are treated as missing values are.
    favorable : bool, default=True
        Whether the positive decision, or a high score, is good for the person. Pass
        False for a harm such as "high risk". The group that fares best is then the one
        that is selected least, and the findings speak of adverse decisions.

    Returns
    -------
    audit : Audit
        With the `findings`, tables such as `by_group` and `limits`, and `to_html`.

    See Also
    --------
    fairness_report : For a fitted model, with the measures that need one.

    Examples
    --------
    Here 25% of 200 women are hired and 50% of 300 men. The women's rate is half the
    men's, which breaks the limit. At the men's rate, 50 more women would have been
    hired: that is their *shortfall*.

    >>> from sklearn_fairens.criteria import Ratio
    >>> from sklearn_fairens.inspection import audit
    >>> hired = [1] * 50 + [0] * 150 + [1] * 150 + [0] * 150
    >>> sex = ["female"] * 200 + ["male"] * 300
    >>> result = audit(
    ...     None,
    ...     hired,
    ...     sensitive_features={"sex": sex},
    ...     limits=[Ratio("selection_rate") >= 0.8],
    ... )
    >>> result.by_group.loc["sex", "selection_rate_ratio"].to_dict()
    {'female': 0.5, 'male': 1.0}
    >>> result.by_group.loc["sex", "shortfall"].to_dict()
    {'female': 50.0, 'male': 0.0}
    >>> result.limits["verdict"].tolist()
    ['broken']
    """
    limits = as_limits(limits)
    has_labels, has_decisions = y_true is not None, y_pred is not None
    if not has_decisions and y_score is None:
        raise ValueError(
            "y_pred and y_score are both None, but an audit needs decisions or scores. "
            "Pass either; it is y_true that may be None if there are no labels."
        )
    check_limits(limits, has_labels, has_decisions, y_score is not None)
    own = read_metrics(metrics, has_labels, has_decisions, sample_weight is not None)
    arguments = Arguments(
        y_true,
        y_pred,
        sensitive_features,
        given,
        y_score,
        group_probabilities,
        sample_weight,
        counts,
    )
    columns = read_columns(arguments, data, limits, bool(own.functions))
    rows = AuditedRows.read(columns, pos_label, unknown, limits)
    tail = (1 - confidence) / 2
    tables = tabulate(rows, own, limits, reference, min_share, bool(favorable), tail)

    labels, groupings = rows.labelled, tables.groupings
    method = AuditMethod(
        n_rows=rows.rows.n_people,
        classes=[] if labels is None else labels.classes.tolist(),
        positive_class=None if labels is None else labels.positive_class,
        confidence=confidence,
        weighted=sample_weight is not None,
        given=str(joined(rows.given)) if rows.given else None,
        named_reference=[
            g.name for g in groupings if g.measured.groups.reference is not None
        ],
        estimated=[g.name for g in groupings if not g.measured.groups_are_known],
        own_columns=own.names,
        limits=limits,
        positive_is_a_guess=labels is not None and _is_guessed(labels, pos_label),
        favorable=bool(favorable),
        has_decisions=has_decisions,
        min_share=min_share,
        medians=() if rows.scores is None else rows.scores.medians,
        share_above_median=0.5 if rows.scores is None else rows.scores.share_above,
        sequence=rows.sequence,
        like_unknown=rows.like_unknown,
        limit_strata=tables.verdicts.strata,
        limit_pairs=tables.verdicts.pairs,
        samples=tables.samples,
        decided=decided_classes(rows.rows) if has_decisions else (),
    )
    within = [f"given {method.given}"] if rows.given else []
    by_stratum = tables.by_stratum
    return Audit(
        by_group=_headed(tables.by_group, method, *within),
        summary=_headed(tables.summary, method, *within),
        limits=_headed(tables.verdicts.table, method),
        by_stratum=None if by_stratum is None else _headed(by_stratum, method),
        left_out=tables.left_out,
        _method=method,
    )


def _is_guessed(labels: Predictions, pos_label: Any) -> bool:
    """Tell whether only its place makes a class positive, as with the codes 1 and 2."""
    positive = labels.positive_class
    is_other_code = isinstance(positive, Real) and positive != 1
    return labels.positive_is_a_guess or (pos_label is None and is_other_code)


def _headed(table: pd.DataFrame, method: AuditMethod, *notes: str) -> pd.DataFrame:
    """Say in the table's corner what it counts as selected."""
    first = [class_note(method.positive_class)] if method.classes else []
    if len(method.medians) == 1:
        table.attrs["median_score"] = method.medians[0]
    if not method.has_decisions:
        first.append(f"median score: {method.median_in_words}")
    if not method.favorable:
        first.append("adverse")
    return headed(table, method.positive_class, [*first, *notes])
