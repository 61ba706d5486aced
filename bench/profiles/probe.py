"""Asks the real QNN and WebGPU providers about every operator, and rewrites the
marked section of their profiles. Answers are remembered between runs."""

import argparse
import importlib.metadata
import json
import re
import sys
import textwrap
import time
from pathlib import Path

import onnxruntime as ort

from bench import harness
from bench.profiles import operators, providers
from bench.profiles.answers import Oracle
from bench.profiles.survey import Findings, Survey, merged

_BEGIN = "# BEGIN what //bench/profiles:probe writes. Edit above this line.\n"
_END = "# END what //bench/profiles:probe writes.\n"
# One call cannot show their rules, which depend on their neighbours or on data.
_BY_HAND = {
    "qnn": r"(com.microsoft::)?(Deq|Q)uantizeLinear|DynamicQuantizeLinear|If"
    "|NonZero|NonMaxSuppression",
    "webgpu": "If",
}
_SYMPTOMS = {
    providers.ABORTS: ("abort", "the provider claims it, and then aborts the process"),
    providers.LAYOUT: (
        "layout",
        "the provider claims it, and refuses it once it is in NHWC",
    ),
    "finalize": (
        "compile",
        "the provider claims it, and then fails to compile the graph",
    ),
    "compose": ("compose", "the provider claims it, and then fails to build the graph"),
}


def _field(name: str, text: str, width: int = 80) -> str:
    if len(line := f"  {name}: {json.dumps(text)}") <= width:
        return line + "\n"
    parts = textwrap.wrap(
        text, width - 6, drop_whitespace=False, break_on_hyphens=False
    )
    return f"  {name}:\n" + "".join(f"    {json.dumps(part)}\n" for part in parts)


def _names(ops: list[str], width: int = 80) -> str:
    names = ", ".join(map(json.dumps, ops))
    line = f"  name: {names if len(ops) == 1 else f'[{names}]'}"
    if len(line) <= width:
        return line + "\n"
    lines = textwrap.indent(textwrap.fill(names, width - 4), "    ")
    return f"  name: [\n{lines}\n  ]\n"


def _entry(ops: list[str], body: str) -> str:
    one_line = f"op {{ {' '.join((_names(ops) + body).split())} }}\n"
    return one_line if len(one_line) <= 81 else f"op {{\n{_names(ops)}{body}}}\n"


def _symptom(error: str) -> tuple[str, str]:
    """A load failure's cause and detail."""
    for sign, symptom in _SYMPTOMS.items():
        if sign in error:
            return symptom
    return "run", "the provider claims it, and then fails to set up or run its kernel"


def _failure(ops: list[str], when: str, symptom: tuple[str, str], version: str) -> str:
    pattern = _names(ops, 78) + (_field("when", when, 78) if when else "")
    return (
        f"load_failures {{\n  pattern {{\n{textwrap.indent(pattern, '  ')}  }}\n"
        + _field("cause", symptom[0])
        + _field("detail", symptom[1])
        + _field("advice", f"avoid the case {when}" if when else "avoid the operator")
        + _field("seen_on", version)
        + "}\n"
    )


def section(findings: dict[str, Findings], version: str) -> str:
    """Operators that share a rule, or a failure, share an entry."""
    sharing: dict[tuple[str, str], list[str]] = {}
    failing: dict[tuple[str, tuple[str, str]], list[str]] = {}
    for op, found in findings.items():
        fields = [("dtypes", ", ".join(found.dtypes)), ("opsets", found.opsets)]
        for key in fields + [("require", rule) for rule in found.rules]:
            if key[1]:
                sharing.setdefault(key, []).append(op)
        for symptom in dict.fromkeys(map(_symptom, found.failures.values())):
            cases = [
                w for w, error in found.failures.items() if _symptom(error) == symptom
            ]
            for when in merged(cases, "=="):
                failing.setdefault((when, symptom), []).append(op)
    bodies: dict[tuple[str, ...], str] = {}
    for (name, text), ops in sorted(sharing.items(), key=lambda item: item[0][0]):
        bodies[tuple(ops)] = bodies.get(tuple(ops), "") + _field(name, text)
    entries = [_entry(list(ops), body) for ops, body in bodies.items()]
    entries += [_failure(ops, *key, version) for key, ops in failing.items()]
    return "".join(entries)


def regenerate(oracle: Oracle, profile: Path) -> int:
    """Returns how many operators the provider takes."""
    findings = {}
    for op, make in operators.makers().items():
        if re.fullmatch(_BY_HAND[oracle.backend], op):
            continue
        print(f"{oracle.backend}: {op}", file=sys.stderr)
        if found := Survey(oracle, op, make).run():
            findings[op] = found
        oracle.save()
    before, begin, rest = profile.read_text().partition(_BEGIN)
    _, end, after = rest.partition(_END)
    version = re.search(r'^version: "(.*)"', before, re.MULTILINE)
    if not end or not version:
        sys.exit(f"{profile} has lost its version or the marks of its section")
    profile.write_text(before + begin + section(findings, version[1]) + end + after)
    return len(findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", choices=providers.MODULES, help="both by default")
    parser.add_argument("--folder", type=Path, help="of the profiles to rewrite")
    arguments = parser.parse_args()
    folder = arguments.folder or harness.workspace() / "accel/profiles/data"
    providers.use_environment()
    ort.set_default_logger_severity(4)
    rows = []
    for backend in [arguments.backend] if arguments.backend else providers.MODULES:
        start = time.monotonic()
        version = importlib.metadata.version(providers.MODULES[backend])
        cache = f"{backend}-{version}-{ort.__version__}.json"
        oracle = Oracle(backend, harness.cache_folder("probes") / cache)
        taken = regenerate(oracle, folder / f"{backend}.onnx.textproto")
        elapsed = harness.duration(time.monotonic() - start)
        rows.append([backend, len(oracle.asked), taken, elapsed])
    harness.print_table(["Profile", "Probes", "Operators taken", "Time"], rows)


if __name__ == "__main__":
    main()
