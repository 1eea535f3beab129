"""Simulate intervals and certificates where a group has few rows in a stratum."""

import itertools
from dataclasses import dataclass

import numpy as np

from sklearn_fairens._measurement import Predictions
from sklearn_fairens._sensitive import Attributes
from sklearn_fairens.criteria import Difference, Ratio

CRITERIA = [kind("selection_rate", given="stratum") for kind in (Difference, Ratio)]


@dataclass(frozen=True)
class Design:
    """The number of rows and the true rate, by stratum and group."""

    sizes: np.ndarray
    rates: np.ndarray

    @property
    def true_rates(self):
        return self.sizes.sum(axis=1) @ self.rates / self.sizes.sum()

    def true_value(self, criterion):
        low, high = self.true_rates.min(), self.true_rates.max()
        return low / high if isinstance(criterion, Ratio) else high - low

    def samples(self, criterion, n_runs):
        """Yield measurements of fresh decisions."""
        cells, rng = (
            np.repeat(range(self.sizes.size), self.sizes.ravel()),
            np.random.default_rng(0),
        )
        stratum, group = np.divmod(cells, self.sizes.shape[1])
        columns = {"group": group, "stratum": stratum}
        rows = Predictions(0 * cells, 0 * cells[None], np.arange(2), [1])
        measured = criterion.measure(
            rows, Attributes(None, None, columns, n_rows=len(cells))
        )
        for _ in range(n_runs):
            said = rng.random(len(cells)) < self.rates.ravel()[cells]
            yield measured.of(said[None].astype(int))


def designs(n):
    """Return designs whose small cells have `n` rows, by name."""
    one = np.array([[n, 100 - n], [450, 450]])
    many = np.array([[n, 40], [40, n]] * 10)
    spread = np.linspace(0.02, 0.7, 20)[:, None]
    return {
        "one small cell, fair": Design(one, np.array([[0.5, 0.5], [0.01, 0.01]])),
        "one small cell, favoured": Design(one, np.array([[0.6, 0.1], [0.01, 0.01]])),
        "one small cell, passed over": Design(
            one, np.array([[0.2, 0.9], [0.01, 0.01]])
        ),
        "one small cell, high rates": Design(one, np.array([[0.5, 0.9], [0.99, 0.99]])),
        "twenty small cells": Design(many, spread * [1, 0.6]),
        "all cells small": Design(
            np.full((40, 3), n), np.repeat(spread, 2, 0) * [1, 0.8, 0.5]
        ),
    }


def simulate(design, criterion, n_runs):
    """Return the coverage of 95% intervals, and of each group's; and false passes.

    A certificate is false if it passes a limit that the true value just breaks.
    """
    true, at_least = design.true_value(criterion), isinstance(criterion, Ratio)
    covered, own, false = [], [], []
    for measured in design.samples(criterion, n_runs):
        lower, upper = measured.interval(0.025, None)
        covered.append(lower - 1e-12 <= true <= upper + 1e-12)
        _, low, high = measured.group_rates(0.025)[:, 0, 0]
        own.append((low <= design.true_rates) & (design.true_rates <= high))
        end = measured.worst_end(0.05, at_least, None)
        false.append(end > true + 1e-12 if at_least else end < true - 1e-12)
    return np.mean(covered), np.mean(own, axis=0).min(), np.mean(false)


def table(sizes, n_runs):
    """Return the worst figures of each design, over the sizes and the criteria."""
    rows = []
    for name in designs(1):
        found = [
            simulate(designs(n)[name], criterion, n_runs)
            for n, criterion in itertools.product(sizes, CRITERIA)
        ]
        (gap, rate, _), false = np.min(found, axis=0), np.max(found, axis=0)[2]
        rows.append(
            {"design": name, "gap": gap, "rate": rate, "false certificates": false}
        )
    return rows
