"""The one rule for `sensitive_columns` together with `sensitive_features`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from .._utils import SensitiveColumns, Table, nearest_names
from ._attributes import (
    Attribute,
    attributes_in,
    intersect,
    named_columns,
    read_column,
    require_groups,
)
from ._tables import column_labels, column_names, get_column


class Attributes:
    """The attributes of one data set, each read when it is first needed.

    Groups come from `sensitive_features` if it is given, else from X. What is changed
    or hidden is always in X. With neither argument, the attributes are the columns of
    X that the criteria have `named`. X may be None, or a table from `as_table`.
    With `allow_missing`, an attribute marks its missing rows; strata may have none.
    """

    def __init__(
        self,
        X: Table,
        sensitive_columns: SensitiveColumns | None,
        sensitive_features: Any = None,
        *,
        n_rows: int | None = None,
        named: Sequence[Any] = (),
        allow_missing: bool = False,
    ) -> None:
        self.allow_missing = allow_missing
        self.X, self.sensitive_columns = X, sensitive_columns
        self.n_rows = X.shape[0] if n_rows is None else n_rows
        self.features: dict[Any, Any] = {}
        self._read: dict[Any, Attribute] = {}
        named = list(dict.fromkeys(named))
        if sensitive_features is not None:
            self.features = named_columns(sensitive_features, self.n_rows)
            if (
                list(self.features) == [0]
                and len(named) == 1
                and sensitive_columns is None
            ):
                self.features = {named[0]: self.features[0]}
        elif sensitive_columns is None and X is not None and named:
            self.sensitive_columns = named

    @classmethod
    def already_read(
        cls, by_name: dict[Any, Attribute], compared: list[Any], n_rows: int
    ) -> "Attributes":
        """Hold attributes and strata with no X; `compared` names the default ones."""
        attributes = cls(None, None, n_rows=n_rows)
        attributes.features = {name: by_name[name] for name in compared}
        attributes.in_X = list(by_name.values())
        return attributes

    @cached_property
    def in_X(self) -> list[Attribute]:
        """The attributes that `sensitive_columns` locates, if it is set."""
        if self.sensitive_columns is None:
            return []
        return attributes_in(self.X, self.sensitive_columns, self.allow_missing)

    @property
    def names(self) -> list[Any]:
        """Those of the attributes that are compared, if a criterion names none."""
        return list(self.features) or [attribute.name for attribute in self.in_X]

    def compared(
        self, by: Sequence[Any] = (), given: Sequence[Any] = ()
    ) -> list[Attribute]:
        """Return the attributes named in `by`, or all but those in `given`."""
        found = [self._find(name) for name in by or self.names if name not in given]
        if not found:
            raise ValueError(
                "No sensitive attribute was given. Set sensitive_columns to say where "
                "it is in X, or pass its values as sensitive_features (inside a "
                "pipeline or a search, through metadata routing)."
            )
        return [require_groups(attribute) for attribute in found]

    def changed(self, by: Sequence[Any] = ()) -> list[Attribute]:
        """Return the attributes of X named in `by`, or all of them."""
        found = [self._in_X(name) or self._find(name) for name in by] or self.in_X
        if self.features and not (found and all(a.positions for a in found)):
            raise ValueError(
                "Discriminative risk changes the attribute in X and predicts again, so "
                "it has nothing to change in sensitive_features, which the model does "
                "not read. Name the attribute's column of X in sensitive_columns, or "
                "use a criterion that compares groups, such as "
                "'demographic_parity_difference'."
            )
        return found or attributes_in(self.X, self.sensitive_columns)

    def strata(self, given: Sequence[Any]) -> Attribute:
        """Return the intersections of columns of `sensitive_features` or of X."""
        return intersect([self._find(name, any_column=True) for name in given])

    def _in_X(self, name: Any) -> Attribute | None:
        matches = (a for a in self.in_X if name == a.name or (name,) == a.positions)
        return next(matches, None)

    def _find(self, name: Any, any_column: bool = False) -> Attribute:
        columns = []
        if any_column and self.X is not None:
            columns = column_labels(self.X)
        if name in self.features:
            column = self.features[name]
        elif attribute := self._in_X(name):
            return attribute
        elif name in columns:
            column = get_column(self.X, columns.index(name))
        else:
            known = [*self.features, *(a.name for a in self.in_X), *columns]
            where = "a column of X" if any_column else "named in sensitive_columns"
            raise ValueError(
                f"{name!r} is neither {where} nor a column of sensitive_features. The "
                f"nearest names are {nearest_names(name, known)}. Correct it, or add "
                f"the column, as in sensitive_features={{{name!r}: values, ...}}."
            )
        if name not in self._read:
            self._read[name] = read_column(
                name,
                column,
                allow_missing=self.allow_missing and not any_column,
                are_strata=any_column,
            )
        return self._read[name]


def read_attributes(
    X: Table, sensitive_columns: SensitiveColumns | None, sensitive_features: Any
) -> list[Attribute]:
    """Return all the attributes whose groups are compared."""
    return Attributes(X, sensitive_columns, sensitive_features).compared()


def columns_named_like(X: Table, attributes: Sequence[Attribute]) -> list[str]:
    """Return the columns that have the name of an attribute given apart."""
    given = {attribute.name for attribute in attributes if not attribute.positions}
    return [n for n in column_names(X) or [] if isinstance(n, str) and n in given]
