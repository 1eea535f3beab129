"""What users store must open in every later release."""

import inspect
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder

from sklearn_fairens import (
    EPAFPruner,
    FairDecisionClassifier,
    FairDistillationClassifier,
    FairEnsembleClassifier,
    FairVotingClassifier,
    FaUCIClassifier,
    POAFPruner,
    inspection,
    metrics,
)
from sklearn_fairens._members import default_forest
from sklearn_fairens.criteria import (
    Difference,
    DiscriminativeRisk,
    Overall,
    Rate,
    Ratio,
)
from sklearn_fairens.inspection._audit._findings import AuditMethod
from sklearn_fairens.model_selection import best_within_limits
from sklearn_fairens.postprocessing import FrozenScore
from sklearn_fairens.postprocessing._calibration import Calibration
from sklearn_fairens.preprocessing import CausalResiduals

from ..inspection.audit.monitoring import bad_months, by_month

# Released pickles name these classes and hold these fields. Moving a class needs an
# alias in _utils/_migrations.py, and a renamed field a migration there.
RELEASED = {
    "_members._committee.Committee": "classes members parent soft steps weights",
    "_members._committee.EnsembleInput": """
        conversion feature_names_in_ n_features_in_
    """,
    "_members._committee.Member": "estimator features node_votes positions",
    "ensemble._base.PrunedVote": """
        _committee_ _sensitive_names_ classes_ estimators_ feature_names_in_
        n_features_in_ weights_
    """,
    "ensemble._epaf.EPAFPruner": """
        _committee_ _sensitive_names_ accuracy_weight change_probability classes_
        ensemble_error_ ensemble_unfairness_ error_ estimator estimators_
        feature_names_in_ max_alternatives max_estimators n_features_in_ n_jobs
        n_partitions perturbation pruned_estimator_ random_state sensitive_columns
        support_ unfairness_ validation_fraction verbose weights_
    """,
    "ensemble._fair_ensemble.FairEnsembleClassifier": """
        _committee_ _sensitive_names_ certification_fraction classes_ confidence
        error_ estimator estimators_ feature_names_in_ limits_ max_iter max_unfairness
        n_features_in_ n_folds n_iter_ n_jobs pos_label random_state sensitive_columns
        verbose weights_
    """,
    "ensemble._growing.HideColumns": "values",
    "ensemble._poaf.POAFPruner": """
        _committee_ _criterion_ _sensitive_names_ accuracy_weight change_probability
        classes_ ensemble_error_ ensemble_unfairness_ error_ estimator estimators_
        fairness feature_names_in_ limits_ max_alternatives max_estimators max_iter
        max_unfairness n_features_in_ n_iter_ n_jobs pareto_front_ perturbation
        pos_label pruned_estimator_ random_state search sensitive_columns support_
        unfairness_ validation_fraction verbose weights_
    """,
    "ensemble._voting.FairVotingClassifier": """
        _committee_ _sensitive_names_ accuracy_weight change_probability classes_ cv
        error_ estimators estimators_ fairness feature_names_in_ limits_
        max_alternatives max_unfairness n_features_in_ n_jobs named_estimators_
        perturbation pos_label random_state sensitive_columns unfairness_ voting
        weights weights_
    """,
    "metrics._bounds.OracleBounds": """
        c_tandem first_order margin_aware risk second_order
    """,
    "metrics._hfm._results.HFMResult": """
        avg avg_standard_error data_distance_avg data_distance_avg_standard_error
        data_distance_max max method model_distance_avg
        model_distance_avg_standard_error model_distance_max per_attribute ratio
    """,
    "metrics._hfm._results.SetDistanceResult": """
        avg avg_standard_error max method per_attribute
    """,
    "metrics._scorer.FairnessScorer": "metric params requests sensitive_columns",
    "model_selection._refit.BestWithinLimits": "at_least at_most score",
    "neural_network._fauci.FaUCIClassifier": """
        activation alpha alpha_ batch_size best_loss_ best_validation_score_ beta_1
        beta_2 classes_ coefs_ continuous early_stopping epsilon fairness
        fairness_weight feature_names_in_ group_weights hidden_layer_sizes intercepts_
        learning_rate_init loss_ loss_curve_ max_iter n_features_in_ n_iter_
        n_iter_no_change penalty_curve_ penalty_on pos_label random_state
        sensitive_columns shuffle temperature tol validation_fraction
        validation_scores_ verbose
    """,
}
# Fields since then. An old pickle must work without them, or be given them.
ADDED = {
    "ensemble._fair_ensemble.FairEnsembleClassifier": "cv limits loss loss_",
    "ensemble._poaf.POAFPruner": """
        _front_axis_ ensemble_loss_ limits loss loss_ refinement_strength voting
    """,
    "ensemble._growing.HideColumns": "sparse_width",
    "ensemble._epaf.EPAFPruner": "refinement_strength voting",
    "ensemble._voting.FairVotingClassifier": "limits loss loss_",
    "metrics._bounds.OracleBounds": "confidence",
    "model_selection._refit.BestWithinLimits": "limits",
    "neural_network._fauci.FaUCIClassifier": """
        _activation_ class_weight held_out_limits_ limits limits_
    """,
}
MIGRATED = {"_criterion_"}


