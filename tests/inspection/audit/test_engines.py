"""Every engine, and a table of counts, gives the tables of the rows in pandas."""

import datetime

import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster
from pandas.testing import assert_frame_equal

from sklearn_fairens.criteria import Difference, Rate, Ratio
from sklearn_fairens.inspection import audit
from sklearn_fairens.inspection._audit._input import _engines

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TABLES = "by_group", "summary", "limits", "by_stratum", "left_out"
LAZY = {
    "lazy polars": lambda rows: pl.from_pandas(rows).lazy(),
    "duckdb": lambda rows: duckdb.from_arrow(pa.Table.from_pandas(rows)),
    "dask": lambda rows: dd.from_pandas(rows, npartitions=3),
}
EAGER = {
    "pandas": lambda rows: rows,
    "polars": pl.from_pandas,
    "pyarrow": pa.Table.from_pandas,
}
ENGINES = EAGER | LAZY
every_engine = pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
LIMITS = [
    Ratio("selection_rate", by="sex", each="month") >= 0.8,
    Difference("false_positive_rate", by="race") <= 0.1,
]
OPTIONS = {"limits": LIMITS, "unknown": "Declined", "min_share": 0.05}


@pytest.fixture(scope="module")
def rows():
    rng, n_rows = np.random.default_rng(0), 3000
    races = np.array(["a", "b", "rare", "Declined", None], dtype=object)
    rows = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], n_rows),
            "race": rng.choice(races, n_rows, p=[0.5, 0.37, 0.03, 0.05, 0.05]),
            "month": pd.array(rng.choice([9, 10, 11, None], n_rows), "Int64"),
            "y": rng.choice(["no", "yes"], n_rows),
            # Quarters add up exactly in any order.
            "weight": rng.integers(0, 12, n_rows) / 4,
        }
    )
    is_said = rng.random(n_rows) < np.where(rows.sex == "f", 0.3, 0.5)
    return rows.assign(said=np.where(is_said, "yes", "no"))


def of_columns(rows, weights=None, counts=None):
    return audit(
        rows.y,
        rows.said,
        sensitive_features=rows[["sex", "race"]],
        given=rows.month,
        sample_weight=rows.get(weights),
        counts=rows.get(counts),
        **OPTIONS,
    )


def of_frame(data, weights=None, counts=None):
    return audit(
        "y",
        "said",
        data=data,
        sensitive_features=["sex", "race"],
        given="month",
        sample_weight=weights,
        counts=counts,
        **OPTIONS,
    )


def assert_same(result, expected):
    for name in TABLES:
        if (table := getattr(expected, name)) is not None:
            assert_frame_equal(getattr(result, name), table, check_exact=True)
    assert result.findings == expected.findings


@pytest.fixture(scope="module")
def expected(rows):
    return {weights: of_columns(rows, weights) for weights in (None, "weight")}


@pytest.fixture(scope="module")
def aggregated(rows):
    """As SQL returns it, and with a combination that nobody has."""
    table = rows.groupby(list(rows), dropna=False).size().reset_index(name="n")
    nobody = table.head(1).assign(race="nobody", weight=99.0, n=0)
    return pd.concat([table, nobody], ignore_index=True)


@every_engine
@pytest.mark.parametrize("weights", [None, "weight"])
def test_an_engine_gives_the_tables_of_the_rows(rows, expected, engine, weights):
    assert_same(of_frame(engine(rows), weights), expected[weights])


@every_engine
def test_an_engine_reads_counts(aggregated, expected, engine):
    assert_same(of_frame(engine(aggregated), "weight", "n"), expected["weight"])


@pytest.mark.parametrize("weights", [None, "weight"])
def test_counts_give_the_tables_of_the_rows(aggregated, expected, weights):
    assert_same(of_columns(aggregated, weights, "n"), expected[weights])


