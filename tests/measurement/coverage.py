"""Simulate how often a criterion's interval holds its true value."""

import itertools

import numpy as np
import pandas as pd

from sklearn_fairens._measurement import Predictions, Simulator
from sklearn_fairens._sensitive import Attributes
from sklearn_fairens.criteria import Difference, Overall, Rate, Ratio

from ..criteria.transcription import RATES

CRITERIA = [
    Difference("selection_rate", by="group", reference=0),
    Ratio("selection_rate", by="group", reference=2),
    Difference("selection_rate", given="stratum"),
    Ratio("true_positive_rate", given="stratum", reference=0),
    Difference(Rate("cost", *RATES["cost"]), given="stratum"),
    Ratio(Rate("odds", *RATES["false_alarms_per_hit"]), by="group"),
    Overall(Rate("cost", *RATES["cost"])),
]


def population(unfairness):
    """Return cells with their shares. Groups differ by stratum, and strata by rate."""
    mix = [[0.35, 0.05, 0.02], [0.15, 0.15, 0.03], [0.05, 0.15, 0.05]]
    cells = []
    for stratum, group, y, said in itertools.product(
        range(3), range(3), (0, 1), (0, 1)
    ):
        rate = 0.15 + 0.3 * y + 0.2 * stratum - unfairness * group * (stratum + 1) / 6
        share = mix[stratum][group] * (rate if said else 1 - rate) / 2
        cells.append((stratum, group, y, said, share))
    return pd.DataFrame(cells, columns=["stratum", "group", "y", "said", "share"])


def measure(criterion, table, weights):
    said, y = table["said"].to_numpy(), table["y"].to_numpy()
    rows = Predictions(y, said[None], np.arange(2), [1], weights)
    return criterion.measure(
        rows, Attributes(None, None, table[["group", "stratum"]], n_rows=len(y))
    )


def coverage(criterion, unfairness, n_runs, n_rows=1000):
    """Return the share of 95% intervals that cover, and their mean width."""
    cells, simulator = population(unfairness), Simulator(0)
    true = measure(criterion, cells, cells["share"].to_numpy()).value
    samples = (
        cells.sample(n_rows, replace=True, weights="share", random_state=simulator.rng)
        for _ in range(n_runs)
    )
    lower, upper = np.transpose(
        [measure(criterion, s, None).interval(0.025, simulator) for s in samples]
    )
    return np.mean((lower - 1e-12 <= true) & (true <= upper + 1e-12)), np.mean(
        upper - lower
    )
