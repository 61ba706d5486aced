"""What torch.export.save writes is read as torch itself sees it."""

import dataclasses
import operator
import re
import zipfile

import pytest
import torch
from torch import nn
from torch._higher_order_ops import map as torch_map
from torch._higher_order_ops.scan import scan
from torch._library.opaque_object import register_custom_class
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from kerf import KerfError
from python.tests.pt2.reading import export, read, read_file

DYNAMIC = {"dynamic_shapes": ({0: Dim.AUTO},)}


def state():
    return {
        "linear": nn.Linear(4, 4),
        "count": nn.Buffer(torch.zeros(4)),
        "scale": torch.ones(4),
    }


def shapes(self, x):
    y = torch.cat([x, x]).reshape(x.shape[0] * 2, 2, 2).flatten(1)[1:]
    z = y[::2].to(torch.float16)
    n = x.shape[0]
    sizes = n**2, n // 3 + 2, (n + 7) & ~7, n | 3, torch.sym_ite(n > 10, n, n * 2)
    return z, *map(torch.ones, sizes)


def tuples(self, x):
    variance, mean = torch.var_mean(x, 0)
    return x.split(2, 1)[1] + 1, mean, x.sort()[1], x[:, torch.tensor([0, 2])], None


def data_dependent(self, x):
    found = torch.nonzero(x > 0)
    return found.float() * x.sum().item(), torch.full((2,), float("-inf"))


def modes(self, x):
    self.count.add_(1)
    with torch.no_grad():
        y = self.linear(x) * self.scale
    with torch.autocast("cpu"):
        return self.linear(y)


def control_flow(self, x):
    y = torch.cond(
        x.sum() > 0,
        lambda a: self.linear(a) + x.shape[0],
        lambda a: a.cos(),
        (x,),
    )
    _, y = torch.while_loop(
        lambda i, a: i < 3, lambda i, a: (i + 1, a * self.scale), (torch.tensor(0), y)
    )
    y = y.sum(0) + torch_map(lambda row, s: row * s, torch.ones(3, 4), self.scale)
    return scan(lambda c, row: (c + row, c * row), torch.zeros(4), y)[1]


def effects(self, x):
    torch.ops.aten._print("hello")
    return torch.rand_like(x) + x


def wide_integers(self, x):
    return x * 2**63, torch.full((2,), 2**64 - 1, dtype=torch.uint64)


def spelled(value):
    """The type of a tensor as Kerf spells it, with each symbolic size as ?."""
    sizes = [str(size) if isinstance(size, int) else "?" for size in value.shape]
    return str(value.dtype).removeprefix("torch."), sizes


def parsed(text):
    dtype, _, rest = text.removesuffix("] on cpu").partition("[")
    sizes = re.findall(r'"[^"]*"|[^,]+', rest)
    return dtype, [size if size.isdigit() else "?" for size in sizes]


def assert_same(graph, module):
    calls = [
        node
        for node in module.graph.nodes
        if node.op == "call_function" and node.target is not operator.getitem
    ]
    assert list(graph.nodes) == [node.name for node in calls]
    for node in calls:
        ours = graph.nodes[node.name]
        assert ours["op"].endswith(node.target.__name__)
        reads = [n for n in node.all_input_nodes if n.op != "get_attr"]
        assert set(ours["inputs"]) == {n.name for n in reads}
        picked = {user.name for user in node.users if user.target is operator.getitem}
        assert picked <= set(ours["outputs"])
        for n in [*reads, node]:
            if isinstance(n.meta.get("val"), torch.Tensor):
                assert parsed(graph.types[n.name]) == spelled(n.meta["val"])
        bodies = [n.target for n in node.all_input_nodes if n.op == "get_attr"]
        for body, name in zip(ours["bodies"], bodies, strict=True):
            assert_same(body, getattr(module, name))
    assert graph.outputs == [
        n.name for n in tree_leaves(module.graph.output_node().args) if n
    ]


@pytest.mark.parametrize(
    "model",
    [shapes, tuples, data_dependent, modes, control_flow, effects, wide_integers],
)
def test_nodes_edges_and_types_are_torchs(model, tmp_path):
    plain = export(model, torch.randn(7, 4), state=state(), **DYNAMIC)
    for program, warns in ((plain, True), (plain.run_decompositions({}), False)):
        graph = read(program, tmp_path)
        assert_same(graph, program.graph_module)
        assert any("run_decompositions" in line for line in graph.warnings) == warns


def test_a_bound_dimension_gives_the_shapes_of_a_static_export(tmp_path):
    program = export(shapes, torch.randn(7, 4), **DYNAMIC)
    (symbol,) = program.range_constraints
    assert f'"2*{symbol}-1"' in read(program, tmp_path).types["slice_1"]
    for size in (10, 11):
        expected = [spelled(y) for y in shapes(None, torch.randn(size, 4))]
        for flag in (f"--dim={symbol}={size}", f"--shape=x=[{size},4]"):
            graph = read_file(tmp_path / "model.pt2", flag)
            assert [parsed(graph.types[y]) for y in graph.outputs] == expected


