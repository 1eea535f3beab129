"""The rules that a search can choose from, and what each reaches on the rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ..._measurement import RateMeasurement, one_against_rest
from ..._selection import Evaluations, Goal, Objective, Result, SelectionSet, unit_costs
from ..._utils import Array, ranked_rows, rounded

# F1's own cut-off settles within a few rounds, to this share of a mistake's cost.
_LOSS_ROUNDS, _SETTLED = 12, 1e-3


def cheapest_class(costs: Array) -> Array:
    """Return the class of least cost; a tie goes to the first."""
    if costs.shape[1] == 2:
        return (rounded(costs[:, 0] - costs[:, 1]) > 0).astype(np.intp)
    return rounded(-costs).argmax(axis=1)


@dataclass(frozen=True)
class Membership:
    """Each row's known group, and the probability of each estimated group and label."""

    known: Array
    probabilities: Array

    @property
    def label_probabilities(self) -> Array:
        return np.einsum("ngk->nk", self.probabilities)

    def subset(self, rows: Array | slice) -> "Membership":
        return Membership(self.known[rows], self.probabilities[rows])

    def matrix(
        self, n_known: int, rows: Array | slice = slice(None)
    ) -> sparse.csr_array:
        """Return a row of probabilities over known group, estimated group and label."""
        values = self.probabilities[rows]
        n_rows, width = len(values), values[0].size
        columns = self.known[rows, None] * width + np.arange(width)
        starts = np.arange(n_rows + 1) * width
        shape = (n_rows, n_known * width)
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape)

    def costs(self, rule: Array) -> Array:
        """Return each class's expected cost by a rule (known, group, true, class)."""
        return self.matrix(len(rule)) @ rule.reshape(-1, rule.shape[-1])


@dataclass(frozen=True)
class CandidateRule:
    """A rule, its decisions for the rows, and what they reach."""

    rule: Array
    decisions: Array
    result: Result

    def cost(self, goal: Goal) -> float:
        return float(rounded(goal.cost(self.result.evaluations)))

    def meets(self, goal: Goal) -> bool:
        return not goal.excess(self.result.evaluations)


def best_of(goal: Goal, *candidates: CandidateRule) -> CandidateRule:
    """Return the best for a goal; of equals, the first."""
    return min(candidates, key=lambda candidate: candidate.cost(goal))


