"""Shrinks a model to a few nodes that keep some property, by extracting parts."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerf._tools import KerfError
from kerf.onnx._commands import split
from kerf.onnx._files import temporary_file
from kerf.onnx.results import Report

MOST_NODES = 12  # What a reduced model should have.


@dataclass(frozen=True)
class Reduction:
    file: str
    nodes: int
    ops: list[str]  # Of each node, in order.


def _load(path: Path) -> Any:
    from kerf.onnx._probe import need

    return need("onnx", "onnx").load(path, format="protobuf", load_external_data=False)


def _within(message: Any, kind: str) -> Iterator[Any]:
    """Every message of a kind in this one, at any depth."""
    if message.DESCRIPTOR.name == kind:
        yield message
    if message.DESCRIPTOR.name == "TensorProto":
        return
    for field, value in message.ListFields():
        if field.message_type:
            for item in [value] if hasattr(value, "ListFields") else value:
                yield from _within(item, kind)


def refuse_to_overwrite(model: Path, out: Path) -> None:
    """Raises, before any slow work, if `out` must not or cannot be written."""
    if os.path.exists(out):
        if not out.is_file():
            raise KerfError(f"--reduce={out} is not a plain file; name a new one")
        files = {model} | {
            folder / os.fsdecode(entry.value)
            for tensor in _within(_load(model), "TensorProto")
            for entry in tensor.external_data
            if entry.key == "location"
            for folder in (model.parent, model.resolve().parent)
        }
        if any(os.path.exists(file) and out.samefile(file) for file in files):
            raise KerfError(
                f"--reduce={out} would overwrite the model or its data; name a new file"
            )
    try:
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(out))).close()
    except OSError as error:
        raise KerfError(f"cannot write {out}: {error.strerror}") from None


def _publish(part: Path, out: Path) -> None:
    """Whole, or not at all."""
    target = Path(os.path.realpath(out))
    try:
        with tempfile.TemporaryDirectory(prefix=".kerf-", dir=target.parent) as folder:
            os.replace(shutil.copy(part, folder), target)
    except OSError as error:
        raise KerfError(f"cannot write {out}: {error.strerror}") from None


def shrink(items: Sequence[int], holds: Callable[[list[int]], bool]) -> list[int]:
    """Drops ever shorter runs of items while the rest `holds`, until none can go."""
    kept, tried = list(items), set()
    length = len(kept)
    while True:
        length, before = (min(length, len(kept)) + 1) // 2, len(kept)
        for end in range(len(kept), 0, -max(length, 1)):
            rest = kept[: max(end - length, 0)] + kept[end:]
            if rest and tuple(rest) not in tried:
                tried.add(tuple(rest))
                if holds(rest):
                    kept = rest
        if length <= 1 and len(kept) == before:
            return kept


class _Graph:
    """Who makes and reads each value, by the nodes' places in the file."""

    def __init__(self, path: Path, report: Report) -> None:
        from kerf.onnx._subject import name_nodes

        graph = _load(path).graph
        name_nodes(graph)
        self._makes = [list(filter(None, node.output)) for node in graph.node]
        self._reads = [
            [value for inner in _within(node, "NodeProto") for value in inner.input]
            + [o.name for body in _within(node, "GraphProto") for o in body.output]
            for node in graph.node
        ]
        self._maker = {v: n for n, made in enumerate(self._makes) for v in made}
        self._inputs = {i.name for i in graph.input}
        self._inputs -= {weight.name for weight in graph.initializer}
        self._outputs = {o.name for o in graph.output}
        folded = set(report.constants)
        self.live = [n for n, node in enumerate(graph.node) if node.name not in folded]

    def with_constants(self, nodes: list[int]) -> list[int]:
        """Those nodes, and the constant ones that they need."""
        found, pending, live = set(nodes), list(nodes), set(self.live)
        while pending:
            for maker in map(self._maker.get, self._reads[pending.pop()]):
                if maker is not None and maker not in found and maker not in live:
                    found.add(maker)
                    pending.append(maker)
        return sorted(found)

    def edge(self, nodes: list[int]) -> dict[str, list[str]]:
        """The inputs and outputs of the part that has just these nodes."""
        inside = set(nodes)
        read = dict.fromkeys(value for n in nodes for value in self._reads[n])
        wanted = self._outputs.union(
            *(reads for n, reads in enumerate(self._reads) if n not in inside)
        )
        return {
            "inputs": [
                value
                for value in read
                if value in self._inputs
                or (value in self._maker and self._maker[value] not in inside)
            ],
            "outputs": [v for n in nodes for v in self._makes[n] if v in wanted],
        }


def _fold(part: Path, constants: set[str], out: Path) -> bool:
    """Writes `part` with weights in place of its constant nodes, if they can run."""
    import onnx
    import onnxruntime as ort

    model, sources = _load(part), _load(part)
    folded = [node for node in model.graph.node if node.name in constants]
    live = [node for node in model.graph.node if node.name not in constants]
    read = {value for node in live for value in node.input}
    names = [value for node in folded for value in node.output if value in read]
    for field in ("node", "input", "output"):
        sources.graph.ClearField(field)
    sources.graph.node.extend(folded)
    sources.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    options = ort.SessionOptions()
    options.log_severity_level = 4
    try:
        arrays = ort.InferenceSession(sources.SerializeToString(), options).run(
            names, {}
        )
    except Exception:  # ONNX Runtime's errors have no narrower base.
        return False
    for node in folded:
        model.graph.node.remove(node)
    model.graph.initializer.extend(map(onnx.numpy_helper.from_array, arrays, names))
    onnx.save(model, out, format="protobuf")
    return True


def reduce_model(
    path: Path,
    report: Report,
    sizes: Mapping[str, Any],
    persists: Callable[[Path, int], bool],
    out: Path,
) -> Reduction | None:
    """Writes the smallest part found that `persists`, given the best size so far."""
    graph = _Graph(path, report)
    with temporary_file("reduced model") as best:
        folder, size = best.parent / "part", report.summary.nodes

        def holds(nodes: list[int]) -> bool:
            nonlocal size
            edge = graph.edge(nodes)
            if not edge["outputs"]:
                return False
            try:
                [stage] = split(path, folder, force=True, **edge, **sizes).stages
                if stage.data_file or not persists(folder / stage.file, size):
                    return False
            except KerfError:  # Such as a cut at a value of unknown type.
                return False
            os.replace(folder / stage.file, best)
            size = len(nodes)
            return True

        # Constants follow their readers at first, as most rules depend on them.
        live = shrink(graph.live, lambda nodes: holds(graph.with_constants(nodes)))
        nodes = graph.with_constants(live)
        if not best.exists() and not holds(nodes):
            return None
        if len(nodes) > MOST_NODES:
            lean = best.with_name("folded")
            if _fold(best, set(report.constants), lean) and persists(lean, size):
                os.replace(lean, best)
            else:
                shrink(nodes, holds)
        _publish(best, out)
        ops = [node.op_type for node in _load(best).graph.node]
    return Reduction(str(out), len(ops), ops)
