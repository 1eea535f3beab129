import pickle
import warnings

import numpy as np
import pytest

from .__main__ import compare
from .recording import all_cases, flatten


def recorded(path, case):
    path.write_bytes(pickle.dumps(("", {"case": dict(flatten(case))})))
    return path


def rates():
    return {"rates": np.array([0.1, np.nan])}


def warned():
    warnings.warn("Few rows.", stacklevel=1)
    return rates()


@pytest.mark.parametrize(
    ("other", "differs"),
    [
        (rates, False),
        (lambda: {"rates": np.array([np.nextafter(0.1, 1), np.nan])}, True),
        (lambda: rates() | {"more": None}, True),
        (lambda: rates()["absent"], True),
        (warned, True),
    ],
)
def test_any_change_is_a_difference(tmp_path, other, differs):
    old, new = recorded(tmp_path / "old", rates), recorded(tmp_path / "new", other)
    assert compare(old, new) == differs


def test_every_case_can_be_built():
    assert all(map(callable, all_cases().values()))
