"""What every public function and `fit` does with its arguments and its messages."""

import difflib
import functools
import inspect
import itertools
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from typing import Any, TypeVar, cast

import pandas as pd

from ._inner_errors import UnreadableColumnError, restated

Function = TypeVar("Function", bound=Callable[..., Any])

# An estimator's repr can run to hundreds of characters, and bury a message's cause.
_MAX_REPR = 40
_issued: ContextVar[set[str] | None] = ContextVar("issued", default=None)


def user_facing(function: Function) -> Function:
    """Refuse arguments whose rows are in different orders; give each warning once.

    Where an inner estimator refuses X, the error names the column that is at fault.
    """
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = dict(zip(names, args, strict=False)) | kwargs
        _check_row_order(dict(arguments))
        issued = _issued.get()
        token = _issued.set(set() if issued is None else issued)
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            # Only the outermost call has the user's own columns.
            X, y = arguments.get("X"), arguments.get("y")
            if issued is None and (message := restated(error, X, y)):
                raise UnreadableColumnError(message) from error
            raise
        finally:
            _issued.reset(token)

    return cast(Function, wrapper)


def _check_row_order(arguments: dict[str, Any]) -> None:
    """Rows are matched by position, which a reordered index shows to be a mistake."""
    for name, value in list(arguments.items()):
        if isinstance(value, Mapping):
            arguments |= {f"{name}[{key!r}]": column for key, column in value.items()}
    indexes = [
        (name, value.index)
        for name, value in arguments.items()
        if isinstance(value, pd.Series | pd.DataFrame)
    ]
    for (first, one), (second, other) in itertools.combinations(indexes, 2):
        alike = len(one) == len(other) and one.nlevels == other.nlevels
        if (
            alike
            and not one.equals(other)
            and one.isin(other).all()
            and other.isin(one).all()
        ):
            raise ValueError(
                f"{first} and {second} have the same index in a different order, but "
                "rows are matched by position. Put them in one order with .loc or "
                ".sort_index(), or pass .to_numpy() if the positions do match."
            )


def warn(message: str, category: type[Warning]) -> None:
    """Warn at the line of the user's code that led here."""
    if (issued := _issued.get()) is not None:
        if message in issued:
            return
        issued.add(message)
    level, frame = 2, sys._getframe(1)
    inner = ("sklearn", "joblib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(inner):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def atomic_fit(fit: Function) -> Function:
    """Validate the parameters, and keep fitted attributes only if `fit` succeeds."""

    def forget(estimator: Any) -> None:
        for name in [name for name in vars(estimator) if name.endswith("_")]:
            delattr(estimator, name)

    checked = user_facing(fit)

    @functools.wraps(fit)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        forget(self)
        try:
            self._validate_params()
            return checked(self, *args, **kwargs)
        except BaseException:
            forget(self)
            raise

    return cast(Function, wrapper)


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


def copy_expected_columns(fitted: Any, other: Any) -> None:
    """Make `validate_data` hold `other` to the columns that `fitted` has seen."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(fitted, name):
            setattr(other, name, getattr(fitted, name))
