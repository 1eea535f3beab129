"""Select enough rows for a ratio of selection rates to mean something.

With rare positives, the least error comes from selecting a handful of rows or none.
Their ratio is undefined or a matter of luck, and no price on a group changes that.
"""

from dataclasses import replace

import numpy as np

from ..._measurement import RATES, GapMeasurement
from ..._selection import Constraint, Objective, SelectionSet
from ..._sensitive import Attributes
from ...criteria import Overall

# A floor adds at most this much to the error, however small a group is.
_HIGHEST_FLOOR = 0.02
_SELECTED = RATES["selection_rate"]


def with_floor(selection: SelectionSet, attributes: Attributes) -> SelectionSet:
    """Add a least overall selection rate to the goal, if a ratio needs one."""
    floor = min(_needed(selection), _highest(selection))
    if floor <= 0:
        return selection
    criterion, goal = Overall(_SELECTED.name), selection.goal
    objective = Objective(criterion, True, repr(criterion))
    goal = replace(
        goal,
        objectives=tuple(dict.fromkeys([*goal.objectives, objective])),
        constraints=(*goal.constraints, Constraint(objective, 1 - floor)),
    )
    added = {objective: criterion.measure(selection.rows, attributes)}
    return replace(
        selection, goal=goal, measurements={**selection.measurements, **added}
    )


def _needed(selection: SelectionSet) -> float:
    """Return the rate at which a ratio's standard error is no more than it may fall.

    For two counts of h that error is sqrt(2 / h), so four fifths needs 50 rows of the
    smallest group.
    """
    needed = 0.0
    for objective, allowed in selection.goal.max_unfairness.items():
        measured = selection.measurements[objective]
        if (
            isinstance(measured, GapMeasurement)
            and measured.criterion.is_ratio
            and _SELECTED in measured.criterion.rates
            and allowed < 1
        ):
            kept = measured.groups.kept
            smallest = np.bincount(measured.cells % len(kept))[kept].min()
            needed = max(needed, 2 / (smallest * allowed**2) if allowed else np.inf)
    return needed


def _highest(selection: SelectionSet) -> float:
    """Return the highest floor that stays clear of the limits that were given."""
    highest = _HIGHEST_FLOOR if len(selection.rows.positives) == 1 else 0.0
    for objective, allowed in selection.goal.max_unfairness.items():
        if not isinstance(objective.criterion, Overall):
            continue
        if objective.criterion.rates != [_SELECTED]:
            return 0.0  # A limit on precision, say, may need fewer than any floor.
        if not objective.higher_is_better:
            highest = min(highest, allowed / 2)
    return highest
