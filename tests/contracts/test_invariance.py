"""What must not change a result, for every public name, present or future.

Two results are compared by the mean difference of their outputs on new rows, which for
decisions is the share that differ, and by the largest difference of their figures.
"""

import io
import warnings
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn import config_context

from ..sizes import long_only, sized
from .subjects import ESTIMATORS, MEASURES, N_ROWS, make_data, with_text
from .test_inputs import output

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# Tolerances for outputs and for figures.
ROUNDING = 1e-6, 1e-6
# A row that lies exactly on a tree's threshold can round to either side.
TIED_ROWS = 0.005, 0.005
# Where other rows fall in each fold, tree or batch, a fit changes as with another seed.
# These are the most that two of 20 seeds differ by, which a test below checks.
SEED_SPREADS = {
    "EPAFPruner-default": (0.188, 0.103),
    "POAFPruner-default": (0.196, 0.095),
    "FaUCIClassifier-default": (0.058, 0.056),
    "FairDecisionClassifier-own": (0.103, 0.103),
    "FairDecisionClassifier-default": (0.176, 0.158),
    "FairDistillationClassifier-own": (0.068, 0.066),
    "FairDistillationClassifier-frozen": (0.027, 0.027),
    "FairDistillationClassifier-default": (0.287, 0.287),
    "FairEnsembleClassifier-own": (0.046, 0.028),
    "FairEnsembleClassifier-default": (0.124, 0.061),
    "FairVotingClassifier-own": (0.16, 0.16),
}
# These come from more seeds, as about one in 20 lies far out.
N_SEEDS = {"FairDistillationClassifier-frozen": 60}
# One more seed can lie outside the 20.
SEED_MARGIN = 1.25
# The noise floor is simulated group by group, and class by class.
SIMULATED = 0, 0.01

# Each exception: the contract, the start of the subject's name, and the reason.
EXCEPTIONS = {
    ("groups", "FaUCIClassifier"): "A network takes numbers, so X can't hold text.",
    ("equal weights", "audit"): "With any weights, it has the column effective_count.",
    ("equal weights", "fairness_report"): "With any weights, it leaves HFM out.",
}

PLAIN = make_data()
WEIGHTED = replace(PLAIN, weights=np.random.default_rng(0).uniform(0.3, 3, N_ROWS))
SUBJECTS = [*ESTIMATORS, *MEASURES]


def each(subjects):
    return pytest.mark.parametrize("subject", subjects, ids=lambda s: s.name)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@cache
def plain_fit(subject):
    return subject.fit(PLAIN)


@cache
def expected(subject, weighted=False):
    if subject in ESTIMATORS and not weighted:
        return subject.judge(plain_fit(subject), PLAIN)
    return subject.run(WEIGHTED if weighted else PLAIN)


def assert_same(result, other, tolerances, what="", in_order=True):
    (outputs, figures), (own_outputs, own_figures) = result, other
    if len(outputs):
        assert np.abs(outputs - own_outputs).mean() <= tolerances[0], what
    if not in_order:
        figures, own_figures = np.sort(figures), np.sort(own_figures)
    assert_allclose(figures, own_figures, rtol=0, atol=tolerances[1], err_msg=str(what))


def another_seed(subject):
    """Return the tolerances for a fit whose random draws have changed."""
    if subject.name not in SEED_SPREADS:
        return ROUNDING
    return tuple(SEED_MARGIN * spread for spread in SEED_SPREADS[subject.name])


def cases(subject, given):
    """Fits are slow, so a quick run gives an estimator the last, hardest case."""
    given = list(given)
    return sized(given[-1:], given) if subject in ESTIMATORS else given


def skip_exceptions(contract, subject):
    for (own, name), reason in EXCEPTIONS.items():
        if own == contract and subject.name.startswith(name):
            pytest.skip(reason)


@each([subject for subject in SUBJECTS if subject.takes_weights])
def test_the_scale_of_the_weights(subject):
    for scale in cases(subject, [1e6, 1e-6]):
        result = subject.run(replace(WEIGHTED, weights=scale * WEIGHTED.weights))
        assert_same(result, expected(subject, weighted=True), ROUNDING, scale)


@each([subject for subject in SUBJECTS if subject.takes_weights])
def test_equal_weights_are_no_weights(subject):
    skip_exceptions("equal weights", subject)
    result = subject.run(replace(PLAIN, weights=np.full(N_ROWS, 1 / N_ROWS)))
    assert_same(result, expected(subject), ROUNDING)


AGE, MERIT = PLAIN.X["age"], PLAIN.X["x0"]
UNITS = {
    "large": PLAIN.X.assign(age=1e8 * AGE, x0=1e9 * MERIT),
    "small": PLAIN.X.assign(age=1e-9 * AGE, x0=1e-9 * MERIT),
    # As a time in seconds since 1970 is.
    "far from 0": PLAIN.X.assign(age=1e8 * AGE, x0=MERIT + 1.7e9),
}


@each(SUBJECTS)
def test_the_unit_and_origin_of_a_column(subject):
    tolerances = TIED_ROWS if subject in ESTIMATORS else ROUNDING
    if subject.name.startswith("FaUCIClassifier"):
        # It standardises these columns exactly, and the plain ones are only nearly so.
        tolerances = 0.03, 0.01
    for name, X in cases(subject, UNITS.items()):
        result = subject.run(replace(PLAIN, X=X))
        assert_same(result, expected(subject), tolerances, name)


