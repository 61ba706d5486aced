"""Puts a model to TensorRT-RTX's parser and builder, which take all of it or none."""

import re
from collections.abc import Iterator
from typing import Any

from kerf.onnx._child import Message
from kerf.onnx._probe import need
from kerf.onnx._subject import Subject

# What a machine with no driver adds to each message.
_NO_DRIVER = re.compile(r"\[checkMacros\S*catchCudaError.*?cudaError 35[^)]*\)+")


def _tidy(message: str) -> str:
    return " ".join(_NO_DRIVER.sub("", " ".join(message.split())).split())


def _guesses(subject: Subject, tensors: list[Any]) -> Iterator[list[list[int]]]:
    """The shapes of `tensors`, or the values of those that hold a shape."""
    first = None
    for feed in subject.feeds() if tensors else ():
        sizes = [
            feed[t.name].ravel().tolist()
            if t.is_shape_tensor
            else list(feed[t.name].shape)
            for t in tensors
        ]
        first = first or sizes
        yield sizes
    # The convolutions of a speech model need far longer inputs.
    for factor in (32, 2048) if first else ():
        yield [
            shape
            if tensor.is_shape_tensor or len(shape) > 3
            else [
                size * factor if axis > 0 and tensor.shape[axis] == -1 else size
                for axis, size in enumerate(shape)
            ]
            for tensor, shape in zip(tensors, first or (), strict=True)
        ]


def _configs(subject: Subject, builder: Any, network: Any) -> Iterator[Any]:
    """One for each guess at the sizes that the model leaves open."""
    inputs = map(network.get_input, range(network.num_inputs))
    unsettled = [i for i in inputs if i.is_shape_tensor or -1 in tuple(i.shape)]
    tried = []
    for sizes in _guesses(subject, unsettled):
        if sizes in tried:
            continue
        tried.append(sizes)
        profile = builder.create_optimization_profile()
        for tensor, size in zip(unsettled, sizes, strict=True):
            fix = (
                profile.set_shape_input if tensor.is_shape_tensor else profile.set_shape
            )
            fix(tensor.name, size, size, size)
        config = builder.create_builder_config()
        config.add_optimization_profile(profile)
        yield config
    if not tried:
        yield builder.create_builder_config()


def answer(subject: Subject) -> Iterator[Message]:
    packages = "tensorrt-rtx-cu13-libs tensorrt-rtx-cu13-bindings"
    trt = need("tensorrt_rtx_bindings", packages)
    errors: list[str] = []

    class Logger(trt.ILogger):  # type: ignore[name-defined]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(trt.ILogger.ERROR) and (text := _tidy(message)):
                errors.append(text)

    logger = Logger()
    builder = trt.Builder(logger)
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, logger)
    yield {"step": "parsing the model", "version": f"TensorRT-RTX {trt.__version__}"}
    edited = subject.edited()
    if not (
        parser.parse(edited, subject.path)
        if edited
        else parser.parse_from_file(subject.path)
    ):
        if parser.num_errors:
            first = parser.get_error(0)
            where = f"{first.node_name()}: " if first.node_name() else ""
            errors.insert(0, where + _tidy(first.desc()))
        yield {"error": errors[0] if errors else "the parser fails"}
        return
    yield {"step": "building an engine"}
    errors.clear()
    for config in _configs(subject, builder, network):
        if builder.build_serialized_network(network, config) is not None:
            yield {"partitions": 1, "device": subject.nodes}
            return
    yield {"error": errors[0] if errors else "the builder fails"}
