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
    """Prune an ensemble greedily, by its members' errors and shared flips.

    EPAF is ensemble pruning via accuracy and fairness concurrently. It scores pairs of
    members and not their vote, so it is quicker than :class:`POAFPruner`, and usually
    less fair unless refined. It keeps `max_estimators` members, and warns if they are
    neither more accurate nor fairer than the whole ensemble. Read more in
    :doc:`/pruning`.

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
        The weight of the error, from 0 to 1; the unfairness gets the rest.
    perturbation : {"all", "random"} or callable, default="all"
        See :func:`~sklearn_fairens.metrics.discriminative_risk`.
    max_alternatives : int or None, default=16
        The most alternatives for each row with ``perturbation="all"``.
    change_probability : float, default=1.0
        The chance that an attribute changes with ``perturbation="random"``.
    n_partitions : int, default=1
        Split the members at random into this many parts. Each part predicts and is
        pruned in a joblib task of its own, and the results are merged.
    validation_fraction : float, default=None
        The share of rows kept from the ensemble's training and used to choose. None
        does both on all rows. A frozen ensemble is always judged on all rows.
    n_jobs : int, default=None
        Parallel jobs: threads, unless `joblib.parallel_config` names another backend
        for the partitions.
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
    error_, unfairness_ : float
        What the pruned vote reaches on the selection rows.
    ensemble_error_, ensemble_unfairness_ : float
        The same for the whole ensemble, under its own voting rule.

    Examples
    --------
    >>> from sklearn_fairens import EPAFPruner
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(random_state=0)
    >>> pruner = EPAFPruner(sensitive_columns="sex", random_state=0).fit(X, y)
    >>> int(pruner.support_.sum())
    11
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
