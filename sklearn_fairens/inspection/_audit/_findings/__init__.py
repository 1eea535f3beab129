"""From an audit's tables to its findings, in sentences that need no Python.

`Findings` weighs the evidence once, and gives the `sentences` and the strata that stand
out. `AuditMethod` is what an audit keeps of its settings and samples for that.
"""

from ._findings import Findings
from ._limits import limit_in_words
from ._method import IMPACT_RATIO_RATES, AuditMethod, four_fifths_line
from ._words import (
    amount,
    beside,
    decimal,
    people,
    percent,
    plural,
    quoted,
    rate_in_words,
    ratio,
    whole,
    words,
)
