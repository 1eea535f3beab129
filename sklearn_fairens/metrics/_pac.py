"""Probably approximately correct (PAC) bounds, which carry a risk to unseen rows."""

import math
from numbers import Integral, Real
from typing import Literal

from .._measurement import kl_upper_end
from .._utils import Array, Interval, StrOptions, validate_params


@validate_params(
    {
        "risk": [Interval(Real, 0, 1, closed="both")],
        "n_samples": [Interval(Real, 1, None, closed="left")],
        "delta": [Interval(Real, 0, 1, closed="neither")],
        "n_hypotheses": [Integral, Real],
        "method": [StrOptions({"kl", "hoeffding"})],
    },
    prefer_skip_nested_validation=True,
)
def pac_bound(
    risk: float,
    n_samples: float,
    *,
    delta: float = 0.05,
    n_hypotheses: int = 1,
    method: Literal["kl", "hoeffding"] = "kl",
) -> float:
    r"""Bound the true risk from above, with probability ``1 - delta``.

    For a risk :math:`\hat{r}` measured on :math:`n` rows, of a model chosen among
    :math:`H`, this probably approximately correct (PAC) bound is the largest
    :math:`r` with

    .. math::

        \hat{r} \ln \frac{\hat{r}}{r} + (1 - \hat{r}) \ln \frac{1 - \hat{r}}{1 - r}
        \le \frac{\ln(H / \delta)}{n}.

    The rows must be independent, and no model or member may have been trained on
    them.

    Read more in the :ref:`User Guide <bounds>`.

    Parameters
    ----------
    risk : float
        The measured risk, such as a discriminative risk or an error.
    n_samples : int
        The number of rows it was measured on, not of pairs of row and alternative.
    delta : float, default=0.05
        The chance that the bound fails.
    n_hypotheses : int, default=1
        How many models could have been chosen on these rows: 1 on fresh rows, and
        ``sum(math.comb(m, j) for j in range(1, k + 1))`` on the rows where up to k of
        m members were picked. It may be too large for a float.
    method : {"kl", "hoeffding"}, default="kl"
        "kl" inverts the Kullback-Leibler divergence, as above. "hoeffding" gives
        :math:`\hat{r} + \sqrt{\ln(H / \delta) / 2n}`, which is never tighter, and much
        looser near 0.

    Returns
    -------
    bound : float
        Between `risk` and 1.

    Examples
    --------
    >>> from sklearn_fairens.metrics import pac_bound
    >>> round(pac_bound(0.01, 1000), 4)
    0.0198
    >>> round(pac_bound(0.01, 1000, method="hoeffding"), 4)
    0.0487
    """
    if not n_hypotheses >= 1:
        raise ValueError(f"n_hypotheses must be at least 1, got {n_hypotheses}.")
    budget = (math.log(n_hypotheses) - math.log(delta)) / n_samples
    if method == "kl":
        return kl_upper_end(float(risk), budget)
    return min(1.0, float(risk) + math.sqrt(budget / 2))


def effective_rows(n_rows: int, weights: Array | None) -> float:
    """Return the `n_samples` of weighted rows: a bound lets none count over once."""
    return n_rows if weights is None else float((weights / weights.max()).sum())
