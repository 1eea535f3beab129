"""A small model that copies a large one within limits, without the attribute."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._measurement import Limit
from .._members import (
    TrainingData,
    check_takes_weights,
    default_student,
    encode,
    is_classifier_instance,
    is_frozen,
    plain_copy,
    seeded_clone,
    with_cut_off,
    with_plain_steps,
)
from .._selection import Constraint, Result, report_limits, warn_of_empty_figures
from .._sensitive import column_labels, take_columns, take_rows
from .._utils import (
    Array,
    Estimator,
    Interval,
    InvalidParameterError,
    Progress,
    Seed,
    SensitiveColumns,
    Table,
    atomic_fit,
    divide,
    short_repr,
    user_facing,
)
from ._base import BasePostprocessor
from ._fitting import ModelFitting
from ._frontier import RuleFinder
from ._judging import judged_rows
from ._search import cheapest_class
from ._student import StudentFitting
from ._targets import training_scores
from ._teaching import StudentChoice, Teaching
from ._warnings import warn_of_poor_copy

# Of a certificate's candidates, every so manyth is tried, as each costs a fit or two.
_PATH_STRIDE = 3
# How pandas and a ColumnTransformer say so.
_LACKS_A_COLUMN = re.compile(
    "KeyError|not (a )?column|missing in the data|features must be in"
)


def _student_has(method: str) -> Callable[[Estimator], bool]:
    def has(self: Estimator) -> bool:
        student = getattr(self, "student_", self.student)
        return student is None or hasattr(student, method)

    return has


class FairDistillationClassifier(BasePostprocessor):
    """A small, plain model that copies a large one, within limits on unfairness.

    Choose it to ship a fair model. The small model, the *student*, never sees the
    sensitive columns, and :meth:`to_sklearn` returns it with nothing of this package in
    it. It learns the decisions of a blind
    :class:`~sklearn_fairens.FairDecisionClassifier`, so it too uses proxies to close a
    gap, which the law may forbid. Read more in :doc:`/serving`.

    Without limits, training the student on the labels without the sensitive columns is
    as good. Fit a frozen model on rows that it was **not trained on**.

    Parameters
    ----------
    estimator : classifier, pipeline or FrozenScore, default=None
        The large model, or *teacher*, with `predict_proba` or `decision_function`. A
        `FrozenEstimator` or a :class:`~sklearn_fairens.postprocessing.FrozenScore`
        stays as it is. Any other is fitted on each fold. None is histogram gradient
        boosting that takes text columns as categories.
    student : classifier or pipeline, default=None
        Unfitted, and its `fit` must take `sample_weight`. It gets X **without the
        sensitive columns**, so it must not name them, and its positions skip them. None
        is histogram gradient boosting of 40 trees that takes text and missing values.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes are in X. For one that is not, pass
        `sensitive_features` to `fit`.
    limits : list of Limit, default=None
        Such as ``[Ratio("selection_rate", by="sex") >= 0.8]``. Those that the student
        can't meet give the nearest one and a warning. With none, it copies the
        teacher's probabilities, with the attribute hidden.
    max_unfairness : dict, default=None
        Shorthand for limits: the most unfairness in each criterion or metric's name.
    loss : {"error", "balanced_error", "f1"} or matrix, default="error"
        What is minimised. "f1" is 1 minus the F1 score. A matrix has the cost of each
        true class (row) and predicted class (column), in the sorted order of the
        labels, or as a DataFrame labelled with them.
    group_estimator : classifier, default=None
        Estimates the groups from the other columns, during `fit` only. None is a small
        booster, or a forest for many groups.
    pos_label : label, default=None
        The positive class. None takes the last of two, or the worst of more.
    confidence : float, default=None
        If given, some rows are set aside to test the student. If the limits are
        reported as met, they all hold on unseen data, with this probability. None meets
        them in an estimate, so that unseen data may fall on either side.
    certification_fraction : float, default=0.4
        The share of rows set aside if `confidence` is given.
    max_iter : int, default=8
        The most fits of the student in the search for one that meets the limits. With
        `confidence`, up to 8 more then try to use the room that the test leaves.
    cv : int, splitter or iterable of splits, default=3
        The folds for the teacher; shuffled and stratified if a number.
    n_jobs : int, default=None
        Parallel jobs for the folds.
    random_state : int, RandomState or None, default=0
        Seeds the splits, and each `random_state` left unset in the estimators.
    verbose : int, default=0
        Print progress if positive.

    Attributes
    ----------
    student_ : classifier or pipeline
        The fitted student. It takes X without the sensitive columns. Its own `predict`
        does not know `cut_off_`, so serve :meth:`to_sklearn`.
    cut_off_ : float or None
        The positive class goes to the rows where the student's probability of it is at
        least this. With no probabilities, that is its decision function, negated if the
        positive class is the first. It is 0.5 (or 0) if the student's own `predict`
        decides, which also settles an exact tie. It is None for more than two classes.
    limits_ : DataFrame
        For each limit: `limit`, the student's `estimate` for unseen data, `upper_bound`
        (and `lower_bound` for ``>=``) and `met`. With `confidence`, they come from the
        rows set aside and `met` means certified; without, the bounds are NaN.
        `new_rows_lower` and `new_rows_upper` are a 95% interval for unseen data.
    error_, loss_ : float
        The student's error and loss on the same rows as the estimates. With no labels,
        they are what the teacher's probabilities expect.
    agreement_ : float
        The share of unseen rows that the student decides as the teacher does, once the
        teacher is made blind and held to the limits.
    n_iter_ : int
        How often the student was fitted.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_fairens import FairDistillationClassifier
    >>> from sklearn_fairens.criteria import Ratio
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(3000, random_state=0)
    >>> fair = FairDistillationClassifier(
    ...     student=DecisionTreeClassifier(max_depth=5),
    ...     sensitive_columns="sex",
    ...     limits=[Ratio("selection_rate") >= 0.8],
    ... ).fit(X, y)
    >>> fair.limits_["met"].tolist()
    [True]
    >>> fair.to_sklearn().predict(X.drop(columns="sex")).shape
    (3000,)
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **BasePostprocessor._parameter_constraints,
        "student": "no_validation",
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        estimator: Estimator = None,
        student: Estimator = None,
        *,
        sensitive_columns: SensitiveColumns | None = None,
        limits: Sequence[Limit] | None = None,
        max_unfairness: Mapping[Any, float] | None = None,
        loss: Any = "error",
        group_estimator: Estimator = None,
        pos_label: Any = None,
        confidence: float | None = None,
        certification_fraction: float = 0.4,
        max_iter: int = 8,
        cv: Any = 3,
        n_jobs: int | None = None,
        random_state: Seed = 0,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.student = student
        self.sensitive_columns = sensitive_columns
        self.limits = limits
        self.max_unfairness = max_unfairness
        self.loss = loss
        self.group_estimator = group_estimator
        self.pos_label = pos_label
        self.confidence = confidence
        self.certification_fraction = certification_fraction
        self.max_iter = max_iter
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _validate_params(self) -> None:
        super()._validate_params()
        if self.student is None:
            return
        if not is_classifier_instance(self.student) or is_frozen(self.student):
            raise InvalidParameterError(
                "student must be a classifier that can be fitted anew, got "
                f"{short_repr(self.student)}. Pass the fitted model as estimator, and "
                "a small unfitted one as student."
            )
        check_takes_weights(self.student)

    @atomic_fit
    def fit(
        self,
        X: Table,
        y: Any = None,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        **params: Any,
    ) -> Self:
        """Fit the teacher unless it is frozen, and then students until one is fair.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Whatever `estimator` accepts, and `student` without the sensitive columns.
        y : array-like of shape (n_samples,) or None
            Class labels. None serves for a frozen model with probabilities, which are
            then trusted, and limits that read no labels, as on the selection rate.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, in fitting, in the loss and in the limits.
        sensitive_features : array-like of shape (n_samples, ...), default=None
            The groups, if they are not in X. A row whose attribute is missing, here or
            in X, counts for the loss and for `Overall`.
        **params
            `groups` of rows that every split keeps whole, such as a person's, and
            whatever `estimator` requests through metadata routing.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        problem, whole, fitting = self._read_input(
            X, y, sample_weight, sensitive_features, params, use_attribute=False
        )
        self._read_columns_ = _other_columns(fitting)
        if self.student is None and sparse.issparse(X):
            raise TypeError(
                "X is sparse, and the default student needs dense data. Pass a student "
                "that takes sparse X, such as LogisticRegression, or use X.toarray()."
            )
        progress = Progress(self.verbose)
        progress.start("Scoring the rows with the teacher")
        use = replace(fitting.use, estimated=fitting.use.limited)
        is_limited = bool(whole.goal.constraints)
        fitting = replace(fitting, use=use, keeps_folds=True, may_certify=is_limited)
        model, scored = fitting.run()
        self._hidden_ = scored.hidden_columns()

        finder = RuleFinder(whole, scored, model.known.n_groups)
        blind = take_columns(fitting.data.X, self._read_columns_)
        students = self._student_fitting(blind, finder, fitting)
        scores = training_scores(model, scored, fitting.data.X)
        teaching = Teaching(finder, scores, students, progress)
        choice, result, self.limits_ = self._choose(
            teaching, problem.goal.constraints, blind
        )
        warn_of_empty_figures(result)
        self._record(teaching, choice, result, blind)
        progress.start("Done")
        return self

    def _student_fitting(
        self, X: Table, finder: RuleFinder, fitting: ModelFitting
    ) -> StudentFitting:
        scored, folds = finder.scored, finder.scored.folds
        data = TrainingData(X, fitting.data.y, scored.sample_weight)
        train = data.take(folds.rows[: folds.n_tested])
        costs = scored.selection.costs(finder.solver.unlimited.rule)[: folds.n_tested]
        train = replace(train, y=self.classes_[cheapest_class(costs)])
        student = default_student(train.X) if self.student is None else self.student
        student = seeded_clone(student, fitting.rng)
        judged = take_rows(X, judged_rows(folds))
        try:
            return StudentFitting.of(student, train, judged, self.classes_)
        except (KeyError, ValueError) as error:
            hidden = np.delete(
                column_labels(fitting.data.X), self._read_columns_
            ).tolist()
            if not hidden or not _LACKS_A_COLUMN.search(f"{error!r}"):
                raise
            raise ValueError(
                f"The student gets X without the sensitive columns {hidden}, and asks "
                "for a column that is not there. Take those out of its lists of "
                f"columns, and count positions without them. ({error})"
            ) from error

    def _choose(
        self, teaching: Teaching, constraints: Sequence[Constraint], X: Table
    ) -> tuple[StudentChoice, Result, pd.DataFrame]:
        """Return the best student, what it reaches, and the table of limits."""
        finder, goal = teaching.finder, teaching.finder.whole.goal
        if self.confidence is not None and goal.constraints:
            certifier = finder.certifier(self.confidence)
            aside = take_rows(X, certifier.selection.perturbed.rows)
            # A test's margin depends on the rates, which a quota can move far.
            alike = finder.solver.solve(goal, allows_constant=False).result
            path = certifier.path(alike)[::_PATH_STRIDE]
            return certifier.certify(
                constraints,
                teaching.candidates(path, self.max_iter),
                lambda choice: self._positions(teaching.decider(choice), aside)[None],
            )
        choice = teaching.best(goal.max_unfairness, self.max_iter)
        result, cure = choice.student.result, "use a larger student or max_iter"
        # Picked from several, it is partly the luckiest, as a vote on a front is.
        front = result.evaluations[None]
        return (
            choice,
            result,
            report_limits(constraints, result, front, "student", cure=cure),
        )

    def _record(
        self, teaching: Teaching, choice: StudentChoice, result: Result, X: Table
    ) -> None:
        student, finder = choice.student, teaching.finder
        self.student_ = teaching.fitting.whole(student.learner)
        self._wrapping_ = student.cut_off, finder.rules.positive
        self.cut_off_ = student.cut_off
        if student.cut_off is None:
            self.cut_off_ = student.output.own_cut_off
        self.error_, self.loss_ = result.error, result.loss
        self.n_iter_ = teaching.n_fits

        rows, scores = finder.scored.unseen()
        own = self._positions(teaching.decider(choice), take_rows(X, rows))
        taught = cheapest_class(scores.costs(choice.teacher))
        weights = finder.whole.rows.weights[rows]
        self.agreement_ = float(divide(weights @ (own == taught), weights.sum()))
        warn_of_poor_copy(own, taught, self.classes_)

    def _positions(self, model: Estimator, X: Table) -> Array:
        return encode(np.ravel(model.predict(X)), self.classes_)

    def _without_hidden(self, X: Table) -> Iterator[Table]:
        """Check the rows to decide on, and return them as the student takes them."""
        return (take_columns(chunk, self._read_columns_) for chunk in self._chunks(X))

    @user_facing
    def predict(self, X: Table) -> Array:
        """Return the student's decisions.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            Rows with the columns seen in `fit`. A DataFrame may lack a sensitive column
            or any of its values; an array may have NaN for all of them.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        chunks = self._without_hidden(X)
        model = with_cut_off(self.student_, *self._wrapping_)
        found = [self._positions(model, chunk) for chunk in chunks]
        return self.classes_[np.concatenate(found)]

    @available_if(_student_has("predict_proba"))
    @user_facing
    def predict_proba(self, X: Table) -> Array:
        """Return the student's probabilities, which `cut_off_` turns into decisions.

        Under limits they rank the rows for this decision, and are not the chances of
        the outcome. The limits hold at no other cut-off.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            As in `predict`.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        chunks = self._without_hidden(X)
        return np.concatenate([self.student_.predict_proba(chunk) for chunk in chunks])

    @available_if(_student_has("decision_function"))
    @user_facing
    def decision_function(self, X: Table) -> Array:
        """Return the student's own decision function, which does not know `cut_off_`.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            As in `predict`.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a higher score speaks for ``classes_[1]``.
        """
        chunks = self._without_hidden(X)
        return np.concatenate(
            [self.student_.decision_function(chunk) for chunk in chunks]
        )

    def to_sklearn(self) -> Estimator:
        """Return the student as a model with no class of this package in it.

        Returns
        -------
        model : classifier or Pipeline
            An independent copy that takes X **without the sensitive columns**, and
            gives the same labels. It is of the student's own class, or a
            `FixedThresholdClassifier` around that if it needs another cut-off.
        """
        check_is_fitted(self)
        return plain_copy(
            with_cut_off(with_plain_steps(self.student_), *self._wrapping_)
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        student = (
            HistGradientBoostingClassifier() if self.student is None else self.student
        )
        if is_classifier_instance(student):
            tags.input_tags.sparse &= get_tags(student).input_tags.sparse
        return tags


def _other_columns(fitting: ModelFitting) -> list[int]:
    """Return the positions of the columns that the student reads."""
    hidden = {p for attribute in fitting.use.hidden for p in attribute.positions}
    others = [p for p in range(fitting.data.X.shape[1]) if p not in hidden]
    if not others:
        raise ValueError(
            f"X has {len(hidden)} feature(s), and all are sensitive, so the student "
            "has nothing to decide by. Add other columns to X."
        )
    return others
