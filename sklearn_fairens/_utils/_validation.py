"""What every public function and `fit` does with its arguments and its messages."""

import functools
import inspect
import itertools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import pandas as pd

from ._inner_errors import UnreadableColumnError, restated
from ._messages import ISSUED

Function = TypeVar("Function", bound=Callable[..., Any])


def user_facing(function: Function) -> Function:
    """Refuse arguments whose rows are in different orders; give each warning once.

    Where an inner estimator refuses X, the error names the column that is at fault.
    """
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        arguments = dict(zip(names, args, strict=False)) | kwargs
        _check_row_order(dict(arguments))
        issued = ISSUED.get()
        token = ISSUED.set(set() if issued is None else issued)
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            # Only the outermost call has the user's own columns.
            X, y = arguments.get("X"), arguments.get("y")
            if issued is None and (message := restated(error, X, y)):
                raise UnreadableColumnError(message) from error
            raise
        finally:
            ISSUED.reset(token)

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


def copy_expected_columns(fitted: Any, other: Any) -> None:
    """Make `validate_data` hold `other` to the columns that `fitted` has seen."""
    for name in ("n_features_in_", "feature_names_in_"):
        if hasattr(fitted, name):
            setattr(other, name, getattr(fitted, name))
