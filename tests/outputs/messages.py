"""Bad and doubtful input, for the errors and the warnings that it gets."""

from functools import partial

import numpy as np
import pandas as pd
import sklearn
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_fairens as fairens
from sklearn_fairens import inspection, metrics
from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Limit,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.model_selection import best_within_limits
from sklearn_fairens.postprocessing import FrozenScore
from sklearn_fairens.preprocessing import CausalResiduals

from .crossing import crossed
from .data import RATE, TPR, public, rows, trained
from .models import observe


def some(options, *names):
    return {name: options[name] for name in names}


def fitted(
    kind,
    X,
    y,
    sample_weight=None,
    sensitive_features=None,
    groups=None,
    later=None,
    routed=False,
    **params,
):
    extra = {
        "sample_weight": sample_weight,
        "sensitive_features": sensitive_features,
        "groups": groups,
    }
    with sklearn.config_context(enable_metadata_routing=routed):
        model = kind(**params).fit(
            X, y, **{k: v for k, v in extra.items() if v is not None}
        )
    return observe(model, X if later is None else later)


X, y = rows(n=120).X, rows(n=120).y
SEX, FIRST_ROWS = X["sex"], X.index < 2
WORDS = SEX.map({0: "female", 1: "male"})
DATES = pd.Series(pd.date_range("2020-01-01", periods=len(X)))
LINEAR, FOREST = LogisticRegression(), RandomForestClassifier(3, max_depth=2)
MODEL, GAP = trained(LINEAR), Difference(RATE, by="sex")

ATTRIBUTES = {
    "constant": SEX * 0,
    "nan": SEX.mask(FIRST_ROWS),
    "inf": SEX.mask(FIRST_ROWS, np.inf),
    "stray": SEX.mask(FIRST_ROWS, 7),
    "case": WORDS.mask(FIRST_ROWS, "Male "),
    "typo": WORDS.mask(FIRST_ROWS, "femael"),
    "placeholder": WORDS.mask(FIRST_ROWS, "?"),
    "mixed": WORDS.astype(object).mask(FIRST_ROWS, 1),
    "dates": DATES,
    "names": "n" + X.index.to_series().astype(str),
    "continuous": X["age"],
    "scaled": (SEX - 0.4) / 0.49,
    "bins": pd.cut(X["age"], 2),
    "label": y,
}
TABLES = {f"sex {name}": X.assign(sex=values) for name, values in ATTRIBUTES.items()}
TABLES |= {
    "nan": X.assign(x0=X["x0"].mask(FIRST_ROWS)),
    "inf": X.assign(x0=X["x0"].mask(FIRST_ROWS, np.inf)),
    "text": X.assign(x0=X["x0"].astype(object).mask(FIRST_ROWS, "?")),
    "date": X.assign(x0=DATES),
    "twice": X.rename(columns={"race": "sex"}),
    "reordered": X[::-1],
    "empty": X[:0],
    "array": X.to_numpy(),
    "list": X.to_numpy().tolist(),
    "flat": SEX.to_numpy(),
    "none": None,
    "dict": X.to_dict("list"),
    "lacking": X.drop(columns="sex"),
}
LABELS = {
    "constant": y * 0,
    "short": y[:50],
    "amounts": X["x0"],
    "nan": y.mask(FIRST_ROWS),
    "none": None,
    "mixed": y.astype(object).mask(FIRST_ROWS, "1"),
    "two columns": np.c_[y, y],
    "column": y.to_frame(),
    "lone": y.mask(X.index == 0, 2),
    "spelling": y.map({0: "no", 1: "yes"}).mask(FIRST_ROWS, "Yes"),
    "signs": 2 * y - 1,
    "group": SEX,
    "bool": y > 0,
}
WEIGHTS = {
    "negative": -1.0 * FIRST_ROWS,
    "zero": 0.0 * FIRST_ROWS,
    "short": [1, 2],
    "one group": SEX,
    "nan": SEX.mask(FIRST_ROWS),
}
COLUMNS = {
    "none": None,
    "misspelt": "Sex",
    "far": 99,
    "twice": ["sex", "sex"],
    "values": SEX,
    "mask": [True, False],
    "empty": [],
    "overlap": {"a": "sex", "b": ["sex"]},
    "float": 0.5,
}
LIMITS = {
    "false": [False],
    "criterion": [GAP],
    "bare": GAP <= 0.1,
    "twice": [GAP <= 0.1, GAP <= 0.2],
    "unknown": [Difference(RATE, by="sexx") <= 0.1],
    "reference": [Ratio(RATE, by="sex", reference="x") >= 0.8],
    "contrary": [Overall(RATE) <= 0.1, Overall(RATE) >= 0.5],
    "continuous": [Difference(RATE, by="age") <= 0.1],
    "given": [Difference(RATE, by="sex", given="age") <= 0.1],
    "risk": [DiscriminativeRisk(by="race") <= 0.1],
}
MODELS = {
    "class": LogisticRegression,
    "regressor": LinearRegression(),
    "boosting": GradientBoostingClassifier(n_estimators=2),
    "neighbours": KNeighborsClassifier(),
    "fitted": MODEL,
    "frozen": FrozenEstimator(MODEL),
    "unfitted": FrozenEstimator(FOREST),
    "text": "tree",
    "empty": [],
}
SPLITS = {
    "one": 1,
    "many": 500,
    "shuffle": ShuffleSplit(2, random_state=0),
    "overlap": [(np.arange(120), np.arange(60))],
    "empty": [],
    "plain": KFold(2),
}

