"""Findings about the people whom a comparison or a limit does not read."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from .._tables import ALL_ROWS, listing
from ._method import AuditMethod
from ._words import people, plural, whole


def about_left_out(
    table: pd.DataFrame, attributes: list[Any], method: AuditMethod
) -> Iterator[str]:
    for comparison, rows in table.groupby("comparison", sort=False):
        if comparison in attributes:
            if reasons := not_compared(rows):
                yield f"People not compared by {comparison}: {reasons}."
            for why, n in _by_reason(rows, of_strata=True).items():
                strata = f"{plural(method.given)} with {people(n)}"
                if why.startswith("a group has no"):
                    yield (
                        f"By {comparison}, {why.removesuffix(' there')} in {strata}. "
                        "The tables leave those out of that average alone."
                    )
                else:
                    yield (
                        f"By {comparison}, the tables' averages leave out {strata}, "
                        f"because {why}."
                    )
        elif (rows["rows"] == ALL_ROWS).all():
            yield f"The groups of {comparison} could not be compared."


def not_compared(rows: pd.DataFrame) -> str:
    """Return "100 because the group is unknown" for one comparison, or nothing."""
    counts = _by_reason(rows, of_strata=False)
    reasons = [f"{whole(n)} because {why}" for why, n in counts.items()]
    return listing(reasons) if reasons else ""


def n_in_strata(rows: pd.DataFrame) -> float:
    """Count the people in the strata that one comparison leaves out."""
    return sum(_by_reason(rows, of_strata=True).values())


def with_small_groups(table: pd.DataFrame) -> list[Any]:
    """Return the comparisons from which `min_share` leaves a group out."""
    pairs = zip(table["comparison"], table["reason"], strict=True)
    return [name for name, why in pairs if why.startswith("the group has under")]


def _by_reason(rows: pd.DataFrame, of_strata: bool) -> dict[str, float]:
    """Count the people in whole strata that are left out, or else all others."""
    counts = rows.groupby("reason", sort=False)["count"].sum()
    return {why: n for why, n in counts.items() if why.endswith(" there") == of_strata}
