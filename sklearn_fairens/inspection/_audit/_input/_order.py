"""Tell whether strata come in a sequence, as months do, and in which."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ...._sensitive import Attribute

_ORDERED_KINDS = ("date", "datetime", "period", "timedelta", "interval", "decimal")
# How people write dates and months. One that starts with the day is left out, as it
# can't be told from one that starts with the month.
_DATE_FORMATS = ("ISO8601", "%b", "%B", "%b %Y", "%B %Y", "%b-%y", "%m/%Y")
# Such as "Q3 2026".
_YEAR_LAST = re.compile(r"^([a-z]+ ?\d+)[-_/ ](\d{4})$", re.IGNORECASE)
# Such as "7", "week 7" and "2026-Q3", but not "store 7".
_NUMBERED = re.compile(
    r"(?:(\d{4})[-_/ ]?)?"
    r"(?:[mqwyhp]|fy|day|week|month|quarter|year|period)?[-_ ]?(\d+)",
    re.IGNORECASE,
)


def in_sequence(strata: Attribute, dtype: Any) -> list[Any] | None:
    """Return the values from first to last, or None if they have no order."""
    levels = strata.levels.tolist()
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return levels
    kind = pd.api.types.infer_dtype(strata.levels)
    if strata.numeric or kind in _ORDERED_KINDS:
        return levels
    if kind != "string":
        return None
    texts = [_YEAR_LAST.sub(r"\2 \1", text.strip()) for text in levels]
    matches = [m for text in texts if (m := _NUMBERED.fullmatch(text))]
    if len(matches) == len(levels):
        years, numbers = np.array(
            [[int(n or 0) for n in m.groups()] for m in matches]
        ).T
        return strata.levels[np.lexsort([numbers, years])].tolist()
    for spelling in _DATE_FORMATS:
        with suppress(ValueError):
            return strata.levels[
                pd.to_datetime(levels, format=spelling).argsort()
            ].tolist()
    return None
