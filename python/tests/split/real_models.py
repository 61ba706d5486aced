"""Splits real models for every shipped ONNX back end, and runs the stages.

    ./bazelw run //python/tests/split:real_models -- [MODEL...]

Each model is split as it is, and with its dimensions bound. No split may need
--shape, every stage must pass the full check, and the outputs must match. Kokoro
itself fails that check, at an STFT, so a stage may fail in just the model's way.
"""

import functools
import json
import sys
import tempfile
from pathlib import Path

import onnx

import kerf.onnx
from bench import harness, models
from kerf._tools import KerfError, run_tool

TEXT = ["--dim=batch_size=1", "--dim=sequence_length=8"]
MODELS = {
    "minilm": TEXT,
    "minilm_quantized": TEXT,
    "minilm_qdq": TEXT,
    "piper": ["--dim=batch_size=1", "--dim=phonemes=8"],
    "kokoro": ["--dim=sequence_length=8"],
}


def backends():
    listed = json.loads(run_tool("accel", "--format=json"))["backends"]
    return [backend["name"] for backend in listed if backend["dialect"] == "onnx"]


def fault(path):
    try:
        onnx.checker.check_model(path, full_check=True)
    except onnx.shape_inference.InferenceError as error:
        return str(error)
    return None


fault_of_model = functools.cache(fault)


def check(model, backend, dims, passed):
    """Returns the number of stages, or raises. Cuts in `passed` are not run again."""
    with tempfile.TemporaryDirectory(dir=harness.cache_folder("split")) as out:
        flags = [f"--backend={backend}", *dims, f"--out={out}", "--format=json"]
        stages = json.loads(run_tool("split", model, *flags))["stages"]
        cuts = [stage | {"backend": ""} for stage in stages]
        if cuts in passed:
            return len(stages)
        for stage in stages:
            found = fault(Path(out, stage["file"]))
            if found and found != fault_of_model(model):
                raise KerfError(f"{stage['file']}: {found}")
        kerf.onnx.Session(out)  # Loads with every optimisation, as verify does not.
        verdict = kerf.onnx.verify(model, out)
    if not verdict or verdict.warnings:
        raise KerfError(str(verdict))
    passed.append(cuts)
    return len(stages)


def main():
    failures, rows, names = 0, [], backends()
    for name in sys.argv[1:] or MODELS:
        for dims in ([], MODELS[name]):
            rows.append([f"{name}, bound" if dims else name])
            passed = []
            for backend in names:
                try:
                    rows[-1].append(check(models.path(name), backend, dims, passed))
                except Exception as error:
                    print(name, backend, *dims, error, file=sys.stderr, flush=True)
                    rows[-1].append("FAILED")
                    failures += 1
    harness.print_table(["stages", *names], rows)
    return 1 if failures or not names else 0


if __name__ == "__main__":
    sys.exit(main())
