"""Writes an FX graph in the text form of graph/text_form.h, for the tools to read.

It follows the .pt2 reader, so that a graph reads the same by either road. In
particular a call whose tuple only getitems read has one output for each element,
named after its getitem, and those getitems are no nodes.
"""

import operator
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node

from kerf._tools import KerfError
from kerf.fx._behaviour import nodes_in
from kerf.fx._effects import Effects
from kerf.fx._flat import FlatGraph, fetch_attribute, qualified_name
from kerf.fx._operators import unwrap_operator
from kerf.fx._types import (
    dtype_name,
    is_sequence,
    quoted,
    recorded_value,
    spelled,
    type_text,
)

_MAX_NESTING = 32
_ENUMERATIONS = (torch.memory_format, torch.layout, torch.device)
_WRAPPERS = ("higher_order.wrap", "higher_order.invoke_subgraph")


@dataclass(frozen=True)
class TextForm:
    text: str
    # For each call in the top-level graph, the node that stands for it in the
    # text: itself, or the producer of a getitem that became an output.
    written_as: dict[Node, Node]


def _function_name(target: Any) -> str:
    target = unwrap_operator(target)
    if target is operator.getitem:
        return "getitem"
    if isinstance(target, torch._ops.HigherOrderOperator):
        return f"higher_order.{target.name()}"
    name = qualified_name(target) or type(target).__name__
    return (
        name[1:] if name.startswith("_operator.") else name.removeprefix("torch.ops.")
    )


def operator_name(module: GraphModule, node: Node) -> str:
    """As in aten.add.Tensor, operator.add, torch.relu, Tensor.view and nn.Conv2d."""
    if node.op == "call_method":
        return f"Tensor.{node.target}"
    if node.op == "call_module":
        return f"nn.{type(fetch_attribute(module, node.target)).__name__}"
    return _function_name(node.target)


def _scalar_text(value: Any) -> str | None:
    if isinstance(value, int):
        return str(int(value)) if -(2**63) <= value < 2**63 else None
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, str):
        return quoted(value)
    if isinstance(value, torch.dtype):
        return quoted(dtype_name(value))
    if isinstance(value, _ENUMERATIONS):
        return quoted(str(value).removeprefix("torch."))
    if isinstance(value, torch._ops.OperatorBase):
        return quoted(_function_name(value))
    return None


def _attribute_text(value: Any) -> str:
    if not isinstance(value, (list, tuple)):
        return _scalar_text(value) or "_"
    items = [_scalar_text(item) or "_" for item in value]
    if "_" in items or len({item.startswith('"') for item in items}) > 1:
        return "_"
    return f"[{', '.join(items)}]"


def _named_arguments(node: Node) -> Iterator[tuple[str, Any]]:
    """In the order of the signature, where there is one."""
    schema = getattr(unwrap_operator(node.target), "_schema", None)
    names = (
        [a.name for a in schema.arguments]
        if isinstance(schema, torch.FunctionSchema)
        else []
    )
    for position, value in enumerate(node.args):
        yield names[position] if position < len(names) else f"arg{position}", value
    order = {name: position for position, name in enumerate(names)}
    for name in sorted(node.kwargs, key=lambda name: order.get(name, len(order))):
        yield name, node.kwargs[name]


def _unpacked(node: Node) -> dict[int, Node] | None:
    """The getitem of each element, if that is all that reads the node's tuple."""
    value = recorded_value(node)
    if not is_sequence(value) or any(map(is_sequence, value)):
        return None
    by_index = {
        user.args[1]: user
        for user in node.users
        if user.target is operator.getitem
        and isinstance(user.args[1], int)
        and 0 <= user.args[1] < len(value)
    }
    return by_index if len(by_index) == len(node.users) else None


def _typed(name: str, value: Any) -> str:
    text = type_text(value)
    return spelled(name) if text is None else f"{spelled(name)}: {text}"


