"""The classes of this package's warnings, so that you can filter each kind.

Each warning's text gives its cause and a cure. To have a job stop where a limit is not
met, for example, turn that warning into an error:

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
    """The base class of this package's warnings.

    Filter on it to catch them all: where nobody reads the log,
    ``warnings.simplefilter("error", FairnessWarning)`` makes each one stop the job. A
    network or a solver that stops early gives scikit-learn's ``ConvergenceWarning``
    instead, which needs a filter of its own.
    """


class ArgumentWarning(FairnessWarning):
    """An argument is valid, but probably not what was meant.

    It comes, for example, if an argument has no effect beside another, if a score is
    lower for the class that it should be higher for, or if a stray "?" has turned a
    column of numbers into text. The call goes on with the argument as you gave it.
    Check the argument that the message names, and correct it if it is a mistake.
    """


class LabelWarning(FairnessWarning):
    """The labels or the positive class may not be read as was meant.

    It comes if labels such as "Yes" and "yes " look like one class, if a label looks
    like a missing value, or if the true and the predicted labels seem to be coded
    differently. No labels are merged for you, so correct them.

    It also comes if the positive class, the one that counts as selected, had to be
    guessed. Of "approved" and "denied", that is "denied", because it sorts last. Set
    `pos_label` to say which class you mean. See :doc:`/input`.
    """


class SensitiveAttributeWarning(FairnessWarning):
    """A sensitive attribute's values may not be the groups that were meant.

    Each distinct value counts as a group. So the warning comes if "Male" and "male"
    both occur, or if the values look like IDs, dates, probabilities or a continuous
    number such as age. Correct the spellings, or cut the values into a few bins.

    It also comes if you name only one of the columns that hold an attribute, as after
    one-hot encoding: name them all in `sensitive_columns`. And it comes if some rows'
    group is missing, or was not seen in `fit`. The figures and limits on groups then
    say nothing about those rows. See :doc:`/input`.
    """


class SmallGroupWarning(FairnessWarning):
    """A group is too small for a reliable rate, or was left out for its size.

    In a group of 10 people, one decision moves the selection rate by 0.1, so chance
    alone can make a large gap. The warning names the groups with fewer than 30 rows.
    Check that they are not typing errors. Then merge them, collect more rows, or leave
    them out with the criterion's `min_share`.

    It also names the groups that `min_share` has left out, since the result says
    nothing about them, and it comes if an audit has to leave out the combinations of
    several attributes.
    """


class UndefinedRateWarning(FairnessWarning, UndefinedMetricWarning):
    """A rate or a ratio can't be computed, because its denominator is 0.

    For example, a group with no positive labels has no true positive rate, and there is
    no ratio of selection rates if nobody is selected. Such a rate is left out of the
    comparison, and the result is NaN if nothing is left to compare; the message says
    what was done. Check `pos_label` and that the model predicts more than one class,
    use more rows, or merge small groups.

    A filter on scikit-learn's ``UndefinedMetricWarning`` catches it too.
    """


class UnmetLimitWarning(FairnessWarning):
    """A limit was not met, or could not be certified.

    `fit` still returns a model: the nearest to the limits that it found. Its
    ``limits_`` table shows what that model reaches, and which limits are not met. Don't
    use the model as if it met them. Loosen the limits, merge small groups, or start
    from another model. See :doc:`/limits`.

    With `confidence`, a limit is certified only if a test on rows set aside shows that
    it holds. If the test fails, the first model tested is returned, and no limit
    is marked as met. The limits may still hold, on too few rows to show it. Don't refit
    on the same data until the test passes: you would be choosing a lucky test, and the
    confidence would no longer apply. See :doc:`/certificates`.

    ``best_within_limits`` gives it too, if no candidate of a search is within its
    limits.
    """


class UnreliableEstimateWarning(FairnessWarning):
    """A figure that is reported may not hold on new rows.

    These are the usual causes, and their cures:

    - A limit is met in the estimate, but on so few rows that new ones may break it by
      far. Use more rows, merge small groups, or set `confidence` for a guarantee. See
      :doc:`/intervals`.
    - A model seems to be judged on the rows that it was trained on, where it does
      better than on new ones. Pass other rows.
    - One person's rows can fall on both sides of a split, although `groups` was given.
      Correct `groups` or `cv` as the message says.
    - A certificate was asked for, but `groups` says that the rows are not independent.
      Certify on one row for each person.
    - A text column has values that `fit` never saw. Spell them as in `fit`, or fit
      again on rows that have them.
    """


class WeakModelWarning(FairnessWarning):
    """The model may be of little use, even if it looks fair.

    A model that gives nearly everyone the same class meets almost any limit on a gap.
    The warning comes for such a model, and for one that does worse than always
    predicting one class. Check the model that you started from, and loosen the limits.
    If one class is rare, make it count for more, as with ``loss="balanced_error"``.

    It also comes where a step falls short of its purpose: a pruned ensemble is no
    better than the whole one, a distilled model is a poor copy, tied scores keep a
    quota from being filled, or ``CausalResiduals`` leaves a gap between the groups. The
    message gives the cure for each.
    """
