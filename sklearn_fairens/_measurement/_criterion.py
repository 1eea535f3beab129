"""The protocols of a criterion and of its measurement, and the limits on a criterion.

A `Criterion` holds no data. Tied to some rows, it becomes a `Measurement`. Metrics,
scorers, searches, certificates and reports know the two only by what is declared here.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np

from .._sensitive import Attributes
from .._utils import Array, InvalidParameterError
from ._counts import BlockCounts, Predictions
from ._rates import Rate
from ._simulation import Simulator

_NO_RANGE = (
    "A range such as 0.1 <= criterion <= 0.2 is not one limit; where both ends make "
    "sense, list two: [criterion >= 0.1, criterion <= 0.2]."
)


@dataclass(frozen=True)
class Measurement(ABC):
    """A criterion tied to some rows and their predictions.

    A subclass defines `value` and `values`. The defaults claim nothing: with no
    `interval` of its own, a limit can't be certified, and an audit "cannot tell".
    """

    criterion: Any
    rows: Predictions

    def of(self, predicted: Array) -> Self:
        """Measure other predictions (copies, rows) of the same rows."""
        return replace(self, rows=replace(self.rows, predicted=predicted))

    def subset(self, rows: Array) -> Self:
        return replace(self, rows=self.rows.subset(rows))

    def unweighted(self) -> Self:
        return replace(self, rows=replace(self.rows, sample_weight=None))

    @property
    def cells(self) -> Array | None:
        """Each row's cell, if the criterion tells rows apart."""
        return None

    @property
    @abstractmethod
    def value(self) -> float:
        """The criterion's value, or NaN if nothing can be compared."""

    @abstractmethod
    def values(self, counts: BlockCounts) -> Array:
        """Return the value for each of many models."""

    def interval(self, tail: float, simulator: Simulator) -> tuple[float, float]:
        """Return two ends, each of which fails with chance `tail`."""
        return self.criterion.value_range

    @property
    def has_interval(self) -> bool:
        return type(self).interval is not Measurement.interval

    def noise_floor(self, simulator: Simulator) -> float:
        """Return the mean value of a perfectly fair classifier on such rows, or NaN."""
        return np.nan

    def worst_end(self, tail: float, at_least: bool, simulator: Simulator) -> float:
        """Return the end that a limit is tested by: the lower one for `at_least`."""
        return self.interval(tail, simulator)[0 if at_least else 1]

    @property
    def search_value(self) -> float:
        """The value by which a search ranks this model, as `values` gives it."""
        return self.value

    @property
    def can_be_met(self) -> bool:
        """Whether the value covers all that a limit on the criterion promises."""
        return True

    def untested(self) -> str:
        """Say what these rows lack for the value to stand for the population, if so."""
        return ""

    def group_sizes(self) -> Array:
        """Return, for each row, the number of rows that its group's rate rests on."""
        return np.full(len(self.rows.truth), len(self.rows.truth))

    def describe_widest_gap(self) -> str:
        """Name the groups that make the value what it is, for a message."""
        return ""

    def warn(self) -> None:  # noqa: B027
        """Warn of what the value leaves out."""


@dataclass(frozen=True, repr=False)
class Criterion(ABC):
    """One number about fairness. Comparing it with a bound makes a `Limit`.

    A subclass defines `measure`, and overrides the defaults below that don't suit it.
    """

    # Makes NumPy's numbers leave a comparison to this class.
    __array_ufunc__ = None

    # Whether it is a ratio of lower to higher, so that 1 is fair. Otherwise 0 is.
    is_ratio = False
    # Whether it compares groups of people, and so needs to know each row's group.
    compares_groups = False
    # Whether it reads predictions on perturbed rows, and so needs the model and X.
    perturbs = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, list):
                value = vars(self)[field.name] = tuple(value)
            if field.name in ("by", "given", "each") and value is not None:
                _check_names(field.name, value)

    def __repr__(self) -> str:
        arguments = []
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, tuple) and field.name != "reference":
                value = list(value)
            if not field.kw_only:
                arguments.append(repr(value))
            elif value != field.default:
                arguments.append(f"{field.name}={value!r}")
        return f"{type(self).__name__}({', '.join(arguments)})"

    def __le__(self, bound: float) -> "Limit":
        return Limit(self, bound)

    def __ge__(self, bound: float) -> "Limit":
        return Limit(self, bound, at_least=True)

    def __lt__(self, bound: float) -> NoReturn:
        raise TypeError(
            "A limit includes its bound, so < and > are not supported. Compare "
            f"{self!r} by <= or >=."
        )

    __gt__ = __lt__

    @property
    def attribute_names(self) -> tuple[Any, ...]:
        """The attributes that it is about; with none named, it is about all."""
        return ()

    @property
    def stratum_names(self) -> tuple[Any, ...]:
        """The columns within whose values the groups are compared."""
        return ()

    @property
    def rates(self) -> list[Rate]:
        """The rates that it is computed from."""
        return []

    @property
    def reads_labels(self) -> bool:
        """Whether it needs the true labels."""
        return any(rate.reads_labels for rate in self.rates)

    @property
    def reads_scores(self) -> bool:
        """Whether it is about scores, and not about decisions."""
        return False

    @property
    def higher_is_better(self) -> bool:
        """Whether a scorer leaves its sign as it is."""
        return self.is_ratio

    @property
    def value_range(self) -> tuple[float, float]:
        """Its lowest and its highest possible value."""
        return 0.0, 1.0

    def max_margin(self, allowed: float) -> float:
        """Return how far inside the `allowed` unfairness it makes sense to aim."""
        return allowed

    def check_direction(self, limit: "Limit") -> None:
        """Raise if a limit on it asks for less fairness, as a mistyped one does."""
        if limit.at_least != self.higher_is_better:
            fair, right = ("higher", ">=") if self.higher_is_better else ("lower", "<=")
            raise ValueError(
                f"{limit!r} is in the wrong direction: {fair} is fairer, so write "
                f"{self!r} {right} bound. {_NO_RANGE}"
            )

    def refuse_scores(self) -> None:
        """Raise if it is about scores, where there are only decisions."""
        if self.reads_scores:
            raise ValueError(
                f"{self!r} is about scores, and here there are only decisions (class "
                "labels). Use 'selection_rate' in place of 'scoring_rate', or give the "
                "scores to inspection.audit as y_score."
            )

    def check_trainable(self) -> None:  # noqa: B027
        """Raise if a model can't be trained on it, by prices or by gradients."""

    @abstractmethod
    def measure(self, rows: Predictions, attributes: Attributes) -> Measurement:
        """Tie the criterion to some rows."""


