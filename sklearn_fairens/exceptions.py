"""Warning classes, so that each kind can be filtered or made an error.

>>> import warnings
>>> from sklearn_fairens.exceptions import UnmetLimitWarning
>>> with warnings.catch_warnings():
...     warnings.simplefilter("error", UnmetLimitWarning)
"""

from sklearn.exceptions import UndefinedMetricWarning

__all__ = [
    "ArgumentWarning",
    "FairnessWarning",
    "LabelWarning",
    "SensitiveAttributeWarning",
    "SmallGroupWarning",
    "UndefinedRateWarning",
    "UnmetLimitWarning",
    "UnreliableEstimateWarning",
    "WeakModelWarning",
]


class FairnessWarning(UserWarning):
    """The base class of this package's warnings."""


class ArgumentWarning(FairnessWarning):
    """An argument is valid, but probably not what was meant."""


class LabelWarning(FairnessWarning):
    """The labels or the positive class may not be read as was meant."""


class SensitiveAttributeWarning(FairnessWarning):
    """An attribute's values may not be the groups that were meant."""


class SmallGroupWarning(FairnessWarning):
    """A group is too small for a reliable rate, or was left out for its size."""


class UndefinedRateWarning(FairnessWarning, UndefinedMetricWarning):
    """A rate or a ratio has no denominator."""


class UnmetLimitWarning(FairnessWarning):
    """A limit was not met or not certified, so the nearest model was kept."""


class UnreliableEstimateWarning(FairnessWarning):
    """A figure may not hold on other rows."""


class WeakModelWarning(FairnessWarning):
    """A model is nearly constant, worse than a constant, or no better than before."""
