"""Read an attribute in which some rows' groups are not known."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ...._sensitive import Attribute, read_column
from ...._utils import Array, in_words, nearest_names, plain_spelling, warn
from ....exceptions import SensitiveAttributeWarning

# What forms and databases write for an answer that was not given.
_NO_ANSWER = (
    "unknown",
    "(unknown)",
    "unk",
    "?",
    "not known",
    "missing",
    "unspecified",
    "undisclosed",
    "declined",
    "refused",
    "no answer",
    "no response",
    "not stated",
    "not specified",
    "not disclosed",
    "not provided",
    "not reported",
    "prefer not to say",
    "prefer not to answer",
    "decline to state",
    "decline to answer",
    "decline to self identify",
)


def unknown_values(
    unknown: Any, names: list[Any], strata: list[Any]
) -> dict[Any, list[Any]]:
    """Return, for each column, the values that mean "not known" there."""
    if isinstance(unknown, Mapping):
        if wrong := [name for name in unknown if name not in names]:
            raise ValueError(
                f"unknown has the key {wrong[0]!r}, which is not an attribute. The "
                f"nearest names are {nearest_names(wrong[0], names)}."
            )
        return {name: _as_list(unknown.get(name)) for name in names}
    values = _as_list(unknown)
    # A 9 that codes an unknown race is no reason to lose September.
    texts = [value for value in values if isinstance(value, str)]
    return {name: texts if name in strata else values for name in names}


def _as_list(values: Any) -> list[Any]:
    if values is None:
        return []
    return list(values) if pd.api.types.is_list_like(values) else [values]


def read_with_unknown(
    name: Any, column: Any, unknown: list[Any], counts: Array | None, are_strata: bool
) -> Attribute:
    """Return a column's groups, with the code -1 where the value is not known."""
    known = ~np.asarray(pd.isna(column))
    if unknown:
        known &= ~pd.Series(column).isin(unknown).to_numpy()
    if known.all():
        return read_column(name, column, counts=counts, are_strata=are_strata)
    own = None if counts is None else counts[known]
    attribute = read_column(name, column[known], counts=own, are_strata=are_strata)
    codes = np.full(len(known), -1)
    codes[known] = attribute.codes
    return replace(attribute, codes=codes, counts=counts)


def groups_like_unknown(attribute: Attribute, unknown: list[Any]) -> list[Any]:
    """Warn of, and return, the groups that are probably people of no known group."""
    spellings = {*_NO_ANSWER, *map(plain_spelling, unknown)}
    found = [v for v in attribute.levels.tolist() if plain_spelling(v) in spellings]
    if found:
        warn(
            f"The value {found[0]!r} of {in_words(attribute.name)} looks like a group "
            f"that is not known, but is compared as a group. Pass unknown={found} to "
            "count those rows apart, or unknown=[] if it is a group.",
            SensitiveAttributeWarning,
        )
    return found