def test_a_dimension_out_of_the_exported_range_is_a_warning(tmp_path):
    ranged = {"dynamic_shapes": ({0: Dim("n", min=4, max=8)},)}
    program = export(lambda self, x: x + 1, torch.randn(5), **ranged)
    for size, expected in ((3, "at least 4"), (9, "at most 8"), (8, "not decomposed")):
        graph = read(program, tmp_path, f"--shape=x=[{size}]")
        assert expected in graph.warnings[0]


def test_state_is_a_weight_unless_it_is_written(tmp_path):
    plain = export(modes, torch.randn(2, 4), state=state())
    for program in (plain, plain.run_decompositions({})):
        graph = read(program, tmp_path)
        assert graph.weights == {"p_linear_weight", "p_linear_bias", "c_scale"}
        assert graph.inputs == ["b_count", "x"]


def test_a_buffer_that_views_a_written_one_is_no_weight(tmp_path):
    def forward(self, x):
        self.whole.add_(1)
        return x + self.row * 2 + self.apart

    whole = torch.zeros(2, 4)
    tensors = {"whole": whole, "row": whole[0], "apart": torch.zeros(4)}
    buffers = {name: nn.Buffer(tensor) for name, tensor in tensors.items()}
    graph = read(export(forward, torch.rand(4), state=buffers), tmp_path)
    assert graph.weights == {"b_apart"}
    assert graph.nodes["mul"]["after"] == ["add_"]


def test_a_parameter_that_a_written_buffer_views_is_no_weight(tmp_path):
    def forward(self, x):
        self.buffer.add_(1)
        return x + self.parameter * 2

    parameter = nn.Parameter(torch.zeros(4))
    tensors = {"parameter": parameter, "buffer": nn.Buffer(parameter.data)}
    graph = read(export(forward, torch.rand(4), state=tensors), tmp_path)
    assert graph.weights == set()
    assert graph.nodes["mul"]["after"] == ["add_"]


def test_tensors_that_have_no_memory_share_none(tmp_path):
    def forward(self, x):
        return self.linear(x) + self.count.add_(1)

    with torch.device("meta"):
        program = export(forward, torch.rand(4), state=state())
    assert read(program, tmp_path).inputs == ["b_count", "x"]


def test_a_loop_that_writes_keeps_its_other_operands_constant(tmp_path):
    def forward(self, x):
        def step(i, a):
            return i + 1, a * self.scale + self.count.add_(1) + self.linear.bias

        with torch.no_grad():
            return torch.while_loop(lambda i, a: i < 3, step, (torch.tensor(0), x))

    graph = read(export(forward, torch.rand(4), state=state()), tmp_path)
    body = graph.nodes["while_loop"]["bodies"][1]
    assert len(body.constants) == 2


@dataclasses.dataclass(frozen=True)
class Factor:
    value: int

    def __fx_repr__(self):
        return f"Factor({self.value})", {"Factor": Factor}


register_custom_class(Factor, typ="constant")


@torch.library.custom_op("kerf_test::scaled", mutates_args=[])
def scaled(x: torch.Tensor, factor: Factor) -> torch.Tensor:
    return x * factor.value


scaled.register_fake(lambda x, factor: torch.empty_like(x))


def test_an_object_that_a_call_spells_out_is_no_value(tmp_path):
    graph = read(export(lambda self, x: scaled(x, Factor(2)), torch.rand(4)), tmp_path)
    assert graph.nodes["scaled"]["inputs"] == ["x"]


def test_the_older_layout_is_read(tmp_path):
    program = export(tuples, torch.randn(2, 4))
    parts = torch._export.serde.serialize.serialize(program)
    path = tmp_path / "old.pt2"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("serialized_exported_program.json", parts.exported_program)
        archive.writestr("serialized_state_dict.pt", parts.state_dict)
        archive.writestr("serialized_constants.pt", parts.constants)
        archive.writestr("serialized_example_inputs.pt", parts.example_inputs)
        archive.writestr("version", "8.2")
    torch.export.load(path)  # Shows that this is the layout.
    assert_same(read_file(path), program.graph_module)


def test_torchs_other_archives_are_named(tmp_path):
    path = tmp_path / "model.pt"
    torch.save(nn.Linear(2, 2).state_dict(), path)
    with pytest.raises(KerfError, match="model.pt: a torch.save checkpoint"):
        read_file(path)
    torch.jit.save(torch.jit.trace(nn.Linear(2, 2), torch.ones(2)), path)
    with pytest.raises(KerfError, match="TorchScript"):
        read_file(path)
