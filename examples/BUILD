load("//base:defs.bzl", "kerf_py_binary")

package(default_visibility = ["//:__subpackages__"])

MODELS = [
    "bert_base.onnx",
    "padded_cnn.onnx",
    "resnet50.onnx",
    "tiny_qwen2.onnx",
]

exports_files(MODELS + ["export.py"])

filegroup(
    name = "models",
    srcs = MODELS,
)

kerf_py_binary(name = "export")

exports_files(["tiny_cnn.pt2"])

kerf_py_binary(name = "export_tiny_cnn")

kerf_py_binary(name = "make_padded_cnn")

# All that the docs' commands read. tiny_qwen2.onnx is qwen2.dynamo.onnx of
# //bench/zoo:export.
filegroup(
    name = "files",
    srcs = glob([
        "*.csv",
        "*.onnx",
        "*.pt2",
        "*.txt",
        "environment_reports/*",
    ]),
)
