"""Intervals with a reference and within strata, and the test behind certificates."""

import numpy as np
import pytest
from scipy import stats

from sklearn_fairens._measurement._gap_intervals import (
    _STEPS,
    _radius,
    arc_ends,
    gap_upper_end,
)
from sklearn_fairens._measurement._intervals import Proportions, rate_interval
from sklearn_fairens.inspection import audit

from .coverage import CRITERIA, coverage
from .small_cells import CRITERIA as STRATIFIED
from .small_cells import designs, simulate


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("criterion", CRITERIA, ids=repr)
def test_intervals_cover_and_are_of_use(criterion):
    covered, width = coverage(criterion, 0.25, n_runs=60, n_rows=4000)
    assert covered >= 0.93
    assert width < 0.6 * criterion.value_range[1]


@pytest.mark.parametrize("sizes", [(3, 25), (14, 14)], ids=str)
@pytest.mark.parametrize("ratio", [False, True])
def test_the_certificates_end_covers_at_every_pair_of_rates(ratio, sizes):
    ends = np.empty(np.add(sizes, 1))
    for hits in np.ndindex(ends.shape):
        sample = Proportions(np.array(hits, float), np.array(sizes, float))
        ends[hits] = gap_upper_end([sample], ratio, None, 0.05)
    rates = np.linspace(0.01, 0.99, 50)
    chances = [stats.binom.pmf(np.arange(n + 1), n, rates[:, None]) for n in sizes]
    for i, j in np.ndindex(50, 50):
        low, high = sorted(rates[[i, j]])
        true = 1 - low / high if ratio else high - low
        assert chances[0][i] @ (ends >= true) @ chances[1][j] >= 0.95


def test_the_certificates_end_is_nearly_the_normal_one_on_many_rows():
    sample = Proportions(np.array([5200.0, 4800, 5000]), np.full(3, 10_000.0))
    margin = stats.norm.isf(0.05) * np.sqrt(2 * 0.52 * 0.48 / 10_000)
    assert gap_upper_end([sample], False, None, 0.05) == pytest.approx(
        0.04 + margin, abs=2e-4
    )
    assert gap_upper_end([sample], False, 2, 0.05) == pytest.approx(
        0.02 + margin, abs=2e-4
    )


@pytest.mark.parametrize("n_rows", [1, 2, 3])
@pytest.mark.parametrize("name", [name for name in designs(1) if "one small" in name])
def test_small_cells_do_not_look_certain(name, n_rows):
    gap, rate, false = simulate(designs(n_rows)[name], STRATIFIED[0], n_runs=30)
    assert min(gap, rate) >= 0.9 and false <= 0.1


def test_nor_do_a_few_heavy_rows():
    """Two rows hold a tenth of the weight, and neither happens to be selected."""
    said, weights = np.arange(452) >= 447, np.append([25.0] * 2, np.ones(450))
    options = {"sensitive_features": [0] * 452 + [1] * 452, "min_share": 0}
    result = audit(None, np.tile(said, 2), sample_weight=np.tile(weights, 2), **options)
    # That happens one time in four if their rate is a half.
    assert (result.by_group["selection_rate_upper"] > 0.1 * 0.5 + 0.9 * 0.01).all()


def test_the_ends_are_those_of_a_resampled_mean_with_a_heavy_row_added():
    rng, weights = np.random.default_rng(0), np.append(np.ones(200), 6)
    shares = rng.exponential(size=(20_000, 201)) * weights
    shares /= shares.sum(axis=1, keepdims=True)
    hits = np.arange(200) < 30
    lower = np.quantile(shares @ np.append(hits, 0), 0.025)
    upper = np.quantile(shares @ np.append(hits, 1), 0.975)
    ends = rate_interval(np.array(30.0), np.array(200.0), 0.025, heaviest=6)
    assert ends == pytest.approx((lower, upper), abs=0.012)


@pytest.mark.parametrize("tail", [0.025, 1e-6])
@pytest.mark.parametrize("size", [3, 40, 5000, 10**8])
def test_the_arcs_ends_are_clopper_and_pearsons_at_each_step(tail, size):
    hits = np.unique([1, 2, size // 3, size - 1]).astype(float)
    lower, upper = arc_ends(Proportions(hits, np.full(len(hits), float(size))), tail)
    tails = stats.norm.sf(_radius(tail) * _STEPS)[:, None]
    assert lower == pytest.approx(stats.beta.ppf(tails, hits, size - hits + 1), 2e-4)
    assert upper[::-1] == pytest.approx(
        stats.beta.isf(tails, hits + 1, size - hits), 1e-4
    )
