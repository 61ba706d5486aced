"""Asks the real QNN and WebGPU providers, in a child process that may crash.

Neither needs a device: QNN compiles offline, and WebGPU gets a software adapter.
"""

import ctypes
import functools
import importlib
import multiprocessing
import os
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

import onnx
import onnxruntime as ort

from bench.zoo import truth

MODULES = {"qnn": "onnxruntime_qnn", "webgpu": "onnxruntime_ep_webgpu"}
ABORTS = "the provider aborts"
LAYOUT = "NHWC"  # In the error of a node that is claimed only until it is converted.
_PATIENCE_SECONDS = 120

Feeds = dict[str, Any]


@dataclass
class Answer:
    error: str = ""  # Empty if the model loads, and runs where it can.
    # The name and operator of each node, after the runtime's rewrites.
    device: list[tuple[str, str]] = field(default_factory=list)
    host: list[tuple[str, str]] = field(default_factory=list)
    partitions: int = 0


def use_environment() -> None:
    """Makes the providers importable, and gives WebGPU a software adapter."""
    prefix = truth.use_providers()
    os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
    ctypes.CDLL(str(prefix / "lib/libvulkan.so.1"))


def session_options(optimise: bool) -> ort.SessionOptions:
    options = ort.SessionOptions()
    if not optimise:
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return options


class _Provider:
    def __init__(self, backend: str) -> None:
        module = importlib.import_module(MODULES[backend])
        self._name = module.get_ep_name()
        ort.register_execution_provider_library(self._name, module.get_library_path())
        self._devices = [d for d in ort.get_ep_devices() if d.ep_name == self._name]
        if not self._devices:
            raise RuntimeError(f"{self._name} found no device to run on")
        self._runs = backend != "qnn"
        self._options = {}
        if backend == "qnn":  # A Snapdragon 8 Gen 3.
            path = module.get_qnn_htp_path()
            self._options = {"backend_path": path, "soc_model": "57", "htp_arch": "75"}
        # The provider starts afresh, slowly, whenever it has no session.
        self._last_session: ort.InferenceSession | None = None

    def answer(self, model: bytes, feeds: Feeds | None, optimise: bool) -> Answer:
        options = session_options(optimise)
        options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        options.add_provider_for_devices(self._devices, self._options)
        answer = Answer()
        try:
            session = ort.InferenceSession(model, options, enable_fallback=0)
            self._last_session = session
            for part in session.get_provider_graph_assignment_info():
                taken = part.ep_name == self._name
                answer.partitions += taken
                side = answer.device if taken else answer.host
                side += [(node.name, node.op_type) for node in part.get_nodes()]
            if self._runs and feeds is not None:
                session.run(None, feeds)
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            answer.error = str(error) or "failed"
        return answer


def _serve(backend: str, pipe: Connection, parents_end: Connection) -> None:
    parents_end.close()
    ort.set_default_logger_severity(4)
    provider = _Provider(backend)
    pipe.send(None)
    silence = os.open(os.devnull, os.O_WRONLY)  # QNN's compiler prints its progress.
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    while True:
        pipe.send(provider.answer(*pipe.recv()))


@functools.cache
def _child(backend: str) -> tuple[multiprocessing.process.BaseProcess, Connection]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(backend, theirs, ours), daemon=True)
    process.start()
    theirs.close()
    ours.recv()  # A provider that cannot start must not pass for one that aborts.
    return process, ours


def ask(
    backend: str, model: onnx.ModelProto, feeds: Feeds | None, optimise: bool
) -> Answer:
    process, pipe = _child(backend)
    pipe.send((model.SerializeToString(), feeds, optimise))
    try:
        if pipe.poll(_PATIENCE_SECONDS):
            answer: Answer = pipe.recv()
            return answer
        error = "the provider hangs"
    except (EOFError, ConnectionError):
        error = ABORTS
    process.kill()
    process.join()
    _child.cache_clear()
    return Answer(error)
