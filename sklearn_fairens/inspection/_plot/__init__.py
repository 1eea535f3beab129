"""x"""

from ._bounds import BoundsDisplay
from ._pareto import ParetoFrontDisplay
from ._rates import GroupRatesDisplay
