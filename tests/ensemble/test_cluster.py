"""Partitioned pruning on a real Dask cluster, on loopback."""

import os
from pathlib import Path

import joblib
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from sklearn_fairens import EPAFPruner
from sklearn_fairens.datasets import make_biased_classification

from ..sizes import long_only


class Witness(TransformerMixin, BaseEstimator):
    """Notes each worker that predicts, and ends the first to find an `end` file."""

    def __init__(self, folder, owner):
        self.folder = folder
        self.owner = owner

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        if os.getpid() != self.owner:
            Path(self.folder, f"worker-{os.getpid()}").touch()
            try:
                Path(self.folder, "end").unlink()
            except FileNotFoundError:
                return X
            os._exit(1)
        return X


@pytest.fixture
def client():
    with (
        LocalCluster(
            2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@long_only
def test_a_cluster_gives_the_serial_selection_even_if_a_worker_ends(client, tmp_path):
    X, y = make_biased_classification(20_000, random_state=0)
    forest = RandomForestClassifier(60, max_depth=8, max_samples=500, random_state=0)
    frozen = FrozenEstimator(
        make_pipeline(Witness(tmp_path, os.getpid()), forest).fit(X, y)
    )
    pruner = EPAFPruner(
        frozen, sensitive_columns=["sex", "race"], n_partitions=6, random_state=0
    )
    serial = clone(pruner).fit(X, y)
    assert not list(tmp_path.iterdir())

    def assert_same_on_the_cluster():
        with joblib.parallel_config(backend="dask"):
            pruner.fit(X, y)
        assert_array_equal(pruner.support_, serial.support_)
        assert pruner.ensemble_unfairness_ == serial.ensemble_unfairness_

    assert_same_on_the_cluster()
    assert len(list(tmp_path.glob("worker-*"))) == 2
    logs = client.run(lambda dask_worker: list(dask_worker.transfer_incoming_log))
    received = [
        [
            key
            for entry in log
            for key in entry["keys"]
            if key.startswith("fairens-data")
        ]
        for log in logs.values()
    ]
    # One worker has the data from the client, and the other from that one.
    assert sorted(map(len, received)) == [0, 1]

    (tmp_path / "end").touch()
    assert_same_on_the_cluster()
    assert not (tmp_path / "end").exists()


def test_a_cluster_with_one_thread_in_all(data):
    pruner = EPAFPruner(
        RandomForestClassifier(20, min_samples_leaf=5),
        sensitive_columns="sex",
        n_partitions=2,
        random_state=0,
    )
    serial = clone(pruner).fit(*data)
    with (
        LocalCluster(
            1,
            threads_per_worker=1,
            processes=False,
            protocol="tcp://",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        pruner.fit(*data)
    assert_array_equal(pruner.support_, serial.support_)
    assert pruner.ensemble_unfairness_ == serial.ensemble_unfairness_
