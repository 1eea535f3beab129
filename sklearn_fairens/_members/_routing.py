"""Pass what `fit` was given on to the members and the splitter."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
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


@dataclass(frozen=True)
class TrainingData:
    """The checked arguments of `fit`.

    `metadata` is what members may request. A split keeps `groups` of rows whole.
    """

    X: Table
    y: Array
    sample_weight: Array | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    groups: Any = None

    def take(self, rows: Array) -> "TrainingData":
        """Keep some rows, in every value that has one entry for each."""

        def take(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: take(column) for name, column in value.items()}
            if isinstance(value, list | tuple):
                return [value[i] for i in rows] if len(value) == len(self.y) else value
            by_row = getattr(value, "shape", ())[:1] == (len(self.y),)
            return take_rows(value, rows) if by_row else value

        values = self.X, self.y, self.sample_weight, self.metadata
        return TrainingData(*map(take, values))

    def for_default_estimator(self) -> "TrainingData":
        """Give the weights a mean of 1, or drop them if they are equal.

        A booster's penalties and least leaf sizes are in units of weight.
        """
        if self.sample_weight is None or not np.ptp(self.sample_weight):
            return replace(self, sample_weight=None)
        shares = self.sample_weight / self.sample_weight.max()
        # Without the last digits, which the scale leaves its mark on, ties fall alike.
        shares = shares.astype(np.float32).astype(np.float64)
        return replace(self, sample_weight=shares / shares[shares > 0].mean())


def routing_enabled() -> bool:
    return get_config()["enable_metadata_routing"]


class RoutingMixin:
    """Routes metadata to `_inner_estimators` and `groups` to every split."""

    def _inner_estimators(self) -> list[Estimator]:
        return []

    def get_metadata_routing(self) -> MetadataRouter:
        """Return where the extra arguments of `fit` are to be passed on.

        scikit-learn calls this when metadata routing is enabled; you need not. It tells
        a pipeline or a search which arguments, such as `sample_weight` or `groups`,
        this estimator, the estimators inside it and its splitter have asked for.

        Returns
        -------
        routing : MetadataRouter
            Those requests, in the form that scikit-learn reads.
        """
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
    ) -> TrainingData:
        """Check the arguments of `fit`, and record the columns of X."""
        X = as_table(X)
        metadata, groups = self._check_metadata(params, sensitive_features, X.shape[0])
        validate_data(self, X, skip_check_array=True)
        y = check_target(y, X.shape[0])
        return TrainingData(
            X, y, check_weights(sample_weight, len(y)), metadata, groups
        )

    def _check_metadata(
        self, params: dict[str, Any], sensitive_features: Any, n_rows: int
    ) -> tuple[dict[str, Any], Any]:
        """Return what is routed to the members, and the groups."""
        if routing_enabled():
            routed = dict(params)
            if not self.get_metadata_routing().consumes("fit", ["groups"]):
                routed.pop("groups", None)  # The rows held out still keep them whole.
            split = process_routing(self, "fit", **routed)["splitter"]["split"]
            groups = check_groups(split.get("groups", params.get("groups")), n_rows)
            routed["sensitive_features"] = sensitive_features
            return {name: v for name, v in routed.items() if v is not None}, groups
        if unknown := sorted(set(params) - {"groups"}):
            raise TypeError(
                f"{type(self).__name__}.fit got the unexpected arguments {unknown}. To "
                "pass them to the members, use sklearn.set_config("
                "enable_metadata_routing=True) and set_fit_request."
            )
        return {}, check_groups(params.get("groups"), n_rows)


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
            "groups has missing values, so it is not known which rows belong together. "
            "Give each such row a value of its own."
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


def requested(estimator: Estimator, params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments that an estimator's `fit` asks for, under its own names."""
    if not params:
        return {}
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
