"""Penalties, the network and Adam against finite differences and transcriptions."""

from copy import deepcopy

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import log_loss

from sklearn_fairens._measurement import make_cells
from sklearn_fairens._sensitive import Attributes
from sklearn_fairens.metrics import WEIGHTED, _weighted
from sklearn_fairens.neural_network._adam import Adam
from sklearn_fairens.neural_network._loss import AttributePenalty, TrainingLoss
from sklearn_fairens.neural_network._network import ACTIVATIONS, Network, softmax
from sklearn_fairens.neural_network._penalties import RunningPenalty, WeightedPenalty

from .data import ATTRIBUTES, IMPACT, ODDS, PARITY, make_data

pytestmark = pytest.mark.filterwarnings(
    "error", "ignore::sklearn.exceptions.UndefinedMetricWarning"
)
each_metric = pytest.mark.parametrize("name", [PARITY, IMPACT, ODDS])
each_attribute = pytest.mark.parametrize("attribute", ATTRIBUTES)
each_n_classes = pytest.mark.parametrize("n_classes", [2, 3])


def assert_is_gradient(gradient, function, point):
    rng = np.random.default_rng(0)
    assert np.abs(gradient).max() > 1e-6
    for step in 1e-7 * rng.normal(size=(5, *point.shape)):
        change = (function(point + step) - function(point - step)) / 2
        assert (gradient * step).sum() == pytest.approx(change, rel=1e-4, abs=1e-15)


def make_case(name, attribute, n_classes, group_weights=None):
    X, y = make_data(300, n_classes)
    rng = np.random.default_rng(1)
    weights, proba = rng.uniform(0.5, 1.5, 300), rng.dirichlet([1] * n_classes, 300)
    cells = make_cells(
        Attributes(None, None, X[attribute], n_rows=300).compared(),
        group_weights=group_weights,
        sample_weight=weights,
    )
    penalty = WeightedPenalty(
        WEIGHTED[name], cells, [1] if n_classes == 2 else [0, 1, 2]
    )
    return X, penalty, proba, (y, cells.codes, weights)


@each_metric
@each_attribute
@each_n_classes
@pytest.mark.parametrize("group_weights", [None, "inverse_frequency", "ones"])
def test_penalty_is_the_metric_with_its_gradient(
    name, attribute, n_classes, group_weights
):
    X, penalty, proba, columns = make_case(name, attribute, n_classes, group_weights)
    value, gradient = penalty.value_and_gradient(proba, *columns)
    by_class = [
        getattr(_weighted, name)(
            columns[0],
            proba,
            sensitive_features=X[attribute],
            group_weights=group_weights,
            pos_label=positive,
            sample_weight=columns[2],
        )
        for positive in penalty.positives
    ]
    assert value == pytest.approx(sum(1 - v if name == IMPACT else v for v in by_class))
    assert_is_gradient(
        gradient, lambda p: penalty.value_and_gradient(p, *columns)[0], proba
    )


@each_metric
@each_attribute
@pytest.mark.parametrize("decay", [0, 0.9])
def test_running_penalty_on_batches_with_empty_cells(name, attribute, decay):
    _, exact, proba, (y, codes, weights) = make_case(name, attribute, 2)
    # So small a weight puts every multiplier at its limit, the true slope.
    running = RunningPenalty(exact, 1e-12, decay)
    old, new = slice(0, 12), slice(12, 24)
    running.value_and_gradient(proba[old], y[old], codes[old], weights[old])

    def apply(p):
        return deepcopy(running).value_and_gradient(p, y[new], codes[new], weights[new])

    value, gradient = apply(proba[new])
    faded = weights[:24] * np.repeat([decay, 1], 12)
    expected, _ = exact.value_and_gradient(proba[:24], y[:24], codes[:24], faded)
    assert value == pytest.approx(expected)
    assert_is_gradient(gradient / (1 + decay), lambda p: apply(p)[0], proba[new])


@each_metric
def test_multipliers_grow_to_the_true_slope_while_a_gap_lasts(name):
    X, exact, _, columns = make_case(name, "sex", 2)
    proba = softmax(X[["sex"]].to_numpy() - 0.5)
    _, expected = exact.value_and_gradient(proba, *columns)
    running = RunningPenalty(exact, 1.0, 0)
    gradients = [running.value_and_gradient(proba, *columns)[1] for _ in range(600)]
    assert 0 < np.vdot(gradients[0], expected) < 0.9 * np.vdot(expected, expected)
    assert gradients[-1] == pytest.approx(expected)


@each_metric
def test_cells_that_stay_empty_never_overflow(name):
    _, exact, proba, columns = make_case(name, "age", 2)
    running = RunningPenalty(exact, 1.0, 1e-4)
    running.value_and_gradient(proba, *columns)
    for _ in range(90):
        _, gradient = running.value_and_gradient(proba[:2], *(c[:2] for c in columns))
        assert np.isfinite(gradient).all()


def make_objective(name, n_classes, activation, container=np.asarray, decisions=False):
    terms = []
    for weight, attribute in enumerate(ATTRIBUTES, start=1):
        X, penalty, _, (y, codes, weights) = make_case(name, attribute, n_classes)
        terms.append(AttributePenalty(attribute, weight, penalty, codes))
    X = container(X.to_numpy())
    sizes = [4, 5, 4, 1 if n_classes == 2 else n_classes]
    rng = np.random.RandomState(0)
    network = Network(sizes, activation, X.dtype, rng)
    network.parameters += rng.normal(scale=0.1, size=len(network.parameters))
    return network, TrainingLoss(X, y, weights, weights, terms, 0.1, decisions, 0.5)


@each_metric
@each_n_classes
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_whole_loss_has_its_gradient(name, n_classes, activation, container):
    network, objective = make_objective(name, n_classes, activation, container)
    rows = np.arange(0, 300, 2)

    def loss(parameters):
        network.parameters[:] = parameters
        return objective.evaluate(network, rows)[0]

    gradient = objective.evaluate(network, rows)[2].copy()
    assert_is_gradient(gradient, loss, network.parameters.copy())


@each_metric
def test_decisions_set_the_slopes_and_soft_probabilities_carry_them(name):
    _, objective = make_objective(name, 2, "relu", decisions=True)
    y, weights = objective.y, objective.sample_weight
    logits = objective.X[:, :1] + objective.X[:, 3:]
    decisions = np.column_stack([logits <= 0, logits > 0]).astype(float)
    expected, slopes = 0, 0
    for term in objective.terms:
        value, slope = term.penalty.value_and_gradient(
            decisions, y, term.sensitive, weights
        )
        expected += term.weight * value
        slopes += term.weight * slope[:, 1]

    def entropy(z):
        return log_loss(y, expit(z), sample_weight=weights, normalize=False) / 300

    loss, penalty, gradient = objective.of_logits(logits, np.arange(300))
    assert (loss, penalty) == pytest.approx((entropy(logits) + expected, expected))
    assert_is_gradient(
        gradient, lambda z: entropy(z) + slopes @ expit(z[:, 0] / 0.5), logits
    )


def test_adam_follows_the_published_update():
    parameters, expected, mean, square = np.ones(3), np.ones(3), 0, 0
    adam = Adam(parameters, 0.1, 0.8, 0.95, 1e-12)
    for t, gradient in enumerate(np.random.default_rng(0).normal(size=(40, 3)), 1):
        adam.step(gradient)
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        expected -= 0.1 * mean / (1 - 0.8**t) / np.sqrt(square / (1 - 0.95**t))
    assert parameters == pytest.approx(expected)
