"""Frees programs from the build environment: copies in what they load."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from release.elf import Elf

# glibc, which every machine brings.
_SYSTEM = re.compile(r"ld-linux-x86-64\.so\.2|lib(c|dl|m|pthread|rt)\.so\.\d")

_HERE = Path(__file__).absolute().parent
_APACHE = _HERE.parent / "LICENSE"  # Kerf's own is the plain Apache 2.0 text.
_TEXTS = _HERE / "licenses"
_GCC = (_TEXTS / "gpl-3.0.txt", Path("share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"))

# By the start of a library's name: its project, and its licence. A relative
# path is in the build environment, which lacks the texts that are kept here.
_PROJECTS: dict[str, tuple[str, tuple[Path, ...]]] = {
    "libabsl_": ("abseil", (_APACHE,)),
    "libcudart_static.": ("cuda", (_TEXTS / "cuda.txt",)),
    "libgcc_s.": ("gcc", _GCC),
    "libgmock": ("googletest", (_TEXTS / "googletest.txt",)),
    "libgtest": ("googletest", (_TEXTS / "googletest.txt",)),
    "libminiz.": ("miniz", (_TEXTS / "miniz.txt",)),
    "libonnx": ("onnx", (_APACHE,)),
    "libprotobuf.": ("protobuf", (_TEXTS / "protobuf.txt",)),
    "libre2.": ("re2", (_TEXTS / "re2.txt",)),
    "libsimdjson.": ("simdjson", (_TEXTS / "simdjson.txt",)),
    "libstdc++.": ("gcc", _GCC),
    "libutf8_": ("utf8_range", (_TEXTS / "utf8_range.txt",)),
    "libz.": ("zlib", (_TEXTS / "zlib.txt",)),
}

# Static libraries, each by a string that it leaves in a program.
_LINKED_IN = {"libcudart_static.a": b"cudaErrorStreamCaptureUnjoined"}


class BundleError(Exception):
    """The files cannot be shipped as they are."""


@dataclass
class Bundle:
    files: dict[str, bytes]  # The programs, and their libraries under lib/.
    licenses: dict[str, bytes]  # Theirs and Kerf's own, under licenses/.
    glibc: tuple[int, int]  # The oldest that has every symbol they use.


def _stripped(path: Path, environment: Path) -> Elf:
    strip = environment / "bin" / "x86_64-conda-linux-gnu-strip"
    with tempfile.NamedTemporaryFile() as copy:
        subprocess.run([strip, "--strip-unneeded", "-o", copy.name, path], check=True)
        return Elf(Path(copy.name).read_bytes())


def _license_of(library: str, environment: Path) -> tuple[str, bytes]:
    for start, (project, texts) in _PROJECTS.items():
        if library.startswith(start):
            parts = [(environment / text).read_bytes() for text in texts]
            return f"licenses/{project}.txt", b"\n".join(parts)
    raise BundleError(
        f"{library} has no licence on record; add it to release/bundle.py"
    )


def _oldest_glibc(files: list[Elf]) -> tuple[int, int]:
    found = [
        re.match(r"GLIBC_(\d+)\.(\d+)", version)
        for file in files
        for _, version in file.versions()
    ]
    return max((int(match[1]), int(match[2])) for match in found if match)


def bundle(programs: Mapping[str, Path], environment: Path) -> Bundle:
    """Gathers `programs`, by their new paths, with the libraries that they load.

    Loading is most of a small run. So each library stops asking for those that
    it never calls, and the ones with the most symbols are searched first.
    """

    @functools.cache
    def library(name: str) -> Elf:
        return _stripped(environment / "lib" / name, environment)

    def bundled(file: Elf) -> list[str]:
        return [name for name in file.needed() if not _SYSTEM.fullmatch(name)]

    def closure(file: Elf) -> list[str]:
        names = bundled(file)
        for name in names:
            names.extend(more for more in bundled(library(name)) if more not in names)
        return names

    def unresolved(file: Elf) -> set[str]:
        files = [file, *map(library, closure(file))]
        return (
            set()
            .union(*(f.undefined for f in files))
            .difference(*(f.defined for f in files))
        )

    files = {path: _stripped(source, environment) for path, source in programs.items()}
    before = {path: unresolved(file) for path, file in files.items()}
    for name in {name for file in files.values() for name in closure(file)}:
        file = library(name)
        versioned = {needed for needed, _ in file.versions()}
        unused = {
            needed
            for needed in bundled(file)
            if needed not in versioned
            and file.undefined.isdisjoint(library(needed).defined)
        }
        file.set_needed([needed for needed in file.needed() if needed not in unused])

    libraries: set[str] = set()
    for path, file in files.items():
        if lost := unresolved(file) - before[path]:
            raise BundleError(f"pruning its libraries lost {path} {sorted(lost)[:3]}")
        libraries.update(closure(file))
        own = sorted(bundled(file), key=lambda name: -len(library(name).defined))
        file.set_needed(own + [name for name in file.needed() if name not in own])
        up = "/.." * path.count("/")
        file.set_search_path(f"$ORIGIN{up}/lib" if bundled(file) else "")
    static = {
        name
        for name, mark in _LINKED_IN.items()
        if any(mark in file.data for file in files.values())
    }
    licenses = [_license_of(name, environment) for name in sorted(libraries | static)]
    # Each of these already looks in its own folder.
    files |= {f"lib/{name}": library(name) for name in sorted(libraries)}
    return Bundle(
        files={path: bytes(file.data) for path, file in files.items()},
        licenses=dict([("licenses/kerf.txt", _APACHE.read_bytes()), *licenses]),
        glibc=_oldest_glibc(list(files.values())),
    )