def find(path):
    """Look a class up as pickle does."""
    module, _, name = f"sklearn_fairens.{path}".rpartition(".")
    return pickle.Unpickler(io.BytesIO()).find_class(module, name)


class Recorder(pickle.Pickler):
    def __init__(self, file):
        super().__init__(file)
        self.fields = {}

    def reducer_override(self, value):
        kind = value if inspect.isfunction(value) else type(value)
        if kind.__module__.startswith("sklearn_fairens."):
            self.fields.setdefault(kind, set()).update(vars(value))
        return NotImplemented


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_stored_layout_is_the_released_one(data):
    X, y = data
    forest, linear = RandomForestClassifier(4), LogisticRegression()
    limits = {"demographic_parity_difference": 0.1, "discriminative_risk": 0}
    models = [
        POAFPruner(forest, max_iter=1),
        EPAFPruner(forest),
        FairVotingClassifier([("forest", forest), ("linear", linear)], cv=2),
        FairEnsembleClassifier(linear, max_unfairness=limits, max_iter=2),
        FaUCIClassifier((4,), max_iter=2),
    ]
    models = [model.set_params(sensitive_columns="sex").fit(X, y) for model in models]
    others = [
        metrics.make_fairness_scorer("discriminative_risk", sensitive_columns="sex"),
        best_within_limits("accuracy"),
        metrics.oracle_bounds(models[0], X, sensitive_columns="sex"),
        metrics.hfm(X, y, 1 - y, sensitive_columns="sex"),
        metrics.set_distance(X, sensitive_columns="sex"),
    ]
    recorder = Recorder(file := io.BytesIO())
    recorder.dump((models, others))
    assert recorder.fields == {
        find(path): set(f"{fields} {ADDED.get(path, '')}".split()) - MIGRATED
        for path, fields in RELEASED.items()
    }

    opened, (scorer, *_) = pickle.loads(file.getvalue())
    for model, again in zip(models, opened, strict=True):
        assert_array_equal(again.predict_proba(X), model.predict_proba(X))
        assert scorer(again, X) == others[0](model, X)


@pytest.mark.parametrize("module", ["ensemble._defaults", "_members._defaults"])
def test_a_released_default_estimator_takes_a_blank_field(module):
    read = find(f"{module}.missing_as_nan")
    encoder = OneHotEncoder().fit(read(pd.DataFrame({"job": ["cook", None]})))
    blank = read(pd.DataFrame({"job": [float("nan")]}))
    assert encoder.transform(blank).toarray().tolist() == [[0, 1]]


