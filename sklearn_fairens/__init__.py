"""Measure and reduce unfairness in scikit-learn classifiers."""

from . import (
    criteria,
    datasets,
    exceptions,
    inspection,
    metrics,
    model_selection,
    preprocessing,
)
from ._utils import register_aliases
from .ensemble import (
    EPAFPruner,
    FairEnsembleClassifier,
    FairVotingClassifier,
    POAFPruner,
)
from .neural_network import FaUCIClassifier
from .postprocessing import FairDecisionClassifier, FairDistillationClassifier

register_aliases()

__version__ = "0.1.0"
__all__ = [
    "EPAFPruner",
    "FaUCIClassifier",
    "FairDecisionClassifier",
    "FairDistillationClassifier",
    "FairEnsembleClassifier",
    "FairVotingClassifier",
    "POAFPruner",
    "criteria",
    "datasets",
    "exceptions",
    "inspection",
    "metrics",
    "model_selection",
    "preprocessing",
]
