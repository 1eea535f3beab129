"""
A vendor's score, the four-fifths rule and a quota
==================================================

How do you make fair decisions from a model that you may not retrain? Here a vendor's
model scores the applicants, and there are places for 30% of them. Taking the top scores
breaks the *four-fifths rule*, which asks that each sex be selected at least 80% as
often as the other. :class:`~sklearn_fairens.FairDecisionClassifier` finds a decision
rule that keeps both the quota and the four-fifths rule, and does not need an
applicant's sex to decide.
"""

from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from sklearn_fairens import FairDecisionClassifier
from sklearn_fairens.criteria import Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import ParetoFrontDisplay

X, y = make_biased_classification(15_000, random_state=0)
vendor = LogisticRegression(solver="newton-cholesky").fit(X[:5000], y[:5000])

# %%
# ``FrozenEstimator`` keeps the vendor's model as it is. The rule is fitted on rows that
# this model has not seen, and ``limits_`` shows what it reaches on them.
impact, selected = Ratio("selection_rate", by="sex"), Overall("selection_rate")
fair = FairDecisionClassifier(
    FrozenEstimator(vendor), limits=[impact >= 0.8, selected <= 0.3]
).fit(X[5000:10_000], y[5000:10_000])
fair.limits_[["estimate", "met"]]

# %%
# On further rows, we compare it with a rule that has the quota alone. "Ratio" is the
# lower of the two sexes' selection rates over the higher. It rises from about 0.6 to
# 0.8, at almost no cost in accuracy.
#
# The column ``sex`` is dropped before predicting. The rule does, however, rely on
# *proxies*: the other columns from which sex can be guessed.
X_test, y_test = X[10_000:], y[10_000:]
rules = {"quota alone": fair.with_limits([selected <= 0.3]), "both limits": fair}
for name, model in rules.items():
    said = model.predict(X_test.drop(columns="sex"))
    print(
        f"{name}: selected {selected(None, said):.2f}, "
        f"ratio {impact(None, said, sensitive_features=X_test):.2f}, "
        f"accuracy {(said == y_test).mean():.3f}"
    )

# %%
# What would a stricter or a looser ratio cost, under the same quota? Each dot is a
# rule, and the line, the *Pareto front*, joins those that no other beats on both
# accuracy and fairness. The horizontal axis is 1 minus the ratio, so 0 means equal
# rates, and the four-fifths rule is the dashed line at 0.2. The star is the fitted
# rule. Going from there to equal rates would cost a little over one point of accuracy.
display = ParetoFrontDisplay.from_estimator(fair)
