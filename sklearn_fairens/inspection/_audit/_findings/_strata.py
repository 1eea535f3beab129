"""Choose the strata that a finding about a changing gap names, and dates it by."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...._utils import Array
from ._comparison import Comparison
from ._method import AuditMethod
from ._segmentation import difference_p, standing_out

# With a smaller share of the strata, those with the narrowest gap are the exception.
_USUAL_SHARE = 0.1
# A small stratum with under this share of the usual evidence joins a run by luck.
_NEGLIGIBLE = 0.1


@dataclass(frozen=True, eq=False)
class Change:
    """A gap that differs between strata, of which the `telling` hold evidence on it.

    `steps` is 0 in the usual strata. It counts up where the group's odds stand out as
    higher, and down where as lower.
    """

    comparison: Comparison
    steps: Array
    telling: Array
    level: float

    @classmethod
    def of(cls, test: Comparison, method: AuditMethod) -> "Change":
        order, level = method.in_order(test.sample.strata or ()), 1 - method.confidence
        steps = np.zeros(len(order), dtype=np.intp)
        steps[order] = standing_out(test.in_order(method), method.is_ordered, level)
        telling = _telling(test, steps, level)
        marks = steps[order][telling[order]]
        usual = _narrowest(test, steps, telling)
        n_runs = 1 + np.count_nonzero(np.diff(marks))
        is_stepwise = method.is_ordered and n_runs == len(set(marks))
        # The wider gaps are the news, even where most strata have them.
        if is_stepwise or np.mean(marks == usual) >= _USUAL_SHARE:
            steps -= usual
        return cls(test, steps * telling, telling, level)

    def first_unlike(self, marked: Array, beyond: Sequence[int]) -> int | None:
        """Go along the strata `beyond` until they are shown to differ from the marked.

        Return the stratum at which they are, or None if they never are.
        """
        pair, inside = self.comparison.pair, np.flatnonzero(marked)
        telling = np.array([stratum for stratum in beyond if self.telling[stratum]])
        n_tried = 0
        while n_tried < len(telling):
            n_tried = max(1, 2 * n_tried)
            if difference_p(pair, telling[:n_tried], inside)[0] <= self.level:
                return int(telling[:n_tried][-1])
        return None


def _telling(test: Comparison, steps: Array, level: float) -> Array:
    """Mark the strata that are large enough to be on one side, or stand out alone."""
    pair = test.pair
    telling, evidence = pair.is_informative, pair.excess()[1]
    # The parts' typical strata, by their evidence and not by their number.
    typical = min(
        np.average(evidence[part], weights=evidence[part])
        for part in (telling & (steps == step) for step in np.unique(steps[telling]))
    )
    usual = np.flatnonzero(telling & (steps == 0))
    for stratum in np.flatnonzero(test.small & (evidence < _NEGLIGIBLE * typical)):
        telling[stratum] = (
            steps[stratum] != 0
            and difference_p(pair, np.array([stratum]), usual)[0] * len(steps) <= level
        )
    return telling


def _narrowest(test: Comparison, steps: Array, telling: Array) -> int:
    """Return the step in whose strata the two rates are nearest to each other."""
    found = np.unique(steps[telling])
    parts = [telling & (steps == step) for step in found]
    rates = np.array([test.rates(test.steady(part)) for part in parts])
    return int(found[np.argmax(rates.min(axis=1) / rates.max(axis=1))])
