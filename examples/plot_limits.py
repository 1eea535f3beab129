"""
State limits, and get a model that meets them
=============================================

How do you get a model that meets stated limits, with evidence that it will on new data?
:class:`~sklearn_fairens.FairEnsembleClassifier` trains your classifier under them. Here
there are two. The sexes' selection rates, the shares that are predicted as positive,
may differ by at most 0.06 (``demographic_parity_difference``). And nobody's decision
may change when only their sex does (a ``discriminative_risk`` of 0).

With ``confidence=0.95``, some rows are set aside and used only to test the limits.
"""

import matplotlib.pyplot as plt
from sklearn.linear_model import LogisticRegression

from sklearn_fairens import FairEnsembleClassifier
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import GroupRatesDisplay

X, y = make_biased_classification(30_000, random_state=0)
X_test, y_test = make_biased_classification(5000, random_state=1)

plain = LogisticRegression(solver="newton-cholesky").fit(X, y)
fair = FairEnsembleClassifier(
    plain,
    sensitive_columns="sex",
    max_unfairness={"demographic_parity_difference": 0.06, "discriminative_risk": 0},
    confidence=0.95,
    random_state=0,
).fit(X, y)
print(fair.limits_.round(3).to_string())

# %%
# In the table, ``estimate`` is the value on those rows, and ``upper_bound`` adds a
# margin for chance. ``met`` means that the test was passed: with 95% confidence, both
# limits hold in the population. The last two columns are a 95% interval for what you
# would measure on a new sample. It can reach past the limit, since a sample has noise
# of its own.
#
# The plots show each sex's rates on new rows, without the limits and with them. The
# selection rates (blue) come to within 0.06 of each other. Accuracy falls, as it must
# when the labels themselves are biased. The true and false positive rates (orange and
# green) were higher for sex 1, and are now higher for sex 0: meeting one criterion does
# not bring the others with it.

figure, axes = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
for ax, name, model in zip(axes, ["no limits", "limits"], [plain, fair], strict=True):
    GroupRatesDisplay.from_estimator(
        model, X_test, y_test, sensitive_columns="sex", ax=ax
    )
    ax.set_xlabel(f"rate with {name} (accuracy {model.score(X_test, y_test):.3f})")
