"""Notice true outcomes that are not known, or that no decision matches."""

from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import Predictions
from ...._utils import warn
from ....exceptions import LabelWarning


def check_outcomes_known(y_true: Any) -> None:
    if y_true is not None and np.any(pd.isna(y_true)):
        raise ValueError(
            "y_true has missing values (NaN). If those outcomes are not known yet, "
            "make two audits: one of all rows with y_true=None, for who is selected, "
            "and one of the rows with an outcome, for the errors. The second alone "
            "can hide a gap in who is selected."
        )


def decided_classes(rows: Predictions) -> list[Any]:
    """Return the classes that somebody got as a decision."""
    return rows.classes[np.unique(rows.predicted[0])].tolist()


def warn_of_a_third_outcome(rows: Predictions) -> None:
    decided, classes = decided_classes(rows), rows.classes.tolist()
    # Where the true labels lack a class too, encoding them has warned already.
    if len(decided) == 2 < len(classes) == len(np.unique(rows.truth)):
        others = [label for label in classes if label not in decided]
        warn(
            f"The decisions are {decided}, but y_true also has {others[:5]}, which the "
            "error rates count as a known outcome. If it stands for an unknown one, "
            "audit all rows with y_true=None, and the errors without those rows.",
            LabelWarning,
        )
