"""kerf envinfo, end to end, on machines that are broken in known ways."""

import json
import signal
import subprocess
import time
from pathlib import Path

import pytest

from kerf._tools import tool_path
from tests.machine.sandbox import NVIDIA_SMI, Sandbox, findings, probe


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def hang_nvidia_smi(box, ending="wait"):
    """Returns a function that gives, for each process it left, whether it lives."""
    log = box.root / "pids"
    log.touch()
    box.program(
        "nvidia-smi",
        f"trap '' TERM INT; sleep 600 & a=$!; setsid sleep 600 &\n"
        f"echo $$ $a $! >>{log}; {ending}",
    )
    return lambda: [Path("/proc", pid).exists() for pid in log.read_text().split()]


def test_lists_packages_with_no_pip_and_imports_nothing(box):
    marker = box.root / "imported"
    trap = f"open({str(marker)!r}, 'w')"
    box.install_torch(trap)
    (box.root / "platform.py").write_text(trap)
    box.install("nvidia-nccl-cu12", "2.21.5")
    box.install("requests", "2.32")
    box.write("numpy-1.26.4-py3.11.egg-info", "Name: numpy\nVersion: 1.26.4\n")
    box.write("~orch-2.4.0.dist-info/METADATA", "Name: torch-old\nVersion: 2.4.0\n")
    report = box.report()
    assert report["pip_packages"].split() == [
        "numpy==1.26.4",
        "nvidia-nccl-cu12==2.21.5",
        "torch==2.5.1",
    ]
    assert report["torch_version"] == "2.5.1"
    assert findings(report) == {}
    assert not marker.exists()


@pytest.mark.parametrize("folder", ["src", "my code/100% \u00e9"])
def test_reads_an_editable_torch_from_its_source_folder(box, folder):
    source = box.root / folder
    (source / "torch").mkdir(parents=True)
    (source / "torch/version.py").write_text("__version__ = '2.6.0a0+git1'\n")
    origin = json.dumps({"url": source.as_uri(), "dir_info": {"editable": True}})
    box.write(box.install("torch", "2.5.1") + "/direct_url.json", origin)
    assert box.report()["torch_version"] == "2.6.0a0+git1"


def test_picks_the_active_python_unless_told(box):
    box.install("numpy", "9.9")
    box.env["PATH"] = str(box.bin)
    assert "python_version" not in box.report()
    for python in [box.python, "venv", "venv/bin/python"]:
        assert box.report(f"--python={python}")["pip_packages"] == "numpy==9.9"
    box.env["VIRTUAL_ENV"] = str(box.root / "venv")
    assert box.report()["pip_packages"] == "numpy==9.9"


@pytest.mark.parametrize("script", ["exit 1", "sleep 600"])
def test_a_broken_python_still_has_its_packages_listed(box, script):
    box.install_torch()
    box.python.unlink()
    box.program("broken", script)
    box.python.symlink_to(box.bin / "broken")
    report = box.report("--timeout=0.5")
    assert report["pip_packages"] == "torch==2.5.1"
    assert list(findings(report)) == ["python_broken"]


@pytest.mark.parametrize(
    ("script", "state", "driver"),
    [
        (NVIDIA_SMI, "OK", "550.54.15"),
        (None, "MISSING", None),
        (r"printf 'Driver Version: 55\3770 |'", "INVALID_UTF8", "55\ufffd0"),
        ("echo 'Driver Version: 550 | ERR! 41C'", "DEVICE_ERROR", "550"),
        ("echo 'Driver/library version mismatch'; exit 18", "FAILED", None),
        ("sleep 600", "TIMED_OUT", None),
        ("kill -SEGV $$", "CRASHED", None),
        ("cat /dev/zero", "TOO_MUCH_OUTPUT", None),
    ],
)
def test_each_fault_of_a_probe_has_its_own_state(box, script, state, driver):
    if script:
        box.program("nvidia-smi", script)
    report = box.report(*["--timeout=0.5"] * (state == "TIMED_OUT"))
    assert probe(report, "nvidia-smi")["state"] == state
    assert report.get("nvidia_driver_version") == driver


