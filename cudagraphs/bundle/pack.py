"""Usage: pack.py OUT RUN PROGRAM...

Packs the programs with their libraries and licences, and the script that runs them.
"""

import sys
from pathlib import Path

from release.bundle import bundle
from release.tarball import tarball

MAX_BYTES = 50 << 20


def main() -> None:
    out, run, *programs = map(Path, sys.argv[1:])
    # This runs on the build environment's own Python.
    bundled = bundle({f"bin/{path.name}": path for path in programs}, Path(sys.prefix))
    files = {"run": run.read_bytes()} | bundled.files | bundled.licenses
    if sum(map(len, files.values())) > MAX_BYTES:
        sys.exit(f"the bundle would unpack to over {MAX_BYTES >> 20} MiB")
    out.write_bytes(tarball("kerf-gpu-checks", files))


if __name__ == "__main__":
    main()
