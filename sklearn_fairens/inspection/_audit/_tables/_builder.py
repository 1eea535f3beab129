"""Put together an audit's tables by group and by stratum, and its summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...._measurement import (
    RATES,
    SCORING_RATE,
    GapMeasurement,
    Limit,
    Rate,
    simulators,
    warn_of_tiny_groups,
)
from ...._sensitive import Attribute
from ...._utils import Array, warn
from ....criteria import Difference
from ....exceptions import SmallGroupWarning
from ....metrics import CRITERIA
from .._input import AuditedRows, Grouping
from ._by_group import (
    UNKNOWN,
    Columns,
    Part,
    as_one_group,
    comparison_columns,
    count_columns,
    find_references,
    labels_of,
    rate_columns,
    stack,
)
from ._metrics import OwnMetrics, function_columns, taken_error
from ._samples import TEST_COLUMNS, TESTED_RATES, RateSample
from ._scores import distance_columns, score_columns
from ._summary import (
    DEFAULT_GAPS,
    SCORING_GAPS,
    SummaryRow,
    accuracy_row,
    as_frame,
    gap_rows,
    joined,
)
from ._undefined import warn_of_undefined
from ._verdicts import (
    ALL_ROWS,
    LEFT_OUT_COLUMNS,
    LeftOut,
    Verdicts,
    judge,
    rows_left_out,
)

# Programs had functions of these names before the audit had such columns.
_YIELDING_COLUMNS = (*TEST_COLUMNS, "above_median", "ks_distance")


class Tables(NamedTuple):
    """An audit's tables, with what its findings need to know besides."""

    by_group: pd.DataFrame
    by_stratum: pd.DataFrame | None
    summary: pd.DataFrame
    left_out: pd.DataFrame
    verdicts: Verdicts
    samples: list[RateSample]
    groupings: list[Grouping]


def tabulate(
    data: AuditedRows,
    metrics: OwnMetrics,
    limits: Sequence[Limit],
    reference: Any,
    min_share: float | None,
    favorable: bool,
    tail: float,
) -> Tables:
    """Make all tables. `tail` is the chance that one end of an interval fails."""
    if (data.scores or metrics.functions) and not data.names:
        raise ValueError(
            "y_score and functions in metrics need each row's own group, which "
            "group_probabilities do not give. Leave them out, or use a Rate."
        )
    builder = _Builder(data, metrics, favorable, tail)
    groupings, left_out = _groupings(data, data.references(reference), min_share)
    summary = builder.overall()
    groups: list[Part] = []
    strata: list[Part] = []
    for grouping in groupings:
        summary += builder.gaps(grouping)
        left_out += rows_left_out(grouping.name, grouping, builder.rates, data)
        builder.add(grouping, groups, strata)
    verdicts = judge(limits, data, tail)
    by_group = stack(groups, ["attribute", "group"], data.rows)
    warn_of_undefined(by_group)
    return Tables(
        by_group,
        stack(strata, ["attribute", "stratum", "group"], data.rows) if strata else None,
        as_frame(summary),
        pd.DataFrame(left_out + verdicts.left_out, columns=LEFT_OUT_COLUMNS),
        verdicts,
        builder.samples,
        groupings,
    )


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
            left_out.append((joined(names), ALL_ROWS, data.rows.n_people, str(error)))
    for _, measured, _ in groupings if min_share is None else ():
        groups, tally = measured.groups, measured.rows.tally
        codes = groups.codes % len(groups.levels)
        counts = None if tally is None else tally.counts
        warn_of_tiny_groups(Attribute(groups.name, codes, groups.levels, counts=counts))
    if data.probabilities is not None:
        name = data.probabilities.name
        groupings += measure([name], references.get(name))
    return groupings, left_out


@dataclass(frozen=True)
class _Compared:
    """Some rates of one grouping, for the classes `labels`, with their references."""

    measured: GapMeasurement
    rates: list[Rate]
    labels: list[Any]
    references: Array

    def columns(self, tail: float, by_cell: bool = False) -> Columns:
        measured, rates = self.measured, self.rates
        return rate_columns(measured, rates, tail, by_cell) | comparison_columns(
            measured, rates, self.references, tail, by_cell
        )

    @property
    def is_reference(self) -> Array:
        return self.references == np.arange(len(self.measured.groups.levels))

    def samples(self, attribute: Any) -> list[RateSample]:
        return [
            sample
            for rate in self.rates
            if rate.name in TESTED_RATES and rate in (SCORING_RATE, *RATES.values())
            for sample in RateSample.of_each_class(
                attribute, self.labels, self.measured, rate, self.references
            )
        ]