@dataclass(frozen=True, repr=False)
class Limit:
    """A requirement on a model: a criterion, and the bound that it must keep to.

    You seldom call this class. Comparing a criterion with a number makes a limit:
    ``Difference("selection_rate", by="sex") <= 0.05`` says that the sexes' selection
    rates may differ by at most 5 percentage points. Pass a list of limits as `limits`
    to an estimator, which looks for the best model within them, or to
    :func:`~sklearn_fairens.inspection.audit`, which tests them. Read more in
    :doc:`/limits`.

    Use ``<=`` for a :class:`Difference` or a :class:`DiscriminativeRisk`, ``>=`` for a
    :class:`Ratio`, and either for :class:`Overall`. The wrong direction raises an
    error, as do ``<``, ``>`` and a chain such as ``0.1 <= criterion <= 0.2``.

    Parameters
    ----------
    criterion : criterion
        What is limited, such as a :class:`Difference`.
    bound : float
        The highest value that is allowed or, with `at_least`, the lowest. A value equal
        to it meets the limit. It must be a value that the criterion can take: write
        0.8, not 80, for 80%.
    at_least : bool, default=False
        True for ``criterion >= bound``, and False for ``criterion <= bound``.

    Examples
    --------
    >>> from sklearn_fairens.criteria import Ratio
    >>> limit = Ratio("selection_rate", by="race", reference="White") >= 0.8
    >>> limit
    Ratio('selection_rate', by='race', reference='White') >= 0.8
    >>> limit.bound, limit.at_least
    (0.8, True)
    """

    criterion: Criterion
    bound: float
    at_least: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.criterion, Criterion) or not isinstance(
            self.bound, Real
        ):
            raise TypeError(
                "A limit compares a criterion with a number, as in "
                f"Difference('selection_rate') <= 0.05; got {self!r}."
            )
        self.criterion.check_direction(self)
        lowest, highest = self.criterion.value_range
        if not lowest <= self.bound <= highest:
            raise ValueError(
                f"The bound of {self!r} must be from {lowest:g} to {highest:g}. Give a "
                "share, not a percentage or a count: 300 places for 1,000 people is "
                "0.3."
            )

    def __repr__(self) -> str:
        return f"{self.criterion!r} {'>=' if self.at_least else '<='} {self.bound}"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "A limit is neither true nor false, so it can't stand in a condition or in "
            f"a chain of comparisons. {_NO_RANGE}"
        )


def as_names(names: Any) -> tuple[Any, ...]:
    """Return None, one name or a tuple of names as a tuple."""
    return () if names is None else names if isinstance(names, tuple) else (names,)


def as_limits(limits: Any) -> list[Limit]:
    """Return None, one limit or several as a list."""
    if not isinstance(limits, list | tuple):
        limits = [] if limits is None else [limits]
    for limit in limits:
        if isinstance(limit, bool | np.bool_):
            raise InvalidParameterError(
                f"limits has a plain {limit}, as == or != on a criterion gives. A "
                "limit takes <= or >=. To hold an Overall rate near one value, list "
                "both, as in [criterion >= 0.29, criterion <= 0.31]."
            )
        if not isinstance(limit, Limit):
            raise InvalidParameterError(
                f"limits takes a list of limits, and {limit!r} is not one. Compare a "
                "criterion with a bound, as in [Difference('selection_rate') <= 0.05]."
            )
    return list(limits)


def _check_names(argument: str, value: Any) -> None:
    names = as_names(value)
    are_names = names and all(isinstance(name, Hashable) for name in names)
    if not are_names or len(set(names)) < len(names):
        raise ValueError(
            f"{argument} takes a column's name, or a list of different names, "
            f"got {value!r}. The values themselves go in sensitive_features."
        )
