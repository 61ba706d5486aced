"""`kerf check` as a function."""

import os
import re
import time
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerf._tools import KerfError, spell_flags
from kerf.onnx._backends import TIMEOUT, Answer, Backend, Difference, compare
from kerf.onnx._child import Progress
from kerf.onnx._commands import plan
from kerf.onnx._files import ModelLike, model_file
from kerf.onnx._reduce import MOST_NODES, Reduction, reduce_model, refuse_to_overwrite
from kerf.onnx.results import Report


@dataclass(frozen=True)
class Prediction:
    loads: bool
    partitions: int
    error: str  # Why it is not expected to load.


@dataclass(frozen=True)
class Check:
    """Attributes are the fields of `kerf check --format=json`."""

    schema_version: int
    model: str
    backend: str
    passed: bool  # The model loads, and Kerf is exact.
    exact: bool
    kerf: Prediction
    real: Answer
    differences: list[Difference]
    reduced: Reduction | None
    warnings: list[str]


def _entries(name: str, given: Any) -> list[str]:
    return [flag.partition("=")[2] for flag in spell_flags({name: given})]


def _dims(given: Any) -> dict[str, int]:
    """Of values that the planner has accepted. A name may hold commas."""
    found = re.findall(r"(.+?)=\s*(\d+)\s*(?:,+|\Z)", ",".join(_entries("dim", given)))
    return {name.strip(): int(size) for name, size in found}


def _shapes(given: Any) -> dict[str, str]:
    pairs = (entry.rpartition("=") for entry in _entries("shape", given))
    return {name: text for name, _, text in pairs}


def _symptoms(report: Report, answer: Answer) -> set[Hashable]:
    """What is wrong, in terms that hold for a part of the model too."""
    if not answer.loads:  # The message's plain words: no names, paths or numbers.
        words = re.sub(r"""'[^']*'|"[^"]*"|^\S+: |\S*[\d/]\S*""", "", answer.error)
        return {("error", *re.findall(r"\w+", words)[:20])}
    found = compare(report, answer)
    of_nodes: set[Hashable] = {(d.kind, d.kerf, d.real) for d in found if d.node}
    return of_nodes or {d.kind for d in found}


def check(
    model: ModelLike,
    *,
    backend: str | os.PathLike[str],
    provider: str | None = None,
    dim: Mapping[str, int] | Iterable[str] | None = None,
    shape: Mapping[str, Any] | Iterable[str] | None = None,
    reduce: str | os.PathLike[str] | None = None,
    timeout: float = TIMEOUT,
    progress: Progress | None = None,
) -> Check:
    """Asks the real back end about a path or an `onnx.ModelProto`, beside Kerf.

    Keywords are the flags of `kerf check`, as for plan(). `progress` is called a
    few times a second with what is being waited for.

    Raises:
        KerfError: for bad input or a missing package. A back end that fails,
            crashes or hangs is a result.
    """
    tell = progress or (lambda _: None)
    stage = ""
    with model_file(model) as path:
        report = plan(path, backend=backend, dim=dim, shape=shape)
        if report.model.dialect != "onnx":
            raise KerfError("only an ONNX model can be put to a real back end")
        if len(report.backends) != 1:
            raise KerfError("name one back end to ask, such as --backend=qnn")
        name = os.fspath(backend) if isinstance(backend, os.PathLike) else backend
        name = name if isinstance(name, str) else report.backends[0].name
        out = None if reduce is None else Path(reduce).expanduser()
        if out:
            refuse_to_overwrite(path.expanduser(), out)
        sizes: dict[str, Any] = {"dim": _dims(dim), "shape": _shapes(shape)}
        warnings, reduced = list(report.warnings), None
        with Backend(name, provider, timeout, lambda s: tell(stage + s)) as real:
            start = time.monotonic()
            answer = real.ask(path.expanduser(), **sizes)
            symptoms = _symptoms(report, answer)
            failures = report.load_failures

            def persists(part: Path, nodes: int) -> bool:
                nonlocal stage
                stage = f"reducing, at {nodes} nodes: "
                its_report = plan(part, backend=backend)
                # A run is slow, and moves no node.
                its_answer = real.ask(part, run=not answer.loads or bool(failures))
                return bool(symptoms & _symptoms(its_report, its_answer))

            if out and symptoms:
                real.timeout = min(timeout, 30 + 3 * (time.monotonic() - start))
                reduced = reduce_model(path.expanduser(), report, sizes, persists, out)
    if out and not reduced:
        why = "no part of the model does the same" if symptoms else "nothing is wrong"
        warnings.append(f"{out} is not written, as {why}")
    if reduced and reduced.nodes > MOST_NODES:
        warnings.append(f"{out} has {reduced.nodes} nodes, but none can be cut away")
    differences = compare(report, answer)
    why = "; ".join(dict.fromkeys(failure.detail for failure in failures))
    return Check(
        schema_version=1,
        model=report.model.file,
        backend=report.backends[0].name,
        passed=answer.loads and not differences,
        exact=not differences,
        kerf=Prediction(not failures, report.summary.partitions, why),
        real=answer,
        differences=differences,
        reduced=reduced,
        warnings=warnings,
    )
