"""What every package needs, with nothing about fairness in it.

Messages, checks of arguments, the rules for ties and bounds, sampling, progress, the
migration of released pickles, and the private imports from scikit-learn.
"""

from ._cluster import as_results_come, on_threads, sent_once
from ._inner_errors import UnreadableColumnError
from ._messages import in_words, nearest_names, short_repr, warn
from ._migrations import MigratingEstimator, register_aliases
from ._numerics import (
    TOLERANCE,
    divide,
    divide_or_zero,
    excess_over,
    find_root,
    first_least,
    rounded,
)
from ._progress import Progress, tracked
from ._sampling import draw_seed, evenly_spaced, ranked_rows, representative_rows
from ._sklearn import (
    BaseComposition,
    BaseSearchCV,
    HasMethods,
    Interval,
    InvalidParameterError,
    RealNotInt,
    StrOptions,
    validate_params,
)
from ._spelling import blanks, look_alikes, match_types, plain_spelling
from ._storing import StoresPlainly
from ._targets import check_target, check_weights, warn_of_labels
from ._typing import Array, Estimator, Seed, SensitiveColumns, Table
from ._validation import atomic_fit, copy_expected_columns, user_facing
