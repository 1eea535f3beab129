"""Rows that belong together, and whether a split can keep them so."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._sensitive import Attributes
from .._utils import Array, in_words, warn
from ..exceptions import UnreliableEstimateWarning

# Each side of a split needs this much of its share of the rows, of each common class
# and of each common value of an attribute.
_LEAST_PART = 0.5
# Of many values rarer than this, some would fall short in every split by chance.
_COMMON = 0.1
# A side that is due fewer rows of a kind than this can miss them by chance too.
_MIN_EXPECTED = 5


@dataclass(frozen=True)
class RowGroups:
    """The `groups` given to `fit`, with the kinds of rows that a split must share out.

    `kinds` maps a description to a mask; the first is of all rows that have a weight.
    """

    values: Any
    codes: Array
    labels: Array
    kinds: dict[str, Array]

    @classmethod
    def of(
        cls,
        groups: Any,
        y: Array,
        sample_weight: Array | None,
        attributes: Attributes | None,
    ) -> "RowGroups | None":
        if groups is None:
            return None
        weighted = np.full(len(y), True) if sample_weight is None else sample_weight > 0
        kinds = {"rows" if weighted.all() else "rows with a weight": weighted}

        def add(name: str, codes: Array, values: Any, least: float = _COMMON) -> None:
            counts = np.bincount(codes[weighted], minlength=len(values))
            for code in np.flatnonzero(counts >= least * counts.sum()):
                value = values.tolist()[code]
                kinds[f"rows where {name} is {value!r}"] = weighted & (codes == code)

        labels, classes = pd.factorize(y)
        # Of two classes, the rare one is what the model is for.
        add("y", labels, classes, 0 if len(classes) == 2 else _COMMON)
        if attributes is not None:
            for attribute in attributes.in_X:
                add(in_words(attribute.name), attribute.codes, attribute.levels)
            for name, column in attributes.features.items():
                add(in_words(name), *pd.factorize(column, use_na_sentinel=False))
        return cls(groups, pd.factorize(groups)[0], labels, kinds)

    @property
    def n_groups(self) -> int:
        return int(self.codes.max()) + 1

    def too_few_to_judge(self, side: Array, rows: Array, share: float) -> str | None:
        """Return what one side of a split lacks, if it is due a `share` of `rows`."""
        for kind, mask in self.kinds.items():
            expected = share * np.count_nonzero(mask[rows])
            found = np.count_nonzero(mask[side])
            if expected >= _MIN_EXPECTED and found < _LEAST_PART * expected:
                return kind
        return None

    def too_few_to_learn(self, side: Array, rows: Array, share: float) -> str | None:
        """Like `too_few_to_judge`, for a side that also needs every class."""
        if kind := self.too_few_to_judge(side, rows, share):
            return kind
        weighted = next(iter(self.kinds.values()))
        found, needed = (np.unique(self.labels[r[weighted[r]]]) for r in (side, rows))
        return "rows of a rare class" if len(found) < len(needed) else None

    def warn_of_cutting(self, where: str, lacking: str) -> None:
        warn(
            f"The {self.n_groups} value(s) of groups can't be kept whole in {where}, "
            f"as one side would have too few {lacking}. So fit draws those by row, and "
            "its figures describe new rows of these groups, not new groups. Use more "
            "groups that resemble each other, or leave groups out.",
            UnreliableEstimateWarning,
        )
