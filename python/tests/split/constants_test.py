"""Constants that are long to compute or lie in other files, and nested graphs."""

import json

import numpy as np
import pytest

from python.tests.split.support import floats, kerf, parse, refusal, save, split

EXTERNAL = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}


def unrolled(steps, outputs=""):
    lines = "".join(
        f"p{i + 1} = Add(p{i}, dt) a{i} = Mul(x{i}, p{i + 1}) x{i + 1} = Sin(a{i}) "
        for i in range(steps)
    )
    return parse(
        f"g(float[4] x0) => (float[4] x{steps}{outputs}) {{ {lines} }}",
        p0=floats(4),
        dt=floats(4, seed=1),
    )


def test_a_split_grows_as_the_model_does(tmp_path):
    def size(steps):
        result = split(unrolled(steps), tmp_path / str(steps), "--unsupported=Sin")
        assert "pass between stages" in result.stderr
        return sum(stage["bytes"] for stage in result.manifest["stages"])

    assert size(1000) < 11 * size(100)


@pytest.mark.parametrize("outputs", ["", ", float[4] p3, float[4] p30, float[4] p60"])
@pytest.mark.parametrize("host", ["Sin", "Mul"])
def test_passed_constants_keep_the_numbers(tmp_path, host, outputs):
    result = split(unrolled(60, outputs), tmp_path, f"--unsupported={host}")
    assert "pass between stages" in result.stderr
    result.matches({"x0": floats(4, seed=2)})


def test_a_constant_made_of_many_weights_is_passed_too(tmp_path):
    names = [f"w{i}" for i in range(60)]
    lines = "".join(f"a{i} = Mul(x{i}, p) x{i + 1} = Sin(a{i}) " for i in range(60))
    text = f"g(float[1] x0) => (float[1] x60) {{ p = Sum({','.join(names)}) {lines} }}"
    model = parse(text, **dict.fromkeys(names, floats(1)))
    result = split(model, tmp_path, "--unsupported=Sin")
    assert sum(len(proto.graph.initializer) for proto in result.protos) == 60


def test_a_few_stages_still_copy_a_long_constant(tmp_path):
    result = split(unrolled(60), tmp_path, "--at=x20,x40")
    assert [len(stage["inputs"]) for stage in result.manifest["stages"]] == [1, 1, 1]


BODIES = {
    "SequenceMap": """s = SequenceConstruct(a, a)
        t = SequenceMap(s) <body = b(float[3,2] i) => (float[3,2] o) { o = Neg(i) }>
        y = ConcatFromSequence<axis = 0>(t)""",
    "If": """m = ReduceSum<keepdims = 0>(a)  c = Greater(m, m)  y = If(c) <
        then_branch = t() => (float[3,2] p) { p = Neg(a) },
        else_branch = e() => (float[3,2] q) { q = Abs(a) }>""",
    "Scan": """u = Transpose(a)  y = Scan(u) <num_scan_inputs = 1,
        body = b(float[3] i) => (float[3] o) { o = Neg(i) }>""",
}


@pytest.mark.parametrize("op", BODIES)
def test_a_stale_size_in_a_body_does_not_stop_a_stage_loading(tmp_path, op):
    text = f"g(float[B,2] x) => (float[?,?] y) {{ a = Sin(x) {BODIES[op]} }}"
    result = split(parse(text), tmp_path, "--at=a", "--dim=B=6")
    result.matches({"x": floats(6, 2)}, parse(text.replace("[3", "[?")))


def test_a_size_that_one_call_of_a_function_contradicts_is_dropped(tmp_path):
    text = f"""g(float[3,2] w, float[B,2] x) => (float[?,?] z, float[?,?] y) {{
        a = Sin(x)  z = local.F(w)  y = local.F(a) }}
        <domain: "local", opset_import: ["": 21]> F(a) => (y) {{ {BODIES["If"]} }}"""
    result = split(parse(text), tmp_path, "--at=a", "--dim=B=6")
    feed = {"w": floats(3, 2), "x": floats(6, 2)}
    result.matches(
        feed, parse(text.replace("[3,2] p", "[?,2] p").replace("[3,2] q", "[?,2] q"))
    )


def test_a_loop_of_no_trips_keeps_the_size_that_its_body_declares(tmp_path):
    model = parse(
        """g(float[N] x, int64 n) => (float[?,?] y) { a = Sin(x)  y = Loop(n, "") <
           body = b(int64 i, bool c) => (bool d, float[3] o) { d = Identity(c)
           o = Neg(a) }> }"""
    )
    split(model, tmp_path, "--at=a").matches({"x": floats(3), "n": np.array(0)})


def test_a_value_in_a_branch_is_traced_to_it(tmp_path):
    text = f"g(float[3,2] x) => (float[3,2] y) {{ a = Sin(x) {BODIES['If']} }}"
    error = refusal(save(parse(text), tmp_path), "--inputs=q", f"--out={tmp_path}/o")
    assert "'q' is inside the else_branch of node 'y' (If)" in error


def test_a_plan_and_its_stages_list_values_in_one_order(tmp_path):
    model = parse(
        """g(float[2] a, float[2] b) => (float[2] y) { p = Neg(b)  q = Add(p, a)
           u = Sin(q)  v = Sin(p)  w = Sub(v, u)  y = Add(w, b) }"""
    )
    flags = ("--unsupported=Sin", "--min_nodes=1")
    stages = split(model, tmp_path, *flags).manifest["stages"][::2]
    for listed in (stages, plan_of(tmp_path / "model.onnx", *flags)["partitions"]):
        assert [each["inputs"] for each in listed] == [["a", "b"], ["b", "u", "v"]]
        assert listed[0]["outputs"] == ["p", "q"]


def plan_of(path, *flags):
    done = kerf("partition", path, "--format=json", *flags, check=True)
    return json.loads(done.stdout)


def reshaping():
    return parse(
        """g(float[2,8] x) => (float[?,?] y) { a = Relu(x)  r = Reshape(a, target)
           k = Constant<value = int64[2] {8, 2}>()  b = Tanh(r)  s = Reshape(b, k)
           y = Relu(s) }""",
        target=np.array([4, 4]),
    )


def test_small_external_constants_give_the_plan_of_inline_ones(tmp_path):
    inline = save(reshaping(), tmp_path / "inline")
    external = save(reshaping(), tmp_path / "ext", **EXTERNAL, convert_attribute=True)
    assert plan_of(external, "--backend=qnn") == plan_of(inline, "--backend=qnn")
    split(external, tmp_path, "--at=b").matches({"x": floats(2, 8)}, inline)


@pytest.mark.parametrize("cause", ["is missing", "outside the model's folder", "LFS"])
def test_a_small_constant_that_cannot_be_read_is_blamed(tmp_path, cause):
    path = save(reshaping(), tmp_path / "m", **EXTERNAL)
    (tmp_path / "m/w.bin").rename(tmp_path / "w.bin")
    if "outside" in cause:
        (tmp_path / "m/w.bin").symlink_to("../w.bin")
    elif cause == "LFS":
        (tmp_path / "m/w.bin").write_text("version https://git-lfs.github.com/spec/v1")
    plan = plan_of(path, "--backend=qnn")
    assert cause in plan["warnings"][0]
    assert "data-dependent" not in json.dumps(plan)
    assert cause in refusal(path, "--at=b", f"--out={tmp_path}/out")
