"""What torch's own operators, functions and tensor methods do to their arguments.

Schemas say most of it. graph/ops has what they leave out of operators, and the
tables here what is particular to Python.
"""

import functools
import inspect
import operator
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.fx import Node

from kerf.fx import _core
from kerf.fx._behaviour import (
    ACTS,
    ALIASES,
    ASSERTS,
    DRAWS,
    ONLY_LOOKS,
    ORDERED,
    RESHAPES,
    SWITCHES,
    WRITES_INPUTS,
    Behaviour,
    example_value,
    nodes_in,
)

_ASSERTION = re.compile(
    r"_assert|sym_constrain_range|_check($|_is_size|_with|_tensor_all|_value|_index)"
    r"|_linalg_check_errors"
)
_MODE_SWITCH = re.compile(
    r"_*(set|enter|exit|push|pop|enable|disable)_(?!$)|.*_nesting$|_sdpa_kernel"
    r"|use_deterministic_algorithms|_saved_tensors_hooks_"
)
# Python functions that draw, or reseed, with no operator of the same name.
_RANDOM = re.compile(
    r"dropout|gumbel_softmax|fractional_max_pool|multi_head_attention_forward"
    r"|_lowrank|lobpcg|seed|rng_state|(uniform|normal|orthogonal|sparse)_$"
)
# A composite operator may hand back its argument, as dropout does outside
# training. These never do.
_ALWAYS_NEW = re.compile(
    r"linear|conv(\dd|_transpose|olution)|norm$|pool|softmax|matmul|loss|embedding"
    r"|attention|upsample|interpolate|^(pad|concat|concatenate|[hv]?stack|where|item"
    r"|sum|mean|std|var|max|min|argsort|sort|one_hot|outer|tile|repeat_interleave"
    r"|gather|scatter|index_select|cumsum|prelu|rrelu|selu|relu6|square|(var|std)_mean"
    r"|new_\w+|\w+_like)$"
)
# Harmless, though they have no operator.
_PLAIN_FUNCTION = re.compile(
    r"((as_)?tensor|asarray|get|keys|items)$|(is|get|_log_api)_"
)
_ANNOTATED = ("aten", "prims", "profiler", "streams")
_AUGMENTED = (
    "add and concat floordiv lshift matmul mod mul or pow rshift sub truediv xor div"
)
_IN_PLACE_OPERATORS = {f"i{name}" for name in _AUGMENTED.split()}
_CONTAINER_WRITES = {"setitem", "delitem", "setattr", "delattr"}
_KNOWN_BUILTINS = re.compile(
    r"abs|all|any|divmod|(get|has|set|del)attr|isinstance|len|max|min|pow|round|sum"
)
# Joining or repeating sequences keeps their elements.
_SEQUENCE_OPERATORS = (operator.add, operator.iadd, operator.mul, operator.concat)
STORING_METHODS = {"append", "extend", "insert", "update", "setdefault"}
_CONTAINER_METHODS = STORING_METHODS | {"pop", "remove", "clear"}
# What torch's functions also call `self`, after NumPy.
_NAMES_OF_SELF = ("input", "x", "a", "x1")


class _Traits(NamedTuple):
    """What Kerf's operator table says, whether or not a schema admits it."""

    aliases: bool
    keeps_statistics: bool
    measures: bool


def _traits(name: str) -> _Traits:
    """Functions, methods and other libraries' operators go by ATen's names."""
    return _Traits(*_core.traits(f"aten.{name}"))


def _is_shape_query(name: str) -> bool:
    return name in ("ndim", "shape", "dtype", "device", "len") or _traits(name).measures


def is_in_place_name(name: str) -> bool:
    if name.startswith("__"):
        return name.strip("_") in _IN_PLACE_OPERATORS | _CONTAINER_WRITES
    return name.endswith("_") or name in _CONTAINER_METHODS


