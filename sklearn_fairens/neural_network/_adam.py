"""The Adam optimiser of Kingma and Ba."""

import math

import numpy as np

from .._utils import Array

# Unused weights decay into subnormal floats, which are many times slower. So those
# below this size become 0, every so many steps.
_NEGLIGIBLE, _CLEARING_STEPS = 1e-15, 32


class Adam:
    """Update one vector of parameters in place."""

    def __init__(
        self,
        parameters: Array,
        learning_rate: float,
        beta_1: float,
        beta_2: float,
        epsilon: float,
    ) -> None:
        self.parameters = parameters
        self.learning_rate = learning_rate
        self.beta_1, self.beta_2, self.epsilon = beta_1, beta_2, epsilon
        self._mean = np.zeros_like(parameters)
        self._mean_square = np.zeros_like(parameters)
        self._n_steps = 0

    def step(self, gradient: Array) -> None:
        self._n_steps += 1
        self._mean += (1 - self.beta_1) * (gradient - self._mean)
        self._mean_square += (1 - self.beta_2) * (gradient**2 - self._mean_square)
        rate = self.learning_rate * math.sqrt(1 - self.beta_2**self._n_steps)
        rate /= 1 - self.beta_1**self._n_steps
        scale = np.sqrt(self._mean_square)
        scale += self.epsilon
        self.parameters -= rate * self._mean / scale
        if self._n_steps % _CLEARING_STEPS == 0:
            for values in self.parameters, self._mean:
                values[np.abs(values) < _NEGLIGIBLE] = 0

    def overflowed(self) -> bool:
        """Tell whether a gradient was too large, which freezes its parameter."""
        return not np.isfinite(self._mean_square).all()
