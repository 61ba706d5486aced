"""Remakes recorded/: a few fitted models, with the real back ends' answers."""

import gzip
import shutil
import tempfile
from pathlib import Path

import onnx

from bench import harness
from bench.zoo import export, truth
from kerf.onnx._backends import KNOWN

MODELS = {
    "deberta_v2": ["int8"],
    "dinov2": ["fused"],
    "detr": ["script"],
    "mobilenet_v2": ["qdq"],
    "moonshine": ["dynamo"],
    "opt": ["dynamic", "nbits"],
    "qwen2": ["dynamo_fused", "qdq"],
    "resnet": ["qoperator"],
    "roberta": ["dynamo_open"],
    "speech_to_text": ["int8"],
}
_WEIGHTS = (onnx.TensorProto.FLOAT, onnx.TensorProto.INT8, onnx.TensorProto.UINT8)
_PERIOD = 64


def _thin(path: Path) -> None:
    """Has each weight repeat its first bytes: it compresses, yet equals no other."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        size = len(tensor.raw_data)
        if tensor.data_type in _WEIGHTS and size > 4 * _PERIOD:
            tensor.raw_data = (tensor.raw_data[:_PERIOD] * (size // _PERIOD + 1))[:size]
    onnx.save(model, path)


def main() -> None:
    recorded = harness.workspace() / "bench/zoo/recorded"
    truth.use_providers()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, variants in MODELS.items():
            export.fill(folder, name, variants)
        paths = list(folder.glob("*.onnx"))
        for path in paths:
            _thin(path)
        truth.record(folder, KNOWN, again=True)
        shutil.rmtree(recorded, ignore_errors=True)
        recorded.mkdir()
        shutil.copy(folder / truth.FILE, recorded)
        for path in paths:
            packed = gzip.compress(path.read_bytes(), mtime=0)
            (recorded / f"{path.name}.gz").write_bytes(packed)


if __name__ == "__main__":
    main()
