"""The loss of a batch: cross-entropy, fairness penalties and weight decay."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from .._utils import Array, Table, divide_or_zero
from ._network import Network, cross_entropy, softmax, softmax_backward
from ._penalties import Penalty, RunningPenalty, WeightedPenalty
from ._rate_penalty import RatePenalty
from ._risk_penalty import RiskPenalty

# Chosen on validation rows of tabular data sets of 150 to 23,000 rows.
_AUTO_SHRINKAGE = 0.075
# The noise from which small groups need more decay, and the most that they get. Chosen
# on validation rows of Adult, by race.
_HARMLESS_NOISE, _MAX_SMALL_GROUP_FACTOR = 2.0, 2.5


@dataclass(frozen=True)
class AttributePenalty:
    """One attribute's penalty, its weight, and what it takes as `sensitive`."""

    name: Any
    weight: float
    penalty: Penalty
    sensitive: Array


Term: TypeAlias = AttributePenalty | RiskPenalty


@dataclass(frozen=True)
class TrainingLoss:
    """The loss on any rows of one data set, whose weights have a mean of 1.

    The cross-entropy has `loss_weight`, which includes the classes' weights. Fairness
    is about the people as they are, and has `sample_weight`.
    """

    X: Table
    y: Array
    sample_weight: Array
    loss_weight: Array
    terms: list[Term]
    shrinkage: float
    on_decisions: bool
    temperature: float

    def evaluate(self, network: Network, rows: Array) -> tuple[float, float, Array]:
        """Return the loss, its fairness part, and its gradient for the parameters."""
        dense = isinstance(self.X, np.ndarray)
        outputs = network.forward(self.X.take(rows, axis=0) if dense else self.X[rows])
        loss, penalty, logit_gradient = self.of_logits(outputs[-1], rows)
        risk, others = self.of_alternatives(network, outputs[-1], rows, logit_gradient)
        gradient = network.backward(outputs, logit_gradient)
        for other in others:
            gradient += other
        coefs = network.parameters[: network.n_coefs]
        gradient[: network.n_coefs] += self.shrinkage * coefs
        loss += risk + self.shrinkage / 2 * float(coefs @ coefs)
        return loss, penalty + risk, gradient

    def of_logits(self, logits: Array, rows: Array) -> tuple[float, float, Array]:
        """Like `evaluate`, but without risks and weight decay, and for the logits."""
        y, shares = self.y[rows], self.loss_weight[rows] / len(rows)
        losses, gradient = cross_entropy(logits, y)
        gradient *= shares[:, None]
        loss = float(losses @ shares)
        terms = [term for term in self.terms if isinstance(term, AttributePenalty)]
        # A penalty must not take the blame for a network that has diverged.
        if not terms or not math.isfinite(loss):
            return loss, 0.0, gradient

        soft = proba = self._sharpened(logits)
        if self.on_decisions:
            # Probabilities can even out while decisions don't. So the decisions say
            # which way to push, and the probabilities only pass the push on.
            proba = np.eye(soft.shape[1]).take(soft.argmax(axis=1), axis=0)
        sample_weight = self.sample_weight[rows]
        for shared in proba, y, sample_weight:
            shared.flags.writeable = False
        penalty, proba_gradient = 0.0, np.zeros(soft.shape)
        mobility = sample_weight @ (soft - soft * soft)
        mobility /= sample_weight.sum() * self.temperature
        for term in terms:
            batch = proba, y, term.sensitive[rows], sample_weight
            if isinstance(term.penalty, RunningPenalty | RatePenalty):
                term.penalty.note_mobility(mobility)
                value, slopes = term.penalty.value_and_gradient(*batch)
            else:
                value, slopes = _checked(term, *batch)
            penalty += term.weight * value
            proba_gradient += term.weight / self.temperature * slopes
        gradient += softmax_backward(soft, proba_gradient)
        return loss + penalty, penalty, gradient

    def of_alternatives(
        self, network: Network, logits: Array, rows: Array, logit_gradient: Array
    ) -> tuple[float, list[Array]]:
        """Return the weighted risks, and their gradients through the perturbed rows.

        Their gradient through the rows as they are is added to `logit_gradient`.
        """
        total, gradients = 0.0, []
        for term in self.terms:
            if not isinstance(term, RiskPenalty):
                continue
            chosen, perturbed = term.draw(rows)
            outputs = network.forward(perturbed)
            soft, other = self._sharpened(logits[chosen]), self._sharpened(outputs[-1])
            value, slopes = term.value_and_gradient(
                soft, other, self.sample_weight[rows[chosen]], self.on_decisions
            )
            total, slopes = total + value, slopes / self.temperature
            logit_gradient[chosen] += softmax_backward(soft, slopes)
            gradients.append(
                -network.backward(outputs, softmax_backward(other, slopes))
            )
        return total, gradients

    def _sharpened(self, logits: Array) -> Array:
        return softmax(logits.astype(np.float64, copy=False) / self.temperature)


def auto_shrinkage(X: Table, sample_weight: Array, n_samples: float) -> float:
    """Return a weight decay that grows with the room to overfit."""
    shares = sample_weight / sample_weight.sum()
    if sparse.issparse(X):
        X = X.astype(np.float64)
        means, squares = shares @ X, (shares @ X.multiply(X)).sum()
    else:
        means = np.einsum("i,ij->j", shares, X)
        squares = shares @ np.einsum("ij,ij->i", X, X, dtype=np.float64)
    # Capped at that of standardised features, lest one large column rule it.
    variance = np.fmin(squares - means @ means, X.shape[1])
    return float(_AUTO_SHRINKAGE * np.sqrt(max(variance, 0) / n_samples))


def small_group_factor(terms: list[Term], sample_weight: Array) -> float:
    """Return how much more weight decay it takes not to memorise small groups.

    Group weights w on groups with shares s of the rows make a penalty as noisy as a
    plain mean of fewer rows, by the factor sum(w**2 / s).
    """
    noise = _HARMLESS_NOISE
    for term in terms:
        penalty = term.penalty if isinstance(term, AttributePenalty) else None
        if isinstance(penalty, WeightedPenalty) and penalty.cells.kernel is None:
            totals = np.bincount(penalty.cells.codes, sample_weight)
            weights = penalty.cells.weights / penalty.cells.weights.sum()
            noise = max(noise, divide_or_zero(weights**2, totals).sum() * totals.sum())
    return min(math.sqrt(noise / _HARMLESS_NOISE), _MAX_SMALL_GROUP_FACTOR)


def _checked(
    term: AttributePenalty, proba: Array, *columns: Array
) -> tuple[float, Array]:
    result = term.penalty.value_and_gradient(proba, *columns)
    paired = isinstance(result, tuple | list) and len(result) == 2
    if not paired or np.ndim(result[0]) != 0 or np.shape(result[1]) != proba.shape:
        raise ValueError(
            f"{type(term.penalty).__name__}.value_and_gradient must return a number "
            f"and an array of the shape of proba, {proba.shape}."
        )
    value, gradient = float(result[0]), np.asarray(result[1])
    if not np.isfinite(value + gradient.sum()):
        raise ValueError(
            f"{type(term.penalty).__name__} gave NaN or infinity for the attribute "
            f"{term.name!r}. A penalty must be finite on any batch, even one that "
            "lacks a group or a class."
        )
    return value, gradient
