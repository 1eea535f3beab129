"""Tell which values of a column are probably one value, spelt in different ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from decimal import Decimal, InvalidOperation
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

# What an empty field or a missing value becomes when it is read or cast as text.
_BLANKS = ("", "nan", "<na>", "n/a", "#n/a", "null")
# Texts that may be real categories, and that pandas reads from a file as missing.
_READ_AS_MISSING = ("NA", "None", "N/A", "n/a", "null", "NULL", "nan", "NaN")
_ABBREVIATED = ("yes", "no", "true", "false", "male", "female")
# More values than this are identifiers, not classes or groups.
_MAX_VALUES = 10_000
# Among more values than this, some differ by a letter without being mistyped.
_MAX_VALUES_FOR_TYPOS = 30
# A word of up to this many letters is, with a slip, often another word or code.
_MIN_LETTERS = 4
# The dash of a grade such as "A-" means something; one between words does not.
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[-_](?=[^\W\d_])|\s+")


def as_read(value: Any) -> Any:
    """Return a value without its type, which a CSV reader guesses file by file.

    "007", 7 and 7.0 give one result, as do "True" and True, and "" and NaN.
    """
    if pd.isna(value):
        return ""
    text = str(value)
    if text.lower() in ("true", "false"):
        return text.lower()
    try:
        number = Decimal(text)
    except InvalidOperation:
        return text
    return number if number.is_finite() else text


def plain_spelling(value: Any) -> Any:
    """Return a value without its type, case, spacing, accents and final full stop."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        # The categories of accents and of invisible marks.
        letters = unicodedata.normalize("NFKD", value.casefold())
        value = "".join(
            c for c in letters if unicodedata.category(c) not in ("Mn", "Cf")
        )
        value = _BETWEEN_WORDS.sub(" ", value).strip(" '\"").removesuffix(".")
    return as_read(value)


def blanks(values: Iterable[Any]) -> list[Any]:
    """Return the texts that stand for a missing value."""
    return [v for v in values if isinstance(v, str) and v.strip().lower() in _BLANKS]


def look_alikes(values: list[Any]) -> list[Any]:
    """Return the first set of distinct values that look like one, if there is any."""
    are_numbers = (isinstance(value, int | float | np.number) for value in values)
    if len(values) > _MAX_VALUES or all(are_numbers):
        return []
    spellings = defaultdict(list)
    for value in values:
        spellings[plain_spelling(value)].append(value)
    for alike in spellings.values():
        if len(alike) > 1:
            return alike
    if len(values) <= _MAX_VALUES_FOR_TYPOS:
        words = sorted((key for key in spellings if isinstance(key, str)), key=len)
        for short, long in combinations(words, 2):
            is_initial = long in _ABBREVIATED and short == long[0]
            is_doubled = short in _ABBREVIATED and long == short + short[-1]
            if (
                is_initial
                or is_doubled
                or short in _slips(long)
                or long in _slips(short)
            ):
                return spellings[short] + spellings[long]
    return []


def _slips(text: str) -> Iterator[str]:
    """Yield the text with a letter dropped or two swapped, after a word's first."""
    for word in re.finditer(r"[^\W\d_]+", text):
        is_long = len(word[0]) > _MIN_LETTERS
        for i in range(word.start() + 1, word.end()):
            if is_long:
                yield text[:i] + text[i + 1 :]
            if (is_long or text in _ABBREVIATED) and i + 1 < word.end():
                yield text[:i] + text[i + 1] + text[i] + text[i + 2 :]


def match_types(values: list[Any], known: list[Any]) -> list[Any]:
    """Replace each value by the known one that it is but for its type, if just one is.

    A column of text such as "007" or "" is one of numbers in a file with few rows.
    """
    own = set(known)
    if all(value in own for value in values):
        return values
    readings = defaultdict(list)
    for level in known:
        is_lost = isinstance(level, str) and level in _READ_AS_MISSING
        readings["" if is_lost else as_read(level)].append(level)

    def matched(value: Any) -> Any:
        if value in own:
            return value
        levels = [
            level
            for level in readings.get(as_read(value), ())
            if not (isinstance(level, str) and isinstance(value, str))
        ]
        return levels[0] if len(levels) == 1 else value

    return [matched(value) for value in values]
