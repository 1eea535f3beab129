"""The criterion that each metric's name stands for."""

from .._measurement import Criterion, WeightedDifference, WeightedRatio
from .._utils import nearest_names
from ..criteria import Difference, DiscriminativeRisk, Overall, Ratio

RISK = "discriminative_risk"
_ODDS = ("true_positive_rate", "false_positive_rate")
WEIGHTED = {
    "weighted_demographic_parity": WeightedDifference("selection_rate"),
    "weighted_disparate_impact": WeightedRatio("selection_rate"),
    "weighted_equalized_odds": WeightedDifference(_ODDS[::-1]),
}
CRITERIA: dict[str, Criterion] = {
    RISK: DiscriminativeRisk(),
    "demographic_parity_difference": Difference("selection_rate"),
    "demographic_parity_ratio": Ratio("selection_rate"),
    "equal_opportunity_difference": Difference("true_positive_rate"),
    "equal_opportunity_ratio": Ratio("true_positive_rate"),
    "equalized_odds_difference": Difference(_ODDS),
    "equalized_odds_ratio": Ratio(_ODDS),
    "predictive_parity_difference": Difference("precision"),
    **WEIGHTED,
    "selection_rate": Overall("selection_rate"),
}


def as_criterion(criterion: str | Criterion) -> Criterion:
    """Return the criterion itself, or the one of that name."""
    if isinstance(criterion, Criterion):
        return criterion
    if not isinstance(criterion, str) or criterion not in CRITERIA:
        raise ValueError(
            f"{criterion!r} is not a criterion. The nearest names are "
            f"{nearest_names(criterion, CRITERIA)}; build any other from "
            "sklearn_fairens.criteria."
        )
    if isinstance(CRITERIA[criterion], Overall):
        raise ValueError(
            f"{criterion!r} could mean a gap between groups or a quota. Write "
            f"Difference({criterion!r}) for the gap, or Overall({criterion!r}) for the "
            "rate of all rows together."
        )
    return CRITERIA[criterion]
