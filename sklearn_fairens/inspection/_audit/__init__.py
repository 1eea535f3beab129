"""An audit's tables, its findings and its page.

Besides `audit`, it offers the rows of its summary and a few words to the report and the
plots, so that they show the same figures in the same way.
"""

from ._by_group import find_references, row_counts
from ._findings import FOUR_FIFTHS, parts, words
from ._function import audit
from ._result import Audit
from ._summary import (
    DEFAULT_GAPS,
    SummaryRow,
    accuracy_row,
    as_frame,
    check_one_source,
    class_note,
    gap_rows,
    headed,
    joined,
    measured_row,
)
