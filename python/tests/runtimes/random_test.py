"""Seeded random models: Kerf's passes leave the nodes that the real optimiser does."""

import json
import os
import random

import numpy as np
import pytest

from python.tests.runtimes import optimiser
from python.tests.split.support import floats, kerf, parse, run, save, split

CONSTANTS = """float zero = {0}, float one = {1}, float two = {2}, float half = {0.5},
    float root2 = {1.4142135}, float tiny = {1e-5}, float step = {0.05},
    float wide = {0.1}, uint8 mid = {128}, int64 i0 = {0}, int64 i1 = {1},
    int64[1] v0 = {0}, int64[1] v1 = {1}, int64[1] v8 = {8}, int64[1] last = {-1},
    int64[1] end = {9223372036854775807}, int64[2] rows = {-1, 8},
    int64[3] back = {-1, 4, 8}, int64[4] split = {-1, 4, 2, 4},
    int64[3] ones = {1, 1, 1}, int64[6] pads = {0, 0, 1, 0, 0, 1}"""
QUANTISED = """{o}q = QuantizeLinear({a}, step, mid)
    {o}d = DequantizeLinear({o}q, step, mid) """
GELU = "{o}d = Div({a}, root2)  {o}e = Erf({o}d)  {o}p = Add({o}e, one) "
CENTRED = """{o}m = {mean}({a}{axes})  {o}c = Sub({a}, {o}m)  {o}p = Pow({o}c, two)
    {o}v = {mean}({o}p{axes})  {o}g = Add({o}v, tiny)  {o}r = Sqrt({o}g)
    {o}n = Div({o}c, {o}r)  {o}s = Mul({o}n, scale) """
SIZES = """{o}s = Shape({b})  {o}g = Gather({o}s, i0)  {o}u = Unsqueeze({o}g, v0)
    {o}t = Shape({b})  {o}h = Gather({o}t, i1)  {o}v = Unsqueeze({o}h, v0) """

# Each makes the float[N,4,8] value {o}. Some must not be rewritten.
RECIPES = {
    "no_ops": [
        "{o} = Identity({a})",
        "{o} = Dropout({a})",
        "{o} = Cast<to=1>({a})",
        "{o} = Expand({a}, ones)",
        "{o} = Slice({a}, v0, end, v1)",
        "{o} = Add({a}, zero)",
        "{o} = Mul(one, {a})",
        "{o} = Sub(zero, {a})",
    ],
    "pairs": [
        "{o}e = Exp({a})  {o}r = Div(one, {o}e)  {o} = Mul({b}, {o}r)",
        "{o}r = Relu({a})  {o} = Clip({o}r, zero, two)",
        "{o}l = Less({a}, {b})  {o}n = Not({o}l)  {o} = Where({o}n, {a}, {b})",
    ],
    "conv_fusion": [
        "{o}c = Conv({a}, filters)  {o} = Mul({o}c, channels)",
        "{o}c = Conv({a}, filters)  {o} = Add({o}c, channels)",
        "{o}c = Conv({a}, filters)  {o} = Add({o}c, scale)",
        "{o}c = Conv({a}, filters)  {o} = BatchNormalization({o}c, c4, c4, c4, c4)",
        "{o}p = Pad({a}, pads)  {o} = Conv({o}p, taps)",
        '{o}p = Pad<mode="edge">({a}, pads)  {o} = Conv({o}p, taps)',
    ],
    "common_subexpressions": [
        "{o}l = Sin({a})  {o}r = Sin({a})  {o} = Max({o}l, {o}r)",
        "{o}l = Elu<alpha=2.0>({a})  {o}r = Elu({a})  {o} = Max({o}l, {o}r)",
    ],
    "matmul_add": [
        "{o}m = MatMul({a}, w)  {o} = Add({o}m, scale)",
        "{o}m = MatMul({a}, w)  {o} = Add({o}m, {b})",
        "{o}f = Reshape({a}, rows)  {o}m = MatMul({o}f, w)  {o}p = Add(scale, {o}m)"
        "  {o} = Reshape({o}p, back)",
        """{o}n = LayerNormalization({a}, scale)
           {o}q = MatMul({o}n, w)  {o}Q = Add({o}q, scale)
           {o}k = MatMul({o}n, w1)  {o}K = Add({o}k, scale)
           {o}v = MatMul({o}n, w2)  {o}V = Add({o}v, scale)
           {o}s = Max({o}Q, {o}K, {o}V)
           {o}m = MatMul({o}s, w)  {o}M = Add({o}m, scale)  {o} = Add({o}M, {o}n)""",
    ],
    "reshape_fusion": [
        SIZES + "{o}c = Concat<axis=0>({o}u, {o}v, v8)  {o} = Reshape({a}, {o}c)",
        SIZES + "{o}c = Concat<axis=0>({o}u, {o}v, last)  {o} = Reshape({a}, {o}c)",
        "{o}r = Reshape({a}, split)  {o} = Reshape({o}r, back)",
    ],
    "gelu": [
        GELU + "{o}m = Mul({a}, {o}p)  {o} = Mul({o}m, half)",
        GELU + "{o}m = Mul({a}, half)  {o} = Mul({o}m, {o}p)",
        GELU + "{o}m = Mul({a}, {o}p)  {o} = Mul({o}m, two)",
    ],
    "layer_norm": [CENTRED + "{o} = Add({o}s, shift)", CENTRED + "{o} = Tanh({o}s)"],
    "unique_dequantize": [QUANTISED + "{o}l = Sin({o}d)  {o} = Max({o}l, {o}d)"],
    "quantize_pairs": [
        QUANTISED + "{o}r = QuantizeLinear({o}d, wide, mid)"
        "  {o} = DequantizeLinear({o}r, wide, mid)",
    ],
    "quantize_propagation": [
        QUANTISED + "{o} = MaxPool<kernel_shape=[1]>({o}d)",
        "{o}p = MaxPool<kernel_shape=[1]>({a})  {o}q = QuantizeLinear({o}p, step, mid)"
        "  {o} = DequantizeLinear({o}q, step, mid)",
    ],
    "function_expansion": ["{o} = HardSwish({a})", "{o} = CastLike({a}, {b})"],
    "unfolded": [
        "{o}w = DequantizeLinear(bytes, step, mid)  {o}e = Exp({o}w)"
        "  {o} = Mul({a}, {o}e)",
        "{o}e = Exp(given)  {o} = Mul({a}, {o}e)",
    ],
}


