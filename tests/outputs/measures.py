"""Metrics, criteria, scorers, bounds, distances, residuals and the simulated data."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import (
    AdaBoostClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearn_fairens import FairVotingClassifier, POAFPruner, metrics
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.preprocessing import CausalResiduals

from .crossing import crossed
from .data import (
    KINDS,
    POSITIONS,
    RATE,
    SEEDS,
    flip,
    limits,
    public,
    rows,
    trained,
)
from .models import behaviour

RATES = (
    RATE,
    "true_positive_rate",
    "false_positive_rate",
    "true_negative_rate",
    "false_negative_rate",
    "precision",
    "negative_predictive_value",
    "accuracy",
    "error_rate",
)
GAPS = (
    "demographic_parity_difference",
    "demographic_parity_ratio",
    "equal_opportunity_difference",
    "equal_opportunity_ratio",
    "equalized_odds_difference",
    "equalized_odds_ratio",
    "predictive_parity_difference",
)
WEIGHTED_GAPS = (
    "weighted_demographic_parity",
    "weighted_disparate_impact",
    "weighted_equalized_odds",
)
OF_MODELS = (
    "discriminative_risk",
    "discriminative_risk_difference",
    "average_discriminative_risk",
    "hfm_max",
    "hfm_avg",
    "hfm_ratio",
    "first_order_bound",
    "second_order_bound",
    "c_tandem_bound",
    "pac_bound",
)
PREDICTIONS = {
    "data": ["three", "labels", "rare", "tiny"],
    "by": [("sex", "race")],
    "weighted": [True],
    "pos_label": [0],
}


def decided(data="plain", by=("sex", "race"), weighted=False, method="predict"):
    """Return the arguments of a metric on predictions."""
    new = rows(data)
    model = trained(LogisticRegression(), "plain" if data == "missing" else data)
    return {
        "y_true": new.y,
        "y_pred": getattr(model, method)(rows().X if data == "missing" else new.X),
        "sensitive_features": new.frame[list(by)],
        "sample_weight": new.sample_weight if weighted else None,
    }


def on_predictions(metric, data="plain", by=("sex",), weighted=False, **params):
    method = params.pop("output", "predict")
    return metric(**decided(data, by, weighted, method), **params)


def on_criterion(kind, rate=RATE, reference=None, given=None, min_share=None, **params):
    gap = kind(rate, by="race", reference=reference, given=given, min_share=min_share)
    return on_predictions(gap, **params | {"by": ("race", "dept", "sex")})


def on_overall(rate=RATE, **params):
    return on_predictions(Overall(rate), **params)


def on_model(metric, model, data="plain", weighted=False, **params):
    new = rows(data)
    params = {"sensitive_columns": POSITIONS} | params
    params |= {"sample_weight": new.sample_weight} if weighted else {}
    result = metric(trained(model, data), new.X, **params)
    if hasattr(result, "risk"):
        result = public(result)
    return result, params.get("random_state")


def distances(data="plain", n=300, wide=0, amounts=False, outside=False, **params):
    new, rng = rows(data, 0, n), np.random.RandomState(0)
    X, y, predicted = new.X, new.y, np.where(rng.rand(n) < 0.2, new.y.iloc[0], new.y)
    if wide:
        noise = pd.DataFrame(rng.rand(n, wide)).add_prefix("n")
        X = new.frame.join(noise).assign(code=rng.randint(50, size=n).astype(str))
    if amounts:
        y, predicted = new.frame["x0"] + rng.rand(n), new.frame["x0"]
    if outside:
        params["sensitive_features"] = new.frame[["sex"]]
    else:
        params["sensitive_columns"] = POSITIONS
    return {
        "hfm": lambda: public(metrics.hfm(X, y, predicted, **params)),
        "set": lambda: public(
            metrics.set_distance(X, y if outside else None, **params)
        ),
        "random_state": params.get("random_state"),
    }


def scored(metric, data="plain", weighted=False, routed=False, **params):
    new, forest = rows(data), RandomForestClassifier(5, max_depth=3, random_state=0)
    columns = None if routed else POSITIONS
    scorer = metrics.make_fairness_scorer(metric, sensitive_columns=columns, **params)
    extra = {"sample_weight": new.sample_weight} if weighted else {}
    if not routed:
        copy = pickle.loads(pickle.dumps(scorer))
        return repr(scorer), partial(copy, trained(forest, data), new.X, new.y, **extra)
    with sklearn.config_context(enable_metadata_routing=True):
        extra = {"sensitive_features": new.frame[["sex", "race"]]}
        scorer.set_score_request(sensitive_features=True)
        return cross_validate(
            forest,
            new.X,
            new.y,
            scoring=scorer,
            cv=2,
            params=extra,
            error_score="raise",
        )["test_score"]


def described(limit):
    criterion, copy = limit.criterion, pickle.loads(pickle.dumps(limit))
    rate = getattr(criterion, "rate", None)
    return {
        "text": [repr(limit), str(criterion), repr(rate), limit.bound, limit.at_least],
        "equal": [copy == limit, hash(copy) == hash(limit)],
        "rate": [getattr(rate, k, None) for k in ("name", "numerator", "denominator")],
        "value": lambda: (
            criterion(**decided(by=("sex", "race", "dept")))
            if rate
            else criterion(
                trained(LogisticRegression()), rows().X, sensitive_columns=POSITIONS
            )
        ),
    }


def residuals(data="plain", parents=None, **params):
    train, X = rows(data), rows(data, 1, 60).X
    by_name = {"proxy": ["sex", "race"], "x0": ["proxy", "age"]}
    graph = parents or ({3: ["sex", "race"], 4: [3, 2]} if data == "array" else by_name)
    drawn = {
        k: params.pop(k) for k in ("random_state", "max_alternatives") if k in params
    }
    model = CausalResiduals(graph, **{"sensitive_columns": POSITIONS} | params).fit(
        train.X
    )
    return {
        "equations": behaviour(model.estimators_, np.zeros((0, 0))),
        "columns": [model.n_features_in_, getattr(model, "feature_names_in_", None)],
        "names": model.get_feature_names_out,
        "transform": partial(pickle.loads(pickle.dumps(model)).transform, X),
        "counterfactuals": partial(model.counterfactuals, X, **drawn),
        "risk": lambda: metrics.discriminative_risk(
            trained(LogisticRegression(), data),
            X,
            sensitive_columns=None,
            perturbation=model.counterfactuals,
        ),
    }


def simulated_data():
    base = {"n_samples": 50, "random_state": 0}
    axes = {
        "n_features": [1],
        "n_classes": [4],
        "direct_bias": [0],
        "proxy_bias": [3],
        "random_state": SEEDS,
    }
    yield from crossed("dataset", make_biased_classification, base, axes, mixes=3)


def group_metrics():
    options = {RATE: {}}
    for name in GAPS:
        options[name] = {
            "method": ["to_overall"],
            "agg": ["mean"] if "odds" in name else [],
        }
    for name in WEIGHTED_GAPS:
        options[name] = {
            "by": [("race",), ("age",), ("sex", "age"), ("age", "x0")],
            "group_weights": ["frequency", "inverse_frequency", "ones", {0: 1, 1: 3}],
            "output": ["predict_proba"],
            "continuous": [True],
        }
    for name, axes in options.items():
        base = {"metric": getattr(metrics, name)}
        yield from crossed(name, on_predictions, base, PREDICTIONS | axes, mixes=12)


def criteria():
    axes = PREDICTIONS | {"rate": RATES}
    yield from crossed("Overall", on_overall, {}, axes, mixes=8)
    axes |= {"reference": [1], "given": ["dept", ["dept", "sex"]], "min_share": [0.15]}
    for kind in Difference, Ratio:
        yield from crossed(kind.__name__, on_criterion, {"kind": kind}, axes, mixes=20)
    for name, some in limits().items():
        yield f"limit/{name}", partial(described, some[-1])


def risks_and_bounds():
    forest = RandomForestClassifier(7, max_depth=4, random_state=0)
    named = [("a", LogisticRegression()), ("b", DecisionTreeClassifier(random_state=0))]
    votes = {
        "boost": AdaBoostClassifier(n_estimators=6, random_state=0),
        "soft": VotingClassifier(named, voting="soft", weights=[2, 1]),
        "list": [member for _, member in named],
        "pruner": POAFPruner(
            forest, sensitive_columns=0, max_estimators=3, max_iter=2, random_state=0
        ),
        "vote": FairVotingClassifier(named, weights=[1, 2], voting="soft"),
    }
    shared = {
        "data": KINDS,
        "weighted": [True],
        "perturbation": {"random": "random", "function": flip},
        "max_alternatives": [2, None],
        "change_probability": [0.5],
        "random_state": SEEDS,
        "sensitive_columns": ["sex", ["sex", "age"], {"both": ["sex", "race"]}],
    }
    options = {
        "discriminative_risk": {
            "reduce": ["any", None],
            "model": {"pruner": votes["pruner"]},
        },
        "discriminative_risk_difference": {"reduce": ["any"], "min_share": [0.1]},
        "average_discriminative_risk": {"reduce": ["any"], "perturbation": ["random"]},
        "oracle_bounds": {"model": votes, "margin_aware": [False], "confidence": [0.9]},
        "tandem_risk_matrix": {"model": votes},
    }
    for name, axes in options.items():
        base = {"metric": getattr(metrics, name), "model": forest}
        yield from crossed(name, on_model, base, shared | axes, mixes=10)
    base = {
        "metric": metrics.discriminative_risk,
        "model": LinearRegression(),
        "tolerance": 0.2,
    }
    yield from crossed("regressor's risk", on_model, base, {"reduce": ["any"]})
    base = {"risk": 0.1, "n_samples": 500}
    axes = {
        "risk": [0, 1],
        "delta": [0.2],
        "n_hypotheses": {"9": 9, "huge": 10**400},
        "method": ["hoeffding"],
    }
    yield from crossed("pac_bound", metrics.pac_bound, base, axes, mixes=8)


def hfm():
    points = {
        "data": ["three", "tied", "array", "sparse", "text", "polars"],
        "wide": [12],
        "amounts": [True],
        "outside": [True],
        "scale": [None],
        "verbose": [1],
    }
    measured = points | {"metric": ["manhattan", "cosine"]}
    yield from crossed("hfm", distances, {}, measured, mixes=15)
    base = {"n": 30, "metric": "minkowski", "metric_params": {"p": 3}}
    axes = {"metric": {"function": lambda a, b, p: abs(a - b).max()}}
    yield from crossed("hfm minkowski", distances, base, axes)
    axes = {"method": ["sampled"], "wide": [12], "data": ["tied"]}
    yield from crossed("hfm large", distances, {"n": 6000}, axes, mixes=3)
    # Here None draws from the system's entropy, so it cannot be recorded.
    seeds = {"random_state": {k: seed for k, seed in SEEDS.items() if seed is not None}}
    base = {"method": "sampled", "sample_size": 60}
    yield from crossed("hfm sampled", distances, base, measured | seeds, mixes=8)
    base = {"method": "projection", "n_repeats": 3}
    axes = points | seeds | {"projection": ["single"], "n_neighbors": [2]}
    yield from crossed("hfm projection", distances, base, axes, mixes=8)


def scorers():
    measures = {name: name for name in (RATE, *GAPS, *WEIGHTED_GAPS, *OF_MODELS)}
    measures |= {name: some[-1].criterion for name, some in limits().items()}
    measures["function"] = metrics.equalized_odds_ratio
    axes = {
        "metric": measures,
        "data": ["three", "array"],
        "weighted": [True],
        "routed": [True],
    }
    yield from crossed("scorer", scored, {"metric": Ratio(RATE)}, axes, mixes=40)
    soft = partial(scored, "weighted_equalized_odds", response_method="predict_proba")
    yield "scorer/probabilities", soft
    yield "scorer/confidence", partial(scored, "c_tandem_bound", confidence=0.9)


def causal_residuals():
    axes = {
        "data": ["array", "text", "polars", "tied"],
        "estimator": {"tree": DecisionTreeRegressor(max_depth=3, random_state=0)},
        "max_alternatives": [2],
        "random_state": SEEDS,
        "sensitive_columns": [["sex", "race", "age"]],
        "parents": [{"dept": ["sex"], "x1": ["dept", "race"]}],
    }
    yield from crossed("residuals", residuals, {}, axes, mixes=10)


CASES = (
    simulated_data,
    group_metrics,
    criteria,
    risks_and_bounds,
    hfm,
    scorers,
    causal_residuals,
)
