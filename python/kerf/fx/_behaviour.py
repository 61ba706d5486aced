"""The terms in which the effects analysis describes a call."""

from dataclasses import dataclass, field
from typing import Any

from torch import Tensor
from torch.fx import Node
from torch.fx.node import map_arg

# What a call may do besides returning a value. Plain integers, for speed.
DRAWS = 1  # Uses the random number generator.
ACTS = 2  # Changes something that is no tensor of the graph: prints, sends, counts.
OBSERVES = 4  # May depend on what such a call changed.
SWITCHES = 8  # Changes how every later call behaves, as a grad mode does.
WRITES_INPUTS = 16  # Any of its arguments.
WRITES_STATE = 32  # The tensors that it holds.
RESHAPES = 64  # Its writes may change shapes or list entries, not only elements.
ALIASES = 128  # Its result may share memory with its arguments or its state.
ONLY_LOOKS = 256  # Reads shapes and no elements, as a view does.
ASSERTS = 512  # Must not be dropped, but may move like any other reader.
KEEPS = 1024  # Stores values in attributes or containers, where later calls find them.

ORDERED = DRAWS | ACTS | SWITCHES | WRITES_INPUTS | WRITES_STATE
WRITES_ANYTHING = WRITES_INPUTS | WRITES_STATE | RESHAPES


@dataclass
class Behaviour:
    flags: int = 0
    written: list[Node] = field(default_factory=list)
    # The arguments whose elements it reads despite ONLY_LOOKS, such as an index.
    read: list[Node] = field(default_factory=list)
    # The arguments that the result may share memory with, besides ALIASES.
    shared: list[Node] = field(default_factory=list)
    # Tensors that the callee holds, such as a module's weights.
    state: list[Tensor] = field(default_factory=list)


def nodes_in(argument: Any) -> list[Node]:
    """The nodes in an argument, at any depth of lists and dictionaries."""
    if isinstance(argument, Node):
        return [argument]
    found: list[Node] = []
    map_arg(argument, found.append)
    return found


def example_value(node: Node) -> Any:
    """What export or Dynamo recorded that the node gives; None if nothing."""
    value = node.meta.get("val")
    return node.meta.get("example_value") if value is None else value
