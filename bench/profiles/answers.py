"""What a provider does with each probe: asked in batches, and remembered."""

import enum
import hashlib
import itertools
import json
from dataclasses import dataclass, replace
from pathlib import Path

import onnxruntime as ort

from bench.profiles import providers
from bench.profiles.calls import Array, Fragment, Probe, model_of

_BATCH = 32
# accel/runtimes/functions.cc judges their parts.
_EXPANDED_BY_KERF = ("CastLike", "GroupNormalization", "HardSwish", "Mish", "Swish")
_NO_KERNEL = ("NOT_IMPLEMENTED", "Failed to find kernel", "Kernel not found")
# QNN refused the node, and kept its weights' DequantizeLinear or the Cast before it.
_AFTER_REFUSAL = ("Having zero", "Unsupported FP64")


class Outcome(enum.StrEnum):
    INVALID = enum.auto()  # ONNX does not allow the call.
    REFUSED = enum.auto()
    TAKEN = enum.auto()
    FAILS = enum.auto()  # Claimed, and then it does not compile or run.


@dataclass(frozen=True)
class _Question:
    probe: Probe
    fragment: Fragment
    on_cpu: bool  # If not, a refusal fails the whole session.

    @property
    def name(self) -> str:
        return str(self.fragment.graph.name)


def _key(probe: Probe) -> str:
    graph = Fragment(probe, "p", None).graph.SerializeToString()
    rest = repr((probe.opset, probe.quantization, probe.runs)).encode()
    rest += b"padded" * probe.padded[1]  # The graph shows it only given results.
    return "p" + hashlib.sha256(graph + rest).hexdigest()[:16]


def _cpu_results(probe: Probe) -> list[Array]:
    plain = replace(probe, quantization=None, padded=(False, False))
    fragment = Fragment(plain, "p", None)
    model = model_of([fragment], probe.opset).SerializeToString()
    session = ort.InferenceSession(
        model, providers.session_options(False), ["CPUExecutionProvider"]
    )
    quiet = ort.RunOptions()
    quiet.log_severity_level = 4
    return list(session.run(None, fragment.feeds, quiet))


class Oracle:
    def __init__(self, backend: str, cache: Path) -> None:
        self.backend = backend
        self.asked: set[str] = set()
        self._cache = cache
        self._known: dict[str, tuple[str, str]] = (
            json.loads(cache.read_text()) if cache.exists() else {}
        )

    def save(self) -> None:
        self._cache.write_text(json.dumps(self._known))

    def error(self, probe: Probe) -> str:
        return self._known[_key(probe)][1]

    def outcomes(self, probes: list[Probe]) -> list[Outcome]:
        keys = [_key(probe) for probe in probes]
        new = {k: p for k, p in zip(keys, probes, strict=True) if k not in self._known}
        batches: dict[object, list[_Question]] = {}
        for key, probe in new.items():
            if question := self._question(key, probe):
                kind = (probe.opset, probe.runs) if question.on_cpu else key
                batches.setdefault(kind, []).append(question)
        for questions in batches.values():
            for batch in itertools.batched(questions, _BATCH, strict=False):
                self._ask(list(batch))
        self.asked |= {key for key in keys if self._known[key][0] != Outcome.INVALID}
        return [Outcome(self._known[key][0]) for key in keys]

    def _question(self, key: str, probe: Probe) -> _Question | None:
        try:
            return _Question(probe, Fragment(probe, key, _cpu_results(probe)), True)
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            if any(sign in str(error) for sign in _NO_KERNEL):
                return _Question(probe, Fragment(probe, key, None), False)
            self._known[key] = (Outcome.INVALID, str(error))
            return None

    def _answer(self, batch: list[_Question], optimise: bool) -> providers.Answer:
        probe = batch[0].probe
        model = model_of([question.fragment for question in batch], probe.opset)
        feeds = {k: v for question in batch for k, v in question.fragment.feeds.items()}
        return providers.ask(
            self.backend, model, feeds if probe.runs else None, optimise
        )

    def _ask(self, batch: list[_Question]) -> None:
        answer = self._answer(batch, optimise=False)
        if answer.error and len(batch) > 1:
            # Each abort restarts the provider, so halving would cost more.
            size = 1 if answer.error == providers.ABORTS else (len(batch) + 1) // 2
            for part in itertools.batched(batch, size, strict=False):
                self._ask(list(part))
            return
        device, host = dict(answer.device), dict(answer.host)
        for question in batch:
            if question.name in host:
                self._known[question.name] = (Outcome.REFUSED, "")
            elif answer.error:
                self._record_failure(question, answer)
            elif question.name in device:
                self._known[question.name] = (Outcome.TAKEN, "")
            else:
                self._ask_of_expansion(question)

    def _record_failure(self, question: _Question, answer: providers.Answer) -> None:
        probe = question.probe
        claimed = (
            bool(answer.device) or question.on_cpu or providers.LAYOUT in answer.error
        )
        claimed &= not any(sign in answer.error for sign in _AFTER_REFUSAL)
        if claimed and question.fragment.hides:
            # The node may be refused, and leave a tensor that cannot cross to the host.
            bare = replace(probe, padded=(False, False))
            claimed = self.outcomes([bare]) != [Outcome.REFUSED]
        outcome = Outcome.FAILS if claimed else Outcome.REFUSED
        self._known[question.name] = (outcome, answer.error)

    def _ask_of_expansion(self, question: _Question) -> None:
        """The runtime expanded a function, whose constants it must now fold."""
        answer = self._answer([question], optimise=True)
        if answer.error:
            self._record_failure(question, answer)
            return
        around = ("Identity", "QuantizeLinear", "DequantizeLinear")
        taken = (
            question.probe.op not in _EXPANDED_BY_KERF
            and answer.device
            and all(op in around for _, op in answer.host)
        )
        self._known[question.name] = (Outcome.TAKEN if taken else Outcome.REFUSED, "")
