"""The deterministic rule with the least loss within limits.

The problem is

    minimise    loss(decisions of the rule)
    subject to  unfairness(decisions of the rule) <= its limit,  for each limit,

where all is counted on the true groups and labels of rows that the models have not
seen. The rules are those that the theory of linear limits allows: a row gets the class
with the least expected loss plus a price on what it adds to each limited rate.

Three searches share the work, and the best of their results is returned:

1. One cut-off for everybody (`_line`). Every cut-off is tried, so no plain one can beat
   the result. If the best of them meets the group limits anyway, it is returned, and
   equal scores get equal decisions.
2. A cut-off for each group, where the rule reads the groups (`_cut_offs`). That search
   is exact too, in the cases that its module names.
3. Prices, for all other cases (`_prices`). That search is local.

Searches 2 and 3 are free enough to fit the labels' noise, so they minimise the loss
that the model's probabilities expect. Search 2 then goes on with the labels, but only
down to the loss of the best cut-off without the group limits. Any gain past that would
be luck, or a different treatment of the groups that no limit asks for.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._selection import Goal
from ...criteria import Overall
from ._cut_offs import CutOffSearch
from ._line import best_on_line
from ._prices import best_prices, check_size
from ._rules import CandidateRule, RuleSet, best_of
from ._smooth_problem import LeastShare


@dataclass(frozen=True)
class RuleSolver:
    """Finds the best of some `rules` for any ceilings on their objectives."""

    rules: RuleSet

    @cached_property
    def unlimited(self) -> CandidateRule:
        """The best rule with no limits."""
        rules = self.rules
        if rules.expected is rules:
            return rules.unpriced
        free = replace(rules.selection.goal, constraints=())
        return _best_common_cut_off(rules, free, rules.unpriced)

    def solve(self, goal: Goal, allows_constant: bool = True) -> CandidateRule:
        """Return the best rule within the limits, or else the nearest to them."""
        rules = self.rules
        if self.unlimited.meets(goal):
            return self.unlimited
        check_size(rules)
        allows_constant = allows_constant and not self._is_finer_than_rows(goal)
        goal = replace(goal, allows_constant=allows_constant)
        quotas, plain = without_group_limits(goal), self.unlimited
        if not plain.meets(quotas):
            plain = _best_common_cut_off(rules, quotas, plain)
        if rules.n_classes == 2 and (plain.meets(goal) or quotas == goal):
            return plain

        found = _least_expected_loss(rules.expected, goal, quotas, plain)
        best = best_of(goal, rules.evaluate(found.rule), plain)
        best = _best_common_cut_off(rules, goal, best)
        if rules.expected is not rules and (search := CutOffSearch.of(rules, goal)):
            enough = plain.result.loss if plain.meets(quotas) else -np.inf
            best, _ = search.improve(best, enough)
        return best

    def _is_finer_than_rows(self, goal: Goal) -> bool:
        """Tell whether a group limit leaves no room for half a row of some group.

        A gap of exactly 0 is such a limit. As a rule only a constant meets it, and the
        nearest rule that does decide is of more use.
        """
        return any(
            allowed * self.rules.smallest_group(objective) < 0.5
            for objective, allowed in goal.max_unfairness.items()
            if not isinstance(objective.criterion, Overall)
        )


def without_group_limits(goal: Goal) -> Goal:
    kept = (c for c in goal.constraints if isinstance(c.objective.criterion, Overall))
    return replace(goal, constraints=tuple(kept))


def _best_common_cut_off(
    rules: RuleSet, goal: Goal, best: CandidateRule
) -> CandidateRule:
    """Return the best cut-off for everybody, if it beats the `best` rule so far."""
    if rules.n_classes > 2:
        return best
    return best_on_line(
        rules, goal, rules.unpriced, rules.against(rules.positive), incumbent=best
    )


def _least_expected_loss(
    rules: RuleSet, goal: Goal, quotas: Goal, plain: CandidateRule
) -> CandidateRule:
    """Search from `plain`, which meets the `quotas` but not the group limits."""
    best = plain = rules.evaluate(plain.rule)
    if search := CutOffSearch.of(rules, goal):
        best, is_close = search.improve(best)
        if is_close:
            return best
    for start, least in _starts(rules, goal, quotas, plain):
        # A rule's loss only rises on the way from its start to the limits.
        if least is not None and goal.loss_cost(start.result.loss) >= best.cost(goal):
            break
        found = best_prices(rules, goal, start, least)
        best = best_of(goal, best, found)
    return best


def _starts(
    rules: RuleSet, goal: Goal, quotas: Goal, plain: CandidateRule
) -> Iterator[tuple[CandidateRule, LeastShare | None]]:
    """Yield `plain`, then cut-offs that give the rare class to twice as many each time.

    Where few are selected, one row decides a group's rate, and the least loss lies next
    to selecting nobody, which meets no ratio. So the search is held above each share.
    """
    n_rows = len(plain.decisions)
    ratios = [o for o in goal.objectives if o.criterion.is_ratio]
    # With fewer, the smallest group is not due a single one.
    fewest = n_rows // min(map(rules.smallest_group, ratios), default=n_rows)
    rare = int(np.count_nonzero(plain.decisions) < n_rows / 2)
    n_given = int(np.count_nonzero(plain.decisions == rare))
    if n_given >= fewest or rules.n_classes > 2 or quotas.constraints:
        yield plain, None
    if rules.n_classes > 2:
        return
    costs = rules.costs(plain.rule)
    behind = np.sort(costs[:, rare] - costs[:, 1 - rare])
    n_given = max(2 * n_given, fewest)
    while n_given < n_rows:
        start = rules.evaluate(plain.rule - behind[n_given] * rules.against(rare))
        if start.meets(quotas):
            yield start, LeastShare(rare, n_given / n_rows)
        n_given *= 2
