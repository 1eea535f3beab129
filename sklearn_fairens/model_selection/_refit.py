"""A `refit` rule that picks the best candidate within limits on other scores."""

import traceback
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from .._measurement import Criterion, Limit, as_limits
from .._utils import Array, excess_over, rounded, warn
from ..exceptions import ArgumentWarning, UnmetLimitWarning
from ..metrics import CRITERIA


def best_within_limits(
    score: str,
    *,
    at_most: Mapping[Any, float] | None = None,
    at_least: Mapping[Any, float] | None = None,
    limits: Sequence[Limit] | Mapping[str, Limit] | None = None,
) -> Callable[[Mapping[str, Any]], int]:
    """Make a `refit` rule: the best `score` among the candidates within the limits.

    Use it to ask a search for, say, the most accurate model whose gap between groups is
    at most 0.05. Give the search a dict of scorers as `scoring`, and this rule as
    `refit`. The rule refers to each scorer by its key in that dict.

    If no candidate is within the limits, the one that exceeds them least in total wins,
    with a warning. A candidate with a NaN score never wins, and the rule raises an
    error if that leaves none.

    Read more in :doc:`/pipelines`.

    Parameters
    ----------
    score : str
        The key in `scoring` to maximise.
    at_most : dict, default=None
        From a key of `scoring` to the highest value allowed, for metrics that are
        better when lower, such as ``{"gap": 0.05}``. Their scorers negate them, but you
        give the plain value: 0.05, not -0.05.
    at_least : dict, default=None
        From a key of `scoring` to the lowest value allowed, for metrics that are better
        when higher, such as ``{"ratio": 0.8}``.
    limits : dict or list of Limit, default=None
        Limits written as for the estimators. A dict says which key of `scoring`
        measures each, as in ``{"gap": Difference("selection_rate") <= 0.05}``. With a
        list, each criterion's scorer must be under the key ``str(criterion)``. A
        criterion may stand for that key in `at_most` and `at_least` too.

    Returns
    -------
    rule : callable
        For the `refit` argument of `GridSearchCV` or `RandomizedSearchCV`. It judges
        by the mean test scores.

    Examples
    --------
    The search calls the rule with its `cv_results_`, and refits the candidate whose
    position is returned. Here the first is the most accurate, but its gap of 0.1 is too
    wide, so the second wins.

    >>> from sklearn_fairens.model_selection import best_within_limits
    >>> rule = best_within_limits("accuracy", at_most={"gap": 0.05})
    >>> cv_results = {
    ...     "mean_test_accuracy": [0.9, 0.8, 0.7],
    ...     "mean_test_gap": [-0.1, -0.04, 0.0],
    ... }
    >>> rule(cv_results)
    1
    """
    for argument, bounds in (("at_most", at_most), ("at_least", at_least)):
        if bounds is not None and not (
            isinstance(bounds, Mapping)
            and all(isinstance(v, Real) and not np.isnan(v) for v in bounds.values())
        ):
            raise ValueError(
                f"{argument} must be a dict from keys of scoring to numbers, got "
                f"{bounds!r}."
            )
    keyed: list[tuple[Any, Limit]]
    if isinstance(limits, Mapping):
        keyed = list(zip(limits, as_limits(list(limits.values())), strict=True))
    else:
        keyed = [(limit.criterion, limit) for limit in as_limits(limits)]
    at_most, at_least = dict(at_most or {}), dict(at_least or {})
    keyed += [(c, c <= at_most.pop(c)) for c in [*at_most] if isinstance(c, Criterion)]
    keyed += [
        (c, c >= at_least.pop(c)) for c in [*at_least] if isinstance(c, Criterion)
    ]
    return BestWithinLimits(score, at_most, at_least, tuple(keyed))


