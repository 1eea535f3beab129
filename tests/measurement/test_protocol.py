"""A criterion that defines only what the protocol asks works wherever the others do."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.special import xlogy
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import (
    FairDecisionClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens._measurement import GroupCriterion
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import UnreliableEstimateWarning
from sklearn_fairens.inspection import audit, fairness_report, unfairness_importance
from sklearn_fairens.metrics import make_fairness_scorer

pytestmark = pytest.mark.filterwarnings(
    "ignore::sklearn_fairens.exceptions.FairnessWarning"
)


@dataclass(frozen=True, repr=False)
class Spread(GroupCriterion):
    def of_rates(self, by_group, of_reference):
        return np.ma.masked_invalid(by_group).std(axis=0).filled(np.nan)


@dataclass(frozen=True, repr=False)
class Theil(GroupCriterion):
    """It is NaN for a negative rate, and can pass 1, which it fails to declare."""

    def of_rates(self, by_group, of_reference):
        with np.errstate(invalid="ignore"):
            shares = by_group / by_group.mean(axis=0)
        return xlogy(shares, shares).mean(axis=0)


X, y = make_biased_classification(2000, random_state=0)
LINEAR = LogisticRegression().fit(X, y)
SAID = LINEAR.predict(X)
SPREAD = Spread("selection_rate", by="race")


def by_hand(said):
    return pd.Series(said).groupby(X["race"]).mean().std(ddof=0)


def test_every_measure_gives_its_value():
    report = fairness_report(LINEAR, X, y, metrics=[SPREAD])
    values = [
        SPREAD(y, SAID, sensitive_features=X["race"]),
        -make_fairness_scorer(SPREAD)(LINEAR, X, y),
        report["estimate"].item(),
        unfairness_importance(LINEAR, X, fairness=SPREAD, n_repeats=1).baseline,
    ]
    assert values == pytest.approx([by_hand(SAID)] * 4)


def test_an_audit_claims_nothing_without_an_interval():
    result = audit(y, SAID, sensitive_features=X[["race"]], limits=[SPREAD <= 0.9])
    (row,) = result.limits.itertuples()
    assert row.estimate == pytest.approx(by_hand(SAID))
    assert (row.lower, row.upper, row.verdict) == (0, 1, "cannot tell")
    assert "the spread of selection rate by race must be at most 0.9" in repr(result)


def test_groups_from_probabilities_are_refused():
    chances = np.random.default_rng(0).uniform(size=len(y))
    with pytest.raises(ValueError, match="needs each row's own group"):
        audit(y, SAID, group_probabilities=chances, limits=Spread("precision") <= 0.1)


MERIT = make_column_transformer(("passthrough", ["x0", "x1", "x2", "x3"]))
MEMBERS = [
    ("all", LogisticRegression()),
    ("merit", make_pipeline(MERIT, LogisticRegression())),
]


@pytest.mark.parametrize(
    "model",
    [
        FairDecisionClassifier(FrozenEstimator(LINEAR)),
        FairDecisionClassifier(FrozenEstimator(LINEAR), use_attribute=True),
        FairEnsembleClassifier(LogisticRegression(), cv=2),
        FairVotingClassifier(MEMBERS, cv=2),
        POAFPruner(RandomForestClassifier(20, max_depth=2), max_iter=4),
        FaUCIClassifier((8,), max_iter=150),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_estimator_keeps_a_limit_on_it(model):
    assert by_hand(SAID) > 0.12
    model.set_params(limits=[SPREAD <= 0.06], sensitive_columns="race", random_state=0)
    (row,) = model.fit(X, y).limits_.itertuples()
    said = model.predict(X)
    assert row.met
    assert by_hand(said) == pytest.approx(row.estimate, abs=0.015)
    assert np.mean(said == y) > 0.6
    assert (row.new_rows_lower, row.new_rows_upper) == (0, 1)


def test_no_limit_is_certified_without_an_interval():
    model = FairDecisionClassifier(
        FrozenEstimator(LINEAR), limits=[SPREAD <= 0.9], confidence=0.9
    )
    with pytest.raises(ValueError, match="has no confidence interval"):
        model.fit(X, y)
    with pytest.warns(UnreliableEstimateWarning, match="Measure it on fresh rows.$"):
        model.set_params(confidence=None, limits=[SPREAD <= 0.1]).fit(X, y)


def test_a_value_out_of_its_range_is_refused():
    with pytest.raises(ValueError, match=r"gives 1.38629 for the rates \[1.0, 0.0, 0"):
        Theil("selection_rate")(None, [1, 0, 0, 0], sensitive_features=list("abcd"))


def test_nan_may_stand_only_for_equal_rates():
    theil, groups = Theil("true_positive_rate"), list("abc")
    assert np.isnan(theil([1, 1, 1], [0, 0, 0], sensitive_features=groups))
    with pytest.raises(ValueError, match=r"gives nan for the rates \[1.0, 0.0, nan"):
        theil([1, 1, 0], [1, 0, 0], sensitive_features=groups)


def test_a_rate_that_cross_fitting_makes_negative_hides_no_class():
    def draw(seed, n_rows):
        rng = np.random.default_rng(seed)
        group = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
        a, b = rng.normal(size=n_rows) - 0.7 * group, rng.normal(size=n_rows)
        is_rare = 2 * a + rng.logistic(size=n_rows) > 3.5
        labels = np.where(is_rare, 2, b + rng.logistic(size=n_rows) > 0)
        return pd.DataFrame({"a": a, "b": b, "group": group}), labels

    theil = Theil("selection_rate", by="group")
    members = [("linear", LogisticRegression())] + [
        (f"tree{depth}", DecisionTreeClassifier(max_depth=depth, random_state=0))
        for depth in (4, 6)
    ]
    vote = FairVotingClassifier(members, limits=[theil <= 0.05], cv=3, random_state=0)
    vote.set_params(sensitive_columns="group").fit(*draw(5, 3000))
    fresh, _ = draw(99, 50_000)
    assert theil(None, vote.predict(fresh), sensitive_features=fresh) > 0.2
    assert not vote.limits_["met"].item()
