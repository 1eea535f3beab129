"""The harmonic fairness measure via manifolds (HFM) and distances between groups.

`HFM_FORMS` has a function for each form alone, for scorers.
"""

from ._functions import HFM_FORMS, hfm, set_distance
