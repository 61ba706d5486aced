load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//base:defs.bzl", "kerf_py_binary", "kerf_py_test")

cc_binary(
    name = "fuzzer",
    testonly = True,
    srcs = ["fuzzer.cc"],
    # libFuzzer needs some coverage to start; --config=asan adds it everywhere.
    copts = ["-fsanitize-coverage=inline-8bit-counters,pc-table"],
    linkopts = ["-fsanitize=fuzzer"],
    deps = [
        "//accel:device_setting",
        "//accel:ipu",
        "//accel:visible_devices",
        "//accel/profiles:catalog",
        "//accel/profiles:profile",
        "//accel/profiles/lists:from_list",
        "//base:file",
        "//base:os",
        "//base:proto_io",
        "//base:status_macros",
        "//base:text",
        "//base:text_file",
        "//base/host:fake_host",
        "//cudagraphs/planning:capture",
        "//cudagraphs/planning:histogram",
        "//cudagraphs/planning:sizes",
        "//envinfo:collect",
        "//envinfo:diff",
        "//envinfo:libraries",
        "//envinfo:redact",
        "//envinfo:torch_build",
        "//graph",
        "//graph:load",
        "//graph:model",
        "//graph:overrides",
        "//graph:proto_form",
        "//graph:text_form",
        "//graph/onnx:model",
        "//graph/pt2:testing",
        "//partition:baseline",
        "//partition:report_cc_proto",
        "//partition/cost:node_times",
        "//partition/explain",
        "//partition/fix",
        "//partition/render",
        "//partition/split",
        "//partition/split:manifest_cc_proto",
        "//partition/split:placement",
        "//partition/split:plan_file",
        "//partition/split:staging",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

DATA = [
    "fx_dump.txt",
    "seeds.py",
    ":fuzzer",
    "//bench:harness",
    "//examples:files",
    "//accel/profiles:data",
    "//python/tests/fix:random_models",
    "//python/tests/runtimes:random_models",
    "//python/tests/split:random_models",
    "//stored:samples",
]

kerf_py_binary(
    name = "fuzz",
    testonly = True,
    data = DATA,
)

kerf_py_test(
    name = "fuzz_test",
    data = DATA + [
        "fuzz.py",
        "//tools:graph",
    ],
)
