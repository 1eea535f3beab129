"""From any X to its sensitive attributes and its perturbed rows."""

from ._attributes import (
    MAX_DISCRETE_VALUES,
    Attribute,
    attributes_in,
    check_unread,
    intersect,
    missing_rows,
    refuse_missing,
)
from ._columns import locate_columns
from ._hiding import blinded, fill_columns, restore_columns, row_values
from ._perturbation import (
    PERTURBATION_CONSTRAINTS,
    Perturbation,
    PerturbedData,
    perturb,
    unperturbed,
)
from ._resolution import Attributes, attributes_from, read_attributes
from ._tables import (
    as_array,
    as_column,
    as_table,
    column_names,
    get_column,
    is_frame,
    is_text,
    native_columns,
    replace_columns,
    take_rows,
)
