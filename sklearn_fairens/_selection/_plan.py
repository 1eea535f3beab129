"""The one plan of which rows fit the models, choose among them and certify."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .._members import TrainingData
from .._sensitive import Attributes
from .._utils import Array, draw_seed, warn
from ..exceptions import UnreliableEstimateWarning
from ._cross_fitting import CrossFitting
from ._splitters import RowGroups, given_folds, hold_out, shuffled_folds

# The returned model is compared with the folds' models on this share of the rows, and
# on a falling one past 10,000, as training then has more use for them.
_CHECK_FRACTION, _CHECK_SCALE = 0.2, 20
# With fewer rows of some class, the check rows are not stratified, as they would take
# one of its few.
_MIN_TO_STRATIFY = 10


@dataclass(frozen=True)
class RowPlan:
    """The positions of the rows that `fit` models, `choose` among them and `certify`.

    A plan starts with every row doing the first two. An estimator then takes the steps
    that it needs, in this order, and each keeps the `groups` of rows whole:

    1. `set_aside` rows that do nothing but certify;
    2. `hold_out` rows that only choose, or `cross_fit` so that each row does both.
    """

    data: TrainingData
    groups: RowGroups | None
    fit: Array
    choose: Array
    certify: Array

    @classmethod
    def of(
        cls,
        data: TrainingData,
        attributes: Attributes | None,
        rows: Array | None = None,
    ) -> "RowPlan":
        """Start with some `rows`, or all. A split of groups shares `attributes` out."""
        groups = RowGroups.of(data.groups, data.y, data.sample_weight, attributes)
        rows = np.arange(len(data.y)) if rows is None else rows
        return cls(data, groups, rows, rows, rows[:0])

    def set_aside(self, fraction: float, rng: np.random.RandomState) -> "RowPlan":
        """Keep rows to certify on. Exact tests need a plain sample, not strata."""
        if self.groups is not None and self.groups.n_groups < len(self.groups.codes):
            warn(
                "A certificate needs independent rows, but groups says that these "
                f"{len(self.groups.codes):,} rows belong to {self.groups.n_groups:,} "
                "people or other units. If a unit's rows are alike, the test is too "
                "easy to pass, and its confidence does not hold. Certify on one row "
                "for each unit.",
                UnreliableEstimateWarning,
            )
        rest, aside = hold_out(self.fit, fraction, rng, self.data.y, self.groups, False)
        return replace(self, fit=rest, choose=rest, certify=aside)

    def hold_out(
        self, fraction: float, rng: np.random.RandomState, stratify: bool = True
    ) -> "RowPlan":
        """Choose on a share of the rows, and fit on the others."""
        y = self.data.y
        fit, choose = hold_out(self.fit, fraction, rng, y, self.groups, stratify)
        return replace(self, fit=fit, choose=choose)

    def cross_fit(
        self, cv: Any, y: Array, rng: np.random.RandomState, checked: bool = True
    ) -> CrossFitting:
        """Return folds of the rows by the classes of `y`; a number means shuffled ones.

        If `checked`, some rows are kept from all folds to describe the returned model,
        unless a certificate is to do that.
        """
        X, rows, check = self.data.X, self.fit, self.fit[:0]
        seed = draw_seed(rng) if isinstance(cv, Integral) else None
        if checked and not len(self.certify):
            # Numbered as they appear, so that their spelling can't change a split.
            labels = pd.factorize(y)[0]
            fraction = min(_CHECK_FRACTION, _CHECK_SCALE / len(rows) ** 0.5)
            plenty = np.bincount(labels[rows]).min() >= _MIN_TO_STRATIFY
            rows, check = hold_out(rows, fraction, rng, labels, self.groups, plenty)
        if seed is None:
            splits = given_folds(cv, X, y, self.groups, rows)
        else:
            splits = shuffled_folds(int(cv), X, y, self.groups, rows, seed)
        return CrossFitting(splits, rows, check)
