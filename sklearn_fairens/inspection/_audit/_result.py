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
    """The findings and the tables of an :func:`audit`. It prints as its findings.

    Each parameter is also an attribute.

    Parameters
    ----------
    by_group : DataFrame
        Indexed by attribute and group, and by class if several are taken in turn. It
        has counts, each rate, and each rate's signed `_difference` from the reference
        group's and plain `_ratio` to it, all with `_lower` and `_upper` ends. The
        selection rate has a `p_value`, a `z_score` and a `shortfall`. :doc:`/audit`
        lists the columns.
    summary : DataFrame
        The gaps with their intervals and noise floors, as in :func:`fairness_report`.
    limits : DataFrame
        Each limit's `estimate`, its interval, and a `verdict`: "met" or "broken" if the
        whole interval is on that side of the bound, else "cannot tell".
    by_stratum : DataFrame or None
        With `given`, the same counts, rates and tests within each of its values.
    left_out : DataFrame
        For each `comparison`, the `rows` that it does not read, their `count` and the
        `reason`.
    _method : object
        Private: the audit's settings, for the findings and the page.

    Examples
    --------
    >>> from sklearn_fairens.inspection import audit
    >>> result = audit(None, [0, 1] * 50, sensitive_features=["a"] * 40 + ["b"] * 60)
    >>> result.by_group["count"].tolist()
    [40, 60]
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
