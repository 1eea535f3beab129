"""Leave out the tutorial where scikit-learn grows another forest than it shows."""

import pytest
import sklearn
from packaging.version import Version


def pytest_runtest_setup(item):
    if item.name == "tutorial.rst" and Version(sklearn.__version__) < Version("1.9"):
        pytest.skip("its figures need scikit-learn 1.9's forest with class weights")
