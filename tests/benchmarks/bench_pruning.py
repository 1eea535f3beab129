"""Quality, speed and size of the pruners under the standard protocol."""

import pickle
import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline

from sklearn_fairens import EPAFPruner, POAFPruner
from sklearn_fairens.criteria import DiscriminativeRisk
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import demographic_parity_difference, discriminative_risk

from ..real_data import SEEDS, load, make_encoder, make_forest, split
from .measure import median_times, peak_bytes, show

VOTINGS = "hard", "soft", "refined"


def random_eleven(forest, X, y, seed):
    """Return the hard vote of 11 random trees: EPAF with nothing left to choose."""
    forest = pickle.loads(pickle.dumps(forest))
    kept = np.random.default_rng(seed).choice(100, 11, replace=False)
    forest[-1].estimators_ = [forest[-1].estimators_[i] for i in kept]
    return EPAFPruner(FrozenEstimator(forest), sensitive_columns="sex").fit(X, y)


def describe(model, X, y, attribute, blind=False):
    rows = X.drop(columns=attribute) if blind else X
    shares, predicted = model.predict_proba(rows), model.predict(rows)
    scores = shares[:, 1] if shares.shape[1] == 2 else shares
    return {
        "accuracy": np.mean(predicted == y),
        "DR": 0
        if blind
        else discriminative_risk(model, X, sensitive_columns=attribute),
        "AUC": roc_auc_score(y, scores, multi_class="ovr"),
        "log loss": log_loss(y, shares),
        "parity gap": demographic_parity_difference(
            y, predicted, sensitive_features=X[attribute]
        ),
    }


def cases():
    yield "Adult", *load("adult"), "sex"
    yield "COMPAS", *load("compas"), "sex"
    yield "law", *load("law"), "white"


def quality():
    compare(cases())


def three_classes():
    """Defendants by their number of prior offences: none, up to three, or more."""
    X, _ = load("compas")
    y = np.digitize(X.pop("priors_count"), [1, 4])
    compare([("COMPAS, three classes", X, y, "sex")], ["POAF"])


def compare(cases, pruners=("POAF", "EPAF")):
    for name, *table, attribute in cases:
        rows = []
        for seed in SEEDS:
            X, X_test, y, y_test = split(*table, seed)
            forest = make_forest(seed).fit(X, y)
            common = {
                "estimator": FrozenEstimator(forest),
                "sensitive_columns": attribute,
                "random_state": seed,
            }
            models = {"forest": forest}
            for label in pruners:
                Pruner = POAFPruner if label == "POAF" else EPAFPruner
                for voting in VOTINGS:
                    pruner = Pruner(voting=voting, **common)
                    models[f"{label}, {voting}"] = pruner.fit(X, y)
            no_risk = [DiscriminativeRisk() <= 0]
            pruner = POAFPruner(voting="refined", limits=no_risk, **common).fit(X, y)
            models["POAF, refined, DR 0"] = pruner.to_sklearn()
            if name in ("Adult", "COMPAS"):
                models["random 11"] = random_eleven(forest, X, y, seed)
            blind = make_forest(seed).set_params(
                randomforestclassifier__n_estimators=11
            )
            models["blind"] = blind.fit(X.drop(columns=attribute), y)
            rows += [
                {"model": label} | describe(m, X_test, y_test, attribute, m is blind)
                for label, m in models.items()
            ]
        show(f"{name}: 11 members, test rows", rows, mean_by=["model"])


def pruning(ensemble, X, y, weights=None, Pruner=POAFPruner, **params):
    params = {"sensitive_columns": "sex", "random_state": 0} | params
    return partial(Pruner(FrozenEstimator(ensemble), **params).fit, X, y, weights)


def fit_ratios(case, ensemble, X, y, settings, repeats=1):
    jobs = {"predict": lambda: (ensemble.predict(X), ensemble.predict(X))}
    for label, params in settings.items():
        jobs[f"POAF, {label}"] = pruning(ensemble, X, y, **params)
        jobs[f"EPAF, {label}"] = pruning(ensemble, X, y, Pruner=EPAFPruner, **params)
    seconds = median_times(jobs, repeats, time.process_time)
    base = seconds.pop("predict")
    show(
        f"{case}: fit's CPU time over that of two predicts, {base:.2f} s",
        [{"pruner": name, "ratio": value / base} for name, value in seconds.items()],
    )


