"""From an audit's arguments to its rows: arrays, a frame of any engine, or counts.

`read_columns` brings the `Arguments` into memory, as counts where that is enough.
`AuditedRows` encodes them, and splits them into each `Grouping` that is compared.
"""

from ._arguments import Arguments
from ._frames import read_columns
from ._outcomes import decided_classes
from ._rows import AuditedRows, Grouping
from ._scores import Scores
