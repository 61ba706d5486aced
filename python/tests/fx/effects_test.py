import contextlib
import functools
import inspect
import operator
import random

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.fx import Graph, GraphModule, symbolic_trace
from torch.fx.passes.infra import partitioner as torch_fx

from kerf.fx import CapabilityBasedPartitioner, Partition, PartitionError
from kerf.fx._effects import Effects
from kerf.fx._flat import FlatGraph
from kerf.fx._operators import rule_for
from python.tests.fx.programs import (
    Refusing,
    assert_same_after_fusing,
    aten,
    names,
    observe,
    random_program,
    refusing_at_random,
    seeds,
    summary,
)


def ordering(module):
    after = Effects(module, FlatGraph(module.graph)).after()
    return {f"{a.name}<{b.name}" for b, earlier in after.items() for a in earlier}


def build(body, root=None):
    """`body` takes a function that adds a call, and an input."""
    graph = Graph()

    def call(target, *args, **kwargs):
        add = graph.call_module if isinstance(target, str) else graph.call_function
        return add(target, args, kwargs)

    graph.output(body(call, graph.placeholder("x")))
    return GraphModule(root or nn.Module(), graph)


def random_inputs(rng):
    x, y = torch.rand(4, 4), torch.rand(4, 4)
    return rng.choice(
        [
            (x, y),
            (x, x.t()),
            lambda module: (x.clone(), getattr(module, "state", y.clone())),
        ]
    )


def test_random_programs_keep_their_numbers():
    for seed in seeds(150):
        rng = random.Random(seed)
        module = random_program(rng, rng.randint(4, 14))
        options = {
            "allows_single_node_partition": seed % 3 > 0,
            "skip_horizontal_fusion": seed % 2,
        }
        print(seed)
        assert_same_after_fusing(
            module, refusing_at_random(module, rng), random_inputs(rng), **options
        )


def test_every_order_that_the_edges_allow_gives_the_same_numbers():
    for seed in seeds(300):
        rng = random.Random(seed)
        module, inputs = random_program(rng, rng.randint(4, 14)), random_inputs(rng)
        expected = observe(module, inputs)
        after = Effects(module, FlatGraph(module.graph)).after()
        *waiting, output = module.graph.nodes
        done, waiting = set(waiting[:2]), waiting[2:]
        while waiting:
            ready = [
                n for n in waiting if done >= {*n.all_input_nodes, *after.get(n, ())}
            ]
            node = ready[-1] if rng.random() < 0.7 else rng.choice(ready)
            output.prepend(node)
            waiting.remove(node)
            done.add(node)
        module.recompile()
        print(seed)
        torch.testing.assert_close(observe(module, inputs), expected, rtol=0, atol=0)


def test_partitions_built_at_random_keep_the_numbers_or_are_refused():
    fused = 0
    for seed in seeds(120):
        rng = random.Random(seed)
        module, inputs = random_program(rng, 8), random_inputs(rng)
        expected = observe(module, inputs)
        calls = [node for node in module.graph.nodes if node.op.startswith("call_")]
        partition = Partition(nodes=rng.sample(calls, min(3, len(calls))))
        with contextlib.suppress(PartitionError):
            CapabilityBasedPartitioner(module, Refusing()).fuse_partitions([partition])
            fused += 1
        torch.testing.assert_close(observe(module, inputs), expected, rtol=0, atol=0)
    assert fused > 20


def write_between_reads(x):
    a = x + 1
    p = a * 2
    a.sin_()
    return p + a * 3


def write_through_a_view(x):
    a = x + 1
    a.view(2, 2).sin_()
    return a * 3


@pytest.mark.parametrize("program", [write_between_reads, write_through_a_view])
def test_programs_that_torch_gets_wrong(program):
    x, support = torch.rand(4), Refusing("sin_")
    theirs = torch_fx.CapabilityBasedPartitioner(symbolic_trace(program), support, True)
    assert not torch.equal(theirs.partition_and_fuse()(x), program(x))
    assert_same_after_fusing(symbolic_trace(program), support, (x,))


@pytest.mark.parametrize("connected", [False, True])
def test_a_safe_answer_of_torchs_stands_despite_effects(connected):
    def program(x):
        a = F.dropout(x.sin()).relu_()
        b = F.dropout(x.cos()).add_(a).exp()
        return b.tanh().mul_(a)

    arguments = (symbolic_trace(program), Refusing("exp"), True, None, None, connected)
    assert summary(
        CapabilityBasedPartitioner(*arguments).propose_partitions()
    ) == summary(torch_fx.CapabilityBasedPartitioner(*arguments).propose_partitions())


def _relu_by_flag(x, flag):
    return F.relu(x, flag)


def _bump(x):
    return x.add_(1)


