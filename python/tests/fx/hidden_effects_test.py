"""Programs whose effects no operator's name shows keep their numbers when fused."""

import copy
import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import fx, nn
from torch.fx.passes.operator_support import create_op_support

import kerf.fx

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")


class LeafTracer(fx.Tracer):
    proxy_buffer_attributes = True

    def is_leaf_module(self, module, name):
        return True


class Leaf(nn.Module):
    """Runs `function(self, x)`."""

    def __init__(self, function):
        super().__init__()
        self.function = function
        self.h, self.position = nn.Buffer(torch.ones(4)), nn.Buffer(torch.tensor(0))

    def forward(self, x):
        return self.function(self, x)


def trace(program, leaf):
    root = type("Model", (nn.Module,), {"forward": program})()
    root.leaf = copy.deepcopy(leaf) if isinstance(leaf, nn.Module) else Leaf(leaf)
    return fx.GraphModule(root, LeafTracer().trace(root))


def assert_every_cut_keeps_the_numbers(program, leaf=None):
    """Refuses each set of up to three nodes, and runs each result twice."""

    def run(module):
        torch.manual_seed(0)
        return [copy.deepcopy(module(torch.rand(4, 4))) for _ in range(2)]

    module = trace(program, leaf)
    expected = run(module)
    names = [
        n.name for n in module.graph.nodes if n.op not in ("placeholder", "output")
    ]
    for refused in (
        c for size in range(4) for c in itertools.combinations(names, size)
    ):
        support = create_op_support(lambda _, n, no=refused: n.name not in no)
        partitioner = kerf.fx.CapabilityBasedPartitioner(
            trace(program, leaf), support, allows_single_node_partition=True
        )
        actual = run(partitioner.partition_and_fuse())
        torch.testing.assert_close(actual, expected, rtol=0, atol=0, msg=str(refused))


def tensor_as_an_index(self, x):
    position = self.leaf.position
    row = x.sin().select(0, position)
    position.add_(1)
    return row * 2


def view_by_numpys_keyword(self, x):
    torch.transpose(x=x, dim0=0, dim1=1).mul_(2)
    return x * 3


def method_of_an_array(self, x):
    x.numpy().fill(1)
    return x * 3


@pytest.mark.parametrize(
    "program", [tensor_as_an_index, view_by_numpys_keyword, method_of_an_array]
)
def test_calls_in_the_graph(program):
    assert_every_cut_keeps_the_numbers(program)


def imports_a_writer(self, x):
    from python.tests.fx.programs import doubles_in_place

    return doubles_in_place(x)


def doubles(x):
    return x.mul_(2)


def calling(function, *arguments):
    return lambda self, x: function(x, *arguments)


@pytest.mark.parametrize(
    "make",
    [
        lambda: imports_a_writer,
        lambda: calling(torch.jit.script(doubles)),
        lambda: calling(F.elu, 1.0, True),
        lambda: lambda self, x, f=F.elu: f(x, 1.0, True),
        lambda: lambda self, x, f=F.batch_norm: f(x, x[0], x[1], training=True),
        lambda: lambda self, x, table=((doubles,),): table[0][0](x),
    ],
)
def test_writes_in_a_callee(make):
    def program(self, x):
        a = x - 1
        return a * 2, self.leaf(a), a * 3

    assert_every_cut_keeps_the_numbers(program, make())


class Reseeding:
    def __enter__(self):
        torch.manual_seed(1)

    def __exit__(self, *exception):
        pass


def enters_a_context(self, x, context=Reseeding()):  # noqa: B008
    with context:
        return x + 1


@pytest.mark.parametrize(
    "function", [enters_a_context, lambda self, x: nn.Dropout(0.5)(x)]
)
def test_draws_in_a_callee(function):
    def program(self, x):
        return self.leaf(x) + torch.rand_like(x)

    assert_every_cut_keeps_the_numbers(program, function)


def test_a_draw_by_a_method_of_an_object():
    def program(self, x):
        y = x.cos()
        return self.leaf(x).sample() + torch.rand_like(y)

    assert_every_cut_keeps_the_numbers(
        program, lambda self, x: torch.distributions.Normal(x, 1.0)
    )


def replaces_its_buffer(self, x):
    self.h = self.h + x
    return x * 2


def reads_a_replaced_buffer(self, x):
    return self.leaf(x.sin()).cos(), self.leaf.h * 2, self.leaf(x)


def test_an_attribute_that_a_module_replaces_is_read_in_its_turn():
    assert_every_cut_keeps_the_numbers(reads_a_replaced_buffer, replaces_its_buffer)
    module = trace(reads_a_replaced_buffer, replaces_its_buffer)
    assert "1 partition" in kerf.fx.explain(module, unsupported="none")


class DoublesTheLast(nn.Module):
    last = None

    def forward(self, x):
        if self.last is not None:
            self.last.mul_(2)
        self.last = x
        return x + 1


def test_a_write_to_an_argument_of_an_earlier_call():
    def program(self, x):
        a = x.sin()
        return self.leaf(a), a * 3 + self.leaf(x.cos())

    assert_every_cut_keeps_the_numbers(program, DoublesTheLast())
