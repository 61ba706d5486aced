load("//base:defs.bzl", "kerf_py_test")

kerf_py_test(
    name = "cudagraphs_test",
    srcs = glob(["*_test.py"]),
    data = [
        "stand_in.py",
        "//python/kerf/cudagraphs",
        "//tools:accel",
    ],
)
