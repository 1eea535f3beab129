"""
How firmly does a forest's vote hold?
=====================================

A model's *discriminative risk* is the share of its decisions that change when only a
sensitive attribute, here sex, is changed. A forest can have a lower risk than its
trees, because the trees that change are often outvoted. This example measures that, and
then asks how high the risk could be, given how much the trees change and how close the
votes are.
"""

import matplotlib.pyplot as plt
from sklearn.ensemble import RandomForestClassifier

from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import BoundsDisplay
from sklearn_fairens.metrics import discriminative_risk, pac_bound, tandem_risk_matrix

X, y = make_biased_classification(4000, direct_bias=0, random_state=0)
forest = RandomForestClassifier(50, min_samples_leaf=5, random_state=0)
forest.fit(X[:2000], y[:2000])
X_test = X[2000:]

# %%
# The *tandem risk* of two trees is the share of rows on which both change their
# decision. The diagonal of its matrix therefore holds each tree's own risk. The forest
# changes about half as often as its average tree does.

trees = tandem_risk_matrix(forest, X_test, sensitive_columns="sex").diagonal()
risk = discriminative_risk(forest, X_test, sensitive_columns="sex")
print(f"Risk of the average tree: {trees.mean():.3f}")
print(f"Risk of the forest: {risk:.3f}")

# %%
# A decision can change only if enough trees change to overcome the *margin*, which is
# the winning class's lead. The three bars are upper bounds on the risk that follow from
# this, by three different inequalities; see :ref:`bounds`. All three hold, so you may
# quote the lowest. They lie well above the dashed line, the measured risk, because they
# assume that every tree that changes moves against the winner, and they count near
# misses too.
#
# On the left, the bounds describe the test rows. On the right, they hold with 95%
# confidence for the population that those rows came from, and so are higher.

figure, axes = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
panels = {"On the test rows": None, "For the population": 0.95}
for ax, (title, confidence) in zip(axes, panels.items(), strict=True):
    BoundsDisplay.from_estimator(
        forest,
        X_test,
        sensitive_columns="sex",
        confidence=confidence,
        show_printed=False,
        ax=ax,
    )
    ax.set_title(title)

# %%
# If you only want to know how high the risk could be on new rows,
# :func:`~sklearn_fairens.metrics.pac_bound` is much tighter. It starts from the
# measured risk, and works for any model.

print(f"With 95% confidence, the risk is at most {pac_bound(risk, len(X_test)):.3f}")
