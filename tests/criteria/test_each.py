"""`each`: the criterion of the worst stratum, wherever criteria go."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import (
    FairDecisionClassifier,
    FairDistillationClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
)
from sklearn_fairens.criteria import Difference, Ratio
from sklearn_fairens.exceptions import UndefinedRateWarning
from sklearn_fairens.inspection import audit, fairness_report
from sklearn_fairens.metrics import make_fairness_scorer

from ..inspection.audit.monitoring import of_cells

GAP = Difference("selection_rate", by="sex", each="month")


@pytest.fixture
def months():
    rng, n_rows = np.random.default_rng(0), 1200
    X = pd.DataFrame(
        rng.integers([2, 3, 4], size=(n_rows, 3)), None, ["sex", "race", "month"]
    )
    X["x"] = rng.normal(size=n_rows) + X.sex * (X.month == 3)
    return X, (X.x + rng.normal(size=n_rows) > 0).astype(int)


def by_hand(X, said):
    rates = pd.Series(said).groupby([X.month, X.sex]).mean().unstack()
    return np.ptp(rates, axis=1).max()


@pytest.mark.parametrize("kind", [Difference, Ratio])
@pytest.mark.parametrize("reference", [None, 1])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_is_the_worst_of_the_strata_taken_alone(months, kind, reference, n_classes):
    (X, _), rng = months, np.random.default_rng(n_classes)
    y, said = rng.integers(n_classes, size=(2, len(X)))
    weights, rates = rng.exponential(size=len(X)), ["precision", "false_positive_rate"]

    def value(rows, **each):
        gap = kind(rates, by="race", reference=reference, **each)
        return gap(
            y[rows], said[rows], sensitive_features=X[rows], sample_weight=weights[rows]
        )

    alone = [value(X.month == month) for month in range(4)]
    worst = min(alone) if kind is Ratio else max(alone)
    assert value(X.month >= 0, each="month") == pytest.approx(worst)


def test_a_scorer_and_a_row_of_the_report(months):
    X, y = months
    scorer = make_fairness_scorer(GAP)
    tree = DecisionTreeClassifier(random_state=0)
    search = GridSearchCV(tree, {"max_depth": [1, 4]}, scoring=scorer, cv=2).fit(X, y)
    model = search.best_estimator_
    expected = by_hand(X, model.predict(X))
    assert scorer(model, X, y) == pytest.approx(-expected)
    row = fairness_report(model, X, y, metrics=[GAP]).iloc[0]
    assert row["lower"] < row["estimate"] == pytest.approx(expected)
    assert 0 < row["noise_floor"] < expected < row["upper"]


def test_a_pruner_reports_it_of_the_model_that_it_returns(months):
    X, y = months
    forest = RandomForestClassifier(12, max_depth=3, random_state=0).fit(X, y)
    pruner = POAFPruner(
        FrozenEstimator(forest),
        sensitive_columns="sex",
        limits=[GAP <= 0.3],
        random_state=0,
    ).fit(X, y)
    row = pruner.limits_.iloc[0]
    assert row["estimate"] == pytest.approx(by_hand(X, pruner.predict(X)))
    assert row["met"] and row["estimate"] <= 0.3 < by_hand(X, forest.predict(X))


def test_a_vote_meets_it(months):
    X, y = months
    members = [
        ("good", FrozenEstimator(LogisticRegression().fit(X, y))),
        ("poor", FrozenEstimator(DecisionTreeClassifier().fit(X, X.race % 2))),
    ]
    vote = FairVotingClassifier(members, sensitive_columns="sex", limits=[GAP <= 0.25])
    row = vote.fit(X, y).limits_.iloc[0]
    assert row["estimate"] == pytest.approx(by_hand(X, vote.predict(X)))
    assert row["met"] and by_hand(X, members[0][1].predict(X)) > 0.25


@pytest.mark.parametrize(
    "kind",
    [
        FairDecisionClassifier,
        FairDistillationClassifier,
        FairEnsembleClassifier,
        FaUCIClassifier,
    ],
)
def test_an_estimator_that_is_trained_towards_it_says_why_not(months, kind):
    with pytest.raises(ValueError, match="takes the worst stratum.*given='month'"):
        kind(sensitive_columns="sex", limits=[GAP <= 0.1]).fit(*months)


def test_it_takes_no_given_and_no_probabilities(months):
    X, y = months
    with pytest.raises(ValueError, match="both given.*and each"):
        Ratio("selection_rate", given="race", each="month")
    with pytest.raises(ValueError, match="with no each"):
        audit(None, y, group_probabilities=X.sex, given=X.month, limits=GAP <= 0.1)


def verdict(cells, bound):
    limit = Ratio("selection_rate", each="month") >= bound
    return of_cells(cells, limits=limit).limits.iloc[0]


def test_met_shares_no_error_among_the_strata_and_broken_does():
    def of_months(n_months):
        one = {"f": (300, 1000), "m": (400, 1000)}
        return verdict({(m, g): one[g] for m in range(n_months) for g in one}, 0.8)

    one, many = of_months(1), of_months(20)
    assert many["lower"] == pytest.approx(one["lower"])
    assert many["upper"] > one["upper"] + 0.02


def test_a_stratum_that_lacks_a_group_is_never_met():
    cells = {(m, g): (3000, 10_000) for m in (1, 2) for g in "fm"}
    assert verdict(cells, 0.8)["verdict"] == "met"
    with pytest.warns(UndefinedRateWarning, match=r"'month' is \[3\]"):
        assert verdict(cells | {(3, "m"): (30, 100)}, 0.8)["verdict"] == "cannot tell"


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "third", [{(3, None): (900, 1800)}, {(3, "f"): (0, 900), (3, "m"): (0, 900)}]
)
def test_nor_is_one_with_no_known_group_or_nobody_selected(third):
    cells = {(m, g): (3000, 10_000) for m in (1, 2) for g in "fm"}
    result = of_cells(
        cells | third, limits=Ratio("selection_rate", each="month") >= 0.8
    )
    assert result.limits["verdict"].item() == "cannot tell"
    assert "Not all groups can be compared in month 3" in repr(result)


def choosers(members, limit):
    named = [(f"m{i}", member) for i, member in enumerate(members)]
    return [
        FairVotingClassifier(named, limits=[limit]),
        POAFPruner(members, max_estimators=1, limits=[limit], random_state=0),
    ]


def tree_of(X, y):
    return FrozenEstimator(DecisionTreeClassifier(random_state=0).fit(X, y))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("rate", ["selection_rate", "precision"])
def test_selecting_nobody_in_the_worst_stratum_meets_no_limit(rate):
    X = pd.DataFrame(
        {"sex": [0, 1] * 400, "month": np.repeat([1, 2], 400), "x": [0, 0, 1, 1] * 200}
    )
    y = X.x.mask((X.month == 2) & (X.sex == 0), 0)
    evasive = [tree_of(X, y), tree_of(X, X.x * (X.month == 1))]
    limit = Ratio(rate, by="sex", each="month") >= 0.8
    for model in choosers(evasive, limit):
        assert not model.fit(X, y).limits_["met"].item()
    if rate == "selection_rate":
        for model in choosers([*evasive, tree_of(X, X.x)], limit):
            assert model.fit(X, y).limits_["met"].item()
            assert model.predict(X).tolist() == X.x.tolist()


def test_an_estimator_names_the_stratum_that_lacks_a_group():
    X = pd.DataFrame({"sex": [0, 1] * 200 + [1] * 100, "x": [0, 0, 1, 1] * 125})
    X["month"] = np.repeat([1, 2], [400, 100])
    for model in choosers([tree_of(X, X.x)] * 2, GAP <= 0.1):
        with pytest.warns(UserWarning) as caught:
            assert not model.fit(X, X.x).limits_["met"].item()
        assert any(
            "can't be compared where it is [2]" in str(w.message) for w in caught
        )
