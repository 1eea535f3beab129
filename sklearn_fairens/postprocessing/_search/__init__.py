"""Find the deterministic rule with the least loss within limits; see `_solver`."""

from ._line import TIE
from ._rules import CandidateRule, Membership, RuleSet, cheapest_class
from ._solver import RuleSolver
