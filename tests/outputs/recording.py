"""Run a case, and flatten its results into texts and arrays of numbers."""

import io
import re
import traceback
import warnings
from collections.abc import Mapping
from contextlib import redirect_stdout
from functools import cache, partial
from pathlib import Path
from types import FunctionType, MethodType

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import sklearn_fairens
from sklearn_fairens import criteria, inspection

from . import estimators, measures, messages, tables

HERE = str(Path(__file__).parent)
# Private paths, addresses, timings, and the order in which a set prints.
UNSTABLE = {
    r"sklearn_fairens(\.\w+)*\._[\w.]+": "<private>",
    r"0x[0-9a-f]{6,}": "<address>",
    r"\(\d+\.\d s\)": "(<time>)",
    r"(?<=among \{)[^}]*": lambda found: ", ".join(sorted(found[0].split(", "))),
}


@cache
def all_cases():
    modules = estimators, tables, measures, messages
    pairs = [pair for module in modules for each in module.CASES for pair in each()]
    assert len(dict(pairs)) == len(pairs), "Two cases have one name."
    return dict(pairs)


def run(name):
    """Return a case's fields, and where the package that gave them is."""
    case = all_cases()[name]
    # What `random_state=None` draws from. Its last state shows any stray draw.
    np.random.seed(0)  # noqa: NPY002
    with joblib.parallel_config(backend="threading"):
        fields = dict(flatten(case))
    plt.close("all")
    fields["!next global draw"] = np.random.random(1)  # noqa: NPY002
    return fields, sklearn_fairens.__file__


def stable(text):
    for pattern, replacement in UNSTABLE.items():
        text = re.sub(pattern, replacement, text)
    return text


def public_name(kind):
    """Name a class, or for a private one of the package its public bases."""
    exported = vars(criteria) | vars(inspection) | vars(sklearn_fairens.exceptions)
    if kind.__module__.startswith("sklearn_fairens") and kind.__name__ not in exported:
        return " & ".join(map(public_name, kind.__bases__))
    return kind.__name__


def call(function, path):
    """Yield what a function returns or raises, warns of and prints."""
    said = []

    def note(message, category, filename, lineno, *_):
        stack = traceback.extract_stack()[:-1]
        ours = [(f.filename, f.lineno) for f in stack if f.filename.startswith(HERE)]
        place = "at the caller" if [(filename, lineno)] == ours[-1:] else "elsewhere"
        said.append(f"{public_name(category)} {place}: {message}")

    with warnings.catch_warnings(), redirect_stdout(io.StringIO()) as printed:
        warnings.simplefilter("always")
        warnings.showwarning = note
        try:
            result = function()
        except Exception as error:
            result = None
            yield f"{path}!error", stable(f"{public_name(type(error))}: {error}")
    for kind, text in ("warnings", "\n".join(said)), ("printed", printed.getvalue()):
        if text:
            yield f"{path}!{kind}", stable(text)
    yield from flatten(result, path)


def flatten(value, path=""):
    """Yield the path and the content of each field."""
    if isinstance(value, FunctionType | MethodType | partial):
        yield from call(value, path)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        yield path, np.array(value)
    elif isinstance(value, np.ndarray):
        items = "\n".join(map(repr, value.ravel().tolist()))
        yield path, stable(f"{value.dtype}{value.shape}\n{items}")
    elif isinstance(value, str):
        yield path, stable(repr(value).replace("\\n", "\n"))
    elif value is None or isinstance(value, int | np.integer | np.bool_ | bytes):
        yield path, repr(value)
    elif isinstance(value, float | np.floating):
        yield f"{path}:{type(value).__name__}", np.array(value)
    else:
        content = parts(value)
        yield f"{path}:type", f"{public_name(type(value))} of {list(content)}"
        for key, part in content.items():
            yield from flatten(part, f"{path}/{key}")


def parts(value):
    if isinstance(value, Mapping):
        return value
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, pd.DataFrame):
        about = {"(index)": value.index, "(columns)": value.columns}
        columns = {f"{i} {k}": v.array for i, (k, v) in enumerate(value.items())}
        return about | {"(attrs)": value.attrs} | columns
    if isinstance(value, pd.Series):
        return {"name": value.name, "index": value.index, "values": value.array}
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        about = repr((value.dtype, getattr(value, "names", None)))
        return {"about": about, "values": np.asarray(value)}
    if isinstance(value, pl.DataFrame):
        return {"schema": str(value.schema), "values": value.to_numpy()}
    if sparse.issparse(value):
        return {"values": value.toarray()}
    if isinstance(value, np.random.RandomState):
        return {"next draw": value.random_sample()}
    raise TypeError(f"A case must turn {type(value)} into what it does.")
