"""Every split keeps groups whole, and does not mind the order of the rows."""

import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    TimeSeriesSplit,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens import FairVotingClassifier, FaUCIClassifier, POAFPruner
from sklearn_fairens._members import TrainingData
from sklearn_fairens._selection import RowPlan, _splitters
from sklearn_fairens._selection._splitters import RowGroups
from sklearn_fairens._sensitive import Attributes
from sklearn_fairens.criteria import Difference
from sklearn_fairens.exceptions import UnreliableEstimateWarning

from ..contracts.test_inputs import CLASSIFIERS, X, each, make, parameters, y
from ..sizes import sized

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Each person has four equal rows and a label that is pure chance.
PERSON = np.repeat(np.arange(200), 4)
COPIES, CHANCE = X.iloc[PERSON], np.random.default_rng(0).integers(2, size=200)[PERSON]


def memoriser(kind):
    tree, model = DecisionTreeClassifier(random_state=0), make(kind)
    settings = {
        "estimator": [tree, KNeighborsClassifier(1)]
        if "max_estimators" in parameters(kind)
        else tree,
        "estimators": [("tree", tree)],
        "student": tree,
        "validation_fraction": 0.3,
        "cv": 4,
    }
    return model.set_params(
        **{k: v for k, v in settings.items() if k in parameters(kind)}
    )


@each("kind", [kind for kind in CLASSIFIERS if kind is not FaUCIClassifier])
@pytest.mark.parametrize("routing", [False, True])
def test_no_person_is_on_both_sides_of_a_split(kind, routing):
    with config_context(enable_metadata_routing=routing):
        model = memoriser(kind).fit(COPIES, CHANCE, groups=[f"p{i}" for i in PERSON])
    assert model.error_ > 0.35
    assert memoriser(kind).fit(COPIES, CHANCE).error_ < 0.2


def test_a_network_holds_whole_groups_out():
    network = FaUCIClassifier(
        fairness_weight=0,
        alpha=0,
        early_stopping=True,
        validation_fraction=0.3,
        max_iter=60,
        learning_rate_init=0.03,
        random_state=0,
    )
    assert network.fit(COPIES, CHANCE).best_validation_score_ > -0.5
    assert network.fit(COPIES, CHANCE, groups=PERSON).best_validation_score_ < -0.65


