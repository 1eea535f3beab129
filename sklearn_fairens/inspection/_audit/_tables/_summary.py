"""The table of gaps that the audit and the report share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...._measurement import (
    GapMeasurement,
    Measurement,
    Predictions,
    Simulator,
)
from ...._sensitive import Attributes
from ....criteria import Difference, Overall, Ratio
from ....metrics import CRITERIA

# A sentence that names more than this is hard to read.
_MAX_LISTED = 5
DEFAULT_GAPS = (
    "demographic_parity_difference",
    "demographic_parity_ratio",
    "equal_opportunity_difference",
    "equalized_odds_difference",
    "predictive_parity_difference",
)
SCORING_GAPS = {
    "scoring_rate_difference": Difference("scoring_rate"),
    "scoring_rate_ratio": Ratio("scoring_rate"),
}


class SummaryRow(NamedTuple):
    attribute: Any
    metric: str
    estimate: float
    lower: float = np.nan
    upper: float = np.nan
    noise_floor: float = np.nan


def accuracy_row(rows: Predictions, tail: float) -> SummaryRow:
    """Return the share of right decisions, of all classes together."""
    correct = (rows.truth == rows.predicted[0]).astype(np.intp)
    rows = replace(
        rows,
        truth=correct,
        predicted=correct[None],
        classes=np.arange(2),
        positives=[1],
    )
    measured = Overall("selection_rate").measure(rows, Attributes(None, None, n_rows=0))
    ends = measured.interval(tail, Simulator(0))
    return SummaryRow("overall", "accuracy", measured.value, *ends)


def measured_row(
    attribute: Any,
    metric: str,
    measured: Measurement,
    tail: float,
    streams: Iterator[Simulator],
) -> SummaryRow:
    measured.warn()
    simulator = next(streams)
    ends, floor = measured.interval(tail, simulator), measured.noise_floor(simulator)
    return SummaryRow(attribute, metric, measured.value, *ends, floor)


def gap_rows(
    attribute: Any,
    names: Iterable[str],
    counted: GapMeasurement,
    tail: float,
    streams: Iterator[Simulator],
) -> list[SummaryRow]:
    """Return the named gaps between the groups that are already counted."""
    options = {
        option: getattr(counted.criterion, option)
        for option in ("by", "reference", "given", "min_share")
    }
    known: dict[str, Any] = CRITERIA | SCORING_GAPS
    gaps = {name: replace(known[name], **options) for name in names}
    return [
        measured_row(attribute, name, counted.under(gap), tail, streams)
        for name, gap in gaps.items()
    ]


def as_frame(rows: list[SummaryRow]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(SummaryRow._fields))


def as_text(label: Any) -> str:
    """Return a group or a stratum as people write it: a date with no midnight."""
    if isinstance(label, datetime) and label.time() == time():
        return label.date().isoformat()
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def joined(names: Iterable[Any]) -> Any:
    """Return the name of an intersection of attributes, or of groups."""
    names = list(names)
    return " & ".join(map(str, names)) if names[1:] else names[0]


def listing(items: Iterable[Any], max_listed: int = _MAX_LISTED) -> str:
    """Return "a, b and c", with a count in place of the items past `max_listed`."""
    texts = [str(item) for item in items]
    if len(texts) > max_listed + 1:
        texts[max_listed:] = [f"{len(texts) - max_listed} others"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def check_one_source(sensitive_columns: Any, sensitive_features: Any) -> None:
    if sensitive_columns is not None and sensitive_features is not None:
        raise ValueError(
            "sensitive_columns and sensitive_features both name the groups. Give one "
            "of them, not both."
        )


def class_note(positive: Any) -> str:
    return "each class in turn" if positive is None else f"positive class: {positive}"


def headed(table: pd.DataFrame, positive: Any, notes: list[str]) -> pd.DataFrame:
    """Put notes in the table's top left corner, where every display shows them."""
    table.attrs["positive_class"] = positive
    table.columns.name = "; ".join(notes) or None
    return table
