"""Problems with rare positives and known probabilities, and a judge by brute force."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from sklearn_fairens import FairEnsembleClassifier
from sklearn_fairens.criteria import DiscriminativeRisk, Overall, Ratio

MISS_COST = 20


@dataclass
class RareProblem:
    """Four fifths, and perhaps a quota, among groups of falling size."""

    base_rate: float
    n_groups: int = 2
    loss: str = "error"
    least: float = 0
    most: float = 1
    blind: bool = False
    seed: int = 0

    def __post_init__(self):
        rng = np.random.default_rng(self.seed)
        advantages = rng.permutation(np.linspace(-0.5, 0.5, self.n_groups))
        self.X, _, score = self._draw(20_000, advantages, rng)
        shift = brentq(lambda s: expit(score + s).mean() - self.base_rate, -20, 5)
        self.y = (rng.random(len(score)) < expit(score + shift)).astype(int)
        self.X_new, self.groups_new, score = self._draw(60_000, advantages, rng)
        self.chances_new = expit(score + shift)

    def _draw(self, n_rows, advantages, rng):
        sizes = 0.75 ** np.arange(self.n_groups)
        groups = rng.choice(self.n_groups, n_rows, p=sizes / sizes.sum())
        merit, noise = rng.normal(size=(2, n_rows))
        proxy = advantages[groups] + 0.5 * rng.normal(size=n_rows)
        X = np.column_stack([np.eye(self.n_groups)[groups], proxy, merit, noise])
        return X, groups, 1.5 * merit + 0.7 * proxy + 0.5 * advantages[groups]

    def fit(self, estimator):
        limits = [Ratio("selection_rate") >= 0.8]
        limits += [Overall("selection_rate") >= self.least] * (self.least > 0)
        limits += [Overall("selection_rate") <= self.most] * (self.most < 1)
        limits += [DiscriminativeRisk() <= 0] * self.blind
        return FairEnsembleClassifier(
            estimator,
            sensitive_columns={"group": list(range(self.n_groups))},
            limits=limits,
            loss=[[0, 1], [MISS_COST, 0]] if self.loss == "costs" else self.loss,
            random_state=self.seed,
        ).fit(self.X, self.y)

    def true_loss(self, selected):
        """Return the expected loss of decisions on the new rows."""
        positives = self.chances_new.mean()
        tp = np.mean(self.chances_new * selected)
        fp, fn = np.mean(selected) - tp, positives - tp
        return {
            "error": fp + fn,
            "costs": fp + MISS_COST * fn,
            "f1": (fp + fn) / (2 * tp + fp + fn),
            "balanced_error": (fn / positives + fp / (1 - positives)) / 2,
        }[self.loss]

    def true_ratio(self, selected):
        rates = pd.Series(selected).groupby(self.groups_new).mean()
        return rates.min() / (rates.max() or np.nan)

    def loss_of_equal_shares(self):
        """Return the least loss from taking one share of each group's likeliest."""
        ranks = pd.Series(-self.chances_new).groupby(self.groups_new).rank(pct=True)
        shares = np.geomspace(max(self.least, 1e-4), self.most, 30)
        return min(self.true_loss(ranks.to_numpy() <= share) for share in shares)
