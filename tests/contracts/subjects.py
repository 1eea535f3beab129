"""Every public estimator, function and scorer, as something to run on a table."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_fairens import criteria, metrics
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import HFM_FORMS
from sklearn_fairens.metrics._scorer import _ON_GROUPS, _ON_MODELS

from .test_inputs import FUNCTIONS, KINDS, make, name_of, numbers, parameters

N_ROWS, N_NEW = 600, 1000
FIGURES = "error_", "unfairness_"


@dataclass(frozen=True)
class Data:
    """Rows to fit or measure on, which come in `order`, and then new ones."""

    X: pd.DataFrame
    y: pd.Series
    weights: np.ndarray | None = None
    pos_label: object = 1
    groups: tuple = (0, 1)
    seed: int = 0
    order: np.ndarray = field(default_factory=lambda: np.arange(N_ROWS))

    def rows(self):
        weights = None if self.weights is None else self.weights[self.order]
        return self.X.iloc[self.order], self.y.iloc[self.order], weights

    def new_rows(self):
        return self.X.iloc[N_ROWS:], self.y.iloc[N_ROWS:]


def make_data():
    X, y = make_biased_classification(N_ROWS + N_NEW, n_features=1, random_state=0)
    return Data(X.assign(age=(X["age"] - 44) / 15), y)


def with_text(data):
    """Add columns whose type a CSV file of one row does not show."""
    X, merit = data.X, pd.qcut(data.X["x0"], 3, labels=False)
    job = pd.Series(np.array(["clerk", "cook", "nurse"])[merit]).mask(X.index % 4 == 0)
    area = np.array(["007", "12", "north"])[merit]
    return replace(
        data, X=X.assign(x0=X["x0"].where(X.index % 2 == 0), job=job, area=area)
    )


def _decode(X, groups):
    """Return the columns as numbers, with 0 and 1 for the two groups."""
    return np.column_stack([np.asarray(X["sex"]) == groups[1], X[list(X.columns)[1:]]])


def indifferent(model, data, hides=False):
    """Return a learner to which units and the spelling of groups mean nothing."""
    if hides:
        return make_pipeline(StandardScaler().set_output(transform="default"), model)
    decode = FunctionTransformer(_decode, kw_args={"groups": data.groups})
    steps = (s.set_output(transform="default") for s in (decode, StandardScaler()))
    return make_pipeline(*steps, model)


def unpenalised(class_weight=None):
    """With no penalty, the scale of the weights means nothing either."""
    return LogisticRegression(C=1e30, class_weight=class_weight)


def members(data):
    return [(f"m{w}", unpenalised({data.pos_label: w})) for w in (1, 0.3, 3, 0.6)]


def fitted(model, data):
    """Fit on the new rows, so that no change of order reaches the model."""
    return clone(model).fit(*data.new_rows())


@dataclass(frozen=True)
class Estimator:
    """A class with "own" learners, with "frozen" ones, or with its "default"."""

    kind: type
    learners: str

    @property
    def name(self):
        return f"{self.kind.__name__}-{self.learners}"

    @property
    def takes_weights(self):
        return "sample_weight" in parameters(self.kind.fit)

    def fit(self, data):
        model, names = make(self.kind), parameters(self.kind)

        def own(learner):
            learner = indifferent(learner, data)
            is_frozen = self.learners == "frozen"
            return FrozenEstimator(fitted(learner, data)) if is_frozen else learner

        settings = {
            "group_estimator": indifferent(unpenalised(), data),
            "student": indifferent(unpenalised(), data, hides=True),
            "use_attribute": self.learners == "frozen",
            "pos_label": data.pos_label,
            "random_state": data.seed,
            "parents": {"proxy": ["sex", "age"]},
        }
        if "limits" in names and model.limits:
            settings["limits"] = [criteria.Difference("selection_rate") <= 0.1]
        if "hidden_layer_sizes" not in names:
            settings["max_iter"] = 1 if self.learners == "default" else 2
        if self.learners == "default":
            settings |= {"estimator": None, "group_estimator": None, "student": None}
        elif "estimators" in names:
            settings["estimators"] = [(name, own(m)) for name, m in members(data)[:3]]
        elif "max_estimators" in names:
            settings["estimator"] = [own(member) for _, member in members(data)]
        else:
            settings["estimator"] = own(unpenalised())
        model.set_params(**{k: v for k, v in settings.items() if k in names})
        X, y, weights = data.rows()
        return model.fit(
            X, y, **({} if weights is None else {"sample_weight": weights})
        )

    def run(self, data):
        return self.judge(self.fit(data), data)

    def judge(self, model, data):
        """Return decisions on new rows, their rate and accuracy, and fit's figures."""
        X, y = data.new_rows()
        if not hasattr(model, "predict"):
            return np.asarray(model.transform(X)["proxy"]), []
        figures = [getattr(model, name) for name in FIGURES if hasattr(model, name)]
        said = model.predict(X)
        selected = (said == data.pos_label).astype(float)
        return selected, [selected.mean(), np.mean(said == y), *figures]


