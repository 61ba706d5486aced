"""kerf.onnx and `kerf verify`."""

import json
import os
import signal
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import onnx
import pytest
from google.protobuf import descriptor_pb2, message_factory, text_format
from onnx import numpy_helper

import kerf.onnx
from kerf import KerfError
from kerf.onnx import _runtime, _verify
from kerf.onnx.__main__ import main
from python.tests.split.support import (
    assert_close,
    chain,
    floats,
    parse,
    run,
    save,
    split,
)

X = {"x": floats(2, 32)}
SIN = "--unsupported=Sin"
CPU = "CPUExecutionProvider"


@pytest.fixture
def result(tmp_path):
    return split(chain(), tmp_path, SIN)


def command(capsys, result, *flags):
    status = main([str(result.model), str(result.folder), *flags])
    printed = capsys.readouterr()
    return status, printed.out + printed.err


def corrupt(path):
    stage = onnx.load(path)
    weight = stage.graph.initializer[0]
    changed = numpy_helper.to_array(weight) * np.float32(1.01)
    weight.CopyFrom(numpy_helper.from_array(changed, weight.name))
    onnx.save(stage, path)


@pytest.mark.parametrize("provider", [CPU, (CPU, {}), [CPU], [(CPU, {})]])
def test_a_session_gives_the_models_outputs(result, provider):
    backend = result.manifest["stages"][0]["backend"]
    outputs = kerf.onnx.Session(result.folder, {backend: provider}).run(X)
    assert list(outputs) == ["y"]
    assert_close(outputs["y"], run(result.model, X)["y"])


def test_a_session_names_what_is_wrong(result):
    with pytest.raises(KerfError, match="has no QNNExecutionProvider"):
        kerf.onnx.Session(result.folder, {"host": "QNNExecutionProvider"})
    with pytest.raises(KerfError, match="no stage runs on 'npu'"):
        kerf.onnx.Session(result.folder, {"npu": CPU})
    session = kerf.onnx.Session(result.folder / "manifest.json")
    for feed, message in [
        ({}, "'x' is missing"),
        (X | {"w1": floats(32, 32)}, "'w1' is unknown"),
        ({"x": floats(2, 5)}, "stage_000.onnx failed"),
    ]:
        with pytest.raises(KerfError, match=message):
            session.run(feed)


@pytest.mark.parametrize("dtype", ["BFLOAT16", "FLOAT8E4M3FN"])
def test_types_that_numpy_lacks_cross_a_cut(tmp_path, dtype):
    model = parse(f"""g(float[2,32] x) => (float[2,32] y) {{
        h = Cast<to={getattr(onnx.TensorProto, dtype)}>(x)  y = Cast<to=1>(h) }}""")
    result = split(model, tmp_path, "--at=h").check()
    assert_close(kerf.onnx.Session(result.folder).run(X)["y"], run(model, X)["y"])
    assert kerf.onnx.verify(result.model, result.folder).values_compared == 2


def test_matching_stages_exit_0(capsys, result):
    assert command(capsys, result, "--dim=N=5") == (
        0,
        "The stages match the model: 3 values compared, largest error 0.\n"
        "Inputs: x[5, 32]\n",
    )


@pytest.mark.parametrize("damaged", [[0], [2], [0, 2]])
def test_the_first_stage_that_differs_is_named(capsys, result, damaged):
    for index in damaged:
        corrupt(result.paths[index])
    status, text = command(capsys, result)
    assert status == 1
    assert f"(stage_00{damaged[0]}.onnx) is the first that differs" in text
    assert (
        json.loads(command(capsys, result, "--format=json")[1])["stage"] == damaged[0]
    )
    assert command(capsys, result, "--atol=10")[0] == 0


def test_textproto_parses_as_a_verdict(capsys, tmp_path):
    descriptors = Path("partition/split/verdict_proto-descriptor-set.proto.bin")
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes()).file
    verdict = message_factory.GetMessages(files)["kerf.split.Verdict"]
    model, name = chain(), 'x "\u00e9\\\n'
    model.graph.input[0].name = model.graph.node[0].input[0] = name
    result = split(model, tmp_path, SIN)

    def parsed():
        return text_format.Parse(
            command(capsys, result, "--format=textproto")[1], verdict()
        )

    same = parsed()
    assert (same.schema_version, same.equal, same.HasField("stage")) == (1, True, False)
    assert same.input_shapes[name].dims == [2, 32]
    corrupt(result.paths[0])
    other = parsed()
    assert (other.equal, other.file) == (False, "stage_000.onnx")
    assert other.largest_error > 0


