"""Findings about the gaps between groups, and about what can't be told of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...._measurement import TINY_GROUP
from ...._utils import excess_over
from .._tables import listing
from ._comparison import Comparison
from ._evidence import Evidence
from ._method import IMPACT_RATIO_RATES, AuditMethod
from ._phrases import both_ways, four_fifths, group_name, with_every_stratum
from ._words import (
    MAX_NAMED,
    interval,
    people,
    percent,
    plural,
    quoted,
    rate_in_words,
    ratio,
    ratio_in_words,
    whole,
)


@dataclass(frozen=True)
class GapFindings:
    """`tables` has the rows of `by_group` for each attribute and class."""

    method: AuditMethod
    evidence: Evidence
    tables: dict[tuple[Any, Any], pd.DataFrame]

    def gap(self, tests: list[Comparison]) -> str:
        """Describe one group's gaps that chance does not explain."""
        first, *later = tests
        sample = first.sample
        sentences = [
            f"For {sample.attribute} {group_name(first)}, the {self._shown(first)}."
        ]
        if not first.runs_both_ways:
            sentences += self._size_of_gap(first)
        sentences += with_every_stratum(first, self.method)
        if later:
            gaps = ", or that the ".join(map(self._shown, later))
            sentences.append(f"Nor does chance explain that the {gaps}.")
        if (size := self._row(first)["count"]) < TINY_GROUP:
            sentences.append(
                f"With {people(size)}, the group is too small to tell how wide its gap "
                "is."
            )
        return " ".join([*sentences, *self._unlike_tables(first)])

    def _shown(self, test: Comparison) -> str:
        """Return the rates of a gap that chance does not explain."""
        return self._compared(test, not test.runs_both_ways) + both_ways(
            test, self.method
        )

    def _size_of_gap(self, test: Comparison) -> Iterator[str]:
        # A handful of people can be any number of standard deviations away.
        size = (
            "" if test.is_tiny else f" of {abs(test.z_score):.1f} standard deviations"
        )
        yield f"Chance does not explain this gap{size}."
        if test.sample.rate in IMPACT_RATIO_RATES and test.missed * test.z_score < 0:
            yield self._shortfall(test)

    def _unlike_tables(self, test: Comparison) -> Iterator[str]:
        """Say why the tables have other figures for this group, if they do."""
        sample = test.sample
        if test.other != sample.reference:
            reference = quoted(sample.groups[sample.reference])
            text = f"In the tables, the reference is {reference}"
            value = self._row(test)[f"{sample.rate}_ratio"]
            has_ratio = sample.rate in IMPACT_RATIO_RATES and np.isfinite(value)
            if has_ratio and test.group != sample.reference:
                text += f", and the impact ratio is {ratio(value)}"
            yield f"{text}."
        if (sample.complete != test.shared).any():
            yield (
                f"The tables' rates are of the {plural(self.method.given)} that have "
                f"every group, which are {sample.complete.sum():,} of "
                f"{len(test.shared):,}."
            )

    def _row(self, test: Comparison) -> pd.Series:
        return self.tables[test.key[:2]].iloc[test.group]

    def _compared(self, test: Comparison, is_shown: bool = False) -> str:
        """Return "selection rate is 20.0%, against 40.0% for ...", with the ratio."""
        sample, method = test.sample, self.method
        text = rate_in_words(sample.rate, method)
        if sample.strata is not None:
            strata = plural(method.given)
            if (test.averaged != test.shared).any():
                strata = f"the {strata} that have enough of both groups"
            elif not test.shared.all():
                strata = f"the {strata} that have both groups"
            text += f", averaged over {strata},"
        own, other = map(percent, test.rates())
        text += f" is {own}, against {other} for {quoted(sample.groups[test.other])}"
        if sample.rate not in IMPACT_RATIO_RATES or np.isnan(test.ratio):
            return text
        text += f": {ratio_in_words(test.ratio, method)}"
        row, name = self._row(test), f"{sample.rate}_ratio"
        if test.other == sample.reference and np.isclose(row[name], test.ratio):
            lower, upper = row[f"{name}_lower"], row[f"{name}_upper"]
            text += f" {interval(ratio(lower), ratio(upper), method)}"
            if is_shown and lower <= 1 <= upper:
                text = f"{text[:-1]}, which is more cautious than the test)"
        return text + four_fifths(test, test.ratio, method) * is_shown

    def _is_past_four_fifths(self, test: Comparison) -> bool:
        method = self.method
        return excess_over(test.ratio, method.four_fifths, method.favorable) > 0

    def _shortfall(self, test: Comparison) -> str:
        sample = test.sample
        if sample.rate == "scoring_rate":
            outcome = "scored above the median"
        elif self.method.favorable:
            outcome = "been selected"
        else:
            outcome = "had the adverse decision"
        size = sample.people[test.averaged, test.group].sum()
        return (
            f"At the rate of {quoted(sample.groups[test.other])}, about "
            f"{whole(abs(test.missed))} {'more' if test.missed > 0 else 'fewer'} of "
            f"these {people(size)} would have {outcome}."
        )

    def undecided(self, attribute: Any) -> Iterator[str]:
        """Say what chance could explain among an attribute's groups, if anything."""
        method, evidence = self.method, self.evidence
        shown = {
            test.sample.rate
            for tests in evidence.gaps
            for test in tests
            if test.sample.attribute == attribute
        }
        tests = [t for t in evidence.undecided if t.sample.attribute == attribute]
        rates = [
            r for r in dict.fromkeys(t.sample.rate for t in tests) if r not in shown
        ]
        clauses = [self._cannot_tell(rates, tests[0])] if rates else []
        tests = [
            test
            for test in tests
            if test.sample.rate == method.lead_rate
            and self._row(test)["count"] >= TINY_GROUP
        ]
        if tests and method.lead_rate in rates:
            clauses += self._widest(tests)
        if clauses := clauses + list(self._near_misses(tests)):
            first, *later = clauses
            later = [clause[0].upper() + clause[1:] for clause in later]
            yield " ".join([f"By {attribute}, {first}", *later])

    def _cannot_tell(self, rates: list[str], test: Comparison) -> str:
        method, sample = self.method, test.sample
        names = listing([f"{rate_in_words(rate, method)}s" for rate in rates])
        text = f"the data cannot tell whether the {names} differ"
        has_others = sample.attribute in method.named_reference and sample.groups[2:]
        if has_others:
            text += f" from {quoted(sample.groups[sample.reference])}"
        text += " by more than chance"
        if method.given:
            text += f", on average over {plural(method.given)}"
        return text + (
            ". Other pairs of groups were not tested." if has_others else "."
        )

    def _widest(self, tests: list[Comparison]) -> Iterator[str]:
        widest = max(tests, key=lambda test: np.ptp(test.rates()))
        own, other = widest.rates()
        if not (own or other):
            yield "those of the groups are all 0, so they have no ratio."
        elif own == other:
            rate = rate_in_words(widest.sample.rate, self.method)
            yield f"the {rate} is {percent(own)} in each group compared."
        else:
            name = group_name(widest)
            yield f"the widest gap is that of {name}, whose {self._compared(widest)}."
        yield from with_every_stratum(widest, self.method)

    def _near_misses(self, tests: list[Comparison]) -> Iterator[str]:
        """Name the groups that a reader of the tables would pick out."""
        if past := list(filter(self._is_past_four_fifths, tests)):
            line = (
                "under four fifths" if self.method.favorable else "over five quarters"
            )
            names = [f"{group_name(test)} ({ratio(test.ratio)})" for test in past]
            yield (
                f"the impact ratio is {line} for {listing(names, MAX_NAMED)}, but "
                "chance could explain that."
            )
        if alone := [t for t in tests if t.p_value <= 1 - self.method.confidence]:
            yield (
                f"for {listing(map(group_name, alone))}, the gap would be significant "
                f"in a single test, but this audit makes {self.evidence.n_tests:,}, "
                "and among so many, chance alone can do that."
            )

    def too_small(self, attribute: Any) -> Iterator[str]:
        rows = next(rows for key, rows in self.tables.items() if key[0] == attribute)
        tiny = rows[rows["compared"] & (rows["count"] < TINY_GROUP)]
        if not len(tiny):
            return
        names = [f"{quoted(group)} ({people(n)})" for group, n in tiny["count"].items()]
        text = (
            f"By {attribute}, {listing(names, MAX_NAMED)} "
            f"{'are' if names[1:] else 'is'} too small to tell: a rate needs at least "
            f"{TINY_GROUP} people to be reliable."
        )
        for group in tiny.index[tiny["reference"]]:
            text += (
                f" As {quoted(group)} is the reference, the tables' ratios say little."
            )
        yield text
