"""Oracle bounds, the tandem risk and PAC bounds."""

import copy
import math
import pickle
import warnings

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier

from sklearn_fairens import EPAFPruner, POAFPruner
from sklearn_fairens._sensitive import _perturbation
from sklearn_fairens.inspection import BoundsDisplay
from sklearn_fairens.metrics import (
    _bounds,
    discriminative_risk,
    make_fairness_scorer,
    oracle_bounds,
    pac_bound,
    tandem_risk_matrix,
)

from ..sizes import sized
from ..toy_members import Lookup, frozen_vote, random_problem


def three(bounds):
    return bounds.first_order, bounds.second_order, bounds.c_tandem


def test_the_three_member_counterexample():
    X = np.array([[0, 0], [1, 0]])
    members = [Lookup(np.array(t)).fit() for t in ([[0], [0]], [[1], [1]], [[0], [1]])]
    with pytest.warns(UserWarning, match="below the measured risk of 1"):
        printed = oracle_bounds(members, X, sensitive_columns=0, margin_aware=False)
    assert printed.risk == 1
    assert three(printed) == pytest.approx((2 / 3, 4 / 9, 0))
    with warnings.catch_warnings(action="error"):
        assert three(oracle_bounds(members, X, sensitive_columns=0)) == (1, 1, 1)


def by_definition(shares, weights, attribute, sample_weight):
    """The margin-aware bounds from probabilities (member, level, row, class)."""
    rho, z, mass = weights / weights.sum(), [], []
    for i, own in enumerate(attribute):
        second, first = np.sort(rho @ shares[:, own, i])[-2:]
        for other in set(attribute) - {own}:
            moved = (
                rho @ np.abs(shares[:, other, i] - shares[:, own, i]).sum(axis=1) / 2
            )
            z.append(0 if moved == 0 else min(moved / max(first - second, 1e-99), 0.5))
            mass.append(sample_weight[i])
    mean, square = np.average(z, weights=mass), np.average(np.square(z), weights=mass)
    c_tandem = (square - mean**2) / (square - mean + 1 / 4) if mean < 0.5 - 1e-9 else 1
    return 2 * mean, 4 * square, c_tandem


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_margin_aware_bounds_always_hold(voting):
    rng = np.random.default_rng(0)
    for _ in range(sized(50, 250)):
        n_members, n_classes, n_levels = rng.integers([1, 2, 2], [7, 5, 5])
        n_rows = rng.integers(n_levels, 9)
        shape = (n_members, n_levels, n_rows)
        # Coarse weights and probabilities make many ties, exact and up to rounding.
        grain = 1 if voting == "hard" else rng.choice([2, 10])
        shares = (
            rng.multinomial(grain, np.full(n_classes, 1 / n_classes), shape) / grain
        )
        shares = np.where(rng.random((*shape, 1)) < rng.random(), shares[:, :1], shares)
        weights = rng.integers(1, 4, n_members) / 10
        sample_weight = rng.exponential(size=n_rows)
        X = np.column_stack([np.arange(n_rows) % n_levels, np.arange(n_rows)])
        vote = frozen_vote(shares, n_classes, X, weights, voting)

        options = {"sensitive_columns": 0, "sample_weight": sample_weight}
        bounds = oracle_bounds(vote, X, **options)
        assert bounds.risk == pytest.approx(discriminative_risk(vote, X, **options))
        assert min(three(bounds)) >= bounds.risk
        expected = by_definition(shares, weights, X[:, 0], sample_weight)
        assert three(bounds) == pytest.approx(expected, abs=1e-7)


@pytest.mark.filterwarnings("ignore:The printed bounds")
@pytest.mark.parametrize("seed", range(8))
def test_tandem_matrix_and_the_printed_bounds(seed):
    ensemble, X, _, problem = random_problem(seed, 5)
    options = {"sensitive_columns": 0, "sample_weight": problem.sample_weight}
    matrix = tandem_risk_matrix(ensemble, X, **options)
    assert_allclose(
        matrix, [[problem.tandem(i, j) for i in range(5)] for j in range(5)]
    )
    rho = problem.weights / problem.weights.sum()
    printed = oracle_bounds(ensemble, X, margin_aware=False, **options)
    assert printed.first_order == pytest.approx(2 * rho @ matrix.diagonal())
    assert printed.second_order == pytest.approx(4 * rho @ matrix @ rho)


