"""Find the deterministic rule with the least loss within limits; see `_solver`."""

from ._line import TIE
from ._rules import Candidate, RuleSet, decide
from ._solver import RuleSolver

__all__ = ["TIE", "Candidate", "RuleSet", "RuleSolver", "decide"]
