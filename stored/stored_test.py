"""Files that a release wrote must open, whole, in every later one.

No file under v1/ is ever edited. A new format version adds a folder.
"""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from google.protobuf import descriptor_pool, json_format, message_factory, text_format

from stored.descriptors import current, members, recorded

V1 = Path("stored/v1")


def kerf(*arguments):
    python = Path("../kerf_python/bin/python").absolute()
    done = subprocess.run(
        ["tools/kerf", *map(str, arguments)],
        capture_output=True,
        text=True,
        env={"KERF_PYTHON": str(python)},
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def kerf_json(*arguments):
    return json.loads(kerf(*arguments, "--format=json"))


def test_no_field_is_removed_renamed_or_retyped():
    released = members(recorded())
    assert len(released) > 200
    assert released - members(current()) == set()


def test_every_field_is_recorded():
    unrecorded = members(current()) - members(recorded())
    assert unrecorded == set(), "run ./bazelw run //stored:descriptors"


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ("accel.json", "kerf.devices.Report"),
        ("capture.json", "kerf.cudagraphs.CapturePlan"),
        ("comparison.json", "kerf.tools.Comparison"),
        ("envinfo.json", "kerf.envinfo.Report"),
        ("plan.json", "kerf.partition.Report"),
        ("stages/manifest.json", "kerf.split.Manifest"),
        ("summary.json", "kerf.tools.GraphSummary"),
        ("verdict.textproto", "kerf.split.Verdict"),
    ],
)
def test_a_report_parses_with_no_unknown_field(sample, message):
    pool = descriptor_pool.DescriptorPool()
    for file in sorted(current(), key=lambda f: len(f.dependency)):
        pool.Add(file)
    parsed = message_factory.GetMessageClass(pool.FindMessageTypeByName(message))()
    form = json_format if sample.endswith(".json") else text_format
    assert form.Parse((V1 / sample).read_text(), parsed).schema_version == 1


@pytest.mark.parametrize("sample", ["graph.txt", "graph.pb"])
def test_graphs_open_whole(sample):
    assert kerf("graph", V1 / sample, "--to=text") == (V1 / "graph.txt").read_text()


def test_a_profile_gives_the_plan_that_it_gave():
    backend = f"--backend={V1}/profile.textproto"
    plan = kerf_json("partition", V1 / "model.onnx", backend, "--dim=batch=1")
    then = json.loads((V1 / "plan.json").read_text())
    assert [p["nodes"] for p in plan["partitions"]] == [
        p["nodes"] for p in then["partitions"]
    ]


@pytest.mark.parametrize("sample", ["plan.json", "plan.textproto"])
def test_a_plan_gives_the_stages_that_it_gave(sample, tmp_path):
    flags = [f"--plan={V1 / sample}", f"--out={tmp_path}/out"]
    now = kerf_json("split", V1 / "model.onnx", *flags)["stages"]
    then = json.loads((V1 / "stages/manifest.json").read_text())["stages"]
    for key in ("backend", "inputs", "outputs"):
        assert [stage[key] for stage in now] == [stage[key] for stage in then]


def test_a_manifest_still_runs_and_gives_the_verdict_that_it_gave(tmp_path):
    shutil.copytree(V1, tmp_path / "v1")
    now = kerf_json("verify", tmp_path / "v1/model.onnx", tmp_path / "v1/stages")
    then = json.loads((V1 / "verdict.json").read_text())
    assert now["equal"]
    assert now["input_shapes"] == then["input_shapes"]
    assert {key: type(now[key]) for key in then} == {k: type(then[k]) for k in then}


def test_environment_reports_open_whole():
    same = kerf_json("envinfo", "--diff", V1 / "envinfo.json", V1 / "envinfo.txt")
    assert same["differences"] == []
