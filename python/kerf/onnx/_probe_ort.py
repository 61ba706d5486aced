"""Puts a model to an execution provider of ONNX Runtime, with default options."""

import contextlib
import ctypes
import functools
import importlib.metadata
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import onnxruntime as ort

from kerf._tools import KerfError
from kerf.onnx._child import Message
from kerf.onnx._probe import need
from kerf.onnx._runtime import CPU
from kerf.onnx._subject import Subject

_PLUG_INS = {"qnn": "onnxruntime_qnn", "webgpu": "onnxruntime_ep_webgpu"}
# These have a kernel for each node, and so no partitions to count.
_SINGLE_NODES = {
    f"{name}ExecutionProvider"
    for name in ("ACL", "CPU", "CUDA", "Dml", "Js", "ROCM", "WebGpu", "Xnnpack")
}
_SNAPDRAGON_8_GEN_3 = {"soc_model": "57", "htp_arch": "75"}


@dataclass
class _Provider:
    name: str
    version: str = ""
    devices: list[Any] = field(default_factory=list)  # Of a plug-in.
    options: dict[str, str] = field(default_factory=dict)
    runs: bool = True
    last_session: Any = None  # A plug-in starts afresh, slowly, when it has none.


def _allow_a_software_gpu(module_file: str) -> None:
    """Loads the Vulkan of the plug-in's own environment, where it has one."""
    os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
    with contextlib.suppress(OSError, IndexError):
        ctypes.CDLL(str(Path(module_file).parents[3] / "libvulkan.so.1"))


@functools.cache
def plug_in(backend: str) -> _Provider:
    package = _PLUG_INS[backend].replace("_", "-")
    module = need(_PLUG_INS[backend], package)
    if backend == "webgpu":
        _allow_a_software_gpu(module.__file__ or "")
    name = module.get_ep_name()
    try:
        ort.register_execution_provider_library(name, module.get_library_path())
    except Exception as error:  # ONNX Runtime's errors have no narrower base.
        raise KerfError(
            f"ONNX Runtime {ort.__version__} cannot load {package}: {error}; try: "
            f"pip install --upgrade onnxruntime {package}"
        ) from None
    devices = [device for device in ort.get_ep_devices() if device.ep_name == name]
    if not devices:
        advice = "; with no GPU, install a Vulkan loader and Mesa's lavapipe"
        raise KerfError(f"{name} found no device{advice * (backend == 'webgpu')}")
    version = importlib.metadata.version(package)
    provider = _Provider(name, f"{package} {version}", devices[:1])
    if backend == "qnn":
        npus = [d for d in devices if d.device.type == ort.OrtHardwareDeviceType.NPU]
        provider.devices, provider.runs = (npus or devices)[:1], bool(npus)
        provider.options = {"backend_path": module.get_qnn_htp_path()}
        provider.options |= {} if npus else _SNAPDRAGON_8_GEN_3
    return provider


def _named(name: str) -> _Provider:
    available = ort.get_available_providers()
    short = name.lower().removesuffix("executionprovider")
    for spelling in available:
        if spelling.lower().removesuffix("executionprovider") == short:
            return _Provider(spelling, spelling)
    if short in _PLUG_INS:
        return plug_in(short)
    raise KerfError(
        f"this ONNX Runtime has no {name}, only {', '.join(available)}; "
        "install the build of ONNX Runtime for that device"
    )


def _session(subject: Subject, provider: _Provider) -> Any:
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
    if edited := subject.edited():
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path",
            os.path.dirname(subject.path),
        )
    if provider.devices:
        options.add_provider_for_devices(provider.devices, provider.options)
    return ort.InferenceSession(
        edited or subject.path,
        options,
        providers=None if provider.devices else [provider.name],
        enable_fallback=False,
    )


def _assignment(subject: Subject, session: Any, provider: str) -> Message:
    in_file = set(subject.nodes)
    sides: dict[bool, set[str]] = {False: set(), True: set()}
    host_ops, partitions = [], 0
    for part in session.get_provider_graph_assignment_info():
        taken = part.ep_name == provider
        partitions += taken
        for node in part.get_nodes():
            name = node.name
            if name not in in_file:  # A change of layout adds a suffix.
                name = re.sub(r"(_token_\d+)+$", "", name)
            sides[taken].add(name)
            if not taken:
                host_ops.append(node.op_type)
    return {
        "partitions": None if provider in _SINGLE_NODES else partitions,
        "host": [name for name in subject.nodes if name in sides[False]],
        "device": [name for name in subject.nodes if name in sides[True]],
        "host_ops": sorted(host_ops),
    }


def _run(subject: Subject, session: Any) -> bool:
    """Whether it ran. A failure counts only on inputs that the CPU accepts."""
    on_cpu = functools.cache(lambda: _session(subject, _Provider(CPU)))
    for feed in subject.feeds():
        try:
            session.run(None, feed)
        except Exception:
            try:
                on_cpu().run(None, feed)
            except Exception:
                continue
            raise
        return True
    return False


def answer(
    subject: Subject, backend: str, name: str | None, run: bool
) -> Iterator[Message]:
    if not hasattr(ort.InferenceSession, "get_provider_graph_assignment_info"):
        raise KerfError(
            f"ONNX Runtime {ort.__version__} does not say where it puts nodes; "
            "install a newer one with: pip install --upgrade onnxruntime"
        )
    provider = _named(name) if name else plug_in(backend)
    version = f"ONNX Runtime {ort.__version__}, {provider.version}"
    yield {"step": "loading the model", "version": version}
    try:
        session = provider.last_session = _session(subject, provider)
        if provider.name not in session.get_providers():
            raise KerfError(
                f"{provider.name} did not start, and ONNX Runtime fell back on the "
                "CPU; install the driver and libraries that it needs"
            )
        yield _assignment(subject, session, provider.name)
        if run and provider.runs:
            yield {"step": "running the model"}
            yield {"ran": _run(subject, session)}
    except KerfError:
        raise
    except Exception as error:
        yield {"error": " ".join(str(error).split())}