@dataclass
class Signature:
    """One way to call an operator."""

    name: str
    flags: int = 0
    # The position, None if keyword-only, and the default of each parameter.
    parameters: dict[str, tuple[int | None, Any]] = field(default_factory=dict)
    written: list[str] = field(default_factory=list)
    shared: list[str] = field(default_factory=list)
    keeps_statistics: bool = False
    is_known: bool = True  # False if nothing but the name was there to go by.

    def argument(self, node: Node, name: str, absent: Any = None) -> Any:
        if name not in self.parameters:
            return absent
        position, default = self.parameters[name]
        if position is not None and position < len(node.args):
            return node.args[position]
        if position == 0 and name not in node.kwargs:
            name = next((n for n in _NAMES_OF_SELF if n in node.kwargs), name)
        return node.kwargs.get(name, default)

    def _is_off(self, node: Node, *names: str) -> bool:
        values = (self.argument(node, name) for name in names)
        return any(isinstance(value, (int, float)) and not value for value in values)

    def add_to(self, behaviour: Behaviour, node: Node) -> None:
        flags, written = self.flags, self.written
        if flags & DRAWS and (
            self._is_off(node, "train", "training", "dropout_p", "dropout")
            or (self.name.startswith("dropout") and self._is_off(node, "p"))
        ):
            flags &= ~DRAWS
        if self.keeps_statistics and not self._is_off(
            node, "training", "use_input_stats"
        ):
            written = [*written, "running_mean", "running_var"]
        if "weight" in self.parameters and self.argument(node, "max_norm") is not None:
            written = [*written, "weight"]
        shared = [*self.shared, *self.written]
        if self.argument(node, "inplace"):
            first = next(iter(self.parameters))
            written, shared = [*written, first], [*shared, first]
        behaviour.flags |= flags
        for name in written:
            if targets := nodes_in(self.argument(node, name)):
                behaviour.written += targets
                is_out = self.parameters[name][0] is None
                behaviour.flags |= RESHAPES if is_out else 0
        for name in shared:
            behaviour.shared += nodes_in(self.argument(node, name))

    @property
    def may_have_effects(self) -> bool:
        """Leaving aside `out=`, which has to be spelled out."""
        positional_writes = (self.parameters[n][0] is not None for n in self.written)
        return bool(
            self.flags & (ORDERED | ASSERTS)
            or any(positional_writes)
            or self.keeps_statistics
            or "inplace" in self.parameters
            or "max_norm" in self.parameters
        )


class Semantics:
    """All that one target can do: the union over its signatures."""

    def __init__(self, signatures: list[Signature], takes_out: bool) -> None:
        self.signatures = signatures
        self.is_known = all(s.is_known for s in signatures)
        self.may_have_effects = any(s.may_have_effects for s in signatures)
        # Whether keyword arguments can name tensors to write to.
        self.takes_out = takes_out or any(s.written for s in signatures)
        # Whether some call writes with no keyword to say so.
        self.may_write = any(
            s.keeps_statistics or (s.written and s.may_have_effects) for s in signatures
        )
        self.flags = functools.reduce(operator.or_, (s.flags for s in signatures), 0)

    def apply(self, node: Node) -> Behaviour:
        behaviour = Behaviour()
        for signature in self.signatures:
            signature.add_to(behaviour, node)
        if self.takes_out and (out := nodes_in(node.kwargs.get("out"))):
            behaviour.written += out
            behaviour.shared += out
            behaviour.flags |= RESHAPES
        if not all(s.flags & ONLY_LOOKS for s in self.signatures):
            behaviour.flags &= ~ONLY_LOOKS
        elif len(node.all_input_nodes) > 1:  # A tensor may stand for an integer.
            behaviour.read = nodes_in((node.args[1:], node.kwargs))
        return behaviour


def _in_dispatcher(op: Any) -> bool:
    """False for TorchScript's list and number overloads, such as aten.sort.int."""
    return bool(torch._C._dispatch_has_kernel(op.name()))


