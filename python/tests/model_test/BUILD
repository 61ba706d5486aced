# Tests of kerf_model_test. Those that must fail are manual, and failures_test runs them.
load("//base:defs.bzl", "kerf_py_test")
load("//bazel:model_test.bzl", "kerf_model_test")

genrule(
    name = "export",
    srcs = ["make_model.py"],
    outs = [
        "exported/model.onnx",
        "exported/model.data",
        "elsewhere/model.data",
    ],
    cmd = "$(location @kerf_python//:python) $< $(OUTS)",
    tools = ["@kerf_python//:python"],
)

[genrule(
    name = "plan_on_" + name,
    srcs = [
        "chain.txt",
        "static.textproto",
        "//tools:partition",
    ],
    outs = [name + ".json"],
    cmd = "$(location //tools:partition) $(location chain.txt) --format=json --backend=%s >$@" % backend,
    tags = ["manual"],  # A cross build cannot run the tool.
) for name, backend in {
    "coreml": "coreml",
    "static": "$(location static.textproto)",
}.items()]

PASS = {
    "at_the_limit": dict(
        backend = "static.textproto",
        max_partitions = 2,
        min_offload = 80,
    ),
    "better_than_baseline": dict(
        baseline = "static.json",
        backend = "coreml",
    ),
    "further_flags": dict(
        args = ["'--supported=Add|Mul'"],
        backend = "//python/tests/model_test:static.textproto",
        max_partitions = 1,
    ),
    "second_back_end": dict(
        backend = [
            ":static.textproto",
            "coreml",
        ],
        min_offload = 100,
    ),
    "weights_beside": dict(
        backend = "static.textproto",
        min_offload = 100,
        model = "exported/model.onnx",
        weights = ["exported/model.data"],
    ),
    "weights_elsewhere": dict(
        backend = "static.textproto",
        min_offload = 100,
        model = "exported/model.onnx",
        weights = ["elsewhere/model.data"],
    ),
}

FAIL = {
    "first_back_end_wins": dict(
        backend = "static.textproto,coreml",
        max_partitions = 1,
    ),
    "too_little_offloaded": dict(
        backend = "static.textproto",
        min_offload = 80.5,
    ),
    "too_many_partitions": dict(
        backend = "static.textproto",
        max_partitions = 1,
    ),
    "unknown_back_end": dict(
        backend = "corml",
        max_partitions = 1,
    ),
    "weights_left_out": dict(
        backend = "static.textproto",
        min_offload = 100,
        model = "exported/model.onnx",
    ),
    "worse_than_baseline": dict(
        baseline = "coreml.json",
        backend = "static.textproto",
    ),
}

[kerf_model_test(
    name = name + "_test",
    baseline = given.get("baseline"),
    args = given.get("args"),
    backend = given["backend"],
    max_partitions = given.get("max_partitions"),
    min_offload = given.get("min_offload"),
    model = given.get("model", "chain.txt"),
    tags = ["python"] + (["manual"] if name in FAIL else []),
    weights = given.get("weights", []),
) for name, given in (PASS | FAIL).items()]

kerf_py_test(
    name = "failures_test",
    size = "small",
    data = [name + "_test" for name in FAIL] + ["weights_elsewhere_test"],
)
