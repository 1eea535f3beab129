"""The harmonic fairness measure via manifolds (HFM) and distances between groups."""

from ._functions import HFM_FORMS, hfm, set_distance
