"""What FaUCIClassifier learns, and how it reports and refuses."""

import pickle
import pickletools
from copy import deepcopy

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from sklearn_fairens._selection import _splitters
from sklearn_fairens.metrics import _weighted

from .data import ATTRIBUTES, IMPACT, ODDS, PARITY, make_data, small

pytestmark = pytest.mark.filterwarnings(
    "error",
    "ignore::sklearn.exceptions.ConvergenceWarning",
    "ignore::sklearn.exceptions.UndefinedMetricWarning",
)
X, y = make_data()


def unfairness(model, attribute, name=PARITY, data=(X, y), **options):
    rows, labels = data
    value = getattr(_weighted, name)(
        labels, model.predict(rows), sensitive_features=rows[attribute], **options
    )
    return 1 - value if name == IMPACT else value


@pytest.fixture(scope="module")
def plain():
    return small(fairness_weight=0, sensitive_columns=None).fit(X, y)


@pytest.mark.parametrize("name", [PARITY, IMPACT, ODDS])
@pytest.mark.parametrize("attribute", ATTRIBUTES)
def test_decisions_on_new_rows_become_fairer(plain, name, attribute):
    model = small(sensitive_columns=attribute, fairness=name, fairness_weight=2)
    model.fit(*make_data(4000, seed=2))
    new = make_data(20_000, seed=1)
    before = unfairness(plain, attribute, name, new)
    assert unfairness(model, attribute, name, new) < 0.6 * before
    assert model.score(*new) > 0.78


@pytest.mark.parametrize("hidden_layer_sizes", [(), 8])
def test_three_named_classes(hidden_layer_sizes):
    rows, codes = make_data(n_classes=3)
    data = rows, np.array(["low", "mid", "high"])[codes]
    model = small(hidden_layer_sizes=hidden_layer_sizes, fairness_weight=3).fit(*data)
    assert unfairness(model, "sex", data=data) < 0.02
    assert model.score(*data) > 0.6


@pytest.mark.parametrize("name", [PARITY, IMPACT])
def test_a_huge_weight_meets_the_criterion_without_collapse(name):
    model = small(fairness=name, fairness_weight=1000).fit(X, y)
    assert unfairness(model, "sex", name) < 0.04
    assert model.score(X, y) > 0.8


def test_each_attribute_has_its_own_weight(plain):
    def fit(**weights):
        model = small(sensitive_columns=["sex", "region"], fairness_weight=weights)
        model.fit(X, y)
        return [unfairness(model, name) for name in ("sex", "region")]

    assert max(fit(sex=3, region=3)) < 0.02
    sex, region = fit(sex=0, region=3)
    assert region < 0.02
    assert sex > 0.8 * unfairness(plain, "sex")


def test_group_weights_choose_the_groups_that_count():
    weights = {-1: 1, 0: 0, 1: 0}
    model = small(sensitive_columns="region", group_weights=weights).fit(X, y)
    assert unfairness(model, "region", group_weights=weights) < 0.02
    assert unfairness(model, "region", group_weights={-1: 0, 0: 0, 1: 1}) > 0.08
    nested = small(sensitive_columns="region", group_weights={"region": weights})
    assert nested.fit(X, y).loss_curve_ == model.loss_curve_


@pytest.mark.parametrize("pos_label", [0, 1])
@pytest.mark.parametrize("penalty_on", ["decisions", "probabilities"])
def test_curves_hold_the_metric_and_the_whole_loss(pos_label, penalty_on):
    rare = y * (X["skill"] > 0.5)
    model = small(fairness=IMPACT, fairness_weight=0.02, pos_label=pos_label, alpha=3)
    model.set_params(batch_size=1500, penalty_on=penalty_on, temperature=1)
    # An epoch's loss is that of the weights it starts with.
    after = deepcopy(model).set_params(max_iter=31).fit(X, rare)
    proba = model.set_params(max_iter=30).fit(X, rare).predict_proba(X)
    y_pred = model.predict(X) if penalty_on == "decisions" else proba
    ratio = _weighted.weighted_disparate_impact(
        rare, y_pred, sensitive_features=X["sex"], pos_label=pos_label
    )
    l2 = 3 / 2 / 1500 * sum((coef**2).sum() for coef in model.coefs_)
    assert after.penalty_curve_[-1] == pytest.approx(0.02 * (1 - ratio))
    assert after.loss_ == pytest.approx(log_loss(rare, proba) + 0.02 * (1 - ratio) + l2)


def test_no_hidden_layer_and_no_penalty_is_logistic_regression():
    weights = np.random.default_rng(0).integers(4, size=len(y))
    model = small(hidden_layer_sizes=(), fairness_weight=0, alpha=5, batch_size=10**6)
    model.set_params(tol=0, max_iter=2000, learning_rate_init=0.05).fit(X, y, weights)
    expected = LogisticRegression(C=1 / 5, tol=1e-8).fit(X, y, weights)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=5e-3)


def test_all_ways_to_pass_the_data_give_one_model():
    expected = small(max_iter=8).fit(X, y).loss_curve_
    values = X.to_numpy()
    values.flags.writeable = False
    by_position = small(max_iter=8, sensitive_columns=[0])
    for table in values, values.tolist(), sparse.coo_array(values):
        assert_allclose(by_position.fit(table, y).loss_curve_, expected)
    by_value = small(max_iter=8, sensitive_columns=None)
    by_value.fit(X, y, sensitive_features=X["sex"].map({0: "f", 1: "m"}))
    assert_allclose(by_value.loss_curve_, expected)
    shares = np.full(len(y), 1 / len(y))
    assert_allclose(small(max_iter=8).fit(X, y, shares).loss_curve_, expected)
    assert small(max_iter=8, random_state=1).fit(X, y).loss_curve_ != expected


