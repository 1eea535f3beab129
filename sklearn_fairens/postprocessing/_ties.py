"""Tell the user when tied scores keep a rule from reaching a quota."""

import numpy as np

from .._utils._validation import warn
from ..criteria._overall import Overall
from ..criteria._rates import RATES, as_rate
from ..exceptions import WeakModelWarning
from ._search import TIE, Candidate, RuleSet

# A quota counts as filled within this share of itself, or within this many rows.
_CLOSE_SHARE, _CLOSE_ROWS = 0.02, 3


def warn_of_ties(rules: RuleSet, chosen: Candidate, unlimited: Candidate) -> None:
    """Warn if a quota binds, and the rows that would fill it can't be told apart."""
    selection = rules.selection
    if len(selection.rows.positives) > 1:
        return
    (positive,), weights = selection.rows.positives, selection.label_weights.sum(axis=0)
    costs = rules.costs(chosen.rule)
    leads = np.delete(costs, positive, axis=1).min(axis=1) - costs[:, positive]
    selected = chosen.decisions == positive
    for objective, most in selection.goal.ceilings.items():
        quota = objective.criterion
        if (
            not isinstance(quota, Overall)
            or as_rate(quota.rate) != RATES["selection_rate"]
        ):
            continue
        wanted = objective.oriented(unlimited.result.measurements[objective].value)
        bound, share = (
            objective.oriented(most),
            chosen.result.measurements[objective].value,
        )
        close = max(_CLOSE_SHARE * bound, _CLOSE_ROWS / len(leads))
        if wanted <= most or abs(bound - share) <= close:
            continue
        nearest = leads[~selected].max() if share < bound else leads[selected].min()
        tied = weights @ (np.abs(leads - nearest) <= TIE) / weights.sum()
        if tied > abs(bound - share):
            warn(
                f"Ties keep the quota of {bound:.4g} from being filled exactly: "
                f"{share:.1%} are selected, and the {tied:.1%} of the rows next to the "
                "cut-off have one score. Equal scores get equal decisions. Use a finer "
                "score, or break the ties by a column of your choice.",
                WeakModelWarning,
            )
