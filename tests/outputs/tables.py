"""Audits, reports, importances, searches, and what the displays draw."""

from functools import partial

import numpy as np
from matplotlib.collections import LineCollection
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV

from sklearn_fairens import FairDecisionClassifier, POAFPruner, inspection
from sklearn_fairens.criteria import Difference, Overall, Rate, Ratio
from sklearn_fairens.metrics import make_fairness_scorer
from sklearn_fairens.model_selection import best_within_limits

from .crossing import crossed
from .data import (
    KINDS,
    POSITIONS,
    RATE,
    SEEDS,
    TPR,
    flip,
    limits,
    rows,
    trained,
)
from .measures import decided

ROWS = {
    "data": ["three", "labels", "rare", "tiny"],
    "weighted": [True],
    "pos_label": [0],
}
FOREST = RandomForestClassifier(8, max_depth=3, random_state=0)
NET_GAIN = Rate("net gain", {"tp": 1, "fp": -1}, {"tp": 1, "fp": 1})


def drawn(display):
    ax = display.ax_
    legends = [*display.figure_.legends, *filter(None, [ax.get_legend()])]
    texts = [
        ax.title,
        ax.xaxis.label,
        ax.yaxis.label,
        *ax.texts,
        *ax.get_xticklabels(),
        *ax.get_yticklabels(),
    ]
    texts += [text for legend in legends for text in legend.get_texts()]
    return {
        "texts": [repr((t.get_text(), t.get_position())) for t in texts],
        "frame": np.array([ax.get_xlim(), ax.get_ylim(), ax.figure.get_size_inches()]),
        "lines": [
            (
                line.get_xydata(),
                repr((line.get_color(), line.get_marker(), line.get_linestyle())),
            )
            for line in ax.lines
        ],
        "bars": [
            (bar.get_bbox().get_points(), bar.get_facecolor()) for bar in ax.patches
        ],
        "collections": [
            (
                c.get_segments() if isinstance(c, LineCollection) else c.get_offsets(),
                c.get_edgecolor(),
            )
            for c in ax.collections
        ],
    }


def audited(
    data="plain",
    by=("sex", "race"),
    weighted=False,
    labelled=True,
    scores=None,
    guessed=None,
    plot=False,
    **params,
):
    if "'sex'" in str(params.get("limits")):
        by = "sex", "race"
    if params.get("given") or "given" in str(params.get("limits")):
        by = (*by, "dept")
    params |= decided(data, by, weighted) | ({} if labelled else {"y_true": None})
    if scores:
        values = decided(data, method=scores)["y_pred"]
        params["y_score"] = values[:, 1] if values.shape[1:] == (2,) else values
    if guessed:
        frame = rows(data).frame
        shares = (
            LogisticRegression()
            .fit(frame[["proxy"]], frame[guessed])
            .predict_proba(frame[["proxy"]])
        )
        columns = {f"g{i}": column for i, column in enumerate(shares.T)}
        params |= {
            "group_probabilities": columns if guessed == "race" else shares[:, 1],
            "sensitive_features": None,
        }
    result = inspection.audit(**params)
    if plot:
        return drawn(
            inspection.GroupRatesDisplay.from_audit(result, None if guessed else by[0])
        )
    names = "by_group", "summary", "limits", "by_stratum", "left_out"
    return {name: getattr(result, name) for name in names} | {
        "findings": partial(repr, result),
        "page": partial(result.to_html, title="A <b> & c"),
    }


def inspected(
    function, data="plain", model=None, weighted=False, outside=None, **params
):
    new = rows(data)
    params = {"sensitive_columns": POSITIONS} | params
    if outside:
        params |= {"sensitive_columns": None, "sensitive_features": new.frame[outside]}
    params |= {"sample_weight": new.sample_weight} if weighted else {}
    result = function(
        trained(model or LogisticRegression(), data), new.X, new.y, **params
    )
    if hasattr(result, "ax_"):
        result = drawn(result)
    return result, params.get("random_state")


def searched(**rule):
    gap, ratio = Difference(RATE, by="sex"), Ratio(TPR, by="sex")
    scoring = {
        "accuracy": "accuracy",
        str(gap): make_fairness_scorer(gap),
        "ratio": make_fairness_scorer(ratio),
    }
    refit = best_within_limits("accuracy", **rule)
    search = trained(
        GridSearchCV(
            LogisticRegression(),
            {"C": [1e-3, 0.01, 1]},
            scoring=scoring,
            refit=refit,
            cv=2,
        )
    )
    return {
        "best": [search.best_index_, repr(refit)],
        "scores": {k: v for k, v in search.cv_results_.items() if "test" in k},
        "plot": lambda: drawn(inspection.ParetoFrontDisplay.from_estimator(search)),
        "ratio": lambda: drawn(
            inspection.ParetoFrontDisplay.from_search(
                search, score="accuracy", fairness="ratio"
            )
        ),
    }


