"""Samples from a population whose rates are known, for checks of coverage."""

import numpy as np
import pandas as pd

from sklearn_fairens.inspection import audit

N_ROWS = 600
# The population's shares and selection rates, by stratum and group.
SHARES = np.array([[0.30, 0.02], [0.25, 0.08], [0.15, 0.20]])
RATES = np.array([[0.7, 0.6], [0.5, 0.35], [0.2, 0.15]])
# Whether the sample needs weights, and whether groups are compared within strata.
DESIGNS = {"weights": (True, False), "strata": (False, True), "both": (True, True)}


def sample(weighted, rng):
    """Draw rows; a survey favors those selected, and a random half of all."""
    chances = np.stack([SHARES * (1 - RATES), SHARES * RATES], axis=-1)
    chances = np.stack([chances / 2, chances / 2], axis=-1)
    drawn = chances * (np.array([[1, 4], [2.5, 10]]) if weighted else 1)
    cells = rng.choice(chances.size, N_ROWS, p=drawn.ravel() / drawn.sum())
    stratum, group, selected, _ = np.unravel_index(cells, chances.shape)
    weights = (chances / drawn).ravel()[cells] if weighted else None
    return selected, {"group": group, "stratum": stratum}, weights


def coverage(design, n_runs):
    """Return how often each kind of interval holds the population's value."""
    (weighted, within), rng = design, np.random.default_rng(0)
    mix = SHARES.sum(axis=1, keepdims=True) if within else SHARES / SHARES.sum(axis=0)
    first, second = (mix * RATES).sum(axis=0)
    truth = {"rate": second, "rate_difference": second - first}
    truth["rate_ratio"] = second / first
    covered = []
    for _ in range(n_runs):
        selected, columns, weights = sample(weighted, rng)
        result = audit(
            None,
            selected,
            sensitive_features={"group": columns["group"]},
            given=columns["stratum"] if within else None,
            sample_weight=weights,
            reference=0,
        )
        row, gap = result.by_group.iloc[1], result.summary.iloc[0]
        covered.append(
            {
                name: row[f"selection_{name}_lower"]
                <= value
                <= row[f"selection_{name}_upper"]
                for name, value in truth.items()
            }
            | {"gap": gap["lower"] <= first - second <= gap["upper"]}
        )
    return pd.DataFrame(covered).mean().to_dict()