FIT = {"X": X, "y": y, "sensitive_columns": "sex", "random_state": 0}
LIMITED = FIT | {"limits": [GAP <= 0.2]}
# Axes that several estimators share. `later` is the X to predict for.
INPUTS = {
    "X": TABLES,
    "y": LABELS,
    "sample_weight": WEIGHTS,
    "sensitive_columns": COLUMNS,
    "pos_label": ["yes"],
    "limits": LIMITS,
    "later": some(TABLES, "lacking", "array", "text", "sex nan", "sex stray"),
}


def rules():
    rule = partial(fitted, fairens.FairDecisionClassifier, use_attribute=True)
    losses = {
        "name": "hinge",
        "shape": [[0, 1]],
        "negative": [[0, -1], [1, 0]],
        "flat": np.zeros((2, 2)),
        "gain": np.eye(2),
        "frame": pd.DataFrame(1 - np.eye(2), ["a", "b"]),
    }
    scores = {
        "score": FrozenScore("score"),
        "flat": FrozenScore(lambda X: np.zeros(len(X))),
        "labels": FrozenScore(MODEL.predict),
    }
    axes = INPUTS | {
        "loss": losses,
        "max_unfairness": {
            "number": 0.1,
            "name": {"parity": 0.1},
            "rate": {RATE: 0.1},
            "range": {"demographic_parity_ratio": 80},
        },
        "groups": {
            "one": SEX * 0,
            "short": [1],
            "nan": SEX.mask(FIRST_ROWS),
            "sex": SEX,
        },
        "sensitive_features": {"name": "sex", "short": SEX[:9], "both": SEX},
        "estimator": MODELS | scores,
        "cv": SPLITS,
        "confidence": [95, 0.99],
    }
    yield from crossed("bad rule", rule, LIMITED | {"estimator": LINEAR, "cv": 2}, axes)

    with sklearn.config_context(enable_metadata_routing=True):
        asking = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            LogisticRegression().set_fit_request(sample_weight=True),
        )
    base = LIMITED | {"routed": True, "sample_weight": 1 + SEX, "estimator": asking}
    axes = {"estimator": {"silent": LINEAR}, "groups": {"pairs": X.index // 2}}
    yield from crossed("bad routing", rule, base, axes)


def pruners():
    poaf, epaf = (partial(fitted, k) for k in (fairens.POAFPruner, fairens.EPAFPruner))
    base = FIT | {"estimator": FOREST, "max_estimators": 2, "max_iter": 1}
    axes = {
        "y": LABELS,
        "estimator": MODELS,
        "limits": LIMITS,
        "fairness": ["parity", RATE, Overall(RATE)],
        "voting": ["mean"],
        "validation_fraction": [0.001],
        "perturbation": {
            "same": lambda X, rng: X,
            "short": lambda X, rng: X[:5],
            "none": lambda X, rng: None,
        },
    }
    yield from crossed("bad poaf", poaf, base, axes)
    base = LIMITED | {"estimator": FOREST, "search": "published"}
    yield from crossed("bad published", poaf, base)
    base = FIT | {"estimator": [LINEAR, RidgeClassifier()], "voting": "refined"}
    yield from crossed(
        "bad epaf", epaf, base, {"voting": ["soft"], "n_partitions": [9]}
    )


def other_estimators():
    base = FIT | {
        "kind": fairens.FairVotingClassifier,
        "estimators": [("a", LINEAR), ("b", LINEAR)],
        "cv": 2,
    }
    members = {
        "bare": [LINEAR],
        "same": [("a", LINEAR)] * 2,
        "dropped": [("a", "drop")],
        "empty": [],
    }
    axes = {"weights": ["best", [1], [0, 0], [-1, 2]], "estimators": members}
    yield from crossed("bad voting", fitted, base, axes)
    base = LIMITED | {
        "kind": fairens.FairEnsembleClassifier,
        "estimator": LINEAR,
        "max_iter": 1,
        "n_folds": 2,
    }
    axes = {"estimator": MODELS, "confidence": [0.99], "cv": SPLITS}
    yield from crossed("bad ensemble", fitted, base, axes)
    base = FIT | {
        "kind": fairens.FaUCIClassifier,
        "hidden_layer_sizes": 2,
        "max_iter": 2,
    }
    axes = INPUTS | {
        "hidden_layer_sizes": [(0,)],
        "class_weight": [{5: 1}],
        "fairness": ["parity", {"race": GAP}, {}],
        "fairness_weight": [{"race": 1}, {"sex": -1}],
        "group_weights": ["equal", {"sex": "ones"}],
    }
    yield from crossed("bad fauci", fitted, base, axes)

    def residuals(X, **params):
        return CausalResiduals(**params).fit_transform(X)

    base = {"X": X, "parents": {"x0": ["sex"]}, "sensitive_columns": "sex"}
    graphs = [
        {},
        {"x0": ["x1", "sex"], "x1": ["x0"]},
        {"sex": ["x0"]},
        {"x9": ["sex"]},
        {"x0": "sex"},
        {"x0": ["x1"]},
    ]
    axes = {"X": TABLES, "parents": graphs, "estimator": {"classifier": LINEAR}}
    yield from crossed("bad residuals", residuals, base, axes)


def measures_of_predictions():
    base = {"y_true": y, "y_pred": MODEL.predict(X), "sensitive_features": SEX}
    features = ATTRIBUTES | {
        "none": None,
        "name": "sex",
        "short": SEX[:9],
        "dict": {"a": SEX, "b": WORDS},
        "array": X[["sex", "race"]].to_numpy(),
        "dummies": pd.get_dummies(X["race"]),
    }
    axes = {
        "y_true": LABELS,
        "y_pred": LABELS | {"name": "hired", "probabilities": MODEL.predict_proba(X)},
        "sample_weight": WEIGHTS,
        "pos_label": ["yes"],
        "sensitive_features": features,
    }
    for function in metrics.equalized_odds_ratio, metrics.weighted_equalized_odds:
        yield from crossed(f"bad {function.__name__}", function, base, axes)

    def findings(**params):
        return repr(inspection.audit(**params))

    axes = {
        "y_pred": some(LABELS, "constant", "amounts", "lone"),
        "sensitive_features": some(
            features, "none", "stray", "case", "constant", "continuous"
        ),
        "reference": ["x", {"race": 0}],
        "given": {"name": "dept", "values": X["dept"], "same": SEX},
        "y_score": {
            "short": [1],
            "nan": LABELS["nan"],
            "reversed": -X["x0"],
            "wide": X,
        },
        "group_probabilities": {"both": SEX / 2},
        "min_share": [0.9],
        "limits": LIMITS,
        "metrics": {"name": "f1", "array": lambda y, p: y},
    }
    yield from crossed("bad audit", findings, base, axes)
    shares = {
        "range": X["x0"],
        "constant": SEX * 0 + 0.5,
        "sum": {"a": SEX, "b": SEX},
        "text": WORDS,
    }
    axes = {"group_probabilities": shares}
    yield from crossed("bad guessed", findings, {"y_true": y, "y_pred": y}, axes)

    base = {"X": X, "y_true": y, "y_pred": 1 - y, "sensitive_columns": "sex"}
    tables = {
        "twins": X[["sex", "race"]],
        "alone": X[["sex"]],
        "huge": X.assign(x0=X["x0"] * 1e300),
    }
    axes = {
        "X": TABLES | tables,
        "y_pred": LABELS,
        "y_true": LABELS,
        "metric": ["precomputed", "nearest", "mahalanobis"],
        "sensitive_columns": [None],
        "target_type": ["continuous"],
    }
    yield from crossed("bad hfm", lambda **p: public(metrics.hfm(**p)), base, axes)


def measures_of_models():
    def bounds(**params):
        return public(metrics.oracle_bounds(**params))

    def score(metric=GAP, **params):
        return metrics.make_fairness_scorer(metric, **params)(MODEL, X, y)

    base = {"estimator": MODEL, "X": X, "sensitive_columns": "sex"}
    axes = {
        "X": TABLES,
        "sensitive_columns": COLUMNS,
        "tolerance": [1],
        "estimator": {"unfitted": LINEAR, "regressor": trained(LinearRegression())},
    }
    yield from crossed("bad risk", metrics.discriminative_risk, base, axes)
    yield from crossed("bad bounds", bounds, base, {"estimator": MODELS})
    axes = {
        "y": some(LABELS, "none", "spelling", "constant"),
        "metrics": [["parity"], "accuracy", [], [GAP <= 0.1]],
        "sensitive_columns": [None],
    }
    yield from crossed("bad report", inspection.fairness_report, base | {"y": y}, axes)
    importance = partial(inspection.unfairness_importance, n_repeats=1)
    axes = {
        "fairness": ["discriminative_risk", Difference(TPR)],
        "sensitive_columns": [None],
    }
    yield from crossed("bad importance", importance, base, axes)
    measures = {
        "name": "parity",
        "plain": "demographic_parity_ratio",
        "function": metrics.hfm,
        "limit": GAP <= 0.1,
        "bound": "c_tandem_bound",
    }
    axes = {"metric": measures, "response_method": ["predict_proba"], "colour": [1]}
    yield from crossed("bad scorer", score, {}, axes)


def declarations():
    def declared(kind, **params):
        return repr(kind(**params))

    def refit(**params):
        results = {
            "params": [{}, {}],
            "mean_test_a": np.array([0.5, np.nan]),
            "mean_test_b": np.array([-0.2, -0.1]),
        }
        return best_within_limits("a", **params)(results)

    axes = {
        "rate": ["recall", [], [RATE, RATE], 3],
        "by": [[], ["a", "a"], [[1]]],
        "min_share": [5],
        "reference": [[0, 1]],
        "kind": {"overall": Overall},
    }
    yield from crossed("bad criterion", declared, {"kind": Ratio, "rate": RATE}, axes)
    base = {"kind": Rate, "name": "r", "numerator": {"tp": 1}, "denominator": {"fn": 1}}
    axes = {
        "name": [1, RATE],
        "numerator": [{}, {"x": 1}, {"fp": -1}],
        "denominator": [{"tp": -1}],
    }
    yield from crossed("bad rate", declared, base, axes)
    axes = {
        "at_most": [{"b": -0.1}, {"c": 0.1}, {"a": 0.1}],
        "at_least": [{"b": 0.1}],
        "limits": {"bare": GAP <= 0.1, "absent": [GAP <= 0.1], "number": {"b": 0.1}},
    }
    yield from crossed("bad refit", refit, {}, axes)


def calls():
    score = FrozenScore("x0")
    cases = {
        "strict": lambda: GAP < 0.1,
        "direction": lambda: GAP >= 0.1,
        "percent": lambda: GAP <= 5,
        "range": lambda: 0.1 <= Overall(RATE) <= 0.2,
        "limit": lambda: Limit("gap", 0.1),
        "score predict": lambda: score.predict(X),
        "score classes": lambda: FrozenScore("x0", classes=[1]).decision_function(X),
        "score text": lambda: score.decision_function(TABLES["text"]),
        "score nan": lambda: score.decision_function(TABLES["nan"]),
        "score shape": lambda: FrozenScore(MODEL.predict_proba).decision_function(X),
        "unfitted": lambda: fairens.POAFPruner().predict(X),
        "front": lambda: inspection.ParetoFrontDisplay.from_estimator(MODEL),
        "pac": lambda: metrics.pac_bound(2, 10),
    }
    for name, case in cases.items():
        yield f"bad call/{name}", case


CASES = (
    rules,
    pruners,
    other_estimators,
    measures_of_predictions,
    measures_of_models,
    declarations,
    calls,
)
