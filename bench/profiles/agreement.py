"""Compares the qnn and webgpu profiles with the real providers, on ONNX's node tests.

Neither needs a device: QNN compiles offline, and WebGPU gets a software adapter.
Every input but the first is made a constant, as weights and shapes are in real models.
With --list, each disagreement is printed.
"""

import argparse
import ctypes
import functools
import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
from onnx.backend.test.case.node import collect_testcases

from bench import harness
from kerf.onnx import plan

_MODULES = {"qnn": "onnxruntime_qnn", "webgpu": "onnxruntime_ep_webgpu"}
_OPSETS = range(17, 25)  # A case runs at the first of these in which it is valid.
_MOST_ELEMENTS = 200_000


def _use_providers_environment() -> None:
    ensure = harness.workspace() / "third_party/environments/ensure"
    prefix = Path(subprocess.check_output([ensure, "providers"], text=True).strip())
    sys.path.append(str(next(prefix.glob("lib/python3.*/site-packages"))))
    os.environ["VK_ICD_FILENAMES"] = str(next(prefix.glob("share/vulkan/icd.d/lvp*")))
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    ctypes.CDLL(str(prefix / "lib/libvulkan.so.1"))


def _at_a_common_opset(model: onnx.ModelProto) -> bool:
    model.ir_version = 10
    for opset in _OPSETS:
        model.opset_import[0].version = opset
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
            continue
        return True
    return False


def one_node_models() -> Iterator[tuple[str, onnx.ModelProto]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases()
    for case in cases:
        model = case.model
        if not model or not case.data_sets or "expanded" in case.name:
            continue
        graph = model.graph
        if len(graph.node) != 1 or graph.node[0].domain or not graph.input:
            continue
        values = [
            onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v
            for v in case.data_sets[0][0]
        ]
        if not all(isinstance(v, (np.ndarray, np.generic)) for v in values):
            continue
        if sum(v.size for v in values) > _MOST_ELEMENTS:
            continue
        for info, value in zip(graph.input[1:], values[1:], strict=True):
            graph.initializer.append(
                onnx.numpy_helper.from_array(np.asarray(value), info.name)
            )
        del graph.input[1:]
        if _at_a_common_opset(model):
            yield case.name, model


class Provider:
    def __init__(self, backend: str) -> None:
        module = importlib.import_module(_MODULES[backend])
        self._name = module.get_ep_name()
        ort.register_execution_provider_library(self._name, module.get_library_path())
        self._devices = [d for d in ort.get_ep_devices() if d.ep_name == self._name]
        if not self._devices:
            raise RuntimeError(f"{self._name} found no device to run on")
        self._options = {}
        if backend == "qnn":  # A Snapdragon 8 Gen 3.
            path = module.get_qnn_htp_path()
            self._options = {"backend_path": path, "soc_model": "57", "htp_arch": "75"}
        # The provider starts afresh, slowly, whenever it has no session.
        self._last_session: ort.InferenceSession | None = None

    def takes(self, path: Path) -> bool:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_provider_for_devices(self._devices, self._options)
        try:
            session = ort.InferenceSession(path, options, enable_fallback=0)
        except Exception:  # ONNX Runtime's errors have no narrower common base.
            return False
        self._last_session = session
        parts = session.get_provider_graph_assignment_info()
        return bool(parts) and all(part.ep_name == self._name for part in parts)


_provider = functools.cache(Provider)


def _takes(backend: str, path: Path) -> bool:
    return _provider(backend).takes(path)


def verdicts(backend: str, paths: list[Path]) -> Iterator[bool]:
    """Asks in a child process, as some cases crash a provider: a refusal."""
    asked = 0
    while asked < len(paths):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            try:
                for path in paths[asked:]:
                    asked += 1
                    yield child.submit(_takes, backend, path).result()
            except BrokenProcessPool:
                yield False


def compare(backend: str, paths: list[Path], list_them: bool) -> list[object]:
    counts: Counter[str] = Counter()
    for path, taken in zip(paths, verdicts(backend, paths), strict=True):
        report = plan(path, backend=backend, min_nodes=1)
        if not report.summary.live_nodes:
            continue
        if taken == (not report.fallbacks):
            outcome = "agree"
        elif report.fallbacks:
            outcome = "wrongly unsupported"
        else:
            outcome = "caveat" if report.caveats else "wrongly supported"
        counts[outcome] += 1
        if list_them and outcome != "agree":
            print(f"{backend}: {path.stem}: {outcome}", file=sys.stderr)
    return [
        backend,
        counts.total(),
        f"{counts['agree'] / counts.total():.1%}",
        counts["wrongly unsupported"],
        counts["wrongly supported"],
        counts["caveat"],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--list", action="store_true")
    list_them = parser.parse_args().list
    _use_providers_environment()
    ort.set_default_logger_severity(4)
    with tempfile.TemporaryDirectory() as scratch:
        paths = []
        for name, model in one_node_models():
            paths.append(Path(scratch, f"{name}.onnx"))
            onnx.save(model, paths[-1])
        rows = [compare(backend, paths, list_them) for backend in _MODULES]
    harness.print_table(
        [
            "Profile",
            "Cases",
            "Agree",
            "Wrongly unsupported",
            "Wrongly supported",
            "Refused, as a caveat warned",
        ],
        rows,
    )


if __name__ == "__main__":
    main()
