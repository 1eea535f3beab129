import gc

import numpy as np
import pandas as pd
import pytest

from sklearn_fairens.datasets import make_biased_classification

from .sizes import LONG, QUICK_SEEDS


def pytest_collection_modifyitems(items):
    """Give a property test its first seeds only, in a quick run."""

    def seed_of(item):
        return item.callspec.params.get("seed", 0) if hasattr(item, "callspec") else 0

    items[:] = [item for item in items if LONG or seed_of(item) < QUICK_SEEDS]


def pytest_collection_finish():
    # Collections would otherwise walk all that the imports made, again and again.
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def data():
    """Numeric columns: sex, race, age, proxy and four fair features."""
    return make_biased_classification(400, direct_bias=2, random_state=0)


@pytest.fixture
def raw(data):
    """The same rows as they come from a file: text, and an index out of order."""
    X, y = data
    X = X.assign(
        sex=np.array(["Female", "Male"])[X["sex"]],
        race=np.array(["a", "b", "c"])[X["race"]],
    )
    y = pd.Series(np.array(["no", "yes"])[y])
    X.index = y.index = np.arange(len(X))[::-1] * 3
    return X, y
