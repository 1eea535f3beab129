"""A classification problem with direct and proxy bias of known size."""

from numbers import Integral, Real

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.utils import check_random_state

from .._utils import Interval, Seed, validate_params


@validate_params(
    {
        "n_samples": [Interval(Integral, 1, None, closed="left")],
        "n_features": [Interval(Integral, 1, None, closed="left")],
        "n_classes": [Interval(Integral, 2, None, closed="left")],
        "direct_bias": [Interval(Real, None, None, closed="neither")],
        "proxy_bias": [Interval(Real, None, None, closed="neither")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def make_biased_classification(
    n_samples: int = 1000,
    *,
    n_features: int = 4,
    n_classes: int = 2,
    direct_bias: float = 1.0,
    proxy_bias: float = 1.0,
    random_state: Seed = None,
) -> tuple[pd.DataFrame, pd.Series]:
    """Simulate labels that depend on sensitive attributes, directly and by a proxy.

    Use it to try a metric or an estimator on data whose bias you know. A *proxy* is a
    column from which the attributes can be guessed, as race can from a postcode.
    Dropping the attributes from X therefore does not make a model fair here.

    The attributes are `sex` (0 or 1), `race` (0, 1 or 2, with shares 0.6, 0.3 and 0.1)
    and `age` (uniform from 18 to 70). Sex 1, race 0 and a higher age are favored. The
    features `x0`, `x1`, ... are standard normal and independent of the attributes. The
    label comes from a score::

        advantage = (sex - 0.5) - 0.5 * (race - 0.5) + (age - 44) / 52
        proxy     = advantage + normal noise of deviation 0.5
        score     = 2 * (x0 + x1 + ...) / sqrt(n_features)
                    + direct_bias * advantage + proxy_bias * proxy + logistic noise

    With two classes, the label is 1 where the score is positive.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    n_features : int, default=4
        The number of features `x0`, `x1`, ..., which carry no bias.
    n_classes : int, default=2
        The number of classes. A higher score gives a higher class.
    direct_bias : float, default=1.0
        How strongly the attributes themselves shift the score. A model that learns this
        changes its prediction when only an attribute changes, which
        :func:`~sklearn_fairens.metrics.discriminative_risk` measures.
    proxy_bias : float, default=1.0
        How strongly the proxy shifts the score. A model that learns this has gaps
        between groups, which the group metrics see and the discriminative risk does
        not.
    random_state : int, RandomState or None, default=None
        Seeds the draw.

    Returns
    -------
    X : DataFrame of shape (n_samples, n_features + 4)
        The columns `sex`, `race`, `age`, `proxy`, `x0`, `x1`, ..., all numeric.
    y : Series of shape (n_samples,)
        Labels from 0 to ``n_classes - 1``.

    Examples
    --------
    >>> from sklearn_fairens.datasets import make_biased_classification
    >>> X, y = make_biased_classification(n_features=2, random_state=0)
    >>> list(X.columns)
    ['sex', 'race', 'age', 'proxy', 'x0', 'x1']

    The label is 1 far more often for sex 1:

    >>> y.groupby(X["sex"]).mean().round(1).to_dict()
    {0: 0.4, 1: 0.6}
    """
    rng = check_random_state(random_state)
    sex = rng.randint(2, size=n_samples)
    race = rng.choice(3, size=n_samples, p=[0.6, 0.3, 0.1])
    age = rng.uniform(18, 70, size=n_samples)
    advantage = (sex - 0.5) - 0.5 * (race - 0.5) + (age - 44) / 52
    proxy = advantage + rng.normal(scale=0.5, size=n_samples)
    merit = rng.normal(size=(n_features, n_samples))
    score = 2 * merit.sum(axis=0) / np.sqrt(n_features) + rng.logistic(size=n_samples)
    score += direct_bias * advantage + proxy_bias * proxy
    # The factor matches the score's spread, so that the classes are of like size.
    cuts = 2 * logit(np.arange(1, n_classes) / n_classes)

    columns = {"sex": sex, "race": race, "age": age, "proxy": proxy}
    X = pd.DataFrame(columns | {f"x{i}": values for i, values in enumerate(merit)})
    return X, pd.Series(np.searchsorted(cuts, score), name="label")