def speed():
    X, _, y, _ = split(*load("adult"), 0)
    settings = {voting: {"voting": voting} for voting in VOTINGS}
    weights = np.random.default_rng(0).exponential(size=len(y))
    settings["real weights"] = {"weights": weights}
    fit_ratios("Adult", make_forest(0).fit(X, y), X, y, settings, repeats=3)


def other_ensembles():
    X, _, y, _ = split(*load("adult"), 0)
    boosted = make_pipeline(make_encoder(), AdaBoostClassifier(n_estimators=100))
    fit_ratios("AdaBoost", boosted.fit(X, y), X, y, {"hard": {}})
    y = y + pd.Series(np.where(X.pop("hours-per-week") > 40, " long", ""), X.index)
    fit_ratios("four classes", make_forest(0).fit(X, y), X, y, {"hard": {}})


def simulated_forest(X, y):
    trees = RandomForestClassifier(min_samples_leaf=5, max_samples=2000, random_state=0)
    return trees.fit(X, y)


def growth():
    X, y = make_biased_classification(100_000, random_state=0)
    forest, rows = simulated_forest(X[:10_000], y[:10_000]), []
    for voting in VOTINGS:
        jobs = {n: pruning(forest, X[:n], y[:n], voting=voting) for n in (10**4, 10**5)}
        seconds = median_times(jobs, 1, time.process_time).values()
        sizes = [peak_bytes(job) / 1e6 for job in jobs.values()]
        names = "10,000 rows, s", "100,000, s", "10,000 rows, MB", "100,000, MB"
        rows.append(
            {"voting": voting} | dict(zip(names, [*seconds, *sizes], strict=True))
        )
    show("POAF on ten times the rows", rows)


def many():
    """Many classes, groups or attributes, on 10,000 simulated rows."""
    rng, jobs = np.random.default_rng(0), {}
    limit = {"max_unfairness": {"demographic_parity_difference": 0.1}}
    for n_classes, params in (100, {}), (20, limit), (2, {}):
        X, y = make_biased_classification(10_000, n_classes=n_classes, random_state=0)
        label = f"{n_classes} classes{', limit' * bool(params)}"
        jobs[label] = pruning(simulated_forest(X, y), X, y, **params)
    more = {f"flag{i}": rng.integers(2, size=len(X)) for i in range(4)}
    X = X.assign(**more)
    columns = ["sex", "race", *more]
    forest = simulated_forest(X, y)
    jobs["6 attributes, limit"] = pruning(
        forest, X, y, sensitive_columns=columns, **limit
    )
    for n_groups in 500, 1000:
        pruner = POAFPruner(FrozenEstimator(forest), random_state=0, **limit)
        groups = rng.integers(n_groups, size=len(X)).astype(str)
        jobs[f"{n_groups} groups, limit"] = partial(pruner.fit, X, y, None, groups)
    rows = []
    for label, job in jobs.items():
        start, outcome = time.process_time(), "fitted"
        try:
            with warnings.catch_warnings(action="ignore"):
                job()
        except ValueError as error:
            outcome = str(error)[:90]
        rows.append({"case": label, "s": time.process_time() - start, "": outcome})
    show("POAF's CPU time", rows)


def deployment():
    X, X_test, y, _ = split(*load("adult"), 0)
    encoder, forest = make_forest(0).fit(X, y)
    names = encoder.get_feature_names_out()
    sex = {"sex": [i for i, name in enumerate(names) if "sex_" in name]}
    pruner = POAFPruner(FrozenEstimator(forest), sensitive_columns=sex, random_state=0)
    small = pruner.fit(encoder.transform(X), y).pruned_estimator_
    encoded = encoder.transform(X_test)
    seconds = median_times(
        {
            "forest": lambda: forest.predict(encoded),
            "small": lambda: small.predict(encoded),
        },
        repeats=15,
    )
    size = len(pickle.dumps(small)) / len(pickle.dumps(forest))
    show(
        "pruned_estimator_ against the forest",
        [
            {
                "share of pickle size": size,
                "times faster": seconds["forest"] / seconds["small"],
            }
        ],
    )


if __name__ == "__main__":
    parts = (
        "quality",
        "three_classes",
        "speed",
        "other_ensembles",
        "growth",
        "many",
        "deployment",
    )
    for part in sys.argv[1:] or parts:
        globals()[part]()
