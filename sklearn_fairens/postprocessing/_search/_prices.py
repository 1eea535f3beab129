"""The prices on the rates that give the least loss within the limits.

The smooth problem is solved in rounds, each from the last one's result. First the
temperature falls. Then the soft counts are anchored to the true ones, and the aims move
inside any limit that is still missed. Exact searches along lines take the last rows.
"""

import numpy as np

from ..._selection import RULE_SHARE, Goal, Objective, Result, aim_inside
from ..._utils import Array
from ._line import best_on_line
from ._rules import CandidateRule, RuleSet, best_of
from ._smooth_problem import LeastShare, SmoothProblem, is_at_reach
from ._soft_counts import SoftCounts, temperature_for

# Each rate has a price, and SLSQP's time grows with the cube of their number.
MAX_RATES = 600
# At first as many rows are split as get an unusual decision, but at most a third of
# all. At last a third of that: with fewer, the prices find the rows' luck, and new rows
# have wider gaps than the estimate.
_MOST_NEAR_SHARE, _LAST_NEAR_SHARE = 1 / 3, 1 / 3
# A rate's answer to a price rests on at least so many rows.
_LEAST_NEAR_ROWS, _NEAR_PER_BLOCK = 15, 2
# Cooled by this factor, the last solution is still within a round's reach.
_COOLING, _MAX_COOLING_ROUNDS = 3, 8
# After a miss, the soft counts are brought closer to the true ones, but gently.
_ANCHORED_COOLING, _MAX_ANCHORED_ROUNDS = 1.5, 6
# A rule within the limits is kept if its loss, as a share of the loss's range, is at
# most this far above that of the last round, and of the smooth problem's solution.
_OVER_LAST, _OVER_SMOOTH = 3e-4, 0.01
# A line is followed until this many rows have changed.
_LINE_ROWS = 300
# The lines of single prices are a last resort, so their number is capped.
_MAX_LINES = 100


def check_size(rules: RuleSet) -> None:
    """Raise if there are too many rates to price."""
    n_rates = sum(m.linearize().rates.size for m in rules.measurements.values())
    if n_rates > MAX_RATES:
        raise ValueError(
            f"The limits constrain {n_rates} rates (groups times classes), but fit can "
            f"handle at most {MAX_RATES}. Merge groups, leave small ones out with the "
            "criterion's min_share, compare only one class with pos_label, or give "
            "each attribute a limit of its own with by=."
        )


def best_prices(
    rules: RuleSet, goal: Goal, start: CandidateRule, least: LeastShare | None = None
) -> CandidateRule:
    """Return the best priced rule that is found from `start`."""
    aims = limits = {
        o: allowed for o, allowed in goal.max_unfairness.items() if np.isfinite(allowed)
    }
    at, temperature = _cool(rules, limits, start, least)
    best, good = start, goal.loss_cost(at.result.loss) + _OVER_SMOOTH
    for _ in range(_MAX_ANCHORED_ROUNDS):
        soft = SoftCounts.of(
            rules, at, price_directions(rules, at), temperature, anchored=True
        )
        at = rules.evaluate(soft.rule(SmoothProblem(rules, soft, aims, least).solve()))
        for direction in soft.start.rule - at.rule, rules.against(1):
            best = best_on_line(rules, goal, at, direction, _LINE_ROWS, incumbent=best)
        if best.cost(goal) > goal.loss_cost(at.result.loss) + _OVER_LAST:
            aims = further_inside(aims, goal, at.result)
        elif best.cost(goal) > good:
            aims = limits
        else:
            return best
        temperature /= _ANCHORED_COOLING
    best = best_of(goal, best, _one_price_at_a_time(rules, goal, at))
    return best_on_line(rules, goal, at, rules.against(1), incumbent=best)


def _cool(
    rules: RuleSet,
    aims: dict[Objective, float],
    at: CandidateRule,
    least: LeastShare | None,
) -> tuple[CandidateRule, float]:
    """Solve the smooth problem at falling temperatures; return the next one too."""
    at_first, at_last = near_rows(rules, at)
    temperature = temperature_for(rules.costs(at.rule), at_first)
    for _ in range(_MAX_COOLING_ROUNDS):
        soft = SoftCounts.of(
            rules, at, price_directions(rules, at), temperature, anchored=False
        )
        prices = SmoothProblem(rules, soft, aims, least).solve()
        at = rules.evaluate(soft.rule(prices))
        if is_at_reach(prices):
            continue
        coldest = temperature_for(rules.costs(at.rule), at_last)
        # Tied scores would make `coldest` next to 0 at once.
        temperature = max(temperature / _COOLING, coldest)
        if temperature == coldest:
            break
    return at, temperature


def near_rows(rules: RuleSet, start: CandidateRule) -> Array:
    """Return how many rows are split among the classes at first, and at last."""
    n_rows = len(start.decisions)
    n_unusual = n_rows - np.bincount(start.decisions).max()
    fewest = _LEAST_NEAR_ROWS + _NEAR_PER_BLOCK * rules.n_blocks
    most = _MOST_NEAR_SHARE * n_rows
    return np.clip(min(n_unusual, most) * np.array([1, _LAST_NEAR_SHARE]), fewest, most)


def price_directions(rules: RuleSet, at: CandidateRule) -> Array:
    """Return what a unit of a price adds to a rule: each class's, then each rate's."""
    directions = [rules.against(k) for k in range(1, rules.n_classes)]
    for objective, measured in rules.measurements.items():
        linear = measured.of(at.decisions[None]).linearize()
        shares, n_groups = rules.cell_shares[objective], linear.rates.shape[-1]
        in_group = linear.groups == np.arange(n_groups)[:, None]
        by_rate = linear.rates.reshape(-1, n_groups)
        for pick, rates in zip(np.eye(len(by_rate)), by_rate, strict=True):
            prices = np.repeat(pick, n_groups).reshape(linear.rates.shape)
            costs = linear.costs(prices, rules.selection.rows)
            directions += [
                np.tensordot(shares[:, own], costs[own], 1).reshape(rules.shape)
                for own in in_group[np.isfinite(rates)]
            ]
    return np.array(directions)


def further_inside(
    aims: dict[Objective, float], goal: Goal, missed: Result
) -> dict[Objective, float]:
    """Tighten each aim by half its miss."""
    reached = dict(zip(goal.objectives, missed.evaluations.unfairness, strict=True))
    tighter = {}
    for objective, aim in aims.items():
        allowed = goal.max_unfairness[objective]
        # A quota from both sides has no inside.
        share = 0 if objective in missed.selection.tolerances else RULE_SHARE
        miss = max(reached[objective] - allowed, 0)
        tighter[objective] = aim_inside(objective, allowed, share, aim - miss / 2)
    return tighter


def _one_price_at_a_time(
    rules: RuleSet, goal: Goal, at: CandidateRule
) -> CandidateRule:
    """Move single prices, exactly, until the limits are met or none helps."""
    directions, n_idle = price_directions(rules, at), 0
    for line in range(_MAX_LINES):
        if at.meets(goal) or n_idle == len(directions):
            break
        direction = directions[line % len(directions)]
        before, at = at, best_on_line(rules, goal, at, direction, _LINE_ROWS)
        n_idle = n_idle + 1 if at is before else 0
    return at
