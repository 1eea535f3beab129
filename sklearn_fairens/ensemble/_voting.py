"""A weighted vote whose weights are learned for accuracy and fairness."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import Bunch
from sklearn.utils.parallel import Parallel, delayed

from .._measurement import Criterion, Limit, Predictions
from .._members import (
    Committee,
    TrainingData,
    VoteTable,
    check_tandem_fits,
    classes_with,
    committee_of,
    fit_clone,
    is_classifier_instance,
    is_frozen,
    member_outputs,
    seeded_clone,
    vote_labels,
)
from .._selection import (
    FAIRNESS_CONSTRAINTS,
    LOSSES,
    CrossFitting,
    RowPlan,
    SelectionProblem,
    SelectionSet,
    estimates_only,
    forecast,
    is_default_loss,
    is_sorted,
    read_constraints,
    report_limits,
    warn_if_worse_than_constant,
    warn_of_empty_figures,
    warn_of_training_rows,
)
from .._sensitive import (
    PERTURBATION_CONSTRAINTS,
    Attributes,
    Perturbation,
    PerturbedData,
    take_rows,
)
from .._utils import (
    Array,
    BaseComposition,
    Estimator,
    Interval,
    InvalidParameterError,
    Seed,
    SensitiveColumns,
    StrOptions,
    representative_rows,
    short_repr,
)
from ..metrics import RISK
from ._base import BaseVote
from ._optimism import luck_of_choice
from ._search import (
    best_weights,
    check_pairwise,
    pair_losses,
    tandem_weights,
    weight_front,
)

# What scikit-learn makes of cv=None.
_DEFAULT_FOLDS = 5
# Enough to see that a vote with fixed weights is useless, at little cost to `fit`.
_CHECKED_ROWS = 10_000


class FairVotingClassifier(MetaEstimatorMixin, BaseVote, BaseComposition):
    """Combine several classifiers, with weights learned for accuracy and fairness.

    It is like scikit-learn's `VotingClassifier`, but finds the weights of the
    classifiers, called *members*, itself. By default it aims at a low error and a low
    *discriminative risk*: the share of decisions that change when only a sensitive
    attribute, such as sex, is changed.

    Choose it if you have several unlike models, some more accurate and some fairer.
    Weights can do little about an unfairness that all the members share: for that, use
    :class:`~sklearn_fairens.FairDecisionClassifier` or
    :class:`~sklearn_fairens.FairEnsembleClassifier`. To choose among the many trees of
    a forest, use :class:`~sklearn_fairens.POAFPruner`.

    The arguments that matter are `estimators`, `sensitive_columns`, `voting`, and
    either `limits` or `accuracy_weight`. The rest can usually stay at their defaults.

    Read more in :doc:`/ensembles`.

    Parameters
    ----------
    estimators : list of (str, classifier)
        The members, each with a name. As in `VotingClassifier`, ``name__parameter``
        reaches a member's parameter, and a member set to "drop" is left out. To use a
        member that is already fitted, wrap it in `FrozenEstimator`, and give `fit` rows
        that it was not trained on.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes, such as sex or race, are in X: a column's name
        or position, a list of those, or a dict from an attribute's name to the columns
        that encode it, as in ``{"race": ["race_a", "race_b"]}``. For an attribute that
        is not in X, pass `sensitive_features` to `fit`. With several attributes, each
        combination of their values is a group, unless a limit names its own attributes
        in `by`.
    weights : {"optimal", "tandem", "uniform"} or array-like, default="optimal"
        How the members are weighted. Only "optimal" takes `limits` or another `loss`.

        - "optimal": search, in steps of about 1/24, for the weights whose combined
          prediction has the best loss and unfairness.
        - "tandem": favour members that make few errors and that seldom change their
          prediction with the attribute on the same rows as each other. This scores
          pairs of members, and not the combined prediction.
        - "uniform": give all members the same weight.
        - An array: use these weights, one for each of `estimators`.
    voting : {"hard", "soft"}, default="hard"
        With "hard", each member votes for one class, and the class with the most weight
        wins. With "soft", the members' probabilities are averaged.
    accuracy_weight : float, default=0.5
        How much accuracy counts against fairness, from 0 (only fairness) to 1 (only
        accuracy). Without limits, `fit` minimises this weight times the `loss`, plus
        the remaining weight times the unfairness.
    fairness : str or criterion, default="discriminative_risk"
        How unfairness is measured: a :mod:`criterion <sklearn_fairens.criteria>` such
        as ``Difference("selection_rate")``, or the name of a metric. The default, the
        discriminative risk, is the share of predictions that change when only the
        sensitive attribute does. Where higher is fairer, as for a ratio, the unfairness
        is 1 minus the value.
    limits : list of Limit, default=None
        The conditions that the predictions must meet, built from
        :mod:`sklearn_fairens.criteria`. For example,
        ``[Ratio("selection_rate", by="sex") >= 0.8]`` asks that each sex gets the
        positive class at least 0.8 times as often as the other. `fit` keeps the model
        with the least `loss` that it finds within all the limits. If it finds none, it
        keeps the nearest one and warns. The limits hold for `predict`, and not for
        another cut-off on `predict_proba`.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What to minimise. "error" is the share of wrong predictions. "balanced_error"
        takes that share in each true class and averages them, which suits a rare class.
        "f1" is 1 minus the F1 score. A matrix gives the cost of each true class (row)
        and predicted class (column), in the sorted order of the labels or as a
        DataFrame labelled with them.
    max_unfairness : float or dict, default=None
        A shorthand for `limits`: a dict from a criterion or a metric's name to the most
        unfairness allowed, such as ``{"demographic_parity_difference": 0.05}``. Where
        higher is fairer, the unfairness is 1 minus the value, so a ratio of at least
        0.8 is written as 0.2. A single number is the most unfairness allowed in
        `fairness`.
    pos_label : label, default=None
        The positive class, which counts as being selected in rates such as the
        selection rate. The default is the label that sorts last: 1 for the labels 0 and
        1, but "rejected" for "approved" and "rejected". With more than two classes, the
        default takes each class in turn, and the least fair one counts.
    perturbation : {"all", "random"} or callable, default="all"
        How the attributes are changed to measure the discriminative risk. "all" tries
        each row with every other combination of their values, and "random" with one
        random draw. For a function of your own, see
        :func:`~sklearn_fairens.metrics.discriminative_risk`.
    max_alternatives : int or None, default=16
        With ``perturbation="all"``, the most combinations to try for each row. If there
        are more, each row gets a sample of them. None tries them all.
    change_probability : float, default=1.0
        The chance that an attribute changes with ``perturbation="random"``.
    cv : int, splitter or iterable of splits, default=5
        The cross-validation folds. The weights are learned from the members'
        predictions on rows that they were not fitted on. The members that are returned
        are fitted on all rows, except that with limits some are kept back to check the
        result. A number gives scikit-learn's stratified folds; the rows are shuffled
        first only if X is sorted by one of its columns.
    n_jobs : int, default=None
        Parallel jobs for fitting the members and for the search.
    random_state : int, RandomState or None, default=None
        Seeds the search, and each `random_state` left unset in the members.

    Attributes
    ----------
    estimators_ : list of classifiers
        The fitted members, without the dropped ones.
    named_estimators_ : Bunch
        The fitted members by name.
    weights_ : ndarray of shape (n_members,)
        The members' weights, which sum to 1.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    error_, loss_, unfairness_ : float
        The model's share of wrong predictions, its `loss`, and its unfairness as
        `fairness` measures it, on the predictions from which the weights were learned.
        They are not set if `weights` is "uniform" or an array.
    limits_ : DataFrame
        How the model does on each limit, with a row for each and these columns:

        - `limit`: the bound that you asked for.
        - `estimate`: the model's value, estimated for rows that the members were not
          fitted on.
        - `met`: whether the estimate is within the limit.
        - `new_rows_lower`, `new_rows_upper`: a 95% interval for the value on new rows.
          See :doc:`/intervals`.

        It is not set if `weights` is "uniform" or an array.

    Examples
    --------
    Only the tree ignores `sex`, but it is the least accurate. The weights mix it with
    the others, so that about a tenth of the decisions change with `sex`, as allowed.

    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens import FairVotingClassifier
    >>> from sklearn_fairens.criteria import DiscriminativeRisk
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> members = [
    ...     ("linear", LogisticRegression(solver="newton-cholesky")),
    ...     ("bayes", GaussianNB()),
    ...     ("tree", DecisionTreeClassifier(max_depth=2)),
    ... ]
    >>> risk = DiscriminativeRisk()
    >>> vote = FairVotingClassifier(
    ...     members,
    ...     sensitive_columns="sex",
    ...     voting="soft",
    ...     limits=[risk <= 0.1],
    ...     random_state=0,
    ... ).fit(X, y)
    >>> for name, model in [*vote.named_estimators_.items(), ("vote", vote)]:
    ...     print(name, round(risk(model, X, sensitive_columns="sex"), 1))
    linear 0.2
    bayes 0.3
    tree 0.0
    vote 0.1
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimators": [list, tuple],
        "sensitive_columns": "no_validation",
        "weights": [StrOptions({"optimal", "tandem", "uniform"}), "array-like"],
        "voting": [StrOptions({"hard", "soft"})],
        "accuracy_weight": [Interval(Real, 0, 1, closed="both")],
        "cv": ["cv_object"],
        "n_jobs": [Integral, None],
        **FAIRNESS_CONSTRAINTS,
        **PERTURBATION_CONSTRAINTS,
    }

    def __init__(
        self,
        estimators: Sequence[tuple[str, Estimator]],
        *,
        sensitive_columns: SensitiveColumns | None = None,
        weights: Any = "optimal",
        voting: str = "hard",
        accuracy_weight: float = 0.5,
        fairness: str | Criterion = RISK,
        limits: Sequence[Limit] | None = None,
        loss: Any = "error",
        max_unfairness: float | Mapping[str, float] | None = None,
        pos_label: Any = None,
        perturbation: Perturbation = "all",
        max_alternatives: int | None = 16,
        change_probability: float = 1.0,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.estimators = estimators
        self.sensitive_columns = sensitive_columns
        self.weights = weights
        self.voting = voting
        self.accuracy_weight = accuracy_weight
        self.fairness = fairness
        self.limits = limits
        self.loss = loss
        self.max_unfairness = max_unfairness
        self.pos_label = pos_label
        self.perturbation = perturbation
        self.max_alternatives = max_alternatives
        self.change_probability = change_probability
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include the members, by name, and their parameters.

        Returns
        -------
        params : dict
            The values by name.
        """
        return self._get_params("estimators", deep=deep)

    def set_params(self, **params: Any) -> Self:
        """Set parameters.

        Parameters
        ----------
        **params
            This classifier's parameters. As in `VotingClassifier`, ``name=classifier``
            replaces a member, and ``name__parameter`` sets a member's parameter.

        Returns
        -------
        self : FairVotingClassifier
            The classifier.
        """
        return self._set_params("estimators", **params)

    @property
    def named_estimators(self) -> Bunch:
        """The unfitted members by name."""
        return Bunch(**dict(self.estimators))

    def _validate_params(self) -> None:
        super()._validate_params()
        self._check_members()

    def _fit(
        self, data: TrainingData, sensitive_features: Any, rng: np.random.RandomState
    ) -> None:
        named, weights = self._check_members(), self._fixed_weights()
        self._check_rule()
        members = seeded_clone(list(named.values()), rng)
        if weights is not None:
            vote = replace(self._fit_members(members, data), weights=weights)
            _check_fixed_vote(vote, data)
            self._adopt(vote, Attributes(data.X, self.sensitive_columns).in_X)
            return

        problem = SelectionProblem.read(self, data.X, sensitive_features, self.fairness)
        folds = None if is_frozen(members) else self._folds(data, problem, rng)
        vote = self._fit_members(members, data, folds)
        truth = vote.encode(data.y)
        selection = problem.selection_set(truth, vote.classes, data.sample_weight, rng)
        if folds is None:
            outputs = member_outputs(vote, selection.perturbed)
        else:
            copies = folds.fit(members, data, self.n_jobs)
            outputs = _out_of_fold(vote, copies, folds, selection.perturbed)
            selection = folds.selection(selection)

        frozen, limited = filter(is_frozen, members), problem.goal.constraints
        warn_of_training_rows(frozen, data.X, data.y, only_memorised=not limited)
        weights = self._learn_weights(outputs, selection, rng)
        self._adopt(replace(vote, weights=weights), problem.attributes.in_X)

    def _fit_members(
        self,
        members: list[Estimator],
        data: TrainingData,
        folds: CrossFitting | None = None,
    ) -> Committee:
        """Return the equal vote of the members, fitted on all but any check rows."""
        rows = np.arange(len(data.y)) if folds is None else folds.train
        fitted = Parallel(self.n_jobs)(
            delayed(fit_clone)(m, data, rows) for m in members
        )
        by_name = dict(zip(self._check_members(), fitted, strict=True))
        self.named_estimators_ = Bunch(**(dict(self.estimators) | by_name))
        return committee_of(fitted, self.voting == "soft", classes_with(fitted, data.y))

    def _folds(
        self, data: TrainingData, problem: SelectionProblem, rng: np.random.RandomState
    ) -> CrossFitting:
        """Split by `cv`. For a number and rows in no order, do as scikit-learn does.

        Its folds are stretches of the rows. In sorted rows, each would be tested on
        rows unlike any that it was fitted on.
        """
        plan = RowPlan.of(data, problem.attributes)
        features = problem.attributes.features
        cv = _DEFAULT_FOLDS if self.cv is None else self.cv
        if isinstance(cv, Integral) and plan.groups is None:
            given = [np.asarray(column) for column in features.values()]
            cv = cv if is_sorted(data.X, given) else StratifiedKFold(int(cv))
        return plan.cross_fit(cv, data.y, rng, checked=bool(problem.goal.constraints))

    def _learn_weights(
        self, outputs: Array, selection: SelectionSet, rng: np.random.RandomState
    ) -> Array:
        goal, n_classes, front = selection.goal, len(selection.rows.classes), None
        if self.weights == "tandem":
            table = VoteTable.from_outputs(outputs, n_classes)
            weights = tandem_weights(pair_losses(table, selection))
        else:
            options, front = weight_front(outputs, selection, goal, rng, self.n_jobs)
            weights = best_weights(options, front, goal)
        result = selection.measure(vote_labels(outputs, weights, n_classes))
        self.error_, self.loss_ = result.error, result.loss
        self.unfairness_ = result.unfairness
        forecasts = {}
        if goal.constraints:
            # Luck lies in which members have a say, far more than in how much.
            uniform = vote_labels(outputs, np.ones(len(outputs)), n_classes)
            luck = luck_of_choice(uniform, 2 ** len(outputs) - 1)
            forecasts = forecast(goal.constraints, result, luck)
        self.limits_ = estimates_only(
            report_limits(goal.constraints, result, front, forecasts=forecasts)
        )
        warn_of_empty_figures(result)
        return weights

    def _check_members(self) -> dict[str, Estimator]:
        """Return the members that are not dropped."""
        if not all(
            isinstance(pair, tuple | list)
            and len(pair) == 2
            and isinstance(pair[0], str)
            for pair in self.estimators
        ):
            raise InvalidParameterError(
                "estimators must be a list of (name, classifier) pairs."
            )
        self._validate_names([name for name, _ in self.estimators])
        named = {name: member for name, member in self.estimators if member != "drop"}
        if not named:
            raise InvalidParameterError(
                "estimators is empty or all dropped. Keep at least one classifier."
            )
        for name, member in named.items():
            if not is_classifier_instance(member):
                raise InvalidParameterError(
                    f"The member {name!r} is not a classifier: {short_repr(member)}. "
                    "Pass an instance of one, or 'drop'."
                )
            if self.voting == "soft" and not hasattr(member, "predict_proba"):
                raise InvalidParameterError(
                    f"The member {name!r} has no predict_proba. Use voting='hard', or "
                    "wrap it in CalibratedClassifierCV."
                )
        return named

    def _check_rule(self) -> None:
        rule = self.weights if isinstance(self.weights, str) else "given"
        limited = read_constraints(self.limits, self.max_unfairness, self.fairness)
        if rule != "optimal" and (limited or not is_default_loss(self.loss)):
            raise InvalidParameterError(
                "A limit, or a loss other than 'error', needs weights='optimal', "
                f"because {rule} weights take no account of it. Set weights='optimal', "
                "or leave out limits, max_unfairness and loss."
            )
        if rule == "tandem":
            check_tandem_fits(len(self.estimators))
            check_pairwise(self, "weights='tandem'", "weights='optimal'")

    def _fixed_weights(self) -> Array | None:
        """Return the weights of the members kept, or None if they are to be learned."""
        kept = np.array([member != "drop" for _, member in self.estimators])
        if isinstance(self.weights, str):
            return np.ones(kept.sum()) if self.weights == "uniform" else None
        weights = np.asarray(self.weights, dtype=float)
        valid = weights.shape == kept.shape and np.isfinite(weights).all()
        if not valid or (weights < 0).any() or not weights[kept].any():
            raise InvalidParameterError(
                f"weights must have one non-negative number for each of the "
                f"{len(kept)} estimators, not all zero; got {self.weights!r}."
            )
        return weights[kept]

    def _inner_estimators(self) -> list[Estimator]:
        members = (v for name, v in self.get_params().items() if "__" not in name)
        return list(filter(is_classifier_instance, members))


def _out_of_fold(
    vote: Committee,
    copies: list[list[Estimator]],
    folds: CrossFitting,
    perturbed: PerturbedData,
) -> Array:
    """Return the outputs of each fold's `copies` of the members, on unseen rows."""
    of_folds = [committee_of(own, vote.soft, vote.classes) for own in copies]
    return folds.stack(
        lambda i, rows: member_outputs(of_folds[i], perturbed.subset(rows)),
        lambda rows: member_outputs(vote, perturbed.subset(rows)),
        axis=2,
    )


def _check_fixed_vote(vote: Committee, data: TrainingData) -> None:
    """Warn if a vote with no declared loss is worse than a constant in two common ones.

    Class weights trade the error for the balanced error, so one alone shows nothing.
    """
    truth, n_classes = vote.encode(data.y), len(vote.classes)
    rows = representative_rows(_CHECKED_ROWS, truth)
    weights = None if data.sample_weight is None else data.sample_weight[rows]
    predicted = vote.shares(take_rows(data.X, rows)).argmax(axis=1)
    (confusion,) = Predictions(
        truth[rows], predicted[None], vote.classes, [], weights
    ).confusion()
    if np.count_nonzero(confusion.sum(axis=1)) < 2:
        return
    losses = {
        name.replace("_", " "): LOSSES[name](n_classes, [])
        for name in ("error", "balanced_error")
    }
    warn_if_worse_than_constant(
        confusion,
        vote.classes,
        losses,
        f"{len(rows):,} rows of X",
        "A member with much weight may be weak, or have its labels the wrong way "
        "round: check each alone, or set weights='optimal'.",
    )
