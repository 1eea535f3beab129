"""Criteria as FaUCIClassifier's penalties and limits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from sklearn_fairens._measurement import Predictions, Window
from sklearn_fairens._selection import Objective, _plan
from sklearn_fairens._selection._splitters import hold_out
from sklearn_fairens._sensitive import Attributes, PerturbationOptions, perturb_columns
from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.exceptions import (
    ArgumentWarning,
    SmallGroupWarning,
    UnmetLimitWarning,
)
from sklearn_fairens.metrics import weighted_demographic_parity
from sklearn_fairens.neural_network import _loss
from sklearn_fairens.neural_network._limits import Aim
from sklearn_fairens.neural_network._network import Network, softmax
from sklearn_fairens.neural_network._rate_penalty import RatePenalty
from sklearn_fairens.neural_network._risk_penalty import RiskPenalty

from .data import PARITY, make_data, small
from .test_gradients import assert_is_gradient

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::sklearn.exceptions.ConvergenceWarning"
)
SELECTED = "selection_rate"
BY_SEX = Difference(SELECTED, by="sex")
# Unknown to the package, and on a scale of its own.
SPENDING = Rate(
    "spending", {"tp": 100, "fp": 300}, {"tp": 1, "fp": 1, "fn": 1, "tn": 1}
)


def with_department(X, y):
    return X.assign(department=(X["skill"] > 0) * 1), y


X, y = with_department(*make_data(4000))
FRESH = with_department(*make_data(30_000, seed=1))


def value(criterion, model, data=FRESH, **options):
    rows, labels = data
    if isinstance(criterion, DiscriminativeRisk):
        return criterion(model, rows, sensitive_columns=["sex", "region"])
    groups = rows[["sex", "region", "department"]]
    return criterion(labels, model.predict(rows), sensitive_features=groups, **options)


def network(**params):
    return small(**{"sensitive_columns": ["sex", "region"]} | params)


@pytest.fixture(scope="module")
def plain():
    return network(fairness_weight=0).fit(X, y)


@pytest.fixture
def held_out(monkeypatch):
    """The rows that each fit holds out."""
    found = []

    def spy(*args):
        kept, held = hold_out(*args)
        found.append(held)
        return kept, held

    monkeypatch.setattr(_plan, "hold_out", spy)
    return found


# Each with how far fresh rows may fall beyond it by chance.
LIMITS = [
    (BY_SEX <= 0.08, 0.03),
    (Ratio(SELECTED, by="region") >= 0.8, 0.06),
    (Ratio(SELECTED, by="region", reference=0) >= 0.85, 0.06),
    (Difference(SELECTED, by="sex", given="department") <= 0.08, 0.03),
    (Difference(SELECTED, by=["sex", "region"]) <= 0.2, 0.05),
    (
        Difference(["true_positive_rate", "false_positive_rate"], by="region") <= 0.07,
        0.02,
    ),
    (Difference(SPENDING, by="sex") <= 12, 4),
    (Overall(SELECTED) <= 0.4, 0.02),
    (Overall("true_positive_rate") >= 0.93, 0.02),
    (DiscriminativeRisk(by="sex") <= 0.05, 0.01),
]


@pytest.mark.parametrize(("limit", "chance"), LIMITS, ids=repr)
def test_a_limit_is_met_with_no_weight_and_not_by_far(plain, limit, chance):
    def excess(model):
        over = value(limit.criterion, model) - limit.bound
        return -over if limit.at_least else over

    model = network(limits=[limit]).fit(X, y)
    assert excess(plain) > chance > excess(model) > -3 * chance
    assert model.score(*FRESH) > 0.8
    assert model.limits_.index.tolist() == [repr(limit)]
    assert model.limits_.columns.tolist() == [
        "limit",
        "estimate",
        "met",
        "new_rows_lower",
        "new_rows_upper",
    ]
    assert model.limits_["met"].all()


def test_the_tables_describe_the_returned_network_on_weighted_rows(held_out):
    weights = np.random.default_rng(0).integers(3, size=len(y))
    limits = [BY_SEX <= 0.1, Ratio(SELECTED, by="region") >= 0.7]
    model = network(limits=limits, class_weight={1: 2}).fit(X, y, weights)
    for table, rows in (
        (model.limits_, slice(None)),
        (model.held_out_limits_, *held_out),
    ):
        data, options = (X.iloc[rows], y[rows]), {"sample_weight": weights[rows]}
        expected = [value(limit.criterion, model, data, **options) for limit in limits]
        assert_allclose(table["estimate"], expected)
    assert model.limits_["met"].all()


def test_held_out_labels_never_reach_the_weights(held_out, monkeypatch):
    model = network(limits=[BY_SEX <= 0.5], max_iter=10)
    expected = model.fit(X, y).predict_proba(X)
    (held,) = held_out
    flipped = y.copy()
    flipped[held] = 1 - y[held]
    monkeypatch.setattr(_plan, "hold_out", lambda a, b, c, *_: hold_out(a, b, c, y))
    assert_array_equal(model.fit(X, flipped).predict_proba(X), expected)


def test_a_network_that_memorises_is_judged_on_held_out_rows():
    def with_noise(n_rows, seed):
        rows, labels = with_department(*make_data(n_rows, seed=seed))
        noise = np.random.default_rng(seed + 5).normal(size=(n_rows, 40))
        return rows.join(pd.DataFrame(noise).add_prefix("noise")), labels

    seen, fresh = with_noise(2400, 0), with_noise(20_000, 1)
    gap = Difference("true_positive_rate", by="region")
    model = network(hidden_layer_sizes=64, alpha=0, limits=[gap <= 0.06])
    with pytest.warns(UnmetLimitWarning, match="held-out rows must.*Raise alpha"):
        model.set_params(validation_fraction=0.4, max_iter=60).fit(*seen)
    assert value(gap, model, seen) < 0.06 + 0.03 < value(gap, model, fresh)
    (estimate,) = model.limits_["estimate"]
    assert estimate == model.held_out_limits_["estimate"].item()
    assert estimate > value(gap, model, fresh) - 0.04


def test_a_limit_that_already_holds_costs_nothing(plain):
    model = network(limits=BY_SEX <= 0.6).fit(X, y)
    assert value(BY_SEX, model) == pytest.approx(value(BY_SEX, plain), abs=0.03)
    assert not any(model.penalty_curve_)


def test_an_impossible_limit_warns_and_keeps_a_useful_network():
    limit = Overall("accuracy") >= 0.99
    with pytest.warns(UnmetLimitWarning, match=r"the value is 0.8.*Loosen"):
        model = network(limits=[limit], max_iter=60).fit(X, y)
    assert not model.limits_["met"].any()
    assert model.score(*FRESH) > 0.85


def test_a_risk_of_0_hides_the_attribute_and_parity_holds_too():
    limits = [
        DiscriminativeRisk(by="sex") <= 0,
        Difference(SELECTED, by="region") <= 0.1,
    ]
    model = small(sensitive_columns=None, limits=limits).fit(X, y)
    other = X.assign(sex=1 - X["sex"])
    assert_array_equal(model.predict_proba(other), model.predict_proba(X))
    assert model.limits_["met"].all()


def test_limits_with_three_classes_sparse_rows_and_early_stopping():
    rows, labels = make_data(2000, n_classes=3)
    limits = [Difference(SELECTED) <= 0.1, DiscriminativeRisk() <= 0.15]
    model = small(
        sensitive_columns=[0], limits=limits, early_stopping=True, max_iter=40
    )
    matrix = sparse.csr_array(rows.to_numpy())
    predicted = model.fit(matrix, labels).predict(matrix)
    assert Difference(SELECTED)(None, predicted, sensitive_features=rows["sex"]) <= 0.1
    assert DiscriminativeRisk()(model, matrix, sensitive_columns=0) <= 0.15
    assert -model.best_validation_score_ < 0.8
    assert np.mean(predicted == labels) > 0.65


def test_min_share_leaves_a_group_free_and_says_so(plain):
    large = Difference(SELECTED, by="region", min_share=0.25)
    with pytest.warns(SmallGroupWarning, match="leaves out 1 group") as caught:
        model = network(limits=[large <= 0.06]).fit(X, y)
    assert len(caught) == 1
    rates = pd.Series(model.predict(X)).groupby(X["region"]).mean()
    assert abs(rates[1] - rates[0]) <= 0.06 < 0.15 < rates[0] - rates[-1]


def test_limits_replace_the_default_penalty_and_add_to_another(plain):
    def by_age(model):
        predicted = model.predict(X)
        return weighted_demographic_parity(y, predicted, sensitive_features=X["age"])

    params = {
        "sensitive_columns": ["sex", "age"],
        "limits": [BY_SEX <= 0.1],
        "max_iter": 40,
    }
    with pytest.warns(ArgumentWarning, match="fairness_weight plays no part"):
        assert by_age(small(fairness_weight=3, **params).fit(X, y)) > by_age(plain) / 2
    both = small(fairness={"age": PARITY}, fairness_weight=3, **params).fit(X, y)
    assert by_age(both) < by_age(plain) / 3
    assert both.limits_["met"].all()


def test_a_criterion_compares_intersections_unless_a_dict_splits_it():
    # Neither attribute alone says anything of this label.
    rows = X.assign(region=X.index % 2)[:1500]
    crossed = rows["skill"] + 1.5 * (rows["sex"] == rows["region"]) > 0.75
    joint, data = Difference(SELECTED, by=["sex", "region"]), (rows, crossed)
    model = network(fairness="demographic_parity_difference", hidden_layer_sizes=16)
    assert value(joint, model.fit(*data), data) < 0.06
    model.set_params(fairness_weight={"sex": 1, "region": 1})
    assert value(joint, model.fit(*data), data) > 0.4
    model.set_params(fairness={("sex", "region"): PARITY}, fairness_weight=3)
    assert value(joint, model.fit(*data), data) < 0.06


def test_each_attribute_has_its_own_criterion():
    fairness = {"sex": DiscriminativeRisk(), "region": Ratio(SELECTED)}
    model = clone(small(sensitive_columns=None, fairness=fairness)).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    assert value(DiscriminativeRisk(by="sex"), model) < 0.02
    assert value(Ratio(SELECTED, by="region"), model) > 0.85
    assert model.limits_.empty


@pytest.mark.parametrize("criterion", [BY_SEX, DiscriminativeRisk(by="sex")], ids=repr)
def test_the_curve_holds_the_weighted_criterion(criterion):
    params = {"fairness": criterion, "fairness_weight": 0.02, "batch_size": len(y)}
    # An epoch's loss is that of the weights it starts with.
    before, after = (network(max_iter=n, **params).fit(X, y) for n in (20, 21))
    expected = 0.02 * value(criterion, before, (X, y))
    assert after.penalty_curve_[-1] == pytest.approx(expected)


@pytest.mark.parametrize(
    "criterion",
    [
        Difference(SELECTED, by="region"),
        Ratio(SELECTED, by="region"),
        Difference(SELECTED, by="region", reference=0),
        Ratio("false_positive_rate", by="region", reference=1),
        Difference(["true_positive_rate", "false_positive_rate"], by="region"),
        Difference(SPENDING, by="region", given="department"),
        Overall("precision"),
    ],
    ids=repr,
)
def test_prices_settle_on_the_slope_of_the_criterion(criterion):
    rows, labels = X[:600], y[:600]
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 600)
    weights /= weights.mean()
    predictions = Predictions(labels, labels[None], np.arange(2), [1], weights)
    measured = criterion.measure(predictions, Attributes(rows, ["region"]))
    objective = Objective.of(criterion)
    positive = softmax((rows["region"] + rows["skill"]).to_numpy()[:, None])[:, 1]

    def unfairness(p):
        soft = Predictions(**vars(predictions) | {"probabilities": np.c_[1 - p, p]})
        return objective.oriented(
            type(measured)(criterion, soft, measured.groups).value
        )

    penalty = RatePenalty(measured, Aim(objective, objective.best), weight=1e-4)
    penalty._growth = 0.3
    for _ in range(60):
        found, gradient = penalty.value_and_gradient(
            np.c_[1 - positive, positive], labels, measured.cells, weights
        )
    assert found == pytest.approx(unfairness(positive))
    slopes = gradient[:, 1] - gradient[:, 0]
    for step in slopes / np.abs(slopes).max(), (rows["region"] == -1).to_numpy():
        change = (unfairness(positive + 1e-7 * step) - found) / 1e-7
        assert slopes @ step == pytest.approx(change, rel=0.02, abs=1e-3)


def test_the_level_is_the_best_of_a_fine_grid():
    rng = np.random.default_rng(0)
    rates, shares = rng.uniform(size=(50, 1, 6)), rng.dirichlet([0.5] * 6, (50, 1))
    for window in Window(1, 0, 1, 0.2), Window(0.7, 0, 1, 0):

        def cost(level, window=window):
            low = window.low_slope * level + window.low
            high = window.high_slope * level + window.high
            return (shares * (rates - np.clip(rates, low, high)) ** 2).sum(axis=-1)

        least = cost(np.linspace(-1, 2, 601)[:, None]).min(axis=1, keepdims=True)
        assert (cost(window.nearest_level(rates, shares)) <= least + 1e-12).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_risk_has_the_gradient_of_the_rounded_distance(n_classes):
    rows, labels = make_data(100, n_classes)
    values, ones = rows.to_numpy(), np.ones(100)
    sizes = [4, 5, 1 if n_classes == 2 else 3]
    net = Network(sizes, "tanh", values.dtype, np.random.RandomState(0))
    aim = Aim(Objective.of(DiscriminativeRisk()), 0)
    term = RiskPenalty(
        perturb_columns(values, [0], PerturbationOptions()), aim, weight=2
    )
    objective = _loss.TrainingLoss(values, labels, ones, 0 * ones, [term], 0, True, 0.5)
    other = rows.assign(sex=1 - rows["sex"]).to_numpy()

    def loss(parameters):
        net.parameters[:] = parameters
        d = np.abs(softmax(net.logits(values) / 0.5) - softmax(net.logits(other) / 0.5))
        return np.where(d < 0.05, d**2 / 0.1, d - 0.025).sum(axis=1).mean()

    gradient = objective.evaluate(net, np.arange(100))[2].copy()
    assert_is_gradient(gradient, loss, net.parameters.copy())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"limits": [BY_SEX]}, "is not one. Compare a criterion"),
        ({"limits": [Difference(SELECTED, by="sx") <= 0.1]}, "nearest names.*'sex'"),
        ({"limits": [BY_SEX <= 0.1], "penalty_on": "probabilities"}, "on decisions"),
        ({"limits": [BY_SEX <= 0.1], "validation_fraction": 1e-5}, "can't hold out"),
        ({"fairness": {}}, "fairness is empty"),
        ({"fairness": {"sx": PARITY}}, "nearest names.*'sex'"),
        ({"fairness": {"sex": "parity"}}, "not a criterion"),
        ({"fairness": {"region": BY_SEX}}, "can't be the penalty of .*'region'"),
        ({"fairness": {"sex": BY_SEX}, "fairness_weight": {"region": 1}}, "a weight"),
        ({"fairness": Ratio(SELECTED, by="sex", reference=7)}, "group 7 is absent"),
    ],
)
def test_mistakes_name_their_cure(params, message):
    with pytest.raises(ValueError, match=message):
        network(**params).fit(X, y)
