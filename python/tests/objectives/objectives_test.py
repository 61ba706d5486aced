"""--objective and --max_weight_bytes, from the command line."""

import json

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

from kerf._tools import KerfError, run_tool

BERT = "examples/bert_base.onnx"
RESNET = "examples/resnet50.onnx"
LATENCY = "--objective=latency"


def plan(*arguments):
    return json.loads(run_tool("partition", *arguments, "--format=json"))


def offloaded(report):
    return [part["nodes"] for part in report["partitions"]]


def reasons(report):
    return {fallback["node"]: fallback["reason"] for fallback in report["fallbacks"]}


@pytest.fixture
def write(tmp_path):
    def write(text, name="model.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("batch", ["1", "N"])
def test_bytes_moves_a_branch_to_where_it_is_narrow(write, batch):
    model = write(f"""
        x: float32[{batch},4096] = input()
        wide: float32[{batch},4096] = Relu(x)
        top: float32[{batch},1] = ReduceMax(wide)
        host: float32[{batch},1] = Sin(top)
        narrow: float32[{batch},1] = ReduceSum(wide)
        sum: float32[{batch},1] = Add(host, narrow)
        y: float32[{batch},1] = Neg(sum)
        return y""")
    assert "narrow" in offloaded(plan(model, "--unsupported=Sin"))[1]
    report = plan(model, "--unsupported=Sin", "--objective=bytes")
    assert offloaded(report) == [["wide", "top", "narrow"], ["sum", "y"]]
    assert ("--dim=N=1" in str(report["warnings"])) == (batch == "N")


def shape_chain(before, data):
    return f"""
        opset ai.onnx 17
        x: float32[N,512,512] = input()
        w: float32[512,512] = weight()
        i: int64[2] = weight() is [0, 1]
        last: int64[1] = weight() is [512]
        {before}
        shape: int64[3] = Shape({data})
        gather: int64[2] = Gather(shape, i)
        product: int64[1] = ReduceProd(gather)
        concat: int64[2] = Concat(product, last, axis=0)
        flat: float32[?,512] = Reshape({data}, concat)
        second: float32[?,512] = MatMul(flat, w)
        y: float32[?,512] = Relu(second)
        return y"""


@pytest.mark.parametrize("backend", [[], ["--backend=ort_cuda"]])
@pytest.mark.parametrize("flags", [[], ["--min_nodes=1"], ["--connected"]])
@pytest.mark.parametrize("data", ["x", "first"])
def test_a_shape_chain_stays_on_the_host(write, backend, flags, data):
    before = "first: float32[N,512,512] = MatMul(x, w)" if data == "first" else ""
    arguments = [write(shape_chain(before, data)), "--unsupported=ReduceProd"]
    kept = "shape_arithmetic" if backend else None
    assert reasons(plan(*arguments, *backend, *flags)).get("gather") == kept
    report = plan(*arguments, *backend, *flags, LATENCY)
    on_host = reasons(report)
    assert (on_host["shape"], on_host["gather"]) == ("latency", kept or "latency")
    assert not {"first", "second"} & set(on_host)
    assert report["latency"]["offloading_pays"]
    assert "--dim=N=1" in report["latency"]["assumptions"][-1]


def test_a_tiny_model_does_not_repay_the_trip(write):
    model = write("x: float32[4] = input()\na = Relu(x)\ny = Neg(a)\nreturn y")
    report = plan(model, "--supported=.*", LATENCY)
    assert reasons(report) == {"a": "latency", "y": "latency"}
    assert not report["latency"]["offloading_pays"]
    free = "--figure=launch_us=0,node_overhead_us=0"
    assert offloaded(plan(model, "--supported=.*", LATENCY, free)) == [["a", "y"]]


def test_a_profile_gives_the_figures_and_a_flag_overrides_them(write):
    profile = write(
        """name: "slow" op { name: ["Conv", "Relu", "Add"] }
        device { launch_us { value: 1e9 source: "a stopwatch" } }""",
        "slow.textproto",
    )
    arguments = [RESNET, f"--backend={profile}", LATENCY]
    assert offloaded(plan(*arguments)) == []
    latency = plan(*arguments, "--figure=slow.launch_us=7")["latency"]
    assert latency["launch_us"] % 7 == 0 < latency["launch_us"]
    parts = ("host_us", "device_us", "transfer_us", "launch_us")
    assert sum(map(latency.get, parts)) == pytest.approx(latency["planned_us"])
    misspelt = plan(*arguments, "--figure=slwo.launch_us=7")
    assert "did you mean 'slow'" in str(misspelt["warnings"])


@pytest.mark.parametrize("value", ["0.5", "1e300"])
def test_a_profile_figure_that_is_out_of_range_is_named(write, value):
    profile = write(
        f"""name: "npu" op {{ name: "Conv" }}
        device {{ peak_ops_per_second {{ value: {value} }}
                  launch_us {{ value: 0 }} }}""",
        "npu.textproto",
    )
    report = plan(RESNET, f"--backend={profile}", LATENCY)
    [warning] = [text for text in report["warnings"] if "is not used" in text]
    assert "'npu': peak_ops_per_second must be a number from 1" in warning
    assert "=5e+12 (estimate)" in str(report["latency"]["assumptions"])


def test_resnet50_has_its_published_operation_count():
    # torchvision lists 4.09 G multiply-adds. At this rate, each 2 take 1 us.
    latency = plan(
        RESNET,
        "--supported=Conv",
        LATENCY,
        "--figure=host.peak_ops_per_second=2e6,host.node_overhead_us=0",
    )["latency"]
    convolutions = [n["host_us"] for n in latency["nodes"] if "Conv" in n["node"]]
    assert sum(convolutions) == pytest.approx(4.09e9, rel=0.01)


def test_aten_graphs_are_weighed_too():
    report = plan("examples/tiny_cnn.pt2", "--supported=.*", LATENCY)
    assert "conv" in max(report["latency"]["nodes"], key=lambda n: n["host_us"])["node"]


@pytest.mark.parametrize("named", [True, False])
def test_onnx_runtime_supplies_node_times(tmp_path, named):
    model = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17]>
        g (float[64,64] x) => (float[64,64] y) {
          k = Constant<value_float = 2.0>()
          a = MatMul(x, x)
          b = MatMul(a, a)
          y = Mul(b, k)
        }""")
    for node in model.graph.node:
        node.name = node.output[0] if named else ""
    onnx.save(model, tmp_path / "model.onnx")
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "times")
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    for _ in range(3):
        session.run(None, {"x": np.ones((64, 64), np.float32)})
    times = session.end_profiling()
    with open(times) as file:
        runs = [e["dur"] for e in json.load(file) if e["name"].endswith("_kernel_time")]

    report = plan(
        tmp_path / "model.onnx", "--supported=.*", LATENCY, f"--node_times={times}"
    )
    assert report["latency"]["measured_nodes"] == 3
    assert [node["host_us"] for node in report["latency"]["nodes"]] == [
        sorted(runs[i::3])[1] for i in range(3)
    ]
    other = plan(RESNET, "--supported=.*", LATENCY, f"--node_times={times}")
    assert "has times for only 0 of" in str(other["warnings"])


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "not a whole JSON list"),
        ('[{"name": "a_kernel_time", "dur"', "not a whole JSON list"),
        ('[1, null, {"name": "model_run"}]', "no node times"),
        ('[{"name": "a_kernel_time", "dur": -1}]', 'no "dur"'),
        ('[{"name": "a_kernel_time", "args": {"provider": "X"}}]', "ran on X"),
    ],
)
def test_a_bad_times_file_is_named(write, text, message):
    with pytest.raises(KerfError, match=f"times.json.*{message}"):
        plan(RESNET, LATENCY, f"--node_times={write(text, 'times.json')}")


def test_a_figure_needs_the_latency_objective():
    with pytest.raises(KerfError, match="without --objective=latency"):
        plan(RESNET, "--supported=.*", "--figure=launch_us=1")


@pytest.mark.parametrize("objective", ["fewest", "bytes", "latency"])
@pytest.mark.parametrize("flags", [[], ["--connected"]])
def test_no_partition_is_over_the_weight_cap(objective, flags):
    report = plan(
        BERT,
        "--unsupported=Softmax",
        "--max_weight_bytes=16MiB",
        f"--objective={objective}",
        *flags,
    )
    assert 8 << 20 < max(p["weight_bytes"] for p in report["partitions"]) <= 16 << 20
    heavy = [node for node, why in reasons(report).items() if why == "weight_cap"]
    assert len(heavy) == 1 and "word_embeddings" in heavy[0]


@pytest.mark.parametrize("objective", ["bytes", "latency"])
def test_a_fix_gives_the_count_that_it_predicts(objective):
    arguments = [BERT, "--backend=nnapi,coreml", f"--objective={objective}"]
    fixes = plan(*arguments)["fixes"][:2]
    assert fixes
    for fix in fixes:
        after = plan(*arguments, f"--assume_fixed={fix['cause']}")
        assert len(after["partitions"]) == fix["partitions_after"]
