"""An audit's findings, in the order in which a reader needs them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from .._tables import (
    as_text,
    listing,
    parts,
    samples_from_intervals,
    undefined_figures,
)
from ._changes import change_in_words
from ._comparison import Comparison
from ._evidence import Evidence, repeat_a_parent
from ._gaps import GapFindings
from ._left_out import about_left_out
from ._limits import verdicts
from ._method import AuditMethod
from ._phrases import group_name, in_brief
from ._scores import about_scores
from ._strata import Change
from ._words import (
    percent,
    plural,
    quoted,
    rate_in_words,
    strata_in_words,
    words,
)

# The findings name every class, so that a mistyped one shows, up to this many.
_MAX_CLASSES = 50
# So many gaps, and so many changes, get a paragraph each. The rest share one.
_MAX_GAPS, _MAX_CHANGES, _MAX_FURTHER = 8, 4, 20
# With a smaller share above the median, the reader is told of the ties.
_TIED_SHARE = 0.45


@dataclass(frozen=True)
class Findings:
    """What the tables of an `audit` show."""

    audit: Any
    method: AuditMethod

    @cached_property
    def tables(self) -> dict[tuple[Any, Any], pd.DataFrame]:
        """The rows of `by_group` for each attribute and class."""
        return {(name, label): rows for name, label, rows in parts(self.audit.by_group)}

    @cached_property
    def evidence(self) -> Evidence:
        audit, method = self.audit, self.method
        samples = method.samples or list(
            samples_from_intervals(audit.by_group, audit.by_stratum, method.confidence)
        )
        return Evidence.of(samples, method)

    @cached_property
    def changes(self) -> list[Change]:
        """The gaps that differ between strata, as many as the findings name."""
        changed = self.evidence.changed[: _MAX_CHANGES + _MAX_FURTHER]
        return [Change.of(test, self.method) for test in changed]

    def sentences(self) -> list[str]:
        """Return a paragraph for each finding: the scope, and then the gaps."""
        method = self.method
        gaps = GapFindings(method, self.evidence, self.tables)
        attributes = list(dict.fromkeys(name for name, _ in self.tables))
        # If everybody is selected, no number of rows could show a gap.
        in_doubt = [] if list(method.decided) == [method.positive_class] else attributes
        return [
            " ".join(_scope(method)),
            *self._gaps(gaps),
            *self._changes(),
            *verdicts(self.audit.limits, self.audit.left_out, method),
            *self._scores(),
            *(text for name in in_doubt for text in gaps.undecided(name)),
            *(text for name in attributes for text in gaps.too_small(name)),
            *about_left_out(self.audit.left_out, attributes, method),
            *_like_unknown(method),
            *_undefined(self.audit, method),
        ]

    def _gaps(self, findings: GapFindings) -> Iterator[str]:
        by_first = {tests[0]: tests for tests in self.evidence.gaps}
        in_full, further = _split(list(by_first), _MAX_GAPS)
        yield from (findings.gap(by_first[test]) for test in in_full)
        if further:
            names = listing([in_brief(t, self.method) for t in further], _MAX_FURTHER)
            yield f"Nor does chance explain the gaps of {names}."

    def _changes(self) -> Iterator[str]:
        changes = {change.comparison: change for change in self.changes}
        in_full, further = _split(list(changes), _MAX_CHANGES)
        yield from (change_in_words(changes[test], self.method) for test in in_full)
        if further := further + self.evidence.changed[len(changes) :]:
            names = [f"{t.sample.attribute} {group_name(t)}" for t in further]
            yield (
                f"The gap also differs between {plural(self.method.given)} for "
                f"{listing(names, _MAX_FURTHER)}."
            )

    def _scores(self) -> Iterator[str]:
        for (attribute, label), rows in self.tables.items():
            name = (
                attribute if label is None else f"{attribute} (class {quoted(label)})"
            )
            yield from about_scores(name, rows, self.method)


def _split(
    tests: Sequence[Comparison], n_in_full: int
) -> tuple[list[Comparison], list[Comparison]]:
    """Return the first tests that are news, and all the others."""
    repeats = repeat_a_parent(tests)
    news = [t for t, repeat in zip(tests, repeats, strict=True) if not repeat]
    in_full = news[:n_in_full]
    return in_full, [test for test in tests if test not in in_full]


def _scope(method: AuditMethod) -> Iterator[str]:
    what = "decisions" if method.has_decisions else "scores"
    weights = ", with weights" if method.weighted else ""
    yield f"This audit covers {method.n_rows:,} {what}{weights}."
    if method.classes:
        named = listing(map(quoted, method.classes), _MAX_CLASSES)
        yield f"The {'classes are' if method.classes[1:] else 'only class is'} {named}."
        yield _positive_class(method)
    if method.positive_is_a_guess:
        yield (
            "That class was not named, and is taken only because it sorts last. If "
            f"{quoted(method.classes[0])} is meant, this audit must be made again."
        )
    yield from _never_decided(method)
    if len(method.medians) == 1:
        yield (
            f"The median score is {method.median_in_words}, and a group's scoring rate "
            "is its share above that. A high score is taken as "
            f"{'good' if method.favorable else 'bad'} for the person."
        )
        if method.share_above_median < _TIED_SHARE:
            share = method.share_above_median
            above = f"only {percent(share)} of all are" if share else "nobody is"
            yield f"Many have exactly the median score, so {above} above it."
    if method.given:
        strata = plural(method.given)
        yield f"Groups are compared within {strata}, and averaged over {strata}."
    if method.sequence and method.sequence[1:]:
        first = strata_in_words(method.given, method.sequence[:1])
        last = as_text(method.sequence[-1])
        yield f"The {strata} are taken in order, from {first} to {last}."
    if method.estimated:
        yield (
            "Groups that are known only as probabilities are estimated twice: "
            "weighting tends to understate a gap, and regression to overstate it."
        )


def _never_decided(method: AuditMethod) -> Iterator[str]:
    never = [label for label in method.classes if label not in method.decided]
    if len(method.decided) == 1:
        yield (
            f"Everybody here has the decision {quoted(method.decided[0])}, so these "
            "rows can show no gap in the decisions, nor in the false positive or false "
            "negative rates. That a limit on such a gap is met then says nothing."
        )
        if method.classes[1:] and method.decided[0] == method.positive_class:
            yield (
                "The groups may still differ in precision, which only a limit on it "
                "tests."
            )
    elif method.decided and never:
        named = listing(map(quoted, never), _MAX_CLASSES)
        yield f"Only the true labels have {named}, and no decision does."


def _positive_class(method: AuditMethod) -> str:
    if method.positive_class is None:
        return "Each is taken in turn as the positive class."
    if not method.has_decisions:
        meaning = "a high score speaks for it"
    elif method.favorable:
        meaning = "a person with that decision counts as selected, which is a benefit"
    else:
        meaning = "that is the adverse decision, which is a harm"
    return f"The positive class is {quoted(method.positive_class)}: {meaning}."


def _like_unknown(method: AuditMethod) -> Iterator[str]:
    for attribute, group in method.like_unknown:
        yield (
            f"By {attribute}, {quoted(group)} is compared as a group, though its name "
            "suggests people whose group is not known."
        )


def _undefined(audit: Any, method: AuditMethod) -> Iterator[str]:
    def spell(name: str) -> str:
        if name in method.own_columns:
            return name
        lead = rate_in_words("selection_rate", method)
        return f"the {words(name.replace('selection_rate', lead))}"

    if clauses := undefined_figures(
        audit.by_group,
        spell=spell,
        name_group=lambda by, group: f"{by} {quoted(group)}",
    ):
        yield f"Some figures are undefined: {'; '.join(clauses)}."
    if audit.by_stratum is not None and audit.by_stratum.isna().any(axis=None):
        yield (
            f"Some figures by {method.given} are undefined. That happens if a group "
            "has nobody there to compute a rate on, if a group is left out of the "
            "comparisons, or if a ratio would divide by a rate of 0."
        )
