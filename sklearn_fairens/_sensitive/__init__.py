"""From any X to its sensitive attributes and its perturbed rows.

`Attributes` finds each `Attribute`, `perturb` makes the `PerturbedData` on which a risk
is measured, and `blinded` hides attributes from a model. The functions of `_tables`
read and write any frame, array or sparse matrix.
"""

from ._attributes import (
    MAX_DISCRETE_VALUES,
    Attribute,
    attributes_in,
    check_unread,
    factorize,
    intersect,
    missing_rows,
    named_columns,
    read_column,
    refuse_missing,
)
from ._columns import locate_columns
from ._hiding import (
    HideColumns,
    blinded,
    fill_columns,
    restore_columns,
    row_values,
)
from ._perturbation import (
    PERTURBATION_CONSTRAINTS,
    Perturbation,
    PerturbationOptions,
    PerturbedData,
    perturb,
    perturb_columns,
    unperturbed,
)
from ._resolution import Attributes, columns_named_like, read_attributes
from ._tables import (
    as_array,
    as_column,
    as_table,
    column_labels,
    column_names,
    get_column,
    is_frame,
    is_text,
    native_columns,
    read_numbers,
    replace_columns,
    take_columns,
    take_rows,
    with_floats,
)
from ._warnings import USE_PROBABILITIES, look_like_probabilities, warn_of_probabilities
