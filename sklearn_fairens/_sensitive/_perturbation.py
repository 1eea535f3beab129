"""The perturbed copies of X on which discriminative risk is measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state

from .._utils import Array, Interval, Seed, SensitiveColumns, StrOptions, Table
from ._attributes import Attribute, attributes_in, intersect, weighted_levels
from ._tables import (
    as_table,
    column_names,
    copy_table,
    native_columns,
    replace_columns,
    take_rows,
)

Perturbation: TypeAlias = str | Callable[[Any, np.random.RandomState], Any]

PERTURBATION_CONSTRAINTS: dict[str, Any] = {
    "perturbation": [StrOptions({"all", "random"}), callable],
    "max_alternatives": [Interval(Integral, 1, None, closed="left"), None],
    "change_probability": [Interval(Real, 0, 1, closed="right")],
    "random_state": ["random_state"],
}
# Rows that are perturbed and predicted at once: enough to hide the fixed cost of a
# call.
_CHUNK_ROWS = 8192
# For wide X there are fewer, so that a chunk takes at most 64 MiB.
_CHUNK_CELLS = 2**23


class PerturbationOptions(NamedTuple):
    """The arguments of the same names in `metrics.discriminative_risk`."""

    perturbation: Perturbation = "all"
    max_alternatives: int | None = 16
    change_probability: float = 1.0
    random_state: Seed = 0


@dataclass(frozen=True)
class _Shift:
    """Moves row i of alternative a `1 + (start[i] + steps[a]) % (L - 1)` levels on.

    Counting round the L levels never lands on the row's own, and needs no table of
    rows by alternatives.
    """

    codes: Array
    level_columns: dict[int, Any]
    n_levels: int
    start: Array
    steps: Array
    changed: Array

    def columns(self, alternative: int, rows: Array) -> dict[int, Any]:
        shift = 1 + (self.start[rows] + self.steps[alternative]) % (self.n_levels - 1)
        codes = (self.codes[rows] + shift * self.changed[rows]) % self.n_levels
        return {p: take_rows(column, codes) for p, column in self.level_columns.items()}


@dataclass(frozen=True)
class PerturbedData:
    """Rows of X as they are (copy 0) and under each alternative (copies 1 and up).

    Each alternative makes the rows that it is asked for, so only a chunk is held.
    """

    X: Table
    rows: Array
    alternatives: Sequence[Callable[[Array], Table]] = ()

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def n_copies(self) -> int:
        return 1 + len(self.alternatives)

    def subset(self, rows: Array) -> "PerturbedData":
        """Keep some rows; their alternatives stay those drawn from all of X."""
        return replace(self, rows=self.rows[rows])

    def chunks(self) -> Iterator[slice]:
        """Split the rows into slices that start at multiples of 64."""
        width = 1 if sparse.issparse(self.X) else self.X.shape[1]
        size = min(_CHUNK_ROWS, 64 * max(1, _CHUNK_CELLS // width // 64))
        for start in range(0, self.n_rows, size):
            yield slice(start, min(start + size, self.n_rows))

    def table(self, copy: int, chunk: Array | slice) -> Table:
        """Return some rows of one copy, in X's own container and dtypes."""
        rows = self.rows[chunk]
        return self.alternatives[copy - 1](rows) if copy else take_rows(self.X, rows)

    def predict(
        self, predict: Callable[[Table], Array], first_copy: int = 0
    ) -> Iterator[Array]:
        """Yield what `predict` gives for each chunk of rows, with the copies first."""
        copies = range(first_copy, self.n_copies)
        for chunk in self.chunks() if copies else ():
            yield np.array([predict(self.table(copy, chunk)) for copy in copies])


def unperturbed(X: Table) -> PerturbedData:
    """Return X alone, for criteria that need no alternatives."""
    return PerturbedData(X, np.arange(X.shape[0]))


def perturb_columns(
    X: Table,
    sensitive_columns: SensitiveColumns | None,
    options: PerturbationOptions,
    sample_weight: Array | None = None,
) -> PerturbedData:
    """Return X with its alternatives. A callable perturbation needs no columns."""
    is_needless = callable(options.perturbation) and sensitive_columns is None
    attributes = [] if is_needless else attributes_in(X, sensitive_columns)
    return perturb(X, attributes, options, sample_weight)


def perturb(
    X: Table,
    attributes: Sequence[Attribute],
    options: PerturbationOptions,
    sample_weight: Array | None = None,
) -> PerturbedData:
    """Return X with the alternatives in which these attributes of it are changed."""
    perturbation, max_alternatives, change_probability, random_state = options
    rng = check_random_state(random_state)
    if callable(perturbation):
        given = [partial(take_rows, copy) for copy in _call(perturbation, X, rng)]
        return replace(unperturbed(X), alternatives=given)
    if perturbation == "all":
        attributes, change_probability = [intersect(attributes)], 1.0
    else:
        max_alternatives = 1
    weighted = (weighted_levels(attribute, sample_weight) for attribute in attributes)
    shifts = [_shift(X, a, max_alternatives, change_probability, rng) for a in weighted]
    shifted = [partial(_shifted, X, shifts, a) for a in range(len(shifts[0].steps))]
    return replace(unperturbed(X), alternatives=shifted)


def _shifted(X: Table, shifts: list[_Shift], alternative: int, rows: Array) -> Table:
    columns: dict[int, Any] = {}
    for shift in shifts:
        columns |= shift.columns(alternative, rows)
    return replace_columns(take_rows(X, rows), columns)


def _shift(
    X: Table,
    attribute: Attribute,
    max_alternatives: int | None,
    change_probability: float,
    rng: np.random.RandomState,
) -> _Shift:
    n_rows, n_others = X.shape[0], attribute.n_levels - 1
    start: Array = np.broadcast_to(0, n_rows)
    steps: Array = np.arange(n_others)
    changed: Array = np.broadcast_to(True, n_rows)
    if max_alternatives is not None and n_others > max_alternatives:
        start = rng.randint(n_others, size=n_rows)
        steps = rng.choice(n_others, max_alternatives, replace=False)
    if change_probability < 1:
        changed = rng.random_sample(n_rows) < change_probability
    examples = take_rows(X, attribute.example_rows())
    level_columns = native_columns(examples, attribute.positions)
    return _Shift(
        attribute.codes, level_columns, attribute.n_levels, start, steps, changed
    )


def _call(perturbation: Callable, X: Table, rng: np.random.RandomState) -> list[Table]:
    # The callable sees all rows at once, as it may depend on their distribution, and
    # it sees a copy, as it may write to its argument.
    result = perturbation(copy_table(X), rng)
    if isinstance(result, Iterator):
        # A generator may yield one table again and again, changed in between.
        result = [copy_table(as_table(copy)) for copy in result]
    single = len(getattr(result, "shape", ())) == 2
    copies = [result] if single or not np.iterable(result) else list(result)
    if not copies or any(
        getattr(copy, "shape", None) != X.shape or column_names(copy) != column_names(X)
        for copy in copies
    ):
        raise ValueError(
            "perturbation must return a table, or a list of tables, with the shape "
            f"{X.shape} and the columns of X, and with the rows in the same order."
        )
    return [as_table(copy) for copy in copies]
