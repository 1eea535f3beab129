"""Estimators hold pandas objects, which skops does not take."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from sklearn_fairens._utils._storing import from_plain, to_plain

from ..contracts.subjects import ESTIMATORS, make_data
from ..contracts.test_inputs import output
from ..sizes import sized

(RULE,) = (s for s in ESTIMATORS if s.name == "FairDecisionClassifier-default")
TABLE = pd.DataFrame(
    {
        "float": [0.5, np.nan],
        "text": ["a", None],
        "objects": pd.Series([(1, 2), "b"], dtype=object),
        "nullable": pd.array([1, None], dtype="Int64"),
        "arrow": pd.array([1, None], dtype="int64[pyarrow]"),
        "ordered": pd.Categorical(["z", "a"], ["z", "unused", "a"], ordered=True),
        "bins": pd.cut([1, 9], [0, 5, 10]),
    }
)

# Default learners are slow to store, so a quick run has only those of the rule.
QUICK = {s.kind: s for s in reversed(ESTIMATORS)} | {"rule": RULE}


def through_skops(value):
    from skops import io

    stored = io.dumps(value)
    return io.loads(stored, trusted=io.get_untrusted_types(data=stored))


@pytest.mark.parametrize(
    "table",
    [
        TABLE.rename_axis(columns="positive class: 'a'"),
        TABLE.set_index(["float", "ordered"]),
        TABLE[:0],
        TABLE[[]],
    ],
)
def test_a_table_comes_back_as_it_was(table):
    assert_frame_equal(from_plain(through_skops(to_plain(table))), table)


def test_a_dtype_with_no_name_is_left_to_pickle():
    kind = pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))
    table = pd.DataFrame(
        {"a": pd.array(["x"], kind), "b": pd.to_datetime([0], utc=True)}
    )
    assert_frame_equal(from_plain(pickle.loads(pickle.dumps(to_plain(table)))), table)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "subject", sized([*QUICK.values()], ESTIMATORS), ids=lambda s: s.name
)
def test_every_estimator_survives_skops(subject):
    data = make_data()
    model = subject.fit(data)
    opened = through_skops(model)
    assert_array_equal(output(opened, data.X), output(model, data.X))
    for name, value in vars(model).items():
        if isinstance(value, pd.DataFrame):
            assert_frame_equal(getattr(opened, name), value)