def test_a_tandem_matrix_too_large_for_memory_is_refused(data):
    X, y = data
    forest = RandomForestClassifier(40, max_depth=1).fit(X, y)
    with config_context(working_memory=0.01):
        with pytest.raises(ValueError, match="tandem matrix of 40 members"):
            tandem_risk_matrix(forest, X, sensitive_columns="sex")
        for pruner in (EPAFPruner(forest), POAFPruner(forest, search="published")):
            with pytest.raises(ValueError, match="working_memory"):
                pruner.set_params(sensitive_columns="sex").fit(X, y)


def test_hoeffding_equals_the_definition():
    assert pac_bound(0.1, 200, method="hoeffding") == pytest.approx(
        0.1 + math.sqrt(math.log(20) / 400)
    )
    assert pac_bound(
        0.1, 200, delta=0.1, n_hypotheses=7, method="hoeffding"
    ) == pytest.approx(0.1 + math.sqrt(math.log(70) / 400))


@pytest.mark.parametrize("risk", [0, 0.003, 0.2, 0.9])
def test_kl_inverts_the_divergence(risk):
    bound = pac_bound(risk, 500, n_hypotheses=3)
    assert risk < bound <= pac_bound(risk, 500, n_hypotheses=3, method="hoeffding")
    assert stats.entropy([risk, 1 - risk], [bound, 1 - bound]) == pytest.approx(
        math.log(60) / 500
    )


def test_pac_extremes():
    assert pac_bound(1, 10) == 1
    assert 0.01 < pac_bound(0.01, 10**6, n_hypotheses=math.comb(2000, 1000)) < 0.02
    for bad in ({"risk": 2}, {"n_samples": 0}, {"delta": 1}, {"n_hypotheses": 0}):
        with pytest.raises(ValueError, match=next(iter(bad))):
            pac_bound(**{"risk": 0.1, "n_samples": 10} | bad)


@pytest.mark.parametrize("method", ["kl", "hoeffding"])
@pytest.mark.parametrize("n_rows", [30, 400])
def test_pac_coverage_is_at_least_the_level(method, n_rows):
    flips = np.arange(n_rows + 1)
    bounds = np.array([pac_bound(k / n_rows, n_rows, method=method) for k in flips])
    for risk in np.linspace(0, 1, 101):
        assert stats.binom.pmf(flips, n_rows, risk)[bounds >= risk].sum() >= 0.95


def kl_limit(mean, n_rows, delta):
    def excess(limit):
        divergence = stats.entropy([mean, 1 - mean], [limit, 1 - limit])
        return n_rows * divergence + math.log(delta)

    return optimize.brentq(excess, mean, 1 - 1e-12)


