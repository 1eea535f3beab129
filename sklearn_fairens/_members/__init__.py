"""From any ensemble to its members, their weights and their votes."""

from ._committee import (
    Committee,
    EnsembleInput,
    encode,
    member_labels,
    vote_labels,
    vote_shares,
    vote_totals,
)
from ._defaults import default_booster, default_forest, function_step, relative_weights
from ._fitting import classes_with, fit_clone, is_frozen, seeded_clone
from ._predicting import MemberVotes, decisions, member_outputs, predict_members
from ._routing import Metadata, RoutingMixin, check_groups
from ._table import (
    WORD,
    ProbabilityTable,
    VoteTable,
    check_probabilities_fit,
    check_tandem_fits,
    pack,
    pack_labels,
    unpack,
    unpack_labels,
)
from ._trees import tree_of
from ._unpack import (
    check_votable,
    committee_of,
    is_classifier_instance,
    take_apart,
    unwrap,
)
