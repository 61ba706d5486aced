"""Holds Kerf to the real back ends' answers in recorded/, which record.py remakes."""

import gzip
from pathlib import Path

import pytest

from bench.zoo import catalog, score, truth

RECORDED = Path(__file__).parent / "recorded"
TRUTH = truth.read(RECORDED)
CASES = [f"{backend} {name}" for name in TRUTH for backend in TRUTH[name]]
KNOWN_MISSES = [
    line
    for line in (RECORDED.parent / "known_misses.txt").read_text().splitlines()
    if line and not line.startswith("#")
]


@pytest.mark.parametrize("case", CASES)
def test_kerf_is_exact_unless_known_to_miss(case, tmp_path):
    backend, name = case.split()
    model = tmp_path / name
    model.write_bytes(gzip.decompress((RECORDED / f"{name}.gz").read_bytes()))
    differences = score.differences(model, backend, TRUTH[name][backend])
    if case in KNOWN_MISSES:
        assert differences, f"now exact: take '{case}' out of known_misses.txt"
    else:
        assert not differences, "\n".join(differences)


def test_each_known_miss_is_a_case():
    assert set(KNOWN_MISSES) <= set(CASES)


def test_each_model_has_answers_and_is_fitted():
    assert {path.stem for path in RECORDED.glob("*.onnx.gz")} == set(TRUTH)
    assert not any(map(catalog.is_held_out, TRUTH))
