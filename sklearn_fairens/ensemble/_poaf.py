"""Pareto-optimal pruning for accuracy and fairness."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from .._measurement import Criterion, Limit
from .._members import MemberVotes, check_tandem_fits, predict_members
from .._selection import (
    FAIRNESS_CONSTRAINTS,
    Evaluations,
    Goal,
    Result,
    SelectionProblem,
    SelectionSet,
    TradeOff,
    estimates_only,
    is_default_loss,
    pareto_indices,
    report_limits,
)
from .._sensitive import Perturbation
from .._utils import (
    Array,
    Estimator,
    Interval,
    Seed,
    SensitiveColumns,
    StrOptions,
    Table,
    first_least,
)
from ..metrics import CRITERIA, RISK
from ._candidates import Candidates, CandidateVote, Choice
from ._optimism import Refit, count_votes, forecast_pruned, luck_of_choice
from ._pruner import BasePruner
from ._search import (
    Evaluator,
    Vote,
    check_pairwise,
    default_rounds,
    exchange_search,
    pair_losses,
    published_search,
    thread_mapper,
    vote_loss,
)

# Groups times classes squared. Each step of the search fills that many counts a member.
_MAX_COUNTS = 2000
# Votes that are refined besides the best one. Refining moves a vote, so it takes more
# of them to find one within limits.
_MORE_REFINED, _MORE_WITH_LIMITS = 3, 7


class _Front(NamedTuple):
    """What a search found; unless it is `exact`, `reached` is in single precision.

    `pair_loss` is what the published search picks a vote by.
    """

    votes: list[Vote]
    reached: Evaluations
    exact: bool
    pair_loss: Callable[[Vote], float] | None = None


class POAFPruner(BasePruner):
    """Prune an ensemble by searching the Pareto front of error and unfairness.

    POAF is Pareto optimal ensemble pruning via improving accuracy and fairness
    concurrently. The pruner warns if the vote that it keeps is neither more accurate
    nor fairer than the whole ensemble. Read more in :doc:`/pruning`.

    Parameters
    ----------
    estimator : ensemble, pipeline or list of classifiers, default=None
        A bagging, forest, AdaBoost or voting classifier (imbalanced-learn's and this
        package's too), a list of classifiers, or a pipeline or a search that ends in
        one. It is cloned and fitted, unless it is a `FrozenEstimator`. None is a
        random forest of 100 trees that one-hot encodes text columns.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X: a name, a position, a list of those,
        or a dict from an attribute's name to the columns that encode it.
    max_estimators : int or float, default=11
        The most members to keep: a count, or a fraction of the members.
    voting : {"hard", "soft", "refined"}, default="hard"
        How the kept members predict: by their labels, by the mean of their
        probabilities, or by that mean once their leaves are refitted to follow the
        whole ensemble and to ignore the attribute. For trees, prefer "refined".
    refinement_strength : float, default=100.0
        With "refined", the price of a squared change of the probabilities with the
        attribute, against that of their squared distance from the whole ensemble's.
    accuracy_weight : float, default=0.5
        The weight of the loss, from 0 to 1; the unfairness gets the rest.
    fairness : str or criterion, default="discriminative_risk"
        A :mod:`criterion <sklearn_fairens.criteria>`, or the name of a metric. Where
        higher is fairer, the unfairness is 1 minus it.
    limits : list of Limit, default=None
        Such as ``[Ratio("selection_rate", by="sex") >= 0.8]``. The result is the vote
        with the least loss within them, or the nearest with a warning. With "refined",
        ``DiscriminativeRisk() <= 0`` removes the trees' splits on the attribute, so
        that it holds on every input; see :meth:`to_sklearn`.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What is minimised. "f1" is 1 minus the F1 score. A matrix has the cost of each
        true class (row) and predicted class (column), in the order of `classes_`.
    max_unfairness : float or dict, default=None
        Shorthand for limits: the most unfairness in `fairness`, or in each criterion.
    pos_label : label, default=None
        The positive class of group criteria. None takes the last of two in sorted
        order, or the worst of more.
    perturbation : {"all", "random"} or callable, default="all"
        See :func:`~sklearn_fairens.metrics.discriminative_risk`.
    max_alternatives : int or None, default=16
        The most alternatives for each row with ``perturbation="all"``.
    change_probability : float, default=1.0
        The chance that an attribute changes with ``perturbation="random"``.
    search : {"exchange", "published"}, default="exchange"
        "exchange" swaps members until no swap helps, and picks by the vote's own
        error and unfairness. "published" is the authors' search, which scores pairs of
        members and knows neither limits nor group criteria.
    max_iter : int, default=None
        Rounds of search. None is 16 to 120 for "exchange" (more for fewer members),
        and `max_estimators` for "published".
    validation_fraction : float, default=None
        The share of rows kept from the ensemble's training and used to choose. None
        does both on all rows, which flatters the estimates. With limits, None holds out
        0.3 from an ensemble that memorises, and fits and prunes any other twice, for
        the intervals in `limits_`. A frozen ensemble is judged on all rows.
    n_jobs : int, default=None
        Threads for the members' predictions and for the search.
    random_state : int, RandomState or None, default=None
        Seeds the pruner, and each `random_state` left unset in `estimator`.
    verbose : int, default=0
        Print progress if positive.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members kept; with "refined", copies with new leaves.
    weights_ : ndarray of shape (n_kept,)
        Their weights in the ensemble, scaled to sum to 1; equal with "refined".
    support_ : ndarray of bool of shape (n_members,)
        Which of the ensemble's members were kept.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    pruned_estimator_ : classifier
        The fitted vote alone, which takes the same X. See also :meth:`to_sklearn`.
    error_, loss_, unfairness_ : float
        What the pruned vote reaches on the selection rows.
    ensemble_error_, ensemble_loss_, ensemble_unfairness_ : float
        The same for the whole ensemble, under its own voting rule.
    pareto_front_ : DataFrame
        The undominated votes found, by rising loss, with the columns `error`,
        `unfairness`, `n_estimators`, `members` (their places in the ensemble), `loss`
        if it is not the error, and the unfairness in each further criterion. With
        "refined", it holds those of the few votes that were refined, as refined.
    limits_ : DataFrame
        For each limit: `limit`, `estimate` on the selection rows, `met`, and a 95%
        interval for the vote on new rows, from `new_rows_lower` to `new_rows_upper`.
    n_iter_ : int
        The rounds of search.

    Examples
    --------
    >>> from sklearn_fairens import POAFPruner
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(random_state=0)
    >>> pruner = POAFPruner(sensitive_columns="sex", random_state=0).fit(X, y)
    >>> len(pruner.estimators_) <= 11
    True
    >>> pruner.unfairness_ < pruner.ensemble_unfairness_
    True
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BasePruner._parameter_constraints,
        **FAIRNESS_CONSTRAINTS,
        "search": [StrOptions({"exchange", "published"})],
        "max_iter": [Interval(Integral, 1, None, closed="left"), None],
    }

    def __init__(
        self,
        estimator: Estimator = None,
        *,
        sensitive_columns: SensitiveColumns | None = None,
        max_estimators: float = 11,
        voting: str = "hard",
        refinement_strength: float = 100.0,
        accuracy_weight: float = 0.5,
        fairness: str | Criterion = RISK,
        limits: Sequence[Limit] | None = None,
        loss: Any = "error",
        max_unfairness: float | Mapping[str, float] | None = None,
        pos_label: Any = None,
        perturbation: Perturbation = "all",
        max_alternatives: int | None = 16,
        change_probability: float = 1.0,
        search: str = "exchange",
        max_iter: int | None = None,
        validation_fraction: float | None = None,
        n_jobs: int | None = None,
        random_state: Seed = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitive_columns = sensitive_columns
        self.max_estimators = max_estimators
        self.voting = voting
        self.refinement_strength = refinement_strength
        self.accuracy_weight = accuracy_weight
        self.fairness = fairness
        self.limits = limits
        self.loss = loss
        self.max_unfairness = max_unfairness
        self.pos_label = pos_label
        self.perturbation = perturbation
        self.max_alternatives = max_alternatives
        self.change_probability = change_probability
        self.search = search
        self.max_iter = max_iter
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.search == "published":
            check_pairwise(self, "search='published'", "search='exchange'")

    def _read_problem(self, X: Table, sensitive_features: Any) -> SelectionProblem:
        return SelectionProblem.read(self, X, sensitive_features, self.fairness)

    def _choose(self, candidates: Candidates, rng: np.random.RandomState) -> Choice:
        goal, votes = candidates.selection.goal, self._predict_members(candidates)
        front, reached, exact, pair_loss = self._search(candidates, votes, rng)
        build = partial(
            candidates.votes, table_of=votes.table.subset, totals=votes.totals
        )
        refined: dict[Vote, CandidateVote] = {}
        if self.voting == "refined":
            front = _worth_refining(front, reached, goal)
            refined = dict(zip(front, build(front), strict=True))

        def candidate(vote: Vote) -> CandidateVote:
            return refined.get(vote) or next(build([vote]))

        if refined or not exact:
            reached = Evaluations.join(candidate(v).result.evaluations for v in front)
        order = pareto_indices(reached.array, np.array([len(vote) for vote in front]))
        front, reached = [front[i] for i in order], reached[order]
        by_pairs = [*map(pair_loss, front)] if pair_loss and not refined else None
        best = candidate(front[first_least(by_pairs or goal.cost(reached))])

        self.pareto_front_ = _front_table(front, reached, candidates.places, goal)
        if not is_default_loss(self.loss):
            self.pareto_front_.insert(1, "loss", reached.loss)
            self.pareto_front_["error"] = [candidate(v).result.error for v in front]
        first = goal.objectives[0]
        self._front_axis_ = first.label, goal.max_unfairness[first]
        return Choice(best, votes.totals, reached)

    def _predict_members(self, candidates: Candidates) -> MemberVotes:
        committee, selection = candidates.committee, candidates.selection
        if self.search == "published":
            check_tandem_fits(len(committee.members))
        elif self.max_iter is None:
            _check_size(selection)
        options = self.n_jobs, self.verbose, self.voting == "soft"
        votes = predict_members(committee, selection.perturbed, *options)
        if candidates.hiding is None:
            return votes
        # The leaves are refitted to the ensemble as it was, which knows more.
        whole = candidates.ensemble.subset(candidates.places)
        original = predict_members(whole, selection.perturbed, self.n_jobs)
        return MemberVotes(votes.table, original.totals)

    def _search(
        self, candidates: Candidates, votes: MemberVotes, rng: np.random.RandomState
    ) -> _Front:
        selection, weights = candidates.selection, candidates.committee.weights
        n_members, max_size = len(weights), self._max_size(candidates.ensemble)
        with thread_mapper(self.n_jobs) as mapper:
            evaluate = Evaluator(votes.table, weights, selection, mapper)
            if self.search == "exchange":
                self.n_iter_ = self.max_iter or default_rounds(n_members)
                problem = evaluate, n_members, max_size, selection.goal
                found = exchange_search(
                    *problem, self.n_iter_, rng, verbose=self.verbose
                )
                return _Front(*found, evaluate.exact)
            self.n_iter_ = self.max_iter or max_size
            loss = partial(vote_loss, pair_losses(votes.table, selection), weights)
            found = published_search(
                evaluate, loss, n_members, max_size, self.n_iter_, rng, self.verbose
            )
            return _Front(*found, evaluate.exact, loss)

    def _report_limits(
        self,
        candidates: Candidates,
        choice: Choice,
        of_whole: Array,
        refit: Refit | None,
    ) -> None:
        result, constraints = choice.kept.result, candidates.selection.goal.constraints
        again = None
        if refit is not None and candidates.uncertain:
            # A copy, as choosing records the front.
            choose = copy(self)._choose  # noqa: SLF001
            again = partial(refit.without_some_rows, candidates, choose)
        n_votes = count_votes(
            len(candidates.places), self._max_size(candidates.ensemble)
        )
        forecasts = forecast_pruned(result, luck_of_choice(of_whole, n_votes), again)
        uncertain = {constraint.objective for constraint in candidates.uncertain}
        forecasts = {o: found for o, found in forecasts.items() if o in uncertain}
        table = report_limits(constraints, result, choice.front, forecasts=forecasts)
        self.limits_ = estimates_only(table)

    def __fairens_trade_off__(self) -> TradeOff:
        front, (label, allowed) = self.pareto_front_, self._front_axis_
        loss = "loss" if "loss" in front else "error"
        return TradeOff(
            (front["unfairness"].to_numpy(), front[loss].to_numpy()),
            (self.unfairness_, self.loss_),
            label,
            allowed,
            loss_is_error=loss == "error",
            ensemble=(self.ensemble_unfairness_, self.ensemble_loss_),
        )

    def _record(self, after: Result, before: Result) -> None:
        self.loss_, self.ensemble_loss_ = after.loss, before.loss
        super()._record(after, before)


def _check_size(selection: SelectionSet) -> None:
    """Refuse a search whose every step would fill large tables of counts."""
    n_classes = len(selection.rows.classes)
    for objective, measurement in selection.measurements.items():
        n_groups = 0 if measurement.cells is None else len(np.unique(measurement.cells))
        if n_groups > 1 and n_groups * n_classes**2 > _MAX_COUNTS:
            raise ValueError(
                f"{objective.name} compares {n_groups} groups on {n_classes} classes, "
                "so the search would be slow: groups times classes squared is above "
                f"{_MAX_COUNTS}. Merge groups or classes, give each attribute a "
                "criterion of its own with by=, or set max_iter to search anyway."
            )


def _worth_refining(front: list[Vote], reached: Evaluations, goal: Goal) -> list[Vote]:
    """Return the best vote, and a few more from end to end of the front."""
    n_more = _MORE_WITH_LIMITS if goal.constraints else _MORE_REFINED
    spread = np.linspace(0, len(front) - 1, n_more).round().astype(int)
    chosen = first_least(goal.cost(reached)), *np.argsort(reached.loss)[spread]
    return [front[i] for i in dict.fromkeys(chosen)]


def _front_table(
    front: list[Vote], reached: Evaluations, places: Array, goal: Goal
) -> pd.DataFrame:
    first, *others = reached.unfairness.T
    table = pd.DataFrame(
        {
            "error": reached.loss,
            "unfairness": first,
            "n_estimators": [len(vote) for vote in front],
            "members": [tuple(places[list(vote)].tolist()) for vote in front],
        }
    )
    for objective, values in zip(goal.objectives[1:], others, strict=True):
        # max_unfairness shows unfairness under a metric's name.
        table[objective.name if objective.name in CRITERIA else objective.label] = (
            values
        )
    return table
