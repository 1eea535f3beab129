"""An audit's findings, in plain sentences."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._measurement import TINY_GROUP, Gap, Limit, as_names
from ..._utils import TOLERANCE
from ...criteria import Overall
from ._summary import joined, listing
from ._undefined import undefined_figures

# The least ratio of selection rates under the US guidelines on employee selection.
FOUR_FIFTHS = 0.8
# The findings name every class, so that a mistyped one shows, up to this many.
_MAX_CLASSES = 50
_VERDICTS = {
    "met": "The data show that this limit is met",
    "broken": "The data show that this limit is broken",
    "cannot tell": "The data cannot tell whether this limit is met",
}
# Each positive class, or None for the only one, with an attribute's compared groups.
_Classes = list[tuple[Any, pd.DataFrame]]


@dataclass(frozen=True)
class AuditMethod:
    """How an audit was made. `named_reference` and `estimated` list attributes."""

    n_rows: int
    classes: list[Any]
    positive_class: Any
    confidence: float
    weighted: bool
    given: str | None
    named_reference: list[Any]
    estimated: list[Any]
    own_columns: list[str]
    limits: list[Limit]

    @property
    def level(self) -> str:
        return f"{self.confidence * 100:g}%"


def percent(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.1%}"


def decimal(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.3f}"


def words(name: str) -> str:
    return name.replace("_", " ")


def parts(table: pd.DataFrame) -> Iterator[tuple[Any, Any, pd.DataFrame]]:
    """Yield each attribute and class, or None for the only one, with its rows."""
    for attribute, rows in table.groupby(level="attribute", sort=False):
        rows = rows.droplevel("attribute")
        if "class" not in rows.index.names:
            yield attribute, None, rows
            continue
        for label, of_class in rows.groupby(level="class", sort=False):
            yield attribute, label, of_class.droplevel("class")


def findings(audit: Any, method: AuditMethod) -> list[str]:
    """Return one paragraph for each finding, the verdicts first."""
    found = [_scope(method)]
    for limit, row in zip(method.limits, audit.limits.itertuples(), strict=True):
        found.append(_verdict(limit, row, method))
    by_attribute: dict[Any, _Classes] = {}
    for attribute, label, rows in parts(audit.by_group):
        by_attribute.setdefault(attribute, []).append((label, rows[rows["compared"]]))
    for attribute, classes in by_attribute.items():
        gaps = audit.summary[audit.summary["attribute"] == attribute]
        found.append(_gaps(attribute, classes, gaps.set_index("metric"), method))
    return [
        *found,
        *_left_out(audit.left_out, by_attribute),
        *_undefined(audit, method),
    ]


def _verdict(limit: Limit, row: Any, method: AuditMethod) -> str:
    value = decimal(row.estimate)
    if pd.notna(second := getattr(row, "regression_estimate", np.nan)):
        value += f" by weighting and {decimal(second)} by regression"
    return (
        f"{_VERDICTS[row.verdict]}: {limit_in_words(limit)}. It is {value} "
        f"{_interval(row.lower, row.upper, method)}."
    )


def _gaps(
    attribute: Any, classes: _Classes, gaps: pd.DataFrame, method: AuditMethod
) -> str:
    sentences = [_selection(attribute, classes, gaps, method)]
    if "equalized_odds_difference" in gaps.index:
        odds = gaps.loc["equalized_odds_difference"]
        sentences.append(_errors(classes, odds, attribute in method.named_reference))
    if n_tiny := (classes[0][1]["count"] < TINY_GROUP).sum():
        sentences.append(
            f"{n_tiny} of the groups compared {'has' if n_tiny == 1 else 'have'} "
            f"fewer than {TINY_GROUP} rows, too few for a reliable rate."
        )
    return " ".join(sentences)


def _left_out(table: pd.DataFrame, attributes: Collection[Any]) -> Iterator[str]:
    for comparison, rows in table.groupby("comparison", sort=False):
        if (rows["rows"] == "all").all():
            yield f"The groups of {comparison} could not be compared."
        elif comparison in attributes:
            counts = rows.groupby("reason", sort=False)["count"].sum()
            reasons = [f"{n:,.0f} because {why}" for why, n in counts.items()]
            yield f"Rows not compared by {comparison}: {listing(reasons)}."


def _undefined(audit: Any, method: AuditMethod) -> Iterator[str]:
    if undefined := undefined_figures(audit.by_group):
        yield f"Some figures are undefined: {' '.join(undefined)}"
    if audit.by_stratum is not None and audit.by_stratum.isna().any(axis=None):
        yield (
            f"Within one {method.given}, a rate is undefined for a group with no rows "
            "to compute it on, and a comparison where the reference group's rate is "
            "undefined or, for a ratio, 0."
        )


def limit_in_words(limit: Limit) -> str:
    criterion = limit.criterion
    rates = listing([words(rate.name) for rate in criterion.rates])
    text = f"the overall {rates}" if isinstance(criterion, Overall) else repr(criterion)
    if isinstance(criterion, Gap):
        names, strata = criterion.attribute_names, criterion.stratum_names
        text = f"the {'ratio of' if criterion.is_ratio else 'difference in'} {rates}"
        text += f" by {joined(names)}" if names else " between groups"
        if criterion.reference is not None:
            text += f", against {joined(as_names(criterion.reference))},"
        if strata:
            text += f" within each {joined(strata)}"
        if criterion.min_share:
            text += f" (groups of {criterion.min_share * 100:g}% or more)"
    return f"{text} must be at {'least' if limit.at_least else 'most'} {limit.bound:g}"


def _scope(method: AuditMethod) -> str:
    text = f"This audit covers {method.n_rows:,} decisions"
    text += ", with weights. " if method.weighted else ". "
    named = listing([f"“{label}”" for label in method.classes], _MAX_CLASSES)
    text += f"The {'classes are' if method.classes[1:] else 'only class is'} {named}. "
    if method.positive_class is None:
        text += f"Each of the {len(method.classes)} classes is taken in turn as the "
        text += "positive class, and the worst is reported."
    else:
        text += f"The positive class is “{method.positive_class}”: a row with that "
        text += "decision counts as selected."
    if method.given:
        text += f" Groups are compared within each {method.given}"
        text += ", though in a limit only if it says so." if method.limits else "."
    if method.estimated:
        text += " Groups that are known only as probabilities are estimated twice: "
        text += "weighting tends to understate a gap, and regression to overstate it."
    return text


def _widest(
    classes: _Classes, rates: list[str], named: bool, ratio: bool
) -> tuple[str, pd.Series] | None:
    """Return the rate in words, and the lower and higher group of the worst pair."""
    worst, found = -1.0, None
    for label, rows in classes:
        for rate in rates:
            values = rows[rate].to_numpy()
            if np.isfinite(values).sum() < 2:
                continue
            order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
            pairs = [(order[0], order[-1])]
            if named:
                center = rows["reference"].to_numpy().argmax()
                pairs = [(order[0], center), (center, order[-1])]
            for low, high in pairs:
                gap = values[high] - values[low]
                gap = gap / values[high] if ratio and gap else gap
                if low != high and gap > worst:
                    name = words(rate) + ("" if label is None else f" of “{label}”")
                    worst, found = gap, (name, rows[rate].iloc[[low, high]])
    return found


def _interval(lower: float, upper: float, method: AuditMethod) -> str:
    return f"({method.level} interval {decimal(lower)} to {decimal(upper)})"


def _pair(rate: str, pair: pd.Series) -> str:
    (low, lower), (high, higher) = pair.items()
    return f"the {rate} is {percent(lower)} for {low} and {percent(higher)} for {high}"


def _chance(rates: str, shown: bool) -> str:
    # An interval is for the widest true gap, which another pair of groups may have.
    if shown:
        return f"The {rates} differ by more than chance explains."
    return f"The data cannot tell whether the {rates} differ by more than chance."


def _selection(
    attribute: Any, classes: _Classes, gaps: pd.DataFrame, method: AuditMethod
) -> str:
    named = attribute in method.named_reference
    ratio = gaps.loc["demographic_parity_ratio"]
    widest = _widest(classes, ["selection_rate"], named, ratio=True)
    if widest is None or np.isnan(ratio["estimate"]):
        return f"By {attribute}, the selection rates have no ratio."
    text = f"By {attribute}, {_pair(*widest)}: a ratio of {decimal(ratio['estimate'])} "
    text += _interval(ratio["lower"], ratio["upper"], method)
    if len(classes[0][1]) > 2:
        text += (
            f", the widest gap {'from the reference' if named else 'of any two groups'}"
        )
    text += f". {_chance('selection rates', ratio['upper'] < 1 - TOLERANCE)}"
    if len(classes) == 1:
        rows = classes[0][1]
        under = rows["selection_rate_ratio"] < FOUR_FIFTHS - TOLERANCE
        if under.any():
            center = rows.index[rows["reference"]][0]
            text += f" Under four fifths of the rate for {center}, as estimated: "
            text += f"{listing(list(rows.index[under]))}."
    return text


def _errors(classes: _Classes, odds: pd.Series, named: bool) -> str:
    rates = ["false_positive_rate", "false_negative_rate"]
    widest = _widest(classes, rates, named, ratio=False)
    if widest is None:
        return "The error rates cannot be compared."
    verdict = _chance("error rates", odds["lower"] > TOLERANCE)
    return f"Where errors differ most, {_pair(*widest)}. {verdict}"
