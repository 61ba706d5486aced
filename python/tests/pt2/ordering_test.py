"""Any order that the reader's edges allow gives the model's own numbers."""

import itertools
import operator
import random

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from python.tests.pt2.reading import export, read, read_json


@torch.library.custom_op("kerf_test::bump", mutates_args=["y"])
def bump(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    y.add_(1)
    return x * 2


bump.register_fake(lambda x, y: torch.empty_like(x))

LIBRARY = torch.library.Library("kerf_test", "FRAGMENT")
LIBRARY.define("flipped(Tensor(a) x) -> Tensor(a)")
LIBRARY.impl("flipped", torch.t, "CompositeExplicitAutograd")


def without_grad(function):
    def step(a, b, model):
        with torch.no_grad():
            return function(a, b)

    return step


# Each takes two square tensors and gives a third.
STEPS = [
    lambda a, b, model: a + b,
    lambda a, b, model: (a * b).sin(),
    lambda a, b, model: a.t(),
    lambda a, b, model: a.reshape(-1).view(4, 4),
    lambda a, b, model: a.to(torch.float32).contiguous(),
    lambda a, b, model: a.split(4)[0],
    lambda a, b, model: torch.broadcast_tensors(a, b)[1],
    lambda a, b, model: torch.einsum("ij->ji", a),
    lambda a, b, model: F.dropout(a, 0.5, training=False),
    lambda a, b, model: F.dropout(a, 0.5, training=True),
    lambda a, b, model: a + torch.rand(4, 4),
    lambda a, b, model: torch.zeros(4, 4),
    lambda a, b, model: a.cos_(),
    lambda a, b, model: a[1].add_(1) + b,
    lambda a, b, model: a.copy_(b + 1),
    lambda a, b, model: a.uniform_(),
    lambda a, b, model: torch.cos(b + 1, out=a),
    lambda a, b, model: F.batch_norm(
        a + 1, model.state[0], model.state[1], training=True
    ),
    lambda a, b, model: bump(a + 1, b),
    without_grad(lambda a, b: a.sin_() + b),
    without_grad(lambda a, b: b.t()),
    without_grad(lambda a, b: a + torch.rand(4, 4)),
]


def random_model(seed):
    def forward(self, x):
        rng = random.Random(seed)
        values = [x, self.state]
        for _ in range(30):
            operands = rng.choice(values), rng.choice(values[-4:])
            values.append(rng.choice(STEPS)(*operands, self))
        return values

    return forward


def run(program, order):
    """Runs the calls in `order`, from fresh state and one seed."""
    torch.manual_seed(0)
    nodes = {node.name: node for node in program.graph.nodes}
    interpreter = torch.fx.Interpreter(program.graph_module)
    interpreter.env = {nodes["b_state"]: torch.rand(4, 4), nodes["x"]: torch.rand(4, 4)}

    def evaluate(node):
        for operand in node.all_input_nodes:
            if operand not in interpreter.env:
                assert operand.op == "get_attr" or operand.target is operator.getitem
                evaluate(operand)
        interpreter.env[node] = interpreter.run_node(node)
        return interpreter.env[node]

    for name in order:
        evaluate(nodes[name])
    return evaluate(program.graph.output_node())


def shuffled(graph, rng, with_ordering_edges):
    producer = {v: name for name, node in graph.nodes.items() for v in node["outputs"]}
    waits = {
        name: {producer[v] for v in node["inputs"] if v in producer}
        | set(node["after"] if with_ordering_edges else ())
        for name, node in graph.nodes.items()
    }
    order = []
    while waits:
        ready = [name for name, before in waits.items() if not before & waits.keys()]
        order.append(rng.choice([ready[-1], rng.choice(ready)]))
        del waits[order[-1]]
    return order


@pytest.mark.parametrize("seed", range(20))
def test_random_programs_keep_their_numbers(seed, tmp_path):
    state = {"state": nn.Buffer(torch.rand(4, 4))}
    program = export(random_model(seed), torch.rand(4, 4), state=state)
    graph = read(program, tmp_path)
    expected = run(program, graph.nodes)
    rng = random.Random(seed)

    def differs(with_ordering_edges):
        outputs = run(program, shuffled(graph, rng, with_ordering_edges))
        return not all(map(torch.equal, outputs, expected))

    assert not any(differs(with_ordering_edges=True) for _ in range(10))
    assert any(differs(with_ordering_edges=False) for _ in range(10))


@pytest.mark.parametrize(
    "view",
    [
        torch.ops.kerf_test.flipped,
        torch.dequantize,
        lambda a: torch.ops.aten.flatten_dense_tensors([a]),
        lambda a: torch.ops.aten.unflatten_dense_tensors(a, [a])[0],
        lambda a: torch.ops.aten.set(torch.zeros(4), a),
    ],
)
def test_a_write_to_a_view_that_no_name_shows_is_ordered(view, tmp_path):
    def forward(self, x):
        same = x.view(4)
        view(x).sin_()
        return same.cos()

    x = torch.rand(4)
    assert not torch.equal(forward(None, x.clone()), x.cos())
    assert "sin_" in read(export(forward, x), tmp_path).nodes["cos"]["after"]


def test_nothing_enters_or_leaves_a_vmap(tmp_path):
    def forward(self, x):
        return x.sin(), torch.vmap(lambda row: row.cos() + 1)(x * 2), x.exp()

    graph = read(export(forward, torch.rand(4, 4)), tmp_path)

    def stretches(order):
        grouped = itertools.groupby(order, lambda name: "nesting" in name)
        return [set(names) for _, names in grouped]

    rng = random.Random(0)
    for _ in range(10):
        order = shuffled(graph, rng, with_ordering_edges=True)
        assert stretches(order) == stretches(graph.nodes)


def test_an_assertion_on_elements_runs_before_they_change(tmp_path):
    def forward(self, x):
        torch._assert_async(x)
        return x.zero_()

    graph = read(export(forward, torch.ones(1)), tmp_path)
    assert graph.nodes["zero_"]["after"] == ["_assert_async"]


def test_a_wrapped_custom_operator_is_never_a_constant(tmp_path):
    program = export(
        lambda self, x: x + bump(torch.ones(4), torch.ones(4)), torch.rand(4)
    )
    graph = read(program.run_decompositions({}), tmp_path)
    assert graph.nodes["auto_functionalized_v2"]["impure"]


def tensor(name):
    return {"as_tensor": {"name": name}}


def call(name, op, arguments=()):
    node = {"name": name, "target": f"torch.ops.{op}", "outputs": [tensor(name)]}
    return node | {"inputs": list(arguments)}


def argument(name, value, keyword=False):
    return {"name": name, "arg": value, "kind": 2 if keyword else 1}


def every_operator():
    for name in sorted(torch._C._dispatch_get_all_op_names()):
        space, _, rest = name.partition("::")
        packet, _, overload = rest.partition(".")
        if space == "aten" and not packet.startswith("_test"):
            yield getattr(getattr(torch.ops.aten, packet), overload or "default")


def test_every_write_view_and_draw_in_torchs_schemas_is_ordered(tmp_path):
    inputs, nodes, required = [], [], []
    for op in every_operator():
        name, arguments = str(op), []
        for a in op._schema.arguments:
            if a.name in ("train", "training", "dropout_p"):
                arguments.append(argument(a.name, {"as_int": 1}))
            if "Tensor" not in str(a.type):
                continue
            value = f"{name} {a.name}"
            inputs.append(tensor(value))
            arguments.append(argument(a.name, tensor(value), a.kwarg_only))
            if a.alias_info:
                reader = f"read {value}"
                nodes.append(call(reader, "aten.cos.default", arguments[-1:]))
                required.append(
                    (name if a.alias_info.is_write else f"write {name}", reader)
                )
        if torch.Tag.nondeterministic_seeded in op.tags:
            nodes.append(call(f"draw before {name}", "aten.rand.default"))
            required.append((name, f"draw before {name}"))
        nodes.append(call(name, name, arguments))
        if not op._schema.returns:
            nodes[-1]["outputs"] = []
            continue
        nodes.append(
            call(f"write {name}", "aten.sin_.default", [argument("self", tensor(name))])
        )
    module = {
        "graph": {"inputs": inputs, "nodes": nodes, "outputs": []},
        "signature": {"input_specs": [], "output_specs": []},
    }
    version = {"major": 8, "minor": 0}
    graph = read_json({"schema_version": version, "graph_module": module}, tmp_path)

    def follows(later, earlier):
        through = later.removeprefix("write ")
        return earlier in graph.nodes[later]["after"] + graph.nodes[through]["after"]

    assert len(required) > 1000
    missed = {later for later, earlier in required if not follows(later, earlier)}
    # They change only what autograd knows.
    assert missed == {"aten.detach_.default", "aten.requires_grad_.default"}