@dataclass(frozen=True)
class _Builder:
    """Makes each grouping's rows of the tables, and keeps its `samples`."""

    data: AuditedRows
    metrics: OwnMetrics
    favorable: bool
    tail: float
    samples: list[RateSample] = field(default_factory=list)

    @property
    def rates(self) -> list[Rate]:
        """The rates of the audited rows, of which the first is tested in the tables."""
        if not self.data.has_decisions:
            return [SCORING_RATE]
        named = (
            r for r in RATES.values() if self.data.has_labels or not r.reads_labels
        )
        return [*named, *self.metrics.rates]

    @property
    def labels(self) -> list[Any]:
        """The positive classes, or None for the only one."""
        rows = self.data.rows
        return rows.classes[rows.positives].tolist() if rows.positives[1:] else [None]

    def overall(self) -> list[SummaryRow]:
        data = self.data
        if data.scores is not None and not data.has_decisions:
            return [SummaryRow("overall", "median_score", data.scores.medians[0])]
        return [accuracy_row(data.rows, self.tail)] if data.has_labels else []

    def gaps(self, grouping: Grouping) -> list[SummaryRow]:
        has_labels = self.data.has_labels
        names = [n for n in DEFAULT_GAPS if has_labels or not CRITERIA[n].reads_labels]
        names = names if self.data.has_decisions else list(SCORING_GAPS)
        return gap_rows(
            grouping.name, names, grouping.measured, self.tail, simulators(0)
        )

    def add(
        self, grouping: Grouping, by_group: list[Part], by_stratum: list[Part]
    ) -> None:
        """Append the grouping's rows to both tables."""
        name, measured, known = grouping
        main = self._compared(measured, self.rates, self.labels)
        scoring = list(self._scoring(measured, known))
        samples = [s for compared in (main, *scoring) for s in compared.samples(name)]
        self.samples.extend(samples)
        tested = samples[: len(self.labels)]

        def shared(by_cell: bool) -> Columns:
            columns = count_columns(measured, self.data.has_labels, by_cell)
            for compared in [main], scoring:
                columns |= _by_class([c.columns(self.tail, by_cell) for c in compared])
            tests = _by_class([s.test_columns(self.favorable, by_cell) for s in tested])
            return columns | {
                n: c for n, c in tests.items() if n not in self.metrics.names
            }

        groups, labels = measured.groups, labels_of(measured.groups.levels)
        columns = shared(by_cell=False)
        columns |= {"compared": groups.kept, "reference": main.is_reference}
        if scoring:
            columns["scoring_reference"] = np.vstack([c.is_reference for c in scoring])
        if measured.groups_are_known:
            members = _rows_by_group(measured, known)
            columns = self._with_row_columns(columns, members, main)
        by_group.append(([(name, label) for label in labels], columns))
        if not known.all():
            by_group.append(([(name, UNKNOWN)], self._of_unknown(~known)))
        if groups.strata is not None:
            keys = [(name, s, g) for s in labels_of(groups.strata) for g in labels]
            by_stratum.append((keys, shared(by_cell=True)))

    def _compared(
        self, measured: GapMeasurement, rates: list[Rate], labels: list[Any]
    ) -> _Compared:
        references = find_references(measured, self.favorable)
        return _Compared(measured, rates, labels, references)

    def _scoring(self, measured: GapMeasurement, known: Array) -> Iterator[_Compared]:
        """Yield each class's scoring rate, if there are scores beside the decisions."""
        scores = self.data.scores
        if scores is not None and self.data.has_decisions and measured.groups_are_known:
            for label, above in zip(self.labels, scores.above, strict=True):
                own = replace(measured, rows=above.subset(known))
                yield self._compared(own, [SCORING_RATE], [label])

    def _of_unknown(self, rows: Array) -> Columns:
        """Return the counts and rates of the rows that are compared with no others."""
        rest = as_one_group(self.data.rows.subset(rows))
        columns = count_columns(rest, self.data.has_labels)
        columns |= rate_columns(rest, self.rates, self.tail)
        scoring = [c.measured for c in self._scoring(rest, rows)]
        columns |= _by_class(
            [rate_columns(m, [SCORING_RATE], self.tail) for m in scoring]
        )
        columns |= {"compared": False, "reference": False}
        return self._with_row_columns(columns, [np.flatnonzero(rows)], None)

    def _with_row_columns(
        self, columns: Columns, groups: list[Array], main: _Compared | None
    ) -> Columns:
        """Add what comes from each group's own rows, and not from their counts."""
        scores, functions = self.data.scores, self.metrics.functions
        if scores is not None:
            by_class = []
            for i, values in enumerate(scores.values):
                by_class.append(score_columns(scores, i, groups, self.tail))
                if main is not None:
                    weights, kept = self.data.rows.weights, main.measured.groups.kept
                    reference = main.references[i, 0]
                    by_class[i] |= distance_columns(
                        values, weights, groups, kept, reference
                    )
            columns = columns | _by_class(by_class)
        if taken := [
            n for n in functions if n in columns and n not in _YIELDING_COLUMNS
        ]:
            raise taken_error(taken)
        return (
            columns | function_columns(functions, self.data, groups)
            if functions
            else columns
        )


def _by_class(parts: list[Columns]) -> Columns:
    """Join the columns of several classes."""
    names = parts[0] if parts else ()
    return {name: np.vstack([columns[name] for columns in parts]) for name in names}


def _rows_by_group(measured: GapMeasurement, known: Array) -> list[Array]:
    """Return each group's positions among all rows, of all strata together."""
    size = len(measured.groups.levels)
    codes = (measured.groups.codes % size).astype(np.min_scalar_type(size))
    ends = np.cumsum(np.bincount(codes, minlength=size))
    return np.split(np.flatnonzero(known)[np.argsort(codes, kind="stable")], ends[:-1])
