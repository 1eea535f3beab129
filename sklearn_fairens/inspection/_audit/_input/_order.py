"""Tell whether strata come in a sequence, as months do, and in which."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ...._sensitive import Attribute
from ...._utils import warn
from ....exceptions import ArgumentWarning

_ORDERED_KINDS = ("date", "datetime", "period", "timedelta", "interval", "decimal")
# How people write dates and months. One that starts with the day is left out, as it
# can't be told from one that starts with the month.
_DATE_FORMATS = ("ISO8601", "%b", "%B", "%b %Y", "%B %Y", "%b-%y", "%m/%Y")
# Such as "06/07/2026", which is in June or in July.
_DAY_AND_MONTH = re.compile(r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b")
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
    if all(_DAY_AND_MONTH.match(text) for text in texts):
        warn(
            f"{strata.name!r} holds dates as text, such as {levels[0]!r}, which may "
            "start with the day or with the month. So they are not put in order, and "
            "the findings can miss a gap that lasts for a run of dates. Convert them "
            "with pd.to_datetime and a format, or give the month, as in '2026-03'.",
            ArgumentWarning,
        )
    return None
