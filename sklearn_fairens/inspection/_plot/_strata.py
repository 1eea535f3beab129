"""Draw each group's ratio to the reference over the strata of an audit."""

from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from .._audit import as_text, words
from ._axes import LITERAL

_MAX_TICKS = 24
# Past this many strata, full-sized marks would hide each other.
_MAX_ROOMY = 100
# The axis holds the estimates and this much more. A small cell's interval has no end.
_HEADROOM = 1.4


def draw_ratios(ax: Any, table: pd.DataFrame, name: str, line: float) -> list[Any]:
    """Draw the rows of one rate, with the strata in the order in which they come."""
    places, strata = pd.factorize(table["stratum"])
    by_group = table.assign(place=places).groupby("group", sort=False)
    top = _HEADROOM * np.nanmax([*table["estimate"], line, 1])
    is_roomy = len(strata) <= _MAX_ROOMY
    offsets = np.linspace(-0.3, 0.3, by_group.ngroups + 2)[1:-1]
    handles = [
        ax.errorbar(
            rows["place"] + offset,
            rows["estimate"],
            yerr=[
                (rows["estimate"] - rows["lower"]).clip(lower=0),
                (rows["upper"].clip(upper=top) - rows["estimate"]).clip(lower=0),
            ],
            fmt=marker,
            markersize=5 if is_roomy else 2,
            elinewidth=1.5 if is_roomy else 0.1,
            label=as_text(group),
        )
        for offset, marker, (group, rows) in zip(offsets, cycle("osD^v"), by_group)
    ]
    ax.axhline(1, color="0.3", lw=1)
    handles.append(
        ax.axhline(line, color="0.3", ls="--", lw=1, label=f"ratio of {line:g}")
    )
    ticks = np.arange(0, len(strata), -(-len(strata) // _MAX_TICKS))
    texts = [as_text(strata[tick]) for tick in ticks]
    slant = {"rotation": 45, "ha": "right"} if max(map(len, texts)) > 3 else {}
    ax.set_xticks(ticks, texts, **slant, **LITERAL)
    ax.set_xlabel(name, **LITERAL)
    ax.set_ylabel(words(table["rate"].iloc[0]), **LITERAL)
    ax.set_ylim(0, top)
    return handles
