"""Read an audit's table of decisions, in which some groups may be unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..._measurement import Gap, GroupCriterion, Predictions, measure_uncertain
from ..._sensitive import Attribute, Attributes, intersect, named_columns, read_column
from ..._utils import Array, nearest_names

# Published tables of probabilities are rounded, so a sum may miss 1 by the second.
_ROUNDING, _ROUNDED_SUM = 1e-6, 0.02


class Grouping(NamedTuple):
    """A gap measured on the rows, marked in `known`, whose groups are known."""

    name: Any
    measured: Any
    known: Array


class GroupProbabilities(NamedTuple):
    """`values` has a column for each of `levels`, and NaN in rows that are unknown."""

    name: Any
    levels: Array
    values: Array


@dataclass(frozen=True)
class AuditedRows:
    """The audited rows. In `columns`, an unknown value has the code -1."""

    rows: Predictions
    columns: dict[Any, Attribute]
    given: tuple[Any, ...]
    probabilities: GroupProbabilities | None

    @classmethod
    def read(
        cls,
        rows: Predictions,
        features: Any,
        probabilities: Any,
        given: Any,
        named: Sequence[Any],
    ) -> "AuditedRows":
        """Read the arguments of `audit`; `named` are the names in the limits' `by`."""
        n_rows = len(rows.truth)
        # A limit gives its name to a lone attribute that has none.
        own = named if probabilities is None else ()
        columns = Attributes(None, None, features, n_rows=n_rows, named=own).features
        if list(columns) == [0] and not named and probabilities is None:
            columns = {"group": columns[0]}
        if given is None or np.isscalar(given):
            given = () if given is None else (given,)
        elif not isinstance(given, list | tuple) or len(given) == n_rows:
            strata = _named("given", given, n_rows)
            strata = {"stratum": strata[0]} if list(strata) == [0] else strata
            columns, given = columns | strata, strata
        if unknown := [name for name in given if name not in columns]:
            raise ValueError(
                f"given names {unknown[0]!r}, which is not a column of "
                "sensitive_features. The nearest names are "
                f"{nearest_names(unknown[0], columns)}. Add the column there, or pass "
                "its values as given."
            )
        known = [name for name in columns if name not in given]
        if probabilities is not None:
            probabilities = _read_probabilities(probabilities, n_rows)
            if not known and len(set(named)) == 1:
                probabilities = probabilities._replace(name=named[0])
            if probabilities.name in columns:
                raise ValueError(
                    f"{probabilities.name!r} names both group_probabilities and a "
                    "column. Rename that column, or name the probabilities, as in "
                    "frame.rename_axis(columns='race')."
                )
        elif not known:
            raise ValueError(
                "There are no groups to compare. Pass each row's group as "
                "sensitive_features, or its probabilities as group_probabilities."
            )
        attributes = {name: _read(name, column) for name, column in columns.items()}
        return cls(rows, attributes, tuple(given), probabilities)

    @property
    def names(self) -> list[Any]:
        """The attributes whose groups are known."""
        return [name for name in self.columns if name not in self.given]

    def references(self, reference: Any) -> dict[Any, Any]:
        """Return the reference group of each attribute that has one."""
        levels = {name: self.columns[name].levels.tolist() for name in self.names}
        if self.probabilities is not None:
            levels[self.probabilities.name] = self.probabilities.levels.tolist()
        if reference is None:
            return {}
        if isinstance(reference, tuple | list) and len(reference) == len(levels) > 1:
            reference = dict(zip(levels, reference, strict=True))
        if isinstance(reference, Mapping):
            if unknown := [name for name in reference if name not in levels]:
                raise ValueError(
                    f"reference has the keys {unknown}, but the attributes are "
                    f"{list(levels)}. Map an attribute to its reference group."
                )
            return dict(reference)
        found = {name: reference for name in levels if reference in levels[name]}
        if not found:
            groups = [group for some in levels.values() for group in some]
            raise ValueError(
                f"The reference group {reference!r} is in none of the attributes. The "
                f"nearest groups are {nearest_names(reference, groups)}. Name one of "
                "them, or one for each attribute in a dict."
            )
        return found

    def measure(self, gap: GroupCriterion) -> list[Grouping]:
        """Return one measurement, or the two estimates from probabilities."""
        by = gap.attribute_names or tuple(
            name for name in self.names if name not in gap.stratum_names
        )
        uncertain = self.probabilities
        if uncertain is not None and by in ((), (uncertain.name,)):
            if not isinstance(gap, Gap):
                raise ValueError(
                    f"{gap!r} needs each row's own group, which group_probabilities "
                    "do not give. Use a Difference or a Ratio."
                )
            known = ~np.isnan(uncertain.values[:, 0])
            known, rows, strata = self._known(gap.stratum_names, known)
            estimates = measure_uncertain(
                gap,
                rows,
                uncertain.name,
                uncertain.levels,
                uncertain.values[known],
                intersect(strata) if strata else None,
            )
            return [
                Grouping(f"{uncertain.name} ({method})", measured, known)
                for method, measured in zip(
                    ("weighting", "regression"), estimates, strict=True
                )
            ]
        everyone = np.ones(len(self.rows.truth), dtype=bool)
        known, rows, columns = self._known((*by, *gap.stratum_names), everyone)
        attributes = Attributes(None, None, columns or None, n_rows=len(rows.truth))
        measured = gap.measure(rows, attributes)
        return [Grouping(measured.groups.name, measured, known)]

    def _known(
        self, names: Sequence[Any], known: Array
    ) -> tuple[Array, Predictions, list[Attribute]]:
        """Narrow `known` to the rows that have these columns, and select those."""
        for name in names:
            if name not in self.columns:
                raise ValueError(
                    f"{name!r} is not a column of sensitive_features. The nearest "
                    f"names are {nearest_names(name, self.columns)}. A limit on "
                    "group_probabilities has the name of their columns' axis, or "
                    "'group', alone in by."
                )
            known = known & (self.columns[name].codes >= 0)
        columns = [self.columns[name] for name in names]
        if known.all():
            return known, self.rows, columns
        rows = self.rows.subset(known)
        if not known.any() or (
            rows.sample_weight is not None and not rows.sample_weight.any()
        ):
            raise ValueError(
                f"No row with any weight has a known group and all of {list(names)}, "
                "so there is nothing to compare. Fill them in, or drop a column."
            )
        return known, rows, [_restrict(column, known) for column in columns]


