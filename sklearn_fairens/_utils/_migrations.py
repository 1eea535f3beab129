"""Aliases and migrations, so that what users stored with a release still opens."""

import inspect
import math
import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from sklearn.base import BaseEstimator

from ._storing import from_plain, to_plain

_PACKAGE = "sklearn_fairens"
# Modules that released pickles name, and where their contents are now.
_MOVED = {
    "ensemble._defaults": "_members._defaults",
    "ensemble._growing": "_sensitive._hiding",
}


def register_aliases() -> None:
    """Let pickle import the modules that have moved."""
    for old, new in _MOVED.items():
        alias = ModuleType(f"{_PACKAGE}.{old}")
        vars(alias)["__getattr__"] = partial(
            getattr, import_module(f"{_PACKAGE}.{new}")
        )
        sys.modules[alias.__name__] = alias


class MigratingEstimator(BaseEstimator):
    """Opens a pickle from before a parameter was added, with that one's default."""

    def __getstate__(self) -> dict[str, Any]:
        return to_plain(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        parameters = inspect.signature(type(self)).parameters.values()
        defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        super().__setstate__(defaults | _current(from_plain(state)))


def _current(state: dict[str, Any]) -> dict[str, Any]:
    """Bring the fitted attributes of earlier releases up to date."""
    state = dict(state)
    if "_criterion_" in state:
        name = state.pop("_criterion_")
        label = f"1 - {name}" if name.endswith(("ratio", "impact")) else name
        state["_front_axis_"] = label, state["limits_"]["limit"].get(name, math.inf)
        state["ensemble_loss_"] = state["ensemble_error_"]
    if "limits_" in state and "error_" in state:
        state.setdefault("loss_", state["error_"])
    if "coefs_" in state:
        state.setdefault("_activation_", state["activation"])
    for name in "limits_", "held_out_limits_":
        # The rows behind an older table are gone, so its intervals are unknown.
        if name in state and "new_rows_lower" not in state[name]:
            unknown = {"new_rows_lower": math.nan, "new_rows_upper": math.nan}
            state[name] = state[name].assign(**unknown)
    return state
