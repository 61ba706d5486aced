"""Rewrites generated.inc from the schemas of the installed onnx and torch.

./bazelw run //graph/ops:generate
"""

import json
import os
import pathlib
from collections import defaultdict

import onnx
import torch

_WINDOWED = ("AveragePool", "Conv", "ConvInteger", "ConvTranspose", "LpPool", "MaxPool")
# Defaults that ONNX states in prose, and how operators behaved before an attribute
# existed: (operator, attribute, since, value).
_UNDECLARED = [
    *((op, "dilations", 1, 1) for op in (*_WINDOWED, "QLinearConv")),
    *((op, "strides", 1, 1) for op in (*_WINDOWED, "QLinearConv")),
    *((op, "pads", 1, 0) for op in (*_WINDOWED, "QLinearConv")),
    ("ConvTranspose", "output_padding", 1, 0),
    ("Resize", "coordinate_transformation_mode", 10, "asymmetric"),
    ("Resize", "nearest_mode", 10, "floor"),
    ("RoiAlign", "coordinate_transformation_mode", 10, "output_half_pixel"),
]


def _default(op: str, name: str, since: int, value: object) -> str:
    values = value if isinstance(value, list) else [value]
    numbers = [f"{item:.9g}" for item in values if isinstance(item, (int, float))]
    words = [
        json.dumps(item.decode() if isinstance(item, bytes) else item)
        for item in values
        if not isinstance(item, (int, float))
    ]
    lists = ", ".join("{" + ", ".join(items) + "}" for items in (numbers, words))
    return f'{{"{op}", "{name}", {since}, {lists}}},'


def _onnx() -> tuple[list[str], list[str]]:
    revisions = defaultdict(list)
    declared: dict[str, set[str]] = defaultdict(set)
    defaults: dict[str, dict[str, list[tuple[int, object]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for op, name, since, undeclared in _UNDECLARED:
        defaults[op][name].append((since, undeclared))
    schemas = onnx.defs.get_all_schemas_with_history()
    for schema in sorted(schemas, key=lambda s: s.since_version):
        if schema.domain:
            continue
        revisions[schema.name].append(schema.since_version)
        # An attribute that became an input has no default from then on.
        for name in declared[schema.name] - set(schema.attributes):
            if name in defaults[schema.name]:
                defaults[schema.name][name].append((schema.since_version, []))
        declared[schema.name] = set(schema.attributes)
        for name, attribute in schema.attributes.items():
            if attribute.default_value.type:
                value = onnx.helper.get_attribute_value(attribute.default_value)
                history = defaults[schema.name][name]
                if not history or history[-1][1] != value:
                    history.append((schema.since_version, value))
    rows = [
        f'{{"{op}", 0, Opsets({{{", ".join(map(str, revisions[op]))}}})}},'
        for op in sorted(revisions)
    ]
    return rows, [
        _default(op, name, since, value)
        for op in sorted(revisions)
        for name, history in sorted(defaults[op].items())
        for since, value in history
    ]


def _traits(schema: torch._C.FunctionSchema) -> set[str]:
    space, name = schema.name.split("::")
    packet = getattr(getattr(torch.ops, space), name)
    op = getattr(packet, schema.overload_name or "default")
    traits = {"kDraws"} if torch.Tag.nondeterministic_seeded in op.tags else set()
    alias = schema.arguments[0].alias_info if schema.arguments else None
    if alias is not None and not alias.is_write:
        traits.add("kAliasesFirst")
        # A composite operator, such as reshape, may copy when it cannot view.
        if not torch._C._dispatch_has_kernel_for_dispatch_key(
            op.name(), "CompositeImplicitAutograd"
        ):
            traits.add("kNoKernel")
    return traits


def _aten() -> tuple[list[str], list[str]]:
    traits: dict[str, set[str]] = defaultdict(set)
    defaults: dict[tuple[str, str], object] = {}
    # Where overloads differ, the default overload comes first and wins.
    schemas = torch._C._jit_get_all_schemas()
    for schema in sorted(schemas, key=lambda s: s.overload_name):
        op = schema.name.replace("::", ".")
        if not op.startswith(("aten.", "prims.")) or not torch._C._dispatch_has_kernel(
            f"{schema.name}.{schema.overload_name}".rstrip(".")
        ):
            continue
        traits[op] |= _traits(schema)
        if op.startswith("prims.") or "backward" in op or "_foreach" in op:
            continue
        for argument in schema.arguments:
            kind = str(argument.real_type).removeprefix("Optional[").rstrip("]")
            is_enum = kind in ("ScalarType", "Layout", "MemoryFormat")
            if argument.default_value not in (None, []) and not is_enum:
                defaults.setdefault((op, argument.name), argument.default_value)
    rows = [
        f'{{"{op}", {" | ".join(sorted(traits[op])) or 0}}},' for op in sorted(traits)
    ]
    return rows, [_default(*key, 0, defaults[key]) for key in sorted(defaults)]


def _array(declaration: str, entries: list[str]) -> list[str]:
    lines = (" ".join(entries[i : i + 6]) for i in range(0, len(entries), 6))
    return [f"constexpr {declaration}[] = {{", *lines, "};"]


def main() -> None:
    rows, defaults = (a + b for a, b in zip(_onnx(), _aten(), strict=True))
    lines = [
        f"// Written by generate.py from onnx {onnx.__version__} and torch "
        f"{torch.__version__}. Sorted by name.",
        f"constexpr int64_t kNewestOpset = {onnx.defs.onnx_opset_version()};",
        *_array("Schema kSchemas", rows),
        *_array("Default kDefaults", defaults),
        "",
    ]
    root = pathlib.Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", "."))
    (root / "graph/ops/generated.inc").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
