"""Split rows into the weighted cells that the weighted metrics compare."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .._sensitive import MAX_DISCRETE_VALUES, Attribute, intersect
from .._utils import Array, StrOptions, rounded
from ._groups import refuse_identifier, warn_of_stray_groups

GroupWeights: TypeAlias = str | Mapping[Any, Any] | None
Continuous: TypeAlias = str | bool | Sequence[Any]

WEIGHTINGS = ("uniform", "frequency", "inverse_frequency", "ones")
CELL_CONSTRAINTS: dict[str, list[Any]] = {
    "group_weights": [StrOptions(set(WEIGHTINGS)), Mapping, None],
    "continuous": [StrOptions({"auto"}), "boolean", list, tuple],
}

# A continuous attribute is cut into bins far finer than the kernel: this many for all
# groups together, so that smoothing stays quick, but for each group at least the
# second.
_MAX_BINS = 128
_MIN_BINS = 16
# The kernel holds the square of this, in 32 MiB.
_MAX_SMOOTHED_CELLS = 2048
# The kernel's reach to each side, as a share of the rows. It resolves about as
# much as deciles do. It is fixed so that samples of any size estimate one quantity.
_KERNEL_REACH = 0.07
# Ranks are rounded so that the scale of the weights can't move a value across an edge.
_RANK_DECIMALS = 7


@dataclass(frozen=True)
class Cells:
    """Groups or fine bins: row i is in cell `codes[i]`, which has a group weight.

    `kernel[a, b]` is how much cell b counts in the rates of cell a. It is None if
    all attributes are discrete. `levels` names the cells, a bin by its least value.
    """

    name: Any
    codes: Array
    levels: Array
    weights: Array
    kernel: Array | None = None
    # As in `Groups`, for cells that are all compared, in one stratum.
    n_strata, kept, reference = 1, True, None

    @property
    def n_cells(self) -> int:
        return len(self.weights)

    def smooth(self, sums: Array) -> Array:
        """Add each cell's neighbours to it, along the last axis."""
        if self.kernel is None:
            return sums
        # One large product is much faster than a stack of small ones.
        return (sums.reshape(-1, self.n_cells) @ self.kernel).reshape(sums.shape)


def make_cells(
    attributes: Sequence[Attribute],
    *,
    group_weights: GroupWeights = None,
    continuous: Continuous = "auto",
    sample_weight: Array | None = None,
) -> Cells:
    """Intersect the attributes, after cutting the continuous ones into fine bins.

    `sample_weight` is as from `check_weights`, and acts like repeating the rows.
    """
    flags = continuous_flags(attributes, continuous, sample_weight)
    discrete = [a for a, flag in zip(attributes, flags, strict=True) if not flag]
    n_groups = 1
    if discrete:
        groups = intersect(discrete)
        refuse_identifier(groups)
        warn_of_stray_groups(groups, discrete)
        n_groups = groups.n_levels
    n_bins = max(_MIN_BINS, int((_MAX_BINS / n_groups) ** (1 / max(1, sum(flags)))))
    axes = [
        _bin(a, n_bins, sample_weight) if flag else _Axis(a, np.ones(a.n_levels))
        for a, flag in zip(attributes, flags, strict=True)
    ]

    joint = intersect([axis.attribute for axis in axes])
    mass = _mass(joint, sample_weight)
    if np.count_nonzero(mass) < 2:
        raise ValueError(
            f"Only one group of the sensitive attribute {joint.name!r} has a positive "
            "sample_weight, so there is nothing to compare. Give weight to at least "
            "two groups."
        )
    rows = joint.example_rows()
    width = np.prod([axis.widths[axis.attribute.codes[rows]] for axis in axes], axis=0)
    kernel = _kernel(axes, joint) if any(flags) else None
    weights = _weigh(group_weights, joint, mass, width, smoothed=any(flags))
    return Cells(joint.name, joint.codes, joint.levels, weights, kernel)


def continuous_flags(
    attributes: Sequence[Attribute], continuous: Continuous, sample_weight: Array | None
) -> list[bool]:
    """Tell, for each attribute, whether to treat it as continuous."""
    if isinstance(continuous, str):
        return [
            a.continuous
            and bool(np.count_nonzero(_mass(a, sample_weight)) > MAX_DISCRETE_VALUES)
            for a in attributes
        ]
    names = [a.name for a in attributes]
    if not isinstance(continuous, Sequence):
        continuous = names if continuous else []
    for name in continuous:
        if isinstance(name, bool | np.bool_) or name not in names:
            raise ValueError(
                f"continuous lists {name!r}, which is not one of the sensitive "
                f"attributes {names}. List the names of the continuous ones."
            )
        if not attributes[names.index(name)].numeric:
            raise ValueError(
                f"The sensitive attribute {name!r} is not one column of numbers, so it "
                "can't be continuous. Set continuous to 'auto', or to a list of the "
                "attributes that are."
            )
    return [name in continuous for name in names]


