"""A metric other than the Euclidean one, as scikit-learn's neighbours take it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.neighbors import VALID_METRICS, NearestNeighbors

from ...._utils import Array

# The last two are placeholders that name no metric.
METRIC_NAMES = set().union(*VALID_METRICS.values()) - {"precomputed", "pyfunc"}
_ON_BOOLEANS = (
    "dice",
    "jaccard",
    "rogerstanimoto",
    "russellrao",
    "sokalmichener",
    "sokalsneath",
    "yule",
)
_PARAMETERS = {"minkowski": {"p", "w"}, "seuclidean": {"V"}, "mahalanobis": {"VI"}}


@dataclass(frozen=True)
class OtherMetric:
    """`labelled` tells whether a class label is one more coordinate of the points."""

    metric: str | Callable[..., float]
    params: Mapping[str, Any]
    labelled: bool

    def nearest(self, queries: Array, candidates: Array) -> Array:
        """Return each query's distance to the nearest candidate."""
        self._check_shapes(queries.shape[1])
        if self.metric in _ON_BOOLEANS:
            queries = self._as_booleans(queries)
            candidates = self._as_booleans(candidates)
        params = dict(self.params)
        power = 2 if callable(self.metric) else params.pop("p", 2)
        # Trees are sure only for norms: "dice", say, breaks the triangle inequality.
        is_norm = self.metric in VALID_METRICS["kd_tree"]
        only_tree = (
            not callable(self.metric) and self.metric not in VALID_METRICS["brute"]
        )
        search = NearestNeighbors(
            n_neighbors=1,
            algorithm="auto" if is_norm or only_tree else "brute",
            metric=self.metric,
            p=None if "p" in params else power,
            metric_params=params or None,
        )
        distances = search.fit(candidates).kneighbors(queries)[0].ravel()
        # A search that met nothing but NaN reports the largest float.
        if not ((distances >= 0) & (distances < np.sqrt(np.finfo(float).max))).all():
            raise ValueError(
                f"metric={self.metric!r} gives some rows no finite, non-negative "
                "distance, as 'correlation' does for a row of equal values. Drop "
                "those rows, or choose another metric."
            )
        return distances

    def _check_shapes(self, width: int) -> None:
        """scikit-learn reads past the end of a matrix that is too small."""
        shapes = {"w": (width,), "V": (width,), "VI": (width, width)}
        for name in [] if callable(self.metric) else shapes.keys() & self.params.keys():
            if np.shape(self.params[name]) != shapes[name]:
                raise ValueError(
                    f"metric_params[{name!r}] must have the shape {shapes[name]}, got "
                    f"{np.shape(self.params[name])}. Give an entry for each "
                    "coordinate, in this order: the one-hot encoded text columns, the "
                    "other non-sensitive columns, and the label."
                )

    def _as_booleans(self, points: Array) -> Array:
        booleans = points.astype(bool)
        if (booleans != points).any():
            raise ValueError(
                f"metric={self.metric!r} compares coordinates of 0 and 1, but X or the "
                "target has other numbers. Bin them, or choose another metric."
            )
        return booleans


def read_metric(
    metric: str | Callable[..., float], params: Mapping[str, Any] | None, labelled: bool
) -> OtherMetric | None:
    """Return None for the Euclidean metric, which has faster searches of its own."""
    params = params or {}
    if callable(metric):
        return OtherMetric(metric, params, labelled)
    metric = "minkowski" if metric == "p" else metric
    known = _PARAMETERS.get(metric, set())
    if set(params) - known or (metric != "minkowski" and known - set(params)):
        raise ValueError(
            f"metric={metric!r} takes {sorted(known) or 'nothing'} in metric_params, "
            f"got {sorted(params)}. 'minkowski' takes a power p and weights w, "
            "'seuclidean' needs variances V, and 'mahalanobis' inverse covariance VI."
        )
    plain = metric == "minkowski" and params.get("p", 2) == 2 and "w" not in params
    if plain or metric in ("euclidean", "l2"):
        return None
    return OtherMetric(metric, params, labelled)
