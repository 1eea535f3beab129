"""
ProPublica's analysis of COMPAS
===============================

Can a score be fair by one measure and unfair by another? COMPAS (Correctional Offender
Management Profiling for Alternative Sanctions) scores a defendant's risk of offending
again, from 1 to 10. ProPublica [Angwin2016]_ compared its scores in Broward County,
Florida, with what happened in the next two years, and called a score above 4 high risk.
These are ProPublica's published counts for the two largest groups.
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

# %%
# The audit compares three rates between the groups:
#
# - the *false positive rate*: of those who did not offend again, the share who were
#   called high risk;
# - the *false negative rate*: of those who did, the share who were called low risk;
# - the *precision*: of those called high risk, the share who did offend again.
#
# It also tests two limits: that the groups' false positive rates differ by at most 0.1,
# and that their precisions do.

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
# nearly twice as often: 45% against 23%. Of those who did, Caucasian defendants were
# missed more often: 48% against 28%. Yet "high risk" was right about as often in both
# groups: 63% and 59%. In the plot, the two error rates lie far apart, and the
# precisions close together.
#
# If one group offends again more often than the other, as in these data, no score that
# makes mistakes can have all three rates equal.

display = GroupRatesDisplay.from_audit(result, rates=rates)

# %%
# The audit's page gives the findings in words, with a verdict on each limit: the first
# is broken and the second is met. A notebook shows the page, and
# ``result.to_html("audit.html")`` writes it to a file.

result  # noqa: B018
