"""Each gate of kerf_model_test fails, and says why."""

import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("too_many_partitions", 1, "--max_partitions=1 is not met"),
        ("first_back_end_wins", 1, "--max_partitions=1 is not met"),
        ("too_little_offloaded", 1, "--min_offload=80.5 is not met"),
        ("worse_than_baseline", 1, "baseline"),
        ("weights_left_out", 1, "model.data is missing"),
        ("unknown_back_end", 2, "coreml"),
    ],
)
def test_fails(name, status, words):
    script = f"python/tests/model_test/{name}_test.sh"
    run = subprocess.run([script], capture_output=True, text=True, check=False)
    assert run.returncode == status, run.stdout + run.stderr
    assert words in run.stdout + run.stderr


def test_weights_are_found_where_runfiles_are_copies(tmp_path):
    shutil.copytree("python/tests/model_test", tmp_path / "python/tests/model_test")
    (tmp_path / "tools").symlink_to(Path("tools").resolve())
    script = "python/tests/model_test/weights_elsewhere_test.sh"
    subprocess.run([script], cwd=tmp_path, check=True)
