"""Sets Kerf's model of ONNX Runtime's basic optimiser beside the real one."""

import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime as ort

from kerf._tools import tool_path

_CALL = re.compile(r"^\S.* = (?:\S+::)?([A-Z]\w*)\(", re.MULTILINE)


def really(path):
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/optimised.onnx"
        ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return onnx.load(options.optimized_model_filepath)


def predicted(path):
    show = tool_path("partition").parents[1] / "accel/runtimes/show"
    return subprocess.check_output([show, Path(path)], text=True)


def operators(path):
    """How many of each operator are left: by Kerf, and really."""
    graph = really(path).graph
    weights = {tensor.name for tensor in graph.initializer}
    # Kerf does not copy the DequantizeLinear of a weight for each reader.
    real = Counter(
        node.op_type
        for node in graph.node
        if node.op_type != "DequantizeLinear" or node.input[0] not in weights
    )
    text = predicted(path)
    weights = set(re.findall(r"^(\S+?):? .*= weight\(", text, re.MULTILINE))
    lines = [
        line
        for line in text.splitlines()
        if not (m := re.search(r'DequantizeLinear\(("[^"]*"|[^\s,]+),', line))
        or m[1] not in weights
    ]
    return Counter(_CALL.findall("\n".join(lines))), real
