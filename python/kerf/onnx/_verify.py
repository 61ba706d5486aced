"""Compares stages with the model that they were cut from."""

import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

from kerf._tools import KerfError
from kerf.onnx._files import ModelLike, model_file
from kerf.onnx._inputs import Spec, guess_inputs
from kerf.onnx._instrument import instrument, output_names
from kerf.onnx._manifest import Pipeline, read_manifest
from kerf.onnx._runtime import CPU, Model, Provider, Providers, choose_providers

_FATAL = 4  # ONNX Runtime's log level. It raises the errors that it would log.

# Stages' results wait for the model's own in a batch, which costs one run of the
# model. A batch may reach this size, half of the model's, or a few stages'.
_BATCH_BYTES = 64 << 20
_BATCH_STAGES = 4


@dataclass(frozen=True)
class Verdict:
    """What `verify` found. True if the stages match the model."""

    equal: bool
    # The first stage that differs, by index and by file, and how.
    stage: int | None
    file: str | None
    detail: str
    # Over the stages up to that one.
    values_compared: int
    largest_error: float
    input_shapes: dict[str, list[int]]
    warnings: list[str]

    def __bool__(self) -> bool:
        return self.equal


def _load(
    path: Path, label: str, providers: Sequence[Provider], outputs: Sequence[str] = ()
) -> Model:
    """Loads with no fusing: a fusion that a cut prevents would round differently."""
    instrumented = instrument(path, outputs)
    options = ort.SessionOptions()
    options.enable_cpu_mem_arena = False  # Every result would keep it alive.
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = _FATAL
    if not outputs and not instrumented.seeded:
        return Model(label, str(path), providers, options)
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path",
        str(instrumented.data_folder),
    )
    model = b"".join(instrumented.pieces)
    del instrumented  # Unmaps the file.
    return Model(label, model, providers, options)


def _load_original(path: Path, outputs: Sequence[str]) -> Model:
    try:
        return _load(path, str(path), [CPU], outputs)
    except KerfError as error:
        _load(path, str(path), [CPU])  # Raises, if the fault is the model's own.
        raise KerfError(
            f"{path} is not the model that these stages were cut from ({error})"
        ) from error


def _detached(value: Any) -> Any:
    """A copy, since a result keeps alive any arena that its provider has."""
    if isinstance(value, list):
        return [_detached(item) for item in value]
    return value.copy() if isinstance(value, np.ndarray) else value


def _tensors(value: Any) -> list[np.ndarray]:
    """Flattens a tensor, sequence, optional or map."""
    if value is None:
        return []
    if isinstance(value, dict):
        return [np.array(list(value)), np.array(list(value.values()))]
    if isinstance(value, list):
        return [tensor for item in value for tensor in _tensors(item)]
    if not isinstance(value, ort.OrtValue):
        return [np.asarray(value)]
    if not value.has_value() or not value.is_tensor():
        return []
    raw = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    if value.data_type() != "tensor(bfloat16)":
        return [np.frombuffer(raw, np.uint8)]
    bits = np.frombuffer(raw, np.uint16).astype(np.uint32) << 16
    return [bits.view(np.float32).reshape(value.shape())]


def _compare(got: Any, expected: Any, rtol: float, atol: float) -> tuple[float, str]:
    """The largest finite error, and the first difference in words, if any."""
    ours, theirs = _tensors(got), _tensors(expected)
    if len(ours) != len(theirs):
        return 0, f"holds {len(ours)} tensors where the model's holds {len(theirs)}"
    largest = 0.0
    for a, b in zip(ours, theirs, strict=True):
        if a.shape != b.shape or a.dtype != b.dtype:
            return largest, (
                f"is {a.dtype}{list(a.shape)} where the model's is "
                f"{b.dtype}{list(b.shape)}"
            )
        if a.dtype.kind == "f":
            with np.errstate(invalid="ignore", over="ignore"):
                close = np.isclose(a, b, rtol, atol, equal_nan=True)
                error = np.abs(a - b)
            largest = max(largest, float(error.max(initial=0, where=error < np.inf)))
        else:
            close = np.asarray(a == b)
        if not close.all():
            at = np.unravel_index(np.argmin(close), close.shape)
            return largest, (
                f"differs in {close.size - np.count_nonzero(close):,} of "
                f"{close.size:,} elements; at {[int(i) for i in at]} it is {a[at]!s} "
                f"where the model's is {b[at]!s}"
            )
    return largest, ""


