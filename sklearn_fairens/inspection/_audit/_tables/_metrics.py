"""The user's own columns of an audit: rates, and functions of each group's rows."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...._measurement import RATES, Criterion, Rate
from ...._utils import Array
from .._input import AuditedRows
from ._by_group import Columns

# A function is handed a row for each person. This many take about 1 GB.
_MAX_PEOPLE = 30_000_000
_COUNTS = ("count", "share", "selected", "tp", "fp", "fn", "tn")


class OwnMetrics(NamedTuple):
    rates: list[Rate]
    functions: dict[str, Callable[..., float]]

    @property
    def names(self) -> list[str]:
        return [rate.name for rate in self.rates] + list(self.functions)


def read_metrics(
    metrics: Any, has_labels: bool, has_decisions: bool, weighted: bool
) -> OwnMetrics:
    """Split the user's own columns into rates and functions."""
    if isinstance(metrics, Mapping):
        entries = [(str(name), metric) for name, metric in metrics.items()]
    else:
        if not isinstance(metrics, list | tuple):
            metrics = [] if metrics is None else [metrics]
        entries = [(_name_of(metric), metric) for metric in metrics]
    names = [name for name, _ in entries]
    if taken := [n for n in names if names.count(n) > 1 or n in (*RATES, *_COUNTS)]:
        raise taken_error(taken)
    own = OwnMetrics([], {})
    for name, metric in entries:
        if isinstance(metric, Rate):
            if not has_decisions:
                raise ValueError(f"{metric!r} needs decisions. Pass y_pred.")
            if metric.reads_labels and not has_labels:
                raise ValueError(f"{metric!r} needs the true labels. Pass y_true.")
            own.rates.append(Rate(name, metric.numerator, metric.denominator))
        elif callable(metric) and not isinstance(metric, Criterion):
            if weighted:
                _check_takes_weights(name, metric)
            own.functions[name] = metric
        else:
            raise ValueError(
                "metrics takes functions of y_true and y_pred, and Rates; got "
                f"{metric!r}. Built-in rates such as 'precision' need not be listed, "
                "as by_group has them already. To test a criterion, give it a bound "
                "and pass it in limits."
            )
    return own


def _name_of(metric: Any) -> str:
    if isinstance(metric, Rate):
        return metric.name
    return getattr(getattr(metric, "func", metric), "__name__", repr(metric))


def taken_error(names: list[str]) -> ValueError:
    return ValueError(
        f"The audit already has a column {names[0]!r}. Leave it out of metrics, or "
        "rename it by giving metrics as a dict from names to functions or Rates."
    )


def _check_takes_weights(name: str, function: Callable[..., float]) -> None:
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except TypeError as error:
        raise TypeError(
            f"The function {name!r} in metrics has no parameter sample_weight, so its "
            "column would ignore the weights. Give it one."
        ) from error


def function_columns(
    functions: Mapping[str, Callable[..., float]],
    data: AuditedRows,
    groups: list[Array],
) -> Columns:
    """Call the user's functions on the people of each group, given by its rows."""
    rows, weights = data.rows, data.rows.sample_weight
    if (tally := rows.tally) is not None:
        if rows.n_people > _MAX_PEOPLE:
            raise ValueError(
                "A function in metrics needs a row for each person, and counts has "
                f"{rows.n_people:,} people, more than the {_MAX_PEOPLE:,} that can be "
                "expanded into rows. Use a Rate in its place, which works on counts."
            )
        groups = [np.repeat(own, tally.counts[own].astype(np.intp)) for own in groups]
        weights = None if weights is None else tally.largest
    columns: Columns = {}
    for name, function in functions.items():
        positives: list[Any] = rows.positives if _takes_class(function) else [None]
        columns[name] = [
            [_call(name, function, *arguments, own, weights) for own in groups]
            for arguments in (_arguments(data, positive) for positive in positives)
        ]
    return columns


def _takes_class(function: Callable[..., float]) -> bool:
    """Tell whether a function is about one class, and leaves it open which."""
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return False  # A compiled function may not show its parameters.
    if "average" in parameters and parameters["average"].default != "binary":
        return False
    return "pos_label" in set(parameters) - set(getattr(function, "keywords", ()))


def _arguments(
    data: AuditedRows, positive: int | None
) -> tuple[Array | None, Array, dict[str, Any]]:
    """Return all rows' true values and predictions, and a function's options."""
    rows, scores = data.rows, data.scores
    if scores is not None and not data.has_decisions:
        y_true = scores.amounts if scores.labels is None else scores.truth(0) * 1
        return y_true, scores.values[0], {}
    labels, options = rows.classes, {}
    if positive is not None:
        # As 1 and 0, which is also right where the decisions are read as scores.
        labels, options = (np.arange(len(labels)) == positive) * 1, {"pos_label": 1}
    y_true = labels[rows.truth] if data.has_labels else None
    return y_true, labels[rows.predicted[0]], options


def _call(
    name: str,
    function: Callable[..., float],
    y_true: Array | None,
    y_pred: Array,
    options: dict[str, Any],
    rows: Array,
    weights: Array | None,
) -> float:
    if weights is not None:
        if not weights[rows].any():
            return np.nan
        options = options | {"sample_weight": weights[rows]}
    try:
        value = function(
            None if y_true is None else y_true[rows], y_pred[rows], **options
        )
    except (TypeError, ValueError) as error:
        cure = "Pass y_true" if y_true is None else "Give one that takes these labels"
        raise ValueError(
            f"The function {name!r} in metrics failed on a group's rows. {cure}, or "
            f"leave it out. ({error})"
        ) from error
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf":
        raise ValueError(
            f"The function {name!r} in metrics must return one number for a group, got "
            f"{value!r}."
        )
    return float(value)
