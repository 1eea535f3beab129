"""Every estimator under its options: what it learns, and what it predicts."""

from functools import partial

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedBaggingClassifier, RUSBoostClassifier
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import sklearn_fairens as fairens
from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.postprocessing import FrozenScore

from .crossing import crossed
from .data import (
    KINDS,
    POSITIONS,
    RATE,
    SEEDS,
    TEXTS,
    TPR,
    flip,
    limits,
    rows,
    suited,
    trained,
)
from .models import observe


def fit(kind, data="plain", frozen=False, weighted=False, grouped=False, **params):
    """Fit an estimator. `outside` names the attributes to pass beside X."""
    train, new = rows(data), rows(data, 1, 150)
    outside, then = params.pop("outside", None), params.pop("then", None)
    y = train.y if params.pop("labelled", True) else None

    def inner(model):
        if not frozen:
            return suited(model, data)
        model = trained(model, data, seed=0 if frozen == "seen" else 2)
        if isinstance(model, list):
            return [FrozenEstimator(member) for member in model]
        return FrozenEstimator(model)

    if not isinstance(params.get("estimator"), FrozenScore | None):
        params["estimator"] = inner(params["estimator"])
    if data in TEXTS and "group_estimator" in params:
        picked = make_column_transformer(("passthrough", ["proxy", "x0"]))
        params["group_estimator"] = make_pipeline(picked, params["group_estimator"])
    if "estimators" in params:
        params["estimators"] = [
            (f"m{i}", m if m == "drop" else inner(m))
            for i, m in enumerate(params["estimators"])
        ]
    if data in ("array", "sparse"):
        params["sensitive_columns"] = POSITIONS
    if isinstance(params.get("cv"), partial):
        params["cv"] = list(params["cv"](train.frame))
    extra = {"sample_weight": train.sample_weight} if weighted else {}
    extra |= {"groups": train.groups} if grouped else {}
    if outside:
        extra["sensitive_features"] = train.frame[outside]
        params["sensitive_columns"] = None
        if kind is fairens.POAFPruner or kind is fairens.FairVotingClassifier:
            params.setdefault("fairness", "equal_opportunity_difference")
    model = kind(**{"sensitive_columns": ["sex", "race"], "random_state": 0} | params)
    found = observe(model.fit(train.X, y, **extra), new.X)
    found["score"] = partial(model.score, new.X, new.y)
    return found | (then(model, new) if then else {})


def other_rules(model, new):
    """What a fitted rule offers besides its decisions."""
    found = {"frontier": lambda: model.frontier_}
    for name in "loose", "window", None:
        found[name] = lambda n=name: observe(model.with_limits(limits().get(n)), new.X)
    found["no attribute"] = lambda: model.predict(new.frame.drop(columns="sex"))
    return found | {"unknown attribute": lambda: model.explain(rows("missing", 1).X)}


class MeanGap:
    """A user's own penalty."""

    def value_and_gradient(self, proba, y, sensitive, sample_weight):
        signs = np.where(np.ravel(sensitive) > 0, 1, -1) / len(proba)
        slopes = np.zeros_like(proba)
        slopes[:, -1] = signs
        gap = (slopes * proba).sum()
        return gap**2, 2 * gap * slopes


def margin(X):
    return 600 + 40 * np.asarray(X["x0"] + X["proxy"])


LINEAR, TREE = LogisticRegression(), DecisionTreeClassifier(max_depth=3)
FOREST = ensemble.RandomForestClassifier(9, max_depth=4)
MEMBERS = [
    LINEAR,
    clone(TREE).set_params(random_state=0),
    DecisionTreeClassifier(min_samples_leaf=9, max_features=2),
]
MODELS = {
    "tree": TREE,
    "ridge": RidgeClassifier(),
    "deep": ensemble.ExtraTreesClassifier(5),
    "pipeline": make_pipeline(StandardScaler(), LINEAR),
}
GAP = {"limits": limits()["gap"]}
FOLDS = {
    "3": 3,
    "splitter": KFold(3, shuffle=True, random_state=0),
    "list": partial(KFold(2).split),
}
IN_TIME = {"time": TimeSeriesSplit(3)}
FAIRNESS = {
    "parity": "demographic_parity_difference",
    "odds": "equalized_odds_ratio",
    "weighted": "weighted_demographic_parity",
    "impact": "weighted_disparate_impact",
    "precision": Difference("precision", by="sex"),
    "reference": Ratio(TPR, by="race", reference=0),
}
SHORTHAND = {
    "parity": {"demographic_parity_difference": 0.2},
    "weighted": {"weighted_demographic_parity": 0.1},
}
LOSSES = {
    "balanced": "balanced_error",
    "f1": "f1",
    "matrix": [[0, 1], [4, 0]],
    "frame": pd.DataFrame([[0, 3], [1, 0]], index=[1, 0], columns=[1, 0]),
}

