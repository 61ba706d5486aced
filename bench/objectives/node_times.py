"""How well estimated node times rank against those that ONNX Runtime measures."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bench import harness, models
from kerf.onnx import plan

MODELS = ["resnet50", "bert_base", "minilm"]
RUNS = 7


def profile(model: Path, folder: str) -> tuple[str, dict[str, int]]:
    """Runs a batch of 1 and length 128. Returns the profile, and the sizes."""
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = f"{folder}/profile"
    options.intra_op_num_threads = 1
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model, options)
    sizes: dict[str, int] = {}
    feeds = {}
    for value in session.get_inputs():
        shape = [
            dim if isinstance(dim, int) else sizes.setdefault(dim, 128 if axis else 1)
            for axis, dim in enumerate(value.shape)
        ]
        feeds[value.name] = np.ones(shape, "int64" if "int" in value.type else "f")
    for _ in range(RUNS):
        session.run(None, feeds)
    return session.end_profiling(), sizes


def host_times(model: Path, measured: bool, **flags: Any) -> dict[str, float]:
    latency = plan(model, supported=".*", objective="latency", **flags).latency
    assert latency is not None
    return {n.node: n.host_us for n in latency.nodes if n.measured == measured}


def ranks(values: list[float]) -> NDArray[np.float64]:
    """Ties share the mean of their ranks."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(counts) - counts / 2, np.float64)[which]


def spearman(estimated: dict[str, float], measured: dict[str, float]) -> str:
    pair = ranks([estimated[node] for node in measured]), ranks([*measured.values()])
    return f"{np.corrcoef(*pair)[0, 1]:.2f}"


def compare(name: str) -> list[object]:
    model = models.path(name)
    with tempfile.TemporaryDirectory() as folder:
        times, dims = profile(model, folder)
        measured = host_times(model, measured=True, dim=dims, node_times=times)
    estimated = host_times(model, measured=False, dim=dims)
    return [name, len(measured), spearman(estimated, measured)]


if __name__ == "__main__":
    harness.print_table(
        ["Model", "Nodes", "Spearman"],
        [compare(name) for name in sys.argv[1:] or MODELS],
    )
