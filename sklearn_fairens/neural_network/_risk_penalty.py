"""Discriminative risk as a penalty or a limit, from a second pass on perturbed rows."""

from dataclasses import dataclass

import numpy as np

from .._measurement import row_risks
from .._sensitive import PerturbedData
from .._utils import Array, Table
from ._limits import Aim
from ._penalties import multiplier_growth

# A large batch perturbs only one row in so many, to keep the second pass cheap.
_STRIDE = 4
_LEAST_ROWS = 50
# Below this difference of probabilities the push fades, lest it flip at every step.
_ROUNDING = 0.05
# The multiplier grows in proportion to its size, from about the least to the highest.
_LEAST_MULTIPLIER = 0.1
_HIGHEST_MULTIPLIER = 30
# Stands for an aim of 0, as it is divided by.
_LEAST_AIM = 1e-9


@dataclass
class RiskPenalty:
    """Pulls a row's probabilities and those of one of its alternatives together.

    With a `weight` it is a penalty. Without one, it adds nothing to the loss, and its
    multiplier grows while the running risk is above the aim.
    """

    perturbed: PerturbedData
    aim: Aim
    weight: float | None = None
    decay: float = 0.0

    def __post_init__(self) -> None:
        self._n_batches, self._risk, self._multiplier = 0, self.aim.max_unfairness, 0.0

    def draw(self, rows: Array) -> tuple[slice, Table]:
        """Return some positions in the batch, and those rows' next alternative."""
        turn, alternative = divmod(self._n_batches, self.perturbed.n_copies - 1)
        self._n_batches += 1
        stride = _STRIDE if self.decay and len(rows) >= _STRIDE * _LEAST_ROWS else 1
        chosen = slice(turn % stride, None, stride)
        return chosen, self.perturbed.table(1 + alternative, rows[chosen])

    def value_and_gradient(
        self, soft: Array, other: Array, sample_weight: Array, on_decisions: bool
    ) -> tuple[float, Array]:
        """Return the weighted risk and its gradient for `soft`, minus `other`'s."""
        shares, differences = sample_weight / sample_weight.sum(), soft - other
        risk = shares @ row_risks(np.array([soft.argmax(axis=1), other.argmax(axis=1)]))
        signs = np.minimum(np.maximum(differences / _ROUNDING, -1), 1)
        gradient = signs * (shares[:, None] / 2)
        if self.weight is None:
            return 0.0, self._price(risk) * gradient
        if not on_decisions:
            risk = shares @ np.abs(differences).sum(axis=1) / 2
        return self.weight * float(risk), self.weight * gradient

    def _price(self, risk: float) -> float:
        self._risk += (1 - self.decay) * (risk - self._risk)
        # Relative, as limits of 0.1 and of 0.001 must be met at one pace.
        excess = min(1, self._risk / max(self.aim.max_unfairness, _LEAST_AIM) - 1)
        step = excess * (self._multiplier + _LEAST_MULTIPLIER)
        grown = self._multiplier + multiplier_growth(self.decay) * step
        self._multiplier = min(max(grown, 0), _HIGHEST_MULTIPLIER)
        return max(self._multiplier + step / 2, 0)
