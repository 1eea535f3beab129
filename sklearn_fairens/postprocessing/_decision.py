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
    """Turn any model's scores into decisions that meet limits on unfairness.

    It finds a *rule* that turns scores into decisions, with the least loss within your
    limits. The model need not be retrained, and may be just a vendor's score. The rule
    can also keep to a quota, or weigh the costs of different mistakes. Its decisions
    involve no randomness.

    It is the first choice for meeting limits. The fitted rule needs this package to
    predict: to ship a small model that does not, use
    :class:`~sklearn_fairens.FairDistillationClassifier`. To retrain a model within the
    limits, use :class:`~sklearn_fairens.FairEnsembleClassifier`.

    The arguments that matter are `estimator`, `sensitive_columns`, `limits` and
    `use_attribute`, and `confidence` if you need a guarantee. The rest can usually stay
    at their defaults.

    Read more in :doc:`/decisions`.

    Before you use it:

    - By default the rule is *blind*: it never reads the sensitive attribute, so no
      decision changes with it and `predict` does not need it. To close a gap between
      groups, a blind rule estimates each person's group from the other columns. With
      ``use_attribute=True``, each group gets its own cut-off instead. The law may
      forbid either.
    - If you pass a fitted model in a `FrozenEstimator`, give `fit` rows that it was
      **not trained on**. On its own training rows, a limit can look met and be broken,
      and `fit` can't always detect that.
    - Unless ``keep_rows=False``, the fitted rule and its pickle hold **the label,
      score, weight and sensitive attributes of each row given to fit**. Protect them as
      you would those data.

    Parameters
    ----------
    estimator : classifier, pipeline or FrozenScore, default=None
        The model that gives the scores. It needs `predict_proba` or
        `decision_function`. Wrap a model that is already fitted in `FrozenEstimator`,
        and a column of scores or a scoring function in
        :class:`~sklearn_fairens.postprocessing.FrozenScore`; such a *frozen* model is
        used as it is. Any other is cloned and fitted once on each fold of `cv`, and the
        copies' scores are averaged. None is histogram gradient boosting that takes text
        columns as categories.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes, such as sex or race, are in X: a column's name
        or position, a list of those, or a dict from an attribute's name to the columns
        that encode it, as in ``{"race": ["race_a", "race_b"]}``. For an attribute that
        is not in X, pass `sensitive_features` to `fit`. With several attributes, each
        combination of their values is a group, unless a limit names its own attributes
        in `by`.
    limits : list of Limit, default=None
        The conditions that the predictions must meet, built from
        :mod:`sklearn_fairens.criteria`. For example,
        ``[Ratio("selection_rate", by="sex") >= 0.8]`` asks that each sex gets the
        positive class at least 0.8 times as often as the other. `fit` keeps the model
        with the least `loss` that it finds within all the limits. If it finds none, it
        keeps the nearest one and warns. For a quota, add a limit such as
        ``Overall("selection_rate") <= 0.3``. With no limits, you get the model at its
        best cut-off for `loss`, with the attribute hidden unless `use_attribute` is
        set.
    max_unfairness : dict, default=None
        A shorthand for `limits`: a dict from a criterion or a metric's name to the most
        unfairness allowed, such as ``{"demographic_parity_difference": 0.05}``. Where
        higher is fairer, the unfairness is 1 minus the value, so a ratio of at least
        0.8 is written as 0.2.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What to minimise. "error" is the share of wrong predictions. "balanced_error"
        takes that share in each true class and averages them, which suits a rare class.
        "f1" is 1 minus the F1 score. A matrix gives the cost of each true class (row)
        and predicted class (column), in the sorted order of the labels or as a
        DataFrame labelled with them.
    use_attribute : bool, default=False
        Whether the rule may read the sensitive attributes from X, and so give each
        group its own cut-off. That is usually more accurate, but two people who differ
        only in the attribute may get different decisions. If you put a limit on
        `DiscriminativeRisk` for an attribute, the rule never reads that attribute, even
        with ``use_attribute=True``.
    group_estimator : classifier, default=None
        The model with which a blind rule estimates each row's group from the other
        columns. A poor one costs accuracy, but not fairness, because the limits are
        checked on the true groups. None is a small gradient boosting model, or a forest
        if there are many groups.
    pos_label : label, default=None
        The positive class, which counts as being selected in rates such as the
        selection rate. The default is the label that sorts last: 1 for the labels 0 and
        1, but "rejected" for "approved" and "rejected". With more than two classes, the
        default takes each class in turn, and the least fair one counts.
    confidence : float, default=None
        Set it, for example to 0.95, to get a statistical guarantee. Some rows are then
        set aside and used only to test the limits. The chance that the limits are
        reported as met while one is really broken is at most ``1 - confidence``. That
        holds for one attempt: if you refit or change the limits until they pass, test
        again on new rows. With None, the limits are met only in an estimate, and new
        rows may fall on either side of them. See :doc:`/certificates`.
    certification_fraction : float, default=0.4
        The share of rows set aside to test the limits, if `confidence` is given.
    cv : int, splitter or iterable of splits, default=3
        The cross-validation folds for `group_estimator`, and for `estimator` unless it
        is frozen. A number gives that many shuffled, stratified folds.
    n_jobs : int, default=None
        Parallel jobs for the folds.
    random_state : int, RandomState or None, default=0
        Seeds the splits, and each `random_state` left unset in the estimators.
    keep_rows : bool, default=True
        Whether to store the label, score, weight and sensitive attributes of each row
        given to `fit`, which :meth:`with_limits` needs. With False, only the models and
        the rule are stored, and `frontier_` is computed during `fit`.

    Attributes
    ----------
    limits_ : DataFrame
        How the model does on each limit, with a row for each and these columns:

        - `limit`: the bound that you asked for.
        - `estimate`: the model's value, estimated for rows that it has not seen. With
          `confidence`, it is measured on the rows set aside. If `fit` trained anything,
          as it does for a blind rule's `group_estimator`, measuring `predict` on the
          rows given to `fit` gives a different value.
        - `upper_bound`, or `lower_bound` for a limit with ``>=``: the one-sided
          confidence bound that the test compares with the limit. Without `confidence`,
          it is NaN.
        - `met`: whether the estimate is within the limit. With `confidence`, it is true
          only if all the limits passed their test.
        - `new_rows_lower`, `new_rows_upper`: a 95% interval for the value on new rows.
          See :doc:`/intervals`.
    error_, loss_ : float
        The model's share of wrong predictions and its `loss`, estimated from the same
        rows as `limits_`. If `y` was None, they are what the probabilities of
        `estimator` lead one to expect.
    frontier_ : DataFrame
        What more fairness would cost. Each row is a rule for tighter or looser limits
        on the groups, by rising loss. The columns are `error`, `loss`, `unfairness` (in
        the first limit that compares groups), and the unfairness in each other limit.
        It is computed when it is first read.
    cut_offs_ : DataFrame
        The rule as a table, with a row for each group that it reads. A person gets the
        positive class if their score is above the group's `cut_off`, or below it where
        the column `above` is False. The score is the positive class's probability or
        decision function, or the value of a `FrozenScore` as it is. If some rows in
        `fit` lacked the attribute, a last row, labelled NaN, is for those. The table
        exists only for two classes, and only if the rule estimates no group, as with
        ``use_attribute=True``.
    estimators_ : list of classifiers
        The fitted copies of `estimator`, or `estimator` itself if it is frozen.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    A fitted model selects one sex only half as often as the other. The rule raises that
    ratio to 0.8, and decides without the column `sex`.

    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens import FairDecisionClassifier
    >>> from sklearn_fairens.criteria import Ratio
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.metrics import demographic_parity_ratio
    >>> X, y = make_biased_classification(3000, random_state=0)
    >>> model = LogisticRegression(solver="newton-cholesky").fit(X[:1000], y[:1000])
    >>> fair = FairDecisionClassifier(
    ...     FrozenEstimator(model),
    ...     sensitive_columns="sex",
    ...     limits=[Ratio("selection_rate") >= 0.8],
    ... ).fit(X[1000:], y[1000:])
    >>> for chosen in model.predict(X), fair.predict(X.drop(columns="sex")):
    ...     ratio = demographic_parity_ratio(y, chosen, sensitive_features=X["sex"])
    ...     print(round(ratio, 1))
    0.5
    0.8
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
        """Fit the model unless it is frozen, and find the decision rule.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The rows, in any form that `estimator` accepts.
        y : array-like of shape (n_samples,) or None
            Class labels. They may be None if `estimator` is a `FrozenEstimator` or
            `FrozenScore` that gives probabilities, and no limit needs the true labels
            (one on the selection rate does not). The probabilities are then taken on
            trust.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, in fitting, in the loss and in the limits.
        sensitive_features : array-like of shape (n_samples, ...), default=None
            Each row's value of the sensitive attributes, for attributes that are not in
            X. `predict` never needs them. A row whose attribute is missing, here or in
            X, belongs to no group. It still counts for the loss and for limits on
            `Overall`.
        **params
            Pass `groups` to say which rows belong together, such as one person's, so
            that no split of the rows separates them. Anything else goes to `estimator`
            through scikit-learn's metadata routing.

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
        """Return a fitted copy for other limits, without fitting or scoring again.

        It finds a new rule from the scores that `fit` stored, so it needs
        ``keep_rows=True``.

        Parameters
        ----------
        limits : list of Limit
            The new limits, which replace `limits` and `max_unfairness`. With
            `confidence`, each call tests on the same rows, and the guarantee holds for
            one attempt only. If you try limits until some pass, test the result again
            on new rows.

        Returns
        -------
        model : FairDecisionClassifier
            A copy that shares the fitted models, with a rule of its own.
        """
        check_is_fitted(self)
        if not hasattr(self, "_scored_"):
            raise ValueError(
                "with_limits needs the scores and labels of the rows given to fit, and "
                "keep_rows=False stored none. Fit again with the new limits, or with "
                "keep_rows=True."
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
        warn_of_empty_figures(result, tested=self.confidence is not None)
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
                f"{constraint.label} needs a rule that never reads the sensitive "
                "attribute, and this one reads it, as it was fitted with "
                "use_attribute=True. Fit again with that limit in limits."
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
        """Show why each row gets its decision: its score, and what the limits add.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The rows to explain, as in `decision_function`.

        Returns
        -------
        table : DataFrame
            A row for each row of X, with these columns:

            - `score`: the model's own score, on the same scale as in `cut_offs_`. If
              the rule does not read the sensitive attribute, this is the score with the
              attribute hidden.
            - `adjustment`: what the limits add to the score, or take from it.
            - `adjusted_score`: the sum of the two.
            - `cut_off`: the best cut-off if there were no limits.
            - `decision`: the predicted class. It is the class that a high score stands
              for if `adjusted_score` is above `cut_off`.

            With more than two classes there is no `cut_off`. The first three then have
            a column for each class, and the class with the highest `adjusted_score` is
            the decision. A class's `score` is 1 minus the expected cost of choosing it,
            which with ``loss="error"`` is its probability.
        """
        chunks = self._chunks(X)
        rules = self._rule_, self._unlimited_rule_
        tables = [explain(self._model_, c, *rules, self._positive) for c in chunks]
        table = pd.concat(tables, ignore_index=True)
        return table.set_axis(X.index) if isinstance(X, pd.DataFrame) else table

    @user_facing
    def decision_function(self, X: Table) -> Array:
        """Return how strongly the rule prefers each class.

        These are not probabilities.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. A sensitive attribute that the rule
            does not read may be left out of a DataFrame, or have missing values. In an
            array, its column must be there, but may be NaN in every row.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, one number for each row, which is positive where the rule
            decides for ``classes_[1]``. With more, a column for each class, of which
            the highest is the decision.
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
        """Return the rule as a scikit-learn model, if it is one cut-off for everybody.

        That is so only if `estimator` is a classifier of two classes in a
        `FrozenEstimator`, the rule neither hides nor estimates a sensitive attribute,
        and all groups have the same cut-off. Any other rule does not have this method.
        To ship its decisions without this package, fit a
        :class:`~sklearn_fairens.FairDistillationClassifier` with the same limits.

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
