"""Simulated tables of counts, fair or with two bad months, and what an audit finds."""

import numpy as np
import pandas as pd

from sklearn_fairens.criteria import Ratio
from sklearn_fairens.inspection import audit

FOUR_FIFTHS_IN_EACH = Ratio("selection_rate", by="sex", each="month") >= 0.8


def table_of(sizes, rates, rng, name="group", groups=None):
    """Draw the decisions of cells (month, group), as counts of "yes" and "no"."""
    selected = rng.binomial(sizes, rates)
    n_months, n_groups = selected.shape
    index = pd.MultiIndex.from_product(
        [[1, 0], range(1, n_months + 1), groups or [f"g{g}" for g in range(n_groups)]],
        names=["said", "month", name],
    )
    counts = np.ravel([selected, sizes - selected])
    return pd.Series(counts, index, name="n").reset_index()


def by_month(table, attribute="group", **options):
    options = {"given": "month"} | options
    return audit(
        options.pop("y_true", None),
        "said",
        data=table,
        sensitive_features=attribute,
        counts="n",
        **options,
    )


def reports_a_gap(result):
    text = " ".join(result.findings)
    return "Chance does not explain" in text or "more than chance explains" in text


def _even(n_strata, n_groups, rng):
    return np.full((n_strata, n_groups), 2000), 0.3


def _uneven(n_strata, n_groups, rng):
    """Groups of very different sizes, whose mix and common rate vary by stratum."""
    means = np.geomspace(1000, 10, n_groups) * rng.uniform(
        0.3, 1.7, (n_strata, n_groups)
    )
    return 1 + rng.poisson(means), rng.uniform(0.1, 0.7, (n_strata, 1))


def _rare(n_strata, n_groups, rng):
    return _uneven(n_strata, n_groups, rng)[0], 0.01


def _small(n_strata, n_groups, rng):
    return 2 + rng.poisson(6, (n_strata, n_groups)), 0.4


def _with_labels(table, rng):
    positives = rng.binomial(table.n, np.where(table.said, 0.7, 0.2))
    both = table.assign(y=1, n=positives), table.assign(y=0, n=table.n - positives)
    return pd.concat(both), {"y_true": "y"}


def _with_weights(table, rng):
    """Weights that go with the decision, and vary tenfold besides."""
    heavy = rng.binomial(table.n, 0.2)
    own = np.where(table.said, 3, 1)
    both = table.assign(w=10 * own, n=heavy), table.assign(w=own, n=table.n - heavy)
    return pd.concat(both), {"sample_weight": "w"}


def _plain(table, rng):
    return table, {}


DESIGNS = {
    "even": (_even, _plain),
    "uneven": (_uneven, _plain),
    "rare": (_rare, _plain),
    "small": (_small, _plain),
    "labels": (_uneven, _with_labels),
    "weights": (_uneven, _with_weights),
}


def false_findings(design, n_groups, n_strata, n_runs):
    """Return the share of audits of fair decisions that report a gap or a change."""
    cells, finish = DESIGNS[design]
    rng, found = np.random.default_rng([n_groups, n_strata]), []
    for _ in range(n_runs):
        table, options = finish(table_of(*cells(n_strata, n_groups, rng), rng), rng)
        options |= {} if n_strata > 1 else {"given": None}
        found.append(reports_a_gap(by_month(table, **options)))
    return np.mean(found)


def bad_months(months, rate, rng, size=2000, n_months=12):
    """Return a table in which women are selected at half the rate in these months."""
    rates = np.full((n_months, 2), rate)
    rates[np.array(months, dtype=int) - 1, 0] /= 2
    return table_of(np.full(rates.shape, size), rates, rng, "sex", ["female", "male"])


def two_bad_months(rate, n_runs):
    """Return how often just the last two months are named, and the limit is broken."""
    rng, runs = np.random.default_rng(0), []
    for _ in range(n_runs):
        table = bad_months([11, 12], rate, rng)
        result = by_month(table, "sex", limits=FOUR_FIFTHS_IN_EACH)
        text = " ".join(result.findings)
        runs.append(
            {
                "just those": "It stands out in months 11 and 12, where" in text
                and "In the other 10 months" in text,
                "onset": "The change began in month 11," in text,
                "broken": result.limits["verdict"].item() == "broken",
            }
        )
    return pd.DataFrame(runs).mean().to_dict()


def of_cells(cells, **options):
    """Audit a dict from a group, or a month and a group, to its (selected, size)."""
    rows = [
        (*(key if isinstance(key, tuple) else (None, key)), said, n)
        for key, (selected, size) in cells.items()
        for said, n in ((1, selected), (0, size - selected))
    ]
    table = pd.DataFrame(rows, columns=["month", "group", "said", "n"])
    given = "month" if table.month.notna().any() else None
    return by_month(table, **{"given": given} | options)
