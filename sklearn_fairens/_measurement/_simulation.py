"""Intervals and noise floors that come from drawing the counts anew."""

from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._utils import Array, Seed, divide_or_zero, draw_seed

# Draws for one simulation: enough for a quantile to about two digits, fewer for large
# tables so that at most 40 MB of counts are held, but never too few for a 95% end.
_MAX_DRAWS, _MIN_DRAWS = 2000, 100
_MAX_SIMULATED_COUNTS = 5_000_000


class Simulator:
    """Draws counts from one seeded stream.

    Simulators that share a `memory` make a draw once if they ask for it in the same
    state. Neighbouring rows of a table, such as a difference and a ratio, do so, and
    the draws are most of their cost.
    """

    def __init__(self, seed: int, memory: dict[int, Any] | None = None) -> None:
        self.rng, self.n_calls = np.random.default_rng(seed), 0
        # For a stream's first draw, its second and so on: the last that was made.
        self.memory = memory

    def redraw(self, sizes: Array, shares: Array) -> Array:
        """Share out `sizes` at random many times, along a new last axis."""
        n_counts = sizes.size * shares.shape[-1]
        n_draws = np.clip(_MAX_SIMULATED_COUNTS // n_counts, _MIN_DRAWS, _MAX_DRAWS)
        request = np.round(sizes).astype(np.int64), shares, (n_draws, *sizes.shape)
        if self.memory is None:
            return self.rng.multinomial(*request).astype(np.float64)
        self.n_calls += 1
        stream = self.rng.bit_generator
        key = stream.state, [(part.shape, part.tobytes()) for part in request[:2]]
        if self.memory.get(self.n_calls, [None])[0] != key:
            self.memory.pop(self.n_calls, None)
            drawn = self.rng.multinomial(*request)
            self.memory[self.n_calls] = key, drawn, stream.state
        _, drawn, stream.state = self.memory[self.n_calls]
        return drawn.astype(np.float64)


def simulators(random_state: Seed) -> Iterator[Simulator]:
    """Yield one for each row of a table, so that no row depends on the others."""
    memory: dict[int, Any] = {}
    if isinstance(random_state, Integral):
        # An integer gives the same seed each time, and seeding is slow.
        seed = draw_seed(check_random_state(random_state))
        while True:
            yield Simulator(seed, memory)
    while True:
        yield Simulator(draw_seed(check_random_state(random_state)), memory)


def term_interval(
    terms: Callable[[Array], Array],
    counts: Array,
    sizes: Array,
    smoothed: Array,
    tail: float,
    simulator: Simulator,
) -> tuple[float, float]:
    """Return ends for a sum of absolute terms of `counts`, for the worst class.

    By the triangle inequality, the sum is off by at most the sum of its terms' errors.
    Those are simulated on effective `sizes` (cell, true) from the `smoothed` rates,
    with a row added to each outcome so that a small group's 0 does not look certain.
    """
    expected = sizes[..., None] * (smoothed + 1) / (smoothed + 1).sum(-1, keepdims=True)
    draws = simulator.redraw(sizes.sum(), expected.ravel() / expected.sum())
    errors = terms(draws.reshape(-1, *counts.shape)) - terms(expected)
    radius = np.quantile(
        np.abs(errors).sum(axis=-1).max(axis=-1), 1 - tail, method="higher"
    )
    estimate = np.abs(terms(counts)).sum(axis=-1).max()
    return float(max(0, estimate - radius)), float(estimate + radius)


def fair_draws(
    counts: Array, n_strata: int, given: str | None, simulator: Simulator
) -> Array:
    """Simulate counts (draw, ..., cell, true, predicted) of a fair classifier.

    Every group of a stratum has its pooled rates: those of the predictions, or those
    of the predictions `given` the "true" label, of the label given the "predicted"
    one, or of both given only the "group".
    """
    if given == "predicted":
        swapped = fair_draws(counts.swapaxes(-1, -2), n_strata, "true", simulator)
        return swapped.swapaxes(-1, -2)
    last = (1, counts.shape[-1] ** 2) if given == "group" else counts.shape[-2:]
    table = counts.reshape(*counts.shape[:-3], n_strata, -1, *last)
    pooled = table.sum(axis=(-3, -2) if given is None else -3, keepdims=True)
    shares = divide_or_zero(pooled, pooled.sum(axis=-1, keepdims=True))
    return simulator.redraw(table.sum(axis=-1), shares).reshape(-1, *counts.shape)
