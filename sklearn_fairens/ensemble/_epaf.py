"""Greedy pruning for accuracy and fairness, in one place or in partitions."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from .._members import check_tandem_fits
from .._sensitive import Perturbation
from .._utils import Estimator, Interval, Seed, SensitiveColumns
from ._candidates import Candidates, Choice
from ._pruner import BasePruner
from ._search import Partitions, epaf_distributed, prune_part


class EPAFPruner(BasePruner):
    """Shrink a large ensemble quickly, so that fewer decisions depend on an attribute.

    The pruner keeps `max_estimators` of the ensemble's *members*, such as 11 of a
    forest's 1,000 trees. It chooses them for a low error and a low *discriminative
    risk*: the share of decisions that change when only a sensitive attribute, such as
    sex, is changed. It warns if the result is neither more accurate nor fairer than the
    whole ensemble. EPAF stands for ensemble pruning via accuracy and fairness
    concurrently.

    It does the job of :class:`~sklearn_fairens.POAFPruner` more quickly, so choose it
    for a very large ensemble, or to spread the work over a cluster. It takes no limits,
    and its result is usually less fair than that pruner's unless you set
    ``voting="refined"``, as you should for trees. It does little for a gap between
    groups, such as in their rates of approval, because other columns can stand in for
    the attribute. To close such a gap, use
    :class:`~sklearn_fairens.FairDecisionClassifier`.

    The arguments that matter are `estimator`, `sensitive_columns`, `voting` and
    `max_estimators`, and on a cluster `n_partitions`. The rest can usually stay at
    their defaults.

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
        that encode it, as in ``{"race": ["race_a", "race_b"]}``.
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
        accuracy). The error gets this weight, and the discriminative risk gets the
        rest.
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
    n_partitions : int, default=1
        Split the members at random into this many parts, to share out the work. Each
        part is pruned in a joblib task of its own, and the members that the parts keep
        are then pruned together. See :doc:`/scaling`.
    validation_fraction : float, default=None
        The share of rows to hold out from the ensemble's training. The members are then
        chosen, and figures such as `error_` measured, on those rows. With None, the
        training rows serve for this too, so the figures look better than they will on
        new rows. A `FrozenEstimator` is always judged on all rows given to `fit`, so
        these should be new to it.
    n_jobs : int, default=None
        The number of parallel jobs. They are threads, unless `joblib.parallel_config`
        names another backend, such as Dask, for the parts of `n_partitions`.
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
    error_, unfairness_ : float
        The pruned ensemble's share of wrong predictions, and its discriminative risk.
        They come from the rows on which the members were chosen (see
        `validation_fraction`), so they are optimistic.
    ensemble_error_, ensemble_unfairness_ : float
        The same figures for the whole ensemble, as it predicted before pruning.

    Examples
    --------
    About a fifth of this forest's decisions change with `sex`. After pruning it from 40
    trees to at most 11, next to none do.

    >>> from sklearn.ensemble import RandomForestClassifier
    >>> from sklearn.frozen import FrozenEstimator
    >>> from sklearn_fairens import EPAFPruner
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(2000, random_state=0)
    >>> forest = RandomForestClassifier(40, random_state=0).fit(X[:1000], y[:1000])
    >>> pruner = EPAFPruner(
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
        "n_partitions": [Interval(Integral, 1, None, closed="left")],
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
        perturbation: Perturbation = "all",
        max_alternatives: int | None = 16,
        change_probability: float = 1.0,
        n_partitions: int = 1,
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
        self.perturbation = perturbation
        self.max_alternatives = max_alternatives
        self.change_probability = change_probability
        self.n_partitions = n_partitions
        self.validation_fraction = validation_fraction
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _choose(self, candidates: Candidates, rng: np.random.RandomState) -> Choice:
        committee, selection = candidates.committee, candidates.selection
        n_members, soft = len(committee.members), self.voting == "soft"
        max_size = self._max_size(candidates.ensemble)
        n_parts = min(self.n_partitions, n_members)
        check_tandem_fits(-(-n_members // n_parts))
        options = max_size, soft, self.n_jobs, self.verbose
        if n_parts == 1:
            members, votes = prune_part(selection, (committee,), *options)
        else:
            check_tandem_fits(min(n_members, n_parts * max_size))
            tasks = Partitions(committee, selection, *options)
            members = epaf_distributed(
                tasks.prune_each,
                tasks.losses_among,
                committee.weights,
                max_size,
                n_parts,
                rng,
                soft,
            )
            votes = tasks.votes(members)
        (kept,) = candidates.votes([members], lambda _: votes.table, votes.totals)
        return Choice(kept, votes.totals)
