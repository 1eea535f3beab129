"""What the displays draw."""

import io

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV

from sklearn_fairens import EPAFPruner, POAFPruner
from sklearn_fairens.inspection import (
    BoundsDisplay,
    GroupRatesDisplay,
    ParetoFrontDisplay,
    audit,
)
from sklearn_fairens.metrics import make_fairness_scorer, oracle_bounds
from sklearn_fairens.model_selection import best_within_limits

FOREST = RandomForestClassifier(15, min_samples_leaf=5, random_state=0)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def drawn(display):
    return {line.get_label(): line.get_xydata() for line in display.ax_.lines}


def test_front_of_a_pruner(data):
    pruner = POAFPruner(
        FOREST, sensitive_columns="sex", max_unfairness=0.05, max_iter=5
    ).fit(*data)
    ax = pyplot.subplots()[1]
    display = ParetoFrontDisplay.from_estimator(pruner, ax=ax)
    assert display.ax_ is ax
    lines, front = drawn(display), pruner.pareto_front_[::-1]
    assert_allclose(lines["Pareto front"].T, [front["unfairness"], 1 - front["error"]])
    assert_allclose(lines["pick"], [[pruner.unfairness_, pruner.score(*data)]])
    assert lines["whole ensemble"][0, 0] == pruner.ensemble_unfairness_
    assert lines["limit"][0, 0] == 0.05
    with pytest.raises(ValueError, match="no pareto_front_"):
        ParetoFrontDisplay.from_estimator(
            EPAFPruner(FOREST, sensitive_columns="sex").fit(*data)
        )


@pytest.mark.filterwarnings("ignore:No candidate")
@pytest.mark.parametrize("ratio", [False, True])
def test_front_of_a_search(data, ratio):
    key, metric = (
        r"$\bad$",
        "demographic_parity_ratio" if ratio else "discriminative_risk",
    )
    search = GridSearchCV(
        FOREST,
        {"max_depth": [1, 2, 6]},
        scoring={
            "accuracy": "accuracy",
            key: make_fairness_scorer(metric, sensitive_columns="sex"),
        },
        refit=best_within_limits(
            "accuracy", **{"at_least" if ratio else "at_most": {key: 0.3}}
        ),
        cv=2,
    ).fit(*data)
    display = ParetoFrontDisplay.from_search(search)
    best = {
        name: search.cv_results_[f"mean_test_{name}"][search.best_index_]
        for name in search.scoring
    }
    assert_allclose(drawn(display)["pick"], [[ratio - best[key], best["accuracy"]]])
    assert drawn(display)["limit"][0, 0] == pytest.approx(0.7 if ratio else 0.3)
    display.figure_.savefig(io.BytesIO())


def test_group_rates_keep_text_as_text():
    groups = [r"$\bad$"] * 10 + ["_$5 to $9"] * 10
    y_pred = [1] * 3 + [0] * 7 + [1] * 8 + [0] * 2
    display = GroupRatesDisplay.from_predictions(
        [0] * 15 + [1] * 5, y_pred, sensitive_features={"$\\x$": groups}
    )
    display.figure_.savefig(io.BytesIO())
    assert [label.get_text() for label in display.ax_.get_yticklabels()] == groups[::10]
    points, _, (bars,) = display.ax_.containers[0]
    assert_allclose(points.get_xdata().astype(float), [0.3, 0.8])
    assert_allclose(
        bars.get_segments()[0][:, 0], stats.binomtest(3, 10).proportion_ci()
    )


def test_group_rates_of_an_estimator(data):
    X, y = data
    model = RandomForestClassifier(3).fit(X, y)
    display = GroupRatesDisplay.from_estimator(
        model, X, y, sensitive_columns=["sex", "race"], rates=["selection_rate"]
    )
    expected = X.assign(said=model.predict(X)).groupby(["sex", "race"])["said"].mean()
    assert_allclose(display.rates["estimate"], expected)


def test_bounds(data):
    X, y = data
    model = RandomForestClassifier(5).fit(X, y)
    display = BoundsDisplay.from_estimator(model, X, sensitive_columns="sex")
    bounds = oracle_bounds(model, X, sensitive_columns="sex")
    heights = np.array(
        [[bar.get_height() for bar in bars] for bars in display.ax_.containers]
    )
    assert_allclose(
        heights[0], [bounds.first_order, bounds.second_order, bounds.c_tandem]
    )
    assert heights[1, 0] == display.printed.first_order != bounds.first_order
    assert display.ax_.lines[0].get_ydata()[0] == bounds.risk


def test_group_rates_show_sizes_the_reference_and_four_fifths():
    groups, said = ["a"] * 40 + ["b"] * 60, ["$no", "$yes$"] * 45 + ["$yes$"] * 10
    options = {"sensitive_features": groups, "pos_label": "$yes$"}
    for reference, rate in (None, 35 / 60), ("a", 0.5):
        result = audit(None, said, reference=reference, **options)
        for display in (
            GroupRatesDisplay.from_predictions(
                None, said, reference=reference, **options
            ),
            GroupRatesDisplay.from_audit(result),
        ):
            line = drawn(display)["4/5 of the reference's selection rate"]
            assert line[0, 0] == pytest.approx(0.8 * rate)
            sizes = [t.get_text() for t in display.ax_.child_axes[0].get_yticklabels()]
            expected = ["n = 40", "n = 60"]
            expected[reference is None] += "\nreference"
            assert sizes == expected
            title = display.ax_.get_legend().get_title()
            assert title.get_text() == "positive class: $yes$"
            assert not title.get_parse_math()
    with pytest.raises(ValueError, match="no rates"):
        GroupRatesDisplay.from_audit(result, rates=["precision"])


def test_group_rates_with_weights_and_groups_given_apart(data):
    X, y = data
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    weights = np.random.default_rng(0).exponential(size=len(y))
    options = {"sensitive_features": X["sex"], "sample_weight": weights}
    rates = GroupRatesDisplay.from_estimator(model, X, y, **options).rates
    said, women = model.predict(X), X["sex"] == 0
    assert rates["estimate"][0] == pytest.approx(
        np.average(said[women], weights=weights[women])
    )
    expected = GroupRatesDisplay.from_audit(audit(y, said, **options)).rates
    assert_allclose(*(t[["lower", "upper", "count"]] for t in (rates, expected)))


def test_many_long_names_do_not_overlap():
    names = [f"<script> a & b $x$ and a very long name {i:02}" for i in range(30)]
    display = GroupRatesDisplay.from_predictions(
        None, [0, 1] * 450, sensitive_features=np.repeat(names, 30)
    )
    display.figure_.draw_without_rendering()
    labels = display.ax_.get_yticklabels()
    assert [label.get_text().replace("\n", " ") for label in labels] == names
    boxes = np.array([label.get_window_extent().extents for label in labels])
    assert (boxes[1:, 3] < boxes[:-1, 1]).all() and boxes.min() >= 0
    assert display.ax_.get_position().width > 0.4
