"""Makes a model show its inner values and repeat its random draws.

It edits the protobuf wire form, so that it needs no `onnx` package, and shares
no code with the splitter that it helps to check.
"""

import mmap
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from kerf._tools import KerfError

_VARINT, _FIXED64, _BYTES, _FIXED32 = 0, 1, 2, 5

# From onnx.proto: the fields, by number, that lead to nodes and tensors.
_CHILDREN: dict[str, dict[int, str]] = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "function": {7: "node", 11: "attribute"},
    "node": {5: "attribute"},
    "attribute": {
        5: "tensor",
        6: "graph",
        10: "tensor",
        11: "graph",
        22: "sparse",
        23: "sparse",
    },
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {13: "entry"},
    "entry": {},
}
_MODEL_GRAPH, _GRAPH_OUTPUT = 7, 12
_NODE_INPUT, _NODE_OUTPUT, _NODE_NAME = 1, 2, 3
_NODE_OP, _NODE_ATTRIBUTE, _NODE_DOMAIN = 4, 5, 7
_NAME, _ENTRY_VALUE = 1, 2
_ATTRIBUTE_F, _ATTRIBUTE_I, _ATTRIBUTE_TYPE = 2, 3, 20
_TYPE_FLOAT, _TYPE_INT = 1, 2

_DRAWS = {
    b"Bernoulli",
    b"Dropout",
    b"Multinomial",
    b"RandomNormal",
    b"RandomNormalLike",
    b"RandomUniform",
    b"RandomUniformLike",
}
_TRAINING_MODE = 2  # Which input of a Dropout.

_Pieces = list[bytes | memoryview]


def _varint(value: int) -> bytes:
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*out, value])


def _tag(number: int, wire_type: int) -> bytes:
    return _varint(number << 3 | wire_type)


def _field(number: int, payload: bytes) -> bytes:
    return _tag(number, _BYTES) + _varint(len(payload)) + payload


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """Each field's number, payload and whole; number 0 unless it holds bytes."""
    at = 0

    def varint() -> int:
        nonlocal at
        value = 0
        for shift in range(0, 70, 7):
            byte = message[at]
            at += 1
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    while at < len(message):
        start = at
        number, wire_type = divmod(varint(), 8)
        if wire_type == _VARINT:
            varint()
            length = 0
        elif wire_type == _BYTES:
            length = varint()
        else:
            length = {_FIXED32: 4, _FIXED64: 8}[wire_type]
        at += length
        if at > len(message) or number == 0:
            raise IndexError
        yield (
            number if wire_type == _BYTES else 0,
            message[at - length : at],
            message[start:at],
        )


def _all(message: memoryview, number: int) -> list[memoryview]:
    return [payload for n, payload, _ in _fields(message) if n == number]


def _text(message: memoryview, number: int) -> bytes:
    return b"".join(_all(message, number)[-1:])


def _seed(node: memoryview, op: bytes) -> bytes:
    """An attribute for a draw that has no seed, made from its output's name."""
    if (
        op not in _DRAWS
        or _text(node, _NODE_DOMAIN) not in (b"", b"ai.onnx")
        or (op == b"Dropout" and len(_all(node, _NODE_INPUT)) <= _TRAINING_MODE)
        or any(_text(a, _NAME) == b"seed" for a in _all(node, _NODE_ATTRIBUTE))
    ):
        return b""
    seed = 1 + zlib.crc32(b"".join(_all(node, _NODE_OUTPUT)[:1])) % (1 << 23)
    if op == b"Dropout":
        kind, value = _TYPE_INT, _tag(_ATTRIBUTE_I, _VARINT) + _varint(seed)
    else:
        kind = _TYPE_FLOAT
        value = _tag(_ATTRIBUTE_F, _FIXED32) + struct.pack("<f", seed)
    typed = _tag(_ATTRIBUTE_TYPE, _VARINT) + _varint(kind)
    return _field(_NODE_ATTRIBUTE, _field(_NAME, b"seed") + value + typed)


def _data_root(path: Path) -> Path:
    """The folder that ONNX Runtime is to keep the model's external data within."""
    if not path.is_symlink():
        return path.parent.resolve()
    for folder in path.parent.resolve().parents:
        if folder.name == "snapshots":  # A Hugging Face cache.
            return folder.parent.parent
    return path.parent.resolve()


@contextmanager
def _reading(path: Path) -> Iterator[memoryview]:
    """The file's bytes. A failure to read or to parse them becomes a KerfError."""
    try:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        yield memoryview(mapped)
    except OSError as error:
        raise KerfError(f"cannot read {path}: {error.strerror}") from error
    except (IndexError, KeyError, ValueError, RecursionError) as error:
        raise KerfError(
            f"{path} is cut off, or no ONNX model; kerf graph says what it is"
        ) from error


def _outputs(model: memoryview) -> list[bytes]:
    graphs = _all(model, _MODEL_GRAPH)
    return [_text(o, _NAME) for graph in graphs for o in _all(graph, _GRAPH_OUTPUT)]


def output_names(path: Path) -> list[str]:
    """The outputs that the model at `path` declares."""
    with _reading(path) as model:
        return [name.decode(errors="replace") for name in _outputs(model)]


@dataclass(frozen=True)
class Instrumented:
    pieces: _Pieces  # Of the serialised model. Its weights are views of the file.
    data_folder: Path  # What its external data is relative to.
    seeded: int  # How many random operators were given a seed.


def instrument(path: Path, outputs: Iterable[str] = ()) -> Instrumented:
    """The model at `path`, with `outputs` beside its own and every draw seeded."""
    root = _data_root(path)
    seeded = 0
    node_names: set[bytes] = set()

    def rewrite(kind: str, message: memoryview) -> _Pieces:
        nonlocal seeded
        if kind == "entry" and _text(message, _NAME) == b"location":
            # A model loaded from bytes may not follow links out of `root`.
            file = path.parent / os.fsdecode(_text(message, _ENTRY_VALUE))
            location = os.fsencode(os.path.relpath(file.resolve(), root))
            return [_field(_NAME, b"location"), _field(_ENTRY_VALUE, location)]
        pieces: _Pieces = []
        op = b""
        for number, payload, whole in _fields(message):
            if kind == "node" and number == _NODE_OP:
                op = bytes(payload)
            elif kind == "node" and number == _NODE_NAME:
                if bytes(payload) in node_names:
                    continue  # ONNX Runtime refuses a repeated name.
                node_names.add(bytes(payload))
            if number not in _CHILDREN[kind]:
                pieces.append(whole)
                continue
            inner = rewrite(_CHILDREN[kind][number], payload)
            pieces += [_tag(number, _BYTES), _varint(sum(map(len, inner))), *inner]
        if attribute := _seed(message, op):
            pieces.append(attribute)
            seeded += 1
        return pieces

    with _reading(path) as model:
        pieces = rewrite("model", model)
        declared = set(_outputs(model))
    # A message that occurs twice is merged, so this adds to the graph.
    names = dict.fromkeys(name.encode() for name in outputs)
    added = [
        _field(_GRAPH_OUTPUT, _field(_NAME, n)) for n in names if n not in declared
    ]
    pieces.append(_field(_MODEL_GRAPH, b"".join(added)))
    return Instrumented(pieces, root, seeded)
