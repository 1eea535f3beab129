"""Fair decisions from the scores of any model."""

from ._decision import FairDecisionClassifier
from ._distillation import FairDistillationClassifier
from ._frozen_score import FrozenScore

__all__ = ["FairDecisionClassifier", "FairDistillationClassifier", "FrozenScore"]
