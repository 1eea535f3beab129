"""Members that meet limits, from a reduction to cost-sensitive classification."""

from ._floor import with_floor
from ._reduction import CostSensitiveReduction
from ._vote import MemberVote