@pytest.mark.parametrize(
    ("flag", "old_manifest"),
    [("--at=a", False), ("--at=a", True), ("--outputs=c", False)],
)
def test_a_model_with_other_outputs_exits_2(capsys, tmp_path, flag, old_manifest):
    result = split(chain(), tmp_path, flag)
    if old_manifest:
        manifest = result.manifest
        del manifest["model"]["outputs"]
        (result.folder / "manifest.json").write_text(json.dumps(manifest))
    assert command(capsys, result)[0] == 0
    longer = chain()
    longer.graph.node.add(op_type="Neg", input=["y"], output=["z"])
    longer.graph.output[0].name = "z"
    save(longer, tmp_path)
    status, text = command(capsys, result)
    assert status == 2
    assert "not the model that these stages were cut from: it gives ['z']" in text


def test_given_inputs_are_used(capsys, result, tmp_path):
    corrupt(result.paths[0])
    np.save(tmp_path / "x.npy", np.zeros((7, 32), np.float32))
    np.savez(tmp_path / "all.npz", **X)
    status, text = command(capsys, result, f"--input=x={tmp_path}/x.npy")
    assert (status, "x[7, 32]" in text) == (0, True)
    assert command(capsys, result, f"--input={tmp_path}/all.npz")[0] == 1


def test_bad_input_exits_2(capsys, result, tmp_path):
    np.save(tmp_path / "x.npy", floats(3))

    def message(*flags):
        status, text = command(capsys, result, *flags)
        assert (status, text.count("\n")) == (2, 1)
        return text

    assert "has the shape [3]" in message(f"--input=x={tmp_path}/x.npy")
    assert "no input 'z'" in message(f"--input=z={tmp_path}/x.npy")
    assert "say which input" in message(f"--input={tmp_path}/x.npy")
    assert "no plain arrays" in message(f"--input=x={result.model}")
    assert "no free dimension 'M'" in message("--dim=M=1")
    assert "unrecognized" in message("--nope")
    save(parse("g(float[2] p) => (float[2] q) { q = Neg(p) }"), tmp_path)
    assert "is not the model" in message()
    result.model.write_text("<html>")
    assert "no ONNX model" in message()
    result.paths[1].unlink()
    assert "stage_001.onnx is missing" in message()
    for text, expected in [('{"schema_version": 2}', "upgrade"), ("[]", "no manifest")]:
        (result.folder / "manifest.json").write_text(text)
        assert expected in message()
    (result.folder / "manifest.json").unlink()
    assert "cannot read" in message()


def test_made_up_inputs_suit_a_small_vocabulary_and_related_sizes(tmp_path):
    model = parse(
        """g(int64[batch,seq] ids, float[batch,past,4] cache,
             int64[batch,"past + seq"] mask) => (float[batch,?,4] y)
           <int64[1] last = {2}> {
        e = Gather(table, ids)  u = Sin(e)  all = Concat<axis=1>(cache, u)
        m = Cast<to=1>(mask)  n = Unsqueeze(m, last)  y = Mul(all, n) }""",
        table=floats(5, 4),
    )
    result = split(model, tmp_path, SIN, "--dim=batch=3")
    verdict = kerf.onnx.verify(result.model, result.folder, dims={"past": 2})
    assert verdict.equal
    assert verdict.input_shapes == {"ids": [3, 8], "cache": [3, 2, 4], "mask": [3, 10]}


def test_inputs_that_give_one_dimension_two_sizes_are_to_blame(tmp_path):
    model = parse("""g(float[N,4] x, float[N] z) => (float[?,?] y) <int64[1] m = {-1}> {
        h = Shape(z)  c = Concat<axis=0>(h, m)  r = Reshape(x, c)
        w = Shape<start=1>(r)  f = Cast<to=1>(w)  y = Div(r, f) }""")
    feed = {"x": floats(6, 4), "z": floats(2)}
    result = split(model, tmp_path, SIN)
    with pytest.raises(KerfError, match="'N' is 6 in the input 'x' and 2 in 'z'"):
        kerf.onnx.verify(result.model, result.folder, feed)
    result = split(model, tmp_path, SIN, "--shape=z=[M]", "--force")
    assert kerf.onnx.verify(result.model, result.folder, feed)


