"""`make test` runs a sample of each simulation, and `make test-long` all of it."""

import os

import pytest

LONG = bool(os.environ.get("FAIRENS_LONG"))
QUICK_SEEDS = 4
long_only = pytest.mark.skipif(not LONG, reason="it runs in make test-long")


def sized(quick, long):
    """Return the size or the cases for this run."""
    return long if LONG else quick
