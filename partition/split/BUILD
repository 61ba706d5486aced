# Cuts an ONNX model into stages that run. Start at split.h.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")

proto_library(
    name = "manifest_proto",
    srcs = ["manifest.proto"],
    visibility = [
        "//python/tests/split:__pkg__",
        "//stored:__pkg__",
    ],
)

proto_library(
    name = "verdict_proto",
    srcs = ["verdict.proto"],
    visibility = [
        "//python/tests/split:__pkg__",
        "//stored:__pkg__",
    ],
)

cc_proto_library(
    name = "manifest_cc_proto",
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [":manifest_proto"],
)

cc_library(
    name = "plan_file",
    srcs = ["plan_file.cc"],
    hdrs = ["plan_file.h"],
    visibility = [
        "//fuzz:__pkg__",
        "//tools:__subpackages__",
    ],
    deps = [
        "//base:proto_io",
        "//base:status_macros",
        "//base:text_file",
        "//graph:overrides",
        "//partition:report_cc_proto",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "placement",
    srcs = ["placement.cc"],
    hdrs = ["placement.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        "//accel/profiles:cause",
        "//base:status_macros",
        "//base:suggest",
        "//graph",
        "//graph:fingerprint",
        "//graph:topology",
        "//partition:checker",
        "//partition:plan",
        "//partition:report_cc_proto",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "run_order",
    srcs = ["run_order.cc"],
    hdrs = ["run_order.h"],
    deps = [
        "//graph:topology",
        "//partition:plan",
    ],
)

kerf_cc_test(
    name = "run_order_test",
    deps = [
        ":run_order",
        "//graph:topology",
        "//partition:checker",
        "//partition:plan",
    ],
)

cc_library(
    name = "staging",
    srcs = ["staging.cc"],
    hdrs = ["staging.h"],
    visibility = ["//fuzz:__pkg__"],
    deps = [
        ":placement",
        ":run_order",
        "//base:status_macros",
        "//graph",
        "//graph:topology",
        "//graph:type",
        "//graph:walk",
        "//graph/onnx/write:part",
        "//graph/ops:table",
        "//partition:plan",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "staging_test",
    deps = [
        ":placement",
        ":staging",
        "//base:proto_io",
        "//base:status_macros",
        "//graph",
        "//graph:testing",
        "//graph:topology",
        "//partition:report_cc_proto",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "folds",
    srcs = ["folds.cc"],
    hdrs = ["folds.h"],
    deps = [
        ":placement",
        ":staging",
        "//base:status_macros",
        "//graph",
        "//graph:topology",
        "//graph/onnx:model",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status:statusor",
    ],
)

cc_library(
    name = "boundaries",
    srcs = ["boundaries.cc"],
    hdrs = ["boundaries.h"],
    deps = [
        ":staging",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//graph:data_files",
        "//graph:overrides",
        "//graph:topology",
        "//graph:type",
        "//graph/onnx:model",
        "//graph/onnx/write:extract",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
    deps = [
        ":manifest_cc_proto",
        "//base:output",
        "//base:proto_io",
        "//base:text_file",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
        "@com_googlesource_code_re2//:re2",
    ],
)

cc_library(
    name = "write_files",
    srcs = ["write_files.cc"],
    hdrs = ["write_files.h"],
    deps = [
        ":layout",
        "//base:output",
        "//base:status_macros",
        "//graph/onnx:weight_files",
        "//graph/onnx/write:splice",
        "@com_google_absl//absl/status",
    ],
)

kerf_cc_test(
    name = "write_files_test",
    deps = [
        ":write_files",
        "//base:file",
        "//graph/onnx:model_file",
        "//graph/onnx:weight_files",
        "@com_google_absl//absl/strings",
        "@onnx",
    ],
)

cc_library(
    name = "split",
    srcs = ["split.cc"],
    hdrs = ["split.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":balance",
        ":boundaries",
        ":folds",
        ":layout",
        ":manifest_cc_proto",
        ":placement",
        ":plan_file",
        ":staging",
        ":weights",
        ":write_files",
        "//base:file",
        "//base:proto_io",
        "//base:status_macros",
        "//graph",
        "//graph:fingerprint",
        "//graph:model",
        "//graph:overrides",
        "//graph:type",
        "//graph/onnx:model",
        "//graph/onnx:weight_files",
        "//graph/onnx/write:encode",
        "//graph/onnx/write:extract",
        "//partition:report_cc_proto",
        "//partition/cost:shapes",
        "//partition/explain",
        "//partition/explain:examples",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
        "@onnx",
    ],
)

cc_library(
    name = "even_cuts",
    srcs = ["even_cuts.cc"],
    hdrs = ["even_cuts.h"],
    deps = ["//graph:topology"],
)

kerf_cc_test(
    name = "even_cuts_test",
    deps = [":even_cuts"],
)

cc_library(
    name = "orders",
    srcs = ["orders.cc"],
    hdrs = ["orders.h"],
    deps = ["//graph:topology"],
)

cc_library(
    name = "weights",
    srcs = ["weights.cc"],
    hdrs = ["weights.h"],
    deps = [
        ":manifest_cc_proto",
        ":staging",
        "//graph",
        "//graph:topology",
        "//graph:type",
        "//graph:weights",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
    ],
)

cc_library(
    name = "balance",
    srcs = ["balance.cc"],
    hdrs = ["balance.h"],
    deps = [
        ":even_cuts",
        ":orders",
        ":placement",
        ":run_order",
        ":staging",
        ":weights",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//graph:topology",
        "//graph:type",
        "//partition:contraction",
        "//partition:plan",
        "//partition/grouping:groups",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

kerf_cc_test(
    name = "balance_test",
    deps = [
        ":balance",
        ":placement",
        "//graph",
        "//graph:testing",
        "//graph:topology",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)
