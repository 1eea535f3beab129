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
    """Shrink an ensemble, and stop its decisions changing with a sensitive attribute.

    The pruner keeps a few of the ensemble's *members*, such as 11 of a forest's 100
    trees. It chooses them for a low error and a low *discriminative risk*: the share of
    decisions that change when only a sensitive attribute, such as sex, is changed. It
    warns if the result is neither more accurate nor fairer than the whole ensemble.
    POAF stands for Pareto optimal ensemble pruning via improving accuracy and fairness
    concurrently.

    Choose it for a forest or a bagging ensemble, with ``voting="refined"`` if the
    members are trees. It does little for a gap between groups, such as in their rates
    of approval, because other columns can stand in for the attribute. To close such a
    gap, use :class:`~sklearn_fairens.FairDecisionClassifier`. For gradient boosting,
    which can't be pruned, use :class:`~sklearn_fairens.FairDistillationClassifier`. For
    a very large ensemble, :class:`~sklearn_fairens.EPAFPruner` is quicker.

    The arguments that matter are `estimator`, `sensitive_columns`, `voting` and
    `max_estimators`. The rest can usually stay at their defaults.

    Read more in :doc:`/pruning`.

    Parameters
    ----------
    estimator : ensemble, pipeline or list of classifiers, default=None
        The ensemble to prune: a forest, a bagging, AdaBoost or voting classifier
        (imbalanced-learn's and this package's too), a list of classifiers, or a
        pipeline or a parameter search that ends in an ensemble. It is cloned and
        fitted. To prune one that is already fitted, wrap it in `FrozenEstimator`. None
        is a random forest of 100 trees that one-hot encodes text columns.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes, such as sex or race, are in X: a column's name
        or position, a list of those, or a dict from an attribute's name to the columns
        that encode it, as in ``{"race": ["race_a", "race_b"]}``. For an attribute that
        is not in X, pass `sensitive_features` to `fit`. With several attributes, each
        combination of their values is a group, unless a limit names its own attributes
        in `by`.
    max_estimators : int or float, default=11
        The most members to keep: a count, or a fraction of the ensemble's members.
    voting : {"hard", "soft", "refined"}, default="hard"
        How the members that are kept make a prediction. For trees, use "refined".

        - "hard": each member votes for one class, and the class with the most weight
          wins.
        - "soft": the members' probabilities are averaged.
        - "refined": the trees' probabilities are averaged, after the values in their
          leaves have been refitted so that the average stays close to the whole
          ensemble's and hardly changes with the attribute.
    refinement_strength : float, default=100.0
        With ``voting="refined"``, how much ignoring the attribute counts against
        staying close to the whole ensemble. Raise it if too many decisions still change
        with the attribute. At 0, the trees only imitate the ensemble.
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

        The limit ``DiscriminativeRisk() <= 0`` asks that no prediction changes when
        only the attribute does. With ``voting="refined"``, it removes the trees' splits
        on the attribute, so that it holds on every input and :meth:`to_sklearn` can
        drop the column.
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
    search : {"exchange", "published"}, default="exchange"
        How the members are chosen. "exchange" swaps members in and out until no swap
        improves the pruned ensemble's loss and unfairness. "published" is the search as
        POAF was first published. It makes its final choice by scoring pairs of members,
        and takes no limits, no other loss and no criterion that compares groups.
    max_iter : int, default=None
        The number of rounds of search. With None, "exchange" takes 16 to 120 rounds
        (more for a smaller ensemble), and "published" takes `max_estimators` rounds.
    validation_fraction : float, default=None
        The share of rows to hold out from the ensemble's training. The members are then
        chosen, and figures such as `error_` measured, on those rows. With None, the
        training rows serve for this too, so the figures look better than they will on
        new rows. A `FrozenEstimator` is always judged on all rows given to `fit`, so
        these should be new to it.

        With None and `limits`, an ensemble that has memorised its training rows is
        fitted again with 30% held out. Any other is fitted and pruned a second time,
        only to compute the intervals in `limits_`.
    n_jobs : int, default=None
        Threads for the members' predictions and for the search.
    random_state : int, RandomState or None, default=None
        Seeds the pruner, and each `random_state` left unset in `estimator`.
    verbose : int, default=0
        Print progress if positive.

    Attributes
    ----------
    estimators_ : list of classifiers
        The members that were kept. With ``voting="refined"``, they are copies with new
        values in their leaves.
    weights_ : ndarray of shape (n_kept,)
        The weights that these members had in the ensemble, scaled to sum to 1. With
        ``voting="refined"``, they are equal.
    support_ : ndarray of bool of shape (n_members,)
        Which of the ensemble's members were kept.
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    pruned_estimator_ : classifier
        The pruned ensemble as a fitted classifier of its own, which takes the same X.
        For one that needs only scikit-learn, see :meth:`to_sklearn`.
    error_, loss_, unfairness_ : float
        The pruned ensemble's share of wrong predictions, its `loss`, and its unfairness
        as `fairness` measures it. They come from the rows on which the members were
        chosen (see `validation_fraction`), so they are optimistic.
    ensemble_error_, ensemble_loss_, ensemble_unfairness_ : float
        The same figures for the whole ensemble, as it predicted before pruning.
    pareto_front_ : DataFrame
        The trade-off between loss and unfairness. It has a row for each set of members
        that no other set found beats in every respect, by rising loss. The columns are
        `error`, `loss` (if that is not the error), `unfairness`, `n_estimators`,
        `members` (their positions in the ensemble), and the unfairness in each other
        criterion that has a limit. With ``voting="refined"``, only a few sets are
        refined, and the table describes those, after refining.
    limits_ : DataFrame
        How the model does on each limit, with a row for each and these columns:

        - `limit`: the bound that you asked for.
        - `estimate`: the model's value on the rows on which the members were chosen.
        - `met`: whether the estimate is within the limit.
        - `new_rows_lower`, `new_rows_upper`: a 95% interval for the value on new rows.
          See :doc:`/intervals`.
    n_iter_ : int
        The number of rounds of search.

    Examples
    --------
    About a fifth of this forest's decisions change with `sex`. After pruning it from 40
    trees to at most 11, next to none do.

    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn_fairens import POAFPruner
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> forest = RandomForestClassifier(40, random_state=0).fit(X[:1000], y[:1000])
    >>> pruner = POAFPruner(
    ...     FrozenEstimator(forest),
    ...     sensitive_columns="sex",
    ...     voting="refined",
    ...     random_state=0,
    ... ).fit(X[1000:], y[1000:])
    >>> print(f"{pruner.ensemble_unfairness_:.1f} -> {pruner.unfairness_:.1f}")
    0.2 -> 0.0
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
                "so the search would be slow: the number of groups times the square of "
                f"the number of classes is above {_MAX_COUNTS}. Merge groups or "
                "classes, give each attribute a criterion of its own with by=, or set "
                "max_iter to search anyway."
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
