"""Run epochs until the loss stalls, lowering the learning rate on the way."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from .._utils import Array
from ._adam import Adam
from ._limits import LimitCheck, Reached
from ._loss import TrainingLoss
from ._network import Network
from ._terms import start_terms

# A loss that ends this many times above its start has diverged, though it is finite.
_DIVERGED = 100
# The learning rate halves after so many epochs with no gain: five times before the
# default n_iter_no_change ends the training.
_STALLS_PER_HALVING = 2
# While a penalty takes hold, the loss can rise without having stalled.
_SETTLING_STEPS = 300
# Training that would stop with a broken limit goes on, with larger steps again.
_MAX_RESUMPTIONS = 4
# Its rate is multiplied by the first, and is at least the second times the first rate.
_RESUMED_RATE, _LEAST_RESUMED = 4, 1 / 16
# Past this fairness_weight, the penalty is the likeliest cause of a divergence.
_HUGE_WEIGHT = 1e3


@dataclass
class History:
    """One entry for each epoch."""

    losses: list[float] = field(default_factory=list)
    penalties: list[float] = field(default_factory=list)
    validation_scores: list[float] = field(default_factory=list)
    converged: bool = False
    best_validation_score: float | None = None
    reached: Reached | None = None


@dataclass
class Training:
    """Trains in place; with validation rows, ends on the weights best for those."""

    network: Network
    loss: TrainingLoss
    optimizer: Adam
    rows: Array
    validation_rows: Array | None
    limits: LimitCheck | None
    batch_size: int
    max_iter: int
    tol: float
    n_iter_no_change: int
    order: Callable[[Array], Array]
    verbose: bool

    def __post_init__(self) -> None:
        # Equal batches: a short last one would give a noisy step.
        n_rows = len(self.rows)
        self.n_batches = -(-n_rows // self.batch_size)
        terms = start_terms(self.loss.terms, -(-n_rows // self.n_batches), n_rows)
        self.running_loss, self.history = replace(self.loss, terms=terms), History()
        self.first_loss: float | None = None
        self.last_batch = self.rows

    def run(self) -> History:
        first_rate = self.optimizer.learning_rate
        self._run_until_stalled(_SETTLING_STEPS if self.loss.terms else 0)
        if self.limits is not None:
            self._resume_while_broken(self.limits, first_rate)
        self._check_progress()
        return self.history

    def _resume_while_broken(self, limits: LimitCheck, first_rate: float) -> None:
        history, optimizer = self.history, self.optimizer
        history.reached = limits.measure(self.network)
        for _ in range(_MAX_RESUMPTIONS):
            if len(history.losses) >= self.max_iter or not limits.tighten(
                history.reached
            ):
                return
            rate = max(
                optimizer.learning_rate * _RESUMED_RATE, first_rate * _LEAST_RESUMED
            )
            optimizer.learning_rate = min(rate, first_rate)
            self._run_until_stalled(_SETTLING_STEPS // 2)
            history.reached = limits.measure(self.network)

    def _run_until_stalled(self, settling_steps: int) -> None:
        parameters = self.network.parameters
        n_left = self.max_iter - len(self.history.losses)
        n_settling = min(settling_steps // self.n_batches, n_left // 2)
        best, n_stalls, lowest = np.inf, 0, np.inf
        best_parameters = parameters.copy()
        for epoch in range(n_left):
            watched, settled = self._run_epoch(), epoch >= n_settling
            # The loss knows nothing of limits, and is lowest before they take hold.
            if watched < lowest and (settled or self.limits is None):
                lowest, best_parameters[:] = watched, parameters
            if not settled:
                continue
            n_stalls = 0 if watched < best - self.tol else n_stalls + 1
            best = min(best, watched)
            if n_stalls > self.n_iter_no_change:
                break
            # The penalty has a kink where it is met; only small steps settle there.
            if n_stalls and n_stalls % _STALLS_PER_HALVING == 0:
                self.optimizer.learning_rate /= 2
        self.history.converged = n_stalls > self.n_iter_no_change
        if self.validation_rows is not None:
            parameters[:] = best_parameters
            self.history.best_validation_score = -lowest

    def _run_epoch(self) -> float:
        """Return the loss to watch."""
        history, (loss, penalty) = self.history, self._step_through_rows()
        history.losses.append(loss)
        history.penalties.append(penalty)
        line = f"Iteration {len(history.losses)}, loss = {loss:.8f}, "
        line += f"penalty = {penalty:.8f}"
        if self.validation_rows is not None:
            loss = _validation_loss(self.network, self.loss, self.validation_rows)
            history.validation_scores.append(-loss)
            line += f", validation score = {-loss:.8f}"
        if self.verbose:
            print(line)
        return loss

    def _step_through_rows(self) -> tuple[float, float]:
        """Take a step for each batch; return the mean loss and its fairness part."""
        network, loss, penalty = self.network, 0.0, 0.0
        for batch in np.array_split(self.order(self.rows), self.n_batches):
            own_loss, own_penalty, gradient = self.running_loss.evaluate(network, batch)
            if not math.isfinite(own_loss):
                raise _divergence(self.loss, f"the loss became {own_loss}")
            self.optimizer.step(gradient)
            if self.first_loss is None:
                self.first_loss = own_loss
            loss += own_loss * len(batch) / len(self.rows)
            penalty += own_penalty * len(batch) / len(self.rows)
        self.last_batch = batch
        if self.optimizer.overflowed() or not np.isfinite(network.parameters).all():
            raise _divergence(self.loss, "the weights or their gradients overflowed")
        return loss, penalty

    def _check_progress(self) -> None:
        first, plain = self.first_loss, replace(self.loss, terms=[])
        last, _, _ = plain.evaluate(self.network, self.last_batch)
        if first is not None and not last < _DIVERGED * (1 + abs(first)):
            raise _divergence(
                self.loss, f"the loss rose from {first:.3g} to {last:.3g}"
            )


def _validation_loss(network: Network, loss: TrainingLoss, rows: Array) -> float:
    logits = network.logits(loss.X[rows])
    fresh = replace(loss, terms=start_terms(loss.terms, len(rows), len(rows)))
    value, _, gradient = fresh.of_logits(logits, rows)
    value += fresh.of_alternatives(network, logits, rows, gradient)[0]
    if not np.isfinite(value):
        raise _divergence(loss, f"the validation loss became {value}")
    return value


def _divergence(loss: TrainingLoss, symptom: str) -> ValueError:
    largest = max(loss.X.max(), -loss.X.min())
    weight = max((term.weight or 0 for term in loss.terms), default=0)
    # Standardisation copes with any column whose squares don't overflow.
    if largest > np.sqrt(np.finfo(loss.X.dtype).max) / loss.X.shape[0]:
        cause = f"X has values as large as {largest:.3g}. Scale it (StandardScaler)."
    elif weight > _HUGE_WEIGHT:
        cause = f"A fairness_weight of {weight:.3g} is too large. Try one near 1."
    else:
        cause = "The steps are too large. Lower learning_rate_init."
    return ValueError(f"Training diverged: {symptom}. {cause}")
