"""A short, seeded run of each fuzz target."""

import subprocess

import pytest

from fuzz.fuzz import fuzz
from fuzz.seeds import SEEDS


@pytest.mark.parametrize("target", SEEDS)
def test_mutated_inputs_break_nothing(target, tmp_path):
    clean, log = fuzz(target, tmp_path, "-seed=1", "-runs=1500")
    assert clean, log[-4000:]
    assert "Done 1500 runs" in log


def test_the_stored_fx_dump_has_the_form_that_is_read_today():
    subprocess.run(["tools/graph", "fuzz/fx_dump.txt"], check=True)
