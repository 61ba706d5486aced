"""Corners of the ONNX IR specification, each split and run beside the model."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

from python.tests.split.support import (
    assert_close,
    chain,
    floats,
    parse,
    refusal,
    run,
    save,
    split,
)

SIN = "--unsupported=Sin"
X = {"x": floats(4)}
LOCAL = '<domain: "local", opset_import: ["": 21]>'


def runs_alike(model, folder, feed, *flags):
    """For models that ONNX Runtime takes and onnx.checker does not."""
    result = split(model, folder, *flags)
    values = result.run(feed)
    for name, expected in run(model, feed).items():
        assert_close(values[name], expected)
    return result


def imports(proto):
    return [(opset.domain, opset.version) for opset in proto.opset_import]


def test_of_two_functions_with_one_name_the_last_counts(tmp_path):
    main = "g(float[4] x) => (float[4] y) { u = Sin(x)  y = local.F(u) }"
    first, last = (f"{LOCAL} F(i) => (o) {{ o = {op}(i) }}" for op in ("Abs", "Neg"))
    result = split(parse(main + first + last), tmp_path, SIN)
    result.matches(X, reference=parse(main + last))


def test_overloads_are_different_functions(tmp_path):
    model = parse(f"""g(float[4] x) => (float[4] y) {{
        a = local.F(x)  u = Sin(a)  y = local.F(u) }}
        {LOCAL} F(i) => (o) {{ o = Abs(i) }}  {LOCAL} F(i) => (o) {{ o = Neg(i) }}""")
    model.functions[1].overload = model.graph.node[2].overload = "negative"
    stages = split(model, tmp_path, SIN).matches(X).protos
    assert [[f.overload for f in s.functions] for s in stages] == [
        [""],
        [],
        ["negative"],
    ]


def test_a_function_may_spell_out_the_default_domain(tmp_path):
    text = """g(float[4] x) => (float[4] y) { u = Sin(x)  y = local.F(u) }
        <domain: "local", opset_import: ["%s": 21]> F(i) => (o) { o = %sNeg(i) }"""
    model = parse(text % ("ai.onnx", "ai.onnx."))
    split(model, tmp_path, SIN).matches(X, reference=parse(text % ("", "")))


def test_a_draw_in_a_graph_that_is_an_attributes_default_is_made_once(tmp_path):
    model = parse(f"""g(float[4] x) => (float[4] y) <bool c = {{1}}> {{
        r = local.F(c)  a = Add(x, r)  u = Identity(a)  y = Sub(u, r) }}
        {LOCAL} F<b: graph = d() => (float[4] n) {{ n = RandomNormal<shape=[4]>() }}>
        (i) => (o) {{
            o = If(i) <then_branch: graph = @b, else_branch: graph = @b> }}""")
    result = split(model, tmp_path, "--unsupported=Identity", "--shape=r=float32[4]")
    assert "r" in result.manifest["stages"][-1]["inputs"]
    assert_close(result.run(X)["y"], X["x"])


def test_a_domain_imported_twice_stays_so(tmp_path):
    model = parse(
        "g(float[2,3,4] x) => (float[2,3,4] y) { u = Sin(x)  y = Softmax(u) }",
        opsets='"": 13, "ai.onnx": 11',
    )
    result = runs_alike(model, tmp_path, {"x": floats(2, 3, 4)}, SIN)
    assert imports(result.protos[1]) == [("", 13), ("", 11)]
    assert "imported at versions 13 and 11" in result.stderr


def test_the_default_domain_need_not_be_imported(tmp_path):
    model = parse(
        """g(float[4] x) => (float[4] y) {
        a = Neg(x)  u = Sin(a)  y = ai.onnx.ml.Binarizer(u) }""",
        opsets='"ai.onnx.ml": 1',
    )
    runs_alike(model, tmp_path, X, "--at=a")


@pytest.mark.parametrize("later", ["Sin(x)", "Shape(a)"])
def test_a_nested_graph_may_use_a_name_that_is_defined_after_it(tmp_path, later):
    def model(name):
        return parse(f"""g(float[4] x, bool c) => (float[4] y) {{
        u = Sin(x)
        a = If(c) <then_branch = p() => (float[4] t) {{ t = Neg(u) }},
                   else_branch = q() => (float[4] r) {{
                     t = Abs(u)
                     r = If(c) <then_branch = v() => (float[4] m) {{ m = Exp(t) }},
                                else_branch = w() => (float[4] n) {{ n = Cos(t) }}> }}>
        {name} = {later}  f = Cast<to=1>({name})  y = Add(a, f) }}""")

    onnx.checker.check_model(model("t"), full_check=True)
    result = split(model("t"), tmp_path, SIN)
    for c in (True, False):
        result.matches(X | {"c": np.array(c)}, reference=model("other"))


def test_a_shape_flag_spares_a_nested_value_that_shadows_its_name(tmp_path):
    model = parse("""g(float[N] x, float[1] seed) => (float[?] y) <int64 n = {1}> {
        grown = Loop(n, "", seed) <body = b(int64 i, bool go, float[?] x) =>
            (bool again, float[?] more) {
          again = Identity(go)  more = Concat<axis=0>(x, x) }>
        k = Size(grown)  f = Cast<to=1>(k)  u = Sin(x)  y = Mul(u, f) }""")
    split(model, tmp_path, SIN, "--shape=x=[4]").matches(X | {"seed": floats(1)})


def test_an_overridden_initializer_decides_the_sizes_after_it(tmp_path):
    model = parse("""g(float[6] x, int64[2] to) => (float[?,?] r, int64[2] s)
        <int64[2] to = {2,3}, float[?,?] n> {
        r = Reshape(x, to)  n = Neg(r)  s = Shape(n) }""")
    result = split(model, tmp_path, "--inputs=x,to")
    result.matches({"x": floats(6), "to": np.array([3, 2])})


def test_a_live_shape_that_becomes_an_input_decides_them_too(tmp_path):
    head = "g(float[N,4] x%s) => (float[?,?] y) {"
    body = (
        "r = Reshape(x, to)  w = Shape<start=1>(r)  f = Cast<to=1>(w)  y = Div(r, f) }"
    )
    result = split(
        parse(f"{head % ''} to = Shape(x)  {body}"), tmp_path, "--inputs=x,to"
    )
    feed = {"x": floats(2, 4), "to": np.array([4, 2])}
    result.matches(feed, reference=parse(head % ", int64[2] to" + body))


@pytest.mark.parametrize(
    ("kind", "get", "wrap"),
    [
        ("seq", "SequenceAt(x, i)", lambda a: [a]),
        ("optional", "OptionalGetElement(x)", lambda a: a),
    ],
)
def test_a_size_bound_inside_a_container_is_checked(tmp_path, kind, get, wrap):
    model = parse(f"""g({kind}(float[N]) x) => (float[?] y) <int64 i = {{0}}> {{
        a = {get}  n = Size(a)  f = Cast<to=1>(n)  y = Div(a, f) }}""")
    result = split(model, tmp_path, SIN, "--dim=N=2").matches({"x": wrap(floats(2))})
    with pytest.raises(InvalidArgument, match="invalid dimensions"):
        result.run({"x": wrap(floats(3))})


@pytest.mark.parametrize("flag", ["w=[3]", "w=[2,2]", "k=[3]"])
def test_a_shape_flag_that_a_constant_contradicts_is_refused(tmp_path, flag):
    model = parse(
        """g(int64 x) => (int64[?] y) {
        k = Neg(w)  a = Shape(w)  b = Shape(k)  y = Sum(x, a, b) }""",
        w=floats(4),
    )
    path = save(model, tmp_path)
    message = refusal(path, SIN, f"--shape={flag}", f"--out={tmp_path}/out")
    assert "the model makes it float32[4]" in message


def test_sizes_that_follow_from_placeholders_share_no_name(tmp_path):
    model = parse("""g(float[None] x, float[None] z) => (float y) {
        a = Concat<axis=0>(x, x)  b = Concat<axis=0>(z, z)
        c = Neg(a)  d = Abs(c)  e = ReduceSum<keepdims=0>(d)
        f = Mul(b, e)  g = Abs(f)  h = Neg(g)  y = ReduceSum<keepdims=0>(h) }""")
    split(model, tmp_path, "--at=a,b").matches({"x": floats(2), "z": floats(7)})


@pytest.mark.parametrize(("declared", "size"), [("?,?", 0), ("?,4", 4)])
def test_a_loop_may_not_run(tmp_path, declared, size):
    model = parse(f"""g(float[N,4] x, int64 n) => (float[?,?,?] y, float[1] w) {{
        r = Loop(n, "") <body = b(int64 i, bool go) => (bool on, float[{declared}] o) {{
          on = Identity(go)  s = Shape(x)  o = Reshape(x, s) }}>
        y = Sin(r)  last = Shape<start=2>(y)  w = Cast<to=1>(last) }}""")
    result = split(model, tmp_path, "--at=r")
    for trips in (0, 2):
        result.matches({"x": floats(2, 4), "n": np.array(trips)})
    cut = result.protos[1].graph.input[0].type.tensor_type.shape
    assert cut.dim[2].dim_value == size


def test_denotations_stay_on_inputs_and_outputs(tmp_path):
    model = chain()
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.denotation = "TENSOR"
        value.type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    first, _, last = split(model, tmp_path, SIN).check().protos
    assert first.graph.input[0] == model.graph.input[0]
    assert last.graph.output[0] == model.graph.output[0]


def test_a_quantization_annotation_brings_the_tensors_that_it_names(tmp_path):
    model = parse(
        """g(float[4] x) => (float[4] y) <float scale = {0.5}, float zero = {1}> {
        a = Add(x, zero)  y = Sin(a) }"""
    )
    annotation = model.graph.quantization_annotation.add(tensor_name="a")
    annotation.quant_parameter_tensor_names.add(key="SCALE_TENSOR", value="scale")
    annotation.quant_parameter_tensor_names.add(key="ZERO_POINT_TENSOR", value="zero")
    for stage in split(model, tmp_path, SIN).matches(X).protos:
        assert list(stage.graph.quantization_annotation) == [annotation]
        assert sorted(t.name for t in stage.graph.initializer) == ["scale", "zero"]


@pytest.mark.parametrize("external", [False, True])
def test_weights_of_every_element_type_are_copied_bit_for_bit(tmp_path, external):
    model = parse("g(float[4] x) => (float[4] y) { y = Sin(x) }")
    rng, weights = np.random.default_rng(0), {}
    for name, number in onnx.TensorProto.DataType.items():
        if name in ("UNDEFINED", "STRING"):
            continue
        dtype = helper.tensor_dtype_to_np_dtype(number)
        array = weights[name] = (
            rng.integers(0, 2, 4099).clip(name.endswith("E8M0")).astype(dtype)
        )
        model.graph.initializer.append(
            onnx.numpy_helper.from_array(array, name)
            if external
            else helper.make_tensor(name, number, array.shape, array)
        )
        model.graph.output.append(helper.make_tensor_value_info(name, number, [4099]))
    path = save(model, tmp_path, save_as_external_data=external)
    [stage] = split(path, tmp_path, SIN, "--inline_limit=0").paths
    copied = onnx.load(stage).graph.initializer
    assert {t.name: onnx.numpy_helper.to_array(t).tobytes() for t in copied} == {
        name: array.tobytes() for name, array in weights.items()
    }
