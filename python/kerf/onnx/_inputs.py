"""Guesses inputs that a model accepts.

A model does not say which integers are valid or how its dimensions relate. So
there is a list of guesses, the most searching first, to be tried until one runs.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnxruntime as ort

from kerf._tools import KerfError
from kerf.onnx._manifest import Extent
from kerf.onnx._runtime import NUMPY_TYPES, element_type

_BFLOAT16 = 16  # In TensorProto.DataType.


@dataclass(frozen=True)
class Spec:
    type: str  # As ONNX Runtime spells it: "tensor(float)".
    shape: list[Extent]


@dataclass(frozen=True)
class _Guess:
    batch: int
    length: int
    pixels: int
    integers_below: int
    signed: bool


_GUESSES = [
    _Guess(*sizes, *values)
    for sizes in ((2, 8, 64), (1, 8, 224), (3, 3, 3), (1, 1, 32))
    for values in ((100, True), (8, True), (2, True), (2, False), (1, False))
]


def _size(dim: Extent, axis: int, rank: int, guess: _Guess) -> int:
    name = str(dim).lower()
    if "total" in name:  # A decoder's past tokens and its new ones.
        return 2 * guess.length
    if axis == 0 and not re.search("seq|len|token", name):
        return guess.batch
    if rank >= 4 and axis >= 2 and not re.search("seq|len|past", name):
        return guess.pixels
    return guess.length


def sum_of_products(text: str, sizes: Mapping[str, int]) -> int | None:
    """The value of a dimension named like "past + 2*n", if its parts are known."""
    total = 0
    for term in text.replace("-", "+-1*").split("+"):
        product = 1
        for factor in map(str.strip, term.split("*")):
            if re.fullmatch(r"-?[0-9]+", factor):
                product *= int(factor)
            elif factor in sizes:
                product *= sizes[factor]
            else:
                return None
        total += product
    return total if total > 0 else None


def _shapes(
    specs: Mapping[str, Spec], bound: Mapping[str, int], guess: _Guess
) -> dict[str, list[int]]:
    sizes: dict[str, int] = {}
    for spec in specs.values():
        for axis, dim in enumerate(spec.shape):
            if isinstance(dim, str):
                sizes.setdefault(dim, _size(dim, axis, len(spec.shape), guess))
    sizes |= bound
    for name in sizes.keys() - bound.keys():
        sizes[name] = sum_of_products(name, sizes) or sizes[name]
    return {
        name: [
            dim
            if isinstance(dim, int)
            else sizes.get(dim or "", _size(dim, axis, len(spec.shape), guess))
            for axis, dim in enumerate(spec.shape)
        ]
        for name, spec in specs.items()
    }


def _integers(
    name: str, shape: list[int], length: int, guess: _Guess, rng: np.random.Generator
) -> Any:
    if "mask" in name:
        return np.ones(shape)
    if re.search(r"(^|_)(len|lens|length|lengths)$", name):
        return np.full(shape, length)
    if re.search(r"^sr$|sampl.*rate", name):
        return np.full(shape, 16000)
    if "position" in name and shape and guess.signed:
        return np.broadcast_to(np.arange(shape[-1]), shape)
    below = 2 if re.search("type_id|segment", name) else guess.integers_below
    return rng.integers(0, min(below, guess.integers_below), shape)


def _value(
    name: str,
    spec: Spec,
    shape: list[int],
    length: int,
    guess: _Guess,
    rng: np.random.Generator,
) -> Any:
    element, hint = element_type(spec.type), name.lower()
    if "map(" in spec.type or element not in (*NUMPY_TYPES, "bfloat16"):
        raise KerfError(
            f"cannot make up the input {name!r} of type {spec.type}; give it with "
            "kerf.onnx.verify(inputs=...)"
        )
    array: Any
    if element == "string":
        array = np.char.mod("%d", rng.integers(0, 10, shape))
    elif element == "bool":
        array = rng.random(shape) < (1 if "mask" in hint else 0.5 * guess.signed)
    elif "int" in element:
        array = _integers(hint, shape, length, guess, rng)
    elif guess.signed and not re.search("scale|speed|temperature|rate", hint):
        array = rng.standard_normal(shape)
    else:
        array = rng.uniform(0.5, 1, shape)
    if element == "bfloat16":
        bits = np.asarray(array, np.float32).view(np.uint32) >> 16
        return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(
            np.asarray(bits, np.uint16), _BFLOAT16
        )
    array = np.array(array, NUMPY_TYPES[element], order="C")
    return [array, array.copy()] if "seq(" in spec.type else array


def _bind(
    specs: Mapping[str, Spec], given: Mapping[str, Any], dims: Mapping[str, int]
) -> dict[str, int]:
    """Checks what the user gave, and returns the sizes that it settles."""
    names = {d for spec in specs.values() for d in spec.shape if isinstance(d, str)}
    for name in dims.keys() - names:
        free = ", ".join(map(repr, sorted(names))) or "none"
        raise KerfError(f"the stages have no free dimension {name!r}; they have {free}")
    bound = dict(dims)
    for name, value in given.items():
        if name not in specs:
            raise KerfError(f"the model has no input {name!r}; it has {list(specs)}")
        declared = specs[name].shape
        if not declared or not isinstance(value, np.ndarray):
            continue
        if value.ndim != len(declared) or any(
            isinstance(dim, int) and dim != size
            for dim, size in zip(declared, value.shape, strict=True)
        ):
            raise KerfError(
                f"the input {name!r} has the shape {list(value.shape)}, but the "
                f"stages take {declared}; give that, or split for the other shape"
            )
        for dim, size in zip(declared, value.shape, strict=True):
            if isinstance(dim, str):
                bound[dim] = size
    return bound


def guess_inputs(
    specs: Mapping[str, Spec],
    given: Mapping[str, Any],
    dims: Mapping[str, int],
    seed: int,
) -> Iterator[dict[str, Any]]:
    """Feeds that hold `given` and a made-up value for each other input."""
    bound = _bind(specs, given, dims)
    for guess in _GUESSES[:1] if specs.keys() <= given.keys() else _GUESSES:
        rng = np.random.default_rng(seed)
        shapes = _shapes(specs, bound, guess)
        # What an input such as "input_lengths" most likely measures.
        length = next((s[1] for s in shapes.values() if len(s) > 1), guess.length)
        yield {
            name: given[name]
            if name in given
            else _value(name, spec, shapes[name], length, guess, rng)
            for name, spec in specs.items()
        }
