"""One table of accuracy and fairness, with intervals and noise floors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._measurement import (
    Criterion,
    GroupCriterion,
    Predictions,
    Simulator,
    measure_model,
    simulators,
    warn_of_tiny_groups,
)
from .._selection import is_constant, warn_of_training_rows
from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    Attribute,
    Attributes,
    Perturbation,
    PerturbationOptions,
    as_table,
    columns_named_like,
    intersect,
    warn_of_probabilities,
)
from .._utils import (
    Estimator,
    HasMethods,
    Interval,
    Seed,
    SensitiveColumns,
    Table,
    user_facing,
    validate_params,
    warn,
)
from ..criteria import Difference, DiscriminativeRisk, Overall
from ..exceptions import WeakModelWarning
from ..metrics import CRITERIA, HFM_FORMS, RISK, WEIGHTED, hfm
from ._audit import (
    DEFAULT_GAPS,
    SummaryRow,
    accuracy_row,
    as_frame,
    check_one_source,
    class_note,
    gap_rows,
    headed,
    joined,
    measured_row,
)

# Past this, distances would take far longer than the rest of the report.
_MAX_DEFAULT_HFM_ROWS = 20_000


@validate_params(
    {
        "estimator": [HasMethods("predict")],
        "confidence": [Interval(Real, 0, 1, closed="neither")],
        "metrics": [list, tuple, None],
        **PERTURBATION_CONSTRAINTS,
    },
    prefer_skip_nested_validation=False,
)
@user_facing
def fairness_report(
    estimator: Estimator,
    X: Table,
    y: Any,
    *,
    sensitive_columns: SensitiveColumns | None = None,
    sensitive_features: Any = None,
    confidence: float = 0.95,
    metrics: Sequence[str | Criterion] | None = None,
    pos_label: Any = None,
    perturbation: Perturbation = "all",
    max_alternatives: int | None = 16,
    change_probability: float = 1.0,
    random_state: Seed = 0,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Measure a classifier's accuracy and fairness, in one table with intervals.

    Use it for a first look at a fitted model, on rows that the model has not seen. Most
    calls need only `estimator`, `X`, `y` and `sensitive_columns`. It reports on each
    attribute, and on their combinations, such as sex and race together. If you have
    decisions but no model, or want each group's own rates, use :func:`audit`.

    Even a fair model shows some gap by chance, and more so in small groups. So each gap
    comes with its *noise floor*: the value that a perfectly fair classifier would show
    on average with groups of these sizes. A gap of 0.03 with a noise floor of 0.03 is
    no evidence of unfairness, while one of 0.34 with a noise floor of 0.02 is.

    The report warns of groups with fewer than 30 rows, and of a model that always
    predicts the same class. Read more in :doc:`/report` and :doc:`/intervals`.

    Parameters
    ----------
    estimator : classifier
        Any fitted classifier or pipeline.
    X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
        The rows to measure on.
    y : array-like of shape (n_samples,)
        Their true labels.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X.
    sensitive_features : array-like, DataFrame or dict of columns, default=None
        The attributes' values, in place of `sensitive_columns` if they are not in X.
        The report then has no discriminative risk, which must change them in X.
    confidence : float, default=0.95
        The confidence level of each interval. It holds for each one on its own, and not
        for all at once.
    metrics : list, default=None
        What to report: criteria, names of metrics, "accuracy", "hfm_max", "hfm_avg" or
        "hfm_ratio". Accuracy and an `Overall` criterion need no attribute. None gives:

        - the accuracy;
        - the :func:`~sklearn_fairens.metrics.discriminative_risk`, which is the share
          of predictions that change when only the attribute does;
        - the differences in demographic parity, equal opportunity, equalized odds and
          predictive parity, and the demographic parity ratio. A continuous attribute
          gets the three weighted metrics instead;
        - the harmonic fairness measure (HFM, see :func:`~sklearn_fairens.metrics.hfm`)
          for attributes that are not continuous, if X has at most 20,000 rows, of
          numbers and text, with none missing.
    pos_label : label, default=None
        The class that counts as selected. With None and two classes, it is the last in
        sorted order. With None and more classes, each is taken against the rest, and
        the least fair result counts. The model's own `pos_label` is not used.
    perturbation, max_alternatives, change_probability
        How the attributes are changed for the
        :func:`~sklearn_fairens.metrics.discriminative_risk`. A callable gives one risk,
        for all the attributes together.
    random_state : int, RandomState or None, default=0
        Seeds any random changes of the attributes, and the simulations behind the noise
        floors and some intervals.
    sample_weight : array-like of shape (n_samples,), default=None
        Survey weights, whose scale does not matter. HFM can't be weighted, so the
        default report then leaves it out.

    Returns
    -------
    report : DataFrame
        One row for each `attribute` and `metric`, with its `estimate`, the ends `lower`
        and `upper` of its interval, and its `noise_floor`. HFM describes these rows
        alone and has no interval.

        When printed, the table's top left corner names the positive class, unless the
        classes are 0 and 1 and it is 1. It also says if HFM was left out.
        ``report.attrs["positive_class"]`` has that class, and
        ``report.attrs["left_out"]`` says why HFM is absent and how to get it.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.inspection import fairness_report
    >>> X, y = make_biased_classification(4000, random_state=0)
    >>> model = LogisticRegression(max_iter=1000).fit(X[:2000], y[:2000])
    >>> report = fairness_report(model, X[2000:], y[2000:], sensitive_columns="sex")
    >>> parity = report.set_index("metric").loc["demographic_parity_difference"]
    >>> parity.drop("attribute").astype(float).round(2).to_dict()
    {'estimate': 0.34, 'lower': 0.28, 'upper': 0.39, 'noise_floor': 0.02}
    """
    table = as_table(X)
    criteria = _check_request(metrics, sensitive_columns, sensitive_features)
    named = [name for criterion in criteria for name in criterion.attribute_names]
    data = Attributes(table, sensitive_columns, sensitive_features, named=named)
    attributes = _attributes(data, metrics, criteria)
    classes = getattr(estimator, "classes_", None)
    rows = Predictions.read(
        y, estimator.predict(X), pos_label, sample_weight, True, classes
    )
    _warn_if_constant(rows)
    warn_of_training_rows([estimator], table, None, only_memorised=True)

    options = PerturbationOptions(
        perturbation, max_alternatives, change_probability, random_state
    )
    tail, streams = (1 - confidence) / 2, simulators(random_state)
    report = _Report(estimator, rows, data, options, tail, streams)
    found = [*report.rows(attributes, metrics, criteria)]
    distances, left_out = _hfm_rows(
        table, rows, attributes, sensitive_columns, metrics, random_state
    )

    plain = rows.positive_class == 1 and rows.classes.tolist() == [0, 1]
    notes = [] if plain else [class_note(rows.positive_class)]
    frame = headed(
        as_frame(found + distances), rows.positive_class, [*notes, *left_out]
    )
    frame.attrs["left_out"] = list(left_out.values())
    return frame


