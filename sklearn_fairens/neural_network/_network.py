"""A multilayer perceptron's forward and backward passes."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.special import expit
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import LabelBinarizer

from .._utils import Array, Table
from ._units import Standardisation

# Each activation, which may overwrite its input, and its slope given its output.
ACTIVATIONS: dict[str, tuple[Callable[[Array], Array], Callable[[Array], Array]]] = {
    "relu": (lambda z: np.maximum(z, 0, out=z), lambda a: a > 0),
    "tanh": (lambda z: np.tanh(z, out=z), lambda a: 1 - a * a),
    "logistic": (lambda z: expit(z, out=z), lambda a: a * (1 - a)),
    "identity": (lambda z: z, np.ones_like),
}
# Rows predicted at a time, so that the hidden layers' outputs stay small.
_CHUNK_ROWS = 2048


class Network:
    """Layers whose weights are views of one vector, so that an update is one step."""

    def __init__(
        self,
        sizes: list[int],
        activation: str,
        dtype: np.dtype,
        random_state: np.random.RandomState,
        standardisation: Standardisation | None = None,
    ) -> None:
        self.activation, self.standardisation = activation, standardisation
        self.shapes = list(pairwise(sizes))
        self.n_coefs = sum(n_in * n_out for n_in, n_out in self.shapes)
        self.parameters = np.zeros(self.n_coefs + sum(sizes[1:]), dtype)
        self.coefs, self.intercepts = self._layers(self.parameters)
        self._gradient = np.zeros_like(self.parameters)
        self._gradient_layers = self._layers(self._gradient)
        self._ignored: list[int] = []
        for coef in self.coefs:
            limit = np.sqrt(6 / sum(coef.shape))  # Glorot's, to keep the variance.
            coef[:] = random_state.uniform(-limit, limit, coef.shape)

    def ignore(self, features: list[int]) -> None:
        """Hold these features' weights at 0, so that they never change an output."""
        self._ignored = features
        self.coefs[0][features] = 0

    def logits(self, X: Table) -> Array:
        return compute_logits(X, *self.layers_for_raw_input(), self.activation)

    def inputs(self, X: Table) -> Table:
        """Return X as the first layer sees it."""
        return X if self.standardisation is None else self.standardisation.apply(X)

    def layers_for_raw_input(self) -> tuple[list[Array], list[Array]]:
        """Return the weights and biases, with any standardisation folded in."""
        coefs, intercepts = list(self.coefs), list(self.intercepts)
        if self.standardisation is not None:
            coefs[0], intercepts[0] = self.standardisation.undo(coefs[0], intercepts[0])
        return coefs, intercepts

    def forward(self, X: Table) -> list[Array]:
        """Return X, each hidden layer's output, and the logits."""
        return _forward(self.inputs(X), self.coefs, self.intercepts, self.activation)

    def backward(self, outputs: list[Array], logit_gradient: Array) -> Array:
        """Return the parameters' gradient, in a buffer that the next call reuses."""
        _, slope = ACTIVATIONS[self.activation]
        coef_gradients, intercept_gradients = self._gradient_layers
        gradient = logit_gradient.astype(self.parameters.dtype, copy=False)
        for layer in reversed(range(len(self.coefs))):
            coef_gradients[layer][:] = outputs[layer].T @ gradient
            intercept_gradients[layer][:] = gradient.sum(axis=0)
            if layer > 0:
                gradient = np.dot(gradient, self.coefs[layer].T)
                gradient *= slope(outputs[layer])
        if self._ignored:
            coef_gradients[0][self._ignored] = 0
        return self._gradient

    def _layers(self, vector: Array) -> tuple[list[Array], list[Array]]:
        sizes = [n_in * n_out for n_in, n_out in self.shapes]
        sizes += [n_out for _, n_out in self.shapes]
        parts = np.split(vector, np.cumsum(sizes)[:-1])
        coefs = [parts[i].reshape(shape) for i, shape in enumerate(self.shapes)]
        return coefs, parts[len(coefs) :]


def compute_logits(
    X: Table, coefs: list[Array], intercepts: list[Array], activation: str
) -> Array:
    """Return the last layer's output, holding few rows' hidden layers at a time."""
    chunks = (X[i : i + _CHUNK_ROWS] for i in range(0, X.shape[0], _CHUNK_ROWS))
    return np.vstack([_forward(c, coefs, intercepts, activation)[-1] for c in chunks])


def as_perceptron(
    coefs: list[Array], intercepts: list[Array], activation: str, classes: Array
) -> MLPClassifier:
    """Return scikit-learn's perceptron, as if its `fit` had found these layers."""
    *hidden, n_outputs = (coef.shape[1] for coef in coefs)
    model = MLPClassifier(tuple(hidden), activation)
    model.coefs_, model.intercepts_ = coefs, intercepts
    model.n_layers_, model.n_outputs_ = len(coefs) + 1, n_outputs
    model.out_activation_ = "logistic" if n_outputs == 1 else "softmax"
    model.classes_, model._label_binarizer = classes, LabelBinarizer().fit(classes)
    return model


def softmax(logits: Array) -> Array:
    """Return a probability for each class; a single logit is that of class 1."""
    if logits.shape[1] == 1:
        positive = expit(logits)
        return np.concatenate([1 - positive, positive], axis=1)
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def likeliest_class(logits: Array) -> Array:
    """Return each row's most probable class."""
    return softmax(logits).argmax(axis=1)


def softmax_backward(proba: Array, gradient: Array) -> Array:
    """Turn a gradient for the output of `softmax` into one for its logits."""
    if proba.shape[1] == 2:
        return (proba[:, 0] * proba[:, 1] * (gradient[:, 1] - gradient[:, 0]))[:, None]
    return proba * (gradient - (proba * gradient).sum(axis=1, keepdims=True))


def cross_entropy(logits: Array, y: Array) -> tuple[Array, Array]:
    """Return each row's loss and its gradient for the logits."""
    if logits.shape[1] == 1:
        against = np.where(y, -logits[:, 0], logits[:, 0])
        losses = np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        return losses, expit(logits) - y[:, None]
    rows = np.arange(len(y))
    shifted = logits - logits.max(axis=1, keepdims=True)
    powers = np.exp(shifted)
    totals = powers.sum(axis=1)
    gradient = powers / totals[:, None]
    gradient[rows, y] -= 1
    return np.log(totals) - shifted[rows, y], gradient


def _forward(
    X: Table, coefs: list[Array], intercepts: list[Array], activation: str
) -> list[Array]:
    activate, _ = ACTIVATIONS[activation]
    outputs = [X]
    for coef, intercept in zip(coefs, intercepts, strict=True):
        output = outputs[-1] @ coef
        output += intercept
        outputs.append(output if len(outputs) == len(coefs) else activate(output))
    return outputs
