"""Findings about what a scoring rate misses: the scores' spread, and their errors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import TINY_GROUP
from ._method import AuditMethod
from ._words import amount, plural, quoted

# Distributions get a finding if they surely differ by this much more than the scoring
# rates do, where "surely" allows for the second as a chance of error.
_FURTHER_DISTANCE, _CHANCE = 0.05, 0.001


def about_scores(
    attribute: Any, rows: pd.DataFrame, method: AuditMethod
) -> Iterator[str]:
    """Describe one attribute's `rows` of `by_group`."""
    rows = rows[rows["compared"] & (rows["count"] >= TINY_GROUP)]
    if "ks_distance" in rows and "ks_distance" not in method.own_columns:
        yield from _distributions(attribute, rows, method)
    if "mean_error_lower" in rows and rows["mean_error"].count() > 1:
        yield (
            f"By {attribute}, the mean error (the score minus the true value) runs "
            f"{_range(rows, 'mean_error', method)}. The mean absolute error runs "
            f"{_range(rows, 'mean_absolute_error', method)}."
        )


def _distributions(
    attribute: Any, rows: pd.DataFrame, method: AuditMethod
) -> Iterator[str]:
    if not rows["reference"].any():
        return
    reference = rows.iloc[rows["reference"].argmax()]
    size = "effective_count" if method.weighted else "count"
    # The bound of Dvoretzky, Kiefer and Wolfowitz on a distance that chance makes.
    noise = np.sqrt(np.log(2 / _CHANCE) / 2 * (1 / rows[size] + 1 / reference[size]))
    at_median = (rows["scoring_rate"] - reference["scoring_rate"]).abs().fillna(0)
    further = (rows["ks_distance"] - noise - at_median).fillna(0)
    if further.max() > _FURTHER_DISTANCE:
        row = rows.iloc[further.argmax()]
        together = f", over all {plural(method.given)} together" if method.given else ""
        yield (
            f"By {attribute}, the scores of {quoted(row.name)} and "
            f"{quoted(reference.name)} differ more than their scoring rates show"
            f"{together}. At another cut-off than the median, their shares above it "
            f"differ by {100 * row['ks_distance']:.0f} points. Their mean scores are "
            f"{amount(row['mean_score'])} and {amount(reference['mean_score'])}."
        )


def _range(rows: pd.DataFrame, name: str, method: AuditMethod) -> str:
    least, most = (
        f"{amount(row[name])} for {quoted(row.name)} ({method.level} interval "
        f"{amount(row[f'{name}_lower'])} to {amount(row[f'{name}_upper'])})"
        for row in (rows.iloc[rows[name].argmin()], rows.iloc[rows[name].argmax()])
    )
    return f"from {least} to {most}"
