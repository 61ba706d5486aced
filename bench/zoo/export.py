"""Writes the zoo's missing files to FOLDER/fit and FOLDER/held_out."""

import argparse
import logging
import os
import tempfile
import warnings
from pathlib import Path

import onnx

from bench import models
from bench.zoo import catalog


def _save(source: Path, target: Path) -> None:
    """Copies a model without its stack traces, which name this machine's folders."""
    model = onnx.load(source)
    for node in model.graph.node:
        node.ClearField("doc_string")
        for entry in list(node.metadata_props):
            if entry.key.endswith("stack_trace"):
                node.metadata_props.remove(entry)
    unfinished = target.with_suffix(".tmp")
    unfinished.write_bytes(model.SerializeToString())
    os.replace(unfinished, target)


def _export(name: str, targets: dict[str, Path]) -> None:
    import torch  # Late, as a full cache needs none of these.

    from bench.zoo import architectures, variants

    torch.set_num_threads(1)
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        source = architectures.build(name)
        for variant, target in targets.items():
            _save(variants.write(source, variant, Path(scratch)), target)


def _link(name: str, targets: dict[str, Path]) -> None:
    for variant, target in targets.items():
        source = models.path(name if variant == "published" else f"{name}_{variant}")
        target.unlink(missing_ok=True)
        target.symlink_to(source)


def fill(folder: Path, name: str, variants: list[str]) -> None:
    """Writes those variants of an architecture that the folder lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    targets = {variant: folder / f"{name}.{variant}.onnx" for variant in variants}
    if missing := {v: target for v, target in targets.items() if not target.exists()}:
        is_published = name in catalog.PUBLISHED
        (_link if is_published else _export)(name, missing)


def export(root: Path) -> None:
    for part in (catalog.FIT, catalog.HELD_OUT):
        for name, variants in catalog.architectures(part).items():
            fill(root / part, name, variants)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    export(Path(os.getenv("BUILD_WORKING_DIRECTORY", ""), parser.parse_args().folder))
