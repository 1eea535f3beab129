"""Discriminative risk."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from sklearn_fairens.datasets import make_biased_classification
from sklearn_fairens.metrics import discriminative_risk

from .. import reference
from ..sizes import sized


def tree(X, y):
    return DecisionTreeClassifier(max_depth=6, random_state=0).fit(X, y)


@pytest.mark.parametrize("n_classes", sized([4], [2, 4]))
@pytest.mark.parametrize(
    "columns", [["sex"], ["race"], ["race", "sex"], ["age"]], ids=str
)
def test_all_equals_the_definition(columns, n_classes):
    X, y = make_biased_classification(
        60, n_classes=n_classes, direct_bias=4, random_state=0
    )
    model = LogisticRegression(max_iter=2000).fit(X, y)
    expected = reference.risk(model, X, columns)
    assert expected.any()
    weights = 1 + np.arange(60) % 5

    def risk(**options):
        return discriminative_risk(
            model, X, sensitive_columns=columns, max_alternatives=None, **options
        )

    assert_allclose(risk(reduce=None), expected)
    assert risk() == pytest.approx(expected.mean())
    assert risk(sample_weight=weights) == pytest.approx(
        np.average(expected, weights=weights)
    )
    assert risk(reduce="any") == pytest.approx(
        reference.risk(model, X, columns, np.any).mean()
    )


def test_a_row_of_weight_zero_is_absent(data):
    X, y = data
    model, kept = tree(X, y), X["race"] != 1
    assert discriminative_risk(
        model, X, sensitive_columns=["sex", "race"], sample_weight=kept
    ) == pytest.approx(
        discriminative_risk(model, X[kept], sensitive_columns=["sex", "race"])
    )
    with pytest.raises(ValueError, match="only one value"):
        discriminative_risk(model, X, sensitive_columns="sex", sample_weight=X["sex"])


def test_sampled_alternatives_are_repeatable_and_unbiased(data):
    X, y = data
    X = X.assign(age=X["age"].round()).to_numpy()
    model = LogisticRegression(max_iter=2000).fit(X, y)

    def risk(**options):
        return discriminative_risk(model, X, sensitive_columns=2, **options)

    assert risk() == risk() != risk(random_state=1)
    exact = risk(max_alternatives=None)
    for options in ({"max_alternatives": 3}, {"perturbation": "random"}):
        draws = [risk(random_state=seed, **options) for seed in range(100)]
        assert abs(np.mean(draws) - exact) < 3 * np.std(draws) / 10


@pytest.mark.parametrize("probability", [0.3, 1.0])
def test_random_changes_each_attribute_with_the_given_probability(probability):
    X = np.random.default_rng(0).integers([2, 3], size=(20_000, 2))
    model = tree(X, X[:, 0] * 3 + X[:, 1])
    risk = discriminative_risk(
        model,
        X,
        sensitive_columns=[0, 1],
        perturbation="random",
        change_probability=probability,
    )
    assert risk == pytest.approx(1 - (1 - probability) ** 2, abs=0.01)


def test_a_callable_may_write_to_its_argument(data):
    X, y = data
    model, before = tree(X, y), X.copy()

    def flip(X, random_state):
        X["sex"] = 1 - X["sex"]
        return X

    def flip_and_back(X, random_state):
        yield flip(X, random_state)
        yield flip(X, random_state)

    def risk(perturbation):
        return discriminative_risk(
            model, X, sensitive_columns=None, perturbation=perturbation
        )

    expected = discriminative_risk(model, X, sensitive_columns="sex")
    assert risk(flip) == expected > 0
    assert (
        risk(flip_and_back)
        == risk(lambda X, rng: [X.copy(), flip(X, rng)])
        == expected / 2
    )
    pd.testing.assert_frame_equal(X, before)
    for wrong in (lambda X, rng: None, lambda X, rng: X[:5], lambda X, rng: []):
        with pytest.raises(ValueError, match="perturbation must return"):
            risk(wrong)
