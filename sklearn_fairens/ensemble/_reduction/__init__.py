"""Members that meet limits, from a reduction to cost-sensitive classification.

`CostSensitiveReduction` fits them one by one, and `MemberVote` weighs them.
"""

from ._floor import with_floor
from ._reduction import AimsAfter, CostSensitiveReduction, FoldModels
from ._vote import MemberVote
