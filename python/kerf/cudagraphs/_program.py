"""Runs one graph that has been cut into pieces, replaying those that it can."""

import threading
from collections import OrderedDict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.fx import GraphModule
from torch.utils._pytree import tree_leaves, tree_map_only

from kerf.cudagraphs._memory import StaticInput, is_plain, on_storage, storage_id
from kerf.cudagraphs._plan import calls_in
from kerf.cudagraphs._pool import Pool, Shared, is_gpu


class _Captured:
    """One piece's graph, for one set of shapes."""

    def __init__(self, piece: GraphModule, args: Sequence[Any], call: "_Call") -> None:
        if any(isinstance(arg, Tensor) and not is_plain(arg) for arg in args):
            raise RuntimeError("an input is not a plain strided tensor")
        # Each argument is copied in, or must stay at one address, or is a number.
        self._copied: dict[int, StaticInput] = {}
        self._addresses: dict[int, int] = {}
        self._numbers: dict[int, Any] = {}
        inputs = list(args)
        for i, arg in enumerate(args):
            if not isinstance(arg, Tensor):
                self._numbers[i] = arg
            elif id(arg) in call.fixed:
                self._addresses[i] = arg.data_ptr()
            else:
                self._copied[i] = StaticInput(arg)
                inputs[i] = self._copied[i].tensor
        self._graph, result = call.pool.capture(lambda: piece(*inputs))

        self._is_tuple = isinstance(result, tuple)
        self._outputs = list(result) if self._is_tuple else [result]
        tensors = {i: x for i, x in enumerate(self._outputs) if isinstance(x, Tensor)}
        if not all(map(is_plain, tensors.values())):
            raise RuntimeError("an output is not a plain strided tensor")
        # An output that is a view of an input must be one of the caller's input.
        sources = {
            storage_id(x): (i, x.data_ptr() - x.untyped_storage().data_ptr())
            for i, x in enumerate(inputs)
            if isinstance(x, Tensor)
        }
        self._views = {
            i: sources[storage_id(x)]
            for i, x in tensors.items()
            if storage_id(x) in sources
        }
        self._own = {id(x): x for i, x in tensors.items() if i not in self._views}
        self._storages = set(map(storage_id, self._own.values()))

    def fits(self, args: Sequence[Any]) -> bool:
        return (
            all(args[i].data_ptr() == at for i, at in self._addresses.items())
            and all(static.fits(args[i]) for i, static in self._copied.items())
            and all(args[i] == number for i, number in self._numbers.items())
        )

    def replay(self, args: Sequence[Any], call: "_Call") -> Any:
        for i, static in self._copied.items():
            static.load(args[i])
        self._graph.replay()
        call.fixed.update(self._own)
        call.pooled |= self._storages
        outputs = list(self._outputs)
        for i, (source, start) in self._views.items():
            storage = args[source].untyped_storage()
            shift = args[source].data_ptr() - storage.data_ptr() - start
            outputs[i] = on_storage(storage, outputs[i], shift)
            if source in self._addresses:
                call.fixed[id(outputs[i])] = outputs[i]
        return tuple(outputs) if self._is_tuple else outputs[0]


@dataclass
class _Graphs:
    """For one set of shapes. One call captures all the pieces, in run order."""

    warmups: int = 0
    pieces: dict[str, _Captured | str] = field(default_factory=dict)  # Or why not.


@dataclass
class _Call:
    shared: Shared
    pool: Pool
    graphs: _Graphs
    # By id, the tensors that lie at the same address in each such call.
    fixed: dict[int, Tensor]
    pooled: set[int] = field(default_factory=set)  # Storages that replays reuse.

    def run(self, name: str, piece: GraphModule, args: Sequence[Any]) -> Any:
        counters = self.shared.counters
        if name not in self.graphs.pieces:
            try:
                self.graphs.pieces[name] = _Captured(piece, args, self)
                counters.captures += 1
            except RuntimeError as error:
                # This raises if the device is lost for good.
                torch.cuda.current_stream().synchronize()
                self.graphs.pieces[name] = self.shared.note_failure(error)
        captured = self.graphs.pieces[name]
        if isinstance(captured, str):
            self.shared.note_fallback(captured)
        elif captured.fits(args):
            counters.replays += 1
            return captured.replay(args, self)
        else:
            self.shared.note_fallback("a piece's inputs differ from those captured")
        return piece(*args)

    def copy_out(self, result: Any) -> Any:
        """Takes `result` out of the pool. What shared memory still does."""
        copies: dict[int, Any] = {}

        def keep(tensor: Tensor) -> Tensor:
            if tensor.layout != torch.strided:
                return tensor.clone()  # It may be built on pooled tensors.
            key = storage_id(tensor)
            if key not in self.pooled:
                return tensor
            if not is_plain(tensor):
                return tensor.clone()
            if key not in copies:
                copies[key] = tensor.untyped_storage().clone()
            return on_storage(copies[key], tensor)

        return tree_map_only(Tensor, keep, result)


