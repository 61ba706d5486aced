"""Runs the reader on a program, and gives its graph in a form easy to compare."""

import json
import zipfile
from pathlib import Path

import torch
from google.protobuf import descriptor_pb2, message_factory

from kerf._tools import run_tool

_DESCRIPTORS = Path("graph/graph_proto-descriptor-set.proto.bin").read_bytes()
_GraphFile = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(_DESCRIPTORS).file
)["kerf.graph.GraphFile"]


class Graph:
    def __init__(self, file, index=0):
        proto = file.graphs[index]
        names = [value.name for value in proto.values]
        self.warnings = list(proto.warnings)
        self.types = {value.name: value.type for value in proto.values}
        self.weights = {v.name for v in proto.values if v.kind == v.WEIGHT}
        self.constants = {v.name for v in proto.values if v.kind == v.CONSTANT_INPUT}
        self.inputs = [names[v] for v in proto.inputs]
        self.outputs = [names[v] for v in proto.outputs]
        self.nodes = {
            node.name: {
                "op": node.op,
                "inputs": [names[v] for v in node.inputs if v >= 0],
                "outputs": [names[v] for v in node.outputs if v >= 0],
                "impure": node.impure,
                "after": [proto.nodes[n].name for n in node.after],
                "bodies": [Graph(file, body.graph) for body in node.bodies],
            }
            for node in proto.nodes
        }


def read_file(path, *flags):
    out = path.with_suffix(".graph")
    run_tool("graph", path, "--to=proto", f"--out={out}", *flags)
    return Graph(_GraphFile.FromString(out.read_bytes()))


def read(program, folder, *flags):
    torch.export.save(program, folder / "model.pt2")
    return read_file(folder / "model.pt2", *flags)


def read_json(program, folder):
    with zipfile.ZipFile(folder / "made.pt2", "w") as archive:
        archive.writestr("made/models/model.json", json.dumps(program))
    return read_file(folder / "made.pt2")


def export(function, *inputs, state=None, **options):
    """Exports `function(module, *inputs)`; the module has `state` as attributes."""
    module = type("Model", (torch.nn.Module,), {"forward": function})()
    for name, value in (state or {}).items():
        setattr(module, name, value)
    return torch.export.export(module, inputs, **options)
