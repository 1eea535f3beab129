"""
Trading accuracy for fairness in a neural network
=================================================

How much accuracy does it cost to even out the selection rates, the shares of each group
that are predicted as positive? :class:`~sklearn_fairens.FaUCIClassifier` (fairness
under constraints injection) trains a network with a penalty on unfairness, whose
strength is ``fairness_weight``. This example raises it for an attribute with two values
(sex), one with three (region) and a continuous one (age). It measures the decisions on
rows that the network has not seen.
"""

# %%
# The outcome depends on skill, but also on sex, region and age.
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

rng = np.random.default_rng(0)
n_rows = 12_000
people = pd.DataFrame(
    {
        "sex": rng.choice(["female", "male"], n_rows),
        "region": rng.choice(["north", "east", "south"], n_rows, p=[0.5, 0.3, 0.2]),
        "age": rng.uniform(18, 70, n_rows),
        "skill": rng.normal(size=n_rows),
    }
)
score = (
    2.5 * people["skill"]
    + 1.8 * (people["sex"] == "male")
    + people["region"].map({"north": 1.2, "east": 0, "south": -1.2})
    - ((people["age"] - 45) / 14) ** 2
)
y = score + rng.logistic(size=n_rows) > 0.5
X = pd.get_dummies(people, dtype=float)
X = (X - X.mean()) / X.std()
X_train, X_test, y_train, y_test, train, test = train_test_split(
    X, y, people, test_size=0.6, random_state=0
)

# %%
# Fit one network for each attribute and weight. A weight of 0 is a plain network.
from sklearn_fairens import FaUCIClassifier
from sklearn_fairens.metrics import weighted_demographic_parity

weights = [0, 0.2, 0.4, 0.6, 2]
predictions = {}
for attribute in ["sex", "region", "age"]:
    for weight in weights:
        model = FaUCIClassifier(
            (16,), fairness_weight=weight, learning_rate_init=0.01, random_state=0
        )
        model.fit(X_train, y_train, sensitive_features=train[attribute])
        predictions[attribute, weight] = model.predict(X_test)

# %%
# The top row has a dot for each weight. Its horizontal axis is the *weighted
# demographic parity*: how far a group's selection rate is from the overall one, on
# average, so 0 is fair. As the weight grows, the dots move left and down. Closing most
# of the gap costs three to four points of accuracy.
#
# The bottom row shows the selection rates themselves, with no penalty (purple) and with
# the largest (green). The green lines are nearly flat. Small gaps remain because both
# the training rows and the test rows are samples.
import matplotlib.pyplot as plt

colors = plt.cm.viridis(np.linspace(0, 0.8, len(weights)))
figure, axes = plt.subplots(2, 3, figsize=(10, 6), sharey="row", layout="constrained")
for attribute, (top, bottom) in zip(["sex", "region", "age"], axes.T, strict=True):
    curve = [predictions[attribute, weight] for weight in weights]
    accuracies = [np.mean(y_pred == y_test) for y_pred in curve]
    gaps = [
        weighted_demographic_parity(y_test, y_pred, sensitive_features=test[attribute])
        for y_pred in curve
    ]
    top.plot(gaps, accuracies, color="lightgray", zorder=0)
    for i, weight in enumerate(weights):
        top.scatter(gaps[i], accuracies[i], color=colors[i], label=weight)
    top.set(title=attribute, xlabel="weighted demographic parity")

    groups = test[attribute] // 4 * 4 + 2 if attribute == "age" else test[attribute]
    for i in [0, -1]:
        rates = pd.Series(curve[i], index=test.index).groupby(groups).mean()
        bottom.plot(rates, "o-", color=colors[i], label=weights[i])
    bottom.set(xlabel=attribute, ylim=(0, 0.75))

axes[0, 0].set_ylabel("accuracy")
axes[1, 0].set_ylabel("selection rate")
axes[0, 0].legend(title="fairness_weight")
axes[1, 0].legend(title="fairness_weight")
plt.show()
