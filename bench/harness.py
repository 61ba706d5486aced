"""What the benchmarks share: timing whole processes, and printing tables."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kerf._tools import tool_path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    output: str

    def cells(self) -> list[str]:
        """Wall time, CPU time and peak memory, for a table."""
        times = map(duration, (self.seconds, self.cpu_seconds))
        return [*times, f"{self.peak_mib:,.0f} MiB"]


def workspace() -> Path:
    """The checkout."""
    return Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", Path(__file__).parents[1]))


def cache_folder(name: str) -> Path:
    """A folder for large files that outlive one run."""
    home = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    folder = Path(os.environ.get("KERF_CACHE", home / "kerf")) / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def kerf(tool: str, *arguments: str | Path, checkout: Path | None = None) -> Command:
    """Runs this checkout's tool, or the one that another checkout has built."""
    path = checkout / "bazel-bin/tools" / tool if checkout else tool_path(tool)
    return [path, *arguments]


def _run_once(command: Command) -> Usage:
    # A child's peak memory starts at that of the process that forked it, so a
    # small launcher does the forking and the measuring.
    launcher = Path(__file__).with_name("measure")
    with tempfile.TemporaryDirectory() as scratch:
        figures, output = Path(scratch, "figures"), Path(scratch, "output")
        with output.open("wb") as sink:
            done = subprocess.run(
                [launcher, figures, *command], stdout=sink, stderr=sink, check=False
            )
        text = output.read_text(errors="replace")
        if done.returncode != 0:
            raise RuntimeError(f"{command} exited {done.returncode}:\n{text[-2000:]}")
        seconds, cpu_seconds, peak_kib = map(float, figures.read_text().split())
    return Usage(seconds, cpu_seconds, peak_kib / 1024, text)


def measure(
    command: Command, runs: int = 5, before: Callable[[], object] = lambda: None
) -> Usage:
    """The run with the median wall time. `before` is called, untimed, for each."""
    usages = []
    for _ in range(runs):
        before()
        usages.append(_run_once(command))
    return sorted(usages, key=lambda usage: usage.seconds)[(runs - 1) // 2]


def median_seconds(call: Callable[[], object], runs: int = 5) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def share(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else "-"


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown, as docs/benchmarks.md holds it."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print(flush=True)
