"""Fuzzes Kerf's parsers, guided by coverage.

./bazelw run --config=asan //fuzz -- [--seconds=600] [TARGET...]
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.harness import cache_folder
from fuzz.seeds import SEEDS


def fuzz(target: str, folder: Path, *flags: str) -> tuple[bool, str]:
    """Whether no fault was found, and libFuzzer's log. Inputs stay in `folder`."""
    corpus = folder / target
    corpus.mkdir(exist_ok=True)
    for index, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed{index}").write_bytes(seed)
    if not (corpus / "seed0").exists():
        return False, f"{target} has no seeds"
    # Reloading would run the seeds again, or not, by the clock.
    flags = ("-timeout=30", "-reload=0", f"-artifact_prefix={corpus}-", *flags)
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            ["fuzz/fuzzer", *flags, corpus],
            env={**os.environ, "KERF_FUZZ": target, "TMPDIR": scratch},
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            check=False,
        )
    return done.returncode == 0, done.stderr


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("targets", nargs="*", choices=list(SEEDS))
    options = parser.parse_args()

    def run(target: str) -> bool:
        limit = f"-max_total_time={options.seconds}"
        clean, log = fuzz(target, cache_folder("fuzz"), limit)
        last = re.findall(r"^#\d+\s+DONE.*", log, re.M) if clean else [log[-6000:]]
        print(f"{target}: {'clean' if clean else 'FAULT'}", *last, flush=True)
        return clean

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        sys.exit(0 if all(list(pool.map(run, options.targets or SEEDS))) else 1)


if __name__ == "__main__":
    main()
