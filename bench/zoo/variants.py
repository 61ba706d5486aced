"""Writes an architecture as each exporter, optimiser and quantiser would.

script, open          The TorchScript exporter: fixed and open shapes.
dynamo, dynamo_open   torch's default exporter: fixed and open shapes.
qdq                   dynamo through get_qnn_qdq_config: 16-bit activations.
int8, qoperator       script through quantize_static: its defaults, and QOperator.
dynamic               open through quantize_dynamic.
fused                 open through ONNX Runtime's transformer optimiser.
dynamo_fused          dynamo_open through ONNX Script's fusions for ONNX Runtime.
nbits                 script with 4-bit weights, as MatMulNBits.
"""

from pathlib import Path
from typing import Any

import onnx
import onnx_ir
import torch
from onnxruntime import quantization
from onnxruntime.quantization.execution_providers.qnn import get_qnn_qdq_config
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from onnxruntime.transformers.optimizer import optimize_model
from onnxscript.rewriter.ort_fusions import optimize_for_ort

from bench.zoo.architectures import Architecture


class _Calibration:
    def __init__(self, architecture: Architecture) -> None:
        examples = architecture.examples(batch=1)
        self._batches = [{name: value.numpy() for name, value in examples.items()}]

    def get_next(self) -> dict[str, Any] | None:
        return self._batches.pop() if self._batches else None


def _export(source: Architecture, path: Path, dynamo: bool, fixed: bool) -> None:
    axes = {name: axes for name, (_, axes) in source.inputs.items()}
    options: dict[str, Any] = {"verbose": False} if dynamo else {"opset_version": 17}
    if not fixed:
        shapes = {"dynamic_shapes": (tuple(axes.values()),)}
        options |= shapes if dynamo else {"dynamic_axes": axes}
    with torch.no_grad():
        torch.onnx.export(
            source.module(),
            # The default exporter takes a size of 1 to be fixed.
            tuple(source.examples(batch=1 if fixed else 2).values()),
            path,
            input_names=list(source.inputs),
            output_names=list(source.outputs),
            dynamo=dynamo,
            external_data=False,
            **options,
        )


def write(source: Architecture, variant: str, scratch: Path) -> Path:
    """Makes a variant in `scratch`, with those that it is made from."""
    path = scratch / f"{variant}.onnx"
    if path.exists():
        return path

    def made(other: str) -> str:
        return str(write(source, other, scratch))

    match variant:
        case "script" | "open" | "dynamo" | "dynamo_open":
            _export(source, path, "dynamo" in variant, "open" not in variant)
        case "qdq":
            config = get_qnn_qdq_config(
                made("dynamo"),
                _Calibration(source),
                activation_type=quantization.QuantType.QUInt16,
                weight_type=quantization.QuantType.QUInt8,
            )
            quantization.quantize(made("dynamo"), path, config)
        case "int8":
            quantization.quantize_static(made("script"), path, _Calibration(source))
        case "qoperator":
            quantization.quantize_static(
                made("script"),
                path,
                _Calibration(source),
                quant_format=quantization.QuantFormat.QOperator,
                activation_type=quantization.QuantType.QUInt8,
            )
        case "dynamic":
            quantization.quantize_dynamic(made("open"), path)
        case "fused":
            optimize_model(made("open"), opt_level=0).save_model_to_file(str(path))
        case "dynamo_fused":
            model, _ = optimize_for_ort(onnx_ir.load(made("dynamo_open")))
            onnx_ir.save(model, path)
        case "nbits":
            quantizer = MatMulNBitsQuantizer(onnx.load(made("script")), block_size=32)
            quantizer.process()
            quantizer.model.save_model_to_file(str(path))
        case _:
            raise ValueError(f"no variant is called {variant!r}")
    return path
