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
    """The vote with the least loss that was found within stated limits.

    It fits copies of `estimator` with costs that depend on group and label, each round
    corrected by what the last one did on unseen rows, and searches for their best
    vote. Predictions are deterministic. Limits that are not met give the nearest model
    and a warning.

    The limits hold for `predict` alone, not for another cut-off on `predict_proba`. To
    select more or fewer, add a limit on ``Overall("selection_rate")``, or costs.

    With rare positives, a limit on ``Ratio("selection_rate")`` can raise the number
    selected, to at most 2% of the rows, as the ratio of a handful is a matter of luck.

    Parameters
    ----------
    estimator : classifier or pipeline, default=None
        Its `fit` must take `sample_weight`. None is histogram gradient boosting that
        takes text columns as categories.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X. Group limits apply to the
        intersections of several.
    limits : list of Limit, default=None
        Such as ``[Ratio("selection_rate", by="sex") >= 0.8]``. The result is the vote
        with the least loss within them, or the nearest with a warning. A
        discriminative risk of 0 hides its attributes from the members.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What is minimised. "f1" is 1 minus the F1 score. A matrix has the cost of each
        true class (row) and predicted class (column), in the order of `classes_`.
    max_unfairness : dict, default=None
        Shorthand for limits: the most unfairness in each criterion or metric's name.
    pos_label : label, default=None
        The positive class. None takes the last of two, or the worst of more.
    confidence : float, default=None
        If given, some rows are set aside to test the limits. If they are reported as
        met, they all hold on unseen data, with this probability. None meets the limits
        in an estimate, so that unseen data may fall on either side.
    certification_fraction : float, default=0.3
        The share of rows set aside if `confidence` is given.
    max_iter : int, default=10
        The most rounds of fitting; twice that with a discriminative risk above 0, for
        members that see the attributes and members that don't.
    n_folds : int, default=3
        Each round fits one model for each fold, and they share its weight.
    cv : int, splitter or iterable of splits, default=None
        The folds, in place of `n_folds`.
    n_jobs : int, default=None
        Parallel jobs for the folds and for the search.
    random_state : int, RandomState or None, default=None
        Seeds the folds, the search, and each `random_state` left unset in `estimator`.
    verbose : int, default=0
        Print progress if positive.

    Attributes
    ----------
    limits_ : DataFrame
        For each limit: `limit`, the returned model's `estimate`, `upper_bound` (and
        `lower_bound` for ``>=``) and `met`. With `confidence`, they come from the rows
        set aside and `met` means certified; without, the bounds are NaN.
        `new_rows_lower` and `new_rows_upper` are a 95% interval for unseen data.
    error_, loss_ : float
        The vote's error and loss on the same rows as the estimates.
    estimators_ : list of classifiers
        The members that vote: by probabilities if they have them, else by labels.
    weights_ : ndarray of shape (n_members,)
        Their weights, which sum to 1.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    n_iter_ : int
        The number of rounds.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens import FairEnsembleClassifier
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> limits = {"demographic_parity_difference": 0.05, "discriminative_risk": 0}
    >>> model = FairEnsembleClassifier(
    ...     LogisticRegression(max_iter=1000),
    ...     sensitive_columns="sex",
    ...     max_unfairness=limits,
    ...     random_state=0,
    ... ).fit(X, y)
    >>> model.limits_["met"].tolist()
    [True, True]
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
        warn_of_empty_figures(result)
        self.error_, self.loss_ = result.error, result.loss
        self._adopt(votes.committee(shares), problem.attributes.in_X)

    def _read_problem(self, X: Table, sensitive_features: Any) -> SelectionProblem:
        problem = SelectionProblem.read(self, X, sensitive_features).for_training()
        if not problem.goal.constraints:
            warn(
                "max_unfairness is not set, nor limits, so the model is no fairer than "
                "its estimator. Set limits=[Difference('selection_rate') <= 0.02], "
                "say.",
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
                f"{short_repr(self.estimator)}. For a fitted model, use "
                "FairDecisionClassifier, and for several FairVotingClassifier."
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
