"""The intervals in `limits_` hold on new rows, and a wide one is pointed out."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest, norm
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import (
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens._measurement import Predictions, Repeats, new_rows_interval
from sklearn_fairens._sensitive import Attributes
from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import UnreliableEstimateWarning
from sklearn_fairens.metrics import WEIGHTED

from ..real_data import load, make_encoder, needs_data
from ..sizes import sized

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ENDS = ["new_rows_lower", "new_rows_upper"]
PARITY = Difference("selection_rate")
LINEAR = LogisticRegression(solver="newton-cholesky")
X, y = make_biased_classification(3000, random_state=0)
X_new, y_new = make_biased_classification(30_000, random_state=1)
FROZEN = FrozenEstimator(clone(LINEAR).fit(X_new[:2000], y_new[:2000]))
# The standard errors of a 95% interval for a sample with three times the rows.
SCORE = norm.ppf(0.975) * np.sqrt(1 + 1 / 3)
MEMBERS = [("linear", LINEAR), ("tree", DecisionTreeClassifier(max_depth=4))]
MODELS = {
    "rule": FairDecisionClassifier(LINEAR, group_estimator=LINEAR),
    "certified rule": FairDecisionClassifier(
        LINEAR, use_attribute=True, confidence=0.9
    ),
    "ensemble": FairEnsembleClassifier(LINEAR, max_iter=2),
    "certified ensemble": FairEnsembleClassifier(LINEAR, max_iter=2, confidence=0.9),
    "vote": FairVotingClassifier(MEMBERS, cv=2),
    "pruner": POAFPruner(RandomForestClassifier(8, max_depth=4), max_iter=1),
    "network": FaUCIClassifier((), max_iter=10, learning_rate_init=0.05),
}


def make(name, **options):
    options = {"sensitive_columns": "sex", "random_state": 0} | options
    return clone(MODELS[name]).set_params(**options)


def as_it_is(model, *limits, **options):
    """A vote of one member, which no search can change."""
    options = {"sensitive_columns": "sex"} | options
    return FairVotingClassifier([("only", model)], limits=limits, **options)


def ends(model):
    return model.limits_[ENDS].to_numpy()


def wide_warnings(model, *data):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(*data)
    found = [w for w in caught if "says little" in str(w.message)]
    assert all(w.category is UnreliableEstimateWarning for w in found)
    return [str(w.message) for w in found]


@pytest.mark.parametrize("name", MODELS)
def test_every_estimator_covers_new_rows(name):
    ratio, quota = Ratio("true_positive_rate"), Overall("selection_rate")
    model = make(name, limits=[PARITY <= 0.2, ratio >= 0.7, quota <= 0.6]).fit(X, y)
    assert model.limits_.columns.tolist()[-3:] == ["met", *ENDS]
    said = model.predict(X_new)
    by_sex = pd.Series(said).groupby(X_new["sex"])
    found = pd.Series(said)[y_new == 1].groupby(X_new["sex"]).mean()
    fresh = [np.ptp(by_sex.mean()), found.min() / found.max(), said.mean()]
    lower, upper = ends(model).T
    # One in twenty of these intervals may miss, but not by far.
    assert (lower - 0.005 < fresh).all()
    assert (fresh < upper + 0.005).all()
    assert (upper - lower < [0.25, 0.5, 0.15]).all()


@pytest.mark.parametrize("name", MODELS)
def test_a_table_with_no_limits_has_the_columns(name):
    table = make(name).fit(X[:300], y[:300]).limits_
    assert table.empty
    assert table.dtypes[-2:].to_dict() == dict.fromkeys(ENDS, np.float64)


@pytest.mark.parametrize("name", ["rule", "certified ensemble", "network"])
def test_a_risk_that_is_zero_by_construction(name):
    model = make(name, limits=[DiscriminativeRisk() <= 0, PARITY <= 0.3])
    risk, gap = ends(model.fit(X[:600], y[:600]))
    assert risk.tolist() == [0, 0]
    assert gap[0] < gap[1]


def test_plain_rows_give_the_textbook_intervals():
    limits = Overall("selection_rate") <= 1, PARITY <= 1, DiscriminativeRisk() <= 1
    overall, gap, risk = ends(as_it_is(FROZEN, *limits).fit(X, y))
    said = FROZEN.predict(X)
    flipped = said != FROZEN.predict(X.assign(sex=1 - X["sex"]))
    for found, hits in (overall, said), (risk, flipped):
        exact = binomtest(hits.sum(), len(y)).proportion_ci(1 - 2 * norm.sf(SCORE))
        assert_allclose(found, exact)
    rates = pd.Series(said).groupby(X["sex"]).agg(["mean", "sem"])
    margin = SCORE * np.hypot(*rates["sem"])
    assert_allclose(gap, np.ptp(rates["mean"]) + np.array([-1, 1]) * margin, atol=2e-3)


def test_the_shorthand_is_in_the_scale_of_its_estimate():
    model = as_it_is(
        FROZEN,
        Ratio("selection_rate") >= 0.1,
        max_unfairness={"demographic_parity_ratio": 1},
    )
    unfairness, ratio = ends(model.fit(X, y))
    assert ratio[0] < model.limits_["estimate"].iloc[1] < ratio[1]
    assert_allclose(unfairness, 1 - ratio[::-1])


def test_weights_are_not_counts():
    model = as_it_is(FROZEN, PARITY <= 1, Overall("precision") >= 0)
    weights = np.random.default_rng(0).lognormal(size=len(y))
    plain, weighted = ends(model.fit(X, y)), ends(model.fit(X, y, weights))
    assert (np.diff(weighted) > 1.3 * np.diff(plain)).all()
    assert_allclose(ends(model.fit(X, y, 1000 * weights)), weighted)


def test_a_group_with_no_weight_is_as_good_as_absent():
    model, kept = as_it_is(FROZEN, PARITY <= 1, sensitive_columns="race"), X["race"] < 2
    expected = ends(model.fit(X[kept], y[kept]))
    assert_allclose(ends(model.fit(X, y, kept.astype(float))), expected)


def test_rows_that_are_tested_twice_count_once():
    splits = list(KFold(2).split(X))
    once, twice = (
        np.diff(ends(as_it_is(LINEAR, PARITY <= 1, cv=cv, random_state=0).fit(X, y)))
        for cv in (splits, splits * 2)
    )
    assert twice == pytest.approx(once, rel=0.05)


def test_a_stratum_that_lacks_a_group_may_hold_any_gap():
    site = np.where(X["age"] < 30, 0, 1)
    kept = (site == 1) | (X["sex"] == 1)
    model = as_it_is(FROZEN, Difference("selection_rate", given="site") <= 1)
    model.set_params(sensitive_columns=None)
    columns = pd.DataFrame({"sex": X["sex"], "site": site})
    model.fit(X[kept], y[kept], sensitive_features=columns[kept])
    share, estimate = np.mean(site[kept] == 0), model.limits_["estimate"].item()
    assert ends(model)[0, 1] > (1 - share) * estimate + share


def measure(criterion, truth, said, groups, weights=None, origins=None):
    repeats = None if origins is None else Repeats(origins, np.zeros(len(origins)))
    rows = Predictions(truth, said[None], np.arange(2), [1], weights, repeats=repeats)
    return criterion.measure(rows, Attributes(None, None, groups, n_rows=len(truth)))


@pytest.mark.parametrize(
    "criterion",
    [
        PARITY,
        Ratio("true_positive_rate"),
        Overall("precision"),
        Difference(Rate("odds", {"fp": 1}, {"tp": 1})),
        WEIGHTED["weighted_demographic_parity"],
    ],
    ids=repr,
)
def test_signed_repeats_widen_an_interval_as_they_do_the_estimate(criterion):
    rng = np.random.default_rng(0)
    origins = np.r_[np.arange(2000), np.arange(400), np.arange(400)]
    weights = np.repeat([1.0, 5, -5], [2000, 400, 400])

    def draw():
        groups, truth, noise = rng.integers(2, size=2000), *rng.random((2, 2000))
        score = (noise + 0.3 * groups + 0.3 * (truth < 0.5))[origins]
        said = score + rng.normal(scale=0.1, size=len(origins)) > 0.8
        columns = (truth < 0.5)[origins].astype(int), said.astype(int), groups[origins]
        plain = measure(criterion, *(column[:2000] for column in columns))
        return plain, measure(criterion, *columns, weights, origins)

    draws = [draw() for _ in range(300)]
    plain, repeated = np.std([[m.value for m in pair] for pair in draws], axis=0)
    widths = [[np.ptp(new_rows_interval(m)) for m in pair] for pair in draws[:8]]
    narrow, wide = np.mean(widths, axis=0)
    assert repeated > 1.3 * plain
    assert wide / narrow == pytest.approx(repeated / plain, rel=0.15)


def test_any_pair_of_groups_tuned_to_the_limit_may_be_the_widest():
    # Six groups were tuned to one rate, so their true rates are off by their noise.
    groups, said = np.arange(2400) % 6, np.arange(2400) // 6 % 2
    _, upper = new_rows_interval(measure(PARITY, said, said, groups))
    errors = np.random.default_rng(0).binomial(400, 0.5, (20_000, 6)) / 400
    least = np.quantile(np.ptp(errors, axis=1), 0.975)
    assert least < upper < 1.3 * least


@pytest.mark.parametrize("seed", range(sized(1, 10)))
@pytest.mark.parametrize("frozen", [False, True])
def test_a_pruner_allows_for_the_rows_that_flatter_it(frozen, seed):
    rows, labels = make_biased_classification(2000, random_state=10 + seed)
    forest = RandomForestClassifier(40, max_depth=6, random_state=seed)
    if frozen:
        forest = FrozenEstimator(forest.set_params(max_depth=None).fit(X, y))
    limits = [Overall("accuracy") >= 0.5]
    model = make("pruner", estimator=forest, limits=limits, max_iter=8)
    estimate = model.fit(rows, labels).limits_["estimate"].item()
    margin = SCORE * np.sqrt(estimate * (1 - estimate) / len(labels))
    lower, fresh = ends(model)[0, 0], model.score(X_new, y_new)
    assert lower < min(fresh, estimate - 1.3 * margin)
    if not frozen:
        assert fresh < estimate - 2 * margin


def test_a_pruner_that_can_spare_no_rows_knows_nothing_of_new_ones():
    members = [KNeighborsClassifier(50), LINEAR]
    model = make("pruner", estimator=members, limits=[PARITY <= 1]).fit(X[:60], y[:60])
    assert ends(model).tolist() == [[0, 1]]


def test_a_network_that_memorises_is_judged_on_the_rows_held_out():
    noise = np.random.default_rng(0).normal(size=(6000, 30))
    rows, labels = np.column_stack([X_new[:6000], noise]), y_new[:6000]
    model = FaUCIClassifier(
        64,
        sensitive_columns=0,
        limits=[Overall("accuracy") >= 0.5],
        alpha=0,
        learning_rate_init=0.03,
        max_iter=40,
        random_state=0,
    ).fit(rows[:1000], labels[:1000])
    fresh = model.score(rows[1000:], labels[1000:])
    assert ends(model)[0, 0] < fresh < model.score(rows[:1000], labels[:1000]) - 0.15


@pytest.mark.parametrize("name", [name for name in MODELS if "certified" not in name])
def test_two_large_groups_get_no_warning(name):
    bound = 0.05 if name in ("rule", "ensemble", "network") else 0.45
    model = make(name, limits=[bound >= PARITY])
    if name in ("ensemble", "network"):
        model.set_params(max_iter=5 if name == "ensemble" else 100)
    assert not wide_warnings(model, X, y)
    assert model.limits_["met"].all()


@pytest.mark.parametrize("frozen", [False, True])
def test_the_warning_names_the_group_with_the_fewest_rows_behind_its_rate(frozen):
    # "b" is the smallest group, but "c" has the fewest positives.
    team = np.full(len(y), "a")
    team[:150] = "b"
    team[np.flatnonzero(y == 0)[-400:]] = team[np.flatnonzero(y)[-25:]] = "c"
    limit = Difference("true_positive_rate") <= 0.12
    model = as_it_is(FROZEN if frozen else LINEAR, limit, sensitive_columns=None)
    (message,) = wide_warnings(
        model.set_params(random_state=0), X, y, None, {"t": team}
    )
    assert "group 'c' of the attribute 't' rests on 25 rows" in message
    assert f"to {ends(model)[0, 1]:.3g} " in message
    for cure in "more rows", "merge", "min_share", "confidence":
        assert cure in message


def test_the_warning_counts_the_selected_where_few_are():
    rare = (X["x0"] > X["x0"].quantile(0.98)).astype(int)
    tree = DecisionTreeClassifier(max_depth=1).fit(X, rare)
    ratio = Ratio("selection_rate")
    reached = ratio(rare, rare, sensitive_features=X["sex"])
    model = as_it_is(FrozenEstimator(tree), ratio >= reached - 0.01)
    (message,) = wide_warnings(model, X, rare)
    smallest = X["sex"] == X["sex"].value_counts().idxmin()
    assert f"{smallest.sum():,} rows. Only {rare[smallest].sum()} of them" in message


def test_only_a_limit_that_is_met_without_a_certificate_is_warned_of():
    data = X[:300], y[:300]
    assert wide_warnings(make("rule", limits=[PARITY <= 0.05]), *data)
    assert not wide_warnings(as_it_is(FROZEN, PARITY <= 0.05), *data)
    certified = make("certified rule", limits=[PARITY <= 0.3], confidence=0.5)
    assert not wide_warnings(certified, X[:150], y[:150])
    assert certified.limits_["met"].all()
    assert ends(certified)[0, 1] > 0.3 + 0.1


@needs_data
def test_adult_by_race():
    rows, labels = load("adult")
    order = np.random.default_rng(0).permutation(len(labels))
    own, rest = order[:14_000], rows.iloc[order[14_000:]]
    model = FairDecisionClassifier(
        make_pipeline(make_encoder(StandardScaler()), LINEAR),
        sensitive_columns="race",
        limits=[Ratio("selection_rate") >= 0.8],
        use_attribute=True,
    )
    (message,) = wide_warnings(model, rows.iloc[own], labels.iloc[own])
    n_other = (rows["race"].iloc[own] == "Other").sum()
    assert f"'Other' of the attribute 'race' rests on {n_other} rows" in message
    rates = (model.predict(rest) == ">50K") * pd.Series(1, rest["race"])
    rates = rates.groupby(level=0).mean()
    assert 0.2 < ends(model)[0, 0] < rates.min() / rates.max() < ends(model)[0, 1]


def test_an_older_pickle_has_unknown_intervals():
    model = make("network", limits=[PARITY <= 0.5]).fit(X[:300], y[:300])
    names = "limits_", "held_out_limits_"
    for name in names:
        setattr(model, name, getattr(model, name).drop(columns=ENDS))
    opened = pickle.loads(pickle.dumps(model))
    for name in names:
        table = getattr(opened, name)
        assert table.columns.tolist() == ["limit", "estimate", "met", *ENDS]
        assert table[ENDS].isna().all(axis=None)
