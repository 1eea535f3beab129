"""Encode an audit's columns, and split the rows into the groups that are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...._measurement import (
    Gap,
    GroupCriterion,
    Limit,
    Predictions,
    as_names,
    measure_uncertain,
)
from ...._sensitive import Attribute, Attributes, intersect
from ...._utils import Array, nearest_names
from ._arguments import Columns, Numbers
from ._order import in_sequence
from ._outcomes import check_outcomes_known, warn_of_a_third_outcome
from ._scores import Scores
from ._unknown import groups_like_unknown, read_with_unknown, unknown_values

# Published tables of probabilities are rounded, so a sum may miss 1 by the second.
_ROUNDING, _ROUNDED_SUM = 1e-6, 0.02
# Sums of weights are squared, and a float ends at 1e308.
_MAX_WEIGHT = 1e140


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
    """The audited rows. In `columns`, an unknown value has the code -1.

    With no decisions, `rows` are selected if their score is above the median. `names`
    are the attributes to audit, and `like_unknown` pairs some with a group whose name
    says that it is none. `sequence` has the strata in their order, if they have one.
    """

    rows: Predictions
    has_labels: bool
    scores: Scores | None
    columns: dict[Any, Attribute]
    names: list[Any]
    given: tuple[Any, ...]
    probabilities: GroupProbabilities | None
    like_unknown: list[tuple[Any, Any]]
    sequence: list[Any] | None

    @classmethod
    def read(
        cls, columns: Columns, pos_label: Any, unknown: Any, limits: Sequence[Limit]
    ) -> "AuditedRows":
        _check_scale(columns.sample_weight)
        check_outcomes_known(columns.y_true)
        rows = _read_decisions(columns, pos_label)
        has_labels = rows is not None and columns.y_true is not None
        scores = Scores.read(columns, rows, pos_label)
        if rows is None:
            assert scores is not None
            (rows,) = scores.above
        probabilities = _read_probabilities(columns, limits)
        if not columns.audited and probabilities is None:
            raise ValueError(
                "There are no groups to compare. Pass each row's group as "
                "sensitive_features, or its probabilities as group_probabilities. A "
                "column that is named in given is held fixed, and does not count as a "
                "group."
            )
        names, given, features = columns.audited, columns.given, columns.features
        of_limits = [name for limit in limits for name in limit.criterion.stratum_names]
        strata = [name for name in (*given, *of_limits) if name not in names]
        values = unknown_values(unknown, list(features), strata)
        counts = None if columns.tally is None else columns.tally.counts
        attributes = {
            name: read_with_unknown(name, column, values[name], counts, name in strata)
            for name, column in features.items()
        }
        # An empty list says that every value is a group.
        hinted = names if unknown is None or any(values.values()) else []
        like_unknown = [
            (name, group)
            for name in hinted
            for group in groups_like_unknown(attributes[name], values[name])
        ]
        sequence = None
        if len(given) == 1:
            sequence = in_sequence(attributes[given[0]], features[given[0]].dtype)
        return cls(
            rows,
            has_labels,
            scores,
            attributes,
            names,
            given,
            probabilities,
            like_unknown,
            sequence,
        )

    @property
    def has_decisions(self) -> bool:
        return not self.rows.are_scores

    @property
    def labelled(self) -> Predictions | None:
        """The rows that have the classes: those of the decisions or of the labels."""
        if self.scores is None or self.has_decisions:
            return self.rows
        return self.scores.labels

    def of_scores(self) -> "AuditedRows":
        """Return these rows as selected by the median of their only score."""
        assert self.scores is not None
        if self.scores.above[1:]:
            raise ValueError(
                "A limit on the scoring_rate is about one score, but y_score has one "
                "for each class. Set pos_label to the class whose score you mean."
            )
        return replace(self, rows=self.scores.above[0])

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
            if not isinstance(gap, Gap) or gap.stratum_names != as_names(gap.given):
                raise ValueError(
                    f"{gap!r} needs each row's own group, which group_probabilities "
                    "do not give. Use a Difference or a Ratio, with no each."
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

    def strata(self, names: Sequence[Any]) -> Array:
        """Return the values of these columns, also where no row has a known group."""
        everyone = np.ones(len(self.rows.truth), dtype=bool)
        return intersect(self._known(names, everyone)[2]).levels

    def _known(
        self, names: Sequence[Any], known: Array
    ) -> tuple[Array, Predictions, list[Attribute]]:
        """Narrow `known` to the rows that have these columns, and select those."""
        for name in names:
            if name not in self.columns:
                raise ValueError(
                    f"{name!r} is not a column of sensitive_features. The nearest "
                    f"names are {nearest_names(name, self.columns)}. To put a limit on "
                    "the groups of group_probabilities, write by='group' or, if that "
                    "frame's column axis has a name, that name. They can't be "
                    "combined with another attribute in by."
                )
            known = known & (self.columns[name].codes >= 0)
        columns = [self.columns[name] for name in names]
        if known.all():
            return known, self.rows, columns
        ungrouped = self.rows.weights[~known].sum()
        rows = replace(self.rows.subset(known), ungrouped_weight=ungrouped)
        if not rows.weights.any():
            raise ValueError(
                "No row with any weight has a known group and a value in all of "
                f"{list(names)}, so there is nothing to compare. Fill in the missing "
                "values, or leave one of these columns out."
            )
        return known, rows, [_restrict(column, known) for column in columns]


def _check_scale(weights: Array | None) -> None:
    if weights is not None and not 1 / _MAX_WEIGHT < weights.max() < _MAX_WEIGHT:
        raise ValueError(
            f"sample_weight is of the order of {weights.max():.0e}, which is too far "
            "from 1 to be squared when computing intervals. Divide it by its mean: "
            "its scale changes nothing."
        )


def _read_decisions(columns: Columns, pos_label: Any) -> Predictions | None:
    if columns.y_pred is None:
        return None
    y_true = columns.y_true
    rows = Predictions.read(y_true, columns.y_pred, pos_label, None, y_true is not None)
    rows.warn_of_guess()
    warn_of_a_third_outcome(rows)
    return replace(rows, sample_weight=columns.sample_weight, tally=columns.tally)


def _restrict(attribute: Attribute, rows: Array) -> Attribute:
    codes, counts = attribute.codes[rows], attribute.counts
    seen = np.bincount(codes, minlength=attribute.n_levels) > 0
    return replace(
        attribute,
        codes=(np.cumsum(seen) - 1)[codes],
        levels=attribute.levels[seen],
        counts=None if counts is None else counts[rows],
    )


def _read_probabilities(
    columns: Columns, limits: Sequence[Limit]
) -> GroupProbabilities | None:
    if columns.probabilities is None:
        return None
    name = columns.probabilities.axis_name
    named = {name for limit in limits for name in limit.criterion.attribute_names}
    if not columns.audited and len(named) == 1:
        (name,) = named
    name = "group" if name is None else name
    if name in columns.features:
        raise ValueError(
            f"{name!r} names both group_probabilities and a column. Rename that "
            "column, or name the probabilities, as in "
            "frame.rename_axis(columns='race')."
        )
    return GroupProbabilities(name, *_checked_probabilities(columns.probabilities))


def _checked_probabilities(probabilities: Numbers) -> tuple[Array, Array]:
    groups, values = probabilities.names, probabilities.values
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
    return np.fromiter(groups, dtype=object), np.maximum(values, 0) / totals
