"""
ProPublica's analysis of COMPAS
===============================

COMPAS (Correctional Offender Management Profiling for Alternative Sanctions) scores a
defendant's risk of offending again. ProPublica [Angwin2016]_ compared its scores in
Broward County, Florida, with what happened in the next two years, and called a decile
above 4 high risk. These are ProPublica's published counts for the two largest groups.
"""

import pandas as pd

from sklearn_fairens.criteria import Difference
from sklearn_fairens.inspection import GroupRatesDisplay, audit

cells = pd.MultiIndex.from_product(
    [["African-American", "Caucasian"], [0, 1], [0, 1]],
    names=["race", "reoffended", "high_risk"],
)
people = [990, 805, 532, 1369, 1139, 349, 461, 505]
table = pd.Series(people, cells, name="people").reset_index()

result = audit(
    "reoffended",
    "high_risk",
    data=table,
    counts="people",
    sensitive_features="race",
    favorable=False,  # To be called high risk is a harm.
    reference="Caucasian",
    limits=[Difference("false_positive_rate") <= 0.1, Difference("precision") <= 0.1],
)
rates = ["false_positive_rate", "false_negative_rate", "precision"]
print(result.by_group[["count", *rates]].round(3).to_string())

# %%
# Of those who did not offend again, African-American defendants were called high risk
# nearly twice as often. Yet "high risk" was right about as often in both groups. Where
# the groups' base rates differ, a score that errs cannot make all three rates equal.

display = GroupRatesDisplay.from_audit(result, rates=rates)

# %%
# ``result.to_html("audit.html")`` writes this page, and a notebook shows it:

result  # noqa: B018
