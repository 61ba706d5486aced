load("//base:defs.bzl", "kerf_py_test")

kerf_py_test(
    name = "random_test",
    data = [
        "optimiser.py",
        "//accel/runtimes:show",
        "//python/tests/split:support",
    ],
)

filegroup(
    name = "random_models",
    srcs = [
        "optimiser.py",
        "random_test.py",
    ],
    visibility = ["//fuzz:__pkg__"],
)

kerf_py_test(
    name = "zoo_test",
    data = [
        "optimiser.py",
        "//accel/runtimes:show",
        "//bench/zoo:models",
        "//python/kerf:base",
        "//tools:partition",
    ],
)
