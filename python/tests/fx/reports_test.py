import json

import pytest
import torch
from torch import nn
from torch.fx import symbolic_trace

import kerf.fx
from kerf._tools import run_tool
from kerf.fx import CapabilityBasedPartitioner, ProfileSupport
from kerf.fx._text_form import to_text_form
from python.tests.fx.programs import Refusing, aten, names


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.scale = nn.Parameter(torch.rand(4))

    def forward(self, x):
        a = self.linear(x).relu() * self.scale.erfinv()
        b = torch.sort(a).values.sigmoid_().add(1)
        return torch.cond(b.sum() > 0, torch.cos, torch.sin, (b,)), a.view(-1)


@pytest.fixture(scope="module")
def program():
    shapes = ({0: torch.export.Dim("batch")},)
    return torch.export.export(Model(), (torch.rand(3, 4),), dynamic_shapes=shapes)


def plan(report):
    report = json.loads(report)
    return {key: report[key] for key in ("partitions", "fallbacks", "constants")}


def test_explain_gives_the_report_of_the_command_line(program, tmp_path):
    torch.export.save(program, tmp_path / "model.pt2")
    expected = run_tool(
        "partition", tmp_path / "model.pt2", "--backend=xnnpack", "--format=json"
    )
    actual = kerf.fx.explain(program, backend="xnnpack", format="json")
    assert plan(actual) == plan(expected)
    assert plan(actual)["partitions"]


def test_a_constant_that_is_written_is_not_folded():
    class Accumulator(nn.Module):
        def forward(self, x):
            return torch.zeros(2).add_(x.cos().sin_() * torch.ones(2))

    program = torch.export.export(Accumulator(), (torch.rand(2),))
    report = kerf.fx.explain(program, unsupported="none", format="json")
    assert plan(report)["constants"] == ["ones"]
    assert "@cos impure" not in to_text_form(program.graph_module).text


def test_a_partitioner_explains_its_own_support_test():
    module = symbolic_trace(lambda x: (x.cos().exp(), x.sin_(), x.tanh().neg()))
    partitioner = CapabilityBasedPartitioner(module, Refusing("sin_"), True)
    report = plan(partitioner.explain(format="json"))
    assert [p["nodes"] for p in report["partitions"]] == names(
        partitioner.propose_partitions()
    )[::-1]
    assert [(f["node"], f["op"]) for f in report["fallbacks"]] == [
        ("sin_", "Tensor.sin_")
    ]
    assert "refused by the support test" in partitioner.explain()


def test_a_profile_serves_as_the_support_test(program):
    support = ProfileSupport("xnnpack", program)
    nodes = {node.name: node for node in program.graph.nodes}
    partitions = CapabilityBasedPartitioner(
        program.graph_module, support
    ).propose_partitions()
    assert ["linear", "relu", "mul"] in [p[:3] for p in names(partitions)]
    assert "aten.sort" in support.why_not(nodes["sort"])
    assert support.why_not(nodes["getitem"]) == support.why_not(nodes["sort"])
    assert "aten.erfinv" in support.why_not(nodes["erfinv"])  # Though it is constant.


def test_a_profile_judges_an_edited_node_again():
    module = torch.export.export(nn.ReLU(), (torch.rand(2),)).graph_module
    partitioner = CapabilityBasedPartitioner(module, "xnnpack", True)
    ((node,),) = (partition.nodes for partition in partitioner.propose_partitions())
    node.target = aten.erfinv.default
    assert partitioner.propose_partitions() == []


def test_a_graph_with_no_aten_operators_gets_a_warning():
    partitioner = CapabilityBasedPartitioner(symbolic_trace(nn.ReLU()), "xnnpack")
    with pytest.warns(UserWarning, match="torch.export"):
        assert partitioner.propose_partitions() == []


def test_weights_that_look_like_inputs_get_a_warning(program, recwarn):
    CapabilityBasedPartitioner(program.module(), "xnnpack").propose_partitions()
    assert not [w for w in recwarn if "weights" in str(w.message)]
    with pytest.warns(UserWarning, match="weights as inputs"):
        CapabilityBasedPartitioner(program.graph_module, "xnnpack").propose_partitions()


def test_mistakes_are_named(program):
    with pytest.raises(kerf.KerfError, match="ExportedProgram's module"):
        CapabilityBasedPartitioner(program, "xnnpack")
    with pytest.raises(kerf.KerfError, match="did you mean 'xnnpack'"):
        kerf.fx.explain(program, backend="xnpack")
    with pytest.raises(kerf.KerfError, match="not a Model"):
        kerf.fx.explain(Model(), backend="xnnpack")


def test_the_text_carries_types_attributes_weights_and_order():
    class Writer(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(torch.rand(2, dtype=torch.float16))
            self.count = nn.Buffer(torch.zeros(1))

        def forward(self, x):
            return torch.div(x, self.w, rounding_mode='a"\né')

    module = symbolic_trace(Writer())
    module.count = nn.Buffer(torch.zeros(1))
    with module.graph.inserting_before(module.graph.output_node()):
        module.graph.call_function(
            aten.fill_.Scalar, (module.graph.get_attr("count"), float("inf"))
        )
    assert to_text_form(module).text.splitlines() == [
        "dialect aten",
        "x = input()",
        "w: float16[2] on cpu = weight()",
        r'div = "torch.div"(x, w, _, rounding_mode="a\042\012\303\251") @div',
        "count: float32[1] on cpu = input()",
        'fill__scalar = "aten.fill_.Scalar"(count, _, value=inf) '
        "@fill__scalar impure after(div)",
        "return div",
    ]
    assert "aten.fill_" in kerf.fx.explain(module, supported="torch.div")