@pytest.mark.parametrize("ending", ["wait", "exit"])
def test_nothing_that_a_probe_started_is_left(box, ending):
    alive = hang_nvidia_smi(box, ending)
    report = box.report(*["--timeout=2"] * (ending == "wait"))
    state = probe(report, "nvidia-smi")["state"]
    assert state == ("TIMED_OUT" if ending == "wait" else "OK")
    assert alive() == [False] * 9


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_probes_end_with_kerf(box, number):
    alive = hang_nvidia_smi(box)
    with subprocess.Popen(
        [tool_path("envinfo"), "--timeout=600"],
        env=box.env,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as kerf:
        wait_until(lambda: len(alive()) == 9)
        kerf.send_signal(number)
        assert kerf.wait() == -number
    if number == signal.SIGKILL:
        wait_until(lambda: not any(alive()))
    assert not any(alive())


@pytest.mark.parametrize(
    ("code", "finding", "evidence"),
    [
        ("import ctypes; ctypes.string_at(0)", "torch_import_crash", "SIGSEGV"),
        ("import os; os._exit(0)", "torch_import_crash", "status 0"),
        ("raise OSError('no libcudnn.so.9')", "torch_import_error", "libcudnn.so.9"),
        ("import sympy", "torch_import_error", "sympy"),
        ("import time; time.sleep(600)", "torch_import_timeout", "timed out"),
    ],
)
def test_deep_reports_a_torch_that_cannot_be_imported(box, code, finding, evidence):
    box.install_torch(code)
    report = box.report("--deep", *["--timeout=3"] * ("sleep" in code))
    assert list(findings(report)) == [finding]
    assert evidence in findings(report)[finding]["evidence"][0]
    assert report["torch_version"] == "2.5.1"


def test_deep_is_content_with_no_torch_and_with_a_noisy_one(box):
    assert findings(box.report("--deep")) == {}
    box.install_torch("print('x' * 3_000_000); __version__ = '9.0'")
    report = box.report("--deep")
    assert (report["torch_version"], findings(report)) == ("9.0", {})


@pytest.mark.parametrize("form", ["text", "json", "textproto"])
def test_no_secret_is_printed(box, form):
    box.env |= {
        "HOME": str(box.root),
        "CUDA_API_KEY": "hunter1",
        "TORCH_HUB_LOGIN": "hunter2",
        "HF_TOKEN": "hunter3",
        "PYTORCH_ALLOC_CONF": "https://me:hunter4@host",
    }
    box.install_torch("import os; raise ValueError(os.environ['HF_TOKEN'])")
    url = "https://me:hunter5@host/t/hunter6/numpy.whl?key=hunter7"
    box.write(box.install("numpy", "2") + "/direct_url.json", json.dumps({"url": url}))
    box.program("gcc", f"echo 'cannot reach {url}' >&2; exit 1")
    done = box.run("--deep", f"--format={form}", check=True, text=True)
    assert "hunter" not in done.stdout + done.stderr
    assert str(box.root) not in done.stdout
    assert "~/venv/bin/python" in done.stdout
    assert "https://host/.../numpy.whl" in done.stdout


def test_text_cannot_steer_a_terminal_and_ends_with_the_findings(box):
    box.program("gcc", r"printf 'gcc \033[2J12\n'")
    box.program("nvidia-smi", NVIDIA_SMI)
    box.install_torch()
    text = box.run(check=True, text=True).stdout
    assert "\x1b" not in text
    assert "[cpu_only_torch]" in text.partition("\nFindings:\n")[2]


def test_diff_reads_text_as_windows_saves_it(box):
    box.install("numpy", "1.0")
    (box.root / "a").write_text(box.run(text=True).stdout, "utf-16", newline="\r\n")
    box.install("triton", "3.0")
    done = box.run("--diff", "a", "-", "--format=json", input=box.run().stdout)
    assert json.loads(done.stdout)["differences"] == [
        {"field": "pip_packages", "item": "triton", "b": "3.0"}
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--python=/no/python"], "/no/python does not exist"),
        (["--timeout=0"], "above 0"),
        (["--timeout=nan"], "above 0"),
        (["--diff", "a"], "two reports"),
        (["--diff", "venv/pyvenv.cfg", "b"], "not an environment report"),
        (["venv"], "--python"),
    ],
)
def test_bad_usage_gets_one_line(box, arguments, message):
    done = box.run(*arguments, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
