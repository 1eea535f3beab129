"""Searches among `Points` for each row's nearest neighbour in another group.

`distinct_rows` prepares one. The others are exact, sampled or by projection.
"""

from ._distinct_rows import DistinctRows, distinct_rows, number_points
from ._exact import exact_averages
from ._maximum import largest_distances
from ._metric import METRIC_NAMES, OtherMetric, read_metric
from ._nearby import search_nearby
from ._points import Points, rows_per_block, slices
from ._projection import draw_vectors, label_coordinates, projected_distances
from ._sampled import sampled_averages