def _from_schema(op: Any) -> Signature:
    schema = op._schema
    namespace, name = schema.name.split("::")
    tags = {tag.name for tag in op.tags}
    result = Signature(name, keeps_statistics=_traits(name).keeps_statistics)
    for position, argument in enumerate(schema.arguments):
        place = None if argument.kwarg_only else position
        result.parameters[argument.name] = (place, argument.default_value)
        if argument.alias_info is not None:
            is_write = argument.alias_info.is_write
            (result.written if is_write else result.shared).append(argument.name)

    composite = _in_dispatcher(op) and torch._C._dispatch_has_kernel_for_dispatch_key(
        op.name(), "CompositeImplicitAutograd"
    )
    if _is_shape_query(name) and namespace == "aten":
        result.flags |= ONLY_LOOKS
    elif result.written:
        if "inplace_view" in tags or name.startswith(("resize", "set_")):
            result.flags |= RESHAPES | ALIASES
    elif result.shared:
        # reshape, contiguous and their like copy when they cannot view. Autograd
        # refuses a write to the base of a list of views, so none may pass one.
        many = any(isinstance(r.type, torch.ListType) for r in schema.returns)
        if namespace == "aten" and not (composite or many or name == "lift_fresh"):
            result.flags |= ONLY_LOOKS
    elif _traits(name).aliases or (
        composite and "pointwise" not in tags and not _ALWAYS_NEW.search(name)
    ):
        result.flags |= ALIASES

    if "nondeterministic_seeded" in tags or "generator" in result.parameters:
        result.flags |= DRAWS
    if _ASSERTION.match(name):
        result.flags |= ASSERTS
    elif namespace == "streams":
        result.flags |= SWITCHES
    elif (
        not (schema.returns or result.written)
        or "c10d" in namespace  # Ranks must make their collectives in one order.
        or namespace == "profiler"
    ):
        result.flags |= ACTS
    # Extensions often leave the annotations out.
    looks_in_place = not schema.returns or is_in_place_name(name)
    if looks_in_place and not result.written and namespace not in _ANNOTATED:
        result.flags |= WRITES_INPUTS | RESHAPES | ALIASES
    return result


def _overloads(packet: Any) -> list[Signature]:
    overloads = [getattr(packet, name) for name in packet.overloads()]
    return [_from_schema(op) for op in overloads if _in_dispatcher(op)]


@functools.cache
def _aten_overloads(name: str) -> list[Signature]:
    packet = None if name.startswith("__") else getattr(torch.ops.aten, name, None)
    return _overloads(packet) if isinstance(packet, torch._ops.OpOverloadPacket) else []


def _python_parameters(function: Any) -> dict[str, tuple[int | None, Any]]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # It is no function, or wraps one in C++.
        return {}
    return {
        p.name: (
            None if p.kind is p.KEYWORD_ONLY else position,
            None if p.default is p.empty else p.default,
        )
        for position, p in enumerate(parameters)
    }


def _from_python(function: Any, name: str) -> Signature:
    """For a function with a signature of its own, or with no operator behind it."""
    result = Signature(name, keeps_statistics=_traits(name).keeps_statistics)
    result.parameters = _python_parameters(function) or {"self": (0, None)}
    first = next(iter(result.parameters))

    overloads = _aten_overloads(name)
    module = getattr(function, "__module__", None) or ""
    result.is_known = bool(
        overloads
        or module in ("torch", "torch.functional", "torch.nn.functional")
        or (hasattr(torch.Tensor, name) and "hook" not in name)
        or _PLAIN_FUNCTION.match(name)
    )
    for overload in overloads:
        result.flags |= overload.flags & ~ONLY_LOOKS
        result.flags |= ALIASES if overload.shared else 0
    if _is_shape_query(name):
        result.flags = ONLY_LOOKS
    elif is_in_place_name(name):
        result.written.append(first)
        result.flags |= 0 if overloads else RESHAPES | ALIASES
    elif not overloads and not _ALWAYS_NEW.search(name):
        result.flags |= ALIASES

    if _ASSERTION.match(name):
        result.flags = ASSERTS
    elif module.startswith("torch.distributed"):
        result.flags |= ACTS
    elif _RANDOM.search(name):
        result.flags |= DRAWS
    elif name in ("backward", "grad", "synchronize", "__enter__", "__exit__") or (
        not overloads and _MODE_SWITCH.match(name)
    ):
        result.flags |= SWITCHES
    return result


def _from_operator_module(name: str) -> Signature:
    result = Signature(name, parameters={"self": (0, None)})
    if name in _IN_PLACE_OPERATORS | _CONTAINER_WRITES:
        result.written.append("self")
    return result


@functools.cache
def rule_for_name(name: str) -> Semantics:
    """For a tensor method, or a function that torch implements in C++."""
    if name.startswith("__") and name.strip("_") in _IN_PLACE_OPERATORS:
        return Semantics([_from_operator_module(name.strip("_"))], takes_out=False)
    overloads = _aten_overloads(name)
    return Semantics(overloads or [_from_python(None, name)], takes_out=True)


