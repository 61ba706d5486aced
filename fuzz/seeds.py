"""Starting inputs for each fuzz target, made from Kerf's own files."""

import contextlib
import json
import random
import struct
import zipfile
from collections.abc import Callable, Iterable
from pathlib import Path

import onnx

from python.tests.fix import cache_test, rules_test, trial
from python.tests.runtimes import random_test as runtimes
from python.tests.split.random_test import random_model


def _files(*patterns: str) -> list[bytes]:
    paths = [path for pattern in patterns for path in sorted(Path().glob(pattern))]
    return [path.read_bytes() for path in paths]


def _onnx() -> Iterable[bytes]:
    yield from _files("examples/padded_cnn.onnx")
    for seed in range(20):
        yield random_model(random.Random(seed)).SerializeToString()
        yield runtimes.random_model(
            random.Random(seed), runtimes.ALL
        ).SerializeToString()


def _split() -> Iterable[bytes]:
    """As `_onnx`, and again with the data in the file that the target provides."""
    for seed in _onnx():
        yield seed
        model = onnx.load_from_string(seed)
        for tensor in model.graph.initializer:
            if tensor.data_type == tensor.FLOAT and 0 < len(tensor.raw_data) < 4000:
                where = {"offset": 8, "length": len(tensor.raw_data)}
                onnx.external_data_helper.set_external_data(tensor, "weights", **where)
                tensor.ClearField("raw_data")
        yield model.SerializeToString()


def _fix() -> Iterable[bytes]:
    """As `_split`, and the small models of the rewrites' cases."""
    yield from _split()
    for case in rules_test.cases.CASES:
        with contextlib.suppress(trial.Refusal):
            model = trial.Trial(case, seed=0).model
            if model.ByteSize() < 16_000:
                yield model.SerializeToString()


def _cache() -> Iterable[bytes]:
    for mask in cache_test.MASKS.values():
        yield cache_test.decoder(mask=mask).SerializeToString()
    for position in cache_test.POSITIONS.values():
        yield cache_test.decoder(position=position).SerializeToString()


def _node_times() -> Iterable[bytes]:
    where = {"provider": "CPUExecutionProvider"}
    names = ("a_kernel_time", "Relu_2_kernel_time", "model_run")
    yield json.dumps([{"name": n, "dur": 7, "args": where} for n in names]).encode()


def _pt2_program() -> Iterable[bytes]:
    with zipfile.ZipFile("examples/tiny_cnn.pt2") as archive:
        members = ("models/model.json", "data/weights/model_weights_config.json")
        yield b"\f".join(archive.read(f"tiny_cnn/{name}") for name in members)


def _plan() -> Iterable[bytes]:
    yield from _files("stored/*/plan.*")
    parts = [{"backend": "npu", "nodes": list(nodes)} for nodes in ("ac", "d")]
    yield json.dumps({"partitions": parts, "dims": ["N=1"]}).encode()
    yield b'partitions { backend: "npu" nodes: ["a", "b"] } shapes: "b=int8[2]"'


def _probes() -> Iterable[bytes]:
    yield b"\f".join(
        [
            b"gcc (Debian 12.2.0) 12.2.0\nrelease 12.9, V12.9.86\nid: 0\ntarget: PCIe\n"
            b"\tlibcudnn.so.9 (libc6,x86-64) => /usr/lib/libcudnn.so.9\n",
            b"| NVIDIA-SMI 535.54 Driver Version: 535.54.03 CUDA Version: 12.2 |\n"
            b"GPU 0: NVIDIA A10 (UUID: GPU-1f)\n"
            b"  MIG 1g Device 0: (UUID: MIG-2e)\n8.6\n",
            b"\0kerf:path=/env/lib/python3.12/site-packages\0",
            b"__version__ = '2.14.1+cu130'\ncuda: Optional[str] = '13.0'\nhip = None\n",
            b'Name: torch\nVersion: 2.1\nPRETTY_NAME="Linux"\n{"url": "x://a:b@c/d"}\n',
            b"0,GPU-1f,-1",
        ]
    )
    # A library: its header, a dynamic segment with DT_RUNPATH, and a string.
    yield (
        struct.pack("<32sQ14xHH6x", b"\x7fELF\2\1\1", 64, 56, 1)
        + struct.pack("<I4xQ16xQ16x", 2, 120, 32)
        + struct.pack("<4Q", 29, 1, 0, 0)
        + b"\0sm_80 sm_90a compute_90\0"
    )


SEEDS: dict[str, Callable[[], Iterable[bytes]]] = {
    "cache": _cache,
    "devices": lambda: [
        b"auto",
        b"-1",
        b"3",
        b"1, 0",
        b"[1, 2]",
        b"0,",
        b"GPU-1f,MIG-2",
    ],
    "graph_proto": lambda: _files("stored/*/graph.pb"),
    "fix": _fix,
    # Stored, because Python cannot load kerf.fx as it is built for ASan.
    "fx_dump": lambda: _files("fuzz/fx_dump.txt"),
    "histogram": lambda: [
        *_files("examples/batches.csv"),
        b"n;count\n1;1.000\n8;3\n",
        b"   size  count\n0     2     12\n1     8      5\n\n[2 rows x 2 columns]\n",
        b"size\n2    12\n8     5\nName: count, dtype: int64\n",
        b" size | steps\n------+------\n    2 |    12\n(1 row)\n",
    ],
    "node_times": _node_times,
    "onnx": _onnx,
    "operator_list": lambda: [
        b"Conv, Relu (fp16), Softmaxx\nNot supported:\n- Erf\n",
        b'Acme;;\nOp;Opset;Types;Supported\nConv;7-17;"fp32,\nint8";yes\nErf;;;no\n',
        "## Ops\n| Op | FP32 | INT8 |\n|--|--|--|\n| `Add` | ✓ | x |\n".encode(),
        b"aten::add\ntorch.ops.aten.mul.Tensor  # partial\n",
        b"Domain\tName\tMin opset\tNotes\ncom.microsoft\tGelu\t1\t2D only\n",
    ],
    "packed_onnx": _split,
    "pasted_report": lambda: _files("examples/environment_reports/*", "stored/*/env*"),
    "plan": _plan,
    "probes": _probes,
    "profile": lambda: _files("stored/*/profile.textproto", "accel/profiles/data/*"),
    "pt2_archive": lambda: _files("examples/tiny_cnn.pt2"),
    "pt2_program": _pt2_program,
    "split": _split,
    "text_form": lambda: [
        *_files("stored/*/graph.txt", "examples/masked_mean.txt"),
        b"x: float32[N,4] = input()\nw: float32[4] = weight() overridable\n"
        b'y = Add(x, w) from(mlp.0, "net.py", 8)\nunstated 1 y\nreturn y',
    ],
}