@dataclass(frozen=True)
class _Report:
    """Measures the `estimator`, which made the `predictions`, one row at a time."""

    estimator: Estimator
    predictions: Predictions
    data: Attributes
    options: PerturbationOptions
    tail: float
    streams: Iterator[Simulator]

    def rows(
        self, attributes: list[Attribute], metrics: Any, criteria: list[Criterion]
    ) -> Iterator[SummaryRow]:
        """Yield the overall figures, each attribute's, and those that stand alone."""
        if metrics is None or "accuracy" in metrics:
            yield accuracy_row(self.predictions, self.tail)
        if "selection_rate" in (metrics or ()):
            yield self._row("overall", "selection_rate", CRITERIA["selection_rate"])
        for group in _each_and_together(attributes):
            # A callable perturbation changes all attributes at once.
            can_change = len(group) == len(attributes) or not callable(
                self.options.perturbation
            )
            has_risk = can_change and not self.data.features
            own = [
                c
                for c in criteria
                if not _stands_alone(c) and (has_risk or not c.perturbs)
            ]
            names = [n for n in _names_for(group, metrics) if has_risk or n != RISK]
            yield from self._rows_by(tuple(a.name for a in group), names, own)
        for criterion in filter(_stands_alone, criteria):
            name = "overall"
            if not isinstance(criterion, Overall):
                name = joined(criterion.attribute_names or [a.name for a in attributes])
            yield self._row(name, repr(criterion), criterion)

    def _rows_by(
        self, by: tuple[Any, ...], names: list[str], criteria: list[Criterion]
    ) -> Iterator[SummaryRow]:
        name = joined(by)
        if RISK in names:
            yield self._row(name, RISK, CRITERIA[RISK], by=by)
        if gaps := [n for n in names if n != RISK and n not in WEIGHTED]:
            counted = Difference("selection_rate", by=by).measure(
                self.predictions, self.data
            )
            yield from gap_rows(name, gaps, counted, self.tail, self.streams)
        yield from (
            self._row(name, n, WEIGHTED[n], by=by) for n in names if n in WEIGHTED
        )
        yield from (self._row(name, repr(c), c, by=by) for c in criteria)

    def _row(
        self, name: Any, metric: str, criterion: Criterion, **changes: Any
    ) -> SummaryRow:
        criterion, rows = replace(criterion, **changes), self.predictions
        measured = measure_model(
            criterion, self.estimator, rows, self.data, self.options
        )
        return measured_row(name, metric, measured, self.tail, self.streams)