@functools.cache
def rule_for_method(name: str) -> Semantics:
    """An operator that is no method of tensors says nothing of other objects'."""
    if _aten_overloads(name) and not hasattr(torch.Tensor, name):
        return Semantics([Signature(name, ALIASES, is_known=False)], takes_out=False)
    return rule_for_name(name)


def unwrap_operator(target: Any) -> Any:
    """ExecuTorch's operators wrap torch's. Any other target is returned as it is."""
    wrapped = getattr(target, "_op", None)
    kinds = (torch._ops.OpOverload, torch._ops.OpOverloadPacket)
    return wrapped if isinstance(wrapped, kinds) else target


def _make_rule(target: Any) -> Semantics | None:
    if isinstance(target, torch._ops.OpOverload):
        return Semantics([_from_schema(target)], takes_out=False)
    if isinstance(target, torch._ops.OpOverloadPacket):
        return Semantics(_overloads(target), takes_out=False)
    if not inspect.isroutine(target) or inspect.ismethod(target):
        return None
    name = getattr(target, "__name__", "")
    owner = getattr(target, "__objclass__", target)  # For Tensor.add_.
    module = getattr(owner, "__module__", None) or ""
    if module in ("_operator", "math") or (
        module == "builtins" and _KNOWN_BUILTINS.fullmatch(name)
    ):
        return Semantics([_from_operator_module(name)], takes_out=False)
    if module.partition(".")[0] != "torch":
        return None
    if inspect.isfunction(target):
        return Semantics([_from_python(target, name)], takes_out=True)
    return rule_for_name(name)


# By id(). Each entry keeps its target alive, so that no other can take the id.
_rules: dict[int, tuple[Any, Semantics]] = {}
_MAX_CACHED_RULES = 10_000


def rule_for(target: Any) -> Semantics | None:
    """None for a callable that is not torch's or Python's own."""
    if entry := _rules.get(id(target)):
        return entry[1]
    rule = _make_rule(unwrap_operator(target))
    if rule is not None:
        if len(_rules) >= _MAX_CACHED_RULES:
            _rules.clear()
        _rules[id(target)] = (target, rule)
    return rule


def refine_python_operator(node: Node, behaviour: Behaviour) -> None:
    """Settles the operators whose meaning depends on the types of their operands."""
    target, args = node.target, node.args
    if not args:
        return
    first = nodes_in(args[0])
    if target is operator.getitem:
        behaviour.shared += first
        # An index of plain numbers and slices gives a view; any other, a copy.
        index = args[1] if isinstance(args[1], tuple) else args[1:]
        if not nodes_in(index) and not any(
            isinstance(i, (list, tuple, bool)) for i in index
        ):
            behaviour.flags |= ONLY_LOOKS
    elif target is len or (target is getattr and _is_shape_query(str(args[1]))):
        behaviour.flags |= ONLY_LOOKS
    elif target is operator.setitem:
        if not (first and isinstance(example_value(first[0]), torch.Tensor)):
            behaviour.flags |= RESHAPES | ALIASES
    elif target in (setattr, delattr, operator.delitem):
        behaviour.flags |= RESHAPES | ALIASES
    elif target is operator.pos or target.__module__ == "builtins":
        behaviour.flags |= 0 if target in (abs, pow, round) else ALIASES
    elif target in _SEQUENCE_OPERATORS and any(map(_is_sequence, args)):
        behaviour.flags |= ALIASES | RESHAPES


def _is_sequence(argument: Any) -> bool:
    if not isinstance(argument, Node):
        return isinstance(argument, (list, tuple))
    # A slice is what it was cut from, and an untyped input may be a list.
    source = argument
    while (
        source.target is operator.getitem
        and isinstance(source.args[0], Node)
        and isinstance(source.args[1], slice)
    ):
        source = source.args[0]
    example = example_value(source)
    if isinstance(example, (list, tuple)):
        return True
    if source.op == "placeholder":
        return source is not argument and example is None
    name = str(getattr(source.target, "__name__", source.target))
    return name.startswith(("split", "chunk", "unbind", "tensor_split"))
