"""A strict stand-in for torch.cuda's graphs, on CPU tensors.

As on a GPU: captured work gives nothing until it is replayed; a replay uses the
captured tensors and numbers, and runs no Python; reading a value in a capture
breaks it; and a replay spoils the outputs of graphs captured later in its pool.
As in torch, a matrix product keeps a workspace for its stream, which is freed when
any graph of that stream is destroyed.
"""

import contextlib
import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from kerf.cudagraphs import _program

_PRODUCTS = (torch.ops.aten.mm.default, torch.ops.aten.addmm.default)


def _tensors(value):
    return [x for x in tree_leaves(value) if isinstance(x, torch.Tensor)]


def _spoil(tensor):
    tensor.untyped_storage().fill_(0xFF)  # NaN, or -1.


class _Recorder(TorchDispatchMode):
    def __init__(self, graph):
        super().__init__()
        self.graph = graph

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if torch.Tag.data_dependent_output in op.tags or op in self.graph.gpu.refused:
            self.graph.broken = True
            raise RuntimeError(f"{op} is not permitted when stream is capturing")
        kwargs = kwargs or {}
        if op in _PRODUCTS:
            self.graph.use_workspace()
        # Inputs may be rubbish by now, so only shapes are worked out.
        given = _tensors((args, kwargs))
        saved = [(x.untyped_storage(), x.untyped_storage().clone()) for x in given]
        for storage, _ in saved:
            storage.fill_(0)
        try:
            result = op(*args, **kwargs)
        finally:
            for storage, copy in saved:
                storage.copy_(copy)
        old = {storage._cdata for storage, _ in saved}
        fresh = [x.untyped_storage()._cdata not in old for x in _tensors(result)]
        if any(fresh):
            self.graph.steps.append((op, args, kwargs, _tensors(result)))
        return result


class _Graph:
    def __init__(self, gpu):
        self.gpu, self.steps, self.broken = gpu, [], False
        self.stream = self.borrowed = None

    def __del__(self):
        self.gpu.destroyed_in_capture |= self.gpu.capturing
        self.gpu.workspaces.pop(self.stream, None)

    def use_workspace(self):
        """One that is made during the capture lies in the pool, and lasts."""
        self.borrowed = self.gpu.workspaces.get(self.stream)

    def capture_begin(self, pool, capture_error_mode):
        assert self.gpu.current is not self.gpu.default, "the legacy stream"
        assert not self.gpu.capturing
        self.gpu.capturing = True
        self.stream = self.gpu.current
        self.pool, self.number = pool, self.gpu.captures
        self.gpu.captures += 1
        self.gpu.graphs.add(self)
        self._random = torch.get_rng_state()
        self._recorder = _Recorder(self).__enter__()

    def capture_end(self):
        self._recorder.__exit__(None, None, None)
        del self._recorder
        self.gpu.capturing = False
        torch.set_rng_state(self._random)
        self._spoil_outputs()
        if self.broken:
            raise RuntimeError("operation failed due to a previous error")

    def replay(self):
        kept = self.gpu.workspaces.get(self.stream)
        assert self.borrowed in (None, kept), "its workspace has been freed"
        for other in self.gpu.graphs:
            if other.pool is self.pool and other.number > self.number:
                other._spoil_outputs()
        with torch.inference_mode():
            for op, args, kwargs, outputs in self.steps:
                for old, new in zip(
                    outputs, _tensors(op(*args, **kwargs)), strict=True
                ):
                    old.copy_(new)

    def _spoil_outputs(self):
        for *_, outputs in self.steps:
            for output in outputs:
                _spoil(output)


class Stream:
    def __init__(self, gpu):
        self.waited_for = []
        self.synchronize = gpu.raise_if_lost

    def wait_stream(self, other):
        self.waited_for.append(other)


class Gpu:
    """Takes the place of torch.cuda for as long as `monkeypatch` lasts."""

    def __init__(self, monkeypatch):
        self.current = self.default = Stream(self)
        self.graphs = weakref.WeakSet()
        self.captures = 0
        self.capturing = False
        self.destroyed_in_capture = False
        self.workspaces = {}  # By stream: those that eager work has made.
        self.cached = False  # Whether eager work has left memory in the cache.
        self.refused = set()  # Operators that break a capture.
        self.lost = False  # Whether such a break is a permanent error.
        monkeypatch.setattr(_program, "is_gpu", lambda device: True)
        members = {
            "CUDAGraph": self.new_graph,
            "Stream": lambda device: Stream(self),
            "stream": self.stream,
            "current_stream": lambda: self.current,
            "device": lambda device: contextlib.nullcontext(),
            "empty_cache": lambda: setattr(self, "cached", False),
            "graph_pool_handle": object,
            "is_current_stream_capturing": lambda: self.capturing,
            "synchronize": self._synchronize,
        }
        # Only Kerf sees it: Dynamo has its own dealings with torch.cuda.
        seen = _Overlay(
            torch,
            cuda=_Overlay(None, **members),
            _C=_Overlay(None, _cuda_clearCublasWorkspaces=self.workspaces.clear),
        )
        for module in ("_pool", "_program"):
            monkeypatch.setattr(f"kerf.cudagraphs.{module}.torch", seen)

    def new_graph(self):
        return _Graph(self)

    @contextlib.contextmanager
    def stream(self, stream):
        before, self.current = self.current, stream
        captures = self.captures
        try:
            yield
        finally:
            if captures == self.captures:  # So the work was eager.
                self.workspaces.setdefault(stream, object())
                self.cached = True
            self.current = before

    def _synchronize(self):
        assert not self.capturing
        self.raise_if_lost()

    def raise_if_lost(self):
        if self.lost and self.captures:
            raise RuntimeError("an illegal memory access was encountered")


class _Overlay:
    def __init__(self, base, **members):
        self._base = base
        vars(self).update(members)

    def __getattr__(self, name):
        return getattr(self._base, name)
