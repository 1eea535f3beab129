"""
Berkeley's admissions: a gap that reverses within departments
=============================================================

Does a gap between groups remain when you compare people who applied for the same thing?
Bickel, Hammel and O'Connell [Bickel1975]_ asked this of graduate admissions to the
University of California, Berkeley, in 1973. These are the counts for the six largest
departments, as R distributes them in ``UCBAdmissions``.
"""

import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from sklearn_fairens.inspection import GroupRatesDisplay, audit

counts = {  # Men admitted and rejected, then women.
    "A": [512, 313, 89, 19],
    "B": [353, 207, 17, 8],
    "C": [120, 205, 202, 391],
    "D": [138, 279, 131, 244],
    "E": [53, 138, 94, 299],
    "F": [22, 351, 24, 317],
}
cells = pd.MultiIndex.from_product(
    [counts, ["men", "women"], ["admitted", "rejected"]],
    names=["department", "sex", "decision"],
)
table = pd.Series(np.ravel(list(counts.values())), cells, name="people").reset_index()

# %%
# We audit twice. The first audit pools all applicants. The second, with
# ``given="department"``, compares women with men within departments and averages the
# comparisons. Each row of the table stands for many people, which ``counts`` tells the
# audit. There are no true labels, so the first argument is None.
#
# The *selection rate* is the share admitted, and the *impact ratio* is the women's rate
# over the men's. In the plots, each dot is a selection rate with its 95% interval. The
# dashed line is at four fifths of the men's rate, a common threshold for concern.

options = {
    "data": table,
    "counts": "people",
    "sensitive_features": "sex",
    "pos_label": "admitted",
    "reference": "men",
}
pooled = audit(None, "decision", **options)
within = audit(None, "decision", given="department", **options)

figure, axes = plt.subplots(2, figsize=(7, 5), layout="constrained")
for ax, result in zip(axes, [pooled, within], strict=True):
    GroupRatesDisplay.from_audit(result, ax=ax)
    print(*map(textwrap.fill, result.findings), sep="\n", end="\n\n")

# %%
# Pooled (top), 45% of men were admitted and 30% of women, who fall short of the line.
# With the same mix of departments for both (bottom), it is 39% of men and 43% of women,
# a gap that chance could explain.
#
# The reason is in the next table, where each *stratum* is a department. Most women
# applied to C, D, E and F, which admitted few applicants of either sex. Half of the men
# applied to A and B, which admitted most.

print(within.by_stratum[["count", "selected", "selection_rate"]].round(2).to_string())

# %%
# The gap is not the same everywhere. This plot shows the women's rate over the men's in
# each department, so 1 means equal rates. Only department A has an interval that
# excludes 1, and it favors women.

display = GroupRatesDisplay.from_audit(within, by_stratum=True)

# %%
# ``given`` removes the part of a gap that comes from who applied where. Whether that
# part is fair, the data cannot say.
