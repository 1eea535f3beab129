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
    """Train a small, plain model that copies a large one, within fairness limits.

    The large model is called the *teacher*, and the small one the *student*. The
    teacher's decisions are first made to meet your limits, as by
    :class:`~sklearn_fairens.FairDecisionClassifier`, and the student is then trained to
    copy them. The student never sees the sensitive columns, and :meth:`to_sklearn`
    returns it as an ordinary model.

    Choose it to ship a model that meets limits and needs neither the sensitive
    attribute nor this package. It is also the way to get a smaller, fair model from
    gradient boosting, which can't be pruned. If you can keep the large model and this
    package in production, :class:`~sklearn_fairens.FairDecisionClassifier` is enough.
    If you have no limits, training a small model without the sensitive columns is just
    as good.

    The arguments that matter are `estimator`, `student`, `sensitive_columns` and
    `limits`, and `confidence` if you need a guarantee. The rest can usually stay at
    their defaults.

    Read more in :doc:`/serving`.

    Before you use it:

    - The student closes a gap between groups by favouring people who resemble the
      disadvantaged group in the other columns. The law may forbid that.
    - If you pass a fitted model in a `FrozenEstimator`, give `fit` rows that it was
      **not trained on**. On its own training rows, a limit can look met and be broken,
      and `fit` can't always detect that.

    Parameters
    ----------
    estimator : classifier, pipeline or FrozenScore, default=None
        The teacher. It needs `predict_proba` or `decision_function`. Wrap a model that
        is already fitted in `FrozenEstimator`, and a column of scores or a scoring
        function in :class:`~sklearn_fairens.postprocessing.FrozenScore`; such a
        *frozen* model is used as it is. Any other is cloned and fitted once on each
        fold of `cv`. None is histogram gradient boosting that takes text columns as
        categories.
    student : classifier or pipeline, default=None
        The small model to train. It must be unfitted, and its `fit` must take
        `sample_weight`. It gets X **without the sensitive columns**, so in a pipeline,
        don't name those columns, and skip them when you count positions. None is
        histogram gradient boosting of 40 trees that takes text and missing values.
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
        another cut-off on `predict_proba`. With no limits, the student copies the
        probabilities that the teacher gives with the attribute hidden.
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
    group_estimator : classifier, default=None
        The model that estimates each row's group from the other columns, so that the
        teacher's decisions can meet the limits without reading the attribute. It is
        used only during `fit`. None is a small gradient boosting model, or a forest if
        there are many groups.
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
    max_iter : int, default=8
        The most times that the student is fitted in the search for one that meets the
        limits. With `confidence`, the search first aims well inside the limits, and up
        to 8 more fits then look for a more accurate student that still passes the test.
    cv : int, splitter or iterable of splits, default=3
        The cross-validation folds for `group_estimator`, and for `estimator` unless it
        is frozen. A number gives that many shuffled, stratified folds.
    n_jobs : int, default=None
        Parallel jobs for the folds.
    random_state : int, RandomState or None, default=0
        Seeds the splits, and each `random_state` left unset in the estimators.
    verbose : int, default=0
        Print progress if positive.

    Attributes
    ----------
    student_ : classifier or pipeline
        The fitted student, which takes X without the sensitive columns. Its own
        `predict` ignores `cut_off_` and so may break the limits: ship the result of
        :meth:`to_sklearn` instead.
    cut_off_ : float or None
        A row gets the positive class if the student's probability of that class is at
        least this. For a student without probabilities, the cut-off is on its decision
        function, negated if the positive class is ``classes_[0]``. If the student needs
        no special cut-off, this is 0.5 (0 for a decision function), and its own
        `predict` decides, even at an exact tie. With more than two classes, it is None.
    limits_ : DataFrame
        How the student does on each limit, with a row for each and these columns:

        - `limit`: the bound that you asked for.
        - `estimate`: the student's value, estimated for rows that it has not seen. With
          `confidence`, it is measured on the rows set aside.
        - `upper_bound`, or `lower_bound` for a limit with ``>=``: the one-sided
          confidence bound that the test compares with the limit. Without `confidence`,
          it is NaN.
        - `met`: whether the estimate is within the limit. With `confidence`, it is true
          only if all the limits passed their test.
        - `new_rows_lower`, `new_rows_upper`: a 95% interval for the value on new rows.
          See :doc:`/intervals`.
    error_, loss_ : float
        The student's share of wrong predictions and its `loss`, estimated from the same
        rows as `limits_`. If `y` was None, they are what the probabilities of
        `estimator` lead one to expect.
    agreement_ : float
        How good a copy the student is: the share of unseen rows on which it makes the
        same decision as the teacher, once the teacher's decisions meet the limits
        without reading the attribute. With `confidence` it is lower, as the student
        must be stricter than the limits to pass the test.
    n_iter_ : int
        The number of times that the student was fitted.
    classes_ : ndarray of shape (n_classes,)
        The class labels.

    Examples
    --------
    A fitted booster selects one sex 0.6 times as often as the other. The model to ship
    is a logistic regression that raises that ratio to 0.8, without the column `sex`.

    >>> from sklearn.ensemble import HistGradientBoostingClassifier
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn_fairens import FairDistillationClassifier
    >>> from sklearn_fairens.criteria import Ratio
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.metrics import demographic_parity_ratio
    >>> X, y = make_biased_classification(3000, random_state=0)
    >>> booster = HistGradientBoostingClassifier(max_iter=20).fit(X[:1000], y[:1000])
    >>> fair = FairDistillationClassifier(
    ...     FrozenEstimator(booster),
    ...     LogisticRegression(solver="newton-cholesky"),
    ...     sensitive_columns="sex",
    ...     limits=[Ratio("selection_rate") >= 0.8],
    ... ).fit(X[1000:], y[1000:])
    >>> shipped = fair.to_sklearn()
    >>> for chosen in booster.predict(X), shipped.predict(X.drop(columns="sex")):
    ...     ratio = demographic_parity_ratio(y, chosen, sensitive_features=X["sex"])
    ...     print(round(ratio, 1))
    0.6
    0.8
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
        """Fit the teacher unless it is frozen, and then train the student.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            The rows, in a form that `estimator` accepts. The student gets them without
            the sensitive columns.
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
        warn_of_empty_figures(result, tested=self.confidence is not None)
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
                f"The student gets X without the sensitive columns {hidden}, but asks "
                "for a column that is not there. Remove the sensitive columns from the "
                "student's own lists of columns, as in a ColumnTransformer, and count "
                f"positions without them. ({error})"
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
            path = certifier.path(teaching.within_limits.result)[::_PATH_STRIDE]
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
        asked = taught = cheapest_class(scores.costs(choice.teacher))
        if self.confidence is not None:
            # To pass the test, the student was taught a stricter rule than was asked.
            asked = cheapest_class(scores.costs(teaching.within_limits.rule))
        weights = finder.whole.rows.weights[rows]
        self.agreement_ = float(divide(weights @ (own == asked), weights.sum()))
        warn_of_poor_copy(own, asked, taught, self.classes_)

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
            Rows with the columns seen in `fit`. A sensitive attribute may be left out
            of a DataFrame, or have missing values. In an array, its column must be
            there, but may be NaN in every row.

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

        If there are limits, read them only as a ranking of the rows for this decision:
        0.9 means "clearly select", and need not be a 90% chance of the outcome. The
        limits hold at `cut_off_`, and at no other cut-off.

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
        """Return the student's own decision function.

        It is not shifted by `cut_off_`, so its sign may disagree with `predict`.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix of shape (n_samples, n_features)
            As in `predict`.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, a higher score favours ``classes_[1]``.
        """
        chunks = self._without_hidden(X)
        return np.concatenate(
            [self.student_.decision_function(chunk) for chunk in chunks]
        )

    def to_sklearn(self) -> Estimator:
        """Return the student as a model that works without this package.

        Returns
        -------
        model : classifier or Pipeline
            An independent copy that takes X **without the sensitive columns**, and
            gives the same labels as `predict`. It is of the student's own class,
            wrapped in a `FixedThresholdClassifier` if it needs another cut-off than its
            own. See :ref:`exporting`.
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