def _learners(kind):
    own = {"estimator", "estimators"} & set(parameters(kind))
    if own and hasattr(kind, "predict"):
        yield "own"
        # It is the one that must fit its members itself.
        if "n_folds" not in parameters(kind):
            yield "frozen"
    if "estimators" not in own:
        yield "default"


ESTIMATORS = [Estimator(kind, own) for kind in KINDS for own in _learners(kind)]


@dataclass(frozen=True)
class Measure:
    """A function or a scorer, which gets its arguments by their names."""

    name: str
    function: Callable
    takes_weights: bool

    def run(self, data):
        X, y, weights = data.rows()
        model = _model(data)
        given = {
            "estimator": model,
            "X": X,
            "y": y,
            "y_true": y,
            "y_pred": lambda: model.predict(X),
            "y_score": lambda: model.predict_proba(X),
            "sample_weight": weights,
            "pos_label": data.pos_label,
            "sensitive_columns": "sex",
        }
        names = set(parameters(self.function))
        if "options" in names:
            names |= {"sample_weight"} | ({"pos_label"} if "y" in names else set())
        if "n_repeats" in names and "fairness" in names:
            given["n_repeats"] = 1
        if "sensitive_columns" not in names:
            given["sensitive_features"] = X["sex"]
        given = {k: v for k, v in given.items() if k in names}
        given |= {k: given[k]() for k in ("y_pred", "y_score") if k in given}
        result = self.function(**given)
        found = numbers(result, names=False)
        assert found
        return np.zeros(0), found


_MODELS = {}


def _model(data):
    """Return a forest for the table, fitted once."""
    key = id(data.X), id(data.y)
    if key not in _MODELS:
        forest = RandomForestClassifier(3, min_samples_leaf=15, random_state=0)
        # The table is kept, so that no other can take its id.
        _MODELS[key] = data, fitted(indifferent(forest, data), data)
    return _MODELS[key][1]


def _score(name, estimator, X, y, sample_weight, pos_label):
    options = {"pos_label": pos_label} if name in _ON_GROUPS else {}
    scorer = metrics.make_fairness_scorer(name, sensitive_columns="sex", **options)
    return scorer(estimator, X, y, sample_weight=sample_weight)


def _by_age(function, X, y_true, y_pred, sample_weight, pos_label):
    options = {"sample_weight": sample_weight, "pos_label": pos_label}
    return function(y_true, y_pred, sensitive_features=X["age"], **options)


MEASURES = [
    Measure(name_of(f), f, bool({"sample_weight", "options"} & set(parameters(f))))
    for f in FUNCTIONS
]
MEASURES += [
    Measure(f"{name_of(f)}-continuous", partial(_by_age, f), True)
    for f in FUNCTIONS
    if "continuous" in parameters(f)
]
MEASURES += [
    Measure(f"scorer-{name}", partial(_score, name), name not in HFM_FORMS)
    for name in (*_ON_MODELS, *_ON_GROUPS, *HFM_FORMS)
]
