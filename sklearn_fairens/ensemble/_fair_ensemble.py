"""A classifier that is given limits on unfairness, and meets them."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils import Tags

from .._measurement import Limit
from .._members import (
    OnlyIfExportable,
    TrainingData,
    default_booster,
    is_classifier_instance,
    is_frozen,
    seeded_clone,
)
from .._selection import (
    LIMIT_CONSTRAINTS,
    Certifier,
    RowPlan,
    SelectionProblem,
    SelectionSet,
    report_limits,
    warn_of_empty_figures,
)
from .._sensitive import blinded
from .._utils import (
    Estimator,
    Interval,
    InvalidParameterError,
    RealNotInt,
    Seed,
    SensitiveColumns,
    Table,
    short_repr,
    tracked,
    warn,
)
from ..exceptions import ArgumentWarning
from ._base import BaseVote
from ._reduction import (
    AimsAfter,
    CostSensitiveReduction,
    FoldModels,
    MemberVote,
    with_floor,
)


class FairEnsembleClassifier(MetaEstimatorMixin, BaseVote):
    """Retrain a classifier so that its predictions meet limits on unfairness.

    It fits several copies of `estimator`, called *members*, with the rows reweighted
    and relabelled to favour fairer predictions. The result is the weighted average of
    members with the least loss that it finds within your limits. Its predictions
    involve no randomness.

    Choose it if you can retrain, and your classifier's `fit` takes `sample_weight`. For
    a model that is already fitted, use
    :class:`~sklearn_fairens.FairDecisionClassifier`, which is also the first one to
    try. To end up with one small model, use
    :class:`~sklearn_fairens.FairDistillationClassifier`.

    The arguments that matter are `estimator`, `sensitive_columns` and `limits`, and
    `confidence` if you need a guarantee. The rest can usually stay at their defaults.

    Read more in :doc:`/ensembles`.

    Parameters
    ----------
    estimator : classifier or pipeline, default=None
        The classifier to retrain. Its `fit` must take `sample_weight`. None is
        histogram gradient boosting that takes text columns as categories.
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
        keeps the nearest one and warns. The limits hold for `predict`, and not for
        another cut-off on `predict_proba`. To select more or fewer rows, add a limit on
        ``Overall("selection_rate")``, or give costs in `loss`.

        The limit ``DiscriminativeRisk() <= 0`` asks that no prediction changes when
        only the attribute does. It is met by hiding the attribute from the members.

        If the positive class is rare, a limit on ``Ratio("selection_rate")`` can make
        the model select more rows than it otherwise would, up to 2% of all rows. That
        is because a ratio between a handful of selected rows is a matter of luck.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What to minimise. "error" is the share of wrong predictions. "balanced_error"
        takes that share in each true class and averages them, which suits a rare class.
        "f1" is 1 minus the F1 score. A matrix gives the cost of each true class (row)
        and predicted class (column), in the sorted order of the labels or as a
        DataFrame labelled with them.
    max_unfairness : dict, default=None
        A shorthand for `limits`: a dict from a criterion or a metric's name to the most
        unfairness allowed, such as ``{"demographic_parity_difference": 0.05}``. Where
        higher is fairer, the unfairness is 1 minus the value, so a ratio of at least
        0.8 is written as 0.2.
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
    certification_fraction : float, default=0.3
        The share of rows set aside to test the limits, if `confidence` is given.
    max_iter : int, default=10
        The most rounds of fitting. Each round corrects the rows' weights by how far the
        last one was from the limits. A limit above 0 on `DiscriminativeRisk` doubles
        the most rounds, because members are then fitted both with and without the
        attribute.
    n_folds : int, default=3
        The number of cross-validation folds. Each round fits one member for each fold,
        so that it can be judged on rows that it has not seen. The members of a round
        share that round's weight.
    cv : int, splitter or iterable of splits, default=None
        A splitter or splits of your own, in place of `n_folds`.
    n_jobs : int, default=None
        Parallel jobs for the folds and for the search.
    random_state : int, RandomState or None, default=None
        Seeds the folds, the search, and each `random_state` left unset in `estimator`.
    verbose : int, default=0
        Print progress if positive.

    Attributes
    ----------
    limits_ : DataFrame
        How the model does on each limit, with a row for each and these columns:

        - `limit`: the bound that you asked for.
        - `estimate`: the model's value, estimated for rows that it has not seen. With
          `confidence`, it is measured on the rows set aside.
        - `upper_bound`, or `lower_bound` for a limit with ``>=``: the one-sided
          confidence bound that the test compares with the limit. Without `confidence`,
          it is NaN.
        - `met`: whether the estimate is within the limit. With `confidence`, it is true
          only if all the limits passed their test.
        - `new_rows_lower`, `new_rows_upper`: a 95% interval for the value on new rows.
          See :doc:`/intervals`.
    error_, loss_ : float
        The model's share of wrong predictions and its `loss`, estimated from the same
        rows as `limits_`.
    estimators_ : list of classifiers
        The fitted members. Their probabilities are averaged; if they have none, or have
        a cut-off of their own, they vote by their labels.
    weights_ : ndarray of shape (n_members,)
        The members' weights, which sum to 1.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_iter_ : int
        The number of rounds of fitting.

    Examples
    --------
    A logistic regression selects one sex about 30 percentage points more often than the
    other. Retrained under a limit, it brings that gap within 10 points.

    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens import FairEnsembleClassifier
    >>> from sklearn_fairens.criteria import Difference
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.metrics import demographic_parity_difference
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> plain = LogisticRegression(solver="newton-cholesky")
    >>> fair = FairEnsembleClassifier(
    ...     plain,
    ...     sensitive_columns="sex",
    ...     limits=[Difference("selection_rate") <= 0.1],
    ...     random_state=0,
    ... )
    >>> for model in plain, fair:
    ...     chosen = model.fit(X, y).predict(X)
    ...     gap = demographic_parity_difference(y, chosen, sensitive_features=X["sex"])
    ...     print(round(gap, 1))
    0.3
    0.1
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": "no_validation",
        "sensitive_columns": "no_validation",
        **LIMIT_CONSTRAINTS,
        "confidence": [Interval(Real, 0.5, 1, closed="left"), None],
        "certification_fraction": [Interval(RealNotInt, 0, 1, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "n_folds": [Interval(Integral, 2, None, closed="left")],
        "cv": ["cv_object"],
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        estimator: Estimator = None,
        *,
        sensitive_columns: SensitiveColumns | None = None,
        limits: Sequence[Limit] | None = None,
        loss: Any = "error",
        max_unfairness: Mapping[str, float] | None = None,
        pos_label: Any = None,
        confidence: float | None = None,
        certification_fraction: float = 0.3,
        max_iter: int = 10,
        n_folds: int = 3,
        cv: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitive_columns = sensitive_columns
        self.limits = limits
        self.loss = loss
        self.max_unfairness = max_unfairness
        self.pos_label = pos_label
        self.confidence = confidence
        self.certification_fraction = certification_fraction
        self.max_iter = max_iter
        self.n_folds = n_folds
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _fit(
        self, data: TrainingData, sensitive_features: Any, rng: np.random.RandomState
    ) -> None:
        self._check_estimator()
        problem = self._read_problem(data.X, sensitive_features)
        constraints = problem.goal.constraints
        plan = RowPlan.of(data, problem.attributes)
        if self.confidence is not None and constraints:
            plan = plan.set_aside(self.certification_fraction, rng)

        estimator = self.estimator
        if estimator is None:
            estimator = default_booster(data.X, plan.fit)
            data = data.for_default_estimator()
        learners = _learners(seeded_clone(estimator, rng), problem)
        selection = _selection_set(problem, data, rng)
        certifier = None
        if self.confidence is not None and selection.goal.constraints:
            certifier = Certifier.of(
                selection.subset(plan.certify), self.confidence, rng
            )

        reduction = self._reduction(
            with_floor(selection, problem.attributes), data, plan, rng
        )
        aims = certifier.aims if certifier else lambda _: selection.goal.max_unfairness
        votes = MemberVote(self._fit_members(reduction, learners, aims), reduction)
        if certifier:
            shares, result, self.limits_ = votes.certified(constraints, certifier, rng)
        else:
            shares, result, front = votes.best(selection.goal, rng)
            self.limits_ = report_limits(constraints, result, front)
        warn_of_empty_figures(result, tested=self.confidence is not None)
        self.error_, self.loss_ = result.error, result.loss
        self._adopt(votes.committee(shares), problem.attributes.in_X)

    def _read_problem(self, X: Table, sensitive_features: Any) -> SelectionProblem:
        problem = SelectionProblem.read(self, X, sensitive_features).for_training()
        if not problem.goal.constraints:
            warn(
                "max_unfairness is not set, nor is limits, so the model will be no "
                "fairer than its estimator. Say what it must meet, for example with "
                "limits=[Difference('selection_rate') <= 0.02].",
                ArgumentWarning,
            )
        return problem

    def _reduction(
        self,
        selection: SelectionSet,
        data: TrainingData,
        plan: RowPlan,
        rng: np.random.RandomState,
    ) -> CostSensitiveReduction:
        cv = self.n_folds if self.cv is None else self.cv
        limited = bool(selection.goal.constraints)
        folds = plan.cross_fit(cv, selection.rows.truth, rng, checked=limited)
        shuffler = rng if isinstance(cv, Integral) and plan.groups is None else None
        return CostSensitiveReduction(selection, folds, data, self.n_jobs, shuffler)

    def _fit_members(
        self,
        reduction: CostSensitiveReduction,
        learners: list[Estimator],
        aims: AimsAfter,
    ) -> list[FoldModels]:
        fitting = (
            m for e in learners for m in reduction.members(e, self.max_iter, aims)
        )
        total = self.max_iter * len(learners)
        members = list(tracked(fitting, total, "Fitting the members", self.verbose))
        self.n_iter_ = len(members)
        return members

    to_sklearn = OnlyIfExportable(BaseVote.to_sklearn)

    def _check_estimator(self) -> None:
        if self.estimator is not None and (
            not is_classifier_instance(self.estimator) or is_frozen(self.estimator)
        ):
            raise InvalidParameterError(
                "estimator must be a classifier that can be fitted anew, got "
                f"{short_repr(self.estimator)}. For a model that is already fitted, "
                "use FairDecisionClassifier. To combine several models, use "
                "FairVotingClassifier."
            )

    def _inner_estimators(self) -> list[Estimator]:
        default = self.estimator is None
        return [HistGradientBoostingClassifier() if default else self.estimator]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Where the attribute predicts the class, a limit is meant to cost accuracy.
        tags.classifier_tags.poor_score = True
        return tags


def _learners(estimator: Estimator, problem: SelectionProblem) -> list[Estimator]:
    """A risk of 0 hides its attributes from all members, and any other from half."""
    X = problem.attributes.X
    hidden = problem.to_hide()
    limits = problem.goal.constraints
    risky = [a for limit in limits for a in problem.risk_attributes(limit.objective)]
    learners = [blinded(estimator, X, hidden) if hidden else estimator]
    if {a.name for a in risky} != {a.name for a in hidden}:
        learners.append(blinded(estimator, X, risky))
    return learners


def _selection_set(
    problem: SelectionProblem, data: TrainingData, rng: np.random.RandomState
) -> SelectionSet:
    """Tie to the rows the limits that hiding attributes does not already meet."""
    classes, truth = np.unique(data.y, return_inverse=True)
    problem = problem.blind_to(problem.to_hide())
    return problem.selection_set(truth, classes, data.sample_weight, rng)
