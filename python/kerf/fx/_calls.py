"""Says what each call in a graph may do, whatever its kind."""

import importlib
from collections.abc import Callable
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.node import _side_effectful_functions

from kerf.fx._behaviour import (
    ACTS,
    ALIASES,
    ASSERTS,
    DRAWS,
    ONLY_LOOKS,
    ORDERED,
    RESHAPES,
    SWITCHES,
    WRITES_ANYTHING,
    Behaviour,
)
from kerf.fx._flat import fetch_attribute
from kerf.fx._opaque import inspect_callee
from kerf.fx._operators import refine_python_operator, rule_for, rule_for_method


class Describer:
    """Gives the Behaviour of the nodes of one module."""

    def __init__(
        self, module: GraphModule, graph_flags: Callable[[GraphModule], int]
    ) -> None:
        """`graph_flags` says what a call of a nested graph may do."""
        self._module, self._graph_flags = module, graph_flags
        self._callees: dict[int, Behaviour] = {}
        self._registered = set(map(id, _side_effectful_functions))

    def is_suspect(self, target: Any) -> bool:
        """False if no call of `target` has an effect, `out=` aside."""
        rule = rule_for(target)
        return (
            rule is None
            or rule.may_have_effects
            or not rule.is_known
            or self._is_registered(target)
        )

    def _is_registered(self, target: Any) -> bool:
        if id(target) in self._registered:
            return True
        # Custom operators declare their effects to torch.library.
        is_custom = (
            isinstance(target, torch._ops.OperatorBase) and target.namespace != "aten"
        )
        return is_custom and _has_declared_effect(target)

    def _callee(self, callee: Any) -> Behaviour:
        if id(callee) not in self._callees:
            self._callees[id(callee)] = inspect_callee(callee, self._graph_flags)
        known = self._callees[id(callee)]
        return Behaviour(known.flags, state=known.state)

    def state_of(self, value: Any) -> list[torch.Tensor]:
        """The tensors in an attribute that is a module or a container."""
        is_holder = isinstance(value, (torch.nn.Module, list, tuple, dict))
        return self._callee(value).state if is_holder else []

    def describe(self, node: Node) -> Behaviour:
        target = node.target
        if node.op == "call_module":
            return self._callee(fetch_attribute(self._module, target))
        if isinstance(target, torch._ops.HigherOrderOperator):
            return self._higher_order(node)
        rule = rule_for_method(target) if node.op == "call_method" else rule_for(target)
        behaviour = self._callee(target) if rule is None else rule.apply(node)
        if behaviour.flags & (ASSERTS | (0 if rule is None else SWITCHES)):
            return behaviour
        if rule is None or not rule.is_known:
            self._add_the_unknown(node, behaviour)
        elif getattr(target, "__module__", None) in ("_operator", "builtins"):
            refine_python_operator(node, behaviour)
        elif self._is_registered(target):
            behaviour.flags |= ACTS
        return behaviour

    def _add_the_unknown(self, node: Node, behaviour: Behaviour) -> None:
        """Assumes the worst that the call itself gives grounds for."""
        self._add_bodies(node, behaviour)
        if node.kwargs.get("inplace") or "out" in node.kwargs:
            behaviour.flags |= WRITES_ANYTHING
        if self._is_registered(node.target):
            behaviour.flags |= DRAWS | ACTS | WRITES_ANYTHING
        elif not node.users and not behaviour.flags & ORDERED:
            # It is there for some effect, and nothing says which.
            behaviour.flags |= SWITCHES
        if node.op == "call_method":  # Of some object, whose code is out of sight.
            behaviour.flags |= DRAWS | WRITES_ANYTHING

    def _add_bodies(self, node: Node, behaviour: Behaviour) -> None:
        """A call may run any module that it is given."""
        for source in node.all_input_nodes:
            if source.op != "get_attr":
                continue
            body = fetch_attribute(self._module, source.target)
            if isinstance(body, torch.nn.Module):
                inner = self._callee(body)
                behaviour.flags |= inner.flags & ~ONLY_LOOKS
                behaviour.state = behaviour.state + inner.state

    def _higher_order(self, node: Node) -> Behaviour:
        behaviour = Behaviour(ALIASES)
        name = node.target.name()
        if "mutation" in name:
            behaviour.flags |= WRITES_ANYTHING
        if self._is_registered(node.target):
            behaviour.flags |= ACTS
        self._add_bodies(node, behaviour)
        for argument in node.args:
            if isinstance(argument, torch._ops.OpOverload):
                # The wrappers that make writes functional do so on copies.
                kept = DRAWS if "functionalized" in name else ORDERED | RESHAPES
                behaviour.flags |= self._callee(argument).flags & kept
        return behaviour


def _has_declared_effect(op: Any) -> bool:
    effects = importlib.import_module("torch._higher_order_ops.effects")
    if hasattr(effects, "_get_effect"):
        return effects._get_effect(op) is not None
    return op in effects.SIDE_EFFECTS  # In older releases of torch.
