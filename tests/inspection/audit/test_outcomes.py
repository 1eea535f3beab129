"""Outcomes that are not known yet, and logs that were cut down to the known ones."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

from sklearn_fairens.exceptions import LabelWarning
from sklearn_fairens.inspection import audit

LOG = pd.DataFrame(
    {
        "sex": np.repeat(["f", "m"], 120),
        "said": ["yes", "no"] * 120,
        "right": ["yes", "no", None] * 80,
    }
)


def by_sex(table, **options):
    return audit("right", "said", data=table, sensitive_features="sex", **options)


@pytest.mark.parametrize("engine", [pd.DataFrame, pl.from_pandas, duckdb.from_df])
def test_missing_outcomes_call_for_two_audits(engine):
    with pytest.raises(ValueError, match="two audits: one of all rows"):
        by_sex(engine(LOG))


def test_so_do_a_regressors_missing_values():
    amounts = np.append(np.linspace(0, 1, 239), np.nan)
    with pytest.raises(ValueError, match="two audits"):
        audit(amounts, None, y_score=np.arange(240.0), sensitive_features=LOG["sex"])


def test_a_placeholder_for_an_outcome_is_named():
    with pytest.warns(LabelWarning, match=r"y_true also has \['pending'\]"):
        result = by_sex(LOG.fillna("pending"), pos_label="yes")
    assert "Only the true labels have “pending”" in result.findings[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_log_of_the_approved_alone_says_that_it_can_show_no_gap():
    known = LOG.dropna()
    approved = by_sex(known[known["said"] == "yes"])
    assert "Everybody here has the decision “yes”" in approved.findings[0]
    assert "may still differ in precision" in approved.findings[0]
    assert "cannot tell" not in " ".join(approved.findings)
    counted = by_sex(known.assign(n=(known["said"] == "yes") * 3), counts="n")
    assert "Everybody here has the decision “yes”" in counted.findings[0]
    assert by_sex(known).findings[0].endswith("which is a benefit.")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_month_without_one_rate_is_left_out_of_that_average_alone():
    approved = LOG.assign(said="yes", month=np.arange(240) // 6 % 2).dropna()
    result = by_sex(approved, given="month")
    assert "The tables leave those out of that average alone." in " ".join(
        result.findings
    )
    assert result.by_group["precision"].tolist() == [0.5, 0.5]
