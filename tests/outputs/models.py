"""What a fitted model shows of itself: its attributes, predictions and export."""

import pickle
import warnings
from contextlib import suppress
from functools import partial

import numpy as np

METHODS = "predict", "predict_proba", "predict_log_proba", "decision_function"


def behaviour(value, X):
    """Replace the models within an attribute by what they predict."""
    if isinstance(value, dict):
        return {key: behaviour(part, X) for key, part in value.items()}
    if isinstance(value, list):
        return [behaviour(part, X) for part in value]
    if not hasattr(value, "predict"):
        return value
    # A member takes X as its ensemble prepares it, so some can only be given noise.
    shape = 40, getattr(value, "n_features_in_", 1)
    for probe in X[:40], np.random.RandomState(0).normal(size=shape):
        for method in "predict_proba", "decision_function", "predict":
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                return {method: getattr(value, method)(probe)}
    return "no prediction"


def observe(model, X):
    # `dir(model)` would compute the frontier, which is slow.
    found = {
        name: lambda name=name: behaviour(getattr(model, name), X)
        for name in sorted({*vars(model), *dir(type(model))})
        if name.endswith("_") and name[0] != "_" and name != "frontier_"
    }
    for name in *METHODS, "explain":
        if hasattr(model, name):
            found[name] = partial(getattr(model, name), X)
    if hasattr(model, "to_sklearn"):
        found["export"] = lambda: [
            type(plain := model.to_sklearn()).__name__,
            plain.predict(X),
            behaviour(plain, X),
        ]
    found["unpickled"] = lambda: pickle.loads(pickle.dumps(model)).predict(X)
    return found | {"random_state": model.random_state}
