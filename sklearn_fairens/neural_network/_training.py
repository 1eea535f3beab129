"""Run epochs until the loss stalls, lowering the learning rate on the way."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from .._utils import Array
from ._adam import Adam
from ._limits import LimitCheck, Reached
from ._loss import TrainingLoss
from ._network import Network
from ._terms import start_terms

# A loss that ends this many times above its start has diverged, though it is finite.
_DIVERGED = 100
_STALLS_PER_HALVING = 2
# While a penalty takes hold, the loss can rise without having stalled.
_SETTLING_STEPS = 300
# Training that would stop with a broken limit goes on, with larger steps again.
_MAX_RESUMPTIONS = 4
_RESUMED_RATE = 4


@dataclass
class History:
    """One entry for each epoch."""

    losses: list[float] = field(default_factory=list)
    penalties: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    converged: bool = False
    best_validation_score: float | None = None
    reached: Reached | None = None


def train(
    network: Network,
    training_loss: TrainingLoss,
    optimizer: Adam,
    rows: Array,
    validation_rows: Array | None,
    limits: LimitCheck | None,
    *,
    batch_size: int,
    max_iter: int,
    tol: float,
    n_iter_no_change: int,
    order: Callable[[Array], Array],
    verbose: bool,
) -> History:
    """Train in place; with validation rows, end on the weights that did best there."""
    # Equal batches: a short last one would give a noisy step.
    n_batches = -(-len(rows) // batch_size)
    terms = start_terms(training_loss.terms, -(-len(rows) // n_batches), len(rows))
    training, history = replace(training_loss, terms=terms), History()
    first_loss, batch = None, rows

    def run_epoch() -> float:
        """Return the loss to watch."""
        nonlocal first_loss, batch
        loss = penalty = 0.0
        for batch in np.array_split(order(rows), n_batches):
            batch_loss, batch_penalty, gradient = training.evaluate(network, batch)
            if not math.isfinite(batch_loss):
                raise _divergence(training_loss, f"the loss became {batch_loss}")
            optimizer.step(gradient)
            first_loss = batch_loss if first_loss is None else first_loss
            loss += batch_loss * len(batch) / len(rows)
            penalty += batch_penalty * len(batch) / len(rows)
        if optimizer.overflowed() or not np.isfinite(network.parameters).all():
            raise _divergence(
                training_loss, "the weights or their gradients overflowed"
            )
        history.losses.append(loss)
        history.penalties.append(penalty)
        line = f"Iteration {len(history.losses)}, loss = {loss:.8f}, "
        line += f"penalty = {penalty:.8f}"
        if validation_rows is not None:
            loss = _validation_loss(network, training_loss, validation_rows)
            history.validation_scores.append(-loss)
            line += f", validation score = {-loss:.8f}"
        if verbose:
            print(line)
        return loss

    def run_until_stalled(settling_steps: int) -> None:
        n_left = max_iter - len(history.losses)
        n_settling = min(settling_steps // n_batches, n_left // 2)
        best, n_stalls, lowest = np.inf, 0, np.inf
        best_parameters = network.parameters.copy()
        for epoch in range(n_left):
            watched, settled = run_epoch(), epoch >= n_settling
            # The loss knows nothing of limits, and is lowest before they take hold.
            if watched < lowest and (settled or limits is None):
                lowest, best_parameters[:] = watched, network.parameters
            if not settled:
                continue
            n_stalls = 0 if watched < best - tol else n_stalls + 1
            best = min(best, watched)
            if n_stalls > n_iter_no_change:
                break
            # The penalty has a kink where it is met; only small steps settle there.
            if n_stalls and n_stalls % _STALLS_PER_HALVING == 0:
                optimizer.learning_rate /= 2
        history.converged = n_stalls > n_iter_no_change
        if validation_rows is not None:
            network.parameters[:] = best_parameters
            history.best_validation_score = -lowest

    first_rate = optimizer.learning_rate
    run_until_stalled(_SETTLING_STEPS if terms else 0)
    for n_resumptions in count():
        if limits is None:
            break
        history.reached = limits.measure(network)
        may_resume = n_resumptions < _MAX_RESUMPTIONS and len(history.losses) < max_iter
        if not (may_resume and limits.tighten(history.reached)):
            break
        rate = max(optimizer.learning_rate * _RESUMED_RATE, first_rate / 16)
        optimizer.learning_rate = min(rate, first_rate)
        run_until_stalled(_SETTLING_STEPS // 2)

    last_loss, _, _ = replace(training_loss, terms=[]).evaluate(network, batch)
    if first_loss is not None and not last_loss < _DIVERGED * (1 + abs(first_loss)):
        raise _divergence(
            training_loss, f"the loss rose from {first_loss:.3g} to {last_loss:.3g}"
        )
    return history


def _validation_loss(
    network: Network, training_loss: TrainingLoss, rows: Array
) -> float:
    logits = network.logits(training_loss.X[rows])
    fresh = replace(
        training_loss, terms=start_terms(training_loss.terms, len(rows), len(rows))
    )
    loss, _, gradient = fresh.of_logits(logits, rows)
    loss += fresh.of_alternatives(network, logits, rows, gradient)[0]
    if not np.isfinite(loss):
        raise _divergence(training_loss, f"the validation loss became {loss}")
    return loss


def _divergence(training_loss: TrainingLoss, symptom: str) -> ValueError:
    largest = max(training_loss.X.max(), -training_loss.X.min())
    weight = max((term.weight or 0 for term in training_loss.terms), default=0)
    # Standardisation copes with any column whose squares don't overflow.
    if (
        largest
        > np.sqrt(np.finfo(training_loss.X.dtype).max) / training_loss.X.shape[0]
    ):
        cause = f"X has values as large as {largest:.3g}. Scale it (StandardScaler)."
    elif weight > 1e3:
        cause = f"A fairness_weight of {weight:.3g} is too large. Try one near 1."
    else:
        cause = "The steps are too large. Lower learning_rate_init."
    return ValueError(f"Training diverged: {symptom}. {cause}")