class _Writer:
    """Writes one graph or body."""

    def __init__(
        self, module: GraphModule, weights: Collection[str], fold: bool, depth: int
    ) -> None:
        if depth > _MAX_NESTING:
            raise KerfError(f"graphs nest past the limit of {_MAX_NESTING}")
        self._module, self._weights = module, weights
        self._fold, self._depth = fold, depth
        self._flat = FlatGraph(module.graph)
        self._flat.check_sorted()
        self._effects = Effects(module, self._flat)
        self._after = self._effects.after()
        self._constant: set[str] = set()
        self._varying: set[Node] = set()  # Certainly no constants.
        self.written_as: dict[Node, Node] = {}

    def lines(self) -> Iterator[str]:
        for position, node in enumerate(self._flat.nodes):
            if node.op == "output":
                names = (
                    spelled(n.name) for n in nodes_in(node.args) if not self._body(n)
                )
                yield f"return {', '.join(names)}"
            elif node.op in ("placeholder", "get_attr"):
                if not self._body(node):
                    yield self._source(node, position)
            else:
                self._note_whether_it_varies(node)
                if node not in self.written_as:
                    yield from self._call(node, position)

    def _note_whether_it_varies(self, node: Node) -> None:
        # The size of a tensor that varies may yet fold.
        is_size = isinstance(recorded_value(node), (int, torch.SymInt))
        if not is_size and not self._varying.isdisjoint(node.all_input_nodes):
            self._varying.add(node)

    def _body(self, node: Node) -> GraphModule | None:
        value = node.op == "get_attr" and fetch_attribute(self._module, node.target)
        return value if isinstance(value, GraphModule) else None

    def _source(self, node: Node, position: int) -> str:
        value = recorded_value(node)
        if value is None and node.op == "get_attr":
            value = fetch_attribute(self._module, node.target)
        source = "input()"
        if position not in self._effects.written and (
            node.op == "get_attr"
            or node.name in self._weights
            or isinstance(value, torch.nn.Parameter)
        ):
            self._constant.add(node.name)
            is_operand = self._depth > 0 and node.op == "placeholder"
            source = "input() constant" if is_operand else "weight()"
        else:
            self._varying.add(node)
        return f"{_typed(node.name, value)} = {source}"

    def _outputs(self, node: Node) -> str:
        value, getitems = recorded_value(node), _unpacked(node)
        if getitems is None:
            has_result = node.users or type_text(value) or "val" not in node.meta
            return _typed(node.name, value) if has_result else "()"
        self.written_as.update(dict.fromkeys(getitems.values(), node))
        outputs = [
            _typed(getitems[i].name if i in getitems else f"{node.name}.{i}", item)
            for i, item in enumerate(value)
        ]
        return ", ".join(outputs) or "()"

    def _arguments(self, node: Node) -> str:
        places, attributes = [], []
        for name, value in _named_arguments(node):
            if not nodes_in(value):
                places.append("_")
                if value is not None:
                    attributes.append(f"{spelled(name)}={_attribute_text(value)}")
                continue
            items = value if isinstance(value, (list, tuple)) else [value]
            for item in items:
                read = [spelled(n.name) for n in nodes_in(item) if not self._body(n)]
                places += read or ["_"]
        return ", ".join(places + attributes)

    def _call(self, node: Node, position: int) -> Iterator[str]:
        self.written_as[node] = node
        op = operator_name(self._module, node)
        line = f"{self._outputs(node)} = {quoted(op)}({self._arguments(node)})"
        line += f" @{spelled(node.name)}"
        # As zeros() is before add_(). Folded and copied, it would lose the write.
        is_scratch = position in self._effects.written and node not in self._varying
        if position in self._effects.impure or is_scratch or not self._fold:
            line += " impure"
        calls = (n for n in self._after.get(node, ()) if n.op != "get_attr")
        earlier = dict.fromkeys(map(self.written_as.__getitem__, calls))
        if earlier:
            line += f" after({', '.join(spelled(n.name) for n in earlier)})"
        bodies = {n.name: body for n in node.all_input_nodes if (body := self._body(n))}
        if not bodies:
            yield line
            return
        yield line + " {"
        kind = "function " if op.startswith(_WRAPPERS) else ""
        for name, body in bodies.items():
            yield f"  {kind}{spelled(name)} {{"
            inner = _Writer(
                body,
                self._constant_operands(node, op, body),
                self._fold,
                self._depth + 1,
            )
            yield from (f"    {line}" for line in inner.lines())
            yield "  }"
        yield "}"

    def _constant_operands(self, node: Node, op: str, body: GraphModule) -> set[str]:
        """The body's inputs that are weights. Operands come last in the call."""
        is_loop = op != "higher_order.cond" and not op.startswith(_WRAPPERS)
        operands = nodes_in(node.args[-1:] if is_loop else node.args)
        inputs = [n for n in body.graph.nodes if n.op == "placeholder"]
        pairs = zip(reversed(inputs), reversed(operands), strict=False)
        return {inner.name for inner, outer in pairs if outer.name in self._constant}


def to_text_form(
    module: GraphModule, weights: Collection[str] = (), fold: bool = True
) -> TextForm:
    """Nodes and values keep their FX names.

    Args:
        module: the graph, with types in `meta` where they are known.
        weights: the placeholders that hold weights. What get_attr gives is a
            weight too, and nothing is if the graph writes to it.
        fold: whether the tools may take what is computed from weights alone for
            a constant.
    """
    writer = _Writer(module, weights, fold, depth=0)
    return TextForm("\n".join(["dialect aten", *writer.lines(), ""]), writer.written_as)
