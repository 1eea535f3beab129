"""Lower bounds on squared distances, from one matrix product."""

from typing import Any

import numpy as np

from ...._utils import Array
from ._points import Points, squared_norms

# Past these, float32 could overflow, or its rounding would let every pair through.
_MAX_FLOAT32_EXTENT = 1e15
_MAX_FLOAT32_TERMS = 10_000
_CENTRE_ROWS = 15


def cheapest_dtype(points: Points) -> Any:
    """Return the smallest float type in which the points can be screened."""
    fits = points.extent < _MAX_FLOAT32_EXTENT and points.row_size < _MAX_FLOAT32_TERMS
    return np.float32 if fits else np.float64


class Screen:
    """Bounds from below the squared distances from some rows to any others.

    The squared distance is |a|² + |b|² - 2 a·b. With k terms and machine epsilon
    eps, rounding moves it by at most (1.5 k + 8) eps (|a|² + |b|²): k + 2 for the
    product in any order of summation, k / 2 for the norms, and the rest for the
    coordinates. The norms are shrunk by more than that, so what is left is the
    rounding of the few sums after the product: a bound never exceeds the squared
    distance times `1 + slack`.
    """

    def __init__(self, points: Points, rows: Array, dtype: Any) -> None:
        self.points, self.dtype = points, dtype
        precision = np.finfo(dtype)
        self.slack = 4 * float(precision.eps)
        self._shrink = 1 - (2 * points.row_size + 16) * float(precision.eps)
        self._underflow = (points.row_size + 2) * float(precision.tiny)

        # The error grows with the norms, so measure from amid the rows.
        some = rows[:: len(rows) // _CENTRE_ROWS + 1]
        middle = np.sort(self._numbers(some, self._stored(some)), axis=0)
        self._centre = middle[len(some) // 2].astype(np.float64)
        self._spans = points.spans if points.sparse is None else 1.0
        levels = points.n_levels[points.few_levels]
        self._first_dummies = len(self._centre) + np.cumsum(levels) - levels

        self._dense, norms, self._rare, self._codes = self._block(rows)
        self._dense *= -2
        self._dense[:, -2], self._dense[:, -1] = norms, 1

    def lower_bounds(self, rows: Array) -> Array:
        """Return the bounds from each of the screen's rows to each of `rows`."""
        dense, norms, rare, codes = self._block(rows)
        dense[:, -2], dense[:, -1] = 1, norms
        bounds = self._dense @ dense.T
        if rare is not None:
            shared = (self._rare @ rare.T).tocoo()
            bounds[shared.row, shared.col] -= 2 * shared.data
        if len(codes):
            n_differ = np.zeros(bounds.shape, np.min_scalar_type(2 * len(codes)))
            for own, other in zip(self._codes, codes, strict=True):
                n_differ += (own[:, None] != other).view(np.uint8)
            n_differ += n_differ
            bounds += n_differ
        return bounds

    def _stored(self, rows: Array) -> Any:
        return None if self.points.sparse is None else self.points.sparse[rows]

    def _numbers(self, rows: Array, stored: Any) -> Array:
        if stored is None:
            return self.points.numbers.take(rows, axis=0)
        return stored[:, self.points.often_filled].toarray()

    def _block(self, rows: Array) -> tuple[Array, Array, Any, Array]:
        """Return dense coordinates, shrunk norms, rare columns and long codes."""
        points, stored = self.points, self._stored(rows)
        dense = np.zeros((len(rows), points.dense_width + 2), dtype=self.dtype)
        centred = self._numbers(rows, stored).astype(np.float64, copy=False)
        centred -= self._centre
        centred /= self._spans
        dense[:, : len(self._centre)] = centred
        norms = np.einsum("ij,ij->i", centred, centred) + len(self._first_dummies)

        codes = points.codes.take(rows, axis=0)
        if len(self._first_dummies):
            columns = codes[:, points.few_levels] + self._first_dummies
            dense[np.arange(len(rows))[:, None], columns] = 1
        rare = None
        if not points.often_filled.all():
            rare = stored[:, ~points.often_filled]
            norms += squared_norms(rare)
        long_codes = np.ascontiguousarray(codes.T[~points.few_levels])
        return dense, norms * self._shrink - self._underflow, rare, long_codes
