"""kerf.fx beside torch's CapabilityBasedPartitioner, in one process.

./bazelw run //bench/fx:fx_benchmark [-- --quick]
"""

import argparse
import gc
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.fx import Graph, GraphModule
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner as Torch
from torch.fx.passes.operator_support import create_op_support

from bench.fx import corpus
from bench.harness import duration, print_table
from kerf.fx import CapabilityBasedPartitioner as Kerf

aten = torch.ops.aten
MODES = {"default": False, "skip_horizontal_fusion": True}
NO_SORT = create_op_support(
    lambda _, node: node.op == "call_function" and node.target is not aten.sort.default
)


def timed(prepare: Callable[[], Callable[[], Any]], runs: int) -> tuple[float, Any]:
    """The median CPU time of what `prepare` returns, and its last result."""
    times = []
    for _ in range(runs):
        call = prepare()
        start = time.thread_time()
        result = call()
        times.append(time.thread_time() - start)
    return statistics.median(times), result


def propose(
    cls: Any, module: GraphModule, support: Any, connected: bool, runs: int
) -> tuple[float, Any]:
    """Leaves out the constructor, in which torch alone does quadratic work."""
    return timed(
        lambda: (
            cls(module, support, skip_horizontal_fusion=connected).propose_partitions
        ),
        runs,
    )


def ladder(length: int) -> GraphModule:
    """Every fifth node is unsupported, and the rest read the two before them."""
    graph = Graph()
    nodes = [graph.placeholder("x")] * 2
    for i in range(length):
        target, inputs = (aten.sort.default, 1) if i % 5 == 4 else (aten.add.Tensor, 2)
        nodes.append(graph.call_function(target, tuple(nodes[-inputs:])))
    graph.output(nodes[-1])
    return GraphModule(torch.nn.Module(), graph)


def compare(
    name: str, module: GraphModule, support: Any, peer_runs: int
) -> list[list[object]]:
    rows: list[list[object]] = []
    for mode, connected in MODES.items():
        ours, answer = propose(Kerf, module, support, connected, max(21, peer_runs))
        theirs, expected = propose(Torch, module, support, connected, peer_runs)
        if corpus.as_answer(answer) != corpus.as_answer(expected):
            raise SystemExit(f"{name}, {mode}: the answers differ")
        rows.append(
            [
                name,
                len(module.graph.nodes),
                mode,
                duration(theirs),
                duration(ours),
                f"{theirs / ours:,.1f}x",
            ]
        )
    return rows


def print_proposing(models: list[str]) -> None:
    rows = compare("ladder", ladder(8), NO_SORT, 201) + compare(
        "ladder", ladder(98), NO_SORT, 11
    )
    for model in models:
        module = corpus.graph(model)
        rows += compare(model, module, corpus.support(module), 1)
    print_table(["Graph", "Nodes", "Mode", "torch", "Kerf", "Speed-up"], rows)


def print_scaling(models: list[str]) -> None:
    rows = []
    for model in models:
        module = corpus.graph(model)
        support, size = corpus.support(module), len(module.graph.nodes)
        row = [model, size]
        for connected in MODES.values():
            seconds, _ = propose(Kerf, module, support, connected, 21)
            row += [duration(seconds), f"{seconds / size * 1e6:.2f} µs"]
        rows.append(row)
    print_table(
        ["Graph", "Nodes", *(h for mode in MODES for h in (mode, "A node"))], rows
    )


def fusing(cls: Any, count: int) -> Callable[[], Any]:
    module = ladder(5 * count)
    partitions = Kerf(module, NO_SORT).propose_partitions()
    partitioner = cls(module, NO_SORT)
    gc.collect()
    return lambda: partitioner.fuse_partitions(partitions)


def print_fusing(counts: list[int]) -> None:
    rows = []
    for count in counts:
        runs = 5 if count < 100 else 1
        theirs, _ = timed(partial(fusing, Torch, count), runs)
        ours, _ = timed(partial(fusing, Kerf, count), runs)
        rows.append(
            [
                count,
                duration(theirs),
                duration(ours),
                duration(ours / count),
                f"{theirs / ours:.1f}x",
            ]
        )
    print_table(["Partitions fused", "torch", "Kerf", "Kerf, each", "Speed-up"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="leave out the large graphs"
    )
    quick = parser.parse_args().quick
    models = ["resnet50", "bert_base", "llama_4" if quick else "llama_32"]
    large = ["llama_2_train"] if quick else ["llama_32", "llama_80", "llama_32_train"]
    for model in models + large:
        corpus.graph(model)
    gc.collect()
    gc.freeze()  # Or each collection walks all of torch's modules, and these graphs.
    print(f"torch {torch.__version__}; CPU time; the accelerator policy\n")
    print_proposing(models)
    print_scaling(large)
    print_fusing([2, 10, 100] if quick else [2, 10, 100, 1000])


if __name__ == "__main__":
    main()
