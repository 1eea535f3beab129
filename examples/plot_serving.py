"""
Ship a small, fair copy of a booster
====================================

A lender has a large booster that may not be retrained. It must keep the four-fifths
rule, it can fund 30% of the applicants, and its servers run only scikit-learn or ONNX
and never see an applicant's sex or race. This example goes from that booster to such a
model, and explains one of its decisions.
"""

from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator

from sklearn_fairens import FairDistillationClassifier
from sklearn_fairens.criteria import Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification

X, y = make_biased_classification(40_000, random_state=0)
X = X.astype("float32")  # ONNX computes in single precision.
booster = HistGradientBoostingClassifier(max_iter=200, early_stopping=False)
booster.fit(X[:10_000], y[:10_000])

# %%
# A certified student
# -------------------
# It is fitted on rows that the booster has not seen. Some of them are set aside to test
# the student, so "met" means that both limits hold with 95% confidence.
impact, selected = Ratio("selection_rate", by="sex"), Overall("selection_rate")
fair = FairDistillationClassifier(
    FrozenEstimator(booster),
    HistGradientBoostingClassifier(
        max_iter=20, learning_rate=0.35, early_stopping=False
    ),
    sensitive_columns=["sex", "race"],
    limits=[impact >= 0.8, selected <= 0.3],
    confidence=0.95,
).fit(X[10_000:30_000], y[10_000:30_000])
fair.limits_[["estimate", "lower_bound", "upper_bound", "met"]]

# %%
# The exported model takes X without the columns ``sex`` and ``race``. On further rows:
import pickle

served = fair.to_sklearn()
X_test, y_test = X[30_000:], y[30_000:]
applicants = X_test.drop(columns=["sex", "race"])
labels = served.predict(applicants)
for name, model, said in [
    ("booster", booster, booster.predict(X_test)),
    ("student", served, labels),
]:
    print(
        f"{name}: {len(pickle.dumps(model)) / 1000:.0f} kB, "
        f"selected {selected(None, said):.2f}, "
        f"ratio {impact(None, said, sensitive_features=X_test):.2f}, "
        f"accuracy {(said == y_test).mean():.3f}"
    )

# %%
# Where this package is not installed
# -----------------------------------
# Another process, in which importing the package fails, gives the same decisions.
import subprocess
import sys

server = """
import pickle, sys
sys.modules["sklearn_fairens"] = None
model, rows = pickle.load(sys.stdin.buffer)
pickle.dump(model.predict(rows), sys.stdout.buffer)
"""
answer = subprocess.check_output(
    [sys.executable, "-c", server], input=pickle.dumps((served, applicants))
)
print("Decisions that differ:", (pickle.loads(answer) != labels).sum())

# %%
# In ONNX
# -------
# To fill a quota, the student may need another cut-off than 0.5. The export is then a
# ``FixedThresholdClassifier``, which skl2onnx and SHAP don't take. So convert the model
# inside it, and compare its probability with ``cut_off_`` yourself. Its own labels do
# not keep the limits.
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.model_selection import FixedThresholdClassifier

has_cut_off = isinstance(served, FixedThresholdClassifier)
trees = served.estimator if has_cut_off else served
rows = applicants.to_numpy()
graph = to_onnx(trees, rows[:1], options={"zipmap": False})
session = InferenceSession(
    graph.SerializeToString(), providers=["CPUExecutionProvider"]
)
own_labels, probabilities = session.run(None, {"X": rows})
approved = probabilities[:, 1] >= fair.cut_off_ if has_cut_off else own_labels
print("Decisions that differ:", (approved != labels).sum())

# %%
# Why an applicant was declined
# -----------------------------
# SHAP splits the student's score, in log-odds, into a part for each column. These are
# the reasons for the decision that was made, the limits' effect included.
import matplotlib.pyplot as plt
import pandas as pd
import shap
from scipy.special import logit

declined = applicants[labels == 0].head(1)
explainer = shap.TreeExplainer(trees)
parts = pd.Series(explainer.shap_values(declined)[0], applicants.columns).sort_values()
score = explainer.expected_value.item() + parts.sum()

_, axes = plt.subplots(layout="constrained")
parts.plot.barh(ax=axes)
axes.set_xlabel("Added to the score")
axes.set_title(f"A score of {score:.2f}, where {logit(fair.cut_off_):.2f} is needed")
plt.show()
