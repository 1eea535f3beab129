"""A multilayer perceptron trained under a fairness penalty."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._measurement import (
    CELL_CONSTRAINTS,
    Continuous,
    Criterion,
    GroupWeights,
    Labels,
    Limit,
    Predictions,
    as_limits,
)
from .._members import TrainingData, check_groups
from .._selection import RowPlan, SelectionProblem
from .._sensitive import Attributes, as_table, column_names, get_column
from .._utils import (
    Array,
    HasMethods,
    Interval,
    MigratingEstimator,
    Seed,
    SensitiveColumns,
    StrOptions,
    Table,
    atomic_fit,
    check_target,
    check_weights,
    copy_expected_columns,
    draw_seed,
    user_facing,
    warn,
)
from ..exceptions import ArgumentWarning
from ..metrics import CRITERIA
from ._adam import Adam
from ._imbalance import class_weights, warn_if_weak
from ._limits import SOFTENING, LimitCheck, no_limits
from ._loss import Term, TrainingLoss, auto_shrinkage, small_group_factor
from ._network import ACTIVATIONS, Network, as_perceptron, compute_logits, softmax
from ._terms import Fairness, Terms, is_penalised, named_attributes
from ._training import History, Training
from ._units import Standardisation, count_rows

_DEFAULT_FAIRNESS = "weighted_demographic_parity"
# What batch_size="auto" means in scikit-learn's perceptron.
_AUTO_BATCH_SIZE = 200
_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": [np.float64, np.float32]}
_COUNT = Interval(Integral, 1, None, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")
_NON_NEGATIVE = Interval(Real, 0, None, closed="left")


class FaUCIClassifier(ClassifierMixin, MigratingEstimator):
    """A neural network that learns to be fair while it learns to predict.

    It is a multilayer perceptron like scikit-learn's `MLPClassifier`, trained with
    Adam, whose training loss has a penalty for unfairness added to the usual
    cross-entropy. Either state `limits`, and it finds how strong the penalty must be,
    or set that strength yourself with `fairness_weight`. FaUCI stands for fairness
    under constraints injection (Magnini et al., 2024).

    Choose it if you want a neural network, or if a sensitive attribute is continuous,
    such as age. For such an attribute, keep the default penalty and tune
    `fairness_weight`. Binary and categorical attributes work too. X must be numeric;
    columns far from unit scale are standardised in training. To hold any other model to
    limits, use :class:`~sklearn_fairens.FairDecisionClassifier`.

    The arguments that matter are `sensitive_columns`, `limits` or `fairness_weight`,
    and `hidden_layer_sizes`, and `class_weight` if a class is rare. The rest can
    usually stay at their defaults.

    Read more in :doc:`/fauci`.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(100, 50)
        The number of units in each hidden layer. `()` gives a logistic regression.
    sensitive_columns : str, int, list or dict, default=None
        Where the sensitive attributes, such as sex or race, are in X: a column's name
        or position, a list of those, or a dict from an attribute's name to the columns
        that encode it, as in ``{"race": ["race_a", "race_b"]}``. For an attribute that
        is not in X, pass `sensitive_features` to `fit`. With several attributes, each
        combination of their values is a group, unless a limit names its own attributes
        in `by`.

        Inside a `BaggingClassifier` that samples features, each network gets different
        columns, so a position would point at the wrong one. There, pass
        `sensitive_features` through metadata routing.
    fairness : str, criterion, object or dict, default="weighted_demographic_parity"
        The unfairness to penalise. The default,
        :func:`~sklearn_fairens.metrics.weighted_demographic_parity`, is how far each
        group's selection rate is from the overall one, and it also takes a continuous
        attribute. Where higher is fairer, as for a ratio, the penalty is 1 minus the
        value. It can be:

        - The name of a metric that starts with `weighted_`. Each attribute gets a
          penalty of its own.
        - A :mod:`criterion <sklearn_fairens.criteria>` such as
          ``Difference("true_positive_rate")``, or the name of another metric. Without
          `by`, each combination of the attributes' values is a group.
        - An object of your own with a method
          ``value_and_gradient(proba, y, sensitive, sample_weight)``, which returns a
          batch's unfairness and its gradient with respect to `proba`. Each attribute
          gets a penalty of its own.
        - A dict from an attribute's name to one of the above. A tuple of names stands
          for the combinations of those attributes' values.
    fairness_weight : float or dict, default=1.0
        How strong the penalty is: the unfairness is multiplied by this before it is
        added to the cross-entropy. A dict from attributes' names to weights gives each
        attribute a penalty of its own. With 0 there is no penalty, and no attribute is
        needed for one.
    limits : list of Limit, default=None
        The conditions that the predictions must meet, built from
        :mod:`sklearn_fairens.criteria`. For example,
        ``[Ratio("selection_rate", by="sex") >= 0.8]`` asks that each sex gets the
        positive class at least 0.8 times as often as the other. Training pushes harder
        on a limit for as long as it is broken, so no `fairness_weight` is needed. If
        one is still broken at the end, `fit` warns. Limits replace the default penalty,
        but add to any other that you set in `fairness`. The limits hold for `predict`,
        and not for another cut-off on `predict_proba`.

        The limit ``DiscriminativeRisk() <= 0`` asks that no prediction changes when
        only the attribute does. It is met by hiding the attribute from the network.
    class_weight : dict or "balanced", default=None
        The weight of each label in the cross-entropy; `"balanced"` gives all classes
        the same total. Unlike `sample_weight`, it does not change how unfairness is
        measured.
    group_weights : str or dict, default=None
        How much each group counts in a `weighted_*` penalty; other penalties ignore it.
        It takes the same values as in
        :func:`~sklearn_fairens.metrics.weighted_demographic_parity`, or a dict from
        attributes' names to such values. With None, all groups count equally, and the
        values of a continuous attribute count by how common they are.
    continuous : "auto", bool or list of names, default="auto"
        Which attributes a `weighted_*` penalty treats as continuous, rather than taking
        each value as a group. `"auto"` takes numeric, non-categorical columns with more
        than 20 distinct values.
    pos_label : label, default=None
        The positive class, which counts as being selected in rates such as the
        selection rate. The default is the label that sorts last: 1 for the labels 0 and
        1, but "rejected" for "approved" and "rejected". With more than two classes, the
        default takes each class in turn, and the least fair one counts. A `weighted_*`
        penalty adds up all the classes instead.
    penalty_on : {"decisions", "probabilities"}, default="decisions"
        Whether unfairness is measured on the predicted classes or on their
        probabilities. Probabilities can be fair while the decisions made from them are
        not, so `limits` need "decisions".
    temperature : float, default=0.25
        How widely the penalty acts. The lower it is, the more the penalty pushes only
        on rows near the decision boundary: inside the penalty, the logits are divided
        by it. With `limits` it is multiplied by 4, because a wider push carries over to
        new rows better.
    activation : {"relu", "tanh", "logistic", "identity"}, default="relu"
        The hidden layers' activation.
    alpha : float or "auto", default="auto"
        The strength of the L2 regularisation, which is divided by the batch size as in
        `MLPClassifier`. `"auto"` is far stronger than the default there, because a
        network that memorises its training rows can be fair on them and unfair on new
        ones. It is stronger still with many features for the number of rows, or if
        small groups weigh much in the penalty.
    batch_size : int or "auto", default=500
        The most rows in a batch; `"auto"` is 200.
    learning_rate_init : float, default=0.003
        The initial learning rate. It is halved after every second epoch in a row
        without improvement.
    max_iter : int, default=500
        The most epochs, or passes over the training rows.
    shuffle : bool, default=True
        Whether to shuffle the rows in each epoch.
    tol : float, default=1e-4
        The least fall in the loss that counts as an improvement.
    n_iter_no_change : int, default=10
        Training stops after more than this many epochs without improvement. If there is
        a penalty, epochs count only after the first 300 batches or half of `max_iter`,
        whichever comes first.
    early_stopping : bool, default=False
        Whether to judge improvement by the loss on held-out rows rather than on the
        training rows, and to restore the best weights at the end.
    validation_fraction : float, default=0.1
        The share of rows held out from training, stratified by class. Rows are held out
        only for `early_stopping`, or to check `limits`.
    beta_1 : float, default=0.9
        The decay of Adam's mean gradient.
    beta_2 : float, default=0.999
        The decay of Adam's mean squared gradient.
    epsilon : float, default=1e-8
        Adam's guard against division by zero.
    random_state : int, RandomState or None, default=None
        Seeds the first weights, the shuffling and the held-out rows.
    verbose : bool or int, default=False
        Whether to print each epoch's loss.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The class labels.
    coefs_ : list of ndarray
        Each layer's weights. Two classes have one output unit.
    intercepts_ : list of ndarray
        Each layer's biases.
    limits_ : DataFrame
        How the model does on each limit, with a row for each and these columns:

        - `limit`: the bound that you asked for.
        - `estimate`: the model's value on all rows given to `fit`. If there are signs
          that the training rows make the network look too fair, as when it has
          memorised them, it is the worse of that value and the one on the held-out
          rows.
        - `met`: whether the estimate is within the limit.
        - `new_rows_lower`, `new_rows_upper`: a 95% interval for the value on new rows.
          See :doc:`/intervals`.
    held_out_limits_ : DataFrame
        The same table, measured only on the rows that `validation_fraction` holds out.
        They are few, so it is noisier.
    alpha_ : float
        The value of `alpha` that was used.
    loss_curve_ : list of float
        Each epoch's training loss, with the penalty and the L2 term.
    penalty_curve_ : list of float
        The part of `loss_curve_` that is unfairness times `fairness_weight`.
    loss_ : float
        The last epoch's training loss.
    best_loss_ : float or None
        The lowest training loss; None with `early_stopping`.
    validation_scores_ : list of float or None
        With `early_stopping`, the score on the held-out rows after each epoch:
        ``-(cross-entropy + penalty)``. It is not the accuracy, which would favour the
        least fair epoch.
    best_validation_score_ : float or None
        With `early_stopping`, the score of the weights that were restored, which is the
        highest. With `limits`, the early epochs don't count, because the limits have
        had little effect by then. Nor do those before training last resumed to meet a
        broken limit.
    n_iter_ : int
        The number of epochs run.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had text column names.

    Examples
    --------
    With no penalty, the network selects one sex about 30 percentage points more often
    than the other. Trained under a limit, it brings that gap within 10 points.

    >>> from sklearn_fairens import FaUCIClassifier
    >>> from sklearn_fairens.criteria import Difference
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> from sklearn_fairens.metrics import demographic_parity_difference
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> plain = FaUCIClassifier((16,), fairness_weight=0, random_state=0)
    >>> fair = FaUCIClassifier(
    ...     (16,),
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
        **CELL_CONSTRAINTS,
        "hidden_layer_sizes": ["array-like", _COUNT],
        "sensitive_columns": "no_validation",
        "fairness": [
            StrOptions(set(CRITERIA)),
            Criterion,
            HasMethods("value_and_gradient"),
            Mapping,
        ],
        "limits": "no_validation",
        "class_weight": [StrOptions({"balanced"}), Mapping, None],
        "fairness_weight": [_NON_NEGATIVE, Mapping],
        "pos_label": "no_validation",
        "penalty_on": [StrOptions({"decisions", "probabilities"})],
        "temperature": [_POSITIVE],
        "activation": [StrOptions(set(ACTIVATIONS))],
        "alpha": [_NON_NEGATIVE, StrOptions({"auto"})],
        "batch_size": [_COUNT, StrOptions({"auto"})],
        "learning_rate_init": [_POSITIVE],
        "max_iter": [_COUNT],
        "shuffle": ["boolean"],
        "tol": [_NON_NEGATIVE],
        "n_iter_no_change": [_COUNT],
        "early_stopping": ["boolean"],
        "validation_fraction": [Interval(Real, 0, 1, closed="neither")],
        "beta_1": [Interval(Real, 0, 1, closed="left")],
        "beta_2": [Interval(Real, 0, 1, closed="left")],
        "epsilon": [_POSITIVE],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }
    # Like a splitter, it asks for the groups that its held-out rows keep whole.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100, 50),
        *,
        sensitive_columns: SensitiveColumns | None = None,
        fairness: Fairness | Mapping[Any, Fairness] = _DEFAULT_FAIRNESS,
        fairness_weight: float | Mapping[Any, float] = 1.0,
        limits: Sequence[Limit] | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        group_weights: GroupWeights = None,
        continuous: Continuous = "auto",
        pos_label: Any = None,
        penalty_on: str = "decisions",
        temperature: float = 0.25,
        activation: str = "relu",
        alpha: float | str = "auto",
        batch_size: int | str = 500,
        learning_rate_init: float = 0.003,
        max_iter: int = 500,
        shuffle: bool = True,
        tol: float = 1e-4,
        n_iter_no_change: int = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        random_state: Seed = None,
        verbose: bool | int = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.sensitive_columns = sensitive_columns
        self.fairness = fairness
        self.fairness_weight = fairness_weight
        self.limits = limits
        self.class_weight = class_weight
        self.group_weights = group_weights
        self.continuous = continuous
        self.pos_label = pos_label
        self.penalty_on = penalty_on
        self.temperature = temperature
        self.activation = activation
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.random_state = random_state
        self.verbose = verbose

    @atomic_fit
    def fit(
        self,
        X: Table,
        y: Any,
        sample_weight: Any = None,
        sensitive_features: Any = None,
        groups: Any = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Numeric training data.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, in the cross-entropy and in the penalty alike.
        sensitive_features : array-like, DataFrame or dict of columns, default=None
            Each row's value of the sensitive attributes, for attributes that are not in
            X. `predict` never needs them. They are used in place of
            `sensitive_columns`.
        groups : array-like of shape (n_samples,), default=None
            Which rows belong together, such as one person's, so that they are held out
            together. These are not the sensitive groups.

        Returns
        -------
        self : FaUCIClassifier
            The fitted classifier.
        """
        data, truth = self._check_fit_input(X, y, sample_weight, groups)
        rows = Predictions(truth, truth[None], self.classes_, [], data.sample_weight)
        loss_weights = self._loss_weights(rows)
        rng = check_random_state(self.random_state)
        network = self._new_network(data.X, rows.weights, rng)

        X = as_table(X)
        problem = self._read_problem(X, sensitive_features)
        plan = self._plan_rows(data, rows.weights, problem, rng)

        terms, limits = Terms(data.X, rng), None
        if self._has_penalty():
            self._add_penalties(terms, X, sensitive_features, rows)
        if problem:
            limits = _limit_check(problem, plan, rows, rng)
            network.ignore(terms.add_limits(problem, limits.selection, limits.aims))

        # Overflow is reported as divergence, with its cause.
        with np.errstate(over="ignore", invalid="ignore"):
            loss = self._training_loss(network, plan, rows, loss_weights, terms.terms)
            history = self._train(network, loss, plan, limits, rng)

        self._record(network, history)
        self._report_limits(problem, limits, history)
        terms.warn(network)
        has_quota = bool(limits and limits.selection.has_quota)
        warn_if_weak(network, data.X, truth, loss_weights, self.classes_, has_quota)
        return self

    @user_facing
    def predict_proba(self, X: Table) -> Array:
        """Return each class's probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Probabilities, in the order of `classes_`.
        """
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_INPUT)
        return softmax(
            compute_logits(X, self.coefs_, self.intercepts_, self._activation_)
        )

    def predict_log_proba(self, X: Table) -> Array:
        """Return the logarithm of each class's probability.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Log-probabilities, in the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Table) -> Array:
        """Return the most probable class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows to classify.

        Returns
        -------
        ndarray of shape (n_samples,)
            Class labels.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def to_sklearn(self) -> MLPClassifier:
        """Return the fitted network as a model that works without this package.

        Returns
        -------
        model : MLPClassifier
            An independent copy with the same predictions, which takes the same X.
            Fitting it again would train a network with no regard to fairness.
        """
        check_is_fitted(self)
        layers = self.coefs_, self.intercepts_, self._activation_
        model = as_perceptron(*layers, self.classes_)
        copy_expected_columns(self, model)
        return deepcopy(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # Where the attribute predicts the class, the penalty is meant to cost accuracy.
        tags.classifier_tags.poor_score = self.limits is not None or is_penalised(
            self.fairness_weight
        )
        return tags

    def _check_fit_input(
        self, X: Table, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[TrainingData, Array]:
        """Return the data with X as numbers, and each label's place in `classes_`."""
        _refuse_text(as_table(X))
        # Batches gather rows, which is slow in the column order of a data frame.
        X = validate_data(self, X, order="C", **_INPUT)
        y = check_target(y, X.shape[0])
        self.classes_, truth = np.unique(y, return_inverse=True)
        weights = check_weights(sample_weight, len(y))
        groups = check_groups(groups, len(y))
        return TrainingData(X, y, weights, groups=groups), truth

    def _loss_weights(self, rows: Predictions) -> Array:
        """Return the rows' weights times those of their classes."""
        y, weights = rows.truth, rows.weights
        weights = (
            weights * class_weights(self.class_weight, rows.classes, y, weights)[y]
        )
        if np.count_nonzero(np.bincount(y, weights)) < 2:
            raise ValueError(
                "The rows with a positive weight have only one class, so there is "
                "nothing to learn. Use rows of at least two classes."
            )
        return weights

    def _read_problem(
        self, X: Table, sensitive_features: Any
    ) -> SelectionProblem | None:
        if not as_limits(self.limits):
            return None
        return SelectionProblem.read(self, X, sensitive_features).for_training()

    def _plan_rows(
        self,
        data: TrainingData,
        weights: Array,
        problem: SelectionProblem | None,
        rng: np.random.RandomState,
    ) -> RowPlan:
        """Fit on the rows that have a weight; hold some out to stop or to check."""
        attributes = problem.attributes if problem else None
        plan = RowPlan.of(data, attributes, np.flatnonzero(weights))
        if self.early_stopping or problem:
            return plan.hold_out(self.validation_fraction, rng)
        return plan

    def _new_network(
        self, X: Table, weights: Array, rng: np.random.RandomState
    ) -> Network:
        sizes = self._layer_sizes()
        return Network(
            sizes, self.activation, X.dtype, rng, Standardisation.of(X, weights)
        )

    @property
    def _batch_size(self) -> int:
        return (
            _AUTO_BATCH_SIZE
            if isinstance(self.batch_size, str)
            else int(self.batch_size)
        )

    def _training_loss(
        self,
        network: Network,
        plan: RowPlan,
        rows: Predictions,
        loss_weights: Array,
        terms: list[Term],
    ) -> TrainingLoss:
        """Return what training minimises, and set `alpha_`."""
        X, weights = plan.data.X, rows.weights
        n_samples = count_rows(loss_weights[plan.fit])
        per_batch = min(self._batch_size, n_samples)
        if isinstance(self.alpha, str):
            shrinkage = auto_shrinkage(network.inputs(X), loss_weights, n_samples)
            self.alpha_ = shrinkage * small_group_factor(terms, weights) * per_batch
        else:
            self.alpha_ = float(self.alpha)
        return TrainingLoss(
            X,
            rows.truth,
            weights / weights[plan.fit].mean(),
            loss_weights / loss_weights[plan.fit].mean(),
            terms,
            shrinkage=self.alpha_ / per_batch,
            on_decisions=self.penalty_on == "decisions",
            temperature=self.temperature * (SOFTENING if as_limits(self.limits) else 1),
        )

    def _train(
        self,
        network: Network,
        loss: TrainingLoss,
        plan: RowPlan,
        limits: LimitCheck | None,
        rng: np.random.RandomState,
    ) -> History:
        adam = self.learning_rate_init, self.beta_1, self.beta_2, self.epsilon
        return Training(
            network,
            loss,
            Adam(network.parameters, *adam),
            rows=plan.fit,
            validation_rows=plan.choose if self.early_stopping else None,
            limits=limits,
            batch_size=self._batch_size,
            max_iter=self.max_iter,
            tol=self.tol,
            n_iter_no_change=self.n_iter_no_change,
            order=rng.permutation if self.shuffle else np.asarray,
            verbose=bool(self.verbose),
        ).run()

    def _record(self, network: Network, history: History) -> None:
        self._activation_ = self.activation
        self.coefs_, self.intercepts_ = deepcopy(network.layers_for_raw_input())
        self.loss_curve_, self.penalty_curve_ = history.losses, history.penalties
        self.n_iter_, self.loss_ = len(history.losses), history.losses[-1]
        self.best_loss_ = None if self.early_stopping else min(history.losses)
        self.validation_scores_ = history.validation_scores or None
        self.best_validation_score_ = history.best_validation_score
        if not history.converged:
            warn(
                f"The loss was still falling after max_iter={self.max_iter} epochs. "
                "Raise max_iter or learning_rate_init.",
                ConvergenceWarning,
            )

    def _report_limits(
        self,
        problem: SelectionProblem | None,
        limits: LimitCheck | None,
        history: History,
    ) -> None:
        tables = no_limits()
        if problem and limits and history.reached:
            uncertain = problem.blind_to(problem.to_hide()).goal.constraints
            tables = limits.report(history.reached, uncertain)
        self.limits_, self.held_out_limits_ = tables

    def _layer_sizes(self) -> list[int]:
        hidden = np.atleast_1d(self.hidden_layer_sizes).tolist()
        if not all(isinstance(size, int) and size > 0 for size in hidden):
            raise ValueError(
                "hidden_layer_sizes must hold positive integers, got "
                f"{self.hidden_layer_sizes!r}. For no hidden layer, use ()."
            )
        n_classes = len(self.classes_)
        return [self.n_features_in_, *hidden, 1 if n_classes == 2 else n_classes]

    def _has_penalty(self) -> bool:
        """Tell whether `fairness` counts, and check what goes with `limits`."""
        if not as_limits(self.limits):
            return is_penalised(self.fairness_weight)
        if self.penalty_on != "decisions":
            raise ValueError(
                "Limits are on decisions, but penalty_on='probabilities' makes only "
                "the probabilities fair, which can leave the decisions unfair. Set "
                "penalty_on='decisions', or leave out limits."
            )
        if self.fairness != _DEFAULT_FAIRNESS:
            return is_penalised(self.fairness_weight)
        if self.fairness_weight not in (0, 1):
            warn(
                "limits replace the default fairness penalty, so fairness_weight plays "
                "no part. Leave fairness_weight out. Or, to have a penalty as well as "
                "the limits, name the attribute to penalise, as in "
                f"fairness={{'age': {_DEFAULT_FAIRNESS!r}}}.",
                ArgumentWarning,
            )
        return False

    def _add_penalties(
        self, terms: Terms, X: Table, sensitive_features: Any, rows: Predictions
    ) -> None:
        named = named_attributes(self.fairness)
        labels = Labels(rows.truth, rows.truth, rows.classes)
        terms.add_penalties(
            Attributes(X, self.sensitive_columns, sensitive_features, named=named),
            Predictions.of(labels, self.pos_label, rows.sample_weight),
            self.fairness,
            self.fairness_weight,
            self.group_weights,
            self.continuous,
        )


def _limit_check(
    problem: SelectionProblem,
    plan: RowPlan,
    rows: Predictions,
    rng: np.random.RandomState,
) -> LimitCheck:
    selection = problem.selection_set(rows.truth, rows.classes, rows.sample_weight, rng)
    return LimitCheck(selection, plan.data.X, plan, draw_seed(rng))


def _refuse_text(X: Table) -> None:
    for position, name in enumerate(column_names(X) or []):
        if pd.api.types.infer_dtype(np.asarray(get_column(X, position))) == "string":
            raise ValueError(
                f"Column {name!r} of X holds text, but a network needs numbers. Encode "
                "it first, as with OneHotEncoder in a pipeline."
            )
