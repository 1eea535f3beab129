"""FairDistillationClassifier: what its student reaches, reports and ships."""

import pickle

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from sklearn_fairens import FairDecisionClassifier, FairDistillationClassifier
from sklearn_fairens.criteria import Difference, DiscriminativeRisk, Overall, Ratio
from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.exceptions import UnmetLimitWarning, WeakModelWarning
from sklearn_fairens.postprocessing import FrozenScore

from ..real_data import make_encoder
from ..serving import labels_without_the_package, onnx_outputs
from ..sizes import sized

pytestmark = pytest.mark.filterwarnings("ignore:The limit .* but that says little")

LINEAR = LogisticRegression(solver="newton-cholesky")
BOOSTER = LGBMClassifier(n_estimators=20, learning_rate=0.35, n_jobs=1, verbose=-1)
PARITY, FOUR_FIFTHS = Difference("selection_rate"), Ratio("selection_rate") >= 0.8
ODDS = Difference(["true_positive_rate", "false_positive_rate"])
QUOTA = Overall("selection_rate") <= 0.3
X, y = make_biased_classification(5000, random_state=0)
X_new, y_new = make_biased_classification(40_000, random_state=1)
MODEL = LogisticRegression(solver="newton-cholesky").fit(
    *make_biased_classification(5000, random_state=2)
)
TEACHER = FrozenEstimator(MODEL)


def distil(student=LINEAR, limits=None, teacher=TEACHER, **options):
    settings = {"sensitive_columns": "sex", "group_estimator": LINEAR} | options
    return FairDistillationClassifier(teacher, student, limits=limits, **settings)


def on_new_rows(model, criterion, X=X_new, y=y_new):
    return criterion(y, model.predict(X), sensitive_features=X["sex"])


def test_without_limits_it_copies_the_blind_probabilities():
    model, share = distil().fit(X, y), X["sex"].mean()
    women, men = (MODEL.predict_proba(X_new.assign(sex=sex)) for sex in (0, 1))
    blind = (1 - share) * women + share * men
    assert np.abs(model.predict_proba(X_new) - blind).mean() < 0.003
    assert (model.n_iter_, model.cut_off_, len(model.limits_)) == (1, 0.5, 0)
    assert type(model.to_sklearn()) is LogisticRegression
    assert model.agreement_ > 0.95


STUDENTS = {
    "linear": LINEAR,
    "booster": BOOSTER,
    "shallow tree": DecisionTreeClassifier(max_depth=4),
    "middling tree": DecisionTreeClassifier(max_depth=6),
    "deep tree": DecisionTreeClassifier(max_depth=16),
}


@pytest.mark.parametrize("student", STUDENTS)
@pytest.mark.parametrize(
    "limit", [PARITY <= 0.05, ODDS <= 0.08], ids=["parity", "odds"]
)
def test_the_figures_describe_the_student_on_new_rows(student, limit):
    """The teacher overfits, so its rows would flatter a student that copies it."""
    misses, covered = [], []
    for seed in range(sized(6, 30)):
        rows = make_biased_classification(4000, random_state=10 + seed)
        model = distil(STUDENTS[student], [limit], BOOSTER, random_state=seed).fit(
            *rows
        )
        row, value = model.limits_.iloc[0], on_new_rows(model, limit.criterion)
        covered.append(row["new_rows_lower"] <= value <= row["new_rows_upper"])
        error = 1 - model.score(X_new, y_new)
        misses.append([value - row["estimate"], error - model.error_])
    assert np.abs(np.mean(misses, axis=0)).max() < sized(0.025, 0.015)
    assert np.mean(covered) >= 0.9


