"""
The harmonic fairness measure, exact and approximate
====================================================

The harmonic fairness measure (:ref:`HFM <hfm>`) asks whether a model moves the groups
further apart than the true labels do. It takes each row's distance to the nearest row
of another group, counting the label as one more column. With the predicted labels that
is the *model distance*, and with the true ones the *data distance*. HFM is the
logarithm of their ratio, so 0 means that the model adds no bias.

Finding every row's nearest neighbour is slow on large data. Which shortcut can you
trust? This example compares the exact distances with two: from a sample of rows, and
from *projections*, which compare only rows that are close along random lines.
"""

# %%
# Models with more and more bias
# ------------------------------
# The true label depends on the features alone. Each model widens the gap between the
# scores of the two groups.
import numpy as np

rng = np.random.default_rng(0)
X = rng.normal(size=(4000, 10))
group = rng.choice(["a", "b"], size=len(X))
score = X[:, :3].sum(axis=1)
y = score + rng.normal(scale=0.5, size=len(X)) > 0

gaps = np.arange(6)
predictions = [score + gap * np.where(group == "a", 0.5, -0.5) > 0 for gap in gaps]

# %%
# Three methods
# -------------
# On so few rows ``method="auto"`` would be exact. The sample is made small here so
# that its error shows.
from sklearn_fairens.metrics import hfm

methods = {
    "exact": {},
    "sampled": {"sample_size": 200},
    "projection": {"n_repeats": 5},
}
results = {
    method: [
        hfm(X, y, y_pred, sensitive_features=group, method=method, **options)
        for y_pred in predictions
    ]
    for method, options in methods.items()
}

# %%
# What to see
# -----------
# The distances and HFM grow as the model adds more bias. The sampled values (orange)
# follow the exact ones (blue). Their maximum is exact, and their average comes with a
# standard error; the bars reach two standard errors each way.
#
# Projections (green) overstate the distances. They do so for the data distance too, but
# the two errors do not cancel, and here HFM comes out at about half of its true value.
# On large data, prefer ``method="sampled"``, as ``"auto"`` does.
import matplotlib.pyplot as plt

panels = {
    "model_distance_max": "Largest model distance",
    "model_distance_avg": "Average model distance",
    "avg": "HFM of the average distances",
}
styles = {"exact": "-", "sampled": "o", "projection": "s--"}

fig, axes = plt.subplots(1, 3, figsize=(11, 3.5), layout="constrained")
for ax, (field, title) in zip(axes, panels.items(), strict=True):
    for method, runs in results.items():
        values = [getattr(run, field) for run in runs]
        errors = None
        if method == "sampled" and field.endswith("avg"):
            errors = [2 * getattr(run, f"{field}_standard_error") for run in runs]
        ax.errorbar(gaps, values, errors, fmt=styles[method], ms=4, label=method)
    ax.set(title=title, xlabel="Gap that the model adds to the scores")
axes[0].legend()
plt.show()
