"""What each estimator says of itself holds on the rule's hard problems."""

import pytest

from ..sizes import sized
from .hard_problem_trials import CLEARLY_WORSE, ESTIMATORS, trial

# The quick ones have rare positives and a ratio limit, which selecting everyone meets.
SEEDS = sized([20, 33], range(28))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_unseen_rows_bear_out_what_an_estimator_says(name):
    trials = [trial(name, seed) for seed in SEEDS]
    for found in trials:
        assert found["warned"] or found["over a constant"] <= CLEARLY_WORSE
        assert found["selected"] <= 0.5 or found["positives"] >= 0.05
    covered = [found["covered"] for found in trials if "covered" in found]
    assert sum(covered) >= 0.93 * len(covered)
