"""The estimators on generated hard problems, against independent judges.

The parts are rule and others. Two numbers set the first problem and how many.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ..postprocessing.hard_problems import (
    GROUP_LIMITS,
    best_common_cut_off,
    best_group_cut_offs,
    best_randomised_rule,
    limits_of,
    make_problem,
)
from ..selection.hard_problem_trials import CLEARLY_WORSE, ESTIMATORS, trial
from .measure import show

# Twice each combination of the kinds of score, limits, loss and rule.
N_PROBLEMS = 336
ROUNDING, MOST_GAIN = 1e-9, 0.002


def judged(seed):
    problem = make_problem(seed)
    model, bounds = problem.fit(), problem.bounds
    quotas = {k: v for k, v in bounds.items() if k not in GROUP_LIMITS}
    each = None
    if not problem.blind and quotas != bounds:
        each = best_group_cut_offs(problem, bounds)
    met = model.limits_["met"].all()
    # What adding each limit takes off the loss. Only a group limit lets the rule treat
    # equal scores differently, so the first of those is counted apart.
    gains = {"first": 0, "other": 0}
    for name in bounds if met else ():
        rest = {k: v for k, v in bounds.items() if k != name}
        fewer = model.with_limits(limits_of(rest))
        kind = "first" if rest == quotas else "other"
        if fewer.limits_["met"].all():
            gains[kind] = max(gains[kind], fewer.loss_ - model.loss_)
    expected = problem.expected_loss(model.predict(problem.X))
    return gains | {
        "seed": seed,
        "rule": "blind" if problem.blind else "with the attribute",
        "scores": "banded" if problem.kind == "banded" else "not banded",
        "kind of loss": problem.loss,
        "positives": problem.y.sum(),
        "met": met,
        "loss": model.loss_,
        "common": best_common_cut_off(problem, bounds),
        "without group limits": best_common_cut_off(problem, quotas),
        "each": np.nan if each is None else each,
        "distance": expected - best_randomised_rule(problem, bounds),
    }


def summary(table):
    common, each = table["common"], table["each"]
    beaten = table["loss"] > each + ROUNDING
    return pd.Series(
        {
            "problems": len(table),
            "met": table["met"].sum(),
            "unmet, though brute force meets them": (
                ~table["met"] & (np.isfinite(common) | np.isfinite(each))
            ).sum(),
            "beaten by one cut-off": (table["loss"] > common + ROUNDING).sum(),
            "judged by a cut-off for each group": each.notna().sum(),
            "beaten by those": beaten.sum(),
            "of which with a loss over that without group limits": (
                beaten & (table["loss"] > table["without group limits"] + ROUNDING)
            ).sum(),
            "the first group limit lowers the loss": (table["first"] > MOST_GAIN).sum(),
            "another limit lowers the loss": (table["other"] > MOST_GAIN).sum(),
        }
    )


def rule(first=0, n_problems=N_PROBLEMS):
    table = pd.DataFrame([judged(seed) for seed in range(first, first + n_problems)])
    print(table.groupby("rule").apply(summary, include_groups=False).T.to_string())
    distances = table[table["met"]].groupby(["scores", "rule"])["distance"]
    show(
        "Expected loss over that of the linear programme, where the limits are met",
        distances.agg(["count", "median", "max"]).reset_index(),
    )
    show("Of all those", [table[table["met"]]["distance"].agg(["median", "max"])])
    gained = table[table[["first", "other"]].max(axis=1) > MOST_GAIN]
    show("Where a limit lowers the loss", gained)
    show(
        "The furthest from the programme", table[table["met"]].nlargest(12, "distance")
    )


def others(first=0, n_problems=N_PROBLEMS):
    seeds = range(first, first + n_problems)
    table = pd.DataFrame(
        {"estimator": name, "seed": seed} | trial(name, seed)
        for name in ESTIMATORS
        for seed in seeds
    )
    worse = table["over a constant"] > CLEARLY_WORSE
    table["worse"], table["worse, unwarned"] = worse, worse & ~table["warned"]
    table["selects most"] = (table["selected"] > 0.5) & (table["positives"] < 0.05)
    columns = ["met", "covered", "warned", "worse", "worse, unwarned", "selects most"]
    shares = table[columns].astype(float).assign(estimator=table["estimator"])
    show("The other estimators, judged on unseen rows", shares, mean_by="estimator")
    show("To look into", table[table["worse, unwarned"] | table["selects most"]])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    parts = [word for word in sys.argv[1:] if not word.isdigit()]
    with threadpool_limits(1):
        for part in parts or ["rule", "others"]:
            globals()[part](*sizes)
