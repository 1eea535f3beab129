"""Give warnings, and name things in messages."""

import difflib
import sys
import warnings
from collections.abc import Iterable
from contextvars import ContextVar
from typing import Any

# An estimator's repr can run to hundreds of characters, and bury a message's cause.
_MAX_REPR = 40
ISSUED: ContextVar[set[str] | None] = ContextVar("issued", default=None)


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line of the user's code that led here."""
    if (issued := ISSUED.get()) is not None:
        if message in issued:
            return
        issued.add(message)
    level, frame = 2, sys._getframe(1)
    inner = ("sklearn", "joblib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(inner):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def nearest_names(name: Any, known: Iterable[Any]) -> list[Any]:
    """Return the known names that contain a misspelt one, or else look most like it."""
    by_text, text = {str(other): other for other in known}, str(name)
    nearest = [other for other in by_text if text.lower() in other.lower()][:8]
    nearest = nearest or difflib.get_close_matches(text, by_text, cutoff=0)
    return [by_text[other] for other in nearest]


def in_words(name: Any) -> str:
    """Return how a message calls the attribute of this name or position."""
    return f"the attribute {'' if isinstance(name, str) else 'in column '}{name!r}"


def short_repr(value: Any) -> str:
    """Return how a message calls an estimator, or whatever came in place of one."""
    text = repr(value)
    return text if len(text) <= _MAX_REPR else type(value).__name__
