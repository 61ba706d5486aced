"""Frees programs from the build environment: copies in what they load."""

import functools
import platform
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

# glibc, which every machine brings.
_SYSTEM = re.compile(r"ld-linux-[\w-]+\.so\.\d|lib(c|dl|m|pthread|rt)\.so\.\d")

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


@dataclass(frozen=True)
class Target:
    """The processor that programs were built for."""

    cpu: str  # As `uname -m` names it.
    libraries: Path  # The environment that they were linked against.
    binutils: str  # With a tool's name added, the path of that tool.

    @classmethod
    def native(cls, environment: Path) -> "Target":
        cpu = platform.machine()
        return cls(cpu, environment, f"{environment}/bin/{cpu}-conda-linux-gnu-")


@dataclass
class Bundle:
    files: dict[str, bytes]  # The programs, and their libraries under lib/.
    licenses: dict[str, bytes]  # Theirs and Kerf's own, under licenses/.
    glibc: tuple[int, int]  # The oldest that has every symbol they use.
    loads: dict[str, list[str]]  # For each program, which of those libraries.


class _Binary:
    """A stripped copy of an ELF file, which binutils reads and patchelf edits."""

    def __init__(
        self, source: Path, copy: Path, environment: Path, target: Target
    ) -> None:
        self.path, self._bin, self._target = copy, environment / "bin", target
        copy.parent.mkdir(parents=True, exist_ok=True)
        self._binutils("strip", "--strip-unneeded", source, "-o")
        copy.chmod(0o755)
        self.needed = self._run("patchelf", "--print-needed").split()
        self.defined, self.undefined = (
            set(self._binutils("nm", "-Dj", "--without-symbol-versions", only).split())
            for only in ("--defined-only", "--undefined-only")
        )
        versions = self._binutils("readelf", "--version-info", "--wide")
        self.versioned = re.findall(r"File: (\S+)", versions)
        found = re.findall(r"Name: GLIBC_(\d+)\.(\d+)\S*  Flags", versions)
        self.glibc = max(((int(a), int(b)) for a, b in found), default=(0, 0))

    def _run(self, tool: str, *arguments: str | Path) -> str:
        command = [self._bin / tool, *arguments, self.path]
        return subprocess.check_output(command, text=True, env={"LC_ALL": "C"})

    def _binutils(self, tool: str, *arguments: str | Path) -> str:
        return self._run(self._target.binutils + tool, *arguments)

    def _patch(self, flag: str, uses: Iterable[Iterable[str]]) -> None:
        if arguments := [word for use in uses for word in (flag, *use)]:
            self._run("patchelf", *arguments)

    def drop(self, libraries: list[str]) -> None:
        self._patch("--remove-needed", zip(libraries))
        self.needed = [name for name in self.needed if name not in libraries]

    def load_first(self, libraries: list[str]) -> None:
        # patchelf sorts what one call adds, and each call grows the file by its
        # string table. So numbers go in, and then become the names.
        numbered = {f"{i:03}": name for i, name in enumerate(libraries)}
        self.drop(libraries)
        self._patch("--add-needed", zip(numbered))
        self._patch("--replace-needed", numbered.items())
        self.needed = libraries + self.needed

    def set_search_path(self, path: str) -> None:
        """An RPATH: LD_LIBRARY_PATH cannot override it, and libraries inherit it."""
        self._run("patchelf", "--force-rpath", "--set-rpath", path)
        if not path:  # Removing alone would leave the build's path in the file.
            self._run("patchelf", "--remove-rpath")


def _license_of(library: str, environment: Path) -> tuple[str, bytes]:
    for start, (project, texts) in _PROJECTS.items():
        if library.startswith(start):
            parts = [(environment / text).read_bytes() for text in texts]
            return f"licenses/{project}.txt", b"\n".join(parts)
    raise BundleError(
        f"{library} has no licence on record; add it to release/bundle.py"
    )


def bundle(
    programs: Mapping[str, Path], environment: Path, target: Target | None = None
) -> Bundle:
    """Gathers `programs`, by their new paths, with the libraries that they load.

    Loading is most of a small run. So each library stops asking for those that
    it never calls, and the ones with the most symbols are searched first.
    """
    with tempfile.TemporaryDirectory() as scratch:
        target = target or Target.native(environment)
        return _bundle(programs, environment, target, Path(scratch))


def _bundle(
    programs: Mapping[str, Path], environment: Path, target: Target, scratch: Path
) -> Bundle:
    @functools.cache
    def library(name: str) -> _Binary:
        source = target.libraries / "lib" / name
        return _Binary(source, scratch / "lib" / name, environment, target)

    def bundled(file: _Binary) -> list[str]:
        return [name for name in file.needed if not _SYSTEM.fullmatch(name)]

    def closure(file: _Binary) -> list[str]:
        names = bundled(file)
        for name in names:
            names.extend(more for more in bundled(library(name)) if more not in names)
        return names

    def unresolved(file: _Binary) -> set[str]:
        files = [file, *map(library, closure(file))]
        return (
            set()
            .union(*(f.undefined for f in files))
            .difference(*(f.defined for f in files))
        )

    files = {
        path: _Binary(source, scratch / path, environment, target)
        for path, source in programs.items()
    }
    before = {path: unresolved(file) for path, file in files.items()}
    for name in {name for file in files.values() for name in closure(file)}:
        file = library(name)
        file.drop(
            [
                needed
                for needed in bundled(file)
                if needed not in file.versioned
                and file.undefined.isdisjoint(library(needed).defined)
            ]
        )

    for path, file in files.items():
        if lost := unresolved(file) - before[path]:
            raise BundleError(f"pruning its libraries lost {path} {sorted(lost)[:3]}")
        up = "/.." * path.count("/")
        file.set_search_path(f"$ORIGIN{up}/lib" if bundled(file) else "")
        file.load_first(sorted(bundled(file), key=lambda n: -len(library(n).defined)))
    loads = {path: closure(file) for path, file in files.items()}
    libraries = {name for names in loads.values() for name in names}
    static = {
        name
        for name, mark in _LINKED_IN.items()
        if any(mark in file.path.read_bytes() for file in files.values())
    }
    licenses = [_license_of(name, environment) for name in sorted(libraries | static)]
    # Each of these already looks in its own folder.
    files |= {f"lib/{name}": library(name) for name in sorted(libraries)}
    return Bundle(
        files={path: file.path.read_bytes() for path, file in files.items()},
        licenses=dict([("licenses/kerf.txt", _APACHE.read_bytes()), *licenses]),
        glibc=max(file.glibc for file in files.values()),
        loads=loads,
    )
