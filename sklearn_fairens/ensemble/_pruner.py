"""What the pruners share: all of `fit` but the choice of members."""

from abc import ABCMeta, abstractmethod
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.base import MetaEstimatorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._members import (
    Committee,
    TrainingData,
    check_votable,
    decisions,
    default_forest,
    encode,
    fit_clone,
    is_frozen,
    seeded_clone,
    take_apart,
)
from .._selection import (
    Goal,
    Result,
    RowPlan,
    SelectionProblem,
    SelectionSet,
    memorises,
    warn_of_empty_figures,
    warn_of_training_rows,
)
from .._sensitive import PERTURBATION_CONSTRAINTS, Attribute, HideColumns, perturb
from .._utils import (
    Array,
    Estimator,
    Interval,
    InvalidParameterError,
    RealNotInt,
    StrOptions,
    Table,
    draw_seed,
    warn,
)
from ..exceptions import UnreliableEstimateWarning, WeakModelWarning
from ..metrics import RISK
from ._base import BaseVote, PrunedVote
from ._candidates import Candidates, CandidateVote, Choice
from ._export import export, without_attributes
from ._optimism import Refit

# Held out if limits would otherwise be judged on rows that the ensemble has memorised.
_MEMORISED_FRACTION = 0.3


class BasePruner(MetaEstimatorMixin, BaseVote, metaclass=ABCMeta):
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
    def _choose(self, candidates: Candidates, rng: np.random.RandomState) -> Choice:
        """Pick the members to keep."""

    def _read_problem(self, X: Table, sensitive_features: Any) -> SelectionProblem:
        return SelectionProblem.read(self, X, sensitive_features, RISK)

    def _report_limits(
        self,
        candidates: Candidates,
        choice: Choice,
        of_whole: Array,
        refit: Refit | None,
    ) -> None:
        """Set `limits_`, in a pruner that takes limits."""

    def _fit(
        self, data: TrainingData, sensitive_features: Any, rng: np.random.RandomState
    ) -> None:
        estimator = self.estimator
        if estimator is None:
            estimator, data = default_forest(data.X), data.for_default_estimator()
        problem = self._read_problem(data.X, sensitive_features)
        # A frozen ensemble may know classes that y lacks.
        frozen = is_frozen(estimator)
        classes = take_apart(estimator).classes if frozen else np.unique(data.y)
        selection = _selection_set(problem, data, classes, rng)
        if self.voting == "refined":
            _check_attribute_is_in_X(problem)

        # Two streams, so that freezing the ensemble does not change the search.
        own_rng = np.random.RandomState(draw_seed(rng))
        estimator = seeded_clone(estimator, own_rng)
        plan = RowPlan.of(data, problem.attributes)
        whole, plan = self._fit_ensemble(estimator, plan, problem.goal, own_rng)
        if np.array_equal(whole.classes, classes):
            # A member may have turned booleans into integers.
            whole = replace(whole, classes=classes)
        else:
            selection = _selection_set(problem, data, whole.classes, rng)

        candidates = self._candidates(whole, problem, selection, plan.choose, rng)
        choice = self._choose(candidates, rng)
        self._keep(candidates, choice.kept, problem.attributes.in_X)
        of_whole = decisions(whole, candidates.selection.perturbed, choice.totals)
        is_flattered = len(plan.choose) == len(data.y) and not frozen
        refit = Refit(estimator, plan, own_rng) if is_flattered else None
        self._report_limits(candidates, choice, of_whole, refit)
        self._record(choice.kept.result, candidates.selection.measure(of_whole))

    def _candidates(
        self,
        whole: Committee,
        problem: SelectionProblem,
        selection: SelectionSet,
        rows: Array,
        rng: np.random.RandomState,
    ) -> Candidates:
        perturbed = selection.perturbed
        if self.voting == "refined" and not perturbed.alternatives:
            # No criterion has perturbed X, and the refinement needs that.
            options = problem.perturbation._replace(random_state=rng)
            weights = selection.rows.sample_weight
            perturbed = perturb(perturbed.X, problem.attributes.in_X, options, weights)
        hidden = []
        # A function may change other columns too, so hiding these would prove nothing.
        if self.voting == "refined" and not callable(self.perturbation):
            hidden = problem.to_hide()
        hiding = HideColumns.of(perturbed.X, hidden) if hidden else None
        uncertain = problem.blind_to(hidden).goal.constraints
        settings = (
            self.voting,
            self.refinement_strength,
            self.verbose,
            hiding,
            uncertain,
        )
        return Candidates(
            whole, selection.subset(rows), perturbed.subset(rows), *settings
        )

    def _keep(
        self, candidates: Candidates, kept: CandidateVote, attributes: list[Attribute]
    ) -> None:
        self._adopt(kept.vote, attributes)
        everyone = range(len(candidates.ensemble.members))
        self.support_ = np.isin(everyone, candidates.places[list(kept.members)])
        self.pruned_estimator_ = PrunedVote.of(self, kept.vote, attributes)

    def _fit_ensemble(
        self,
        estimator: Estimator,
        plan: RowPlan,
        goal: Goal,
        rng: np.random.RandomState,
    ) -> tuple[Committee, RowPlan]:
        """Return the fitted ensemble, and the plan with any rows that it held out."""
        X, y = plan.data.X, plan.data.y
        frozen, fraction = is_frozen(estimator), self.validation_fraction
        if self.verbose and not frozen:
            print("Fitting the ensemble", flush=True)
        if frozen or fraction is None:
            fitted = fit_clone(estimator, plan.data)
            whole = take_apart(fitted)
            memorised = memorises(whole, X, y)
            if frozen or not (memorised and goal.constraints):
                # Small leaves flatter the rates that read labels far more than others.
                criteria = (limit.objective.criterion for limit in goal.constraints)
                if memorised and not frozen:
                    _warn_of_memorised_rows(self.voting)
                elif memorised or any(criterion.reads_labels for criterion in criteria):
                    models = fitted if isinstance(fitted, list) else [fitted]
                    cure = (
                        "Give fit rows that the ensemble was not trained on."
                        if frozen
                        else "Set validation_fraction to prune on rows held out."
                    )
                    warn_of_training_rows(models, X, y, cure)
                return whole, plan
        plan = plan.hold_out(fraction or _MEMORISED_FRACTION, rng)
        return take_apart(fit_clone(estimator, plan.data, plan.fit)), plan

    def _max_size(self, whole: Committee) -> int:
        size = self.max_estimators
        if not isinstance(size, Integral):
            # Rounded first, as 0.29 * 100 is just below 29.
            size = max(1, round(size * len(whole.members), 9))
        return min(int(size), int(np.count_nonzero(whole.weights)))

    def _record(self, after: Result, before: Result) -> None:
        self.error_, self.unfairness_ = after.error, after.unfairness
        self.ensemble_error_ = before.error
        self.ensemble_unfairness_ = before.unfairness
        cure = ""
        if self.voting == "refined":
            cure = (
                "With voting='refined', the kept trees copy the ensemble, whatever the "
                "loss. If a class is rare, start from trees that have both "
                "class_weight='balanced' and large leaves (min_samples_leaf=20), and "
                "prune them with loss='balanced_error'."
            )
        warn_of_empty_figures(after, own_cure=cure)
        fairer = after.evaluations.unfairness < before.evaluations.unfairness
        if after.loss >= before.loss and not fairer.any():
            warn(
                "The pruned vote is no better than the whole ensemble, only smaller. "
                f"On the rows used for pruning, its loss is {after.loss:.4g} against "
                f"the whole ensemble's {before.loss:.4g}, and its unfairness is "
                f"{after.unfairness:.4g} against {before.unfairness:.4g}. Raise "
                "max_estimators, or keep the whole ensemble.",
                WeakModelWarning,
            )

    def to_sklearn(self, drop_sensitive: bool = False) -> Estimator:
        """Return the fitted ensemble as a model that works without this package.

        Trees with equal weights become a `RandomForestClassifier`, and most other
        ensembles a `VotingClassifier`; see :ref:`exporting`. If no class of
        scikit-learn can make the same predictions, a `ValueError` says why.

        Parameters
        ----------
        drop_sensitive : bool, default=False
            If True, the returned model takes X without the sensitive columns. That
            works only if no member of the pruned ensemble reads them; otherwise a
            `ValueError` says what does. To get such an ensemble, fit a `POAFPruner`
            with ``voting="refined"`` and ``limits=[DiscriminativeRisk() <= 0]``, with
            no step such as `PCA` that mixes these columns with others.

        Returns
        -------
        model : classifier or Pipeline
            An independent copy with the same predictions, preprocessing included.
        """
        if not drop_sensitive:
            return super().to_sklearn()
        check_is_fitted(self)
        names, columns = self._sensitive_names_, self._columns
        narrow = without_attributes(self._committee_, names, columns)
        return export(narrow, None if columns is None else np.delete(columns, [*names]))

    def _inner_estimators(self) -> list[Estimator]:
        many = isinstance(self.estimator, list | tuple)
        return list(self.estimator) if many else [self.estimator]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Where the attribute predicts the class, refining is meant to cost accuracy.
        tags.classifier_tags.poor_score = self.voting == "refined"
        return tags


def _warn_of_memorised_rows(voting: str) -> None:
    message = (
        "The ensemble seems to have memorised its training rows, and the pruner "
        "measures on those same rows, so error_ can be far lower than on new rows. Set "
        "validation_fraction=0.3 to prune and measure on rows held out from training."
    )
    if voting != "refined":
        message += (
            " The share of decisions that change with the attribute (the "
            "discriminative risk) may also be higher on new rows. For trees, "
            "voting='refined' lowers it on new rows too."
        )
    warn(message, UnreliableEstimateWarning)


def _check_attribute_is_in_X(problem: SelectionProblem) -> None:
    if not problem.attributes.in_X and not callable(problem.perturbation.perturbation):
        raise InvalidParameterError(
            "voting='refined' makes the trees ignore a sensitive column of X, but "
            "sensitive_columns is not set. Name the column there, or use "
            "voting='soft'."
        )


def _selection_set(
    problem: SelectionProblem,
    data: TrainingData,
    classes: Array,
    rng: np.random.RandomState,
) -> SelectionSet:
    truth = encode(data.y, classes)
    return problem.selection_set(truth, classes, data.sample_weight, rng)