@pytest.mark.parametrize(
    "limits",
    [
        [PARITY <= 0.02],
        [FOUR_FIFTHS, QUOTA],
        [Difference("selection_rate", by=name) <= 0.05 for name in ("sex", "race")],
    ],
    ids=["parity", "quota", "two attributes"],
)
def test_it_is_about_as_good_as_the_blind_rule(limits):
    columns = ["sex", "race"] if len(limits[-1].criterion.attribute_names) else "sex"
    options = {"sensitive_columns": columns, "group_estimator": LINEAR}
    rule = FairDecisionClassifier(TEACHER, limits=limits, **options).fit(X, y)
    model = distil(LINEAR, limits, **options).fit(X, y)
    assert model.limits_["met"].all()
    assert model.score(X_new, y_new) > rule.score(X_new, y_new) - 0.012
    # A linear student is judged on all rows, so they give its estimates exactly.
    said, groups = model.predict(X), X[np.atleast_1d(columns)]
    values = [limit.criterion(y, said, sensitive_features=groups) for limit in limits]
    assert_allclose(model.limits_["estimate"], values)
    agreement = np.mean(model.predict(X_new) == rule.predict(X_new))
    assert model.agreement_ == pytest.approx(agreement, abs=0.025)


def test_a_teacher_that_memorises_still_passes_its_prices_on():
    forest = RandomForestClassifier(20, random_state=0)
    model = distil(LINEAR, [PARITY <= 0.03], forest).fit(X, y)
    assert on_new_rows(model, PARITY) < 0.06
    assert model.score(X_new, y_new) > 0.74


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_quota_alone_is_a_cut_off_on_the_probabilities(pos_label):
    limits = [Overall("selection_rate") >= 0.2, Overall("selection_rate") <= 0.2]
    model = distil(limits=limits, pos_label=pos_label).fit(X, y)
    selected = model.predict(X) == pos_label
    assert model.limits_["met"].all() and selected.sum() == 1000
    assert_array_equal(selected, model.predict_proba(X)[:, pos_label] >= model.cut_off_)
    assert type(model.to_sklearn()) is FixedThresholdClassifier


def test_each_loss():
    rare, new = (truth * (rows["x0"] > 0.5) for rows, truth in [(X, y), (X_new, y_new)])
    said = {
        str(loss): distil(teacher=LINEAR, loss=loss).fit(X, rare).predict(X_new)
        for loss in ("error", "balanced_error", "f1", [[0, 1], [20, 0]])
    }
    scores = {
        "error": lambda truth, own: np.mean(truth == own),
        "balanced_error": balanced_accuracy_score,
        "f1": f1_score,
        "[[0, 1], [20, 0]]": lambda t, own: -np.mean(20 * (t > own) + (t < own)),
    }
    for loss, score in scores.items():
        reached = [score(new, own) for own in said.values()]
        assert score(new, said[loss]) > max(reached) - 0.005 > min(reached) + 0.03


def test_three_classes():
    rows, truth = make_biased_classification(25_000, n_classes=3, random_state=0)
    truth = np.array(["low", "mid", "top"])[truth]
    fit, new = (rows[:5000], truth[:5000]), (rows[5000:], truth[5000:])
    free = distil(BOOSTER, teacher=LINEAR).fit(*fit)
    fair = distil(BOOSTER, [PARITY <= 0.05], LINEAR).fit(*fit)
    assert fair.limits_["met"].all() and fair.cut_off_ is None
    assert (
        on_new_rows(fair, PARITY, *new) < 0.08 < 0.2 < on_new_rows(free, PARITY, *new)
    )
    costly = distil(BOOSTER, teacher=LINEAR, loss=[[0, 1, 1], [9, 0, 9], [1, 1, 0]])
    assert np.mean(costly.fit(*fit).predict(rows) == "mid") > 0.7


def test_rare_positives_are_not_cured_by_selecting_everybody():
    rows, _ = make_biased_classification(20_000, random_state=0)
    odds = np.exp(1.5 * rows["x0"] + 0.7 * rows["proxy"] + 0.5 * rows["sex"] - 6)
    truth = np.random.default_rng(0).random(len(rows)) < odds / (1 + odds)
    with pytest.warns(UserWarning):
        model = distil(LINEAR, [FOUR_FIFTHS], LINEAR).fit(rows, truth)
    assert model.predict(X_new).mean() < 0.05


