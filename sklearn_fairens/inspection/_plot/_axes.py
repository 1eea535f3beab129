"""What the displays share."""

from typing import Any


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure."""
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib. Install it, or this package's 'plot' extra."
        ) from error
    return pyplot.subplots(layout="constrained")[1]


# Users' text must not be read as mathematics or LaTeX.
LITERAL = {"parse_math": False, "usetex": False}