def orders():
    X, y, _ = PLAIN.rows()
    yield "shuffled", np.random.default_rng(0).permutation(N_ROWS)
    yield "periodic", np.lexsort((y, y.groupby(y).cumcount()))
    yield "sorted", np.lexsort((X["x0"], y, X["sex"]))


@each(SUBJECTS)
def test_the_order_of_the_rows(subject):
    tolerances = another_seed(subject)
    if subject.name == "unfairness_importance":
        tolerances = 0, 0.12  # It shuffles each column once.
    for name, order in cases(subject, orders()):
        result = subject.run(replace(PLAIN, order=order))
        assert_same(result, expected(subject), tolerances, name)


@long_only
@each([subject for subject in ESTIMATORS if subject.name in SEED_SPREADS])
def test_the_tolerances_are_what_seeds_change(subject):
    # Sorted, as only then does the seed of a vote draw its folds.
    data = replace(PLAIN, order=dict(orders())["sorted"])
    seeds = range(N_SEEDS.get(subject.name, 20))
    results = [subject.run(replace(data, seed=seed)) for seed in seeds]
    differences = [
        (np.abs(one[0] - other[0]).mean(), np.abs(np.subtract(one[1], other[1])).max())
        for one, other in combinations(results, 2)
    ]
    assert_allclose(np.max(differences, axis=0), SEED_SPREADS[subject.name], rtol=0.25)


def spelt(values, spellings):
    return values.map(dict(enumerate(spellings)))


LABELS = {
    "text": replace(PLAIN, y=spelt(PLAIN.y, ["no", "yes"]), pos_label="yes"),
    "booleans": replace(PLAIN, y=PLAIN.y == 1, pos_label=True),
    "reversed": replace(
        PLAIN,
        y=spelt(PLAIN.y, ["refused", "hired"]).astype("category"),
        pos_label="hired",
    ),
}
GROUPS = {
    "text": ("f", "m"),
    "fractions": (-0.97, 1.03),
    "reversed": ("woman", "man"),
}
GROUPS = {
    name: replace(PLAIN, X=PLAIN.X.assign(sex=spelt(PLAIN.X["sex"], own)), groups=own)
    for name, own in GROUPS.items()
}


@each(SUBJECTS)
def test_the_spelling_of_the_labels(subject):
    for name, data in cases(subject, LABELS.items()):
        # Splits, first weights and simulations go through the classes in their order.
        loose = another_seed(subject) if subject in ESTIMATORS else SIMULATED
        tolerances = loose if name == "reversed" else ROUNDING
        assert_same(subject.run(data), expected(subject), tolerances, name)


@each(SUBJECTS)
def test_the_spelling_of_the_groups(subject):
    skip_exceptions("groups", subject)
    for name, data in cases(subject, GROUPS.items()):
        tolerances = SIMULATED if name == "reversed" else ROUNDING
        if subject.name.endswith("default") and hasattr(subject.kind, "predict"):
            # With dummies in place of a number, a forest draws other splits.
            tolerances = another_seed(subject)
        result = subject.run(data)
        assert_same(result, expected(subject), tolerances, name, name != "reversed")


def through_csv(table):
    return pd.read_csv(io.StringIO(table.to_csv(index=False)))


@each(ESTIMATORS)
def test_one_row_at_a_time_from_a_csv_file(subject):
    data = PLAIN
    if (
        subject.learners == "default"
        and "estimator" in subject.kind._parameter_constraints
    ):
        data = with_text(data)
        data = replace(data, X=data.X.assign(sex=spelt(data.X["sex"], ["1", "2"])))
    model = plain_fit(subject) if data is PLAIN else subject.fit(data)
    X = data.new_rows()[0][:8]

    def result(rows):
        if hasattr(model, "transform"):
            return np.asarray(model.transform(rows)["proxy"])
        return output(model, rows)

    with warnings.catch_warnings(action="error"):
        alone = [result(through_csv(X[i : i + 1])) for i in range(len(X))]
    assert_allclose(np.concatenate(alone), result(X), atol=1e-9)


FROM_CSV = replace(PLAIN, X=through_csv(PLAIN.X))


@each(MEASURES)
def test_a_measure_of_rows_from_a_csv_file(subject):
    assert_same(subject.run(FROM_CSV), expected(subject), ROUNDING)


@each(SUBJECTS)
@pytest.mark.parametrize("frames", sized(["pandas"], ["pandas", "polars"]))
def test_the_output_that_transformers_are_set_to(subject, frames):
    data, plain = PLAIN, expected(subject)
    if (
        getattr(subject, "learners", "") == "default"
        and "estimator" in subject.kind._parameter_constraints
    ):
        data = GROUPS["text"]
        plain = subject.run(data)
    with (
        config_context(transform_output=frames),
        warnings.catch_warnings(record=True, action="always") as caught,
    ):
        assert_same(subject.run(data), plain, ROUNDING)
    assert [str(w.message) for w in caught if w.category is UserWarning] == []
