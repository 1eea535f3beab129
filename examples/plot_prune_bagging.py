"""
Prune a bagging ensemble
========================

Can a trained ensemble be made smaller and fairer without growing new trees?
:class:`~sklearn_fairens.POAFPruner` keeps at most 11 of these 60 bagged trees. It looks
for a low error and a low *discriminative risk*: the share of decisions that change when
only a person's sex is changed.
"""

from sklearn.ensemble import BaggingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import POAFPruner
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import ParetoFrontDisplay, fairness_report

X, y = make_biased_classification(9000, direct_bias=2, random_state=0)
train, select, test = slice(3000), slice(3000, 6000), slice(6000, None)

tree = DecisionTreeClassifier(min_samples_leaf=10)
bagging = BaggingClassifier(tree, 60, max_features=0.8, random_state=0)
bagging.fit(X[train], y[train])

# %%
# ``FrozenEstimator`` keeps the ensemble from being fitted again, so the trees are
# chosen on rows that they have not seen. We prune in two ways. With ``voting="hard"``,
# the kept trees vote as they are. With ``voting="refined"``, their leaves are also
# refitted to follow the whole ensemble and to ignore sex. For trees, prefer that.

hard, refined = (
    POAFPruner(
        FrozenEstimator(bagging),
        sensitive_columns="sex",
        voting=voting,
        accuracy_weight=0.8,
        random_state=0,
    ).fit(X[select], y[select])
    for voting in ["hard", "refined"]
)

# %%
# The top left of the plot is best. Each blue dot is a set of trees that vote as they
# are, and the line, the *Pareto front*, joins the sets that no other beats on both
# accuracy and risk. The star is the set that ``accuracy_weight=0.8`` picks. The refined
# trees reach a risk of about 0, and are more accurate than any unrefined set with so
# low a risk.

ax = ParetoFrontDisplay.from_estimator(hard).ax_
ax.plot(refined.unfairness_, 1 - refined.error_, "D", color="C2", label="refined")
legend = ax.legend(loc="lower right")

# %%
# The plot is from the rows that chose the trees, so we check on test rows. Each figure
# has a 95% interval from ``lower`` to ``upper``, and ``noise_floor`` is what a
# perfectly fair model would show by chance.
#
# Refining takes the risk from 0.32 to about 0, for two points of accuracy. But most of
# the gap between the sexes' selection rates (``demographic_parity_difference``) stays,
# because the trees still read ``proxy``, a column from which sex can be guessed. To
# close that gap, use :class:`~sklearn_fairens.FairEnsembleClassifier`.

metrics = ["accuracy", "discriminative_risk", "demographic_parity_difference"]
models = {"All 60 trees": bagging, "Pruned, hard": hard, "Pruned, refined": refined}
for name, model in models.items():
    report = fairness_report(
        model, X[test], y[test], sensitive_columns="sex", metrics=metrics
    )
    print(name, report.round(3).to_string(index=False), sep="\n", end="\n\n")
