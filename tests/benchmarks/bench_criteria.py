"""Coverage of intervals with a reference group, within strata, and for own rates."""

import warnings

from ..measurement import small_cells
from ..measurement.coverage import CRITERIA, coverage
from .measure import show

if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    rows = [
        {"criterion": criterion}
        | {
            name: "{:.3f} / {:.3f}".format(*coverage(criterion, size, 1000))
            for name, size in (("fair within strata", 0), ("unfair", 0.25))
        }
        for criterion in CRITERIA
    ]
    show("Coverage / mean width at 95%, 1,000 samples of 1,000 rows", rows)
    show(
        "Cells of 1 to 10 rows: the worst coverage and share of false certificates",
        small_cells.table([1, 2, 3, 5, 10], 500),
    )
