"""Searches for each row's nearest neighbor in another group."""

from ._distinct_rows import DistinctRows, distinct_rows, number_points
from ._exact import exact_averages
from ._maximum import largest_distances
from ._metric import METRIC_NAMES, OtherMetric, read_metric
from ._nearby import search_nearby
from ._points import Points, rows_per_block, slices
from ._projection import draw_vectors, label_coordinates, projected_distances
from ._sampled import sampled_averages
