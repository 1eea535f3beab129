"""Generated problems that are hard for a rule's search, and two independent judges.

The judges count with NumPy and solve with SciPy. They use nothing of the package.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import brentq, linprog
from scipy.special import expit, softmax
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens.criteria import Difference, Overall, Ratio
from sklearn_fairens.postprocessing import FrozenScore

SCORES = ("smooth", "banded", "miscalibrated")
LOSSES = ("error", "balanced_error", "f1", "costs")
LIMITS = (
    ("ratio",),
    ("difference",),
    ("most",),
    ("ratio", "most"),
    ("difference", "least"),
    ("ratio", "least"),
    ("ratio", "difference"),
)
GROUP_LIMITS = ("ratio", "difference")
CRITERIA = {
    "ratio": lambda bound: Ratio("selection_rate") >= bound,
    "difference": lambda bound: Difference("selection_rate") <= bound,
    "most": lambda bound: Overall("selection_rate") <= bound,
    "least": lambda bound: Overall("selection_rate") >= bound,
}
COSTS = np.array([[0.0, 0.2], [1.0, 0.0]])
# Brute force tries every combination of the groups' cut-offs if there are no more.
MAX_COMBINATIONS = 20_000_000
EPSILON = 1e-9


@dataclass
class Problem:
    """Rows, the truth behind them, and what is asked of the rule."""

    X: pd.DataFrame
    y: np.ndarray
    # Each row's true chance of a positive, and of each group given its proxies.
    chances: np.ndarray
    posterior: np.ndarray
    kind: str
    loss: str
    bounds: dict
    blind: bool

    @property
    def groups(self):
        return self.X["group"].to_numpy()

    def fit(self, bounds=None):
        bounds = self.bounds if bounds is None else bounds
        return FairDecisionClassifier(
            FrozenScore("score"),
            sensitive_columns="group",
            limits=limits_of(bounds),
            loss=COSTS if self.loss == "costs" else self.loss,
            use_attribute=not self.blind,
            group_estimator=on_proxies(),
        ).fit(self.X, self.y)

    def loss_of(self, tp, fp, positives=None):
        """Return the loss of rules that select these positives and negatives."""
        positives = self.y.sum() if positives is None else positives
        fn, n_rows = positives - tp, len(self.y)
        return {
            "error": lambda: (fn + fp) / n_rows,
            "costs": lambda: (COSTS[1, 0] * fn + COSTS[0, 1] * fp) / n_rows,
            "balanced_error": lambda: (fn / positives + fp / (n_rows - positives)) / 2,
            "f1": lambda: (fn + fp) / (2 * tp + fn + fp),
        }[self.loss]()

    def expected_loss(self, selected):
        """Return the loss that these decisions have on average over the labels."""
        tp = self.chances @ selected
        return self.loss_of(tp, selected.sum() - tp, self.chances.sum())

    def meets(self, counts, bounds):
        """Tell whether numbers selected, one array for each group, meet the limits."""
        sizes = np.bincount(self.groups)
        low, high, overall = np.inf, 0, sum(counts) / sizes.sum()
        for count, size in zip(counts, sizes, strict=True):
            low, high = np.minimum(low, count / size), np.maximum(high, count / size)
        checks = {
            "ratio": lambda bound: (low >= bound * high - EPSILON) & (high > 0),
            "difference": lambda bound: high - low <= bound + EPSILON,
            "most": lambda bound: overall <= bound + EPSILON,
            "least": lambda bound: overall >= bound - EPSILON,
        }
        met = np.full(np.shape(overall), True)
        for name, bound in bounds.items():
            met = met & checks[name](bound)
        return met


def limits_of(bounds):
    return [CRITERIA[name](bound) for name, bound in bounds.items()]


def on_proxies():
    """Return a model of the groups that takes any unit of the score."""
    proxies = make_column_transformer(("passthrough", ["proxy", "other_proxy"]))
    return make_pipeline(proxies, LogisticRegression(max_iter=300))


def make_problem(seed, n_rows=None):
    """Return a problem; every 168 seeds in a row have each combination of kinds."""
    rng = np.random.default_rng(seed)
    n_rows = n_rows or int(rng.choice([3000, 6000, 20_000], p=[0.4, 0.4, 0.2]))
    base_rate = max(np.exp(rng.uniform(np.log(0.002), np.log(0.5))), 10 / n_rows)
    n_groups = int(rng.choice([2, 2, 2, 2, 3, 4, 5, 8, 12]))
    sizes = 30 + rng.multinomial(n_rows - 30 * n_groups, rng.dirichlet([1] * n_groups))
    groups = rng.permutation(np.repeat(np.arange(n_groups), sizes))
    centres = rng.normal(size=(n_groups, 2))
    centres[:, 0] = rng.permutation(np.linspace(-0.7, 0.7, n_groups))
    proxies = centres[groups] + rng.normal(size=(n_rows, 2))
    distances = ((proxies[:, None] - centres) ** 2).sum(axis=2)
    posterior = softmax(np.log(sizes) - distances / 2, axis=1)

    odds = 1.5 * rng.normal(size=n_rows) + 0.7 * proxies[:, 0]
    odds += brentq(lambda shift: expit(odds + shift).mean() - base_rate, -20, 20)
    y = (rng.random(n_rows) < expit(odds)).astype(int)
    kind, chances = SCORES[seed % 3], expit(odds)
    score = chances
    if kind == "banded":
        score = pd.qcut(odds, rng.choice([6, 10, 20]), labels=False)
        chances = pd.Series(chances).groupby(score).transform("mean").to_numpy()
    elif kind == "miscalibrated":
        score = [expit(3 * odds + 2), chances**0.25, 600 + 40 * odds][rng.integers(3)]

    scale = max(base_rate, 0.02)
    bounds = {
        "ratio": rng.choice([0.8, 0.8, 0.9]),
        "difference": rng.choice([0.02, 0.05]),
        "most": round(scale * rng.uniform(0.5, 1.2), 3),
        "least": round(min(scale * rng.uniform(0.5, 2), 0.7), 3),
    }
    columns = {"score": score, "proxy": proxies[:, 0], "other_proxy": proxies[:, 1]}
    return Problem(
        pd.DataFrame(columns | {"group": groups}),
        y,
        chances,
        posterior,
        kind,
        LOSSES[seed // 2 % 4],
        {name: float(bounds[name]) for name in LIMITS[seed % 7]},
        blind=bool(seed % 2),
    )


def _at_or_above(cut_offs, scores):
    return len(scores) - np.sort(scores).searchsorted(cut_offs)


def _counts(problem, rows, cut_offs):
    """Return how many of some rows each cut-off selects, and how many positives."""
    scores = problem.X["score"].to_numpy()
    positive = rows & (problem.y == 1)
    return _at_or_above(cut_offs, scores[rows]), _at_or_above(
        cut_offs, scores[positive]
    )


def _least_loss(problem, counts, hits, bounds):
    losses = problem.loss_of(sum(hits), sum(counts) - sum(hits))
    return np.where(problem.meets(counts, bounds), losses, np.inf).min()


def best_common_cut_off(problem, bounds):
    """Return the least loss of one cut-off for all within the limits, or infinity."""
    cut_offs = np.append(np.unique(problem.X["score"]), np.inf)
    each = [
        _counts(problem, problem.groups == group, cut_offs)
        for group in np.unique(problem.groups)
    ]
    return _least_loss(problem, *zip(*each, strict=True), bounds)


def best_group_cut_offs(problem, bounds):
    """Return the same for a cut-off in each group, or None if there are too many."""
    each = []
    for group in np.unique(problem.groups):
        rows = problem.groups == group
        cut_offs = np.append(np.unique(problem.X["score"][rows]), np.inf)
        each.append(_counts(problem, rows, cut_offs))
    if np.prod([float(len(counts)) for counts, _ in each]) > MAX_COMBINATIONS:
        return None
    first, *others = each
    counts, hits = (np.ix_(*part) for part in zip(*others, strict=True))
    return min(
        _least_loss(problem, [count, *counts], [hit, *hits], bounds)
        for count, hit in zip(*first, strict=True)
    )


def best_randomised_rule(problem, bounds):
    """Return the least expected loss of a chance of selection for each row.

    A linear programme finds it. Its last variable is the highest group's rate. A blind
    rule's rows count in each group by their true probability of being in it.
    """
    n_rows, n_groups = problem.posterior.shape
    members = problem.posterior if problem.blind else np.eye(n_groups)[problem.groups]
    rates = (members / members.sum(axis=0)).T
    overall, ones = np.full((1, n_rows), 1 / n_rows), np.ones((n_groups, 1))
    parts = {
        "ratio": lambda bound: (-rates, bound * ones, 0 * ones),
        "difference": lambda bound: (-rates, ones, bound * ones),
        "most": lambda bound: (overall, [[0]], [[bound]]),
        "least": lambda bound: (-overall, [[0]], [[-bound]]),
    }
    rows = [(rates, -ones, 0 * ones), *(parts[n](b) for n, b in bounds.items())]
    on_rows, on_level, ends = (np.vstack(part) for part in zip(*rows, strict=True))
    matrix = sparse.csr_array(np.hstack([on_rows * n_rows, on_level]))
    chances, cut_off, least = problem.chances, 0.5, np.inf
    # Selecting a row gains its chance less a cut-off. For F1, that is half the best
    # F1, which a few rounds find.
    while True:
        fixed = {"error": 0.5, "balanced_error": chances.mean()}
        fixed["costs"] = COSTS[0, 1] / (COSTS[0, 1] + COSTS[1, 0])
        cut_off = fixed.get(problem.loss, (1 - min(least, 1)) / 2)
        solved = linprog(
            np.append(cut_off - chances, 0),
            matrix,
            ends.ravel() * n_rows,
            bounds=[(0, 1)] * n_rows + [(0, None)],
            method="highs-ipm",
        )
        assert solved.success, solved.message
        loss = problem.expected_loss(solved.x[:-1])
        if problem.loss != "f1" or loss > least - 1e-5:
            return min(loss, least)
        least = loss