def population(seed, n_people=40):
    """A soft vote, every row that it could meet, and each row's Z by alternative."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet([1, 3], size=(5, 3, n_people))
    shares = np.where(rng.random((5, 3, n_people, 1)) < 0.85, shares[:, :1], shares)
    X = np.array([(level, row) for level in range(3) for row in range(n_people)])
    z = np.empty((len(X), 2))
    for i, (own, row) in enumerate(X):
        lead = np.ptp(shares[:, own, row].mean(axis=0))
        others = np.delete(shares[:, :, row, 0], own, axis=1)
        moved = np.abs(others - shares[:, [own], row, 0]).mean(axis=0)
        z[i] = np.minimum(moved / lead, 0.5)
    return frozen_vote(shares, 2, X, voting="soft"), X, z


@pytest.mark.parametrize("weights", [None, np.tile([7.0, 21, 0, 14], 30)])
def test_confidence_equals_the_definition(weights):
    vote, X, z = population(0)
    n_rows = 120 if weights is None else 60

    def limit(values, delta):
        return kl_limit(np.average(values.mean(axis=1), weights=weights), n_rows, delta)

    slack, slack_square = 1 - limit(2 * z, 0.05), limit((1 - 2 * z) ** 2, 0.05)
    expected = limit(2 * z, 0.1), limit(4 * z**2, 0.1), 1 - slack**2 / slack_square
    options = {"sensitive_columns": 0, "sample_weight": weights}
    bounds = oracle_bounds(vote, X, confidence=0.9, **options)
    assert three(bounds) == pytest.approx(expected)
    assert (bounds.risk, bounds.confidence) == (
        oracle_bounds(vote, X, **options).risk,
        0.9,
    )


def test_bounds_with_confidence_cover_those_of_the_population():
    vote, X, _ = population(1)
    truth = three(oracle_bounds(vote, X, sensitive_columns=0))
    samples = X[np.random.default_rng(0).integers(len(X), size=(150, 60))]
    plain, confident = (
        np.array(
            [
                three(oracle_bounds(vote, rows, sensitive_columns=0, confidence=level))
                for rows in samples
            ]
        )
        for level in (None, 0.8)
    )
    assert ((plain >= truth).mean(axis=0) < 0.65).all()
    assert ((confident >= truth).mean(axis=0) >= 0.8).all()
    assert confident.mean() < 0.75


def test_all_three_cover_the_risk_at_once_where_they_are_tight():
    # A lone member has Z = 1/2 where it flips, so each plain bound is the risk itself.
    n_rows, found = 40, []
    X = np.column_stack([np.arange(n_rows) % 2, np.arange(n_rows)])
    for n_flips in range(n_rows + 1):
        table = np.array([np.zeros(n_rows), np.arange(n_rows) < n_flips], dtype=int)
        vote = [Lookup(table).fit()]
        found.append(
            min(three(oracle_bounds(vote, X, sensitive_columns=0, confidence=0.9)))
        )
    for risk in np.linspace(0, 1, 101):
        chances = stats.binom.pmf(np.arange(n_rows + 1), n_rows, risk)
        assert chances[np.array(found) >= risk].sum() >= 0.9


def test_scorers_take_a_confidence():
    vote, X, _ = population(0)
    options = {"sensitive_columns": 0, "confidence": 0.9}
    scorer = make_fairness_scorer("c_tandem_bound", **options)
    assert scorer(vote, X) == -oracle_bounds(vote, X, **options).c_tandem


def test_bad_confidence():
    vote, X, _ = population(0)
    with pytest.raises(ValueError, match="'confidence' parameter"):
        oracle_bounds(vote, X, sensitive_columns=0, confidence=95)
    with pytest.raises(ValueError, match="needs margin_aware=True"):
        oracle_bounds(vote, X, sensitive_columns=0, confidence=0.9, margin_aware=False)


def test_a_result_stored_before_confidence_existed_opens():
    vote, X, _ = population(0)
    bounds = oracle_bounds(vote, X, sensitive_columns=0)
    stored = copy.copy(bounds)
    del vars(stored)["confidence"]
    assert pickle.loads(pickle.dumps(stored)) == bounds


def test_batches_of_rows_change_nothing(monkeypatch):
    vote, X, _ = population(0)
    whole = oracle_bounds(vote, X, sensitive_columns=0)
    monkeypatch.setattr(_bounds, "_MAX_OUTPUTS", 70)
    monkeypatch.setattr(_perturbation, "_CHUNK_ROWS", 64)
    batched = oracle_bounds(vote, X, sensitive_columns=0)
    assert (batched.risk, *three(batched)) == pytest.approx((whole.risk, *three(whole)))


@pytest.mark.filterwarnings("ignore:The printed bounds")
def test_the_display_has_the_members_predict_once(monkeypatch):
    vote, X, _ = population(0)
    n_rows, predict_proba = [], Lookup.predict_proba

    def counted(member, X):
        n_rows.append(len(X))
        return predict_proba(member, X)

    options = {"sensitive_columns": 0, "confidence": 0.9}
    with monkeypatch.context() as patch:
        patch.setattr(Lookup, "predict_proba", counted)
        display = BoundsDisplay.from_estimator(
            vote, X, ax=Figure().subplots(), **options
        )
    assert sum(n_rows) == 5 * 3 * len(X)
    assert display.bounds == oracle_bounds(vote, X, **options)
    printed = oracle_bounds(vote, X, sensitive_columns=0, margin_aware=False)
    assert display.printed == printed
