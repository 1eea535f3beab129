"""
Prune an imbalanced-learn ensemble
==================================

How do you make a forest smaller and fairer when the positive class is rare?
imbalanced-learn's balanced forest is built for *balanced accuracy*, the mean of the two
classes' recalls. A pruner, which keeps a few of the trees, minimises the plain error by
default, and so picks the trees that favor the large class. Tell it to minimise the
balanced error instead.
"""

import matplotlib.pyplot as plt
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import balanced_accuracy_score

from sklearn_fairens import POAFPruner
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import discriminative_risk

X, grade = make_biased_classification(
    12_000, n_classes=12, direct_bias=2, random_state=0
)
y = grade == 11
train, select, test = slice(4000), slice(4000, 8000), slice(8000, None)
print(f"{y.mean():.0%} of the labels are positive")

forest = BalancedRandomForestClassifier(
    60,
    min_samples_leaf=3,
    sampling_strategy="all",
    replacement=True,
    bootstrap=False,
    random_state=0,
).fit(X[train], y[train])

# %%
# ``FrozenEstimator`` keeps the forest from being fitted again, so the pruner chooses at
# most 11 of its 60 trees on rows that they have not seen. ``voting="refined"`` then
# refits their leaves to follow the whole forest and to ignore sex.

pruner = POAFPruner(
    FrozenEstimator(forest),
    sensitive_columns="sex",
    voting="refined",
    loss="balanced_error",
    random_state=0,
).fit(X[select], y[select])

# %%
# The *discriminative risk* is the share of decisions that change when only a person's
# sex is changed. On the test rows it falls from 18% to nearly 0, and the balanced
# accuracy by about three points.

results = {
    name: {
        "balanced accuracy": balanced_accuracy_score(y[test], model.predict(X[test])),
        "discriminative risk": discriminative_risk(
            model, X[test], sensitive_columns="sex"
        ),
    }
    for name, model in {"whole forest": forest, "pruned": pruner}.items()
}
figure, ax = plt.subplots(layout="constrained")
pd.DataFrame(results).plot.bar(ax=ax, rot=0, ylim=(0, 1))
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.3f")
