"""One model in ONNX Runtime, with errors that say which."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime as ort

from kerf._tools import KerfError

# A provider's name, or its name and options.
Provider = str | tuple[str, Mapping[str, Any]]
Providers = Mapping[str, Provider | Sequence[Provider]]

CPU = "CPUExecutionProvider"

# Element types by ONNX Runtime's names.
NUMPY_TYPES: dict[str, Any] = {
    "float": np.float32,
    "double": np.float64,
    "float16": np.float16,
    "bool": np.bool_,
    "string": np.object_,
    **{
        name: np.dtype(name).type
        for bits in (8, 16, 32, 64)
        for name in (f"int{bits}", f"uint{bits}")
    },
}


def element_type(type_name: str) -> str:
    """ "float" for "seq(tensor(float))"; "" if no tensor is in the type."""
    return type_name.partition("tensor(")[2].partition(")")[0]


def choose_providers(
    providers: Providers | None, backends: Sequence[str]
) -> dict[str, list[Provider]]:
    """The providers of each back end.

    ONNX Runtime falls back to the CPU when it lacks one, and a mistyped back end
    would too. Both are errors here, lest a CPU run pass for a device's.
    """
    chosen: dict[str, list[Provider]] = {backend: [CPU] for backend in backends}
    available = ort.get_available_providers()
    for backend, given in (providers or {}).items():
        if backend not in chosen and backend != "host":
            raise KerfError(
                f"no stage runs on {backend!r}; they run on {', '.join(chosen)}"
            )
        listed: Any = given
        if isinstance(given, str) or (
            len(given) == 2 and isinstance(given[1], Mapping)
        ):
            listed = [given]
        for provider in listed:
            name = provider if isinstance(provider, str) else provider[0]
            if name not in available:
                raise KerfError(
                    f"this ONNX Runtime has no {name}, only {', '.join(available)}; "
                    "install the build of ONNX Runtime for that device"
                )
        chosen[backend] = list(listed)
    return chosen


@functools.cache
def share_an_arena() -> None:
    """Registers one CPU arena for the sessions that ask for "use_env_allocators".

    An arena keeps its peak, so one for each stage would add up to the sum of their
    peaks. So would none: sessions that stay loaded fragment the C heap.
    """
    memory = ort.OrtMemoryInfo(
        "Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.DEFAULT
    )
    # If there is one already, older runtimes refuse and newer ones replace it.
    with contextlib.suppress(RuntimeError):
        ort.create_and_register_allocator(memory, ort.OrtArenaCfg({}))


def _reason(error: Exception) -> str:
    return " ".join(str(error).split())


class Model:
    """An inference session. Its exceptions share no base but Exception."""

    def __init__(
        self,
        label: str,
        source: str | bytes,
        providers: Sequence[Provider],
        options: ort.SessionOptions | None,
    ) -> None:
        self._label = label
        try:
            self.session = ort.InferenceSession(
                source, options, providers=providers, enable_fallback=False
            )
        except Exception as error:
            raise KerfError(
                f"ONNX Runtime cannot load {label}: {_reason(error)}"
            ) from error
        self._types = {value.name: value.type for value in self.session.get_outputs()}

    def _fits_numpy(self, output: str) -> bool:
        element = element_type(self._types.get(output, ""))
        return not element or element in NUMPY_TYPES

    def run(self, outputs: Sequence[str], feed: Mapping[str, Any]) -> dict[str, Any]:
        """Tensors that NumPy cannot hold, such as bfloat16, are OrtValues."""
        names = list(dict.fromkeys(outputs))
        try:
            if all(map(self._fits_numpy, names)):
                results = self.session.run(names, dict(feed))
            else:
                results = self._run_on_ort_values(names, feed)
        except Exception as error:
            raise KerfError(f"{self._label} failed: {_reason(error)}") from error
        return dict(zip(names, results, strict=True))

    def _run_on_ort_values(
        self, names: list[str], feed: Mapping[str, Any]
    ) -> list[Any]:
        # An OrtValue borrows its array, so these must outlive the run.
        arrays = {
            name: np.asarray(value, order="C")
            for name, value in feed.items()
            if value is not None and not isinstance(value, ort.OrtValue)
        }
        values = {
            name: ort.OrtValue.ortvalue_from_numpy(arrays[name])
            if name in arrays
            else value
            for name, value in feed.items()
            if value is not None
        }
        results = self.session.run_with_ort_values(names, values)
        return [
            result.numpy().copy()
            if self._fits_numpy(name) and result.is_tensor()
            else result
            for name, result in zip(names, results, strict=True)
        ]
