"""Rates: ratios of two sums of confusion counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .._utils import Array, nearest_names

# In the order of a flattened table of true by predicted.
_OUTCOMES = ("tn", "fp", "fn", "tp")


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Rate:
    """A rate of your own, made from counts of right and wrong decisions.

    Use it where none of the named rates below says what you want to compare, such as
    the cost of the mistakes per person. A :class:`Difference`, a :class:`Ratio` and
    :class:`Overall` take it in place of a name. Read more in :doc:`/criteria`.

    Each row is one of four outcomes: a true positive ("tp": predicted positive,
    rightly), a false positive ("fp": predicted positive, wrongly), a true negative
    ("tn") or a false negative ("fn"). A rate divides one weighted sum of their counts
    by another. With n for the number of all rows, these rates are known by name:

    =========================== ================
    "selection_rate"            (tp + fp) / n
    "true_positive_rate"        tp / (tp + fn)
    "false_positive_rate"       fp / (fp + tn)
    "true_negative_rate"        tn / (fp + tn)
    "false_negative_rate"       fn / (tp + fn)
    "precision"                 tp / (tp + fp)
    "negative_predictive_value" tn / (tn + fn)
    "accuracy"                  (tp + tn) / n
    "error_rate"                (fp + fn) / n
    =========================== ================

    One more name, "scoring_rate", is for scores and not for decisions. It is the share
    of a group whose score is above the median of all rows.

    Parameters
    ----------
    name : str
        What tables and messages call the rate.
    numerator, denominator : dict
        The factor by which to multiply each count, under the keys "tp", "fp", "fn" and
        "tn". A count that is left out has the factor 0. So precision has the numerator
        ``{"tp": 1}`` and the denominator ``{"tp": 1, "fp": 1}``. A factor may be
        negative only in the numerator, and only for a count that is in the denominator
        too.

    Examples
    --------
    A false positive costs 1, and a false negative 5. Group "a" has one false negative
    among two people, which is 2.5 a person. Group "b" has one false positive, which is
    0.5 a person:

    >>> from sklearn_fairens.criteria import Difference, Rate
    >>> cost = Rate("cost", {"fp": 1, "fn": 5}, {"tp": 1, "fp": 1, "fn": 1, "tn": 1})
    >>> Difference(cost)([1, 0, 1, 0], [0, 0, 1, 1], sensitive_features=list("aabb"))
    2.0
    """

    name: str
    _terms: tuple[tuple[tuple[str, float], ...], ...]
    # Those of the numerator and of the denominator, each by true and predicted.
    factors: Array

    def __init__(
        self,
        name: str,
        numerator: Mapping[str, float],
        denominator: Mapping[str, float],
    ) -> None:
        for part in numerator, denominator:
            if not (
                isinstance(name, str)
                and isinstance(part, Mapping)
                and set(part) <= set(_OUTCOMES)
                and all(isinstance(f, Real) and np.isfinite(f) for f in part.values())
                and any(part.values())
            ):
                raise ValueError(
                    "A Rate takes a name and two dicts from 'tp', 'fp', 'fn' or 'tn' "
                    f"to finite numbers that are not all 0; got {name!r} and {part!r}."
                )
        vars(self).update(
            name=name, _terms=(tuple(numerator.items()), tuple(denominator.items()))
        )
        factors = [[p.get(o, 0) for o in _OUTCOMES] for p in (numerator, denominator)]
        above, below = vars(self)["factors"] = np.array(factors, float).reshape(2, 2, 2)
        if (below < 0).any() or (above[below == 0] < 0).any():
            raise ValueError(
                f"{self!r} has a negative factor that would leave the rate with no "
                "lowest value. Use negative factors only in the numerator, for counts "
                "that are in the denominator too."
            )

    @property
    def numerator(self) -> dict[str, float]:
        """The factor of each count above the line."""
        return dict(self._terms[0])

    @property
    def denominator(self) -> dict[str, float]:
        """The factor of each count below the line."""
        return dict(self._terms[1])

    def __repr__(self) -> str:
        return f"Rate({self.name!r}, {self.numerator}, {self.denominator})"

    def __reduce__(self) -> tuple:
        return type(self), (self.name, self.numerator, self.denominator)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rate) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple:
        return (self.name, *self.factors.ravel().tolist())

    def sums(self, outcomes: Array) -> Array:
        """Return the numerators and the denominators of outcomes (..., 2, 2)."""
        sums = self.factors.reshape(2, 4) @ outcomes.reshape(-1, 4).T
        return sums.reshape(2, *outcomes.shape[:-2])

    @property
    def value_range(self) -> tuple[float, float]:
        above, below = self.factors
        values = above[below > 0] / below[below > 0]
        return values.min(), np.inf if above[below == 0].any() else values.max()

    @property
    def reads_labels(self) -> bool:
        return bool((self.factors[:, 0] != self.factors[:, 1]).any())

    @property
    def conditions_on_prediction(self) -> bool:
        """Whether the denominator counts by prediction, as that of precision does."""
        negative, positive = self.factors[1]
        return bool((negative == positive).all() and negative[0] != negative[1])

    @property
    def mixes_labels(self) -> bool:
        """Whether groups with equal error rates still differ by their base rates."""
        return self.reads_labels and bool(self.factors.any(axis=(0, 2)).all())

    @property
    def rises_when_right(self) -> bool:
        """Whether right decisions count for more than wrong ones, as in accuracy."""
        (tn, fp), (fn, tp) = self.factors[0]
        return bool(tp >= fn and tn >= fp and tp + tn > fp + fn)


_ALL = dict.fromkeys(_OUTCOMES, 1)
RATES = {
    rate.name: rate
    for rate in (
        Rate("selection_rate", {"tp": 1, "fp": 1}, _ALL),
        Rate("true_positive_rate", {"tp": 1}, {"tp": 1, "fn": 1}),
        Rate("false_positive_rate", {"fp": 1}, {"fp": 1, "tn": 1}),
        Rate("true_negative_rate", {"tn": 1}, {"fp": 1, "tn": 1}),
        Rate("false_negative_rate", {"fn": 1}, {"tp": 1, "fn": 1}),
        Rate("precision", {"tp": 1}, {"tp": 1, "fp": 1}),
        Rate("negative_predictive_value", {"tn": 1}, {"tn": 1, "fn": 1}),
        Rate("accuracy", {"tp": 1, "tn": 1}, _ALL),
        Rate("error_rate", {"fp": 1, "fn": 1}, _ALL),
    )
}
# The selection rate of a cut-off at the median score.
SCORING_RATE = Rate("scoring_rate", {"tp": 1, "fp": 1}, _ALL)
_BY_NAME = RATES | {SCORING_RATE.name: SCORING_RATE}


def as_rate(rate: str | Rate) -> Rate:
    """Return the rate itself, or the one of that name."""
    if isinstance(rate, Rate):
        return rate
    if not isinstance(rate, str) or rate not in _BY_NAME:
        raise ValueError(
            f"{rate!r} is not a rate. The nearest names are "
            f"{nearest_names(rate, _BY_NAME)}; define any other with Rate."
        )
    return _BY_NAME[rate]
