"""Populations whose true metrics are known, for checks of coverage."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from sklearn_fairens import metrics

# For each group: its rows, share of positives, and true and false positive rate.
SCENARIOS = {
    "fair": [(500, 0.4, 0.7, 0.2)] * 2,
    "fair, five groups": [(n, 0.4, 0.7, 0.2) for n in (600, 200, 100, 70, 30)],
    "fair, a group of 30": [(970, 0.4, 0.7, 0.2), (30, 0.4, 0.7, 0.2)],
    "unfair": [(500, 0.5, 0.8, 0.3), (500, 0.3, 0.6, 0.1)],
    "unfair, a group of 30": [(970, 0.5, 0.8, 0.3), (30, 0.2, 0.5, 0.05)],
}
GROUP_METRICS = [
    name
    for name in metrics.__all__
    if name.endswith(("difference", "ratio")) or "weighted" in name
    if "risk" not in name
]


class ThresholdByGroup(BaseEstimator):
    """Says 1 where a uniform column is below the rate for the row's group and label."""

    def __init__(self, scenario):
        self.scenario = scenario

    def predict(self, X):
        group, label, draw = np.asarray(X).T
        rates = np.array(self.scenario)[:, [3, 2]]
        return (draw < rates[group.astype(int), label.astype(int)]).astype(int)


def sample(scenario, rng):
    sizes, base, _, _ = np.transpose(scenario)
    group = np.repeat(np.arange(len(sizes)), sizes.astype(int))
    y = (rng.random(len(group)) < base[group]).astype(int)
    return np.column_stack([group, y, rng.random(len(group))]), y


def truth(scenario):
    """Return each metric's value on the population, from a table of its cells."""
    cells = [
        (
            g,
            label,
            said,
            n * (base if label else 1 - base) * (rate if said else 1 - rate),
        )
        for g, (n, base, tpr, fpr) in enumerate(scenario)
        for label, rate in ((1, tpr), (0, fpr))
        for said in (0, 1)
    ]
    group, y, said, mass = map(np.array, zip(*cells, strict=True))
    values = {
        name: getattr(metrics, name)(
            y, said, sensitive_features=group, sample_weight=mass
        )
        for name in GROUP_METRICS
    }
    rates = np.array(scenario)[:, [3, 2]]
    flips = np.abs(rates[:, y] - rates[group, y]).sum(axis=0) / (len(scenario) - 1)
    values["discriminative_risk"] = np.average(flips, weights=mass)
    values["accuracy"] = np.average(y == said, weights=mass)
    return pd.Series(values)