@pytest.mark.parametrize(
    "student",
    [None, BOOSTER, HistGradientBoostingClassifier(max_iter=20, learning_rate=0.35)],
    ids=["default", "LightGBM", "histogram"],
)
def test_a_booster_does_not_diverge_when_few_are_selected(student):
    limits = [FOUR_FIFTHS, Overall("selection_rate") <= 0.02]
    selected = distil(student, limits).fit(X, y).predict(X_new) == 1
    assert selected.mean() > 0.012
    assert y_new[selected].mean() > 0.9


@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.UnmetLimitWarning")
def test_a_certified_student_is_compared_with_the_rule_for_the_users_limits():
    options = {"limits": [PARITY <= 0.3], "sensitive_columns": "sex"}
    rule = FairDecisionClassifier(TEACHER, group_estimator=LINEAR, **options).fit(X, y)
    model = distil(confidence=0.999, certification_fraction=0.1, **options).fit(X, y)
    agreement = np.mean(model.predict(X_new) == rule.predict(X_new))
    assert model.agreement_ == pytest.approx(agreement, abs=0.02)


def test_a_poor_copy_is_named():
    blind = make_pipeline(make_column_transformer(("passthrough", ["age"])), LINEAR)
    with pytest.warns(
        WeakModelWarning, match="poor copy.*gives 1, the student agrees on only"
    ):
        distil(blind, [Overall("selection_rate") <= 0.2]).fit(X, y)


def test_the_default_student_takes_no_sparse_rows():
    with pytest.raises(TypeError, match="X is sparse, and the default student"):
        distil(None, sensitive_columns=0).fit(sparse.csr_array(X.to_numpy()), y)


def test_a_certificate_tests_the_student():
    # About one sample in ten fails this test by chance; see the serving benchmark.
    rows = make_biased_classification(10_000, random_state=4)
    model = distil(BOOSTER, [FOUR_FIFTHS, QUOTA], confidence=0.95).fit(*rows)
    ratio, quota = (row for _, row in model.limits_.iterrows())
    assert ratio["met"] and 0.8 <= ratio["lower_bound"] < ratio["estimate"]
    assert quota["met"] and quota["estimate"] < quota["upper_bound"] <= 0.3
    assert on_new_rows(model, FOUR_FIFTHS.criterion) >= 0.8
    assert 0.26 < model.predict(X_new).mean() <= 0.3

    # The teacher's rule would pass, but a student that reads only the proxy can't.
    proxy = make_pipeline(make_column_transformer(("passthrough", ["proxy"])), LINEAR)
    limits = [FOUR_FIFTHS, QUOTA, Overall("selection_rate") >= 0.2]
    for confidence in 0.95, None:
        with pytest.warns(UnmetLimitWarning):
            model = distil(proxy, limits, confidence=confidence).fit(*rows)
        assert not model.limits_["met"].all()


def test_with_nothing_to_certify_no_rows_are_set_aside():
    plain, sure = (
        distil(
            STUDENTS["deep tree"], [DiscriminativeRisk() <= 0], confidence=level
        ).fit(X, y)
        for level in (None, 0.95)
    )
    assert sure.limits_["met"].all() and sure.error_ == plain.error_
    assert sure.error_ == pytest.approx(1 - sure.score(X_new, y_new), abs=0.02)


def test_a_score_with_no_labels():
    chances = X.assign(chance=MODEL.predict_proba(X)[:, 1])
    model = distil(LINEAR, [PARITY <= 0.03], FrozenScore("chance")).fit(chances)
    new = X_new.assign(chance=MODEL.predict_proba(X_new)[:, 1])
    assert on_new_rows(model, PARITY, new) < 0.06
    assert model.error_ == pytest.approx(1 - model.score(new, y_new), abs=0.02)


