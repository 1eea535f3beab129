"""What the pruners share: all of `fit` but the choice of members."""

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags

from .._members import (
    Committee,
    Metadata,
    check_votable,
    decisions,
    default_forest,
    encode,
    fit_clone,
    is_frozen,
    member_outputs,
    relative_weights,
    seeded_clone,
    take_apart,
    vote_labels,
)
from .._selection import (
    Evaluations,
    Result,
    RowGroups,
    SelectionProblem,
    SelectionSet,
    estimates_only,
    fit_on_rows,
    hold_out,
    memorises,
    report_limits,
    warn_of_empty_figures,
    warn_of_training_rows,
)
from .._sensitive import PERTURBATION_CONSTRAINTS, PerturbedData, perturb
from .._utils import (
    Array,
    Estimator,
    Interval,
    InvalidParameterError,
    RealNotInt,
    StrOptions,
    Table,
    copy_expected_columns,
    draw_seed,
    short_repr,
    tracked,
    warn,
)
from ..exceptions import UnreliableEstimateWarning, WeakModelWarning
from ..metrics import RISK
from ._base import ExportableVote, PrunedVote
from ._optimism import forecast_pruned, luck_of_choice
from ._refinement import check_refinable, refine_each

# Held out if limits would otherwise be judged on rows that the ensemble has memorised.
_MEMORISED_FRACTION = 0.3
# Held out of the rehearsal. More would make it overfit far more than the real fit does,
# and fewer would make the comparison noisier.
_UNSEEN_FRACTION = 0.3


class CandidateVote(NamedTuple):
    """Some members, the vote that they would be kept as, and what that reaches."""

    members: Sequence[int]
    vote: Committee
    result: Result


class Choice(NamedTuple):
    """What to keep, the totals of all the members, and what other votes reach."""

    kept: CandidateVote
    totals: Array
    front: Evaluations | None = None


# Takes sets of members, a way to each one's table of outputs, and the totals of all.
Finish: TypeAlias = Callable[
    [Sequence[Sequence[int]], Callable[[Any], Any], Array], Iterator[CandidateVote]
]