@dataclass(frozen=True)
class RuleSet:
    """All rules on the rows of `selection`, whose true groups are `estimated`.

    A rule is a table of costs by known group, estimated group, true class and decision.
    A row's costs are the table's mean under its `membership`.
    """

    selection: SelectionSet
    membership: Membership
    estimated: Array
    n_known: int

    @cached_property
    def shape(self) -> tuple[int, ...]:
        _, n_estimated, n_classes = self.membership.probabilities.shape
        return self.n_known, n_estimated, n_classes, n_classes

    @property
    def n_classes(self) -> int:
        return self.shape[-1]

    @property
    def positive(self) -> int:
        """The class that is selected. Ties fall alike whichever label it has."""
        return self.selection.rows.positives[-1]

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return self.membership.matrix(self.n_known)

    @cached_property
    def measurements(self) -> dict[Objective, RateMeasurement]:
        """Those of `selection`. A rule's risk is 0 or free, so all are on rates."""
        return dict(self.selection.measurements)  # type: ignore[arg-type]

    def costs(self, rule: Array) -> Array:
        """Return each row's expected cost of each decision."""
        return self.matrix @ rule.reshape(-1, self.n_classes)

    def evaluate(self, rule: Array) -> CandidateRule:
        decisions = cheapest_class(self.costs(rule))
        return CandidateRule(rule, decisions, self.selection.measure(decisions[None]))

    @cached_property
    def expected(self) -> "RuleSet":
        """The same rules, with the loss that the model's probabilities expect."""
        if self.selection.label_shares is not None:
            return self
        shares = self.membership.label_probabilities
        return replace(self, selection=replace(self.selection, label_shares=shares))

    def loss_rule(self, decisions: Array) -> Array:
        """Return the rule that follows the loss alone, as it is near these decisions.

        F1 weighs mistakes by its own value. A few labels would make that jump about.
        """
        costs = unit_costs(
            self.selection.loss, self.expected.selection.confusion(decisions[None])
        )
        return np.broadcast_to(costs, self.shape)

    @cached_property
    def unpriced(self) -> CandidateRule:
        """The rule with the least expected loss."""
        rule = self.loss_rule(self.selection.rows.truth)
        for _ in range(_LOSS_ROUNDS):
            before, rule = rule, self.loss_rule(cheapest_class(self.costs(rule)))
            if np.allclose(rule, before, 0, _SETTLED):
                break
        return self.evaluate(rule)

    @cached_property
    def ranked(self) -> Array:
        """The rows by group and score."""
        scores = self.membership.probabilities[..., -1].sum(axis=1)
        return ranked_rows(self.membership.known, self.estimated, rounded(scores))

    @cached_property
    def cell_shares(self) -> dict[Objective, Array]:
        """How each known and estimated group's rows fall in a criterion's cells."""
        groups = self.membership.known * self.shape[1] + self.estimated
        shares, n_groups = {}, self.n_known * self.shape[1]
        for objective, measured in self.measurements.items():
            width = measured.groups.n_cells + 1
            counts = np.bincount(
                groups * width + self.cells(objective), None, n_groups * width
            ).reshape(n_groups, width)[:, :-1]
            # A group with no rows in any cell gets the mean of the others' prices.
            counts[~counts.any(axis=1)] = counts.sum(axis=0)
            shares[objective] = counts / counts.sum(axis=1, keepdims=True)
        return shares

    def against(self, decision: int) -> Array:
        """Return what adds 1 to the cost of a decision in every row."""
        return np.broadcast_to(np.eye(self.n_classes)[decision], self.shape)

    def cells(self, objective: Objective) -> Array:
        """Return each row's cell in an objective, or one more if it is in none."""
        measured = self.measurements[objective]
        counted = self.selection.counted.get(objective, True)
        return np.where(counted, measured.cells, measured.groups.n_cells)

    def smallest_group(self, objective: Objective) -> int:
        """Return the number of rows of the smallest group that a limit compares."""
        measured = self.measurements[objective]
        groups, n_groups = measured.groups, len(measured.groups.levels)
        counted = self.cells(objective) < groups.n_cells
        sizes = groups.smooth(np.bincount(measured.cells % n_groups, counted, n_groups))
        return int(sizes[(sizes >= 1) & groups.kept].min(initial=len(counted)))

    @cached_property
    def blocks(self) -> Array:
        """Numbers the rows so that those of a block share their cell in every limit."""
        blocks = np.zeros(len(self.estimated), dtype=np.intp)
        for objective, measured in self.measurements.items():
            joint = blocks * (measured.groups.n_cells + 1) + self.cells(objective)
            blocks = pd.factorize(joint, sort=True)[0]
        return blocks

    @cached_property
    def n_blocks(self) -> int:
        return int(self.blocks.max()) + 1

    @cached_property
    def block_cells(self) -> dict[Objective, Array]:
        """Each block's cell in each objective, as in `cells`."""
        found = {o: np.empty(self.n_blocks, np.intp) for o in self.measurements}
        for objective, cells in found.items():
            cells[self.blocks] = self.cells(objective)
        return found

    @cached_property
    def _adders(self) -> list[sparse.csr_array]:
        """For each objective, the matrix that adds blocks up to cells."""
        each = np.arange(self.n_blocks)
        return [
            sparse.csr_array(
                (np.ones(len(each)), (cells, each)),
                (self.measurements[objective].groups.n_cells + 1, len(each)),
            )[:-1]
            for objective, cells in self.block_cells.items()
        ]

    @cached_property
    def weights(self) -> Array:
        """Each row's weight by true class, as (class, row).

        The limits read the first `n_classes` entries and the loss the last, which are
        the same unless the loss is the expected one.
        """
        selection = self.selection
        if selection.label_shares is None:
            return selection.label_weights
        labelled = replace(selection, label_shares=None)
        return np.vstack([labelled.label_weights, selection.label_weights])

    def block_counts(self, decisions: Array) -> Array:
        """Return the `weights` by block, true class and decision."""
        slots = self.blocks * self.n_classes + decisions
        counts = [
            np.bincount(slots, weights, self.n_blocks * self.n_classes)
            for weights in self.weights
        ]
        return np.reshape(counts, (len(counts), -1, self.n_classes)).swapaxes(0, 1)

    def outcomes(self, counts: Array) -> tuple[Array, dict[Objective, Array]]:
        """Add counts (block, rule, true, decision) up, for the loss and each limit."""
        confusion = counts[:, :, -self.n_classes :].sum(axis=0)
        counts = counts[:, :, : self.n_classes]
        flat, outcomes = counts.reshape(len(counts), -1), {}
        for objective, adder in zip(self.measurements, self._adders, strict=True):
            by_cell = (adder @ flat).reshape(-1, *counts.shape[1:]).swapaxes(0, 1)
            outcomes[objective] = one_against_rest(
                by_cell, self.selection.rows.positives
            )
        return confusion, outcomes

    def evaluate_counts(self, counts: Array) -> Evaluations:
        """Measure many rules at once, from counts as in `outcomes`."""
        confusion, outcomes = self.outcomes(counts)
        values = (m.of_outcomes(outcomes[o]) for o, m in self.measurements.items())
        return self.selection.evaluations(confusion, *values)