@dataclass(frozen=True)
class _Axis:
    """One attribute's groups or bins, with the share of its range that each covers."""

    attribute: Attribute
    widths: Array
    ranks: Array | None = None


def _mass(attribute: Attribute, sample_weight: Array | None) -> Array:
    mass = np.bincount(attribute.codes, sample_weight, minlength=attribute.n_levels)
    return mass / mass.sum()


def _middle_ranks(mass: Array) -> Array:
    return np.cumsum(mass) - mass / 2


def _bin(attribute: Attribute, n_bins: int, sample_weight: Array | None) -> _Axis:
    """Cut by rank: on the raw scale, one outlier would put all other rows in a bin."""
    mass = _mass(attribute, sample_weight)
    seen = np.flatnonzero(mass)
    first = np.arange(len(seen))
    if len(seen) > n_bins:
        slots = np.floor(np.round(_middle_ranks(mass[seen]) * n_bins, _RANK_DECIMALS))
        _, first = np.unique(np.minimum(slots, n_bins - 1), return_index=True)
    bin_of_level = np.searchsorted(seen[first[1:]], np.arange(len(mass)), side="right")

    values = attribute.levels[seen].astype(np.float64)
    inner_edges = (values[first[1:] - 1] + values[first[1:]]) / 2
    widths = np.diff(np.concatenate([values[:1], inner_edges, values[-1:]]))
    return _Axis(
        Attribute(
            attribute.name, bin_of_level[attribute.codes], attribute.levels[seen[first]]
        ),
        widths / (widths.sum() or 1),
        _middle_ranks(np.bincount(bin_of_level, mass)),
    )


def _kernel(axes: list[_Axis], joint: Attribute) -> Array:
    """Return Epanechnikov's kernel over the ranks, within each discrete group."""
    if joint.n_levels > _MAX_SMOOTHED_CELLS:
        raise ValueError(
            f"The attributes {joint.name!r} together make {joint.n_levels} "
            "combinations of groups and of ranges of continuous values, and at most "
            f"{_MAX_SMOOTHED_CELLS} can be compared. Measure the attributes one at a "
            "time, or cut the continuous ones into a few bins (pandas.qcut)."
        )
    rows = joint.example_rows()
    kernel = np.ones((joint.n_levels, joint.n_levels))
    for axis in axes:
        codes = axis.attribute.codes[rows]
        if axis.ranks is None:
            kernel *= codes[:, None] == codes
        else:
            distance = (axis.ranks[codes, None] - axis.ranks[codes]) / _KERNEL_REACH
            # Rounded so that a cell at the very edge of the reach is out of it.
            kernel *= np.maximum(0, rounded(1 - distance**2))
    return kernel


def _weigh(
    group_weights: GroupWeights,
    joint: Attribute,
    mass: Array,
    width: Array,
    smoothed: bool,
) -> Array:
    present = mass > 0
    if isinstance(group_weights, Mapping):
        if smoothed:
            raise ValueError(
                f"group_weights can't be a mapping for {joint.name!r}, which is "
                f"continuous and has no groups. Use one of {WEIGHTINGS}, or cut the "
                "attribute into bins (pandas.qcut)."
            )
        return _look_up(group_weights, joint, present)
    default = "frequency" if smoothed else "uniform"
    weighting = default if group_weights is None else group_weights
    if weighting == "frequency":
        return mass
    weights = width * present
    if weighting == "ones":
        return weights
    if weighting == "inverse_frequency":
        weights[present] *= width[present] / mass[present]
    elif weighting != "uniform":
        raise ValueError(
            f"group_weights must be one of {WEIGHTINGS} or a mapping from groups to "
            f"weights, got {group_weights!r}."
        )
    return weights / weights.sum()


def _look_up(mapping: Mapping[Any, Any], joint: Attribute, present: Array) -> Array:
    groups = joint.levels[present].tolist()
    missing = [group for group in groups if group not in mapping]
    if missing:
        raise ValueError(
            f"group_weights has no weight for the group(s) {missing[:10]} of "
            f"{joint.name!r}. Give each group a weight; 0 leaves it out."
        )
    given = [mapping[group] for group in groups]
    valid = all(isinstance(w, Real) and 0 <= float(w) < np.inf for w in given)
    if not valid or not any(given):
        raise ValueError(
            "group_weights must be finite, non-negative numbers that are not all "
            f"zero, got {given[:10]} for the groups {groups[:10]}."
        )
    weights = np.zeros(joint.n_levels)
    weights[present] = given
    return weights
