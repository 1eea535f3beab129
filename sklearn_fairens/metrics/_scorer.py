"""Scorers for searches and cross-validation."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, Self

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest

from .._measurement import Criterion, Limit, WeightedDifference
from .._members import is_regressor_instance
from .._sensitive import Attributes, as_table, column_names, get_column
from .._utils import (
    Estimator,
    SensitiveColumns,
    Table,
    check_weights,
    nearest_names,
    user_facing,
)
from . import _group, _weighted
from ._bounds import BOUNDS, oracle_bounds
from ._hfm import HFM_FORMS
from ._names import CRITERIA, RISK
from ._pac import effective_rows, pac_bound
from ._risk import (
    average_discriminative_risk,
    discriminative_risk,
    discriminative_risk_difference,
)

# These read each attribute from X, even if a callable makes the perturbed rows.
_BY_ATTRIBUTE = {
    "discriminative_risk_difference": (discriminative_risk_difference,),
    "average_discriminative_risk": (average_discriminative_risk,),
}
# These change the attribute in X, so they need the model and not its predictions.
_ON_MODELS: dict[str, tuple[Callable[..., Any], ...]] = {
    RISK: (discriminative_risk,),
    **_BY_ATTRIBUTE,
    "pac_bound": (discriminative_risk, pac_bound),
    **{f"{bound}_bound": (oracle_bounds,) for bound in BOUNDS},
}
_ON_GROUPS: dict[str, Callable[..., float]] = {
    name: (vars(_group) | vars(_weighted))[name] for name in CRITERIA if name != RISK
}
_GIVEN_BY_SCORER = {"sensitive_columns", "sensitive_features", "sample_weight"}
_SECOND_METRIC = "second metric"


def _takes_metric_twice(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let HFM's `metric=` follow a positional `metric`, which Python would refuse."""

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if args and "metric" in kwargs:
            kwargs[_SECOND_METRIC] = kwargs.pop("metric")
        return function(*args, **kwargs)

    return wrapper


@_takes_metric_twice
def make_fairness_scorer(
    metric: str | Callable[..., Any],
    *,
    sensitive_columns: SensitiveColumns | None = None,
    **metric_params: Any,
) -> "FairnessScorer":
    """Make a scorer for `GridSearchCV`, `cross_validate` and the like.

    Use it in place of scikit-learn's `make_scorer`, whose metrics see only the labels,
    and neither the groups nor the model.

    scikit-learn takes a greater score as better. So a metric that is fairer when lower
    is negated: a gap of 0.1 scores -0.1. A ratio of rates is fairer when higher, and
    keeps its sign. A model that always predicts one class is perfect on most of these
    metrics, so score accuracy too, and choose with
    :func:`~sklearn_fairens.model_selection.best_within_limits`.

    Read more in :doc:`/pipelines`.

    Parameters
    ----------
    metric : criterion, str or function
        What to measure. It is one of:

        - a criterion, such as ``Difference("selection_rate", by="sex")``;
        - a group metric or a discriminative risk from this module, or its name, such as
          "demographic_parity_difference";
        - "hfm_max", "hfm_avg" or "hfm_ratio", for that field of :func:`hfm`;
        - "first_order_bound", "second_order_bound" or "c_tandem_bound", for that field
          of :func:`oracle_bounds`;
        - "pac_bound", for the :func:`pac_bound` of the discriminative risk.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X. You can leave it out if the criterion
        names its columns in `by`. For attributes that are not in X, leave it out,
        enable scikit-learn's metadata routing, and pass `sensitive_features` to the
        search's `fit`. That does not work for the discriminative risk and its bounds,
        which must change the attribute in X.
    **metric_params
        Passed to the metric. The usual one is `pos_label`, the class that counts as
        selected, which the scorer does not take from the model. Others are `tolerance`
        for a regressor's discriminative risk, `confidence` for a bound, or the distance
        in
        ``make_fairness_scorer("hfm_avg", metric="manhattan")``. The weighted metrics
        also take ``response_method="predict_proba"``, to be measured on probabilities.

    Returns
    -------
    scorer : callable
        Called as ``scorer(estimator, X, y)``. It can be pickled, and has
        `set_score_request` for metadata routing.

    Examples
    --------
    Half of this tree's predictions change with column 0, so the score is -0.5.

    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens.metrics import make_fairness_scorer
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 1]
    >>> scorer = make_fairness_scorer("discriminative_risk", sensitive_columns=0)
    >>> scorer(DecisionTreeClassifier().fit(X, y), X, y)
    -0.5
    """
    if _SECOND_METRIC in metric_params:
        metric_params["metric"] = metric_params.pop(_SECOND_METRIC)
    if isinstance(metric, Limit):
        raise ValueError(
            f"{metric!r} is a limit, and a scorer takes its criterion alone: "
            f"{metric.criterion!r}. To choose a search's best candidate within a "
            "bound, see model_selection.best_within_limits."
        )
    name = metric if isinstance(metric, Criterion) else _known_name(metric)
    scorer = FairnessScorer(name, sensitive_columns, metric_params)
    allowed = set().union(*map(_options, scorer.functions)) - _GIVEN_BY_SCORER
    if isinstance(scorer.criterion, WeightedDifference):
        allowed.add("response_method")
    if unknown := sorted(set(metric_params) - allowed):
        raise ValueError(
            f"The scorer {name!r} has no parameter {unknown}; it takes "
            f"{sorted(allowed)}. Values for each row, such as sample_weight or "
            "sensitive_features, go to the search's fit and not to the scorer."
        )
    if metric_params.get("reduce", "mean") is None:
        raise ValueError(
            "A score is one number, but reduce=None gives one for each row. Use "
            "reduce='mean' or 'any'."
        )
    if metric_params.get("response_method") not in (None, "predict", "predict_proba"):
        raise ValueError("response_method must be 'predict' or 'predict_proba'.")
    can_perturb = sensitive_columns is not None or scorer.attribute_names
    own_copies = (
        callable(metric_params.get("perturbation")) and name not in _BY_ATTRIBUTE
    )
    if scorer.needs_model and not (can_perturb or own_copies):
        raise ValueError(
            f"The scorer {name!r} changes the attribute in X and predicts again, so it "
            "must know which columns to change. Set sensitive_columns; "
            "sensitive_features can't take its place."
        )
    return scorer


