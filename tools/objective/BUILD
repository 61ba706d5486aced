# Joins a graph's sizes and the profiles' device figures to the objectives: see
# docs/objectives.md. python/tests/objectives tests the whole.
load("//base:defs.bzl", "kerf_cc_test")

package(default_visibility = ["//visibility:private"])

cc_library(
    name = "shapes",
    srcs = ["shapes.cc"],
    hdrs = ["shapes.h"],
    deps = [
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "//graph:type",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "shapes_test",
    deps = [
        ":shapes",
        "//graph",
        "//graph:testing",
    ],
)

cc_library(
    name = "work",
    srcs = ["work.cc"],
    hdrs = ["work.h"],
    deps = [
        ":shapes",
        "//graph",
        "//graph:op_traits",
        "//graph:topology",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "work_test",
    deps = [
        ":shapes",
        ":work",
        "//graph",
        "//graph:testing",
    ],
)

cc_library(
    name = "figures",
    srcs = ["figures.cc"],
    hdrs = ["figures.h"],
    deps = [
        ":work",
        "//accel/profiles:profile_cc_proto",
        "//base:suggest",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "figures_test",
    deps = [
        ":figures",
        "//accel/profiles:profile_cc_proto",
    ],
)

cc_library(
    name = "node_times",
    srcs = ["node_times.cc"],
    hdrs = ["node_times.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        "//base:file",
        "//base:status_macros",
        "//base:text",
        "//base:text_file",
        "//graph",
        "//graph:topology",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@simdjson",
    ],
)

cc_library(
    name = "sizes",
    srcs = ["sizes.cc"],
    hdrs = ["sizes.h"],
    deps = [
        ":shapes",
        "//graph",
        "//graph:topology",
        "//graph:weights",
        "//partition/objectives:values",
        "//partition/objectives:weight_cap",
    ],
)

cc_library(
    name = "cost_model",
    srcs = ["cost_model.cc"],
    hdrs = ["cost_model.h"],
    deps = [
        ":figures",
        ":node_times",
        ":shapes",
        ":sizes",
        ":work",
        "//accel/profiles:profile_cc_proto",
        "//base:suggest",
        "//base:text",
        "//graph",
        "//graph:topology",
        "//partition:plan",
        "//partition:report_cc_proto",
        "//partition/objectives:costs",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "objective",
    srcs = ["objective.cc"],
    hdrs = ["objective.h"],
    visibility = ["//tools:__subpackages__"],
    deps = [
        ":cost_model",
        ":figures",
        ":node_times",
        ":shapes",
        ":sizes",
        "//accel/profiles:profile",
        "//accel/profiles:profile_cc_proto",
        "//base:status_macros",
        "//graph",
        "//graph:topology",
        "//graph:weights",
        "//partition:partitioner",
        "//partition:plan",
        "//partition:report_cc_proto",
        "//partition/objectives:bytes",
        "//partition/objectives:latency",
        "//partition/objectives:values",
        "//partition/objectives:weight_cap",
        "//tools/cli:flags",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)
