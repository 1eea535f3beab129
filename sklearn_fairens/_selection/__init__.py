"""Rows to selection on, losses, limits met or not, and certificates."""

from ._certificate import Certifier
from ._constant import warn_if_worse_than_constant
from ._cross_fitting import CrossFitting, fit_on_rows, with_repeats
from ._goal import (
    Constraint,
    Evaluations,
    Goal,
    Objective,
    pareto_indices,
    read_constraints,
)
from ._loss import LOSSES, MeanCost, is_error, unit_costs
from ._new_rows import (
    Forecast,
    forecast,
    is_part_of_the_loss,
    warn_of_wide_intervals,
    with_new_rows,
)
from ._problem import FAIRNESS_CONSTRAINTS, LIMIT_CONSTRAINTS, SelectionProblem
from ._results import (
    describe_unmet,
    estimates_only,
    limits_table,
    report_limits,
    warn_of_empty_figures,
)
from ._row_groups import RowGroups
from ._set import Result, SelectionSet
from ._splitters import hold_out, is_sorted
from ._training_rows import memorises, warn_of_training_rows