class _Piece(nn.Module):
    """Stands in the cut graph for a piece."""

    def __init__(self, name: str, piece: GraphModule, current: threading.local) -> None:
        super().__init__()
        self.piece = piece
        self._name, self._current = name, current

    def forward(self, *args: Any) -> Any:
        call = getattr(self._current, "call", None)
        return (
            self.piece(*args)
            if call is None
            else call.run(self._name, self.piece, args)
        )


def _device(module: GraphModule) -> torch.device | str:
    """The GPU that the graph runs on, or why it cannot be captured."""
    values = tree_leaves([node.meta.get("val") for node in module.graph.nodes])
    devices = {x.device for x in values if isinstance(x, Tensor) and is_gpu(x.device)}
    if len(devices) != 1:
        return "the graph uses several GPUs" if devices else "no tensor is on a GPU"
    if any("as_strided" in str(node.target) for _, node in calls_in(module)):
        return "as_strided may read memory outside what is copied to a graph"
    return devices.pop()


class Program:
    """Callable as the functional ATen graph `module` is.

    Args:
        module: the graph, already cut.
        pieces: the names of its submodules that are pieces.
        weights: the positions of the inputs that stay at one address. They are
            read where they lie, and other addresses get other graphs.
        shared: the back end's state.
    """

    def __init__(
        self,
        module: GraphModule,
        pieces: Sequence[str],
        weights: Collection[int],
        shared: Shared,
    ) -> None:
        self._module, self._weights, self._shared = module, set(weights), shared
        self._num_pieces = len(pieces)
        self._device = _device(module)
        self._constants = {id(x): x for x in module.buffers()}
        self._graphs: OrderedDict[Hashable, _Graphs] = OrderedDict()
        self._current = threading.local()
        for name in pieces:
            setattr(module, name, _Piece(name, getattr(module, name), self._current))

    def free_graphs(self) -> None:
        self._graphs.clear()  # In place: torch's wrappers copy this object's members.

    def __call__(self, *args: Any) -> Any:
        if not self._num_pieces:
            return self._module(*args)
        if not self._shared.enabled:
            return self._eagerly("CUDA graphs are disabled", args)
        if isinstance(self._device, str):
            return self._eagerly(self._device, args)
        pool = self._shared.pool(self._device)
        if torch.cuda.is_current_stream_capturing():
            return self._eagerly("another capture is under way", args)
        if not pool.lock.acquire(blocking=False):
            return self._eagerly("another call is using the graphs", args)
        try:
            with pool.in_use(), torch.no_grad():
                return self._with_graphs(pool, args)
        finally:
            pool.lock.release()

    def _eagerly(self, reason: str, args: Sequence[Any]) -> Any:
        self._shared.note_fallback(reason, self._num_pieces)
        return self._run(None, args)

    def _run(self, call: _Call | None, args: Sequence[Any]) -> Any:
        outer, self._current.call = getattr(self._current, "call", None), call
        try:
            return self._module(*args)
        finally:
            self._current.call = outer

    def _with_graphs(self, pool: Pool, args: Sequence[Any]) -> Any:
        shared, fixed = self._shared, dict(self._constants)
        parts: list[Any] = []
        for i, arg in enumerate(args):
            if not isinstance(arg, Tensor):
                parts.append(arg if isinstance(arg, (int, float)) else id(arg))
            elif arg.layout != torch.strided:
                parts.append(arg.shape)
            elif i in self._weights or isinstance(arg, nn.Parameter):
                fixed[id(arg)] = arg
                parts.append((arg.shape, arg.stride(), arg.data_ptr()))
            else:
                parts.append((arg.shape, arg.stride()))
        cache, key = self._graphs, tuple(parts)
        graphs = cache[key] = cache.pop(key) if key in cache else _Graphs()
        if len(cache) > shared.max_shapes:
            cache.popitem(last=False)

        if graphs.warmups < shared.warmup_runs:
            result = pool.warm_up(lambda: self._run(None, args))
            graphs.warmups += 1
            shared.counters.warmups += self._num_pieces
            return result
        call = _Call(shared, pool, graphs, fixed)
        return call.copy_out(self._run(call, args))
