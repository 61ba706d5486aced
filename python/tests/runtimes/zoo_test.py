"""Whole models: Kerf's passes leave the nodes that the real optimiser does."""

import gzip
from pathlib import Path

import pytest

from python.tests.runtimes import optimiser

# Kerf does not move transposes, which adds and removes some of these.
UNSURE = ("Transpose", "Reshape", "Gather", "QuantizeLinear", "DequantizeLinear")
MODELS = sorted(Path("bench/zoo/recorded").glob("*.onnx.gz"))


def test_there_are_models():
    assert MODELS


@pytest.mark.parametrize("packed", MODELS, ids=lambda path: path.stem)
def test_the_same_operators_are_left(packed, tmp_path):
    path = tmp_path / packed.stem
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    predicted, real = optimiser.operators(path)
    for op in UNSURE:
        assert abs(predicted.pop(op, 0) - real.pop(op, 0)) <= 2, op
    assert predicted == real
