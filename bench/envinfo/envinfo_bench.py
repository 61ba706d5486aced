"""kerf envinfo beside torch's collect_env, and with every probe hung."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.harness import duration, kerf, measure, print_table

PROGRAMS = "python nvidia-smi nvcc gcc clang cmake lsb_release lscpu ldconfig conda"


def compare_with_torch(runs: int) -> None:
    python = os.path.realpath(sys.executable)
    ours = kerf("envinfo", f"--python={python}")
    usages = {
        "python -m torch.utils.collect_env": measure(
            [python, "-m", "torch.utils.collect_env"], runs
        ),
        "kerf envinfo": measure(ours, runs),
        "kerf envinfo --deep": measure([*ours, "--deep"], runs),
    }
    peer = next(iter(usages.values()))
    print_table(
        ["Command", "Wall time", "CPU time", "Peak memory", "Speed-up"],
        [
            [f"`{name}`", *usage.cells(), f"{peer.seconds / usage.seconds:.1f}x"]
            for name, usage in usages.items()
        ],
    )


def hang_every_probe(deadline: float) -> None:
    """Each probe ignores SIGTERM, and starts a child in a session of its own."""
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "pids")
        for name in PROGRAMS.split():
            Path(folder, name).write_text(
                f"#!/bin/sh\ntrap '' TERM\n"
                f"{shutil.which('setsid')} {shutil.which('sleep')} 60 &\n"
                f"echo $$ $! >>{log}\nwait\n"
            )
            Path(folder, name).chmod(0o755)
        command = kerf("envinfo", "--deep", "--format=json", f"--timeout={deadline}")
        start = time.perf_counter()
        output = subprocess.check_output(command, env={"PATH": folder})
        late = time.perf_counter() - start - deadline
        pids = log.read_text().split()
    states = [probe["state"] for probe in json.loads(output)["probes"]]
    left = sum(Path("/proc", pid).exists() for pid in pids)
    print_table(
        ["Probes hung", "Deadline", "Done after it by", "Processes left"],
        [
            [
                f"{states.count('TIMED_OUT')} of {len(states)}",
                duration(deadline),
                duration(late),
                f"{left} of {len(pids)}",
            ]
        ],
    )


if __name__ == "__main__":
    compare_with_torch(runs=int(sys.argv[1]) if len(sys.argv) > 1 else 5)
    hang_every_probe(deadline=1)
