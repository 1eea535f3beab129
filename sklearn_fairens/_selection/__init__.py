"""Which rows fit, choose and certify; losses; and limits met or not.

An estimator reads its parameters as a `SelectionProblem`, and splits the rows by a
`RowPlan`. A `SelectionSet` measures a model as a `Result`, and a `Goal` ranks those.
Then `report_limits` or a `Certifier` gives the table of limits.
"""

from ._aims import (
    MEMBER_SHARE,
    NETWORK_SHARE,
    RULE_SHARE,
    STUDENT_SHARE,
    VOTE_SHARE,
    aim_inside,
)
from ._certificate import Certifier
from ._constant import (
    RARE_SHARE,
    is_constant,
    minority_share,
    warn_if_worse_than_constant,
)
from ._cross_fitting import BIAS_MARGIN, CrossFitting, with_needed_checks
from ._goal import (
    Constraint,
    Evaluations,
    Goal,
    Objective,
    pareto_indices,
    read_constraints,
)
from ._loss import LOSSES, counts_mistakes, is_default_loss, unit_costs
from ._new_rows import (
    Forecast,
    forecast,
    is_part_of_the_loss,
    warn_of_wide_intervals,
    with_new_rows,
)
from ._plan import RowPlan
from ._problem import FAIRNESS_CONSTRAINTS, LIMIT_CONSTRAINTS, SelectionProblem
from ._results import (
    TradeOff,
    describe_unmet,
    estimates_only,
    limits_table,
    report_limits,
    warn_of_empty_figures,
)
from ._set import Result, SelectionSet
from ._splitters import is_sorted
from ._training_rows import has_few_parameters, memorises, warn_of_training_rows
