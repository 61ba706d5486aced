# Plans capture with no GPU: what breaks it, the pieces, and the batch sizes.
load("//base:defs.bzl", "kerf_cc_test")

cc_library(
    name = "sizes",
    srcs = ["sizes.cc"],
    hdrs = ["sizes.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools/capturing:__pkg__",
    ],
)

kerf_cc_test(
    name = "sizes_test",
    deps = [":sizes"],
)

cc_library(
    name = "histogram",
    srcs = [
        "histogram.cc",
        "histogram_header.cc",
    ],
    hdrs = [
        "histogram.h",
        "histogram_header.h",
    ],
    visibility = [
        "//fuzz:__pkg__",
        "//tools/capturing:__pkg__",
    ],
    deps = [
        ":sizes",
        "//base:status_macros",
        "//base:text",
        "//base:text_file",
        "@com_google_absl//absl/algorithm:container",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

kerf_cc_test(
    name = "histogram_test",
    deps = [
        ":histogram",
        ":sizes",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "rules",
    srcs = ["rules.cc"],
    hdrs = ["rules.h"],
    deps = [
        "//cudagraphs:capture_plan_cc_proto",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//graph:type",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "input_symbols",
    srcs = ["input_symbols.cc"],
    hdrs = ["input_symbols.h"],
    deps = [
        "//graph",
        "//graph:type",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "placement",
    srcs = ["placement.cc"],
    hdrs = ["placement.h"],
    deps = [
        ":rules",
        "//graph",
        "//graph:topology",
        "//graph:type",
    ],
)

cc_library(
    name = "hazards",
    srcs = ["hazards.cc"],
    hdrs = ["hazards.h"],
    deps = [
        ":input_symbols",
        ":placement",
        ":rules",
        "//cudagraphs:capture_plan_cc_proto",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//graph:type",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "planner",
    srcs = ["planner.cc"],
    hdrs = ["planner.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools/capturing:__pkg__",
    ],
    deps = [
        ":hazards",
        ":input_symbols",
        ":placement",
        ":rules",
        "//base:status_macros",
        "//base:suggest",
        "//base:text",
        "//cudagraphs:capture_plan_cc_proto",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//partition:min_nodes",
        "//partition:partitioner",
        "//partition:plan",
        "//partition/grouping:groups",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

# Also tests the four libraries before it, as text in and text out.
kerf_cc_test(
    name = "planner_test",
    deps = [
        ":planner",
        "//cudagraphs:capture_plan_cc_proto",
        "//graph",
        "//graph:testing",
        "@com_google_absl//absl/strings",
    ],
)
