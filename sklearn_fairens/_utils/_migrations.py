"""Aliases and migrations, so that what users stored with a release still opens."""

import inspect
import math
import sys
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from sklearn.base import BaseEstimator

from ._storing import from_plain, to_plain

_PACKAGE = "sklearn_fairens"
# What released pickles name, and where that is now.
_MOVED = {
    "_members._defaults:missing_as_nan": "_members:missing_as_nan",
    "_selection._splits:CrossFitting": "_selection:CrossFitting",
    "criteria._base:Limit": "criteria:Limit",
    "criteria._rates:Rate": "criteria:Rate",
    "criteria._weighted:WeightedDifference": "_measurement:WeightedDifference",
    "criteria._weighted:WeightedRatio": "_measurement:WeightedRatio",
    "ensemble._defaults:missing_as_nan": "_members:missing_as_nan",
    "ensemble._growing:HideColumns": "_sensitive:HideColumns",
    "inspection._bounds_display:BoundsDisplay": "inspection:BoundsDisplay",
    "inspection._findings:Method": "inspection._audit:AuditMethod",
    "inspection._pareto_display:ParetoFrontDisplay": "inspection:ParetoFrontDisplay",
    "inspection._rates_display:GroupRatesDisplay": "inspection:GroupRatesDisplay",
    "inspection._result:Audit": "inspection:Audit",
    "postprocessing._model:Membership": "postprocessing._search:Membership",
    "postprocessing._scores:Calibration": "postprocessing._calibration:Calibration",
}


def register_aliases() -> None:
    """Let pickle find what has moved, once all of the package is imported."""
    for old, new in _MOVED.items():
        path, name = f"{_PACKAGE}.{old}".split(":")
        module = sys.modules.setdefault(path, ModuleType(path))
        vars(module)[name] = resolve_name(f"{_PACKAGE}.{new}")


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
    if "_settings_" in state:
        names = "_loss_", "_pos_label_", "_confidence_"
        state.update(zip(names, state.pop("_settings_"), strict=True))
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
