"""Reads manifest.json, which partition/split/manifest.proto describes."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from kerf._tools import KerfError

SCHEMA_VERSION = 1

# Fixed, named or unknown.
Extent = int | str | None


@dataclass(frozen=True)
class Stage:
    file: str
    path: Path
    backend: str
    inputs: list[str]
    outputs: list[str]


@dataclass(frozen=True)
class Pipeline:
    """What it takes to run the stages, from a manifest of any release."""

    inputs: list[str]
    outputs: list[str]
    stages: list[Stage]
    # Of the inputs of the model that was split, after --dim and --shape.
    shapes: dict[str, list[Extent]]
    # Of that model, if the manifest tells.
    model_outputs: list[str] | None

    def spent(self) -> list[list[str]]:
        """For each stage, the values that no later one reads, outputs apart."""
        last = {
            name: index
            for index, stage in enumerate(self.stages)
            for name in (*stage.inputs, *stage.outputs)
        }
        for name in self.outputs:
            last.pop(name, None)
        spent: list[list[str]] = [[] for _ in self.stages]
        for name, index in last.items():
            spent[index].append(name)
        return spent


def read_manifest(where: str | os.PathLike[str]) -> Pipeline:
    """`where` is a manifest or its folder. Checks that the stages are there."""
    path = Path(where)
    if path.is_dir():
        path /= "manifest.json"
    try:
        with path.open(encoding="utf-8-sig") as file:
            document = json.load(file)
        if document["schema_version"] > SCHEMA_VERSION:
            raise KerfError(
                f"{path} has schema_version {document['schema_version']}, and this "
                f"Kerf reads up to {SCHEMA_VERSION}; upgrade Kerf, or split again"
            )
        # An older manifest lacks these. Only one stage can be an extracted part.
        model_outputs = document["model"].get(
            "outputs", document["outputs"] if len(document["stages"]) > 1 else None
        )
        manifest = Pipeline(
            list(document["inputs"]),
            list(document["outputs"]),
            [
                Stage(
                    stage["file"],
                    path.parent / stage["file"],
                    stage["backend"],
                    list(stage["inputs"]),
                    list(stage["outputs"]),
                )
                for stage in document["stages"]
            ],
            {
                value["name"]: [d.get("size", d.get("name")) for d in value["dims"]]
                for value in document["model"]["inputs"]
            },
            None if model_outputs is None else list(model_outputs),
        )
        _check(manifest, path)
    except OSError as error:
        raise KerfError(
            f"cannot read {path}: {error.strerror}; name a folder that kerf split wrote"
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise KerfError(
            f"{path} is no manifest ({fault}); name a folder that kerf split wrote"
        ) from error
    return manifest


def _check(manifest: Pipeline, path: Path) -> None:
    known = set(manifest.inputs)

    def require(names: list[str], reader: str) -> None:
        for name in names:
            if name not in known:
                raise KerfError(
                    f"{path}: {reader} {name!r}, which nothing before it gives; "
                    "split the model again"
                )

    for stage in manifest.stages:
        if not stage.path.is_file():
            raise KerfError(f"the stage {stage.path} is missing; split the model again")
        require(stage.inputs, f"{stage.file} takes")
        known.update(stage.outputs)
    require(manifest.outputs, "the result has")
