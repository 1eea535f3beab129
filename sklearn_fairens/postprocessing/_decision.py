"""A classifier that turns any model's scores into decisions within limits."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from .._measurement import Limit, positive_classes
from .._members import OnlyIfExportable
from .._selection import (
    Constraint,
    Goal,
    SelectionProblem,
    TradeOff,
    read_constraints,
    warn_of_empty_figures,
)
from .._sensitive import (
    PerturbationOptions,
)
from .._utils import (
    Array,
    Estimator,
    Seed,
    SensitiveColumns,
    Table,
    atomic_fit,
    rounded,
    user_facing,
)
from ._base import BasePostprocessor, check_labels_for
from ._explanation import cut_offs, explain
from ._export import export_rule
from ._frontier import RuleFinder
from ._search import cheapest_class
from ._warnings import warn_of_score_as_proxy


class FairDecisionClassifier(BasePostprocessor):
    """The decisions with the least loss, within limits, from any model's scores.

    The rule is deterministic, and blind by default: no decision changes with the
    attribute, and `predict` does not need it. A blind rule still uses proxies to close
    a gap. The law may forbid that, or a cut-off for each group. Read more in
    :doc:`/decisions`.

    Fit a frozen model on rows that it was **not trained on**. On its own training rows,
    a limit can look met and be broken; there is a warning only where that is evident.

    Unless `keep_rows` is False, the fitted rule and its pickle hold **each fitting
    row's label, score, weight and attributes**. Treat them as you would those data.

    Parameters
    ----------
    estimator : classifier, pipeline or FrozenScore, default=None
        With `predict_proba` or `decision_function`. A `FrozenEstimator` or a
        :class:`~sklearn_fairens.postprocessing.FrozenScore` stays as it is. Any other
        is fitted on each fold, and the copies are averaged. None is histogram gradient
        boosting that takes text columns as categories.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X. For one that is not, pass
        `sensitive_features` to `fit`.
    limits : list of Limit, default=None
        Such as ``[Ratio("selection_rate", by="sex") >= 0.8]``. Those that can't be met
        give the nearest rule and a warning. With none, the result is the blind model
        (or with `use_attribute` the model itself) at its best cut-off for `loss`.
    max_unfairness : dict, default=None
        Shorthand for limits: the most unfairness in each criterion or metric's name.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What is minimised. "f1" is 1 minus the F1 score. A matrix has the cost of each
        true class (row) and predicted class (column), in the sorted order of the
        labels, or as a DataFrame labelled with them.
    use_attribute : bool, default=False
        Whether the rule may read the attributes from X, and so have a cut-off for each
        group. An attribute under any limit on discriminative risk stays hidden.
    group_estimator : classifier, default=None
        Estimates the groups from the other columns, for a blind rule. A poor one costs
        accuracy, never fairness. None is a small booster, or a forest for many groups.
    pos_label : label, default=None
        The positive class. None takes the last of two, or the worst of more.
    confidence : float, default=None
        If given, some rows are set aside to test the limits. If they are reported as
        met, they all hold on unseen data, with this probability. None meets the limits
        in an estimate, so that unseen data may fall on either side.
    certification_fraction : float, default=0.4
        The share of rows set aside if `confidence` is given.
    cv : int, splitter or iterable of splits, default=3
        The folds for whatever is fitted; shuffled and stratified if a number.
    n_jobs : int, default=None
        Parallel jobs for the folds.
    random_state : int, RandomState or None, default=0
        Seeds the splits, and each `random_state` left unset in the estimators.
    keep_rows : bool, default=True
        Whether to keep what `with_limits` needs of each fitting row. With False, only
        the models and the rule are stored, and `fit` computes `frontier_` at once.

    Attributes
    ----------
    limits_ : DataFrame
        For each limit: `limit`, the returned rule's `estimate`, `upper_bound` (and
        `lower_bound` for ``>=``) and `met`. With `confidence`, they come from the rows
        set aside and `met` means certified; without, the bounds are NaN.
        `new_rows_lower` and `new_rows_upper` are a 95% interval for unseen data.
        The estimate is for unseen data too. Whatever `fit` has trained, such as a blind
        rule's model of the groups, makes a recount on the fitting rows differ from it.
    error_, loss_ : float
        The rule's error and loss on the same rows as the estimates. With no labels,
        they are what the model's probabilities expect.
    frontier_ : DataFrame
        The trade-off, by rising loss: `error`, `loss`, `unfairness` in the first group
        limit, and that in each other. It is computed when it is first read.
    cut_offs_ : DataFrame
        For two classes and a rule that estimates no group. In each group, the positive
        class goes to the rows whose score is `above`, or else below, the `cut_off`. The
        score is that class's probability or decision function, or a `FrozenScore` as it
        is. If some rows of `fit` lacked the attribute, a last row, NaN, is for them.
    estimators_ : list of classifiers
        The fitted copies of `estimator`, or itself if it is frozen.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens import FairDecisionClassifier
    >>> from sklearn_fairens.criteria import Ratio
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(3000, random_state=0)
    >>> model = LogisticRegression(solver="newton-cholesky").fit(X[:1000], y[:1000])
    >>> fair = FairDecisionClassifier(
    ...     FrozenEstimator(model),
    ...     sensitive_columns="sex",
    ...     limits=[Ratio("selection_rate") >= 0.8],
    ... ).fit(X[1000:], y[1000:])
    >>> fair.limits_["met"].tolist()
    [True]
    >>> fair.predict(X.drop(columns="sex")).shape
    (3000,)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BasePostprocessor._parameter_constraints,
        "use_attribute": ["boolean"],
        "keep_rows": ["boolean"],
    }

    def __init__(
        self,
        estimator: Estimator = None,
        *,
        sensitive_columns: SensitiveColumns | None = None,
        limits: Sequence[Limit] | None = None,
        max_unfairness: Mapping[Any, float] | None = None,
        loss: Any = "error",
        use_attribute: bool = False,
        group_estimator: Estimator = None,
        pos_label: Any = None,
        confidence: float | None = None,
        certification_fraction: float = 0.4,
        cv: Any = 3,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        keep_rows: bool = True,
    ) -> None:
        self.estimator = estimator
        self.sensitive_columns = sensitive_columns
        self.limits = limits
        self.max_unfairness = max_unfairness
        self.loss = loss
        self.use_attribute = use_attribute
        self.group_estimator = group_estimator
        self.pos_label = pos_label
        self.confidence = confidence
        self.certification_fraction = certification_fraction
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.keep_rows = keep_rows

    @atomic_fit
    def fit(
        self,
        X: Table,
        y: Any = None,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        **params: Any,
    ) -> Self:
        """Fit what is not frozen, and find the rule on rows that it has not seen.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Whatever `estimator` accepts.
        y : array-like of shape (n_samples,) or None
            Class labels. None serves for a frozen model with probabilities, which are
            then trusted, and limits that read no labels, as on the selection rate.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, in fitting, in the loss and in the limits.
        sensitive_features : array-like of shape (n_samples, ...), default=None
            The groups, if they are not in X. `predict` never needs them. A row whose
            attribute is missing, here or in X, counts for the loss and for `Overall`.
        **params
            `groups` of rows that every split keeps whole, such as a person's, and
            whatever `estimator` requests through metadata routing.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        problem, _, fitting = self._read_input(
            X, y, sample_weight, sensitive_features, params, self.use_attribute
        )
        self._model_, self._scored_ = fitting.run()
        self._record_settings()
        self._find_rule(problem.goal.constraints)
        warn_of_score_as_proxy(
            self._model_, self._rule_, fitting.data.X, fitting.use.hidden
        )
        if not self.keep_rows:
            self.frontier_ = self._frontier()
            del self._scored_
        return self

    def _record_settings(self) -> None:
        """Keep what `with_limits` and `predict` need, out of reach of `set_params`."""
        self._loss_, self._pos_label_ = copy(self.loss), self.pos_label
        self._confidence_ = self.confidence
        self.estimators_ = [scores.estimator for scores in self._model_.scores]
        self._hidden_ = self._scored_.hidden_columns()

    @user_facing
    def with_limits(self, limits: Sequence[Limit] | None) -> Self:
        """Return a fitted copy for other limits, with no refitting and no rescoring.

        Parameters
        ----------
        limits : list of Limit
            They replace `limits` and `max_unfairness`. With `confidence`, each call
            tests on the same rows, so trying limits until one passes spends it.

        Returns
        -------
        model : FairDecisionClassifier
            A copy that shares the fitted models, with a rule of its own.
        """
        check_is_fitted(self)
        if not hasattr(self, "_scored_"):
            raise ValueError(
                "with_limits needs the fitting rows, and keep_rows=False stored none. "
                "Fit again with the new limits, or with keep_rows=True."
            )
        constraints = read_constraints(limits, None)
        check_labels_for(constraints, self._scored_.labelled)
        for constraint in constraints:
            constraint.objective.criterion.check_trainable()
        other = copy(self)
        other.limits, other.max_unfairness = limits, None
        other.__dict__.pop("frontier_", None)
        other._find_rule(constraints)  # noqa: SLF001
        return other

    def _find_rule(self, constraints: tuple[Constraint, ...]) -> None:
        self._limits_ = [
            c.as_limit() for c in constraints if not self._holds_blindly(c)
        ]
        finder = self._finder(constraints)
        self._rule_, result, self.limits_ = finder.within(
            constraints, self._confidence_
        )
        warn_of_empty_figures(result)
        self.error_, self.loss_ = result.error, result.loss
        self._unlimited_rule_ = np.array(finder.solver.unlimited.rule)
        self._front_axis_ = finder.first_axis(self._rule_)
        if len(self.classes_) == 2 and not self._model_.groups:
            self.cut_offs_ = cut_offs(self._model_, self._rule_, self._positive)

    def _holds_blindly(self, constraint: Constraint) -> bool:
        criterion, scored = constraint.objective.criterion, self._scored_
        if not criterion.perturbs:
            return False
        in_X = [a for a in scored.attributes if a.positions]
        changed = (
            scored.resolver().compared(criterion.attribute_names)
            if criterion.attribute_names
            else in_X
        )
        if any(a.positions and a.name not in scored.hidden for a in changed):
            raise ValueError(
                f"{constraint.label} needs a rule that is blind to the attribute, and "
                "this one reads it. Fit again with that limit."
            )
        return True

    def _finder(self, constraints: Sequence[Constraint]) -> RuleFinder:
        scored, loss, pos_label = self._scored_, self._loss_, self._pos_label_
        on_rates = tuple(c for c in constraints if not self._holds_blindly(c))
        goal = Goal(tuple(dict.fromkeys(c.objective for c in on_rates)), on_rates)
        problem = SelectionProblem(
            goal, scored.resolver(), loss, pos_label, PerturbationOptions()
        )
        rng = np.random.RandomState(scored.seed)
        whole = problem.selection_set(
            scored.truth, self.classes_, scored.sample_weight, rng
        )
        return RuleFinder(whole, scored, self._model_.known.n_groups)

    @cached_property
    def frontier_(self) -> pd.DataFrame:
        """The trade-off between the loss and the unfairness."""
        check_is_fitted(self)
        return self._frontier()

    def _frontier(self) -> pd.DataFrame:
        return self._finder(read_constraints(self._limits_, None)).frontier(self._rule_)

    @cached_property
    def _unlimited_rule_(self) -> Array:
        """The best rule with no limits; `fit` sets it, but older pickles lack it."""
        return np.array(self._finder(()).solver.unlimited.rule)

    @cached_property
    def _hidden_(self) -> list[tuple[Any, tuple[int, ...], bool]]:
        """`fit` sets this too."""
        return self._scored_.hidden_columns()

    @property
    def _positive(self) -> int:
        return positive_classes(self.classes_, self._pos_label_)[-1]

    def _costs(self, X: Table) -> Array:
        chunks = self._chunks(X)
        return np.vstack([self._model_.predict(c).costs(self._rule_) for c in chunks])

    @user_facing
    def explain(self, X: Table) -> pd.DataFrame:
        """Return each row's own score, what the limits add to it, and their sum.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            As in `decision_function`.

        Returns
        -------
        table : DataFrame
            A row for each of X. `score` is the model's own, as in `cut_offs_`; for a
            blind rule, with the attribute hidden. `adjustment` is what the limits add,
            and `adjusted_score` the sum. Above `cut_off`, the best cut-off without
            limits, the `decision` is the class that the score speaks for.

            With more classes there is no `cut_off`. The first three have a column for
            each class, `score` is 1 minus its expected cost (for the error, its
            probability), and the highest `adjusted_score` decides.
        """
        chunks = self._chunks(X)
        rules = self._rule_, self._unlimited_rule_
        tables = [explain(self._model_, c, *rules, self._positive) for c in chunks]
        table = pd.concat(tables, ignore_index=True)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @user_facing
    def decision_function(self, X: Table) -> Array:
        """Return how much each class is preferred; these are not probabilities.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. A DataFrame may lack a hidden attribute
            or any of its values; an array may have NaN for all of them.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, it is positive for ``classes_[1]``. With more, `predict`
            is the argmax.
        """
        costs = self._costs(X)
        return rounded(costs[:, 0] - costs[:, 1] if costs.shape[1] == 2 else -costs)

    @user_facing
    def predict(self, X: Table) -> Array:
        """Return the decisions.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            As in `decision_function`.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        decisions = cheapest_class(self._costs(X))
        return self.classes_[decisions]

    @OnlyIfExportable
    def to_sklearn(self) -> Estimator:
        """Return the rule in scikit-learn's own classes, if it is one plain cut-off.

        That takes a frozen classifier of two classes, no hidden attribute, and the same
        cut-off for everybody. Any other rule, such as a blind one, lacks this method:
        ship a :class:`~sklearn_fairens.FairDistillationClassifier` in its place.

        Returns
        -------
        model : FixedThresholdClassifier
            An independent copy with the same decisions, which takes the same X.
        """
        check_is_fitted(self)
        cut_offs = getattr(self, "cut_offs_", None)
        return export_rule(self._model_, cut_offs, bool(self._hidden_), self._positive)

    def __fairens_trade_off__(self) -> TradeOff:
        if self._front_axis_ is None:
            raise ValueError("With no limit there is no trade-off to draw. Set limits.")
        front, (label, allowed, unfairness, loss) = self.frontier_, self._front_axis_
        return TradeOff(
            (front["unfairness"].to_numpy(), front["loss"].to_numpy()),
            (unfairness, loss),
            label,
            allowed,
            loss_is_error=front["loss"].equals(front["error"]),
        )
