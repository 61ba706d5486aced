"""All that the back end asks of torch.cuda, and what its graphs share."""

import gc
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch

_log = logging.getLogger("kerf.cudagraphs")
_capture_lock = threading.Lock()


@dataclass
class Counters:
    """Totals, counted in runs of one piece."""

    warmups: int = 0
    captures: int = 0
    failed_captures: int = 0
    replays: int = 0
    fallbacks: int = 0  # Eager runs where a graph was wanted.


def is_gpu(device: torch.device) -> bool:
    return bool(device.type == "cuda")


@contextmanager
def _ready_to_capture() -> Iterator[None]:
    """Keeps what would spoil a capture, or its replays, away from it."""
    # Waiting for a device, or freeing its memory, breaks another thread's capture.
    with _capture_lock:
        torch.cuda.synchronize()
        # A graph keeps the address of cuBLAS's workspace, which torch frees along
        # with any other graph of the stream. A new one comes from the graph's pool.
        torch._C._cuda_clearCublasWorkspaces()
        torch.cuda.empty_cache()  # A capture that runs short cannot do this.
        collecting = gc.isenabled()
        gc.disable()  # Destroying an old graph during a capture breaks it.
        try:
            yield
        finally:
            if collecting:
                gc.enable()
            torch._C._cuda_clearCublasWorkspaces()


class Pool:
    """The memory pool and the capture stream of one device.

    A replay may overwrite the outputs of any graph that was captured after it.
    So one caller at a time uses the pool, replays its graphs in the order that
    it captured them, and copies out what it keeps.
    """

    def __init__(self, device: torch.device) -> None:
        self.lock = threading.Lock()
        self._device = device
        self._side = torch.cuda.Stream(device)
        self._last_stream: Any = None
        self._handle = torch.cuda.graph_pool_handle()
        self._newest: Any = None  # torch closes a pool when its last graph goes.

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Makes the device current, and orders this call after the last one."""
        with torch.cuda.device(self._device):
            stream = torch.cuda.current_stream()
            if self._last_stream is not None and stream != self._last_stream:
                stream.wait_stream(self._last_stream)
            self._last_stream = stream
            yield

    def warm_up(self, run: Callable[[], Any]) -> Any:
        """Runs on the capture stream, for which libraries keep their own state."""
        current = torch.cuda.current_stream()
        self._side.wait_stream(current)
        try:
            with torch.cuda.stream(self._side):
                return run()
        finally:
            current.wait_stream(self._side)

    def capture(self, run: Callable[[], Any]) -> tuple[Any, Any]:
        """Returns the graph, and what `run` returned. Raises the first error."""
        graph = torch.cuda.CUDAGraph()
        try:
            with _ready_to_capture(), torch.cuda.stream(self._side):
                graph.capture_begin(
                    pool=self._handle, capture_error_mode="thread_local"
                )
                try:
                    result = run()
                except BaseException:
                    with suppress(RuntimeError):
                        graph.capture_end()
                    raise
                graph.capture_end()
        except BaseException:
            self._handle = torch.cuda.graph_pool_handle()  # torch may have closed it.
            raise
        self._newest = graph
        return graph, result


class Shared:
    """What the programs of one back end share."""

    def __init__(self, warmup_runs: int, max_shapes: int) -> None:
        self.warmup_runs, self.max_shapes = warmup_runs, max_shapes
        self.enabled = True
        self.counters = Counters()
        self.fallback_reason: str | None = None
        self.pools: dict[torch.device, Pool] = {}

    def pool(self, device: torch.device) -> Pool:
        return self.pools.get(device) or self.pools.setdefault(device, Pool(device))

    def note_fallback(self, reason: str, pieces: int = 1) -> None:
        self.counters.fallbacks += pieces
        self.fallback_reason = reason

    def note_failure(self, error: Exception) -> str:
        """Returns the reason to give for the fallbacks that follow."""
        self.counters.failed_captures += 1
        reason = f"capture failed: {error}"
        _log.warning("%s; that piece runs eagerly", reason)
        return reason
