"""Find the deterministic rule with the least loss within limits.

`RuleSolver` searches a `RuleSet`; its module states the problem. `_imitation` has
the steps that make a student of a rule meet the limits too.
"""

from ._imitation import best_cut_off, repriced, target_temperature
from ._line import TIE
from ._prices import further_inside
from ._rules import CandidateRule, Membership, RuleSet, cheapest_class
from ._solver import RuleSolver, without_group_limits
