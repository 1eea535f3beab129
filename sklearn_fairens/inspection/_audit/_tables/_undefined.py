"""Say why a figure in an audit's tables is NaN."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd

from ...._measurement import RATES, SCORING_RATE, TINY_GROUP
from ...._utils import warn
from ....exceptions import UndefinedRateWarning
from ._samples import TEST_COLUMNS
from ._summary import listing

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
_ZERO = "the reference group's rate is 0"
_NO_REFERENCE = "the reference group has no such rate"
_NO_STRATUM = "no stratum has such a rate for every group"
_NOT_TOGETHER = "no stratum has both that group and the reference group"
# The gaps in the summary warn of these themselves.
_TOLD_BY_GAPS = {_NO_REFERENCE, _NO_STRATUM, _NOT_TOGETHER} | {
    _NO_DENOMINATOR[name]
    for name in ("true_positive_rate", "false_positive_rate", "precision", "auc")
}
_TIED_AT_THE_TOP = (
    "at least half of all rows share the top score, so none is above the median"
)


def undefined_figures(
    table: pd.DataFrame,
    untold: bool = False,
    spell: Callable[[str], str] = str,
    name_group: Callable[[Any, Any], str] = "{}: {}".format,
) -> list[str]:
    """Return a clause for each reason why figures of compared groups are NaN.

    With `untold`, those that another warning accounts for are left out. `spell` turns a
    column's name into what the clause calls it, and `name_group` an attribute's group.
    """
    columns: dict[str, dict[str, None]] = defaultdict(dict)
    groups: dict[str, dict[str, None]] = defaultdict(dict)
    is_tiny = table["count"] < TINY_GROUP
    tiny_reference = {key[0] for key in table.index[is_tiny & table["reference"]]}
    for name, key, reason in _reasons(table[~is_tiny] if untold else table):
        if untold and (
            reason in _TOLD_BY_GAPS or (reason == _ZERO and key[0] in tiny_reference)
        ):
            continue
        columns[reason][spell(name)] = groups[reason][name_group(*key[:2])] = None
    return [
        f"{listing(columns[reason])} can't be computed for "
        f"{listing(groups[reason])}, because {reason}"
        for reason in columns
    ]


def warn_of_undefined(by_group: pd.DataFrame) -> None:
    """Warn of the NaN that neither a tiny group nor a gap in the summary warns of."""
    if clauses := undefined_figures(by_group, untold=True):
        warn(
            f"In by_group, {'; '.join(clauses)}. Those figures are NaN; go by the "
            "others, such as the rates and their differences.",
            UndefinedRateWarning,
        )


def _reasons(table: pd.DataFrame) -> Iterator[tuple[str, Any, str]]:
    """Yield the column, row and reason of each NaN that follows from no other."""
    missing = table.isna()
    if not missing.to_numpy().any():
        return
    compared, missing = table[table["compared"]], missing[table["compared"]]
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
                reason = _own_reason(name, row)
            elif pd.isna(row[f"{rate}_difference"]):
                reason = _NO_REFERENCE
            elif rate == "scoring_rate" and not (table[rate] > 0).any():
                reason = _TIED_AT_THE_TOP
            else:
                reason = _ZERO
            yield name, key, reason


def _own_reason(name: str, row: pd.Series) -> str:
    if name in RATES and any(row.get(count, 1) for count in RATES[name].denominator):
        return _NO_STRATUM
    if name == SCORING_RATE.name:
        return _NO_STRATUM
    if name in TEST_COLUMNS:
        return _NOT_TOGETHER if "homogeneity_p_value" in row else _NO_REFERENCE
    return _NO_DENOMINATOR.get(name, "it has no value on those rows")
