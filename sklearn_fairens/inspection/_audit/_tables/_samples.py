"""The groups' rates as binomial samples, and the columns of tests made from those."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...._measurement import GapMeasurement, Rate
from ...._utils import Array, divide_or_zero
from ._by_group import Columns, labels_of, parts, row_counts
from ._effective_sizes import efficiency, go_with_outcome, proportional_sizes
from ._significance import Pair, normal_p

TEST_COLUMNS = ("p_value", "z_score", "shortfall", "homogeneity_p_value")
# Which way a rate goes for a group that is selected more readily.
TESTED_RATES = {
    "selection_rate": 1,
    "scoring_rate": 1,
    "false_positive_rate": 1,
    "false_negative_rate": -1,
}
# By chance, a group's `efficiency` is a little under 1. Under this, its weights clearly
# go with the outcome, and Kish's size would make a table's z a seventh too large.
_CLEAR_LOSS = 0.75


@dataclass(frozen=True)
class RateSample:
    """One rate of each group of an attribute, for the class `label` or the only one.

    `rates`, the `people` behind them and Kish's effective `sizes` have the shape
    (stratum, group); a cell that is not compared has a size of 0. Where the weights go
    with the outcome, a group's rows are worth only a share of that: its `efficiency`.
    A sum over strata then needs `summed_sizes` of its own.
    `shares` weigh the strata. With `is_exact`, the sizes are plain counts.
    """

    attribute: Any
    label: Any
    rate: str
    groups: list[Any]
    # For each group of an intersection: each attribute's group that it is part of.
    parents: list[dict[Any, Any]]
    strata: list[Any] | None
    reference: int
    rates: Array
    people: Array
    sizes: Array
    efficiency: Array
    shares: Array
    is_exact: bool
    summed_sizes: Array | None = None

    @classmethod
    def of_each_class(
        cls,
        attribute: Any,
        labels: list[Any],
        measured: GapMeasurement,
        rate: Rate,
        references: Array,
    ) -> Iterator["RateSample"]:
        groups = measured.groups
        tables = measured.outcomes, measured.squared_outcomes, row_counts(measured)
        # Each is (hits or trials, class, stratum, group).
        weights, squares, people = (groups.by_stratum(rate.sums(t)) for t in tables)
        rates = divide_or_zero(*weights)
        sizes = divide_or_zero(weights[1] ** 2, squares[1]) * groups.kept
        equal_size = tables[0][0].sum() ** 2 / tables[1][0].sum()
        is_exact = measured.groups_are_known and bool(
            np.isclose(equal_size, tables[2][0].sum(), rtol=1e-9)
        )
        is_summed = measured.groups_are_known and groups.n_strata > 1
        names = measured.criterion.attribute_names
        parents = [
            dict(zip(names, level, strict=True)) if names[1:] else {}
            for level in groups.levels.tolist()
        ]
        for i, label in enumerate(labels):
            sums, summed_sizes = (weights[:, i], squares[:, i]), None
            if is_summed and go_with_outcome(*sums, people[:, i]):
                summed_sizes = proportional_sizes(*sums) * groups.kept
            yield cls(
                attribute,
                label,
                rate.name,
                labels_of(groups.levels),
                parents,
                None if groups.strata is None else labels_of(groups.strata),
                int(references[i, 0]),
                rates[i],
                people[1, i],
                sizes[i],
                efficiency(*sums),
                groups.by_stratum(tables[0][i].sum(axis=(1, 2))) @ groups.kept,
                is_exact,
                summed_sizes,
            )

    @property
    def is_compared(self) -> Array:
        """Marks the groups that have this rate, and are not left out."""
        return self.sizes.sum(axis=0) > 0

    @property
    def complete(self) -> Array:
        """Marks the strata that have every compared group, which the tables average."""
        return self.sizes[:, self.is_compared].min(axis=1, initial=np.inf) > 0

    def favor(self, favorable: bool) -> int:
        """Return 1 if a higher rate is the better treatment, else -1."""
        return TESTED_RATES[self.rate] * (1 if favorable else -1)

    def against(self, other: int, cautious: bool = False) -> Pair:
        """Pair each group (stratum, group) with one, in the strata that have both.

        Unless `cautious`, only a clear loss of efficiency counts.
        """
        counts = cautious or self.efficiency < _CLEAR_LOSS
        return self._pair(self.sizes * np.where(counts, self.efficiency, 1), other)

    def summed_against(self, other: int, cautious: bool = False) -> Pair:
        """Pair the groups as `against` does, for a test that adds up the strata."""
        if self.summed_sizes is None:
            return self.against(other, cautious)
        return self._pair(self.summed_sizes, other)

    def _pair(self, sizes: Array, other: int) -> Pair:
        both = (sizes > 0) & (sizes[:, [other]] > 0)
        own, others = sizes * both, sizes[:, [other]] * both
        return Pair(self.rates * own, own, self.rates[:, [other]] * others, others)

    def z_scores(self, other: int) -> Array:
        """Return each group's z against one, over all strata."""
        pair = self.summed_against(other)
        return pair.pooled_z()[0] if self.strata is None else pair.mantel_haenszel_z()

    def missed(self, other: int, groups: Any = slice(None)) -> Array:
        """Return how many more in each cell the rate would count at the other's."""
        gaps = self.rates[:, [other]] - self.rates[:, groups]
        both = (self.sizes[:, [other]] > 0) & (self.sizes[:, groups] > 0)
        return self.people[:, groups] * gaps * both

    def test_columns(self, favorable: bool, by_cell: bool) -> Columns:
        """Return the tests against the reference, for each group or for each cell."""
        pair = self.against(self.reference)
        # Adding 0 turns the reference's -0.0 into 0.0.
        shortfalls = self.favor(favorable) * self.missed(self.reference) + 0.0
        compared = pair.trials > 0
        if by_cell or self.strata is None:
            z_scores = pair.pooled_z()
            p_values = pair.fisher_p() if self.is_exact else normal_p(z_scores)
            columns = {
                "p_value": p_values,
                "z_score": z_scores,
                "shortfall": shortfalls,
            }
        else:
            z_scores, compared = self.z_scores(self.reference), compared.sum(axis=0) > 0
            columns = {
                "p_value": normal_p(z_scores),
                "z_score": z_scores,
                "shortfall": shortfalls.sum(axis=0),
                "homogeneity_p_value": pair.breslow_day_p(),
            }
        return {n: np.where(compared, v, np.nan).ravel() for n, v in columns.items()}


