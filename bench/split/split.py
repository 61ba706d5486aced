"""Times `kerf split` beside cp and onnx.utils.extract_model, and runs the stages.

    ./bazelw run //bench/split -- [--runs=N] [bert] [large] [stages]

`large` needs 7 GB of disk. Exits 1 if any stage is invalid or differs.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import TensorProto, helper

import kerf.onnx
from bench import harness, models
from kerf._tools import run_tool

_EXTRACT = """
import sys, onnx.utils
source, target, value = sys.argv[1:]
inputs = ["input_ids", "attention_mask", "token_type_ids"]
onnx.utils.extract_model(source, target, inputs, [value])
"""
_SESSION = """
import sys, numpy, kerf.onnx
kerf.onnx.Session(sys.argv[1]).run({"v0": numpy.ones((1, int(sys.argv[2])), "f")})
"""
_HEADER = ["", "time", "against cp", "peak memory"]
_WIDTH, _LAYERS = 8192, 12  # 3 GiB of float32.


def _empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def _row(label: str, usage: harness.Usage, copy: harness.Usage) -> list[str]:
    return [
        label,
        harness.duration(usage.seconds),
        f"{usage.seconds / copy.seconds:.2f}x",
        f"{usage.peak_mib:,.0f} MiB",
    ]


def _split(model: Path, flag: str, out: Path, runs: int) -> tuple[str, harness.Usage]:
    command = harness.kerf("split", model, flag, f"--out={out / 'stages'}")
    usage = harness.measure(command, runs, lambda: _empty(out))
    stages = json.loads((out / "stages/manifest.json").read_text())["stages"]
    for stage in stages:
        onnx.checker.check_model(out / "stages" / stage["file"], full_check=True)
    verdict = kerf.onnx.verify(model, out / "stages")
    if not verdict:
        sys.exit(f"{verdict.file} differs: {verdict.detail}")
    return f"`kerf split {flag}`, {len(stages)} stages", usage


def bert(scratch: Path, runs: int) -> None:
    model, out = models.path("bert_base"), scratch / "out"
    copy = harness.measure(["cp", model, out], runs, lambda: _empty(out))
    splits = [
        _split(model, flag, out, runs)
        for flag in ("--unsupported=Erf", "--backend=qnn")
    ]
    middle = "/model/encoder/layer.5/output/LayerNorm/LayerNormalization_output_0"
    peer = harness.measure(
        [sys.executable, "-c", _EXTRACT, model, out / "half.onnx", middle],
        min(runs, 3),
        lambda: _empty(out),
    )
    print(f"BERT-base, {model.stat().st_size / 2**20:.0f} MiB:\n")
    harness.print_table(
        [*_HEADER, "faster than `extract_model`"],
        [
            [*_row(label, usage, copy), f"{peer.seconds / usage.seconds:.0f}x"]
            for label, usage in [
                *splits,
                ("`cp`", copy),
                (f"`extract_model` (onnx {onnx.__version__}), one cut", peer),
            ]
        ],
    )


def _write_large(model: Path, data: Path) -> None:
    """MatMuls around one Sin, so that the first stage is over 2 GiB."""
    rng = np.random.default_rng(0)
    weight = rng.random((_WIDTH, _WIDTH), np.float32)
    weight -= 0.5
    weight *= (12 / _WIDTH) ** 0.5
    nodes, weights, value = [], [], "x"
    with data.open("wb") as file:
        for layer in range(_LAYERS):
            tensor = TensorProto(
                name=f"w{layer}",
                dims=weight.shape,
                data_type=TensorProto.FLOAT,
                data_location=TensorProto.EXTERNAL,
            )
            tensor.external_data.add(key="location", value=data.name)
            tensor.external_data.add(key="offset", value=str(file.tell()))
            np.roll(weight, layer, axis=0).tofile(file)
            weights.append(tensor)
            nodes.append(
                helper.make_node("MatMul", [value, tensor.name], [f"v{layer}"])
            )
            value = f"v{layer}"
            if layer == _LAYERS - 3:
                nodes.append(helper.make_node("Sin", [value], ["sine"]))
                value = "sine"
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", _WIDTH])]
        for name in ("x", value)
    )
    graph = helper.make_graph(nodes, "large", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), model)


def large(scratch: Path, runs: int) -> None:
    model, data, out = scratch / "large.onnx", scratch / "large.bin", scratch / "out"
    _write_large(model, data)
    runs = min(runs, 3)
    copy = harness.measure(["cp", data, out], runs, lambda: _empty(out))
    label, usage = _split(model, "--unsupported=Sin", out, runs)
    print("3 GiB of external weights:\n")
    harness.print_table(_HEADER, [_row(label, usage, copy), _row("`cp`", copy, copy)])


def _write_sines(model: Path, stages: int, cut: int) -> None:
    """Each step takes and gives `cut` floats, and widens them to 1 MiB between."""
    steps = " ".join(
        f"w{i} = Expand(v{i}, wide) s{i} = Sin(w{i}) v{i + 1} = ReduceMax(s{i}, zero)"
        for i in range(stages)
    )
    text = f"""<ir_version: 10, opset_import: ["": 21]>
        sines(float[1,{cut}] v0) => (float[1,{cut}] v{stages})
        <int64[2] wide = {{{2**18 // cut}, {cut}}}, int64[1] zero = {{0}}>
        {{ {steps} }}"""
    onnx.save(onnx.parser.parse_model(text), model)


def many_stages(scratch: Path, runs: int) -> None:
    del runs  # Peak memory is steady, and one run is long.
    model, out, rows = scratch / "sines.onnx", scratch / "out", []
    for label, cut in [("1 KiB", 2**8), ("1 MiB", 2**18)]:
        for stages in (200, 2000):
            _write_sines(model, stages, cut)
            _empty(out)
            at = ",".join(f"v{i}" for i in range(1, stages))
            run_tool("split", model, f"--at={at}", f"--out={out}")
            check = harness.measure([sys.executable, "-m", "kerf.onnx", model, out], 1)
            run = harness.measure([sys.executable, "-c", _SESSION, out, str(cut)], 1)
            peaks = [f"{usage.peak_mib:,.0f} MiB" for usage in (check, run)]
            rows.append([f"{stages:,}", label, *peaks])
    print("Peak memory, with stages that each work on 2 MiB:\n")
    header = ["Stages", "At each cut", "`kerf verify`", "`Session`"]
    harness.print_table(header, rows)


def main() -> None:
    cases = {"bert": bert, "large": large, "stages": many_stages}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="|".join(cases))
    parser.add_argument("--runs", type=int, default=5)
    flags = parser.parse_args()
    for name in flags.cases or cases:
        with tempfile.TemporaryDirectory(dir=harness.cache_folder("split")) as scratch:
            cases[name](Path(scratch), flags.runs)


if __name__ == "__main__":
    main()
