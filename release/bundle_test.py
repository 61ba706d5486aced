"""A bundle runs by itself, and the launcher finds it. check_install.sh does more."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from release import bundle

ENVIRONMENT = Path(os.environ["KERF_ENV"])
BINUTILS = bundle.Target.native(ENVIRONMENT).binutils
TOOL = Path("tools/graph")


def output(*command, **environment):
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture(scope="module")
def bundled():
    return bundle.bundle({"bin/graph": TOOL}, ENVIRONMENT)


@pytest.fixture(scope="module")
def tool(bundled, tmp_path_factory):
    root = tmp_path_factory.mktemp("moved away")
    for name, data in bundled.files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_bytes(data)
        (root / name).chmod(0o755)
    return root / "bin" / "graph"


def test_it_answers_as_before(tool):
    arguments = "examples/tiny_cnn.pt2", "--to=text"
    assert output(tool, *arguments) == output(TOOL, *arguments)


def test_it_loads_only_its_own_libraries_and_glibc(tool, bundled):
    loaded = output(
        tool, LD_TRACE_LOADED_OBJECTS="1", LD_LIBRARY_PATH=str(ENVIRONMENT / "lib")
    )
    paths = [Path(p).resolve() for p in re.findall(r"=> (.*) \(0x", loaded)]
    own = {f"lib/{p.name}" for p in paths if p.is_relative_to(tool.parents[1])}
    assert own == bundled.files.keys() - {"bin/graph"}
    assert ENVIRONMENT / "lib" not in {path.parent for path in paths}


def test_the_oldest_glibc_is_what_readelf_finds(tool, bundled):
    readelf = BINUTILS + "readelf"
    versions = output(readelf, "-V", tool, *tool.parents[1].glob("lib/*"))
    found = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", versions)
    assert bundled.glibc == max((int(a), int(b)) for a, b in found) <= (2, 28)


def test_a_library_with_no_licence_is_refused(bundled, monkeypatch):
    assert b"Rich Geldreich" in bundled.licenses["licenses/miniz.txt"]
    monkeypatch.delitem(bundle._PROJECTS, "libminiz.")
    with pytest.raises(bundle.BundleError, match="libminiz.so.* has no licence"):
        bundle.bundle({"bin/graph": TOOL}, ENVIRONMENT)


def test_a_library_that_is_linked_in_brings_its_licence(bundled):
    with_cuda = bundle.bundle({"bin/accel": Path("tools/accel")}, ENVIRONMENT)
    assert b"NVIDIA" in with_cuda.licenses["licenses/cuda.txt"]
    assert "licenses/cuda.txt" not in bundled.licenses


def test_the_largest_libraries_come_first_and_the_build_leaves_no_path(tool):
    needed = output(ENVIRONMENT / "bin/patchelf", "--print-needed", tool).split()
    own = [path for n in needed if (path := tool.parents[1] / "lib" / n).exists()]
    nm = [BINUTILS + "nm", "-DjU"]
    symbols = (output(*nm, "--without-symbol-versions", path).split() for path in own)
    sizes = [len(set(names)) for names in symbols]
    assert len(sizes) > 5 and sizes == sorted(sizes, reverse=True)
    assert needed[: len(own)] == [path.name for path in own]
    assert bytes(ENVIRONMENT / "lib") not in tool.read_bytes()


def test_the_launcher_skips_python_only_where_it_is_sure(tmp_path):
    root = tmp_path / "an env"
    script(root / "bin/kerf-py", 'echo "slow $1"')
    launcher = shutil.copy("release/launcher.sh", root / "bin/kerf")
    assert output(launcher, "a b") == "slow a b\n"

    script(
        root / "lib/python3.13/site-packages/kerf/bin/kerf", 'echo "$KERF_PYTHON $1"'
    )
    assert output(launcher, "a b") == "slow a b\n"  # As after pip install --user.

    script(root / "bin/python", "exit 1")
    (root / "lib/python3.1").symlink_to("python3.13")  # As conda has it.
    (tmp_path / "link").symlink_to(launcher)
    for command in (launcher, tmp_path / "link"):
        assert output(command, "a b") == f"{root}/bin/python a b\n"
    assert output(launcher, "a", KERF_PYTHON="mine") == "mine a\n"

    script(root / "lib/python3.10/site-packages/kerf/bin/kerf", "echo stale")
    assert output(launcher, "a") == "slow a\n"
