"""On PYTHONPATH, makes ONNX Runtime do $FAULT for a model in which Sin feeds Cos."""

import os
import time

import onnx
import onnxruntime as ort


def _fail(*_):
    raise RuntimeError("no kernel for \x1b[2J'it'")


_FAULTS = {
    "abort": os.abort,
    "exit": lambda: os._exit(0),
    "hang": lambda: time.sleep(600),
    "raise": _fail,
}


class Faulty(ort.InferenceSession):
    def __init__(self, source, *arguments, **options):
        super().__init__(source, *arguments, **options)
        print("noise on stdout", flush=True)
        load = onnx.load_from_string if isinstance(source, bytes) else onnx.load
        nodes = load(source).graph.node
        sines = {node.output[0] for node in nodes if node.op_type == "Sin"}
        if not any(n.op_type == "Cos" and n.input[0] in sines for n in nodes):
            return
        if os.environ["FAULT"] != "run":
            _FAULTS[os.environ["FAULT"]]()
        elif not hasattr(Faulty, "failed"):  # The next session stands for the CPU.
            Faulty.failed, self.run = True, _fail


ort.InferenceSession = Faulty
