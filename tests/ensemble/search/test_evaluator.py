"""The evaluator against a plain count of each vote's predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fairens import POAFPruner
from sklearn_fairens._members import VoteTable
from sklearn_fairens._selection import SelectionProblem
from sklearn_fairens.criteria import Difference
from sklearn_fairens.ensemble._search import Evaluator, _additions, _evaluator

N_ROWS, N_MEMBERS = 600, 5
ROW_WEIGHTS = {
    "signs": lambda rng: rng.choice([-1.0, 1.0, 2.0], N_ROWS),
    "whole": lambda rng: rng.integers(-20, 60, N_ROWS).astype(float),
    "real": lambda rng: rng.normal(1, 1, N_ROWS),
    "mostly negative": lambda rng: np.append(-64, rng.integers(-2, 40, N_ROWS - 1)),
}


def selection_set(y, groups, weights, **params):
    pruner = POAFPruner(sensitive_columns=0, **params)
    problem = SelectionProblem.read(pruner, groups[:, None], None, pruner.fairness)
    selection = problem.selection_set(y, np.unique(y), None, np.random.RandomState(0))
    return selection.weighted(weights)


def plain_values(predicted, y, groups, weights):
    """Return the error, the risk, and the gap in selection rates."""

    def mean(values, rows=slice(None)):
        return (values * weights)[rows].sum() / weights[rows].sum()

    classes = [1] if y.max() == 1 else range(y.max() + 1)
    rates = [[mean(predicted[0] == c, groups == g) for g in range(3)] for c in classes]
    risk = mean((predicted[1:] != predicted[0]).mean(axis=0))
    return mean(predicted[0] != y), risk, np.ptp(rates, axis=1).max()


@pytest.mark.parametrize("kind", ROW_WEIGHTS)
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_rows_may_have_negative_weights(kind, soft, n_classes):
    rng = np.random.default_rng(0)
    y, groups = rng.integers(n_classes, size=N_ROWS), rng.integers(3, size=N_ROWS)
    weights = ROW_WEIGHTS[kind](rng).astype(float)
    # Even a whole cell of group and label may weigh less than nothing.
    cell = (y == 0) & (groups == 0)
    weights[cell] = -abs(weights[cell]) * (rng.random(cell.sum()) < 0.2)
    shares = rng.dirichlet(np.ones(n_classes), (N_MEMBERS, 3, N_ROWS))
    votes = shares if soft else VoteTable.from_outputs(shares, n_classes)
    ballots = shares if soft else np.eye(n_classes)[shares.argmax(axis=-1)]
    limits = [Difference("selection_rate") <= 0.1]
    selection = selection_set(y, groups, weights, limits=limits)

    reached = Evaluator(votes, np.ones(N_MEMBERS), selection)((0, 0, 3))
    expected = [
        plain_values(ballots[[0, 0, 3, *more]].sum(0).argmax(-1), y, groups, weights)
        for more in [*([j] for j in range(N_MEMBERS)), []]
    ]
    assert_allclose(reached.array[:, :3], expected, atol=1e-12)


@pytest.mark.parametrize("limited", [False, True])
@pytest.mark.parametrize("kind", [None, "signs", "real"])
@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize(
    ("soft", "n_classes"), [(0, 2), (0, 3), (0, 13), (1, 2), (1, 3)]
)
def test_skipping_settled_rows_changes_nothing(
    soft, n_classes, uneven, kind, limited, monkeypatch
):
    monkeypatch.setattr(_additions, "_FEW_WORDS", 0)
    monkeypatch.setattr(_additions, "_SMALL_VOTE", 4)
    monkeypatch.setattr(_evaluator, "_MANY_MEMBERS", 0 if limited else N_MEMBERS)
    rng, n_rows = np.random.default_rng(1), 3 * N_ROWS
    y, groups = rng.integers(n_classes, size=n_rows), rng.integers(3, size=n_rows)
    weights = np.tile(ROW_WEIGHTS[kind](rng), 3) if kind else np.ones(n_rows)
    # Quarters give exact ties, and on most rows all members agree.
    shares = rng.multinomial(4, [1 / n_classes] * n_classes, (N_MEMBERS, 3, n_rows)) / 4
    easy = rng.random(n_rows) < 0.8
    shares[:, :, easy] = np.eye(n_classes)[y[easy]]
    votes = shares if soft else VoteTable.from_outputs(shares, n_classes)
    ballots = shares if soft else np.eye(n_classes)[shares.argmax(axis=-1)]
    says = np.array([1.0, 2, 1, 4, 2]) if uneven else np.ones(N_MEMBERS)
    ballots = ballots * says[:, None, None, None]
    limits = [Difference("selection_rate") <= 0.1] * limited
    selection = selection_set(y, groups, weights if kind else None, limits=limits)

    evaluate = Evaluator(votes, says, selection)
    for vote in (), (2,), (0, 1, 3, 4), (0, 0, 1, 2, 3):
        expected = [
            plain_values(ballots[[*vote, *more]].sum(0).argmax(-1), y, groups, weights)
            for more in [*([j] for j in range(N_MEMBERS)), []]
        ]
        reached = evaluate(vote).array[:, :-1]
        assert_allclose(reached, np.array(expected)[:, : 2 + limited], atol=1e-12)
