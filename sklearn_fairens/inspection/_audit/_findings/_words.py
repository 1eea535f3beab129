"""Numbers and names as a sentence or a page shows them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._utils import rounded
from .._tables import as_text, listing
from ._method import FOUR_FIFTHS, AuditMethod

# Of a rate under this, one decimal of a percentage would hide most.
_SMALL = 0.01
# A reader is told of this many strata or groups by name.
MAX_NAMED = 12
# Up to this many strata in a row are named one by one, and more as a range.
_MAX_NAMED_RUN = 3


def percent(value: float) -> str:
    if np.isnan(value):
        return "undefined"
    if 0 < value < _SMALL:
        return f"{np.format_float_positional(100 * value, 2, fractional=False)}%"
    return f"{value:.1%}"


def decimal(value: float) -> str:
    if np.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    return "undefined" if np.isnan(value) else f"{value:.3f}"


def ratio(value: float) -> str:
    """Return a ratio with enough digits to show on which side of four fifths it is."""
    for line in FOUR_FIFTHS, 1 / FOUR_FIFTHS:
        if 0 < (distance := rounded(abs(value - line))) < 0.001:
            return f"{value:.{1 - int(np.log10(distance))}f}"
    return decimal(value)


def whole(value: float) -> str:
    return f"{round(value):,}"


def amount(value: float) -> str:
    """Return a number in any unit, to four digits."""
    if not np.isfinite(value):
        return decimal(value)
    return whole(value) if abs(value) >= 999 else f"{value:#.4g}"


def words(name: str) -> str:
    return name.replace("_", " ")


def quoted(label: Any) -> str:
    return f"“{as_text(label)}”"


def people(number: float) -> str:
    return f"{whole(number)} {'person' if round(number) == 1 else 'people'}"


def plural(name: Any) -> str:
    """Return what several strata are called: "months", or else "values of city"."""
    if name == "stratum":
        return "strata"
    takes_an_s = re.fullmatch(r"[A-Za-z_ ]{3,}", str(name)) and not re.search(
        r"([sxz]|[cs]h|[^aeiou]y|ed)$", str(name), re.IGNORECASE
    )
    return f"{name}s" if takes_an_s else f"values of {name}"


def strata_in_words(name: Any, strata: Sequence[Any], is_run: bool = False) -> str:
    """Return "month 3", "months 3 and 7" or, for a run, "months 3 to 7"."""
    texts = [as_text(stratum) for stratum in strata]
    is_range = is_run and len(texts) > _MAX_NAMED_RUN
    listed = f"{texts[0]} to {texts[-1]}" if is_range else listing(texts, MAX_NAMED)
    # "Store 7" says what it is.
    if all(text.lower().startswith(f"{name} ".lower()) for text in texts):
        return listed
    keeps_name = len(texts) == 1 or plural(name).endswith(f" {name}")
    return f"{name if keeps_name else plural(name)} {listed}"


def ratio_in_words(value: float, method: AuditMethod) -> str:
    if method.favorable:
        return f"an impact ratio of {ratio(value)}"
    return f"{ratio(value)} times as high"


def interval(lower: float, upper: float, method: AuditMethod, of: str = "") -> str:
    return f"({method.level} interval{of} {decimal(lower)} to {decimal(upper)})"


def rate_in_words(rate: str, method: AuditMethod) -> str:
    if rate == "selection_rate" and not method.favorable:
        return "adverse decision rate"
    return words(rate)
