"""An audit, from its `_input` through `_tables` and `_findings` to its `_page`.

Besides `audit`, it offers the rows of its summary and a few words to the report and the
plots, so that they show the same figures in the same way.
"""

from ._findings import IMPACT_RATIO_RATES, AuditMethod, four_fifths_line, words
from ._function import audit
from ._result import Audit
from ._tables import (
    DEFAULT_GAPS,
    ENDS,
    SummaryRow,
    accuracy_row,
    as_frame,
    as_text,
    check_one_source,
    class_note,
    find_references,
    gap_rows,
    headed,
    joined,
    measured_row,
    parts,
    row_counts,
)
