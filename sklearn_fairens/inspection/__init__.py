"""Audits of decisions, reports on a model, importances of columns, and plots."""

from ._audit import Audit, audit
from ._importance import unfairness_importance
from ._plot import BoundsDisplay, GroupRatesDisplay, ParetoFrontDisplay
from ._report import fairness_report

__all__ = [
    "Audit",
    "BoundsDisplay",
    "GroupRatesDisplay",
    "ParetoFrontDisplay",
    "audit",
    "fairness_report",
    "unfairness_importance",
]
