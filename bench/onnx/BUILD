load("//base:defs.bzl", "kerf_py_binary")

kerf_py_binary(
    name = "speed",
    data = [
        "//bench:models",
        "//bench/zoo:scoring",
        "//tools:partition",
    ],
)