@dataclass(frozen=True)
class BestWithinLimits:
    """The rule that `best_within_limits` makes; a class, so that it pickles."""

    score: str
    at_most: dict[str, float]
    at_least: dict[str, float]
    limits: tuple[tuple[Any, Limit], ...] = ()

    def bounds(
        self, keys: Collection[str]
    ) -> tuple[dict[str, float], dict[str, float]]:
        """Return the highest and the lowest plain values allowed, by key."""
        at_most, at_least = dict(self.at_most), dict(self.at_least)
        for key, limit in self.limits:
            bounds = at_least if limit.at_least else at_most
            bounds[score_key(key, keys)] = limit.bound
        return at_most, at_least

    def __call__(self, cv_results: Mapping[str, Any]) -> int:
        scores = mean_scores(cv_results, self.score)
        reached = {name: -mean_scores(cv_results, name) for name in self.at_most}
        excess = np.zeros(len(scores))
        for name, bound in self.at_most.items():
            _warn_if_not_negated(name, reached[name])
            excess += excess_over(reached[name], bound)
        for name, bound in self.at_least.items():
            reached[name] = mean_scores(cv_results, name)
            excess += excess_over(reached[name], bound, at_least=True)

        keys = [key.removeprefix("mean_test_") for key in cv_results]
        for key, limit in self.limits:
            name = score_key(key, keys)
            sign = 1 if limit.criterion.higher_is_better else -1
            reached[name] = sign * mean_scores(cv_results, name)
            excess += excess_over(reached[name], limit.bound, limit.at_least)

        usable = np.flatnonzero(~np.isnan(scores) & ~np.isnan(excess))
        if not len(usable):
            raise ValueError(
                f"Every candidate has a NaN among the scores {[self.score, *reached]}, "
                "so none can be chosen. A scorer or the fit probably failed: run the "
                "search with error_score='raise' to see why."
            )
        best = int(usable[np.lexsort(rounded([-scores[usable], excess[usable]]))[0]])
        if excess[best] > 0:
            at_most, at_least = self.bounds(keys)
            values = {name: round(float(v[best]), 6) for name, v in reached.items()}
            warn(
                f"No candidate is within the limits (at_most={at_most}, "
                f"at_least={at_least}), so the nearest wins, with {values}. Widen the "
                "grid or loosen the limits: with small or many groups, chance alone "
                "gives each fold a gap. Check their signs too: a gap of at most 0.05 "
                "is written 0.05, although its scorer gives -0.05.",
                UnmetLimitWarning,
            )
        return best


def score_key(criterion: str | Criterion, keys: Collection[str]) -> str:
    """Return the key of scoring that a criterion stands for: its text or its name."""
    if isinstance(criterion, str):
        return criterion
    for key in repr(criterion), *(n for n, c in CRITERIA.items() if c == criterion):
        if key in keys:
            return key
    raise ValueError(
        f"No key of scoring is known to hold {criterion!r}, so the limit can't be "
        "checked. In the search's dict of scorers, put its scorer under the key "
        "str(criterion). Or say which key it has, as in limits={'gap': criterion <= "
        "0.05}."
    )


def mean_scores(cv_results: Mapping[str, Any], name: str) -> Array:
    """Return one scorer's mean test score for each candidate."""
    prefix = "mean_test_"
    if f"{prefix}{name}" not in cv_results:
        known = [
            key.removeprefix(prefix) for key in cv_results if key.startswith(prefix)
        ]
        raise ValueError(
            f"{name!r} is not a key of scoring. The search has {known}. Use one of "
            "those, or add a scorer under this key."
        )
    return np.asarray(cv_results[f"{prefix}{name}"], dtype=float)


def _warn_if_not_negated(name: str, values: Array) -> None:
    # HFM, a logarithm, can be below 0. A metric that was not negated is never above.
    is_hfm = "hfm" in f"{name} {_calling_scorers().get(name)}".lower()
    if (values < 0).any() and not (values > 0).any() and not is_hfm:
        warn(
            f"at_most reads {name!r} as a negated score, as scikit-learn's scorers "
            "give for a metric that is better when lower. But the score is positive, "
            "so the limit excludes nothing. If lower is better, make its scorer with "
            "greater_is_better=False. If higher is better, use at_least.",
            ArgumentWarning,
        )


def _calling_scorers() -> Mapping[str, Any]:
    """Return the scorers of the search that called the rule.

    scikit-learn passes a rule only numbers, in which HFM under any key looks like a
    score that was not negated. This decides a warning, never the choice.
    """
    for frame, _ in traceback.walk_stack(None):
        scoring = getattr(frame.f_locals.get("self"), "scoring", None)
        if isinstance(scoring, Mapping):
            return scoring
    return {}
