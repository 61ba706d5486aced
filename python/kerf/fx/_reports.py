"""Runs `kerf partition` on FX graphs: for reports, and for a profile's verdicts."""

import json
import os
import tempfile
import warnings
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node
from torch.fx.passes.operator_support import OperatorSupportBase

from kerf._tools import KerfError, run_tool, spell_flags
from kerf.fx._text_form import TextForm, operator_name, to_text_form


def run_partition(
    form: TextForm, options: Mapping[str, Any], refused: Iterable[Node] | None = None
) -> str:
    """What the tool prints. `refused` are the nodes that a support test rejects."""
    with tempfile.TemporaryDirectory(prefix="kerf-") as folder:
        model, verdicts = Path(folder, "graph"), Path(folder, "verdicts")
        model.write_text(form.text, encoding="utf-8")
        if refused is not None:
            names = (f"{n.name}\n" for n in refused if n == form.written_as.get(n))
            verdicts.write_text("".join(names), encoding="utf-8")
            # An empty list would get a warning, and an empty pattern does not.
            flag = {"verdicts": verdicts} if verdicts.stat().st_size else {}
            options = {"unsupported": "", **options, **flag}
        return run_tool("partition", model, *spell_flags(options))


def weights_of(program: ExportedProgram) -> set[str]:
    """The names of the placeholders that hold parameters, buffers and constants."""
    kinds = ("PARAMETER", "BUFFER", "CONSTANT_TENSOR")
    signature = program.graph_signature
    updated = {spec.target for spec in signature.output_specs}
    return {
        spec.arg.name
        for spec in signature.input_specs
        if spec.kind.name in kinds and spec.target not in updated
    }


def explain(model: GraphModule | ExportedProgram, **options: Any) -> str:
    """The report of `kerf partition` on `model`.

    Each keyword is a flag of that command: `backend="xnnpack"`, `connected=True`,
    `unsupported=["aten.sort.*"]`, `dim={"s0": 8}`, `format="json"`.

    Raises:
        KerfError: with the command's message, for a bad option or a failed gate.
    """
    if isinstance(model, ExportedProgram):
        return run_partition(
            to_text_form(model.graph_module, weights_of(model)), options
        )
    if not isinstance(model, GraphModule):
        raise KerfError(
            f"explain() takes a GraphModule or an ExportedProgram, not a "
            f"{type(model).__name__}; call torch.export.export() on it first"
        )
    return run_partition(to_text_form(model), options)


class ProfileSupport(OperatorSupportBase):
    """A support test that answers from a back-end profile.

    A graph is judged whole when it is first asked about, and again if a node has
    changed since.

    Args:
        backend: a shipped profile's name, or a profile file.
        program: the export that the graph is from, which tells its weights from
            its inputs. Rules on constant inputs need that.
        **options: `supported`, `unsupported` and other flags, as for explain().
    """

    def __init__(
        self,
        backend: str | os.PathLike[str],
        program: ExportedProgram | None = None,
        **options: Any,
    ) -> None:
        self.options = {"backend": os.fspath(backend), **options}
        self.weights: Collection[str] = () if program is None else weights_of(program)
        # With each verdict, what the node was when it was judged.
        self._verdicts: dict[Node, tuple[tuple[Any, ...], str | None]] = {}

    def is_node_supported(
        self, submodules: Mapping[str, torch.nn.Module], node: Node
    ) -> bool:
        return self.why_not(node) is None

    def why_not(self, node: Node) -> str | None:
        """The rule that `node` fails; None if it is supported."""
        if not node.op.startswith("call_"):
            return f"{node.op} nodes compute nothing"
        judged = self._verdicts.get(node)
        if judged is None or any(
            a is not b for a, b in zip(judged[0], _state(node), strict=True)
        ):
            self._judge(node.graph.owning_module)
        return self._verdicts[node][1]

    def _report(self, form: TextForm) -> tuple[dict[str, str], list[str]]:
        """Why each fallback is one, and the constants, by name."""
        options = {**self.options, "min_nodes": 0, "format": "json"}
        report = json.loads(run_partition(form, options))
        return {f["node"]: f["detail"] for f in report["fallbacks"]}, report[
            "constants"
        ]

    def _judge(self, module: GraphModule | None) -> None:
        if module is None:
            raise KerfError("the node's graph has no module; wrap it in a GraphModule")
        form = to_text_form(module, self.weights)
        names = (operator_name(module, node) for node in form.written_as)
        if form.written_as and not any(
            name.startswith(("aten.", "higher_order.")) for name in names
        ):
            warnings.warn(
                "profiles name ATen operators, and this graph has none; make it "
                "with torch.export.export()",
                stacklevel=2,
            )
        elif not self.weights and _has_lifted_parameters(module):
            warnings.warn(
                "this graph takes its weights as inputs, so operators that need "
                "constant ones are refused; use ProfileSupport(backend, program)",
                stacklevel=2,
            )
        reasons, constants = self._report(form)
        if constants:
            # The tool does not judge what it folds, but here those nodes stay.
            unfolded, _ = self._report(to_text_form(module, self.weights, fold=False))
            reasons.update((n, unfolded[n]) for n in constants if n in unfolded)
        self._verdicts = {
            node: (_state(node), reasons.get(judged.name))
            for node, judged in form.written_as.items()
        }


def _has_lifted_parameters(module: GraphModule) -> bool:
    """Export names their placeholders p_NAME, and leaves the module none."""
    inputs = module.graph.find_nodes(op="placeholder")
    return not list(module.parameters()) and any(
        node.name.startswith("p_") for node in inputs
    )


def _state(node: Node) -> tuple[Any, ...]:
    return node.target, node.args, node.kwargs, node.meta.get("val")
