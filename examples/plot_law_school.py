"""
Law school: a causal counterfactual
===================================

Is a model fair once it no longer reads race? In this simulation, race shifts a
student's grades, entrance test and first-year result. So does knowledge, which nobody
observes. A regressor that predicts the result from the grades and the test never reads
race, yet its inputs carry it.

The *counterfactual* question is: what would the model predict if this student, with the
same knowledge and luck, had been of the other race? A model is *counterfactually fair*
if the answer is always "the same". :doc:`/claims` asks this of real students.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from sklearn_fairens.metrics import discriminative_risk
from sklearn_fairens.preprocessing import CausalResiduals

rng = np.random.default_rng(0)
race, knowledge = rng.integers(2, size=10_000), rng.normal(size=10_000)
luck = rng.normal(scale=0.6, size=(3, 10_000))
X = pd.DataFrame(
    {
        "race": race,
        "grades": knowledge + 0.8 * race + luck[0],
        "test": knowledge + 1.2 * race + luck[1],
    }
)
y = knowledge + 1.5 * race + luck[2]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

# %%
# The graph says what causes what, and
# :class:`~sklearn_fairens.preprocessing.CausalResiduals` fits the sizes of the effects.
# As a step of a pipeline, it replaces the grades and the test by their *residuals*: how
# far each is above or below what the student's race predicts.
#
# We compare three regressors by their *discriminative risk*, here the share of
# predictions that move by more than 0.1 when race is changed. It is measured twice:
# with race alone changed, and with the grades and the test shifted along with it, which
# is what ``causal.counterfactuals`` does.

graph = {"grades": ["race"], "test": ["race"]}
causal = CausalResiduals(graph, sensitive_columns="race").fit(X_train)
inputs = {
    "all columns": "passthrough",
    "without race": make_column_transformer(("passthrough", ["grades", "test"])),
    "causal residuals": causal,
}
results = {}
for name, step in inputs.items():
    model = make_pipeline(step, LinearRegression()).fit(X_train, y_train)
    options = {"sensitive_columns": "race", "tolerance": 0.1}
    results[name] = {
        "mean squared error": np.mean((model.predict(X_test) - y_test) ** 2),
        "risk: race alone changes": discriminative_risk(model, X_test, **options),
        "risk: its effects change too": discriminative_risk(
            model, X_test, perturbation=causal.counterfactuals, **options
        ),
    }

# %%
# The green bars answer the counterfactual question, and only the model on residuals
# passes. The orange bars would mislead you. They pass the model without race, and they
# fault the fair one, which reads race in order to undo its effects.
#
# The blue bars show the price: the fair model has about twice the error, because race
# shifts the true result too.

figure, ax = plt.subplots(layout="constrained")
pd.DataFrame(results).T.plot.bar(ax=ax, rot=0, ylim=(0, 1.5), width=0.8)
for bars in ax.containers:
    ax.bar_label(bars, fmt="%.2f")
