"""
Ship a small, fair copy of a booster
====================================

How do you get from a large, unfair model to a small, fair one that runs anywhere? A
lender has a gradient-boosted model that may not be retrained. It can fund 30% of the
applicants, and must keep the *four-fifths rule*: each sex is approved at least 80% as
often as the other. Its servers run only scikit-learn or ONNX, a portable format for
models, and never see an applicant's sex or race.

This example makes a model for those servers, and explains one of its decisions.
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
# A small model that keeps the limits
# -----------------------------------
# :class:`~sklearn_fairens.FairDistillationClassifier` trains a small model, the
# *student*, to copy the booster as far as the limits allow. It is fitted on rows that
# the booster has not seen. With ``confidence=0.95``, some of them are set aside to test
# the student. In the table, a limit is ``met`` if it holds with 95% confidence: the
# ratio's lower bound is at least 0.8, and the share approved has an upper bound of at
# most 0.3.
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
# ``to_sklearn`` exports the student as a plain scikit-learn model, which takes X
# without the columns ``sex`` and ``race``. On further rows, it keeps both limits, where
# the booster keeps neither, and it is about an eighth of the size. It is less accurate,
# mainly because about half of the applicants qualify and only 30% can be approved.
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
# To fill a quota, the student may need to approve at another probability than 0.5. The
# export is then a ``FixedThresholdClassifier``, which the converter skl2onnx does not
# take. So convert the model inside it, and compare its probability with
# ``fair.cut_off_`` yourself. Do not use that inner model's own labels: they are cut at
# 0.5, and do not keep the limits.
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
# The library SHAP splits a model's score, in log-odds, into a part for each column. It
# too needs the inner model. Bars to the left counted against this applicant, and bars
# to the right in their favor. The student makes the decision by itself, so these are
# the reasons for the decision that was made, with the effect of the limits included.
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
axes.set_xlabel("Added to the average score, in log-odds")
axes.set_title(f"A score of {score:.2f}, where {logit(fair.cut_off_):.2f} is needed")
plt.show()
