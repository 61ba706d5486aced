"""Whole-process time and memory of `kerf partition` on ONNX files."""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
import time
from pathlib import Path

import onnx
from onnx import helper

from bench import harness, models
from bench.zoo import truth

PEER = "onnxruntime.tools.check_onnx_model_mobile_usability"
# As `python -m`, but hiding torch, which the peer imports for nothing if it can.
RUN_PEER = (
    "import runpy, sys; sys.modules['torch'] = None; "
    f"runpy.run_module('{PEER}', run_name='__main__')"
)
SCALING_NODES = (30_000, 300_000)
SIZES = {"batch": 1, "sequence": 128}


def against_the_peer(runs: int, peer_runs: int) -> None:
    path = models.path("bert_base")
    peer = harness.measure([sys.executable, "-c", RUN_PEER, path], peer_runs)
    commands = {
        "nnapi": ["--backend=nnapi"],
        "coreml": ["--backend=coreml"],
        "nnapi, dimensions bound": ["--backend=nnapi", "--dim=batch=1,sequence=128"],
    }
    usages = {PEER.rpartition(".")[2]: peer} | {
        f"kerf partition: {label}": harness.measure(
            harness.kerf("partition", path, *flags), runs
        )
        for label, flags in commands.items()
    }
    print(f"BERT-base, {path.stat().st_size / 1e6:.0f} MB with its weights inline:\n")
    harness.print_table(
        ["Command", "Time", "CPU time", "Peak memory", "Speed-up"],
        [
            [label, *usage.cells(), f"{peer.seconds / usage.seconds:.0f}x"]
            for label, usage in usages.items()
        ],
    )


def start_qnn(path: Path) -> float:
    """The seconds that the real provider takes to start a session."""
    import onnxruntime as ort

    from kerf.onnx._providers import find

    provider, options = find("qnn"), ort.SessionOptions()
    options.log_severity_level = 4
    options.add_provider_for_devices(provider.devices, provider.options)
    for name, size in SIZES.items():
        options.add_free_dimension_override_by_name(name, size)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # The compiler prints its progress.
    start = time.perf_counter()
    ort.InferenceSession(path, options, enable_fallback=False)
    return time.perf_counter() - start


def against_a_session(runs: int) -> None:
    path = models.path("bert_base")
    truth.use_providers()
    with multiprocessing.get_context("fork").Pool(1) as child:
        real = child.apply(start_qnn, (path,))
    sizes = [f"--dim={name}={size}" for name, size in SIZES.items()]
    kerf = harness.measure(
        harness.kerf("partition", path, "--backend=qnn", *sizes), runs
    )
    harness.print_table(
        ["Dimensions bound", "Time", "Speed-up"],
        [
            ["Starting a real QNN session", harness.duration(real), "1x"],
            [
                "kerf partition: qnn",
                harness.duration(kerf.seconds),
                f"{real / kerf.seconds:.0f}x",
            ],
        ],
    )


def write_deep_model(path: Path, count: int) -> None:
    """Residual blocks with shape arithmetic, and a Sin in one of every ten."""
    rng = random.Random(0)
    nodes: list[onnx.NodeProto] = []

    def add(op: str, *inputs: str) -> str:
        name = f"/block{len(nodes) // 6}/{op}_{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [f"{name}_output_0"], name))
        return f"{name}_output_0"

    x = "x"
    while len(nodes) < count:
        inner = add("Sin" if rng.random() < 0.1 else "Relu", add("MatMul", x, "w"))
        inner = add("Reshape", add("Mul", inner, inner), add("Shape", x))
        x = add("Add", x, inner)
    graph = helper.make_graph(
        nodes,
        "deep",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["batch", 64])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, ["batch", 64])],
        [helper.make_tensor("w", onnx.TensorProto.FLOAT, [64, 64], [0.0] * 4096)],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), path
    )


def scaling(runs: int, against: Path | None) -> None:
    flags = ["--backend=nnapi", "--unsupported=Sin", "--dim=batch=1", "--format=json"]
    usages, rows = [], []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "deep.onnx")
        for count in SCALING_NODES:
            write_deep_model(path, count)
            usage = harness.measure(harness.kerf("partition", path, *flags), runs)
            usages.append(usage)
            rows.append([f"{count:,}", *usage.cells()])
        small, large = usages
        rows.append(
            [
                "Ratio",
                f"{large.seconds / small.seconds:.1f}x",
                f"{large.cpu_seconds / small.cpu_seconds:.1f}x",
                f"{large.peak_mib / small.peak_mib:.1f}x",
            ]
        )
        if against:
            command = harness.kerf("partition", path, *flags, checkout=against)
            other = harness.measure(command, runs)
            rows.append([f"{SCALING_NODES[-1]:,}, the other checkout", *other.cells()])
    print("From an ONNX file to the JSON report:\n")
    harness.print_table(["Nodes", "Time", "CPU time", "Peak memory"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--peer_runs", type=int, default=3)
    parser.add_argument("--against", type=Path, help="a built checkout to compare")
    arguments = parser.parse_args()
    against_the_peer(arguments.runs, arguments.peer_runs)
    against_a_session(arguments.runs)
    scaling(arguments.runs, arguments.against)


if __name__ == "__main__":
    main()
