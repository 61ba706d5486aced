"""The bytes that partitions output under objective="bytes", against torch's plan.

The plain plan stands for torch's, which it equals: see python/tests/fx.
"""

import sys
from functools import partial

from torch.fx.passes.infra.partitioner import Partition

from bench import harness
from bench.fx import corpus
from kerf.fx import CapabilityBasedPartitioner
from kerf.fx._types import size_in_bytes

MODELS = ["swin_t", "bert_base", "gpt2", "llama_32", "llama_32_train"]


def output_bytes(partitions: list[Partition]) -> int:
    return sum(
        size_in_bytes(node) or 0
        for partition in partitions
        for node in partition.nodes
        if any(user not in partition.nodes for user in node.users)
    )


def measure(model: str) -> list[object]:
    module = corpus.graph(model)
    support = corpus.support(module)

    def propose(objective: str) -> list[Partition]:
        partitioner = CapabilityBasedPartitioner(module, support, objective=objective)
        return partitioner.propose_partitions()

    plain, lower = propose("fewest"), propose("bytes")
    return [
        model,
        len(module.graph.nodes),
        f"{len(plain)} -> {len(lower)}",
        f"{output_bytes(lower) / output_bytes(plain):.3f}",
        harness.duration(harness.median_seconds(partial(propose, "bytes"))),
    ]


if __name__ == "__main__":
    harness.print_table(
        ["Model", "Nodes", "Partitions", "Bytes, as a share of torch's", "Time"],
        [measure(model) for model in sys.argv[1:] or MODELS],
    )
