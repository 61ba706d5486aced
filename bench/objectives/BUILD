load("//base:defs.bzl", "kerf_py_binary")

kerf_py_binary(
    name = "corpus_bytes",
    data = [
        "//bench:harness",
        "//bench/fx:corpus",
        "//python/kerf/fx",
    ],
)

kerf_py_binary(
    name = "node_times",
    data = [
        "//bench:models",
        "//python/kerf/onnx",
        "//tools:partition",
    ],
)

kerf_py_binary(
    name = "scaling",
    data = [
        "//bench:harness",
        "//tools:partition",
    ],
)
