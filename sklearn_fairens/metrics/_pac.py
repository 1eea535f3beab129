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
    r"""Bound the risk on new rows, given the risk that was measured on a sample.

    A risk is any share of rows on which something goes wrong, such as the error or the
    :func:`discriminative_risk`. If you measure 1% on 1,000 test rows, the true risk is
    at most 1.98%, with 95% confidence. Such a statement is called a probably
    approximately correct (PAC) bound.

    The rows must be independent, and neither the model nor any of its members may have
    been trained on them. If you used them to choose the model, set `n_hypotheses`.

    For a risk :math:`\hat{r}` measured on :math:`n` rows, and a model chosen among
    :math:`H`, the bound is the largest :math:`r` with

    .. math::

        \hat{r} \ln \frac{\hat{r}}{r} + (1 - \hat{r}) \ln \frac{1 - \hat{r}}{1 - r}
        \le \frac{\ln(H / \delta)}{n}.

    Read more in the :ref:`User Guide <bounds>`.

    Parameters
    ----------
    risk : float
        The measured risk, such as a discriminative risk or an error.
    n_samples : int
        The number of rows that it was measured on. Count each row once, even if it was
        predicted with several other sensitive values.
    delta : float, default=0.05
        The chance that the bound fails: 0.05 for 95% confidence.
    n_hypotheses : int, default=1
        How many models you could have chosen by looking at these rows. It is 1 for a
        test set that played no part in the choice, and 20 for the best of 20
        candidates. If a pruner picked up to k of m members on these rows, it is
        ``sum(math.comb(m, j) for j in range(1, k + 1))``. Integers of any size work.
    method : {"kl", "hoeffding"}, default="kl"
        "kl" is the formula above, whose left side is the Kullback-Leibler divergence.
        "hoeffding" is the simpler :math:`\hat{r} + \sqrt{\ln(H / \delta) / (2n)}`,
        which is never tighter, and much looser for a risk near 0.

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