def bounds_plot(**params):
    display = inspection.BoundsDisplay.from_estimator(
        trained(FOREST), rows().X, sensitive_columns="sex", **params
    )
    return drawn(display)


def front_plot(kind, **params):
    model = trained(kind(sensitive_columns=POSITIONS, random_state=0, **params))
    return drawn(inspection.ParetoFrontDisplay.from_estimator(model))


def audits():
    options = {
        "labelled": [False],
        "reference": [{"race": 1}],
        "given": ["dept"],
        "min_share": [0.12],
        "confidence": [0.8],
    }
    limited = "ratio", "reference", "given", "min_share", "window", "precision"
    axes = {
        "by": [("sex", "race")],
        "scores": ["predict_proba", "decision_function"],
        "limits": {name: limits()[name] for name in limited},
        "metrics": {
            "function": f1_score,
            "dict": {"net": NET_GAIN, "mean": lambda y, p, **_: np.mean(y == p)},
        },
    }
    base = {"by": ("race",)}
    yield from crossed("audit", audited, base, ROWS | options | axes, mixes=14)
    axes = options | {"guessed": ["race"], "data": ["labels"]}
    yield from crossed("audit plot", audited, base | {"plot": True}, axes)
    axes = {
        "guessed": ["sex"],
        "weighted": [True],
        "labelled": [False],
        "data": ["three"],
        "reference": ["g1"],
        "min_share": [0.12],
        "limits": {"ratio": Ratio(RATE) >= 0.8},
    }
    yield from crossed("audit guessed", audited, {"guessed": "race"}, axes, mixes=5)
    yield "audit/missing", partial(audited, "missing")


def reports():
    report = partial(inspected, inspection.fairness_report)
    chosen = {
        "names": [
            "accuracy",
            "hfm_ratio",
            "weighted_disparate_impact",
            "equal_opportunity_ratio",
        ],
        "criteria": [some[-1].criterion for some in limits().values()][2:],
        "overall": [Overall(TPR)],
    }
    axes = ROWS | {
        "data": [*KINDS, "tiny"],
        "sensitive_columns": [POSITIONS, "age"],
        "outside": [["sex", "race", "dept"]],
        "metrics": chosen,
        "model": {"constant": DummyClassifier()},
        "perturbation": {"random": "random", "function": flip},
        "random_state": SEEDS,
    }
    base = {"sensitive_columns": {"race": 1}}
    yield from crossed("report", report, base, axes, mixes=12)
    yield "report/criteria", partial(report, metrics=chosen["criteria"])


def importances():
    importance = partial(inspected, inspection.unfairness_importance)
    criteria = {"ratio": Ratio(TPR, by="race"), "given": limits()["given"][0].criterion}
    axes = ROWS | {
        "data": KINDS,
        "outside": ["sex"],
        "fairness": criteria,
        "sensitive_columns": [{"both": ["sex", "race"]}],
        "random_state": SEEDS,
    }
    yield from crossed("importance", importance, {"n_repeats": 2}, axes, mixes=6)


def plots():
    rates = partial(inspected, inspection.GroupRatesDisplay.from_estimator)
    axes = ROWS | {
        "sensitive_columns": [POSITIONS],
        "reference": [1],
        "rates": {"own": ["precision", NET_GAIN]},
    }
    yield from crossed("rates", rates, {"sensitive_columns": "race"}, axes, mixes=2)
    axes = {"show_printed": [False], "confidence": [0.9]}
    yield from crossed("bounds", bounds_plot, {}, axes)
    goals = {
        "limits": {name: limits()[name] for name in ("ratio", "quota")},
        "loss": ["balanced_error"],
    }
    base = {"kind": POAFPruner, "estimator": FOREST, "max_estimators": 3, "max_iter": 3}
    yield from crossed("front", front_plot, base, goals | {"max_unfairness": [0.05]})
    base = {
        "kind": FairDecisionClassifier,
        "estimator": LogisticRegression(),
        "use_attribute": True,
        "limits": limits()["gap"],
    }
    yield from crossed("frontier", front_plot, base, goals)


def searches():
    gap = Difference(RATE, by="sex")
    axes = {
        "at_most": {"met": {gap: 0.3}, "unmet": {gap: 0}},
        "at_least": {"ratio": {"ratio": 0.7, "accuracy": 0.6}},
        "limits": {
            "list": [gap <= 0.3],
            "dict": {"ratio": Ratio(TPR, by="sex") >= 0.7},
        },
    }
    yield from crossed("search", searched, {}, axes)


CASES = audits, reports, importances, plots, searches