def _named(argument: str, values: Any, n_rows: int) -> dict[Any, Any]:
    try:
        return named_columns(values, n_rows)
    except ValueError as error:
        raise ValueError(
            f"{argument} must be a column, or a table with distinct column names, "
            f"with one row for each of the {n_rows} decisions."
        ) from error


def _read(name: Any, column: Any) -> Attribute:
    known = ~np.asarray(pd.isna(column))
    if known.all():
        return read_column(name, column)
    attribute = read_column(name, column[known])
    codes = np.full(len(known), -1)
    codes[known] = attribute.codes
    return replace(attribute, codes=codes)


def _restrict(attribute: Attribute, rows: Array) -> Attribute:
    codes = attribute.codes[rows]
    seen = np.bincount(codes, minlength=attribute.n_levels) > 0
    return replace(
        attribute, codes=(np.cumsum(seen) - 1)[codes], levels=attribute.levels[seen]
    )


def as_floats(argument: str, values: Any, n_rows: int) -> tuple[list[Any], Array]:
    """Return the names of one or more columns of numbers, and the table of them."""
    columns = _named(argument, values, n_rows)
    try:
        numbers = [pd.Series(c).astype("Float64") for c in columns.values()]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{argument} must hold numbers, and has other values ({error}). Convert "
            "it, as with pandas.to_numeric."
        ) from error
    table = [column.to_numpy(float, na_value=np.nan) for column in numbers]
    return list(columns), np.column_stack(table)


def _read_probabilities(probabilities: Any, n_rows: int) -> GroupProbabilities:
    groups, values = as_floats("group_probabilities", probabilities, n_rows)
    if len(groups) == 1:
        groups = [1, 0] if groups == [0] else [groups[0], f"not {groups[0]}"]
        values = np.column_stack([values, 1 - values])
    values[np.isnan(values).any(axis=1)] = np.nan
    totals = values.sum(axis=1, keepdims=True)
    if (values < -_ROUNDING).any() or (np.abs(totals - 1) > _ROUNDED_SUM).any():
        raise ValueError(
            "group_probabilities must lie from 0 to 1, and sum to 1 in each row. "
            "Divide percentages by 100, and add a column for the other groups."
        )
    axis = probabilities.columns if isinstance(probabilities, pd.DataFrame) else None
    name = "group" if axis is None or axis.name is None else axis.name
    levels = np.fromiter(groups, dtype=object)
    return GroupProbabilities(name, levels, np.maximum(values, 0) / totals)
