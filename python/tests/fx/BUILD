load("//base:defs.bzl", "kerf_py_test")

kerf_py_test(
    name = "fx_test",
    srcs = [
        "effects_test.py",
        "fuser_test.py",
        "hidden_effects_test.py",
        "partitioner_test.py",
        "patch_test.py",
        "reports_test.py",
    ],
    data = [
        "programs.py",
        "//python/kerf/fx",
        "//tools:partition",
    ],
)

# Needs ../shared/fx_corpus beside the checkout, so start it with `bazel run`.
kerf_py_test(
    name = "corpus_test",
    data = [
        "//bench/fx:corpus",
        "//python/kerf/fx",
    ],
    tags = ["manual"],
)
