"""An audit from a table of decisions."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import pandas as pd

from ..._measurement import (
    RATES,
    Criterion,
    GapMeasurement,
    Limit,
    Predictions,
    Rate,
    as_limits,
    encode_decisions,
    encode_labels,
    simulators,
    warn_of_guess,
    warn_of_tiny_groups,
)
from ..._sensitive import Attribute
from ..._utils import Array, Interval, check_weights, user_facing, validate_params, warn
from ...criteria import Difference
from ...exceptions import SmallGroupWarning
from ._by_group import (
    UNKNOWN,
    Columns,
    as_one_group,
    group_columns,
    labels_of,
    stack,
    stratum_columns,
    unknown_columns,
)
from ._findings import AuditMethod
from ._result import Audit
from ._rows import AuditedRows, Grouping
from ._scores import Scores, check_takes_weights, function_columns
from ._summary import (
    DEFAULT_GAPS,
    accuracy_row,
    as_frame,
    class_note,
    gap_rows,
    headed,
    joined,
    positive_class,
)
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
    has_labels, limits, tail = (
        y_true is not None,
        as_limits(limits),
        (1 - confidence) / 2,
    )
    check_limits(limits, has_labels)
    rows = _read_rows(y_true, y_pred, pos_label, sample_weight)
    named = [name for limit in limits for name in limit.criterion.attribute_names]
    data = AuditedRows.read(rows, sensitive_features, group_probabilities, given, named)
    own_rates, functions = _read_metrics(metrics, has_labels, rows)
    scores = None if y_score is None else Scores(y_score, rows, has_labels)
    if (scores or functions) and not data.names:
        raise ValueError(
            "y_score and functions in metrics need each row's own group, which "
            "group_probabilities do not give. Leave them out, or use a Rate."
        )
    rates = [r for r in RATES.values() if has_labels or not r.reads_labels] + own_rates
    gaps = DEFAULT_GAPS if has_labels else DEFAULT_GAPS[:2]

    def with_own(columns: Columns, measured: GapMeasurement, known: Array) -> Columns:
        if not measured.groups_are_known:
            return columns
        if scores is not None:
            columns |= scores.columns(measured, known, tail)
        if taken := [name for name in functions if name in columns]:
            raise _taken_error(taken)
        return columns | (
            functions and function_columns(functions, measured, has_labels)
        )

    references = data.references(reference)
    groupings, left_out = _groupings(data, references, min_share)
    summary = [accuracy_row(rows, tail)] if has_labels else []
    parts, strata = [], []
    for grouping in groupings:
        name, measured, known = grouping
        summary += gap_rows(name, gaps, measured, tail, simulators(0))
        left_out += rows_left_out(name, grouping, rates)
        labels = labels_of(measured.groups.levels)
        columns = with_own(group_columns(measured, rates, tail), measured, known)
        parts.append(([(name, label) for label in labels], columns))
        if not known.all():
            rest = as_one_group(rows.subset(~known))
            columns = with_own(unknown_columns(rest, rates, tail), rest, ~known)
            parts.append(([(name, UNKNOWN)], columns))
        if data.given:
            keys = [
                (name, s, g) for s in labels_of(measured.groups.strata) for g in labels
            ]
            strata.append((keys, stratum_columns(measured, rates, tail)))
    verdicts, by_limits = judge(limits, data, tail)

    method = AuditMethod(
        n_rows=len(rows.truth),
        classes=rows.classes.tolist(),
        positive_class=positive_class(rows),
        confidence=confidence,
        weighted=rows.sample_weight is not None,
        given=str(joined(data.given)) if data.given else None,
        named_reference=[
            g.name for g in groupings if g.measured.groups.reference is not None
        ],
        estimated=[g.name for g in groupings if not g.measured.groups_are_known],
        own_columns=[rate.name for rate in own_rates] + list(functions),
        limits=limits,
    )

    def finished(table: pd.DataFrame, *notes: str) -> pd.DataFrame:
        positive = method.positive_class
        return headed(table, positive, [class_note(positive), *notes])

    within = [f"given {method.given}"] if data.given else []
    index = ["attribute", "stratum", "group"]
    by_group = stack(parts, index[::2], rows)
    warn_of_undefined(by_group)
    return Audit(
        by_group=finished(by_group, *within),
        summary=finished(as_frame(summary), *within),
        limits=finished(verdicts),
        by_stratum=finished(stack(strata, index, rows)) if strata else None,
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
    encode = encode_decisions if y_true is None else encode_labels
    labels = encode(y_true, y_pred, pos_label=pos_label)
    rows = Predictions.of(labels, pos_label, check_weights(weights, len(labels.true)))
    if rows.positive_is_a_guess:
        warn_of_guess(rows.classes)
    return rows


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


def _read_metrics(
    metrics: Any, has_labels: bool, rows: Predictions
) -> tuple[list[Rate], dict[str, Callable[..., float]]]:
    """Split the user's own columns into rates and functions."""
    if isinstance(metrics, Mapping):
        entries = [(str(name), metric) for name, metric in metrics.items()]
    else:
        if not isinstance(metrics, list | tuple):
            metrics = [] if metrics is None else [metrics]
        entries = [(_name_of(metric), metric) for metric in metrics]
    names = [name for name, _ in entries]
    counts = ["count", "share", "selected", "tp", "fp", "fn", "tn"]
    if taken := [n for n in names if names.count(n) > 1 or n in (*RATES, *counts)]:
        raise _taken_error(taken)
    rates, functions = [], {}
    for name, metric in entries:
        if isinstance(metric, Rate):
            if metric.reads_labels and not has_labels:
                raise ValueError(f"{metric!r} needs the true labels. Pass y_true.")
            rates.append(Rate(name, metric.numerator, metric.denominator))
        elif callable(metric) and not isinstance(metric, Criterion):
            if rows.sample_weight is not None:
                check_takes_weights(name, metric)
            functions[name] = metric
        else:
            raise ValueError(
                f"metrics takes functions of y_true and y_pred, and Rates; got "
                f"{metric!r}. The named rates are always there, and criteria go in "
                "limits."
            )
    return rates, functions


def _name_of(metric: Any) -> str:
    if isinstance(metric, Rate):
        return metric.name
    return getattr(getattr(metric, "func", metric), "__name__", repr(metric))


def _taken_error(names: list[str]) -> ValueError:
    return ValueError(
        f"The audit already has a column {names[0]!r}. Leave it out of metrics, or "
        "give metrics as a dict from new names."
    )
