"""What `audit` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ._findings import AuditMethod, Findings
from ._page import render


@dataclass(frozen=True, repr=False, eq=False)
class Audit:
    """The findings and the tables that :func:`audit` returns.

    Print it to read the `findings`, or write them as a page with :meth:`to_html`. The
    figures behind them are in the tables below, each of which is an attribute, as in
    ``result.by_group``. :doc:`/audit_tables` explains every column.

    Parameters
    ----------
    by_group : DataFrame
        A row for each attribute and group, and for each class if several are taken in
        turn. It has the group's counts and rates. Columns that end in `_difference` and
        `_ratio` hold its rate minus the reference group's, and over it. Those that end
        in `_lower` and `_upper` hold the ends of an interval.

        Three columns are about the gap in selection rates. `p_value` is the chance of
        so wide a gap if both groups had the same rate, and `z_score` is the gap in
        standard deviations. `shortfall` is how many more of the group would have had
        the favorable decision at the reference group's rate.
    summary : DataFrame
        Each attribute's widest gaps with their intervals, as in
        :func:`fairness_report`. `noise_floor` is the value that perfectly fair
        decisions would show on average, by chance, with groups of these sizes.
    limits : DataFrame
        Each limit's `estimate`, its interval, and a `verdict`: "met" or "broken" if the
        whole interval is on that side of the bound, else "cannot tell".
    by_stratum : DataFrame or None
        With `given`, the same counts, rates and tests within each *stratum*: the rows
        with one value of that column, such as one month. Otherwise None.
    left_out : DataFrame
        Who was not compared. For each `comparison`, it says which `rows` were left out,
        their `count` and the `reason`.
    _method : object
        Private: the audit's settings, for the findings and the page.

    Examples
    --------
    >>> from sklearn_fairens.inspection import audit
    >>> result = audit(None, [0, 1] * 50, sensitive_features=["a"] * 40 + ["b"] * 60)
    >>> result.by_group["count"].tolist()
    [40, 60]
    >>> result.by_group["selection_rate"].tolist()
    [0.5, 0.5]
    """

    by_group: pd.DataFrame
    summary: pd.DataFrame
    limits: pd.DataFrame
    by_stratum: pd.DataFrame | None
    left_out: pd.DataFrame
    _method: AuditMethod

    @property
    def findings(self) -> list[str]:
        """What the tables show, in plain words, with an entry for each finding.

        The first says what was audited. Then come the gaps that chance does not
        explain, starting with the one that touches most people.
        """
        return Findings(self, self._method).sentences()

    def to_html(
        self,
        path: str | PathLike[str] | None = None,
        *,
        title: str = "Fairness audit",
        about: Mapping[Any, Any] | None = None,
    ) -> str | None:
        """Write the audit as one page, with no script and no network request.

        It needs Jinja2, which the `html` extra installs.

        Parameters
        ----------
        path : str or path, default=None
            The file to write.
        title : str, default="Fairness audit"
            The page's title.
        about : dict, default=None
            Lines for the head of the page, such as ``{"Date": "2026-03-01", "Auditor":
            ..., "Tool": ..., "Data source": ...}``. An empty value leaves a line to
            sign on.

        Returns
        -------
        page : str or None
            The page, if there is no `path`.
        """
        if not isinstance(about, Mapping | None):
            raise TypeError(
                f"about must be a dict such as {{'Auditor': 'A. Name'}}, got {about!r}."
            )
        page = render(Findings(self, self._method), title, about or {}, standalone=True)
        if path is None:
            return page
        Path(path).write_text(page, encoding="utf-8")
        return None

    def _repr_html_(self) -> str | None:
        # On None, Jupyter shows the findings as text.
        if find_spec("jinja2") is None:
            return None
        return render(
            Findings(self, self._method), "Fairness audit", {}, standalone=False
        )

    def __repr__(self) -> str:
        return "\n".join(self.findings)
