"""Read true and predicted targets, as class labels or as amounts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._measurement import check_lengths, encode_labels, factorize_labels
from ..._sensitive import as_column, read_numbers
from ..._utils import Array
from ._reading import MAX_RANGE


@dataclass(frozen=True)
class Targets:
    """A row for each labeling: positions among the sorted classes, or amounts."""

    values: Array
    continuous: bool


def read_targets(given: Sequence[Any], target_type: str, scale: str | None) -> Targets:
    """Read `(y,)` or `(y_true, y_pred)`. The first tells the type and the scale."""
    if target_type == "continuous" or (
        target_type == "auto" and _has_fractions(given[0])
    ):
        return Targets(_read_continuous(given, scale), continuous=True)
    if any(map(_has_fractions, given)):
        raise ValueError(
            "The labels hold continuous values, such as probabilities, where classes "
            "are expected. For a classifier, pass the output of predict; for a "
            "regressor, set target_type='continuous'."
        )
    if len(given) == 2:
        labels = encode_labels(*given)
        return Targets(np.array([labels.true, labels.predicted]), continuous=False)
    codes, classes = factorize_labels(given[0], "y")
    ranks, _ = pd.factorize(pd.Series(classes, dtype=object), sort=True)
    return Targets(ranks[codes][None], continuous=False)


def _has_fractions(y: Any) -> bool:
    values = as_column(y)
    values = values if values.ndim == 1 else values.ravel()
    if pd.api.types.infer_dtype(values) not in ("floating", "mixed-integer-float"):
        return False
    numbers = np.asarray(values[~pd.isna(values)], dtype=np.float64)
    return bool((numbers != np.round(numbers)).any())


def _read_continuous(given: Sequence[Any], scale: str | None) -> Array:
    names = ("y_true", "y_pred") if len(given) == 2 else ("y",)
    columns = [read_numbers(y, name) for y, name in zip(given, names, strict=True)]
    check_lengths(len(columns[0]), len(columns[-1]))
    amounts = np.array(columns)
    with np.errstate(over="ignore", invalid="ignore"):
        if scale is not None:
            # Predictions share the true scale, or shrinking them would go unnoticed.
            amounts = (amounts - amounts[0].min()) / (np.ptp(amounts[0]) or 1)
        if not np.ptp(amounts) <= MAX_RANGE:
            raise ValueError(
                f"The targets are more than {MAX_RANGE:g} apart, too far to square "
                "when computing distances. Clip or rescale them."
            )
    return amounts
