"""Runs stages one after another."""

import os
from collections.abc import Mapping
from typing import Any

import onnxruntime as ort

from kerf._tools import KerfError
from kerf.onnx._manifest import read_manifest
from kerf.onnx._runtime import Model, Providers, choose_providers, share_an_arena


class Session:
    """The stages of a split model, loaded and ready to run. Thread-safe.

    Args:
      stages: the folder that `kerf split` wrote, or its manifest.json.
      providers: for each back end in the manifest, an execution provider, a
        (provider, options) pair, or a list of those. The rest run on the CPU.
      options: for every stage's InferenceSession. Without them, the stages share
        one CPU arena, which is registered for the process and lasts as long.

    Attributes:
      inputs: the names that `run` takes.
      outputs: the names that it returns.
    """

    def __init__(
        self,
        stages: str | os.PathLike[str],
        providers: Providers | None = None,
        options: ort.SessionOptions | None = None,
    ) -> None:
        manifest = read_manifest(stages)
        self.inputs = manifest.inputs
        self.outputs = manifest.outputs
        self._stages = manifest.stages
        chosen = choose_providers(providers, [s.backend for s in self._stages])
        if options is None:
            share_an_arena()
            options = ort.SessionOptions()
            options.add_session_config_entry("session.use_env_allocators", "1")
            # Each stage has threads of its own, which would spin in the others' turns.
            options.add_session_config_entry("session.force_spinning_stop", "1")
        self._models = [
            Model(stage.file, str(stage.path), chosen[stage.backend], options)
            for stage in self._stages
        ]
        self._needed = {*self.outputs, *(n for s in self._stages for n in s.inputs)}
        self._spent = manifest.spent()

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the model's outputs by name. Unread inputs may be left out."""
        unknown = [name for name in inputs if name not in self.inputs]
        missing = [n for n in self.inputs if n in self._needed and n not in inputs]
        if unknown or missing:
            fault = "unknown" if unknown else "missing"
            raise KerfError(
                f"the input {(unknown or missing)[0]!r} is {fault}; "
                f"the stages take {self.inputs}"
            )
        values = dict(inputs)
        for index, stage in enumerate(self._stages):
            values |= self._models[index].run(
                stage.outputs, {name: values[name] for name in stage.inputs}
            )
            for name in self._spent[index]:
                del values[name]
        return {name: values[name] for name in self.outputs}
