"""What an audit keeps, besides its tables, for its findings and its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...._measurement import Limit
from .._tables import GroupPair, LimitStrata, RateSample

# The least ratio of selection rates under the US guidelines on employee selection.
FOUR_FIFTHS = 0.8
# The rates whose ratio is an impact ratio, which that rule is about.
IMPACT_RATIO_RATES = ("selection_rate", "scoring_rate")


def four_fifths_line(favorable: bool) -> float:
    """Return the ratio to the reference past which a group is treated notably worse."""
    return FOUR_FIFTHS if favorable else 1 / FOUR_FIFTHS


@dataclass(frozen=True)
class AuditMethod:
    """How an audit was made. `named_reference` and `estimated` list attributes.

    `sequence` has the strata in their order, if they have one, and `medians` each
    positive class's median score. `decided` has the classes that somebody got as a
    decision. A released pickle gets the fields' defaults.
    """

    n_rows: int
    classes: list[Any]
    positive_class: Any
    confidence: float
    weighted: bool
    given: str | None
    named_reference: list[Any]
    estimated: list[Any]
    own_columns: list[str]
    limits: list[Limit]
    positive_is_a_guess: bool = False
    favorable: bool = True
    has_decisions: bool = True
    min_share: float | None = None
    medians: Sequence[float] = ()
    share_above_median: float = 0.5
    sequence: Sequence[Any] | None = None
    like_unknown: Sequence[tuple[Any, Any]] = ()
    limit_strata: Sequence[LimitStrata | None] = ()
    limit_pairs: Sequence[GroupPair] = ()
    samples: Sequence[RateSample] = ()
    decided: Sequence[Any] = ()

    @property
    def level(self) -> str:
        return f"{self.confidence * 100:g}%"

    @property
    def lead_rate(self) -> str:
        """The rate that the tables test."""
        return "selection_rate" if self.has_decisions else "scoring_rate"

    @property
    def is_ordered(self) -> bool:
        return self.sequence is not None

    @property
    def median_in_words(self) -> str:
        median = self.medians[0]
        digits = max(6, len(f"{abs(median):.0f}") + 2)
        return np.format_float_positional(median, digits, fractional=False, trim="-")

    @property
    def four_fifths(self) -> float:
        return four_fifths_line(self.favorable)

    def in_order(self, strata: Sequence[Any]) -> list[int]:
        """Return the positions of these strata from first to last."""
        positions = {stratum: i for i, stratum in enumerate(strata)}
        return [positions[s] for s in self.sequence or strata if s in positions]
