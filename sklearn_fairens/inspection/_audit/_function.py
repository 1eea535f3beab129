"""An audit from a table of decisions."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import pandas as pd

from ..._measurement import Limit, Predictions, as_limits, warn_of_tiny_groups
from ..._sensitive import Attribute
from ..._utils import Interval, user_facing, validate_params, warn
from ...criteria import Difference
from ...exceptions import SmallGroupWarning
from ._by_group import stack
from ._findings import AuditMethod
from ._result import Audit
from ._rows import AuditedRows, Grouping
from ._scores import Scores
from ._summary import accuracy_row, as_frame, class_note, headed, joined
from ._tables import TableBuilder, read_metrics
from ._undefined import warn_of_undefined
from ._verdicts import LEFT_OUT_COLUMNS, LeftOut, check_limits, judge, rows_left_out


@validate_params(
    {"confidence": [Interval(Real, 0, 1, closed="neither")]},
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
) -> Audit:
    """Count and compare decisions by group, and say how sure the comparisons are.

    It needs no model. Read more in :doc:`/audit`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,) or None
        The true labels. Without them, only selection rates are compared.
    y_pred : array-like of shape (n_samples,)
        The decisions.
    sensitive_features : array-like, DataFrame or dict of columns, default=None
        Each row's groups. Each column is audited, and so is their intersection. Rows
        with a missing value are shown as the group "(unknown)", and not compared.
    group_probabilities : array-like, DataFrame or dict of columns, default=None
        For an attribute that is not known, a column of probabilities for each group;
        one column stands for a group and the rest. Everything is then estimated twice,
        by weighting and by regression.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), default=None
        The scores behind the decisions, higher for the positive class.
    sample_weight : array-like of shape (n_samples,), default=None
        Survey weights, whose scale does not matter. They are not counts: repeat the
        rows of a table of counts instead.
    pos_label : label, default=None
        The positive class. None takes the last of two, or each of more in turn.
    reference : group or dict, default=None
        The group that the others are compared with, or a dict from attribute to group.
        An attribute without one is compared with its most selected group in
        `by_group`, and in all pairs in `summary`.
    given : str, list of str or array-like, default=None
        A column of `sensitive_features`, such as the department, or its values. Rates
        are then means over its values, with the same weights for every group.
    min_share : float, default=None
        Show the groups with less than this share of the rows, but do not compare them.
    limits : Limit or list of Limit, default=None
        Limits to test, such as ``Ratio("selection_rate", by="race") >= 0.8``. Each is
        read as it is typed, with its own `reference`, `given` and `min_share`.
    confidence : float, default=0.95
        The level of each interval on its own.
    metrics : function, Rate, or a list or dict of those, default=None
        Further columns of `by_group`. A function is called as ``f(y_true, y_pred)``
        for each group, and returns a number. It also gets `sample_weight` if there is
        one. If it has a parameter `pos_label`, it gets 1 for the positive class and 0
        for the rest.

    Returns
    -------
    audit : Audit
        With the tables `by_group`, `summary` and `limits`, and `to_html`.

    See Also
    --------
    fairness_report : The same summary for a model, with the measures that need one.

    Examples
    --------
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
    >>> result.limits["verdict"].tolist()
    ['broken']
    """
    has_labels, tail = y_true is not None, (1 - confidence) / 2
    limits = as_limits(limits)
    check_limits(limits, has_labels)
    rows = _read_rows(y_true, y_pred, pos_label, sample_weight)
    named = [name for limit in limits for name in limit.criterion.attribute_names]
    data = AuditedRows.read(rows, sensitive_features, group_probabilities, given, named)
    tables = _read_tables(data, metrics, y_score, has_labels, tail)

    groupings, left_out = _groupings(data, data.references(reference), min_share)
    summary = [accuracy_row(rows, tail)] if has_labels else []
    groups, strata = [], []
    for grouping in groupings:
        summary += tables.summary(grouping)
        left_out += rows_left_out(grouping.name, grouping, tables.rates)
        groups += [*tables.by_group(grouping)]
        strata += [tables.by_stratum(grouping)] if data.given else []
    verdicts, by_limits = judge(limits, data, tail)
    by_group = stack(groups, ["attribute", "group"], rows)
    warn_of_undefined(by_group)
    by_stratum = (
        stack(strata, ["attribute", "stratum", "group"], rows) if strata else None
    )

    method = _method(data, tables, groupings, limits, confidence)
    within = [f"given {method.given}"] if data.given else []
    return Audit(
        by_group=_headed(by_group, rows, *within),
        summary=_headed(as_frame(summary), rows, *within),
        limits=_headed(verdicts, rows),
        by_stratum=None if by_stratum is None else _headed(by_stratum, rows),
        left_out=pd.DataFrame(left_out + by_limits, columns=LEFT_OUT_COLUMNS),
        _method=method,
    )


def _read_rows(y_true: Any, y_pred: Any, pos_label: Any, weights: Any) -> Predictions:
    if y_pred is None:
        raise ValueError(
            "y_pred is None, but an audit needs decisions. Pass None for y_true if "
            "there are no labels. If there are only scores, apply their cut-off, or "
            "pass y_score > numpy.median(y_score)."
        )
    rows = Predictions.read(y_true, y_pred, pos_label, weights, y_true is not None)
    rows.warn_of_guess()
    return rows


def _read_tables(
    data: AuditedRows, metrics: Any, y_score: Any, has_labels: bool, tail: float
) -> TableBuilder:
    own_rates, functions = read_metrics(metrics, has_labels, data.rows)
    scores = None if y_score is None else Scores(y_score, data.rows, has_labels)
    if (scores or functions) and not data.names:
        raise ValueError(
            "y_score and functions in metrics need each row's own group, which "
            "group_probabilities do not give. Leave them out, or use a Rate."
        )
    return TableBuilder(data.rows, has_labels, own_rates, functions, scores, tail)


def _groupings(
    data: AuditedRows, references: dict[Any, Any], min_share: float | None
) -> tuple[list[Grouping], list[LeftOut]]:
    """Count each attribute, their intersection, and the groups from probabilities."""

    def measure(by: Sequence[Any], reference: Any) -> list[Grouping]:
        gap = Difference(
            "selection_rate",
            by=tuple(by),
            reference=reference,
            given=data.given or None,
            min_share=min_share,
        )
        return data.measure(gap)

    names = data.names
    left_out: list[LeftOut] = []
    groupings = [g for name in names for g in measure([name], references.get(name))]
    if len(names) > 1:
        joint = tuple(references[name] for name in names if name in references)
        try:
            groupings += measure(names, joint if len(joint) == len(names) else None)
        except ValueError as error:
            # Each attribute's own audit stands, though their intersection is too fine.
            warn(f"The intersection is left out. {error}", SmallGroupWarning)
            left_out.append((joined(names), "all", len(data.rows.truth), str(error)))
    for _, measured, _ in groupings if min_share is None else ():
        groups = measured.groups
        codes = groups.codes % len(groups.levels) if data.given else groups.codes
        warn_of_tiny_groups(Attribute(groups.name, codes, groups.levels))
    if data.probabilities is not None:
        name = data.probabilities.name
        groupings += measure([name], references.get(name))
    return groupings, left_out


def _method(
    data: AuditedRows,
    tables: TableBuilder,
    groupings: list[Grouping],
    limits: list[Limit],
    confidence: float,
) -> AuditMethod:
    named = [g.name for g in groupings if g.measured.groups.reference is not None]
    return AuditMethod(
        n_rows=len(data.rows.truth),
        classes=data.rows.classes.tolist(),
        positive_class=data.rows.positive_class,
        confidence=confidence,
        weighted=data.rows.sample_weight is not None,
        given=str(joined(data.given)) if data.given else None,
        named_reference=named,
        estimated=[g.name for g in groupings if not g.measured.groups_are_known],
        own_columns=[rate.name for rate in tables.own_rates] + list(tables.functions),
        limits=limits,
    )


def _headed(table: pd.DataFrame, rows: Predictions, *notes: str) -> pd.DataFrame:
    return headed(table, rows.positive_class, [class_note(rows.positive_class), *notes])
