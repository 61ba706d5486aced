"""The C++ in python/core. Nodes are numbered in graph order.

The users of node n are `users[offsets[n]:offsets[n + 1]]`, and `ordering` holds
each ordering edge as two numbers in a row. Bad lists raise ValueError.
"""

from collections.abc import Callable

def propose(
    offsets: list[int],
    users: list[int],
    ordering: list[int],
    supported: list[bool],
    traits: list[int],
    connected: bool,
    min_compute: int,
    sizes: list[int] | None,
    /,
) -> list[tuple[int, list[int], int]]:
    """Each partition's id, its nodes, and how many of the last are moved getitems.

    A node's traits are what it counts towards `min_compute`, plus 4 for a getitem.
    Given `sizes`, with -1 where unknown, the bytes that partitions output are lowered.
    """

def schedule(
    offsets: list[int],
    users: list[int],
    ordering: list[int],
    partition_of: list[int],
    num_partitions: int,
    name_of: Callable[[int], str],
    /,
) -> tuple[list[int], list[tuple[int, int]], str]:
    """The run order, with each partition as its last node, or else a cycle.

    The cycle comes as edges and in words. `partition_of` is -1 on the host.
    """

def traits(name: str, /) -> tuple[bool, bool, bool]:
    """Whether an operator may alias, updates statistics, and only measures."""
