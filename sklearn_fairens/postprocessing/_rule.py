"""Find the deterministic rule with the least loss within limits.

A rule is a table of costs by group, true class and decision: the loss, plus a price on
each rate that a limit constrains. A row gets the decision of least expected cost. The
prices are found by Newton's method. The probabilities say how the rates will answer,
but the rates themselves are always counted on the true groups and labels.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import LinAlgError, block_diag, cholesky, solve_triangular
from scipy.optimize import nnls
from sklearn.exceptions import ConvergenceWarning

from .._selection._goal import Goal, Objective
from .._selection._loss import unit_costs
from .._selection._set import Result, SelectionSet
from .._utils._sampling import evenly_spaced, ranked_rows
from .._utils._ties import rounded
from .._utils._typing import Array
from .._utils._validation import warn
from ..criteria._counts import divide_or_zero
from ..criteria._on_rates import Linearization, RateMeasurement, Window
from ._model import Membership

MAX_RATES = 600
_NEWTON_STEPS, _BISECTIONS = 30, 8
_RANDOM_DRAWS, _RANDOM_TRIES, _SIGNATURE_ROWS = 1500, 100, 400
_MAX_JUMP = 0.005
# The most that one step may change a price, at first, in costs of a mistake.
_FIRST_REACH = 0.6
_MAX_SAMPLED_CELLS = 2**21
_MAX_SAMPLED_ROWS = 6000
# Past this many times the cost of a mistake, a price changes no further decision.
_MAX_PRICE = 1e4


def decide(costs: Array) -> Array:
    """Return the class of least cost; a tie goes to the first."""
    if costs.shape[1] == 2:
        return (rounded(costs[:, 0] - costs[:, 1]) > 0).astype(np.intp)
    return rounded(-costs).argmax(axis=1)


@dataclass(frozen=True)
class Candidate:
    """A rule, the prices that it was made from, and what it reaches."""

    rule: Array
    prices: Array
    result: Result


@dataclass(frozen=True)
class RuleSearch:
    """The selection rows, their membership, and their true `estimated` groups."""

    selection: SelectionSet
    membership: Membership
    estimated: Array
    n_known: int

    @cached_property
    def shape(self) -> tuple[int, ...]:
        _, n_estimated, n_classes = self.membership.probabilities.shape
        return self.n_known, n_estimated, n_classes, n_classes

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return self.membership.matrix(self.n_known)

    @cached_property
    def ranked(self) -> Array:
        """The rows by group and score, from which even samples are taken."""
        scores = self.membership.probabilities[..., -1].sum(axis=1)
        return ranked_rows(self.membership.known, self.estimated, rounded(scores))

    @cached_property
    def cell_shares(self) -> dict[Objective, Array]:
        """How each known and estimated group's rows fall in a criterion's cells."""
        blocks = self.membership.known * self.shape[1] + self.estimated
        shares = {}
        for objective, measured in self.selection.measurements.items():
            assert isinstance(measured, RateMeasurement)
            n_cells, n_blocks = measured.groups.n_cells, self.n_known * self.shape[1]
            counts = np.bincount(
                blocks * n_cells + measured.cells, None, n_blocks * n_cells
            )
            counts = counts.reshape(n_blocks, n_cells)
            counts[~counts.any(axis=1)] = counts.sum(axis=0)
            shares[objective] = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def evaluate(self, rule: Array, prices: Array) -> Candidate:
        costs = self.matrix @ rule.reshape(-1, self.shape[-1])
        return Candidate(rule, prices, self.selection.measure(decide(costs)[None]))

    @cached_property
    def unconstrained(self) -> Candidate:
        """The rule with the least loss; one that is not linear takes a few rounds."""
        (confusion,) = self.selection.rows.confusion()
        found: list[Candidate] = []
        for _ in range(8):
            costs = unit_costs(self.selection.loss, confusion)
            if found and np.allclose(costs, found[-1].rule, atol=1e-3):
                break
            found.append(self.evaluate(np.broadcast_to(costs, self.shape), np.zeros(0)))
            confusion = found[-1].result.confusion
        return min(found, key=lambda candidate: candidate.result.loss)

    def _newton(
        self, goal: Goal, start: Candidate | None
    ) -> tuple[list[Candidate], "_LocalModel"]:
        """Return the candidates of damped steps, which aim further inside on a miss."""
        path = [start or self.unconstrained]
        inside, step, reach = dict.fromkeys(goal.ceilings, 0.0), 1.0, _FIRST_REACH
        for n_steps in range(_NEWTON_STEPS):
            model = _LocalModel(self, path[-1])
            aims = {
                o: max(most - inside[o], o.best) for o, most in goal.ceilings.items()
            }
            move = model.best_prices(aims) - model.prices
            # Counts move in steps, so swings must die down.
            swings = len(path) > 1 and move @ model.last_move(path[-2]) < 0
            step = 0.6 * step if swings else min(1.3 * step, 2.0)
            size = step * float(np.abs(move * model.scales).max())
            if n_steps:
                reach = reach / 2 if swings else min(max(size, reach), 2 * reach)
            path.append(
                model.evaluate(model.prices + step * move * reach / max(size, reach))
            )
            if model.is_small(move) or n_steps >= _NEWTON_STEPS // 3:
                if any(not goal.excess(c.result.evaluations) for c in path[-3:]):
                    break
                reached = path[-1].result.evaluations.unfairness
                for (objective, most), value in zip(
                    goal.ceilings.items(), reached, strict=True
                ):
                    inside[objective] += 0.5 * max(value - most, 0)
        return path, model

    def solve(self, goal: Goal, start: Candidate | None = None) -> Candidate:
        """Return the best rule found for a goal, or the nearest to its limits."""

        def excess(candidate: Candidate) -> float:
            return float(goal.excess(candidate.result.evaluations))

        def cost(candidate: Candidate) -> float:
            return float(goal.cost(candidate.result.evaluations))

        if not excess(self.unconstrained):
            return self.unconstrained
        path, model = self._newton(goal, start)
        best = min([self.unconstrained, *path], key=cost)
        beyond = [
            c for c in (self.unconstrained, *path) if c.result.loss < best.result.loss
        ]
        jump = 0.0
        if beyond and not excess(best):
            within, outside = best, min(beyond, key=excess)
            for _ in range(_BISECTIONS):
                middle = self.evaluate((within.rule + outside.rule) / 2, best.prices)
                within, outside = (
                    (within, middle) if excess(middle) else (middle, outside)
                )
                best = min(best, middle, key=cost)
            jump = cost(best) - float(goal.scaled_loss(outside.result.evaluations))
        if excess(best) or jump > _MAX_JUMP + 10 / len(self.estimated):
            # Coarse scores move the rates in jumps, so look off Newton's path too.
            for near in path[len(path) // 5], self.unconstrained, None:
                prices = (near or best).prices
                tried = model.nearby(prices if len(prices) else 0 * model.prices)
                best = min(itertools.chain([best], tried), key=cost)
        return best


class _LocalModel:
    """The rates near one candidate, as a linear function of the prices."""

    def __init__(self, search: RuleSearch, at: Candidate) -> None:
        self.search, self.result = search, at.result
        self.measured: dict[Objective, RateMeasurement] = dict(at.result.measurements)  # type: ignore[arg-type]
        linear = {o: measured.linearize() for o, measured in self.measured.items()}
        self.shapes = {o: part.rates.shape for o, part in linear.items()}
        self.rates = np.concatenate([part.rates.ravel() for part in linear.values()])
        self.shares = np.concatenate([part.shares.ravel() for part in linear.values()])
        if len(self.rates) > MAX_RATES:
            raise ValueError(
                f"The limits constrain {len(self.rates)} rates (groups times classes), "
                f"and the most is {MAX_RATES}. Merge groups, set min_share or "
                "pos_label, or limit each attribute on its own with by."
            )
        self.prices = at.prices if len(at.prices) else np.zeros(len(self.rates))
        self.base = unit_costs(search.selection.loss, at.result.confusion)
        # What one unit of each price adds to a rule.
        self.units = np.concatenate([self._units(*entry) for entry in linear.items()])
        self.scales = np.maximum(np.abs(self.units).max(axis=(1, 2, 3)), 1e-3)
        self.responses = self._responses(at.rule)

    def _units(self, objective: Objective, linear: Linearization) -> Array:
        shares, rows = self.search.cell_shares[objective], self.search.selection.rows
        n_groups = linear.rates.shape[-1]
        in_group = linear.groups == np.arange(n_groups)[:, None]
        units = []
        for pick in np.eye(linear.rates.size // n_groups):
            prices = np.repeat(pick, n_groups).reshape(linear.rates.shape)
            costs = linear.costs(prices, rows)
            units += [np.tensordot(shares[:, own], costs[own], 1) for own in in_group]
        return np.array(units)

    def _responses(self, rule: Array) -> Array:
        """Return by how much each rate, times its share, falls with each price.

        Only rows near a tie change their decision, so they are weighed by a kernel. Its
        long tail leaves no group without an answer.
        """
        search, n_classes = self.search, rule.shape[-1]
        size = min(
            _MAX_SAMPLED_ROWS, _MAX_SAMPLED_CELLS // (len(self.rates) * n_classes)
        )
        rows = evenly_spaced(search.ranked, size)
        matrix, each = (
            search.membership.matrix(search.n_known, rows),
            np.arange(len(rows)),
        )
        costs = matrix @ rule.reshape(-1, n_classes)
        first, second = np.argsort(costs, axis=1)[:, :2].T
        margins = costs[each, second] - costs[each, first]
        width = max(np.quantile(margins, 0.1), 0.02)
        weights = np.exp(-margins / width) / width / 2 + 0.2 / (1 + margins) ** 2
        if (given := search.selection.rows.sample_weight) is not None:
            given = np.maximum(given[rows], 0)
            weights *= divide_or_zero(given, given.mean())
        units = np.moveaxis(self.units, 0, -1).reshape(matrix.shape[1], -1)
        by_class = (matrix @ units).reshape(len(rows), n_classes, -1)
        changes = by_class[each, second] - by_class[each, first]
        responses = (changes.T * weights) @ changes / len(rows)
        return responses + np.diag(1e-4 * self.shares * self.scales**2)

    def best_prices(self, aims: dict[Objective, float]) -> Array:
        """Return the least prices expected to bring the rates within the aims."""
        known = np.isfinite(self.rates) & (self.shares > 0)
        shares = np.where(known, self.shares, 1)
        responses = self.responses / np.outer(shares, shares)
        free = np.nan_to_num(self.rates) + responses @ (shares * self.prices)
        parts = [self._constraints(o, aims[o]) for o in self.measured]
        on_rates, on_levels = (block_diag(*[p[i] for p in parts]) for i in (0, 1))
        bounds = np.concatenate([part[2] for part in parts])
        used = np.isfinite(bounds) & (np.abs(on_rates) @ known > 0)
        if not used.any():
            return 0 * self.prices
        on_rates, on_levels, bounds = on_rates[used], on_levels[used], bounds[used]
        # Each window's level is free: it costs next to nothing to move it.
        in_window = np.abs(on_levels.T) @ (np.abs(on_rates) * shares)
        levels = divide_or_zero(
            in_window @ np.nan_to_num(self.rates), in_window.sum(axis=1)
        )
        curvature = on_rates @ responses @ on_rates.T
        curvature += 1e4 * np.median(curvature.diagonal()) * on_levels @ on_levels.T
        ridge = 1e-5 * np.abs(on_rates) @ responses.diagonal() + 1e-12 * curvature.max()
        over = on_rates @ free + on_levels @ levels - bounds
        try:
            factor = cholesky(curvature + np.diag(ridge))
            target = solve_triangular(factor, over, trans="T")
            multipliers = nnls(factor, target, maxiter=50 * len(over))[0]
        except (LinAlgError, RuntimeError) as error:
            # Each rule is counted on the rows, so a step not taken misreports nothing.
            warn(
                f"A step of the search for a rule failed ({error}), so a better rule "
                "may exist. Merge small groups, or drop limits that repeat others.",
                ConvergenceWarning,
            )
            return self.prices
        prices = on_rates.T @ multipliers / shares
        return prices / max(1, np.abs(prices * self.scales).max() / _MAX_PRICE)

    def _constraints(
        self, objective: Objective, most: float
    ) -> tuple[Array, Array, Array]:
        """Return A, B and b such that the limit is ``A @ rates + B @ levels <= b``."""
        shape, at_least = self.shapes[objective], objective.higher_is_better
        window = self.measured[objective].window(objective.oriented(most), at_least)
        window = Window(*(np.broadcast_to(part, shape).ravel() for part in window))
        rates = np.eye(len(window.low))
        levels = np.repeat(np.eye(shape[0] * shape[1]), shape[2], axis=0)
        return (
            np.vstack([rates, -rates]),
            np.vstack(
                [
                    -window.high_slope[:, None] * levels,
                    window.low_slope[:, None] * levels,
                ]
            ),
            np.concatenate([window.high, -window.low]),
        )

    def last_move(self, before: Candidate) -> Array:
        """Return the last change of prices, in the metric of their effect."""
        return self.responses @ (
            self.prices - (before.prices if len(before.prices) else 0)
        )

    def is_small(self, move: Array) -> bool:
        """Tell whether a change of prices would barely change the loss."""
        n_rows = len(self.search.estimated)
        return bool(move @ self.responses @ move < max(1e-6, 4 / n_rows**2))

    def evaluate(self, prices: Array) -> Candidate:
        rule = self.base + np.tensordot(prices, self.units, 1)
        return self.search.evaluate(rule.reshape(self.search.shape), prices)

    def nearby(self, prices: Array) -> Iterator[Candidate]:
        """Yield rules with random prices around these, that differ in some decision."""
        rng, search = np.random.default_rng(0), self.search
        rows = evenly_spaced(search.ranked, _SIGNATURE_ROWS)
        matrix, n_classes = search.matrix[rows], search.shape[-1]
        seen: set[bytes] = set()
        for _ in range(_RANDOM_DRAWS):
            noise = rng.normal(size=len(prices)) * 10 ** rng.uniform(-1.3, 0)
            tried = prices + noise / self.scales
            rule = self.base + np.tensordot(tried, self.units, 1)
            signature = decide(matrix @ rule.reshape(-1, n_classes)).tobytes()
            if signature not in seen:
                seen.add(signature)
                yield self.evaluate(tried)
            if len(seen) == _RANDOM_TRIES:
                return
