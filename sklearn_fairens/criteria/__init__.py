"""Criteria of fairness, and limits on them.

This has the public classes alone. `_measurement` does the counting for them.
"""

from .._measurement import Limit, Rate
from ._gaps import Difference, Ratio
from ._overall import Overall
from ._risk import DiscriminativeRisk

__all__ = ["Difference", "DiscriminativeRisk", "Limit", "Overall", "Rate", "Ratio"]