def test_counting_changes_nothing_but_the_time(rows, expected):
    """A function in metrics makes the audit keep its rows."""
    kept = audit(
        rows.y,
        rows.said,
        sensitive_features=rows[["sex", "race"]],
        given=rows.month,
        sample_weight=rows.weight,
        metrics={"rows": lambda y_true, y_pred, sample_weight: len(y_true)},
        **OPTIONS,
    )
    counted = expected["weight"]
    assert kept.by_group["rows"].tolist() == counted.by_group["count"].tolist()
    assert_frame_equal(kept.by_group.drop(columns="rows"), counted.by_group)
    for name in TABLES[1:]:
        assert_frame_equal(getattr(kept, name), getattr(counted, name))


def test_a_cluster_counts_files(rows, expected, tmp_path):
    dd.from_pandas(rows, npartitions=4).to_parquet(tmp_path)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=1, **options) as cluster, Client(cluster):
        result = of_frame(dd.read_parquet(tmp_path), "weight")
    assert_same(result, expected["weight"])


@every_engine
def test_other_types_of_column(engine):
    rng, n_rows = np.random.default_rng(0), 400
    days = pd.date_range("2026-01-30", periods=3)
    rows = pd.DataFrame(
        {
            "day": rng.choice(days, n_rows),
            "grade": pd.Categorical(rng.choice(["x", "y", None], n_rows), list("xyz")),
            "code": rng.choice([1.0, 2.0, np.nan], n_rows),
            "said": rng.random(n_rows) < 0.4,
        }
    )
    result = audit(
        None,
        "said",
        data=engine(rows),
        sensitive_features=["grade", "code"],
        given="day",
    )
    columns = rows[["grade", "code"]]
    assert_same(
        result, audit(None, rows.said, sensitive_features=columns, given=rows.day)
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_polars_has_two_kinds_of_missing_value_and_its_own_types(lazy):
    said = [0, 1, 1, 0, 1] * 60
    days = [datetime.date(2026, 1, 1 + i % 2) for i in range(300)]
    codes = [1.0] * 120 + [2.0] * 120 + [None, np.nan] * 30
    frame = pl.DataFrame({"said": said, "day": days, "code": codes})
    data = frame.lazy() if lazy else frame
    result = audit(None, "said", data=data, sensitive_features="code", given="day")
    columns = {"code": np.array(codes, dtype=float), "day": days}
    assert_same(result, audit(None, said, sensitive_features=columns, given="day"))
    assert result.by_group["count"].tolist() == [120, 120, 60]


@pytest.mark.parametrize("engine", ["pyarrow", "polars", "lazy polars", "dask"])
def test_files_with_categories_of_their_own(engine, tmp_path):
    parts = [
        pd.DataFrame({"g": pd.Categorical(groups * 40), "said": [0, 1, 1, 1] * 20})
        for groups in (["a", "b"], ["c", "b"])
    ]
    for i, part in enumerate(parts):
        part.to_parquet(tmp_path / f"{i}.parquet")
    data = {
        "pyarrow": lambda: pq.read_table(tmp_path),
        "polars": lambda: pl.from_arrow(pq.read_table(tmp_path)),
        "lazy polars": lambda: pl.scan_parquet(tmp_path / "*"),
        "dask": lambda: dd.read_parquet(tmp_path),
    }[engine]()
    options = {"y_true": None, "y_pred": "said", "sensitive_features": "g"}
    assert_same(audit(data=data, **options), audit(data=pd.concat(parts), **options))


@every_engine
def test_ordered_categories_keep_their_order(engine):
    seasons = ["spring", "summer", "autumn"]
    rows = pd.DataFrame(
        {
            "season": pd.Categorical(np.repeat(seasons, 400), seasons, ordered=True),
            "g": ["a", "b"] * 600,
            "said": [0, 0, 1, 1] * 200 + [0, 1] * 200,
        }
    )
    data = engine(rows)
    if "polars" in type(data).__module__:
        data = data.cast({"season": pl.String}).cast({"season": pl.Enum(seasons)})
    elif "duckdb" in type(data).__module__:
        data = duckdb.from_df(rows)
    result = audit(None, "said", data=data, sensitive_features="g", given="season")
    assert "The change began in season autumn, and lasts to the end" in repr(result)


@every_engine
def test_names_that_an_engine_would_parse(rows, engine):
    said, sex, weight = "^s.*$", 'applicant."sex"', "*"
    odd = rows.rename(columns={"said": said, "sex": sex, "weight": weight})
    options = {"sensitive_features": sex, "sample_weight": weight}
    assert_same(
        audit(None, said, data=engine(odd), **options),
        audit(None, said, data=odd, **options),
    )


def test_pandas_periods_in_pyarrow(rows):
    rows = rows.assign(
        month=pd.period_range("2026-01", periods=3, freq="M").repeat(1000),
    )
    options = {"sensitive_features": "sex", "given": "month"}
    result = audit(None, "said", data=pa.Table.from_pandas(rows), **options)
    assert_same(result, audit(None, "said", data=rows, **options))
    nested = pl.DataFrame({"said": [0, 1], "band": [{"left": 0}, {"left": 1}]})
    with pytest.raises(ValueError, match="'band' holds Struct.*Cast it to text"):
        audit(None, "said", data=nested, sensitive_features="band")


@pytest.mark.parametrize("engine", EAGER.values(), ids=EAGER)
def test_a_frame_in_memory_gives_its_rows(rows, engine):
    result = audit(
        "y", "said", y_score="weight", data=engine(rows), sensitive_features="sex"
    )
    columns = {"y_score": rows.weight, "sensitive_features": rows[["sex"]]}
    assert_same(result, audit(rows.y, rows.said, **columns))


@pytest.mark.parametrize("engine", LAZY.values(), ids=LAZY)
def test_a_lazy_frame_refuses_what_needs_rows(rows, engine):
    named = {"data": engine(rows), "sensitive_features": "sex"}
    for name, value in {
        "y_score": "weight",
        "group_probabilities": "weight",
        "metrics": lambda y_true, y_pred: 0,
    }.items():
        with pytest.raises(ValueError, match=f"{name} needs the rows.*collect"):
            audit("y", "said", **named, **{name: value})
    errors = Rate("errors", {"fp": 1}, {"fp": 1, "tp": 1})
    assert "errors" in audit("y", "said", **named, metrics=errors).by_group


@every_engine
@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("sample_weight", np.nan),
        ("sample_weight", -0.25),
        ("counts", np.nan),
        ("counts", 0.5),
        ("counts", -1),
        ("counts", 2.0**62),
    ],
)
def test_a_sum_hides_no_bad_number(engine, argument, value):
    rows = pd.DataFrame({"g": list("aabb") * 9, "said": [0, 1] * 18, "n": 9.0})
    rows.loc[[0, 4], "n"] = value
    with pytest.raises(ValueError, match=argument):
        audit(
            None, "said", data=engine(rows), sensitive_features="g", **{argument: "n"}
        )