# The same for the classes that later releases store.
SINCE = {
    "_selection._splits.CrossFitting": "check splits train",
    "_sensitive._attributes.Attribute": """
        codes counts levels missing name numeric positions suspect
    """,
    "_sensitive._hiding.HideColumns": "sparse_width values",
    "criteria._base.Limit": "at_least bound criterion",
    "criteria._gaps.Difference": "by each given min_share rate reference",
    "criteria._gaps.Ratio": "by each given min_share rate reference",
    "criteria._overall.Overall": "rate",
    "criteria._rates.Rate": "_terms factors name",
    "criteria._risk.DiscriminativeRisk": "by",
    "criteria._weighted.WeightedDifference": """
        by continuous given group_weights min_share rate reference
    """,
    "criteria._weighted.WeightedRatio": """
        by continuous given group_weights min_share rate reference
    """,
    "postprocessing._decision.FairDecisionClassifier": """
        _front_axis_ _hidden_ _limits_ _model_ _rule_ _scored_ _loss_ _pos_label_
        _confidence_
        _unlimited_rule_ certification_fraction keep_rows
        classes_ confidence cv error_ estimator estimators_ feature_names_in_
        group_estimator limits limits_ loss loss_ max_unfairness n_features_in_ n_jobs
        pos_label random_state sensitive_columns use_attribute
    """,
    "postprocessing._distillation.FairDistillationClassifier": """
        _hidden_ _read_columns_ _wrapping_ agreement_ certification_fraction classes_
        confidence cut_off_ cv error_ estimator feature_names_in_ group_estimator limits
        limits_ loss loss_ max_iter max_unfairness n_features_in_ n_iter_ n_jobs
        pos_label random_state sensitive_columns student student_ verbose
    """,
    "postprocessing._fitting.ScoredRows": """
        aside aside_rows attributes compared estimated folds hidden sample_weight seed
        selection truth labelled own_scores
    """,
    "postprocessing._groups.KnownGroups": "edges names positions table takes_missing",
    "postprocessing._model.JointModel": "calibration groups known scores",
    "postprocessing._model.Membership": "known probabilities",
    "postprocessing._calibration.Calibration": "own_share scale shifts",
    "postprocessing._frozen_score.FrozenScore": "classes source",
    "postprocessing._scores.RawUnit": "centre spread stretch",
    "postprocessing._scores.ScoreModel": "classes estimator stand_ins unit",
    "preprocessing._causal.CausalResiduals": """
        _attributes_ _equations_ _kept_ estimator estimators_ feature_names_in_
        n_features_in_ parents sensitive_columns
    """,
    "preprocessing._equation.Equation": "child estimator levels step",
    "_members._defaults.bin_columns": "",
    "_members._text.read_text": "",
    "postprocessing._groups.with_label": "",
}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_layout_of_what_came_since(data):
    X, y = data
    cost = Rate("cost", {"fn": 5}, {"tp": 1, "fn": 1})
    limits = [
        Difference(cost) <= 1,
        Ratio("precision") >= 0.5,
        Overall("accuracy") >= 0.5,
    ]
    weighted = {"weighted_demographic_parity": 0.5, "weighted_disparate_impact": 0.5}
    learner = LogisticRegression(class_weight={0: 1, 1: 9})
    model = FairDecisionClassifier(
        learner, sensitive_columns="sex", limits=limits, max_unfairness=weighted, cv=2
    )
    residuals = CausalResiduals({"proxy": ["sex"]}, sensitive_columns="sex").fit(X)
    recorder = Recorder(file := io.BytesIO())
    on_text = default_forest(X.assign(job="clerk"))
    student = FairDistillationClassifier(learner, sensitive_columns="sex").fit(X, y)
    recorder.dump(
        (
            model.fit(X, y),
            student,
            residuals,
            DiscriminativeRisk(),
            on_text,
            FrozenScore(0),
        )
    )
    assert recorder.fields == {
        find(path): set(fields.split()) for path, fields in SINCE.items()
    }
    assert_array_equal(pickle.loads(file.getvalue())[0].predict(X), model.predict(X))


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("inspection._bounds_display.BoundsDisplay", inspection.BoundsDisplay),
        (
            "inspection._pareto_display.ParetoFrontDisplay",
            inspection.ParetoFrontDisplay,
        ),
        ("inspection._rates_display.GroupRatesDisplay", inspection.GroupRatesDisplay),
        ("inspection._result.Audit", inspection.Audit),
        ("inspection._findings.Method", AuditMethod),
        ("postprocessing._scores.Calibration", Calibration),
    ],
)
def test_a_moved_class_is_found_where_it_was(path, kind):
    assert find(path) is kind


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_rule_with_its_settings_in_a_tuple_takes_new_limits(data):
    X, y = data
    settings = {"loss": "balanced_error", "pos_label": 0, "confidence": 0.8}
    model = FairDecisionClassifier(
        LogisticRegression(), sensitive_columns="sex", use_attribute=True, **settings
    ).fit(X, y)
    state = model.__getstate__()
    state["_settings_"] = tuple(state.pop(f"_{name}_") for name in settings)
    old = FairDecisionClassifier()
    old.__setstate__(state)
    limits = [Ratio("selection_rate") >= 0.7]
    pd.testing.assert_frame_equal(
        old.with_limits(limits).limits_, model.with_limits(limits).limits_
    )


def test_an_audit_without_its_samples_has_the_same_findings():
    """A released audit kept only its tables."""
    result = by_month(bad_months([11, 12], 0.3, np.random.default_rng(0)), "sex")
    old = pickle.loads(pickle.dumps(result))
    for name in set(vars(old._method)) & set(vars(AuditMethod)) - {"sequence"}:
        del vars(old._method)[name]
    tests = ["p_value", "z_score", "shortfall"]
    for table in old.by_group, old.by_stratum:
        table.drop(columns=tests, inplace=True)
    assert not old._method.samples
    assert old.findings[2] == result.findings[2]
    assert "months 11 and 12" in old.to_html()