def _has_nan(value: Any) -> bool:
    return any(t.dtype.kind == "f" and np.isnan(t).any() for t in _tensors(value))


def _size_conflict(manifest: Pipeline, values: Mapping[str, Any]) -> str:
    """Names two input dimensions that share a name and not a size, if any do."""
    first: dict[str, tuple[str, int]] = {}
    for name, dims in manifest.shapes.items():
        for tensor in _tensors(values[name]):
            for dim, size in zip(dims, tensor.shape, strict=False):
                if not isinstance(dim, str):
                    continue
                other, its_size = first.setdefault(dim, (name, size))
                if size != its_size:
                    return (
                        f"the dimension {dim!r} is {its_size} in the input {other!r} "
                        f"and {size} in {name!r}"
                    )
    return ""


def _run_original(
    path: Path,
    manifest: Pipeline,
    given: Mapping[str, Any],
    dims: Mapping[str, int],
    seed: int,
) -> dict[str, Any]:
    """Inputs that the model accepts, and the stages' inputs and outputs for them."""
    names = [*manifest.inputs, *manifest.outputs]
    wanted = [name for name in names if name not in manifest.shapes]
    model = _load_original(path, wanted)
    specs = {
        value.name: Spec(value.type, manifest.shapes.get(value.name, []))
        for value in model.session.get_inputs()
    }
    if specs.keys() != manifest.shapes.keys():
        raise KerfError(
            f"{path} is not the model that these stages were cut from: it takes "
            f"{list(specs)}, and that took {list(manifest.shapes)}"
        )
    gives, gave = output_names(path), manifest.model_outputs
    if gave is not None and set(gives) != set(gave):
        raise KerfError(
            f"{path} is not the model that these stages were cut from: it gives "
            f"{gives}, and that gave {gave}"
        )
    with_nan, failure, draws = None, None, False
    for attempt, feed in enumerate(guess_inputs(specs, given, dims, seed)):
        if attempt == 1:
            draws = instrument(path).seeded > 0
        if attempt > 0 and draws:  # Only a session's first draws can be repeated.
            del model
            model = _load_original(path, wanted)
        try:
            values = feed | (model.run(wanted, feed) if wanted else {})
        except KerfError as error:
            failure = failure or error
            continue
        if not any(_has_nan(values[name]) for name in manifest.outputs):
            return values
        with_nan = with_nan or values
    if with_nan is not None:
        return with_nan
    raise KerfError(
        f"{failure}; that is the model itself, so give inputs that it accepts with "
        "--input=NAME=FILE.npy, or sizes with --dim=NAME=N"
    )


def _stage_bytes(manifest: Pipeline) -> int:
    files = [Path(f"{s.path}{end}") for s in manifest.stages for end in ("", ".data")]
    return sum(file.stat().st_size for file in files if file.is_file())


@dataclass(frozen=True)
class _Outcome:
    """What one stage gave, or why it gave nothing."""

    results: dict[str, Any]
    error: str = ""
    loaded: bool = True


