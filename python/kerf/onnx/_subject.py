"""A model as a real back end is to see it: with Kerf's node names and given sizes."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from kerf._tools import KerfError
from kerf.onnx._inputs import Spec, guess_inputs, sum_of_products

_QUANTISE = ("QuantizeLinear", "DequantizeLinear")
_DTYPES = {"float32": "float", "float64": "double"}  # Where ONNX's names differ.


def _text(name: str | bytes) -> str:
    return name if isinstance(name, str) else name.decode(errors="replace")


def name_nodes(graph: Any) -> bool:
    """Names unnamed and repeated nodes as graph/builder.cc does. True if any is."""
    taken, renamed = {""}, []
    for index, node in enumerate(graph.node):
        if node.name in taken:
            renamed.append((index, node))
        taken.add(node.name)
    for index, node in renamed:
        name = f"{_text(node.name or node.op_type)}_{index}"
        while name in taken:
            name += "_"
        taken.add(name)
        node.name = name
    return bool(renamed)


def _retype(graph: Any, name: str, text: str) -> None:
    parts = re.fullmatch(r"\s*(\w*)\s*\[(.*)\]\s*", text)
    if not parts:
        raise KerfError(f"--shape={name}={text}: expected VALUE=DTYPE[DIMS]")
    declared = [*graph.input, *graph.output, *graph.value_info]
    infos = [info for info in declared if info.name == name]
    if not infos and parts[1]:
        infos = [graph.value_info.add(name=name)]
    for info in infos:
        tensor = info.type.tensor_type
        if parts[1]:
            dtype = _DTYPES.get(parts[1], parts[1]).replace("_", "").upper()
            if dtype not in dict(onnx.TensorProto.DataType.items()):
                raise KerfError(f"--shape={name}={text}: ONNX has no {parts[1]}")
            tensor.elem_type = onnx.TensorProto.DataType.Value(dtype)
        tensor.shape.Clear()
        tensor.shape.SetInParent()
        for size in filter(None, map(str.strip, parts[2].split(","))):
            dim = tensor.shape.dim.add()
            if size.isdecimal():
                dim.dim_value = int(size)
            elif size != "?":
                dim.dim_param = size


def _bind(graph: Any, sizes: Mapping[str, int]) -> None:
    for info in [*graph.input, *graph.output, *graph.value_info]:
        for dim in info.type.tensor_type.shape.dim:
            if name := _text(dim.dim_param):
                size = sizes.get(name, sum_of_products(name, sizes))
                if size is not None:
                    dim.dim_value = size


def _require_weights(path: str, graph: Any) -> None:
    """A missing data file is no fault of the back end's."""
    for tensor in graph.initializer:
        for entry in tensor.external_data:
            file = Path(path).parent / _text(entry.value)
            if entry.key == "location" and not file.exists():
                raise KerfError(
                    f"the real back end needs the model's weights, and {entry.value!r} "
                    "is missing; put it beside the model"
                )


class Subject:
    def __init__(
        self, path: str, dim: Mapping[str, int], shape: Mapping[str, str]
    ) -> None:
        self.path = path
        try:
            self.model = onnx.load(path, format="protobuf", load_external_data=False)
        except (OSError, DecodeError) as error:
            raise KerfError(f"cannot read {path} as an ONNX model: {error}") from None
        graph = self.model.graph
        _require_weights(path, graph)
        self._edited = name_nodes(graph) or bool(dim or shape)
        for name, text in shape.items():
            _retype(graph, name, text)
        if dim:
            _bind(graph, dim)
        # Runtimes copy, move and drop Q and DQ, so those have no side.
        self.nodes = [_text(n.name) for n in graph.node if n.op_type not in _QUANTISE]

    def edited(self) -> bytes | None:
        """The model, unless the file will do as it is."""
        return self.model.SerializeToString() if self._edited else None

    def feeds(self) -> Iterator[dict[str, Any]]:
        """Guesses at inputs; none if an input is of a type that cannot be made up."""
        graph = self.model.graph
        weights = {tensor.name for tensor in graph.initializer}
        specs = {}
        for info in graph.input:
            if info.name not in weights:
                tensor = info.type.tensor_type
                dtype = onnx.TensorProto.DataType.Name(tensor.elem_type).lower()
                dims = [
                    d.dim_value
                    if d.HasField("dim_value") and d.dim_value >= 0
                    else d.dim_param or None
                    for d in tensor.shape.dim
                ]
                specs[info.name] = Spec(f"tensor({dtype})", dims)
        try:
            yield from guess_inputs(specs, {}, {}, seed=0)
        except KerfError:
            return
