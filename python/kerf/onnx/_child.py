"""A Python process that answers requests, and may crash or hang instead."""

import contextlib
import ctypes
import importlib
import json
import os
import resource
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

from kerf._tools import KerfError

Message = dict[str, Any]
Progress = Callable[[str], None]  # Called often, with what is being waited for.
_Self = TypeVar("_Self", bound="Child")

_TICK = 0.25
_PR_SET_PDEATHSIG = 1
# Loads this package by path, as its parent folder need not be on sys.path.
_START = """\
import sys
package, module, *sys.path[:] = sys.argv[1:]
import importlib.util as u
spec = u.spec_from_file_location('kerf', package + '/__init__.py')
sys.modules['kerf'] = u.module_from_spec(spec)
spec.loader.exec_module(sys.modules['kerf'])
from kerf.onnx._child import serve
serve(module)
"""


class Lost(Exception):
    """The child ended or hung. The message is a verb phrase."""


def serve(module: str) -> None:
    """The child's side: sends what the module's `answer` yields for each request."""
    # A hung child must not outlive its parent, nor a crash leave a core file.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Back ends print.
    for line in sys.stdin:
        for message in importlib.import_module(module).answer(json.loads(line)):
            print(json.dumps(message), file=replies, flush=True)
        print("null", file=replies, flush=True)
    os._exit(0)


class Child:
    """Starts on the first request, and again on the first after close() or a loss."""

    def __init__(self, module: str, progress: Progress | None) -> None:
        self._module = module
        self._progress = progress or (lambda _: None)
        self._process: subprocess.Popen[bytes] | None = None
        self._log: IO[bytes]

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._process:
            with self._process, self._log:
                self._process.kill()
            self._process = None

    def _start(self) -> "subprocess.Popen[bytes]":
        package = Path(__file__).absolute().parent.parent
        paths = map(os.path.abspath, sys.path)
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            return subprocess.Popen(
                [sys.executable, "-c", _START, str(package), self._module, *paths],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
            )
        except OSError as error:
            raise KerfError(f"cannot start {sys.executable}: {error}") from None

    def _ending(self, status: int) -> str:
        if status < 0:
            return f"crashed ({signal.strsignal(-status)})"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 300))
        last = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"exited with status {status}" + (f" ({last})" if last else "")

    def exchange(self, request: Message, timeout: float) -> Iterator[Message]:
        """The child's messages, less those that only name a "step" for progress."""
        process = self._process = self._process or self._start()
        assert process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
        deadline = time.monotonic() + timeout
        step, pending = "starting", b""
        while time.monotonic() < deadline:
            self._progress(step)
            if select.select([process.stdout], [], [], _TICK)[0]:
                if data := process.stdout.read(1 << 20):
                    *lines, pending = (pending + data).split(b"\n")
                    for message in map(json.loads, lines):
                        if message is None:
                            return
                        step = message.pop("step", step)
                        yield message
                    continue
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_TICK)
            if process.poll() is not None:
                what = self._ending(process.returncode)
                break
        else:
            what = f"gave no answer in {timeout:g} s"
        self.close()
        raise Lost(f"{what} while {step}")