class BasePruner(MetaEstimatorMixin, ExportableVote, metaclass=ABCMeta):
    """Fits an ensemble, and keeps the vote of the members that `_choose` picks."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "estimator": "no_validation",
        "sensitive_columns": "no_validation",
        "max_estimators": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "voting": [StrOptions({"hard", "soft", "refined"})],
        "refinement_strength": [Interval(Real, 0, None, closed="left")],
        "accuracy_weight": [Interval(Real, 0, 1, closed="both")],
        "validation_fraction": [Interval(RealNotInt, 0, 1, closed="neither"), None],
        "n_jobs": [Integral, None],
        "verbose": ["verbose"],
        **PERTURBATION_CONSTRAINTS,
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.estimator is not None:
            check_votable(self.estimator)

    @abstractmethod
    def _choose(
        self,
        committee: Committee,
        places: Array,
        selection: SelectionSet,
        max_size: int,
        rng: np.random.RandomState,
        finish: Finish,
    ) -> Choice:
        """Pick among the candidates that `finish` makes.

        The committee has the members with a say, from `places` in the ensemble.
        """

    def _fit(
        self,
        X: Table,
        y: Array,
        sample_weight: Array | None,
        sensitive_features: Any,
        metadata: Metadata,
        rng: np.random.RandomState,
    ) -> None:
        estimator = self.estimator
        if estimator is None:
            estimator = default_forest(X)
            sample_weight = relative_weights(sample_weight)
        fairness = getattr(self, "fairness", RISK)
        problem = SelectionProblem.read(self, X, sensitive_features, fairness)
        # A frozen ensemble may know classes that y lacks.
        classes = (
            take_apart(estimator).classes if is_frozen(estimator) else np.unique(y)
        )
        selection = problem.selection_set(
            encode(y, classes), classes, sample_weight, rng
        )
        if self.voting == "refined":
            _check_attribute_is_in_X(problem)
        groups = RowGroups.of(metadata.groups, y, sample_weight, problem.attributes)
        # Two streams, so that freezing the ensemble does not change the search.
        own_rng = np.random.RandomState(draw_seed(rng))
        estimator = seeded_clone(estimator, own_rng)
        whole, rows = self._fit_ensemble(
            estimator, selection, y, sample_weight, metadata, groups, own_rng
        )
        if np.array_equal(whole.classes, classes):
            # A member may have turned booleans into integers.
            whole = replace(whole, classes=classes)
        else:
            selection = problem.selection_set(
                whole.encode(y), whole.classes, sample_weight, rng
            )
        selection = selection.subset(rows)
        perturbed = selection.perturbed
        if self.voting == "refined" and not perturbed.alternatives:
            perturbed = _alternatives(problem, sample_weight, rng).subset(rows)
        kept, totals, front = self._prune(whole, selection, perturbed, rng)

        places = np.flatnonzero(whole.weights)
        self._adopt(kept.vote, problem.attributes.in_X)
        self.support_ = np.isin(range(len(whole.members)), places[list(kept.members)])
        self.pruned_estimator_ = PrunedVote()
        self.pruned_estimator_._adopt(kept.vote, problem.attributes.in_X)
        copy_expected_columns(self, self.pruned_estimator_)
        of_whole = decisions(whole, selection.perturbed, totals)
        if hasattr(self, "limits"):
            rehearse = None
            if len(rows) == len(y) and not is_frozen(estimator):
                data = selection, perturbed, y, metadata, groups
                rehearse = partial(self._rehearse, estimator, *data, own_rng)
            n_votes = _count_votes(len(places), self._max_size(whole))
            luck = luck_of_choice(of_whole, n_votes)
            constraints = selection.goal.constraints
            forecasts = forecast_pruned(kept.result, luck, rehearse)
            table = report_limits(constraints, kept.result, front, forecasts=forecasts)
            self.limits_ = estimates_only(table)
        self._record(kept.result, selection.measure(of_whole))

    def _prune(
        self,
        whole: Committee,
        selection: SelectionSet,
        perturbed: PerturbedData,
        rng: np.random.RandomState,
    ) -> Choice:
        """Choose among the members with a say; a refinement reads `perturbed`."""
        places = np.flatnonzero(whole.weights)
        committee, max_size = whole.subset(places), self._max_size(whole)
        if self.voting == "refined":
            check_refinable(committee)
            finish = partial(self._refined, committee, selection, perturbed)
        else:
            finish = partial(self._as_they_are, committee, selection)
        if self.voting == "soft":
            _check_probabilities(committee)
        return self._choose(committee, places, selection, max_size, rng, finish)

    def _rehearse(
        self,
        estimator: Estimator,
        selection: SelectionSet,
        perturbed: PerturbedData,
        y: Array,
        metadata: Metadata,
        groups: RowGroups | None,
        rng: np.random.RandomState,
    ) -> tuple[Array, Array]:
        """Fit and prune again without some rows, as a `Rehearsal`."""
        if self.verbose:
            print("Fitting and pruning again, for the intervals", flush=True)
        rows, counts = selection.rows, np.bincount(selection.rows.truth)
        # A rare class stays in proportion, if it has a row to spare.
        stratify = counts[counts > 0].min() * _UNSEEN_FRACTION >= 1
        train, unseen = hold_out(
            np.arange(len(y)), _UNSEEN_FRACTION, rng, y, groups, stratify
        )
        X, weights = perturbed.X, rows.sample_weight
        whole = take_apart(fit_on_rows(estimator, X, y, weights, metadata, train))
        if not np.array_equal(whole.classes, rows.classes):
            raise ValueError("A rare class is missing from the rows that are left.")
        seen = selection.subset(train), perturbed.subset(train)
        # A copy, as choosing records the front.
        vote = copy(self)._prune(whole, *seen, rng).kept.vote
        outputs = member_outputs(vote, selection.perturbed)
        return vote_labels(outputs, vote.weights, len(rows.classes)), unseen

    def _as_they_are(
        self,
        committee: Committee,
        selection: SelectionSet,
        picks: Sequence[Sequence[int]],
        table_of: Callable[[Any], Any],
        totals: Array,
    ) -> Iterator[CandidateVote]:
        for members in picks:
            vote = replace(committee.subset(members), soft=self.voting == "soft")
            predicted = table_of(members).predict(vote.weights)
            yield CandidateVote(members, vote, selection.measure(predicted))

    def _refined(
        self,
        committee: Committee,
        selection: SelectionSet,
        perturbed: PerturbedData,
        picks: Sequence[Sequence[int]],
        table_of: Callable[[Any], Any],
        totals: Array,
    ) -> Iterator[CandidateVote]:
        target = totals[0] / totals[0].sum(axis=1, keepdims=True, dtype=np.float64)
        weights, strength = selection.rows.sample_weight, self.refinement_strength
        forests = refine_each(committee, picks, perturbed, target, weights, strength)
        forests = tracked(forests, len(picks), "Refining the leaves", self.verbose)
        for members, (vote, predicted) in zip(picks, forests, strict=True):
            result = selection.measure(predicted[: selection.perturbed.n_copies])
            yield CandidateVote(members, vote, result)

    def _fit_ensemble(
        self,
        estimator: Estimator,
        selection: SelectionSet,
        y: Array,
        weights: Array | None,
        metadata: Metadata,
        groups: RowGroups | None,
        rng: np.random.RandomState,
    ) -> tuple[Committee, Array]:
        """Return the fitted ensemble, and the rows on which to choose from it."""
        X = selection.perturbed.X
        rows, limits = np.arange(len(y)), selection.goal.constraints
        frozen, fraction = is_frozen(estimator), self.validation_fraction
        if self.verbose and not frozen:
            print("Fitting the ensemble", flush=True)
        if frozen or fraction is None:
            fitted = fit_clone(estimator, X, y, weights, metadata)
            models = fitted if isinstance(fitted, list) else [fitted]
            whole = take_apart(fitted)
            memorised = memorises(whole, X, y)
            if frozen or not (memorised and limits):
                # Small leaves flatter the rates that read labels far more than others.
                criteria = (limit.objective.criterion for limit in limits)
                if memorised and not frozen:
                    _warn_of_memorised_rows(self.voting)
                elif memorised or any(c.reads_labels for c in criteria):
                    cure = "Give new rows." if frozen else "Set validation_fraction."
                    warn_of_training_rows(models, X, y, cure)
                return whole, rows
        fraction = fraction or _MEMORISED_FRACTION
        train, rows = hold_out(rows, fraction, rng, y, groups)
        return take_apart(fit_on_rows(estimator, X, y, weights, metadata, train)), rows

    def _max_size(self, whole: Committee) -> int:
        size = self.max_estimators
        if not isinstance(size, Integral):
            size = max(1, round(size * len(whole.members), 9))
        return min(int(size), int(np.count_nonzero(whole.weights)))

    def _record(self, after: Result, before: Result) -> None:
        self.error_, self.unfairness_ = after.error, after.unfairness
        self.ensemble_error_, self.ensemble_unfairness_ = (
            before.error,
            before.unfairness,
        )
        warn_of_empty_figures(after)
        fairer = after.evaluations.unfairness < before.evaluations.unfairness
        if after.loss >= before.loss and not fairer.any():
            warn(
                "The pruned vote is no better than the whole ensemble on the selection "
                f"rows: loss {after.loss:.4g} against {before.loss:.4g}, unfairness "
                f"{after.unfairness:.4g} against {before.unfairness:.4g}. It is only "
                "smaller. Raise max_estimators, or keep the whole ensemble.",
                WeakModelWarning,
            )

    def _inner_estimators(self) -> list[Estimator]:
        many = isinstance(self.estimator, list | tuple)
        return list(self.estimator) if many else [self.estimator]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Where the attribute predicts the class, refining is meant to cost accuracy.
        tags.classifier_tags.poor_score = self.voting == "refined"
        return tags


def _count_votes(n_members: int, max_size: int) -> int:
    """Return the number of sets of at most so many members."""
    total, of_size = 0, 1
    for size in range(1, max_size + 1):
        of_size = of_size * (n_members - size + 1) // size
        total += of_size
    return total


def _warn_of_memorised_rows(voting: str) -> None:
    message = (
        "The ensemble seems to have memorised its training rows, and the pruner's "
        "figures come from those, so error_ can be far lower than on new rows. Set "
        "validation_fraction=0.3 to choose and measure on rows held out."
    )
    if voting != "refined":
        message += (
            " A discriminative risk that looks low here may not be on new rows either; "
            "for trees, voting='refined' lowers it there too."
        )
    warn(message, UnreliableEstimateWarning)


def _check_probabilities(committee: Committee) -> None:
    for member in committee.members:
        if not hasattr(member.estimator, "predict_proba"):
            raise InvalidParameterError(
                f"The member {short_repr(member.estimator)} has no predict_proba. Use "
                "voting='hard', or wrap it in CalibratedClassifierCV."
            )


def _check_attribute_is_in_X(problem: SelectionProblem) -> None:
    if not problem.attributes.in_X and not callable(problem.perturbation.perturbation):
        raise InvalidParameterError(
            "voting='refined' makes the trees ignore an attribute of X, and "
            "sensitive_columns is not set. Set it, or use voting='soft'."
        )


def _alternatives(
    problem: SelectionProblem, sample_weight: Array | None, rng: np.random.RandomState
) -> PerturbedData:
    """Perturb X for the refinement, where no criterion has done so."""
    attributes, options = problem.attributes, problem.perturbation
    return perturb(
        attributes.X, attributes.in_X, options._replace(random_state=rng), sample_weight
    )
