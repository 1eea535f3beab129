"""From an audit's rows to its tables, and to the samples that its findings test.

`tabulate` makes the `Tables`. A `RateSample` holds one rate of each group in each
stratum, and a `Pair` two groups of it, with the tests that compare them.
"""

from ._builder import Tables, tabulate
from ._by_group import ENDS, UNKNOWN, find_references, parts, row_counts
from ._metrics import read_metrics
from ._samples import RateSample, samples_from_intervals
from ._significance import Pair
from ._summary import (
    DEFAULT_GAPS,
    SummaryRow,
    accuracy_row,
    as_frame,
    as_text,
    check_one_source,
    class_note,
    gap_rows,
    headed,
    joined,
    listing,
    measured_row,
)
from ._undefined import undefined_figures
from ._verdicts import ALL_ROWS, GroupPair, LimitStrata, check_limits