def _by_keyword_default(x, _, *, function=_bump):
    return function(x)


@pytest.mark.parametrize("callee", [_relu_by_flag, _by_keyword_default])
def test_a_write_that_a_callees_arguments_choose_is_ordered(callee):
    def body(call, x):
        a = call(operator.sub, x, 1)
        before = call(operator.mul, a, 2)
        call(callee, a, True)
        return call(operator.add, before, call(operator.mul, a, 3))

    assert_same_after_fusing(build(body), Refusing(callee.__name__), (torch.rand(4),))


def test_slices_of_a_sequence_still_alias_when_joined():
    def program(x):
        a = x - 1
        rows = a.unbind()
        joined = rows[:1] + rows[1:]
        before = a * 2
        joined[0].mul_(5)
        return before + a * 3

    module = symbolic_trace(program)
    assert_same_after_fusing(module, Refusing("mul_"), (torch.rand(2, 2),))


def test_a_list_of_views_stays_after_a_write_to_its_base():
    def program(x):
        a = x.exp()
        a.mul_(2)
        return a.unbind()

    assert "mul_<unbind" in ordering(symbolic_trace(program))


def harmless(x):
    return F.softmax(x, dim=0) * 2


def test_what_has_no_effect_gets_no_edges():
    root = nn.ModuleDict(
        {"norm": nn.BatchNorm1d(4), "drop": nn.Dropout(inplace=True)}
    ).eval()

    def body(call, x):
        call(aten._assert_scalar.default, True, "holds")
        call(aten.sym_constrain_range_for_size.default, x)
        call(torch._assert, x, "holds")
        call(aten.sin_.default, call(torch.cos, x))
        return [
            call(*step)
            for step in 2
            * [
                (operator.and_, x, x),
                (torch.sort, x),
                (F.dropout, x, 0.5, False),
                (F.scaled_dot_product_attention, x, x, x),
                (aten.batch_norm.default, x, None, None, x, x, False, 0.1, 0.1, False),
                (harmless, x),
                ("norm", x),
                ("drop", x),
            ]
        ]

    assert ordering(build(body, root)) == set()


def test_a_view_is_ordered_only_against_a_change_of_shape():
    def program(write):
        return lambda x: (x.transpose(0, 1), x.size(0), getattr(x, write)())

    assert ordering(symbolic_trace(program("sin_"))) == set()
    assert ordering(symbolic_trace(program("t_"))) == {"transpose<t_", "size<t_"}


def test_separate_buffers_are_not_ordered_against_each_other():
    root, graph = nn.Module(), Graph()
    root.a, root.b = nn.Buffer(torch.rand(2)), nn.Buffer(torch.rand(2))
    a, b = graph.get_attr("a"), graph.get_attr("b")
    graph.output(
        [graph.call_method(m, (t,)) for m, t in [("sin_", a), ("cos_", b), ("exp", a)]]
    )
    assert ordering(GraphModule(root, graph)) == {"sin_<exp"}


LOG = []


@torch.fx.node.has_side_effect
def log(x):
    LOG.append(x.item())


@pytest.mark.parametrize("action", [log, print])
def test_actions_keep_their_order(action, capsys):
    def body(call, x):
        a = call(torch.sin, x)
        call(action, a)
        call(action, x)
        return call(torch.cos, a)

    module, x = build(body), torch.tensor(1.0)
    LOG.clear()
    module(x)
    expected = 2 * LOG, capsys.readouterr().out
    CapabilityBasedPartitioner(
        module, Refusing("log", "log_1", "print_1", "print_2"), True
    ).partition_and_fuse()(x)
    assert (LOG, capsys.readouterr().out) == expected


def test_a_custom_operator_is_read_from_its_schema():
    @torch.library.custom_op("kerf_test::fill_second", mutates_args=["second"])
    def fill_second(first: torch.Tensor, second: torch.Tensor) -> None:
        second.copy_(first)

    def body(call, x):
        a, b = call(torch.sin, x), call(torch.cos, x)
        call(torch.ops.kerf_test.fill_second.default, a, second=b)
        return call(torch.exp, a), call(torch.tanh, b)

    assert ordering(build(body)) == {"fill_second_default<tanh"}


def test_a_nested_graph_passes_on_its_effects():
    root = nn.Module()
    root.body = symbolic_trace(lambda x: x.sin_())

    def body(call, x):
        call(
            torch.ops.higher_order.wrap_with_set_grad_enabled,
            False,
            x.graph.get_attr("body"),
            x,
        )
        return call(torch.exp, x)

    assert ordering(build(body, root)) == {"wrap_with_set_grad_enabled<exp"}


