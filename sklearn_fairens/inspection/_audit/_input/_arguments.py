"""An audit's arguments that hold a value for each row, checked as columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...._measurement import Tally, check_lengths, label_column
from ...._sensitive import Attributes, as_array, named_columns, read_numbers, take_rows
from ...._utils import Array, check_weights, nearest_names

# A float holds every whole number up to about this.
MAX_PEOPLE = 1e15


class Arguments(NamedTuple):
    """As the user gave them: the columns' values or, with `data`, their names."""

    y_true: Any
    y_pred: Any
    sensitive_features: Any
    given: Any
    y_score: Any
    group_probabilities: Any
    sample_weight: Any
    counts: Any


class Numbers(NamedTuple):
    """A table of floats, with the names of its columns and of their axis."""

    names: list[Any]
    values: Array
    axis_name: Any = None


@dataclass(frozen=True)
class Columns:
    """Columns in memory, all of one length, whose values are not yet encoded.

    `features` has the attributes, those of them that are `audited`, the strata that are
    `given`, and any column that only a limit names.
    """

    y_true: Any
    y_pred: Any
    features: dict[Any, Any]
    audited: list[Any]
    given: tuple[Any, ...]
    sample_weight: Array | None = None
    tally: Tally | None = None
    scores: Numbers | None = None
    probabilities: Numbers | None = None

    def take(self, rows: Array) -> "Columns":
        def of(column: Any) -> Any:
            if isinstance(column, Numbers):
                return column._replace(values=column.values[rows])
            return None if column is None else take_rows(column, rows)

        return replace(
            self,
            y_true=of(self.y_true),
            y_pred=of(self.y_pred),
            features={name: of(column) for name, column in self.features.items()},
            sample_weight=of(self.sample_weight),
            tally=None if self.tally is None else self.tally.subset(rows),
            scores=of(self.scores),
            probabilities=of(self.probabilities),
        )


def from_values(
    arguments: Arguments, named: Sequence[Any], others: Mapping[Any, Any]
) -> Columns:
    """Check the columns. `named` are the limits' `by`, and `others` serve limits."""
    y_true, y_pred, n_rows = _outcomes(arguments)
    # A limit gives its name to a lone attribute that has none.
    own = named if arguments.group_probabilities is None else ()
    features = Attributes(
        None, None, arguments.sensitive_features, n_rows=n_rows, named=own
    ).features
    if list(features) == [0] and not named and arguments.group_probabilities is None:
        features = {"group": features[0]}
    features, strata = _with_strata(features, arguments.given, n_rows)
    columns = Columns(
        y_true,
        y_pred,
        features | dict(others),
        audited=[name for name in features if name not in strata],
        given=strata,
        sample_weight=check_weights(arguments.sample_weight, n_rows),
        scores=_numbers("y_score", arguments.y_score, n_rows),
        probabilities=_numbers(
            "group_probabilities", arguments.group_probabilities, n_rows
        ),
    )
    return (
        columns
        if arguments.counts is None
        else _with_counts(columns, arguments.counts, n_rows)
    )


def _outcomes(arguments: Arguments) -> tuple[Any, Any, int]:
    """Return the true labels, the decisions and the number of rows."""
    y_true = (
        None if arguments.y_true is None else label_column(arguments.y_true, "y_true")
    )
    if arguments.y_pred is not None:
        y_pred = label_column(arguments.y_pred, "y_pred")
        if y_true is not None:
            check_lengths(len(y_true), len(y_pred))
        return y_true, y_pred, len(y_pred)
    if y_true is not None:
        return y_true, None, len(y_true)
    scores = arguments.y_score
    first: Any = (
        next(iter(scores.values()), []) if isinstance(scores, Mapping) else scores
    )
    if not (shape := as_array(first).shape) or not shape[0]:
        raise ValueError(
            f"y_score is {scores!r}, where a score for each row is needed. To name a "
            "column, pass its table as data."
        )
    return None, None, shape[0]


def _with_strata(
    features: dict[Any, Any], given: Any, n_rows: int
) -> tuple[dict[Any, Any], tuple[Any, ...]]:
    """Add the columns whose values are given, and return the names of the strata."""
    if given is None or np.isscalar(given):
        given = () if given is None else (given,)
    elif not isinstance(given, list | tuple) or len(given) == n_rows:
        strata = _named("given", given, n_rows)
        strata = {"stratum": strata[0]} if list(strata) == [0] else strata
        features, given = features | strata, strata
    if unknown := [name for name in given if name not in features]:
        raise ValueError(
            f"given names {unknown[0]!r}, which is not a column of "
            "sensitive_features. The nearest names are "
            f"{nearest_names(unknown[0], features)}. Add the column there, or pass "
            "its values as given."
        )
    return features, tuple(given)


def _with_counts(columns: Columns, counts: Any, n_rows: int) -> Columns:
    """Let each row stand for so many people, each of whom has the row's weight."""
    people = read_numbers(counts, "counts")
    if len(people) != n_rows:
        raise ValueError(
            f"counts has {len(people)} rows, but there are {n_rows}. Pass one for each."
        )
    if (people < 0).any() or (people % 1).any() or not 0 < people.sum() <= MAX_PEOPLE:
        raise counts_error()
    own = np.ones(n_rows) if columns.sample_weight is None else columns.sample_weight
    columns = replace(
        columns,
        sample_weight=None if columns.sample_weight is None else people * own,
        tally=Tally(people, people * own**2, own),
    )
    columns = columns.take(np.flatnonzero(people))
    check_weights(columns.sample_weight, int(np.count_nonzero(people)))
    return columns


def counts_error() -> ValueError:
    return ValueError(
        "counts must be whole numbers of people, with none missing or negative, and a "
        f"total from 1 to {MAX_PEOPLE:.0e}. Correct them or, if they are survey "
        "weights, pass them as sample_weight."
    )


def _named(argument: str, values: Any, n_rows: int) -> dict[Any, Any]:
    try:
        return named_columns(values, n_rows)
    except ValueError as error:
        raise ValueError(
            f"{argument} must be a column, or a table with distinct column names, "
            f"with one row for each of the {n_rows} decisions."
        ) from error


def _numbers(argument: str, values: Any, n_rows: int) -> Numbers | None:
    if values is None:
        return None
    columns = _named(argument, values, n_rows)
    try:
        numbers = [pd.Series(c).astype("Float64") for c in columns.values()]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{argument} must hold numbers, and has other values ({error}). Convert "
            "it, as with pandas.to_numeric."
        ) from error
    table = [column.to_numpy(float, na_value=np.nan) for column in numbers]
    axis_name = values.columns.name if isinstance(values, pd.DataFrame) else None
    return Numbers(list(columns), np.column_stack(table), axis_name)
