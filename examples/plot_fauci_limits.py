"""
A neural network that keeps a limit
===================================

Can you tell a neural network how wide a gap you accept, without tuning a penalty by
hand? :class:`~sklearn_fairens.FaUCIClassifier` (fairness under constraints injection)
trains a network with a penalty on unfairness. Given a limit, it finds the strength of
that penalty by itself, in one training run.

Here the *gap* is the difference between the sexes' selection rates, the shares that are
predicted as positive. We train one network for each of four limits on it. The table has
the gap that each network reports after ``fit`` ("estimate"), and its gap and accuracy
on rows that it has not seen.
"""

import pandas as pd
from sklearn.preprocessing import StandardScaler

from sklearn_fairens import FaUCIClassifier
from sklearn_fairens.criteria import Difference
from sklearn_fairens.datasets import make_biased_classification

X, y = make_biased_classification(50_000, random_state=0)
X = StandardScaler().set_output(transform="pandas").fit_transform(X)
X_train, y_train, X_test, y_test = X[:8000], y[:8000], X[8000:], y[8000:]

gap = Difference("selection_rate", by="sex")
rows = []
for bound in [0.03, 0.06, 0.12, 0.2]:
    model = FaUCIClassifier((16,), limits=[gap <= bound], random_state=0)
    y_pred = model.fit(X_train, y_train).predict(X_test)
    rows.append(
        {
            "limit": bound,
            "estimate": model.limits_["estimate"].item(),
            "new rows": gap(y_test, y_pred, sensitive_features=X_test["sex"]),
            "accuracy": model.score(X_test, y_test),
        }
    )
results = pd.DataFrame(rows).set_index("limit")
print(results.round(3))

# %%
# On the left, the points lie just under the gray line, where the gap equals the limit.
# So each network keeps its limit, and is not much fairer than it was asked to be. The
# estimate comes from a sample, so the gap on new rows can fall on either side of it. On
# the right is the price: the tightest limit costs about three points of accuracy
# against the loosest.
import matplotlib.pyplot as plt

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.axline((0, 0), slope=1, color="lightgray", label="gap = limit")
results[["estimate", "new rows"]].plot(
    ax=left, marker="o", ylabel="gap in selection rates"
)
left.legend()
results["accuracy"].plot(ax=right, marker="o", ylabel="accuracy on new rows")
plt.show()
