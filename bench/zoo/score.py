"""Compares Kerf's predictions with a folder's recorded answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.zoo import truth
from kerf.onnx import KerfError, plan
from kerf.onnx._backends import Answer, compare


@dataclass(frozen=True)
class Score:
    file: str
    backend: str
    differences: list[str]  # None of them, if the prediction is exact.


def differences(model: Path, backend: str, answer: Answer) -> list[str]:
    try:
        report = plan(model, backend=backend)
    except KerfError as error:
        return [f"Kerf fails: {error}"]
    found = [str(difference) for difference in compare(report, answer)]
    return [*found, answer.error] if found and answer.error else found


def scores(folder: Path, backend: str) -> Iterator[Score]:
    for name, answers in truth.read(folder).items():
        if answer := answers.get(backend):
            yield Score(name, backend, differences(folder / name, backend, answer))
