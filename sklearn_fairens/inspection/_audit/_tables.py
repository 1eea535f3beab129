"""Put together an audit's tables by group and by stratum, and its summary."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..._measurement import (
    RATES,
    Criterion,
    GapMeasurement,
    Predictions,
    Rate,
    simulators,
)
from ..._utils import Array
from ...metrics import CRITERIA
from ._by_group import (
    UNKNOWN,
    Columns,
    Part,
    as_one_group,
    group_columns,
    labels_of,
    stratum_columns,
    unknown_columns,
)
from ._rows import Grouping
from ._scores import Scores, check_takes_weights, function_columns
from ._summary import DEFAULT_GAPS, SummaryRow, gap_rows


@dataclass(frozen=True)
class TableBuilder:
    """What to show for each grouping of the `rows`. `tail` is that of one end."""

    rows: Predictions
    has_labels: bool
    own_rates: list[Rate]
    functions: dict[str, Callable[..., float]]
    scores: Scores | None
    tail: float

    @property
    def rates(self) -> list[Rate]:
        named = (r for r in RATES.values() if self.has_labels or not r.reads_labels)
        return [*named, *self.own_rates]

    def summary(self, grouping: Grouping) -> list[SummaryRow]:
        gaps = [
            n for n in DEFAULT_GAPS if self.has_labels or not CRITERIA[n].reads_labels
        ]
        return gap_rows(
            grouping.name, gaps, grouping.measured, self.tail, simulators(0)
        )

    def by_group(self, grouping: Grouping) -> Iterator[Part]:
        """Yield the groups that are compared, and then any rows of unknown group."""
        name, measured, known = grouping
        columns = group_columns(measured, self.rates, self.tail)
        keys = [(name, label) for label in labels_of(measured.groups.levels)]
        yield keys, self._with_own_columns(columns, measured, known)
        if not known.all():
            rest = as_one_group(self.rows.subset(~known))
            columns = unknown_columns(rest, self.rates, self.tail)
            yield [(name, UNKNOWN)], self._with_own_columns(columns, rest, ~known)

    def by_stratum(self, grouping: Grouping) -> Part:
        name, measured, _ = grouping
        strata, groups = map(
            labels_of, (measured.groups.strata, measured.groups.levels)
        )
        keys = [(name, stratum, group) for stratum in strata for group in groups]
        return keys, stratum_columns(measured, self.rates, self.tail)

    def _with_own_columns(
        self, columns: Columns, measured: GapMeasurement, known: Array
    ) -> Columns:
        if not measured.groups_are_known:
            return columns
        if self.scores is not None:
            columns |= self.scores.columns(measured, known, self.tail)
        if taken := [name for name in self.functions if name in columns]:
            raise _taken_error(taken)
        if self.functions:
            columns |= function_columns(self.functions, measured, self.has_labels)
        return columns


def read_metrics(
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