def _hfm_rows(
    X: Table,
    rows: Predictions,
    attributes: list[Attribute],
    sensitive_columns: SensitiveColumns | None,
    metrics: Any,
    random_state: Seed,
) -> tuple[list[SummaryRow], dict[str, str]]:
    """Return HFM's rows, and each reason for leaving it out, in short and in full."""
    forms = [name for name in HFM_FORMS if metrics is None or name in metrics]
    if sensitive_columns is None:
        sensitive_columns = columns_named_like(X, attributes) or None
    left_out = {}
    if forms and rows.sample_weight is not None:
        reason = "HFM takes no sample_weight. Omit the weights to have it."
        if metrics is not None:
            raise ValueError(reason)
        return [], {"no HFM with weights": reason}
    if metrics is None and X.shape[0] > _MAX_DEFAULT_HFM_ROWS:
        return [], {
            f"no HFM past {_MAX_DEFAULT_HFM_ROWS:,} rows": f"On {X.shape[0]:,} rows, "
            "HFM would take longer than all the rest. To have it, list any of "
            f"{forms} in metrics."
        }
    if metrics is None and (names := [a.name for a in attributes if a.continuous]):
        left_out[f"no HFM for continuous {', '.join(map(str, names))}"] = (
            f"HFM compares groups, and {names} are continuous. Bin them (pandas.qcut)."
        )
        attributes = [attribute for attribute in attributes if not attribute.continuous]
    if not forms or not attributes:
        return [], left_out
    try:
        # HFM reads each labeling on its own. Numbered apart, the two can't look
        # mismatched, which would give a warning about codes that the user never saw.
        result = hfm(
            X,
            np.unique(rows.truth, return_inverse=True)[1],
            np.unique(rows.predicted[0], return_inverse=True)[1],
            sensitive_columns=sensitive_columns,
            sensitive_features=attributes,
            random_state=random_state,
        )
    except ValueError as error:
        if metrics is not None:
            raise
        return [], left_out | {"HFM left out": f"No HFM. {error}"}
    return [
        SummaryRow(name, form, getattr(part, form.removeprefix("hfm_")))
        for name, part in result.per_attribute.items()
        for form in forms
    ], left_out


def _check_request(metrics: Any, columns: Any, features: Any) -> list[Criterion]:
    """Return the criteria that are asked for other than by name."""
    check_one_source(columns, features)
    criteria = [metric for metric in metrics or () if isinstance(metric, Criterion)]
    known = ["accuracy", *CRITERIA, *HFM_FORMS]
    if unknown := [name for name in metrics or () if name not in [*known, *criteria]]:
        raise ValueError(
            f"metrics has the unknown names {unknown}. Give criteria, or choose from "
            f"{known}."
        )
    risks = [m == RISK or isinstance(m, DiscriminativeRisk) for m in metrics or ()]
    if features is not None and any(risks):
        raise ValueError(
            "Discriminative risk changes the attribute in X and predicts again, so it "
            "has nothing to change in sensitive_features. Use sensitive_columns, or "
            "leave it out of metrics."
        )
    return criteria


def _stands_alone(criterion: Criterion) -> bool:
    """Tell whether a criterion is one row, and not one for each attribute."""
    has_reference = (
        isinstance(criterion, GroupCriterion) and criterion.reference is not None
    )
    return (
        bool(criterion.attribute_names)
        or has_reference
        or isinstance(criterion, Overall)
    )


def _attributes(
    data: Attributes, metrics: Any, criteria: list[Criterion]
) -> list[Attribute]:
    """Return the attributes to compare; there need be none for overall figures."""
    overall = metrics and all(
        isinstance(m, Overall) or m in ("accuracy", "selection_rate") for m in metrics
    )
    if overall and not data.features and not data.in_X:
        return []
    strata = [name for c in criteria for name in c.stratum_names]
    attributes = data.compared(given=strata)
    for attribute in attributes:
        if attribute.continuous and not attribute.suspect:
            warn_of_probabilities(attribute.name, attribute.levels, attribute.sizes)
    return attributes


def _each_and_together(attributes: list[Attribute]) -> Iterator[list[Attribute]]:
    """Yield each attribute, the discrete ones together, and all together."""
    yield from ([attribute] for attribute in attributes)
    discrete = [attribute for attribute in attributes if not attribute.continuous]
    if 1 < len(discrete) < len(attributes):
        yield discrete
    if len(attributes) > 1:
        yield attributes


def _names_for(group: list[Attribute], metrics: Any) -> list[str]:
    """Return the names of the metrics for an attribute or an intersection."""
    continuous = any(attribute.continuous for attribute in group)
    if not continuous:
        warn_of_tiny_groups(intersect(group))
    if metrics is None:
        return [RISK, *(WEIGHTED if continuous else DEFAULT_GAPS)]
    return [n for n, c in CRITERIA.items() if n in metrics and not _stands_alone(c)]


def _warn_if_constant(rows: Predictions) -> None:
    if is_constant(np.bincount(rows.predicted[0]), 0):
        warn(
            "The model is a constant predictor on these rows: it always says "
            f"{rows.classes.tolist()[rows.predicted[0, 0]]!r}. It looks fair because "
            "it decides nothing; choose models by accuracy as well as by fairness.",
            WeakModelWarning,
        )
