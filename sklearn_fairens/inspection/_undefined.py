"""Say why a figure in an audit's tables is NaN."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._utils._validation import warn
from ..criteria._groups import TINY_GROUP
from ..criteria._rates import RATES
from ..exceptions import UndefinedRateWarning

_MAX_NAMED = 3
_NO_DENOMINATOR = {
    "true_positive_rate": "no row's true label is positive",
    "false_negative_rate": "no row's true label is positive",
    "false_positive_rate": "every row's true label is positive",
    "true_negative_rate": "every row's true label is positive",
    "precision": "no row is selected",
    "negative_predictive_value": "every row is selected",
    "auc": "all rows have the same true label",
    "standardized_mean_difference": (
        "the scores vary neither there nor in the reference group"
    ),
}
_TIED_AT_THE_TOP = (
    "at least half of all rows share the top score, so none is above the median"
)


def undefined_figures(table: pd.DataFrame) -> list[str]:
    """Return a sentence for each reason why figures of compared groups are NaN."""
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    for name, key, reason in _reasons(table):
        columns[reason][name] = groups[reason][f"{key[0]}: {key[1]}"] = None
    return [
        f"{_some(columns[reason])} can't be computed for {_some(groups[reason])}, "
        f"because {reason}."
        for reason in columns
    ]


def warn_of_undefined(by_group: pd.DataFrame) -> None:
    """Warn of NaN that is no matter of a tiny group, which has its own warning."""
    sentences = undefined_figures(by_group[by_group["count"] >= TINY_GROUP])
    if sentences:
        warn(
            f"In by_group, {' '.join(sentences)} Those figures are NaN; go by the "
            "others, such as the rates and their differences.",
            UndefinedRateWarning,
        )


def _reasons(table: pd.DataFrame) -> Iterator[tuple[str, Any, str]]:
    """Yield the column, row and reason of each NaN that follows from no other."""
    compared = table[table["compared"]]
    missing = compared.isna()
    for name in missing.columns[missing.any()]:
        rate, _, kind = name.rpartition("_")
        if kind in ("lower", "upper") and rate in table:
            continue
        rows = missing[name]
        is_comparison = kind in ("difference", "ratio") and rate in table
        if is_comparison:
            rows = rows & ~missing[rate]
        for key, row in compared[rows].iterrows():
            if row["share"] == 0:
                reason = "the weights there are all 0"
            elif not is_comparison:
                reason = _NO_DENOMINATOR.get(name) or _other_reason(name, row)
            elif pd.isna(row[f"{rate}_difference"]):
                reason = "the reference group has no such rate"
            elif rate == "scoring_rate" and not (table[rate] > 0).any():
                reason = _TIED_AT_THE_TOP
            else:
                reason = "the reference group's rate is 0"
            if reason:
                yield name, key, reason


def _other_reason(name: str, row: pd.Series) -> str:
    if name in RATES:
        return "no value of given has rows of every group"
    return "it has no value on those rows"


def _some(names: dict[str, None]) -> str:
    more = f" and {len(names) - _MAX_NAMED} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(list(names)[:_MAX_NAMED]) + more
