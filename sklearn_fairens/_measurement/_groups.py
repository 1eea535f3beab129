"""Split rows into the groups that a criterion compares, within strata."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_DOWN, Context
from typing import Any

import numpy as np

from .._sensitive import (
    USE_PROBABILITIES,
    Attribute,
    intersect,
    look_like_probabilities,
)
from .._utils import TOLERANCE, Array, in_words, nearest_names, warn
from ..exceptions import SensitiveAttributeWarning, SmallGroupWarning

# More groups than this are identifiers, however many rows there are.
_MAX_GROUPS = 10_000
# Past this many groups, a column in which most rows are alone is an identifier.
_MAX_SPARSE_GROUPS = 400
# The usual rule of thumb: with fewer rows, a rate's interval can be over 0.35 wide.
TINY_GROUP = 30
# A tiny group under this share of the rows is easily overlooked.
_STRAY_SHARE = 0.01
# Groups times strata. Past this, simulating a noise floor would take too much memory.
_MAX_CELLS = 100_000
_BIN_IT = (
    "Bin it into a few ranges (pandas.qcut), or use a metric made for a continuous "
    "attribute: weighted_demographic_parity, weighted_disparate_impact or "
    "weighted_equalized_odds."
)


@dataclass(frozen=True)
class Groups:
    """Row i is in cell `codes[i]`: its stratum times the groups, plus its group.

    `levels` names the groups, of which those marked in `kept` are compared.
    `reference` is a position among them. `strata` is None if there is only one.
    """

    name: Any
    codes: Array
    levels: Array
    kept: Array
    reference: int | None = None
    strata_name: Any = None
    strata: Array | None = None

    # As in `Cells`, for groups that are not smoothed.
    kernel = None

    @property
    def n_strata(self) -> int:
        return 1 if self.strata is None else len(self.strata)

    @property
    def stratum_labels(self) -> Array:
        return np.array([None]) if self.strata is None else self.strata

    @property
    def n_cells(self) -> int:
        return self.n_strata * len(self.levels)

    def by_stratum(self, sums: Array) -> Array:
        """Split the last axis, of cells, into strata and groups."""
        return sums.reshape(*sums.shape[:-1], self.n_strata, len(self.levels))

    def smooth(self, sums: Array) -> Array:
        """Return the sums as they are: a group has no neighbors."""
        return sums


def groups_apart(codes: Array, size: int) -> Groups:
    """Return nameless groups in one stratum, all of which are kept."""
    return Groups(None, codes, np.arange(size), np.ones(size, dtype=bool))


def make_groups(
    attributes: Sequence[Attribute],
    strata: Attribute | None = None,
    reference: Any = None,
    min_share: float | None = None,
    sample_weight: Array | None = None,
    ungrouped_weight: float = 0,
) -> Groups:
    """Intersect the attributes, and say which groups are left out.

    A group's share is of these rows and of further ones with `ungrouped_weight`.
    """
    groups = as_groups(attributes)
    position = None if reference is None else _find_reference(groups, reference)
    kept = np.ones(groups.n_levels, dtype=bool)
    if min_share is not None:
        sizes = np.bincount(groups.codes, sample_weight)
        shares = sizes / (sizes.sum() + ungrouped_weight)
        kept = _large_enough(groups, shares, min_share, position)
    else:
        warn_of_stray_groups(groups, attributes)
    if strata is None:
        return Groups(groups.name, groups.codes, groups.levels, kept, position)
    if strata.n_levels * groups.n_levels > min(_MAX_CELLS, groups.n_rows):
        raise ValueError(
            f"{strata.name!r} has {strata.n_levels} values, too many to compare "
            f"{groups.n_levels} groups within each on {groups.n_rows} rows. Bin it "
            "(pandas.qcut), or merge its values."
        )
    codes = strata.codes * groups.n_levels + groups.codes
    return Groups(
        groups.name, codes, groups.levels, kept, position, strata.name, strata.levels
    )


def _find_reference(groups: Attribute, reference: Any) -> int:
    levels = groups.levels.tolist()
    if reference not in levels:
        raise ValueError(
            f"The reference group {reference!r} is absent from {in_words(groups.name)} "
            "in these rows. The nearest groups are "
            f"{nearest_names(reference, levels)}. Name one of them; a group of several "
            "attributes is a tuple."
        )
    return levels.index(reference)


def _large_enough(
    groups: Attribute, shares: Array, min_share: float, reference: int | None
) -> Array:
    kept = shares >= min_share - TOLERANCE
    if reference is not None:
        kept[reference] = True
    if kept.sum() < 2:
        # Rounded down, or the share that is advised could fail in the same way.
        most = Context(3, ROUND_DOWN).create_decimal(f"{np.sort(shares)[-2]:.12g}")
        raise ValueError(
            f"min_share={min_share} leaves fewer than two groups of "
            f"{in_words(groups.name)}, so there is nothing to compare. Use at most "
            f"{most}."
        )
    if not kept.all():
        warn(
            f"min_share={min_share} leaves out {(~kept).sum()} group(s) of "
            f"{in_words(groups.name)}, with these shares of the rows: "
            f"{listed(groups.levels[~kept], shares[~kept].round(4))}. The result says "
            "nothing about them; merge them into one group to have them counted.",
            SmallGroupWarning,
        )
    return kept


def warn_of_stray_groups(groups: Attribute, attributes: Sequence[Attribute]) -> None:
    """Warn of tiny groups among many rows, unless their attribute had a warning."""
    if any(attribute.suspect or attribute.continuous for attribute in attributes):
        return
    if (groups.sizes < min(TINY_GROUP, _STRAY_SHARE * groups.n_rows)).any():
        warn_of_tiny_groups(groups)


def warn_of_tiny_groups(groups: Attribute) -> None:
    """Name the groups whose rates are mostly chance."""
    sizes = groups.sizes
    tiny = sizes < TINY_GROUP
    if tiny.any():
        warn(
            f"Among the rows, {in_words(groups.name)} has {tiny.sum()} tiny group(s), "
            f"with these numbers of rows: {listed(groups.levels[tiny], sizes[tiny])}. "
            f"A rate from fewer than {TINY_GROUP} rows is unreliable, so chance alone "
            "can make a large gap. Correct any that are typing errors, merge them, or "
            "leave them out with a criterion's min_share, as in "
            "Difference('selection_rate', min_share=0.01).",
            SmallGroupWarning,
        )


def listed(levels: Array, values: Array) -> dict[Any, Any]:
    """Return the first few groups with a value each, for a message."""
    return dict(zip(levels[:10].tolist(), values[:10].tolist(), strict=True))


def as_groups(attributes: Sequence[Attribute]) -> Attribute:
    """Intersect the attributes, and warn of a continuous one used as groups."""
    groups = intersect(attributes)
    refuse_identifier(groups)
    for attribute in attributes:
        if attribute.continuous and not attribute.suspect:
            warn(
                f"The sensitive attribute {attribute.name!r} looks continuous, and "
                f"each of its {attribute.n_levels} values counts as a group, so that "
                f"chance alone gives large gaps. {_cure(attribute)}",
                SensitiveAttributeWarning,
            )
    return groups


def refuse_identifier(attribute: Attribute) -> None:
    """Raise if there are too many groups to compare."""
    n_groups, n_rows = attribute.n_levels, attribute.n_rows
    if n_groups > min(_MAX_GROUPS, max(_MAX_SPARSE_GROUPS, n_rows / 2)):
        raise ValueError(
            f"The sensitive attribute {attribute.name!r} has {n_groups} distinct "
            f"values in {n_rows} rows: too many groups to compare. Is it a row ID? "
            + _cure(attribute)
        )


def _cure(attribute: Attribute) -> str:
    if attribute.numeric and look_like_probabilities(attribute.levels):
        return f"{USE_PROBABILITIES} Otherwise: {_BIN_IT}"
    return _BIN_IT
