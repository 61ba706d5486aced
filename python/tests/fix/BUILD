load("//base:defs.bzl", "kerf_py_test")

RULES_SUPPORT = glob(["cases/*.py"]) + [
    "agreement.py",
    "applier.py",
    "feeds.py",
    "sketch.py",
    "trial.py",
]

kerf_py_test(
    name = "verify_test",
    data = ["//python/tests/split:support"],
)

kerf_py_test(
    name = "rules_test",
    data = RULES_SUPPORT + ["//graph/mend:apply"],
)

kerf_py_test(
    name = "fix_test",
    srcs = [
        "cache_test.py",
        "fix_test.py",
    ],
    data = [
        "//bench/zoo:models",
        "//examples:files",
        "//python/tests/split:support",
        "//tools:fix",
    ],
)

# The models of the rewrites' cases, and the decoders, also seed the fuzzer.
filegroup(
    name = "random_models",
    srcs = RULES_SUPPORT + [
        "cache_test.py",
        "rules_test.py",
        "//python/tests/split:support",
    ],
    visibility = ["//fuzz:__pkg__"],
)