def _known_name(metric: str | Callable[..., Any]) -> str:
    name = str(getattr(metric, "__name__", metric))
    names = [*_ON_MODELS, *_ON_GROUPS, *HFM_FORMS]
    foreign = callable(metric) and not metric.__module__.startswith("sklearn_fairens.")
    if name not in names or foreign:
        raise ValueError(
            f"{metric!r} is neither a criterion nor one of this package's metrics. The "
            f"nearest names are {nearest_names(name, names)}; all are {names}."
        )
    return name


def _options(function: Callable[..., Any]) -> set[str]:
    parameters = inspect.signature(function).parameters.values()
    return {p.name for p in parameters if p.kind is p.KEYWORD_ONLY}


def _with_named_columns(
    features: Any, X: Table, names: list[Any], by: tuple[Any, ...]
) -> Any:
    """Add the columns of X that `by` names, where other attributes are routed here."""
    columns = Attributes(None, None, features, n_rows=X.shape[0], named=by).features
    own = [name for name in by if name in names and name not in columns]
    if not own:
        return features
    return columns | {name: get_column(X, names.index(name)) for name in own}


class FairnessScorer:
    """The scorer that `make_fairness_scorer` makes."""

    def __init__(
        self,
        metric: str | Criterion,
        sensitive_columns: SensitiveColumns | None,
        params: dict[str, Any],
    ) -> None:
        self.metric = metric
        self.sensitive_columns = sensitive_columns
        self.params = params
        self.requests: dict[str, Any] = {}
        if self._accept_sample_weight():
            self.requests["sample_weight"] = None
        if sensitive_columns is None and not self.needs_model:
            self.requests["sensitive_features"] = True

    @property
    def criterion(self) -> Criterion | None:
        return (
            CRITERIA.get(self.metric) if isinstance(self.metric, str) else self.metric
        )

    @property
    def attribute_names(self) -> tuple[Any, ...]:
        return () if self.criterion is None else self.criterion.attribute_names

    @property
    def needs_model(self) -> bool:
        return self.metric in _ON_MODELS or bool(
            self.criterion and self.criterion.perturbs
        )

    @property
    def higher_is_better(self) -> bool:
        return self.criterion is not None and self.criterion.higher_is_better

    @property
    def functions(self) -> tuple[Any, ...]:
        """What computes the score, and so what takes the parameters."""
        if not isinstance(self.metric, str):
            return (self.metric,)
        return _ON_MODELS.get(self.metric) or ((_ON_GROUPS | HFM_FORMS)[self.metric],)

    @user_facing
    def __call__(
        self,
        estimator: Estimator,
        X: Table,
        y: Any = None,
        *,
        sample_weight: Any = None,
        sensitive_features: Any = None,
    ) -> float:
        if sensitive_features is not None and "sensitive_features" not in self.requests:
            raise ValueError(
                f"{self!r} reads the attribute from X, so it can't use "
                "sensitive_features too. Give only one of the two."
            )
        if self.needs_model:
            value = self._on_model(estimator, as_table(X), sample_weight)
        elif self.metric in HFM_FORMS:
            value = self._on_distances(
                estimator, X, y, sample_weight, sensitive_features
            )
        else:
            value = self._on_groups(estimator, X, y, sample_weight, sensitive_features)
        return value if self.higher_is_better else 0.0 - value

    def _on_model(self, estimator: Estimator, X: Table, sample_weight: Any) -> float:
        params = self.params | {
            "sensitive_columns": self.sensitive_columns,
            "sample_weight": sample_weight,
        }
        if self.criterion is not None or self.metric in _BY_ATTRIBUTE:
            return self.functions[0](estimator, X, **params)
        if self.metric != "pac_bound":
            bounds = oracle_bounds(estimator, X, **params)
            return getattr(bounds, str(self.metric).removesuffix("_bound"))
        own = {key: params.pop(key) for key in _options(pac_bound) & set(params)}
        n_rows = effective_rows(X.shape[0], check_weights(sample_weight, X.shape[0]))
        return pac_bound(discriminative_risk(estimator, X, **params), n_rows, **own)

    def _on_groups(
        self, estimator: Estimator, X: Table, y: Any, sample_weight: Any, features: Any
    ) -> float:
        # Values given apart leave X free to be anything, such as a list of texts.
        has_strata = self.criterion is not None and self.criterion.stratum_names
        if features is not None and (names := column_names(X)):
            features = _with_named_columns(features, X, names, self.attribute_names)
        if features is None or (has_strata and np.ndim(X) == 2):
            features = Attributes(
                as_table(X),
                self.sensitive_columns,
                features,
                named=self.attribute_names,
            )
        if self.criterion is not None and not is_regressor_instance(estimator):
            self.criterion.refuse_scores()
        params = dict(self.params)
        respond = getattr(estimator, params.pop("response_method", None) or "predict")
        return self.functions[0](
            y,
            respond(X),
            sensitive_features=features,
            sample_weight=sample_weight,
            **params,
        )

    def _on_distances(
        self, estimator: Estimator, X: Table, y: Any, sample_weight: Any, features: Any
    ) -> float:
        if sample_weight is not None:
            raise ValueError(f"{self.metric} does not support sample_weight. Omit it.")
        params = dict(self.params)
        if is_regressor_instance(estimator):
            # Whole-numbered targets would pass for classes.
            params.setdefault("target_type", "continuous")
        return self.functions[0](
            X,
            y,
            estimator.predict(X),
            sensitive_columns=self.sensitive_columns,
            sensitive_features=features,
            **params,
        )

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata to route here, as for scikit-learn's scorers."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing. Enable it with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        if unknown := sorted(set(requests) - set(self.requests)):
            raise ValueError(
                f"{self!r} takes {sorted(self.requests)}, not {unknown}. Request only "
                "the metadata that it takes."
            )
        self.requests = self.requests | requests
        return self

    def get_metadata_routing(self) -> MetadataRequest:
        """Return the metadata that the scorer asks for."""
        routing = MetadataRequest(owner=repr(self))
        for name, alias in self.requests.items():
            routing.score.add_request(param=name, alias=alias)
        return routing

    @property
    def _score_func(self) -> NoReturn:
        """Answer `TunedThresholdClassifierCV`, which would score without X."""
        raise ValueError(
            "A fairness scorer can't tune a threshold, as it would see neither X nor "
            "the groups. For the best decisions within limits, use "
            "FairDecisionClassifier."
        )

    def _accept_sample_weight(self) -> bool:
        """Answer a search that has `sample_weight` and no routing."""
        return self.metric not in HFM_FORMS

    def __repr__(self) -> str:
        params = {"sensitive_columns": self.sensitive_columns} | self.params
        arguments = "".join(f", {name}={value!r}" for name, value in params.items())
        return f"make_fairness_scorer({self.metric!r}{arguments})"