def test_weights_say_whose_limit_it_is():
    weights = np.where(X["race"] == 0, 0, 1e-6 * (1 + (X["age"] > 40)))
    model = distil(LINEAR, [PARITY <= 0.02], group_estimator=None)
    model.fit(X, y, sample_weight=weights)
    gap = PARITY(
        y, model.predict(X), sensitive_features=X["sex"], sample_weight=weights
    )
    assert gap == pytest.approx(model.limits_["estimate"].item()) and gap <= 0.02
    assert model.score(X_new, y_new) > 0.72


def test_a_target_encoder_does_not_flatter_a_linear_student():
    def with_ids(rows):
        return rows.assign(x0=(rows["x0"] * 500).round())

    encoder = make_column_transformer((TargetEncoder(target_type="binary"), ["x0"]))
    model = distil(make_pipeline(encoder, LINEAR), teacher=LINEAR).fit(with_ids(X), y)
    error = 1 - model.score(with_ids(X_new), y_new)
    assert model.error_ == pytest.approx(error, abs=0.04)
    assert 1 - model.score(with_ids(X), y) < error - 0.08


def test_a_transformer_that_reads_labels_learns_from_them():
    bands = X.assign(x0=pd.qcut(X["x0"], 8).astype(str))
    encoder = make_column_transformer((TargetEncoder(), ["x0"]))
    student = make_pipeline(None, make_pipeline(encoder, StandardScaler(), LINEAR))
    model = distil(student, teacher=None, group_estimator=None).fit(bands, y)
    assert model.score(bands, y) > 0.6


TEXT = (
    X[:1500]
    .astype("float32")
    .assign(
        sex=np.array(["f", "m"])[X["sex"][:1500]],
        race=np.array(["a", "b", "c"])[X["race"][:1500]],
    )
)
LABELS = np.array(["no", "yes"])[y[:1500]]
ENCODED = make_pipeline(make_encoder(), LINEAR)


def with_blanks(rows):
    names = pd.Series([f"n{i % 700}" for i in rows.index], dtype=object)
    return rows.assign(
        race=rows["race"].astype(object).mask(rows["x1"] > 1, None),
        x0=rows["x0"].mask(rows.index % 9 == 0),
        name=names.mask(rows["x2"] > 1, "smith").mask(rows["x2"] < -1, None),
        blank=np.nan,
    )


@pytest.fixture(scope="module")
def shipped():
    """Students of all kinds, each with rows that it has not seen."""
    learners = [
        BOOSTER,
        XGBClassifier(n_estimators=5, n_jobs=1),
        GradientBoostingClassifier(n_estimators=5),
        HistGradientBoostingClassifier(max_iter=5),
        RandomForestClassifier(4, max_depth=4),
        DecisionTreeClassifier(max_depth=3),
        RidgeClassifier(),
    ]
    cases = []
    for limits in [PARITY <= 0.1], [QUOTA]:
        options = {"group_estimator": ENCODED, "max_iter": 2, "cv": 2}
        for learner in learners:
            student = make_pipeline(make_encoder(), learner)
            cases.append((distil(student, limits, ENCODED, **options), TEXT))
    for rows in TEXT, with_blanks(TEXT), with_blanks(TEXT).convert_dtypes():
        cases.append((distil(None, [DiscriminativeRisk() <= 0], None), rows))
    numbers = sparse.csr_array(X[:1500].to_numpy())
    cases.append((distil(LINEAR, [QUOTA], LINEAR, sensitive_columns=0), numbers))
    return [
        (model.fit(rows[:1000], LABELS[:1000]), rows[1000:]) for model, rows in cases
    ]


def without_sex(rows):
    return rows[:, 1:] if sparse.issparse(rows) else rows.drop(columns="sex")


@pytest.mark.filterwarnings("ignore::sklearn_fairens.exceptions.FairnessWarning")
def test_in_a_process_without_the_package(shipped):
    served = labels_without_the_package(
        (model.to_sklearn(), without_sex(rows)) for model, rows in shipped
    )
    for (model, rows), labels in zip(shipped, served, strict=True):
        assert_array_equal(labels, model.predict(rows), err_msg=repr(model))
        assert set(labels) == {"no", "yes"}


