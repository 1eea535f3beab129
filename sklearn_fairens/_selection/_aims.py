"""The one rule for aiming inside a limit.

What meets a limit exactly on some rows breaks it on half of all others, so a search
aims at less unfairness than is allowed. It gets the aim that it asks for, but gives up
at most a share of the criterion's `max_margin`, as that costs accuracy. With 0.04
allowed and a share of 0.1, it aims no lower than 0.036.
"""

import numpy as np

from ._goal import Objective

# The best of many votes is partly the luckiest, so new rows widen its gaps a little.
VOTE_SHARE = 0.1
# An ensemble's members must land on both sides of a limit, for its vote to blend them.
MEMBER_SHARE = 0.25
# A network's gap swings around its aim from one epoch to the next.
NETWORK_SHARE = 0.1
# A rule's true counts jump past the smooth ones. It asks for more only after a miss.
RULE_SHARE = 0.5
# A student's gaps jump about from one fit to the next, and most should land inside.
STUDENT_SHARE = 0.05


def aim_inside(
    objective: Objective, allowed: float, share: float | None, asked: float = -np.inf
) -> float:
    """Return the unfairness to aim at. With no `share`, any possible value will do."""
    if share is None:
        return float(np.fmax(asked, objective.best))
    return float(
        np.fmax(asked, allowed - share * objective.criterion.max_margin(allowed))
    )
