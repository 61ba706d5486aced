"""Outputs spare what the run reads, and are whole wherever the run stops."""

import itertools
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import onnx
import pytest
from onnx import numpy_helper

from kerf._tools import tool_path
from python.tests.split.support import chain, floats, kerf, parse, refusal, save

SHIM = str(Path("python/tests/split/stop_at.so").absolute())
EXTERNAL = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
THREE = ("--unsupported=Sin", "--min_nodes=1", "--inline_limit=0")
TWO = ("--at=b",)


def upset(**settings):
    names = {f"KERF_{name.upper()}": str(value) for name, value in settings.items()}
    return {**os.environ, "LD_PRELOAD": SHIM, **names}


def result_in(folder):
    """The manifest and what it lists; None if there is no manifest."""
    if not (folder / "manifest.json").exists():
        return None
    stages = json.loads((folder / "manifest.json").read_text())["stages"]
    names = [s[key] for s in stages for key in ("file", "data_file") if key in s]
    return {name: (folder / name).read_bytes() for name in ["manifest.json", *names]}


def everything(folder):
    return {
        path: path.readlink()
        if path.is_symlink()
        else path.is_dir() or path.read_bytes()
        for path in folder.rglob("*")
    }


class Place:
    """A folder that holds `before`, and a command that writes `after` there."""

    def __init__(self, root, before, after):
        self.model, self.out = save(chain(), root), root / "out"
        self.template = root / "template"
        self.template.mkdir()
        if before:
            assert self.split(before, self.template).returncode == 0
            (self.template / "notes.txt").write_text("mine")
        assert self.split(after, root / "expected").returncode == 0
        self.old, self.new = result_in(self.template), result_in(root / "expected")
        self.flags = (*after, "--force") if before else after
        self.others = {"notes.txt"} if before else set()

    def split(self, flags, out=None, **options):
        return kerf("split", self.model, *flags, f"--out={out or self.out}", **options)

    def reset(self):
        shutil.rmtree(self.out, ignore_errors=True)
        shutil.copytree(self.template, self.out)

    def assert_finished(self):
        assert result_in(self.out) == self.new
        assert set(os.listdir(self.out)) == set(self.new) | self.others
        assert not any(path.is_symlink() for path in self.out.iterdir())


CHANGES = {"fewer": (THREE, TWO), "more": (TWO, THREE), "into empty": (None, TWO)}


@pytest.fixture(params=CHANGES)
def place(request, tmp_path):
    return Place(tmp_path, *CHANGES[request.param])


@pytest.mark.parametrize("no_links", [0, 1])
def test_a_kill_at_any_step_leaves_one_result_and_the_retry_succeeds(place, no_links):
    seen = []
    for step in itertools.count(1):
        place.reset()
        done = place.split(place.flags, env=upset(kill_at=step, no_links=no_links))
        if done.returncode == 0:
            break
        assert done.returncode == -signal.SIGKILL, done.stderr
        seen.append(result_in(place.out))
        assert seen[-1] in [place.old, place.new, *([None] * no_links)], step
        if place.old:
            left = everything(place.out)
            assert "--force" in place.split(TWO).stderr
            assert everything(place.out) == left
        # The retry is killed too, somewhere in its clearing up.
        place.split(place.flags, env=upset(kill_at=1 + step % 5, no_links=no_links))
        assert result_in(place.out) in [place.old, place.new, *([None] * no_links)]
        retry = place.split(place.flags, env=upset(no_links=no_links))
        assert retry.returncode == 0, (step, retry.stderr)
        place.assert_finished()
    place.assert_finished()
    assert place.old in seen
    assert place.new in seen


def test_an_error_at_any_step_leaves_one_result(tmp_path):
    place, failures = Place(tmp_path, THREE, TWO), 0
    for step in range(1, 60):
        place.reset()
        done = place.split(place.flags, env=upset(fail_at=step))
        failures += done.returncode != 0
        allowed = [place.new] if done.returncode == 0 else [place.old, place.new]
        assert result_in(place.out) in allowed, step
    assert failures > 0