def test_rows_of_no_weight_are_as_good_as_absent():
    kept = (X["region"] > -1).to_numpy()
    model = small(max_iter=8, sensitive_columns=ATTRIBUTES)
    expected = model.fit(X[kept], y[kept]).loss_curve_
    assert_allclose(model.fit(X, y, kept.astype(int)).loss_curve_, expected)


def test_float32_is_kept():
    single = X.astype(np.float32)
    assert small(max_iter=8).fit(single, y).predict_proba(single).dtype == np.float32


def test_early_stopping_restores_the_best_weights(monkeypatch):
    splits = []

    def spy(*args, **kwargs):
        splits.append(train_test_split(*args, **kwargs))
        return splits[-1]

    monkeypatch.setattr(_splitters, "train_test_split", spy)
    model = small(early_stopping=True, fairness_weight=0.2, max_iter=500).fit(X, y)
    ((_, held_out),) = splits
    data = X.iloc[held_out], y[held_out]
    loss = log_loss(data[1], model.predict_proba(data[0]))
    loss += 0.2 * unfairness(model, "sex", data=data)
    assert len(model.validation_scores_) == model.n_iter_ < 500
    assert -loss == pytest.approx(max(model.validation_scores_))
    assert -loss == pytest.approx(model.best_validation_score_)
    assert model.validation_scores_[-1] < model.best_validation_score_


def test_stopping_and_progress(capsys):
    with pytest.warns(ConvergenceWarning, match="max_iter=5"):
        model = small(max_iter=5, verbose=True).fit(X, y)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == len(model.loss_curve_) == len(model.penalty_curve_) == 5
    assert lines[-1].startswith(f"Iteration 5, loss = {model.loss_:.8f}")
    assert small(tol=10, n_iter_no_change=2, fairness_weight=0).fit(X, y).n_iter_ == 4
    assert not capsys.readouterr().out


class Covariance:
    """The squared covariance of the attribute and the last class's probability."""

    n_calls = 0

    def value_and_gradient(self, proba, y, sensitive, sample_weight):
        self.n_calls += 1
        shares = sample_weight / sample_weight.sum()
        centred = shares * (sensitive - shares @ sensitive)
        covariance, gradient = centred @ proba[:, -1], np.zeros_like(proba)
        gradient[:, -1] = 2 * covariance * centred
        return covariance**2, gradient


def test_own_penalty_is_used_and_left_unchanged(plain):
    penalty = Covariance()
    model = small(fairness=penalty, sensitive_columns="age", fairness_weight=100)
    assert unfairness(model.fit(X, y), "age") < unfairness(plain, "age") / 3
    assert penalty.n_calls == 0


class Broken:
    def __init__(self, result):
        self.result = result

    def value_and_gradient(self, proba, y, sensitive, sample_weight):
        return self.result(proba)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sensitive_columns": None}, "No sensitive attribute"),
        ({"sensitive_columns": "gender"}, "not a column"),
        ({"fairness": "parity"}, "'fairness' parameter"),
        ({"fairness": Broken(lambda p: 0.0)}, "must return a number and an array"),
        ({"fairness": Broken(lambda p: (0.0, p[:, 1]))}, "shape of proba"),
        ({"fairness": Broken(lambda p: (np.nan, p))}, "Broken gave NaN .* 'sex'"),
        ({"fairness": Broken(lambda p: p.fill(0))}, "read-only"),
        ({"fairness_weight": -1}, "'fairness_weight' parameter"),
        ({"fairness_weight": {"sex": -1}}, "non-negative"),
        ({"fairness_weight": {"sex": 1, "race": 1}}, r"attributes are \['sex'\]"),
        ({"fairness_weight": {}}, "Give each one a weight"),
        ({"group_weights": {"race": "ones"}}, r"attributes are \['sex'\]"),
        ({"group_weights": {"sex": "equal"}}, "must be one of"),
        ({"group_weights": {"sex": ""}}, "must be one of"),
        ({"continuous": ["age"]}, "not one of the sensitive attributes"),
        ({"pos_label": "yes"}, "not one of the labels"),
        ({"hidden_layer_sizes": (8, 0)}, "positive integers"),
        ({"early_stopping": True, "validation_fraction": 1e-4}, "can't hold out"),
        ({"learning_rate_init": 1e4, "max_iter": 5}, "diverged.*learning_rate_init"),
        ({"learning_rate_init": 1e200}, "diverged.*learning_rate_init"),
        (
            {"fairness": Covariance(), "fairness_weight": 1e200},
            "diverged.*fairness_weight",
        ),
    ],
)
def test_a_failed_fit_names_the_cause_and_leaves_nothing(plain, params, message):
    model = deepcopy(plain).set_params(**small(**params).get_params())
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_huge_features_are_named_as_the_cause():
    with pytest.raises(ValueError, match="diverged.*Scale it"):
        small().fit(X.assign(skill=X["skill"] * 1e200), y)


def test_collapse_warns():
    rare = y * (X["skill"] > 1)
    with pytest.warns(UserWarning, match="collapsed to one class.*predicts 0"):
        small(alpha=1e4).fit(X, rare)


def test_fitted_state_is_plain():
    model = small(max_iter=8).fit(X, y)
    dump = pickle.dumps(model)
    texts = {text for _, text, _ in pickletools.genops(dump) if isinstance(text, str)}
    assert {text for text in texts if "fairens" in text} == {type(model).__module__}


def test_a_text_column_is_named():
    with pytest.raises(ValueError, match="'job' of X holds text"):
        small().fit(X.assign(job="clerk"), y)
