"""CPU time of a whole `kerf partition` run under each objective, as graphs grow."""

import argparse
import random
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import harness

SIZES = [1_000, 10_000, 100_000]
FLAGS = {
    "fewest": [],
    "bytes": ["--objective=bytes"],
    "bytes, connected": ["--objective=bytes", "--connected"],
    "latency": ["--objective=latency"],
    "weight cap": ["--max_weight_bytes=20KiB"],
}


def skips(i: int, _: int, draw: random.Random) -> list[int]:
    return [max(0, i - draw.randint(1, reach)) for reach in (3, 40)]


def training(i: int, size: int, _: random.Random) -> list[int]:
    """A forward chain, a backward one, and updates that could run in many places."""
    third = size // 3
    if i <= third:
        return [i - 1]
    if i <= 2 * third:
        return [i - 1, 2 * third - i]
    return [i - third, i - 1 if i % 4 else 1]


def write(
    path: Path, size: int, reads: Callable[[int, int, random.Random], list[int]]
) -> None:
    draw = random.Random(0)
    lines = ["v0: float32[1024] = input()"]
    for i in range(1, size + 1):
        op = "Sin" if draw.random() < 0.05 else "Sum"
        inputs = ", ".join(f"v{j}" for j in reads(i, size, draw))
        lines.append(f"w{i}: float32[1024] = weight()")
        lines.append(f"v{i}: float32[{4 ** draw.randint(3, 9)}] = {op}({inputs}, w{i})")
    path.write_text("\n".join([*lines, f"return v{size}"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=int, nargs="?", default=3)
    parser.add_argument("--against", type=Path, help="a built checkout to compare")
    arguments = parser.parse_args()
    columns = {name: (flags, None) for name, flags in FLAGS.items()}
    if arguments.against:
        columns["latency, the other checkout"] = FLAGS["latency"], arguments.against
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.txt")
        for reads in (skips, training):
            for size in SIZES:
                write(model, size, reads)
                row = [reads.__name__, f"{size:,}"]
                for flags, checkout in columns.values():
                    command = harness.kerf(
                        "partition", model, "--unsupported=Sin", checkout=checkout
                    )
                    usage = harness.measure([*command, *flags], arguments.runs)
                    row.append(harness.duration(usage.cpu_seconds))
                rows.append(row)
    harness.print_table(["Graph", "Nodes", *columns], rows)


if __name__ == "__main__":
    main()
