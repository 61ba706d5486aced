# Which operators each back end takes: see docs/profiles.md.

load("@kerf_rules//:proto.bzl", "cc_proto_library", "proto_library")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("//base:defs.bzl", "kerf_cc_test")
load(":embed.bzl", "embedded_protos")

proto_library(
    name = "profile_proto",
    srcs = ["profile.proto"],
    visibility = ["//stored:__pkg__"],
)

cc_proto_library(
    name = "profile_cc_proto",
    visibility = [
        "//accel/profiles/lists:__pkg__",
        "//partition/cost:__pkg__",
        "//partition/explain:__pkg__",
        "//tools:__pkg__",
    ],
    deps = [":profile_proto"],
)

cc_library(
    name = "verdict",
    hdrs = ["verdict.h"],
    visibility = [
        "//cudagraphs/planning:__pkg__",
        "//partition/explain:__pkg__",
    ],
    deps = [":cause"],
)

cc_library(
    name = "rule",
    srcs = ["rule.cc"],
    hdrs = ["rule.h"],
    deps = [
        "//base:status_macros",
        "//base:suggest",
        "//base:text",
        "//graph:type",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "evaluate",
    srcs = [
        "evaluate.cc",
        "quantization.cc",
    ],
    hdrs = [
        "evaluate.h",
        "quantization.h",
    ],
    visibility = ["//partition/explain:__pkg__"],
    deps = [
        ":rule",
        "//graph",
        "//graph:topology",
        "//graph:type",
        "//graph/ops:table",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/functional:function_ref",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "explain",
    srcs = [
        "dynamic_dims.cc",
        "dynamic_dims.h",
        "explain.cc",
    ],
    hdrs = ["explain.h"],
    deps = [
        ":evaluate",
        ":rule",
        ":verdict",
        "//base:text",
        "//graph",
        "//graph:data_files",
        "//graph:dim_expression",
        "//graph:topology",
        "//graph:type",
        "//graph/ops:nodes",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "judge",
    srcs = ["judge.cc"],
    hdrs = ["judge.h"],
    deps = [
        ":evaluate",
        ":explain",
        ":rule",
        ":verdict",
        "//graph",
        "//graph:topology",
        "//graph/ops:nodes",
        "//graph/ops:table",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "compile",
    srcs = ["compile.cc"],
    hdrs = ["compile.h"],
    deps = [
        ":judge",
        ":pattern",
        ":profile_cc_proto",
        ":rule",
        "//accel/runtimes:runtime",
        "//base:status_macros",
        "//base:text",
        "//graph",
        "//graph/ops:nodes",
        "//graph/rewrite:pass",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

cc_library(
    name = "profile",
    srcs = ["profile.cc"],
    hdrs = ["profile.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":compile",
        ":judge",
        ":pattern",
        ":profile_cc_proto",
        ":verdict",
        "//accel/runtimes:runtime",
        "//base:proto_io",
        "//base:status_macros",
        "//base:suggest",
        "//graph",
        "//graph:topology",
        "//graph/ops:nodes",
        "//graph/ops:table",
        "@com_google_absl//absl/container:flat_hash_map",
        "@com_google_absl//absl/container:inlined_vector",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "test_support",
    testonly = True,
    hdrs = ["test_support.h"],
    deps = [
        ":profile",
        ":verdict",
        "//graph",
        "//graph:testing",
        "@com_google_absl//absl/strings",
    ],
)

# Also tests the private libraries above, which have no other caller.
kerf_cc_test(
    name = "profile_test",
    deps = [
        ":profile",
        ":test_support",
        ":verdict",
        "//graph",
        "//graph:testing",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_absl//absl/strings:str_format",
    ],
)

PROFILES = glob(["data/*.textproto"])

filegroup(
    name = "data",
    srcs = PROFILES,
    visibility = ["//fuzz:__pkg__"],
)

embedded_protos(
    name = "embedded_profiles",
    srcs = PROFILES,
    message = "kerf.accel.ProfileProto",
    proto = "profile.proto",
)

cc_library(
    name = "catalog",
    srcs = [
        "catalog.cc",
        "embedded_profiles.inc",
    ],
    hdrs = ["catalog.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":compile",
        ":profile",
        ":profile_cc_proto",
        "//accel/runtimes:runtime",
        "//base:proto_io",
        "//base:status_macros",
        "//base:suggest",
        "//base:text",
        "//base:text_file",
        "//graph",
        "//graph/ops:table",
        "@com_google_absl//absl/container:flat_hash_set",
        "@com_google_absl//absl/status",
        "@com_google_absl//absl/status:statusor",
        "@com_google_absl//absl/strings",
        "@com_google_protobuf//:protobuf",
    ],
)

kerf_cc_test(
    name = "catalog_test",
    deps = [
        ":catalog",
        ":profile",
        ":profile_cc_proto",
        ":test_support",
        "//graph",
        "@com_google_absl//absl/strings",
    ],
)

cc_library(
    name = "cause",
    srcs = ["cause.cc"],
    hdrs = ["cause.h"],
    visibility = ["//visibility:public"],
    deps = ["@com_google_absl//absl/strings"],
)

kerf_cc_test(
    name = "cause_test",
    deps = [":cause"],
)

cc_library(
    name = "pattern",
    srcs = ["pattern.cc"],
    hdrs = ["pattern.h"],
    deps = [
        ":judge",
        ":rule",
        "//graph",
        "//graph:topology",
    ],
)

kerf_cc_test(
    name = "shipped_rules_test",
    deps = [
        ":catalog",
        ":profile",
        ":test_support",
        "//graph",
        "//graph:testing",
        "@com_google_absl//absl/strings",
    ],
)