def samples_from_intervals(
    by_group: pd.DataFrame, by_stratum: pd.DataFrame | None, confidence: float
) -> Iterator[RateSample]:
    """Rebuild the samples of an audit that a release stored without them.

    A cell's size is the one that gives an interval as wide as its own.
    """
    score = ndtri((1 + confidence) / 2)
    cells = parts(by_group if by_stratum is None else by_stratum)
    for (attribute, label, groups), (*_, table) in zip(
        parts(by_group), cells, strict=True
    ):
        groups = groups[groups.index.isin(table.index.get_level_values("group"))]
        strata = None if by_stratum is None else table.index.unique("stratum").tolist()
        for rate in (name for name in TESTED_RATES if name in table):
            columns = [rate, f"{rate}_lower", f"{rate}_upper", "count", "share"]
            values = table[columns].to_numpy(float).T.reshape(5, -1, len(groups))
            rates, lower, upper, people, shares = np.nan_to_num(values)
            middle, kept = (lower + upper) / 2, groups["compared"].to_numpy()
            sizes = divide_or_zero(
                4 * score**2 * middle * (1 - middle), (upper - lower) ** 2
            )
            yield RateSample(
                attribute,
                label,
                rate,
                groups.index.tolist(),
                [{}] * len(groups),
                strata,
                int(groups["reference"].to_numpy().argmax()),
                rates,
                people,
                sizes * kept,
                np.ones(len(groups)),
                shares @ kept,
                is_exact=False,
            )
