"""From any ensemble to its members, their weights and their votes.

`fit_clone` fits a user's estimator on `TrainingData`, `take_apart` gives a fitted one's
`Committee`, and `predict_members` fills the table of votes that every search reads.
"""

from ._columns_read import may_read, takes_any_order
from ._committee import (
    Committee,
    EnsembleInput,
    Member,
    encode,
    member_labels,
    vote_labels,
    vote_totals,
)
from ._defaults import (
    default_booster,
    default_forest,
    default_student,
    function_step,
)
from ._dropping import with_hidden, without_columns
from ._ensembles import (
    check_votable,
    committee_of,
    is_classifier_instance,
    is_regressor_instance,
    take_apart,
    unwrap,
)
from ._fitting import (
    check_takes_weights,
    classes_with,
    fit_clone,
    is_frozen,
    seeded_clone,
)
from ._narrowing import ColumnInUseError, Dropped
from ._plain import (
    DISTIL_IT,
    OnlyIfExportable,
    named_members,
    plain_copy,
    plain_vote,
    with_cut_off,
    with_plain_labels,
)
from ._plain_steps import plain_pipeline, with_plain_steps
from ._predicting import MemberVotes, decisions, member_outputs, predict_members
from ._routing import RoutingMixin, TrainingData, check_groups
from ._table import (
    WORD,
    ProbabilityTable,
    VoteTable,
    check_tandem_fits,
    pack,
    pack_labels,
    unpack,
    unpack_labels,
)
from ._text import missing_as_nan, read_text
from ._trees import leaves_of, node_values, rebuilt, steps_of, tree_of, with_leaves
