"""What modules and the user's own functions may do, judged from their code.

They have no schema, so their bytecode is searched for anything that could write,
draw or act. That errs towards keeping order, but it is no proof: see docs/fx.md.
"""

import dis
import functools
import importlib.util
import inspect
import math
import sys
from collections import deque
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import torch
from torch import nn
from torch.fx import GraphModule

from kerf.fx._behaviour import (
    ACTS,
    ALIASES,
    ASSERTS,
    DRAWS,
    KEEPS,
    OBSERVES,
    ONLY_LOOKS,
    ORDERED,
    SWITCHES,
    WRITES_ANYTHING,
    WRITES_INPUTS,
    WRITES_STATE,
    Behaviour,
)
from kerf.fx._operators import (
    STORING_METHODS,
    is_in_place_name,
    rule_for,
    rule_for_name,
)

# An object to look into, and the names in the code that reached it.
_Lead = tuple[Any, frozenset[str]]

# Past this many objects, a callee is taken to do everything.
_MAX_OBJECTS = 2000
_EVERYTHING = ORDERED | WRITES_ANYTHING | ALIASES | KEEPS

_STORES = ("STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "STORE_GLOBAL")
_UPDATES = ("DELETE_SUBSCR", "INPLACE_")
# Code runs these methods of an object without naming them.
_UNNAMED = frozenset({"__call__", "forward", "__enter__", "__exit__", "__getitem__"})
_SCRIPTED = (torch.jit.ScriptFunction, torch.ScriptMethod)
_SCRIPT_FLAGS = WRITES_ANYTHING | DRAWS | ALIASES
_ACTIONS = {"print", "open", "write", "next", "send", "put"}
_PYTHON_DRAWS = {"random", "randrange", "choice", "shuffle", "sample", "rsample"}
_MAY_RETURN_INPUT = (
    nn.Identity,
    nn.Flatten,
    nn.Unflatten,
    nn.Sequential,
    nn.modules.dropout._DropoutNd,
)


def _name_flags(name: str) -> int:
    if name in _ACTIONS:
        return ACTS
    # A module that is made within a call may draw as it is built, or as it runs.
    if name in _PYTHON_DRAWS or inspect.isclass(vars(nn).get(name)):
        return DRAWS
    if name in STORING_METHODS or name == "setattr":
        return WRITES_ANYTHING | ACTS | KEEPS
    rule = rule_for_name(name)
    if is_in_place_name(name) or is_in_place_name(f"__{name}__"):
        return WRITES_ANYTHING | ACTS | (rule.flags & DRAWS)
    writes = WRITES_INPUTS | WRITES_STATE if rule.may_write else 0
    return writes | (rule.flags & (DRAWS | SWITCHES))


def _place_of_inplace(function: Any) -> float:
    """How many arguments a call passes before it reaches `inplace` by position."""
    parameters = function.__code__.co_varnames if inspect.isfunction(function) else ()
    return parameters.index("inplace") if "inplace" in parameters else math.inf


@functools.lru_cache(maxsize=1024)
def _most_arguments(code: CodeType) -> float:
    calls = [
        math.inf if step.opname == "CALL_FUNCTION_EX" else step.arg or 0
        for step in dis.get_instructions(code)
        if step.opname.startswith("CALL") and "INTRINSIC" not in step.opname
    ]
    return max(calls, default=0)


def _custom_operators(names: frozenset[str]) -> list[Any]:
    """Those that code with these names may reach as torch.ops.SPACE.NAME."""
    return [
        getattr(getattr(torch.ops, space), name)
        for space in (sorted(names - {"aten"}) if "ops" in names else ())
        for name in sorted(names)
        if space.isascii()
        and name.isascii()
        and torch._C._jit_get_schemas_for_operator(f"{space}::{name}")
    ]


@functools.lru_cache(maxsize=1024)
def _scan(code: CodeType) -> tuple[int, frozenset[str]]:
    """The flags that `code` shows by itself, and the names that it uses."""
    flags, names = 0, set(code.co_names)
    most_arguments = _most_arguments(code)
    for name in code.co_names:
        flags |= _name_flags(name)
        if _place_of_inplace(vars(nn.functional).get(name)) < most_arguments:
            flags |= WRITES_ANYTHING  # As in F.relu(x, flag).
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            inner_flags, inner_names = _scan(constant)
            flags |= inner_flags
            names |= inner_names
        elif isinstance(constant, tuple) and {"out", "inplace", "max_norm"} & {
            *constant
        }:
            flags |= WRITES_ANYTHING
    for step in dis.get_instructions(code):
        if step.opname.startswith(_STORES) or (
            step.opname == "STORE_DEREF" and step.argval in code.co_freevars
        ):
            flags |= WRITES_ANYTHING | ACTS | KEEPS
        elif step.opname.startswith(_UPDATES) or (
            step.opname == "BINARY_OP" and step.argrepr.endswith("=")
        ):
            flags |= WRITES_ANYTHING | ACTS
    return flags, frozenset(names)


@functools.lru_cache(maxsize=1024)
def _imports(code: CodeType) -> list[str]:
    """The modules that `code` imports as it runs, with a dot for each level up."""
    steps = [s for s in dis.get_instructions(code) if s.opname != "EXTENDED_ARG"]
    found = [
        "." * steps[i - 2].argval + step.argval
        for i, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]
    inner = (c for c in code.co_consts if isinstance(c, CodeType))
    return found + [name for c in inner for name in _imports(c)]


def _is_stock(module: nn.Module) -> bool:
    owner = getattr(module.forward, "__module__", None) or ""
    return owner.startswith("torch.nn.modules.")


def _stock_flags(module: nn.Module) -> int:
    flags = ALIASES if isinstance(module, _MAY_RETURN_INPUT) else 0
    is_dropout = isinstance(module, nn.modules.dropout._DropoutNd)
    if getattr(module, "inplace", False) and (module.training or not is_dropout):
        flags |= WRITES_INPUTS | ALIASES
    if getattr(module, "max_norm", None) is not None:
        flags |= WRITES_STATE
    if isinstance(module, (nn.FractionalMaxPool2d, nn.FractionalMaxPool3d)):
        flags |= DRAWS
    if module.training:
        rate = module.p if is_dropout else getattr(module, "dropout", 0)
        if isinstance(module, nn.RReLU) or (isinstance(rate, (int, float)) and rate):
            flags |= DRAWS
        if getattr(module, "track_running_stats", False):
            flags |= WRITES_STATE
    return flags


class _Inspection:
    def __init__(self, graph_flags: Callable[[GraphModule], int]) -> None:
        self._graph_flags = graph_flags
        self.behaviour = Behaviour()
        # Functions that are reached under other names may be those of any call.
        self._first_inplace, self._longest_call = math.inf, 0.0

    def finish(self) -> Behaviour:
        if self._first_inplace < self._longest_call:
            self.behaviour.flags |= WRITES_ANYTHING
        return self.behaviour

    def visit(self, item: Any, names: frozenset[str]) -> Iterator[_Lead]:
        """Notes what `item` does, and yields what it may use in turn.

        `names` are those in the code that reached it, and so may be its members.
        """
        if isinstance(item, torch.Tensor):
            self.behaviour.state.append(item)
        elif isinstance(item, nn.Module):
            yield from self._visit_module(item, names)
        elif isinstance(item, functools.partial):
            if item.keywords.get("inplace") or "out" in item.keywords:
                self.behaviour.flags |= WRITES_ANYTHING
            parts = (item.func, *item.args, *item.keywords.values())
            yield from ((part, names) for part in parts)
        elif isinstance(item, (list, tuple, dict, deque)):
            values = item.values() if isinstance(item, dict) else item
            yield from ((value, names) for value in values)
        elif isinstance(item, _SCRIPTED):
            self.behaviour.flags |= _SCRIPT_FLAGS
        elif inspect.ismethod(item) and isinstance(item.__func__, FunctionType):
            yield item.__func__, names
            yield item.__self__, _scan(item.__func__.__code__)[1]
        elif hasattr(item, "__wrapped__") and not isinstance(item, FunctionType):
            yield item.__wrapped__, names
        elif _is_library_call(item) and (rule := rule_for(item)):
            self.behaviour.flags |= rule.flags & ORDERED
            self.behaviour.flags |= WRITES_ANYTHING if rule.may_write else 0
            self._first_inplace = min(self._first_inplace, _place_of_inplace(item))
        elif isinstance(item, FunctionType):
            yield from self._visit_function(item)
        elif inspect.isbuiltin(item):
            self.behaviour.flags |= _name_flags(item.__name__)
            yield item.__self__, frozenset()
        elif not (isinstance(item, ModuleType) and _is_library(item.__name__)):
            yield from _members(item, names | _UNNAMED)

    def _visit_function(self, function: FunctionType) -> Iterator[_Lead]:
        flags, names = _scan(function.__code__)
        self.behaviour.flags |= flags | ALIASES | OBSERVES
        self._longest_call = max(self._longest_call, _most_arguments(function.__code__))
        used = [function.__globals__.get(name) for name in sorted(names)]
        for name in _imports(function.__code__):
            package = function.__globals__.get("__package__")
            name = importlib.util.resolve_name(name, package)
            used.append(sys.modules.get(name))
            if name not in sys.modules and not _is_library(name):
                self.behaviour.flags |= _EVERYTHING
        used += [*(function.__defaults__ or ()), *_custom_operators(names)]
        used += (function.__kwdefaults__ or {}).values()
        for cell in function.__closure__ or ():
            try:
                used.append(cell.cell_contents)
            except ValueError:  # Not assigned yet.
                continue
        yield from ((item, names) for item in used)

    def _visit_module(
        self, module: nn.Module, names: frozenset[str]
    ) -> Iterator[_Lead]:
        self.behaviour.state += module.parameters(recurse=False)
        self.behaviour.state += module.buffers(recurse=False)
        hooks = [*module._forward_pre_hooks.values(), *module._forward_hooks.values()]
        for hook in hooks:
            # torch's own hooks, such as spectral_norm's, update the weights.
            self.behaviour.flags |= WRITES_STATE | ALIASES
            yield hook, names
        if isinstance(module, GraphModule):
            self.behaviour.flags |= self._graph_flags(module) | ALIASES
            self.behaviour.state += [*module.parameters(), *module.buffers()]
            return
        yield from ((child, frozenset()) for child in module.children())
        if getattr(module, "_is_impure", False):
            self.behaviour.flags |= ACTS
        if isinstance(module, torch.jit.ScriptModule):
            self.behaviour.flags |= _SCRIPT_FLAGS
        elif not _is_stock(module):
            yield module.forward, names
        # Even a forward() of its own may call up to that of a stock class.
        self.behaviour.flags |= _stock_flags(module)
        yield from _members(module, names)


def _is_library_call(item: Any) -> bool:
    """Methods are read instead: torch has modules that keep state, as observers do."""
    return callable(item) and not (
        isinstance(item, FunctionType) and item.__code__.co_varnames[:1] == ("self",)
    )


def _is_library(module: str) -> bool:
    return module.partition(".")[0] in ("torch", "numpy", "math", "operator")


def _members(owner: Any, names: frozenset[str]) -> Iterator[_Lead]:
    """Looks without running a property. Covers each class that super() may reach."""
    classes = owner.__mro__ if isinstance(owner, type) else type(owner).__mro__
    spaces: list[Any] = [
        vars(cls)
        for cls in classes
        if not cls.__module__.startswith(
            ("torch.nn.modules.", "torch.autograd", "torch.fx", "builtins")
        )
    ]
    if not isinstance(owner, type):
        spaces.append(getattr(owner, "__dict__", {}))
    for space in spaces:
        for name in sorted(names & space.keys()):
            member = space[name]
            if isinstance(member, property):
                member = member.fget
            elif isinstance(member, (staticmethod, classmethod)):
                member = member.__func__
            yield member, names
            if isinstance(member, FunctionType):
                yield owner, _scan(member.__code__)[1]


def inspect_callee(callee: Any, graph_flags: Callable[[GraphModule], int]) -> Behaviour:
    """The flags and state of a module or function, whatever its arguments."""
    if type(callee).__name__ == "GuardsFn":  # An export's check of its shapes.
        return Behaviour(ASSERTS | ONLY_LOOKS)
    inspection = _Inspection(graph_flags)
    behaviour = inspection.behaviour
    if not isinstance(callee, nn.Module):
        behaviour.flags |= ALIASES | OBSERVES
    pending: list[_Lead] = [(callee, frozenset())]
    seen: dict[tuple[int, frozenset[str]], Any] = {}  # Keeps each id in use.
    while pending:
        item, names = pending.pop()
        if item is None or isinstance(item, (int, float, str)):
            continue
        key = (id(item), frozenset() if isinstance(item, FunctionType) else names)
        if key in seen:
            continue
        seen[key] = item
        try:
            pending += inspection.visit(item, names)
        except Exception:  # Some proxy objects raise when they are looked at.
            return Behaviour(_EVERYTHING, state=behaviour.state)
        if len(seen) > _MAX_OBJECTS:
            return Behaviour(_EVERYTHING, state=behaviour.state)
    return inspection.finish()