# Axes that several estimators share.
ROWS = {"data": KINDS, "weighted": [True], "grouped": [True], "random_state": SEEDS}
LIMITS = ROWS | {"limits": limits(), "outside": [["sex", "race", "dept"]]}
GOALS = LIMITS | {"loss": LOSSES, "pos_label": [0]}
RISK = {
    "perturbation": {"random": "random", "function": flip},
    "max_alternatives": [2],
    "accuracy_weight": [0, 0.9, 1],
    "frozen": [True],
    "n_jobs": [2],
}
EXTREMES = {"data": ["large", "tiny", "many"], "sensitive_columns": [["sex", "age"]]}


def pruners():
    named = [(f"m{i}", member) for i, member in enumerate(MEMBERS)]
    ensembles = {
        "deep": ensemble.ExtraTreesClassifier(10),
        "bagging": ensemble.BaggingClassifier(TREE, 10, max_features=0.7),
        "linear": ensemble.BaggingClassifier(LINEAR, 6, max_samples=0.2),
        "boost": ensemble.AdaBoostClassifier(n_estimators=10),
        "voting": ensemble.VotingClassifier(named, voting="soft", weights=[1, 2, 2]),
        "list": MEMBERS,
        "pipeline": make_pipeline(StandardScaler(), FOREST),
        "search": GridSearchCV(FOREST, {"max_depth": [2, 3]}, cv=2),
        "balanced": BalancedBaggingClassifier(TREE, 6),
        "rus": RUSBoostClassifier(n_estimators=6),
    }
    voting = {"voting": ["soft", "refined"]}
    pruning = (
        RISK
        | voting
        | {
            "estimator": ensembles,
            "max_estimators": [1, 0.5, 50],
            "validation_fraction": [0.3],
            "verbose": [1],
        }
    )
    epaf = {"kind": fairens.EPAFPruner, "estimator": FOREST, "max_estimators": 4}
    axes = ROWS | pruning | {"n_partitions": [2, 3]}
    yield from crossed("epaf", fit, epaf, axes, mixes=18)

    poaf = epaf | {"kind": fairens.POAFPruner, "max_iter": 4}
    axes = GOALS | pruning | {"fairness": FAIRNESS}
    yield from crossed("poaf", fit, poaf, axes, mixes=30)
    unbounded = voting | {"max_iter": [None]}
    axes = EXTREMES | unbounded | {"max_unfairness": SHORTHAND | {"0.05": 0.05}}
    yield from crossed("poaf alone", fit, poaf, axes)
    base = poaf | {"search": "published"}
    yield from crossed("poaf published", fit, base, ROWS | RISK | unbounded, mixes=12)
    wide = ensemble.ExtraTreesClassifier(70, max_depth=3)
    base = poaf | {"estimator": wide, "max_estimators": 35, "max_iter": 1}
    yield from crossed("poaf wide", fit, base, {"data": ["three"]})
    yield from crossed("poaf default", fit, poaf | {"estimator": None, "data": "messy"})


def votes():
    vote = {"kind": fairens.FairVotingClassifier, "estimators": MEMBERS, "cv": 2}
    axes = {"fairness": FAIRNESS, "cv": FOLDS, "voting": ["soft", "hard"]}
    yield from crossed("voting", fit, vote, GOALS | RISK | axes, mixes=16)
    axes = {
        "weighted": [True],
        "voting": ["soft"],
        "weights": ["uniform", [1, 0, 2]],
        "data": ["three"],
    }
    base = vote | {"weights": "tandem"}
    yield from crossed("voting weights", fit, base, RISK | axes, mixes=8)
    members = {
        "dropped": [LINEAR, "drop", TREE],
        "trees": [TREE] * 3,
        "neighbours": [KNeighborsClassifier(), RidgeClassifier(), TREE],
    }
    axes = {
        "data": ["tiny", "sorted"],
        "estimators": members,
        "cv": IN_TIME | {"5": 5},
        "max_unfairness": SHORTHAND,
    }
    yield from crossed("voting more", fit, vote, axes, mixes=4)


