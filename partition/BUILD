# Verdicts in, a plan out. Python loads the algorithms in-process, so only
# :partitioner and the report may need more than the standard library.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

cc_library(
    name = "plan",
    hdrs = ["plan.h"],
    visibility = ["//visibility:public"],
    deps = [
        "//graph:topology",
    ],
)

cc_library(
    name = "checker",
    srcs = ["checker.cc"],
    hdrs = ["checker.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":plan",
        "//graph:topology",
    ],
)

kerf_cc_test(
    name = "checker_test",
    deps = [
        ":checker",
        ":plan",
        ":testing",
        "//graph:topology",
    ],
)

cc_library(
    name = "fewest",
    srcs = ["fewest.cc"],
    hdrs = ["fewest.h"],
    visibility = ["//python/core:__pkg__"],
    deps = [
        ":plan",
        "//graph:topology",
    ],
)

kerf_cc_test(
    name = "fewest_test",
    deps = [
        ":fewest",
        ":plan",
        ":testing",
        "//graph:topology",
    ],
)

cc_library(
    name = "order_list",
    srcs = ["order_list.cc"],
    hdrs = ["order_list.h"],
)

kerf_cc_test(
    name = "order_list_test",
    deps = [
        ":order_list",
    ],
)

cc_library(
    name = "merger",
    srcs = ["merger.cc"],
    hdrs = ["merger.h"],
    deps = [
        ":order_list",
        ":plan",
        "//graph:topology",
    ],
)

kerf_cc_test(
    name = "merger_test",
    deps = [
        ":merger",
        ":plan",
        ":testing",
        "//graph:topology",
    ],
)

cc_library(
    name = "connected",
    srcs = ["connected.cc"],
    hdrs = ["connected.h"],
    visibility = ["//python/core:__pkg__"],
    deps = [
        ":merger",
        ":plan",
        "//graph:topology",
    ],
)

kerf_cc_test(
    name = "connected_test",
    deps = [
        ":connected",
        ":plan",
        ":testing",
        "//graph:topology",
    ],
)

cc_library(
    name = "labels",
    hdrs = ["labels.h"],
    visibility = [
        "//partition/boundary:__pkg__",
        "//partition/explain:__pkg__",
        "//partition/objectives:__pkg__",
    ],
    deps = ["//graph:topology"],
)

cc_library(
    name = "contraction",
    srcs = ["contraction.cc"],
    hdrs = ["contraction.h"],
    visibility = [
        "//partition/objectives:__pkg__",
        "//partition/split:__pkg__",
    ],
    deps = [
        ":checker",
        ":labels",
        ":merger",
        ":plan",
        "//graph:topology",
    ],
)

cc_library(
    name = "min_nodes",
    srcs = ["min_nodes.cc"],
    hdrs = ["min_nodes.h"],
    visibility = [
        "//cudagraphs/planning:__pkg__",
        "//partition/objectives:__pkg__",
    ],
    deps = [
        ":plan",
        "//graph:topology",
    ],
)

cc_library(
    name = "partitioner",
    srcs = ["partitioner.cc"],
    hdrs = ["partitioner.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":checker",
        ":connected",
        ":contraction",
        ":fewest",
        ":min_nodes",
        ":plan",
        "//base:status_macros",
        "//graph:topology",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "partitioner_test",
    deps = [
        ":partitioner",
        ":plan",
        ":testing",
        "//graph:topology",
    ],
)

cc_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    visibility = [
        "//bench/core:__pkg__",
        "//partition/objectives:__pkg__",
    ],
    deps = [
        ":plan",
        "//graph:topology",
    ],
)

proto_library(
    name = "report_proto",
    srcs = ["report.proto"],
    visibility = [
        "//partition/fix:__pkg__",
        "//python/tests/split:__pkg__",
        "//stored:__pkg__",
    ],
)

cc_proto_library(
    name = "report_cc_proto",
    visibility = [
        "//fuzz:__pkg__",
        "//partition/cost:__pkg__",
        "//partition/explain:__pkg__",
        "//partition/fix:__pkg__",
        "//partition/render:__pkg__",
        "//partition/split:__pkg__",
        "//tools:__pkg__",
        "//tools/cli:__pkg__",
    ],
    deps = [":report_proto"],
)

proto_library(
    name = "comparison_proto",
    srcs = ["comparison.proto"],
    visibility = ["//stored:__pkg__"],
    deps = [":report_proto"],
)

cc_proto_library(
    name = "comparison_cc_proto",
    visibility = [
        "//partition/explain:__pkg__",
        "//partition/render:__pkg__",
    ],
    deps = [":comparison_proto"],
)

cc_library(
    name = "helps",
    hdrs = ["helps.h"],
    visibility = [
        "//partition/explain:__pkg__",
        "//partition/render:__pkg__",
    ],
    deps = [":report_cc_proto"],
)

cc_library(
    name = "baseline",
    srcs = ["baseline.cc"],
    hdrs = ["baseline.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":report_cc_proto",
        "//base:text",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

kerf_cc_test(
    name = "baseline_test",
    deps = [
        ":baseline",
        ":report_cc_proto",
    ],
)
