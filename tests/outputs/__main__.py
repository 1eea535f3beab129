"""The command line: record the cases, or compare two recordings."""

import argparse
import difflib
import multiprocessing
import os
import pickle
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def record(file, pattern):
    # The workers read these as they start.
    os.environ.update(MPLBACKEND="agg", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ.setdefault("PYTHONHASHSEED", "0")
    from . import recording

    # A failed run must not leave an older recording to be compared.
    file.unlink(missing_ok=True)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        names = [name for name in recording.all_cases() if re.search(pattern, name)]
        results = list(pool.map(recording.run, names))
    cases = {name: fields for name, (fields, _) in zip(names, results, strict=True)}
    file.write_bytes(pickle.dumps((pattern, cases)))
    fields = [field for case in cases.values() for field in case.values()]
    print(
        f"{len(cases)} cases ({sum('!error' in case for case in cases.values())} "
        f"raise), {len(fields)} fields, {sum(map(np.size, fields))} values, from",
        *{source for _, source in results},
    )
    return not cases


def difference(old, new):
    """Say how two fields differ, or nothing if they have the same bits."""
    if not isinstance(old, np.ndarray) or not isinstance(new, np.ndarray):
        if type(old) is type(new) and old == new:
            return ""
        lines = difflib.unified_diff(*(str(v).split("\n") for v in (old, new)), n=0)
        return "\n      ".join(["", *list(lines)[3:]]) or f"{old!r} -> {new!r}"
    if (old.dtype, old.shape) != (new.dtype, new.shape):
        return f"{old.dtype}{old.shape} -> {new.dtype}{new.shape}"
    if old.tobytes() == new.tobytes():
        return ""
    old, new = old.ravel(), new.ravel()
    bits = [side.view(np.uint8).reshape(old.size, -1) for side in (old, new)]
    changed = (bits[0] != bits[1]).any(axis=1)
    old, new = old[changed], new[changed]
    gaps = np.abs(old.astype(float) - new.astype(float))
    at = gaps.argmax()
    return (
        f"{len(gaps)} of {changed.size} differ, by up to {gaps[at]:.3g} "
        f"({old[at]} -> {new[at]})"
    )


def compare(*files):
    patterns, (old, new) = zip(
        *(pickle.loads(file.read_bytes()) for file in files), strict=True
    )
    names = [name for name in old | new if all(re.search(p, name) for p in patterns)]
    n_differing = 0
    for name in names:
        if name in old and name in new:
            one, other = old[name], new[name]
            found = {
                field: difference(*(c.get(field, "(absent)") for c in (one, other)))
                for field in one | other
            }
        else:
            found = {"case": f"only in {files[name in new]}"}
        if lines := [f"    {field}: {text}" for field, text in found.items() if text]:
            n_differing += 1
            print(name, *lines, sep="\n")
    scope = "".join(f", of those that match {p!r}" for p in set(patterns) if p)
    print(f"{n_differing} of {len(names)} cases differ{scope}")
    return n_differing > 0 or not names


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.outputs")
    commands = parser.add_subparsers(dest="command", required=True)
    recorder = commands.add_parser("record", help="run the cases and store the results")
    recorder.add_argument("file", type=Path)
    recorder.add_argument("pattern", nargs="?", default="")
    comparer = commands.add_parser("compare", help="fail unless all bits are the same")
    comparer.add_argument("files", type=Path, nargs=2)
    args = parser.parse_args()
    if args.command == "record":
        return record(args.file, args.pattern)
    return compare(*args.files)


if __name__ == "__main__":
    sys.exit(main())
