"""The bytes that partitions output under objective="bytes", against torch's plan.

The plain plan stands for torch's, which it equals: see python/tests/fx.
"""

import sys
from functools import partial

from torch.fx.passes.infra.partitioner import Partition

from bench import harness
from bench.fx import corpus
from kerf.fx import CapabilityBasedPartitioner

MODELS = ["hrnet_w18", "swin_t", "llama_32", "gpt2", "t5_small", "llama_32_train"]


def output_bytes(partitions: list[Partition]) -> int:
    return sum(
        node.meta["bytes"]
        for partition in partitions
        for node in partition.nodes
        if any(user not in partition.nodes for user in node.users)
    )


def measure(model: str) -> list[object]:
    loader = corpus.loader()
    module = loader.load(corpus.table(model))
    support = loader.Support(module, "accelerator")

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
    if not corpus.FOLDER.is_dir():
        print(f"{corpus.FOLDER} is missing, so this is left out.")
        sys.exit()
    harness.print_table(
        ["Model", "Nodes", "Partitions", "Bytes, as a share of torch's", "Time"],
        [measure(model) for model in sys.argv[1:] or MODELS],
    )
