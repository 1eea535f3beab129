"""x"""

from ._by_group import find_references, row_counts
from ._findings import FOUR_FIFTHS, parts, words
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
    positive_class,
)
from ._tables import audit