def test_random_draws_are_repeated_on_both_sides(tmp_path):
    model = parse("""g(float[64] x) => (float[64] y) <float p = {0.5}, bool t = {1}> {
        a = Neg(x)  u = Sin(a)  r = RandomNormalLike(u)  d = Dropout(r, p, t)
        y = If(t) <then_branch = b() => (float[64] z) {
                       v = RandomUniformLike(d)  z = Add(v, d) },
                   else_branch = e() => (float[64] n) { n = Neg(d) }> }""")
    result = split(model, tmp_path, SIN)
    assert kerf.onnx.verify(result.model, result.folder).largest_error == 0
    assert kerf.onnx.verify(result.model, result.folder)


def test_repeated_node_names_do_not_stop_the_original_from_running(tmp_path):
    model = chain()
    for node in model.graph.node:
        node.name = "same"
    result = split(model, tmp_path, SIN)
    assert kerf.onnx.verify(result.model, result.folder)


@pytest.mark.parametrize("inputs", ["b", "x,w1"])
def test_an_extracted_part_is_fed_the_models_own_values(tmp_path, inputs):
    result = split(chain(), tmp_path, f"--inputs={inputs}", "--outputs=c")
    assert kerf.onnx.verify(result.model, result.folder)
    corrupt(result.paths[0])
    assert not kerf.onnx.verify(result.model, result.folder)


def test_a_model_in_a_hugging_face_cache_splits_and_verifies(tmp_path):
    blobs, revision = tmp_path / "repo/blobs", tmp_path / "repo/snapshots/main"
    save(chain(), blobs, save_as_external_data=True, location="w.bin")
    revision.mkdir(parents=True)
    for index, name in enumerate(["model.onnx", "w.bin"]):
        (blobs / name).rename(blobs / f"hash{index}")
        (revision / name).symlink_to(f"../../blobs/hash{index}")
    result = split(revision / "model.onnx", tmp_path, SIN).matches(X, reference=chain())
    assert kerf.onnx.verify(result.model, result.folder)


@pytest.mark.parametrize(
    ("missing", "status", "message"),
    [("onnxruntime", 2, "pip install onnxruntime"), ("onnx", 0, "stages match")],
)
def test_only_onnx_runtime_is_needed(result, missing, status, message):
    program = (
        f"import runpy, sys; sys.modules[{missing!r}] = None;"
        "runpy.run_module('kerf.onnx', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, result.model, result.folder],
        capture_output=True,
        text=True,
    )
    assert done.returncode == status
    assert message in done.stdout + done.stderr


def start(result, *flags, **options):
    command = [sys.executable, "-m", "kerf.onnx", result.model, result.folder, *flags]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)


def ending(process):
    message = process.communicate()[1]
    return process.returncode, message


