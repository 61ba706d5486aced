"""What Kerf prints can be pasted, and cannot steer a terminal."""

import json
import re
import subprocess

import pytest
from onnx import TensorProto, helper

from kerf._tools import tool_path

NAMES = ["past_len + 1", "it's", "$(x) `y` *", "a\x1bb", "long_" * 90]


def partition(folder, *flags):
    return subprocess.run(
        [tool_path("partition"), "m.onnx", *flags],
        cwd=folder,
        capture_output=True,
        text=True,
    )


def pasted(folder, flags):
    """The report for `flags` as a shell reads them."""
    line = f'set -e; shopt -s failglob; "$0" m.onnx --backend=qnn --format=json {flags}'
    done = subprocess.run(
        ["bash", "-c", line, tool_path("partition")], cwd=folder, capture_output=True
    )
    assert done.returncode == 0, (flags, done.stderr)
    return json.loads(done.stdout)


def save(folder, dims, name="x", op="Tanh", domain=""):
    nodes = [
        helper.make_node("Relu", [name], ["a"], name=name),
        helper.make_node(op, ["a"], ["b"], domain=domain),
        helper.make_node("Relu", ["b"], ["y"]),
    ]
    x, y = (
        helper.make_tensor_value_info(n, TensorProto.FLOAT, dims) for n in (name, "y")
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("my", 1)]
    model = helper.make_model(
        helper.make_graph(nodes, "g", [x], [y]), opset_imports=opsets
    )
    (folder / "m.onnx").write_bytes(model.SerializeToString())


def printed_flag(output, start):
    """From `start` to the cause's bracket in text, or the cell's end in Markdown."""
    flag = re.search(rf"{start}.*?(?= \[\$?'?dim:|`? \|)", output)[0]
    return flag if f"`{start}" in output else re.sub(r"\\([`*$\[\]_\\])", r"\1", flag)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("form", ["text", "markdown"])
@pytest.mark.parametrize("flag", ["--dim=", "--shape="])
def test_the_flag_that_fixes_sizes_can_be_pasted(tmp_path, name, form, flag):
    save(tmp_path, *([[name, 4]] if flag == "--dim=" else [[None, 4], name]))
    output = partition(tmp_path, "--backend=qnn", f"--format={form}").stdout
    assert pasted(tmp_path, printed_flag(output, flag))["summary"]["partitions"] == 1


@pytest.mark.parametrize("name", NAMES)
def test_a_cause_can_be_pasted(tmp_path, name):
    save(tmp_path, [1, 4], op=name, domain="my")
    output = partition(tmp_path, "--backend=qnn").stdout
    cause = re.search(r"support or replace .* \[(.*)\]\n", output)[1]
    report = pasted(tmp_path, f"--assume_fixed={cause}")
    assert report["assumed_fixed"] == [f"my::{name}"]


def test_a_name_that_is_not_utf8_can_be_pasted(tmp_path):
    save(tmp_path, ["cafX", 4])
    path = tmp_path / "m.onnx"
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    flag = printed_flag(partition(tmp_path, "--backend=qnn").stdout, "--dim=")
    for flags in (flag, r"--dim=$'caf\xe9=1'"):
        assert pasted(tmp_path, flags)["summary"]["partitions"] == 1


@pytest.mark.parametrize(
    "form", ["text", "json", "textproto", "markdown", "dot", "html", "model_explorer"]
)
def test_no_format_prints_a_control_raw(tmp_path, form):
    controls = "\x9b\u202e\u2066\x7f"
    save(tmp_path, [1, 4], name=f"a{controls}b")
    output = partition(tmp_path, "--unsupported=Relu", f"--format={form}").stdout
    assert "a" in output
    assert not set(output) & set(controls)
    if form == "model_explorer":
        assert f"a{controls}b" in json.loads(output)["results"]


@pytest.mark.parametrize("contents", [b"", b"\xef\xbb\xbf\r\n \r\n"])
def test_an_empty_verdicts_file_gets_a_warning(tmp_path, contents):
    save(tmp_path, [1, 4])
    (tmp_path / "v.txt").write_bytes(contents)
    assert "names no node" in partition(tmp_path, "--verdicts=v.txt").stdout


def test_a_text_graph_in_latin_1_keeps_its_names_apart(tmp_path):
    text = '"é" = input()\n"è" = Relu("é")\ny = Relu("è")\nreturn y\n'
    (tmp_path / "m.onnx").write_bytes(text.encode("latin-1"))
    report = json.loads(partition(tmp_path, "--supported=Relu", "--format=json").stdout)
    assert report["partitions"][0]["inputs"] == ["\\xe9"]
