"""ExecuTorch lowers a model to the same program with Kerf under it as without."""

import pytest
import torch
from executorch.backends.vulkan.partitioner.vulkan_partitioner import VulkanPartitioner
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.exir.backend.canonical_partitioners.pattern_op_partitioner import (
    generate_partitions_from_list_of_nodes,
)
from executorch.exir.lowered_backend_module import get_lowered_submodules
from executorch.runtime import Runtime

import kerf.fx
from python.tests.executorch import models


class XnnpackByCapability(XnnpackPartitioner):
    """XNNPACK's rules, grouped by torch's class as the QNN and MLX back ends do."""

    def generate_partitions(self, ep):
        matched = self.get_matched_nodes_from_configs(ep)
        return generate_partitions_from_list_of_nodes(ep.graph_module, matched)


def lower(name, partitioner):
    """Returns the nodes of each delegate, and the whole compiled program."""
    edge = to_edge_transform_and_lower(
        models.export(name)[0], partitioner=[partitioner]
    )
    delegates = [
        [(node.name, str(node.target)) for node in module.original_module.graph.nodes]
        for _, module, _ in get_lowered_submodules(edge.exported_program().graph_module)
    ]
    return delegates, edge.to_executorch().buffer


def run(program, x):
    return Runtime.get().load_program(program).load_method("forward").execute([x])[0]


@pytest.mark.parametrize("name", ["llama", "convnext"])
def test_xnnpack_delegates_and_outputs_are_the_same(name):
    delegates, program = lower(name, XnnpackByCapability())
    with kerf.fx.patch() as patch:
        our_delegates, our_program = lower(name, XnnpackByCapability())
    assert patch.proposals == 1
    assert len(delegates) > 5
    assert our_delegates == delegates

    exported, x = models.export(name)
    output = run(our_program, x)
    assert torch.equal(output, run(program, x))
    torch.testing.assert_close(output, exported.module()(x), atol=1e-5, rtol=1e-4)


def test_the_unmodified_vulkan_partitioner_compiles_the_same_bytes():
    delegates, program = lower("bert", VulkanPartitioner())
    with kerf.fx.patch() as patch:
        ours = lower("bert", VulkanPartitioner())
    assert patch.proposals == 1
    assert sum(map(len, delegates)) > 100
    assert ours[0] == delegates
    assert ours[1] == program


def test_a_subclass_with_its_own_search_still_works_and_never_reaches_kerf():
    delegates, _ = lower("convnext", XnnpackPartitioner())
    with kerf.fx.patch() as patch:
        assert lower("convnext", XnnpackPartitioner())[0] == delegates
    assert patch.proposals == 0
