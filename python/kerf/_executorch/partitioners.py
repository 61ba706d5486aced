"""Makes the partitioner that MODULE:CLASS names."""

import dataclasses
import functools
import importlib
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from kerf._tools import KerfError

_BACKENDS = "executorch.backends."
# The packages of the modules that back ends import, where the names differ.
_PACKAGES = {
    "tosa": "tosa-tools",
    "tosa_serializer": "tosa-tools",
    "ethosu": "ethos-u-vela",
    "cpuinfo": "py-cpuinfo",
}


@dataclasses.dataclass
class Subject:
    name: str
    partitioner: Any
    notes: list[str]
    # What the back end's quantiser leaves in meta["custom"] of a node.
    quantized_meta: dict[str, Any]


def summary(error: BaseException) -> str:
    """An exception on one line."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:300]}" if lines else repr(error)


def _member(path: str) -> Any:
    module, _, name = path.partition(":")
    return getattr(importlib.import_module(_BACKENDS + module), name)


def _arm_spec(path: str, default: str) -> Callable[[Any], tuple[Any, str]]:
    return lambda target: (_member(path)(target or default), target or default)


def _qualcomm_spec(chip: str | None) -> tuple[Any, str]:
    chip = chip or "SM8650"
    options = _member("qualcomm.utils.utils:generate_htp_compiler_spec")(use_fp16=True)
    make = _member("qualcomm.utils.utils:generate_qnn_executorch_compiler_spec")
    chips = _member("qualcomm.serialization.qc_schema:QcomChipset")
    return make(chips[chip], options), f"the HTP of {chip}, with float16"


# By class: the constructor's keyword for a compile spec, and what makes one and its
# description from the name of a target, or from None.
_SPECS: dict[str, tuple[str, Callable[[Any], tuple[Any, str]]]] = {
    "EthosUPartitioner": (
        "compile_spec",
        _arm_spec("arm.ethosu:EthosUCompileSpec", "ethos-u85-256"),
    ),
    "VgfPartitioner": (
        "compile_spec",
        _arm_spec("arm.vgf:VgfCompileSpec", "TOSA-1.0+FP+INT+int4+int16"),
    ),
    "TOSAPartitioner": (
        "compile_spec",
        _arm_spec("arm.tosa.compile_spec:TosaCompileSpec", "TOSA-1.0+FP"),
    ),
    "QnnPartitioner": ("compiler_specs", _qualcomm_spec),
}


def _families(cls: Any) -> list[str]:
    """The names of ExecuTorch's own classes among those that `cls` derives from."""
    bases = inspect.getmro(cls) if inspect.isclass(cls) else ()
    return [base.__name__ for base in bases if base.__module__.startswith(_BACKENDS)]


def _find(name: str) -> Any:
    module_name, _, attribute = name.partition(":")
    if not module_name or not attribute:
        raise KerfError(f"expected MODULE:CLASS, not {name!r}")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        missing = error.name or module_name
        if f"{module_name}.".startswith(f"{missing}."):
            message = f"found no module {module_name!r}, installed or in this folder"
        else:
            top = missing.partition(".")[0]
            package = _PACKAGES.get(top, top)
            message = f"{module_name} needs {missing}; pip install {package}"
        raise KerfError(message) from error
    except (Exception, SystemExit) as error:
        raise KerfError(f"cannot import {module_name}: {summary(error)}") from error
    names = [n for n in dir(found) if n.endswith("Partitioner") and n != "Partitioner"]
    for part in attribute.split("."):
        if not hasattr(found, part):
            hint = f"; it has {', '.join(names)}" if names else ""
            raise KerfError(f"{module_name} has no {attribute!r}{hint}")
        found = getattr(found, part)
    if not callable(found):
        raise KerfError(f"{name} is neither a class nor a function")
    return found


def _fill_spec(make: Any, options: dict[str, Any]) -> list[str]:
    """Gives `options` a compile spec if one is needed, and returns notes on it."""
    try:
        parameters = inspect.signature(make).parameters
    except ValueError:  # Compiled code need not state one.
        return []
    for family in _families(make):
        keyword, make_spec = _SPECS.get(family, ("", None))
        if make_spec and keyword in parameters:
            options[keyword], target = make_spec(options.get(keyword))
            return [f"The compile spec is for {target}."]
    for keyword, parameter in parameters.items():
        needed = parameter.default is parameter.empty and keyword not in options
        if needed and keyword in ("compile_spec", "compile_specs", "compiler_specs"):
            options[keyword] = []
            return ["The list of compile specs is empty."]
    return []


def _keep_vulkan_patterns() -> None:
    """Vulkan's partitioner would spend seconds exporting them for each program."""
    patterns: Any = sys.modules.get(f"{_BACKENDS}vulkan.patterns")
    if make := getattr(patterns, "all_fusable_graph_patterns", None):
        patterns.all_fusable_graph_patterns = functools.cache(make)


def load(name: str, options: dict[str, Any]) -> Subject:
    """`options` are keywords. For Arm and Qualcomm, a target's name is a spec."""
    # Unless this is set, if only to nothing, ExecuTorch downloads Qualcomm's SDK.
    os.environ.setdefault("QNN_SDK_ROOT", "")
    make = _find(name)
    keywords = dict(options)
    try:
        notes = _fill_spec(make, keywords)
        partitioner = make(**keywords)
    except (Exception, SystemExit) as error:
        raise KerfError(
            f"cannot make {name}: {summary(error)}; give its keywords with "
            "--option=KEY=VALUE, or name a function that returns it"
        ) from error
    if not all(hasattr(partitioner, m) for m in ("partition", "ops_to_not_decompose")):
        kind = type(partitioner).__name__
        raise KerfError(f"{name} gives a {kind}, which is no ExecuTorch Partitioner")
    if options:
        given = ", ".join(f"{key}={value!r}" for key, value in options.items())
        notes.append(f"The partitioner was made with {given}.")
    if "QnnPartitioner" in _families(type(partitioner)):
        notes.append(
            "The passes that to_edge_transform_and_lower_to_qnn adds were not run, so "
            "what they rewrite, as they do the layout of a convolution, may be missing."
        )
    _keep_vulkan_patterns()
    meta = {}
    if "TOSAPartitioner" in _families(type(partitioner)):
        mark = _member("arm.common.annotation_meta:ArmAnnotationInfo")
        meta[mark.CUSTOM_META_KEY] = mark(quantized=True)
    return Subject(name, partitioner, notes, meta)
