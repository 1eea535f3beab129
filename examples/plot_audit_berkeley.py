"""
Berkeley's admissions: a gap that reverses within departments
=============================================================

Bickel, Hammel and O'Connell [Bickel1975]_ studied graduate admissions to the University
of California, Berkeley, in 1973. These are the counts for the six largest departments,
as R distributes them in ``UCBAdmissions``.
"""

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
    print(result, end="\n\n")

# %%
# Pooled, 45% of men were admitted and 30% of women. With the same mix of departments
# for both, it is 39% and 43%, which chance could explain. Women applied more to the
# departments that admitted few:

print(within.by_stratum[["count", "selected", "selection_rate"]].round(2).to_string())

# %%
# The gap is not the same everywhere. Department A stands out, in favor of women:

display = GroupRatesDisplay.from_audit(within, by_stratum=True)

# %%
# ``given`` removes the part of a gap that runs through the department. Whether that
# part is fair is not something that the data can say.
