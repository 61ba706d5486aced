# Joins a graph, profiles and the partitioner: `kerf partition`.
load("//base:defs.bzl", "kerf_cc_test")

package(default_visibility = ["//visibility:private"])

proto_library(
    name = "comparison_proto",
    srcs = ["comparison.proto"],
    visibility = ["//stored:__pkg__"],
    deps = ["//partition:report_proto"],
)

cc_proto_library(
    name = "comparison_cc_proto",
    deps = [":comparison_proto"],
)

cc_library(
    name = "model_flags",
    srcs = ["model_flags.cc"],
    hdrs = ["model_flags.h"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        "//graph:overrides",
        "//tools/cli:flags",
    ],
)

cc_library(
    name = "request",
    srcs = ["request.cc"],
    hdrs = ["request.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":model_flags",
        "//base:text",
        "//graph:overrides",
        "//partition:report_cc_proto",
        "//tools/cli:flags",
        "//tools/objective",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

cc_library(
    name = "policy",
    srcs = ["policy.cc"],
    hdrs = ["policy.h"],
    deps = [
        ":request",
        "//accel/profiles:catalog",
        "//accel/profiles:profile",
        "//base:file",
        "//base:status_macros",
        "//base:suggest",
        "//base:text_file",
        "//graph",
        "//graph:op_traits",
        "//graph:walk",
        "//partition:plan",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "verdicts",
    srcs = ["verdicts.cc"],
    hdrs = ["verdicts.h"],
    deps = [
        ":policy",
        "//accel/profiles:profile",
        "//accel/profiles:verdict",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//partition:plan",
        "//partition/grouping:groups",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/container:node_hash_map",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "planner",
    srcs = ["planner.cc"],
    hdrs = ["planner.h"],
    deps = [
        ":policy",
        ":request",
        ":verdicts",
        "//base:status_macros",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//partition:plan",
        "//partition/grouping:groups",
        "//tools/objective",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_library(
    name = "fallbacks",
    srcs = ["fallbacks.cc"],
    hdrs = ["fallbacks.h"],
    deps = [
        ":planner",
        ":verdicts",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//partition:plan",
        "//partition:report_cc_proto",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "describe",
    srcs = ["describe.cc"],
    hdrs = ["describe.h"],
    deps = [
        ":fallbacks",
        ":planner",
        ":verdicts",
        "//accel/profiles:profile",
        "//base:text",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//graph:type",
        "//graph:walk",
        "//graph:weights",
        "//partition:partitioner",
        "//partition:plan",
        "//partition:report_cc_proto",
        "//partition/boundary",
        "//partition/grouping:groups",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "binding",
    srcs = ["binding.cc"],
    hdrs = ["binding.h"],
    deps = [
        "//base:text",
        "//graph",
        "//graph:overrides",
        "//graph:type",
        "//graph:walk",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "what_if",
    srcs = ["what_if.cc"],
    hdrs = ["what_if.h"],
    deps = [
        ":binding",
        ":planner",
        ":verdicts",
        "//base:status_macros",
        "//base:suggest",
        "//graph",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "advice",
    srcs = ["advice.cc"],
    hdrs = ["advice.h"],
    deps = [
        ":describe",
        ":planner",
        ":verdicts",
        ":what_if",
        "//base:status_macros",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//partition:plan",
        "//partition:report_cc_proto",
        "//partition/boundary",
        "//partition/fixes",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "advice_test",
    deps = [
        ":advice",
        ":testing",
        "//partition:report_cc_proto",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

cc_library(
    name = "report",
    srcs = ["report.cc"],
    hdrs = ["report.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        ":advice",
        ":binding",
        ":describe",
        ":planner",
        ":policy",
        ":request",
        ":what_if",
        "//base:file",
        "//base:status_macros",
        "//graph",
        "//graph:fingerprint",
        "//graph:overrides",
        "//graph:type",
        "//graph:walk",
        "//partition:report_cc_proto",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "report_test",
    deps = [
        ":report",
        ":testing",
        "//partition:report_cc_proto",
    ],
)

cc_library(
    name = "text_report",
    srcs = ["text_report.cc"],
    hdrs = ["text_report.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//base:text",
        "//partition:report_cc_proto",
        "//tools/cli:style",
        "//tools/render:phrases",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

kerf_cc_test(
    name = "text_report_test",
    deps = [
        ":testing",
        ":text_report",
        "//partition:report_cc_proto",
        "//tools/render:phrases",
        "@com_google_absl//absl/strings:str_format",
    ],
)

cc_library(
    name = "compare",
    srcs = ["compare.cc"],
    hdrs = ["compare.h"],
    deps = [
        ":comparison_cc_proto",
        ":report",
        ":request",
        ":text_report",
        "//accel/profiles:catalog",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//partition:report_cc_proto",
        "//tools/cli:style",
        "//tools/render:phrases",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "main",
    srcs = ["main.cc"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        ":binding",
        ":compare",
        ":comparison_cc_proto",
        ":report",
        ":request",
        ":text_report",
        "//base:status_macros",
        "//graph",
        "//graph:load",
        "//graph:overrides",
        "//partition:report_cc_proto",
        "//tools/cli:style",
        "//tools/cli:tool",
        "//tools/render:formats",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    deps = [
        ":binding",
        ":report",
        ":request",
        "//base:status_macros",
        "//base:testing",
        "//graph",
        "//graph:overrides",
        "//graph:text_form",
        "//partition:report_cc_proto",
        "//tools/cli:flags",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)
