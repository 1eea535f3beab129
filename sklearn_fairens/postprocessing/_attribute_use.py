"""Which attributes a rule hides, reads and estimates."""

from dataclasses import dataclass, replace
from typing import Any

from .._selection import SelectionProblem
from .._sensitive import (
    Attribute,
    Attributes,
    attributes_in,
    column_labels,
    column_names,
)
from .._utils import InvalidParameterError, in_words, warn
from ..exceptions import SensitiveAttributeWarning
from ._groups import estimated_groups

# Up to this many groups, all attributes are estimated, so that any can be limited
# later.
_FEW_GROUPS = 16


@dataclass(frozen=True)
class AttributeUse:
    """What the rule does with each attribute, and with each column of strata.

    `hidden` ones are in X, but never read. `known` ones are read from X. `estimated`
    ones are inferred from the other columns.
    """

    hidden: list[Attribute]
    known: list[Attribute]
    estimated: list[Attribute]
    # All that a limit may name.
    named: list[Attribute]
    # The estimated ones that the present limits compare.
    limited: list[Attribute]

    @classmethod
    def of(cls, problem: SelectionProblem, use_attribute: bool) -> "AttributeUse":
        """Give each attribute, and each column of strata, its use in these limits."""
        attributes, objectives = problem.attributes, problem.goal.objectives
        gaps = [o.criterion for o in objectives if o.criterion.compares_groups]
        strata = [*dict.fromkeys(name for gap in gaps for name in gap.stratum_names)]
        in_X = _attributes_in_X(attributes, strata)
        if use_attribute and not in_X:
            raise InvalidParameterError(
                "use_attribute=True needs the sensitive attribute as a column of X, "
                "because predict must read it and only fit takes sensitive_features. "
                "Put it in X and name it in sensitive_columns."
            )
        changed = {a.name for o in objectives for a in problem.risk_attributes(o)}
        known = {n: a for n, a in in_X.items() if use_attribute and n not in changed}
        hidden = [a for name, a in in_X.items() if name not in known]

        groups = (
            attributes.compared(given=strata) if in_X or attributes.features else []
        )
        named = in_X | {a.name: a for a in groups}
        named |= {name: attributes.strata([name]) for name in strata}
        # Given apart or as strata, a column is still in X.
        for name, attribute in in_X.items():
            named[name] = replace(named[name], positions=attribute.positions)
        columns = column_labels(attributes.X)
        for name in strata:
            if name in columns and name not in in_X:
                known[name] = replace(named[name], positions=(columns.index(name),))

        needed = set(strata)
        for gap in gaps:
            compared = attributes.compared(gap.attribute_names, gap.stratum_names)
            needed |= {a.name for a in compared}
        wanted = needed | {a.name for a in groups}
        estimated = [a for a in named.values() if a.name in wanted - set(known)]
        limited = [a for a in estimated if a.name in needed]
        if estimated_groups(estimated, attributes.n_rows).max() >= _FEW_GROUPS:
            estimated = limited
        return cls(hidden, [*known.values()], estimated, [*named.values()], limited)

    def warn_of_missing(self) -> None:
        for attribute in self.named:
            if (missing := attribute.missing) is not None:
                warn(
                    f"{missing.sum()} row(s) ({missing.mean():.1%}) have missing "
                    f"values of {in_words(attribute.name)}. They belong to no group, "
                    "so limits that compare groups say nothing about them. They still "
                    "count for the loss and for limits on Overall. To compare them as "
                    "a group too, fill in a value such as 'unknown'.",
                    SensitiveAttributeWarning,
                )


def _attributes_in_X(attributes: Attributes, strata: list[Any]) -> dict[Any, Attribute]:
    """Return the attributes that X holds, by name and in the order of their columns."""
    X, in_X = attributes.X, {a.name: a for a in attributes.in_X}
    # A column of X that is also given apart must not slip past the blinding.
    for name in set(attributes.features) & set(column_names(X) or []) - set(in_X):
        if isinstance(name, str) and name not in strata:
            in_X[name] = attributes_in(X, name, allow_missing=True)[0]
    return dict(sorted(in_X.items(), key=lambda entry: entry[1].positions))