@every_engine
def test_errors_name_the_cause(rows, engine):
    data = engine(rows)
    with pytest.raises(ValueError, match=r"'Sex', which is not a column.*\['sex'"):
        audit(None, "said", data=data, sensitive_features="Sex")
    with pytest.raises(ValueError, match="y_pred is .* it takes the name of a column"):
        audit(None, rows.said, data=data, sensitive_features="sex")
    with pytest.raises(ValueError, match="y_pred.* missing"):
        audit(None, "month", data=data, sensitive_features="sex")
    with pytest.raises(ValueError, match="sample_weight.* number"):
        audit(None, "said", data=data, sensitive_features="sex", sample_weight="y")
    with pytest.raises(ValueError, match="no rows|empty"):
        audit(None, "said", data=engine(rows[:0]), sensitive_features="sex")


def test_only_so_many_combinations_come_back(rows, monkeypatch):
    monkeypatch.setattr(_engines, "_MAX_COMBINATIONS", 20)
    with pytest.raises(ValueError, match="over 20 combinations.*not IDs"):
        audit(None, "said", data=LAZY["duckdb"](rows), sensitive_features="weight")


def test_data_must_be_a_frame():
    with pytest.raises(TypeError, match="a frame of pandas, polars"):
        audit(None, "said", data="decisions.parquet", sensitive_features="sex")
