"""Which columns carry a gap."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state

from .._measurement import Criterion, Measurement, Predictions
from .._sensitive import (
    Attributes,
    as_table,
    column_labels,
    native_columns,
    replace_columns,
    take_rows,
)
from .._utils import (
    Estimator,
    HasMethods,
    Interval,
    Seed,
    SensitiveColumns,
    Table,
    check_weights,
    user_facing,
    validate_params,
)
from ..metrics import as_criterion


@validate_params(
    {
        "estimator": [HasMethods("predict")],
        "n_repeats": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=False,
)
@user_facing
def unfairness_importance(
    estimator: Estimator,
    X: Table,
    y: Any = None,
    *,
    sensitive_columns: SensitiveColumns | None = None,
    sensitive_features: Any = None,
    fairness: str | Criterion = "demographic_parity_difference",
    pos_label: Any = None,
    sample_weight: Any = None,
    n_repeats: int = 5,
    random_state: Seed = 0,
) -> Bunch:
    """Measure how much of a gap between groups each column carries.

    Use it to find out why a model treats the groups differently. It shuffles one column
    of X at a time, lets the model predict again, and measures the gap again, with every
    row still counted in its true group. If the gap falls from 0.25 to 0.05, the
    column's importance is 0.2.

    So a proxy, a column from which the attribute can be guessed, ranks high if the
    model relies on it. A column that the model never reads gets 0, even if it is the
    attribute. A negative importance means that the gap is wider without the column.
    Importances do not add up to the gap.

    Read more in :doc:`/report`.

    Parameters
    ----------
    estimator : classifier
        Any fitted classifier or pipeline.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on.
    y : array-like of shape (n_samples,), default=None
        Their true labels. A gap in selection rates, the default, needs none.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X. Columns that encode one attribute are
        shuffled together, and each gets their joint importance.
    sensitive_features : array-like, DataFrame or dict of columns, default=None
        The attributes' values, if they are not in X.
    fairness : str or criterion, default="demographic_parity_difference"
        The gap to explain: a group metric's name, a `Difference` or a `Ratio`.
    pos_label : label, default=None
        The class that counts as selected. With None and two classes, it is the last in
        sorted order. With None and more classes, each is taken against the rest, and
        the least fair result counts. The model's own `pos_label` is not used.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows.
    n_repeats : int, default=5
        How often each column is shuffled.
    random_state : int, RandomState or None, default=0
        Seeds the shuffles, which are the same for every column.

    Returns
    -------
    result : Bunch
        With these fields:

        - `importances`, of shape (n_features, n_repeats): how much fairer each shuffle
          makes the predictions. That is the fall of a difference, or the rise of a
          ratio.
        - `importances_mean` and `importances_std`: their mean and standard deviation
          for each column.
        - `feature_names`: the columns, in the same order.
        - `baseline`: the gap with nothing shuffled.
        - `positive_class`: the class that counts as selected, or None if the least fair
          of several counts.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.inspection import unfairness_importance
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> sex = X.pop("sex")
    >>> model = LogisticRegression(max_iter=1000).fit(X, y)
    >>> result = unfairness_importance(model, X, sensitive_features=sex)
    >>> result.feature_names[result.importances_mean.argmax()]
    'proxy'
    >>> print(f"{result.importances_mean.max():.2f} of a gap of {result.baseline:.2f}")
    0.24 of a gap of 0.25
    """
    gap = as_criterion(fairness)
    if not gap.compares_groups:
        raise ValueError(
            f"fairness={fairness!r} is not a gap between groups. Use a group metric, "
            "a Difference or a Ratio."
        )
    table = as_table(X)
    n_rows, n_columns = table.shape
    weights = check_weights(sample_weight, n_rows)
    attributes = Attributes(
        table, sensitive_columns, sensitive_features, named=gap.attribute_names
    )

    def measure(shown: Table, classes: Any) -> Measurement:
        said = estimator.predict(shown)
        rows = Predictions.read(y, said, pos_label, weights, gap.reads_labels, classes)
        measured = gap.measure(rows, attributes)
        measured.warn()
        return measured

    baseline = measure(table, getattr(estimator, "classes_", None))
    together = {p: a.positions for a in attributes.in_X for p in a.positions}
    blocks = dict.fromkeys(together.get(p, (p,)) for p in range(n_columns))
    rng, values = check_random_state(random_state), np.empty((n_columns, n_repeats))
    for repeat in range(n_repeats):
        order = rng.permutation(n_rows)
        for block in blocks:
            columns = native_columns(table, block)
            shuffled = {p: take_rows(column, order) for p, column in columns.items()}
            measured = measure(replace_columns(table, shuffled), baseline.rows.classes)
            values[list(block), repeat] = measured.value
    before = baseline.value
    importances = values - before if gap.higher_is_better else before - values
    return Bunch(
        importances_mean=importances.mean(axis=1),
        importances_std=importances.std(axis=1),
        importances=importances,
        feature_names=column_labels(table),
        baseline=before,
        positive_class=baseline.rows.positive_class,
    )
