"""Counts the whole models on which Kerf predicts a real back end exactly.

With default flags, an exact prediction agrees on whether the model loads and on the
partition count, puts no node on the wrong side, and blames no operator that the
host never runs. No back end needs a device.
"""

import argparse
import hashlib
import os
import sys
from pathlib import Path

from bench import harness
from bench.zoo import catalog, truth
from bench.zoo.score import Score, scores
from kerf.onnx._backends import KNOWN

_MOST_LISTED = 8


def _asked_zoo(backends: list[str]) -> list[Path]:
    from bench.zoo import export  # Late, as scoring alone needs no packages.

    # A change to how the files are made, or to the packages, starts a new cache.
    recipe = [Path(__file__).with_name(f) for f in ("architectures.py", "variants.py")]
    recipe += harness.workspace().glob("third_party/environments/python.*")
    digest = hashlib.sha256(b"".join(sorted(path.read_bytes() for path in recipe)))
    root = harness.cache_folder(f"zoo-{digest.hexdigest()[:12]}")
    export.export(root)
    truth.use_providers()
    folders = [root / catalog.FIT, root / catalog.HELD_OUT]
    for folder in folders:
        truth.record(folder, backends, again=True)
    print(f"To score these answers again: --folder={root}", file=sys.stderr)
    return folders


def _list(score: Score) -> None:
    print(f"{score.backend} {score.file}")
    for difference in score.differences[:_MOST_LISTED]:
        print(f"  {difference}")
    if len(score.differences) > _MOST_LISTED:
        print(f"  and {len(score.differences) - _MOST_LISTED} more")


def _cell(part: list[Score]) -> str:
    exact = sum(not score.differences for score in part)
    return f"{exact}/{len(part)} ({exact / len(part):.0%})" if part else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", action="append", choices=KNOWN, help="may repeat")
    parser.add_argument(
        "--folder", help=f"score the answers in each {truth.FILE} under this folder"
    )
    parser.add_argument(
        "--list", action="store_true", help="print the fitted part's differences"
    )
    parser.add_argument(
        "--at_least",
        type=float,
        default=0,
        help="fail if fewer percent of the fitted part are exact",
    )
    flags = parser.parse_args()
    backends = flags.backend or list(KNOWN)
    if flags.folder is None:
        folders = _asked_zoo(backends)
    else:
        root = Path(os.getenv("BUILD_WORKING_DIRECTORY", ""), flags.folder)
        folders = [path.parent for path in sorted(root.rglob(truth.FILE))]
        if not folders:
            parser.error(f"there is no {truth.FILE} under {root}")
    rows, low = [], []
    for backend in backends:
        found = [score for folder in folders for score in scores(folder, backend)]
        fitted = [score for score in found if not catalog.is_held_out(score.file)]
        held_out = [score for score in found if catalog.is_held_out(score.file)]
        for score in fitted:
            if flags.list and score.differences:
                _list(score)
        if 100 * sum(not s.differences for s in fitted) < flags.at_least * len(fitted):
            low.append(backend)
        rows.append([backend, _cell(fitted), _cell(held_out)])
    harness.print_table(["Back end", "Exact, fitted", "Exact, held out"], rows)
    if low:
        sys.exit(f"under {flags.at_least:g}% exact: {', '.join(low)}")


if __name__ == "__main__":
    main()