@each("kind", CLASSIFIERS)
def test_groups_that_are_routed_to_an_outer_splitter(kind):
    options = {"cv": GroupKFold(2), "params": {"groups": np.arange(len(y)) // 5}}
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(make(kind), X, y, error_score="raise", **options)
    assert scores["test_score"].min() > 0.6


def holding_rows_out(kind, **settings):
    settings |= {"validation_fraction": 0.3, "cv": 3}
    own = {k: v for k, v in settings.items() if k in parameters(kind)}
    return make(kind).set_params(**own)


ROW = np.arange(len(y))
# The groups, the weights, and what a side of any split of whole groups would lack.
LOPSIDED = {
    "one group": (np.zeros(len(y)), None, "rows"),
    "one large site": (np.where(ROW < 380, -1, ROW % 5), None, "rows"),
    "positives in one": (np.where(y == 1, -1, ROW % 8), None, "rows"),
    "by sex": (X["sex"], None, "rows"),
    "weight in one": (ROW % 4, 1.0 * (ROW % 4 == 0), "rows with a weight"),
}


@each("kind", CLASSIFIERS)
@pytest.mark.parametrize("case", LOPSIDED)
def test_groups_that_cannot_stay_whole_are_split_by_row(kind, case):
    groups, weights, lacking = LOPSIDED[case]
    if kind is FaUCIClassifier and weights is not None:
        lacking = "rows"  # It has dropped the others by then.
    with pytest.warns(UnreliableEstimateWarning, match=f"whole .* too few {lacking}"):
        model = holding_rows_out(kind).fit(X, y, weights, groups=groups)
    assert (model.predict(X) == y).mean() > 0.6


@pytest.mark.filterwarnings("error")
def test_the_groups_held_out_are_like_the_others():
    sex, labels = X["sex"].to_numpy(), y.to_numpy()
    wards = 3 * sex + ROW % 3
    groups = RowGroups.of(wards, labels, None, Attributes(X, "sex"))
    for seed in range(20):
        rng = np.random.RandomState(seed)
        kept, held = _splitters.hold_out(ROW, 0.3, rng, labels, groups)
        assert not set(wards[kept]) & set(wards[held])
        assert set(sex[held]) == set(sex[kept]) == {0, 1}


@pytest.mark.filterwarnings("error")
def test_thirty_people_with_many_rows_each_stay_whole():
    person = np.repeat(np.arange(30), 20)
    labels, table = person % 2, pd.DataFrame({"race": person // 5})
    plan = RowPlan.of(
        TrainingData(table, labels, groups=person), Attributes(table, "race")
    )
    for seed in range(10):
        rng = np.random.RandomState(seed)
        folds = plan.cross_fit(3, labels, rng, checked=False)
        assert not any(set(person[a]) & set(person[b]) for a, b in folds.splits)


@pytest.mark.parametrize(
    "groups", [["p7", "P7 ", "p8", "p9"], [7, "7", 8, 9]], ids=["case", "type"]
)
def test_one_person_under_two_spellings_is_noticed(groups):
    with pytest.warns(UnreliableEstimateWarning, match=re.escape(str(groups[:2]))):
        make(POAFPruner).fit(X, y, groups=groups * 100)


def test_a_splitter_inside_the_learner_names_the_cure():
    search = GridSearchCV(DecisionTreeClassifier(), {}, cv=GroupKFold(2))
    model = make(POAFPruner).set_params(estimator=[search])
    with pytest.raises(ValueError, match="^A splitter inside the learner needs groups"):
        model.fit(X, y, groups=ROW // 4)
    with config_context(enable_metadata_routing=True):
        assert model.fit(X, y, groups=ROW // 4).score(X, y) > 0.7


@each("kind", [kind for kind in CLASSIFIERS if "confidence" in parameters(kind)])
@pytest.mark.parametrize("n_sites", sized([4], [2, 4]))
def test_a_few_sites_that_an_outer_splitter_leaves_out_in_turn(kind, n_sites):
    model, sites = holding_rows_out(kind, confidence=0.9), np.arange(len(y)) % n_sites
    options = {"cv": LeaveOneGroupOut(), "params": {"groups": sites}}
    with config_context(enable_metadata_routing=True):
        scores = cross_validate(model, X, y, error_score="raise", **options)
    assert scores["test_score"].mean() > 0.5


@each("kind", [kind for kind in CLASSIFIERS if "cv" in parameters(kind)])
def test_any_cv_of_scikit_learns(kind):
    odd = np.arange(len(y)) % 2 == 1
    lists = [
        (np.flatnonzero(m).tolist(), np.flatnonzero(~m).tolist()) for m in (odd, ~odd)
    ]
    errors = [
        make(kind).set_params(cv=cv).fit(X, y).error_
        for cv in (lists, iter(lists), [(odd, ~odd), (~odd, odd)], TimeSeriesSplit(2))
    ]
    assert errors[0] == errors[1] == errors[2] == pytest.approx(errors[3], abs=0.1)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.arange(7), r"groups has the shape \(7,\)"),
        (pd.Series(np.arange(400.0)).shift(), "groups has missing values"),
    ],
)
def test_bad_groups_are_named(groups, message):
    with pytest.raises(ValueError, match=message):
        make(POAFPruner).set_params(validation_fraction=0.3).fit(X, y, groups=groups)


def test_a_vote_on_sorted_rows_reports_the_error_of_shuffled_ones():
    vote = FairVotingClassifier(
        [("tree", DecisionTreeClassifier(max_depth=3))],
        sensitive_columns="sex",
        fairness=Difference("selection_rate"),
        cv=3,
        random_state=0,
    )
    order = np.argsort(X["x0"])
    error = vote.fit(X, y).error_
    assert vote.fit(X.iloc[order], y.iloc[order]).error_ == pytest.approx(
        error, abs=0.04
    )
    assert not _splitters.is_sorted(X, [])
    assert _splitters.is_sorted(X, [np.sort(X["sex"])])


@pytest.mark.parametrize("routing", [False, True])
def test_a_cv_that_cuts_groups_is_noticed(routing):
    folds = list(KFold(2, shuffle=True, random_state=0).split(COPIES))
    with (
        config_context(enable_metadata_routing=routing),
        pytest.warns(UnreliableEstimateWarning, match="both sides of a fold"),
    ):
        make(FairVotingClassifier).set_params(cv=folds).fit(
            COPIES, CHANCE, groups=PERSON
        )


@pytest.mark.parametrize("rows_each", [1, 4])
def test_a_certificate_on_rows_that_belong_together_gets_a_warning(rows_each):
    groups = np.arange(len(y)) // rows_each
    plan = RowPlan.of(TrainingData(X, np.asarray(y), None, groups=groups), None)
    with warnings.catch_warnings(record=True, action="always") as caught:
        plan.set_aside(0.4, np.random.RandomState(0))
    named = ["needs independent rows" in str(w.message) for w in caught]
    assert named == [True] * (rows_each > 1)