@pytest.mark.parametrize("connected", [False, True])
def test_nothing_crosses_a_grad_switch(connected):
    def body(call, x):
        a = call(torch.sin, x)
        call(torch._C._set_grad_enabled, False)
        b = call(torch.cos, a)
        call(torch._C._set_grad_enabled, True)
        return a, b, call(torch.exp, a)

    support = Refusing("_set_grad_enabled", "_set_grad_enabled_1")
    partitioner = CapabilityBasedPartitioner(
        build(body), support, True, skip_horizontal_fusion=connected
    )
    results = partitioner.partition_and_fuse()(torch.rand(2, requires_grad=True))
    assert [result.requires_grad for result in results] == [True, False, True]


def test_nothing_crosses_an_autocast_switch():
    def body(call, x):
        a = call(torch.mm, x, x)
        mode = call(torch.amp._enter_autocast, "cpu", torch.bfloat16, True, True)
        b = call(torch.mm, a, a)
        call(torch.amp._exit_autocast, mode)
        return a, b, call(torch.mm, a, x)

    support = Refusing("_enter_autocast", "_exit_autocast")
    assert_same_after_fusing(build(body), support, (torch.rand(2, 2),))


def test_an_assertion_outlives_fusing_and_dead_code_removal():
    def body(call, x):
        call(aten._assert_async.msg, call(aten.all.default, x), "has a zero")
        return x

    fused = CapabilityBasedPartitioner(build(body), Refusing()).partition_and_fuse()
    fused.graph.eliminate_dead_code()
    fused.recompile()
    with pytest.raises(RuntimeError, match="has a zero"):
        fused(torch.zeros(1))


def test_a_bookend_that_a_write_ties_in_stays():
    def body(call, x):
        call(aten.sin_.default, x)
        return call(aten.add_.Tensor, x, call(aten.clone.default, x))

    partitioner = CapabilityBasedPartitioner(
        build(body), Refusing(), non_compute_ops=["torch.ops.aten.clone.default"]
    )
    partitions = partitioner.propose_partitions()
    partitioner.remove_bookend_non_compute_ops(partitions)
    assert names(partitions) == [["sin__default", "clone_default", "add__tensor"]]


def test_an_extension_with_no_annotations_and_no_result_is_taken_to_write():
    library = torch.library.Library("kerf_test", "FRAGMENT")
    library.define("legacy(Tensor x) -> ()")
    legacy = torch.ops.kerf_test.legacy.default
    assert ordering(build(lambda call, x: (call(legacy, x), call(torch.exp, x)))) == {
        "legacy_default<exp"
    }


def test_a_method_of_an_unknown_object_may_change_it():
    module = symbolic_trace(lambda cache: (cache.advance(), cache.length))
    assert ordering(module) == {"advance<getattr_1"}


def test_every_function_of_torch_can_be_described():
    functions = [
        getattr(space, name)
        for space in (torch, F, torch.Tensor, torch.linalg, operator)
        for name in vars(space)
        if inspect.isroutine(vars(space)[name])
    ]
    writers = {
        function.__name__
        for function in functions
        if (rule := rule_for(function)) and rule.may_write
    }
    assert writers >= {"relu_", "iadd", "setitem", "fused_moving_avg_obs_fake_quant"}
    assert not writers & {"sort", "add", "and_", "is_", "relu"}


def test_the_bookkeeping_of_dynamo_and_export_orders_nothing():
    def body(call, x):
        call(torch._C._log_api_usage_once, "python.nn_module")
        return call(torch.sin, x)

    assert ordering(build(body)) == set()
    program = torch.export.export(nn.BatchNorm1d(2), (torch.rand(2, 2),))
    assert not any("guards" in edge for edge in ordering(program.module()))


class Doubler(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x.mul_(2)


class Helper:
    def __call__(self, x):
        return self.clear_row(x)

    def clear_row(self, x):
        x[0] = 0
        return x


class Leaf(nn.Linear):
    def forward(self, x):
        return super().forward(x) + Helper()(x)


@torch.no_grad()
def decorated(x):
    return x.zero_()


@pytest.mark.parametrize(
    "writer",
    [
        lambda x: F.relu(x, True),
        lambda x: torch.neg(x, out=x),
        lambda x: operator.iadd(x, 1),
        lambda x: torch.ops.c10d.broadcast_([x]),
        lambda x: functools.partial(F.elu, inplace=True)(x),
        lambda x: Doubler.apply(x),
        lambda x: decorated(x),
        Helper(),
        Leaf(1, 1),
    ],
)
def test_a_write_is_found_in_the_code_of_a_callee(writer):
    def wrapped(x):
        return writer(x)

    module = build(lambda call, x: (call(wrapped, x), call(torch.exp, x)))
    assert ordering(module) == {"wrapped<exp"}