@pytest.mark.parametrize("force", [(), ("--force",)])
def test_a_second_writer_is_refused_at_every_step_of_the_first(place, force):
    command = [tool_path("split"), place.model, *place.flags, f"--out={place.out}"]
    for step in itertools.count(1, 3):
        place.reset()
        first = subprocess.Popen(command, env=upset(pause_at=step))
        waited = os.waitid(os.P_PID, first.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if waited.si_code != os.CLD_STOPPED:
            assert (first.wait(), step > 10) == (0, True)
            break
        second = place.split(("--at=c", *force))
        first.send_signal(signal.SIGCONT)
        assert (first.wait(), second.returncode) == (0, 2)
        assert "another process" in second.stderr
        place.assert_finished()


def test_a_killed_conversion_leaves_the_old_file_or_the_new(tmp_path):
    save(chain(), tmp_path)
    command = ("graph", "model.onnx", "--to=text", "--out=g.txt")
    new, seen = kerf(*command[:-1], cwd=tmp_path).stdout, set()
    for step in range(1, 5):
        (tmp_path / "g.txt").write_text("old")
        kerf(*command, cwd=tmp_path, env=upset(kill_at=step))
        seen.add((tmp_path / "g.txt").read_text())
        assert kerf(*command, cwd=tmp_path).returncode == 0
        assert sorted(os.listdir(tmp_path)) == ["g.txt", "model.onnx"]
    assert seen == {"old", new}


def weight_in_a_branch():
    model = parse(
        """g(bool c) => (float[600] y) { y = If(c) <
             then_branch = t() => (float[600] a) { a = Constant<value = float {1}>() },
             else_branch = e() => (float[600] b) { b = Constant<value = float {1}>() }>
           }"""
    )
    for branch in model.graph.node[0].attribute:
        branch.g.node[0].attribute[0].t.CopyFrom(numpy_helper.from_array(floats(600)))
    return model


@pytest.mark.parametrize("make", [chain, weight_in_a_branch])
def test_no_spelling_of_a_weight_file_is_overwritten(tmp_path, make):
    save(make(), tmp_path / "m", **EXTERNAL, convert_attribute=True)
    (tmp_path / "soft").symlink_to("m/w.bin")
    (tmp_path / "hard").hardlink_to(tmp_path / "m/w.bin")
    (tmp_path / "linked.onnx").symlink_to("m/model.onnx")
    before = everything(tmp_path)
    for model, out in itertools.product(
        ["m/model.onnx", "linked.onnx"],
        ["m/w.bin", "m/../m/w.bin", "soft", "hard", "m/model.onnx"],
    ):
        done = kerf("graph", model, "--to=text", f"--out={out}", cwd=tmp_path)
        assert (done.returncode, "would replace" in done.stderr) == (2, True), out
    assert everything(tmp_path) == before


@pytest.mark.parametrize("width", [2, 32])
def test_a_converted_graph_still_guards_the_weights_that_it_names(tmp_path, width):
    save(chain(width), tmp_path, **EXTERNAL)
    kerf("graph", "model.onnx", "--to=proto", "--out=g", cwd=tmp_path, check=True)
    assert kerf("graph", "g", "--to=text", "--out=w.bin", cwd=tmp_path).returncode == 2


@pytest.mark.parametrize("victim", ["model.onnx", "w.bin"])
@pytest.mark.parametrize(
    "command",
    [["graph"], ["capture"], ["partition", THREE[0]], ["split", *TWO, "--out=o"]],
)
def test_standard_output_is_guarded_too(tmp_path, command, victim):
    save(chain(), tmp_path, **EXTERNAL)
    before = everything(tmp_path)
    with (tmp_path / victim).open("ab") as appended:
        words = [tool_path(command[0]), "model.onnx", *command[1:]]
        assert subprocess.run(words, stdout=appended, cwd=tmp_path).returncode == 2
    assert everything(tmp_path) == before


def test_force_spares_a_weight_that_no_stage_needs_and_the_plan(tmp_path):
    place = Place(tmp_path, THREE, TWO)
    place.reset()
    model = chain()
    unused = model.graph.initializer.add(name="unused", dims=[600], data_type=1)
    unused.data_location = onnx.TensorProto.EXTERNAL
    unused.external_data.add(key="location", value="out/stage_002.onnx.data")
    (tmp_path / "other.onnx").write_bytes(model.SerializeToString())
    (tmp_path / "out/stage_007.onnx").write_text('{"partitions": []}')
    before = everything(tmp_path)
    for words in [("other.onnx", *TWO), ("model.onnx", "--plan=out/stage_007.onnx")]:
        assert "would replace" in refusal(*words, "--out=out", "--force", cwd=tmp_path)
    assert everything(tmp_path) == before
