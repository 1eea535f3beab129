"""The displays. Only drawing one imports matplotlib."""

from ._bounds import BoundsDisplay
from ._pareto import ParetoFrontDisplay
from ._rates import GroupRatesDisplay
