"""Which attributes a rule hides, reads and estimates."""

from dataclasses import dataclass, replace

from .._selection import SelectionProblem
from .._sensitive import Attribute, attributes_in, column_names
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

    @classmethod
    def of(cls, problem: SelectionProblem, use_attribute: bool) -> "AttributeUse":
        attributes, X = problem.attributes, problem.attributes.X
        criteria = [objective.criterion for objective in problem.goal.objectives]
        given = [*dict.fromkeys(n for c in criteria for n in c.stratum_names)]
        in_X = {a.name: a for a in attributes.in_X}
        # A column of X that is also given apart must not slip past the blinding.
        for name in set(attributes.features) & set(column_names(X) or []) - set(in_X):
            if isinstance(name, str) and name not in given:
                in_X[name] = attributes_in(X, name, allow_missing=True)[0]
        in_X = dict(sorted(in_X.items(), key=lambda entry: entry[1].positions))
        if use_attribute and not in_X:
            raise InvalidParameterError(
                "use_attribute=True reads the attribute from X at predict, and "
                "sensitive_features is for fit alone. Put it in X and set "
                "sensitive_columns."
            )
        changed = {
            a.name for o in problem.goal.objectives for a in problem.risk_attributes(o)
        }
        hidden = [a for a in in_X.values() if a.name in changed or not use_attribute]
        used = {
            a.name: a for a in in_X.values() if use_attribute and a.name not in changed
        }
        groups = attributes.compared(given=given) if in_X or attributes.features else []
        named = (
            in_X
            | {a.name: a for a in groups}
            | {n: attributes.strata([n]) for n in given}
        )
        # Given apart or as strata, a column is still in X.
        for name, attribute in in_X.items():
            named[name] = replace(named[name], positions=attribute.positions)
        columns = column_names(X) or list(range(X.shape[1]))
        for name in given:
            if name in columns and name not in in_X:
                used[name] = replace(named[name], positions=(columns.index(name),))

        limited = {
            a.name
            for c in criteria
            if c.compares_groups
            for a in attributes.compared(c.attribute_names, c.stratum_names)
        }
        estimated = [
            a
            for a in named.values()
            if a.name not in used
            and a.name in {*limited, *given, *(g.name for g in groups)}
        ]
        if estimated_groups(estimated, X.shape[0]).max() >= _FEW_GROUPS:
            estimated = [a for a in estimated if a.name in {*limited, *given}]
        return cls(hidden, list(used.values()), estimated, list(named.values()))

    def warn_of_missing(self) -> None:
        for attribute in self.named:
            if (missing := attribute.missing) is not None:
                warn(
                    f"{missing.sum()} row(s) ({missing.mean():.1%}) have missing "
                    f"values of {in_words(attribute.name)}. They count for the loss "
                    "and for Overall, but in no group, so the limits on groups say "
                    "nothing of them. To compare them too, fill in a value such as "
                    "'unknown'.",
                    SensitiveAttributeWarning,
                )
