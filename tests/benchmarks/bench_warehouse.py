"""An audit of 100 million rows in Parquet, against each engine's own group_by.

For its peak memory, each job runs in a process of its own. For the times, they take
turns in one, so that a slow spell of the machine falls on both.
"""

import logging
import multiprocessing
import resource
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from timeit import timeit

import dask.dataframe as dd
import duckdb
import numpy as np
import polars as pl
from distributed import Client, LocalCluster

from sklearn_fairens.criteria import Ratio
from sklearn_fairens.inspection import audit

from .measure import show

KEYS = ["sex", "race", "month", "y", "approved"]
N_FILES, FILE_ROWS = 50, 2_000_000


def write(folder):
    rng = np.random.default_rng(0)
    sexes = pl.Series(["female", "male"])
    races = pl.Series(["Asian", "Black", "Hispanic", "White", "Other", None])
    for i in range(N_FILES):
        columns = {
            "sex": sexes.gather(rng.integers(2, size=FILE_ROWS)),
            "race": races.gather(rng.integers(6, size=FILE_ROWS)),
            "month": rng.integers(1, 13, FILE_ROWS, dtype=np.int8),
            "y": rng.random(FILE_ROWS) < 0.4,
            "approved": rng.random(FILE_ROWS) < 0.3,
            "unread": rng.random(FILE_ROWS, dtype=np.float32),
        }
        pl.DataFrame(columns).write_parquet(Path(folder) / f"{i}.parquet")


@contextmanager
def polars_engine(files):
    frame = pl.scan_parquet(files)
    yield frame, lambda: frame.group_by(KEYS).len().collect()


@contextmanager
def duckdb_engine(files):
    duckdb.execute("SET enable_progress_bar = false")
    frame, keys = duckdb.read_parquet(files), ", ".join(KEYS)
    yield frame, lambda: frame.aggregate(f"{keys}, count(*)", keys).fetchall()


@contextmanager
def dask_engine(files):
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, silence_logs=logging.ERROR, **options) as cluster,
        Client(cluster),
    ):
        frame = dd.read_parquet(files)
        # By default Dask shuffles, which is slower for so few groups.
        yield (
            frame,
            lambda: frame.groupby(KEYS, dropna=False).size(split_out=1).compute(),
        )


def audit_of(frame):
    result = audit(
        "y",
        "approved",
        data=frame,
        sensitive_features=["sex", "race"],
        given="month",
        limits=Ratio("selection_rate", by="sex", each="month") >= 0.8,
    )
    assert result.by_group.loc["sex", "count"].sum() == N_FILES * FILE_ROWS


def run(engine, files, names, n_runs):
    """Return each job's median seconds, and the most megabytes that this held."""
    warnings.simplefilter("ignore", UserWarning)
    with engine(files) as (frame, group_by):
        jobs = {"group_by": group_by, "audit": partial(audit_of, frame)}
        runs = [[timeit(jobs[name], number=1) for name in names] for _ in range(n_runs)]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return np.median(runs, axis=0), peak


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(engines):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        apart(write, folder)
        for name in engines:
            engine, files = globals()[f"{name}_engine"], f"{folder}/*.parquet"
            _, own_peak = apart(run, engine, files, ["group_by"], 1)
            _, peak = apart(run, engine, files, ["audit"], 1)
            (own_seconds, seconds), _ = apart(
                run, engine, files, ["group_by", "audit"], 5
            )
            rows.append(
                {
                    "engine": name,
                    "group_by, s": own_seconds,
                    "audit, s": seconds,
                    "times": seconds / own_seconds,
                    "group_by, MB": own_peak,
                    "audit, MB more": peak - own_peak,
                }
            )
    show(f"{N_FILES * FILE_ROWS:,} rows in Parquet", rows)


if __name__ == "__main__":
    main(sys.argv[1:] or ["polars", "dask", "duckdb"])