def test_ctrl_c_ends_it_quietly_by_the_signal(result, tmp_path):
    pipe = tmp_path / "x.npy"
    os.mkfifo(pipe)
    process = start(
        result,
        f"--input=x={pipe}",
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with pipe.open("wb"):  # Returns once the command is reading it.
        process.send_signal(signal.SIGINT)
        assert ending(process) == (-signal.SIGINT, "")


def test_a_closed_pipe_and_a_full_disk_end_it_cleanly(result):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        assert ending(start(result, stdout=closed)) == (-signal.SIGPIPE, "")
        assert ending(start(result, stdout=full)) == (
            2,
            "kerf verify: cannot write the output: No space left on device\n",
        )


def sines(folder, stages, work, cut):
    """Each stage takes and gives `cut` floats, and works on `work` times as many."""
    nodes = " ".join(
        f"w{i} = Expand(v{i}, wide)  s{i} = Sin(w{i})  v{i + 1} = ReduceMax(s{i}, zero)"
        for i in range(stages)
    )
    model = parse(
        f"g(float[1,{cut}] v0) => (float[1,{cut}] v{stages}) {{ {nodes} }}",
        wide=np.array([work, cut]),
        zero=np.array([0]),
    )
    return split(model, folder, "--at=" + ",".join(f"v{i}" for i in range(1, stages)))


def peak_mib(result, call):
    program = (
        "import sys, numpy as np, kerf.onnx as k; model, stages = sys.argv[1:];"
        f"{call};"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    command = [sys.executable, "-c", program, result.model, result.folder]
    return int(subprocess.check_output(command)) / 1024


@pytest.mark.parametrize(
    ("call", "work", "cut"),
    [
        ("assert k.verify(model, stages)", 4096, 256),
        ("assert k.verify(model, stages)", 1, 1 << 20),
        ("k.Session(stages).run({'v0': np.ones((1, 256), 'f')})", 4096, 256),
    ],
)
def test_memory_does_not_follow_the_number_of_stages(tmp_path, call, work, cut):
    few, many = (
        peak_mib(sines(tmp_path / str(n), n, work, cut), call) for n in (20, 60)
    )
    assert many - few < 80  # Forty stages work on 320 MiB.


@pytest.mark.parametrize("tool", ["verify", "Session"])
def test_a_value_is_dropped_after_its_last_reader(monkeypatch, tmp_path, tool):
    result = sines(tmp_path, 20, 2, 8)
    fed, alive, real_run = [], [], _runtime.Model.run

    def spy(self, outputs, feed):
        if "v0" not in feed:
            alive.append(sum(value() is not None for value in fed))
            fed.extend(map(weakref.ref, feed.values()))
        return real_run(self, outputs, feed)

    monkeypatch.setattr(_runtime.Model, "run", spy)
    if tool == "Session":
        kerf.onnx.Session(result.folder).run({"v0": floats(1, 8)})
        assert max(alive) == 0
    else:
        monkeypatch.setattr(_verify, "_BATCH_BYTES", 0)
        monkeypatch.setattr(_verify, "_stage_bytes", lambda _: 2)
        assert kerf.onnx.verify(result.model, result.folder).values_compared == 20
        assert max(alive) <= _verify._BATCH_STAGES


def test_a_difference_comes_before_a_later_stage_that_does_not_load(capsys, result):
    result.paths[2].write_text("<html>")
    assert command(capsys, result)[0] == 2
    corrupt(result.paths[0])
    assert "Stage 0 (stage_000.onnx) is the first" in command(capsys, result)[1]


def test_draws_are_repeated_after_inputs_that_gave_nan(tmp_path):
    model = parse("""g(float[64] x) => (float[64] y) {
        r = RandomUniformLike(x)  u = Sin(r)  s = Sqrt(x)  y = Add(s, u) }""")
    result = split(model, tmp_path, SIN)
    assert kerf.onnx.verify(result.model, result.folder)


@pytest.mark.parametrize("form", ["text", "json", "textproto"])
def test_names_cannot_steer_a_terminal(capsys, tmp_path, form):
    model, odd = chain(), "\x1b\x7f\x9b\u202e\u2066"
    model.graph.input[0].name = model.graph.node[0].input[0] = "x" + odd
    model.graph.node[1].output[0] = model.graph.node[2].input[0] = "b" + odd
    result = split(model, tmp_path, SIN)
    corrupt(result.paths[0])
    for flags, expected in [([], 1), ([f"--dim=M{odd}=1"], 2), ([f"--{odd}"], 2)]:
        status, text = command(capsys, result, f"--format={form}", *flags)
        assert status == expected
        assert not set(text) & set(odd)


@pytest.mark.parametrize("file", ["a b;$(c)'.npy", "k=v.npy", "\u202e\x9b\n'\\1.npy"])
def test_a_printed_flag_can_be_pasted(capsys, result, tmp_path, file):
    np.save(tmp_path / file, floats(7, 32))
    flag = command(capsys, result, f"--input={tmp_path / file}")[1].split(" is: ")[1]
    word = subprocess.check_output(["bash", "-c", f"printf %s {flag}"]).decode()
    assert "x[7, 32]" in command(capsys, result, word.replace("NAME", "x", 1))[1]


def test_flags_take_names_with_commas_and_equals_signs(capsys, tmp_path):
    model = parse("""g(float["min(a, b)",M] x) => (float[?,?] y) {
        a = Neg(x)  y = Sin(a) }""")
    model.graph.input[0].name = model.graph.node[0].input[0] = "x=1"
    result = split(model, tmp_path, SIN)
    assert "x=1[5, 6]" in command(capsys, result, "--dim=min(a, b)=5,M=6")[1]
    np.save(tmp_path / "x.npy", floats(7, 3))
    assert "x=1[7, 3]" in command(capsys, result, f"--input=x=1={tmp_path}/x.npy")[1]


def test_it_writes_no_file(tmp_path):
    model = save(chain(), tmp_path, save_as_external_data=True, location="w.bin")
    result = split(model, tmp_path, SIN, "--inline_limit=1")

    def files():
        return {p: p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()}

    before = files()
    assert ending(start(result))[0] == 0
    assert ending(start(result, f"--out={tmp_path}/w.bin"))[0] == 2
    assert files() == before
