"""Run exported models as a server would: elsewhere, or in ONNX."""

import pickle
import subprocess
import sys

import numpy as np

_SERVER = """
import pickle, sys
sys.modules["sklearn_fairens"] = sys.modules["imblearn"] = None
cases = pickle.load(sys.stdin.buffer)
pickle.dump([model.predict(X) for model, X in cases], sys.stdout.buffer)
"""


def labels_without_the_package(cases):
    """Return each model's labels for its rows, from a process that can't import it."""
    served = subprocess.check_output(
        [sys.executable, "-c", _SERVER], input=pickle.dumps(list(cases))
    )
    return pickle.loads(served)


def onnx_outputs(model, X):
    """Return the labels and probabilities for a frame of text and float32 columns."""
    from onnxruntime import InferenceSession
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    is_number = {name: X[name].dtype == np.float32 for name in X}
    types = [
        (name, (FloatTensorType if is_number[name] else StringTensorType)([None, 1]))
        for name in X
    ]
    graph = to_onnx(model, initial_types=types, options={"zipmap": False})
    session = InferenceSession(
        graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    return session.run(None, {name: X[[name]].to_numpy() for name in X})
