"""The searches against transcriptions of the algorithms, and against enumeration."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_fairens import EPAFPruner, POAFPruner, metrics
from sklearn_fairens.ensemble._search import _evaluator

from ... import reference
from ...simulation import GROUP_METRICS
from ...sizes import sized
from ...toy_members import random_problem

pytestmark = pytest.mark.filterwarnings("ignore:The pruned vote is no better")


def prune(Pruner, seed, k, n_members=12, **options):
    ensemble, X, y, problem = random_problem(seed, n_members)
    pruner = Pruner(
        ensemble,
        sensitive_columns=0,
        max_estimators=k,
        accuracy_weight=problem.lam,
        random_state=seed,
        **options,
    )
    pruner.fit(X, y, sample_weight=problem.sample_weight)
    return pruner, np.flatnonzero(pruner.support_).tolist(), problem


def search_stream(seed):
    """Return the pruner's random stream once it has drawn the ensemble's seed."""
    rng = np.random.RandomState(seed)
    rng.randint(2**31 - 1)
    return rng


@pytest.mark.parametrize("seed", range(15))
def test_published_search_is_algorithm_4(seed):
    rounds = None if seed % 2 else 25
    pruner, picked, problem = prune(
        POAFPruner, seed, 5, search="published", max_iter=rounds
    )
    expected, archive = problem.algorithm4(5, search_stream(seed), rounds or 5)
    assert picked == expected
    assert set(pruner.pareto_front_["members"]) == {tuple(sorted(r)) for r in archive}


@pytest.mark.parametrize("seed", range(15))
def test_epaf_is_algorithm_5(seed):
    _, picked, problem = prune(EPAFPruner, seed, 5)
    assert picked == problem.algorithm5(range(12), 5)


@pytest.mark.parametrize("seed", range(15))
def test_partitioned_epaf_is_algorithm_6(seed):
    n_parts = 2 + seed % 4
    _, picked, problem = prune(EPAFPruner, seed, 4, 17, n_partitions=n_parts)
    parts = np.array_split(search_stream(seed).permutation(17), n_parts)
    assert picked == problem.algorithm6(parts, 4)


def least_cost(problem, k):
    """Enumerate all subsets at once, as a matrix of weights."""
    masks = (np.arange(1, 2**problem.m)[:, None] >> np.arange(problem.m)) & 1
    rho = (masks * problem.weights)[masks.sum(axis=1) <= k]
    totals = [np.tensordot(rho, problem.labels == c, 1) for c in np.unique(problem.y)]
    predicted = np.round(totals, 9).argmax(axis=0)
    losses = problem.lam * (predicted[:, 0] != problem.y)
    losses += (1 - problem.lam) * (predicted[:, 1:] != predicted[:, :1]).mean(axis=1)
    return np.average(losses, axis=1, weights=problem.sample_weight).min()


def test_exchange_finds_the_optimum():
    found, n_problems = 0, sized(9, 100)
    for seed in range(n_problems):
        k = 3 + seed % 9
        _, picked, problem = prune(POAFPruner, seed, k)
        assert 1 <= len(picked) <= k
        found += problem.cost(picked) <= least_cost(problem, k) + 1e-9
    assert found >= 0.95 * n_problems


@pytest.mark.parametrize("seed", range(14))
def test_the_front_is_true_and_undominated(seed, monkeypatch):
    monkeypatch.setattr(_evaluator, "_BLOCK_WORDS", 1)
    pruner, picked, problem = prune(POAFPruner, seed, 3, 9)
    front = pruner.pareto_front_
    assert list(front) == ["error", "unfairness", "n_estimators", "members"]
    assert tuple(picked) in set(front["members"])
    assert front["n_estimators"].tolist() == [len(m) for m in front["members"]]
    values = front[["error", "unfairness"]].to_numpy()
    assert_allclose(
        values, [problem.objectives(m) for m in front["members"]], atol=1e-12
    )
    everything = {
        tuple(np.round(problem.objectives(s), 10)) for s in problem.subsets(3)
    }
    best = [
        a
        for a in everything
        if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in everything)
    ]
    assert_allclose(values, sorted(best), atol=1e-9)


@pytest.mark.parametrize("seed", range(sized(1, 3)))
@pytest.mark.parametrize("criterion", GROUP_METRICS)
def test_limits_give_the_most_accurate_vote_within_them(criterion, seed):
    ensemble, X, y, problem = random_problem(seed, 7, n_rows=700)
    rows = []
    for members in map(list, problem.subsets(3)):
        predicted = reference.vote(problem.labels[members, 0], problem.weights[members])
        value = getattr(metrics, criterion)(
            y,
            predicted,
            sensitive_features=X[:, 0],
            sample_weight=problem.sample_weight,
        )
        unfairness = 1 - value if criterion.endswith(("ratio", "impact")) else value
        rows.append((*problem.objectives(members), unfairness))
    error, risk, unfairness = np.transpose(rows)
    limits = {
        criterion: np.quantile(unfairness, 0.33),
        "discriminative_risk": np.quantile(risk, 0.7),
    }
    within = (unfairness <= limits[criterion]) & (risk <= limits["discriminative_risk"])

    pruner = POAFPruner(
        ensemble,
        sensitive_columns=0,
        max_estimators=3,
        fairness=criterion,
        max_unfairness=limits,
        random_state=0,
    )
    pruner.fit(X, y, sample_weight=problem.sample_weight)
    best = np.flatnonzero(within)[error[within].argmin()]
    assert pruner.error_ == pytest.approx(error[best])
    assert pruner.unfairness_ in [
        pytest.approx(value) for value in unfairness[error == error[best]]
    ]
    assert pruner.limits_["met"].all()
    assert "discriminative_risk" in pruner.pareto_front_