class _Stages:
    """Runs the stages in order, holding only the values that are still to be read."""

    def __init__(
        self,
        manifest: Pipeline,
        providers: Mapping[str, Sequence[Provider]],
        inputs: Mapping[str, Any],
    ) -> None:
        self._stages = manifest.stages
        self._spent = manifest.spent()
        self._providers = providers
        self._values = {name: inputs[name] for name in manifest.inputs}
        self._limit = max(_BATCH_BYTES, _stage_bytes(manifest) // 2)
        self._next = 0

    def batch(self) -> Iterator[tuple[int, _Outcome]]:
        """The next stages by index, up to a failure. Empty after the last."""
        held = 0
        while self._next < len(self._stages) and held < self._limit:
            index, self._next = self._next, self._next + 1
            outcome = self._run(index)
            yield index, outcome
            if outcome.error:
                return
            size = sum(t.nbytes for t in _tensors(list(outcome.results.values())))
            self._limit = max(self._limit, _BATCH_STAGES * size)
            held += size

    def _run(self, index: int) -> _Outcome:
        stage, loaded = self._stages[index], None
        try:
            loaded = _load(stage.path, stage.file, self._providers[stage.backend])
            given = loaded.run(
                stage.outputs, {n: self._values[n] for n in stage.inputs}
            )
        except KerfError as error:
            return _Outcome({}, str(error), loaded is not None)
        results = {name: _detached(given.pop(name)) for name in list(given)}
        self._values |= results
        for name in self._spent[index]:
            del self._values[name]
        return _Outcome(results)


def verify(
    model: ModelLike,
    stages: str | os.PathLike[str],
    inputs: Mapping[str, Any] | None = None,
    *,
    dims: Mapping[str, int] | None = None,
    providers: Providers | None = None,
    rtol: float = 1e-4,
    atol: float = 1e-5,
    seed: int = 0,
) -> Verdict:
    """Runs the model on the CPU, then each stage, comparing what each gives.

    Random operators get the same seeds on both sides. One model or stage is in
    memory at a time, and values are compared in batches, so that memory does not
    follow the number of stages. Raises KerfError on bad input.

    Args:
      model: the file or the `onnx.ModelProto` that was split.
      stages: the folder that `kerf split` wrote.
      inputs: values for the model's inputs; the rest are made up.
      dims: sizes for the named dimensions of made-up inputs.
      providers: as for Session.
      rtol: for floats, as for numpy.isclose. Other types must be equal.
      atol: likewise.
      seed: for made-up inputs.
    """
    manifest = read_manifest(stages)
    chosen = choose_providers(providers, [s.backend for s in manifest.stages])
    with model_file(model) as path:
        expected = _run_original(path, manifest, inputs or {}, dims or {}, seed)
        return _judge(
            path, manifest, _Stages(manifest, chosen, expected), expected, rtol, atol
        )


def _judge(
    model: Path,
    manifest: Pipeline,
    runner: _Stages,
    expected: Mapping[str, Any],
    rtol: float,
    atol: float,
) -> Verdict:
    errors: list[float] = []

    def verdict(index: int | None = None, detail: str = "") -> Verdict:
        return Verdict(
            equal=index is None,
            stage=index,
            file=None if index is None else manifest.stages[index].file,
            detail=detail,
            values_compared=len(errors),
            largest_error=max(errors, default=0.0),
            input_shapes={
                name: list(expected[name].shape)
                for name in manifest.shapes
                if isinstance(expected[name], np.ndarray)
            },
            warnings=[
                f"the model's own output {name!r} holds NaN, which proves little; "
                "give real inputs with --input"
                for name in manifest.outputs
                if _has_nan(expected[name])
            ],
        )

    def blame(index: int, detail: str) -> Verdict:
        if conflict := _size_conflict(manifest, expected):
            raise KerfError(
                f"{conflict}, but the stages take it to be one size ({detail}); "
                "give equal sizes, or split with a --shape that renames one"
            )
        return verdict(index, detail)

    def check(batch: Mapping[int, _Outcome]) -> Verdict | None:
        names = [name for index in batch for name in manifest.stages[index].outputs]
        theirs = dict(expected)
        if wanted := [name for name in names if name not in expected]:
            feed = {name: expected[name] for name in manifest.shapes}
            theirs |= _load_original(model, wanted).run(wanted, feed)
        for index, outcome in batch.items():
            if not outcome.loaded:
                raise KerfError(outcome.error)
            if outcome.error:
                return blame(index, outcome.error)
            for name, value in outcome.results.items():
                error, difference = _compare(value, theirs[name], rtol, atol)
                errors.append(error)
                if difference:
                    return blame(index, f"{name!r} {difference}")
        return None

    while batch := dict(runner.batch()):
        if (found := check(batch)) is not None:
            return found
        del batch
    return verdict()
