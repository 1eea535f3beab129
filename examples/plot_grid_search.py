"""
Grid-search a pipeline under a limit
====================================

How do you make ``GridSearchCV`` choose the most accurate model that is fair enough?
Give it a fairness scorer beside the accuracy, and
:func:`~sklearn_fairens.model_selection.best_within_limits` as ``refit``. This works for
any estimator.

Here the limit is a *discriminative risk* of 0.02: at most 2% of the decisions may
change when only a person's sex is changed.
"""

from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from sklearn_fairens import POAFPruner
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.inspection import ParetoFrontDisplay
from sklearn_fairens.metrics import make_fairness_scorer
from sklearn_fairens.model_selection import best_within_limits

X, y = make_biased_classification(3000, direct_bias=2, random_state=0)
X["sex"] = X["sex"].map({0: "female", 1: "male"})

# %%
# The estimator is a :class:`~sklearn_fairens.POAFPruner`, which keeps a few of a
# forest's trees. With ``voting="refined"`` it also refits their leaves to ignore sex.
# We search over ``refinement_strength``, which is how hard it tries to.

forest = make_pipeline(
    make_column_transformer(
        (OneHotEncoder(drop="first"), ["sex"]), remainder="passthrough"
    ),
    RandomForestClassifier(30, min_samples_leaf=5),
)
search = GridSearchCV(
    POAFPruner(
        forest, sensitive_columns="sex", voting="refined", max_iter=2, random_state=0
    ),
    {"refinement_strength": [0.1, 0.5, 2, 100]},
    scoring={
        "accuracy": "accuracy",
        "risk": make_fairness_scorer("discriminative_risk", sensitive_columns="sex"),
    },
    refit=best_within_limits("accuracy", at_most={"risk": 0.02}),
    cv=3,
).fit(X, y)

print(search.best_params_)

# %%
# Each dot is one of the four candidates, at its cross-validated risk and accuracy. The
# line, the *Pareto front*, joins those that no other beats on both. The search picks
# the star: the highest dot to the left of the dashed limit.

display = ParetoFrontDisplay.from_search(search)
label = display.ax_.set_xlabel("discriminative risk")