def test_the_default_student_is_for_onnx_and_shap():
    import shap

    model = distil(None, teacher=ENCODED).fit(TEXT, LABELS)
    served, rows = model.to_sklearn(), TEXT.drop(columns="sex")
    assert_array_equal(onnx_outputs(served, rows)[0], model.predict(rows))
    explainer = shap.TreeExplainer(served[-1])
    effects = explainer.shap_values(served[:-1].transform(rows)).sum(axis=1)
    assert_allclose(effects + explainer.expected_value, model.decision_function(rows))


def test_it_stores_no_row_and_changes_nothing():
    sizes = []
    for n_rows in 1000, 5000:
        model = distil(make_pipeline(StandardScaler(), LINEAR), [PARITY <= 0.05])
        sizes.append(len(pickle.dumps(model.fit(X[:n_rows], y[:n_rows]))))
        assert not hasattr(model.student[0], "mean_")
    assert abs(sizes[1] - sizes[0]) < 50
    model.to_sklearn()[-1].coef_[:] = 0
    assert model.student_[-1].coef_.all()


def test_in_a_grid_search():
    grid = {"student__max_depth": [1, 5]}
    search = GridSearchCV(distil(DecisionTreeClassifier()), grid, cv=2).fit(X, y)
    assert search.best_estimator_.to_sklearn().max_depth == 5


def test_routed_metadata_reaches_the_teacher():
    seen = []

    class Teacher(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            seen.append(set(sample_weight))
            return super().fit(X, y, sample_weight)

    with config_context(enable_metadata_routing=True):
        teacher = Teacher(solver="newton-cholesky").set_fit_request(sample_weight="own")
        distil(teacher=teacher, cv=2).fit(X, y, own=np.full(len(y), 3.0))
    assert seen == [{3.0}] * 2


def test_progress(capsys):
    distil(limits=[PARITY <= 0.02]).fit(X, y)
    assert not capsys.readouterr().out
    model = distil(limits=[PARITY <= 0.02], verbose=1).fit(X, y)
    assert capsys.readouterr().out.count("Fitting the student") == model.n_iter_


@pytest.mark.parametrize(
    ("student", "message"),
    [
        (KNeighborsClassifier(), "KNeighborsClassifier does not support sample_weight"),
        (TEACHER, "student must be a classifier that can be fitted anew"),
        (StandardScaler(), "student must be a classifier"),
        (
            make_pipeline(make_column_transformer((StandardScaler(), ["sex"])), LINEAR),
            r"student gets X without the sensitive columns \['sex'\]",
        ),
    ],
)
def test_a_student_that_will_not_do(student, message):
    with pytest.raises(ValueError, match=message):
        distil(student).fit(X, y)


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_rule_is_exported_only_if_it_is_one_cut_off(pos_label):
    def rule(limits, model=TEACHER, **options):
        options = {"sensitive_columns": "sex", "use_attribute": True} | options
        fair = FairDecisionClassifier(
            model, limits=limits, pos_label=pos_label, **options
        )
        return fair.fit(X, y)

    for model in MODEL, RidgeClassifier().fit(X_new, y_new):
        plain = rule([QUOTA], FrozenEstimator(model))
        assert_array_equal(plain.to_sklearn().predict(X_new), plain.predict(X_new))
    for fair, reason in [
        (rule([QUOTA], use_attribute=False, group_estimator=LINEAR), "a blind rule"),
        (rule([FOUR_FIFTHS]), "a cut-off for each group"),
        (rule([QUOTA], LINEAR), "the folds' models"),
        (rule([QUOTA], FrozenScore("x0")), "a FrozenScore"),
    ]:
        assert not hasattr(fair, "to_sklearn")
        with pytest.raises(ValueError, match=f"{reason}.*FairDistillationClassifier"):
            fair.to_sklearn()
    with pytest.raises(NotFittedError):
        FairDecisionClassifier().to_sklearn()
    assert hasattr(FairDecisionClassifier(), "to_sklearn")
