"""Warn of sensitive columns that are valid but probably not what the user meant."""

import re
from typing import Any

import numpy as np

from .._utils import Array, Table, blanks, in_words, look_alikes, warn
from ..exceptions import SensitiveAttributeWarning
from ._tables import column_names, get_column

# With more distinct dates, or texts, than this, an attribute is not made of groups.
_MAX_DATES = 20
_MAX_NAMES = 100
# Up to this many evenly spaced values from 0 to 1 are codes that a scaler has moved.
_MAX_RESCALED_CODES = 10
# A blurred dummy keeps more than this share of the rows at each of its two values.
_PEAK_SHARE = 0.01
# Values are spread evenly if each tenth of the range has between these shares of them.
_EVEN_TENTH = 0.04, 0.16
USE_PROBABILITIES = (
    "If its values are each row's probability of being in a group, pass them to "
    "inspection.audit as group_probabilities."
)


def warn_of_spellings(name: Any, levels: Array) -> None:
    """Warn of distinct values that are probably not distinct groups."""
    if alike := look_alikes(levels.tolist()):
        warn(
            f"The values {alike} of the sensitive attribute {name!r} look like one "
            "group but count as separate groups. If they are one, give them one "
            "spelling, as with .astype(str).str.strip().str.lower() or .replace().",
            SensitiveAttributeWarning,
        )
    if blank := blanks(levels.tolist()):
        warn(
            f"The value {blank[0]!r} of the sensitive attribute {name!r} looks like a "
            "missing value but counts as a group. Drop those rows, or give them a name "
            "of their own, such as 'unknown'.",
            SensitiveAttributeWarning,
        )


def warn_of_blurred_dummy(name: Any, levels: Array, sizes: Array) -> bool:
    """Warn of a two-valued column with a scatter of fractions between its values."""
    between = levels[1:-1]
    if len(between) < 3 or (between == np.round(between)).all():
        return False
    scattered = len(between) > sizes[1:-1].sum() / 2
    two_peaks = min(sizes[0], sizes[-1]) > max(1, _PEAK_SHARE * sizes.sum())
    if scattered and two_peaks and sizes[0] + sizes[-1] > sizes.sum() / 2:
        warn(
            f"The sensitive attribute {name!r} looks like a two-valued column to which "
            f"SMOTE or another sampler has added {len(between)} values in between, "
            "each of which counts as a group. Wrap the whole pipeline, sampler "
            "included, in this package's estimator, so that the attribute is read "
            "before the rows are resampled.",
            SensitiveAttributeWarning,
        )
        return True
    return False


def look_like_probabilities(levels: Array) -> bool:
    """Tell whether sorted numbers lie from 0 to 1, other than as rescaled codes do."""
    values = levels.astype(float)
    if len(values) < 2 or values[0] < 0 or values[-1] > 1:
        return False
    evenly_spaced = np.allclose(values, np.linspace(0, 1, len(values)))
    return len(values) > _MAX_RESCALED_CODES or not evenly_spaced


def warn_of_probabilities(name: Any, levels: Array, sizes: Array) -> bool:
    """Warn of numbers that may be the chance of a group, and not an attribute."""
    if not look_like_probabilities(levels):
        return False
    # Many values spread evenly are rather ranks, or a scaled continuous attribute.
    counts, _ = np.histogram(levels, 10, (0, 1), weights=sizes)
    shares, (least, most) = counts / sizes.sum(), _EVEN_TENTH
    even = len(levels) > _MAX_NAMES and least < shares.min() <= shares.max() < most
    if even and not re.search(r"prob|chance|^p_|^p\(", str(name), re.IGNORECASE):
        return False
    warn(
        f"All {len(levels)} values of {in_words(name)} lie from 0 to 1, so they may be "
        "probabilities and not groups. They are compared as they stand, and gaps "
        f"between such values are not gaps between groups. {USE_PROBABILITIES} "
        "Otherwise give the attribute in its own units, such as years.",
        SensitiveAttributeWarning,
    )
    return True


def warn_of_identifiers(name: Any, levels: Array, n_rows: int, kind: str) -> bool:
    """Warn of dates, or of text with so many values that it must be IDs."""
    are_dates = kind.startswith(("date", "time", "period"))
    if len(levels) <= (_MAX_DATES if are_dates else _MAX_NAMES):
        return False
    warn(
        f"With {len(levels)} distinct values in {n_rows} rows, {in_words(name)} "
        "looks like IDs or dates, which are not groups: chance alone gives large gaps "
        "among them. Name another column, or bin this one (pandas.qcut).",
        SensitiveAttributeWarning,
    )
    return True


def warn_of_lone_dummy(X: Table, position: int, named: set[int]) -> None:
    """Warn if the column's name and values show one-hot siblings that are not named."""
    names = column_names(X)
    own = None if names is None else _dummy(X, position)
    if names is None or own is None:
        return
    name = str(names[position])
    # A category's own text may hold the separator, so try every prefix.
    ends = [i + 1 for i, char in enumerate(name) if char in "_=" and i > 0]
    for end in reversed(ends):
        if name[:end].endswith("__") or name[end - 1 :].startswith("__"):
            break  # What is left is a ColumnTransformer's step name.
        siblings = [
            other
            for i, other in enumerate(names)
            if i not in named
            and str(other).startswith(name[:end])
            and (dummy := _dummy(X, i)) is not None
            and not (dummy & own).any()
        ]
        if siblings:
            warn(
                f"The sensitive column {name!r} looks like one dummy of a one-hot "
                f"group with {siblings}: these columns together encode one attribute. "
                "Changing or hiding only this one makes rows that can't exist, and the "
                "model can still read the attribute from the others. Name them "
                "together: "
                f"sensitive_columns={ {name[: end - 1]: [name, *siblings]} }.",
                SensitiveAttributeWarning,
            )
            return


def _dummy(X: Table, position: int) -> Array | None:
    """Return where a two-valued numeric column is high, or None for other columns."""
    values = np.asarray(get_column(X, position))
    if values.dtype.kind not in "biuf" or len(np.unique(values)) != 2:
        return None
    return values == values.max()
