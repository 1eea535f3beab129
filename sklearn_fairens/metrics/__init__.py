"""Measures of unfairness, their bounds, and scorers.

The names in `__all__` are public. The other imports are for the packages above this one
alone: the criterion that each name stands for, and what the report and the plots show.
"""

from ._bounds import (
    BOUNDS,
    OracleBounds,
    both_bounds,
    oracle_bounds,
    tandem_risk_matrix,
)
from ._group import (
    demographic_parity_difference,
    demographic_parity_ratio,
    equal_opportunity_difference,
    equal_opportunity_ratio,
    equalized_odds_difference,
    equalized_odds_ratio,
    predictive_parity_difference,
    selection_rate,
)
from ._hfm import HFM_FORMS, hfm, set_distance
from ._names import CRITERIA, RISK, WEIGHTED, as_criterion
from ._pac import pac_bound
from ._risk import (
    average_discriminative_risk,
    discriminative_risk,
    discriminative_risk_difference,
)
from ._scorer import FairnessScorer, make_fairness_scorer
from ._weighted import (
    weighted_demographic_parity,
    weighted_disparate_impact,
    weighted_equalized_odds,
)

__all__ = [
    "average_discriminative_risk",
    "demographic_parity_difference",
    "demographic_parity_ratio",
    "discriminative_risk",
    "discriminative_risk_difference",
    "equal_opportunity_difference",
    "equal_opportunity_ratio",
    "equalized_odds_difference",
    "equalized_odds_ratio",
    "hfm",
    "make_fairness_scorer",
    "oracle_bounds",
    "pac_bound",
    "predictive_parity_difference",
    "selection_rate",
    "set_distance",
    "tandem_risk_matrix",
    "weighted_demographic_parity",
    "weighted_disparate_impact",
    "weighted_equalized_odds",
]


def __dir__() -> list[str]:
    return __all__
