"""A rule in the model's own scores: the groups' cut-offs, and each row's reasons."""

import numpy as np
import pandas as pd

from .._utils import TOLERANCE, Array, Table
from ._model import JointModel
from ._search import Membership, cheapest_class

# Halving [0, 1] this often reaches the last digit.
_BISECTIONS = 53
# A raw score has no end, so a cut-off that no score reaches is shown at this
# probability: some seven interquartile ranges from the middle.
_OUT_OF_REACH = 0.01
# Cut-offs that differ by less than this share are the same one, computed twice.
_ROUNDING = 1e-9


def cut_offs(model: JointModel, rule: Array, positive: int) -> pd.DataFrame:
    """Return, for two classes, the scores that are positive in each known group."""
    groups, shown = model.known.table, model.scores[0].shown_class(positive)
    if model.known.takes_missing:
        groups = groups.astype(object).reindex(range(model.known.n_groups))
    known = np.arange(len(groups))
    at_zero, at_one = (_leads(rule, known, shown, end) for end in (0, 1))
    lowest, highest = (_calibrated(model, known, shown, end) for end in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        tie = at_zero / (at_zero - at_one)
    parts = (lowest < tie) & (tie < highest)
    own = _uncalibrated(model, known, shown, np.where(parts, tie, 0.5))
    # Where no score parts the classes, the cut-off is below all or above all.
    always = (at_zero + (lowest + highest) / 2 * (at_one - at_zero)) > 0
    table = pd.DataFrame(
        {
            "cut_off": np.where(
                parts,
                model.scores[0].in_own_scale(own, shown),
                np.where(always, -np.inf, np.inf),
            ),
            "above": (~parts | (at_one > at_zero)) == (shown == positive),
        }
    )
    if model.known.positions:
        index = pd.MultiIndex.from_frame(groups, names=model.known.names)
        table.index = index.get_level_values(0) if index.nlevels == 1 else index
    return table


def explain(
    model: JointModel, X: Table, rule: Array, unlimited: Array, positive: int
) -> pd.DataFrame:
    """Split each row's decision into the part of the `unlimited` rule and the rest."""
    labels, classes = model.label_probabilities(X), model.scores[0].classes
    rows = model.predict(X, labels)
    costs = rows.costs(rule)
    if len(classes) > 2:
        scores = 1 - rows.costs(unlimited)
        parts = {"score": scores, "adjustment": 1 - costs - scores}
        parts["adjusted_score"] = 1 - costs
        frames = {name: pd.DataFrame(p, columns=classes) for name, p in parts.items()}
        table = pd.concat(frames, axis=1)
        table["decision", ""] = classes[cheapest_class(costs)]
        return table

    shown = model.scores[0].shown_class(positive)
    at_zero, at_one = (_leads(unlimited, rows.known, shown, end) for end in (0, 1))
    slope = np.maximum(np.abs(at_one - at_zero), np.finfo(float).eps)
    # The calibrated probability at which each row would tie, with limits and without.
    lead = costs[:, 1 - shown] - costs[:, shown]
    needed, usual = rows.label_probabilities[:, shown] - lead / slope, -at_zero / slope
    needed, usual = (
        _uncalibrated(model, rows.known, shown, p) for p in (needed, usual)
    )
    own = labels[:, shown]
    if not model.scores[0].has_probabilities:
        needed, usual = _within_reach(needed, own), _within_reach(usual, 0.5)
    score, needed, usual = (
        model.scores[0].in_own_scale(part, shown) for part in (own, needed, usual)
    )
    # What is left where the limits add nothing is rounding.
    adjustment = np.where(
        np.isclose(usual, needed, _ROUNDING, TOLERANCE), 0, usual - needed
    )
    return pd.DataFrame(
        {
            "score": score,
            "adjustment": adjustment,
            "adjusted_score": score + adjustment,
            "cut_off": usual,
            "decision": classes[cheapest_class(costs)],
        }
    )


def _pairs(shown: int, probabilities: Array | float, n_rows: int) -> Array:
    own = np.broadcast_to(probabilities, n_rows)
    return np.column_stack([1 - own, own] if shown else [own, 1 - own])


def _leads(rule: Array, known: Array, shown: int, probability: float) -> Array:
    """Return how much a rule with no estimated group prefers a class, in each group."""
    rows = Membership(known, _pairs(shown, probability, len(known))[:, None])
    costs = rows.costs(rule[:, :1])
    return costs[:, 1 - shown] - costs[:, shown]


def _calibrated(
    model: JointModel, known: Array, shown: int, own: Array | float
) -> Array:
    return model.calibrated(_pairs(shown, own, len(known)), known)[:, shown]


def _uncalibrated(model: JointModel, known: Array, shown: int, wanted: Array) -> Array:
    """Undo the calibration of a class's probability; past its ends, go straight on."""
    if model.calibration is None:
        return wanted
    low, high = np.zeros(len(known)), np.ones(len(known))
    ends = [_calibrated(model, known, shown, end) for end in (low, high)]
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_below = _calibrated(model, known, shown, middle) < wanted
        low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
    return middle + wanted - np.clip(wanted, *ends)


def _within_reach(cut_offs: Array, own: Array | float) -> Array:
    """Move probabilities outside 0 to 1 inside, but still beyond the rows' `own`."""
    lowest = np.minimum(_OUT_OF_REACH, own / 2)
    highest = np.maximum(1 - _OUT_OF_REACH, (1 + own) / 2)
    return np.select([cut_offs <= 0, cut_offs >= 1], [lowest, highest], cut_offs)
