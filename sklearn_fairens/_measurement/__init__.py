"""From labels and groups to counts, rates, values and intervals.

`Predictions` holds the rows. A `Criterion` ties itself to them as a `Measurement`, and
`_criterion` declares all that other packages may ask of either. A new criterion
extends `GroupCriterion`, `RateCriterion` or `Criterion`: the first that fits.
"""

from ._by_group import GroupCriterion
from ._cells import (
    CELL_CONSTRAINTS,
    Cells,
    Continuous,
    GroupWeights,
    continuous_flags,
    make_cells,
)
from ._counts import (
    BlockCounts,
    Predictions,
    Repeats,
    Tally,
    class_costs,
    one_against_rest,
)
from ._criterion import Criterion, Limit, Measurement, as_limits, as_names
from ._each import StratifiedGap, WorstStratumMeasurement
from ._gaps import Gap, GapMeasurement
from ._groups import (
    TINY_GROUP,
    Groups,
    groups_apart,
    make_groups,
    refuse_identifier,
    warn_of_tiny_groups,
)
from ._intervals import Proportions, kl_upper_end, mean_interval
from ._labels import (
    Labels,
    check_lengths,
    encode_labels,
    factorize_labels,
    label_column,
    positive_classes,
)
from ._new_rows import Luck, describe_fewest_rows, new_rows_interval
from ._on_rates import (
    Linearization,
    RateCriterion,
    RateMeasurement,
    measure_predictions,
)
from ._overall import OverallMeasurement
from ._rates import RATES, SCORING_RATE, Rate, as_rate
from ._risk import RiskMeasurement, measure_model, perturb_for, row_risks
from ._scores import above_median
from ._simulation import Simulator, simulators
from ._uncertain import measure_uncertain
from ._weighted import WeightedDifference, WeightedMeasurement, WeightedRatio
from ._window import Window
