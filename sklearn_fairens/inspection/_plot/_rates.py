"""Plot each group's rates with their intervals."""

import textwrap
from collections.abc import Sequence
from itertools import cycle
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._measurement import Predictions, Rate, as_rate
from ..._sensitive import Attributes, as_table, read_attributes
from ..._utils import Estimator, SensitiveColumns, Table, user_facing
from ...criteria import Difference
from .._audit import (
    ENDS,
    IMPACT_RATIO_RATES,
    Audit,
    AuditMethod,
    as_text,
    check_one_source,
    class_note,
    find_references,
    four_fifths_line,
    parts,
    row_counts,
    words,
)
from ._axes import LITERAL, axes_or_new
from ._strata import draw_ratios

_RATES = ("selection_rate", "true_positive_rate", "false_positive_rate")
# Characters in a line of a group's name, and that line's height in the default font.
_LABEL_WIDTH = 28
_LINE_INCHES = 0.17
# At 300 dots an inch, matplotlib can't save a figure much taller than this.
_MAX_INCHES = 200


class GroupRatesDisplay:
    """Plot each group's rates, such as its selection rate, with confidence intervals.

    Use it to see which groups lie behind a gap, and how sure each rate is. The plot
    gives each group's size, and marks the *reference* group that the others are
    compared with. A dashed line is at four fifths of the reference's selection rate: if
    that rate is 50%, a group to the left of 40% falls short of the four-fifths rule.
    The intervals are exact binomial (Clopper-Pearson) ones.

    Make a display with :meth:`from_estimator`, :meth:`from_predictions` or
    :meth:`from_audit`. The last can also plot a gap month by month, or department by
    department. Read more in :doc:`/report`.

    Parameters
    ----------
    rates : DataFrame
        What to draw, with the columns `group`, `rate` (its name), `estimate`, `lower`
        and `upper`, and optionally the group's `count` and whether it is `compared`.
        With a column `stratum`, such as the month, the table holds one rate's ratio to
        the reference, which is drawn month by month.
    attribute_name : str, default="group"
        The label of the axis that lists the groups, or the values of `stratum`.
    reference : group, default=None
        The group to mark as the reference.
    positive_class : label, default=None
        The class that the rates are about, for the legend.
    favorable : bool, default=True
        Whether being selected is good. If it is a harm, the dashed line is at five
        quarters of the reference's rate.

    Attributes
    ----------
    ax_ : matplotlib Axes
        The axes drawn on.
    figure_ : matplotlib Figure
        Their figure.

    Examples
    --------
    >>> from sklearn_fairens.inspection import GroupRatesDisplay
    >>> display = GroupRatesDisplay.from_predictions(
    ...     [0, 1, 0, 1], [0, 1, 1, 1], sensitive_features=["f", "f", "m", "m"]
    ... )
    >>> display.rates.query("rate == 'selection_rate'")["estimate"].tolist()
    [0.5, 1.0]
    """

    # For a display that was pickled without them.
    reference = positive_class = None
    favorable = True

    def __init__(
        self,
        *,
        rates: pd.DataFrame,
        attribute_name: str = "group",
        reference: Any = None,
        positive_class: Any = None,
        favorable: bool = True,
    ) -> None:
        self.rates = rates
        self.attribute_name = attribute_name
        self.reference = reference
        self.positive_class = positive_class
        self.favorable = favorable

    @classmethod
    @user_facing
    def from_estimator(
        cls,
        estimator: Estimator,
        X: Table,
        y: Any,
        *,
        sensitive_columns: SensitiveColumns | None = None,
        sensitive_features: Any = None,
        **options: Any,
    ) -> Self:
        """Plot the rates of a fitted classifier.

        Parameters
        ----------
        estimator : classifier
            Any fitted classifier or pipeline.
        X, y : array-like
            The rows to measure on, and their true labels.
        sensitive_columns : str, int, list or dict, default=None
            Where the attributes are in X. With several, each combination of their
            values is a group.
        sensitive_features : array-like, DataFrame or dict of columns, default=None
            The attributes' values, if they are not in X.
        **options
            Passed to :meth:`from_predictions`.

        Returns
        -------
        display : GroupRatesDisplay
            The display, with the plot drawn.
        """
        check_one_source(sensitive_columns, sensitive_features)
        if sensitive_features is None:
            sensitive_features = read_attributes(as_table(X), sensitive_columns, None)
        return cls.from_predictions(
            y, estimator.predict(X), sensitive_features=sensitive_features, **options
        )

    @classmethod
    @user_facing
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        sensitive_features: Any,
        rates: Sequence[str | Rate] = _RATES,
        pos_label: Any = None,
        confidence: float = 0.95,
        ax: Any = None,
        sample_weight: Any = None,
        reference: Any = None,
    ) -> Self:
        """Plot the rates of predicted labels.

        Parameters
        ----------
        y_true, y_pred : array-like of shape (n_samples,)
            True and predicted labels. With None for `y_true`, the default is to draw
            only the selection rate.
        sensitive_features : array-like, DataFrame or dict of columns
            Each row's group. With several columns, each combination of their values is
            a group.
        rates : list of str or Rate
            The rates to draw: by default the selection rate and the true and false
            positive rates. A rate that a group has no rows for, such as the true
            positive rate of a group with no positive labels, is not drawn.
        pos_label : label, default=None
            The positive class: the last of two by default, and required for more.
        confidence : float, default=0.95
            The level of each interval on its own.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.
        sample_weight : array-like of shape (n_samples,), default=None
            Survey weights. The intervals allow for them, and are then approximate.
        reference : group, default=None
            The reference group. None takes the one with the highest selection rate.

        Returns
        -------
        display : GroupRatesDisplay
            The display, with the plot drawn.
        """
        rates = _check_rates(rates, y_true is not None)
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must be between 0 and 1, got {confidence}.")
        gap = Difference(list(rates), reference=reference)
        labelled = gap.reads_labels or y_true is not None
        rows = Predictions.read(y_true, y_pred, pos_label, sample_weight, labelled)
        if len(rows.positives) > 1:
            raise ValueError(
                f"The plot shows one class, and there are {len(rows.classes)}. Set "
                f"pos_label to one of {rows.classes.tolist()[:20]}."
            )
        rows.warn_of_guess()
        attributes = Attributes(None, None, sensitive_features, n_rows=len(rows.truth))
        measured = gap.measure(rows, attributes)
        levels = measured.groups.levels
        return cls(
            rates=_long_table(
                levels,
                [as_rate(rate).name for rate in rates],
                measured.group_rates((1 - confidence) / 2)[:, :, 0],
                row_counts(measured)[0].sum(axis=(1, 2)),
            ),
            attribute_name=str(measured.groups.name),
            reference=levels.tolist()[find_references(measured).item()],
            positive_class=rows.positive_class,
        ).plot(ax)

    @classmethod
    def from_audit(
        cls,
        audit: Audit,
        attribute: Any = None,
        *,
        rates: Sequence[str] = _RATES,
        ax: Any = None,
        by_stratum: bool = False,
    ) -> Self:
        """Plot the rates of an audit, with its weights, `given` and reference group.

        Parameters
        ----------
        audit : Audit
            From :func:`audit`, with one positive class.
        attribute : str, default=None
            An attribute of `audit.by_group`. None takes the first.
        rates : list of str
            Rates of `audit.by_group`; by default as in :meth:`from_predictions`. For an
            audit of scores alone, the default is the scoring rate: the share of a group
            that scores above the median of all rows.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure.
        by_stratum : bool, default=False
            For an audit with `given`, such as ``given="month"``: draw each group's rate
            over the reference group's, month by month. The rate is the first of
            `rates`.

        Returns
        -------
        display : GroupRatesDisplay
            The display, with the plot drawn.
        """
        method = audit._method  # noqa: SLF001
        if method.positive_class is None and method.classes:
            raise ValueError(
                "The plot shows one class, and the audit takes each in turn. Audit "
                f"with pos_label set to one of {method.classes[:20]}."
            )
        tables = {name: rows for name, _, rows in parts(audit.by_group)}
        attribute = next(iter(tables)) if attribute is None else attribute
        if attribute not in tables:
            raise ValueError(f"attribute must be in {list(tables)}, got {attribute!r}.")
        rows = tables[attribute]
        if rates is _RATES and not method.has_decisions:
            rates = [method.lead_rate]
        rates = _check_rates(rates, "tp" in rows)
        if unknown := [rate for rate in rates if f"{rate}_ratio" not in rows]:
            raise ValueError(
                f"The audit has no rates {unknown}. Check their names, and that it "
                "was given y_true."
            )
        marks = "scoring_reference" if rates[0] == "scoring_rate" else "reference"
        reference = rows.index[rows.get(marks, rows["reference"])][0]
        if by_stratum:
            table = _ratios_by_stratum(audit, method, attribute, rates[0], reference)
            name = str(method.given)
        else:
            values = [[rows[rate + end] for rate in rates] for end in ENDS]
            table = _long_table(rows.index, rates, np.array(values), rows["count"])
            table = table.assign(compared=np.tile(rows["compared"], len(rates)))
            name = (
                f"{attribute}, given {method.given}" if method.given else str(attribute)
            )
        return cls(
            rates=table,
            attribute_name=name,
            reference=reference,
            positive_class=method.positive_class,
            favorable=method.favorable,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a new figure that fits the groups.

        Returns
        -------
        display : GroupRatesDisplay
            This display, with `ax_` and `figure_` set.
        """
        is_new, ax = ax is None, axes_or_new(ax)
        self.ax_, self.figure_ = ax, ax.figure
        if "stratum" in self.rates:
            line = four_fifths_line(self.favorable)
            handles = draw_ratios(ax, self.rates, self.attribute_name, line)
            _draw_legend(ax, handles, f"against {as_text(self.reference)}")
            return self
        places, groups = pd.factorize(self.rates["group"])
        table = self.rates.assign(place=places)
        is_reference = np.array([group == self.reference for group in groups.tolist()])
        handles = _draw_rates(ax, table) + _draw_reference(
            ax, table[is_reference[places]], self.favorable
        )
        n_lines = self._label_groups(ax, groups, is_reference, table)
        _draw_scale(ax, table)
        positive = self.positive_class
        _draw_legend(ax, handles, None if positive is None else class_note(positive))
        if is_new:
            _fit_figure(ax, len(groups), table["rate"].nunique(), n_lines)
        return self

    def _label_groups(
        self, ax: Any, groups: pd.Index, is_reference: Any, table: pd.DataFrame
    ) -> int:
        """Write names on the left and sizes on the right; return the most lines."""
        names = [
            ", ".join(map(str, g)) if isinstance(g, tuple) else str(g) for g in groups
        ]
        names = [textwrap.fill(name, _LABEL_WIDTH) for name in names]
        places = np.arange(len(names))
        ax.hlines(
            places[1:] - 0.5, 0, 1, "0.85", lw=1, transform=ax.get_yaxis_transform()
        )
        ax.set_yticks(places, names, **LITERAL)
        for label, marked in zip(ax.get_yticklabels(), is_reference, strict=True):
            label.set_fontweight("bold" if marked else "normal")
        ax.set_ylabel(self.attribute_name, **LITERAL)
        ax.set_ylim(len(names) - 0.5, -0.5)
        if "count" in table:
            first = table.drop_duplicates("place")
            notes = np.where(first.get("compared", True), "", "\nnot compared")
            notes = np.where(is_reference, "\nreference", notes)
            sizes = [
                f"n = {n:,.0f}{note}"
                for n, note in zip(first["count"], notes, strict=True)
            ]
            right = ax.secondary_yaxis("right")
            right.set_yticks(places, sizes, fontsize="small")
            right.tick_params(length=0)
        return 1 + max(name.count("\n") for name in names)


def _check_rates(rates: Sequence[Any], has_labels: bool) -> Sequence[Any]:
    if isinstance(rates, str) or not rates:
        raise ValueError(f"rates must be a list of rates, got {rates!r}.")
    return _RATES[:1] if rates is _RATES and not has_labels else rates


def _long_table(
    groups: Any, rates: Sequence[str], values: Any, counts: Any
) -> pd.DataFrame:
    """Return values (end, rate, group) with one row for each rate and group."""
    estimate, lower, upper = values.reshape(3, -1)
    return pd.DataFrame(
        {
            "group": np.tile(groups, len(rates)),
            "rate": np.repeat(rates, len(groups)),
            "estimate": estimate,
            "lower": lower,
            "upper": upper,
            "count": np.tile(counts, len(rates)),
        }
    )


def _ratios_by_stratum(
    audit: Audit, method: AuditMethod, attribute: Any, rate: str, reference: Any
) -> pd.DataFrame:
    """Return the other groups' ratios to the reference, with the strata in order."""
    if audit.by_stratum is None or f"{rate}_ratio_lower" not in audit.by_stratum:
        raise ValueError(
            "by_stratum=True needs the groups compared within each month, department "
            "or the like, which this audit lacks. Run it with given, as in "
            "given='month'."
        )
    cells = next(rows for name, _, rows in parts(audit.by_stratum) if name == attribute)
    strata = cells.index.unique("stratum").tolist()
    positions = np.arange(len(cells)).reshape(len(strata), -1)[method.in_order(strata)]
    cells = cells.iloc[positions.ravel()].reset_index()
    values = np.array([cells[f"{rate}_ratio{end}"] for end in ENDS])
    table = _long_table(cells["group"], [f"{rate}_ratio"], values, cells["count"])
    table = table.assign(stratum=cells["stratum"])
    has_ratio = table.groupby("group", sort=False)["estimate"].transform("count") > 0
    if not (drawn := has_ratio & (table["group"] != reference)).any():
        raise ValueError(
            f"No stratum has a ratio of {rate} to the reference {reference!r}: for "
            "each value of given, a rate is missing or the reference's is 0. Audit "
            "with a reference whose rate is above 0."
        )
    return table[drawn].reset_index(drop=True)


def _draw_reference(ax: Any, rows: pd.DataFrame, favorable: bool) -> list[Any]:
    """Draw the four-fifths line, if the reference's `rows` have a rate for it."""
    rows = rows[rows["rate"].isin(IMPACT_RATIO_RATES)].dropna(subset="estimate")
    share, text = four_fifths_line(favorable), "4/5" if favorable else "5/4"
    return [
        ax.axvline(
            share * row.estimate,
            color="0.3",
            ls="--",
            lw=1,
            label=f"{text} of the reference's {words(row.rate)}",
        )
        for row in rows[:1].itertuples()
    ]


def _draw_rates(ax: Any, table: pd.DataFrame) -> list[Any]:
    """Draw each rate's estimates and intervals, a little apart from the others'."""
    by_rate = table.groupby("rate", sort=False)
    offsets = np.linspace(-0.5, 0.5, by_rate.ngroups + 2)[1:-1]
    return [
        ax.errorbar(
            rows["estimate"],
            rows["place"] + offset,
            xerr=[
                (rows["estimate"] - rows["lower"]).clip(lower=0),
                (rows["upper"] - rows["estimate"]).clip(lower=0),
            ],
            fmt=marker,
            markersize=5,
            capsize=2,
            label=words(str(rate)),
        )
        for offset, marker, (rate, rows) in zip(offsets, cycle("osD^v"), by_rate)
    ]


def _draw_scale(ax: Any, table: pd.DataFrame) -> None:
    ends = table[["estimate", "lower", "upper"]].to_numpy(float)
    ends = np.append(ends[np.isfinite(ends)], [0, 1])
    ax.grid(axis="x", color="0.92")
    margin = 0.02 * np.ptp(ends)
    ax.set(xlabel="rate", xlim=(ends.min() - margin, ends.max() + margin))


def _draw_legend(ax: Any, handles: list[Any], title: str | None) -> None:
    legend = ax.legend(
        handles=handles,
        title=title,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        borderaxespad=1.5,
        ncols=2,
        fontsize="small",
        frameon=False,
    )
    for text in *legend.get_texts(), legend.get_title():
        text.set(**LITERAL)


def _fit_figure(ax: Any, n_groups: int, n_rates: int, n_lines: int) -> None:
    """Enlarge the figure so that each group has room for its name and its rates."""
    each = _LINE_INCHES * max(n_lines + 0.3, 1.8, 0.7 * n_rates)
    height = min(1.8 + each * n_groups, _MAX_INCHES)
    width, least = ax.figure.get_size_inches()
    if n_lines > 1 or height > least:
        ax.figure.set_size_inches(max(width, 8), max(height, least))
        ax.tick_params(axis="x", labeltop=height > 2 * least)
