load("//base:defs.bzl", "kerf_py_binary", "kerf_py_test")

kerf_py_test(
    name = "check_test",
    data = [
        "faults/sitecustomize.py",
        "//python/kerf/onnx",
        "//python/tests/split:support",
        "//tools:kerf",
    ],
)

# Asks the real back ends, from an environment that it makes on first use.
kerf_py_binary(
    name = "providers",
    data = ["//python/tests/split:support"],
)