def ensembles():
    fair = GAP | {
        "kind": fairens.FairEnsembleClassifier,
        "estimator": LINEAR,
        "max_iter": 3,
        "n_folds": 2,
    }
    axes = {
        "estimator": MODELS,
        "cv": FOLDS,
        "confidence": [0.8],
        "verbose": [1],
        "n_jobs": [2],
    }
    yield from crossed("ensemble", fit, fair, GOALS | axes, mixes=20)
    axes = {
        "data": ["large", "tiny"],
        "max_iter": [10],
        "cv": IN_TIME,
        "max_unfairness": SHORTHAND,
        "limits": {"none": None},
    }
    yield from crossed("ensemble alone", fit, fair, axes)
    base = fair | {"data": "rare", "limits": [Ratio(RATE, by="sex") >= 0.8]}
    yield from crossed("ensemble rare", fit, base)
    base = fair | {"estimator": None, "max_iter": 1, "data": "messy", "weighted": True}
    yield from crossed("ensemble default", fit, base)


def rules():
    default = GAP | {"kind": fairens.FairDecisionClassifier, "cv": 2}
    base = default | {"data": "messy", "weighted": True, "sensitive_columns": "sex"}
    yield from crossed("rule default", fit, base)

    scores = {
        "score column": FrozenScore("x0"),
        "score reversed": FrozenScore(3, classes=(1, 0)),
        "score function": FrozenScore(margin),
    }
    mixed = GOALS | {
        "estimator": MODELS | scores,
        "frozen": [True, "seen"],
        "confidence": [0.8],
        "cv": FOLDS,
        "n_jobs": [2],
    }
    alone = {
        "cv": IN_TIME,
        "data": ["large", "tiny"],
        "limits": {"none": None},
        "sensitive_columns": ["sex"],
    }
    blind = default | {"estimator": LINEAR, "group_estimator": LINEAR}
    aware = blind | {"use_attribute": True}
    yield from crossed("blind", fit, blind, mixed, mixes=22)
    yield from crossed("aware", fit, aware, mixed | {"outside": []}, mixes=22)
    yield from crossed("blind later", fit, blind | {"then": other_rules})
    axes = {"data": ["three"], "keep_rows": [False]}
    yield from crossed("aware later", fit, aware | {"then": other_rules}, axes)
    for name, rule in ("blind", blind), ("aware", aware):
        yield from crossed(f"{name} alone", fit, rule, alone)
        axes = {"data": ["missing"], "max_unfairness": SHORTHAND}
        yield from crossed(f"{name} trees", fit, rule | {"estimator": TREE}, axes)
        base = rule | {"labelled": False, "frozen": True}
        yield from crossed(f"{name} unlabelled", fit, base, {"data": ["three"]})


def networks():
    fauci = {
        "kind": fairens.FaUCIClassifier,
        "hidden_layer_sizes": (6,),
        "max_iter": 20,
        "batch_size": 100,
        "learning_rate_init": 0.03,
    }
    network = {
        "data": [kind for kind in KINDS if kind not in TEXTS],
        "early_stopping": [True],
        "pos_label": [0],
        "activation": ["tanh", "logistic", "identity"],
        "class_weight": ["balanced"],
        "hidden_layer_sizes": [(), (5, 3)],
    }
    yield from crossed("fauci limits", fit, fauci, LIMITS | network, mixes=20)
    penalties = FAIRNESS | {
        "object": MeanGap(),
        "risk": "discriminative_risk",
        "weighted odds": "weighted_equalized_odds",
        "dict": {"sex": MeanGap(), ("sex", "race"): Difference(TPR)},
    }
    axes = {
        "sensitive_columns": [["sex", "age"]],
        "fairness": penalties,
        "penalty_on": ["probabilities"],
        "temperature": [1.0],
    }
    yield from crossed("fauci", fit, fauci, ROWS | network | axes, mixes=20)
    axes = {
        "alpha": [0.01],
        "fairness_weight": [0, 30, {"sex": 2, "race": 0.5}],
        "batch_size": ["auto"],
        "group_weights": ["frequency", "inverse_frequency", "ones"],
        "shuffle": [False],
        "verbose": [True],
        "class_weight": [{0: 1, 1: 3}],
        "continuous": [["race"]],
    }
    yield from crossed("fauci more", fit, fauci, EXTREMES | axes, mixes=12)
    axes = {
        "data": ["rare"],
        "early_stopping": [True],
        "hidden_layer_sizes": [(60, 30)],
        "learning_rate_init": [1e3],
        "limits": {"risk": limits()["risk"]},
    }
    yield from crossed("fauci long", fit, fauci | GAP | {"max_iter": 120}, axes)


CASES = pruners, votes, ensembles, rules, networks
