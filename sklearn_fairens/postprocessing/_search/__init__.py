"""Find the deterministic rule with the least loss within limits.

`RuleSolver` searches a `RuleSet`; its module states the problem.
"""

from ._line import TIE
from ._rules import CandidateRule, Membership, RuleSet, cheapest_class
from ._solver import RuleSolver
