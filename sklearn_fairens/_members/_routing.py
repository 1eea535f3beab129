"""Pass what `fit` was given on to the members and the splitter."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn import get_config
from sklearn.model_selection import GroupKFold
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import validate_data

from .._sensitive import as_column, as_table, take_rows
from .._utils import Array, Estimator, Table, check_target, check_weights, warn
from ..exceptions import UnreliableEstimateWarning

_FIT_TO_FIT = MethodMapping().add(caller="fit", callee="fit")


def routing_enabled() -> bool:
    return get_config()["enable_metadata_routing"]


class RoutingMixin:
    """Routes metadata to `_inner_estimators` and `groups` to every split."""

    def _inner_estimators(self) -> list[Estimator]:
        return []

    def get_metadata_routing(self) -> MetadataRouter:
        """Return the requests of this estimator, its members and its splitter."""
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        for i, member in enumerate(self._inner_estimators()):
            if hasattr(member, "fit"):
                router.add(**{f"member{i}": member}, method_mapping=_FIT_TO_FIT)
        splitter = getattr(self, "cv", None)
        if splitter is None or isinstance(splitter, Integral):
            # It stands for the estimator's own splits, which keep groups whole too.
            splitter = GroupKFold()
        splitting = MethodMapping().add(caller="fit", callee="split")
        return router.add(splitter=splitter, method_mapping=splitting)

    def _check_fit_input(
        self,
        X: Table,
        y: Any,
        sample_weight: Any,
        sensitive_features: Any,
        params: dict[str, Any],
    ) -> tuple[Table, Array, Array | None, "Metadata"]:
        """Check the arguments of `fit`, and record the columns of X."""
        X = as_table(X)
        metadata = self._check_metadata(params, sensitive_features, X.shape[0])
        validate_data(self, X, skip_check_array=True)
        y = check_target(y, X.shape[0])
        return X, y, check_weights(sample_weight, X.shape[0]), metadata

    def _check_metadata(
        self, params: dict[str, Any], sensitive_features: Any, n_rows: int
    ) -> "Metadata":
        if routing_enabled():
            routed = dict(params)
            if not self.get_metadata_routing().consumes("fit", ["groups"]):
                routed.pop("groups", None)  # The rows held out still keep them whole.
            split = process_routing(self, "fit", **routed)["splitter"]["split"]
            groups = check_groups(split.get("groups", params.get("groups")), n_rows)
            return Metadata(routed | {"sensitive_features": sensitive_features}, groups)
        if unknown := sorted(set(params) - {"groups"}):
            raise TypeError(
                f"{type(self).__name__}.fit got the unexpected arguments {unknown}. To "
                "pass them to the members, use sklearn.set_config("
                "enable_metadata_routing=True) and set_fit_request."
            )
        return Metadata({}, check_groups(params.get("groups"), n_rows))


def check_groups(groups: Any, n_rows: int) -> Any:
    """Return the column of `groups` that splits keep whole, or None."""
    if groups is None:
        return None
    column = as_column(groups)
    if column.shape == (n_rows, 1):
        column = column[:, 0]
    if column.shape != (n_rows,):
        raise ValueError(
            f"groups has the shape {column.shape}, but there are {n_rows} rows. Pass "
            "one column that says which rows belong together, such as a person's ID."
        )
    if pd.isna(column).any():
        raise ValueError(
            "groups has missing values. Give each such row a value of its own."
        )
    _warn_of_spellings(column)
    is_mixed = pd.api.types.infer_dtype(column).startswith("mixed")
    # Splitters sort the groups, which fails on text among numbers.
    return pd.factorize(column)[0] if is_mixed else column


def _warn_of_spellings(groups: Any) -> None:
    """Unlike `look_alikes`, this is quick for a million IDs."""
    if pd.api.types.is_numeric_dtype(groups.dtype):
        return
    values = pd.Series(pd.unique(groups), dtype=object)
    spellings = values.map(str).str.strip().str.casefold()
    if len(repeated := spellings[spellings.duplicated()]):
        warn(
            f"The values {values[spellings == repeated.iloc[0]].tolist()} of groups "
            "look like one but count as separate, so one person's rows can fall on "
            "both sides of a split, and the figures can be too good. If they are one, "
            "give them one spelling, as with .astype(str).str.strip().str.lower().",
            UnreliableEstimateWarning,
        )


class Metadata:
    """What members may request, and the `groups` of rows that a split keeps whole."""

    def __init__(self, params: Mapping[str, Any], groups: Any = None) -> None:
        self.params = {
            name: value for name, value in params.items() if value is not None
        }
        self.groups = groups

    def take(self, rows: Array, n_rows: int) -> "Metadata":
        """Keep some of `n_rows` rows in every value that has one entry for each."""

        def take(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: take(column) for name, column in value.items()}
            if isinstance(value, list | tuple):
                return [value[i] for i in rows] if len(value) == n_rows else value
            by_row = getattr(value, "shape", ())[:1] == (n_rows,)
            return take_rows(value, rows) if by_row else value

        return Metadata(take(self.params))


def requested(estimator: Estimator, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that an estimator's `fit` asks for, under its own names."""
    router = MetadataRouter(owner="fit").add(
        member=estimator, method_mapping=_FIT_TO_FIT
    )
    wanted = {name: params[name] for name in router.consumes("fit", list(params))}
    return dict(process_routing(router, "fit", **wanted)["member"]["fit"])


def weight_requests(estimator: Estimator) -> list[bool | str]:
    """Return what an estimator and those inside it have said of `sample_weight`."""

    def walk(routing: Any) -> Iterator[Any]:
        if isinstance(routing, MetadataRouter):
            for _, route in routing:
                yield from walk(route.router)
        else:
            yield routing.fit.requests.get("sample_weight")

    return [
        said for said in walk(get_routing_for_object(estimator)) if said is not None
    ]