ALL = [recipe for recipes in RECIPES.values() for recipe in recipes]


def random_model(rng, recipes):
    opset, batch = rng.choice([16, 17, 20, 21]), rng.choice(["2", "N"])
    mean = {"mean": "ReduceMean", "axes": ", last"}
    if opset < 18:
        mean = {"mean": "ReduceMean<axes=[-1]>", "axes": ""}
    values, lines = ["x", "z"], []
    for index in range(rng.randint(1, 5)):
        a, b, o = values[-1], rng.choice(values), f"n{index}"
        recipe = rng.choice(recipes)
        if opset >= 17 or "LayerNormalization" not in recipe:
            lines.append(recipe.format(o=o, a=a, b=b, **mean))
            # It parts one recipe from the next.
            lines.append(f"{o}_ = Softsign({o})")
            values.append(f"{o}_")
    shape = f"float[{batch},4,8]"
    return parse(
        f"""g({shape} x, {shape} z, float[8] given) => ({shape} y) <{CONSTANTS}> {{
            {" ".join(lines)}  y = Sum({values[-1]}, x, z) }}""",
        opsets=f'"": {opset}',
        **{name: floats(8, 8, seed=i) / 3 for i, name in enumerate(["w", "w1", "w2"])},
        **{n: floats(8, seed=i) for i, n in enumerate(["scale", "shift", "given"])},
        filters=floats(4, 4, 1),
        taps=floats(4, 4, 3),
        channels=floats(4, 1),
        c4=np.abs(floats(4)),
        bytes=np.arange(124, 132, dtype=np.uint8),
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", [*RECIPES, "mixed"])
def test_a_pass_leaves_what_the_real_one_does(tmp_path, name, seed):
    rng = random.Random(f"{name}{seed}")
    model = random_model(rng, RECIPES.get(name) or ALL)
    predicted, real = optimiser.operators(save(model, tmp_path))
    assert predicted == real


@pytest.mark.parametrize("seed", range(120 * int(os.getenv("KERF_SEED_FACTOR", "1"))))
def test_plans_place_each_node_once_and_split_into_the_same_numbers(tmp_path, seed):
    rng = random.Random(seed)
    model = random_model(rng, ALL + RECIPES["reshape_fusion"] * (seed % 3 * 8))
    flags = [
        "--backend=" + rng.choice(["qnn", "webgpu", "nnapi", "coreml", "qnn,ort_cuda"]),
        f"--pin={rng.choice(model.graph.node).name}=host",
        *rng.sample(["--connected", "--objective=bytes", "--min_nodes=2"], seed % 2),
    ]
    result = split(model, tmp_path, *flags)
    values = {"x": floats(2, 4, 8), "z": floats(2, 4, 8, seed=1)}
    # The optimiser is off, as merging quantise steps moves numbers by itself.
    expected = run(result.model, values)["y"]
    for stage, path in zip(
        result.manifest["stages"], result.check().paths, strict=True
    ):
        values |= run(path, {name: values[name] for name in stage["inputs"]})
    np.testing.assert_array_equal(values["y"], expected)

    plan = json.loads(kerf("partition", result.model, *flags, "--format=json").stdout)
    placed = [*plan["constants"], *(fallback["node"] for fallback in plan["fallbacks"])]
    placed += [node for partition in plan["partitions"] for node in partition["nodes"]]
    assert sorted(placed) == sorted(node.name for node in model.graph.node)
    on_device = [s for s in result.manifest["stages"] if s["backend"] != "host"]
    assert len(on_device) == len(plan["partitions"])


def test_a_deleted_target_causes_no_cut_and_is_still_computed(tmp_path):
    """The Reshape comes first, although the Gather that it shares comes later."""
    model = parse(
        f"""g(float[N,4,8] x) => (float[N,?] y, int64[2] sizes) <{CONSTANTS}> {{
            s = Shape(x)  g = Gather(s, i0)  u = Unsqueeze(g, v0)
            c = Concat<axis=0>(u, last)  y = Reshape(x, c)
            t = Shape(y)  sizes = Add(t, u) }}"""
    )
    result = split(model, tmp_path, "--backend=qnn")
    assert result.layout == "host{s,g,u,c,y,t} device{g,u,sizes}"
    result.matches({"x": floats(3, 4, 8)})
