"""Numbers and names as a sentence or a page shows them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...._utils import rounded
from .._tables import as_text, listing
from ._method import FOUR_FIFTHS, AuditMethod

# Of a rate this near to 0 or 1, one decimal of a percentage would hide most.
_SMALL = 0.01
# A reader is told of this many strata or groups by name.
MAX_NAMED = 12
# Up to this many strata in a row are named one by one, and more as a range.
_MAX_NAMED_RUN = 3
# The decimals of a figure, and the most that it gets to tell it from a bound.
_DIGITS, _MAX_DIGITS = 3, 9


def percent(value: float) -> str:
    if np.isnan(value):
        return "undefined"
    if 0 < value < _SMALL:
        return f"{np.format_float_positional(100 * value, 2, fractional=False)}%"
    if 0 < (rest := rounded(1 - value)) < _SMALL:
        return f"{value:.{len(percent(rest).partition('.')[2].rstrip('%')) or 1}%}"
    return f"{value:.1%}"


def decimal(value: float) -> str:
    if np.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    return "undefined" if np.isnan(value) else f"{value:.{_DIGITS}f}"


def beside(value: float, bounds: Any) -> str:
    """Return a number with enough digits to show on which side of the bounds it is."""
    if not np.isfinite(value):
        return decimal(value)
    sides = np.sign(np.round(np.subtract(value, bounds), _MAX_DIGITS))
    for digits in range(_DIGITS, _MAX_DIGITS + 1):
        text = f"{value:.{digits}f}"
        if np.array_equal(np.sign(rounded(np.subtract(float(text), bounds))), sides):
            break
    return text


def ratio(value: float) -> str:
    return beside(value, [FOUR_FIFTHS, 1 / FOUR_FIFTHS])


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


def some_strata(some: Sequence[Any], method: AuditMethod) -> str:
    """Return some of the audit's strata in their order, and a run as a range."""
    if method.sequence is None:
        return strata_in_words(method.given, some)
    wanted = set(some)
    places = [i for i, stratum in enumerate(method.sequence) if stratum in wanted]
    is_run = np.ptp(places) < len(places)
    return strata_in_words(method.given, [method.sequence[i] for i in places], is_run)


def ratio_in_words(value: float, method: AuditMethod) -> str:
    if method.favorable:
        return f"an impact ratio of {ratio(value)}"
    return f"{ratio(value)} times as high"


def interval(lower: str, upper: str, method: AuditMethod, of: str = "") -> str:
    return f"({method.level} interval{of} {lower} to {upper})"


def rate_in_words(rate: str, method: AuditMethod) -> str:
    if rate == "selection_rate" and not method.favorable:
        return "adverse decision rate"
    return words(rate)
